//! Fitting and measuring, for Python. Results go back as tuples that the Python layer names.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::errors::OnUnseen;
use super::input::{PyColumn, PyTable};
use super::model::PyModel;
use super::run::{Interruption, run};
use super::values::{to_list, to_python};
use crate::{Column, Distribution, Evaluation, Gains, Job, Options, Partition, Table};

type Object<'py> = Bound<'py, PyAny>;

/// A table, its target and the options of a fit, with how to run it.
#[derive(FromPyObject)]
struct Request<'py>(PyRef<'py, PyTable>, PyRef<'py, PyColumn>, Bound<'py, PyDict>, Option<i64>, Option<Py<PyAny>>);

impl Request<'_> {
    fn run<T: Send>(
        &self,
        work: impl FnOnce(&Table<'_>, &Column<'_>, &Options, &Job<'_>) -> crate::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(table, target, options, n_jobs, progress) = self;
        let (py, table, target, interruption) = (options.py(), &table.0, &target.0, Arc::<Interruption>::default());
        // Reading the options copies the weights.
        crate::encode::check_rows(table, target)?;
        let options = super::options::parse(options, &interruption)?;
        interruption.rethrow(run(py, *n_jobs, progress.as_ref(), |job| work(table, target, &options, job)))
    }
}

#[pyfunction]
fn fit(py: Python<'_>, request: Request<'_>) -> PyResult<PyModel> {
    PyModel::new(py, request.run(crate::fit_with)?)
}

/// `folds` holds each row's fold number, or else there are `k` shuffled folds.
fn with_partition<T>(
    k: usize,
    folds: Option<&PyColumn>,
    work: impl FnOnce(Partition<'_>) -> crate::Result<T>,
) -> crate::Result<T> {
    let Some(PyColumn(folds)) = folds else { return work(Partition::Shuffled(k)) };
    let numbers = folds.to_numbers("fold number")?;
    if let Some(row) = numbers.iter().position(|number| number.fract() != 0.0) {
        return Err(crate::Error::Cell {
            column: folds.name().into(),
            row,
            problem: "a fold number must be whole".into(),
        });
    }
    work(Partition::Given(&numbers.into_iter().map(|number| number as i64).collect::<Vec<_>>()))
}

#[pyfunction]
fn cross_validate(request: Request<'_>, k: usize, folds: Option<&PyColumn>) -> PyResult<Vec<(u64, u64, f64, usize)>> {
    let folds = request.run(|table, target, options, job| {
        with_partition(k, folds, |partition| crate::cross_validate(table, target, options, partition, job))
    })?;
    Ok(folds.into_iter().map(|fold| (fold.n_train, fold.n_test, fold.error, fold.n_leaves)).collect())
}

/// The sizes are `counts` of rows, and `shares` of the largest sample.
#[pyfunction]
fn learning_curve(
    request: Request<'_>,
    k: usize,
    folds: Option<&PyColumn>,
    counts: Vec<u64>,
    shares: Vec<f64>,
) -> PyResult<Vec<(u64, f64, f64)>> {
    let sizes = |largest: u64| {
        shares.iter().map(|share| ((share * largest as f64).round() as u64).max(1)).chain(counts).collect()
    };
    let points = request.run(|table, target, options, job| {
        with_partition(k, folds, |partition| crate::learning_curve(table, target, options, partition, sizes, job))
    })?;
    Ok(points.into_iter().map(|point| (point.n_train, point.train_error, point.test_error)).collect())
}

fn gains_to_python<'py>(py: Python<'py>, gains: Gains) -> PyResult<Object<'py>> {
    let counts = gains
        .counts
        .iter()
        .map(|(label, weight)| Ok((to_python(py, label)?, *weight)))
        .collect::<PyResult<Vec<_>>>()?;
    let columns = gains
        .columns
        .into_iter()
        .map(|c| Ok((c.feature, c.gain, c.ratio, to_python(py, &c.threshold.into())?, c.branches)));
    (gains.rows, counts, gains.impurity, columns.collect::<PyResult<Vec<_>>>()?).into_bound_py_any(py)
}

#[pyfunction]
fn gain_table<'py>(py: Python<'py>, request: Request<'_>) -> PyResult<Object<'py>> {
    gains_to_python(py, request.run(crate::gain_table)?)
}

