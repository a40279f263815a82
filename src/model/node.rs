//! A view of one node of a finished tree.

use super::Model;
use super::whole::Member;
use crate::Value;
use crate::tree::{Cell, Feature, Nodes, Route, TargetKind, Test};

/// One node of a [`Tree`](crate::Tree).
#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub(super) model: &'t Model,
    pub(super) tree: &'t Member,
    pub(super) id: usize,
}

impl<'t> Node<'t> {
    /// The root of one of `model`'s trees.
    pub(crate) fn root(model: &'t Model, tree: &'t Member) -> Self {
        Self { model, tree, id: 0 }
    }

    /// Every node of the tree that holds this one, in order of id.
    pub(crate) fn whole_tree(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (0..self.tree.nodes.len()).map(move |id| Self { id, ..self })
    }

    /// The same nodes as they are stored.
    pub(crate) fn storage(self) -> &'t Nodes {
        &self.tree.nodes
    }

    /// The node's position in the tree. The root is 0, and children follow their parent.
    pub fn id(self) -> usize {
        self.id
    }

    /// The model that holds the node.
    pub fn model(self) -> &'t Model {
        self.model
    }

    /// The position in [`Model::features`] of the column that the node tests; `None` on a leaf.
    pub fn feature_index(self) -> Option<usize> {
        self.tree.nodes.split(self.id).map(|split| split.feature)
    }

    /// The column that the node tests; `None` on a leaf.
    pub fn feature(self) -> Option<&'t Feature> {
        self.feature_index().map(|index| &self.model.features()[index])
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
        self.tree.nodes.route(self.id, cell, self.model.missing())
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
        let mut counts = vec![0.0; self.model.n_outputs()];
        self.tree.nodes.counts(self.id).for_each(|(class, weight)| counts[class as usize] = weight);
        counts
    }

    /// The weight of each class, with class weights taken out again.
    pub(crate) fn unweighted_counts(self) -> Vec<f64> {
        let mut counts = self.counts();
        let factors = &self.model.training().class_weights;
        counts
            .iter_mut()
            .zip(factors)
            .filter(|(_, factor)| **factor > 0.0)
            .for_each(|(count, factor)| *count /= factor);
        counts
    }

    /// What a row gets if it stops here: a probability for each class, or the one value.
    pub fn output(self) -> Vec<f64> {
        self.tree.nodes.output(self.id, self.model.n_outputs())
    }

    /// The position in [`Model::classes`] of the predicted class; 0 in regression.
    pub fn class(self) -> usize {
        self.tree.nodes.class(self.id)
    }

    /// The label or value that a row gets if it stops here.
    pub fn prediction(self) -> Value<'t> {
        match self.model.target() {
            TargetKind::Classes(classes) => classes.values()[self.class()].as_ref(),
            TargetKind::Number => Value::Float(self.tree.nodes.estimate(self.id)[0]),
        }
    }
}
