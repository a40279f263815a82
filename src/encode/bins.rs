//! Gives each number of an ordered column one of at most 255 bins.
//!
//! Bins lose nothing. They let the grower count a node in one pass and rule out most thresholds
//! by a bound; it opens a bin that holds several values, and reads the exact numbers, whenever
//! the best threshold could lie inside. So the choice of edges affects speed alone.

use std::borrow::Cow;

use crate::table::{Cells, Number, from_order_key, order_key, with_numbers};
use crate::vectors::with_avx2;
use crate::{Column, Error, Job, Numbers, Result, Value};

/// Leaves a byte's last value for missing cells.
pub(crate) const MAX_BINS: usize = 255;
const RUN: usize = 512;
const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;

pub(crate) struct Bins<'a> {
    /// The one value in each bin, or NaN where there may be several.
    pub(crate) values: Vec<f64>,
    /// Every row's number, if some bin holds several.
    numbers: Cow<'a, [f64]>,
    stride: usize,
    /// Whether each value stands for all numbers from the one before it, and is the only
    /// threshold on offer there.
    pub(crate) are_rounded: bool,
}

impl Bins<'_> {
    /// Bins that are never opened.
    pub(crate) fn closed(values: Vec<f64>, are_exact: bool) -> Self {
        Self { values, numbers: Cow::Borrowed(&[]), stride: 0, are_rounded: !are_exact }
    }

    /// Whether every bin holds one value.
    pub(crate) fn are_exact(&self) -> bool {
        self.numbers.is_empty()
    }

    /// Whether the column has fewer distinct values than there can be bins.
    pub(crate) fn are_few(&self) -> bool {
        self.are_exact() && !self.are_rounded && self.values.len() < MAX_BINS
    }

    /// Whether `bin` may hold several values.
    #[inline]
    pub(crate) fn is_mixed(&self, bin: usize) -> bool {
        self.values[bin].is_nan()
    }

    /// The memory that holds the number of `row`, if any does.
    #[inline]
    pub(crate) fn place_of(&self, row: usize) -> &[f64] {
        self.numbers.get(row * self.stride..=row * self.stride).unwrap_or_default()
    }

    /// The number of `row`, which lies in `bin`.
    #[inline]
    pub(crate) fn number(&self, bin: usize, row: usize) -> f64 {
        if self.is_mixed(bin) { self.numbers[row * self.stride] } else { self.values[bin] }
    }
}

/// An ordered column as bins. Missing cells have the code after the last bin's.
pub(crate) struct Binned<'a> {
    pub(crate) bins: Bins<'a>,
    pub(crate) codes: Vec<u8>,
    pub(crate) has_missing: bool,
}

impl Binned<'_> {
    /// The same bins, with a copy of the numbers that they borrowed.
    pub(crate) fn into_owned(self) -> Binned<'static> {
        let Bins { values, numbers, stride, are_rounded } = self.bins;
        let bins = Bins { values, numbers: Cow::Owned(numbers.into_owned()), stride, are_rounded };
        Binned { bins, codes: self.codes, has_missing: self.has_missing }
    }
}

/// The column's sorted distinct values, if there are fewer than bins.
fn few_distinct(column: &Column<'_>) -> Option<Vec<f64>> {
    let (mut distinct, mut buffer) = (hashbrown::HashSet::new(), [0.0; RUN]);
    for start in (0..column.len()).step_by(RUN) {
        let numbers = &mut buffer[..RUN.min(column.len() - start)];
        column.read_ordered(start, numbers);
        distinct.extend(numbers.iter().filter(|number| !number.is_nan()).map(|&number| order_key(number)));
        if distinct.len() >= MAX_BINS {
            return None;
        }
    }
    let mut keys = Vec::from_iter(distinct);
    keys.sort_unstable();
    Some(keys.into_iter().map(from_order_key).collect())
}

/// The sorted known values of some evenly spread rows, and whether those are all the rows.
/// `present` lists the rows that count, unless all do.
fn sample(column: &Column<'_>, present: Option<&[u32]>) -> (Vec<f64>, bool) {
    let n_rows = present.map_or(column.len(), <[u32]>::len);
    let size = (n_rows / 64).clamp(1024, 8192).min(n_rows);
    let mut numbers = vec![0.0; if size == n_rows { column.len() } else { size }];
    if size == n_rows {
        column.read_ordered(0, &mut numbers);
    } else {
        // Steps of the golden ratio follow no period that the rows may have.
        for (slot, step) in numbers.chunks_mut(1).zip(0_u64..) {
            let fraction = step.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
            let index = ((fraction * n_rows as u64) >> 32) as usize;
            column.read_ordered(present.map_or(index, |rows| rows[index] as usize), slot);
        }
    }
    numbers.retain(|number| !number.is_nan());
    numbers.sort_unstable_by_key(|&number| order_key(number));
    (numbers, size == n_rows)
}

