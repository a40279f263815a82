//! Finds the best threshold on one ordered column, exactly.
//!
//! The cuts between bins are scored from the bins' sums. A bin with several values is opened
//! only if a bound on its inside still reaches the best gain once all columns have been seen:
//! its rows are then sorted by their exact numbers and swept in the same way.

use smallvec::SmallVec;

use super::finder::Finder;
use super::finding::{Cut, Finding, Findings, OpenBin, Place};
use super::sweep::{DRIFT, Listener, Running, Sweep, add};
use super::tolerance::{BELOW_BEST, SLACK};
use crate::encode::{Bins, ColumnId, EncodedColumn, MAX_BINS};
use crate::histogram::{CodeView, Groups, RowSorter, SortedBin, SortedRow};
use crate::options::{ColumnChoice, Price, SizeRule};
use crate::stats::{BinSums, Count, Sample, SplitCriterion, Whole};
use crate::table::{from_order_key, order_key};
use crate::{Missing, Result, Side};

/// Sorted rows that one bound may pass over.
const BLOCK: usize = 24;
/// With more classes than this, scoring a cut exactly costs more than a second pass over the rows.
const MANY_CLASSES: usize = 256;
/// From this many rows on, a node keeps its opened bins for its largest child.
const KEEPING_ROWS: usize = 256;
/// Such a node also opens bins that reach this share of the floor, as its child may need them.
const NEARLY: f64 = 0.8;

/// Buffers for opening bins.
#[derive(Default)]
pub(crate) struct Opener<S: Sample> {
    sorter: RowSorter<S>,
    /// The bins that were opened at this node and may be inherited.
    pub(crate) kept: Vec<SortedBin<S>>,
}

/// Some of a column's rows, sorted.
struct SortedRun<'r, S> {
    column: &'r EncodedColumn<'r>,
    rows: &'r [SortedRow<S>],
    /// The row that follows them, if the sweep goes on.
    next: Option<&'r SortedRow<S>>,
    /// Whether to score the cut after the sweep's last row. After a bin's, it was scored already.
    to_the_end: bool,
}

/// The best threshold so far on one column.
struct Best<M> {
    criterion: M,
    tolerance: f64,
    floor: f64,
    gain: f64,
    left_weight: f64,
    cut: Option<(Place, Option<Place>, Option<Side>)>,
}

impl<M: SplitCriterion> Best<M> {
    /// A tie goes to the lower threshold, then to sending missing values right.
    #[inline]
    fn offer(
        &mut self,
        gain: f64,
        left: &[M::Count],
        low: Place,
        missing: Option<Side>,
        high: impl FnOnce() -> Option<Place>,
    ) {
        // A cut at an unknown number lies at the very end of its bin.
        let rank = |low: Place, missing| {
            (low.bin, if low.number.is_nan() { u64::MAX } else { order_key(low.number) }, missing == Some(Side::Left))
        };
        let is_earlier = |&(best, _, side): &(Place, _, _)| rank(low, missing) < rank(best, side);
        if gain > self.gain + self.tolerance
            || (gain >= self.gain - self.tolerance && self.cut.as_ref().is_some_and(is_earlier))
        {
            (self.gain, self.left_weight, self.cut) = (gain, self.criterion.weight(left), Some((low, high(), missing)));
            self.floor = self.floor.max(gain - BELOW_BEST * self.tolerance);
        }
    }
}

/// Listens to a sweep over bins.
struct OverBins<'o, M: SplitCriterion> {
    best: &'o mut Best<M>,
    groups: Groups<'o, M::Count>,
    bins: &'o Bins<'o>,
    missing: Option<Side>,
    whole: &'o Whole<M>,
    /// A bin no larger than this holds one row.
    single_row: f64,
    /// The share of the floor that a bin must reach to be noted.
    margin: f64,
    findings: &'o mut Findings<M::Count>,
}

