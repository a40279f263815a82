//! The model that is one tree.

use super::whole::Member;
use super::{Model, Node, Trees};
use crate::Table;
use crate::tree::{Nodes, Schema, Training, with_subsets};

/// A trained decision tree. It never changes, and threads may share it.
///
/// It scores, saves and exports by the methods of [`Model`], to which it dereferences.
#[derive(Clone, Debug)]
pub struct Tree(Model);

impl std::ops::Deref for Tree {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.0
    }
}

impl Tree {
    pub(crate) fn new(schema: &Schema, nodes: Nodes, training: Training) -> Self {
        let tree = Member::new(with_subsets(nodes, &schema.features));
        Self(Model::new(schema, Trees::Single(tree), training))
    }

    /// The tree that `model` is.
    pub(super) fn of(model: Model) -> Self {
        match model.trees {
            Trees::Single(_) => Self(model),
        }
    }

    /// The same tree, with what its training table knows of how the tested columns were written.
    #[must_use]
    pub fn with_rules_of(mut self, table: &Table<'_>) -> Self {
        self.0.adopt_rules(table);
        self
    }

    /// The node at which every row starts.
    pub fn root(&self) -> Node<'_> {
        Node::root(self, &self.trees.all()[0])
    }

    /// The node with this id, if there is one.
    pub fn node(&self, id: usize) -> Option<Node<'_>> {
        (id < self.n_nodes()).then_some(Node { id, ..self.root() })
    }

    /// Every node, in order of id: parents before their children.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator + Clone {
        self.root().whole_tree()
    }

    /// The number of tests above each node, by id.
    pub fn depths(&self) -> Vec<u32> {
        self.root().storage().depths()
    }
}
