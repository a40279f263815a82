//! Rows with weights, for classes.

use smallvec::{SmallVec, smallvec};

use super::sample::{Sample, part_of};
use super::summary::Summary;
use crate::Result;
use crate::split::{ScoredSplit, Search, Workspace};

/// A row with a weight. Its cell has one weight for each class, then the size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weighted {
    pub(crate) row: u32,
    pub(crate) class: u32,
    pub(crate) weight: f64,
    pub(crate) size: f64,
}

impl Sample for Weighted {
    type Count = f64;

    #[inline(always)]
    fn row(&self) -> usize {
        self.row as usize
    }
    #[inline(always)]
    fn weight(&self) -> f64 {
        self.weight
    }
    #[inline(always)]
    fn value(&self) -> f64 {
        self.class.into()
    }
    #[inline(always)]
    fn size(&self) -> f64 {
        self.size
    }
    #[inline(always)]
    fn class_mut(&mut self) -> Option<&mut u32> {
        Some(&mut self.class)
    }
    fn scaled(self, share: f64) -> Self {
        Self { weight: part_of(self.weight, share), size: part_of(self.size, share), ..self }
    }
    #[inline(always)]
    fn width(summary: &Summary) -> usize {
        summary.counts.len() + 1
    }
    #[inline(always)]
    fn contribute(&self, width: usize, _: f64, mut add: impl FnMut(usize, f64)) {
        add(self.class as usize, self.weight);
        add(width - 1, self.size);
    }
    fn write_total(summary: &Summary, cell: &mut [f64]) {
        let sums = summary.counts.iter().map(|&(_, weight)| weight).chain([summary.size]);
        cell.iter_mut().zip(sums).for_each(|(count, sum)| *count = sum);
    }
    fn summarize(samples: &[Self], parent: &Summary) -> Summary {
        if parent.counts.len() == 2 {
            // Two sums stay in registers, where indexed ones would make a chain of dependent stores.
            let mut cell = [0.0; 3];
            samples.iter().for_each(|sample| sample.add_to(&mut cell, 0.0));
            return Summary::of_classes(parent, cell.into_iter(), cell[2]);
        }
        let (mut weights, mut size): (SmallVec<[f64; 32]>, _) = (smallvec![0.0; parent.counts.len()], 0.0);
        for sample in samples {
            weights[sample.class as usize] += sample.weight;
            size += sample.size;
        }
        Summary::of_classes(parent, weights.iter().copied(), size)
    }
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<ScoredSplit>) -> Result<()> {
        match (&search.context.settings.criterion, Self::width(search.summary)) {
            (crate::Criterion::Custom(impurity), _) => search.by_function(&**impurity, space, found),
            (_, 3) => search.by_classes::<[f64; 3]>(space, found),
            _ => search.by_classes::<SmallVec<[f64; 32]>>(space, found),
        }
    }
}
