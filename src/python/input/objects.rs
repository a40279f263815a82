//! Columns of Python objects: lists, object arrays, lists of rows and lists of dicts.

use arrow_buffer::NullBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple};

use super::needed::{by_position, unread};
use crate::limits::MAX_EMPTY_CELLS;
use crate::python::errors::Error;
use crate::python::model::PyModel;
use crate::python::values::{cell_problem, to_value};
use crate::table::ValueIndex;
use crate::{Chunk, Column, Model, Numbers, Table, Value};

/// Rows between checks for Ctrl-C.
pub(super) const SIGNAL_ROWS: usize = 1 << 12;
/// How many objects a column remembers, at first and once it is long.
const REMEMBERED: [usize; 2] = [64, 4096];

/// A column's cells so far, in the tightest form that holds them all.
enum Collector<'py> {
    Floats(Vec<f64>),
    /// With the rows that are missing.
    Integers(Vec<i64>, Vec<usize>),
    /// Also whether the first timestamp had a zone.
    Others(Vec<Value<'static>>, Option<bool>),
    /// Text repeats as the very same object, so recent objects are remembered by address.
    Categories {
        index: ValueIndex,
        codes: Vec<u32>,
        recent: Vec<Option<(Bound<'py, PyAny>, u32)>>,
    },
    Unusable(usize, String),
}

impl<'py> Collector<'py> {
    fn len(&self) -> usize {
        match self {
            Self::Floats(numbers) => numbers.len(),
            Self::Integers(numbers, _) => numbers.len(),
            Self::Others(values, _) => values.len(),
            Self::Categories { codes, .. } => codes.len(),
            Self::Unusable(len, _) => *len,
        }
    }

    #[inline(always)]
    fn push(&mut self, object: Borrowed<'_, 'py, PyAny>) -> PyResult<()> {
        let hash = ((object.as_ptr().addr() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize;
        match self {
            Self::Floats(numbers) if let Ok(number) = object.cast_exact::<PyFloat>() => numbers.push(number.value()),
            Self::Integers(numbers, _)
                if object.is_exact_instance_of::<PyInt>()
                    && let Ok(whole) = object.extract() =>
            {
                numbers.push(whole)
            }
            Self::Categories { codes, recent, .. }
                if let Some((held, code)) = &recent[hash & (recent.len() - 1)]
                    && held.as_ptr() == object.as_ptr() =>
            {
                codes.push(*code)
            }
            _ => return self.push_new(object.to_owned(), hash),
        }
        Ok(())
    }

    #[inline(never)]
    fn push_new(&mut self, object: Bound<'py, PyAny>, hash: usize) -> PyResult<()> {
        match self {
            Self::Unusable(len, _) => *len += 1,
            _ => match to_value(&object) {
                Ok(value) => self.push_value(&value),
                Err(error) => {
                    *self = Self::Unusable(
                        self.len() + 1,
                        format!("row {}: {}", self.len(), cell_problem(object.py(), error)?),
                    )
                }
            },
        }
        if let Self::Others(values, is_zoned @ None) = self
            && let Some(Value::Time(crate::Scale::Timestamp, _)) = values.last()
        {
            *is_zoned = Some(object.getattr_opt("tzinfo")?.is_some_and(|zone| !zone.is_none()));
        }
        // Where objects do not repeat, remembering each would cost as much as reading it.
        if let Self::Categories { codes, recent, .. } = self
            && (codes.len() < REMEMBERED[0] || hash.wrapping_add(codes.len()).is_multiple_of(8))
        {
            recent.resize(REMEMBERED[usize::from(codes.len() > REMEMBERED[1])], None);
            let slot = hash & (recent.len() - 1);
            recent[slot] = codes.last().map(|&code| (object, code));
        }
        Ok(())
    }

    #[inline]
    fn push_value(&mut self, value: &Value<'_>) {
        match (&mut *self, value) {
            (Self::Floats(numbers), Value::Float(number)) => numbers.push(*number),
            (Self::Floats(numbers), Value::Missing) => numbers.push(f64::NAN),
            (Self::Integers(numbers, _), &Value::Int(whole)) if let Ok(whole) = whole.try_into() => numbers.push(whole),
            (Self::Integers(numbers, missing), _) if value.is_missing() => {
                (missing.push(numbers.len()), numbers.push(0)).0
            }
            (Self::Categories { index, codes, .. }, _) => codes.push(index.add(value)),
            (Self::Others(values, _), _) if value.is_missing() || value.ordered().is_some() => {
                values.push(value.clone().into_owned())
            }
            (Self::Unusable(len, _), _) => *len += 1,
            _ => self.widen(value),
        }
    }

    /// Moves to a form that also holds `value`, and adds it.
    #[cold]
    fn widen(&mut self, value: &Value<'_>) {
        let earlier = std::mem::replace(self, Self::Others(Vec::new(), None)).finish();
        let are_missing = (0..earlier.len()).all(|row| earlier.get(row).is_missing());
        *self = match *value {
            Value::Text(_) | Value::Bool(_) => {
                Self::Categories { index: ValueIndex::default(), codes: Vec::new(), recent: vec![None; REMEMBERED[0]] }
            }
            Value::Int(whole) if are_missing && i64::try_from(whole).is_ok() => Self::Integers(Vec::new(), Vec::new()),
            _ => Self::Others(Vec::new(), None),
        };
        (0..earlier.len()).for_each(|row| self.push_value(&earlier.get(row)));
        self.push_value(value);
    }

    fn finish(self) -> Chunk<'static> {
        match self {
            Self::Floats(numbers) => Chunk::numbers(Numbers::new(numbers)),
            Self::Integers(numbers, missing) => {
                let mut missing = missing.into_iter().peekable();
                let nulls = missing
                    .peek()
                    .is_some()
                    .then(|| (0..numbers.len()).map(|row| missing.next_if_eq(&row).is_none()).collect::<NullBuffer>());
                Chunk::numbers(Numbers::new(numbers)).with_nulls(nulls.as_ref())
            }
            Self::Others(values, is_zoned) => Chunk::values(values).zoned(is_zoned == Some(true)),
            Self::Categories { index, codes, .. } => {
                Chunk::coded(Numbers::new(codes), Chunk::values(index.into_values()))
            }
            Self::Unusable(len, problem) => Chunk::unusable(len, &problem),
        }
    }
}

/// An object from a list, which counts a reference, or from an array, which need not.
pub(super) trait Held<'py> {
    fn borrow(&self) -> Borrowed<'_, 'py, PyAny>;
}

impl<'py> Held<'py> for Bound<'py, PyAny> {
    fn borrow(&self) -> Borrowed<'_, 'py, PyAny> {
        self.as_borrowed()
    }
}