impl<M: SplitCriterion> Listener<M::Count> for OverBins<'_, M> {
    #[inline(always)]
    fn floor(&self) -> f64 {
        self.best.floor * self.margin
    }

    #[inline]
    fn cut(&mut self, group: usize, gain: f64, left: &[M::Count]) {
        if gain < self.best.floor {
            return;
        }
        let (criterion, groups) = (self.best.criterion, self.groups);
        let place = |group: usize| Place { bin: groups.code(group), number: self.bins.values[groups.code(group)] };
        let later = groups.bin_sums[(group + 1) * criterion.width()..].chunks_exact(criterion.width());
        let high =
            || later.into_iter().position(|sums| criterion.size(sums) > 0.0).map(|skipped| place(group + 1 + skipped));
        self.best.offer(gain, left, place(group), self.missing, high);
    }

    #[inline(always)]
    fn can_open(&self, group: usize, size: f64) -> bool {
        size > self.single_row && self.bins.is_mixed(self.groups.code(group))
    }

    #[inline]
    fn open(&mut self, group: usize, bound: f64, left: &[M::Count]) {
        self.findings.open.push(OpenBin { bin: self.groups.code(group), bound, missing: self.missing });
        self.findings.open_sums.extend_from_slice(left);
        self.findings.open_sums.extend_from_slice(self.whole.sums.as_ref());
    }
}

/// Listens for any cut, between bins or inside one, that may reach a floor.
struct AnyReaching {
    floor: f64,
    is_found: bool,
}

impl<C> Listener<C> for AnyReaching {
    fn floor(&self) -> f64 {
        self.floor
    }

    fn cut(&mut self, _: usize, _: f64, _: &[C]) {
        self.is_found = true;
    }

    fn can_open(&self, _: usize, _: f64) -> bool {
        true
    }

    fn open(&mut self, _: usize, _: f64, _: &[C]) {
        self.is_found = true;
    }
}

