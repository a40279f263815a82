//! How each engine spells names, literals and conversions.

use crate::{Error, Result, Scale, Value};

/// A database that [`Tree::to_sql`](crate::Tree::to_sql) writes for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dialect {
    /// DuckDB.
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

/// The microseconds of ISO 8601 text. SQLite's own functions round to milliseconds, so the
/// fraction of a second, which starts at the 20th character, is read apart.
fn sqlite_microseconds(text: &str) -> String {
    format!(
        "(strftime('%s', substr({text}, 1, 19) || ltrim(substr({text}, 20), '.0123456789')) * 1000000 \
         + CAST(round(('0' || substr({text}, 20, 7)) * 1e6) AS INTEGER)) * 1.0"
    )
}

impl Dialect {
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

    pub(super) fn literal(self, value: &Value<'_>) -> Result<String> {
        Ok(match value {
            Value::Bool(flag) => flag.to_string().to_uppercase(),
            Value::Int(whole) => whole.to_string(),
            Value::Float(number) => self.real(*number),
            other => match quote(&other.to_string(), '\'')? {
                // What a backslash means in a plain literal depends on a setting of the server.
                text if self == Self::Postgres && text.contains('\\') => format!("E{}", text.replace('\\', "\\\\")),
                text => text,
            },
        })
    }

    /// `column` as a double on `scale`, if the engine has such a type.
    pub(super) fn position(self, column: &str, scale: Scale) -> Option<String> {
        Some(match (self, scale) {
            (Self::DuckDb | Self::Postgres, Scale::Number) => format!("{column}::float8"),
            (Self::DuckDb, _) => format!("epoch_us({column})::float8"),
            (Self::Postgres, _) => format!("(EXTRACT(EPOCH FROM {column}) * 1000000)::float8"),
            (Self::Sqlite, Scale::Number) => format!("CAST({column} AS REAL)"),
            (Self::Sqlite, Scale::Timestamp) => sqlite_microseconds(column),
            (Self::Sqlite, Scale::Time) => sqlite_microseconds(&format!("'1970-01-01 ' || {column}")),
            (Self::Sqlite, Scale::Duration) => return None,
        })
    }

    /// A column of booleans as the doubles 0 and 1.
    pub(super) fn flag(self, column: &str) -> Option<String> {
        // PostgreSQL has no cast from a boolean to a double.
        let number = if self == Self::Postgres { format!("{column}::int") } else { column.into() };
        self.position(&number, Scale::Number)
    }

    pub(super) fn text(self, column: &str) -> String {
        match self {
            Self::Sqlite => format!("CAST({column} AS TEXT) COLLATE BINARY"),
            Self::DuckDb | Self::Postgres => format!("{column}::text"),
        }
    }

    /// `number` with NULL for NaN, which SQLite never stores and the others rank above all numbers.
    pub(super) fn without_nan(self, number: &str) -> String {
        if self == Self::Sqlite { number.into() } else { format!("NULLIF({number}, 'NaN')") }
    }
}
