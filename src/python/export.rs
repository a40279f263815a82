//! The functions of `id3rs._core.export`.

use pyo3::prelude::*;

use super::model::PyModel;
use super::options::named;
use crate::export::SqlOptions;

#[pyfunction]
fn to_code(py: Python<'_>, model: &PyModel, language: &str, name: Option<&str>) -> PyResult<String> {
    let language = named("language", language)?;
    Ok(py.detach(|| model.tree().to_code(language, name))?)
}

#[pyfunction]
fn to_sql(
    py: Python<'_>,
    model: &PyModel,
    table: &str,
    dialect: &str,
    schema: Option<&str>,
    probabilities: bool,
) -> PyResult<String> {
    let options = SqlOptions::new(named("dialect", dialect)?).schema(schema).probabilities(probabilities);
    Ok(py.detach(|| model.tree().to_sql(table, &options))?)
}

#[pyfunction]
fn to_onnx(py: Python<'_>, model: &PyModel) -> PyResult<Vec<u8>> {
    Ok(py.detach(|| model.tree().to_onnx())?)
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_code, module)?)?;
    module.add_function(wrap_pyfunction!(to_sql, module)?)?;
    module.add_function(wrap_pyfunction!(to_onnx, module)?)
}
