//! Measuring trees and columns: errors, folds, learning curves and gains.

mod cross;
mod evaluate;
mod gains;
mod labels;
mod reduced_error;

pub use cross::{CurvePoint, Fold, Partition, cross_validate, learning_curve};
pub use evaluate::Evaluation;
pub use gains::{ColumnGain, Gains, column_gain, gain_table};
pub use labels::{Distribution, posteriors};
