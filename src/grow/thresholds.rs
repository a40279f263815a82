//! Finds the best threshold on one ordered column, exactly.
//!
//! The cuts between bins are scored from the bins' cells. A bin with several values is opened
//! only if a bound on its inside still reaches the best gain once all columns have been seen:
//! its rows are then sorted by their exact numbers and swept in the same way.

use super::criteria::{Measure, Whole};
use super::finding::{Cut, Finder, Finding, Findings, OpenBin, Place, SLACK};
use super::sample::Sample;
use super::search::Search;
use super::sweep::{Listener, Sweep, add};
use super::tally::{CodeView, Groups, TASK_ROWS};
use crate::encode::{Bins, Candidate};
use crate::table::{from_order_key, order_key};
use crate::{Missing, Result, Side, job};

/// Distinct values swept at a time, which bounds the memory for their cells.
const RUN: usize = 256;

/// A sample with its exact number. It sorts by number, then by position in the node.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exact(u128);

impl Exact {
    #[inline(always)]
    fn new(number: f64, bin: usize, position: usize) -> Self {
        Self(u128::from(order_key(number)) << 64 | (bin as u128) << 32 | position as u128)
    }

    #[inline(always)]
    fn key(self) -> u64 {
        (self.0 >> 64) as u64
    }

    #[inline(always)]
    fn place(self) -> Place {
        Place { bin: (self.0 >> 32) as u32 as usize, number: from_order_key(self.key()) }
    }

    #[inline(always)]
    fn position(self) -> usize {
        self.0 as u32 as usize
    }
}

/// Buffers for opening bins.
#[derive(Default)]
pub(super) struct Opener<C> {
    rows: Vec<Exact>,
    cells: Vec<C>,
    firsts: Vec<Exact>,
}

/// The best threshold so far on one column.
struct Best<M> {
    measure: M,
    tolerance: f64,
    floor: f64,
    gain: f64,
    left_weight: f64,
    cut: Option<(Place, Option<Place>, Option<Side>)>,
}

impl<M: Measure> Best<M> {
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
            (self.gain, self.left_weight, self.cut) = (gain, self.measure.weight(left), Some((low, high(), missing)));
            self.floor = self.floor.max(gain - 2.0 * self.tolerance);
        }
    }
}

/// Listens to a sweep over bins.
struct OverBins<'o, M: Measure> {
    best: &'o mut Best<M>,
    groups: Groups<'o, M::Count>,
    bins: &'o Bins<'o>,
    missing: Option<Side>,
    whole: &'o Whole<M>,
    /// A bin no larger than this holds one row.
    single_row: f64,
    findings: &'o mut Findings<M::Count>,
}

impl<M: Measure> Listener<M::Count> for OverBins<'_, M> {
    #[inline(always)]
    fn floor(&self) -> f64 {
        self.best.floor
    }

    #[inline]
    fn cut(&mut self, group: usize, gain: f64, left: &[M::Count]) {
        let (measure, groups) = (self.best.measure, self.groups);
        let place = |group: usize| Place { bin: groups.code(group), number: self.bins.values[groups.code(group)] };
        let later = groups.cells[(group + 1) * measure.width()..].chunks_exact(measure.width());
        let high =
            || later.into_iter().position(|cell| measure.size(cell) > 0.0).map(|skipped| place(group + 1 + skipped));
        self.best.offer(gain, left, place(group), self.missing, high);
    }

    #[inline(always)]
    fn can_open(&self, group: usize, size: f64) -> bool {
        size > self.single_row && self.bins.is_mixed(self.groups.code(group))
    }

    #[inline]
    fn open(&mut self, group: usize, bound: f64, left: &[M::Count]) {
        self.findings.open.push(OpenBin { bin: self.groups.code(group), bound, missing: self.missing });
        self.findings.open_cells.extend_from_slice(left);
        self.findings.open_cells.extend_from_slice(self.whole.cell.as_ref());
    }
}

/// Listens to a sweep over distinct numbers.
struct OverNumbers<'o, M> {
    best: &'o mut Best<M>,
    /// A row with each number, then with the next one if there is one.
    firsts: &'o [Exact],
    missing: Option<Side>,
}

