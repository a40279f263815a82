//! Adds samples up into one cell for each bin or category.
//!
//! A large node fills a *count table* for all columns in one pass over its packed rows. Tables
//! add and, for whole counts, subtract: the largest child inherits its parent's. A small node
//! counts one column at a time into *groups*, which hold the codes present and no others.

use super::sample::{Count, Sample, Summary};
use crate::encode::{Candidate, Codes, Dataset};
use crate::job;

/// Rows in one task. It is fixed, so that float sums have one order at any thread count.
pub(super) const TASK_ROWS: usize = 1 << 15;
/// A column with more codes than this stays out of the table.
const MAX_TABLED_CODES: usize = 2048;
const MAX_TABLE_COUNTS: usize = 1 << 22;
/// Columns counted in one pass, so that their cells stay in the nearest caches.
const LANES_PER_PASS: usize = 64;
/// Up to this many rows, a node's packed rows stay in cache from one use to the next.
const CACHED_ROWS: usize = 2048;

/// Where each column's cells lie in a count table.
pub(crate) struct TableLayout {
    /// For each candidate, the position of its first cell, if it is in the table.
    pub(crate) starts: Vec<Option<usize>>,
    lane_starts: Vec<u32>,
    pub(crate) n_cells: usize,
    n_columns: usize,
}

impl TableLayout {
    pub(super) fn new(data: &Dataset<'_>) -> Self {
        let mut layout = Self { starts: Vec::new(), lane_starts: Vec::new(), n_cells: 0, n_columns: 0 };
        for candidate in &data.candidates {
            let is_tabled = candidate.n_codes() <= MAX_TABLED_CODES;
            layout.starts.push(is_tabled.then_some(layout.n_cells));
            layout.lane_starts.extend(candidate.lane.map(|_| layout.n_cells as u32));
            layout.n_cells += if is_tabled { candidate.n_codes() } else { 0 };
            layout.n_columns += usize::from(is_tabled);
        }
        layout
    }

    /// Whether a table costs less than groups for a node of `n_rows` samples.
    #[inline]
    pub(super) fn pays(&self, n_rows: usize, width: usize) -> bool {
        n_rows > 6 && n_rows * self.n_columns * 5 > self.n_cells && self.n_cells * width <= MAX_TABLE_COUNTS
    }

    /// The number of rows that cost as much to count as a table has counts.
    #[inline]
    pub(super) fn rows_per_table(&self, width: usize) -> usize {
        self.n_cells * width / self.n_columns.max(1)
    }

    /// The count table of `samples`, in the memory of `table`. `summary` is their node's.
    pub(super) fn count<S: Sample>(
        &self,
        data: &Dataset<'_>,
        samples: &[S],
        summary: &Summary,
        mut table: Vec<S::Count>,
    ) -> Vec<S::Count> {
        let width = S::width(summary);
        // Each task fills a table of its own, so it must have enough rows to pay for that.
        let task_rows = (TASK_ROWS * 20 / self.n_columns.clamp(20, 400)).max(8 * self.rows_per_table(width));
        if samples.len() > task_rows {
            let (early, late) = samples.split_at(samples.len() / 2);
            let (mut table, other) =
                job::join(|| self.count(data, early, summary, table), || self.count(data, late, summary, Vec::new()));
            table.iter_mut().zip(other).for_each(|(sum, more)| *sum += more);
            return table;
        }
        table.clear();
        table.resize(self.n_cells * width, S::Count::default());
        self.update(data, samples, summary, &mut table, |sum, amount| *sum += amount);
        table
    }

