//! The functions of `id3rs._core.read`: text files in, and CSV or any other bytes out.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use super::errors::{Error, OptionError};
use super::input::{PyColumn, PyTable};
use super::model::PyModel;
use super::options::named;
use super::run::run;
use crate::read::{Input, ReadOptions, Reader, Role};
use crate::write::{Csv, Written};
use crate::{AtomicFile, Job, Table, Value};

/// A Python file object that reads bytes.
struct PyStream(Py<PyAny>);

impl Read for PyStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Python::attach(|py| {
            let bytes = self.0.bind(py).call_method1("read", (buffer.len(),)).map_err(io::Error::other)?;
            bytes.extract::<&[u8]>().map_err(|error| io::Error::other(PyErr::from(error)))?.read(buffer)
        })
    }
}

/// As [`run`], and an exception that a [`PyStream`] raised comes back as itself.
fn run_reading<T: Send>(
    py: Python<'_>,
    n_jobs: Option<i64>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Job<'_>) -> crate::Result<T> + Send,
) -> PyResult<T> {
    run(py, n_jobs, progress, |job| Ok(work(job)))?.map_err(|error| match error {
        crate::Error::Io { source, .. } if source.get_ref().is_some_and(|inner| inner.is::<PyErr>()) => source.into(),
        other => other.into(),
    })
}

fn set_option(options: &mut ReadOptions, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
    match name {
        "format" => options.format = Some(named(name, value.extract()?)?),
        "encoding" => options.encoding = value.extract()?,
        "delimiter" => options.delimiter = value.extract()?,
        "quote" => options.quote = value.extract()?,
        "skip_rows" => options.skip_rows = value.extract()?,
        "header" => options.header = value.extract()?,
        "names" => options.names = value.extract()?,
        "missing_values" => options.missing_values = value.extract()?,
        "decimal" => options.decimal = Some(named(name, value.extract()?)?),
        "date_order" => options.date_order = Some(named(name, value.extract()?)?),
        "case" => options.case = Some(named(name, value.extract()?)?),
        _ => return Err(OptionError::new_err(format!("{name}= does not apply to a text file; leave it out"))),
    }
    Ok(())
}

fn parse_options(given: &Bound<'_, PyDict>) -> PyResult<ReadOptions> {
    let mut options = ReadOptions::default();
    for (name, value) in given {
        let (py, name) = (given.py(), name.extract::<&str>()?);
        set_option(&mut options, name, &value).map_err(|error| match error.value(py) {
            _ if error.is_instance_of::<OptionError>(py) => error.clone_ref(py),
            cause if error.is_instance_of::<PyTypeError>(py) => PyTypeError::new_err(format!("{name}: {cause}")),
            cause => OptionError::new_err(format!("{name} cannot be {value:?}: {cause}")),
        })?;
    }
    Ok(options)
}

/// The lock only makes the reader shareable: calls that take long borrow it exclusively.
#[pyclass(name = "Reader", module = "id3rs._core.read")]
struct PyReader(Mutex<Reader>);

impl PyReader {
    fn lock(&self) -> MutexGuard<'_, Reader> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl PyReader {
    /// Reads `contents`, which is bytes or a file object, or for `None` the file at `path`.
    #[new]
    #[pyo3(signature = (path, contents, options, expected, model=None))]
    fn new(
        path: PathBuf,
        contents: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        expected: Vec<String>,
        model: Option<&PyModel>,
    ) -> PyResult<Self> {
        let input = match contents.cast::<PyBytes>() {
            Ok(bytes) => Input::bytes(path, bytes.as_bytes()),
            _ if contents.is_none() => Input::path(path),
            _ => Input::stream(path, PyStream(contents.clone().unbind())),
        };
        let input = if let Some(model) = model { input.for_tree(model.tree()) } else { input };
        let options = parse_options(options)?;
        Ok(Self(run_reading(contents.py(), None, None, |job| Reader::open(input, options, &expected, job))?.into()))
    }

    #[getter]
    fn names(&self) -> Vec<String> {
        self.lock().names().map(String::from).collect()
    }

    fn set_roles(&self, skipped: Vec<String>, categorical: Vec<String>) {
        categorical.iter().for_each(|name| self.lock().set_role(name, Role::Categorical));
        skipped.iter().for_each(|name| self.lock().set_role(name, Role::Skipped));
    }

