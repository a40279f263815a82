//! Columns as delimited text that is safe to open in a spreadsheet.

use std::io::Write;

use crate::read::numbers::parse_number;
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

fn is_formula(text: &str) -> bool {
    let start = text.trim_start();
    let is_harmless = || {
        start.bytes().all(|byte| matches!(byte, b'+' | b'-'))
            || [false, true].into_iter().any(|comma| parse_number(start.trim_end(), comma).is_some())
    };
    start.starts_with(['=', '@', '＝', '＠', '＋', '－']) || (start.starts_with(['+', '-']) && !is_harmless())
}

impl Csv {
    fn write_text(self, text: &str, out: &mut Vec<u8>) {
        // A spreadsheet may split on another delimiter than ours, and so start a cell in mid-text.
        let is_quoted =
            text.bytes().any(|byte| byte == self.delimiter || matches!(byte, b'"' | b'\n' | b'\r' | b';' | b'\t'));
        out.extend(is_quoted.then_some(b'"'));
        out.extend((!self.raw && is_formula(text)).then_some(b'\''));
        if is_quoted {
            out.extend_from_slice(text.replace('"', "\"\"").as_bytes());
            out.push(b'"');
        } else {
            out.extend_from_slice(text.as_bytes());
        }
    }

    fn write_row<'v>(self, cells: impl Iterator<Item = Value<'v>>, out: &mut Vec<u8>) {
        let start = out.len();
        for (position, cell) in cells.enumerate() {
            out.extend((position > 0).then_some(self.delimiter));
            match cell {
                Value::Missing => {}
                Value::Text(text) => self.write_text(&text, out),
                Value::Int(digit @ 0..=9) => out.push(b'0' + digit as u8),
                Value::Float(number) => out.extend_from_slice(zmij::Buffer::new().format(number).as_bytes()),
                other => write!(out, "{other}").expect("a vector takes any bytes"),
            }
        }
        // Readers pass over an empty line.
        out.extend_from_slice(if out.len() == start { b"\"\"\n" } else { b"\n" });
    }

    /// The line of column names.
    pub fn header(self, table: &Table<'_>) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_row(table.columns().iter().map(|column| column.name().into()), &mut out);
        out
    }

    /// A line for each row. Numbers read back exactly, and a missing cell is empty.
    pub fn rows(self, table: &Table<'_>, job: &Job<'_>) -> Result<Vec<u8>> {
        let (columns, n_rows) = (table.columns(), table.n_rows());
        columns.iter().try_for_each(Column::check_usable)?;
        job.run(n_rows * columns.len() * 4, || {
            let parts = job::try_map((0..n_rows).step_by(TASK_ROWS), |first| {
                let mut out = Vec::new();
                for row in first..n_rows.min(first + TASK_ROWS) {
                    self.write_row(columns.iter().map(|column| column.get(row)), &mut out);
                }
                job.check().map(|()| out)
            })?;
            Ok(parts.concat())
        })
    }
}
