//! What training knows of a target: samples, their sums, and the criteria that compare sums.

mod classes;
mod count;
mod criterion;
mod impurity;
mod sample;
mod summary;
mod values;
mod variance;
mod weighted;
mod xlogx;

pub(crate) use self::classes::Plain;
pub(crate) use self::count::Count;
pub(crate) use self::criterion::{BinSums, SplitCriterion, Whole};
pub(crate) use self::impurity::{Classes, Custom, Entropy, Gini};
pub(crate) use self::sample::Sample;
pub(crate) use self::summary::{ByClass, Spread, Summary, add_to_class, renumber, renumber_table};
pub(crate) use self::values::{Measured, Once, Weight};
pub(crate) use self::variance::Variance;
pub(crate) use self::weighted::Weighted;
pub(crate) use self::xlogx::{Logs, entropy, gini};
