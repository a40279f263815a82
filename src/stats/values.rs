//! A numeric target. A bin has four sums: the weight, the weighted deviations from the node's mean,
//! the positive ones of those alone, and the size. Deviations keep their precision where raw sums would not.

use std::marker::PhantomData;

use smallvec::{SmallVec, smallvec};

use super::count::{Amount, Weight};
use super::criterion::{SplitCriterion, WithCriterion};
use super::sample::Sample;
use super::statistics::{NodeFacts, ParentEstimate, Statistics};
use super::summary::Summary;
use crate::Result;
use crate::encode::Target;
use crate::tree::Nodes;

/// What a regression tree estimates: how it compares splits, and what its leaves predict.
pub(crate) trait Estimator: Copy + Default + Send + Sync {
    /// It is given the four sums above.
    type Criterion: SplitCriterion<Count = f64>;
    /// Whether `leaf_value` reads the rows. They do not travel, so a cluster refuses it.
    const READS_ROWS: bool;

    fn criterion(node: Moments) -> Self::Criterion;
    /// `rows` gives each row's value and weight.
    fn leaf_value(node: Moments, rows: impl Iterator<Item = (f64, f64)>) -> f64;
    /// The total loss of `estimate` on held-back rows, by which a size is chosen.
    fn loss(rows: Moments, estimate: f64) -> f64 {
        rows.squared_error_of(estimate)
    }
}

/// The values of some rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub(crate) weight: f64,
    pub(crate) mean: f64,
    /// The weighted sum of deviations from the mean, which rounding keeps from being zero.
    pub(crate) residue: f64,
    pub(crate) squared_error: f64,
    pub(crate) least_weight: f64,
}

impl Moments {
    #[inline]
    fn of(summary: &Summary) -> Self {
        let [_, mean, residue, squared_error, least_weight] = summary.own[..] else { return Self::default() };
        Self { weight: summary.counts[0].1, mean, residue, squared_error, least_weight }
    }

    /// The [`Summary::own`] of these rows: the leaf's value, then the moments.
    #[inline]
    fn stored<E: Estimator>(self, rows: impl Iterator<Item = (f64, f64)>) -> SmallVec<[f64; 5]> {
        SmallVec::from_buf([E::leaf_value(self, rows), self.mean, self.residue, self.squared_error, self.least_weight])
    }

