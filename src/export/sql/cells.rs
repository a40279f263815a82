//! A table's cell as the number or the text that tests compare, whatever type its column declares.
//!
//! A clean column takes one cast. One with rules takes a helper column for each step.

use super::dialect::{Dialect, identifier};
use super::prepared::Prepared;
use crate::export::inputs::Input;
use crate::{Error, Result, Scale, Value};

/// SQLite's parser takes only so many calls inside one another.
const REPLACEMENTS_PER_STEP: usize = 12;
/// From here on, engines print a double with an exponent.
const LONG_NUMBER: f64 = 1e15;

/// Writes the expressions that read one column.
pub(super) struct Steps<'s> {
    pub(super) input: &'s Input<'s>,
    pub(super) dialect: Dialect,
    prepared: &'s Prepared,
    slot: usize,
    pub(super) quoted: String,
    /// The column itself. With no table before it, SQLite would take an absent one's name for a string.
    pub(super) column: String,
    /// The first stage that can read all helper columns so far.
    pub(super) stage: usize,
}

impl<'s> Steps<'s> {
    pub(super) fn new(input: &'s Input<'s>, slot: usize, dialect: Dialect, prepared: &'s Prepared) -> Result<Self> {
        let quoted = identifier(&input.feature.name)?;
        Ok(Self { input, dialect, prepared, slot, column: format!("source.{quoted}"), quoted, stage: 0 })
    }

    /// Makes helper columns of expressions that do not read one another, and returns their names.
    pub(super) fn name_all<const N: usize>(&mut self, expressions: [String; N]) -> [String; N] {
        let (stage, mut letters) = (self.stage, 'a'..);
        self.stage += 1;
        expressions.map(|expression| {
            let kind = format!("{}{}{stage}", self.slot, letters.next().unwrap_or_default());
            self.prepared.add(stage, &kind, &self.quoted, expression)
        })
    }

    pub(super) fn name(&mut self, expression: String) -> String {
        let [name] = self.name_all([expression]);
        name
    }

    /// Trims `text`, turns markers to NULL, and rewrites what is left.
    pub(super) fn cleaned(&mut self, mut text: String) -> Result<String> {
        let (dialect, feature) = (self.dialect, self.input.feature);
        let outer = self.input.outer_characters().replace('\0', "");
        if !outer.is_empty() {
            text = format!("{}({text}, {})", dialect.pick("trim", "trim", "btrim"), dialect.characters(&outer));
        }
        let mut n_calls = 0;
        let markers = feature.markers.iter().map(|marker| ("NULLIF", vec![marker]));
        let replacements = feature.cleaning.replace.iter().map(|(old, new)| ("replace", vec![old, new]));
        for (function, arguments) in markers.chain(replacements) {
            let arguments = arguments.into_iter().map(|text| dialect.text_literal(text)).collect::<Result<Vec<_>>>()?;
            text = format!("{function}({text}, {})", arguments.join(", "));
            n_calls += 1;
            if n_calls % REPLACEMENTS_PER_STEP == 0 {
                text = self.name(text);
            }
        }
        Ok(if feature.cleaning.fold { dialect.ascii_lower(&text) } else { text })
    }

    /// The cell as the text of a category.
    pub(super) fn category(&mut self, spellings: &[(String, u32)]) -> Result<String> {
        let (dialect, column) = (self.dialect, &self.column);
        let any = |holds: fn(&str) -> bool| spellings.iter().any(|(text, _)| holds(text));
        let mut text = match dialect {
            // A cast would strip what pads a `char(n)`, and add a mask to an `inet`, unlike a client.
            Dialect::Postgres if any(|text| text.ends_with(' ') || text.parse::<std::net::IpAddr>().is_ok()) => {
                format!("CASE WHEN {column} IS NOT NULL THEN concat({column}) END COLLATE \"C\"")
            }
            // This gives text, but leaves `bytea` as it is, and the literals then take that type.
            Dialect::Postgres if !self.input.reads_text() && !self.input.has_only_numerals() => {
                format!("{column} || '' COLLATE \"C\"")
            }
            // A blob is cast to escapes.
            Dialect::DuckDb if any(|text| text.contains(|c| !matches!(c, ' '..='~') || "\\'\"".contains(c))) => {
                format!("if(typeof({column}) = 'BLOB', decode({column}::text::blob), {column}::text) COLLATE C")
            }
            _ => dialect.text(column),
        };
        if self.input.has_only_numerals() {
            text = self.numeral(&text)?;
        } else if !self.input.feature.has_rules() {
            return Ok(text);
        }
        let cleaned = self.cleaned(text)?;
        Ok(self.name(cleaned))
    }