impl<M: Measure> Listener<M::Count> for OverNumbers<'_, M> {
    #[inline(always)]
    fn floor(&self) -> f64 {
        self.best.floor
    }

    #[inline]
    fn cut(&mut self, group: usize, gain: f64, left: &[M::Count]) {
        let high = || self.firsts.get(group + 1).map(|row| row.place());
        self.best.offer(gain, left, self.firsts[group].place(), self.missing, high);
    }
}

impl<S: Sample, M: Measure<Count = S::Count>> Finder<'_, S, M> {
    fn best(&self, floor: f64) -> Best<M> {
        let tolerance = if self.search.context.rules.c45_selection { SLACK * self.node.weight } else { self.tolerance };
        Best { measure: self.measure, tolerance, floor, gain: f64::NEG_INFINITY, left_weight: 0.0, cut: None }
    }

    fn record(&self, best: &Best<M>, whole: &Whole<M>, finding: &mut Finding) {
        if let Some((low, high, missing)) = best.cut {
            (finding.cut, finding.gain) = (Some(Cut::Threshold { low, high, missing }), best.gain);
            finding.split_information =
                self.split_information(whole, [best.left_weight, whole.weight - best.left_weight].into_iter());
        }
    }

    /// Records the column's best cut between bins, and the bins that may hide a better one.
    #[inline(always)]
    pub(super) fn find_threshold(
        &self,
        position: usize,
        bins: &Bins<'_>,
        groups: Groups<'_, M::Count>,
        floor: f64,
        findings: &mut Findings<M::Count>,
        opener: &mut Opener<M::Count>,
    ) -> Result<()> {
        let (measure, context) = (self.measure, self.search.context);
        let candidate = &context.data.candidates[position];
        let parted = self.part(groups, candidate.n_known);
        let (known, whole) = (parted.known, parted.known_rows.as_ref().unwrap_or(&self.node));
        let mut sweep = Sweep { measure, whole, min_size: self.min_size };
        let n_present = || known.cells.chunks_exact(measure.width()).filter(|cell| measure.size(cell) > 0.0).count();
        let n_sides = 1 + usize::from(parted.routed.is_some());
        let mut price = 0.0;
        if self.bit > 0.0 {
            price = self.bit * context.threshold_price((n_present().max(1) - 1) * n_sides + n_sides - 1);
        }
        let (mut best, first_open) = (self.best(floor + price), findings.open.len());
        let mut sorted = false;
        if context.rules.c45_selection {
            sweep.min_size =
                (0.1 * whole.size / context.n_classes as f64).min(25.0).max(context.rules.min_leaf) - SLACK;
            // C4.5 counts the cuts, so it needs every distinct number.
            sorted = !bins.are_exact() && whole.size >= 2.0 * sweep.min_size;
            if sorted {
                self.sort_rows(candidate, bins, &std::array::from_fn(|bin| bin < candidate.n_known), &mut opener.rows)?;
            }
        }
        let single_row = if context.rules.missing == Missing::Blend { 0.0 } else { 1.0 };
        let mut n_cuts = 0;
        for side in [Side::Right, Side::Left].into_iter().take(n_sides) {
            let (mut left, missing) = (measure.zeros(), parted.routed.map(|_| side));
            if let (Side::Left, Some(cell)) = (side, parted.routed) {
                add(measure, &mut left, cell);
            }
            if sorted {
                n_cuts += self.sweep_rows(&sweep, left, 0..opener.rows.len(), true, missing, &mut best, opener);
                continue;
            }
            if context.rules.c45_selection {
                n_cuts += sweep.count_cuts(left.as_ref(), known.cells);
            }
            sweep.run(
                &mut left,
                known.cells,
                &mut OverBins { best: &mut best, groups: known, bins, missing, whole, single_row, findings },
            );
        }
        if context.rules.c45_selection {
            findings.open.truncate(first_open);
            findings.open_cells.truncate(first_open * 2 * measure.width());
            price = libm::log2(n_cuts.max(1) as f64) * measure.bit(&self.node);
            if best.gain - price <= best.tolerance {
                return Ok(());
            }
        }
        if best.cut.is_some() || findings.open.len() > first_open {
            let open = first_open..findings.open.len();
            let mut finding = Finding {
                candidate: position,
                cut: None,
                gain: f64::NEG_INFINITY,
                price,
                split_information: 0.0,
                open,
            };
            self.record(&best, whole, &mut finding);
            findings.list.push(finding);
        }
        Ok(())
    }

    /// Searches inside the open bins of one finding that can still reach `floor`.
    pub(super) fn open_bins(
        &self,
        found: usize,
        floor: f64,
        findings: &mut Findings<M::Count>,
        opener: &mut Opener<M::Count>,
    ) -> Result<()> {
        let Findings { list, open, open_cells, .. } = findings;
        let (finding, measure, width) = (&mut list[found], self.measure, self.measure.width());
        let floor = (floor + finding.price).max(finding.gain - 2.0 * self.tolerance);
        let survivors = finding.open.clone().filter(|&entry| open[entry].bound >= floor);
        let candidate = &self.search.context.data.candidates[finding.candidate];
        let (Some(first), Some(bins)) = (survivors.clone().next(), &candidate.bins) else { return Ok(()) };
        let mut wanted = [false; 256];
        survivors.clone().for_each(|entry| wanted[open[entry].bin] = true);
        self.sort_rows(candidate, bins, &wanted, &mut opener.rows)?;
        let cell = |index: usize| {
            let mut cell = measure.zeros();
            cell.as_mut().copy_from_slice(&open_cells[index * width..][..width]);
            cell
        };
        let whole = measure.whole(cell(2 * first + 1));
        let (sweep, mut best) = (Sweep { measure, whole: &whole, min_size: self.min_size }, self.best(floor));
        if let Some(Cut::Threshold { low, high, missing }) = finding.cut {
            (best.gain, best.cut) = (finding.gain, Some((low, high, missing)));
        }
        for entry in survivors {
            let OpenBin { bin, bound, missing } = open[entry];
            if bound >= best.floor {
                let [start, end] = [bin, bin + 1].map(|bin| opener.rows.partition_point(|row| row.place().bin < bin));
                self.sweep_rows(&sweep, cell(2 * entry), start..end, false, missing, &mut best, opener);
            }
        }
        if best.left_weight > 0.0 {
            self.record(&best, &whole, finding);
        }
        Ok(())
    }

    /// Lists the node's rows that lie in the wanted bins, sorted by their exact numbers.
    fn sort_rows(
        &self,
        candidate: &Candidate<'_>,
        bins: &Bins<'_>,
        wanted: &[bool; 256],
        rows: &mut Vec<Exact>,
    ) -> Result<()> {
        let Search { context, samples, .. } = *self.search;
        let view = CodeView::new(context.data, candidate, samples.len());
        let gather = |samples: &[S], first: usize, rows: &mut Vec<Exact>| {
            view.for_each(samples, |position, sample, bin| {
                if wanted[bin % 256] {
                    rows.push(Exact::new(bins.number(bin, sample.row()), bin, first + position));
                }
            });
        };
        rows.clear();
        if samples.len() <= TASK_ROWS {
            gather(samples, 0, rows);
        } else {
            let part = |(task, samples)| {
                let mut rows = Vec::new();
                gather(samples, task * TASK_ROWS, &mut rows);
                rows
            };
            job::map(samples.chunks(TASK_ROWS).enumerate(), part).into_iter().for_each(|part| rows.extend(part));
        }
        if rows.len() <= TASK_ROWS / 8 {
            rows.sort_unstable();
            return Ok(());
        }
        // Bins are already in order, so dealing rows to them leaves only short sorts.
        let mut by_bin = vec![Vec::new(); 256];
        rows.drain(..).for_each(|row| by_bin[row.place().bin].push(row));
        job::try_map(by_bin.iter_mut().filter(|bin| bin.len() > 1), |bin| {
            context.job.check().map(|()| bin.sort_unstable())
        })?;
        by_bin.into_iter().for_each(|bin| rows.extend(bin));
        Ok(())
    }

    /// Sweeps a range of the sorted rows, and returns the number of cuts if `to_the_end`.
    /// Otherwise the range is one bin, and the cut after its last number was scored already.
    #[expect(clippy::too_many_arguments, reason = "each is one part of a sweep's state")]
    fn sweep_rows(
        &self,
        sweep: &Sweep<'_, M>,
        mut left: M::Sums,
        range: std::ops::Range<usize>,
        to_the_end: bool,
        missing: Option<Side>,
        best: &mut Best<M>,
        opener: &mut Opener<M::Count>,
    ) -> usize {
        let Opener { rows, cells, firsts } = opener;
        let (width, center) = (self.measure.width(), self.search.summary.center());
        let (mut rows, mut n_cuts) = (&rows[range], 0);
        while !rows.is_empty() {
            cells.clear();
            cells.resize(rows.len().min(RUN) * width, M::Count::default());
            firsts.clear();
            for run in rows.chunk_by(|a, b| a.key() == b.key()).take(RUN) {
                let cell = &mut cells[firsts.len() * width..][..width];
                for row in run {
                    self.search.samples[row.position()]
                        .contribute(width, center, |position, amount| cell[position] += amount);
                }
                firsts.push(run[0]);
                rows = &rows[run.len()..];
            }
            let n_groups = firsts.len() - usize::from(rows.is_empty() && !to_the_end);
            firsts.extend(rows.first());
            if to_the_end {
                n_cuts += sweep.count_cuts(left.as_ref(), &cells[..n_groups * width]);
            }
            sweep.run(&mut left, &cells[..n_groups * width], &mut OverNumbers { best, firsts, missing });
        }
        n_cuts
    }
}

