//! A training row as the grower carries it, and the sums that rows add up to.
//!
//! The sums of a bin are a short run of numbers: a weight for each class (a numeric target has one),
//! then any others that the target needs, of which the last is the size. They add, so the sums of one
//! side of a cut are those of its bins. Classes are renumbered in each node to those present, so a
//! node's cost follows its rows and not the number of classes.

use std::hint::select_unpredictable;

use smallvec::SmallVec;

use super::count::{Count, Weight};
use super::summary::Summary;
use crate::encode::Target;

pub(crate) trait Sample: Copy + Default + Send + Sync {
    /// If this is exact, a sample adds 1 to the count of its class and nothing else.
    type Count: Count;
    /// The number of sums after the classes' weights.
    const N_OTHER_SUMS: usize;
    /// Whether sums are measured from [`Sample::center`], so that those of two nodes do not add.
    const IS_CENTERED: bool = false;

    fn new(target: &Target, row: usize, amount: Weight) -> Self;
    fn row(&self) -> usize;
    fn amount(&self) -> Weight;
    /// The part of the sample that a blend sends down one branch.
    fn scaled(self, share: f64) -> Self;
    /// The sample's value, or its class as a number.
    fn value(&self) -> f64;
    /// Whether the squared error of [`Sample::value`] can stand for impurity at this node.
    fn values_are_ordered(summary: &Summary) -> bool;
    /// Calls `add` with the position of each sum that the sample adds to, and the amount.
    fn contribute(&self, width: usize, center: f64, add: impl FnMut(usize, Self::Count));
    /// Writes the sums of a whole node.
    fn write_total(summary: &Summary, sums: &mut [Self::Count]);
    /// Describes some of the samples of `parent`.
    fn summarize(samples: &[Self], parent: &Summary) -> Summary;

    /// The number of sums in a bin at a node with this summary.
    #[inline(always)]
    fn width(summary: &Summary) -> usize {
        match summary.counts.len() {
            // A few widths have code of their own, so counts are padded with classes that have no rows.
            n_classes @ 4..=16 if Self::Count::IS_EXACT => n_classes.next_power_of_two(),
            n_classes => n_classes + Self::N_OTHER_SUMS,
        }
    }
    /// The sample's class, numbered among those of its node.
    fn class_mut(&mut self) -> Option<&mut u32> {
        None
    }
    /// What a node's sums measure values from.
    fn center(_: &Summary) -> f64 {
        0.0
    }
    #[inline(always)]
    fn weight(&self) -> f64 {
        self.amount().weight
    }
    #[inline(always)]
    fn size(&self) -> f64 {
        self.amount().size
    }
    /// Adds the sample to one bin. A few sums are not indexed, so that they can stay in registers.
    #[inline(always)]
    fn add_to(&self, sums: &mut [Self::Count], center: f64) {
        let width = sums.len();
        self.contribute(width, center, |position, amount| match width {
            0..=4 => sums
                .iter_mut()
                .enumerate()
                .for_each(|(other, sum)| *sum += select_unpredictable(other == position, amount, Self::Count::NOTHING)),
            _ => sums[position] += amount,
        });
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

/// A histogram with bins of `new_width`, filled by `moves` from one position in a bin to another.
pub(crate) fn rearranged<A: Count, B: Count>(
    table: &[A],
    width: usize,
    moves: impl Iterator<Item = (usize, usize)>,
    new_width: usize,
) -> Vec<B> {
    let mut out = vec![B::default(); table.len() / width * new_width];
    // One position at a time, so that no address depends on a load.
    for (from, to) in moves {
        out.chunks_exact_mut(new_width)
            .zip(table.chunks_exact(width))
            .for_each(|(out, sums)| out[to] = B::of(sums[from].into()));
    }
    out
}

/// The position of each of the sums of `child` among those of `parent`, which has all of its classes.
pub(crate) fn positions_in<S: Sample>(parent: &Summary, child: &Summary) -> impl Iterator<Item = usize> {
    let position = |&(class, _): &(u32, f64)| parent.counts.partition_point(|&(other, _)| other < class);
    child.counts.iter().map(position).chain((parent.counts.len()..).take(S::N_OTHER_SUMS))
}

/// A histogram with its classes renumbered from those of `parent` to those of `child`.
pub(crate) fn renumber_table<S: Sample>(table: Vec<S::Count>, parent: &Summary, child: &Summary) -> Vec<S::Count> {
    if child.counts.len() == parent.counts.len() {
        return table;
    }
    rearranged(&table, S::width(parent), positions_in::<S>(parent, child).zip(0..), S::width(child))
}
