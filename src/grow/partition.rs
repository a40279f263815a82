//! Sorts a node's samples by branch, keeping their order.

use std::hint::select_unpredictable;

use crate::encode::Bins;
use crate::histogram::{CodeView, TASK_ROWS, for_each_coded};
use crate::split::{Context, OwnedTest, ScoredSplit};
use crate::stats::Sample;
use crate::table::BATCH;
use crate::tree::MISSING_CODE;
use crate::{Missing, Side, job};

/// Marks the one bin that the threshold passes through.
const INSIDE: u32 = u32::MAX;

/// A split as a table from codes to branches. Samples to blend take one more branch, the last.
pub(crate) struct Partitioner<'r> {
    view: CodeView<'r>,
    branches: &'r [u32],
    inside: Option<(&'r Bins<'r>, f64)>,
    n_piles: usize,
}

/// Samples in piles, one after another.
#[derive(Default)]
pub(crate) struct Piles<S> {
    samples: Vec<S>,
    /// Where each pile ends.
    ends: Vec<u32>,
    /// A bit for each sample of a two-way split, and the branch of each sample of any other.
    sides: Vec<u64>,
    chosen: Vec<u32>,
}

impl<S> Piles<S> {
    /// The samples of one branch; none for a branch past the last.
    #[inline]
    pub(crate) fn pile(&self, branch: usize) -> &[S] {
        let start = branch.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends.get(branch).map_or(&[], |&end| &self.samples[start as usize..end as usize])
    }
}

impl<'r> Partitioner<'r> {
    /// `branches` is a buffer, of which only the entries for the node's own codes are written.
    #[inline]
    pub(crate) fn new(
        context: &'r Context<'_>,
        scored: &ScoredSplit,
        n_rows: usize,
        branches: &'r mut Vec<u32>,
    ) -> Self {
        let column = context.data.column(scored.feature);
        let (missing_code, n_branches) = (column.n_known, scored.split().test.n_branches());
        if branches.len() <= missing_code.max(255) {
            branches.resize(missing_code.max(255) + 1, 0);
        }
        let blends = column.has_missing && context.settings.missing == Missing::Blend;
        if blends {
            branches[missing_code] = n_branches as u32;
        }
        let mut set = |code: u32, branch: usize| {
            branches[if code == MISSING_CODE { missing_code } else { code as usize }] = branch as u32
        };
        let mut inside = None;
        match scored.test {
            OwnedTest::Threshold { threshold, missing, low_bin, is_inside } => {
                if !blends {
                    set(MISSING_CODE, usize::from(missing != Some(Side::Left)));
                }
                branches[..=low_bin].fill(0);
                branches[low_bin + 1..missing_code].fill(1);
                if is_inside {
                    branches[low_bin] = INSIDE;
                    inside = column.bins.as_ref().map(|bins| (bins, threshold));
                }
            }
            OwnedTest::Known => {
                set(MISSING_CODE, 1);
                branches[..missing_code].fill(0);
            }
            OwnedTest::Subset { ref codes, n_left } => {
                codes.iter().enumerate().for_each(|(i, &code)| set(code, usize::from(i >= n_left)))
            }
            OwnedTest::Multiway { ref codes } => codes.iter().enumerate().for_each(|(branch, &code)| set(code, branch)),
        }
        Self {
            view: CodeView::new(context.encoded, column, n_rows),
            branches,
            inside,
            n_piles: n_branches + usize::from(blends),
        }
    }

    #[inline(always)]
    fn branch(&self, code: usize, row: usize) -> u32 {
        match (self.branches[code], self.inside) {
            (INSIDE, Some((bins, threshold))) => u32::from(bins.number(code, row) > threshold),
            (branch, _) => branch,
        }
    }

    #[inline(always)]
    pub(crate) fn branch_of(&self, row: usize) -> usize {
        self.branch(self.view.code(row), row) as usize
    }

    /// Sorts `samples` into `piles`; or, if they are many, into the runs that are returned.
    #[inline]
    pub(crate) fn partition<S: Sample>(&self, samples: &[S], piles: &mut Piles<S>) -> Vec<Piles<S>> {
        if samples.len() <= TASK_ROWS {
            self.partition_run(samples, piles);
            return Vec::new();
        }
        job::map(samples.chunks(TASK_ROWS), |samples| {
            let mut piles = Piles::default();
            self.partition_run(samples, &mut piles);
            Piles { sides: Vec::new(), chosen: Vec::new(), ..piles }
        })
    }

    #[inline]
    fn partition_run<S: Sample>(&self, samples: &[S], piles: &mut Piles<S>) {
        let Piles { samples: out, ends, sides, chosen } = piles;
        if out.len() < samples.len() {
            out.resize(samples.len(), S::default());
        }
        let out = &mut out[..samples.len()];
        ends.clear();
        if self.n_piles == 2 {
            // With the sides known first, each sample is written once, and with no branch.
            sides.clear();
            self.view.sift(samples, |code, row| self.branch(code, row) != 0, |_, _, right| sides.push(right));
            let n_left = samples.len() - sides.iter().map(|right| right.count_ones() as usize).sum::<usize>();
            let (mut next_left, mut next_right) = (0, n_left);
            for (run, &right) in samples.chunks(64).zip(&*sides) {
                // Most splits of large noisy nodes take off a few rows.
                if right == 0 || right == u64::MAX {
                    let next = if right == 0 { &mut next_left } else { &mut next_right };
                    out[*next..][..run.len()].copy_from_slice(run);
                    *next += run.len();
                    continue;
                }
                for (bit, sample) in run.iter().enumerate() {
                    let is_right = (right >> bit & 1) as usize;
                    out[select_unpredictable(is_right == 1, next_right, next_left)] = *sample;
                    (next_left, next_right) = (next_left + 1 - is_right, next_right + is_right);
                }
            }
            return ends.extend([n_left as u32, samples.len() as u32]);
        }
        ends.resize(self.n_piles, 0);
        let (chosen, ends) = (self.view.gather(samples, chosen), &mut ends[..]);
        chosen.iter_mut().zip(samples).for_each(|(code, sample)| *code = self.branch(*code as usize, sample.row()));
        for_each_coded(samples, chosen, |_, branch| ends[branch] += 1);
        let mut start = 0;
        ends.iter_mut().for_each(|end| start += std::mem::replace(end, start));
        let mut place = |branch: u32| {
            let end = &mut ends[branch as usize];
            std::mem::replace(end, *end + 1)
        };
        let (batches, rest) = chosen.as_chunks_mut::<BATCH>();
        batches.iter_mut().for_each(|batch| *batch = batch.map(&mut place));
        rest.iter_mut().for_each(|branch| *branch = place(*branch));
        for_each_coded(samples, chosen, |sample, place| out[place] = *sample);
    }
}
