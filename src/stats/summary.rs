//! What is known of a node's rows, and the numbering of the classes among them.

use smallvec::SmallVec;

use super::sample::Sample;

/// Some classes in order, each with a sum.
pub(crate) type ByClass = SmallVec<[(u32, f64); 4]>;

/// Adds `amount` to the sum of `class`.
#[inline]
pub(crate) fn add_to_class(sums: &mut ByClass, class: u32, amount: f64) {
    match sums.binary_search_by_key(&class, |&(class, _)| class) {
        Ok(position) => sums[position].1 += amount,
        Err(position) => sums.insert(position, (class, amount)),
    }
}

/// What is known of a node before it is split.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Summary {
    /// Each class present, by its position among all classes, with its weight. In regression,
    /// one class holds all the weight.
    pub(crate) counts: ByClass,
    /// The number of rows, as size limits count them.
    pub(crate) size: f64,
    pub(crate) spread: Option<Spread>,
    /// For each class, the sum of its independent observations' squared weights; `None` where each row is one.
    pub(crate) squared_weights: Option<Box<ByClass>>,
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

    /// The weight of one piece of evidence: how much chance gains are inflated by unequal weights.
    /// For values it is Kish's design effect, and for classes that of Rao and Scott, in which the rare ones weigh most.
    #[inline]
    pub(crate) fn unit_weight(&self) -> f64 {
        let weight = self.weight();
        match self.squared_weights.as_deref().map(|squares| &squares[..]) {
            None => weight / self.size,
            Some([(_, squares)]) => squares / weight,
            Some(by_class) => {
                let term = |(&(_, squares), &(_, of_class)): (&(u32, f64), &(u32, f64))| {
                    squares / of_class * (1.0 - of_class / weight)
                };
                by_class.iter().zip(&self.counts).map(term).sum::<f64>() / (by_class.len() - 1) as f64
            }
        }
    }

    /// Adds the summary of other rows. Returns how far the two means lay above the new one.
    pub(crate) fn add(&mut self, other: &Self) -> Option<(f64, f64)> {
        let (weight, other_weight) = (self.weight(), other.weight());
        self.size += other.size;
        other.counts.iter().for_each(|&(class, weight)| add_to_class(&mut self.counts, class, weight));
        if let (Some(squares), Some(more)) = (&mut self.squared_weights, &other.squared_weights) {
            more.iter().for_each(|&(class, square)| add_to_class(squares, class, square));
        }
        let (spread, more) = self.spread.zip(other.spread)?;
        let mean = spread.mean + (more.mean - spread.mean) * (other_weight / (weight + other_weight));
        let (shift, other_shift) = (spread.mean - mean, more.mean - mean);
        let moved = |spread: Spread, weight: f64, shift: f64| {
            spread.squared_error + shift * (2.0 * spread.residue + weight * shift)
        };
        self.spread = Some(Spread {
            mean,
            residue: spread.residue + weight * shift + more.residue + other_weight * other_shift,
            squared_error: moved(spread, weight, shift) + moved(more, other_weight, other_shift),
            least_weight: spread.least_weight.min(more.least_weight),
        });
        Some((shift, other_shift))
    }

    /// As [`Summary::add`], where `None` stands for no rows.
    pub(crate) fn add_to(sum: &mut Option<Self>, more: Option<&Self>) {
        match (sum, more) {
            (Some(sum), Some(more)) => _ = sum.add(more),
            (sum @ None, more) => *sum = more.cloned(),
            (_, None) => {}
        }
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
    pub(crate) fn of_classes(parent: &Self, weights: impl Iterator<Item = f64>, size: f64) -> Self {
        let mut counts = SmallVec::new();
        for (&(class, _), weight) in parent.counts.iter().zip(weights).filter(|&(_, weight)| weight > 0.0) {
            counts.push((class, weight));
        }
        Self { counts, size, ..Self::default() }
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
