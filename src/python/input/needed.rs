//! Reads only the columns that a model needs.

use pyo3::prelude::*;

use crate::{Chunk, Column, Model, Table};

/// A table whose columns are found by position. `column` reads one of its `width` columns.
pub(super) fn by_position(
    n_rows: usize,
    width: usize,
    model: Option<&Model>,
    mut column: impl FnMut(usize) -> PyResult<Chunk<'static>>,
) -> PyResult<Table<'static>> {
    crate::table::check_width(width)?;
    let Some(model) = model else {
        return Ok(Table::unnamed(n_rows, (0..width).map(column).collect::<PyResult<Vec<_>>>()?)?);
    };
    if !model.features().is_empty() {
        model.position_in_array(0, width)?;
    }
    let mut columns = Vec::with_capacity(model.used_features().len());
    for &feature in model.used_features() {
        columns.push(Column::from_chunks(
            &model.features()[feature].name,
            [column(model.position_in_array(feature, width)?)?],
        ));
    }
    Ok(Table::with_rows(n_rows, columns)?)
}

/// Stands for a column that the model does not test. Its name still counts, for error messages
/// and as a duplicate.
pub(super) fn unread(len: usize) -> Chunk<'static> {
    Chunk::unusable(len, "it was not read")
}