#[pyfunction]
fn column_gain<'py>(
    py: Python<'py>,
    table: &PyTable,
    feature: &str,
    target: &PyColumn,
    is_categorical: bool,
) -> PyResult<Object<'py>> {
    gains_to_python(
        py,
        run(py, None, None, |job| crate::column_gain(&table.0, feature, &target.0, is_categorical, job))?,
    )
}

#[pyfunction]
fn show_work<'py>(
    py: Python<'py>,
    model: &PyModel,
    table: &PyTable,
    target: &PyColumn,
    max_nodes: usize,
) -> PyResult<Vec<(usize, Object<'py>)>> {
    let work = run(py, None, None, |job| model.tree().show_work(&table.0, &target.0, max_nodes, job))?;
    work.into_iter().map(|(node, gains)| Ok((node, gains_to_python(py, gains)?))).collect()
}

#[pyfunction]
fn prune(
    py: Python<'_>,
    model: &PyModel,
    table: &PyTable,
    target: &PyColumn,
    n_jobs: Option<i64>,
    on_unseen: &str,
) -> PyResult<PyModel> {
    let policy = OnUnseen::parse(on_unseen)?;
    let (tree, unseen) = run(py, n_jobs, None, |job| model.tree().prune(&table.0, &target.0, job))?;
    policy.report(py, &unseen)?;
    PyModel::new(py, tree)
}

#[pyfunction]
fn evaluate<'py>(
    py: Python<'py>,
    model: &PyModel,
    table: &PyTable,
    target: &PyColumn,
    n_jobs: Option<i64>,
    on_unseen: &str,
) -> PyResult<Object<'py>> {
    let policy = OnUnseen::parse(on_unseen)?;
    let (evaluation, unseen) = run(py, n_jobs, None, |job| model.tree().evaluate(&table.0, &target.0, job))?;
    policy.report(py, &unseen)?;
    let labelled = crate::encode::labelled_rows(&target.0, model.tree().classes().is_none())?;
    let n_rows = target.0.len() - labelled.map_or(0, |labelled| labelled.null_count());
    match evaluation {
        Evaluation::Labels { labels, confusion, error } => {
            (n_rows, error, to_list(py, &labels)?, numpy::PyArray1::from_vec(py, confusion)).into_bound_py_any(py)
        }
        Evaluation::Values { rmse, mae, r2 } => (n_rows, rmse, mae, r2).into_bound_py_any(py),
    }
}

/// One measure of a column of labels: "entropy", "gini", "priors" or "most_common".
#[pyfunction]
fn describe_labels<'py>(py: Python<'py>, labels: &PyColumn, measure: &str) -> PyResult<Object<'py>> {
    let distribution = run(py, None, None, |job| Distribution::of(&labels.0, job))?;
    match measure {
        "entropy" => distribution.entropy().into_bound_py_any(py),
        "gini" => distribution.gini().into_bound_py_any(py),
        "priors" => to_list(py, &distribution.labels)?
            .into_iter()
            .zip(distribution.priors())
            .collect::<Vec<_>>()
            .into_bound_py_any(py),
        _ => to_python(py, distribution.most_common()),
    }
}

#[pyfunction]
fn posteriors<'py>(py: Python<'py>, events: &PyColumn, givens: &PyColumn) -> PyResult<Bound<'py, PyDict>> {
    let table = PyDict::new(py);
    for (event, given, probability) in run(py, None, None, |job| crate::posteriors(&events.0, &givens.0, job))? {
        table.set_item((to_python(py, &event)?, to_python(py, &given)?), probability)?;
    }
    Ok(table)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(cross_validate, module)?)?;
    module.add_function(wrap_pyfunction!(learning_curve, module)?)?;
    module.add_function(wrap_pyfunction!(gain_table, module)?)?;
    module.add_function(wrap_pyfunction!(column_gain, module)?)?;
    module.add_function(wrap_pyfunction!(show_work, module)?)?;
    module.add_function(wrap_pyfunction!(prune, module)?)?;
    module.add_function(wrap_pyfunction!(evaluate, module)?)?;
    module.add_function(wrap_pyfunction!(describe_labels, module)?)?;
    module.add_function(wrap_pyfunction!(posteriors, module)?)
}
