//! A training row as the grower carries it, and the sums that describe a set of them.
//!
//! A *cell* is the sums of some samples, as a short run of counts. Cells add, so the cell of one
//! side of a cut is the sum of its bins' cells. Classes are renumbered in each node to those
//! present, so a node's cost follows its rows and not the number of classes.

use std::hint::select_unpredictable;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use smallvec::{SmallVec, smallvec};

use super::ideal::Ideal;
use super::logs::Logs;
use super::search::{Scored, Search, Workspace};
use crate::Result;

/// One sum in a cell.
pub(crate) trait Count:
    Copy + Default + PartialOrd + Add<Output = Self> + Sub<Output = Self> + AddAssign + SubAssign + Into<f64> + Send + Sync
{
    /// Whether subtraction undoes addition.
    const IS_EXACT: bool;
    /// The zero whose addition the compiler may drop.
    const NOTHING: Self;
    /// `self - part`, which rounding must not take below zero.
    fn without(self, part: Self) -> Self;
    fn x_log_x(self, logs: Logs) -> f64;
    /// The sum of `n` counts, and the sum of their squares.
    fn sum_and_squares(n: usize, count: impl Fn(usize) -> Self) -> (f64, f64);
}

impl Count for u32 {
    const IS_EXACT: bool = true;
    const NOTHING: Self = 0;
    #[inline(always)]
    fn without(self, part: Self) -> Self {
        self - part
    }
    #[inline(always)]
    fn x_log_x(self, logs: Logs) -> f64 {
        logs.of_whole(self)
    }
    #[inline(always)]
    fn sum_and_squares(n: usize, count: impl Fn(usize) -> Self) -> (f64, f64) {
        let (sum, squares) =
            (0..n).map(count).fold((0, 0), |(sum, squares), c| (sum + c, squares + u64::from(c) * u64::from(c)));
        (f64::from(sum), squares as i64 as f64)
    }
}

impl Count for f64 {
    const IS_EXACT: bool = false;
    const NOTHING: Self = -0.0;
    #[inline(always)]
    fn without(self, part: Self) -> Self {
        if self > part { self - part } else { 0.0 }
    }
    #[inline(always)]
    fn x_log_x(self, logs: Logs) -> f64 {
        logs.of(self)
    }
    #[inline(always)]
    fn sum_and_squares(n: usize, count: impl Fn(usize) -> Self) -> (f64, f64) {
        (1..n).map(&count).fold((count(0), count(0) * count(0)), |(sum, squares), c| (sum + c, squares + c * c))
    }
}

/// What is known of a node before it is split.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Summary {
    /// Each class present, by its position among all classes, with its weight. In regression,
    /// one class holds all the weight.
    pub(crate) counts: SmallVec<[(u32, f64); 4]>,
    /// The number of rows, as size limits count them.
    pub(crate) size: f64,
    pub(crate) spread: Option<Spread>,
}

/// A regression node's values.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Spread {
    pub(crate) mean: f64,
    /// The weighted sum of deviations from the mean, which rounding keeps from being zero.
    pub(crate) residue: f64,
    pub(crate) squared_error: f64,
    pub(crate) least_weight: f64,
}

impl Summary {
    #[inline]
    pub(crate) fn weight(&self) -> f64 {
        self.counts.iter().map(|(_, weight)| weight).sum()
    }

    #[inline]
    pub(crate) fn is_pure(&self) -> bool {
        self.spread.map_or(self.counts.len() < 2, |spread| spread.squared_error == 0.0)
    }

    /// What cells measure values from. Deviations keep their precision where raw sums would not.
    #[inline]
    pub(crate) fn center(&self) -> f64 {
        self.spread.map_or(0.0, |spread| spread.mean)
    }

