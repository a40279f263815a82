//! Single values between Python and Rust. Rare types go through `id3rs._values`.

use std::borrow::Cow;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};

use crate::{Scale, Value};

/// A function of `id3rs._values`.
pub(super) fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE.get_or_try_init(py, || py.import("id3rs._values").map(Bound::unbind))?.bind(py).getattr(name)
}

#[inline]
fn plain<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Option<Value<'a>>> {
    Ok(Some(if let Ok(number) = object.cast_exact::<PyFloat>() {
        Value::Float(number.value())
    } else if let Ok(text) = object.cast_exact::<PyString>() {
        Value::Text(Cow::Borrowed(text.to_str()?))
    } else if let Ok(whole) = object.cast_exact::<PyInt>() {
        match whole.extract::<i64>() {
            Ok(whole) => whole.into(),
            Err(_) => Value::Int(whole.extract().map_err(|_| {
                PyOverflowError::new_err("the integer needs over 127 bits; convert it to a float or to text")
            })?),
        }
    } else if object.is_none() {
        Value::Missing
    } else if let Ok(flag) = object.cast_exact::<PyBool>() {
        Value::Bool(flag.is_true())
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Value::Float(number.value())
    } else {
        return Ok(None);
    }))
}

/// Any Python object as a cell. One that is no cell raises `TypeError` or `ValueError`.
#[inline]
pub(super) fn to_value<'a>(object: &'a Bound<'_, PyAny>) -> PyResult<Value<'a>> {
    plain(object)?.map_or_else(|| to_rare_value(object), Ok)
}

#[cold]
fn to_rare_value(object: &Bound<'_, PyAny>) -> PyResult<Value<'static>> {
    let simpler = helper(object.py(), "simplify")?.call1((object,))?;
    if let Some(value) = plain(&simpler)? {
        return Ok(value.into_owned());
    }
    let (scale, micros): (String, i64) = simpler.extract()?;
    let scale = Scale::named(&scale).ok_or_else(|| PyValueError::new_err(format!("there is no scale {scale:?}")))?;
    Ok(Value::Time(scale, micros))
}

/// The message of an exception that says a cell is unusable. Any other exception is passed on.
pub(super) fn cell_problem(py: Python<'_>, error: PyErr) -> PyResult<String> {
    let is_about_cell = error.is_instance_of::<PyTypeError>(py)
        || error.is_instance_of::<PyValueError>(py)
        || error.is_instance_of::<PyOverflowError>(py);
    if is_about_cell { Ok(error.value(py).to_string()) } else { Err(error) }
}

pub(super) fn to_python<'py>(py: Python<'py>, value: &Value<'_>) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Missing => py.None().into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Int(whole) => whole.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Time(scale, micros) => helper(py, "time_of")?.call1((scale.name(), micros)),
    }
}

pub(super) fn to_list<'py>(py: Python<'py>, values: &[Value<'_>]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    values.iter().map(|value| to_python(py, value)).collect()
}
