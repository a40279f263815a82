//! What a language must supply, and the pieces that several languages share.

use std::fmt::Display;

use super::program::{Program, Returns};
use crate::export::inputs::{Form, Input};
use crate::export::labels::Labels;
use crate::{CLASS_TIE, Error, Result, Value};

/// How a function finds a cell in its row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Name,
    /// In an array, with a cell of a fixed type for each training column.
    Position,
}

/// A function takes a row, then perhaps the outputs and a share.
pub(super) struct Signature {
    pub(super) part: usize,
    pub(super) access: Access,
    pub(super) returns: Returns,
    pub(super) share: Option<String>,
}

impl Signature {
    /// The parameters, each after its type.
    pub(super) fn parameters(&self, [row, out, share]: [&str; 3]) -> String {
        match (self.returns, &self.share) {
            (Returns::Outcome | Returns::Value, _) => format!("{row}row"),
            (_, None) => format!("{row}row, {out}out"),
            (_, Some(name)) => format!("{row}row, {out}out, {share}{name}"),
        }
    }
}

/// The small words of a language. A pair goes around an expression.
pub(super) struct Words {
    pub(super) comment: &'static str,
    pub(super) terminator: &'static str,
    pub(super) first_test: [&'static str; 2],
    pub(super) later_test: [&'static str; 2],
    pub(super) otherwise: &'static str,
    pub(super) end: Option<&'static str>,
    pub(super) choice: fn(condition: &str, then: &str, otherwise: &str) -> String,
    pub(super) or: &'static str,
    pub(super) and: &'static str,
    pub(super) not: &'static str,
    pub(super) equals: &'static str,
    pub(super) is_nan: &'static str,
    pub(super) infinity: &'static str,
    pub(super) declare_real: &'static str,
    pub(super) declare_code: &'static str,
    /// The template's reader of a category by name.
    pub(super) category: &'static str,
    /// The outputs before anything is added to them.
    pub(super) zeros: fn(n_outputs: usize) -> String,
    /// Text in one function.
    pub(super) max_bytes: usize,
}

/// The words of C, which Java and JavaScript mostly keep.
pub(super) const BRACES: Words = Words {
    comment: "//",
    terminator: ";",
    first_test: ["if (", ") {"],
    later_test: ["} else if (", ") {"],
    otherwise: "} else {",
    end: Some("}"),
    choice: |condition, then, otherwise| format!("{condition} ? {then} : {otherwise}"),
    or: " || ",
    and: " && ",
    not: "!",
    equals: "==",
    is_nan: "isnan",
    infinity: "HUGE_VAL",
    declare_real: "const double ",
    declare_code: "const int ",
    category: "code",
    zeros: |_| "out".into(),
    // Java compiles a method to machine code only below 8,000 bytes of bytecode.
    max_bytes: 16_000,
};

pub(super) trait Syntax {
    fn words(&self) -> &'static Words;

    /// Appends a character that is not printable ASCII to a string literal.
    fn escape(&self, character: char, literal: &mut String);

    /// The lines that open a function.
    fn open(&self, signature: &Signature) -> String;

    /// The whole file.
    fn file(&self, program: &Program<'_>) -> Result<String>;

    fn accesses(&self) -> &'static [Access] {
        &[Access::Name, Access::Position]
    }

    /// Whether functions fill `out` even for a row that stops at one node.
    fn always_sums(&self) -> bool {
        false
    }

    fn close(&self) -> &'static str {
        "}\n"
    }

    /// The name of something that the template defines.
    fn helper(&self, name: &str) -> String {
        name.into()
    }

    fn part_name(&self, part: usize) -> String {
        self.helper(&format!("part{part}"))
    }

    /// The statement that adds `share` times `value` to an output.
    fn add(&self, output: usize, share: &str, value: f64) -> String {
        format!("out[{output}] += {share} * {value:?}")
    }

    /// The first argument of a template's readers, for the column with this quoted name.
    fn source(&self, name: &str) -> String {
        format!("row[{name}]")
    }

    /// The expression for the number in the column with this quoted name.
    fn number(&self, name: &str) -> String {
        format!("{}({}, {name})", self.helper("number"), self.source(name))
    }

    /// The expression for the number in an array's cell.
    fn number_in(&self, cell: String) -> String {
        cell
    }

    /// The expression for `number`, with NaN for each of the column's missing markers.
    fn without_markers(&self, input: &Input<'_>, number: String) -> String {
        let without =
            |number, marker| format!("{}({number}, {})", self.helper("unless"), real(marker, self.words().infinity));
        input.feature.numeric_markers().iter().copied().fold(number, without)
    }

    /// The expression for a row's number, or for its category's code.
    fn read(&self, input: &Input<'_>, _slot: usize) -> String {
        let name = self.quote(&input.feature.name);
        let call = |reader: &str| format!("{}({}, {name})", self.helper(reader), self.source(&name));
        match (&input.form, input.time_scale()) {
            (Form::Ordered(_), None) => self.number(&name),
            (Form::Ordered(_), Some(_)) => call("microseconds"),
            (_, Some(_)) => format!("{}({}, {name})", self.helper("code"), call("microseconds")),
            (_, None) => call(self.words().category),
        }
    }

    /// As [`Syntax::read`], for a row that is an array.
    fn read_at(&self, input: &Input<'_>, position: usize) -> String {
        match input.form {
            Form::Ordered(_) => self.number_in(format!("row[{position}]")),
            _ => format!("{}(row[{position}], {})", self.helper("code"), self.quote(&input.feature.name)),
        }
    }

    /// A string literal. It can end no comment or script element that the file is pasted into.
    fn quote(&self, text: &str) -> String {
        let (mut literal, mut previous) = (String::from('"'), ' ');
        for character in text.chars() {
            match character {
                '"' | '\\' => literal.extend(['\\', character]),
                '\n' => literal.push_str("\\n"),
                '\r' => literal.push_str("\\r"),
                ' '..='~' if !is_risky_pair(previous, character) => literal.push(character),
                _ => self.escape(character, &mut literal),
            }
            previous = character;
        }
        literal + "\""
    }

    /// Whether a character outside ASCII may stand as it is in a comment.
    fn shows(&self, character: char) -> bool {
        is_visible(character)
    }

    /// A short comment on one line. What could end it, or hide in it, becomes a space.
    fn comment(&self, text: &str) -> String {
        const MAX_CHARACTERS: usize = 80;
        let (mut comment, mut previous) = (format!("{} ", self.words().comment), ' ');
        for character in text.chars().take(MAX_CHARACTERS) {
            match character {
                _ if character == '\\' || is_risky_pair(previous, character) => comment.push(' '),
                ' '..='~' => comment.push(character),
                _ if self.shows(character) => comment.push(character),
                _ if is_visible(character) => self.escape(character, &mut comment),
                _ => comment.push(' '),
            }
            previous = character;
        }
        comment.truncate(comment.trim_end().len());
        if text.chars().nth(MAX_CHARACTERS).is_some() { comment + "..." } else { comment }
    }

    /// The file of a language that needs no declarations of types.
    fn module(&self, template: &str, program: &Program<'_>, literal: &dyn Fn(&Value<'_>) -> String) -> Result<String> {
        let labels = Labels::new(program.model.classes().unwrap_or_default());
        let features: Vec<_> = program.model.features().iter().map(|feature| self.quote(&feature.name)).collect();
        let values: [(_, &str); _] = [
            ("features", &features.join(", ")),
            ("classes", &labels.values().iter().map(literal).collect::<Vec<_>>().join(", ")),
            ("definitions", &self.definitions(program, literal)?.join("\n")),
            ("functions", &program.functions.join("\n")),
        ];
        Ok(fill(template, program, &values))
    }

