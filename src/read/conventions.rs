//! What a file's cells mean where that differs from place to place.
//!
//! A number has a decimal point or a comma, and a date has its month or its day first. Both are
//! handled alike, as a usual reading and a `swapped` one. An option decides, or else the column's
//! own cells, or else the file's other columns, or else the model's training file. If none
//! does, the choice is never guessed.

use super::grid::Grid;
use super::{Case, DateOrder, Decimal, ReadOptions};
use crate::table::text::numbers::{parse_number, parse_plain};
use crate::table::text::spelling::trim;
use crate::table::text::times::parse_time;
use crate::{Scale, Value};

pub(crate) const MISSING_MARKERS: [&str; 7] = ["", "?", "NA", "N/A", "#N/A", "NaN", "null"];
const SAMPLE_ROWS: usize = 300;

/// The value on `scale` that trimmed `text` spells.
pub(super) fn parse(scale: Scale, text: &str, swapped: bool) -> Option<Value<'static>> {
    match scale {
        Scale::Number => parse_number(text, swapped),
        _ => parse_time(scale, text, swapped).map(|micros| Value::Time(scale, micros)),
    }
}

/// How some cells fare under the usual reading and the swapped one.
#[derive(Default)]
pub(super) struct Trial<'t> {
    pub(super) failures: [usize; 2],
    /// The first cell that both read, with different results.
    pub(super) disputed: Option<&'t str>,
}

impl<'t> Trial<'t> {
    /// With `all_or_none`, it stops once both readings have failed.
    pub(super) fn of(scale: Scale, texts: impl Iterator<Item = &'t str>, all_or_none: bool) -> Self {
        let mut trial = Self::default();
        for text in texts {
            let [usual, swapped] = [false, true].map(|swapped| parse(scale, text, swapped));
            trial.failures[0] += usize::from(usual.is_none());
            trial.failures[1] += usize::from(swapped.is_none());
            if usual.is_some() && swapped.is_some() && usual != swapped {
                trial.disputed.get_or_insert(text);
            }
            if all_or_none && !trial.failures.contains(&0) {
                break;
            }
        }
        trial
    }

    /// Whether the swapped reading is the better one, if either is.
    pub(super) fn winner(&self) -> Option<bool> {
        (self.failures[0] != self.failures[1]).then(|| self.failures[1] < self.failures[0])
    }
}

/// What is known about one choice between two readings.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    pub(super) given: Option<bool>,
    /// Whether some column's first rows can only be read the usual way, and only swapped.
    pub(super) seen: [bool; 2],
    /// The reading of a model's training file.
    pub(super) trained: Option<bool>,
}

impl Choice {
    pub(super) fn settled(self) -> Option<bool> {
        self.given.or((self.seen[0] != self.seen[1]).then_some(self.seen[1])).or(self.trained)
    }
}

pub(super) struct Conventions {
    pub(super) markers: Vec<String>,
    /// The position and value of each marker that is a number.
    numeric_markers: Vec<(usize, f64)>,
    pub(super) case: Option<Case>,
    pub(super) numbers: Choice,
    pub(super) dates: Choice,
    /// Semicolons are the delimiter wherever 1.234 means a thousand.
    has_semicolons: bool,
}

impl Conventions {
    pub(super) fn new(options: &ReadOptions, has_semicolons: bool) -> Self {
        let given = |given| Choice { given, ..Choice::default() };
        let markers: Vec<String> = match &options.missing_values {
            Some(markers) => markers.iter().map(|marker| trim(marker).into()).collect(),
            None => MISSING_MARKERS.map(String::from).into(),
        };
        let numeric = |(position, marker): (_, &String)| Some((position, parse_plain(marker.as_bytes(), Some(b'.'))?));
        Self {
            numeric_markers: markers.iter().enumerate().filter_map(numeric).collect(),
            markers,
            case: options.case,
            numbers: given(options.decimal.map(|decimal| decimal == Decimal::Comma)),
            dates: given(options.date_order.map(|order| order == DateOrder::Dmy)),
            has_semicolons,
        }
    }

    /// Learns from the file's first rows. All columns count, whether or not they are needed.
    pub(super) fn observe(&mut self, grid: &Grid, width: usize) {
        let mut choices = [(Scale::Number, self.numbers), (Scale::Timestamp, self.dates)];
        for (scale, choice) in &mut choices {
            for column in 0..width {
                let cells = grid.column(column).take(SAMPLE_ROWS).map(trim);
                let trial = Trial::of(*scale, cells.filter(|cell| self.ordered_marker(cell).is_none()), true);
                if let Some(swapped) = trial.winner().filter(|_| trial.failures.contains(&0)) {
                    choice.seen[usize::from(swapped)] = true;
                }
            }
        }
        [(_, self.numbers), (_, self.dates)] = choices;
    }

    pub(super) fn choice(&self, scale: Scale) -> Choice {
        if scale == Scale::Number { self.numbers } else { self.dates }
    }

    /// The decimal mark, if cells such as 1.234 leave no doubt.
    pub(super) fn decimal_mark(&self) -> Option<u8> {
        match self.numbers.settled() {
            Some(swapped) => Some(if swapped { b',' } else { b'.' }),
            None => (!self.has_semicolons && !self.numbers.seen[1]).then_some(b'.'),
        }
    }

    /// The position among the markers of a trimmed cell of text.
    pub(super) fn marker(&self, cell: &str) -> Option<usize> {
        self.markers.iter().position(|marker| marker == cell)
    }

    /// As [`Conventions::marker`], among numbers or times: there "nan" and "NULL" can mean nothing else,
    /// and -999.0 is -999.
    pub(super) fn ordered_marker(&self, cell: &str) -> Option<usize> {
        self.markers.iter().position(|marker| marker.eq_ignore_ascii_case(cell)).or_else(|| self.numeric_marker(cell))
    }

    /// The position of the marker that is the same number as a trimmed cell.
    pub(super) fn numeric_marker(&self, cell: &str) -> Option<usize> {
        let is_equal = |number: f64| parse_plain(cell.as_bytes(), self.decimal_mark()) == Some(number);
        self.numeric_markers.iter().find(|&&(_, number)| is_equal(number)).map(|&(position, _)| position)
    }
}
