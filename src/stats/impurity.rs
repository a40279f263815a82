//! The criteria for classes: entropy, Gini and the caller's own.

use std::cell::RefCell;
use std::f64::consts::LN_2;
use std::marker::PhantomData;

use super::count::Count;
use super::criterion::{BinSums, SplitCriterion, Whole, positive};
use super::summary::Summary;
use super::xlogx::Logs;
use crate::Error;

/// An impurity of class weights.
pub(crate) trait Impurity: Copy {
    const IS_CONCAVE: bool = true;
    fn purity<C: Count>(self, n_classes: usize, count: impl Fn(usize) -> C) -> f64;
    /// The purity of a node of this weight with one class.
    fn perfect(self, weight: f64) -> f64;
    /// One class's term in a two-way gain. It has `of_class` of `in_left` on the left, and
    /// `total` of `in_all` overall. It grows as the two sides' shares of the class move apart.
    fn class_gain<C: Count>(self, of_class: C, in_left: C, total: C, in_all: C) -> f64;
    fn term<C: Count>(self, _count: C) -> f64 {
        0.0
    }
    fn purity_from<C: Count>(self, _terms: f64, _weight: C) -> f64 {
        0.0
    }
    /// Whether it is the summed variance of each class's indicator.
    const IS_VARIANCE: bool = false;
    /// Whether gains are in bits already.
    const IN_BITS: bool = false;
}

#[derive(Clone, Copy)]
pub(crate) struct Entropy(pub(crate) Logs);

impl Impurity for Entropy {
    const IN_BITS: bool = true;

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

    fn perfect(self, _: f64) -> f64 {
        0.0
    }

    #[inline(always)]
    fn class_gain<C: Count>(self, of_class: C, in_left: C, total: C, in_all: C) -> f64 {
        let term = |part: C, all: C| part.x_log_x(self.0) - part.into() * all.x_log_x(self.0) / positive(all.into());
        term(of_class, in_left) + term(total.without(of_class), in_all.without(in_left)) - term(total, in_all)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Gini;

impl Impurity for Gini {
    const IS_VARIANCE: bool = true;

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

/// The caller's own impurity. It sees a weight for every class, present or not.
#[derive(Clone, Copy)]
pub(crate) struct Custom<'c> {
    pub(crate) function: &'c crate::Impurity,
    pub(crate) summary: &'c Summary,
    pub(crate) n_classes: usize,
    /// The function's first error, after which it is not called again.
    pub(crate) failure: &'c RefCell<Option<Error>>,
}

impl Impurity for Custom<'_> {
    const IS_CONCAVE: bool = false;

    fn purity<C: Count>(self, _: usize, count: impl Fn(usize) -> C) -> f64 {
        let mut weights = vec![0.0; self.n_classes];
        self.summary
            .counts
            .iter()
            .enumerate()
            .for_each(|(local, &(class, _))| weights[class as usize] = count(local).into());
        let total: f64 = weights.iter().sum();
        if total <= 0.0 || self.failure.borrow().is_some() {
            return 0.0;
        }
        let failure = match (self.function)(&weights) {
            Ok(impurity) if impurity.is_finite() => return -impurity * total,
            Ok(impurity) => Error::Options(format!(
                "the criterion returned {impurity} for the class weights {weights:?}; it must return a finite number, also when a weight is 0"
            )),
            Err(error) => error,
        };
        self.failure.replace(Some(failure));
        0.0
    }

    fn perfect(self, _: f64) -> f64 {
        0.0
    }

    fn class_gain<C: Count>(self, _: C, _: C, _: C, _: C) -> f64 {
        f64::INFINITY
    }
}

/// An impurity on cells of class counts, or of class weights followed by a size.
pub(crate) struct Classes<I, C, A> {
    pub(crate) impurity: I,
    pub(crate) width: usize,
    pub(crate) storage: PhantomData<fn() -> (C, A)>,
}

impl<I: Copy, C, A> Clone for Classes<I, C, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I: Copy, C, A> Copy for Classes<I, C, A> {}

impl<I: Impurity, C: Count, A: BinSums<C>> Classes<I, C, A> {
    #[inline(always)]
    fn n_classes(self) -> usize {
        self.width() - usize::from(!C::IS_EXACT)
    }

