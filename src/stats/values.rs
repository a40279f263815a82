//! Rows with values, for regression.

use smallvec::smallvec;

use super::sample::{Sample, part_of};
use super::summary::{Spread, Summary};
use crate::Result;
use crate::split::shortcuts::IdealSplit;
use crate::split::{ScoredSplit, Search, Workspace};

/// How much a row counts.
pub(crate) trait Amount: Copy + Default + Send + Sync {
    fn weight(self) -> f64;
    /// The number of rows that it counts as in size limits.
    fn size(self) -> f64;
    fn scaled(self, share: f64) -> Self;
}

/// The amount of a row that counts once, which halves its sample.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Once;

impl Amount for Once {
    #[inline(always)]
    fn weight(self) -> f64 {
        1.0
    }
    #[inline(always)]
    fn size(self) -> f64 {
        1.0
    }
    fn scaled(self, _: f64) -> Self {
        unreachable!("rows that may be blended are weighted")
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    pub(crate) weight: f64,
    pub(crate) size: f64,
}

impl Amount for Weight {
    #[inline(always)]
    fn weight(self) -> f64 {
        self.weight
    }
    #[inline(always)]
    fn size(self) -> f64 {
        self.size
    }
    fn scaled(self, share: f64) -> Self {
        Self { weight: part_of(self.weight, share), size: part_of(self.size, share) }
    }
}

/// A row with a value. Its cell has the weight, the sum of deviations, the sum of the positive
/// ones alone, and the size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measured<A> {
    pub(crate) row: u32,
    pub(crate) value: f64,
    pub(crate) amount: A,
}

impl<A: Amount> Sample for Measured<A> {
    type Count = f64;

    #[inline(always)]
    fn row(&self) -> usize {
        self.row as usize
    }
    #[inline(always)]
    fn weight(&self) -> f64 {
        self.amount.weight()
    }
    #[inline(always)]
    fn value(&self) -> f64 {
        self.value
    }
    #[inline(always)]
    fn size(&self) -> f64 {
        self.amount.size()
    }
    #[inline(always)]
    fn class_mut(&mut self) -> Option<&mut u32> {
        None
    }
    fn scaled(self, share: f64) -> Self {
        Self { amount: self.amount.scaled(share), ..self }
    }
    #[inline(always)]
    fn width(_: &Summary) -> usize {
        4
    }
    #[inline(always)]
    fn contribute(&self, _: usize, center: f64, mut add: impl FnMut(usize, f64)) {
        let deviation = self.weight() * (self.value - center);
        add(0, self.weight());
        add(1, deviation);
        add(2, if deviation > 0.0 { deviation } else { 0.0 });
        add(3, self.size());
    }
    fn write_total(summary: &Summary, cell: &mut [f64]) {
        cell.copy_from_slice(&[summary.weight(), summary.spread.unwrap_or_default().residue, 0.0, summary.size]);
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
        let mut spread = Spread { mean: origin + sum / weight, least_weight, ..Spread::default() };
        for sample in samples {
            let deviation = sample.value - spread.mean;
            spread.residue += sample.weight() * deviation;
            spread.squared_error += sample.weight() * deviation * deviation;
        }
        Summary { counts: smallvec![(0, weight)], size, spread: Some(spread), squared_weights: None }
    }
    fn ideal(samples: &[Self], summary: &Summary) -> Option<IdealSplit> {
        IdealSplit::of(samples, summary)
    }
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<ScoredSplit>) -> Result<()> {
        search.by_variance(space, found)
    }
}
