//! Entropy, whose fall is the information gain.

use super::count::Count;
use super::criterion::positive;
use super::impurity::ClassImpurity;
use super::xlogx::{Logs, x_log_x};

/// The entropy, in bits, of a distribution given as weights.
pub(crate) fn entropy(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let total: f64 = weights.clone().sum();
    weights.map(|weight| -x_log_x(weight / total)).sum::<f64>() + 0.0
}

#[derive(Clone, Copy)]
pub(crate) struct Entropy(Logs);

impl ClassImpurity for Entropy {
    const IS_CONCAVE: bool = true;
    const HAS_TERMS: bool = true;
    const IN_BITS: bool = true;

    #[inline]
    fn new() -> Self {
        Self(Logs::new())
    }

    fn of(weights: &[f64]) -> f64 {
        entropy(weights.iter().copied())
    }

    #[inline(always)]
    fn purity<C: Count>(self, n_classes: usize, count: impl Fn(usize) -> C) -> f64 {
        let (mut total, mut sum) = (count(0), count(0).x_log_x(self.0));
        for class in 1..n_classes {
            total += count(class);
            sum += count(class).x_log_x(self.0);
        }
        sum - total.x_log_x(self.0)
    }

    #[inline(always)]
    fn term<C: Count>(self, count: C) -> f64 {
        count.x_log_x(self.0)
    }

    #[inline(always)]
    fn purity_from<C: Count>(self, terms: f64, weight: C) -> f64 {
        terms - weight.x_log_x(self.0)
    }

    #[inline(always)]
    fn class_gain<C: Count>(self, of_class: C, in_left: C, total: C, in_all: C) -> f64 {
        let term = |part: C, all: C| part.x_log_x(self.0) - part.into() * all.x_log_x(self.0) / positive(all.into());
        term(of_class, in_left) + term(total.without(of_class), in_all.without(in_left)) - term(total, in_all)
    }
}
