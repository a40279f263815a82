//! What an ordered column measures, and how its values are written as text.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;

/// What the values of an ordered column stand for. All but numbers are held as microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Plain numbers.
    Number,
    /// Dates and points in time, from 1970-01-01 UTC.
    Timestamp,
    /// Times of day, from midnight.
    Time,
    /// Lengths of time.
    Duration,
}

impl Scale {
    /// The scale's name, as the model file and summaries spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Timestamp => "timestamp",
            Self::Time => "time",
            Self::Duration => "duration",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Number, Self::Timestamp, Self::Time, Self::Duration].into_iter().find(|scale| scale.name() == name)
    }

    /// Writes a position on this scale so that [`Scale::parse`] reads it back exactly.
    pub fn show(self, position: f64) -> String {
        let micros = position as i64;
        let clock = |micros: i64| {
            let seconds = micros / SECOND;
            let whole = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
            match micros % SECOND {
                0 => whole,
                fraction => format!("{whole}.{fraction:06}").trim_end_matches('0').into(),
            }
        };
        match (self, DateTime::from_timestamp_micros(micros)) {
            (Self::Timestamp, Some(moment)) => match micros.rem_euclid(DAY) {
                0 => moment.date_naive().to_string(),
                rest => format!("{} {}", moment.date_naive(), clock(rest)),
            },
            (Self::Time | Self::Duration, _) => {
                let (sign, length) = (if micros < 0 { "-" } else { "" }, micros.saturating_abs());
                match length / DAY {
                    0 => format!("{sign}{}", clock(length)),
                    days => format!("{sign}{days} days {}", clock(length % DAY)),
                }
            }
            _ if position.fract() == 0.0 && position.abs() < 1e16 => micros.to_string(),
            _ => format!("{position:?}"),
        }
    }

    /// Reads a number, or a time in ISO 8601 form, as a position on this scale.
    pub fn parse(self, text: &str) -> Option<f64> {
        let text = text.trim();
        let clock = |text: &str| (text.parse::<NaiveTime>().ok()? - NaiveTime::MIN).num_microseconds();
        let micros = match self {
            Self::Number => return fast_float2::parse(text).ok(),
            Self::Time => clock(text),
            Self::Duration => {
                let (sign, length) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
                let (days, rest) = length.split_once(" days ").unwrap_or(("0", length));
                Some(sign * i64::from(days.parse::<u32>().ok()?).checked_mul(DAY)?.checked_add(clock(rest)?)?)
            }
            Self::Timestamp => {
                let text = text.replacen(' ', "T", 1);
                let moment = (text.parse::<NaiveDate>().map(NaiveDateTime::from))
                    .or_else(|_| text.parse::<NaiveDateTime>())
                    .or_else(|_| NaiveDateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M"))
                    .or_else(|_| text.parse::<DateTime<chrono::FixedOffset>>().map(|zoned| zoned.naive_utc()));
                Some(moment.ok()?.and_utc().timestamp_micros())
            }
        };
        micros.map(|micros| micros as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_print_as_people_write_them_and_parse_back() {
        for (scale, position, text) in [
            (Scale::Number, 6.5, "6.5"),
            (Scale::Number, 3.0, "3"),
            (Scale::Number, 5e-8, "5e-8"),
            (Scale::Timestamp, 86_400e6, "1970-01-02"),
            (Scale::Timestamp, -43_199.5e6, "1969-12-31 12:00:00.5"),
            (Scale::Time, 3_660e6, "01:01:00"),
            (Scale::Duration, -176_400e6, "-2 days 01:00:00"),
        ] {
            assert_eq!(scale.show(position), text);
            assert_eq!(scale.parse(text), Some(position));
        }
        assert_eq!(Scale::Timestamp.parse("1970-01-01T02:00:00+01:00"), Some(3_600e6));
    }
}
