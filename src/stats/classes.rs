//! A target of classes. A bin has a count for each class, or a weight for each and then the size.

use std::marker::PhantomData;

use smallvec::{SmallVec, smallvec};

use super::count::{Amount, Count, Weight};
use super::criterion::WithCriterion;
use super::impurity::ClassImpurity;
use super::sample::Sample;
use super::statistics::{NodeFacts, ParentEstimate, Statistics};
use super::summary::{Summary, add_to_class};
use crate::Result;
use crate::encode::Target;
use crate::table::BATCH;
use crate::tree::{CLASS_TIE, Nodes};

/// Smoothing goes at most this far towards the point at which it would overturn a node's label.
const MAX_REACH: f64 = 0.95;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClassRow<A> {
    pub(crate) row: u32,
    pub(crate) class: u32,
    pub(crate) amount: A,
}

impl<A: Amount> Sample for ClassRow<A> {
    type Count = A::Count;
    const N_OTHER_SUMS: usize = if A::Count::IS_EXACT { 0 } else { 1 };

    #[inline(always)]
    fn new(target: &Target, row: usize, amount: Weight) -> Self {
        Self { row: row as u32, class: target.class(row) as u32, amount: A::of(amount) }
    }
    #[inline(always)]
    fn row(&self) -> usize {
        self.row as usize
    }
    #[inline(always)]
    fn amount(&self) -> Weight {
        self.amount.get()
    }
    fn scaled(self, share: f64) -> Self {
        Self { amount: A::of(self.amount().scaled(share)), ..self }
    }
    #[inline(always)]
    fn value(&self) -> f64 {
        self.class.into()
    }
    fn values_are_ordered(summary: &Summary) -> bool {
        A::Count::IS_EXACT && summary.counts.len() == 2
    }
    #[inline(always)]
    fn class_mut(&mut self) -> Option<&mut u32> {
        Some(&mut self.class)
    }
    #[inline(always)]
    fn contribute(&self, width: usize, _: f64, mut add: impl FnMut(usize, A::Count)) {
        add(self.class as usize, A::Count::of(self.weight()));
        if !A::Count::IS_EXACT {
            add(width - 1, A::Count::of(self.size()));
        }
    }
    #[inline]
    fn write_total(summary: &Summary, sums: &mut [A::Count]) {
        sums.iter_mut().zip(&summary.counts).for_each(|(sum, &(_, weight))| *sum = A::Count::of(weight));
        if !A::Count::IS_EXACT {
            sums[summary.counts.len()] = A::Count::of(summary.size);
        }
    }
    #[inline]
    fn summarize(samples: &[Self], parent: &Summary) -> Summary {
        if A::Count::IS_EXACT { count_classes(samples, parent) } else { weigh_classes(samples, parent) }
    }
}

#[inline]
fn count_classes<A: Amount>(samples: &[ClassRow<A>], parent: &Summary) -> Summary {
    let size = samples.len() as f64;
    if parent.counts.len() > 4 {
        let mut counts: SmallVec<[u32; 32]> = smallvec![0; parent.counts.len()];
        let ((batches, rest), counts) = (samples.as_chunks::<BATCH>(), &mut counts[..]);
        for batch in batches {
            batch.map(|sample| sample.class).into_iter().for_each(|class| counts[class as usize] += 1);
        }
        rest.iter().for_each(|sample| counts[sample.class as usize] += 1);
        return Summary::of_classes(parent, counts.iter().map(|&count| count.into()), size);
    }
    // Sums of bits are vectorised, where counters would make a chain of dependent stores.
    let add = |[odd, high, both]: [u32; 3], &ClassRow { class, .. }: &ClassRow<A>| {
        [odd + (class & 1), high + (class >> 1), both + (class & class >> 1)]
    };
    let [odd, high, both] = samples.iter().fold([0; 3], add);
    let counts = [samples.len() as u32 + both - odd - high, odd - both, high - both, both];
    Summary::of_classes(parent, counts.into_iter().map(f64::from), size)
}

fn weigh_classes<A: Amount>(samples: &[ClassRow<A>], parent: &Summary) -> Summary {
    if parent.counts.len() == 2 {
        // Two sums stay in registers, where indexed ones would make a chain of dependent stores.
        let mut sums = [A::Count::default(); 3];
        samples.iter().for_each(|sample| sample.add_to(&mut sums, 0.0));
        return Summary::of_classes(parent, sums.into_iter().map(Into::into), sums[2].into());
    }
    let (mut weights, mut size): (SmallVec<[f64; 32]>, _) = (smallvec![0.0; parent.counts.len()], 0.0);
    for sample in samples {
        weights[sample.class as usize] += sample.weight();
        size += sample.size();
    }
    Summary::of_classes(parent, weights.iter().copied(), size)
}