/// The largest value of each bin. A frequent value gets a bin of its own.
fn choose_edges(sample: &[f64], is_complete: bool) -> Vec<f64> {
    let runs: Vec<&[f64]> = sample.chunk_by(|a, b| a == b).collect();
    let mut edges = Vec::with_capacity(MAX_BINS);
    if is_complete && runs.len() < MAX_BINS {
        edges.extend(runs.iter().map(|run| run[0]));
    } else if runs.len() < MAX_BINS / 2 {
        edges.extend(runs.iter().flat_map(|run| [run[0].next_down(), run[0]]));
    } else {
        // Bins narrow towards both ends, where a few rows can make a good cut and bounds are loose.
        // Frequent values are set aside first, so that the others share the rest of the bins.
        let is_frequent = |run: &&[f64]| run.len() * 48 > sample.len();
        let n_frequent = runs.iter().copied().filter(is_frequent).count();
        let (n_bins, n_others) = (
            MAX_BINS - 1 - 2 * n_frequent,
            runs.iter().filter(|run| !is_frequent(run)).map(|run| run.len()).sum::<usize>(),
        );
        let (mut passed, mut bins_made) = (0, 0);
        for run in runs {
            if is_frequent(&run) {
                edges.extend([run[0].next_down(), run[0]]);
                continue;
            }
            passed += run.len();
            let share = passed as f64 / n_others as f64;
            let due = (n_bins as f64 * (1.0 + share.sqrt() - (1.0 - share).sqrt()) / 2.0) as usize;
            if due > bins_made {
                edges.push(run[0]);
                bins_made += 1;
            }
        }
    }
    edges.push(f64::INFINITY);
    edges.dedup();
    edges
}

/// Finds a number's bin from a table, indexed by a squashed distance from the median.
struct Finder {
    edges: [f64; 256],
    median: f64,
    /// One over the distance at which the squashing sets in.
    gain: f64,
    /// For each slot, the number of edges in lower slots.
    first_bins: Vec<u8>,
    shift: u32,
}

impl Finder {
    fn new(edges: &[f64], n_rows: usize) -> Self {
        let finite: Vec<f64> = edges.iter().copied().filter(|edge| edge.abs() < 1e300).collect();
        let at = |share: usize| finite.get(finite.len() * share / 4).copied().unwrap_or(0.0);
        // The slots cover 16 doublings of the distance, on each side.
        let slots_per_doubling: usize = if n_rows < 20_000 { 32 } else { 512 };
        let mut finder = Self {
            edges: std::array::from_fn(|bin| edges.get(bin).copied().unwrap_or(f64::INFINITY)),
            median: at(2),
            gain: 16.0 / (at(3) - at(1)).max(1e-300),
            first_bins: vec![0; 32 * slots_per_doubling],
            shift: 23 - slots_per_doubling.ilog2(),
        };
        let mut filled = 0;
        for (bin, &edge) in edges.iter().enumerate() {
            let end = finder.slot(edge) as usize + 1;
            finder.first_bins[filled..end].fill(bin as u8);
            filled = end;
        }
        finder
    }

    /// Never falls as `number` rises, and is the last slot for infinity. Any slot for NaN.
    #[inline(always)]
    fn slot(&self, number: f64) -> u32 {
        let distance = ((number - self.median) * self.gain) as f32 + 0.0;
        let capped = if distance.abs() < 65_534.0 { distance.abs() } else { 65_534.0 };
        let squashed = (((capped + 1.0).to_bits() - 1_f32.to_bits()) >> self.shift) as i32;
        ((16 << 23 >> self.shift) + (squashed ^ (distance.to_bits() as i32 >> 31))) as u32
    }

    /// Writes the first bin whose edge is not below each number, and the last byte for NaN.
    fn write_bins(&self, numbers: &[f64], codes: &mut [u8]) {
        let mut slots = [0; RUN];
        with_avx2(
            #[inline(always)]
            || {
                for (slot, &number) in slots.iter_mut().zip(numbers) {
                    *slot = self.slot(number);
                }
            },
        );
        for ((code, &number), &slot) in codes.iter_mut().zip(numbers).zip(&slots) {
            let mut bin = self.first_bins[slot as usize];
            bin += u8::from(number > self.edges[usize::from(bin)]);
            if number > self.edges[usize::from(bin)] {
                bin = self.edges.partition_point(|&edge| edge < number) as u8;
            }
            *code = std::hint::select_unpredictable(number.is_nan(), u8::MAX, bin);
        }
    }
}

