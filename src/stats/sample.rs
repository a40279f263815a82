//! A training row as the grower carries it, and the sums that describe a set of them.
//!
//! A *cell* is the sums of some samples, as a short run of counts. Cells add, so the cell of one
//! side of a cut is the sum of its bins' cells. Classes are renumbered in each node to those
//! present, so a node's cost follows its rows and not the number of classes.

use std::hint::select_unpredictable;

use super::classes::Plain;
use super::count::Count;
use super::summary::Summary;
use crate::Result;
use crate::split::shortcuts::IdealSplit;
use crate::split::{ScoredSplit, Search, Workspace};

pub(crate) trait Sample: Copy + Default + Send + Sync {
    type Count: Count;

    fn row(&self) -> usize;
    fn weight(&self) -> f64;
    /// The sample's value, or its class as a number.
    fn value(&self) -> f64;
    /// The number of rows that the sample counts as in size limits.
    fn size(&self) -> f64;
    /// The sample's class, numbered among those of its node.
    fn class_mut(&mut self) -> Option<&mut u32>;
    /// The part of the sample that a blend sends down one branch.
    fn scaled(self, share: f64) -> Self;
    /// The number of counts in a cell at a node with this summary.
    fn width(summary: &Summary) -> usize;
    /// Calls `add` with each position in a cell that the sample adds to, and the amount.
    fn contribute(&self, width: usize, center: f64, add: impl FnMut(usize, Self::Count));
    /// Adds the sample to one cell. A short cell is not indexed, so that it can stay in registers.
    #[inline(always)]
    fn add_to(&self, cell: &mut [Self::Count], center: f64) {
        let width = cell.len();
        self.contribute(width, center, |position, amount| match width {
            0..=4 => cell
                .iter_mut()
                .enumerate()
                .for_each(|(other, sum)| *sum += select_unpredictable(other == position, amount, Self::Count::NOTHING)),
            _ => cell[position] += amount,
        });
    }
    /// Writes the cell of a whole node.
    fn write_total(summary: &Summary, cell: &mut [Self::Count]);
    /// Describes some of the samples of `parent`.
    fn summarize(samples: &[Self], parent: &Summary) -> Summary;
    /// The same samples and table, if the samples are plain.
    #[cfg(target_arch = "x86_64")]
    fn as_plain<'s>(_: &'s [Self], _: &'s mut [Self::Count]) -> Option<(&'s [Plain], &'s mut [u32])> {
        None
    }
    /// The best split that any column could make of these samples, if that is quick to find.
    fn ideal(_: &[Self], _: &Summary) -> Option<IdealSplit> {
        None
    }
    /// Runs `search` with the measure that fits this kind of sample and the node.
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<ScoredSplit>) -> Result<()>;
}

/// Blending never takes a weight to zero, which would make a present class look absent.
pub(crate) fn part_of(whole: f64, share: f64) -> f64 {
    (whole * share).max(1e-290)
}