/// Classes whose splits are compared by the impurity `I`.
pub(crate) struct Classes<I>(pub(crate) PhantomData<I>);

impl<I: ClassImpurity> Statistics for Classes<I> {
    type Row<A: Amount> = ClassRow<A>;

    fn with_criterion<A: Amount>(node: NodeFacts<'_>, work: impl WithCriterion<A::Count>) -> Result<()> {
        I::with_criterion(node, ClassRow::<A>::width(node.summary), work)
    }
    fn is_variance(&self) -> bool {
        I::IS_VARIANCE
    }
    fn is_pure(&self, summary: &Summary) -> bool {
        summary.counts.len() < 2
    }
    fn leaf_value<'s>(&self, _: &'s Summary) -> &'s [f64] {
        &[]
    }
    fn impurity(&self, summary: &Summary) -> f64 {
        I::of(&Vec::from_iter(summary.counts.iter().map(|&(_, weight)| weight)))
    }
    fn describe(&self, target: &Target, rows: &[(u32, f64)]) -> Summary {
        let mut summary = Summary::default();
        rows.iter()
            .for_each(|&(row, weight)| add_to_class(&mut summary.counts, target.class(row as usize) as u32, weight));
        summary
    }
    /// The Brier score, which rewards honest probabilities and not only right labels.
    fn loss(&self, rows: &Summary, estimate: &[f64], squares: f64) -> f64 {
        let hits: f64 = rows.counts.iter().map(|&(class, weight)| weight * estimate[class as usize]).sum();
        rows.weight() * (1.0 + squares) - 2.0 * hits
    }
    fn log_likelihood_ratio(&self, rows: &Summary, estimate: &[f64], rival: &[f64]) -> f64 {
        // A tenth of the rival is mixed in, so that one row which the estimate rules out cannot undo all others.
        let ratio = |class: usize| if rival[class] > 0.0 { 0.9 * estimate[class] / rival[class] + 0.1 } else { 1.0 };
        rows.counts.iter().map(|&(class, weight)| weight * libm::log(ratio(class as usize))).sum()
    }
    fn has_bounded_loss(&self) -> bool {
        true
    }
    fn error(&self, rows: &Summary, _: &[f64], label: u32) -> f64 {
        rows.counts.iter().filter(|&&(class, _)| class != label).map(|(_, weight)| weight).sum()
    }
    fn mean_error(&self, total: f64, weight: f64) -> f64 {
        total / weight + 0.0
    }
    /// The evidence is the likelihood-ratio statistic against the parent's estimate, so a few rows that
    /// differ sharply count for more than many that differ a little.
    fn inherited_share(&self, nodes: &Nodes, node: usize, strength: f64, parent: ParentEstimate<'_>) -> f64 {
        let weight = nodes.weight(node);
        let pairs = nodes.counts(node).map(|(_, count)| count / weight).zip(parent.of_present.iter().copied());
        let divergence: f64 = pairs.clone().map(|(own, parent)| own * libm::log(own / parent.max(1e-9))).sum();
        let share = strength / (2.0 * nodes.rows(node) * divergence.max(0.0) + strength);
        // No class that the node lacks is a closer rival than one with the parent's top probability.
        share.min(largest_share(pairs.chain([(0.0, parent.top)])))
    }
    fn full_width(&self, n_outputs: usize) -> usize {
        n_outputs + 1
    }
}

/// The largest share of the parent that leaves the label of the node's own rows the most probable.
/// `pairs` has each class's own and inherited probability.
fn largest_share(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    // Where the rows tie, the parent settles it.
    let most = pairs.clone().map(|(own, _)| own).fold(0.0, f64::max);
    let tied = pairs.clone().filter(|&(own, _)| own >= most - CLASS_TIE);
    let inherited = tied.map(|(_, parent)| parent).fold(0.0, f64::max);
    let rivals = pairs.filter(|&(_, parent)| parent > inherited);
    rivals.map(|(own, parent)| MAX_REACH * (most - own) / (most - own + parent - inherited)).fold(1.0, f64::min)
}
