//! The two kinds of sum: whole counts and weights.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use super::sample::part_of;
use super::xlogx::Logs;

/// One sum in a cell.
pub(crate) trait Count:
    Copy + Default + PartialOrd + Add<Output = Self> + Sub<Output = Self> + AddAssign + SubAssign + Into<f64> + Send + Sync
{
    /// Whether subtraction undoes addition.
    const IS_EXACT: bool;
    /// The zero whose addition the compiler may drop.
    const NOTHING: Self;
    /// `self - part`, which rounding must not take below zero.
    fn without(self, part: Self) -> Self;
    /// The part of the sum that a blend sends down one branch.
    fn scaled(self, share: f64) -> Self;
    fn x_log_x(self, logs: Logs) -> f64;
    /// The sum of `n` counts, and the sum of their squares.
    fn sum_and_squares(n: usize, count: impl Fn(usize) -> Self) -> (f64, f64);
}

impl Count for u32 {
    const IS_EXACT: bool = true;
    const NOTHING: Self = 0;
    #[inline(always)]
    fn without(self, part: Self) -> Self {
        self - part
    }
    fn scaled(self, _: f64) -> Self {
        unreachable!("rows that may be blended are weighted")
    }
    #[inline(always)]
    fn x_log_x(self, logs: Logs) -> f64 {
        logs.of_whole(self)
    }
    #[inline(always)]
    fn sum_and_squares(n: usize, count: impl Fn(usize) -> Self) -> (f64, f64) {
        let (sum, squares) =
            (0..n).map(count).fold((0, 0), |(sum, squares), c| (sum + c, squares + u64::from(c) * u64::from(c)));
        (f64::from(sum), squares as i64 as f64)
    }
}

impl Count for f64 {
    const IS_EXACT: bool = false;
    const NOTHING: Self = -0.0;
    #[inline(always)]
    fn without(self, part: Self) -> Self {
        if self > part { self - part } else { 0.0 }
    }
    fn scaled(self, share: f64) -> Self {
        if self > 0.0 { part_of(self, share) } else { 0.0 }
    }
    #[inline(always)]
    fn x_log_x(self, logs: Logs) -> f64 {
        logs.of(self)
    }
    #[inline(always)]
    fn sum_and_squares(n: usize, count: impl Fn(usize) -> Self) -> (f64, f64) {
        (1..n).map(&count).fold((count(0), count(0) * count(0)), |(sum, squares), c| (sum + c, squares + c * c))
    }
}
