//! What is known of a node's rows.

use smallvec::SmallVec;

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
    /// Any other numbers that the target needs. Only its own `Statistics` read them.
    pub(crate) own: SmallVec<[f64; 5]>,
    /// For each class, the sum of its independent observations' squared weights; `None` where each row is one.
    pub(crate) squared_weights: Option<Box<ByClass>>,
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

    /// A summary that lists every class, as the parent of samples that are numbered among all classes.
    pub(crate) fn all_classes(n_outputs: usize) -> Self {
        Self { counts: (0..n_outputs as u32).map(|class| (class, 0.0)).collect(), ..Self::default() }
    }

    /// Adds the weights and the size of other rows.
    pub(crate) fn add_weights(&mut self, other: &Self) {
        self.size += other.size;
        other.counts.iter().for_each(|&(class, weight)| add_to_class(&mut self.counts, class, weight));
        if let (Some(squares), Some(more)) = (&mut self.squared_weights, &other.squared_weights) {
            more.iter().for_each(|&(class, square)| add_to_class(squares, class, square));
        }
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
