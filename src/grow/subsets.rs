//! Finds the best split of one categorical column: a branch for each category, or two subsets.
//!
//! Sorted by mean, or by one class's share, the best two subsets are the two ends of some cut.
//! That is exact for regression and two classes. With more classes, each gives an order in turn.

use super::finding::{Cut, Finder, Finding, Findings, Parted};
use super::groups::Groups;
use super::measure::Measure;
use super::sample::Sample;
use super::sweep::Listener;
use crate::Result;
use crate::table::order_key;
use crate::tree::MISSING_CODE;

/// Where splits are priced, a category's share is ranked as if it also had this many average rows.
const PRIOR_ROWS: f64 = 2.0;

/// Buffers for ordering categories.
#[derive(Default)]
pub(super) struct Sorter<C> {
    /// A rank in the high half, and a group in the low.
    order: Vec<u128>,
    best_order: Vec<u128>,
    cells: Vec<C>,
}

struct BestPrefix<M> {
    measure: M,
    tolerance: f64,
    floor: f64,
    gain: f64,
    left_weight: f64,
    /// The number of groups on the left, if the current order has the best cut.
    length: Option<usize>,
}

impl<M: Measure> Listener<M::Count> for BestPrefix<M> {
    #[inline(always)]
    fn floor(&self) -> f64 {
        self.floor
    }

    #[inline]
    fn cut(&mut self, group: usize, gain: f64, left: &[M::Count]) {
        if gain > self.gain + self.tolerance {
            (self.gain, self.left_weight, self.length) = (gain, self.measure.weight(left), Some(group + 1));
            self.floor = self.floor.max(gain);
        }
    }
}

impl<S: Sample, M: Measure<Count = S::Count>> Finder<'_, S, M> {
    /// Records the column's best split, if it reaches `floor`.
    #[inline(always)]
    pub(super) fn find_categories(
        &self,
        position: usize,
        groups: Groups<'_, M::Count>,
        floor: f64,
        findings: &mut Findings<M::Count>,
        sorter: &mut Sorter<M::Count>,
    ) -> Result<()> {
        let (measure, rules) = (self.measure, self.search.context.rules);
        let missing_code = self.search.context.data.candidates[position].n_known;
        let Parted { known, known_rows, .. } = self.part(groups, missing_code);
        // Routed missing values are one more category.
        let (groups, whole) = known_rows.as_ref().map_or((groups, &self.node), |whole| (known, whole));
        let cells = groups.cells.chunks_exact(measure.width());
        let (mut gain, mut n_present, mut n_large) = (-whole.purity, 0, 0);
        for cell in cells.clone() {
            let size = measure.size(cell);
            gain += if M::IS_CONCAVE || rules.multiway { measure.purity(cell) } else { f64::INFINITY };
            let is_large = (size >= self.min_size) & (measure.weight(cell) >= self.search.context.min_weight);
            (n_present, n_large) = (n_present + usize::from(size > 0.0), n_large + usize::from(is_large));
        }
        let price = if self.bit > 0.0 {
            self.bit * self.search.context.subset_price(cells.clone().map(|cell| measure.size(cell)))
        } else {
            0.0
        };
        // Two subsets cannot gain more than a branch for each category does.
        if n_present < 2 || gain - price < floor {
            return Ok(());
        }
        let code = |group: usize| {
            Some(groups.code(group)).filter(|&code| code != missing_code).map_or(MISSING_CODE, |code| code as u32)
        };
        let present = cells.enumerate().filter(|(_, cell)| measure.size(cell) > 0.0);
        let start = findings.codes.len();
        let mut finding = Finding { candidate: position, cut: None, gain, price, split_information: 0.0, open: 0..0 };
        if rules.multiway {
            if n_large >= if rules.c45_selection { 2 } else { n_present } {
                findings.codes.extend(present.clone().map(|(group, _)| code(group)));
                finding.cut = Some(Cut::Multiway(start..findings.codes.len()));
                finding.split_information =
                    self.split_information(whole, present.map(|(_, cell)| measure.weight(cell)));
                findings.list.push(finding);
            }
            return Ok(());
        }
        let Sorter { order, best_order, cells } = sorter;
        let sweep = self.sweep(whole);
        let mut best = BestPrefix {
            measure,
            tolerance: self.tolerance,
            floor: floor + price,
            gain: f64::NEG_INFINITY,
            left_weight: 0.0,
            length: None,
        };
        let prior = if rules.priced { PRIOR_ROWS * whole.weight / whole.size } else { 0.0 };
        let mut best_length = None;
        for ranking in 0..measure.n_orders() {
            self.search.context.job.check()?;
            if measure.n_orders() > 1 && measure.ranked(whole.cell.as_ref(), ranking) == 0.0 {
                continue;
            }
            let prior_sum = prior * measure.ranked(whole.cell.as_ref(), ranking) / whole.weight;
            let rank = |cell| order_key((measure.ranked(cell, ranking) + prior_sum) / (measure.weight(cell) + prior));
            order.clear();
            order.extend(present.clone().map(|(group, cell)| u128::from(rank(cell)) << 64 | group as u128));
            order.sort_unstable();
            cells.clear();
            order.iter().for_each(|&entry| {
                cells.extend_from_slice(&groups.cells[entry as usize * measure.width()..][..measure.width()])
            });
            sweep.run(&mut measure.zeros(), cells, &mut best);
            if let Some(length) = best.length.take() {
                best_length = Some(length);
                std::mem::swap(order, best_order);
            }
            if n_present == 2 {
                break;
            }
        }
        let Some(length) = best_length else { return Ok(()) };
        findings.codes.extend(best_order.iter().map(|&entry| code(entry as usize)));
        finding.cut = Some(Cut::Subset([start..start + length, start + length..findings.codes.len()]));
        finding.gain = best.gain;
        finding.split_information =
            self.split_information(whole, [best.left_weight, whole.weight - best.left_weight].into_iter());
        findings.list.push(finding);
        Ok(())
    }
}
