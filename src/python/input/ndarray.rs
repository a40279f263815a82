//! NumPy arrays, read in place whatever their order and spacing.

use std::ptr::NonNull;
use std::sync::Arc;

use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use numpy::{Element, PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::objects::{self, SIGNAL_ROWS};
use crate::python::errors::Error;
use crate::python::values::helper;
use crate::{Chunk, Number, Numbers, Scale, Strided, Tick, Value};

/// Keeps an array's memory alive for as long as a buffer points into it.
struct Owner(#[expect(dead_code, reason = "it is held, not read")] Py<PyUntypedArray>);
impl std::panic::RefUnwindSafe for Owner {}

/// A 2-D array, or a 1-D array as one column, in a layout that can be read directly.
pub(super) struct Matrix<'py> {
    array: Bound<'py, PyUntypedArray>,
    /// All of the array's memory.
    bytes: Buffer,
    kind: u8,
    item_size: usize,
    tick: Option<Tick>,
    n_rows: usize,
    /// In bytes.
    strides: [usize; 2],
}

fn tick(dtype: &Bound<'_, PyAny>) -> PyResult<Option<Tick>> {
    let code: String = dtype.getattr("str")?.extract()?;
    Ok(match code.get(3..).unwrap_or_default() {
        "[ns]" => Some(Tick::Nano),
        "[us]" => Some(Tick::Micros(1)),
        "[ms]" => Some(Tick::Micros(1000)),
        "[s]" => Some(Tick::Micros(1_000_000)),
        "[D]" => Some(Tick::Micros(86_400_000_000)),
        _ => None,
    })
}

impl<'py> Matrix<'py> {
    pub(super) fn new(array: &Bound<'py, PyUntypedArray>, n_dimensions: usize) -> PyResult<Self> {
        if array.ndim() != n_dimensions {
            let remedy =
                if n_dimensions == 2 { "reshape it to rows by columns" } else { "give one value for each row" };
            return Err(Error::new_err(format!(
                "the array has shape {:?}, but must be {n_dimensions}-D; {remedy}",
                array.shape()
            )));
        }
        match Self::in_place(array)? {
            Some(matrix) => Ok(matrix),
            None => Self::in_place(helper(array.py(), "readable")?.call1((array,))?.cast()?)?
                .ok_or_else(|| PyTypeError::new_err(format!("an array of type {} cannot be read", array.dtype()))),
        }
    }

    fn in_place(array: &Bound<'py, PyUntypedArray>) -> PyResult<Option<Self>> {
        let (dtype, shape) = (array.dtype(), array.shape());
        let (kind, item_size) = (dtype.kind(), dtype.itemsize());
        let tick = if matches!(kind, b'M' | b'm') { tick(&dtype)? } else { None };
        let alignment = match (kind, item_size) {
            (b'b' | b'i' | b'u' | b'O', _) | (b'f', 4 | 8) => item_size,
            (b'M' | b'm', _) if tick.is_some() => item_size,
            (b'U', 1..) => 4,
            _ => return Ok(None),
        };
        // SAFETY: the pointer is that of a live array.
        let start = unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data }.cast::<u8>();
        let stride = |axis: usize| match shape.get(axis) {
            None | Some(0 | 1) => Some(0),
            _ => usize::try_from(array.strides()[axis]).ok().filter(|stride| stride.is_multiple_of(alignment)),
        };
        let (Some(start), Some(down), Some(across)) = (NonNull::new(start), stride(0), stride(1)) else {
            return Ok(None);
        };
        if dtype.is_native_byteorder() == Some(false) || !start.addr().get().is_multiple_of(alignment) {
            return Ok(None);
        }
        let last = |axis: usize| shape.get(axis).map_or(0, |len| len.saturating_sub(1));
        let len = if array.is_empty() { 0 } else { last(0) * down + last(1) * across + item_size };
        // SAFETY: with no negative stride, the array's cells span exactly these bytes of one
        // allocation, which the owner keeps alive. No reader trusts a cell's value for safety.
        let bytes = unsafe { Buffer::from_custom_allocation(start, len, Arc::new(Owner(array.clone().unbind()))) };
        // To NumPy any byte but 0 is true, and image libraries write 255.
        if kind == b'b' && (len > array.len() || bytes.iter().fold(0, |all, byte| all | byte) > 1) {
            return Ok(None);
        }
        Ok(Some(Self { array: array.clone(), bytes, kind, item_size, tick, n_rows: shape[0], strides: [down, across] }))
    }

    fn view<T: Number>(&self, column: usize) -> Strided<'static, T> {
        let (start, size) = ((column * self.strides[1]).min(self.bytes.len()), size_of::<T>());
        let memory = ScalarBuffer::new(self.bytes.clone(), start / size, (self.bytes.len() - start) / size);
        Strided::shared(memory, if self.n_rows > 1 { self.strides[0] / size } else { 1 }, self.n_rows)
    }

    fn numbers(&self, column: usize) -> Option<Numbers<'static>> {
        Some(match (self.kind, self.item_size) {
            (b'f', 8) => Numbers::F64(self.view(column)),
            (b'f', 4) => Numbers::F32(self.view(column)),
            (b'i', 8) => Numbers::I64(self.view(column)),
            (b'i', 4) => Numbers::I32(self.view(column)),
            (b'i', 2) => Numbers::I16(self.view(column)),
            (b'i', 1) => Numbers::I8(self.view(column)),
            (b'u', 8) => Numbers::U64(self.view(column)),
            (b'u', 4) => Numbers::U32(self.view(column)),
            (b'u', 2) => Numbers::U16(self.view(column)),
            (b'u' | b'b', 1) => Numbers::U8(self.view(column)),
            _ => return None,
        })
    }

    pub(super) fn column(&self, column: usize) -> PyResult<Chunk<'static>> {
        match (self.kind, self.numbers(column), self.tick) {
            (b'b', Some(bytes), _) => Ok(Chunk::booleans(bytes)),
            (_, Some(numbers), _) => Ok(Chunk::numbers(numbers)),
            (b'M', _, Some(tick)) => Ok(Chunk::times(self.view::<i64>(column), Scale::Timestamp, tick)),
            (_, _, Some(tick)) => Ok(Chunk::times(self.view::<i64>(column), Scale::Duration, tick)),
            (b'U', ..) => self.text(column),
            _ => self.objects(column),
        }
    }

    /// Fixed-width text, as a code for each row. Only distinct cells are decoded.
    fn text(&self, column: usize) -> PyResult<Chunk<'static>> {
        let (mut index, mut values, mut codes) =
            (hashbrown::HashMap::new(), Vec::new(), Vec::with_capacity(self.n_rows));
        for row in 0..self.n_rows {
            if row % SIGNAL_ROWS == 0 {
                self.array.py().check_signals()?;
            }
            let cell = &self.bytes[row * self.strides[0] + column * self.strides[1]..][..self.item_size];
            codes.push(*index.entry(cell).or_insert_with(|| {
                let letter = |bytes: &[u8; 4]| char::from_u32(u32::from_ne_bytes(*bytes));
                values.push(cell.as_chunks().0.iter().map(letter).collect::<Option<String>>());
                values.len() as u32 - 1
            }));
        }
        if let Some(row) =
            codes.iter().position(|&code| values[code as usize].is_none()).filter(|_| values.contains(&None))
        {
            return Ok(Chunk::unusable(
                self.n_rows,
                &format!("row {row} is not valid Unicode; correct it, or ignore the column"),
            ));
        }
        let values = values.into_iter().flatten().map(|text| Value::from(text.trim_end_matches('\0').to_owned()));
        Ok(Chunk::coded(Numbers::new(codes), Chunk::values(values)))
    }

    fn objects(&self, column: usize) -> PyResult<Chunk<'static>> {
        let py = self.array.py();
        let none = py.None().into_bound(py);
        let object = |row: usize| {
            let slot = self.bytes.as_ptr().wrapping_add(row * self.strides[0] + column * self.strides[1]);
            // SAFETY: the slot is an aligned cell of an object array, so it is null or holds a live
            // object. `collect` counts a reference to it before any Python code can run.
            let object = unsafe { Borrowed::from_ptr_or_opt(py, slot.cast::<*mut pyo3::ffi::PyObject>().read()) };
            object.unwrap_or(none.as_borrowed())
        };
        objects::collect(py, (0..self.n_rows).map(object))
    }
}

/// `chunk`, missing wherever `mask` is true.
pub(super) fn mask(chunk: Chunk<'static>, mask: &Bound<'_, PyAny>) -> PyResult<Chunk<'static>> {
    let mask = mask
        .call_method1(pyo3::intern!(mask.py(), "view"), (u8::get_dtype(mask.py()),))?
        .cast_into::<PyArray1<u8>>()?;
    if mask.len() != chunk.len() {
        return Err(Error::new_err("a mask must have one flag for each cell"));
    }
    let flags = mask.try_readonly()?;
    let flags = flags.as_array();
    let valid = arrow_buffer::BooleanBuffer::collect_bool(flags.len(), |row| flags[row] == 0);
    Ok(chunk.with_nulls(Some(&NullBuffer::new(valid))))
}
