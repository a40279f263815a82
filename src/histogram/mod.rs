//! Adds a node's samples up by bin or category, and sorts the rows of single bins.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod dense;
mod sorted_bins;
mod sparse;

pub(crate) use self::dense::{HistogramLayout, TASK_ROWS, sorting_pays};
pub(crate) use self::sorted_bins::{RowSorter, SortedBin, SortedRow, neighbours};
pub(crate) use self::sparse::{CodeView, Grouper, Groups, for_each_coded};
