//! The rows of opened bins, sorted by their exact numbers.
//!
//! A large noisy node often loses a few rows to each split, and the same bins are opened again
//! at every step. So the largest child inherits the sorted rows, less those that it lost.

use super::dense::TASK_ROWS;
use super::sparse::CodeView;
use crate::encode::{Bins, ColumnId};
use crate::stats::Sample;
use crate::table::{for_each_bit, order_key};
use crate::vectors::prefetch;
use crate::{Job, Result, job};

/// Up to this many rows are sorted in one go.
const FEW_ROWS: usize = 100;
/// A whole column is put in order about this many rows at a time, so that few are copied at once.
const RUN_ROWS: usize = 8192;

/// A sample with the order key of its number.
#[derive(Clone, Copy)]
pub(crate) struct SortedRow<S> {
    pub(crate) key: u64,
    pub(crate) sample: S,
}

/// All of a node's rows in one bin of one column.
pub(crate) struct SortedBin<S> {
    pub(crate) column: ColumnId,
    pub(crate) bin: usize,
    pub(crate) rows: Vec<SortedRow<S>>,
}

/// Buffers for sorting rows, and the result of the last sort.
#[derive(Default)]
pub(crate) struct RowSorter<S> {
    /// An order key, a bin and a position in the node, which sort in that order.
    entries: Vec<u128>,
    spare: Vec<u128>,
    rows: Vec<SortedRow<S>>,
}

fn bin_of(entry: u128) -> usize {
    (entry >> 32) as u32 as usize
}

/// Completes entries that have a bin and a position. The loop does nothing else, so its cache misses overlap.
#[inline(always)]
fn read_keys<S: Sample>(entries: &mut [u128], bins: &Bins<'_>, samples: &[S]) {
    for entry in entries {
        *entry |= u128::from(order_key(bins.number(bin_of(*entry), samples[*entry as u32 as usize].row()))) << 64;
    }
}

/// Puts `n_items` items in the order of their groups. `ends` starts as a zero for each group.
#[inline(always)]
fn counting_sort(
    ends: &mut [u32],
    n_items: usize,
    group: impl Fn(usize) -> usize,
    mut place: impl FnMut(usize, usize),
) {
    let mut start = 0;
    (0..n_items).for_each(|item| ends[group(item)] += 1);
    ends.iter_mut().for_each(|count| start += std::mem::replace(count, start));
    for item in 0..n_items {
        let next = &mut ends[group(item)];
        place(item, std::mem::replace(next, *next + 1) as usize);
    }
}

/// A bin is narrow, so its numbers are spread about evenly, and bucketing them by value leaves
/// little to compare.
fn sort_bin(entries: &mut [u128]) {
    if entries.len() <= FEW_ROWS / 2 {
        return entries.sort_unstable();
    }
    let key = |entry: u128| (entry >> 64) as u64;
    let (low, high) =
        entries.iter().fold((u64::MAX, 0), |(low, high), &entry| (key(entry).min(low), key(entry).max(high)));
    let shift = (u64::BITS - (high - low).leading_zeros()).saturating_sub(entries.len().ilog2() + 1);
    let (unsorted, mut ends) = (entries.to_vec(), vec![0; ((high - low) >> shift) as usize + 1]);
    let group = |from: usize| ((key(unsorted[from]) - low) >> shift) as usize;
    counting_sort(&mut ends, unsorted.len(), group, |from, to| entries[to] = unsorted[from]);
    for position in 1..entries.len() {
        if entries[position] < entries[position - 1] {
            let group = ((key(entries[position]) - low) >> shift) as usize;
            entries[group.checked_sub(1).map_or(0, |before| ends[before]) as usize..ends[group] as usize]
                .sort_unstable();
        }
    }
}

impl<S: Sample> RowSorter<S> {
    /// Sorts the samples that lie in the wanted bins.
    pub(crate) fn sort(
        &mut self,
        view: CodeView<'_>,
        bins: &Bins<'_>,
        samples: &[S],
        wanted: &[bool; 256],
        job: &Job<'_>,
    ) -> Result<()> {
        let gather = |part: &[S], first: usize, entries: &mut Vec<u128>| {
            view.sift(
                part,
                |bin, _| wanted[bin % 256],
                |run, start, hits| {
                    for_each_bit(hits, |bit| {
                        prefetch(bins.place_of(run[bit].row()));
                        entries.push((view.code(run[bit].row()) as u128) << 32 | (first + start + bit) as u128)
                    });
                },
            );
            read_keys(entries, bins, samples);
        };
        let entries = &mut self.entries;
        entries.clear();
        if samples.len() <= TASK_ROWS {
            gather(samples, 0, entries);
        } else {
            let part = |(task, part)| {
                let mut entries = Vec::new();
                gather(part, task * TASK_ROWS, &mut entries);
                entries
            };
            job::map(samples.chunks(TASK_ROWS).enumerate(), part).into_iter().for_each(|part| entries.extend(part));
        }
        if entries.len() <= FEW_ROWS {
            entries.sort_unstable();
        } else {
            // Bins are already in order, so a counting sort by bin leaves only short sorts.
            self.spare.resize(entries.len(), 0);
            counting_sort(
                &mut [0; 256],
                entries.len(),
                |from| bin_of(entries[from]),
                |from, to| self.spare[to] = entries[from],
            );
            std::mem::swap(entries, &mut self.spare);
            self.sort_each_bin(job)?;
        }
        self.fetch(samples);
        Ok(())
    }