    /// The calls that give a template's lookup tables each outcome, each rule, each category, and each alias of one.
    fn definitions(&self, program: &Program<'_>, literal: &dyn Fn(&Value<'_>) -> String) -> Result<Vec<String>> {
        let (outcome, end) = (self.helper("outcome"), self.words().terminator);
        let mut calls: Vec<_> =
            program.outcomes.arguments.iter().map(|each| format!("{outcome}({each}){end}")).collect();
        for input in program.inputs {
            let name = self.quote(&input.feature.name);
            for step in input.steps() {
                let arguments = step.map(|argument| literal(&argument.into())).join(", ");
                calls.push(format!("{}({name}, {arguments}){end}", self.helper("rule")));
            }
            let mut call = |function: &str, value: &Value<'_>, code: &dyn Display| {
                calls.push(format!("{}({name}, {code}, {}){end}", self.helper(function), literal(value)));
            };
            for (code, category) in input.feature.categories().iter().enumerate() {
                match *category {
                    Value::Text(_) => {}
                    Value::Time(_, micros) => call("define", &micros.into(), &code),
                    _ => call("define", category, &code),
                }
            }
            input.keys()?.into_iter().for_each(|(key, code)| call("define", &key.into(), &code));
            input.aliases().iter().for_each(|(alias, code)| call("alias", alias, code));
            for &marker in input.feature.numeric_markers().iter().filter(|_| input.feature.scale().is_none()) {
                call("alias", &Value::Float(marker).canonical(), &self.helper("MISSING"));
            }
        }
        Ok(calls)
    }
}