    /// Applies `change` to `table` for each cell of each sample.
    pub(super) fn update<S: Sample>(
        &self,
        data: &Dataset<'_>,
        samples: &[S],
        summary: &Summary,
        table: &mut [S::Count],
        change: impl Fn(&mut S::Count, S::Count) + Copy,
    ) {
        let (width, center) = (S::width(summary), summary.center());
        match width {
            2 => self.update_lanes(data, samples, 2, center, table, change),
            3 => self.update_lanes(data, samples, 3, center, table, change),
            _ => self.update_lanes(data, samples, width, center, table, change),
        }
        for (candidate, start) in data.candidates.iter().zip(&self.starts).filter(|_| self.n_columns > data.n_lanes) {
            let (Codes::Wide(codes), Some(start)) = (&candidate.codes, start) else { continue };
            for sample in samples {
                let cell = &mut table[(start + codes[sample.row()] as usize) * width..][..width];
                sample.contribute(width, center, |position, amount| change(&mut cell[position], amount));
            }
        }
    }

    #[inline(always)]
    fn update_lanes<S: Sample>(
        &self,
        data: &Dataset<'_>,
        samples: &[S],
        width: usize,
        center: f64,
        table: &mut [S::Count],
        change: impl Fn(&mut S::Count, S::Count),
    ) {
        assert_eq!(table.len(), self.n_cells * width);
        for (pass, starts) in self.lane_starts.chunks(LANES_PER_PASS).enumerate() {
            let codes =
                |sample: &S| &data.packed[sample.row() * data.n_lanes + pass * LANES_PER_PASS..][..starts.len()];
            let mut add = |sample: &S, start: u32, code: u8| {
                let cell = (start as usize + usize::from(code)) * width;
                // SAFETY: this layout was made from `data`, whose codes are all below their
                // column's `n_codes` and lie in memory that it owns. So the cell is one of
                // `n_cells`, and `check` showed that the position is below `width`.
                sample.contribute(width, center, |position, amount| {
                    change(unsafe { table.get_unchecked_mut(cell + position) }, amount)
                });
            };
            let check = |sample: &S| sample.contribute(width, center, |position, _| assert!(position < width));
            let (pairs, rest) = samples.as_chunks::<2>();
            for (position, &[a, b]) in pairs.iter().enumerate() {
                for ahead in pairs.get(position + 8).into_iter().flatten() {
                    prefetch(codes(ahead));
                }
                (check(&a), check(&b)).0;
                for ((&start, &code_a), &code_b) in starts.iter().zip(codes(&a)).zip(codes(&b)) {
                    add(&a, start, code_a);
                    add(&b, start, code_b);
                }
            }
            for sample in rest {
                check(sample);
                starts.iter().zip(codes(sample)).for_each(|(&start, &code)| add(sample, start, code));
            }
        }
    }
}

#[inline(always)]
fn prefetch(bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for end in [bytes.as_ptr(), bytes.as_ptr().wrapping_add(bytes.len() - 1)] {
        // SAFETY: a prefetch reads nothing, and SSE is part of every x86-64.
        unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(end.cast()) };
    }
    let _ = bytes;
}

