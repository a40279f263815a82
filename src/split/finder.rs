//! One node's search under one criterion: what the numeric and the categorical search share.

use super::context::Context;
use super::judge::Judge;
use super::sweep::{Sweep, add};
use super::tolerance::{SLACK, TIE};
use crate::encode::ColumnId;
use crate::histogram::{Groups, SortedBin};
use crate::options::{ColumnChoice, Price};
use crate::stats::{Count, Logs, Sample, SplitCriterion, Summary, Whole};
use crate::{Criterion, Missing};

/// Which splits a search reports.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    /// The one that the node takes, if any.
    Winner,
    /// The best split of each of the `k` best columns, best first and without the price of chance.
    Best(usize),
}

/// One node to split.
#[derive(Clone, Copy)]
pub(crate) struct Search<'s, S: Sample> {
    pub(crate) context: &'s Context<'s>,
    /// The columns to try: those of `Context::order`, or some of them in that order.
    pub(crate) columns: &'s [ColumnId],
    pub(crate) samples: &'s [S],
    pub(crate) summary: &'s Summary,
    pub(crate) table: Option<&'s [S::Count]>,
    /// The bins that are sorted already.
    pub(crate) sorted: &'s [SortedBin<S>],
    /// For each column and bin, a number of distinct values that the node has at least; or
    /// nothing. It comes with a table.
    pub(crate) n_distinct: &'s [Vec<u32>],
    pub(crate) wanted: Wanted,
}

impl<'s, S: Sample> Search<'s, S> {
    /// A search of all columns for the winner, with nothing counted or sorted yet.
    #[inline]
    pub(crate) fn new(context: &'s Context<'s>, samples: &'s [S], summary: &'s Summary) -> Self {
        Self {
            context,
            columns: &context.order,
            samples,
            summary,
            table: None,
            sorted: &[],
            n_distinct: &[],
            wanted: Wanted::Winner,
        }
    }

    #[inline]
    fn wants_ratios(&self) -> bool {
        self.wanted != Wanted::Winner || matches!(self.context.settings.criterion, Criterion::GainRatio)
    }
}

/// One node's search, with the numbers that all its columns share.
pub(crate) struct Finder<'f, S: Sample, M: SplitCriterion> {
    pub(crate) search: &'f Search<'f, S>,
    pub(crate) criterion: M,
    pub(crate) node: Whole<M>,
    pub(crate) judge: Judge<'f>,
    /// What the node's sums measure values from.
    pub(crate) center: f64,
    /// The gain that one bit of price stands for; 0 if splits are free.
    pub(crate) bit: f64,
    /// The weight of one piece of evidence, where splits are priced.
    pub(crate) unit_weight: f64,
    /// The size that each branch needs.
    pub(crate) min_size: f64,
}

/// A column's groups at a node, with the bin of missing values set apart.
pub(crate) struct KnownAndMissing<'g, M: SplitCriterion> {
    pub(crate) known: Groups<'g, M::Count>,
    /// The bin of missing values, if it has rows and they are routed.
    pub(crate) routed: Option<&'g [M::Count]>,
    /// The rows with a known value, if the others are blended.
    pub(crate) known_rows: Option<Whole<M>>,
}

impl<'f, S: Sample, M: SplitCriterion<Count = S::Count>> Finder<'f, S, M> {
    #[inline]
    pub(crate) fn new(search: &'f Search<'f, S>, criterion: M) -> Self {
        let (Search { context, summary, wanted, .. }, mut sums) = (*search, criterion.zeros());
        S::write_total(summary, sums.as_mut());
        let (settings, node) = (context.settings, criterion.whole(sums));
        let (mut unit_weight, mut bit) = (1.0, 0.0);
        if settings.method.price == Price::Chance {
            unit_weight = summary.unit_weight() * settings.copies_per_row;
            bit = if wanted == Wanted::Winner { criterion.bit(&node, summary.counts.len()) * unit_weight } else { 0.0 };
        }
        let is_by_gain = !search.wants_ratios() && settings.method.column_choice == ColumnChoice::Best;
        let tolerance = TIE * criterion.magnitude(&node);
        let judge = Judge { context, weight: node.weight, tolerance, is_priced: bit > 0.0, is_by_gain };
        let (center, min_size) = (S::center(summary), settings.min_leaf - SLACK);
        Self { search, criterion, node, judge, center, bit, unit_weight, min_size }
    }

    #[inline(always)]
    pub(crate) fn part<'g>(&self, groups: Groups<'g, M::Count>, missing_code: usize) -> KnownAndMissing<'g, M> {
        let (criterion, width) = (self.criterion, self.criterion.width());
        let mut parted = KnownAndMissing { known: groups, routed: None, known_rows: None };
        let last = groups.codes.map_or_else(
            || groups.bin_sums.len() > missing_code * width,
            |codes| codes.last() == Some(&(missing_code as u32)),
        );
        if !last {
            return parted;
        }
        let (known, missing) = groups.bin_sums.split_at(groups.bin_sums.len() - width);
        parted.known.bin_sums = known;
        match self.search.context.settings.missing {
            _ if criterion.size(missing) == 0.0 => {}
            Missing::Route => parted.routed = Some(missing),
            Missing::Blend => {
                let mut sums = criterion.zeros();
                known.chunks_exact(width).for_each(|group| add(criterion, &mut sums, group));
                parted.known_rows = Some(criterion.whole(sums));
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
        let logs = Logs::new();
        let unknown = self.node.weight.without(whole.weight);
        logs.of(self.node.weight) - weights.chain([unknown]).map(|weight| logs.of(weight)).sum::<f64>()
    }
}
