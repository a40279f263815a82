//! The distinct probabilities at which rows stop. A walk returns a position among them, so a label needs no array.

use hashbrown::HashMap;

use crate::tree::most_probable;

/// An outcome lists every class. With more, it is shorter for leaves to set only those that they hold.
pub(super) const MAX_CLASSES: usize = 16;

#[derive(Default)]
pub(super) struct Outcomes {
    positions: HashMap<[u64; MAX_CLASSES], usize>,
    /// For each outcome: the position of its label, then its probabilities.
    pub(super) arguments: Vec<String>,
}

impl Outcomes {
    pub(super) fn position(&mut self, probabilities: &[f64]) -> usize {
        let bits = std::array::from_fn(|class| probabilities.get(class).map_or(0, |probability| probability.to_bits()));
        *self.positions.entry(bits).or_insert_with(|| {
            let listed: Vec<_> = probabilities.iter().map(|probability| format!("{probability:?}")).collect();
            self.arguments.push(format!("{}, {}", most_probable(probabilities.iter().copied()), listed.join(", ")));
            self.arguments.len() - 1
        })
    }
}
