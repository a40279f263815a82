//! Hands a tree over as source code, SQL or ONNX, with the predictions of [`Tree::predict`].
//!
//! An export that could not give the same answer on every row fails, with the reason. Where a
//! value goes is worked out once, from [`Node::route`](crate::Node::route), and each target adds
//! only its syntax.
//!
//! ```
//! use id3rs::export::{Dialect, Language, SqlOptions};
//! use id3rs::{Algorithm, Column, Options, Table};
//!
//! let table = Table::new([
//!     Column::numbers("wind", &[3.0, 5.0, 8.0, 30.0]),
//!     Column::values("play", ["yes", "yes", "no", "no"]),
//! ])?;
//! let tree = id3rs::fit(&table, "play", &Options::new(Algorithm::Cart))?;
//!
//! assert!(tree.to_code(Language::C, None)?.contains("if (row->wind <= 6.5)"));
//! let query = tree.to_sql("days", &SqlOptions::new(Dialect::Sqlite))?;
//! assert!(query.contains(r#"WHEN CAST(source."wind" AS REAL) <= 6.5 THEN 'yes'"#));
//! # Ok::<(), id3rs::Error>(())
//! ```
//!
//! [`Tree::predict`]: crate::Tree::predict

mod arms;
mod code;
mod inputs;
mod labels;
mod onnx;
mod sql;

pub use code::Language;
pub use onnx::OnnxInput;
pub use sql::{Dialect, SqlOptions};

/// About what a node costs to export, in the cells by which a job measures its work.
const CELLS_PER_NODE: usize = 16;
