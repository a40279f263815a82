//! One cell, category or label, as C holds it.

use std::ffi::c_char;

use super::status::input;
use crate::{Error, Result, Scale, Value};

/// No value. A zeroed `id3rs_value` is missing, and a zeroed `id3rs_column` is absent.
pub const ID3RS_MISSING: u32 = 0;
/// A `double`. NaN is missing.
pub const ID3RS_DOUBLE: u32 = 1;
/// An `int64_t`.
pub const ID3RS_INT64: u32 = 2;
/// A `uint64_t`. In an `id3rs_value`, `integer` holds its bits.
pub const ID3RS_UINT64: u32 = 3;
/// False or true: `integer` in an `id3rs_value`, and the bytes 0 and 1 in an `id3rs_column`.
pub const ID3RS_BOOL: u32 = 4;
/// UTF-8 text.
pub const ID3RS_TEXT: u32 = 5;
/// Microseconds from 1970-01-01 UTC, as an `int64_t`. For all times, `INT64_MIN` is missing.
pub const ID3RS_TIMESTAMP: u32 = 6;
/// Microseconds from midnight, as an `int64_t`.
pub const ID3RS_TIME: u32 = 7;
/// A length of time in microseconds, as an `int64_t`.
pub const ID3RS_DURATION: u32 = 8;

/// One cell, category or label.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct id3rs_value {
    /// One of `ID3RS_MISSING` to `ID3RS_DURATION`. It says which other fields are read.
    pub kind: u32,
    /// The value of an `ID3RS_DOUBLE`.
    pub number: f64,
    /// The value of an integer, a boolean or a time.
    pub integer: i64,
    /// The bytes of an `ID3RS_TEXT`. In a value from the library, this is set for every kind, as
    /// id3rs prints the value; it ends in a NUL, and lasts as long as the tree.
    pub text: *const c_char,
    /// The number of bytes in `text`, not counting any final NUL.
    pub length: usize,
}

pub(super) fn kind_of(scale: Scale) -> u32 {
    match scale {
        Scale::Number => ID3RS_DOUBLE,
        Scale::Timestamp => ID3RS_TIMESTAMP,
        Scale::Time => ID3RS_TIME,
        Scale::Duration => ID3RS_DURATION,
    }
}

/// The scale of a kind of time. Any other kind is an error.
pub(super) fn time_scale(kind: u32) -> Result<Scale> {
    let scale = [Scale::Timestamp, Scale::Time, Scale::Duration].into_iter().find(|&scale| kind_of(scale) == kind);
    scale.ok_or_else(|| Error::Options(format!("{kind} is not a kind that is allowed here; see id3rs.h")))
}

pub(super) fn not_utf8(column: &str) -> Error {
    Error::column(column, "its text is not UTF-8; convert it")
}

impl id3rs_value {
    /// `text` is the value as printed, with a final NUL.
    pub(super) fn new(value: &Value<'_>, text: &str) -> Self {
        let (kind, number, integer) = match *value {
            Value::Missing => (ID3RS_MISSING, 0.0, 0),
            Value::Bool(flag) => (ID3RS_BOOL, 0.0, flag.into()),
            Value::Int(whole) => (if whole > i64::MAX.into() { ID3RS_UINT64 } else { ID3RS_INT64 }, 0.0, whole as i64),
            Value::Float(number) => (ID3RS_DOUBLE, number, 0),
            Value::Time(scale, micros) => (kind_of(scale), 0.0, micros),
            Value::Text(_) => (ID3RS_TEXT, 0.0, 0),
        };
        Self { kind, number, integer, text: text.as_ptr().cast(), length: text.len() - 1 }
    }

    /// The value, as a cell of `column`.
    ///
    /// # Safety
    /// If the kind is text, `text` is null or leads to `length` bytes.
    #[inline]
    pub(super) unsafe fn read(&self, column: &str) -> Result<Value<'_>> {
        Ok(match self.kind {
            ID3RS_MISSING => Value::Missing,
            ID3RS_DOUBLE => self.number.into(),
            ID3RS_INT64 => self.integer.into(),
            ID3RS_UINT64 => (self.integer as u64).into(),
            ID3RS_BOOL => (self.integer != 0).into(),
            ID3RS_TEXT => {
                // SAFETY: the caller's promise.
                let bytes = unsafe { input(self.text.cast(), self.length, "text") }?;
                str::from_utf8(bytes).map_err(|_| not_utf8(column))?.into()
            }
            other => {
                let scale = time_scale(other)?;
                (self.integer != i64::MIN).then_some(Value::Time(scale, self.integer)).into()
            }
        })
    }
}
