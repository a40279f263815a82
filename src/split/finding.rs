//! The best split of each column at one node, as the split finders record it.

use std::ops::Range;

use super::search::Search;
use super::sweep::{Sweep, add};
use crate::histogram::Groups;
use crate::stats::{Count, Sample, SplitCriterion, Whole};
use crate::{Missing, Side};

/// Sizes are sums of floats under blending, so a limit allows this much rounding. It is also the
/// least step in gain or ratio that C4.5 takes for an improvement.
pub(crate) const SLACK: f64 = 1e-6;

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
    pub(crate) column: usize,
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
    /// For each open bin, the cell of all that lies to its left, then the cell to divide.
    pub(crate) open_cells: Vec<C>,
}

impl<C> Findings<C> {
    pub(crate) fn clear(&mut self) {
        self.list.clear();
        self.codes.clear();
        self.open.clear();
        self.open_cells.clear();
    }
}

/// One node's search, with the numbers that all its columns share.
pub(crate) struct Finder<'f, S: Sample, M: SplitCriterion> {
    pub(crate) search: &'f Search<'f, S>,
    pub(crate) criterion: M,
    pub(crate) node: Whole<M>,
    /// Gains this close are tied.
    pub(crate) tolerance: f64,
    /// The gain that one bit of price stands for; 0 if splits are free.
    pub(crate) bit: f64,
    /// The weight of one piece of evidence, where splits are priced.
    pub(crate) unit_weight: f64,
    /// The size that each branch needs.
    pub(crate) min_size: f64,
}

/// A column's groups at a node, with the missing cell set apart.
pub(crate) struct KnownAndMissing<'g, M: SplitCriterion> {
    pub(crate) known: Groups<'g, M::Count>,
    /// The missing cell, if it has rows and they are routed.
    pub(crate) routed: Option<&'g [M::Count]>,
    /// The rows with a known value, if the others are blended.
    pub(crate) known_rows: Option<Whole<M>>,
}

impl<S: Sample, M: SplitCriterion<Count = S::Count>> Finder<'_, S, M> {
    #[inline(always)]
    pub(crate) fn part<'g>(&self, groups: Groups<'g, M::Count>, missing_code: usize) -> KnownAndMissing<'g, M> {
        let (criterion, width) = (self.criterion, self.criterion.width());
        let mut parted = KnownAndMissing { known: groups, routed: None, known_rows: None };
        let last = groups.codes.map_or_else(
            || groups.cells.len() > missing_code * width,
            |codes| codes.last() == Some(&(missing_code as u32)),
        );
        if !last {
            return parted;
        }
        let (known, missing) = groups.cells.split_at(groups.cells.len() - width);
        parted.known.cells = known;
        match self.search.context.settings.missing {
            _ if criterion.size(missing) == 0.0 => {}
            Missing::Route => parted.routed = Some(missing),
            Missing::Blend => {
                let mut cell = criterion.zeros();
                known.chunks_exact(width).for_each(|group| add(criterion, &mut cell, group));
                parted.known_rows = Some(criterion.whole(cell));
            }
        }
        parted
    }

    /// The evidence that `size` of the node's rows are, in independent rows.
    #[inline(always)]
    pub(crate) fn evidence(&self, size: f64) -> f64 {
        size * (self.node.weight / self.node.size / self.unit_weight)
    }

    #[inline(always)]
    pub(crate) fn sweep<'s>(&self, whole: &'s Whole<M>) -> Sweep<'s, M> {
        Sweep { criterion: self.criterion, whole, min_size: self.min_size, min_weight: self.search.context.min_weight }
    }

    /// The split information of branches with these weights, which divide `whole`. Rows outside
    /// it count as one more branch.
    pub(crate) fn split_information(&self, whole: &Whole<M>, weights: impl Iterator<Item = f64>) -> f64 {
        if !self.search.wants_ratios() {
            return 0.0;
        }
        let logs = self.search.context.logs();
        let unknown = self.node.weight.without(whole.weight);
        logs.of(self.node.weight) - weights.chain([unknown]).map(|weight| logs.of(weight)).sum::<f64>()
    }
}
