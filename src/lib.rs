//! Exact, fast decision trees on raw tables: ID3, C4.5, CART and a self-tuning default.
//!
//! Build a [`Table`] of borrowed columns, call [`fit`] with some [`Options`], and score with the
//! [`Tree`]. Text, numbers, times and missing values need no preparation.
//!
//! ```
//! use id3rs::{Algorithm, Column, Options, Table, Tree, Value};
//!
//! let table = Table::new([
//!     Column::values("sky", ["sun", "sun", "rain", "rain", "sun"]),
//!     Column::numbers("wind", &[3.0, 5.0, 4.0, 9.0, 30.0]),
//!     Column::values("play", ["yes", "yes", "no", "no", "no"]),
//! ])?;
//! let tree = id3rs::fit(&table, "play", &Options::new(Algorithm::Cart))?;
//! assert_eq!(tree.predict(&table)?[4], Value::from("no"));
//!
//! let copy = Tree::from_json(&tree.to_json())?;
//! let row = [("sky", "sun".into()), ("wind", 2.5.into())];
//! assert_eq!(copy.predict_one(&row)?, Value::from("yes"));
//! # Ok::<(), id3rs::Error>(())
//! ```
//!
//! A call that can take long has a [`Job`] as its last argument, to set its threads, watch it or
//! cancel it. Where the plain name does without one, as [`fit`] does, the other ends in `_with`, or
//! in `_into` if it fills a buffer.

mod atomic_file;
#[cfg(feature = "capi")]
mod capi;
pub mod cluster;
mod encode;
mod error;
pub mod explain;
pub mod export;
mod fit;
mod grow;
mod histogram;
mod job;
mod kernel;
pub mod limits;
mod model;
mod options;
mod prune;
#[cfg(feature = "python")]
mod python;
mod random;
pub mod read;
mod score;
mod show;
mod split;
mod stats;
mod table;
mod tree;
mod validate;
mod vectors;
pub mod write;

pub use atomic_file::AtomicFile;
pub use error::{Error, Result};
pub use fit::{fit, fit_with};
pub use job::Job;
pub use kernel::Kernel;
pub use model::{FORMAT_VERSION, Model, Node, Tree};
pub use options::{
    Algorithm, Alpha, ClassWeight, Criterion, Impurity, Missing, Options, PerRow, Pruning, Repeats, Task,
};
pub use score::{Outcome, Scorer, Unseen, UnseenColumn};
pub use table::{Chunk, Cleaning, Column, Declared, Number, Numbers, Scale, Strided, Table, Tick, Value};
pub use tree::{
    CLASS_TIE, Categories, Cell, Estimate, Feature, Kind, LeftOut, MISSING_CODE, Route, Side, Test, Training,
};
pub use validate::{
    ColumnGain, CurvePoint, Distribution, Evaluation, Fold, Gains, Partition, column_gain, cross_validate, gain_table,
    learning_curve, posteriors,
};
