//! The rows of opened bins, sorted by their exact numbers.
//!
//! A large noisy node often loses a few rows to each split, and the same bins are opened again
//! at every step. So the largest child inherits the sorted rows, less those that it lost.

use super::groups::CodeView;
use super::sample::Sample;
use super::tally::{TASK_ROWS, prefetch};
use crate::encode::Bins;
use crate::table::{for_each_bit, order_key};
use crate::{Job, Result, job};

/// A sample with the order key of its number.
#[derive(Clone, Copy)]
pub(super) struct Exact<S> {
    pub(super) key: u64,
    pub(super) sample: S,
}

/// All of a node's rows in one bin of one column.
pub(crate) struct SortedBin<S> {
    pub(super) candidate: usize,
    pub(super) bin: usize,
    pub(super) rows: Vec<Exact<S>>,
}

/// Buffers for sorting rows, and the result of the last sort.
#[derive(Default)]
pub(super) struct RowSorter<S> {
    /// An order key, a bin and a position in the node, which sort in that order.
    entries: Vec<u128>,
    rows: Vec<Exact<S>>,
}

fn bin_of(entry: u128) -> usize {
    (entry >> 32) as u32 as usize
}

impl<S: Sample> RowSorter<S> {
    /// Sorts the samples that lie in the wanted bins.
    pub(super) fn sort(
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
            // The numbers are read in a loop of their own, so that their cache misses overlap.
            for entry in entries {
                *entry |=
                    u128::from(order_key(bins.number(bin_of(*entry), samples[*entry as u32 as usize].row()))) << 64;
            }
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
        if entries.len() <= TASK_ROWS / 8 {
            entries.sort_unstable();
        } else {
            // Bins are already in order, so dealing rows to them leaves only short sorts.
            let mut by_bin = vec![Vec::new(); 256];
            entries.drain(..).for_each(|entry| by_bin[bin_of(entry)].push(entry));
            job::try_map(by_bin.iter_mut().filter(|bin| bin.len() > 1), |bin| {
                job.check().map(|()| bin.sort_unstable())
            })?;
            by_bin.into_iter().for_each(|bin| entries.extend(bin));
        }
        self.rows.clear();
        self.rows.extend(
            entries.iter().map(|&entry| Exact { key: (entry >> 64) as u64, sample: samples[entry as u32 as usize] }),
        );
        Ok(())
    }

    pub(super) fn rows(&self) -> &[Exact<S>] {
        &self.rows
    }

    /// The sorted rows of one of the wanted bins.
    pub(super) fn bin(&self, bin: usize) -> &[Exact<S>] {
        let [start, end] = [bin, bin + 1].map(|bin| self.entries.partition_point(|&entry| bin_of(entry) < bin));
        &self.rows[start..end]
    }
}

/// The largest number in `low_bin` and the smallest in `high_bin`; NaN for one with no samples.
pub(super) fn neighbours<S: Sample>(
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