/// The largest number at `low` and the smallest at `high` among `samples`.
pub(super) fn neighbours<S: Sample>(
    view: CodeView<'_>,
    bins: &Bins<'_>,
    samples: &[S],
    low: Place,
    high: Place,
) -> (f64, f64) {
    let unknown = |place: Place| if place.number.is_nan() { place.bin } else { usize::MAX };
    let (low_bin, high_bin) = (unknown(low), unknown(high));
    let narrow = |samples: &[S]| {
        let (mut below, mut above) = (low.number, high.number);
        view.for_each(samples, |_, sample, bin| {
            if bin == low_bin {
                below = below.max(bins.number(bin, sample.row()));
            } else if bin == high_bin {
                above = above.min(bins.number(bin, sample.row()));
            }
        });
        (below, above)
    };
    match samples.len() {
        _ if low_bin == high_bin => (low.number, high.number),
        0..=TASK_ROWS => narrow(samples),
        _ => job::map(samples.chunks(TASK_ROWS), narrow)
            .into_iter()
            .fold((f64::NAN, f64::NAN), |a, b| (a.0.max(b.0), a.1.min(b.1))),
    }
}

/// A finite threshold with `low <= threshold < high`: the midpoint where there is one.
pub(crate) fn midpoint(low: f64, high: f64, is_time: bool) -> f64 {
    let middle = match (low.is_finite(), high.is_finite()) {
        (true, true) => low / 2.0 + high / 2.0,
        (true, false) => low,
        (false, true) => high.next_down().max(f64::MIN),
        (false, false) => 0.0,
    };
    let separates = |threshold: &f64| (low..high).contains(threshold);
    let tidy = if is_time { middle.floor() } else { short_decimal(middle) };
    [tidy, middle].into_iter().find(separates).unwrap_or(low.max(f64::MIN)) + 0.0
}

