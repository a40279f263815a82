//! The arithmetic of impurity: pure functions of cells.
//!
//! A cell's *purity* is minus its impurity times its weight, give or take a term that is linear
//! in the weight. A split's gain is then its children's purities less the parent's, with no
//! division, and is a total: dividing by the node's weight gives the gain that users see.

use std::cell::RefCell;
use std::f64::consts::LN_2;
use std::marker::PhantomData;
use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};

use super::options::Impurity as ImpurityFunction;
use super::sample::{Count, Spread, Summary};
use crate::Error;

const TABULATED: usize = 1 << 16;

/// `x * log2(x)`, from a table for small whole numbers. The logarithm is portable, so every
/// machine grows the same tree.
#[derive(Clone, Copy)]
pub(crate) struct Logs(&'static [f64; TABULATED]);

impl Logs {
    pub(crate) fn new() -> Self {
        static TABLE: OnceLock<Vec<f64>> = OnceLock::new();
        let table = TABLE.get_or_init(|| (0..TABULATED).map(|whole| x_log_x(whole as f64)).collect());
        Self(table.first_chunk().expect("the table is whole"))
    }

    #[inline(always)]
    pub(crate) fn of_whole(self, whole: u32) -> f64 {
        self.0.get(whole as usize).copied().unwrap_or_else(|| x_log_x(whole.into()))
    }

    #[inline(always)]
    pub(crate) fn of(self, number: f64) -> f64 {
        let whole = number as u16;
        if f64::from(whole) == number { self.0[usize::from(whole)] } else { x_log_x(number) }
    }
}

#[inline(never)]
pub(crate) fn x_log_x(x: f64) -> f64 {
    if x > 0.0 { x * libm::log2(x) } else { 0.0 }
}

/// The entropy, in bits, of a distribution given as weights.
pub(crate) fn entropy(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let total: f64 = weights.clone().sum();
    weights.map(|weight| -x_log_x(weight / total)).sum::<f64>() + 0.0
}

/// The Gini impurity of a distribution given as weights.
pub(crate) fn gini(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total * (1.0 - weight / total)).sum()
}

/// Storage for one cell. Arrays let the compiler unroll every loop over classes.
pub(crate) trait Sums<C>: AsRef<[C]> + AsMut<[C]> + Clone + Send + Sync {
    const WIDTH: Option<usize>;
    fn zeros(width: usize) -> Self;
}

impl<C: Count, const N: usize> Sums<C> for [C; N] {
    const WIDTH: Option<usize> = Some(N);
    #[inline(always)]
    fn zeros(_: usize) -> Self {
        [C::default(); N]
    }
}

impl<C: Count> Sums<C> for SmallVec<[C; 32]> {
    const WIDTH: Option<usize> = None;
    #[inline(always)]
    fn zeros(width: usize) -> Self {
        smallvec![C::default(); width]
    }
}

/// The rows that a split divides.
pub(crate) struct Whole<M: Measure> {
    pub(crate) cell: M::Sums,
    pub(crate) purity: f64,
    pub(crate) weight: f64,
    pub(crate) size: f64,
}

/// A criterion applied to the cells of one node. Split finders are generic over this.
pub(crate) trait Measure: Copy {
    type Count: Count;
    type Sums: Sums<Self::Count>;
    /// Whether bounds hold: the impurity is concave, and zero for a pure node.
    const IS_CONCAVE: bool = true;

    fn width(self) -> usize;
    fn size(self, cell: &[Self::Count]) -> f64;
    fn weight(self, cell: &[Self::Count]) -> f64;
    fn purity(self, cell: &[Self::Count]) -> f64;
    /// The gain of sending `left` one way and the rest of `whole` the other.
    fn gain(self, left: &[Self::Count], whole: &Whole<Self>) -> f64;
    /// A gain that no cut exceeds if it sends `left` and any part of `block` one way.
    fn bound(self, left: &[Self::Count], block: &[Self::Count], whole: &Whole<Self>) -> f64;
    /// The node's impurity times its weight: the gain of a perfect split.
    fn impurity(self, whole: &Whole<Self>) -> f64;
    /// The gain that stands for one bit of evidence, for each unit of a row's weight.
    fn bit(self, whole: &Whole<Self>) -> f64;
    /// The number of orders in which categories are tried.
    fn n_orders(self) -> usize;
    /// The sum whose ratio to a cell's weight sorts categories in one of those orders.
    fn ranked(self, cell: &[Self::Count], order: usize) -> f64;