/// Whether two characters could close a comment or a script element, or start a trigraph.
fn is_risky_pair(first: char, second: char) -> bool {
    matches!((first, second), ('*' | '<', '/') | ('/', '*') | ('<', '!') | ('?', '?'))
}

pub(super) fn is_visible(character: char) -> bool {
    !character.is_ascii() && character.escape_debug().len() == 1
}

/// Appends the `\uXXXX` form of Java and JavaScript.
pub(super) fn escape_utf16(character: char, literal: &mut String) {
    character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| literal.push_str(&format!("\\u{unit:04x}")));
}

/// A double that parses back exactly, given the language's word for infinity.
pub(super) fn real(number: f64, infinity: &str) -> String {
    format!("{number:?}").replace("inf", infinity)
}

pub(super) fn check_identifier(name: &str) -> Result<()> {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word && name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Ok(());
    }
    Err(Error::Options(format!("name must be a letter followed by letters, digits or underscores, not {name:?}")))
}

/// Fills a template. A line `@if need` keeps the lines up to the next `@if` only for a program
/// with that need, or with several joined by `and`, and `$key$` stands for an entry of `values`, whose text is never scanned again.
/// `$$` is a dollar sign.
pub(super) fn fill(template: &str, program: &Program<'_>, values: &[(&str, &str)]) -> String {
    let model = program.model;
    let about = format!("A decision tree with {} leaves, written by id3rs.", model.n_leaves());
    let (n_outputs, tie) = (model.n_outputs().to_string(), format!("{CLASS_TIE:?}"));
    let [by_name, by_position] = &program.starts;
    let common = [
        ("about", &*about),
        ("n_outputs", &n_outputs),
        ("tie", &tie),
        ("by_name", by_name),
        ("by_position", by_position),
        ("", "$"),
    ];
    let size = template.len() * 2 + values.iter().map(|(_, value)| value.len()).sum::<usize>();
    let (mut text, mut is_kept) = (String::with_capacity(size), true);
    for line in template.lines() {
        if let Some(need) = line.strip_prefix("@if ") {
            is_kept = program.has(need);
        } else if is_kept {
            for (position, piece) in line.split('$').enumerate() {
                let value = || values.iter().chain(&common).find(|(key, _)| *key == piece).expect("a known key").1;
                text.push_str(if position % 2 == 0 { piece } else { value() });
            }
            text.push('\n');
        }
    }
    text
}
