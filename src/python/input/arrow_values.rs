//! What an imported Arrow array's cells mean, with the types that only Polars or pandas know.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::{Array, ArrayRef};
use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{ArrowError, DataType};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::objects;
use crate::Chunk;
use crate::python::values::{cell_problem, helper, to_python};

/// The format in which Polars exports Python objects: eight bytes, which are an address.
pub(super) const POLARS_OBJECTS: &str = "w:8";

/// The extension type with the layout of one of Polars' 128-bit integers, which Arrow lacks.
fn polars_integer(schema: &FFI_ArrowSchema) -> Option<&'static str> {
    match schema.format() {
        "_pli128" => Some("hugeint"),
        "_plu128" => Some("uhugeint"),
        _ => None,
    }
}

/// The type in which a column's cells are stored.
pub(super) fn storage(schema: &FFI_ArrowSchema) -> Result<DataType, ArrowError> {
    if polars_integer(schema).is_some() { Ok(DataType::FixedSizeBinary(16)) } else { DataType::try_from(schema) }
}

/// pandas' periods or intervals, which are categories under the names that pandas gives them.
fn named_by_pandas(py: Python<'_>, array: &ArrayRef, details: &str) -> PyResult<Chunk<'static>> {
    let mut arguments = vec![details.into_bound_py_any(py)?];
    for part in array.as_struct_opt().map_or(std::slice::from_ref(array), |ends| ends.columns()) {
        let (part, cells) = (Chunk::from_arrow(part).with_nulls(array.nulls()), PyList::empty(py));
        for row in 0..part.len() {
            cells.append(to_python(py, &part.get(row))?)?;
        }
        arguments.push(cells.into_any());
    }
    match helper(py, "pandas_cells")?.call1(PyTuple::new(py, arguments)?) {
        Ok(cells) => objects::collect(py, cells.cast::<PyList>()?.iter()),
        Err(error) => Ok(Chunk::unusable(array.len(), &cell_problem(py, error)?)),
    }
}

fn values(py: Python<'_>, array: &ArrayRef, schema: &FFI_ArrowSchema) -> PyResult<Chunk<'static>> {
    let metadata = match polars_integer(schema) {
        Some(name) => HashMap::from([(EXTENSION_TYPE_NAME_KEY.into(), name.into())]),
        None => schema.metadata().unwrap_or_default(),
    };
    match (metadata.get(EXTENSION_TYPE_NAME_KEY).map(String::as_str), metadata.get(EXTENSION_TYPE_METADATA_KEY)) {
        (Some("pandas.period" | "pandas.interval"), Some(details)) => named_by_pandas(py, array, details),
        _ => Ok(Chunk::from_arrow_field(array, &metadata.into())),
    }
}

/// Views the arrays of one column in turn.
pub(super) struct Viewer {
    is_from_polars: bool,
    /// The last array's dictionary, and its cells. Arrays often share one, which is then converted once.
    dictionary: Option<(ArrayRef, Chunk<'static>)>,
}

impl Viewer {
    pub(super) fn new(is_from_polars: bool) -> Self {
        Self { is_from_polars, dictionary: None }
    }

    pub(super) fn view(
        &mut self,
        py: Python<'_>,
        array: &ArrayRef,
        schema: &FFI_ArrowSchema,
    ) -> PyResult<Chunk<'static>> {
        if self.is_from_polars && schema.format() == POLARS_OBJECTS {
            let problem = "Polars streams Python objects as their addresses; convert them to text or numbers";
            return Ok(Chunk::unusable(array.len(), problem));
        }
        let Some((coded, of_entries)) = array.as_any_dictionary_opt().zip(schema.dictionary()) else {
            return values(py, array, schema);
        };
        let entries = match self.dictionary.take() {
            Some((last, entries)) if last.to_data().ptr_eq(&coded.values().to_data()) => entries,
            _ => values(py, coded.values(), of_entries)?,
        };
        self.dictionary = Some((coded.values().clone(), entries.clone()));
        Ok(Chunk::from_arrow(coded.keys()).into_coded(entries))
    }
}
