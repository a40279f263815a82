//! JavaScript: an ES module in which a row is an object, a `Map` or an array.

use super::program::Program;
use super::syntax::{Access, BRACES, Signature, Syntax, Words, escape_utf16, is_visible, real};
use crate::{Result, Value};

const WORDS: Words = Words {
    equals: "===",
    is_nan: "Number.isNaN",
    infinity: "Infinity",
    declare_real: "const ",
    declare_code: "const ",
    zeros: |_| "ZEROS.slice()".into(),
    ..BRACES
};

pub(super) struct JavaScript;

impl JavaScript {
    fn literal(&self, value: &Value<'_>) -> String {
        match value {
            Value::Bool(flag) => flag.to_string(),
            Value::Int(whole) if whole.unsigned_abs() < 1 << 53 => whole.to_string(),
            Value::Int(whole) => format!("{whole}n"),
            Value::Float(number) => real(*number, WORDS.infinity),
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

    /// A number is read with no call, since engines inline only so many in one function.
    fn number(&self, name: &str) -> String {
        format!("(typeof (cell = row[{name}]) === \"number\" ? cell : number(cell, {name}))")
    }

    /// A comparison would take null for 0.
    fn number_in(&self, cell: String) -> String {
        format!("({cell} ?? NaN)")
    }

    fn open(&self, signature: &Signature) -> String {
        let variables = if signature.access == Access::Name { "    let cell;\n" } else { "" };
        format!("function {}({}) {{\n{variables}", self.part_name(signature.part), signature.parameters([""; 3]))
    }

    fn file(&self, program: &Program<'_>) -> Result<String> {
        self.module(include_str!("javascript.template"), program, &|value| self.literal(value))
    }
}
