//! Finds the best split of one categorical column: a branch for each category, or two subsets.
//!
//! Sorted by mean, or by one class's share, the best two subsets are the two ends of some cut.
//! That is exact for regression and two classes. With more classes, each gives an order in turn.

use super::finder::{Finder, KnownAndMissing};
use super::finding::{Cut, Finding, Findings};
use super::many_classes::SparseSums;
use super::prefix::{BestPrefix, ranked_entry};
use crate::Result;
use crate::encode::ColumnId;
use crate::histogram::Groups;
use crate::options::{Price, SizeRule};
use crate::stats::{BinSums, Sample, SplitCriterion};
use crate::tree::MISSING_CODE;

/// Where splits are priced, a category's share is ranked as if it also had this many average rows.
const PRIOR_ROWS: f64 = 2.0;
/// With more classes than this, bins that are mostly zeros are swept by their other counts.
const FEW_CLASSES: usize = 16;
/// Past this many classes and categories, a priced split tries a few orders and not one for each class.
const MANY: usize = 32;
/// More categories than this are halved if no split of them gains anything. The first of the tied
/// cuts would part them one by one, and list all the rest at every level.
const MAX_PEELED: usize = 64;

/// Buffers for ordering categories.
#[derive(Default)]
pub(crate) struct Sorter<C> {
    order: Vec<u128>,
    best_order: Vec<u128>,
    bin_sums: Vec<C>,
}

impl<S: Sample, M: SplitCriterion<Count = S::Count>> Finder<'_, S, M> {
    /// Records the column's best split, if it reaches `floor`.
    #[inline(always)]
    pub(crate) fn find_categories(
        &self,
        id: ColumnId,
        groups: Groups<'_, M::Count>,
        floor: f64,
        findings: &mut Findings<M::Count>,
        sorter: &mut Sorter<M::Count>,
    ) -> Result<()> {
        let (criterion, settings) = (self.criterion, self.search.context.settings);
        let missing_code = self.search.context.encoded[id].n_known;
        let KnownAndMissing { known, known_rows, .. } = self.part(groups, missing_code);
        // Routed missing values are one more category.
        let (groups, whole) = known_rows.as_ref().map_or((groups, &self.node), |whole| (known, whole));
        let bin_sums = groups.bin_sums.chunks_exact(criterion.width());
        let (mut gain, mut n_present, mut n_large) = (-whole.purity, 0, 0);
        for sums in bin_sums.clone() {
            let size = criterion.size(sums);
            gain += if M::IS_CONCAVE || settings.method.multiway { criterion.purity(sums) } else { f64::INFINITY };
            let is_large = (size >= self.min_size) & (criterion.weight(sums) >= self.search.context.min_weight);
            (n_present, n_large) = (n_present + usize::from(size > 0.0), n_large + usize::from(is_large));
        }
        let has_many_classes = M::Sums::WIDTH.is_none() && criterion.is_wide() && criterion.n_orders() > FEW_CLASSES;
        let seeks_sides = has_many_classes
            && settings.method.price == Price::Chance
            && !settings.method.multiway
            && criterion.n_orders().min(n_present) > MANY;
        let price = if self.bit > 0.0 {
            // That search also picks a side for each class.
            let for_classes = if seeks_sides { 0.5 * criterion.n_orders() as f64 } else { 0.0 };
            self.bit
                * (self.search.context.subset_price(bin_sums.clone().map(|sums| self.evidence(criterion.size(sums))))
                    + for_classes)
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
        let present = bin_sums.enumerate().filter(|(_, sums)| criterion.size(sums) > 0.0);
        let start = findings.codes.len();
        let mut finding = Finding { column: id, cut: None, gain, price, split_information: 0.0, open: 0..0 };
        if settings.method.multiway {
            if n_large >= if settings.method.size_rule == SizeRule::TwoBranches { 2 } else { n_present } {
                findings.codes.extend(present.clone().map(|(group, _)| code(group)));
                finding.cut = Some(Cut::Multiway(start..findings.codes.len()));
                finding.split_information =
                    self.split_information(whole, present.map(|(_, sums)| criterion.weight(sums)));
                findings.list.push(finding);
            }
            return Ok(());
        }
        let Sorter { order, best_order, bin_sums } = sorter;
        let (sweep, job) = (self.sweep(whole), self.search.context.job);
        let mut best = BestPrefix::new(criterion, self.judge.tolerance, floor + price, std::mem::take(best_order));
        let prior = if settings.method.price == Price::Chance { PRIOR_ROWS * self.unit_weight } else { 0.0 };
        let is_sparse = || {
            8 * groups.bin_sums.iter().filter(|&&count| count != S::Count::default()).count() < groups.bin_sums.len()
        };
        if n_present > MAX_PEELED && gain <= self.judge.tolerance && best.halve(&sweep, groups.bin_sums) {
            // Every order would tie.
        } else if seeks_sides {
            SparseSums::new(&sweep, groups, prior).try_sides(&mut best, job)?;
        } else if has_many_classes && n_present > FEW_CLASSES && is_sparse() {
            SparseSums::new(&sweep, groups, prior).try_each_class(&mut best, job)?;
        } else {
            for ranking in 0..criterion.n_orders() {
                job.check()?;
                if criterion.n_orders() > 1 && criterion.ranked(whole.sums.as_ref(), ranking) == 0.0 {
                    continue;
                }
                let prior_sum = prior * criterion.ranked(whole.sums.as_ref(), ranking) / whole.weight;
                let rank = |sums| (criterion.ranked(sums, ranking) + prior_sum) / (criterion.weight(sums) + prior);
                order.clear();
                order.extend(present.clone().map(|(group, sums)| ranked_entry(rank(sums), group)));
                order.sort_unstable();
                bin_sums.clear();
                for &entry in order.iter() {
                    bin_sums
                        .extend_from_slice(&groups.bin_sums[entry as usize * criterion.width()..][..criterion.width()]);
                }
                sweep.run(&mut criterion.zeros(), bin_sums, &mut best);
                best.keep_if_best(order);
                if n_present == 2 {
                    break;
                }
            }
        }
        if best.length > 0 {
            findings.codes.extend(best.order.iter().map(|&entry| code(entry as usize)));
            finding.cut = Some(Cut::Subset([start..start + best.length, start + best.length..findings.codes.len()]));
            finding.gain = best.gain;
            finding.split_information =
                self.split_information(whole, [best.left_weight, whole.weight - best.left_weight].into_iter());
            findings.list.push(finding);
        }
        *best_order = best.order;
        Ok(())
    }
}
