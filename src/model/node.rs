//! A view of one node of a finished tree.

use super::{Cell, Feature, Route, Test, Tree};
use crate::Value;

/// A class must beat an earlier one's probability by more than rounding to be predicted.
pub const CLASS_TIE: f64 = 1e-12;

/// The position of the most probable class. A tie goes to the first.
#[inline]
pub fn most_probable(probabilities: impl IntoIterator<Item = f64>) -> usize {
    let mut best = (0, f64::NEG_INFINITY);
    for (class, probability) in probabilities.into_iter().enumerate() {
        if probability > best.1 + CLASS_TIE {
            best = (class, probability);
        }
    }
    best.0
}

impl super::Nodes {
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

/// One node of a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub(super) tree: &'t Tree,
    pub(super) id: usize,
}

impl<'t> Node<'t> {
    /// The node's position in the tree. The root is 0, and children follow their parent.
    pub fn id(self) -> usize {
        self.id
    }

    /// The tree that holds the node.
    pub fn tree(self) -> &'t Tree {
        self.tree
    }

    /// The position in [`Tree::features`] of the column that the node tests; `None` on a leaf.
    pub fn feature_index(self) -> Option<usize> {
        self.tree.nodes.split(self.id).map(|split| split.feature)
    }

    /// The column that the node tests; `None` on a leaf.
    pub fn feature(self) -> Option<&'t Feature> {
        self.feature_index().map(|index| &self.tree.features()[index])
    }

    /// The node's question; `None` on a leaf.
    pub fn test(self) -> Option<Test<'t>> {
        self.tree.nodes.split(self.id).map(|split| split.test)
    }

    /// The fall in impurity for each unit of the node's weight; `None` on a leaf.
    pub fn gain(self) -> Option<f64> {
        self.tree.nodes.split(self.id).map(|split| split.gain)
    }

    /// Whether the node has no children.
    pub fn is_leaf(self) -> bool {
        self.tree.nodes.children(self.id).is_empty()
    }

    /// The children, in the order of the test's branches.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        self.tree.nodes.children(self.id).map(move |id| Self { id, ..self })
    }

    /// The child at `branch`. Panics if there is none.
    pub fn child(self, branch: usize) -> Self {
        self.children().nth(branch).expect("the node has this branch")
    }

    /// Each child, with the share of a blended row that goes to it.
    pub fn shares(self) -> impl DoubleEndedIterator<Item = (Self, f64)> {
        self.tree.nodes.shares(self.id).map(move |(id, share)| (Self { id, ..self }, share))
    }

    /// The node's parent, and which of its branches leads here; `None` on the root.
    pub fn parent(self) -> Option<(Self, usize)> {
        let id = *self.tree.parents().get(self.id.checked_sub(1)?)? as usize;
        Some((Self { id, ..self }, self.id - self.tree.nodes.children(id).start))
    }

    /// What a row with `cell` in the tested column does here. At a leaf, it stops.
    pub fn route(self, cell: Cell) -> Route {
        self.tree.nodes.route(self.id, cell, self.tree.missing())
    }

    /// The training rows that reached the node. Whole-number sample weights count as copies,
    /// blended rows in part, and other weights not at all.
    pub fn rows(self) -> f64 {
        self.tree.nodes.rows(self.id)
    }

    /// The training weight that reached the node.
    pub fn weight(self) -> f64 {
        self.tree.nodes.weight(self.id)
    }

    /// The training weight of each class. In regression, one entry holds all the weight.
    pub fn counts(self) -> Vec<f64> {
        let mut counts = vec![0.0; self.tree.n_outputs()];
        self.tree.nodes.counts(self.id).for_each(|(class, weight)| counts[class as usize] = weight);
        counts
    }

    /// What a row gets if it stops here: a probability for each class, or the one value.
    pub fn output(self) -> Vec<f64> {
        self.tree.nodes.output(self.id, self.tree.n_outputs())
    }

    /// The position in [`Tree::classes`] of the predicted class; 0 in regression.
    pub fn class(self) -> usize {
        self.tree.nodes.class(self.id)
    }

    /// The label or value that a row gets if it stops here.
    pub fn prediction(self) -> Value<'t> {
        match self.tree.classes() {
            Some(classes) => classes[self.class()].as_ref(),
            None => Value::Float(self.tree.nodes.estimate(self.id)[0]),
        }
    }
}
