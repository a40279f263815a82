//! Orders categories at a node with many classes.
//!
//! Trying an order for each class on whole bins costs categories × classes². Most counts are
//! zero, so here an order costs only the counts that are not.

use super::prefix::{BestPrefix, ranked_entry};
use super::sweep::{Listener, Running, Sweep};
use crate::histogram::Groups;
use crate::stats::{Count, SplitCriterion};
use crate::{Job, Result};

/// The most orders that are tried from one first guess at the sides.
const ROUNDS: usize = 4;

/// One column's categories at a node, each with its counts that are not zero.
pub(crate) struct SparseSums<'s, M: SplitCriterion> {
    sweep: &'s Sweep<'s, M>,
    groups: Groups<'s, M::Count>,
    /// The weight of the average rows that each category is ranked as if it also had.
    prior: f64,
    /// The group and the weight of each category present.
    categories: Vec<(usize, f64)>,
    /// Positions in a bin with their counts, one group after another.
    counts: Vec<(u32, M::Count)>,
    /// Where each group's counts start.
    starts: Vec<usize>,
    all_right: Running<'s, M>,
}

impl<'s, M: SplitCriterion> SparseSums<'s, M> {
    pub(crate) fn new(sweep: &'s Sweep<'s, M>, groups: Groups<'s, M::Count>, prior: f64) -> Self {
        let (criterion, mut categories, mut counts, mut starts) = (sweep.criterion, Vec::new(), Vec::new(), vec![0]);
        for (group, sums) in groups.bin_sums.chunks_exact(criterion.width()).enumerate() {
            if criterion.size(sums) > 0.0 {
                categories.push((group, criterion.weight(sums)));
                counts.extend((0..).zip(sums.iter().copied()).filter(|&(_, count)| count != M::Count::default()));
            }
            starts.push(counts.len());
        }
        let all_right = Running::new(criterion, criterion.zeros().as_ref(), sweep.whole);
        Self { sweep, groups, prior, categories, counts, starts, all_right }
    }

    fn of(&self, group: usize) -> &[(u32, M::Count)] {
        &self.counts[self.starts[group]..self.starts[group + 1]]
    }

    /// Offers every cut of `order` to `best`.
    fn try_order(&self, order: &[u128], best: &mut BestPrefix<M>) {
        let (mut running, mut left) = (self.all_right.clone(), self.sweep.criterion.zeros());
        let left = left.as_mut();
        for (last, &entry) in order.iter().enumerate() {
            for &(position, count) in self.of(entry as usize) {
                running.add(position as usize, count, left);
            }
            if running.gain() >= best.floor()
                && let Some(gain) = self.sweep.gain(left).filter(|&gain| gain >= best.floor())
            {
                best.cut(last, gain, left);
            }
        }
    }

    /// Orders the categories by each class's share in turn.
    pub(crate) fn try_each_class(&self, best: &mut BestPrefix<M>, job: &Job<'_>) -> Result<()> {
        let Sweep { criterion, whole, .. } = *self.sweep;
        let (mut order, mut holders) = (Vec::new(), Vec::new());
        for class in (0..criterion.n_orders()).filter(|&class| criterion.ranked(whole.sums.as_ref(), class) > 0.0) {
            job.check()?;
            let prior_sum = self.prior * criterion.ranked(whole.sums.as_ref(), class) / whole.weight;
            order.clear();
            for &(group, weight) in &self.categories {
                let count = criterion.ranked(&self.groups.bin_sums[group * criterion.width()..], class);
                let share = (count + prior_sum) / (weight + self.prior);
                // The many that lack the class come first, and are in order already.
                if share == 0.0 { &mut order } else { &mut holders }.push(ranked_entry(share, group));
            }
            holders.sort_unstable();
            order.append(&mut holders);
            self.try_order(&order, best);
            best.keep_if_best(&mut order);
        }
        Ok(())
    }

    /// Orders the categories by how much their classes favour one side, and takes the sides of the
    /// best cut for the next round. This finds even splits, where an order for each class would
    /// part one class at a time, in as many levels as there are classes.
    pub(crate) fn try_sides(&self, best: &mut BestPrefix<M>, job: &Job<'_>) -> Result<()> {
        let Sweep { criterion, whole, .. } = *self.sweep;
        let totals: Vec<f64> =
            (0..criterion.n_orders()).map(|class| criterion.ranked(whole.sums.as_ref(), class)).collect();
        let heaviest = crate::tree::most_probable(totals.iter().copied());
        let guesses: [&dyn Fn(usize) -> bool; 3] =
            [&|class| class == heaviest, &|class| 2 * class < totals.len(), &|class| class % 2 == 0];
        for guess in guesses {
            let mut leanings: Vec<f64> = (0..totals.len()).map(|class| f64::from(u8::from(guess(class)))).collect();
            let mut own = best.restarted();
            for _ in 0..ROUNDS {
                job.check()?;
                let mut order = self.by_leaning(&leanings, &totals);
                self.try_order(&order, &mut own);
                if !own.keep_if_best(&mut order) {
                    break;
                }
                leanings = self.leanings(own.left(), &totals);
            }
            best.take_if_better(own);
        }
        Ok(())
    }

    /// The categories by the mean leaning of their rows.
    fn by_leaning(&self, leanings: &[f64], totals: &[f64]) -> Vec<u128> {
        let of_all: f64 = leanings.iter().zip(totals).map(|(leaning, total)| leaning * total).sum();
        let mut order = Vec::with_capacity(self.categories.len());
        for &(group, weight) in &self.categories {
            let mut sum = self.prior * of_all / self.sweep.whole.weight;
            for &(position, count) in self.of(group) {
                // A weighted bin ends in its size, which is no class.
                sum += leanings.get(position as usize).map_or(0.0, |leaning| leaning * count.into());
            }
            order.push(ranked_entry(sum / (weight + self.prior), group));
        }
        order.sort_unstable();
        order
    }

    /// The log odds that a row of each class lies on the right, if these categories are the left.
    fn leanings(&self, left: &[u128], totals: &[f64]) -> Vec<f64> {
        let mut on_left = vec![0.0; self.sweep.criterion.width()];
        for &(position, count) in left.iter().flat_map(|&entry| self.of(entry as usize)) {
            on_left[position as usize] += count.into();
        }
        let half_row = 0.5 * self.sweep.whole.weight / self.sweep.whole.size;
        let log_odds = |(&left, total): (&f64, &f64)| libm::log((total.without(left) + half_row) / (left + half_row));
        on_left.iter().zip(totals).map(log_odds).collect()
    }
}
