//! What every kind of model holds. Scoring, SHAP values, the exports and the file take this.

use std::sync::OnceLock;

use hashbrown::HashMap;

use crate::kernel::{LayoutCache, TreeView};
use crate::options::Missing;
use crate::tree::{Feature, Nodes, Schema, TargetKind, Training};
use crate::{Column, Error, Result, Table, Value};

/// One tree of a model, with what is worked out from its nodes at first use.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) nodes: Nodes,
    parents: OnceLock<Vec<u32>>,
    layout: LayoutCache,
}

impl Member {
    pub(super) fn new(nodes: Nodes) -> Self {
        Self { nodes, parents: OnceLock::new(), layout: LayoutCache::default() }
    }

    /// The parent of each node but the root.
    pub(super) fn parents(&self) -> &[u32] {
        self.parents.get_or_init(|| {
            let mut parents = vec![0; self.nodes.len()];
            (0..parents.len()).for_each(|node| parents[self.nodes.children(node)].fill(node as u32));
            parents.split_off(1)
        })
    }
}

/// A model's trees, by the way that their outputs combine. Code that depends on the way matches
/// on this, so that the compiler lists the places that a new kind of model must reach.
#[derive(Clone, Debug)]
pub(crate) enum Trees {
    /// One tree, whose output is the model's.
    Single(Member),
}

impl Trees {
    pub(crate) fn all(&self) -> &[Member] {
        match self {
            Self::Single(tree) => std::slice::from_ref(tree),
        }
    }
}

/// A trained model of any kind. It never changes, and threads may share it.
///
/// A [`Tree`](crate::Tree) dereferences to its model, and so has all these methods.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) schema: Schema,
    pub(crate) trees: Trees,
    training: Training,
    used_features: Vec<usize>,
}

impl Model {
    /// Keeps the categories of tested columns only: the others could hold private values.
    pub(super) fn new(schema: &Schema, trees: Trees, training: Training) -> Self {
        let used_features = Nodes::used_features(trees.all().iter().map(|tree| &tree.nodes), schema.features.len());
        let features = schema.features.iter().enumerate().map(|(position, feature)| {
            if used_features.binary_search(&position).is_ok() { feature.clone() } else { feature.untested() }
        });
        let schema = Schema { features: features.collect(), target: schema.target.clone(), ..*schema };
        Self { schema, trees, training, used_features }
    }

    /// Takes over what the training table knows of how the tested columns were written.
    pub(super) fn adopt_rules(&mut self, table: &Table<'_>) {
        let columns: HashMap<&str, _> = table.columns().iter().map(|column| (column.name(), column)).collect();
        for &position in &self.used_features {
            let feature = &mut self.schema.features[position];
            if let Some(column) = columns.get(feature.name.as_str()) {
                feature.adopt_rules(column);
            }
        }
        self.training.reading.clone_from(&table.reading);
    }

    /// The training columns, in the order in which an array must hold them.
    pub fn features(&self) -> &[Feature] {
        &self.schema.features
    }

    /// The positions in [`Model::features`] of the columns that some node tests, in order.
    pub fn used_features(&self) -> &[usize] {
        &self.used_features
    }

    pub(crate) fn target(&self) -> &TargetKind {
        &self.schema.target
    }

    /// The labels in sorted order; `None` in regression.
    pub fn classes(&self) -> Option<&[Value<'static>]> {
        Some(self.target().classes()?.values())
    }

    /// The number of classes; 1 in regression.
    pub fn n_outputs(&self) -> usize {
        self.schema.n_outputs()
    }

    /// What a missing value does at a node with no branch for it.
    pub fn missing(&self) -> Missing {
        self.schema.missing
    }

    /// Facts about the model's training.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// The number of nodes, leaves included.
    pub fn n_nodes(&self) -> usize {
        self.trees.all().iter().map(|tree| tree.nodes.len()).sum()
    }

    /// The number of leaves.
    pub fn n_leaves(&self) -> usize {
        self.trees.all().iter().map(|tree| tree.nodes.n_leaves()).sum()
    }

    /// The most tests on any path. A single leaf has depth 0.
    pub fn depth(&self) -> usize {
        self.trees.all().iter().map(|tree| tree.nodes.depth()).max().unwrap_or(0)
    }

    /// The position of `feature` in a row of `width` cells with no names.
    pub fn position_in_array(&self, feature: usize, width: usize) -> Result<usize> {
        if width == self.features().len() {
            return Ok(feature);
        }
        let position = self.features().get(feature).and_then(|f| f.name.strip_prefix('x')?.parse::<usize>().ok());
        position.filter(|&position| position < width && self.schema.array_width == Some(width)).ok_or_else(|| {
            Error::Data(format!(
                "the data has {width} columns with no names, and the tree was trained on {}; \
                 give every column of `features`, in that order, or name the columns",
                self.features().len()
            ))
        })
    }

    /// The column of `table` for each of [`Model::used_features`].
    pub fn bind<'t, 'a>(&self, table: &'t Table<'a>) -> Result<Vec<&'t Column<'a>>> {
        let columns = table.columns();
        if !table.is_named() && !self.features().is_empty() {
            self.position_in_array(0, columns.len())?;
        }
        // Columns usually come in training order, so each search starts where the last one ended.
        let mut last = 0;
        let find = |&feature: &usize| {
            let name = &self.features()[feature].name;
            last = match table.is_named() {
                false => self.position_in_array(feature, columns.len())?,
                true => ((last..columns.len()).chain(0..last).find(|&index| columns[index].name() == name))
                    .ok_or_else(|| table.no_such_column(name))?,
            };
            columns[last].check_usable()?;
            Ok(&columns[last])
        };
        self.used_features().iter().map(find).collect()
    }

    /// One of the model's trees as the kernels take it.
    #[inline]
    pub(crate) fn view<'m>(&'m self, tree: &'m Member) -> TreeView<'m> {
        TreeView { schema: &self.schema, used_features: &self.used_features, nodes: &tree.nodes, cache: &tree.layout }
    }
}
