//! What can go wrong. Every message says where, what and what to do.

use std::path::{Path, PathBuf};

use crate::show::show_name;

/// The result of anything that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Bad input, a failed file operation or a cancelled job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One cell cannot be used.
    #[error("column {column:?}, row {row}: {problem}")]
    Cell {
        /// The column's name.
        column: String,
        /// The row's position, from 0.
        row: usize,
        /// The cause and the remedy.
        problem: String,
    },
    /// A column is absent or cannot be used.
    #[error("column {column:?}: {problem}")]
    Column {
        /// The column's name.
        column: String,
        /// The cause and the remedy.
        problem: String,
    },
    /// The table or file as a whole cannot be used.
    #[error("{0}")]
    Data(String),
    /// An option has a bad value, or conflicts with another.
    #[error("{0}")]
    Options(String),
    /// A model file is malformed.
    #[error("not a valid id3rs model: {}", show_name(.0))]
    Model(String),
    /// A file could not be read or written.
    #[error("{}: {source}", show_name(&path.to_string_lossy()))]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system reported.
        source: std::io::Error,
    },
    /// The job's watcher asked it to stop.
    #[error("the job was cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn cell(column: &str, row: usize, problem: impl Into<String>) -> Self {
        Self::Cell { column: column.into(), row, problem: problem.into() }
    }

    pub(crate) fn column(column: &str, problem: impl Into<String>) -> Self {
        Self::Column { column: column.into(), problem: problem.into() }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    /// Renumbers the error's row, for a batch that starts at `first_row` of a longer table.
    #[must_use]
    pub fn after_rows(mut self, first_row: usize) -> Self {
        if let Self::Cell { row, .. } = &mut self {
            *row += first_row;
        }
        self
    }
}
