//! A tree as Python holds it: its facts, its nodes and its file.

use std::path::PathBuf;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::run::run;
use super::text::{Text, run_for_text};
use super::values::{to_list, to_python};
use crate::{Model, Node, Test, Tree};

#[pyclass(frozen, name = "Model", module = "id3rs._core")]
pub(super) struct PyModel {
    tree: Tree,
    /// Made once, since scoring one row must not build them: each feature's name and each label.
    pub(super) keys: Vec<Py<PyString>>,
    pub(super) labels: Vec<Py<PyAny>>,
    tested: hashbrown::HashSet<String>,
}

impl PyModel {
    pub(super) fn new(py: Python<'_>, tree: Tree) -> PyResult<Self> {
        let keys = tree.features().iter().map(|feature| PyString::intern(py, &feature.name).unbind()).collect();
        let labels = to_list(py, tree.classes().unwrap_or_default())?.into_iter().map(Bound::unbind).collect();
        let tested = tree.used_features().iter().map(|&feature| tree.features()[feature].name.clone()).collect();
        Ok(Self { tree, keys, labels, tested })
    }

    #[inline]
    pub(super) fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(super) fn model(&self) -> &Model {
        &self.tree
    }

    pub(super) fn tests(&self, column: &str) -> bool {
        self.tested.contains(column)
    }

    fn node_at(&self, id: usize) -> PyResult<Node<'_>> {
        self.tree.node(id).ok_or_else(|| PyIndexError::new_err(format!("the tree has no node {id}")))
    }
}

#[pymethods]
impl PyModel {
    /// Reads the text of a model file.
    #[new]
    fn from_json(py: Python<'_>, text: &str) -> PyResult<Self> {
        Self::new(py, run(py, None, None, |job| Tree::from_json_with(text, job))?)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Text<'py>,)> {
        Ok((self.to_json(py)?,))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Self::new(py, run(py, None, None, |job| Tree::load_with(path, job))?)
    }

    fn to_json<'py>(&self, py: Python<'py>) -> PyResult<Text<'py>> {
        run_for_text(py, |job| self.tree.to_json_with(job))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, None, None, |job| self.tree.save_with(path, job))
    }

    fn to_text<'py>(&self, py: Python<'py>) -> PyResult<Text<'py>> {
        run_for_text(py, |job| self.tree.to_text_with(job))
    }

    fn __str__(&self) -> String {
        self.tree.to_string()
    }

    #[getter]
    fn estimate(&self) -> Option<(f64, f64, u32)> {
        self.tree.training().estimate.map(|estimate| (estimate.error, estimate.baseline, estimate.folds))
    }

    fn summary(&self) -> String {
        self.tree.summary()
    }

    #[getter]
    fn classes(&self) -> Option<&[Py<PyAny>]> {
        self.tree.classes().map(|_| &self.labels[..])
    }

    #[getter]
    fn features(&self) -> &[Py<PyString>] {
        &self.keys
    }

    #[getter]
    fn used_features(&self) -> Vec<&Py<PyString>> {
        self.tree.used_features().iter().map(|&feature| &self.keys[feature]).collect()
    }

    /// The tested columns whose timestamps had no zone in training.
    #[getter]
    fn local_times(&self) -> Vec<&str> {
        let tested = self.tree.used_features().iter().map(|&feature| &self.tree.features()[feature]);
        tested.filter(|feature| feature.has_timestamps() && !feature.is_zoned).map(|feature| &*feature.name).collect()
    }

    /// The kept reading options, as a JSON object.
    #[getter]
    fn reading(&self) -> String {
        serde_json::Value::from(self.tree.training().reading.clone()).to_string()
    }

    #[getter]
    fn algorithm(&self) -> &str {
        &self.tree.training().algorithm
    }

    #[getter]
    fn criterion(&self) -> &str {
        &self.tree.training().criterion
    }

    #[getter]
    fn n_nodes(&self) -> usize {
        self.tree.n_nodes()
    }

    #[getter]
    fn n_leaves(&self) -> usize {
        self.tree.n_leaves()
    }

    #[getter]
    fn depth(&self) -> usize {
        self.tree.depth()
    }

    fn node<'py>(&self, py: Python<'py>, id: usize) -> PyResult<Bound<'py, PyDict>> {
        let (node, facts) = (self.node_at(id)?, PyDict::new(py));
        let threshold = match (node.test(), node.feature().and_then(crate::Feature::scale)) {
            (Some(Test::Threshold { threshold, .. }), Some(scale)) => scale.value(threshold),
            _ => crate::Value::Missing,
        };
        facts.set_item("feature", node.feature_index().map(|feature| &self.keys[feature]))?;
        facts.set_item("threshold", to_python(py, &threshold)?)?;
        facts.set_item("children", node.children().map(Node::id).collect::<Vec<_>>())?;
        facts.set_item("condition", node.condition())?;
        facts.set_item("rows", node.rows())?;
        facts.set_item("counts", node.counts())?;
        facts.set_item("probabilities", self.tree.classes().map(|_| node.output()))?;
        facts.set_item("prediction", to_python(py, &node.prediction())?)?;
        facts.set_item("gain", node.gain())?;
        Ok(facts)
    }
}
