//! Squared error: splits by the fall in variance, and means at the leaves.

use std::f64::consts::LN_2;

use super::criterion::{SplitCriterion, Whole, positive};
use super::values::{Estimator, Moments};

#[derive(Clone, Copy, Default)]
pub(crate) struct SquaredError;

impl Estimator for SquaredError {
    type Criterion = Variance;
    const READS_ROWS: bool = false;

    fn criterion(node: Moments) -> Variance {
        Variance(node)
    }

    fn leaf_value(node: Moments, _: impl Iterator<Item = (f64, f64)>) -> f64 {
        node.mean
    }
}

/// The fall in squared error, from sums of weight, deviations, positive deviations and size.
#[derive(Clone, Copy)]
pub(crate) struct Variance(pub(crate) Moments);

impl Variance {
    /// The product of the two sides' weights, neither of which can be below the lightest row's.
    #[inline(always)]
    fn balance(self, left_weight: f64, whole: &Whole<Self>) -> f64 {
        let least = self.0.least_weight.max(whole.weight * 1e-13);
        let at_least = |weight: f64| if weight > least { weight } else { least };
        at_least(left_weight) * at_least(whole.weight - left_weight)
    }
}

impl SplitCriterion for Variance {
    type Count = f64;
    type Sums = [f64; 4];
    const IS_SQUARED_ERROR: bool = true;

    #[inline(always)]
    fn purity(self, sums: &[f64]) -> f64 {
        sums[1] * sums[1] / positive(sums[0])
    }

    #[inline(always)]
    fn gain(self, left: &[f64], whole: &Whole<Self>) -> f64 {
        let excess = left[1] - left[0] * (whole.sums[1] / whole.weight);
        excess * excess * whole.weight / self.balance(left[0], whole)
    }

    #[inline(always)]
    fn bound(self, left: &[f64], block: &[f64], whole: &Whole<Self>) -> f64 {
        let mean = whole.sums[1] / whole.weight;
        let (start, rise, fall) = (left[1] - left[0] * mean, block[2], block[1] - block[2]);
        // The larger of |start + rise| and |start + fall|.
        let excess = (start + (rise + fall) / 2.0).abs() + (rise - fall) / 2.0 + (block[0] * mean).abs();
        let (before, after) = (self.balance(left[0], whole), self.balance(left[0] + block[0], whole));
        // Where an end is clamped, the first real cut has one row's weight less on the other side.
        let balance = (if before < after { before } else { after }).min(whole.weight * whole.weight / 4.0);
        excess * excess * whole.weight / (balance - self.0.least_weight * self.0.least_weight).max(balance / 2.0)
    }

    fn impurity(self, whole: &Whole<Self>) -> f64 {
        self.0.squared_error - whole.purity
    }

    #[inline(always)]
    fn magnitude(self, _: &Whole<Self>) -> f64 {
        self.0.squared_error
    }

    fn bit(self, whole: &Whole<Self>, _: usize) -> f64 {
        2.0 * LN_2 * self.0.squared_error / whole.weight
    }
}
