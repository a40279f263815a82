//! Arrow data through the PyCapsule interface, with no copy and no pyarrow.
//!
//! Columns are imported one by one, so one of a type that cannot be read is an error only if it
//! is used. That, and streams of a single column, need the C structures themselves.

use std::ffi::{CStr, c_char, c_int, c_void};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::{Array, NullArray, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::arrow_values::{self, Viewer};
use super::needed::unread;
use crate::python::errors::Error;
use crate::{Chunk, Column, Table};

/// `ArrowArrayStream` of the C stream interface.
#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Self, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Self) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: the interface lets a stream move between threads if calls do not overlap.
unsafe impl Send for Stream {}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the stream is ours and has not been released.
            unsafe { release(self) };
        }
    }
}

/// The leading fields of `ArrowArray`.
#[repr(C)]
struct ArrayHead {
    counts: [i64; 5],
    buffers: *mut *const c_void,
    children: *mut *mut FFI_ArrowArray,
}

impl Stream {
    /// Has `callback` fill `out`. The GIL is released, as a producer's own threads may need it.
    fn fetch<T: Send>(
        &mut self,
        py: Python<'_>,
        callback: Option<unsafe extern "C" fn(*mut Self, *mut T) -> c_int>,
        mut out: T,
    ) -> PyResult<T> {
        let callback = callback
            .filter(|_| self.release.is_some())
            .ok_or_else(|| Error::new_err("the Arrow stream was already read; make it again"))?;
        let (stream, slot) = (&mut *self, &mut out);
        // SAFETY: the stream is live, and `out` is an empty structure of the type that it fills.
        if py.detach(|| unsafe { callback(stream, slot) }) == 0 {
            return Ok(out);
        }
        // SAFETY: the last call failed, so this returns null or text that lasts until the next.
        let reason = unsafe {
            self.get_last_error
                .map(|get| get(self))
                .filter(|text| !text.is_null())
                .map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        py.check_signals()?;
        Err(Error::new_err(format!("the Arrow stream failed: {}", reason.unwrap_or_default())))
    }
}

fn pointer<T>(capsule: &Bound<'_, PyAny>, name: &CStr) -> PyResult<*mut T> {
    Ok(capsule.cast::<PyCapsule>()?.pointer_checked(Some(name))?.as_ptr().cast())
}

/// The arrays of a stream, or a single array.
pub(super) struct Batches {
    schema: FFI_ArrowSchema,
    stream: Option<Stream>,
    single: Option<FFI_ArrowArray>,
    /// One for each column.
    viewers: Vec<Viewer>,
    is_from_polars: bool,
}

/// Takes over one array, and gives the cells of its `rows`.
fn import(
    py: Python<'_>,
    array: FFI_ArrowArray,
    schema: &FFI_ArrowSchema,
    rows: std::ops::Range<usize>,
    viewer: &mut Viewer,
) -> PyResult<Chunk<'static>> {
    let imported = arrow_values::storage(schema).and_then(|data_type| match data_type {
        // Producers disagree on how many buffers an all-null array has.
        DataType::Null => Ok(make_array(NullArray::new(array.len()).into())),
        // SAFETY: the producer promises that the array follows its schema.
        _ => unsafe { from_ffi_and_data_type(array, data_type) }.map(make_array),
    });
    // Polars flags every Enum as ordered, though most are plain lists of categories.
    let is_enum = || schema.metadata().is_ok_and(|metadata| metadata.keys().any(|key| key.starts_with("_PL_")));
    let is_ordered = schema.dictionary_ordered() && !is_enum();
    let chunk = match imported {
        Ok(array) if rows == (0..array.len()) => viewer.view(py, &array, schema),
        Ok(array) if rows.end <= array.len() => viewer.view(py, &array.slice(rows.start, rows.len()), schema),
        Ok(_) => Ok(Chunk::unusable(rows.len(), "it is shorter than its batch")),
        Err(error) => Ok(Chunk::unusable(
            rows.len(),
            &format!("its Arrow type cannot be read ({error}); convert it to text or numbers, or ignore the column"),
        )),
    };
    Ok(chunk?.ordered_if(is_ordered))
}

/// The null rows of a batch. Its columns may hold anything there.
fn null_rows(batch: &FFI_ArrowArray) -> Option<NullBuffer> {
    if batch.null_count_opt() == Some(0) || batch.num_buffers() == 0 || batch.buffer(0).is_null() {
        return None;
    }
    // SAFETY: a struct's one buffer has a bit for each row, counted from its offset.
    let bits = unsafe { std::slice::from_raw_parts(batch.buffer(0), (batch.offset() + batch.len()).div_ceil(8)) };
    Some(BooleanBuffer::new(bits.into(), batch.offset(), batch.len()).into())
}

