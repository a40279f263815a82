//! Scores every cut along a run of bins. Thresholds and category subsets both come from here.
//!
//! A block of bins is passed over when a bound shows that no cut in it can reach the best gain
//! so far. Bounds only discard clear losers, so the result is that of trying every cut.

use crate::stats::{BinSums, Count, Sample, SplitCriterion, Whole};

/// A long run is bounded this many bins at a time, and then in blocks of a quarter of that.
const LARGE_BLOCK: usize = 16;

/// A running gain is off by less than this, for each unit of weight.
pub(crate) const DRIFT: f64 = 1e-7;

/// What a sweep reports to.
pub(crate) trait Listener<C> {
    /// The least gain that is still of interest.
    fn floor(&self) -> f64;
    /// The cut after `group` has this gain, which reaches the floor, and these sums on its left.
    fn cut(&mut self, group: usize, gain: f64, left: &[C]);
    /// Whether a cut could also fall inside `group`, which has this size.
    fn can_open(&self, _group: usize, _size: f64) -> bool {
        false
    }
    /// A cut inside `group` could gain as much as `bound`. `left` has the sums before the group.
    fn open(&mut self, _group: usize, _bound: f64, _left: &[C]) {}
}

#[inline(always)]
pub(crate) fn add<M: SplitCriterion>(criterion: M, sum: &mut M::Sums, sums: &[M::Count]) {
    let width = criterion.width();
    sum.as_mut()[..width].iter_mut().zip(&sums[..width]).for_each(|(sum, &count)| *sum += count);
}

/// The rows to divide, and the least size and weight that each side needs.
pub(crate) struct Sweep<'s, M: SplitCriterion> {
    pub(crate) criterion: M,
    pub(crate) whole: &'s Whole<M>,
    pub(crate) min_size: f64,
    pub(crate) min_weight: f64,
}

impl<M: SplitCriterion> Sweep<'_, M> {
    /// Moves `bin_sums` to the `left`: one by one, or a block at a time where no cut in it can win.
    ///
    /// Runs of every length share one loop, as each copy of `step` is compiled for every criterion.
    #[inline(always)]
    pub(crate) fn run(&self, left: &mut M::Sums, bin_sums: &[M::Count], listener: &mut impl Listener<M::Count>) {
        let width = self.criterion.width();
        // With many classes, a bound costs several cuts.
        let is_short = !M::IS_CONCAVE || bin_sums.len() <= width * if self.criterion.n_orders() == 1 { 8 } else { 24 };
        let is_long = !is_short && bin_sums.len() > 64 * width;
        let (mut sum, mut first, mut rest) = ((!is_short).then(|| self.criterion.zeros()), 0, bin_sums);
        while !rest.is_empty() {
            let mut n_bins = rest.len();
            if let Some(sum) = &mut sum {
                if is_long && first % LARGE_BLOCK == 0 {
                    self.sum_first::<LARGE_BLOCK>(rest, sum);
                    if self.passes_over(left, sum, listener.floor()) {
                        (first, rest) = (first + LARGE_BLOCK, rest.get(LARGE_BLOCK * width..).unwrap_or_default());
                        continue;
                    }
                }
                n_bins = if is_long { self.sum_first::<4>(rest, sum) } else { self.sum_first::<6>(rest, sum) };
            }
            let block;
            (block, rest) = rest.split_at(rest.len().min(n_bins * width));
            if !matches!(&sum, Some(sum) if self.passes_over(left, sum, listener.floor())) {
                self.step(left, block, first, listener);
            }
            first += n_bins;
        }
    }

    /// Sets `sum` to that of the first `BLOCK` bins, or of all if there are fewer. Returns `BLOCK`.
    #[inline(always)]
    fn sum_first<const BLOCK: usize>(&self, bin_sums: &[M::Count], sum: &mut M::Sums) -> usize {
        let (criterion, width) = (self.criterion, self.criterion.width());
        sum.as_mut().fill(M::Count::default());
        match bin_sums.get(..BLOCK * width) {
            // A known number of bins of a known width is unrolled.
            Some(block) if M::Sums::WIDTH.is_some() => {
                for sums in 0..BLOCK {
                    add(criterion, sum, &block[sums * width..]);
                }
            }
            block => {
                for sums in block.unwrap_or(bin_sums).chunks_exact(width) {
                    add(criterion, sum, sums);
                }
            }
        }
        BLOCK
    }

    /// Moves a block whose bins have this `sum` to the `left`, unless a cut in it could reach `floor`.
    #[inline(always)]
    fn passes_over(&self, left: &mut M::Sums, sum: &M::Sums, floor: f64) -> bool {
        let is_loser = self.criterion.bound(left.as_ref(), sum.as_ref(), self.whole) < floor;
        if is_loser {
            add(self.criterion, left, sum.as_ref());
        }
        is_loser
    }

    #[inline(always)]
    fn step(&self, left: &mut M::Sums, bin_sums: &[M::Count], first: usize, listener: &mut impl Listener<M::Count>) {
        let (criterion, whole) = (self.criterion, self.whole);
        for (group, sums) in (first..).zip(bin_sums.chunks_exact(criterion.width())) {
            let size = criterion.size(sums);
            if size == 0.0 {
                continue;
            }
            if listener.can_open(group, size) {
                let bound = criterion.bound(left.as_ref(), sums, whole);
                if bound >= listener.floor() {
                    listener.open(group, bound, left.as_ref());
                }
            }
            add(criterion, left, sums);
            if let Some(gain) = self.gain(left.as_ref()).filter(|&gain| gain >= listener.floor()) {
                listener.cut(group, gain, left.as_ref());
            }
        }
    }

    /// The gain of the cut with these sums on its left, if the cut is allowed.
    #[inline(always)]
    pub(crate) fn gain(&self, left: &[M::Count]) -> Option<f64> {
        let is_heavy = |weight: f64| weight.min(self.whole.weight - weight) >= self.min_weight;
        if !self.allows(self.criterion.size(left)) || (self.min_weight > 0.0 && !is_heavy(self.criterion.weight(left)))
        {
            return None;
        }
        Some(self.criterion.gain(left, self.whole))
    }

    /// Whether both sides are large enough when the left has this size.
    #[inline(always)]
    pub(crate) fn allows(&self, left_size: f64) -> bool {
        (left_size >= self.min_size) & (self.whole.size - left_size >= self.min_size)
    }

    /// The number of cuts after some bin of `bin_sums` that leave both sides large enough.
    pub(crate) fn count_cuts(&self, left: &[M::Count], bin_sums: &[M::Count]) -> usize {
        let mut left_size = self.criterion.size(left);
        let is_cut = |sums: &&[M::Count]| {
            let size = self.criterion.size(sums);
            left_size += size;
            (size > 0.0) & self.allows(left_size)
        };
        bin_sums.chunks_exact(self.criterion.width()).filter(is_cut).count()
    }
}

