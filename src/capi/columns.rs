//! A column in the caller's memory, read in place.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::LargeStringArray;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};

use super::status::input;
use super::value::{
    ID3RS_BOOL, ID3RS_DOUBLE, ID3RS_INT64, ID3RS_MISSING, ID3RS_TEXT, ID3RS_UINT64, id3rs_value, not_utf8, time_scale,
};
use crate::{Chunk, Error, Number, Numbers, Result, Strided, Tick};

/// For a column: `float`s. NaN is missing.
pub const ID3RS_FLOAT: u32 = 9;
/// For a column: `int32_t`s.
pub const ID3RS_INT32: u32 = 10;
/// For a column: `int32_t` positions in `dictionary`. One outside it, such as -1, is missing.
pub const ID3RS_CODES: u32 = 11;
/// For a column: UTF-8 text end to end, in which row `i` spans `offsets[i]` to `offsets[i + 1]`.
pub const ID3RS_PACKED_TEXT: u32 = 12;

/// The cells of one column. Zero the fields that its kind does not need.
#[repr(C)]
pub struct id3rs_column {
    /// The type of the cells.
    pub kind: u32,
    /// The first cell. Cells of `ID3RS_TEXT` are `const char *`, each ending in a NUL or null for missing.
    pub cells: *const c_void,
    /// The distance from one cell to the next, in cells: the width of a row-major matrix. 0 means 1.
    pub stride: usize,
    /// Null, or a bit for each row, lowest first, that is 0 where the cell is missing.
    pub validity: *const u8,
    /// For `ID3RS_PACKED_TEXT`, one more offset than there are rows.
    pub offsets: *const i64,
    /// For `ID3RS_CODES`, the categories, in any order.
    pub dictionary: *const id3rs_value,
    /// The number of entries in `dictionary`.
    pub dictionary_length: usize,
}

/// # Safety
/// The buffer must not outlive `elements`.
unsafe fn lend<T>(elements: &[T]) -> Buffer {
    // SAFETY: a slice is valid for its size, and the caller sees to the lifetime.
    unsafe { Buffer::from_custom_allocation(NonNull::from(elements).cast(), size_of_val(elements), Arc::new(())) }
}

/// For all these methods, the column must describe `n_rows` rows, as the header says, for as long
/// as it is borrowed.
impl id3rs_column {
    /// The memory from the first cell to the last.
    unsafe fn memory<T>(&self, n_rows: usize) -> Result<&[T]> {
        let len = n_rows.checked_sub(1).map_or(0, |last| last.saturating_mul(self.stride.max(1)).saturating_add(1));
        // SAFETY: the caller's promise.
        unsafe { input(self.cells.cast(), len, "cells") }
    }

    unsafe fn view<T: Number>(&self, n_rows: usize) -> Result<Strided<'_, T>> {
        // SAFETY: the caller's promise.
        Ok(Strided::borrowed(unsafe { self.memory(n_rows) }?, self.stride.max(1), n_rows))
    }

    unsafe fn numbers<T: Number>(&self, n_rows: usize) -> Result<Numbers<'_>> {
        // SAFETY: the caller's promise.
        Ok(Numbers::new(unsafe { self.view::<T>(n_rows) }?))
    }

    unsafe fn texts(&self, name: &str, n_rows: usize) -> Result<Chunk<'_>> {
        // SAFETY: the caller's promise.
        let pointers = unsafe { self.memory::<*const c_char>(n_rows) }?.iter().step_by(self.stride.max(1));
        // SAFETY: by the same promise, a cell that is not null ends in a NUL.
        let texts =
            pointers.map(|&text| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str()).transpose());
        Ok(Chunk::from_arrow(&texts.collect::<Result<LargeStringArray, _>>().map_err(|_| not_utf8(name))?))
    }

    unsafe fn packed_texts(&self, name: &str, n_rows: usize) -> Result<Chunk<'_>> {
        // SAFETY: the caller's promise.
        let offsets = unsafe { input(self.offsets, n_rows.saturating_add(1), "offsets") }?;
        if offsets[0] < 0 || !offsets.is_sorted() {
            return Err(Error::column(name, "its offsets are negative or fall; correct them"));
        }
        // SAFETY: the text reaches to the last offset, the offsets were just checked, and the
        // buffers go into a chunk that borrows the column.
        let (offsets, bytes) = unsafe {
            let bytes = input(self.cells.cast::<u8>(), offsets[n_rows] as usize, "cells")?;
            (OffsetBuffer::new_unchecked(ScalarBuffer::from(lend(offsets))), lend(bytes))
        };
        Ok(Chunk::from_arrow(&LargeStringArray::try_new(offsets, bytes, None).map_err(|_| not_utf8(name))?))
    }

    pub(super) unsafe fn read(&self, name: &str, n_rows: usize) -> Result<Chunk<'_>> {
        // SAFETY: the caller's promise, with each kind read as the type that the header gives it.
        let chunk = unsafe {
            match self.kind {
                ID3RS_MISSING => {
                    return Err(Error::column(name, "the tree tests it, and it has no kind; give its cells"));
                }
                ID3RS_DOUBLE => Chunk::numbers(self.numbers::<f64>(n_rows)?),
                ID3RS_FLOAT => Chunk::numbers(self.numbers::<f32>(n_rows)?),
                ID3RS_INT32 => Chunk::numbers(self.numbers::<i32>(n_rows)?),
                ID3RS_INT64 => Chunk::numbers(self.numbers::<i64>(n_rows)?),
                ID3RS_UINT64 => Chunk::numbers(self.numbers::<u64>(n_rows)?),
                ID3RS_BOOL => Chunk::booleans(self.numbers::<u8>(n_rows)?),
                ID3RS_TEXT => self.texts(name, n_rows)?,
                ID3RS_PACKED_TEXT => self.packed_texts(name, n_rows)?,
                ID3RS_CODES => {
                    let entries = input(self.dictionary, self.dictionary_length, "dictionary")?;
                    let values = entries.iter().map(|entry| entry.read(name)).collect::<Result<Vec<_>>>()?;
                    Chunk::coded(self.numbers::<i32>(n_rows)?, Chunk::values(values))
                }
                other => {
                    let scale = time_scale(other)?;
                    Chunk::times(self.view::<i64>(n_rows)?, scale, Tick::Micros(1))
                }
            }
        };
        if self.validity.is_null() {
            return Ok(chunk);
        }
        // SAFETY: there is a bit for each row, and the buffer goes into a chunk that borrows the column.
        let bits = unsafe { lend(input(self.validity, n_rows.div_ceil(8), "validity")?) };
        Ok(chunk.with_nulls(Some(&NullBuffer::new(BooleanBuffer::new(bits, 0, n_rows)))))
    }
}