    #[inline(always)]
    fn total(self, cell: &[C]) -> C {
        cell[1..self.n_classes()].iter().fold(cell[0], |total, &count| total + count)
    }

    #[inline(always)]
    fn gain_of(self, left: impl Fn(usize) -> C + Copy, whole: &Whole<Self>) -> f64 {
        let (n_classes, total) = (self.n_classes(), &whole.cell.as_ref()[..self.width()]);
        let right = |class: usize| total[class].without(left(class));
        self.impurity.purity(n_classes, left) + self.impurity.purity(n_classes, right) - whole.purity
    }
}

impl<I: Impurity, C: Count, A: BinSums<C>> SplitCriterion for Classes<I, C, A> {
    type Count = C;
    type Sums = A;
    const IS_CONCAVE: bool = I::IS_CONCAVE;
    const LIKES_WIDE_VECTORS: bool = I::IS_VARIANCE && C::IS_EXACT && !matches!(A::WIDTH, Some(..8));

    #[inline(always)]
    fn width(self) -> usize {
        A::WIDTH.unwrap_or(self.width)
    }

    #[inline(always)]
    fn size(self, cell: &[C]) -> f64 {
        if C::IS_EXACT { self.weight(cell) } else { cell[self.width() - 1].into() }
    }

    #[inline(always)]
    fn weight(self, cell: &[C]) -> f64 {
        self.total(cell).into()
    }

    #[inline(always)]
    fn purity(self, cell: &[C]) -> f64 {
        let cell = &cell[..self.width()];
        self.impurity.purity(self.n_classes(), |class| cell[class])
    }

    #[inline(always)]
    fn gain(self, left: &[C], whole: &Whole<Self>) -> f64 {
        let left = &left[..self.width()];
        self.gain_of(|class| left[class], whole)
    }

    /// The gain rises as a class moves to the side that is already richer in it. So the best
    /// that a block can do for a class is to send it all one way, and all others the other way.
    #[inline(always)]
    fn bound(self, left: &[C], block: &[C], whole: &Whole<Self>) -> f64 {
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        if !I::IS_CONCAVE {
            return f64::INFINITY;
        }
        if self.n_classes() == 2 {
            let (first, second) = ([left[0] + block[0], left[1]], [left[0], left[1] + block[1]]);
            return larger(self.gain_of(|class| first[class], whole), self.gain_of(|class| second[class], whole));
        }
        let (in_left, in_block, total) = (self.total(left), self.total(block), whole.cell.as_ref());
        let in_all = self.total(total);
        let class_bound = |((&left, &block), &total): ((&C, &C), &C)| {
            let with_class = self.impurity.class_gain(left + block, in_left + block, total, in_all);
            larger(with_class, self.impurity.class_gain(left, in_left + in_block.without(block), total, in_all))
        };
        left[..self.n_classes()].iter().zip(block).zip(total).map(class_bound).sum()
    }

    fn impurity(self, whole: &Whole<Self>) -> f64 {
        self.impurity.perfect(whole.weight) - whole.purity
    }

    #[inline(always)]
    fn is_wide(self) -> bool {
        I::IS_CONCAVE && self.n_classes() > 6
    }

    #[inline(always)]
    fn term(self, count: C) -> f64 {
        self.impurity.term(count)
    }

    #[inline(always)]
    fn purity_from(self, terms: f64, weight: C) -> f64 {
        self.impurity.purity_from(terms, weight)
    }

    #[inline(always)]
    fn per_squared_error(self) -> Option<f64> {
        (I::IS_VARIANCE && self.n_classes() == 2).then_some(2.0)
    }

    /// A chi-squared of 2 ln 2 is one bit.
    fn bit(self, whole: &Whole<Self>, n_classes: usize) -> f64 {
        if I::IN_BITS {
            1.0
        } else {
            2.0 * LN_2 * self.impurity(whole).abs() / whole.weight / (n_classes - 1).max(1) as f64
        }
    }

    #[inline(always)]
    fn n_orders(self) -> usize {
        if self.n_classes() == 2 { 1 } else { self.n_classes() }
    }

    #[inline(always)]
    fn ranked(self, cell: &[C], order: usize) -> f64 {
        cell[order].into()
    }
}
