//! Gini impurity: the chance that two rows drawn from a node differ in class.

use super::count::Count;
use super::criterion::positive;
use super::impurity::ClassImpurity;

/// The Gini impurity of a distribution given as weights.
pub(crate) fn gini(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total * (1.0 - weight / total)).sum()
}

#[derive(Clone, Copy)]
pub(crate) struct Gini;

impl ClassImpurity for Gini {
    const IS_CONCAVE: bool = true;
    const HAS_TERMS: bool = true;
    const IS_VARIANCE: bool = true;

    fn new() -> Self {
        Self
    }

    fn of(weights: &[f64]) -> f64 {
        gini(weights.iter().copied())
    }

    #[inline(always)]
    fn purity<C: Count>(self, n_classes: usize, count: impl Fn(usize) -> C) -> f64 {
        let (total, squares) = C::sum_and_squares(n_classes, count);
        squares / positive(total)
    }

    #[inline(always)]
    fn term<C: Count>(self, count: C) -> f64 {
        count.into() * count.into()
    }

    #[inline(always)]
    fn purity_from<C: Count>(self, terms: f64, weight: C) -> f64 {
        terms / positive(weight.into())
    }

    fn perfect(self, weight: f64) -> f64 {
        weight
    }

    #[inline(always)]
    fn class_gain<C: Count>(self, of_class: C, in_left: C, total: C, in_all: C) -> f64 {
        let term = |part: C, all: C| part.into() * part.into() / positive(all.into());
        term(of_class, in_left) + term(total.without(of_class), in_all.without(in_left)) - term(total, in_all)
    }
}
