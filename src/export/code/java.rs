//! Java: a class in which a row is a `Map` or an array.
//!
//! A class holds at most 65,535 constants, so each function and each run of definitions has a
//! nested class of its own.

use std::borrow::Cow;

use super::program::{Program, Returns};
use super::syntax::{Access, BRACES, Signature, Syntax, Words, check_identifier, escape_utf16, fill, real};
use crate::export::inputs::{Form, Input};
use crate::export::labels::Labels;
use crate::{Error, Result, Value};

/// Each nested class takes three of the outer one's constants, and a call of it two more.
const MAX_NESTED_CLASSES: usize = 12_000;
/// A method holds 65,535 bytes, and the longest outcome takes 121.
const DEFINITIONS_PER_CLASS: usize = 500;
/// A constant holds 65,535 bytes, and a character takes up to six.
const CHARACTERS_PER_CONSTANT: usize = 10_000;

const WORDS: Words = Words {
    is_nan: "Double.isNaN",
    infinity: "Double.POSITIVE_INFINITY",
    declare_real: "double ",
    declare_code: "int ",
    category: "category",
    zeros: |n_outputs| format!("new double[{n_outputs}]"),
    ..BRACES
};

pub(super) struct Java<'n> {
    package: Option<&'n str>,
    class: &'n str,
    takes_text: bool,
}

impl<'n> Java<'n> {
    pub(super) fn new(name: &'n str, inputs: &[Input<'_>]) -> Result<Self> {
        name.split('.').try_for_each(check_identifier)?;
        let (package, class) = name.rsplit_once('.').map_or((None, name), |(package, class)| (Some(package), class));
        Ok(Self { package, class, takes_text: inputs.iter().any(|input| matches!(input.form, Form::Spelled(_))) })
    }

    fn array_type(&self) -> &'static str {
        if self.takes_text { "Object[] " } else { "double[] " }
    }

    fn literal(&self, value: &Value<'_>) -> String {
        match value {
            Value::Bool(flag) => flag.to_string(),
            Value::Int(whole) if i64::try_from(*whole).is_ok() => format!("{whole}L"),
            Value::Int(whole) => format!("new java.math.BigInteger(\"{whole}\")"),
            Value::Float(number) => real(*number, WORDS.infinity),
            other => {
                let characters: Vec<char> = other.to_string().chars().collect();
                let mut pieces =
                    characters.chunks(CHARACTERS_PER_CONSTANT).map(|piece| self.quote(&String::from_iter(piece)));
                let first = pieces.next().unwrap_or_else(|| self.quote(""));
                pieces.fold(first, |whole, piece| format!("{whole}.concat({piece})"))
            }
        }
    }
}

impl Syntax for Java<'_> {
    fn words(&self) -> &'static Words {
        &WORDS
    }

    /// The file is ASCII, since the compiler's default encoding was the platform's before Java 18.
    fn escape(&self, character: char, literal: &mut String) {
        escape_utf16(character, literal);
    }

    fn shows(&self, _: char) -> bool {
        false
    }

    fn part_name(&self, part: usize) -> String {
        format!("Part{part}.walk")
    }

    /// Readers take the row, since a `Map` gives null for an absent key too.
    fn source(&self, _name: &str) -> String {
        "row".into()
    }

    fn number_in(&self, cell: String) -> String {
        if self.takes_text { format!("unboxed({cell})") } else { cell }
    }

    fn open(&self, signature: &Signature) -> String {
        let row = if signature.access == Access::Name { "Map<String, ?> " } else { self.array_type() };
        let (part, parameters) = (signature.part, signature.parameters([row, "double[] ", "double "]));
        let result = match signature.returns {
            Returns::Nothing => "void",
            Returns::Sums => "double[]",
            Returns::Outcome => "int",
            Returns::Value => "double",
        };
        format!("private static final class Part{part} {{ static {result} walk({parameters}) {{\n")
    }

    fn close(&self) -> &'static str {
        "}}\n"
    }

    fn file(&self, program: &Program<'_>) -> Result<String> {
        let labels = Labels::new(program.model.classes().unwrap_or_default());
        let label_type = match labels {
            Labels::Flags(_) => "Boolean",
            Labels::Integers(_) => "Long",
            Labels::Reals(_) => "Double",
            Labels::Texts(_) => "String",
        };
        let mut definitions: Vec<_> =
            labels.values().iter().map(|label| format!("LABELS.add({});", self.literal(label))).collect();
        let names = program.model.features().iter().map(|feature| self.literal(&feature.name.as_str().into()));
        definitions.extend(names.map(|name| format!("NAMES.add({name});")));
        definitions.extend(self.definitions(program, &|value| self.literal(value))?);
        let (mut classes, mut loads) = (Vec::from_iter(program.functions.iter().map(Cow::from)), String::new());
        for (index, run) in definitions.chunks(DEFINITIONS_PER_CLASS).enumerate() {
            let body = run.join("\n    ");
            classes.push(
                format!("private static final class Table{index} {{ static void load() {{\n    {body}\n}}}}\n").into(),
            );
            loads.push_str(&format!(" Table{index}.load();"));
        }
        if classes.len() > MAX_NESTED_CLASSES {
            let problem = "the tree is too large for one Java class; set max_leaves, or use the C library";
            return Err(Error::Data(problem.into()));
        }
        let mut indented = String::with_capacity(classes.iter().map(|class| class.len() * 5 / 4).sum());
        for (position, class) in classes.iter().enumerate() {
            program.job.check()?;
            for line in (position > 0).then_some("").into_iter().chain(class.lines()) {
                indented.extend([if line.is_empty() { "" } else { "    " }, line, "\n"]);
            }
        }
        let values: [(_, &str); _] = [
            ("package", &self.package.map(|package| format!("package {package};\n\n")).unwrap_or_default()),
            ("name", self.class),
            ("label", label_type),
            ("array", self.array_type()),
            ("n_outcomes", &program.outcomes.arguments.len().to_string()),
            ("loads", &loads),
            ("functions", &indented),
        ];
        Ok(fill(include_str!("java.template"), program, &values))
    }
}
