//! C: a header in which a row is a struct with a field for each tested column.

use super::program::{Program, Returns};
use super::syntax::{Access, BRACES, Signature, Syntax, Words, check_identifier, fill, real};
use crate::export::inputs::{Form, Input};
use crate::{Error, Result, Value};

/// The keywords of C and C++, and the macros in lower case that compilers and standard headers define.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t \
    char8_t class co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit \
    continue decltype default delete do double dynamic_cast else enum errno explicit export extern false far float \
    for friend goto i386 if imaginary inline int interface linux long math_errhandling mips mutable namespace near \
    new noexcept noreturn not not_eq nullptr operator or or_eq private protected public register reinterpret_cast \
    requires restrict return short signed sizeof small static static_assert static_cast stderr stdin stdout struct \
    sun switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unix \
    unsigned using virtual void volatile wchar_t while xor xor_eq";

pub(super) struct C {
    prefix: String,
    /// The field of each input.
    fields: Vec<String>,
}

/// The column's name in lower case, with underscores for all else.
fn field_name(column: &str) -> String {
    let words: Vec<_> = column.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    match words.join("_").to_ascii_lowercase() {
        name if !name.starts_with(|first: char| first.is_ascii_alphabetic()) => format!("column_{name}"),
        name if RESERVED.split(' ').any(|word| word == name) => name + "_",
        name => name,
    }
}

impl C {
    pub(super) fn new(prefix: &str, inputs: &[Input<'_>]) -> Result<Self> {
        check_identifier(prefix)?;
        let mut taken = hashbrown::HashSet::new();
        let field = |(slot, input): (usize, &Input<'_>)| {
            let mut name = field_name(&input.feature.name);
            while !taken.insert(name.clone()) {
                name = format!("{}_{slot}", name.trim_end_matches('_'));
            }
            name
        };
        Ok(Self { prefix: prefix.into(), fields: inputs.iter().enumerate().map(field).collect() })
    }

    fn string(&self, text: &str) -> Result<String> {
        if text.contains('\0') {
            let text = Value::from(text).quoted();
            return Err(Error::Data(format!("a C string cannot hold the NUL in {text}; use the C library instead")));
        }
        Ok(self.quote(text))
    }

    fn declaration(&self, input: &Input<'_>, field: &str) -> String {
        let unit = input.time_scale().map(|scale| format!(" ({}, in microseconds)", scale.name())).unwrap_or_default();
        let kind = if matches!(input.form, Form::Spelled(_)) { "const char *" } else { "double " };
        format!("    {kind}{field};  {}{unit}", self.comment(&input.feature.name))
    }

    fn table(&self, input: &Input<'_>, field: &str) -> Result<String> {
        let (kind, entries): (_, Result<Vec<_>>) = match &input.form {
            Form::Ordered(_) => return Ok(String::new()),
            Form::Numbered(_, numbers) => {
                ("double".into(), Ok(numbers.iter().map(|&n| real(n, BRACES.infinity)).collect()))
            }
            Form::Spelled(spellings) => {
                let entry = |(text, code): &(String, u32)| Ok(format!("{{{}, {code}}}", self.string(text)?));
                (self.helper("spelling"), spellings.iter().map(entry).collect())
            }
        };
        let (name, entries) = (self.helper("codes"), entries?.join(",\n    "));
        Ok(format!("static const {kind} {name}_{field}[] = {{\n    {entries}\n}};\n{}", self.cleaner(input, field)?))
    }

    /// The function that finds the code of text that has rules.
    fn cleaner(&self, input: &Input<'_>, field: &str) -> Result<String> {
        let (prefix, mut steps) = (&self.prefix, input.steps());
        let (Form::Spelled(spellings), false) = (&input.form, steps.is_empty()) else { return Ok(String::new()) };
        let mut lines = String::new();
        // The first step also copies the text.
        if steps[0][0] != "trim" {
            steps.insert(0, ["trim", "", ""].map(String::from));
        }
        for [name, first, second] in &steps {
            lines += &match name.as_str() {
                // A C string ends at a NUL, so it never has one to trim.
                "trim" => format!(
                    "    if (!{prefix}_trim(text, {}, buffer, sizeof buffer)) return {prefix}_UNSEEN;\n",
                    self.quote(&first.replace('\0', ""))
                ),
                "missing" => format!("    if (!strcmp(buffer, {})) return {prefix}_MISSING;\n", self.string(first)?),
                "replace" => format!(
                    "    if (!{prefix}_replace(buffer, sizeof buffer, {}, {})) return {prefix}_UNSEEN;\n",
                    self.string(first)?,
                    self.string(second)?
                ),
                "lower" => format!("    {prefix}_lower(buffer);\n"),
                _ => String::new(),
            };
        }
        // Text that does not fit is too long to be cleaned into any category.
        let texts = spellings.iter().map(|(text, _)| text).chain(&input.feature.markers);
        let size = 256 + 4 * texts.map(String::len).max().unwrap_or(0);
        Ok(format!(
            "static inline int {prefix}_read_{field}(const char *text) {{\n    char buffer[{size}];\n    \
             if (!text) return {prefix}_MISSING;\n{lines}    \
             return {prefix}_find_text(buffer, {prefix}_codes_{field}, {});\n}}\n",
            spellings.len()
        ))
    }
}

impl Syntax for C {
    fn words(&self) -> &'static Words {
        &BRACES
    }

