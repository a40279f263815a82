//! Finds numbers and dates that are held as text, as one `?` among its cells leaves a column.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::names;
use crate::read::{MISSING_MARKERS, needs};
use crate::table::text::numbers::{has_leading_zero, parse_number};
use crate::tree::{Feature, Kind};
use crate::{Error, Scale, Value};

/// With fewer distinct numbers than this, categories serve as well as thresholds.
const MIN_NUMBERS: f64 = 10.0;
/// With this many, a few words among them are slips.
const MIN_NUMBERS_TO_REFUSE: f64 = 20.0;
/// Once other text leads the numbers by this many values, the rest need no look.
const CLEAR_LEAD: usize = 100;

/// Whether a file would have `text` as a missing value among numbers or dates.
pub(crate) fn is_marker(text: &str) -> bool {
    MISSING_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text.trim()))
}

/// A way to read text as numbers or dates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reading {
    DecimalPoint,
    DecimalComma,
    IsoDate,
}

impl Reading {
    pub(crate) fn scale(self) -> Scale {
        if self == Self::IsoDate { Scale::Timestamp } else { Scale::Number }
    }

    /// The position of a cell that is, or spells, a number or a date. `007` is a code.
    pub(crate) fn read(self, value: &Value<'_>) -> Option<f64> {
        let position = |value: &Value<'_>| value.ordered().filter(|found| found.0 == self.scale()).map(|found| found.1);
        let Value::Text(text) = value else { return position(value) };
        match (self, text.trim()) {
            (Self::IsoDate, text) if matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, ..]) => {
                Scale::Timestamp.parse(text)
            }
            (Self::IsoDate, _) => None,
            (_, text) if has_leading_zero(text) => None,
            (_, text) => position(&parse_number(text, self == Self::DecimalComma)?),
        }
    }
}

/// What the distinct values of a text column spell.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spelling {
    n_numbers: usize,
    n_dates: usize,
    n_others: usize,
    /// Whether some number can be read only with a decimal point, and whether some only with a comma.
    needs_point: bool,
    needs_comma: bool,
    /// Whether some number has a fraction, a currency or another mark that no code has.
    has_fractions: bool,
    /// A number for each character that any has besides digits.
    marked: BTreeMap<char, String>,
    /// Whether some other value has a digit, as the code V57 beside 250.1 does.
    has_codes: bool,
    first_other: Option<Value<'static>>,
    markers: BTreeSet<String>,
}

