//! A time as microseconds, from a column of times or of text.

use super::Dialect;
use super::cells::Steps;
use crate::table::DAY;
use crate::table::text::DateOrder;
use crate::{Result, Scale};

const DIGITS: &str = "'0123456789'";
const LETTERS: &str = "'abcdefghijklmnopqrstuvwxyz'";
const SEPARATORS: &str = "' ,./-'";
/// ISO 8601 text that has a zone.
const ZONED: &str = "'.*:.*[-+Z].*'";
/// Each name starts at four times its month's number, counting from 1.
const MONTHS: &str = "'   jan feb mar apr may jun jul aug sep oct nov dec'";

/// The microseconds of a value of one of the engine's own types.
fn epoch(dialect: Dialect, value: &str) -> String {
    match dialect {
        Dialect::Postgres => format!("(EXTRACT(EPOCH FROM {value}) * 1000000)"),
        _ => format!("epoch_us({value})"),
    }
}

/// A zone can take a time of day past either midnight.
fn within_day(microseconds: &str) -> String {
    format!("(({microseconds} + {DAY}) % {DAY})")
}

/// The microseconds of a column that needs no cleaning. DuckDB settles which type it has before it
/// reads a row, so there it may be ISO 8601 text at no cost.
fn plain(dialect: Dialect, column: &str, scale: Scale) -> String {
    match (dialect, scale) {
        (Dialect::DuckDb, Scale::Timestamp) => format!(
            "if(typeof({column}) LIKE '%ZONE' OR typeof({column}) = 'VARCHAR' AND {column}::text ~ {ZONED}, \
             epoch_us({column}::timestamptz), epoch_us({column}::timestamp))"
        ),
        (Dialect::DuckDb, Scale::Time) => within_day(&format!(
            "epoch_us({column}::time) - if(typeof({column}) LIKE '%ZONE', timezone({column}::timetz), 0) * 1000000"
        )),
        (_, Scale::Time) => within_day(&epoch(dialect, column)),
        _ => epoch(dialect, column),
    }
}

