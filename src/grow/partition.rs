//! Deals a node's samples to its branches, keeping their order.

use super::context::Context;
use super::sample::Sample;
use super::search::{Question, Scored};
use super::tally::CodeView;
use crate::encode::Bins;
use crate::tree::MISSING_CODE;
use crate::{Missing, Side};

/// Marks the one bin that the threshold passes through.
const INSIDE: u32 = u32::MAX;

/// A split as a table from codes to branches. Samples to blend take one more branch, the last.
pub(super) struct Router<'r> {
    view: CodeView<'r>,
    branches: &'r [u32],
    inside: Option<(&'r Bins<'r>, f64)>,
    n_piles: usize,
}

/// Samples in piles, one after another.
#[derive(Default)]
pub(super) struct Piles<S> {
    samples: Vec<S>,
    /// Where each pile ends.
    ends: Vec<u32>,
    spare: Vec<S>,
    chosen: Vec<u32>,
}

impl<S> Piles<S> {
    /// The samples of one branch; none for a branch past the last.
    #[inline]
    pub(super) fn pile(&self, branch: usize) -> &[S] {
        let start = branch.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends.get(branch).map_or(&[], |&end| &self.samples[start as usize..end as usize])
    }

    /// Frees what only dealing needs.
    pub(super) fn trimmed(self) -> Self {
        Self { spare: Vec::new(), chosen: Vec::new(), ..self }
    }
}

impl<'r> Router<'r> {
    /// `branches` is a buffer, of which only the entries for the node's codes are written.
    #[inline]
    pub(super) fn new(context: &'r Context<'_>, scored: &Scored, n_rows: usize, branches: &'r mut Vec<u32>) -> Self {
        let candidate = context.data.candidate(scored.feature);
        let (missing_code, n_branches) = (candidate.n_known, scored.split().test.n_branches());
        if branches.len() <= missing_code.max(255) {
            branches.resize(missing_code.max(255) + 1, 0);
        }
        let blends = candidate.has_missing && context.rules.missing == Missing::Blend;
        branches[missing_code] = n_branches as u32;
        let mut set = |code: u32, branch: usize| {
            branches[if code == MISSING_CODE { missing_code } else { code as usize }] = branch as u32
        };
        let mut inside = None;
        match scored.question {
            Question::Threshold { threshold, missing, low_bin, is_inside } => {
                if !blends {
                    set(MISSING_CODE, usize::from(missing != Some(Side::Left)));
                }
                branches[..=low_bin].fill(0);
                branches[low_bin + 1..missing_code].fill(1);
                if is_inside {
                    branches[low_bin] = INSIDE;
                    inside = candidate.bins.as_ref().map(|bins| (bins, threshold));
                }
            }
            Question::Known => {
                set(MISSING_CODE, 1);
                branches[..missing_code].fill(0);
            }
            Question::Subset { ref codes, n_left } => {
                codes.iter().enumerate().for_each(|(i, &code)| set(code, usize::from(i >= n_left)))
            }
            Question::Multiway { ref codes } => codes.iter().enumerate().for_each(|(branch, &code)| set(code, branch)),
        }
        Self {
            view: CodeView::new(context.data, candidate, n_rows),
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

    #[inline]
    pub(super) fn deal<S: Sample>(&self, samples: &[S], piles: &mut Piles<S>) {
        let Piles { samples: out, ends, spare, chosen } = piles;
        if out.len() < samples.len() {
            out.resize(samples.len(), S::default());
        }
        let out = &mut out[..samples.len()];
        ends.clear();
        if self.n_piles == 2 {
            if spare.len() < samples.len() {
                spare.resize(samples.len(), S::default());
            }
            // Writing to both sides and advancing one avoids a branch that cannot be predicted.
            let (spare, mut n_right) = (&mut spare[..samples.len()], 0);
            self.view.for_each(samples, |position, sample, code| {
                (out[position - n_right], spare[n_right]) = (*sample, *sample);
                n_right += self.branch(code, sample.row()) as usize;
            });
            out[samples.len() - n_right..].copy_from_slice(&spare[..n_right]);
            return ends.extend([(samples.len() - n_right) as u32, samples.len() as u32]);
        }
        ends.resize(self.n_piles, 0);
        if chosen.len() < samples.len() {
            chosen.resize(samples.len(), 0);
        }
        let (chosen, ends) = (&mut chosen[..samples.len()], &mut ends[..]);
        self.view.for_each(samples, |position, sample, code| {
            chosen[position] = self.branch(code, sample.row());
            ends[chosen[position] as usize] += 1;
        });
        let mut start = 0;
        ends.iter_mut().for_each(|end| start += std::mem::replace(end, start));
        for (sample, &branch) in samples.iter().zip(&*chosen) {
            let end = &mut ends[branch as usize];
            out[*end as usize] = *sample;
            *end += 1;
        }
    }
}
