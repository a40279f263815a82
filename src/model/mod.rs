//! A finished tree: its nodes, its schema, its text form and its file.

mod cleaning;
mod file;
mod node;
mod nodes;
mod ordered;
mod route;
mod schema;
mod summary;
mod text;

use std::sync::OnceLock;

pub use cleaning::Cleaning;
pub(crate) use cleaning::Written;
pub use file::FORMAT_VERSION;
pub use node::{CLASS_TIE, Node, most_probable};
pub use nodes::{MISSING_CODE, Side, Test};
pub(crate) use nodes::{Nodes, Part, Split};
pub use route::{Cell, Route};
pub(crate) use schema::Schema;
pub use schema::{Categories, Estimate, Feature, Kind, LeftOut, Missing, Training};
pub(crate) use text::show_name;
pub use text::{show_category, show_rounded};

use crate::Value;

/// A trained decision tree. It never changes, and threads may share it.
#[derive(Clone, Debug)]
pub struct Tree {
    pub(crate) schema: Schema,
    pub(crate) nodes: Nodes,
    training: Training,
    used_features: Vec<usize>,
    /// The parent of each node but the root.
    parents: OnceLock<Vec<u32>>,
    pub(crate) layout: crate::score::LayoutCache,
}

impl Tree {
    /// Keeps the categories of tested columns only: the others could hold private values.
    pub(crate) fn new(schema: &Schema, nodes: Nodes, training: Training) -> Self {
        let nodes = ordered::with_subsets(nodes, &schema.features);
        let mut is_used = vec![false; schema.features.len()];
        nodes.tested_features().for_each(|feature| is_used[feature] = true);
        let kept = |(feature, is_used): (&Feature, &bool)| if *is_used { feature.clone() } else { feature.untested() };
        let features = schema.features.iter().zip(&is_used).map(kept);
        let schema = Schema { features: features.collect(), classes: schema.classes.clone(), ..*schema };
        let used_features = (0..is_used.len()).filter(|&feature| is_used[feature]).collect();
        Self { schema, nodes, training, used_features, parents: OnceLock::new(), layout: Default::default() }
    }

    /// The training columns, in the order in which an array must hold them.
    pub fn features(&self) -> &[Feature] {
        &self.schema.features
    }

    /// The positions in [`Tree::features`] of the columns that some node tests, in order.
    pub fn used_features(&self) -> &[usize] {
        &self.used_features
    }

    /// The labels in sorted order; `None` in regression.
    pub fn classes(&self) -> Option<&[Value<'static>]> {
        self.schema.classes.as_ref().map(Categories::values)
    }

    /// The number of classes; 1 in regression.
    pub fn n_outputs(&self) -> usize {
        self.schema.n_outputs()
    }

    /// What a missing value does at a node with no branch for it.
    pub fn missing(&self) -> Missing {
        self.schema.missing
    }

    /// Facts about the tree's training.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// The node at which every row starts.
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, id: 0 }
    }

    /// The node with this id, if there is one.
    pub fn node(&self, id: usize) -> Option<Node<'_>> {
        (id < self.n_nodes()).then_some(Node { tree: self, id })
    }

    /// Every node, in order of id: parents before their children.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator + Clone {
        (0..self.n_nodes()).map(|id| Node { tree: self, id })
    }

    /// The number of nodes, leaves included.
    pub fn n_nodes(&self) -> usize {
        self.nodes.len()
    }

    /// The number of leaves.
    pub fn n_leaves(&self) -> usize {
        self.nodes.n_leaves()
    }

    /// The number of tests above each node, by id.
    pub fn depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.n_nodes()];
        for node in 0..depths.len() {
            let below = depths[node] + 1;
            depths[self.nodes.children(node)].fill(below);
        }
        depths
    }

    /// The most tests on any path. A single leaf has depth 0.
    pub fn depth(&self) -> usize {
        self.depths().into_iter().max().unwrap_or(0) as usize
    }

    fn parents(&self) -> &[u32] {
        self.parents.get_or_init(|| {
            let mut parents = vec![0; self.n_nodes()];
            (0..parents.len()).for_each(|node| parents[self.nodes.children(node)].fill(node as u32));
            parents.split_off(1)
        })
    }
}
