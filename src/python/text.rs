//! Hands long text to Python, while Ctrl-C still works.

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::run::run;
use crate::Job;

/// Python copies a piece of this size in a few hundredths of a second.
const BYTES_PER_PIECE: usize = 1 << 25;
/// Where a string cannot grow in place, each piece costs a copy of all before it.
const MAX_PIECES: usize = 16;

pub(super) type Text<'py> = Bound<'py, PyAny>;

/// Runs `work` as [`run`] does, and returns its text.
pub(super) fn run_for_text<'py>(
    py: Python<'py>,
    work: impl FnOnce(&Job<'_>) -> crate::Result<String> + Send,
) -> PyResult<Text<'py>> {
    let text = run(py, None, None, work)?;
    if text.len() <= 2 * BYTES_PER_PIECE {
        return Ok(PyString::new(py, &text).into_any());
    }
    let (size, mut start) = (BYTES_PER_PIECE.max(text.len() / MAX_PIECES), 0);
    let mut whole = PyString::new(py, "").into_any();
    while start < text.len() {
        py.check_signals()?;
        let end = text.ceil_char_boundary(start + size);
        let (piece, mut pointer) = (PyString::new(py, &text[start..end]), whole.into_ptr());
        // SAFETY: both are strings. The call takes over our reference to the first, and leaves in its
        // place a new reference, or null with an exception set. Unlike `+`, it grows a string in place.
        whole = unsafe {
            pyo3::ffi::PyUnicode_Append(&raw mut pointer, piece.as_ptr());
            Bound::from_owned_ptr_or_err(py, pointer)?
        };
        start = end;
    }
    Ok(whole)
}
