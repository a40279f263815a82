//! Measuring trees and columns: errors, folds, learning curves and gains.

mod cross;
mod evaluate;
mod gains;
mod labels;

pub use cross::{CurvePoint, Fold, Partition, cross_validate, learning_curve};
pub use evaluate::Evaluation;
pub(crate) use evaluate::Truth;
pub use gains::{ColumnGain, Gains, column_gain, gain_table};
pub use labels::{Distribution, posteriors};