    /// Whether there are so many classes that a sweep over rows should keep running sums of
    /// [`Measure::term`], and not visit every class at every cut.
    fn is_wide(self) -> bool {
        false
    }
    /// What one class's count adds to a cell's purity.
    fn term(self, _count: Self::Count) -> f64 {
        0.0
    }
    /// The purity of a cell of this weight, from the sum of its terms.
    fn purity_from(self, _terms: f64, _weight: Self::Count) -> f64 {
        0.0
    }

    #[inline(always)]
    fn zeros(self) -> Self::Sums {
        Self::Sums::zeros(self.width())
    }

    #[inline(always)]
    fn whole(self, cell: Self::Sums) -> Whole<Self> {
        let sums = cell.as_ref();
        Whole { purity: self.purity(sums), weight: self.weight(sums), size: self.size(sums), cell }
    }
}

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

/// A divisor for a dividend that is zero whenever `weight` is.
#[inline(always)]
fn positive(weight: f64) -> f64 {
    if weight > 1e-300 { weight } else { 1e-300 }
}

#[derive(Clone, Copy)]
pub(crate) struct Gini;

impl Impurity for Gini {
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
    pub(crate) function: &'c ImpurityFunction,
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

impl<I: Impurity, C: Count, A: Sums<C>> Classes<I, C, A> {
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

impl<I: Impurity, C: Count, A: Sums<C>> Measure for Classes<I, C, A> {
    type Count = C;
    type Sums = A;
    const IS_CONCAVE: bool = I::IS_CONCAVE;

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
            let corner = |moved: usize| {
                self.gain_of(|class| if class == moved { left[class] + block[class] } else { left[class] }, whole)
            };
            return larger(corner(0), corner(1));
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

    /// A chi-squared of 2 ln 2 is one bit.
    fn bit(self, whole: &Whole<Self>) -> f64 {
        if I::IN_BITS {
            1.0
        } else {
            2.0 * LN_2 * self.impurity(whole).abs() / whole.weight / (self.n_classes() - 1).max(1) as f64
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

/// Squared error, on cells of weight, deviations, positive deviations and size.
#[derive(Clone, Copy)]
pub(crate) struct Variance(pub(crate) Spread);

impl Variance {
    /// The product of the two sides' weights, neither of which can be below the lightest row's.
    #[inline(always)]
    fn balance(self, left_weight: f64, whole: &Whole<Self>) -> f64 {
        let least = self.0.least_weight.max(whole.weight * 1e-13);
        let at_least = |weight: f64| if weight > least { weight } else { least };
        at_least(left_weight) * at_least(whole.weight - left_weight)
    }
}

impl Measure for Variance {
    type Count = f64;
    type Sums = [f64; 4];

    #[inline(always)]
    fn width(self) -> usize {
        4
    }

    #[inline(always)]
    fn size(self, cell: &[f64]) -> f64 {
        cell[3]
    }

    #[inline(always)]
    fn weight(self, cell: &[f64]) -> f64 {
        cell[0]
    }

    #[inline(always)]
    fn purity(self, cell: &[f64]) -> f64 {
        cell[1] * cell[1] / positive(cell[0])
    }

    #[inline(always)]
    fn gain(self, left: &[f64], whole: &Whole<Self>) -> f64 {
        let excess = left[1] - left[0] * (whole.cell[1] / whole.weight);
        excess * excess * whole.weight / self.balance(left[0], whole)
    }

    #[inline(always)]
    fn bound(self, left: &[f64], block: &[f64], whole: &Whole<Self>) -> f64 {
        let mean = whole.cell[1] / whole.weight;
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

    fn bit(self, whole: &Whole<Self>) -> f64 {
        2.0 * LN_2 * self.0.squared_error / whole.weight
    }

    #[inline(always)]
    fn n_orders(self) -> usize {
        1
    }

    #[inline(always)]
    fn ranked(self, cell: &[f64], _: usize) -> f64 {
        cell[1]
    }
}
