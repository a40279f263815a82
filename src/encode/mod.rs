//! Turns a table into small codes, once for a fit and all of its folds.

mod bins;
mod categories;
mod columns;
mod dataset;
mod feature;
mod folds;
mod links;
mod repeats;
mod rows;
mod select;
mod source;
mod target;
pub(crate) mod typing;
mod weights;

pub(crate) use self::bins::{Bins, MAX_BINS, bin_by_edges, check_integers_differ};
pub(crate) use self::categories::{Categorized, Codes, categorize};
pub(crate) use self::columns::{ColumnId, EncodedColumn, EncodedFeatures};
pub(crate) use self::dataset::Dataset;
pub(crate) use self::folds::Folds;
pub(crate) use self::links::Links;
pub(crate) use self::repeats::{CellSample, RowSets, SAMPLED_ROWS};
pub(crate) use self::rows::Rows;
pub(crate) use self::select::Selected;
pub use self::source::check_rows;
pub(crate) use self::source::{MIN_CHECKED_ROWS, Source};
pub(crate) use self::target::{Target, check_labels, labelled_rows, labels, may_be_amounts, report_unlabelled, values};
pub(crate) use self::weights::{Weights, class_factors};