impl<'py> Held<'py> for Borrowed<'_, 'py, PyAny> {
    fn borrow(&self) -> Borrowed<'_, 'py, PyAny> {
        *self
    }
}

pub(super) fn collect<'py>(py: Python<'py>, objects: impl Iterator<Item: Held<'py>>) -> PyResult<Chunk<'static>> {
    let mut cells = Collector::Floats(Vec::new());
    for (row, object) in objects.enumerate() {
        cells.push(object.borrow())?;
        if row % SIGNAL_ROWS == SIGNAL_ROWS - 1 {
            py.check_signals()?;
        }
    }
    Ok(cells.finish())
}

/// A list of sequences, as a table with no names.
pub(super) fn rows(rows: &Bound<'_, PyList>, model: Option<&Model>) -> PyResult<Table<'static>> {
    let (mut columns, mut n_rows) = (Vec::new(), 0);
    for row in rows {
        if row.is_instance_of::<PyString>()
            || row.is_instance_of::<PyBytes>()
            || row.is_instance_of::<PyDict>()
            || row.is_instance_of::<PySet>()
            || row.is_instance_of::<PyFrozenSet>()
            || row.len().is_err()
        {
            return Err(Error::new_err(format!(
                "row {n_rows} is a {}, not a list of cells; give a list of lists, or of dicts",
                row.get_type().name()?
            )));
        }
        let row = if let Ok(list) = row.cast::<PyList>() {
            list.to_tuple()
        } else {
            row.cast().cloned().or_else(|_| PyTuple::new(row.py(), row.try_iter()?.collect::<PyResult<Vec<_>>>()?))?
        };
        if n_rows == 0 {
            crate::table::check_width(row.len())?;
            columns.resize_with(row.len(), || model.is_none().then(|| Collector::Floats(Vec::new())));
            if let Some(model) = model {
                for &feature in model.used_features() {
                    columns[model.position_in_array(feature, row.len())?] = Some(Collector::Floats(Vec::new()));
                }
            }
        } else if row.len() != columns.len() {
            return Err(Error::new_err(format!(
                "row {n_rows} has {} cells, but row 0 has {}; use None for a missing cell",
                row.len(),
                columns.len()
            )));
        }
        columns
            .iter_mut()
            .zip(row.iter())
            .try_for_each(|(cells, object)| cells.as_mut().map_or(Ok(()), |cells| cells.push(object.as_borrowed())))?;
        n_rows += 1;
        rows.py().check_signals()?;
    }
    by_position(n_rows, columns.len(), model, |position| {
        Ok(columns[position].take().map_or_else(|| unread(n_rows), Collector::finish))
    })
}

/// Adds the cell of `row` to a column that is read, after missing cells for the rows that lacked it.
#[inline(always)]
fn push_at<'py>(cells: &mut Option<Collector<'py>>, row: usize, object: Borrowed<'_, 'py, PyAny>) -> PyResult<()> {
    let Some(cells) = cells else { return Ok(()) };
    (cells.len()..row).for_each(|_| cells.push_value(&Value::Missing));
    cells.push(object)
}

