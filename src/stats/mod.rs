//! What training knows of a target: samples, their sums, and the criteria that compare sums.

mod classes;
mod count;
mod criterion;
mod custom;
mod entropy;
mod gini;
mod impurity;
mod registry;
mod sample;
mod squared_error;
mod statistics;
mod summary;
#[cfg(test)]
mod tests;
mod values;
mod xlogx;

pub(crate) use self::classes::ClassRow;
pub(crate) use self::count::{Amount, Count, Once, Weight};
pub(crate) use self::criterion::{BinSums, SplitCriterion, Whole, WithCriterion};
pub(crate) use self::entropy::entropy;
pub(crate) use self::gini::gini;
pub(crate) use self::registry::WithStatistics;
pub(crate) use self::sample::{Sample, positions_in, rearranged, renumber, renumber_table};
pub(crate) use self::statistics::{NodeFacts, ParentEstimate, Statistics};
pub(crate) use self::summary::{ByClass, Summary, add_to_class};
pub(crate) use self::xlogx::Logs;
