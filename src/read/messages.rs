//! Pieces of the reader's messages.

use std::fmt::Display;

use crate::Error;

pub(super) fn at_line(line: usize, problem: impl Display) -> Error {
    Error::Data(format!("line {line}: {problem}"))
}

pub(super) fn quoted(text: &str) -> String {
    crate::Value::from(text).quoted()
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