/// The decimal of at most 12 digits that `number` misses only by rounding, or else `number`.
/// The midpoint of 2.3 and 2.6 is then 2.45, as it is on paper, and not 2.4499999999999997.
fn short_decimal(number: f64) -> f64 {
    const POWERS: [f64; 23] = {
        let (mut powers, mut exponent) = ([1.0; 23], 1);
        while exponent < powers.len() {
            powers[exponent] = powers[exponent - 1] * 10.0;
            exponent += 1;
        }
        powers
    };
    let scale = POWERS[POWERS.partition_point(|power| number.abs() * power < 1e12).saturating_sub(1)];
    let decimal = ((number * scale + 0.5_f64.copysign(number)) as i64) as f64 / scale;
    if (number.next_down()..=number.next_up()).contains(&decimal) { decimal } else { number }
}

#[cfg(test)]
mod tests {
    use super::midpoint;

    #[test]
    fn a_threshold_is_finite_and_separates() {
        assert_eq!(midpoint(2.3, 2.6, false), 2.45);
        assert_eq!(midpoint(0.1, 0.2, false), 0.15);
        assert_eq!(midpoint(1.0, 1.0_f64.next_up(), false), 1.0);
        assert_eq!(midpoint(f64::MAX.next_down(), f64::MAX, false), f64::MAX.next_down());
        assert_eq!(midpoint(3.0, f64::INFINITY, false), 3.0);
        assert_eq!(midpoint(f64::NEG_INFINITY, 3.0, false), 3.0_f64.next_down());
        assert_eq!(midpoint(f64::NEG_INFINITY, f64::INFINITY, false), 0.0);
        assert_eq!(midpoint(10.0, 13.0, true), 11.0);
    }
}
