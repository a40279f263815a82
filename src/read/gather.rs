//! Collects a column's cells, grid after grid: as numbers while all are plain ones, and otherwise
//! as codes of distinct texts, so that all slower questions are asked once for each text.

use super::Role;
use super::conventions::Conventions;
use super::grid::Grid;
use super::hints::Hints;
use crate::table::ValueIndex;
use crate::table::text::numbers::parse_plain;
use crate::{Scale, job};

pub(super) enum Gathered {
    Nothing,
    /// Numbers with NaN for missing, and the number of cells that held each marker.
    Numbers(Vec<f64>, Vec<usize>),
    Texts(Box<ValueIndex>, Vec<u32>),
    /// Text came after the numbers' own spellings were gone, so the column must be read again.
    Spoiled,
}

/// Adds a column of `grid` to `numbers`, or returns `None` at the first cell that is not plain.
fn add_numbers(
    grid: &Grid,
    column: usize,
    conventions: &Conventions,
    numbers: &mut Vec<f64>,
    marker_counts: &mut [usize],
) -> Option<()> {
    let (bytes, mark) = (grid.text.as_bytes(), conventions.decimal_mark());
    let has_numeric_marker = conventions
        .markers
        .iter()
        .any(|marker| [mark, Some(b'.')].iter().any(|&mark| parse_plain(marker.as_bytes(), mark).is_some()));
    numbers.reserve(grid.rows.len());
    for range in grid.ranges(column) {
        let number = match parse_plain(&bytes[range.clone()], mark) {
            Some(number) if !has_numeric_marker => number,
            _ => {
                // Rarer spaces are left to the slow way, which makes a rule of them.
                let cell = grid.text[range].trim_ascii();
                match conventions.marker(cell).or_else(|| conventions.numeric_marker(cell)) {
                    Some(marker) => {
                        marker_counts[marker] += 1;
                        f64::NAN
                    }
                    None => parse_plain(cell.as_bytes(), mark)?,
                }
            }
        };
        numbers.push(number);
    }
    Some(())
}

impl Gathered {
    pub(super) fn new(role: &Role, declared: &Hints, conventions: &Conventions) -> Self {
        match role {
            Role::Skipped => Self::Nothing,
            _ if declared.pattern.is_some() => Self::texts(),
            Role::Inferred if declared.is_text => Self::texts(),
            Role::Inferred | Role::Ordered(Scale::Number) => {
                Self::Numbers(Vec::new(), vec![0; conventions.markers.len()])
            }
            _ => Self::texts(),
        }
    }

    pub(super) fn texts() -> Self {
        Self::Texts(Box::default(), Vec::new())
    }

    /// Adds the last of `grids`. The others are those before it that are still at hand.
    fn add(&mut self, grids: &[Grid], column: usize, conventions: &Conventions, has_earlier: bool) {
        let Some(grid) = grids.last() else { return };
        match self {
            Self::Nothing | Self::Spoiled => {}
            Self::Texts(index, codes) => codes.extend(grid.column(column).map(|cell| index.add_text(cell))),
            Self::Numbers(numbers, marker_counts) => {
                if add_numbers(grid, column, conventions, numbers, marker_counts).is_none() {
                    *self = if has_earlier { Self::Spoiled } else { Self::texts() };
                    (1..=grids.len()).for_each(|end| self.add(&grids[..end], column, conventions, has_earlier));
                }
            }
        }
    }
}

/// Adds `grids` to every column. `has_earlier` says whether any were added before.
pub(super) fn gather(columns: &mut [Gathered], grids: &[Grid], conventions: &Conventions, has_earlier: bool) {
    let mut wanted: Vec<_> =
        columns.iter_mut().enumerate().filter(|(_, cells)| !matches!(cells, Gathered::Nothing)).collect();
    // Neighbouring columns share cache lines, so a task takes several through each grid in turn.
    let per_task = wanted.len().div_ceil(job::threads() * 3).max(1);
    job::map(wanted.chunks_mut(per_task), |group| {
        for end in 1..=grids.len() {
            group.iter_mut().for_each(|(column, cells)| cells.add(&grids[..end], *column, conventions, has_earlier));
        }
    });
}