impl Batches {
    pub(super) fn open(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = source.py();
        let is_from_polars = source.get_type().module()?.to_str()?.starts_with("polars");
        let Some(export) = source.getattr_opt(intern!(py, "__arrow_c_stream__"))? else {
            let (schema, array): (Bound<'_, PyAny>, Bound<'_, PyAny>) =
                source.call_method0(intern!(py, "__arrow_c_array__"))?.extract()?;
            let (schema_pointer, array_pointer) =
                (pointer(&schema, c"arrow_schema")?, pointer(&array, c"arrow_array")?);
            // SAFETY: capsules of these names hold these structures, which a consumer may move out.
            let (schema, array) =
                unsafe { (FFI_ArrowSchema::from_raw(schema_pointer), FFI_ArrowArray::from_raw(array_pointer)) };
            return Ok(Self { schema, stream: None, single: Some(array), viewers: Vec::new(), is_from_polars });
        };
        let capsule = export.call0()?;
        let place = pointer::<Stream>(&capsule, c"arrow_array_stream")?;
        // SAFETY: as above. Clearing `release` marks the original as moved.
        let mut stream = unsafe { (place.read(), (*place).release = None).0 };
        let schema = stream.fetch(py, stream.get_schema, FFI_ArrowSchema::empty())?;
        Ok(Self { schema, stream: Some(stream), single: None, viewers: Vec::new(), is_from_polars })
    }

    /// Whether some column holds the addresses of Python objects.
    pub(super) fn has_addresses(&self) -> bool {
        self.is_from_polars && self.schema.children().any(|column| column.format() == arrow_values::POLARS_OBJECTS)
    }

    fn next(&mut self, py: Python<'_>) -> PyResult<Option<FFI_ArrowArray>> {
        py.check_signals()?;
        let Some(stream) = &mut self.stream else { return Ok(self.single.take()) };
        let array =
            Some(stream.fetch(py, stream.get_next, FFI_ArrowArray::empty())?).filter(|array| !array.is_released());
        if array.is_none() {
            self.stream = None;
        }
        Ok(array)
    }

    /// A table of up to `max_batches` batches, with the wanted columns read, and their number.
    pub(super) fn read(
        &mut self,
        py: Python<'_>,
        max_batches: usize,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> PyResult<(Table<'static>, usize)> {
        if self.schema.format() != "+s" {
            return Err(Error::new_err("the Arrow data is one column, not a table; put it in a frame or a dict"));
        }
        let name = |field: &FFI_ArrowSchema| field.name().unwrap_or_default().to_owned();
        // pandas exports a shuffled index as a column, but it is no part of the data.
        let mut columns: Vec<_> = (self.schema.children().map(name).enumerate())
            .filter(|(_, name)| !name.starts_with("__index_level_"))
            .map(|(position, name)| (position, is_wanted(&name), name, Vec::new()))
            .collect();
        crate::table::check_width(columns.len())?;
        self.viewers.resize_with(self.schema.children().count(), || Viewer::new(self.is_from_polars));
        let (mut n_rows, mut n_batches) = (0, 0);
        while n_batches < max_batches
            && let Some(batch) = self.next(py)?
        {
            let (rows, nulls) = (batch.offset()..batch.offset() + batch.len(), null_rows(&batch));
            for (position, _, _, chunks) in columns.iter_mut().filter(|column| column.1) {
                if *position >= batch.num_children() {
                    return Err(Error::new_err("an Arrow batch has fewer columns than its schema"));
                }
                // SAFETY: the child exists. The interface lets a consumer move a child out if it
                // then releases the parent, as the end of this block does.
                let child = unsafe {
                    FFI_ArrowArray::from_raw(*(*(&raw const batch).cast::<ArrayHead>()).children.add(*position))
                };
                let chunk =
                    import(py, child, self.schema.child(*position), rows.clone(), &mut self.viewers[*position])?;
                chunks.push(chunk.with_nulls(nulls.as_ref()));
            }
            (n_rows, n_batches) = (n_rows + batch.len(), n_batches + 1);
        }
        let column = |(_, is_read, name, chunks): (_, _, String, _)| {
            Column::from_chunks(name, if is_read { chunks } else { vec![unread(n_rows)] })
        };
        Ok((Table::with_rows(n_rows, columns.into_iter().map(column).collect())?, n_batches))
    }
}

/// The chunks of a single Arrow column.
pub(super) fn column(source: &Bound<'_, PyAny>) -> PyResult<Vec<Chunk<'static>>> {
    let (mut batches, mut chunks) = (Batches::open(source)?, Vec::new());
    let mut viewer = Viewer::new(batches.is_from_polars);
    while let Some(array) = batches.next(source.py())? {
        let rows = 0..array.len();
        chunks.push(import(source.py(), array, &batches.schema, rows, &mut viewer)?);
    }
    Ok(chunks)
}
