//! Adds samples up for each bin or category.
//!
//! A large node fills a *histogram* for all columns in one pass over its packed rows. Tables
//! add and, for whole counts, subtract: the largest child inherits its parent's. A small node
//! counts one column at a time, in `sparse`.

#[cfg(target_arch = "x86_64")]
use super::avx2::VectorCounter;
use super::sparse::{CodeView, for_each_coded};
use crate::encode::{Codes, ColumnId, EncodedFeatures};
use crate::job;
use crate::stats::{Count, Sample, Summary};
use crate::vectors::{prefetch, with_avx2};

/// Rows in one task. It is fixed, so that float sums have one order at any thread count.
pub(crate) const TASK_ROWS: usize = 1 << 15;
/// A column with more codes than this stays out of the table.
const MAX_TABLED_CODES: usize = 2048;
const MAX_TABLE_COUNTS: usize = 1 << 22;
/// Columns counted in one pass, so that their bins stay in the nearest caches.
const LANES_PER_PASS: usize = 64;

/// Whether sorting a column's rows costs less than its counts do, `width` for each code present.
#[inline]
pub(crate) fn sorting_pays(n_rows: usize, n_counts: usize, width: usize) -> bool {
    n_counts.min(n_rows * width) > 12 * n_rows
}

/// Where each column's bins lie in a histogram.
pub(crate) struct HistogramLayout<'d> {
    /// Counting trusts that every code has a bin, so it reads only the columns that were laid out.
    data: &'d EncodedFeatures<'d>,
    /// For each column, the position of its first bin, if it is in the table.
    starts: Vec<Option<usize>>,
    lane_starts: Vec<u32>,
    n_bins: usize,
    n_columns: usize,
    #[cfg(target_arch = "x86_64")]
    vector_counter: Option<VectorCounter>,
}

impl<'d> HistogramLayout<'d> {
    pub(crate) fn new(data: &'d EncodedFeatures<'d>, takes_all: bool) -> Self {
        let (mut starts, mut lanes, mut n_bins) = (vec![None; data.columns.len()], Vec::new(), 0);
        let mut tabled: Vec<_> = data
            .columns
            .iter()
            .zip(&mut starts)
            .filter(|(c, _)| takes_all || c.n_codes() <= MAX_TABLED_CODES)
            .collect();
        tabled.sort_by_key(|(column, _)| column.lane.unwrap_or(usize::MAX));
        let n_columns = tabled.len();
        for (column, start) in tabled {
            *start = Some(n_bins);
            lanes.extend(column.lane.map(|_| (n_bins, column.n_codes())));
            n_bins += column.n_codes();
        }
        Self {
            data,
            starts,
            lane_starts: lanes.iter().map(|&(start, _)| start as u32).collect(),
            n_bins,
            n_columns,
            #[cfg(target_arch = "x86_64")]
            vector_counter: VectorCounter::new(lanes.into_iter()),
        }
    }

