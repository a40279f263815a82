//! Reads one column at a node, and adds its samples up for each code present.

use crate::encode::{Codes, EncodedColumn, EncodedFeatures};
use crate::stats::{Count, Sample};
use crate::table::{BATCH, for_each_bit};

/// Up to this many rows, a node's packed rows stay in cache from one use to the next.
const CACHED_ROWS: usize = 6000;

/// One column's codes, from whichever copy suits a node of some size.
#[derive(Clone, Copy)]
pub(crate) enum CodeView<'d> {
    Bytes { codes: &'d [u8], stride: usize },
    Words(&'d [u32]),
}

impl<'d> CodeView<'d> {
    /// The number of distinct codes of known values among `samples`, in a column of bins.
    pub(crate) fn count_known<S: Sample>(self, column: &EncodedColumn<'_>, samples: &[S]) -> usize {
        let mut is_present = [false; 256];
        samples.iter().for_each(|sample| is_present[self.code(sample.row())] = true);
        is_present[..column.n_known].iter().filter(|&&is_present| is_present).count()
    }

    #[inline]
    pub(crate) fn new(data: &'d EncodedFeatures<'_>, column: &'d EncodedColumn<'_>, n_rows: usize) -> Self {
        match (&column.codes, column.lane) {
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
    pub(crate) fn gather<'c, S: Sample>(self, samples: &[S], codes: &'c mut Vec<u32>) -> &'c mut [u32] {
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
    pub(crate) fn sift<S: Sample>(
        self,
        samples: &[S],
        test: impl Fn(usize, usize) -> bool,
        mut visit: impl FnMut(&[S], usize, u64),
    ) {
        for (index, run) in samples.chunks(64).enumerate() {
            let mut passed = 0;
            match self {
                Self::Bytes { codes, stride } => {
                    for row in run.iter().rev().map(S::row) {
                        passed = 2 * passed + u64::from(test(codes[row * stride].into(), row));
                    }
                }
                Self::Words(codes) => {
                    for row in run.iter().rev().map(S::row) {
                        passed = 2 * passed + u64::from(test(codes[row] as usize, row));
                    }
                }
            }
            visit(run, index * 64, passed);
        }
    }

    #[inline(always)]
    pub(crate) fn code(self, row: usize) -> usize {
        match self {
            Self::Bytes { codes, stride } => codes[row * stride].into(),
            Self::Words(codes) => codes[row] as usize,
        }
    }
}

/// Calls `visit` with each sample and its code, a batch at a time.
#[inline(always)]
pub(crate) fn for_each_coded<S: Sample>(samples: &[S], codes: &[u32], mut visit: impl FnMut(&S, usize)) {
    let ((sample_batches, samples), (code_batches, codes)) = (samples.as_chunks::<BATCH>(), codes.as_chunks::<BATCH>());
    for (&samples, &codes) in sample_batches.iter().zip(code_batches) {
        (0..BATCH).for_each(|index| visit(&samples[index], codes[index] as usize));
    }
    samples.iter().zip(codes).for_each(|(sample, &code)| visit(sample, code as usize));
}

/// Buffers for the groups of one column at a time.
#[derive(Default)]
pub(crate) struct Grouper<C> {
    /// Sums for every code; all zero between calls.
    spread: Vec<C>,
    /// A bit for every code; all zero between calls.
    present: Vec<u64>,
    bin_sums: Vec<C>,
    codes: Vec<u32>,
    gathered: Vec<u32>,
}

impl<C: Count> Grouper<C> {
    /// The sums of the codes that `samples` hold, in order, after `merge` has mapped the codes.
    #[inline(always)]
    pub(crate) fn group<S: Sample<Count = C>>(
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
        if self.bin_sums.len() < most * width || self.codes.len() < most {
            self.bin_sums.resize(self.bin_sums.len().max(most * width), C::default());
            self.codes.resize(self.codes.len().max(most), 0);
        }
        let (spread, present) = (&mut self.spread[..], &mut self.present[..n_words]);
        let gathered = view.gather(samples, &mut self.gathered);
        gathered.iter_mut().for_each(|code| *code = merge(*code));
        for_each_coded(
            samples,
            gathered,
            #[inline(always)]
            |sample, code| {
                let sums = &mut spread[code * width..][..width];
                sample.contribute(width, center, |position, amount| sums[position] += amount);
            },
        );
        let (codes, mut n_groups) = (&mut self.codes[..most], 0);
        let mut list = |code: usize| (codes[n_groups], n_groups) = (code as u32, n_groups + 1);
        if n_words == 1 {
            for_each_bit(gathered.iter().fold(0, |bits, code| bits | 1 << (code % 64)), list);
        } else if n_words <= 16 * samples.len() {
            for_each_coded(
                samples,
                gathered,
                #[inline(always)]
                |_, code| present[code / 64] |= 1 << (code % 64),
            );
            present
                .iter_mut()
                .enumerate()
                .for_each(|(word, bits)| for_each_bit(std::mem::take(bits), |bit| list(word * 64 + bit)));
        } else {
            gathered.sort_unstable();
            gathered.chunk_by(u32::eq).for_each(|run| list(run[0] as usize));
        }
        let (bin_sums, codes) = (&mut self.bin_sums[..n_groups * width], &self.codes[..n_groups]);
        for (sums, &code) in bin_sums.chunks_exact_mut(width).zip(codes) {
            let source = &mut self.spread[code as usize * width..][..width];
            sums.copy_from_slice(source);
            source.fill(C::default());
        }
        Groups { bin_sums, codes: Some(codes) }
    }

    /// One bin for all known values, and one for any missing. `total` is the node's sums.
    pub(crate) fn known_and_missing<'g, S: Sample<Count = C>>(
        &'g mut self,
        view: CodeView<'_>,
        column: &EncodedColumn<'_>,
        samples: &[S],
        total: &'g [C],
    ) -> Groups<'g, C> {
        if !column.has_missing {
            return Groups { bin_sums: total, codes: Some(&[0]) };
        }
        let missing = column.n_known as u32;
        self.group(view, column.n_codes(), samples, total.len(), 0.0, |code| if code == missing { missing } else { 0 })
    }
}

/// One column's sums at a node, in the order of their codes.
#[derive(Clone, Copy)]
pub(crate) struct Groups<'g, C> {
    pub(crate) bin_sums: &'g [C],
    /// The code of each bin; `None` if there is a bin, perhaps empty, for every code.
    pub(crate) codes: Option<&'g [u32]>,
}

impl<C> Groups<'_, C> {
    #[inline(always)]
    pub(crate) fn code(&self, group: usize) -> usize {
        self.codes.map_or(group, |codes| codes[group] as usize)
    }
}