/// One column's codes, from whichever copy suits a node of some size.
#[derive(Clone, Copy)]
pub(super) enum CodeView<'d> {
    Bytes { codes: &'d [u8], stride: usize },
    Words(&'d [u32]),
}

impl<'d> CodeView<'d> {
    #[inline]
    pub(super) fn new(data: &'d Dataset<'_>, candidate: &'d Candidate<'_>, n_rows: usize) -> Self {
        match (&candidate.codes, candidate.lane) {
            (_, Some(lane)) if n_rows <= CACHED_ROWS => {
                Self::Bytes { codes: &data.packed[lane..], stride: data.n_lanes }
            }
            (Codes::Narrow(codes), _) => Self::Bytes { codes, stride: 1 },
            (Codes::Wide(codes), _) => Self::Words(codes),
        }
    }

    /// Calls `visit` with the position, the sample and the code of each of `samples`.
    #[inline(always)]
    pub(super) fn for_each<S: Sample>(self, samples: &[S], mut visit: impl FnMut(usize, &S, usize)) {
        let samples = samples.iter().enumerate();
        match self {
            Self::Bytes { codes, stride } => {
                samples.for_each(|(i, sample)| visit(i, sample, codes[sample.row() * stride].into()))
            }
            Self::Words(codes) => samples.for_each(|(i, sample)| visit(i, sample, codes[sample.row()] as usize)),
        }
    }
}

/// Buffers for the groups of one column at a time.
#[derive(Default)]
pub(super) struct Grouper<C> {
    /// A cell for every code; all zero between calls.
    spread: Vec<C>,
    /// A bit for every code; all zero between calls.
    present: Vec<u64>,
    cells: Vec<C>,
    codes: Vec<u32>,
}

impl<C: Count> Grouper<C> {
    /// The cells of the codes that `samples` hold, and those codes, in order.
    #[inline(always)]
    pub(super) fn group<S: Sample<Count = C>>(
        &mut self,
        view: CodeView<'_>,
        n_codes: usize,
        samples: &[S],
        width: usize,
        center: f64,
    ) -> (&[C], &[u32]) {
        let (n_words, most) = (n_codes.div_ceil(64), n_codes.min(samples.len()));
        if self.spread.len() < n_codes * width || self.present.len() < n_words {
            self.spread = vec![C::default(); self.spread.len().max(n_codes * width)];
            self.present = vec![0; self.present.len().max(n_words)];
        }
        if self.cells.len() < most * width || self.codes.len() < most {
            self.cells.resize(self.cells.len().max(most * width), C::default());
            self.codes.resize(self.codes.len().max(most), 0);
        }
        let (spread, present) = (&mut self.spread[..], &mut self.present[..n_words]);
        let mut add = |sample: &S, code: usize| {
            let cell = &mut spread[code * width..][..width];
            sample.contribute(width, center, |position, amount| cell[position] += amount);
        };
        let (codes, mut n_groups) = (&mut self.codes[..most], 0);
        let mut list = |mut bits: u64, first: usize| {
            while bits != 0 {
                codes[n_groups] = first as u32 + bits.trailing_zeros();
                (n_groups, bits) = (n_groups + 1, bits & (bits - 1));
            }
        };
        if n_words == 1 {
            let mut bits = 0;
            view.for_each(samples, |_, sample, code| (add(sample, code), bits |= 1 << (code % 64)).0);
            list(bits, 0);
        } else if n_words <= 16 * samples.len() {
            view.for_each(samples, |_, sample, code| (add(sample, code), present[code / 64] |= 1 << (code % 64)).0);
            present.iter_mut().enumerate().for_each(|(word, bits)| list(std::mem::take(bits), word * 64));
        } else {
            view.for_each(samples, |_, sample, code| {
                add(sample, code);
                if present[code / 64] & 1 << (code % 64) == 0 {
                    present[code / 64] |= 1 << (code % 64);
                    (codes[n_groups], n_groups) = (code as u32, n_groups + 1);
                }
            });
            codes[..n_groups].sort_unstable();
            codes[..n_groups].iter().for_each(|&code| present[code as usize / 64] = 0);
        }
        let (cells, codes) = (&mut self.cells[..n_groups * width], &self.codes[..n_groups]);
        for (cell, &code) in cells.chunks_exact_mut(width).zip(codes) {
            let source = &mut self.spread[code as usize * width..][..width];
            cell.copy_from_slice(source);
            source.fill(C::default());
        }
        (cells, codes)
    }
}

/// One column's cells at a node, in the order of their codes.
#[derive(Clone, Copy)]
pub(super) struct Groups<'g, C> {
    pub(super) cells: &'g [C],
    /// The code of each cell; `None` if there is a cell, perhaps empty, for every code.
    pub(super) codes: Option<&'g [u32]>,
}

impl<C> Groups<'_, C> {
    #[inline(always)]
    pub(super) fn code(&self, group: usize) -> usize {
        self.codes.map_or(group, |codes| codes[group] as usize)
    }
}
