//! The functions of `id3rs._core.export`.

use pyo3::prelude::*;

use super::model::PyModel;
use super::options::named;
use super::run::run;
use super::text::{Text, run_for_text};
use crate::export::SqlOptions;

#[pyfunction]
fn to_code<'py>(py: Python<'py>, model: &PyModel, language: &str, name: Option<&str>) -> PyResult<Text<'py>> {
    let language = named("language", language)?;
    run_for_text(py, |job| model.tree().to_code_with(language, name, job))
}

#[pyfunction]
fn to_sql<'py>(
    py: Python<'py>,
    model: &PyModel,
    table: &str,
    dialect: &str,
    schema: Option<&str>,
    probabilities: bool,
    keep: Option<Vec<String>>,
) -> PyResult<Text<'py>> {
    let options = SqlOptions::new(named("dialect", dialect)?).schema(schema).probabilities(probabilities).keep(keep);
    run_for_text(py, |job| model.tree().to_sql_with(table, &options, job))
}

#[pyfunction]
fn to_onnx(py: Python<'_>, model: &PyModel, input: &str) -> PyResult<Vec<u8>> {
    let input = named("input", input)?;
    run(py, None, None, |job| model.tree().to_onnx_with(input, job))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_code, module)?)?;
    module.add_function(wrap_pyfunction!(to_sql, module)?)?;
    module.add_function(wrap_pyfunction!(to_onnx, module)?)
}
