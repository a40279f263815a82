//! Notices a last row that sums up the table, which must be neither learned from nor scored.

use super::grid::{Grid, Row};
use crate::table::text::numbers::parse_number;
use crate::table::text::spelling::{category_key, trim};

const WORDS: [&str; 11] =
    ["total", "totals", "grand total", "sum", "gesamt", "summe", "totaal", "totale", "итого", "合计", "合計"];

/// The last two blocks of rows: enough to judge the last row by, in constant memory.
#[derive(Default)]
pub(super) struct Tail(Vec<Grid>);

impl Tail {
    pub(super) fn extend(&mut self, grids: Vec<Grid>) {
        self.0.extend(grids.into_iter().filter(|grid| !grid.rows.is_empty()));
        self.0.drain(..self.0.len().saturating_sub(2));
    }

    fn last(&self) -> Option<(&Grid, Row)> {
        let grid = self.0.last()?;
        Some((grid, *grid.rows.last()?))
    }

    /// The cells of a column above the last row.
    fn above(&self, column: usize) -> impl Iterator<Item = &str> {
        let n_rows: usize = self.0.iter().map(|grid| grid.rows.len()).sum();
        self.0.iter().flat_map(move |grid| grid.column(column)).take(n_rows - 1).map(trim)
    }

    /// The last row's line, and the column and text of a cell in it such as "Total" that no row above has.
    pub(super) fn label(&self) -> Option<(usize, usize, &str)> {
        let (grid, row) = self.last()?;
        let is_word = |cell: &str| cell.len() < 16 && WORDS.contains(&category_key(cell).trim_end_matches(':'));
        let (column, word) = grid.cells(row).map(trim).enumerate().find(|(_, cell)| is_word(cell))?;
        let mut above = self.above(column).peekable();
        (above.peek().is_some() && above.all(|cell| cell != word)).then_some((row.line, column, word))
    }

    /// Whether the last row holds the sum of a column, or leaves one empty that is otherwise full.
    pub(super) fn sums_up(&self, width: usize) -> bool {
        let Some((grid, row)) = self.last() else { return false };
        let is_sum = |column: usize, cell: &str, decimal_comma: bool| {
            let number = |cell: &str| Some(parse_number(cell, decimal_comma)?.ordered()?.1);
            let Some(last) = number(cell) else { return false };
            let above = self.above(column).filter_map(number);
            let (sum, size) = above.fold((0.0, 0.0), |(sum, size), number| (sum + number, size + number.abs()));
            // The rows at hand may be only the last part of what was summed.
            sum != 0.0 && ((last - sum).abs() <= sum.abs() / 100.0 || last.abs() > size)
        };
        grid.cells(row).map(trim).take(width).enumerate().any(|(column, cell)| match cell {
            "" => self.above(column).all(|cell| !cell.is_empty()),
            _ => is_sum(column, cell, false) || is_sum(column, cell, true),
        })
    }
}