/// Codes for a column of integers that all lie within 255 of each other: one subtraction each.
fn bin_close_integers(column: &Column<'_>) -> Option<(Vec<f64>, Vec<u8>)> {
    let mut first = vec![0.0; RUN.min(column.len())];
    column.read_ordered(0, &mut first);
    let (low, high) = first
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &number| (low.min(number), high.max(number)));
    if !(0.0..MAX_BINS as f64).contains(&(high - low)) || low.abs() > 1e15 {
        return None;
    }
    let base = low as i64 - (MAX_BINS as i64 - 1 - (high - low) as i64) / 3;
    let mut codes = vec![0; column.len()];
    for (chunk, rows, slots) in column.pieces(0..column.len()) {
        let Cells::Numbers(numbers) = &chunk.cells else { return None };
        if matches!(numbers, Numbers::F32(_) | Numbers::F64(_) | Numbers::U64(_)) {
            return None;
        }
        let (out, mut beyond) = (&mut codes[slots], 0);
        with_numbers!(numbers, view => view.zip(rows.clone(), out, |code, number| {
            let offset = (number.to_code() as i64).wrapping_sub(base);
            beyond |= offset | offset.wrapping_add(1);
            *code = offset as u8;
        }));
        if beyond >> 8 != 0 {
            return None;
        }
        chunk.for_each_null(rows, |row| out[row] = u8::MAX);
    }
    Some(((0..MAX_BINS as i64).map(|offset| (base + offset) as f64).collect(), codes))
}

/// The bin of each row, given the largest number of each bin.
pub(crate) fn bin_by_edges(column: &Column<'_>, edges: &[f64], missing: u8) -> Vec<u8> {
    let finder = Finder::new(&[edges, &[f64::INFINITY]].concat(), column.len());
    let (mut codes, mut buffer) = (vec![0; column.len()], [0.0; RUN]);
    for (run, codes) in codes.chunks_mut(RUN).enumerate() {
        let numbers = &mut buffer[..codes.len()];
        column.read_ordered(run * RUN, numbers);
        finder.write_bins(numbers, codes);
        codes.iter_mut().for_each(|code| *code = if *code == u8::MAX { missing } else { *code });
    }
    codes
}

fn has_large(numbers: &[f64]) -> bool {
    numbers.iter().fold(false, |any, number| any | (number.abs() >= EXACT_INTEGERS))
}

/// Fails if two different integers of the column are the same float64. Only if one of `numbers`
/// is large enough for that is the column read.
pub(crate) fn check_integers_differ(column: &Column<'_>, numbers: &[f64]) -> Result<()> {
    if !has_large(numbers) {
        return Ok(());
    }
    let mut first_seen = hashbrown::HashMap::new();
    for (row, value) in column.iter().enumerate() {
        let Some((_, number)) = value.ordered().filter(|(_, number)| number.abs() >= EXACT_INTEGERS) else { continue };
        let first = first_seen.entry(number.to_bits()).or_insert_with(|| value.clone());
        if *first != value && !matches!(value, Value::Time(..)) {
            let problem = format!(
                "{value} and {first} are too large for a float64 to tell apart; \
                 name the column in `categorical` or `ignore`, or subtract an offset"
            );
            return Err(Error::cell(column.name(), row, problem));
        }
    }
    Ok(())
}

/// The column's own memory and stride, if it is one run of float64 with no mask.
fn borrow<'c>(column: &'c Column<'_>) -> Option<(&'c [f64], usize)> {
    match column.chunks() {
        [chunk] if let (Cells::Numbers(Numbers::F64(view)), None) = (&chunk.cells, &chunk.nulls) => {
            Some((view.memory(), view.stride()))
        }
        _ => None,
    }
}

/// Bins a column. With fewer distinct values than bins, each gets its own, whatever the rows' order.
pub(crate) fn bin<'c>(column: &'c Column<'_>, present: Option<&[u32]>, job: &Job<'_>) -> Result<Binned<'c>> {
    let binned = bin_from(column, || sample(column, present), job)?;
    match (!binned.bins.are_exact()).then(|| few_distinct(column)).flatten() {
        Some(distinct) => bin_from(column, || (distinct, true), job),
        None => Ok(binned),
    }
}

