//! The functions of `id3rs._core.explain`. Results go back as tuples that the Python layer names.

use std::path::PathBuf;

use numpy::{PyArray1, PyArray3, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use super::errors::OnUnseen;
use super::input::PyTable;
use super::model::PyModel;
use super::run::run;
use super::score::Row;
use super::text::{Text, run_for_text};
use super::values::{helper, to_python, to_value};
use crate::explain::{Allowed, Drawing, Explanation, Format, Picture, Rule};
use crate::{Unseen, Value};

type Object<'py> = Bound<'py, PyAny>;

/// A tree's rules. Python objects are made only for those that are asked for.
#[pyclass(frozen, name = "Rules", module = "id3rs._core.explain")]
struct PyRules {
    model: Py<PyModel>,
    rules: Vec<Rule>,
}

impl PyRules {
    fn at(&self, index: usize) -> PyResult<&Rule> {
        self.rules.get(index).ok_or_else(|| PyIndexError::new_err(format!("there is no rule {index}")))
    }
}

#[pymethods]
impl PyRules {
    #[new]
    fn new(py: Python<'_>, model: Py<PyModel>) -> PyResult<Self> {
        let rules = run(py, None, None, |job| model.get().tree().rules(job))?;
        Ok(Self { model, rules })
    }

    /// Pickle cannot import this class's module, so it is given a function that it can find.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, (&Py<PyModel>,))> {
        Ok((py.import("id3rs._results.rules")?.getattr("_rules_of")?, (&self.model,)))
    }

    /// A rule's leaf, premise, prediction, support, confidence and lift.
    fn facts<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Object<'py>> {
        // A frame is filled by `map`, whose loop never looks for Ctrl-C.
        py.check_signals()?;
        let rule = self.at(index)?;
        let prediction = to_python(py, &rule.prediction)?;
        (rule.node, rule.premise(), prediction, rule.support, rule.confidence, rule.lift).into_bound_py_any(py)
    }

    /// For each of a rule's conditions: its text, column, bounds, categories, exceptions and `missing`.
    fn conditions<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Vec<Object<'py>>> {
        let model = self.model.get();
        let describe = |condition: &crate::explain::Condition| {
            let feature = &model.tree().features()[condition.feature];
            let bound = |bound: Option<f64>| {
                to_python(py, &feature.scale().zip(bound).map_or(Value::Missing, |(scale, at)| scale.value(at)))
            };
            let values = |codes: &[u32]| {
                let values = codes.iter().map(|&code| to_python(py, &feature.categories()[code as usize]));
                values.collect::<PyResult<Vec<_>>>().map(Some)
            };
            let (low, high, only, except) = match &condition.allowed {
                Allowed::Range { low, high } => (*low, *high, None, None),
                Allowed::Only(codes) => (None, None, values(codes)?, None),
                Allowed::Except(codes) => (None, None, None, values(codes)?),
            };
            let name = &model.keys[condition.feature];
            (&condition.text, name, bound(low)?, bound(high)?, only, except, condition.missing).into_bound_py_any(py)
        };
        self.at(index)?.conditions.iter().map(|condition| describe(condition)).collect()
    }

    fn line(&self, index: usize) -> PyResult<String> {
        Ok(self.at(index)?.to_string())
    }

    fn to_text<'py>(&self, py: Python<'py>) -> PyResult<Text<'py>> {
        run_for_text(py, |job| Rule::list(&self.rules, job))
    }
}

fn explanation(model: &PyModel, row: &Object<'_>) -> PyResult<Explanation> {
    let row = Row::new(model, row)?;
    model.tree().explain_with(|feature| {
        // Reading the cell first gives a bad value the error that scoring gives it.
        row.cell(model, feature, &mut Unseen::default())?;
        Ok(to_value(&row.object(model, feature)?)?.into_owned())
    })
}

