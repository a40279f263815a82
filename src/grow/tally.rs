//! Adds samples up into one cell for each bin or category.
//!
//! A large node fills a *count table* for all columns in one pass over its packed rows. Tables
//! add and, for whole counts, subtract: the largest child inherits its parent's. A small node
//! counts one column at a time into *groups*, which hold the codes present and no others.

use super::sample::{Count, Sample, Summary};
use crate::encode::{Candidate, Codes, Dataset};
use crate::job;
use crate::table::{BATCH, for_each_bit};

/// Rows in one task. It is fixed, so that float sums have one order at any thread count.
pub(super) const TASK_ROWS: usize = 1 << 15;
/// A column with more codes than this stays out of the table.
const MAX_TABLED_CODES: usize = 2048;
const MAX_TABLE_COUNTS: usize = 1 << 22;
/// Columns counted in one pass, so that their cells stay in the nearest caches.
const LANES_PER_PASS: usize = 64;
/// Up to this many rows, a node's packed rows stay in cache from one use to the next.
const CACHED_ROWS: usize = 2048;

/// Whether sorting a column's rows costs less than its counts do, `width` for each code present.
#[inline]
pub(super) fn sorting_pays(n_rows: usize, n_counts: usize, width: usize) -> bool {
    n_counts.min(n_rows * width) > 12 * n_rows
}

/// Where each column's cells lie in a count table.
pub(crate) struct TableLayout {
    /// For each candidate, the position of its first cell, if it is in the table.
    pub(crate) starts: Vec<Option<usize>>,
    lane_starts: Vec<u32>,
    pub(crate) n_cells: usize,
    n_columns: usize,
    #[cfg(target_arch = "x86_64")]
    one_hot: Option<super::one_hot::OneHot>,
}

impl TableLayout {
    pub(super) fn new(data: &Dataset<'_>, takes_all: bool) -> Self {
        let (mut starts, mut lanes, mut n_cells) = (vec![None; data.candidates.len()], Vec::new(), 0);
        let mut tabled: Vec<_> = data
            .candidates
            .iter()
            .zip(&mut starts)
            .filter(|(c, _)| takes_all || c.n_codes() <= MAX_TABLED_CODES)
            .collect();
        tabled.sort_by_key(|(candidate, _)| candidate.lane.unwrap_or(usize::MAX));
        let n_columns = tabled.len();
        for (candidate, start) in tabled {
            *start = Some(n_cells);
            lanes.extend(candidate.lane.map(|_| (n_cells, candidate.n_codes())));
            n_cells += candidate.n_codes();
        }
        Self {
            starts,
            lane_starts: lanes.iter().map(|&(start, _)| start as u32).collect(),
            n_cells,
            n_columns,
            #[cfg(target_arch = "x86_64")]
            one_hot: super::one_hot::OneHot::new(lanes.into_iter()),
        }
    }

    /// Whether a table costs less than groups for a node of `n_rows` samples.
    #[inline]
    pub(super) fn pays<S: Sample>(&self, n_rows: usize, width: usize) -> bool {
        let cells_per_row = self.n_columns * if S::Count::IS_EXACT { 5 } else { 3 };
        n_rows > 6
            && n_rows * cells_per_row > self.n_cells
            && self.n_cells * width <= MAX_TABLE_COUNTS
            && !sorting_pays(n_rows * self.n_columns, self.n_cells * width, width)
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
        self.update::<S, false>(data, samples, summary, &mut table);
        table
    }

    /// Adds `samples` to `table`, or takes them away.
    pub(super) fn update<S: Sample, const REMOVES: bool>(
        &self,
        data: &Dataset<'_>,
        samples: &[S],
        summary: &Summary,
        table: &mut [S::Count],
    ) {
        let (width, center) = (S::width(summary), summary.center());
        match width {
            2 => self.update_lanes::<S, REMOVES>(data, samples, 2, center, table),
            3 => self.update_lanes::<S, REMOVES>(data, samples, 3, center, table),
            _ => self.update_lanes::<S, REMOVES>(data, samples, width, center, table),
        }
        for (candidate, start) in data.candidates.iter().zip(&self.starts).filter(|_| self.n_columns > data.n_lanes) {
            let (Codes::Wide(codes), Some(start)) = (&candidate.codes, start) else { continue };
            let mut gathered = Vec::new();
            for samples in samples.chunks(1024) {
                for_each_coded(samples, CodeView::Words(codes).gather(samples, &mut gathered), |sample, code| {
                    let cell = &mut table[(start + code) * width..][..width];
                    sample.contribute(width, center, |position, amount| {
                        change::<_, REMOVES>(&mut cell[position], amount)
                    });
                });
            }
        }
    }

