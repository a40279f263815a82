//! Makes a split criterion of any impurity of class weights.

use std::f64::consts::LN_2;
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::count::Count;
use super::criterion::{BinSums, SplitCriterion, Whole, WithCriterion, positive};
use super::statistics::NodeFacts;

/// An impurity of class weights. The first three items are enough; the others make the search faster.
pub(crate) trait ClassImpurity: Copy + Sync {
    /// Whether it is concave, and least for a pure node. If not, every cut is scored, on one thread.
    const IS_CONCAVE: bool;
    fn new() -> Self;
    /// Minus the impurity of `n_classes` counts, times their sum. Any count may be 0, and all may be.
    /// A multiple of the sum may be added, since it cancels in every gain.
    fn purity<C: Count>(self, n_classes: usize, count: impl Fn(usize) -> C) -> f64;

    /// Whether it is the summed variance of each class's indicator.
    const IS_VARIANCE: bool = false;
    /// Whether gains are in bits already.
    const IN_BITS: bool = false;
    /// Whether it has `term` and `purity_from`, with which a sweep follows many classes in constant time.
    const HAS_TERMS: bool = false;
    fn term<C: Count>(self, _count: C) -> f64 {
        0.0
    }
    fn purity_from<C: Count>(self, _terms: f64, _weight: C) -> f64 {
        0.0
    }
    /// One class's term in a two-way gain, which bounds cuts among three classes or more. The class has
    /// `of_class` of `in_left` on the left, and `total` of `in_all` overall. The term must grow as the
    /// two sides' shares of the class move apart.
    fn class_gain<C: Count>(self, _of_class: C, _in_left: C, _total: C, _in_all: C) -> f64 {
        f64::INFINITY
    }
    /// The purity of a node of this weight with one class.
    fn perfect(self, weight: f64) -> f64 {
        self.purity(1, |_| weight)
    }
    /// The impurity of these weights.
    fn of(weights: &[f64]) -> f64 {
        let (impurity, total) = (Self::new(), weights.iter().sum());
        (impurity.perfect(total) - impurity.purity(weights.len(), |class| weights[class])) / positive(total)
    }

    /// Runs `work` on bins of `width` sums. The commonest widths get unrolled code of their own.
    #[inline]
    fn with_criterion<C: Count>(_node: NodeFacts<'_>, width: usize, work: impl WithCriterion<C>) -> crate::Result<()> {
        let impurity = Self::new();
        if C::IS_EXACT {
            match width {
                2 => return work.run(ByImpurity::<_, C, [C; 2]>::new(impurity, width)),
                4 => return work.run(ByImpurity::<_, C, [C; 4]>::new(impurity, width)),
                8 => return work.run(ByImpurity::<_, C, [C; 8]>::new(impurity, width)),
                16 => return work.run(ByImpurity::<_, C, [C; 16]>::new(impurity, width)),
                _ => {}
            }
        }
        match width {
            3 => work.run(ByImpurity::<_, C, [C; 3]>::new(impurity, width)),
            _ => work.run(ByImpurity::<_, C, SmallVec<[C; 32]>>::new(impurity, width)),
        }
    }
}

/// An impurity on class counts, or on class weights followed by a size.
pub(crate) struct ByImpurity<I, C, A> {
    impurity: I,
    width: usize,
    storage: PhantomData<fn() -> (C, A)>,
}

impl<I: Copy, C, A> Clone for ByImpurity<I, C, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I: Copy, C, A> Copy for ByImpurity<I, C, A> {}

impl<I: ClassImpurity, C: Count, A: BinSums<C>> ByImpurity<I, C, A> {
    pub(crate) fn new(impurity: I, width: usize) -> Self {
        Self { impurity, width, storage: PhantomData }
    }

    #[inline(always)]
    fn n_classes(self) -> usize {
        self.width() - usize::from(!C::IS_EXACT)
    }

    #[inline(always)]
    fn total(self, sums: &[C]) -> C {
        sums[1..self.n_classes()].iter().fold(sums[0], |total, &count| total + count)
    }

    #[inline(always)]
    fn gain_of(self, left: impl Fn(usize) -> C + Copy, whole: &Whole<Self>) -> f64 {
        let (n_classes, total) = (self.n_classes(), &whole.sums.as_ref()[..self.width()]);
        let right = |class: usize| total[class].without(left(class));
        self.impurity.purity(n_classes, left) + self.impurity.purity(n_classes, right) - whole.purity
    }
}

impl<I: ClassImpurity, C: Count, A: BinSums<C>> SplitCriterion for ByImpurity<I, C, A> {
    type Count = C;
    type Sums = A;
    const IS_CONCAVE: bool = I::IS_CONCAVE;
    const LIKES_WIDE_VECTORS: bool = I::IS_VARIANCE && C::IS_EXACT && !matches!(A::WIDTH, Some(..8));

    #[inline(always)]
    fn width(self) -> usize {
        A::WIDTH.unwrap_or(self.width)
    }

    #[inline(always)]
    fn size(self, sums: &[C]) -> f64 {
        if C::IS_EXACT { self.weight(sums) } else { sums[self.width() - 1].into() }
    }

    #[inline(always)]
    fn weight(self, sums: &[C]) -> f64 {
        self.total(sums).into()
    }

    #[inline(always)]
    fn purity(self, sums: &[C]) -> f64 {
        let sums = &sums[..self.width()];
        self.impurity.purity(self.n_classes(), |class| sums[class])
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
        let (in_left, in_block, total) = (self.total(left), self.total(block), whole.sums.as_ref());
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
        I::HAS_TERMS && self.n_classes() > 6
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
    fn ranked(self, sums: &[C], order: usize) -> f64 {
        sums[order].into()
    }
}
