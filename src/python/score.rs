//! Scoring for Python: batches into NumPy arrays, and single rows.

use numpy::{Element, PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::errors::{OnUnseen, PyUnseenTally};
use super::input::PyTable;
use super::model::PyModel;
use super::run::run;
use super::values::{cell_problem, helper, to_value};
use crate::{Cell, Job, Kernel, Kind, Outcome, Scale, Scorer, Unseen, Value};

/// Up to this many rows take less time to score than the GIL may take to come back.
const ROWS_UNDER_GIL: usize = 256;

/// One batch call.
struct Batch<'b, 'py> {
    py: Python<'py>,
    scorer: Scorer<'b>,
    n_jobs: Option<i64>,
    /// A policy's name, or the tally of a call with many batches.
    on_unseen: &'b Bound<'py, PyAny>,
}

impl<'py> Batch<'_, 'py> {
    /// Has `score` fill a new array of this shape.
    fn fill<T: Element + Copy>(
        &self,
        shape: &[usize],
        score: impl FnOnce(&Scorer<'_>, &mut [T], &Job<'_>) -> crate::Result<Unseen> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        let tally = self.on_unseen.cast::<PyUnseenTally>().ok();
        let policy = if tally.is_some() { OnUnseen::Ignore } else { OnUnseen::parse(self.on_unseen.extract()?)? };
        let first_row = tally.map_or(0, |tally| tally.borrow().first_row);
        let array = helper(self.py, "empty")?.call1((shape, T::get_dtype(self.py)))?.cast_into::<PyArrayDyn<T>>()?;
        // SAFETY: the array is new, so nothing else refers to it. It is only written.
        let (out, scorer) = (unsafe { array.as_slice_mut() }?, &self.scorer);
        let score = |job: &Job<'_>| score(scorer, out, job).map_err(|error| error.after_rows(first_row));
        let unseen = if shape[0] <= ROWS_UNDER_GIL && self.n_jobs.is_none() {
            score(&Job::new())?
        } else {
            run(self.py, self.n_jobs, None, score)?
        };
        match tally {
            Some(tally) => tally.try_borrow_mut()?.add(unseen)?,
            None => policy.report(self.py, &unseen)?,
        }
        Ok(array.into_any())
    }

    fn labels<T: Element + Copy>(&self, labels: &[T]) -> PyResult<Bound<'py, PyAny>> {
        self.fill(&[self.scorer.n_rows()], |scorer, out, job| scorer.labels_into(labels, out, job))
    }

    fn labels_like<T: Element + Copy>(&self, labels: &Bound<'py, PyAny>) -> Option<PyResult<Bound<'py, PyAny>>> {
        labels.cast::<PyArray1<T>>().ok().map(|labels| self.labels(&labels.to_vec()?))
    }
}

/// Scores a table. `output` is "index", "probabilities", "values", "nodes", or the classes as an array.
#[pyfunction]
#[pyo3(signature = (model, table, output, n_jobs, on_unseen, kernel=None))]
fn score<'py>(
    model: &PyModel,
    table: &PyTable,
    output: &Bound<'py, PyAny>,
    n_jobs: Option<i64>,
    on_unseen: &Bound<'py, PyAny>,
    kernel: Option<&str>,
) -> PyResult<Bound<'py, PyAny>> {
    let (tree, n_rows) = (model.tree(), table.0.n_rows());
    let kernel = kernel.map(|name| super::options::named::<Kernel>("kernel", name)).transpose()?;
    let batch = Batch { py: output.py(), scorer: Scorer::new(tree, &table.0)?.with_kernel(kernel), n_jobs, on_unseen };
    let positions = || batch.labels(&Vec::from_iter(0..tree.n_outputs() as i64));
    let outputs = |shape: &[usize]| batch.fill(shape, |scorer, out, job| scorer.outputs_into(out, job));
    match output.cast::<PyString>().ok().map(|name| name.to_str()).transpose()? {
        Some("index") => positions(),
        Some("probabilities") => outputs(&[n_rows, tree.n_outputs()]),
        Some("values") => outputs(&[n_rows]),
        Some(_) => batch.fill::<i64>(&[n_rows], |scorer, out, job| scorer.nodes_into(out, job)),
        None => (batch.labels_like::<i64>(output))
            .or_else(|| batch.labels_like::<bool>(output))
            .or_else(|| batch.labels_like::<f64>(output))
            .unwrap_or_else(|| output.call_method1(pyo3::intern!(output.py(), "take"), (positions()?,))),
    }
}

/// The position of each row's predicted class, given its probabilities.
#[pyfunction]
fn most_probable<'py>(probabilities: numpy::PyReadonlyArray2<'py, f64>) -> Bound<'py, PyArray1<i64>> {
    let class = |row: numpy::ndarray::ArrayView1<'_, f64>| crate::tree::most_probable(row.iter().copied()) as i64;
    PyArray1::from_iter(probabilities.py(), probabilities.as_array().outer_iter().map(class))
}

