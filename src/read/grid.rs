//! The cells of a block of rows, as text. Every format is split into this.

use std::ops::Range;

use super::{MAX_CELL_BYTES, at_line};
use crate::Result;
use crate::limits::MAX_COLUMNS;

/// Sparse formats can spell many cells in few bytes.
const MAX_BLOCK_CELLS: usize = 1 << 27;

/// Where a cell lies in its grid's text.
pub(super) type Span = [u32; 2];

#[derive(Clone, Copy)]
pub(super) struct Row {
    first: u32,
    len: u32,
    pub(super) line: usize,
}

impl Row {
    pub(super) fn len(self) -> usize {
        self.len as usize
    }
}

#[derive(Default)]
pub(super) struct Grid {
    pub(super) text: String,
    pub(super) spans: Vec<Span>,
    pub(super) rows: Vec<Row>,
    /// The number of rows that were dropped for having nothing but delimiters.
    pub(super) n_empty: usize,
}

impl Grid {
    /// Adds `cell` to the text, but to no row.
    pub(super) fn store(&mut self, cell: &str) -> Span {
        let start = self.text.len() as u32;
        self.text.push_str(cell);
        [start, self.text.len() as u32]
    }

    /// Makes a row of the spans from `first` on, which took `n_bytes` in the file.
    #[inline]
    pub(super) fn end_row(&mut self, first: usize, line: usize, n_bytes: usize) -> Result<()> {
        self.rows.push(Row { first: first as u32, len: (self.spans.len() - first) as u32, line });
        if n_bytes > MAX_COLUMNS || self.spans.len() > MAX_BLOCK_CELLS {
            self.check_limits(first, line)
        } else {
            Ok(())
        }
    }

    /// Fails if the rows so far, out of `n_bytes` of text, imply more than `per_byte` cells for each byte.
    pub(super) fn check_density(&self, n_bytes: usize, per_byte: usize, line: usize, remedy: &str) -> Result<()> {
        if self.spans.len() <= MAX_COLUMNS.max(n_bytes * per_byte) {
            return Ok(());
        }
        let problem =
            format!("the rows leave out nearly all columns, past the limit of {per_byte} cells for each byte");
        Err(at_line(line, format!("{problem}; {remedy}")))
    }

    /// Fails if the spans from `first` on are too many or too long for a row.
    #[cold]
    pub(super) fn check_limits(&self, first: usize, line: usize) -> Result<()> {
        let problem = if self.spans.len() - first > MAX_COLUMNS {
            format!("the row has more cells than the limit of {MAX_COLUMNS} columns; select fewer")
        } else if self.spans[first..].iter().any(|[start, end]| (end - start) as usize > MAX_CELL_BYTES) {
            format!("a cell is longer than the limit of {} MiB; shorten it", MAX_CELL_BYTES >> 20)
        } else if self.spans.len() > MAX_BLOCK_CELLS {
            "the table is too wide and sparse to hold; select fewer columns".into()
        } else {
            return Ok(());
        };
        Err(at_line(line, problem))
    }

    pub(super) fn cells(&self, row: Row) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.spans[row.first as usize..][..row.len()]
            .iter()
            .map(|&[start, end]| &self.text[start as usize..end as usize])
    }

    pub(super) fn cell(&self, row: Row, column: usize) -> Option<&str> {
        let &[start, end] = self.spans[row.first as usize..][..row.len()].get(column)?;
        Some(&self.text[start as usize..end as usize])
    }

    /// Where each cell of a column lies in the text. Every row must be wide enough.
    #[inline]
    pub(super) fn ranges(&self, column: usize) -> impl Iterator<Item = Range<usize>> {
        self.rows.iter().map(move |row| {
            let [start, end] = self.spans[row.first as usize + column];
            start as usize..end as usize
        })
    }

    pub(super) fn column(&self, column: usize) -> impl Iterator<Item = &str> {
        self.ranges(column).map(|range| &self.text[range])
    }
}

/// The line on which each row starts, held as runs of rows on consecutive lines.
#[derive(Default)]
pub(super) struct Lines {
    runs: Vec<(usize, usize)>,
    pub(super) n_rows: usize,
}

impl Lines {
    pub(super) fn extend(&mut self, grids: &[Grid]) {
        for row in grids.iter().flat_map(|grid| &grid.rows) {
            if self.runs.last().is_none_or(|(first, line)| line + (self.n_rows - first) != row.line) {
                self.runs.push((self.n_rows, row.line));
            }
            self.n_rows += 1;
        }
    }

    pub(super) fn of(&self, row: usize) -> usize {
        let before = &self.runs[..self.runs.partition_point(|&(first, _)| first <= row)];
        before.last().map_or(0, |(first, line)| line + (row - first))
    }
}
