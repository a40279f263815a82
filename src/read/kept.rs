//! Columns that are copied to the output, and so are neither trimmed nor typed.

use arrow_array::StringArray;
use arrow_array::builder::StringBuilder;

use super::grid::Grid;
use super::line_ends::LineEnds;
use super::rows::Layout;
use super::text::count_lines;

/// The cells of a column just as the file has them. An empty one is null.
pub(super) fn as_written(grids: &[Grid], column: usize, layout: &Layout, line_ends: &LineEnds) -> StringArray {
    let had_returns = line_ends.were_changed() && matches!(layout, Layout::Delimited(_));
    let empty = matches!(layout, Layout::Arff(_)).then_some("?");
    let mut cells = StringBuilder::new();
    for grid in grids {
        for (&row, cell) in grid.rows.iter().zip(grid.column(column)) {
            if cell.is_empty() {
                cells.append_option(empty);
            } else if had_returns && cell.contains('\n') {
                let line = row.line + grid.cells(row).take(column).map(count_lines).sum::<usize>();
                cells.append_value(line_ends.restored(cell, line));
            } else {
                cells.append_value(cell);
            }
        }
    }
    cells.finish()
}
