//! Writes a tree from its nodes' summaries. The grower, pruning and the cluster all build with this.

use crate::stats::{Statistics, Summary};
use crate::tree::{Nodes, Split};

pub(crate) struct TreeBuilder {
    statistics: &'static dyn Statistics,
    /// In the order in which they were added.
    pub(crate) nodes: Nodes,
}

impl TreeBuilder {
    /// A tree of one leaf, node 0.
    pub(crate) fn new(statistics: &'static dyn Statistics, root: &Summary) -> Self {
        let mut builder = Self { statistics, nodes: Nodes::default() };
        builder.add_child(root);
        builder
    }

    /// Gives the leaf `node` a split. Its children must be added next, in order.
    #[inline]
    pub(crate) fn split(&mut self, node: usize, split: Split<'_>) {
        self.nodes.set_split(node, split, self.nodes.len());
    }

    /// Adds a leaf under the last split, and returns it.
    #[inline]
    pub(crate) fn add_child(&mut self, summary: &Summary) -> usize {
        self.nodes.push(summary.size, summary.counts.iter().copied());
        self.statistics.leaf_value(summary).iter().for_each(|&value| self.nodes.estimates.push(value));
        self.nodes.len() - 1
    }
}
