//! What the split finders ask of a criterion: pure functions of sums.
//!
//! The *purity* of some rows is minus their impurity times their weight, give or take a term that is linear
//! in the weight. A split's gain is then its children's purities less the parent's, with no
//! division, and is a total: dividing by the node's weight gives the gain that users see.

use smallvec::{SmallVec, smallvec};

use super::count::Count;

/// Storage for the sums of one bin. Arrays let the compiler unroll every loop over classes.
pub(crate) trait BinSums<C>: AsRef<[C]> + AsMut<[C]> + Clone + Send + Sync {
    const WIDTH: Option<usize>;
    fn zeros(width: usize) -> Self;
}

impl<C: Count, const N: usize> BinSums<C> for [C; N] {
    const WIDTH: Option<usize> = Some(N);
    #[inline(always)]
    fn zeros(_: usize) -> Self {
        [C::default(); N]
    }
}

impl<C: Count> BinSums<C> for SmallVec<[C; 32]> {
    const WIDTH: Option<usize> = None;
    #[inline(always)]
    fn zeros(width: usize) -> Self {
        smallvec![C::default(); width]
    }
}

/// The rows that a split divides.
pub(crate) struct Whole<M: SplitCriterion> {
    pub(crate) sums: M::Sums,
    pub(crate) purity: f64,
    pub(crate) weight: f64,
    pub(crate) size: f64,
}

/// A criterion applied to the sums of one node. Split finders are generic over this. The defaults suit
/// a numeric target, whose `Sums` are an array.
pub(crate) trait SplitCriterion: Copy + Sync {
    type Count: Count;
    type Sums: BinSums<Self::Count>;
    /// Whether bounds hold: the impurity is concave, and zero for a pure node.
    const IS_CONCAVE: bool = true;
    /// Whether the gain is the fall in the squared error of a numeric target.
    const IS_SQUARED_ERROR: bool = false;
    /// Whether the search gains enough from wider vectors to be compiled twice.
    const LIKES_WIDE_VECTORS: bool = false;

    /// The purity of rows with these sums, which may all be zero.
    fn purity(self, sums: &[Self::Count]) -> f64;
    /// The gain of sending `left` one way and the rest of `whole` the other.
    fn gain(self, left: &[Self::Count], whole: &Whole<Self>) -> f64;
    /// A gain that no cut exceeds if it sends `left` and any part of `block` one way. Infinity is always right, but slow.
    fn bound(self, left: &[Self::Count], block: &[Self::Count], whole: &Whole<Self>) -> f64;
    /// The node's impurity times its weight: the gain of a perfect split.
    fn impurity(self, whole: &Whole<Self>) -> f64;
    /// The gain that stands for one bit of evidence, for each unit of a row's weight, at a node with `n_classes`.
    fn bit(self, whole: &Whole<Self>, n_classes: usize) -> f64;

    #[inline(always)]
    fn width(self) -> usize {
        Self::Sums::WIDTH.unwrap_or(0)
    }
    #[inline(always)]
    fn size(self, sums: &[Self::Count]) -> f64 {
        sums[self.width() - 1].into()
    }
    #[inline(always)]
    fn weight(self, sums: &[Self::Count]) -> f64 {
        sums[0].into()
    }
    /// The number of orders in which categories are tried.
    #[inline(always)]
    fn n_orders(self) -> usize {
        1
    }
    /// The sum whose ratio to a bin's weight sorts categories in one of those orders.
    #[inline(always)]
    fn ranked(self, sums: &[Self::Count], _order: usize) -> f64 {
        sums[1].into()
    }

    /// The size of the numbers whose difference a gain is. Rounding errors, and so ties, are relative to it.
    fn magnitude(self, whole: &Whole<Self>) -> f64 {
        whole.weight
    }
    /// `k`, if every gain is `k` times the fall in the squared error of the samples' values.
    fn per_squared_error(self) -> Option<f64> {
        Self::IS_SQUARED_ERROR.then_some(1.0)
    }
    /// Whether there are so many classes that a sweep over rows should keep running sums of
    /// [`SplitCriterion::term`], and not visit every class at every cut.
    fn is_wide(self) -> bool {
        false
    }
    /// What one class's count adds to the purity.
    fn term(self, _count: Self::Count) -> f64 {
        0.0
    }
    /// The purity of rows of this weight, from the sum of its terms.
    fn purity_from(self, _terms: f64, _weight: Self::Count) -> f64 {
        0.0
    }

    #[inline(always)]
    fn zeros(self) -> Self::Sums {
        Self::Sums::zeros(self.width())
    }

    #[inline(always)]
    fn whole(self, sums: Self::Sums) -> Whole<Self> {
        let all = sums.as_ref();
        Whole { purity: self.purity(all), weight: self.weight(all), size: self.size(all), sums }
    }
}

/// Work that is compiled for each criterion on sums of `C`.
pub(crate) trait WithCriterion<C> {
    fn run<M: SplitCriterion<Count = C>>(self, criterion: M) -> crate::Result<()>;
}

/// A divisor for a dividend that is zero whenever `weight` is.
#[inline(always)]
pub(crate) fn positive(weight: f64) -> f64 {
    if weight > 1e-300 { weight } else { 1e-300 }
}