    /// The classes of `parent` that have some weight here.
    #[inline]
    fn of_classes(parent: &Self, weights: impl Iterator<Item = f64>, size: f64) -> Self {
        let mut counts = SmallVec::new();
        for (&(class, _), weight) in parent.counts.iter().zip(weights).filter(|&(_, weight)| weight > 0.0) {
            counts.push((class, weight));
        }
        Self { counts, size, spread: None }
    }
}

pub(crate) trait Sample: Copy + Default + Send + Sync {
    type Count: Count;

    fn row(&self) -> usize;
    fn weight(&self) -> f64;
    /// The sample's value, or its class as a number.
    fn value(&self) -> f64;
    /// The number of rows that the sample counts as in size limits.
    fn size(&self) -> f64;
    /// The sample's class, numbered among those of its node.
    fn class_mut(&mut self) -> Option<&mut u32>;
    /// The part of the sample that a blend sends down one branch.
    fn scaled(self, share: f64) -> Self;
    /// The number of counts in a cell at a node with this summary.
    fn width(summary: &Summary) -> usize;
    /// Calls `add` with each position in a cell that the sample adds to, and the amount.
    fn contribute(&self, width: usize, center: f64, add: impl FnMut(usize, Self::Count));
    /// Adds the sample to one cell. A short cell is not indexed, so that it can stay in registers.
    #[inline(always)]
    fn add_to(&self, cell: &mut [Self::Count], center: f64) {
        let width = cell.len();
        self.contribute(width, center, |position, amount| match width {
            0..=4 => cell
                .iter_mut()
                .enumerate()
                .for_each(|(other, sum)| *sum += select_unpredictable(other == position, amount, Self::Count::NOTHING)),
            _ => cell[position] += amount,
        });
    }
    /// Writes the cell of a whole node.
    fn write_total(summary: &Summary, cell: &mut [Self::Count]);
    /// Describes some of the samples of `parent`.
    fn summarize(samples: &[Self], parent: &Summary) -> Summary;
    /// The same samples and table, if the samples are plain.
    #[cfg(target_arch = "x86_64")]
    fn as_plain<'s>(_: &'s [Self], _: &'s mut [Self::Count]) -> Option<(&'s [Plain], &'s mut [u32])> {
        None
    }
    /// The best split that any column could make of these samples, if that is quick to find.
    fn ideal(_: &[Self], _: &Summary) -> Option<Ideal> {
        None
    }
    /// Runs `search` with the measure that fits this kind of sample and the node.
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<Scored>) -> Result<()>;
}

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
            samples.iter().for_each(|sample| counts[sample.class as usize] += 1);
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
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<Scored>) -> Result<()> {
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

/// A row with a weight. Its cell has one weight for each class, then the size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weighted {
    pub(crate) row: u32,
    pub(crate) class: u32,
    pub(crate) weight: f64,
    pub(crate) size: f64,
}

/// Blending never takes a weight to zero, which would make a present class look absent.
fn part_of(whole: f64, share: f64) -> f64 {
    (whole * share).max(1e-290)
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
        let (mut weights, mut size): (SmallVec<[f64; 32]>, _) = (smallvec![0.0; parent.counts.len()], 0.0);
        for sample in samples {
            weights[sample.class as usize] += sample.weight;
            size += sample.size;
        }
        Summary::of_classes(parent, weights.iter().copied(), size)
    }
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<Scored>) -> Result<()> {
        match (&search.context.rules.criterion, Self::width(search.summary)) {
            (crate::Criterion::Custom(impurity), _) => search.by_function(&**impurity, space, found),
            (_, 3) => search.by_classes::<[f64; 3]>(space, found),
            _ => search.by_classes::<SmallVec<[f64; 32]>>(space, found),
        }
    }
}

/// A row with a value. Its cell has the weight, the sum of deviations, the sum of the positive
/// ones alone, and the size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measured {
    pub(crate) row: u32,
    pub(crate) value: f64,
    pub(crate) weight: f64,
    pub(crate) size: f64,
}

