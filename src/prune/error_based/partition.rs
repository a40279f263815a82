//! Partitions samples by a finished test, which may meet categories that its own rows lacked.

use crate::grow::Growth;
use crate::stats::{ClassRow, Sample, Weight};
use crate::tree::{Cell, MISSING_CODE, Split, Test, heavier_branch};
use crate::{Missing, Result};

pub(super) type Weighted = ClassRow<Weight>;

/// The samples with a known value that take one branch.
pub(super) struct Branch {
    /// The category, if the test is multiway.
    pub(super) code: u32,
    /// The branch's position in the test; `None` for a category that the test lacks.
    pub(super) position: Option<usize>,
    pub(super) known: Vec<Weighted>,
    /// The branch's part of each blended sample.
    share: f64,
}

impl Branch {
    /// Takes the branch's samples: its own, then its part of those that are `blended`. These
    /// copies are made one branch at a time, as together they can far outnumber the rows.
    pub(super) fn take(&mut self, blended: &[Weighted]) -> Vec<Weighted> {
        let mut samples = std::mem::take(&mut self.known);
        samples.reserve_exact(blended.len());
        samples.extend(blended.iter().map(|sample| sample.scaled(self.share)));
        samples
    }
}

/// A node's samples, by branch.
pub(super) struct Branches {
    pub(super) branches: Vec<Branch>,
    /// The samples that every branch has a part of.
    pub(super) blended: Vec<Weighted>,
    /// Whether some sample's way depended on the weights of the branches, which more samples would change.
    pub(super) is_by_weight: bool,
}

impl Branches {
    /// The samples that the branch at `position` lacks, if they are few beside its own and none is blended.
    pub(super) fn few_beside(&self, position: usize) -> Option<Vec<Weighted>> {
        let others = self.branches[..position].iter().chain(&self.branches[position + 1..]);
        let n_others: usize = others.clone().map(|branch| branch.known.len()).sum();
        let are_few = self.blended.is_empty() && 4 * n_others <= self.branches[position].known.len();
        are_few.then(|| others.flat_map(|branch| &branch.known).copied().collect())
    }

    /// All the samples again, in the memory of the longest branch.
    pub(super) fn gather(mut self) -> Vec<Weighted> {
        let total = self.branches.iter().map(|branch| branch.known.len()).sum::<usize>() + self.blended.len();
        let longest = self.branches.iter_mut().max_by_key(|branch| branch.known.len());
        let mut samples = longest.map(|branch| std::mem::take(&mut branch.known)).unwrap_or_default();
        samples.reserve_exact(total - samples.len());
        self.branches.into_iter().for_each(|branch| samples.extend(branch.known));
        samples.extend(self.blended);
        samples
    }
}

fn weight(samples: &[Weighted]) -> f64 {
    samples.iter().map(Sample::weight).sum()
}

pub(super) fn partition(
    growth: &Growth<'_>,
    Split { feature, test, .. }: Split<'_>,
    samples: &[Weighted],
) -> Result<Branches> {
    growth.job.check()?;
    let column = growth.data.column(feature);
    let codes = if let Test::Multiway { codes } = test { codes } else { &[0, 1] };
    let (to_blend, to_place) = (codes.len(), codes.len() + 1);
    let choose = column.by_row(samples.len(), |cell| match (cell, growth.settings.missing) {
        (Cell::Missing, Missing::Blend) => to_blend as u32,
        _ => test.branch(cell).unwrap_or(to_place) as u32,
    });
    let chosen: Vec<u32> = samples.iter().map(|sample| choose(sample.row())).collect();
    let mut sizes = vec![0; to_place + 1];
    chosen.iter().for_each(|&pile| sizes[pile as usize] += 1);
    let mut piles: Vec<Vec<Weighted>> = sizes.into_iter().map(Vec::with_capacity).collect();
    samples.iter().zip(chosen).for_each(|(sample, pile)| piles[pile as usize].push(*sample));
    let (mut strangers, blended) = (piles.pop().unwrap_or_default(), piles.pop().unwrap_or_default());
    let listed = |(position, (&code, known))| Branch { code, position: Some(position), known, share: 0.0 };
    let mut branches: Vec<_> = codes.iter().zip(piles).enumerate().map(listed).collect();
    let mut is_by_weight = !blended.is_empty();
    if !strangers.is_empty() && matches!(test, Test::Multiway { .. }) {
        let code = |sample: &Weighted| {
            if let Cell::Category(code) = column.cell(sample.row()) { code } else { MISSING_CODE }
        };
        let new = |run: &[Weighted]| Branch { code: code(&run[0]), position: None, known: run.into(), share: 0.0 };
        strangers.sort_by_key(code);
        branches.extend(strangers.chunk_by(|a, b| code(a) == code(b)).map(new));
        branches.sort_by_key(|branch| branch.code);
    } else if !strangers.is_empty() {
        let heavier = heavier_branch([0, 1].map(|branch| weight(&branches[branch].known)));
        branches[heavier].known.extend(strangers);
        is_by_weight = true;
    }
    if !blended.is_empty() {
        branches.iter_mut().for_each(|branch| branch.share = weight(&branch.known));
        let total: f64 = branches.iter().map(|branch| branch.share).sum();
        branches.iter_mut().for_each(|branch| branch.share /= total);
    }
    Ok(Branches { branches, blended, is_by_weight })
}
