//! How each engine spells names, literals and conversions.

use crate::{Error, Result, Value};

/// A database that [`Model::to_sql`](crate::Model::to_sql) writes for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dialect {
    /// DuckDB 1.2 or later.
    #[default]
    DuckDb,
    /// SQLite, with times as ISO 8601 text.
    Sqlite,
    /// PostgreSQL 14 or later.
    Postgres,
}

fn quote(text: &str, mark: char) -> Result<String> {
    if text.contains('\0') {
        let text = Value::from(text).quoted();
        return Err(Error::Data(format!("SQL cannot hold the NUL in {text}; remove it and fit again")));
    }
    Ok(format!("{mark}{}{mark}", text.replace(mark, &format!("{mark}{mark}"))))
}

pub(super) fn identifier(name: &str) -> Result<String> {
    quote(name, '"')
}

/// SQLite can read a decimal as the double next to the right one. It reads integers exactly, and
/// divides correctly, so any number that a double only approximates is written as a quotient.
fn sqlite_real(number: f64) -> String {
    let decimal = format!("{number:?}");
    if number.is_infinite() {
        return decimal.replace("inf", "9e999");
    }
    if (number * 1024.0).fract() == 0.0 && !decimal.contains('e') && decimal.len() <= 15 && number.abs() < 1e9 {
        return decimal;
    }
    for places in 0..=15 {
        let power = 10_i64.pow(places) as f64;
        let digits = (number * power).round();
        if digits.abs() < 1e15 && digits / power == number {
            return format!("({digits} / 1e{places})");
        }
    }
    let (mut whole, mut exponent) = (number, 0_i32);
    while whole.fract() != 0.0 {
        (whole, exponent) = (whole * 2.0, exponent - 1);
    }
    while whole.abs() > (1_u64 << 53) as f64 {
        (whole, exponent) = (whole / 2.0, exponent + 1);
    }
    let (operator, mut product) = (if exponent < 0 { '/' } else { '*' }, format!("({whole} * 1.0"));
    for done in (0..exponent.abs()).step_by(62) {
        product += &format!(" {operator} {}", 1_i64 << (exponent.abs() - done).min(62));
    }
    product + ")"
}

/// The `real` nearest to `number`: as PostgreSQL's clients see it, by its shortest digits, and as a cast widens it.
pub(super) fn real_readings(number: f64) -> (f64, f64) {
    let single = number as f32;
    (single.to_string().parse().unwrap_or(number), single.into())
}

impl Dialect {
    pub(super) fn pick<T>(self, duckdb: T, sqlite: T, postgres: T) -> T {
        match self {
            Self::DuckDb => duckdb,
            Self::Sqlite => sqlite,
            Self::Postgres => postgres,
        }
    }

    /// A literal of the type double, and of exactly this value.
    pub(super) fn real(self, number: f64) -> String {
        let decimal = format!("{number:?}");
        match self {
            Self::Sqlite => sqlite_real(number),
            _ if number.is_infinite() => format!("'{}'::float8", decimal.replace("inf", "Infinity")),
            Self::Postgres => format!("{decimal}::float8"),
            // With no exponent it would be a DECIMAL.
            Self::DuckDb if decimal.contains('e') => decimal,
            Self::DuckDb => decimal + "e0",
        }
    }

    /// As [`Dialect::real`], beside a double, whose type it takes.
    pub(super) fn bound(self, number: f64) -> String {
        if self == Self::Postgres && number.is_finite() { format!("{number:?}") } else { self.real(number) }
    }

    pub(super) fn literal(self, value: &Value<'_>) -> Result<String> {
        Ok(match value {
            Value::Bool(flag) => flag.to_string().to_uppercase(),
            Value::Int(whole) => whole.to_string(),
            Value::Float(number) => self.real(*number),
            other => self.text_literal(&other.to_string())?,
        })
    }

    pub(super) fn text_literal(self, text: &str) -> Result<String> {
        Ok(match quote(text, '\'')? {
            // What a backslash means in a plain literal depends on a setting of the server.
            text if self == Self::Postgres && text.contains('\\') => format!("E{}", text.replace('\\', "\\\\")),
            text => text,
        })
    }

    /// Text of these characters. Those that do not show are written by number, so that no editor changes them.
    pub(super) fn characters(self, characters: &str) -> String {
        let function = self.pick("chr", "char", "chr");
        let one = |c: char| if c == ' ' { "' '".into() } else { format!("{function}({})", u32::from(c)) };
        characters.chars().map(one).collect::<Vec<_>>().join(" || ")
    }

    /// `column` as text that is compared byte by byte, whatever its collation.
    pub(super) fn text(self, column: &str) -> String {
        match self {
            Self::Sqlite => format!("CAST({column} AS TEXT) COLLATE BINARY"),
            Self::DuckDb => format!("{column}::text COLLATE C"),
            Self::Postgres => format!("{column}::text COLLATE \"C\""),
        }
    }

    /// `text`, which came from [`Dialect::text`], with A to Z in lower case.
    pub(super) fn ascii_lower(self, text: &str) -> String {
        let (upper, lower) = (String::from_iter('A'..='Z'), String::from_iter('a'..='z'));
        if self == Self::DuckDb { format!("translate({text}, '{upper}', '{lower}')") } else { format!("lower({text})") }
    }

    /// Whether the cell is a number or a boolean. DuckDB settles this before it reads a row.
    pub(super) fn is_number_or_flag(self, column: &str) -> String {
        match self {
            Self::DuckDb => format!("(typeof({column}) ~ '.*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*|BOOLEAN')"),
            Self::Sqlite => format!("(typeof({column}) IN ('integer', 'real'))"),
            // `COALESCE` turns a domain into its base type.
            Self::Postgres => format!(
                "(pg_typeof(COALESCE({column}, NULL)) IN ('float8', 'int4', 'int8', 'numeric', 'float4', 'int2', 'bool'))"
            ),
        }
    }

    /// The double that `text` spells. SQLite is exact only on whole numbers, so there it is a quotient if it can be.
    pub(super) fn parse_number(self, text: &str) -> String {
        if self != Self::Sqlite {
            return format!("{text}::float8");
        }
        format!(
            "CASE WHEN instr({text}, '.') AND length({text}) < 17 AND {text} NOT LIKE '%e%' \
             THEN replace({text}, '.', '') / CAST('1e' || (length({text}) - instr({text}, '.')) AS REAL) \
             ELSE CAST(replace(lower({text}), 'inf', '9e999') AS REAL) END"
        )
    }

    /// `number` with NULL for NaN, which SQLite never stores and the others rank above all numbers.
    pub(super) fn without_nan(self, number: &str) -> String {
        if self == Self::Sqlite { number.into() } else { format!("NULLIF({number}, 'NaN')") }
    }
}

/// Engines take minutes to plan a query long before it reaches this size.
const MAX_BYTES: usize = 1 << 28;

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        let remedy = "set max_leaves, leave out the probabilities, or use to_code";
        return Err(Error::Data(format!("the query would be longer than {MAX_BYTES} bytes; {remedy}")));
    }
    Ok(())
}
