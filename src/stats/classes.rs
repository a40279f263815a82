//! Rows that count once, for classes.

use smallvec::{SmallVec, smallvec};

use super::sample::Sample;
use super::summary::Summary;
use crate::Result;
use crate::split::{ScoredSplit, Search, Workspace};
use crate::table::BATCH;

/// A row that counts once. Its cell has one count for each class.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plain {
    pub(crate) row: u32,
    pub(crate) class: u32,
}

impl Sample for Plain {
    type Count = u32;

    #[inline(always)]
    fn row(&self) -> usize {
        self.row as usize
    }
    #[inline(always)]
    fn weight(&self) -> f64 {
        1.0
    }
    #[inline(always)]
    fn value(&self) -> f64 {
        self.class.into()
    }
    #[inline(always)]
    fn size(&self) -> f64 {
        1.0
    }
    #[inline(always)]
    fn class_mut(&mut self) -> Option<&mut u32> {
        Some(&mut self.class)
    }
    fn scaled(self, _: f64) -> Self {
        unreachable!("rows that may be blended are weighted")
    }
    /// A few widths have code of their own, so cells are padded with classes that have no rows.
    #[inline(always)]
    fn width(summary: &Summary) -> usize {
        match summary.counts.len() {
            n_classes @ 4..=16 => n_classes.next_power_of_two(),
            n_classes => n_classes,
        }
    }
    #[inline(always)]
    fn contribute(&self, _: usize, _: f64, mut add: impl FnMut(usize, u32)) {
        add(self.class as usize, 1);
    }
    #[inline]
    fn write_total(summary: &Summary, cell: &mut [u32]) {
        cell.iter_mut().zip(&summary.counts).for_each(|(count, &(_, weight))| *count = weight as u32);
    }
    #[inline]
    fn summarize(samples: &[Self], parent: &Summary) -> Summary {
        let size = samples.len() as f64;
        if parent.counts.len() > 4 {
            let mut counts: SmallVec<[u32; 32]> = smallvec![0; parent.counts.len()];
            let ((batches, rest), counts) = (samples.as_chunks::<BATCH>(), &mut counts[..]);
            for batch in batches {
                batch.map(|sample| sample.class).into_iter().for_each(|class| counts[class as usize] += 1);
            }
            rest.iter().for_each(|sample| counts[sample.class as usize] += 1);
            return Summary::of_classes(parent, counts.iter().map(|&count| count.into()), size);
        }
        // Sums of bits are vectorised, where counters would make a chain of dependent stores.
        let add = |[odd, high, both]: [u32; 3], &Self { class, .. }: &Self| {
            [odd + (class & 1), high + (class >> 1), both + (class & class >> 1)]
        };
        let [odd, high, both] = samples.iter().fold([0; 3], add);
        let counts = [samples.len() as u32 + both - odd - high, odd - both, high - both, both];
        Summary::of_classes(parent, counts.into_iter().map(f64::from), size)
    }
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn as_plain<'s>(samples: &'s [Self], table: &'s mut [u32]) -> Option<(&'s [Self], &'s mut [u32])> {
        Some((samples, table))
    }
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<ScoredSplit>) -> Result<()> {
        match Self::width(search.summary) {
            2 => search.by_classes::<[u32; 2]>(space, found),
            3 => search.by_classes::<[u32; 3]>(space, found),
            4 => search.by_classes::<[u32; 4]>(space, found),
            8 => search.by_classes::<[u32; 8]>(space, found),
            16 => search.by_classes::<[u32; 16]>(space, found),
            _ => search.by_classes::<SmallVec<[u32; 32]>>(space, found),
        }
    }
}