/// A row's prediction, its class, its output, and its steps as `(from, to, value, share, note)`.
#[pyfunction]
fn explain<'py>(model: &PyModel, row: &Object<'py>) -> PyResult<Object<'py>> {
    let (py, Explanation { steps, prediction, class, output }) = (row.py(), explanation(model, row)?);
    let steps = steps.into_iter().map(|s| Ok((s.from, s.to, to_python(py, &s.value)?, s.share, s.note)));
    let steps = steps.collect::<PyResult<Vec<_>>>()?;
    (to_python(py, &prediction)?, class, PyArray1::from_vec(py, output), steps).into_bound_py_any(py)
}

/// The ids of the nodes above `node`, from the root down.
#[pyfunction]
fn ancestors(model: &PyModel, node: usize) -> Vec<usize> {
    let path = std::iter::successors(model.tree().node(node), |node| Some(node.parent()?.0));
    let mut ids: Vec<_> = path.skip(1).map(crate::Node::id).collect();
    ids.reverse();
    ids
}

#[pyfunction]
fn importances(model: &PyModel) -> Vec<f64> {
    model.tree().importances()
}

/// The values as rows by features by outputs, and the base value of each output.
#[pyfunction]
fn shap_values<'py>(
    py: Python<'py>,
    model: &PyModel,
    table: &PyTable,
    n_jobs: Option<i64>,
    on_unseen: &str,
) -> PyResult<Object<'py>> {
    let (policy, tree) = (OnUnseen::parse(on_unseen)?, model.tree());
    // NumPy allocates, so that a result too large for memory is a MemoryError and not an abort.
    let shape = (table.0.n_rows(), tree.features().len(), tree.n_outputs());
    let values = helper(py, "empty")?.call1((shape,))?.cast_into::<PyArray3<f64>>()?;
    let mut writable = values.readwrite();
    let out = writable.as_slice_mut()?;
    let (unseen, base) =
        run(py, n_jobs, None, |job| Ok((tree.shap_values_into(&table.0, out, job)?, tree.shap_base_values())))?;
    drop(writable);
    policy.report(py, &unseen)?;
    (values, PyArray1::from_vec(py, base)).into_bound_py_any(py)
}

#[pyclass(frozen, name = "Picture", module = "id3rs._core.explain")]
struct PyPicture {
    model: Py<PyModel>,
    drawing: Drawing,
}

impl PyPicture {
    fn picture(&self) -> Picture<'_> {
        self.model.get().tree().draw(self.drawing.clone())
    }

    fn render<'py>(&self, py: Python<'py>, format: Format) -> PyResult<Text<'py>> {
        run_for_text(py, |job| self.picture().render(format, job))
    }
}

#[pymethods]
impl PyPicture {
    #[new]
    fn new(
        model: Py<PyModel>,
        max_nodes: Option<usize>,
        max_depth: Option<usize>,
        highlight: Option<Object<'_>>,
    ) -> PyResult<Self> {
        let highlight = highlight.map(|row| explanation(model.get(), &row)).transpose()?;
        Ok(Self { model, drawing: Drawing { max_nodes, max_depth, highlight } })
    }

    fn to_svg<'py>(&self, py: Python<'py>) -> PyResult<Text<'py>> {
        self.render(py, Format::Svg)
    }

    fn to_html<'py>(&self, py: Python<'py>) -> PyResult<Text<'py>> {
        self.render(py, Format::Html)
    }

    fn to_dot<'py>(&self, py: Python<'py>) -> PyResult<Text<'py>> {
        self.render(py, Format::Dot)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, None, None, |job| self.picture().save_with(path, job))
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyRules>()?;
    module.add_class::<PyPicture>()?;
    module.add_function(wrap_pyfunction!(ancestors, module)?)?;
    module.add_function(wrap_pyfunction!(explain, module)?)?;
    module.add_function(wrap_pyfunction!(importances, module)?)?;
    module.add_function(wrap_pyfunction!(shap_values, module)?)
}
