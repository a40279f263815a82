//! JavaScript: an ES module in which a row is an object or a `Map`.

use super::syntax::{BRACES, Syntax, Words, escape_utf16, is_visible, real};
use super::walk::Program;
use crate::{Result, Value};

const WORDS: Words =
    Words { equals: "===", is_nan: "Number.isNaN", declare_real: "const ", declare_code: "const ", ..BRACES };

pub(super) struct JavaScript;

impl JavaScript {
    fn literal(&self, value: &Value<'_>) -> String {
        match value {
            Value::Bool(flag) => flag.to_string(),
            Value::Int(whole) if whole.unsigned_abs() < 1 << 53 => whole.to_string(),
            Value::Int(whole) => format!("{whole}n"),
            Value::Float(number) => real(*number, "Infinity"),
            other => self.quote(&other.to_string()),
        }
    }
}

impl Syntax for JavaScript {
    fn words(&self) -> &'static Words {
        &WORDS
    }

    fn escape(&self, character: char, literal: &mut String) {
        if is_visible(character) { literal.push(character) } else { escape_utf16(character, literal) }
    }

    /// Engines speed up a property access that always has the same name, so each test has its own.
    fn source(&self, name: &str) -> String {
        format!("row[{name}]")
    }

    fn open(&self, part: usize, share: Option<&str>) -> String {
        let share = share.map(|share| format!(", {share}")).unwrap_or_default();
        format!("function {}(row, out{share}) {{\n", self.part_name(part))
    }

    fn file(&self, program: &Program<'_>) -> Result<String> {
        Ok(self.module(include_str!("javascript.template"), program, &|value| self.literal(value)))
    }
}