    fn squared_error_of(self, estimate: f64) -> f64 {
        self.squared_error + self.weight * (estimate - self.mean).powi(2)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ValueRow<E, A> {
    row: u32,
    value: f64,
    amount: A,
    estimator: PhantomData<E>,
}

impl<E: Estimator, A: Amount> Sample for ValueRow<E, A> {
    type Count = f64;
    const N_OTHER_SUMS: usize = 3;
    const IS_CENTERED: bool = true;

    #[inline(always)]
    fn new(target: &Target, row: usize, amount: Weight) -> Self {
        Self { row: row as u32, value: target.value(row), amount: A::of(amount), estimator: PhantomData }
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
        self.value
    }
    fn values_are_ordered(_: &Summary) -> bool {
        true
    }
    #[inline(always)]
    fn width(_: &Summary) -> usize {
        4
    }
    #[inline(always)]
    fn center(summary: &Summary) -> f64 {
        Moments::of(summary).mean
    }
    #[inline(always)]
    fn contribute(&self, _: usize, center: f64, mut add: impl FnMut(usize, f64)) {
        let deviation = self.weight() * (self.value - center);
        add(0, self.weight());
        add(1, deviation);
        add(2, if deviation > 0.0 { deviation } else { 0.0 });
        add(3, self.size());
    }
    fn write_total(summary: &Summary, sums: &mut [f64]) {
        sums.copy_from_slice(&[summary.weight(), Moments::of(summary).residue, 0.0, summary.size]);
    }
    fn summarize(samples: &[Self], _: &Summary) -> Summary {
        // Measuring from one of the values makes the mean of equal values exact.
        let origin = samples.first().map_or(0.0, |sample| sample.value);
        let (mut weight, mut size, mut sum, mut least_weight) = (0.0, 0.0, 0.0, f64::INFINITY);
        for sample in samples {
            (weight, size, sum) =
                (weight + sample.weight(), size + sample.size(), sum + sample.weight() * (sample.value - origin));
            least_weight = if sample.weight() < least_weight { sample.weight() } else { least_weight };
        }
        let mut moments = Moments { weight, mean: origin + sum / weight, least_weight, ..Moments::default() };
        for sample in samples {
            let deviation = sample.value - moments.mean;
            moments.residue += sample.weight() * deviation;
            moments.squared_error += sample.weight() * deviation * deviation;
        }
        let own = moments.stored::<E>(samples.iter().map(|sample| (sample.value, sample.weight())));
        Summary { counts: smallvec![(0, weight)], size, own, squared_weights: None }
    }
}

/// Numbers, as `E` estimates them.
pub(crate) struct Values<E>(pub(crate) PhantomData<E>);

impl<E: Estimator> Statistics for Values<E> {
    type Row<A: Amount> = ValueRow<E, A>;

    fn with_criterion<A: Amount>(node: NodeFacts<'_>, work: impl WithCriterion<f64>) -> Result<()> {
        work.run(E::criterion(Moments::of(node.summary)))
    }
    fn is_variance(&self) -> bool {
        E::Criterion::IS_SQUARED_ERROR
    }
    fn is_pure(&self, summary: &Summary) -> bool {
        !summary.own.is_empty() && Moments::of(summary).squared_error == 0.0
    }
    fn leaf_value<'s>(&self, summary: &'s Summary) -> &'s [f64] {
        &summary.own[..1]
    }
    fn impurity(&self, summary: &Summary) -> f64 {
        let criterion = E::criterion(Moments::of(summary));
        let mut sums = criterion.zeros();
        ValueRow::<E, Weight>::write_total(summary, sums.as_mut());
        criterion.impurity(&criterion.whole(sums)) / summary.weight()
    }
    fn gain_unit(&self, summary: &Summary) -> f64 {
        self.impurity(summary)
    }
    fn gain_unit_of_rows(&self, target: &Target, rows: &[u32]) -> f64 {
        let first = target.value(rows[0] as usize);
        rows.iter().map(|&row| (target.value(row as usize) - first).powi(2)).sum::<f64>() / rows.len() as f64
    }
    fn describe(&self, target: &Target, rows: &[(u32, f64)]) -> Summary {
        let rows = rows.iter().map(|&(row, weight)| (target.value(row as usize), weight));
        let (weight, sum) = rows.clone().fold((0.0, 0.0), |(total, sum), (x, w)| (total + w, sum + w * x));
        let squared_error = rows.clone().map(|(x, w)| w * (x - sum / weight).powi(2)).sum();
        let moments = Moments { weight, mean: sum / weight, squared_error, ..Moments::default() };
        Summary { counts: smallvec![(0, weight)], own: moments.stored::<E>(rows), ..Summary::default() }
    }
    fn loss(&self, rows: &Summary, estimate: &[f64], _: f64) -> f64 {
        E::loss(Moments::of(rows), estimate[0])
    }
    fn has_bounded_loss(&self) -> bool {
        false
    }
    fn error(&self, rows: &Summary, estimate: &[f64], _: u32) -> f64 {
        Moments::of(rows).squared_error_of(estimate[0])
    }
    fn mean_error(&self, total: f64, weight: f64) -> f64 {
        (total / weight).sqrt()
    }
    /// The evidence is half the rows.
    fn inherited_share(&self, nodes: &Nodes, node: usize, strength: f64, _: ParentEstimate<'_>) -> f64 {
        strength / (nodes.rows(node) / 2.0 + strength)
    }
    fn can_merge(&self) -> bool {
        !E::READS_ROWS
    }
    fn full_width(&self, _: usize) -> usize {
        4
    }
    /// Each side's deviations move from its own mean to the common one.
    fn merge(&self, summary: &mut Summary, other: &Summary, table: &mut [f64], other_table: &[f64]) {
        let (a, b) = (Moments::of(summary), Moments::of(other));
        let weight = a.weight + b.weight;
        let mean = a.mean + (b.mean - a.mean) * (b.weight / weight);
        let (a_shift, b_shift) = (a.mean - mean, b.mean - mean);
        let moved = |side: Moments, shift: f64| side.squared_error + shift * (2.0 * side.residue + side.weight * shift);
        let merged = Moments {
            weight,
            mean,
            residue: a.residue + a.weight * a_shift + b.residue + b.weight * b_shift,
            squared_error: moved(a, a_shift) + moved(b, b_shift),
            least_weight: a.least_weight.min(b.least_weight),
        };
        summary.add_weights(other);
        summary.own = merged.stored::<E>(std::iter::empty());
        for (sums, more) in table.chunks_exact_mut(4).zip(other_table.chunks_exact(4)) {
            sums[1] += sums[0] * a_shift + more[0] * b_shift;
        }
    }
    fn close_bins(&self, table: &mut [f64]) {
        table.chunks_exact_mut(4).for_each(|sums| sums[2] = sums[1].max(0.0));
    }
}
