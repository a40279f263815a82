//! Dates and times in their usual spellings, as microseconds.

use chrono::{Month, NaiveDate, NaiveTime, Weekday};
use smallvec::SmallVec;

use crate::Scale;

const MINUTE: i64 = 60_000_000;
const MAX_LENGTH: usize = 60;

/// How to read a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// The month comes first.
    Mdy,
    /// The day comes first.
    Dmy,
}

/// The number in `text`, if it has one of these numbers of digits and nothing else.
fn digits(text: &str, lengths: &[usize]) -> Option<u32> {
    text.parse().ok().filter(|_| lengths.contains(&text.len()) && !text.starts_with('+'))
}

fn month_called(name: &str) -> Option<u32> {
    let name = if name.eq_ignore_ascii_case("sept") { "sep" } else { name };
    name.parse::<Month>().ok().map(|month| month.number_from_month())
}

fn parse_date(text: &str, day_first: bool) -> Option<NaiveDate> {
    let mut parts: SmallVec<[&str; 4]> =
        text.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty()).collect();
    if parts.len() == 4 && parts[0].parse::<Weekday>().is_ok() {
        parts.remove(0);
    }
    let [first, second, last] = parts[..] else { return None };
    let small = |part: &str| digits(part, &[1, 2]);
    let ordinal =
        |part: &str| small(["st", "nd", "rd", "th"].iter().find_map(|end| part.strip_suffix(end)).unwrap_or(part));
    let mark = text.chars().nth(first.len())?;
    let has_one_mark = "-/.".contains(mark) && text.matches(mark).count() == 2;
    if let Some(year) = digits(first, &[4]) {
        let month = small(second).filter(|_| has_one_mark).or_else(|| month_called(second))?;
        return NaiveDate::from_ymd_opt(year as i32, month, small(last)?);
    }
    let (day, month) = match (month_called(first), month_called(second)) {
        (Some(month), _) => (ordinal(second)?, month),
        (_, Some(month)) => (ordinal(first)?, month),
        // With a short year, 1-2-30 and 1.2.30 are more likely a code and a version.
        _ if !has_one_mark || !(last.len() == 4 || mark == '/' || (mark == '.' && text.len() == 8)) => return None,
        _ if day_first || mark == '.' => (small(first)?, small(second)?),
        _ => (small(second)?, small(first)?),
    };
    // Short years lie in 1969 to 2068, as in POSIX.
    let year =
        digits(last, &[4]).or_else(|| digits(last, &[2]).map(|year| year + if year < 69 { 2000 } else { 1900 }))?;
    NaiveDate::from_ymd_opt(year as i32, month, day)
}

/// A time of day, and the text after it.
fn parse_clock(text: &str) -> Option<(i64, &str)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len());
    let (clock, fraction) = text[..end].split_once(['.', ',']).unwrap_or((&text[..end], ""));
    let mut parts = clock.splitn(3, ':');
    let (mut hour, minute) = (digits(parts.next()?, &[1, 2])?, digits(parts.next()?, &[2])?);
    let second = parts.next().map_or(fraction.is_empty().then_some(0), |second| digits(second, &[2]))?;
    let micro = fraction.chars().chain(['0'; 6]).take(6).try_fold(0, |micro, c| Some(micro * 10 + c.to_digit(10)?))?;
    let mut rest = text[end..].trim_start();
    if let Some(half) =
        ["am", "pm"].iter().position(|word| rest.get(..2).is_some_and(|two| two.eq_ignore_ascii_case(word)))
    {
        hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * half as u32)?;
        rest = rest[2..].trim_start();
    }
    Some(((NaiveTime::from_hms_micro_opt(hour, minute, second, micro)? - NaiveTime::MIN).num_microseconds()?, rest))
}

/// How far a zone such as Z, +01:00 or -0530 is ahead of UTC.
fn parse_zone(text: &str) -> Option<i64> {
    let offset = ["Z", "UTC", "GMT"].iter().find_map(|name| text.strip_prefix(name)).unwrap_or(text);
    if offset.is_empty() {
        return Some(0);
    }
    let (sign, offset) =
        offset.strip_prefix('+').map(|rest| (1, rest)).or_else(|| Some((-1, offset.strip_prefix('-')?)))?;
    let (hours, minutes) = offset.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { 0 } else { digits(minutes.trim_start_matches(':'), &[2])? };
    Some(sign * i64::from(digits(hours, &[2])? * 60 + minutes) * MINUTE)
}

fn parse_timestamp(text: &str, day_first: bool) -> Option<i64> {
    let midnight =
        |date: &str| Some(parse_date(date, day_first)?.and_time(NaiveTime::MIN).and_utc().timestamp_micros());
    let Some((before, _)) = text.split_once(':') else { return midnight(text) };
    let date = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let (clock, zone) = parse_clock(&text[date.len()..])?;
    Some(midnight(date.strip_suffix(['T', ' '])?.trim_end_matches([',', ' ']))? + clock - parse_zone(zone)?)
}

/// Whether the text of a timestamp has a zone.
pub(crate) fn has_zone(text: &str) -> bool {
    text.split_once(':').is_some_and(|(_, rest)| rest.contains(['+', '-', 'Z', 'U', 'G']))
}

/// The time on `scale` that trimmed `text` spells.
pub(crate) fn parse_time(scale: Scale, text: &str, day_first: bool) -> Option<i64> {
    match scale {
        _ if text.len() > MAX_LENGTH => None,
        Scale::Timestamp => parse_timestamp(text, day_first),
        Scale::Time => parse_clock(text).filter(|(_, rest)| rest.is_empty()).map(|(clock, _)| clock),
        // pandas writes an hour before zero as "-1 days +23:00:00".
        _ if let Some((days, clock)) = text.split_once(" days +") => (i64::from(days.parse::<i32>().ok()?)
            .checked_mul(1440 * MINUTE)?)
        .checked_add(parse_time(Scale::Time, clock, false)?),
        _ => scale.parse(text).map(|micros| micros as i64),
    }
}
