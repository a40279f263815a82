//! What a row gets at a node: a class and its probabilities, or a value.

use super::Nodes;

/// A class must beat an earlier one's probability by more than rounding to be predicted.
pub const CLASS_TIE: f64 = 1e-12;

/// The position of the most probable class. A tie goes to the first.
#[inline]
pub(crate) fn most_probable(probabilities: impl IntoIterator<Item = f64>) -> usize {
    let mut best = (0, f64::NEG_INFINITY);
    for (class, probability) in probabilities.into_iter().enumerate() {
        if probability > best.1 + CLASS_TIE {
            best = (class, probability);
        }
    }
    best.0
}

impl Nodes {
    /// The class that a row gets if it stops at `node`.
    #[inline]
    pub(crate) fn class(&self, node: usize) -> usize {
        match self.estimate(node) {
            [] if let Some(class) = self.inherited_class(node) => class,
            [] => {
                let (weight, mut counts) = (self.weight(node), self.counts(node));
                let position = most_probable(counts.clone().map(|(_, count)| count / weight));
                counts.nth(position).map_or(0, |(class, _)| class as usize)
            }
            probabilities => most_probable(probabilities.iter().copied()),
        }
    }

    /// The classes that `node` gives some probability, with that probability.
    pub(crate) fn sparse_output(&self, node: usize) -> Vec<(usize, f64)> {
        let weight = self.weight(node);
        match self.estimate(node) {
            [] if let Some(output) = self.inherited_output(node) => output.into_iter().enumerate().collect(),
            [] => self.counts(node).map(|(class, count)| (class as usize, count / weight)).collect(),
            estimate => estimate.iter().copied().enumerate().collect(),
        }
    }

    /// The node's `width` probabilities, or its one value.
    pub(crate) fn output(&self, node: usize, width: usize) -> Vec<f64> {
        let mut output = vec![0.0; width];
        self.add_output(node, 1.0, &mut output);
        output
    }

    /// Adds `share` times the node's probabilities, or its value, to `out`.
    #[inline]
    pub(crate) fn add_output(&self, node: usize, share: f64, out: &mut [f64]) {
        match self.estimate(node) {
            [] if let Some(output) = self.inherited_output(node) => {
                out.iter_mut().zip(output).for_each(|(sum, output)| *sum += share * output);
            }
            [] => {
                let weight = self.weight(node);
                self.counts(node).for_each(|(class, count)| out[class as usize] += share * (count / weight));
            }
            estimate => out.iter_mut().zip(estimate).for_each(|(sum, output)| *sum += share * output),
        }
    }
}
