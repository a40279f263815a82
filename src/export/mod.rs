//! Hands a model over as source code, SQL or ONNX, with the predictions of [`Model::predict`].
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

mod arms;
mod code;
mod inputs;
mod labels;
mod onnx;
mod sql;

pub use code::Language;
pub use onnx::OnnxInput;
pub use sql::{Dialect, SqlOptions};

use crate::{Job, Model, Result};

/// About what a node costs to export, in the cells by which a job measures its work.
const CELLS_PER_NODE: usize = 16;

impl Model {
    /// One source file that gives the label and the probabilities, or the value, of a row.
    ///
    /// `name` is the prefix of every name in C (`model` by default), or the Java class with its
    /// package if it has one (`Model`). A JavaScript or Python module takes its file's name.
    pub fn to_code(&self, language: Language, name: Option<&str>) -> Result<String> {
        self.to_code_with(language, name, &Job::new())
    }

    /// As [`Model::to_code`], under a job's control.
    pub fn to_code_with(&self, language: Language, name: Option<&str>, job: &Job<'_>) -> Result<String> {
        job.run(self.n_nodes() * CELLS_PER_NODE, || code::source(self, language, name, job))
    }

    /// A `SELECT` of the columns of `table` and `prediction`. NULL and NaN are both missing.
    pub fn to_sql(&self, table: &str, options: &SqlOptions) -> Result<String> {
        self.to_sql_with(table, options, &Job::new())
    }

    /// As [`Model::to_sql`], under a job's control.
    pub fn to_sql_with(&self, table: &str, options: &SqlOptions, job: &Job<'_>) -> Result<String> {
        job.run(self.n_nodes() * CELLS_PER_NODE, || sql::query(self, table, options, job))
    }

    /// The bytes of an ONNX model with the outputs `label` and `probabilities`, or `value`. It fails
    /// if missing values are blended.
    pub fn to_onnx(&self, input: OnnxInput) -> Result<Vec<u8>> {
        self.to_onnx_with(input, &Job::new())
    }

    /// As [`Model::to_onnx`], under a job's control.
    pub fn to_onnx_with(&self, input: OnnxInput, job: &Job<'_>) -> Result<Vec<u8>> {
        job.run(self.n_nodes() * CELLS_PER_NODE, || onnx::encode(self, input, job))
    }
}
