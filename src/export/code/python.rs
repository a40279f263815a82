//! Python: a module in which a row maps names to values.

use super::syntax::{Syntax, Words, is_visible, real};
use super::walk::Program;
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
    declare_real: "",
    declare_code: "",
};

pub(super) struct Python;

impl Python {
    fn literal(&self, value: &Value<'_>) -> String {
        match value {
            Value::Bool(_) | Value::Int(_) => value.to_string(),
            Value::Float(number) => real(*number, "math.inf"),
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

    fn open(&self, part: usize, share: Option<&str>) -> String {
        format!("def {}(row, out{}):\n", self.part_name(part), share.map(|s| format!(", {s}")).unwrap_or_default())
    }

    fn close(&self) -> &'static str {
        "\n"
    }

    fn file(&self, program: &Program<'_>) -> Result<String> {
        if program.call_depth > MAX_CALL_DEPTH {
            let depth = program.tree.depth();
            return Err(Error::Data(format!("a tree of depth {depth} would overflow Python's stack; set max_depth")));
        }
        Ok(self.module(include_str!("python.template"), program, &|value| self.literal(value)))
    }
}
