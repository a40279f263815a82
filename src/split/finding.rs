//! The best split of each column at one node, as the split finders record it.

use std::ops::Range;

use crate::Side;
use crate::encode::ColumnId;

/// A place on an ordered column: a bin and, unless it is NaN, the exact number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) bin: usize,
    pub(crate) number: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum Cut {
    /// Between two neighbouring places. With none above, it parts known values from missing.
    Threshold { low: Place, high: Option<Place>, missing: Option<Side> },
    /// The codes of each side, in [`Findings::codes`].
    Subset([Range<usize>; 2]),
    /// The code of each branch, in [`Findings::codes`].
    Multiway(Range<usize>),
}

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) column: ColumnId,
    /// `None` while only the inside of some bin could reach the floor.
    pub(crate) cut: Option<Cut>,
    /// In total, not for each unit of weight.
    pub(crate) gain: f64,
    /// What the gain is lessened by when columns are compared.
    pub(crate) price: f64,
    /// The entropy of the branches' weights, times the node's weight, if ratios are wanted.
    pub(crate) split_information: f64,
    /// The column's bins that may hide a better threshold, in [`Findings::open`].
    pub(crate) open: Range<usize>,
}

/// A bin with several values, whose inside has not been searched.
pub(crate) struct OpenBin {
    pub(crate) bin: usize,
    pub(crate) bound: f64,
    pub(crate) missing: Option<Side>,
}

#[derive(Default)]
pub(crate) struct Findings<C> {
    pub(crate) list: Vec<Finding>,
    pub(crate) codes: Vec<u32>,
    pub(crate) open: Vec<OpenBin>,
    /// For each open bin, the sums of all that lies to its left, then those of the rows to divide.
    pub(crate) open_sums: Vec<C>,
}

impl<C> Findings<C> {
    pub(crate) fn clear(&mut self) {
        self.list.clear();
        self.codes.clear();
        self.open.clear();
        self.open_sums.clear();
    }
}