    fn sort_each_bin(&mut self, job: &Job<'_>) -> Result<()> {
        let is_large = self.entries.len() > TASK_ROWS / 8;
        let by_bin = self.entries.chunk_by_mut(|&a, &b| bin_of(a) == bin_of(b)).filter(|bin| bin.len() > 1);
        if is_large {
            return job::try_map(by_bin, |bin| job.check().map(|()| sort_bin(bin))).map(drop);
        }
        by_bin.for_each(sort_bin);
        Ok(())
    }

    fn fetch(&mut self, samples: &[S]) {
        let exact = |&entry: &u128| SortedRow { key: (entry >> 64) as u64, sample: samples[entry as u32 as usize] };
        self.rows.clear();
        if self.entries.len() > TASK_ROWS {
            self.rows = job::collect(self.entries.len(), |position| exact(&self.entries[position]));
        } else {
            self.rows.extend(self.entries.iter().map(exact));
        }
    }

    /// Calls `visit` with runs of the samples whose number is known, in order, and with the first
    /// row of the next run.
    pub(crate) fn for_each_run(
        &mut self,
        view: CodeView<'_>,
        bins: &Bins<'_>,
        samples: &[S],
        job: &Job<'_>,
        mut visit: impl FnMut(&[SortedRow<S>], Option<&SortedRow<S>>),
    ) -> Result<()> {
        let n_bins = bins.values.len();
        if samples.len() <= RUN_ROWS {
            self.sort(view, bins, samples, &std::array::from_fn(|bin| bin < n_bins), job)?;
            visit(&self.rows, None);
            return Ok(());
        }
        let codes = job::collect(samples.len(), |position| view.code(samples[position].row()) as u8);
        let (mut positions, mut start, mut held) = (vec![0; samples.len()], 0, None);
        let mut ends = [0; 256];
        counting_sort(&mut ends, codes.len(), |from| codes[from].into(), |from, to| positions[to] = from as u32);
        let ends = ends.map(|end| end as usize);
        while start < ends[n_bins - 1] {
            job.check()?;
            // The rows of one number are in order already, so a run may end among them.
            let mut end = (start + RUN_ROWS).min(ends[n_bins - 1]);
            let last_bin = ends.partition_point(|&other| other < end);
            end = if bins.is_mixed(last_bin) { ends[last_bin] } else { end };
            let entry = |&position: &u32| u128::from(codes[position as usize]) << 32 | u128::from(position);
            self.entries.clear();
            self.entries.extend(positions[start..end].iter().map(entry));
            read_keys(&mut self.entries, bins, samples);
            self.sort_each_bin(job)?;
            self.fetch(samples);
            let (rest, last) = (&self.rows[..end - start - 1], self.rows[end - start - 1]);
            visit(held.replace(last).as_slice(), self.rows.first());
            visit(rest, Some(&last));
            start = end;
        }
        visit(held.as_slice(), None);
        Ok(())
    }

    /// The sorted rows of one of the wanted bins.
    pub(crate) fn bin(&self, bin: usize) -> &[SortedRow<S>] {
        let [start, end] = [bin, bin + 1].map(|bin| self.entries.partition_point(|&entry| bin_of(entry) < bin));
        &self.rows[start..end]
    }
}

/// The largest number in `low_bin` and the smallest in `high_bin`; NaN for one with no samples.
pub(crate) fn neighbours<S: Sample>(
    view: CodeView<'_>,
    bins: &Bins<'_>,
    samples: &[S],
    low_bin: usize,
    high_bin: usize,
) -> (f64, f64) {
    let narrow = |samples: &[S]| {
        let (mut below, mut above) = (f64::NAN, f64::NAN);
        view.sift(
            samples,
            |bin, _| (bin == low_bin) | (bin == high_bin),
            |run, _, hits| {
                for_each_bit(hits, |bit| {
                    let (bin, row) = (view.code(run[bit].row()), run[bit].row());
                    let number = bins.number(bin, row);
                    (below, above) =
                        if bin == low_bin { (below.max(number), above) } else { (below, above.min(number)) };
                });
            },
        );
        (below, above)
    };
    if samples.len() <= TASK_ROWS {
        return narrow(samples);
    }
    job::map(samples.chunks(TASK_ROWS), narrow)
        .into_iter()
        .fold((f64::NAN, f64::NAN), |a, b| (a.0.max(b.0), a.1.min(b.1)))
}