impl Sample for Measured {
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
        self.value
    }
    #[inline(always)]
    fn size(&self) -> f64 {
        self.size
    }
    #[inline(always)]
    fn class_mut(&mut self) -> Option<&mut u32> {
        None
    }
    fn scaled(self, share: f64) -> Self {
        Self { weight: part_of(self.weight, share), size: part_of(self.size, share), ..self }
    }
    #[inline(always)]
    fn width(_: &Summary) -> usize {
        4
    }
    #[inline(always)]
    fn contribute(&self, _: usize, center: f64, mut add: impl FnMut(usize, f64)) {
        let deviation = self.weight * (self.value - center);
        add(0, self.weight);
        add(1, deviation);
        add(2, if deviation > 0.0 { deviation } else { 0.0 });
        add(3, self.size);
    }
    fn write_total(summary: &Summary, cell: &mut [f64]) {
        cell.copy_from_slice(&[summary.weight(), summary.spread.unwrap_or_default().residue, 0.0, summary.size]);
    }
    fn summarize(samples: &[Self], _: &Summary) -> Summary {
        // Measuring from one of the values makes the mean of equal values exact.
        let origin = samples.first().map_or(0.0, |sample| sample.value);
        let (mut weight, mut size, mut sum, mut least_weight) = (0.0, 0.0, 0.0, f64::INFINITY);
        for sample in samples {
            (weight, size, sum) =
                (weight + sample.weight, size + sample.size, sum + sample.weight * (sample.value - origin));
            least_weight = if sample.weight < least_weight { sample.weight } else { least_weight };
        }
        let mut spread = Spread { mean: origin + sum / weight, least_weight, ..Spread::default() };
        for sample in samples {
            let deviation = sample.value - spread.mean;
            spread.residue += sample.weight * deviation;
            spread.squared_error += sample.weight * deviation * deviation;
        }
        Summary { counts: smallvec![(0, weight)], size, spread: Some(spread) }
    }
    fn ideal(samples: &[Self], summary: &Summary) -> Option<Ideal> {
        Ideal::of(samples, summary)
    }
    fn search(search: &Search<'_, Self>, space: &mut Workspace<Self>, found: &mut Vec<Scored>) -> Result<()> {
        search.by_variance(space, found)
    }
}

/// Renumbers the classes of `samples` from those of `parent` to those of `child`.
#[inline]
pub(crate) fn renumber<S: Sample>(samples: &mut [S], parent: &Summary, child: &Summary) {
    if child.counts.len() == parent.counts.len() {
        return;
    }
    let mut present = child.counts.iter().map(|&(class, _)| class).peekable();
    let mut next = 0;
    let number = |&(class, _): &(u32, f64)| {
        let number = next;
        next += u32::from(present.next_if_eq(&class).is_some());
        number
    };
    let numbers: SmallVec<[u32; 32]> = parent.counts.iter().map(number).collect();
    samples.iter_mut().filter_map(S::class_mut).for_each(|class| *class = numbers[*class as usize]);
}

/// A table of exact counts, with its classes renumbered from those of `parent` to those of `child`.
pub(crate) fn renumber_table<S: Sample>(table: Vec<S::Count>, parent: &Summary, child: &Summary) -> Vec<S::Count> {
    if child.counts.len() == parent.counts.len() {
        return table;
    }
    let position = |&(class, _): &(u32, f64)| parent.counts.partition_point(|&(other, _)| other < class);
    let (positions, cells): (SmallVec<[usize; 32]>, _) =
        (child.counts.iter().map(position).collect(), table.chunks_exact(S::width(parent)));
    let mut narrow = vec![S::Count::default(); cells.len() * S::width(child)];
    for (out, cell) in narrow.chunks_exact_mut(S::width(child)).zip(cells) {
        out.iter_mut().zip(&positions).for_each(|(count, &position)| *count = cell[position]);
    }
    narrow
}