/// `sample` gives some sorted values, and whether the column has no others.
fn bin_from<'c>(
    column: &'c Column<'_>,
    sample: impl FnOnce() -> (Vec<f64>, bool),
    job: &Job<'_>,
) -> Result<Binned<'c>> {
    // Whether some cell of each bin equals its edge, then whether some cell differs.
    let mut seen = [[false; 256]; 2];
    let (edges, mut codes) = match bin_close_integers(column) {
        Some((edges, codes)) => {
            codes.iter().for_each(|&code| mark(&mut seen[0][usize::from(code)]));
            (edges, codes)
        }
        None => {
            let (sample, is_complete) = sample();
            let edges = choose_edges(&sample, is_complete);
            let finder = Finder::new(&edges, column.len());
            // With this many distinct values, only the bins made for frequent ones can be exact.
            let is_continuous = sample.chunk_by(|a, b| a == b).count() > 2 * MAX_BINS;
            for bin in (0..edges.len()).filter(|_| is_continuous) {
                seen[usize::from(bin == 0 || edges[bin - 1] != edges[bin].next_down())][bin] = true;
            }
            let (mut codes, mut buffer, mut is_unchecked) =
                (vec![0; column.len()], vec![0.0; RUN.min(column.len())], true);
            for (run, codes) in codes.chunks_mut(RUN).enumerate() {
                job.check()?;
                let numbers = &mut buffer[..codes.len()];
                column.read_ordered(run * RUN, numbers);
                if is_unchecked && has_large(numbers) {
                    is_unchecked = false;
                    check_integers_differ(column, numbers)?;
                }
                finder.write_bins(numbers, codes);
                seen[0][MAX_BINS] |= codes.contains(&u8::MAX);
                for (&code, &number) in codes.iter().zip(&*numbers).take(if is_continuous { 0 } else { RUN }) {
                    mark(&mut seen[usize::from(number != finder.edges[usize::from(code)])][usize::from(code)]);
                }
            }
            (edges, codes)
        }
    };
    // Empty bins are dropped, so that tables stay small.
    let (mut values, mut renumbered) = (Vec::new(), [0; 256]);
    for (bin, &edge) in edges.iter().enumerate().filter(|&(bin, _)| seen[0][bin] || seen[1][bin]) {
        renumbered[bin] = values.len() as u8;
        values.push(if seen[1][bin] { f64::NAN } else { edge + 0.0 });
    }
    renumbered[MAX_BINS] = values.len() as u8;
    let has_missing = seen[0][MAX_BINS] || seen[1][MAX_BINS];
    if has_missing || values.len().checked_sub(1).is_some_and(|last| usize::from(renumbered[last]) != last || last == 0)
    {
        codes.iter_mut().for_each(|code| *code = renumbered[usize::from(*code)]);
    }
    let (numbers, stride) = match borrow(column) {
        _ if !values.iter().any(|value| value.is_nan()) => (Cow::Borrowed(&[][..]), 0),
        Some((memory, stride)) => (Cow::Borrowed(memory), stride),
        None => {
            let mut numbers = vec![0.0; column.len()];
            column.read_ordered(0, &mut numbers);
            (Cow::Owned(numbers), 1)
        }
    };
    Ok(Binned { bins: Bins { values, numbers, stride, are_rounded: false }, codes, has_missing })
}

/// Sets a flag that is nearly always set already. Skipping the store keeps later loads from waiting.
#[inline(always)]
pub(super) fn mark(flag: &mut bool) {
    if !*flag {
        *flag = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_keep_the_order_and_the_exact_numbers() {
        let wave = |row: usize| (row as f64 * 0.7).sin();
        let shapes: [&dyn Fn(usize) -> f64; 6] = [
            &wave,
            &|row| (wave(row) * 600.0).exp() * wave(row + 1).signum(),
            &|row| (wave(row) * 3.0).round(),
            &|row| if row % 3 == 0 { 1.7e15 + row as f64 } else { -9999.0 },
            &|row| [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, wave(row), f64::MAX, f64::MIN][row % 8],
            &|row| if row == 7 { 5.0 } else { 1.0 },
        ];
        for (shape, n_rows) in shapes.iter().flat_map(|shape| [1, 9, 900, 30_000].map(|n_rows| (shape, n_rows))) {
            let numbers: Vec<f64> = (0..n_rows).map(shape).collect();
            let column = Column::numbers("x", &numbers);
            let Binned { bins, codes, .. } = bin(&column, None, &Job::new()).unwrap();
            let mut known: Vec<usize> = (0..n_rows).filter(|&row| !numbers[row].is_nan()).collect();
            assert_eq!(known.len(), codes.iter().filter(|&&code| usize::from(code) < bins.values.len()).count());
            assert!(known.iter().all(|&row| bins.number(codes[row].into(), row) == numbers[row]));
            known.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
            for pair in known.windows(2) {
                let (low, high) = (codes[pair[0]], codes[pair[1]]);
                assert!(if numbers[pair[0]] == numbers[pair[1]] { low == high } else { low <= high });
            }
        }
    }
}
