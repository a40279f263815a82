//! Status codes, the last error, and the checks that every entry point makes.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Error;

/// How a call ended. After a failure, `id3rs_last_error` gives the cause.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum id3rs_status {
    /// It succeeded.
    ID3RS_OK = 0,
    /// A pointer was null, or a size, a position or a kind was out of range.
    ID3RS_BAD_ARGUMENT = 1,
    /// The model is malformed, too large, or from a later release.
    ID3RS_BAD_MODEL = 2,
    /// A tested column is absent, or a tested cell does not fit its column.
    ID3RS_BAD_DATA = 3,
    /// A file could not be read.
    ID3RS_IO_ERROR = 4,
    /// A bug in id3rs.
    ID3RS_INTERNAL_ERROR = 5,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Returns the message of this thread's last failure, or "". It lasts until the thread's next one.
#[unsafe(no_mangle)]
pub extern "C" fn id3rs_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cold]
fn fail(error: Option<Error>) -> id3rs_status {
    let message = error.as_ref().map_or("id3rs panicked, which is a bug; please report it".into(), Error::to_string);
    // A thread that is shutting down has no storage left, and gets only the status.
    let _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message.replace('\0', "\\0")).unwrap_or_default()));
    match error {
        Some(Error::Options(_)) => id3rs_status::ID3RS_BAD_ARGUMENT,
        Some(Error::Model(_)) => id3rs_status::ID3RS_BAD_MODEL,
        Some(Error::Io { .. }) => id3rs_status::ID3RS_IO_ERROR,
        Some(_) => id3rs_status::ID3RS_BAD_DATA,
        None => id3rs_status::ID3RS_INTERNAL_ERROR,
    }
}

/// Runs the body of an entry point. No panic crosses into C.
#[inline]
pub(super) fn guard(work: impl FnOnce() -> crate::Result<()>) -> id3rs_status {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => id3rs_status::ID3RS_OK,
        Ok(Err(error)) => fail(Some(error)),
        Err(_) => fail(None),
    }
}

/// Checks all that can be checked of a pointer to `len` elements.
#[inline]
fn check<T>(pointer: *const T, len: usize, name: &str) -> crate::Result<()> {
    let problem = match len.checked_mul(size_of::<T>()) {
        _ if pointer.is_null() => "is null",
        _ if !pointer.is_aligned() => "is not aligned for its type",
        Some(bytes) if isize::try_from(bytes).is_ok() => return Ok(()),
        _ => "has an impossible length",
    };
    Err(Error::Options(format!("the argument `{name}` {problem}")))
}

/// # Safety
/// Unless it is null, `pointer` leads to `len` elements that nothing changes during `'a`.
#[inline]
pub(super) unsafe fn input<'a, T>(pointer: *const T, len: usize, name: &str) -> crate::Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check(pointer, len, name)?;
    // SAFETY: checked above, and otherwise the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(pointer, len) })
}

/// # Safety
/// Unless it is null, `pointer` leads to `len` elements that nothing else uses during `'a`.
#[inline]
pub(super) unsafe fn output<'a, T>(pointer: *mut T, len: usize, name: &str) -> crate::Result<&'a mut [T]> {
    if len == 0 {
        return Ok(&mut []);
    }
    check(pointer, len, name)?;
    // SAFETY: checked above, and otherwise the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts_mut(pointer, len) })
}

/// Writes one value, with no look at what was there.
///
/// # Safety
/// Unless it is null, `pointer` is valid for a write.
#[inline]
pub(super) unsafe fn write<T>(pointer: *mut T, value: T, name: &str) -> crate::Result<()> {
    check(pointer, 1, name)?;
    // SAFETY: checked above, and otherwise the caller's promise.
    unsafe { pointer.write(value) };
    Ok(())
}
