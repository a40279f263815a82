//! Columns as delimited text that is safe to open in a spreadsheet, and the names that output may have.

use std::io::Write;

pub use crate::atomic_file::check_name;
use crate::table::text::numbers::is_number;
use crate::{Column, Job, Result, Table, Value, job};

/// Rows written in one task.
const TASK_ROWS: usize = 1 << 12;

/// How cells are written.
#[derive(Clone, Copy, Debug)]
pub struct Csv {
    /// The ASCII character between cells.
    pub delimiter: u8,
    /// Whether to write even text that a spreadsheet would run as a formula just as it is.
    /// Otherwise it gets a leading apostrophe.
    pub raw: bool,
}

/// Lines of delimited text, and what the guard against formulas did to them.
#[derive(Debug, Default)]
pub struct Written {
    /// The text, in UTF-8.
    pub bytes: Vec<u8>,
    /// The number of cells that got a leading apostrophe.
    pub n_guarded: usize,
    /// The first of those cells, without it.
    pub first_guarded: Option<String>,
}

impl Written {
    /// The lines of all `parts`, in order.
    pub fn join(parts: &[Self]) -> Self {
        Self {
            bytes: Vec::from_iter(parts.iter().map(|part| &part.bytes[..])).concat(),
            n_guarded: parts.iter().map(|part| part.n_guarded).sum(),
            first_guarded: parts.iter().find_map(|part| part.first_guarded.clone()),
        }
    }
}

fn is_formula(text: &str) -> bool {
    let start = text.trim_start();
    let is_harmless = || start.bytes().all(|byte| matches!(byte, b'+' | b'-')) || is_number(start.trim_end());
    start.starts_with(['=', '@', '＝', '＠', '＋', '－']) || (start.starts_with(['+', '-']) && !is_harmless())
}

impl Csv {
    fn write_text(self, text: &str, written: &mut Written) {
        let out = &mut written.bytes;
        // A spreadsheet may split on another delimiter than ours, and so start a cell in mid-text.
        // Quotes also tell empty text from a missing value.
        let is_quoted = text.is_empty()
            || text.bytes().any(|byte| byte == self.delimiter || matches!(byte, b'"' | b'\n' | b'\r' | b';' | b'\t'));
        out.extend(is_quoted.then_some(b'"'));
        if !self.raw && is_formula(text) {
            out.push(b'\'');
            written.n_guarded += 1;
            written.first_guarded.get_or_insert_with(|| text.into());
        }
        if is_quoted {
            out.extend_from_slice(text.replace('"', "\"\"").as_bytes());
            out.push(b'"');
        } else {
            out.extend_from_slice(text.as_bytes());
        }
    }

    fn write_row<'v>(self, cells: impl Iterator<Item = Value<'v>>, written: &mut Written) {
        let start = written.bytes.len();
        for (position, cell) in cells.enumerate() {
            let out = &mut written.bytes;
            out.extend((position > 0).then_some(self.delimiter));
            match cell {
                Value::Missing => {}
                Value::Text(text) => self.write_text(&text, written),
                Value::Int(digit @ 0..=9) => out.push(b'0' + digit as u8),
                Value::Float(number) => out.extend_from_slice(zmij::Buffer::new().format(number).as_bytes()),
                other => write!(out, "{other}").expect("a vector takes any bytes"),
            }
        }
        // Readers pass over an empty line.
        written.bytes.extend_from_slice(if written.bytes.len() == start { b"\"\"\n" } else { b"\n" });
    }

    /// The line of column names.
    pub fn header(self, table: &Table<'_>) -> Written {
        let mut out = Written::default();
        self.write_row(table.columns().iter().map(|column| column.name().into()), &mut out);
        out
    }

    /// A line for each row. Numbers read back exactly, and a missing cell is empty.
    pub fn rows(self, table: &Table<'_>, job: &Job<'_>) -> Result<Written> {
        let (columns, n_rows) = (table.columns(), table.n_rows());
        columns.iter().try_for_each(Column::check_usable)?;
        job.run(n_rows * columns.len() * 4, || {
            let parts = job::try_map((0..n_rows).step_by(TASK_ROWS), |first| {
                let mut out = Written::default();
                for row in first..n_rows.min(first + TASK_ROWS) {
                    self.write_row(columns.iter().map(|column| column.get(row)), &mut out);
                }
                job.check().map(|()| out)
            })?;
            Ok(Written::join(&parts))
        })
    }
}