/// One row as Python gave it: a dict by name, or a sequence by position.
pub(super) enum Row<'py> {
    Named(Bound<'py, PyDict>),
    Positional(Bound<'py, PyTuple>),
    Numbers(Bound<'py, PyAny>, Vec<f64>),
}

impl<'py> Row<'py> {
    #[inline]
    pub(super) fn new(model: &PyModel, row: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (cells, width) = if let Ok(named) = row.cast_exact::<PyDict>() {
            return Ok(Self::Named(named.clone()));
        } else if let Ok(cells) = row.cast_exact::<PyTuple>() {
            (Self::Positional(cells.clone()), cells.len())
        } else if let Ok(cells) = row.cast_exact::<PyList>() {
            (Self::Positional(cells.to_tuple()), cells.len())
        } else if let Some(numbers) = floats::<f32>(row).or_else(|| floats::<f64>(row)) {
            let width = numbers.len();
            (Self::Numbers(row.clone(), numbers), width)
        } else {
            return Self::new(model, &helper(row.py(), "plain_row")?.call1((row,))?);
        };
        if !model.tree().features().is_empty() {
            model.tree().position_in_array(0, width)?;
        }
        Ok(cells)
    }

    /// The row's object for a feature.
    #[inline(always)]
    pub(super) fn object(&self, model: &PyModel, feature: usize) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Positional(cells) => cells.get_item(model.tree().position_in_array(feature, cells.len())?),
            Self::Numbers(array, numbers) => array.get_item(model.tree().position_in_array(feature, numbers.len())?),
            Self::Named(cells) => cells
                .get_item(&model.keys[feature])?
                .map_or_else(|| by_spelling(cells, &model.tree().features()[feature].name), Ok),
        }
    }

    /// The row's cell in a feature. An unseen one is counted in `unseen`.
    #[inline(always)]
    pub(super) fn cell(&self, model: &PyModel, feature: usize, unseen: &mut Unseen) -> PyResult<Cell> {
        let column = &model.tree().features()[feature];
        let object;
        let value = match self {
            Self::Numbers(_, numbers) => Value::Float(numbers[model.tree().position_in_array(feature, numbers.len())?]),
            _ => {
                object = self.object(model, feature)?;
                // Of the common cells, only a number can be a marker.
                if (column.scale().is_none() || column.numeric_markers().is_empty())
                    && let Some(cell) = common_cell(&column.kind, &object)
                {
                    return Ok(cell);
                }
                match to_value(&object) {
                    Ok(value) => value,
                    Err(error) => {
                        return Err(crate::Error::Column {
                            column: column.name.clone(),
                            problem: cell_problem(object.py(), error)?,
                        }
                        .into());
                    }
                }
            }
        };
        let cell = column.cell(&value, 0)?;
        if column.is_unseen(cell) {
            unseen.record(&column.name, 0, &value);
        }
        Ok(cell)
    }
}

/// The cell for a number in a numeric column, or for text that is a known category.
#[inline(always)]
fn common_cell(kind: &Kind, object: &Bound<'_, PyAny>) -> Option<Cell> {
    match kind {
        Kind::Categorical(categories) => {
            categories.find_text(object.cast_exact::<PyString>().ok()?.to_str().ok()?).map(Cell::Category)
        }
        Kind::Ordered(Scale::Number) => match object.cast_exact::<PyFloat>() {
            Ok(number) => Some(number.value()).filter(|number| !number.is_nan()).map(Cell::Number),
            Err(_) => object.cast_exact::<PyInt>().ok()?.extract().ok().map(|whole: i64| Cell::Number(whole as f64)),
        },
        Kind::Ordered(_) => None,
    }
}

/// The cells of a plain, contiguous array of floats.
fn floats<T: Element + Copy + Into<f64>>(row: &Bound<'_, PyAny>) -> Option<Vec<f64>> {
    let array = row.cast_exact::<numpy::PyUntypedArray>().ok()?.cast::<PyArray1<T>>().ok()?;
    // SAFETY: the cells are copied at once, with the GIL held. NumPy's own borrow check would
    // cost more than scoring the row.
    Some(unsafe { array.as_slice() }.ok()?.iter().map(|&number| number.into()).collect())
}

/// Column names are text, so a key such as 3 finds the column "3".
#[cold]
fn by_spelling<'py>(cells: &Bound<'py, PyDict>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    let found = cells.iter().find(|(key, _)| key.str().is_ok_and(|key| key == name));
    Ok(found.ok_or_else(|| crate::score::absent(name))?.1)
}

#[inline]
fn score_row(model: &PyModel, row: &Bound<'_, PyAny>, on_unseen: &str) -> PyResult<Outcome> {
    let (policy, cells, mut unseen) = (OnUnseen::parse(on_unseen)?, Row::new(model, row)?, Unseen::default());
    let outcome = model.tree().score_row(|feature| cells.cell(model, feature, &mut unseen))?;
    if !unseen.columns().is_empty() {
        policy.report(row.py(), &unseen)?;
    }
    Ok(outcome)
}

#[pyfunction]
#[pyo3(signature = (model, row, on_unseen, /))]
fn predict_one(model: &PyModel, row: &Bound<'_, PyAny>, on_unseen: &str) -> PyResult<Py<PyAny>> {
    let outcome = score_row(model, row, on_unseen)?;
    match model.labels.get(outcome.class(model.tree())) {
        Some(label) => Ok(label.clone_ref(row.py())),
        None if let Value::Float(value) = outcome.prediction(model.tree()) => value.into_py_any(row.py()),
        None => Err(PyTypeError::new_err("the tree has neither classes nor values")),
    }
}

#[pyfunction]
#[pyo3(signature = (model, row, on_unseen, /))]
fn predict_proba_one<'py>(
    model: &PyModel,
    row: &Bound<'py, PyAny>,
    on_unseen: &str,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(PyArray1::from_slice(row.py(), &score_row(model, row, on_unseen)?.output(model.tree())))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(score, module)?)?;
    module.add_function(wrap_pyfunction!(most_probable, module)?)?;
    module.add_function(wrap_pyfunction!(predict_one, module)?)?;
    module.add_function(wrap_pyfunction!(predict_proba_one, module)?)
}
