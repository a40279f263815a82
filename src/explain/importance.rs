//! How much each column did for the tree in training.

use crate::model::Trees;
use crate::{Model, Node};

impl Model {
    /// For each of [`Model::features`], its share of the fall in impurity over all tests. The
    /// shares add up to 1, unless nothing was gained, when all are 0.
    pub fn importances(&self) -> Vec<f64> {
        let Trees::Single(tree) = &self.trees;
        let root = Node::root(self, tree);
        let (mut gains, all_weight) = (vec![0.0; self.features().len()], root.weight());
        for node in root.whole_tree() {
            if let Some((feature, gain)) = node.feature_index().zip(node.gain()) {
                gains[feature] += gain.max(0.0) * (node.weight() / all_weight);
            }
        }
        let total: f64 = gains.iter().sum();
        gains.into_iter().map(|gain| if total > 0.0 { gain / total } else { 0.0 }).collect()
    }
}