    /// Octal escapes end after three digits, and keep UTF-8 whatever the compiler takes the file for.
    fn escape(&self, character: char, literal: &mut String) {
        character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| literal.push_str(&format!("\\{byte:03o}")));
    }

    fn helper(&self, name: &str) -> String {
        format!("{}_{name}", self.prefix)
    }

    /// A struct's fields cost no more than positions.
    fn accesses(&self) -> &'static [Access] {
        &[Access::Name]
    }

    /// The outputs lie on the stack, and cost next to nothing.
    fn always_sums(&self) -> bool {
        true
    }

    fn open(&self, signature: &Signature) -> String {
        let result = if signature.returns == Returns::Sums { "double *" } else { "void " };
        let parameters = signature.parameters([&format!("const {}_row *", self.prefix), "double *", "double "]);
        format!("static {result}{}({parameters}) {{\n    (void)row;\n", self.part_name(signature.part))
    }

    fn add(&self, output: usize, share: &str, value: f64) -> String {
        format!("out[{output}] += {}({share}, {value:?})", self.helper("product"))
    }

    fn read(&self, input: &Input<'_>, slot: usize) -> String {
        let (prefix, field) = (&self.prefix, &self.fields[slot]);
        let cell = format!("row->{field}");
        let (kind, cell, len) = match &input.form {
            Form::Ordered(_) => return cell,
            Form::Numbered(_, numbers) => ("number", self.without_markers(input, cell), numbers.len()),
            Form::Spelled(_) if !input.steps().is_empty() => return format!("{prefix}_read_{field}({cell})"),
            Form::Spelled(spellings) => ("text", cell, spellings.len()),
        };
        format!("{prefix}_find_{kind}({cell}, {prefix}_codes_{field}, {len})")
    }

    fn file(&self, program: &Program<'_>) -> Result<String> {
        let columns = || program.inputs.iter().zip(&self.fields);
        let mut fields: Vec<_> = columns().map(|(input, field)| self.declaration(input, field)).collect();
        if fields.is_empty() {
            fields.push("    char unused;  // The tree tests no column.".into());
        }
        let tables: String = columns().map(|(input, field)| self.table(input, field)).collect::<Result<_>>()?;
        let classes = program.model.classes().unwrap_or_default().iter().map(|label| self.string(&label.to_string()));
        let values: [(_, &str); _] = [
            ("name", &self.prefix),
            ("fields", &fields.join("\n")),
            ("tables", &tables),
            ("classes", &classes.collect::<Result<Vec<_>>>()?.join(", ")),
            ("functions", &program.functions.join("\n")),
        ];
        Ok(fill(include_str!("c.template"), program, &values))
    }
}
