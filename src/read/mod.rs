//! Text files to tables: delimited text, JSON Lines and ARFF, each with or without gzip.
//!
//! Bytes become text (`text`), which is cut into blocks of whole rows. Each format splits a block
//! into a `grid` of cells. From there on all formats share one path: cells are gathered by column
//! (`gather`), and each column gets its type from its distinct values (`typing`).
//!
//! ```
//! use id3rs::Job;
//! use id3rs::read::{Input, ReadOptions, Reader};
//!
//! let input = Input::bytes("sales.csv", "Sales report\nshop;price\nnorth;1,5\nsouth;?\n");
//! let table = Reader::open(input, ReadOptions::default(), &[], &Job::new())?.read_all(&Job::new())?;
//! assert_eq!(table.column("price")?.get(0), 1.5.into());
//! assert!(table.column("price")?.get(1).is_missing());
//! # Ok::<(), id3rs::Error>(())
//! ```

mod aligned;
mod arff;
mod c45;
mod conventions;
mod date_pattern;
mod delimited;
mod detect;
mod dialect;
mod encoding;
mod gather;
mod grid;
mod gzip;
mod header;
mod hints;
mod json;
mod kept;
mod line_ends;
mod messages;
pub(crate) mod needs;
mod options;
mod orange;
mod reader;
mod rows;
mod sample;
mod text;
mod totals;
mod trained;
mod typing;

use std::path::Path;

pub(crate) use conventions::MISSING_MARKERS;
pub use options::{Case, Decimal, Format, ReadOptions, Role};
pub use reader::{Batch, Reader};
pub use text::Input;

use self::messages::{at_line, counted, quoted};
pub use crate::limits::{MAX_CELL_BYTES, MAX_ROW_BYTES};
pub use crate::table::text::DateOrder;
use crate::{Job, Result, Table};

/// Reads a whole file on all cores, with each column's type taken from its cells.
pub fn read_table(path: impl AsRef<Path>, options: ReadOptions) -> Result<Table<'static>> {
    let job = Job::new();
    Reader::open(Input::path(path.as_ref()), options, &[], &job)?.read_all(&job)
}