impl Spelling {
    pub(crate) fn of(values: &[Value<'_>]) -> Self {
        let mut spelling = Self::default();
        for value in values {
            if spelling.n_others > spelling.n_numbers + CLEAR_LEAD {
                break;
            }
            spelling.add(value);
        }
        spelling
    }

    fn add(&mut self, value: &Value<'_>) {
        let text = if let Value::Text(text) = value { Some(text.trim()) } else { None };
        let by_point = Reading::DecimalPoint.read(value);
        let by_comma = if self.needs_point && by_point.is_some() { None } else { Reading::DecimalComma.read(value) };
        if let Some(number) = by_point.or(by_comma) {
            self.n_numbers += 1;
            self.needs_point |= by_comma.is_none();
            self.needs_comma |= by_point.is_none();
            self.has_fractions |= number.fract() != 0.0;
            for mark in text.unwrap_or_default().chars().filter(|c| !c.is_ascii_digit()) {
                self.has_fractions |= !mark.is_alphabetic() && !"+- ".contains(mark);
                self.marked.entry(mark).or_insert_with(|| text.unwrap_or_default().into());
            }
        } else if let Some(marker) = text.filter(|text| is_marker(text)) {
            self.markers.insert(marker.into());
        } else if Reading::IsoDate.read(value).is_some() {
            self.n_dates += 1;
        } else {
            self.n_others += 1;
            self.has_codes |= text.is_some_and(|text| text.bytes().any(|byte| byte.is_ascii_digit()));
            self.first_other.get_or_insert_with(|| value.clone().into_owned());
        }
    }

    /// Adds what other rows spell. A value in both counts twice.
    pub(crate) fn merge(&mut self, other: &Self) {
        // Rows such as 1,234 alone have been read with a decimal point by now.
        let took_point =
            |spelling: &Self| !spelling.needs_comma && [',', '.'].iter().any(|mark| spelling.marked.contains_key(mark));
        self.needs_point = took_point(self) || took_point(other) || self.needs_point || other.needs_point;
        self.needs_comma |= other.needs_comma;
        self.n_numbers += other.n_numbers;
        self.n_dates += other.n_dates;
        self.n_others += other.n_others;
        self.has_fractions |= other.has_fractions;
        self.has_codes |= other.has_codes;
        self.marked.extend(other.marked.clone());
        self.first_other = self.first_other.take().or_else(|| other.first_other.clone());
        self.markers.extend(other.markers.iter().cloned());
    }

    /// The way in which its numbers are to be read, unless they mix two.
    pub(crate) fn number_reading(&self) -> Option<Reading> {
        match (self.needs_point, self.needs_comma) {
            (_, false) => Some(Reading::DecimalPoint),
            (false, true) => Some(Reading::DecimalComma),
            (true, true) => None,
        }
    }

    /// The way in which every value but the missing markers can be read.
    pub(crate) fn possible_reading(&self) -> Option<Reading> {
        match (self.n_numbers, self.n_dates, self.n_others) {
            (_, 0, 0) => self.number_reading(),
            (0, _, 0) => Some(Reading::IsoDate),
            _ => None,
        }
    }

    /// How a column with this name and `n_distinct` values is to be read: dates always, and numbers
    /// if they are clearly a quantity.
    pub(crate) fn reading(&self, name: &str, n_distinct: f64) -> Option<Reading> {
        let is_quantity = || {
            let are_many = n_distinct - self.markers.len() as f64 >= MIN_NUMBERS;
            are_many && (self.has_fractions || !self.markers.is_empty()) && !names::is_code(name)
        };
        self.possible_reading().filter(|&reading| reading == Reading::IsoDate || is_quantity())
    }

    /// The feature of a column that is read so, with the rules by which it scores the same text.
    pub(crate) fn feature(&self, name: &str, reading: Reading) -> Feature {
        let examples: Vec<Value<'_>> = self.marked.values().map(|text| text.as_str().into()).collect();
        let as_read = (reading.scale(), reading == Reading::DecimalComma);
        let cleaning = needs::of_texts(&examples, &examples, Some(as_read)).cleaning;
        let markers = self.markers.iter().cloned().collect();
        Feature { from_text: true, markers, cleaning, ..Feature::new(name, Kind::Ordered(reading.scale())) }
    }

    /// The word that alone keeps a column from being a quantity. As categories its numbers would
    /// match no new row, and where they are `nearly_distinct` the column would be left out.
    pub(crate) fn stray_word(&self, name: &str, n_distinct: f64, nearly_distinct: bool) -> Option<&Value<'static>> {
        let are_mostly_numbers = n_distinct >= MIN_NUMBERS_TO_REFUSE && self.n_numbers >= 9 * self.n_others;
        let is_quantity = (self.has_fractions || nearly_distinct) && !self.has_codes && !names::is_code(name);
        self.first_other.as_ref().filter(|_| are_mostly_numbers && is_quantity)
    }

    /// The error for a [`Spelling::stray_word`], in `row` if that is known.
    pub(crate) fn refusal(name: &str, word: &Value<'_>, row: Option<usize>) -> Error {
        let problem = format!(
            "{} is not a number, as most other cells are; correct it, or use None for a missing value, \
             or name the column in categorical= or ignore=",
            word.quoted()
        );
        row.map_or_else(|| Error::column(name, &problem), |row| Error::cell(name, row, &problem))
    }
}