    fn describe_sheet(&self, text_columns: Vec<usize>, errors: Vec<String>) {
        self.lock().describe_sheet(&text_columns, &errors);
    }

    fn allow_ambiguities(&self, needed: Vec<String>) {
        self.lock().allow_ambiguities(&needed);
    }

    #[getter]
    fn has_ambiguities(&self) -> bool {
        self.lock().has_ambiguities()
    }

    fn check_ambiguities(&self, model: &PyModel) -> PyResult<Vec<String>> {
        Ok(self.lock().check_ambiguities(model.tree())?)
    }

    fn use_model(&self, model: &PyModel, all_features: bool, target: Option<&str>) {
        self.lock().use_tree(model.tree(), all_features, target);
    }

    fn read_all(&mut self, py: Python<'_>, n_jobs: Option<i64>, progress: Option<Py<PyAny>>) -> PyResult<PyTable> {
        run_reading(py, n_jobs, progress.as_ref(), |job| self.lock().read_all(job)).map(PyTable)
    }

    fn next_batch(
        &mut self,
        py: Python<'_>,
        keep: Vec<String>,
        n_jobs: Option<i64>,
    ) -> PyResult<Option<(PyTable, Vec<PyColumn>)>> {
        let batch = run_reading(py, n_jobs, None, |job| self.lock().next_batch(&keep, job))?;
        Ok(batch.map(|batch| (PyTable(batch.table), batch.kept.into_iter().map(PyColumn).collect())))
    }

    fn line_of(&self, row: usize) -> usize {
        self.lock().line_of(row)
    }

    #[getter]
    fn share_done(&self) -> Option<f64> {
        self.lock().share_done()
    }

    #[getter]
    fn n_empty_rows(&self) -> usize {
        self.lock().n_empty_rows()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.lock().warnings().to_vec()
    }

    #[getter]
    fn remarks(&self) -> Vec<(&'static str, String)> {
        self.lock().remarks()
    }
}

#[pyfunction]
fn check_name(path: PathBuf, allowed: Vec<String>) -> PyResult<()> {
    Ok(crate::write::check_name(&path, &Vec::from_iter(allowed.iter().map(String::as_str)))?)
}

/// The lines, the number of cells that were guarded against running as formulas, and the first of them.
#[pyfunction]
fn to_csv(
    py: Python<'_>,
    columns: Vec<PyRef<'_, PyColumn>>,
    delimiter: char,
    raw: bool,
    with_header: bool,
    n_jobs: Option<i64>,
) -> PyResult<(Vec<u8>, usize, Option<String>)> {
    let (table, csv) =
        (Table::new(columns.iter().map(|column| column.0.clone()))?, Csv { delimiter: delimiter as u8, raw });
    let rows = run(py, n_jobs, None, |job| csv.rows(&table, job))?;
    let written = if with_header { Written::join(&[csv.header(&table), rows]) } else { rows };
    Ok((written.bytes, written.n_guarded, written.first_guarded.map(|cell| Value::from(cell).quoted())))
}

/// A binary file that appears at its path when a `with` block ends well, and otherwise never.
#[pyclass(name = "Output", module = "id3rs._core.read")]
struct PyOutput {
    file: Option<AtomicFile>,
    path: PathBuf,
}

#[pymethods]
impl PyOutput {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Ok(Self { file: Some(py.detach(|| AtomicFile::create(&path))?), path })
    }

    #[getter]
    fn closed(&self) -> bool {
        self.file.is_none()
    }

    fn isatty(&self) -> bool {
        self.file.as_ref().is_some_and(AtomicFile::is_terminal)
    }

    fn write(&mut self, py: Python<'_>, bytes: &[u8]) -> PyResult<usize> {
        let file = self.file.as_mut().ok_or_else(|| Error::new_err("the file is closed"))?;
        py.detach(|| file.write_all(bytes)).map_err(|source| crate::Error::Io { path: self.path.clone(), source })?;
        Ok(bytes.len())
    }

    fn __enter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __exit__(
        &mut self,
        kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let whole = self.file.take().filter(|_| kind.is_none());
        Ok(kind.py().detach(|| whole.map_or(Ok(()), AtomicFile::commit))?)
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyReader>()?;
    module.add_class::<PyOutput>()?;
    module.add_function(wrap_pyfunction!(check_name, module)?)?;
    module.add_function(wrap_pyfunction!(to_csv, module)?)
}