/// A gain that follows rows to the left in constant time, whatever the number of classes.
#[derive(Clone)]
pub(crate) struct Running<'r, M: SplitCriterion> {
    criterion: M,
    whole: &'r Whole<M>,
    /// The weight and the sum of terms on each side.
    sides: [(M::Count, f64); 2],
}

impl<'r, M: SplitCriterion> Running<'r, M> {
    pub(crate) fn new(criterion: M, left: &[M::Count], whole: &'r Whole<M>) -> Self {
        let mut sides = [(M::Count::default(), 0.0); 2];
        for (&left, &total) in left.iter().zip(whole.sums.as_ref()).take(criterion.n_orders()) {
            for (side, count) in sides.iter_mut().zip([left, total.without(left)]) {
                *side = (side.0 + count, side.1 + criterion.term(count));
            }
        }
        Self { criterion, whole, sides }
    }

    /// Adds `sample` to `left`, and returns the new [`Running::gain`].
    #[inline(always)]
    pub(crate) fn shift(&mut self, sample: &impl Sample<Count = M::Count>, left: &mut [M::Count]) -> f64 {
        sample.contribute(
            self.criterion.width(),
            0.0,
            #[inline(always)]
            |position, amount| self.add(position, amount, left),
        );
        self.gain()
    }

    /// Adds `amount` to one count of `left`.
    #[inline(always)]
    pub(crate) fn add(&mut self, position: usize, amount: M::Count, left: &mut [M::Count]) {
        let Self { criterion, whole, sides: [first, second] } = self;
        let (before, after, total) = (left[position], left[position] + amount, whole.sums.as_ref()[position]);
        left[position] = after;
        if position < criterion.n_orders() {
            *first = (first.0 + amount, first.1 + (criterion.term(after) - criterion.term(before)));
            *second = (
                second.0.without(amount),
                second.1 + (criterion.term(total.without(after)) - criterion.term(total.without(before))),
            );
        }
    }

    /// The gain, with a margin for the drift of running sums.
    #[inline(always)]
    pub(crate) fn gain(&self) -> f64 {
        let Self { criterion, whole, sides: [first, second] } = self;
        // The drift is largest beside a side of almost no weight, so such a cut is always scored.
        if second.0.into() < 1e-5 * whole.weight {
            return f64::INFINITY;
        }
        criterion.purity_from(first.1, first.0) + criterion.purity_from(second.1, second.0) - whole.purity
            + DRIFT * whole.weight
    }
}
