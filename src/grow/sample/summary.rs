//! What is known of a node's rows, and the numbering of the classes among them.

use smallvec::SmallVec;

use super::Sample;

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
    pub(super) fn of_classes(parent: &Self, weights: impl Iterator<Item = f64>, size: f64) -> Self {
        let mut counts = SmallVec::new();
        for (&(class, _), weight) in parent.counts.iter().zip(weights).filter(|&(_, weight)| weight > 0.0) {
            counts.push((class, weight));
        }
        Self { counts, size, spread: None }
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
    let (wide, narrow) = (S::width(parent), S::width(child));
    let mut renumbered = vec![S::Count::default(); table.len() / wide * narrow];
    let position = |&(class, _): &(u32, f64)| parent.counts.partition_point(|&(other, _)| other < class);
    // One class at a time, so that no address depends on a load.
    for (to, from) in child.counts.iter().map(position).enumerate() {
        renumbered.chunks_exact_mut(narrow).zip(table.chunks_exact(wide)).for_each(|(out, cell)| out[to] = cell[from]);
    }
    renumbered
}