impl Steps<'_> {
    pub(super) fn time(&mut self, scale: Scale) -> Result<String> {
        let (dialect, column) = (self.dialect, self.column.clone());
        if dialect != Dialect::Sqlite && !self.input.reads_text() {
            return Ok(plain(dialect, &column, scale) + "::float8");
        }
        // A column of times needs no parsing. Casts stand in each branch, so that any type fits them all.
        let has_type = |name: &str| match dialect {
            Dialect::Postgres => format!("pg_typeof({column}) = '{name}'::regtype"),
            _ => format!("typeof({column}) = typeof(NULL::{name})"),
        };
        let types: &[&str] = match (dialect, scale) {
            (Dialect::Sqlite, _) | (_, Scale::Time) => &[],
            (_, Scale::Duration) => &["interval"],
            _ => &["date", "timestamp", "timestamptz"],
        };
        let unless_typed = |typed: &dyn Fn(&str) -> String, other: String| {
            let arms: String =
                types.iter().map(|name| format!("WHEN {} THEN {}\n    ", has_type(name), typed(name))).collect();
            if types.is_empty() { other } else { format!("CASE {arms}ELSE {other} END") }
        };
        let mut text = unless_typed(&|_| "NULL".into(), dialect.text(&column));
        text = self.cleaned(text)?;
        let cleaning = &self.input.feature.cleaning;
        if cleaning.any_time_form && scale != Scale::Duration {
            text = self.respelled(&text, scale, cleaning.date_order.unwrap_or(DateOrder::Mdy));
        }
        if dialect == Dialect::Sqlite && self.input.feature.from_text {
            text = format!("replace({text}, 'UTC', '')");
        }
        let parsed = self.parsed(text, scale);
        let microseconds = unless_typed(&|name| epoch(dialect, &format!("{column}::{name}")), parsed);
        Ok(self.name(if dialect == Dialect::Sqlite {
            microseconds + " * 1.0"
        } else {
            format!("({microseconds})::float8")
        }))
    }

    /// The microseconds of ISO 8601 text. With no zone it is in UTC, whatever the session's.
    fn parsed(&mut self, text: String, scale: Scale) -> String {
        let dialect = self.dialect;
        let text = self.name(if scale == Scale::Time { format!("'1970-01-01 ' || {text}") } else { text });
        let cast = |text: &str, name: &str| epoch(dialect, &format!("{text}::{name}"));
        let microseconds = match (dialect, scale) {
            // Its functions want a colon in a zone, and round to milliseconds. So the fraction of a
            // second, which starts at the 20th character, is read apart.
            (Dialect::Sqlite, _) => {
                let text = self.name(format!(
                    "CASE WHEN {text} GLOB '*:*[+-]??' THEN {text} || ':00' WHEN {text} GLOB '*:*[+-]????' \
                     THEN substr({text}, 1, length({text}) - 2) || ':' || substr({text}, -2) ELSE {text} END"
                ));
                format!(
                    "CASE WHEN substr({text}, 20, 1) = '.' \
                     THEN strftime('%s', substr({text}, 1, 19) || ltrim(substr({text}, 21), {DIGITS})) * 1000000 \
                     + CAST(round(('0' || substr({text}, 20, 7)) * 1e6) AS INTEGER) \
                     ELSE strftime('%s', {text}) * 1000000 END"
                )
            }
            // A leading minus is for the whole length, unless the clock has a sign of its own.
            (_, Scale::Duration) => format!(
                "CASE WHEN {text} LIKE '-%' AND {text} NOT LIKE '%+%' THEN -{} ELSE {} END",
                cast(&format!("substr({text}, 2)"), "interval"),
                cast(&format!("replace({text}, '+', '')"), "interval")
            ),
            _ => {
                // PostgreSQL would round a seventh digit.
                let text = self.name(format!(
                    "regexp_replace({text}, '([.][0-9]{{6}})[0-9]+', {})",
                    dialect.pick("'\\1'", "", "E'\\\\1'")
                ));
                let (zoned, plain) = (cast(&text, "timestamptz"), cast(&text, "timestamp"));
                format!("CASE WHEN {text} ~ {ZONED} THEN {zoned} ELSE {plain} END")
            }
        };
        if scale == Scale::Time { within_day(&microseconds) } else { microseconds }
    }

    /// The ISO 8601 form of text such as `Wed, 31 Jan 24 9:30 PM`, as a file's reader takes it.
    fn respelled(&mut self, text: &str, scale: Scale, order: DateOrder) -> String {
        let text = self.name(format!("lower({text})"));
        if scale == Scale::Time {
            return self.clock(&text);
        }
        let weekdays = "'mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'";
        let text = self.name(format!(
            "CASE WHEN substr({text}, 1, 3) IN ({weekdays}) THEN ltrim(ltrim({text}, {LETTERS}), {SEPARATORS}) ELSE {text} END"
        ));
        // A part is a number, perhaps with an ending as in 1st, or the name of a month.
        let number = |text: &str| format!("substr({text}, 1, length({text}) - length(ltrim({text}, {DIGITS})))");
        let rest = |text: &str| format!("ltrim(ltrim(ltrim({text}, {DIGITS}), {LETTERS}), {SEPARATORS})");
        let [first, after_first] = self.name_all([number(&text), rest(&text)]);
        let [second, after_second] = self.name_all([number(&after_first), rest(&after_first)]);
        let [last, clock] =
            self.name_all([number(&after_second), format!("ltrim(ltrim({after_second}, {DIGITS}), ' ,t')")]);
        let find = self.dialect.pick("instr", "instr", "strpos");
        let month = |number: &str, text: &str| {
            let by_name = format!("CAST(CAST({find}({MONTHS}, substr({text}, 1, 3)) / 4 AS int) AS text)");
            format!("CASE WHEN {number} = '' THEN {by_name} ELSE {number} END")
        };
        let month_first = match order {
            DateOrder::Dmy => format!("{first} = ''"),
            DateOrder::Mdy => {
                format!("{first} = '' OR ({second} <> '' AND substr({text}, length({first}) + 1, 1) <> '.')")
            }
        };
        let choose = |year_first: &str, month_then_day: &str, day_then_month: &str| {
            format!(
                "CASE WHEN length({first}) = 4 THEN {year_first} WHEN {month_first} THEN {month_then_day} ELSE {day_then_month} END"
            )
        };
        let year = format!("CASE WHEN length({last}) = 4 THEN '' WHEN {last} < '69' THEN '20' ELSE '19' END || {last}");
        let (first_month, second_month) = (month(&first, &text), month(&second, &after_first));
        let [year, month, day] = self.name_all([
            choose(&first, &year, &year),
            choose(&second_month, &first_month, &second_month),
            choose(&last, &second, &first),
        ]);
        let clock = self.clock(&clock);
        format!("{year} || '-' || {} || '-' || {} || ' ' || {clock}", two_digits(&month), two_digits(&day))
    }

    /// The ISO 8601 form of a time of day in lower case, with any zone. Empty text is midnight.
    fn clock(&mut self, text: &str) -> String {
        let colon = format!("{}({text}, ':')", self.dialect.pick("instr", "instr", "strpos"));
        let hour = format!("CAST(substr({text}, 1, {colon} - 1) AS int)");
        let hour = format!(
            "CASE WHEN {text} = '' THEN 0 WHEN {text} LIKE '%pm%' THEN {hour} % 12 + 12 \
             WHEN {text} LIKE '%am%' THEN {hour} % 12 ELSE {hour} END"
        );
        let dropped = ["am", "pm", "utc", "gmt", "z", " "].iter();
        let rest =
            dropped.fold(format!("substr({text}, {colon})"), |rest, word| format!("replace({rest}, '{word}', '')"));
        let rest = format!("CASE WHEN {text} = '' THEN ':00' ELSE replace({rest}, ',', '.') END");
        let [hour, rest] = self.name_all([format!("CAST({hour} AS text)"), rest]);
        format!("{} || {rest}", two_digits(&hour))
    }
}

fn two_digits(text: &str) -> String {
    format!("substr('0' || {text}, length({text}))")
}
