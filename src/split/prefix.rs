//! The best cut among several orders of categories.

use super::sweep::{Listener, Sweep, add};
use crate::stats::SplitCriterion;
use crate::table::order_key;

/// A group's entry in an order: its rank in the high half, and the group in the low.
#[inline(always)]
pub(crate) fn ranked_entry(rank: f64, group: usize) -> u128 {
    u128::from(order_key(rank)) << 64 | group as u128
}

/// The best cut of the orders tried so far.
pub(crate) struct BestPrefix<M> {
    criterion: M,
    tolerance: f64,
    floor: f64,
    pub(crate) gain: f64,
    pub(crate) left_weight: f64,
    /// The number of groups on the left; 0 until there is a cut.
    pub(crate) length: usize,
    /// Whether the cut is of the order being swept, and not of `order`.
    is_new: bool,
    pub(crate) order: Vec<u128>,
}

impl<M: SplitCriterion> BestPrefix<M> {
    #[inline(always)]
    pub(crate) fn new(criterion: M, tolerance: f64, floor: f64, order: Vec<u128>) -> Self {
        Self { criterion, tolerance, floor, gain: f64::NEG_INFINITY, left_weight: 0.0, length: 0, is_new: false, order }
    }

    /// One with no cut yet, and no floor.
    pub(crate) fn restarted(&self) -> Self {
        Self::new(self.criterion, self.tolerance, f64::NEG_INFINITY, Vec::new())
    }

    /// Takes the order that was just swept, if it has the best cut. Returns whether it did.
    #[inline(always)]
    pub(crate) fn keep_if_best(&mut self, order: &mut Vec<u128>) -> bool {
        if self.is_new {
            std::mem::swap(order, &mut self.order);
        }
        std::mem::take(&mut self.is_new)
    }

    pub(crate) fn take_if_better(&mut self, other: Self) {
        if other.gain >= self.floor && other.gain > self.gain + self.tolerance {
            *self = other;
        }
    }

    /// The entries on the left of the cut.
    pub(crate) fn left(&self) -> &[u128] {
        &self.order[..self.length]
    }

    /// Cuts the categories in the middle, if the size limits allow it. Returns whether they do.
    #[cold]
    pub(crate) fn halve(&mut self, sweep: &Sweep<'_, M>, bin_sums: &[M::Count]) -> bool {
        let (criterion, width, mut left) = (self.criterion, self.criterion.width(), self.criterion.zeros());
        self.order.clear();
        for (group, sums) in bin_sums.chunks_exact(width).enumerate() {
            if criterion.size(sums) > 0.0 {
                self.order.push(group as u128);
            }
        }
        let length = self.order.len() / 2;
        for &group in &self.order[..length] {
            add(criterion, &mut left, &bin_sums[group as usize * width..]);
        }
        let Some(gain) = sweep.gain(left.as_ref()) else { return false };
        (self.gain, self.left_weight, self.length) = (gain, criterion.weight(left.as_ref()), length);
        true
    }
}

impl<M: SplitCriterion> Listener<M::Count> for BestPrefix<M> {
    #[inline(always)]
    fn floor(&self) -> f64 {
        self.floor
    }

    #[inline]
    fn cut(&mut self, group: usize, gain: f64, left: &[M::Count]) {
        if gain > self.gain + self.tolerance {
            (self.gain, self.left_weight, self.length) = (gain, self.criterion.weight(left), group + 1);
            (self.floor, self.is_new) = (self.floor.max(gain), true);
        }
    }
}
