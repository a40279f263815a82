//! The first rows of delimited text, from which its layout is found.

use hashbrown::HashMap;

use super::delimited::split;
use super::dialect::Dialect;
use super::grid::{Grid, Row};
use super::spelling::trim;
use super::text::Block;
use crate::Result;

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
        Ok(Self { dialect, grid, rows, width, n_regular, starts_with_quote: block.text.starts_with('"') })
    }

    pub(super) fn cells(&self, row: Row) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.grid.cells(row).map(trim)
    }

    /// The number of rows that do not have the commonest number of cells.
    pub(super) fn n_misfits(&self) -> usize {
        self.rows.len() - self.n_regular
    }
}
