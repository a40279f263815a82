//! The samples of a split node's children.

use std::sync::Arc;

use super::blend::Blended;
use super::partition::{Partitioner, Piles};
use crate::histogram::SortedBin;
use crate::split::{Context, ScoredSplit};
use crate::stats::Count;
use crate::stats::{Sample, Summary};
use crate::{Error, Result, job};

/// The most copies that blending may add at one split.
const MAX_COPIES: usize = 1 << 26;
/// Up to this many are simply made at once.
const FEW_COPIES: usize = 1 << 20;

/// One node's samples by branch, in one or more runs. The pile after the last branch's is to be blended.
pub(crate) struct Children<'d, S> {
    runs: &'d [Piles<S>],
    pub(crate) n_branches: usize,
    /// The branch with the most samples.
    pub(crate) largest: usize,
    /// The weight of the samples that take one branch, if others are blended.
    known_weight: Option<f64>,
}

impl<'d, S: Sample> Children<'d, S> {
    #[inline]
    pub(crate) fn new(context: &Context<'_>, scored: &ScoredSplit, runs: &'d [Piles<S>]) -> Result<Self> {
        let n_branches = scored.split().test.n_branches();
        let refuse = |problem: String| Err(Error::column(&context.data.schema.features[scored.feature].name, problem));
        let mut children = Self { runs, n_branches, largest: 0, known_weight: None };
        // Numbers are read in place. If they change, a cut may part no rows, and be made for ever.
        if (0..n_branches).filter(|&branch| children.len(branch) > 0).nth(1).is_none() {
            return refuse("it changed during the fit; pass a copy of data that another thread writes to".into());
        }
        children.largest = (0..n_branches).max_by_key(|&branch| children.len(branch)).unwrap_or(0);
        let n_blended = children.len(n_branches);
        if n_blended * (n_branches - 2) > MAX_COPIES {
            return refuse(format!(
                "blending would copy {n_blended} rows into each of {n_branches} branches; use missing=\"route\", or ignore the column"
            ));
        }
        children.known_weight = (n_blended > 0).then(|| (0..n_branches).map(|branch| children.weight(branch)).sum());
        Ok(children)
    }

    /// The blended samples, if copies for every child would be too many to make at once.
    #[inline]
    pub(crate) fn shared_blend(&self, context: &Context<'_>, parent: &Summary) -> Result<Option<Arc<Blended<S>>>> {
        if S::Count::IS_EXACT || self.len(self.n_branches) * (self.n_branches - 2) <= FEW_COPIES {
            return Ok(None);
        }
        Blended::new(context, self.pile(self.n_branches).flatten().copied().collect(), parent)
            .map(|blended| Some(Arc::new(blended)))
    }

    /// Each child's summary and samples, unless its one pile will do. The largest takes the parent's
    /// `memory`. If the blend `is_shared`, a child keeps only its own samples for now.
    #[inline]
    pub(crate) fn collect_all(
        &self,
        memory: &mut Vec<S>,
        parent: &Summary,
        is_shared: bool,
    ) -> Vec<(Summary, Option<Vec<S>>)> {
        if self.runs.len() == 1 && self.known_weight.is_none() {
            return Vec::new();
        }
        let buffers = (0..self.n_branches).map(|branch| (branch, self.buffer(branch, memory)));
        let collect = |(branch, buffer)| {
            let samples = self.collect(branch, buffer);
            (
                S::summarize(&samples, parent),
                Some(if is_shared { samples[..self.len(branch)].to_vec() } else { samples }),
            )
        };
        if self.runs.len() == 1 { buffers.map(collect).collect() } else { job::map(buffers, collect) }
    }

    #[inline]
    pub(crate) fn buffer(&self, branch: usize, memory: &mut Vec<S>) -> Vec<S> {
        if branch == self.largest { std::mem::take(memory) } else { Vec::new() }
    }

    pub(crate) fn pile(&self, branch: usize) -> impl Iterator<Item = &[S]> + Clone {
        self.runs.iter().map(move |run| run.pile(branch))
    }

    #[inline]
    pub(crate) fn len(&self, branch: usize) -> usize {
        self.pile(branch).map(<[S]>::len).sum()
    }

    fn weight(&self, branch: usize) -> f64 {
        self.pile(branch).flatten().map(S::weight).sum()
    }

    /// The branch's part of each blended sample.
    pub(crate) fn share(&self, branch: usize) -> f64 {
        self.known_weight.map_or(0.0, |known_weight| self.weight(branch) / known_weight)
    }

    /// Keeps, of the parent's sorted bins, the rows that go to the largest child, if that is worth the work.
    pub(crate) fn keep_for_child(
        &self,
        sorted: &mut Vec<SortedBin<S>>,

        partitioner: &Partitioner<'_>,
        context: &Context<'_>,
    ) {
        let lost = (0..self.n_branches)
            .filter(|&branch| branch != self.largest)
            .flat_map(|branch| self.pile(branch))
            .flatten();
        let (n_kept, n_lost) = (self.len(self.largest), lost.clone().count());
        if n_kept < 4 * n_lost || self.known_weight.is_some() || context.settings.max_leaves.is_some() {
            return sorted.clear();
        }
        // The newest bins are the likeliest to be needed, and all must fit a share of the table's memory.
        let mut room = n_kept * context.order.len().min(16) * 4 / size_of::<(u64, S)>();
        let fitting = sorted
            .iter()
            .rev()
            .take_while(|bin| room.checked_sub(bin.rows.len()).map(|left| room = left).is_some())
            .count();
        sorted.drain(..sorted.len() - fitting);
        for SortedBin { column, bin, rows } in sorted {
            let codes = &context.encoded[*column].codes;
            if n_lost > rows.len() || lost.clone().any(|sample| codes.get(sample.row()) == *bin) {
                rows.retain(|row| partitioner.branch_of(row.sample.row()) == self.largest);
            }
        }
    }

    /// The samples of one child, in the memory of `samples`.
    pub(crate) fn collect(&self, branch: usize, mut samples: Vec<S>) -> Vec<S> {
        samples.clear();
        samples.reserve_exact(self.len(branch) + self.len(self.n_branches));
        self.pile(branch).for_each(|pile| samples.extend_from_slice(pile));
        if self.known_weight.is_some() {
            let share = self.share(branch);
            for pile in self.pile(self.n_branches) {
                samples.extend(pile.iter().map(|sample| sample.scaled(share)));
            }
        }
        samples
    }
}
