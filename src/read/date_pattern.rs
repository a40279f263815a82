//! The date patterns of ARFF, which are those of Java's `SimpleDateFormat`.

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{NaiveDate, TimeDelta};

/// A pattern in the notation of `strftime`.
#[derive(Clone)]
pub(super) struct DatePattern(Box<str>);

fn field(letter: char, count: usize) -> Option<&'static str> {
    Some(match (letter, count) {
        ('y', 2) => "%y",
        ('y', _) => "%Y",
        ('M', 1 | 2) => "%m",
        ('M', _) => "%B",
        ('d', _) => "%d",
        ('D', _) => "%j",
        ('E', _) => "%A",
        ('H', _) => "%H",
        ('h', _) => "%I",
        ('a', _) => "%p",
        ('m', _) => "%M",
        ('s', _) => "%S",
        ('S', 3) => "%3f",
        ('S', 6) => "%6f",
        ('X' | 'Z', _) => "%#z",
        _ => return None,
    })
}

impl DatePattern {
    /// `None` if `java` is empty, or has a field that is not read, such as a week's number.
    pub(super) fn new(java: &str) -> Option<Self> {
        let (mut pattern, mut is_literal) = (String::new(), false);
        for run in java.chars().collect::<Vec<_>>().chunk_by(|a, b| a == b) {
            match run[0] {
                '\'' => {
                    pattern.push_str(&"'".repeat(run.len() / 2));
                    is_literal ^= run.len() % 2 == 1;
                }
                '%' => pattern.push_str(&"%%".repeat(run.len())),
                letter if letter.is_ascii_alphabetic() && !is_literal => pattern.push_str(field(letter, run.len())?),
                _ => pattern.extend(run),
            }
        }
        (!pattern.is_empty()).then(|| Self(pattern.into()))
    }

    /// `text` in ISO 8601, if it follows the pattern. Fields that the pattern lacks are at their lowest.
    pub(super) fn to_iso(&self, text: &str) -> Option<String> {
        let mut parsed = Parsed::new();
        parse(&mut parsed, text, StrftimeItems::new(&self.0)).ok()?;
        let hour = parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0);
        let short_year = parsed.year_mod_100().map(|year| year + if year < 69 { 2000 } else { 1900 });
        let year = parsed.year().or(short_year);
        let date = match parsed.ordinal() {
            Some(day) => NaiveDate::from_yo_opt(year.unwrap_or(1970), day),
            None => {
                NaiveDate::from_ymd_opt(year.unwrap_or(1970), parsed.month().unwrap_or(1), parsed.day().unwrap_or(1))
            }
        };
        let [minute, second, nano] = [parsed.minute(), parsed.second(), parsed.nanosecond()].map(|n| n.unwrap_or(0));
        let ahead = TimeDelta::seconds(parsed.offset().unwrap_or(0).into());
        let moment = date?.and_hms_nano_opt(hour, minute, second, nano)?.checked_sub_signed(ahead)?;
        let has_date = year.is_some() || parsed.month().or(parsed.day()).or(parsed.ordinal()).is_some();
        Some(if has_date { moment.to_string() } else { moment.time().to_string() })
    }
}
