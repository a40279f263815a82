//! Python: a module in which a row is a mapping or a sequence.

use super::program::Program;
use super::syntax::{Signature, Syntax, Words, is_visible, real};
use crate::{Error, Result, Value};

/// Python stops at 1,000 frames, and the caller needs some.
const MAX_CALL_DEPTH: usize = 800;

const WORDS: Words = Words {
    comment: "#",
    terminator: "",
    first_test: ["if ", ":"],
    later_test: ["elif ", ":"],
    otherwise: "else:",
    end: None,
    choice: |condition, then, otherwise| format!("{then} if {condition} else {otherwise}"),
    or: " or ",
    and: " and ",
    not: "not ",
    equals: "==",
    is_nan: "math.isnan",
    infinity: "math.inf",
    declare_real: "",
    declare_code: "",
    category: "code",
    zeros: |n_outputs| format!("[0.0] * {n_outputs}"),
    // A call costs as much as a test, and Python has no limit.
    max_bytes: 100_000,
};

pub(super) struct Python;

impl Python {
    fn literal(&self, value: &Value<'_>) -> String {
        match value {
            Value::Bool(_) | Value::Int(_) => value.to_string(),
            Value::Float(number) => real(*number, WORDS.infinity),
            other => self.quote(&other.to_string()),
        }
    }
}

impl Syntax for Python {
    fn words(&self) -> &'static Words {
        &WORDS
    }

    fn escape(&self, character: char, literal: &mut String) {
        match u32::from(character) {
            _ if is_visible(character) => literal.push(character),
            point @ ..=0xff => literal.push_str(&format!("\\x{point:02x}")),
            point => literal.push_str(&format!("\\U{point:08x}")),
        }
    }

    fn helper(&self, name: &str) -> String {
        format!("_{name}")
    }

    /// A float is read with no call.
    fn number(&self, name: &str) -> String {
        format!("(cell if type(cell := row[{name}]) is float else _number(cell, {name}))")
    }

    fn open(&self, signature: &Signature) -> String {
        format!("def {}({}):\n", self.part_name(signature.part), signature.parameters([""; 3]))
    }

    fn close(&self) -> &'static str {
        "\n"
    }

    fn file(&self, program: &Program<'_>) -> Result<String> {
        if program.call_depth > MAX_CALL_DEPTH {
            let depth = program.model.depth();
            return Err(Error::Data(format!("a tree of depth {depth} would overflow Python's stack; set max_depth")));
        }
        self.module(include_str!("python.template"), program, &|value| self.literal(value))
    }
}