    /// `text`, or if the column holds numbers or booleans, the category that the cell finds: 4.00 finds "4".
    fn numeral(&self, text: &str) -> Result<String> {
        let (dialect, column, feature) = (self.dialect, &self.column, self.input.feature);
        let number = if dialect == Dialect::Sqlite { column.clone() } else { format!("{column}::text::float8") };
        let own = (0..).zip(feature.categories()).map(|(code, value)| (value.clone(), code));
        let mut matches: Vec<_> = own.chain(self.input.aliases()).collect();
        // Booleans come first, since their text is no number.
        matches.sort();
        let mut case = format!("CASE WHEN NOT {} THEN {text}", dialect.is_number_or_flag(column));
        let mut add = |condition: String, result: String| case += &format!("\n    WHEN {condition} THEN {result}");
        let literal = |code: u32| dialect.text_literal(&feature.categories()[code as usize].to_string());
        if dialect != Dialect::Sqlite {
            for flag in [false, true] {
                let code = matches.iter().find(|(value, _)| *value == Value::Bool(flag)).map(|(_, code)| *code);
                add(format!("{column}::text = '{flag}'"), code.map_or(Ok(format!("'{flag}'")), literal)?);
            }
            add(format!("{number} = 'NaN'"), "NULL".into());
        }
        for &marker in feature.numeric_markers() {
            add(format!("{number} = {}", dialect.bound(marker)), "NULL".into());
        }
        for (value, code) in matches {
            let Some((_, position)) = value.ordered().filter(|&(_, position)| Value::Float(position) == value) else {
                continue;
            };
            let is_equal = format!("{number} = {}", dialect.bound(position));
            if position.abs() >= LONG_NUMBER {
                add(format!("{is_equal} AND {text} LIKE '%e%'"), literal(code)?);
            } else if self.input.code_of(&format!("{}", position as i64)) != Some(code) || position.fract() != 0.0 {
                add(is_equal, literal(code)?);
            }
        }
        let whole = match dialect {
            Dialect::Sqlite => format!("CASE WHEN {text} LIKE '%.0' THEN replace({text}, '.0', '') ELSE {text} END"),
            _ => format!("regexp_replace({text}, '[.]0+$', '')"),
        };
        Ok(format!("{case}\n    ELSE {whole} END"))
    }

    /// The cell as a double on `scale`. It may be NaN.
    pub(super) fn position(&mut self, scale: Scale) -> Result<String> {
        let categories = self.input.feature.categories();
        match scale {
            Scale::Number if matches!(categories.first(), Some(Value::Bool(_))) => self.flag(),
            Scale::Number => self.number(),
            Scale::Duration if self.dialect == Dialect::Sqlite => {
                let problem = "SQLite has no type for durations; convert the column to seconds and fit again";
                Err(Error::column(&self.input.feature.name, problem))
            }
            _ => self.time(scale),
        }
    }

    /// A boolean as 0 or 1.
    fn flag(&mut self) -> Result<String> {
        let (dialect, has_rules) = (self.dialect, self.input.feature.has_rules());
        let text = if has_rules { self.cleaned(dialect.text(&self.column))? } else { dialect.text(&self.column) };
        let text = if has_rules { self.name(text) } else { text };
        let number =
            if dialect == Dialect::Sqlite { format!("CAST({text} AS REAL)") } else { format!("{text}::float8") };
        let by_word = format!("CASE lower({text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {number} END");
        let column = &self.column;
        Ok(match dialect {
            _ if has_rules => self.name(self.without_markers(by_word)),
            Dialect::DuckDb => format!("{column}::boolean::float8"),
            Dialect::Postgres => format!("{column}::boolean::int::float8"),
            Dialect::Sqlite => format!("CASE WHEN typeof({column}) = 'text' THEN {by_word} ELSE {column} END"),
        })
    }

    fn without_markers(&self, number: String) -> String {
        let without = |number, marker| format!("NULLIF({number}, {})", self.dialect.bound(marker));
        self.input.feature.numeric_markers().iter().copied().fold(number, without)
    }

    fn number(&mut self) -> Result<String> {
        let (dialect, column, feature) = (self.dialect, self.column.clone(), self.input.feature);
        // A client reads a `real` by its shortest digits, so these numbers can have come from one.
        let is_short = |number: f64| dialect == Dialect::Postgres && super::dialect::real_readings(number).0 == number;
        let numbers = feature.categories().iter().filter_map(Value::ordered).map(|(_, number)| number);
        let by_digits =
            numbers.chain(feature.numeric_markers().iter().copied()).any(|n| is_short(n) && f64::from(n as f32) != n);
        let typed = match dialect {
            Dialect::Sqlite => format!("CAST({column} AS REAL)"),
            _ if by_digits => format!("{column}::text::float8"),
            _ => format!("{column}::float8"),
        };
        if !self.input.reads_text() {
            return Ok(typed);
        }
        let is_typed = dialect.is_number_or_flag(&column);
        let text = self.cleaned(format!("CASE WHEN NOT {is_typed} THEN {} END", dialect.text(&column)))?;
        let mut text = self.name(text);
        if feature.cleaning.trailing_minus {
            text = self.name(format!("CASE WHEN {text} LIKE '%-' THEN '-' || rtrim({text}, '-') ELSE {text} END"));
        }
        let number = format!("CASE WHEN {is_typed} THEN {typed} ELSE {} END", dialect.parse_number(&text));
        Ok(self.name(self.without_markers(number)))
    }
}