    /// The bins of one column in `table`, if it has them. Each has `width` sums.
    #[inline(always)]
    pub(crate) fn column<'t, C>(&self, table: &'t [C], id: ColumnId, width: usize) -> Option<&'t [C]> {
        self.starts[id.index()].map(|start| &table[start * width..][..self.data[id].n_codes() * width])
    }

    /// Whether a table costs less than groups for a node of `n_rows` samples.
    #[inline]
    pub(crate) fn pays<S: Sample>(&self, n_rows: usize, width: usize) -> bool {
        let bins_per_row = self.n_columns * if S::Count::IS_EXACT { 5 } else { 3 };
        n_rows > 6
            && n_rows * bins_per_row > self.n_bins
            && self.n_bins * width <= MAX_TABLE_COUNTS
            && !sorting_pays(n_rows * self.n_columns, self.n_bins * width, width)
    }

    /// The number of rows that cost as much to count as a table has counts.
    #[inline]
    pub(crate) fn rows_per_table(&self, width: usize) -> usize {
        self.n_bins * width / self.n_columns.max(1)
    }

    /// The histogram of `samples`, in the memory of `table`. `summary` is their node's.
    pub(crate) fn count<S: Sample>(&self, samples: &[S], summary: &Summary, mut table: Vec<S::Count>) -> Vec<S::Count> {
        let width = S::width(summary);
        // Whole counts add in any order, so even a modest data set's root may be divided.
        let usual = if S::Count::IS_EXACT { (self.data.n_rows / 3).clamp(TASK_ROWS / 8, TASK_ROWS) } else { TASK_ROWS };
        // Each task fills a table of its own, so it must have enough rows to pay for that.
        let task_rows = (usual * 20 / self.n_columns.clamp(20, 400)).max(8 * self.rows_per_table(width));
        if samples.len() > task_rows {
            let (early, late) = samples.split_at(samples.len() / 2);
            let (mut table, other) =
                job::join(|| self.count(early, summary, table), || self.count(late, summary, Vec::new()));
            table.iter_mut().zip(other).for_each(|(sum, more)| *sum += more);
            return table;
        }
        table.clear();
        table.resize(self.n_bins * width, S::Count::default());
        self.update::<S, false>(samples, summary, &mut table);
        table
    }

    /// Adds `samples` to `table`, or takes them away.
    pub(crate) fn update<S: Sample, const REMOVES: bool>(
        &self,

        samples: &[S],
        summary: &Summary,
        table: &mut [S::Count],
    ) {
        let (width, center) = (S::width(summary), S::center(summary));
        match width {
            2 => self.update_lanes::<S, REMOVES>(samples, 2, center, table),
            3 => self.update_lanes::<S, REMOVES>(samples, 3, center, table),
            // A regression bin is one wide vector.
            4 if !S::Count::IS_EXACT => with_avx2(
                #[inline(always)]
                || self.update_lanes::<S, REMOVES>(samples, 4, center, table),
            ),
            _ => self.update_lanes::<S, REMOVES>(samples, width, center, table),
        }
        for (column, start) in self.data.columns.iter().zip(&self.starts).filter(|_| self.n_columns > self.data.n_lanes)
        {
            let (Codes::Wide(codes), Some(start)) = (&column.codes, start) else { continue };
            let mut gathered = Vec::new();
            for samples in samples.chunks(1024) {
                for_each_coded(
                    samples,
                    CodeView::Words(codes).gather(samples, &mut gathered),
                    #[inline(always)]
                    |sample, code| {
                        let sums = &mut table[(start + code) * width..][..width];
                        sample.contribute(width, center, |position, amount| {
                            change::<_, REMOVES>(&mut sums[position], amount)
                        });
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn update_lanes<S: Sample, const REMOVES: bool>(
        &self,

        samples: &[S],
        width: usize,
        center: f64,
        table: &mut [S::Count],
    ) {
        // Runs are short enough for their rows to stay in cache from one pass to the next.
        for run in samples.chunks(4 * 255) {
            #[cfg(target_arch = "x86_64")]
            let first_lane = match &self.vector_counter {
                Some(counter) if S::Count::IS_EXACT => {
                    counter.count(self.data, run, width, table, change::<_, REMOVES>)
                }
                _ => 0,
            };
            #[cfg(not(target_arch = "x86_64"))]
            let first_lane = 0;
            self.update_rest::<S, REMOVES>(run, first_lane, width, center, table);
        }
    }

    #[inline(always)]
    fn update_rest<S: Sample, const REMOVES: bool>(
        &self,

        samples: &[S],
        first_lane: usize,
        width: usize,
        center: f64,
        table: &mut [S::Count],
    ) {
        assert_eq!(table.len(), self.n_bins * width);
        for (pass, starts) in self.lane_starts[first_lane..].chunks(LANES_PER_PASS).enumerate() {
            let codes = |sample: &S| {
                &self.data.packed[sample.row() * self.data.n_lanes + first_lane + pass * LANES_PER_PASS..]
                    [..starts.len()]
            };
            let mut add = |sample: &S, start: u32, code: u8| {
                let sums = (start as usize + usize::from(code)) * width;
                sample.contribute(
                    width,
                    center,
                    #[inline(always)]
                    |position, amount| {
                        // SAFETY: this layout was made from `self.data`, whose codes are all below their
                        // column's `n_codes` and lie in memory that it owns. So the bin is one of
                        // `n_bins`, and `check` showed that the position is below `width`.
                        change::<_, REMOVES>(unsafe { table.get_unchecked_mut(sums + position) }, amount);
                    },
                );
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
