//! The first rows of delimited text, from which its layout is found.

use hashbrown::HashMap;

use super::aligned;
use super::delimited::split;
use super::dialect::Dialect;
use super::grid::{Grid, Row};
use super::text::Block;
use crate::Result;
use crate::table::text::numbers::is_number;
use crate::table::text::spelling::trim;

const MAX_ROWS: usize = 1000;

pub(super) struct Sample {
    pub(super) dialect: Dialect,
    pub(super) grid: Grid,
    /// The rows that hold anything.
    pub(super) rows: Vec<Row>,
    /// The commonest number of cells in a row, and how many rows have it.
    pub(super) width: usize,
    pub(super) n_regular: usize,
    pub(super) starts_with_quote: bool,
}

impl Sample {
    pub(super) fn new(block: &Block, dialect: Dialect) -> Result<Self> {
        let grid = split(block.clone(), dialect)?;
        let has_text = |row: &Row| grid.cells(*row).any(|cell| !trim(cell).is_empty());
        let rows: Vec<Row> = grid.rows.iter().copied().filter(has_text).take(MAX_ROWS).collect();
        let mut widths = HashMap::new();
        rows.iter().for_each(|row| *widths.entry(row.len()).or_insert(0) += 1);
        let (n_regular, width) = widths.into_iter().map(|(width, count)| (count, width)).max().unwrap_or_default();
        let mut sample = Self { dialect, grid, rows, width, n_regular, starts_with_quote: block.text.starts_with('"') };
        if dialect.is_spaced() {
            sample.align_names(block);
        }
        Ok(sample)
    }

    /// Splits the line above the first row of data again, if it has another number of cells but lines up with that row.
    fn align_names(&mut self, block: &Block) -> Option<()> {
        let position = self.rows.iter().position(|row| row.len() == self.width)?.checked_sub(1)?;
        let (above, row) = (self.rows[position], self.rows[position + 1]);
        let line_of = |row: Row| block.text.lines().nth(row.line - block.line);
        let line = line_of(above).filter(|line| !line.trim_start().starts_with('#') && !line.contains('"'))?;
        // A row with no number may be the names itself, below a title.
        let is_data = self.cells(row).any(is_number) && !self.cells(above).any(is_number);
        let names = aligned::names(line, line_of(row)?).filter(|names| is_data && names.len() == self.width)?;
        let first = self.grid.spans.len();
        for name in names {
            let span = self.grid.store(&name);
            self.grid.spans.push(span);
        }
        self.grid.end_row(first, above.line, 0).ok()?;
        self.rows[position] = self.grid.rows.pop()?;
        self.n_regular += 1;
        Some(())
    }

    pub(super) fn cells(&self, row: Row) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.grid.cells(row).map(trim)
    }

    /// The number of rows that do not have the commonest number of cells.
    pub(super) fn n_misfits(&self) -> usize {
        self.rows.len() - self.n_regular
    }
}
