//! The two kinds of sum, whole counts and weights, and the amounts of rows that add up to them.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use super::xlogx::Logs;

/// One sum in a bin.
pub(crate) trait Count:
    Copy
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + AddAssign
    + SubAssign
    + From<u8>
    + Into<f64>
    + Send
    + Sync
{
    /// Whether subtraction undoes addition.
    const IS_EXACT: bool;
    /// The zero whose addition the compiler may drop.
    const NOTHING: Self;
    fn of(sum: f64) -> Self;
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
    fn of(sum: f64) -> Self {
        sum as u32
    }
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
    fn of(sum: f64) -> Self {
        sum
    }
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

/// Blending never takes a weight to zero, which would make a present class look absent.
fn part_of(whole: f64, share: f64) -> f64 {
    (whole * share).max(1e-290)
}

/// How much a row counts.
pub(crate) trait Amount: Copy + Default + Send + Sync {
    /// What a class's rows add up to.
    type Count: Count;
    fn of(weight: Weight) -> Self;
    fn get(self) -> Weight;
}

/// The amount of a row that counts once. It takes no memory, and cannot be blended.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Once;

impl Amount for Once {
    type Count = u32;
    #[inline(always)]
    fn of(_: Weight) -> Self {
        Self
    }
    #[inline(always)]
    fn get(self) -> Weight {
        Weight { weight: 1.0, size: 1.0 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    pub(crate) weight: f64,
    /// The number of rows that it counts as in size limits.
    pub(crate) size: f64,
}

impl Weight {
    /// The part that a blend sends down one branch.
    #[inline]
    pub(crate) fn scaled(self, share: f64) -> Self {
        Self { weight: part_of(self.weight, share), size: part_of(self.size, share) }
    }
}

impl Amount for Weight {
    type Count = f64;
    #[inline(always)]
    fn of(weight: Weight) -> Self {
        weight
    }
    #[inline(always)]
    fn get(self) -> Weight {
        self
    }
}