/// Fails if `n_rows` dicts would make a large table of almost nothing but missing cells, going by
/// the first `n_seen`, which gave `n_given` cells.
fn check_filled(n_columns: usize, n_seen: usize, n_rows: usize, n_given: usize) -> PyResult<()> {
    if n_columns * n_rows > MAX_EMPTY_CELLS && n_columns * n_seen > 100 * n_given {
        return Err(Error::new_err(format!(
            "the first {n_seen} rows have {n_columns} different keys, which makes a table that is over 99% missing, \
             past the limit of {MAX_EMPTY_CELLS} cells; put such keys in one column, as its values"
        )));
    }
    Ok(())
}

/// A list of dicts, as a table. A key that some rows lack is missing there.
pub(super) fn records(records: &Bound<'_, PyList>, model: Option<&PyModel>) -> PyResult<Table<'static>> {
    let (positions, mut n_rows) = (PyDict::new(records.py()), 0);
    // The columns that are read, and the cells that the rows so far have given.
    let (mut n_read, mut n_given) = (0, 0);
    let mut columns: Vec<(Bound<'_, PyAny>, String, Option<Collector<'_>>)> = Vec::new();
    for record in records {
        let record = record
            .cast_into::<PyDict>()
            .map_err(|_| Error::new_err(format!("row {n_rows} is not a dict, as row 0 is; make all rows dicts")))?;
        n_given += record.len();
        check_filled(n_read, n_rows + 1, records.len(), n_given)?;
        let (mut cursor, mut key, mut object) = (0, std::ptr::null_mut(), std::ptr::null_mut());
        for guess in 0.. {
            // SAFETY: `record` is a live dict. Its entry is borrowed only until Python code could
            // run: the key's lookup below and `push` both take references of their own first.
            let (key, object) = unsafe {
                if pyo3::ffi::PyDict_Next(record.as_ptr(), &raw mut cursor, &raw mut key, &raw mut object) == 0 {
                    break;
                }
                (Borrowed::from_ptr(record.py(), key), Borrowed::from_ptr(record.py(), object))
            };
            // Rows mostly have the same key objects in the same order.
            if let Some((_, _, cells)) = columns.get_mut(guess).filter(|column| column.0.is(key)) {
                push_at(cells, n_rows, object)?;
                continue;
            }
            let (key, object) = (key.to_owned(), object.to_owned());
            let position = match positions.get_item(&key)? {
                Some(position) => position.extract()?,
                None => {
                    crate::table::check_width(columns.len() + 1)?;
                    positions.set_item(&key, columns.len())?;
                    let name = key.str()?.to_str()?.to_owned();
                    let cells = model.is_none_or(|model| model.tests(&name)).then(|| Collector::Floats(Vec::new()));
                    n_read += usize::from(cells.is_some());
                    check_filled(n_read, n_rows + 1, records.len(), n_given)?;
                    columns.push((key, name, cells));
                    columns.len() - 1
                }
            };
            push_at(&mut columns[position].2, n_rows, object.as_borrowed())?;
        }
        n_rows += 1;
        records.py().check_signals()?;
    }
    let finish = |(_, name, cells): (_, String, Option<Collector<'_>>)| {
        let chunk = cells.map_or_else(
            || unread(n_rows),
            |mut cells| {
                (cells.len()..n_rows).for_each(|_| cells.push_value(&Value::Missing));
                cells.finish()
            },
        );
        Column::from_chunks(name, [chunk])
    };
    Ok(Table::with_rows(n_rows, columns.into_iter().map(finish).collect())?)
}
