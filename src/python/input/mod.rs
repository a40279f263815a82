//! Python containers as tables. When a model is given, only the columns that it tests are read.

mod arrow;
mod arrow_values;
mod ndarray;
mod needed;
mod objects;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use self::needed::{by_position, unread};
use super::model::PyModel;
use crate::{Chunk, Column, Table};

/// Reads a NumPy vector, a list, Arrow data, `("coded", codes, values)`, the same with "ordered", or `("masked", cells, mask)`.
fn chunks(source: &Bound<'_, PyAny>) -> PyResult<Vec<Chunk<'static>>> {
    let one = |source: &Bound<'_, PyAny>| {
        let mut parts = chunks(source)?;
        Ok::<_, PyErr>(match parts.len() {
            1 => parts.remove(0),
            _ => Chunk::values(Column::from_chunks("", parts).iter().map(crate::Value::into_owned)),
        })
    };
    if let Ok(array) = source.cast::<PyUntypedArray>() {
        return Ok(vec![ndarray::Matrix::new(array, 1)?.column(0)?]);
    }
    if let Ok(list) = source.cast::<PyList>() {
        return Ok(vec![objects::collect(source.py(), list.iter())?]);
    }
    if let Ok(parts) = source.cast::<PyTuple>() {
        let (kind, first, second): (Bound<'_, PyAny>, Bound<'_, PyAny>, Bound<'_, PyAny>) = parts.extract()?;
        return Ok(vec![match kind.extract()? {
            kind @ ("coded" | "ordered") => {
                let dictionary = one(&second)?;
                return Ok(chunks(&first)?
                    .into_iter()
                    .map(|codes| codes.into_coded(dictionary.clone()).ordered_if(kind == "ordered"))
                    .collect());
            }
            "zoned" => one(&first)?.zoned(second.is_truthy()?),
            _ => ndarray::mask(one(&first)?, &second)?,
        }]);
    }
    if source.hasattr(intern!(source.py(), "__arrow_c_stream__"))?
        || source.hasattr(intern!(source.py(), "__arrow_c_array__"))?
    {
        return arrow::column(source);
    }
    Err(PyTypeError::new_err(format!("a column cannot be of type {}", source.get_type().name()?)))
}

#[pyclass(frozen, name = "Column", module = "id3rs._core")]
pub(super) struct PyColumn(pub(super) Column<'static>);

#[pymethods]
impl PyColumn {
    #[new]
    fn new(name: String, source: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(Column::from_chunks(name, chunks(source)?)))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn renamed(&self, name: String) -> Self {
        Self(self.0.clone().renamed(name))
    }

    fn has_same_cells(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.has_same_cells(&other.0)
    }

    /// The first row with a missing value.
    fn first_gap(&self) -> Option<usize> {
        self.0.known()?.iter().position(|is_known| !is_known)
    }

    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.0.check_usable()?;
        self.0.iter().map(|value| super::values::to_python(py, &value)).collect()
    }
}

#[pyclass(frozen, name = "Table", module = "id3rs._core")]
pub(super) struct PyTable(pub(super) Table<'static>);

impl PyTable {
    fn from_batches(py: Python<'_>, mut batches: arrow::Batches, model: Option<&PyModel>) -> PyResult<Self> {
        Ok(Self(batches.read(py, usize::MAX, &|name| model.is_none_or(|model| model.tests(name)))?.0))
    }
}

#[pymethods]
impl PyTable {
    /// A source of `None` stands for a column that is not needed. With no names, columns are
    /// matched by position.
    #[staticmethod]
    fn from_columns(
        names: Option<Vec<String>>,
        sources: Vec<Bound<'_, PyAny>>,
        n_rows: usize,
        model: Option<&PyModel>,
    ) -> PyResult<Self> {
        let Some(names) = names else {
            return by_position(n_rows, sources.len(), model.map(PyModel::model), |position| {
                Ok(chunks(&sources[position])?.remove(0))
            })
            .map(Self);
        };
        crate::table::check_width(names.len())?;
        let column = |(name, source): (String, Bound<'_, PyAny>)| {
            Ok(Column::from_chunks(name, if source.is_none() { vec![unread(n_rows)] } else { chunks(&source)? }))
        };
        Ok(Self(Table::with_rows(n_rows, names.into_iter().zip(sources).map(column).collect::<PyResult<_>>()?)?))
    }

    #[staticmethod]
    fn from_matrix(array: &Bound<'_, PyUntypedArray>, model: Option<&PyModel>) -> PyResult<Self> {
        let matrix = ndarray::Matrix::new(array, 2)?;
        by_position(array.shape()[0], array.shape()[1], model.map(PyModel::model), |position| matrix.column(position))
            .map(Self)
    }

    #[staticmethod]
    fn from_rows(rows: &Bound<'_, PyList>, model: Option<&PyModel>) -> PyResult<Self> {
        objects::rows(rows, model.map(PyModel::model)).map(Self)
    }

    #[staticmethod]
    fn from_records(records: &Bound<'_, PyList>, model: Option<&PyModel>) -> PyResult<Self> {
        Ok(Self(objects::records(records, model)?))
    }

    #[staticmethod]
    fn from_arrow(source: &Bound<'_, PyAny>, model: Option<&PyModel>) -> PyResult<Self> {
        Self::from_batches(source.py(), arrow::Batches::open(source)?, model)
    }

    /// As `from_arrow`; `None` if a column holds Python objects. That costs less than asking Polars first.
    #[staticmethod]
    fn from_polars(frame: &Bound<'_, PyAny>, model: Option<&PyModel>) -> PyResult<Option<Self>> {
        let batches = arrow::Batches::open(frame)?;
        (!batches.has_addresses()).then(|| Self::from_batches(frame.py(), batches, model)).transpose()
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.columns().iter().map(Column::name).collect()
    }

    /// `reading` is a JSON object.
    fn read_with(&self, reading: &str) -> PyResult<Self> {
        let reading = serde_json::from_str(reading).map_err(|error| PyTypeError::new_err(error.to_string()))?;
        Ok(Self(self.0.clone().read_with(reading)))
    }

    /// `model`, with what this table knows of how its columns were written.
    fn lend_rules(&self, py: Python<'_>, model: &PyModel) -> PyResult<PyModel> {
        PyModel::new(py, model.tree().clone().with_rules_of(&self.0))
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }

    fn column(&self, name: &str) -> PyResult<PyColumn> {
        Ok(PyColumn(self.0.column(name)?.clone()))
    }
}

/// An Arrow stream, as one table for each of its batches.
#[pyclass(name = "ArrowBatches", module = "id3rs._core")]
struct PyArrowBatches(std::sync::Mutex<arrow::Batches>);

#[pymethods]
impl PyArrowBatches {
    #[new]
    fn new(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(arrow::Batches::open(source)?.into()))
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<PyTable>> {
        let (table, n_batches) = self.0.get_mut().expect("the lock is never taken").read(py, 1, &|_| true)?;
        Ok((n_batches > 0).then_some(PyTable(table)))
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyColumn>()?;
    module.add_class::<PyTable>()?;
    module.add_class::<PyArrowBatches>()
}
