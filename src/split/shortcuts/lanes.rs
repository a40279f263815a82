//! Scores every cut of sixteen columns at once, by comparing each row with every other.
//!
//! The work grows with the square of the rows, but has no sort and no branch. A score is a fall
//! in squared error over the number of rows, for deviations that sum to about zero.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x16, i32x16, mask16x16};

pub(crate) const LANES: usize = 16;

/// A row's code in each column, and its deviation. The deviations' sizes sum to under 2^15.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Row {
    pub(crate) codes: [i16; LANES],
    pub(crate) deviation: [i16; LANES],
}

/// The sum of some rows' deviations, and their number.
#[derive(Clone, Copy)]
struct Tally<V: Simd> {
    sum: i16x16<V>,
    count: i16x16<V>,
}

impl<V: Simd> Tally<V> {
    /// The rows whose code is below `own`, if `BELOW`, and else those whose code equals it.
    #[inline(always)]
    fn of<const BELOW: bool>(rows: &[Row], own: i16x16<V>) -> Self {
        let (mut sum, mut count) = (i16x16::splat(own.simd, 0), i16x16::splat(own.simd, 0));
        for row in rows {
            let passes = if BELOW { own.simd_gt(row.codes) } else { own.simd_eq(row.codes) }.to_vector();
            (sum, count) = (sum + (passes & i16x16::load_array(own.simd, row.deviation)), count - passes);
        }
        Self { sum, count }
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, count: self.count + other.count }
    }
}

#[inline(always)]
fn floats<V: Simd>(lanes: i16x16<V>) -> f32x16<V> {
    let (low, high) = lanes.widen();
    low.combine(high).to_float()
}

/// The best scores of each column.
pub(crate) struct Scores<V: Simd> {
    /// No cut scores more.
    pub(crate) highest: f32x16<V>,
    /// Some cut with enough rows on each side scores this.
    pub(crate) reached: f32x16<V>,
    /// The sum of all deviations.
    pub(crate) total: f32x16<V>,
    n_rows: i16x16<V>,
    /// The balance of the most lopsided cut that is allowed.
    least_balance: i16x16<V>,
}

impl<V: Simd> Scores<V> {
    #[inline(always)]
    fn new(simd: V, rows: &[Row], least_rows: i16) -> Self {
        let (n_rows, zero, mut total) = (rows.len() as i16, f32x16::splat(simd, 0.0), i16x16::splat(simd, 0));
        for row in rows {
            total += i16x16::load_array(simd, row.deviation);
        }
        let least_balance = i16x16::splat(simd, least_rows * (n_rows - least_rows));
        Self { highest: zero, reached: zero, total: floats(total), n_rows: i16x16::splat(simd, n_rows), least_balance }
    }

    /// The product of the two sides' rows.
    #[inline(always)]
    fn balance(&self, left: i16x16<V>) -> i16x16<V> {
        left * (self.n_rows - left)
    }

    /// The score of a cut with this sum on one side, or 0 unless it `counts`.
    #[inline(always)]
    fn score(sum: i16x16<V>, balance: i16x16<V>, counts: mask16x16<V>) -> f32x16<V> {
        let sum = floats(sum & counts.to_vector());
        sum * sum / floats(balance.max(1))
    }

    /// Notes the cut with `left` on one side.
    #[inline(always)]
    fn cut(&mut self, left: Tally<V>) {
        let balance = self.balance(left.count);
        let score = Self::score(left.sum, balance, balance.simd_ge(self.least_balance));
        self.reached = self.reached.max(score);
    }

    /// Notes the cut after a bin that has `before` on its left, and what a cut inside could score
    /// if the bin's rows came in the best order: all that rise first, or all that fall.
    #[inline(always)]
    fn bin(&mut self, before: Tally<V>, [rising, falling]: [Tally<V>; 2], can_open: mask16x16<V>) {
        let after = before.plus(rising).plus(falling);
        self.cut(after);
        let sum = (before.sum + rising.sum).max(-(before.sum + falling.sum));
        let balance = self.balance(before.count + 1).min(self.balance(after.count - 1));
        self.highest = self.highest.max(Self::score(sum, balance, can_open));
    }

    /// Scores thresholds. The first `n_rising` rows are those with positive deviations. Bins from
    /// `n_mixed` up hold one number each, and the code for a `missing` value is the highest.
    #[inline(always)]
    pub(crate) fn of_bins(rows: &[Row], n_rising: usize, [n_mixed, missing]: [i16x16<V>; 2], least_rows: i16) -> Self {
        let (mut scores, absent) = (Self::new(missing.simd, rows, least_rows), Tally::of::<false>(rows, missing));
        let (has_missing, (rising, falling)) = (absent.count.simd_gt(0).any_true(), rows.split_at(n_rising));
        for row in rows {
            let own = i16x16::load_array(missing.simd, row.codes);
            let before = Tally::of::<true>(rows, own);
            let in_bin = [Tally::of::<false>(rising, own), Tally::of::<false>(falling, own)];
            let can_open = (in_bin[0].count + in_bin[1].count).simd_gt(1) & own.simd_lt(n_mixed);
            scores.bin(before, in_bin, can_open);
            if has_missing {
                let is_known = own.simd_lt(missing).to_vector();
                let absent = Tally { sum: absent.sum & is_known, count: absent.count & is_known };
                scores.bin(before.plus(absent), in_bin, can_open);
            }
        }
        scores.highest = scores.highest.max(scores.reached);
        scores
    }

    /// Scores subsets of any size. Each row takes its category's mean, which then orders the rows.
    #[inline(always)]
    pub(crate) fn of_categories(simd: V, rows: &[Row], means: &mut [Row]) -> Self {
        for (row, out) in rows.iter().zip(&mut *means) {
            let Tally { sum, count } = Tally::of::<false>(rows, i16x16::load_array(simd, row.codes));
            let (low, high) = (floats(sum) / floats(count)).to_int::<i32x16<V>>().split();
            let mean = low.saturating_narrow(high).to_array();
            *out = Row { codes: mean, deviation: mean };
        }
        let mut scores = Self::new(simd, means, 1);
        for row in &*means {
            scores.cut(Tally::of::<true>(means, i16x16::load_array(simd, row.codes)));
        }
        scores.highest = scores.reached;
        scores
    }
}