impl<S: Sample, M: SplitCriterion<Count = S::Count>> Finder<'_, S, M> {
    fn best(&self, floor: f64) -> Best<M> {
        let tolerance = if self.search.context.settings.method.column_choice == ColumnChoice::AboveAverage {
            SLACK * self.node.weight
        } else {
            self.judge.tolerance
        };
        Best { criterion: self.criterion, tolerance, floor, gain: f64::NEG_INFINITY, left_weight: 0.0, cut: None }
    }

    /// 1, or less at a node that keeps its opened bins.
    #[inline(always)]
    fn margin(&self, floor: f64) -> f64 {
        if self.search.samples.len() >= KEEPING_ROWS && floor > 0.0 { NEARLY } else { 1.0 }
    }

    fn record(&self, best: &Best<M>, whole: &Whole<M>, finding: &mut Finding) {
        if let Some((low, high, missing)) = best.cut {
            (finding.cut, finding.gain) = (Some(Cut::Threshold { low, high, missing }), best.gain);
            finding.split_information =
                self.split_information(whole, [best.left_weight, whole.weight - best.left_weight].into_iter());
        }
    }

    /// Records the column's best cut between bins, and the bins that may hide a better one. If
    /// `by_rows`, the groups only tell known from missing, and all rows are sorted.
    #[inline(always)]
    pub(crate) fn find_threshold(
        &self,
        id: ColumnId,
        bins: &Bins<'_>,
        (groups, by_rows): (Groups<'_, M::Count>, bool),
        floor: f64,
        findings: &mut Findings<M::Count>,
        opener: &mut Opener<S>,
    ) -> Result<()> {
        let (criterion, context) = (self.criterion, self.search.context);
        let column = &context.encoded[id];
        let parted = self.part(groups, column.n_known);
        let (known, whole) = (parted.known, parted.known_rows.as_ref().unwrap_or(&self.node));
        let mut sweep = self.sweep(whole);
        // Where values share bins, the bins depend on the rows' order, and the price must not.
        let n_present = || match by_rows {
            _ if !bins.are_few() => (whole.size.round() as usize).min(MAX_BINS),
            true => CodeView::new(context.encoded, column, self.search.samples.len())
                .count_known(column, self.search.samples),
            false => known.bin_sums.chunks_exact(criterion.width()).filter(|sums| criterion.size(sums) > 0.0).count(),
        };
        let n_sides = 1 + usize::from(parted.routed.is_some());
        let mut price = 0.0;
        if self.bit > 0.0 {
            price = self.bit * context.threshold_price((n_present().max(1) - 1) * n_sides + n_sides - 1);
        }
        let (mut best, first_open) = (self.best(floor + price), findings.open.len());
        if context.settings.method.size_rule == SizeRule::TwoBranches {
            sweep.min_size =
                (0.1 * whole.size / context.n_classes as f64).min(25.0).max(context.settings.min_leaf) - SLACK;
        }
        if whole.size < 2.0 * sweep.min_size {
            return Ok(());
        }
        let left_of = |side: Side| {
            let mut left = criterion.zeros();
            if let (Side::Left, Some(sums)) = (side, parted.routed) {
                add(criterion, &mut left, sums);
            }
            (left, parted.routed.map(|_| side))
        };
        let (sides, mut n_cuts) = (&[Side::Right, Side::Left][..n_sides], 0);
        if by_rows {
            if !S::Count::IS_EXACT
                && let Some(n_distinct) = self.search.n_distinct.get(id.index())
                && !self.may_pay_for_cuts(&sweep, known.bin_sums, n_distinct)
            {
                return Ok(());
            }
            let mut lefts: SmallVec<[_; 2]> = sides.iter().copied().map(left_of).collect();
            let view = CodeView::new(context.encoded, column, self.search.samples.len());
            opener.sorter.for_each_run(view, bins, self.search.samples, context.job, |rows, next| {
                for (left, missing) in &mut lefts {
                    if context.settings.method.price == Price::Cuts {
                        n_cuts += self.count_row_cuts(&sweep, left.as_ref(), rows, next);
                    }
                    let run = SortedRun { column, rows, next, to_the_end: true };
                    self.sweep_rows(&sweep, left, run, *missing, &mut best);
                }
            })?;
        } else {
            let single_row = if context.settings.missing == Missing::Blend { 0.0 } else { 1.0 };
            for &side in sides {
                let (mut left, missing) = left_of(side);
                if context.settings.method.price == Price::Cuts {
                    n_cuts += sweep.count_cuts(left.as_ref(), known.bin_sums);
                }
                let (best, margin) = (&mut best, self.margin(floor));
                let mut listener = OverBins { best, groups: known, bins, missing, whole, single_row, margin, findings };
                sweep.run(&mut left, known.bin_sums, &mut listener);
            }
        }
        if context.settings.method.price == Price::Cuts {
            price = libm::log2(n_cuts.max(1) as f64) * criterion.bit(&self.node, self.search.summary.counts.len());
            if best.gain - price <= best.tolerance {
                return Ok(());
            }
        }
        if best.cut.is_some() || findings.open.len() > first_open {
            let open = first_open..findings.open.len();
            let mut finding =
                Finding { column: id, cut: None, gain: f64::NEG_INFINITY, price, split_information: 0.0, open };
            self.record(&best, whole, &mut finding);
            findings.list.push(finding);
        }
        Ok(())
    }

    /// Whether any threshold might gain more than C4.5 charges for the number of cuts, judging by
    /// the sums of every bin and the distinct values that it has at least. If not, no row need be sorted.
    #[inline(never)]
    fn may_pay_for_cuts(&self, sweep: &Sweep<'_, M>, bin_sums: &[M::Count], n_distinct: &[u32]) -> bool {
        let (criterion, mut n_cuts, mut left_size) = (self.criterion, 0, 0.0);
        for (sums, &n_distinct) in bin_sums.chunks_exact(criterion.width()).zip(n_distinct) {
            if sweep.allows(left_size) && sweep.allows(left_size + criterion.size(sums)) {
                n_cuts += n_distinct;
            }
            left_size += criterion.size(sums);
        }
        let mut any = AnyReaching {
            floor: libm::log2(n_cuts.max(1).into()) * criterion.bit(&self.node, self.search.summary.counts.len()),
            is_found: false,
        };
        sweep.run(&mut criterion.zeros(), bin_sums, &mut any);
        any.is_found
    }

    /// Searches inside the open bins of one finding that can still reach `floor`.
    pub(crate) fn open_bins(
        &self,
        found: usize,
        floor: f64,
        findings: &mut Findings<M::Count>,
        opener: &mut Opener<S>,
    ) -> Result<()> {
        let Findings { list, open, open_sums, .. } = findings;
        let (finding, criterion, width) = (&mut list[found], self.criterion, self.criterion.width());
        let floor = (floor + finding.price).max(finding.gain - BELOW_BEST * self.judge.tolerance);
        let reaching = |least: f64| {
            finding.open.clone().filter(|&entry| open[entry].bound >= least).collect::<SmallVec<[usize; 8]>>()
        };
        let (survivors, id) = (reaching(floor), finding.column);
        let column = &self.search.context.encoded[id];
        let (Some(&first), Some(bins)) = (survivors.first(), &column.bins) else { return Ok(()) };
        let inherited = |bin: usize| self.search.sorted.iter().find(|sorted| (sorted.column, sorted.bin) == (id, bin));
        let mut wanted = [false; 256];
        if survivors.iter().any(|&entry| inherited(open[entry].bin).is_none()) {
            let near = reaching(floor * self.margin(floor));
            near.iter().for_each(|&entry| wanted[open[entry].bin] = inherited(open[entry].bin).is_none());
            let (context, samples) = (self.search.context, self.search.samples);
            let view = CodeView::new(context.encoded, column, samples.len());
            opener.sorter.sort(view, bins, samples, &wanted, context.job)?;
            if samples.len() >= KEEPING_ROWS {
                let sorted = |bin: usize| SortedBin { column: id, bin, rows: opener.sorter.bin(bin).to_vec() };
                opener.kept.extend((0..wanted.len()).filter(|&bin| wanted[bin]).map(sorted));
            }
        }
        let rows = |bin: usize| {
            if wanted[bin] { opener.sorter.bin(bin) } else { inherited(bin).map_or(&[][..], |sorted| &sorted.rows) }
        };
        let sums = |index: usize| {
            let mut sums = criterion.zeros();
            sums.as_mut().copy_from_slice(&open_sums[index * width..][..width]);
            sums
        };
        let whole = criterion.whole(sums(2 * first + 1));
        let (sweep, mut best) = (self.sweep(&whole), self.best(floor));
        if let Some(Cut::Threshold { low, high, missing }) = finding.cut {
            (best.gain, best.cut) = (finding.gain, Some((low, high, missing)));
        }
        for entry in survivors {
            let OpenBin { bin, bound, missing } = open[entry];
            if bound >= best.floor {
                let run = SortedRun { column, rows: rows(bin), next: None, to_the_end: false };
                self.sweep_rows(&sweep, &mut sums(2 * entry), run, missing, &mut best);
            }
        }
        if best.left_weight > 0.0 {
            self.record(&best, &whole, finding);
        } else if let Some(Cut::Threshold { low, high: Some(high), .. }) = &mut finding.cut {
            // The cut stays between two bins. If they were opened, its neighbours are known now.
            low.number = rows(low.bin).last().map_or(low.number, |row| from_order_key(row.key));
            high.number = rows(high.bin).first().map_or(high.number, |row| from_order_key(row.key));
        }
        Ok(())
    }

    #[inline(always)]
    fn add_rows(&self, sum: &mut M::Sums, rows: &[SortedRow<S>]) {
        let (width, center) = (self.criterion.width(), self.center);
        rows.iter().for_each(|row| row.sample.add_to(&mut sum.as_mut()[..width], center));
    }

    /// The number of cuts after some number of `rows` that leave both sides large enough.
    fn count_row_cuts(
        &self,
        sweep: &Sweep<'_, M>,
        left: &[M::Count],
        rows: &[SortedRow<S>],
        next: Option<&SortedRow<S>>,
    ) -> usize {
        let (mut left_size, mut n_cuts) = (self.criterion.size(left), 0);
        for (position, row) in rows.iter().enumerate() {
            left_size += row.sample.size();
            n_cuts += usize::from(
                sweep.allows(left_size) & rows.get(position + 1).or(next).is_none_or(|next| next.key != row.key),
            );
        }
        n_cuts
    }

    /// A gain that the best cut among `rows` surely ties with or beats. With this as its floor, a sweep
    /// does not visit every class at each of the rising cuts before the best.
    #[inline(never)]
    fn surely_reached(
        &self,
        sweep: &Sweep<'_, M>,
        mut running: Running<'_, M>,
        mut left: M::Sums,
        rows: &[SortedRow<S>],
    ) -> f64 {
        let (mut left_size, mut most) = (self.criterion.size(left.as_ref()), f64::NEG_INFINITY);
        // C4.5's choice among near ties depends on the cuts before them.
        if sweep.min_weight > 0.0 || self.search.context.settings.method.column_choice == ColumnChoice::AboveAverage {
            return most;
        }
        for pair in rows.windows(2) {
            let gain = running.shift(&pair[0].sample, left.as_mut());
            left_size += pair[0].sample.size();
            if pair[0].key != pair[1].key && sweep.allows(left_size) && gain.is_finite() {
                most = most.max(gain);
            }
        }
        most - 3.0 * DRIFT * self.node.weight
    }

    /// Moves sorted rows to the `left`, and scores the cuts between their distinct numbers.
    fn sweep_rows(
        &self,
        sweep: &Sweep<'_, M>,
        left: &mut M::Sums,
        SortedRun { column, rows, next, to_the_end }: SortedRun<'_, S>,
        missing: Option<Side>,
        best: &mut Best<M>,
    ) {
        let (criterion, mut sum) = (self.criterion, self.criterion.zeros());
        let place =
            |row: &SortedRow<S>| Place { bin: column.codes.get(row.sample.row()), number: from_order_key(row.key) };
        let offer = |position: usize, left: &M::Sums, best: &mut Best<M>| {
            let (row, next) = (&rows[position], rows.get(position + 1).or(next));
            if next.map_or(to_the_end, |next| next.key != row.key)
                && let Some(gain) = sweep.gain(left.as_ref()).filter(|&gain| gain >= best.floor)
            {
                best.offer(gain, left.as_ref(), place(row), missing, || next.map(place));
            }
        };
        if criterion.is_wide() {
            let mut running = Running::new(criterion, left.as_ref(), sweep.whole);
            if M::Sums::WIDTH.is_none() && criterion.n_orders() > MANY_CLASSES {
                best.floor = best.floor.max(self.surely_reached(sweep, running.clone(), left.clone(), rows));
            }
            for (position, row) in rows.iter().enumerate() {
                if running.shift(&row.sample, left.as_mut()) >= best.floor {
                    offer(position, left, best);
                }
            }
            return;
        }
        for (index, block) in rows.chunks(BLOCK).enumerate() {
            if rows.len() > BLOCK {
                sum.as_mut().fill(M::Count::default());
                self.add_rows(&mut sum, block);
                if criterion.bound(left.as_ref(), sum.as_ref(), sweep.whole) < best.floor {
                    add(criterion, left, sum.as_ref());
                    continue;
                }
            }
            for (position, row) in (index * BLOCK..).zip(block) {
                self.add_rows(left, std::slice::from_ref(row));
                offer(position, left, best);
            }
        }
    }
}