    /// Counts the leading lanes with vector instructions where that pays. Returns their number.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn update_leading<S: Sample, const REMOVES: bool>(
        &self,
        data: &Dataset<'_>,
        samples: &[S],
        width: usize,
        table: &mut [S::Count],
    ) -> usize {
        #[cfg(target_arch = "x86_64")]
        if let (Some(one_hot), Some((samples, table))) = (&self.one_hot, S::as_plain(samples, table))
            && width <= super::one_hot::MAX_CLASSES
            && samples.len() >= 12 * width
        {
            one_hot.count(&data.packed, data.n_lanes, samples, width, table, change::<_, REMOVES>);
            return one_hot.n_lanes;
        }
        0
    }

    #[inline(always)]
    fn update_lanes<S: Sample, const REMOVES: bool>(
        &self,
        data: &Dataset<'_>,
        samples: &[S],
        width: usize,
        center: f64,
        table: &mut [S::Count],
    ) {
        // Runs are short enough for their rows to stay in cache from one pass to the next.
        for run in samples.chunks(4 * 255) {
            let first_lane = self.update_leading::<S, REMOVES>(data, run, width, table);
            self.update_rest::<S, REMOVES>(data, run, first_lane, width, center, table);
        }
    }

    #[inline(always)]
    fn update_rest<S: Sample, const REMOVES: bool>(
        &self,
        data: &Dataset<'_>,
        samples: &[S],
        first_lane: usize,
        width: usize,
        center: f64,
        table: &mut [S::Count],
    ) {
        assert_eq!(table.len(), self.n_cells * width);
        for (pass, starts) in self.lane_starts[first_lane..].chunks(LANES_PER_PASS).enumerate() {
            let codes = |sample: &S| {
                &data.packed[sample.row() * data.n_lanes + first_lane + pass * LANES_PER_PASS..][..starts.len()]
            };
            let mut add = |sample: &S, start: u32, code: u8| {
                let cell = (start as usize + usize::from(code)) * width;
                // SAFETY: this layout was made from `data`, whose codes are all below their
                // column's `n_codes` and lie in memory that it owns. So the cell is one of
                // `n_cells`, and `check` showed that the position is below `width`.
                sample.contribute(width, center, |position, amount| {
                    change::<_, REMOVES>(unsafe { table.get_unchecked_mut(cell + position) }, amount)
                });
            };
            let check = |sample: &S| sample.contribute(width, center, |position, _| assert!(position < width));
            let (fours, rest) = samples.as_chunks::<4>();
            let (start_pairs, odd_start) = starts.as_chunks::<2>();
            for (position, &four) in fours.iter().enumerate() {
                fours.get(position + 4).into_iter().flatten().for_each(|ahead| prefetch(codes(ahead)));
                four.iter().for_each(check);
                let rows = [codes(&four[0]), codes(&four[1]), codes(&four[2]), codes(&four[3])];
                for (pair, &starts) in start_pairs.iter().enumerate() {
                    // Eight addresses are worked out before any is written: see `BATCH`.
                    let codes = rows.map(|row| u16::from_le_bytes([row[2 * pair], row[2 * pair + 1]]));
                    for (sample, codes) in four.iter().zip(codes) {
                        add(sample, starts[0], codes as u8);
                        add(sample, starts[1], (codes >> 8) as u8);
                    }
                }
                if let &[start] = odd_start {
                    let codes = rows.map(|row| row[row.len() - 1]);
                    four.iter().zip(codes).for_each(|(sample, code)| add(sample, start, code));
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
fn change<C: Count, const REMOVES: bool>(sum: &mut C, amount: C) {
    *sum = if REMOVES { *sum - amount } else { *sum + amount };
}

#[inline(always)]
pub(super) fn prefetch(bytes: &[u8]) {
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

    /// Writes the code of each of `samples` to `codes`, which it returns. The loop does nothing
    /// else, so its cache misses overlap.
    #[inline(always)]
    pub(super) fn gather<'c, S: Sample>(self, samples: &[S], codes: &'c mut Vec<u32>) -> &'c mut [u32] {
        if codes.len() < samples.len() {
            codes.resize(samples.len(), 0);
        }
        let slots = codes.iter_mut().zip(samples);
        match self {
            Self::Bytes { codes, stride } => {
                slots.for_each(|(slot, sample)| *slot = codes[sample.row() * stride].into())
            }
            Self::Words(codes) => slots.for_each(|(slot, sample)| *slot = codes[sample.row()]),
        }
        &mut codes[..samples.len()]
    }

    /// Calls `visit` with each run of up to 64 samples, its position, and a bit for each sample
    /// that passes `test`, which is given its code and its row.
    #[inline(always)]
    pub(super) fn sift<S: Sample>(
        self,
        samples: &[S],
        test: impl Fn(usize, usize) -> bool,
        mut visit: impl FnMut(&[S], usize, u64),
    ) {
        for (index, run) in samples.chunks(64).enumerate() {
            let rows = run.iter().rev().map(S::row);
            let passed = match self {
                Self::Bytes { codes, stride } => {
                    rows.fold(0, |bits, row| 2 * bits + u64::from(test(codes[row * stride].into(), row)))
                }
                Self::Words(codes) => rows.fold(0, |bits, row| 2 * bits + u64::from(test(codes[row] as usize, row))),
            };
            visit(run, index * 64, passed);
        }
    }

    #[inline(always)]
    pub(super) fn code(self, row: usize) -> usize {
        match self {
            Self::Bytes { codes, stride } => codes[row * stride].into(),
            Self::Words(codes) => codes[row] as usize,
        }
    }
}

/// Calls `visit` with each sample and its code, a batch at a time.
#[inline(always)]
pub(super) fn for_each_coded<S: Sample>(samples: &[S], codes: &[u32], mut visit: impl FnMut(&S, usize)) {
    let ((sample_batches, samples), (code_batches, codes)) = (samples.as_chunks::<BATCH>(), codes.as_chunks::<BATCH>());
    for (&samples, &codes) in sample_batches.iter().zip(code_batches) {
        (0..BATCH).for_each(|index| visit(&samples[index], codes[index] as usize));
    }
    samples.iter().zip(codes).for_each(|(sample, &code)| visit(sample, code as usize));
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
    gathered: Vec<u32>,
}

impl<C: Count> Grouper<C> {
    /// The cells of the codes that `samples` hold, in order, after `merge` has mapped the codes.
    #[inline(always)]
    pub(super) fn group<S: Sample<Count = C>>(
        &mut self,
        view: CodeView<'_>,
        n_codes: usize,
        samples: &[S],
        width: usize,
        center: f64,
        merge: impl Fn(u32) -> u32,
    ) -> Groups<'_, C> {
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
        let gathered = view.gather(samples, &mut self.gathered);
        gathered.iter_mut().for_each(|code| *code = merge(*code));
        for_each_coded(samples, gathered, |sample, code| {
            let cell = &mut spread[code * width..][..width];
            sample.contribute(width, center, |position, amount| cell[position] += amount);
        });
        let (codes, mut n_groups) = (&mut self.codes[..most], 0);
        let mut list = |code: usize| (codes[n_groups], n_groups) = (code as u32, n_groups + 1);
        if n_words == 1 {
            for_each_bit(gathered.iter().fold(0, |bits, code| bits | 1 << (code % 64)), list);
        } else if n_words <= 16 * samples.len() {
            for_each_coded(samples, gathered, |_, code| present[code / 64] |= 1 << (code % 64));
            present
                .iter_mut()
                .enumerate()
                .for_each(|(word, bits)| for_each_bit(std::mem::take(bits), |bit| list(word * 64 + bit)));
        } else {
            gathered.sort_unstable();
            gathered.chunk_by(u32::eq).for_each(|run| list(run[0] as usize));
        }
        let (cells, codes) = (&mut self.cells[..n_groups * width], &self.codes[..n_groups]);
        for (cell, &code) in cells.chunks_exact_mut(width).zip(codes) {
            let source = &mut self.spread[code as usize * width..][..width];
            cell.copy_from_slice(source);
            source.fill(C::default());
        }
        Groups { cells, codes: Some(codes) }
    }

    /// One cell for all known values, and one for any missing. `total` is the node's cell.
    pub(super) fn known_and_missing<'g, S: Sample<Count = C>>(
        &'g mut self,
        view: CodeView<'_>,
        candidate: &Candidate<'_>,
        samples: &[S],
        total: &'g [C],
    ) -> Groups<'g, C> {
        if !candidate.has_missing {
            return Groups { cells: total, codes: Some(&[0]) };
        }
        let missing = candidate.n_known as u32;
        self.group(
            view,
            candidate.n_codes(),
            samples,
            total.len(),
            0.0,
            |code| if code == missing { missing } else { 0 },
        )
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
