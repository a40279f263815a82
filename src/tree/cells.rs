//! Turns a table's values into the cells that a feature's tests compare.

use hashbrown::HashMap;

use super::{Categories, Cell, Feature, Kind};
use crate::table::text::times::{DateOrder, has_zone, parse_time};
use crate::{Column, Error, Result, Scale, Value};

const ZONE_SAMPLE_ROWS: usize = 1000;

/// Whether a column of timestamps, or of their text, came with a zone.
fn is_zoned(column: &Column<'_>) -> bool {
    let is_zoned_text = |cell: Value<'_>| matches!(cell, Value::Text(text) if has_zone(&text));
    column.rules.as_ref().is_some_and(|rules| rules.is_zoned)
        || column.chunks().iter().any(|chunk| chunk.is_zoned)
        || column.iter().take(ZONE_SAMPLE_ROWS).any(is_zoned_text)
}

impl Feature {
    /// `value` as this column's tests see it. `row` is for the error.
    #[inline]
    pub fn cell(&self, value: &Value<'_>, row: usize) -> Result<Cell> {
        match (&self.kind, value) {
            _ if value.is_missing() => Ok(Cell::Missing),
            (Kind::Categorical(categories), _) if self.has_rules() => Ok(self.cleaned_category(categories, value)),
            (Kind::Categorical(categories), _) => Ok(categories.find(value).map_or(Cell::Unseen, Cell::Category)),
            (Kind::Ordered(Scale::Number), Value::Float(number)) => Ok(self.number_cell(*number)),
            (Kind::Ordered(scale), _) => self.position(*scale, value, row),
        }
    }

    fn position(&self, scale: Scale, value: &Value<'_>, row: usize) -> Result<Cell> {
        let position = match value {
            Value::Text(text) => self.cleaned_position(scale, text),
            Value::Bool(flag) if scale == Scale::Number => Some(Cell::Number(f64::from(u8::from(*flag)))),
            other => {
                other.ordered().filter(|(found, _)| *found == scale).map(|(_, position)| self.number_cell(position))
            }
        };
        position.ok_or_else(|| {
            let problem = format!(
                "{} is not a {}, as this column was in training; correct it, or use None for a missing value",
                value.quoted(),
                scale.name()
            );
            Error::cell(&self.name, row, problem)
        })
    }

    /// Whether the column held nothing like `cell` in training.
    #[inline]
    pub fn is_unseen(&self, cell: Cell) -> bool {
        cell == Cell::Unseen || (cell == Cell::Missing && self.is_complete)
    }

    /// Whether any cell can mean something other than it says.
    #[inline]
    pub fn has_rules(&self) -> bool {
        !self.markers.is_empty() || !self.cleaning.is_empty()
    }

    /// Takes over what the training `column` knows of how it was written. A category is never a marker.
    pub(crate) fn adopt_rules(&mut self, column: &Column<'_>) {
        self.is_zoned = self.has_timestamps() && is_zoned(column);
        let Some(rules) = &column.rules else { return };
        let is_category = |marker: &str| self.categories().binary_search(&marker.into()).is_ok();
        let markers: Vec<String> = rules.markers.iter().filter(|marker| !is_category(marker)).cloned().collect();
        self.markers.extend(markers);
        self.markers.sort();
        self.markers.dedup();
        self.cleaning = rules.cleaning.clone();
        (self.keys, self.marker_numbers) = Default::default();
    }

    /// The numbers that stand for a missing value, such as -999.
    #[inline]
    pub(crate) fn numeric_markers(&self) -> &[f64] {
        self.marker_numbers.get_or_init(|| {
            let may_be_numbers = self.scale().is_none_or(|scale| scale == Scale::Number);
            let markers = if may_be_numbers { &self.markers[..] } else { &[] };
            let number = |marker: &String| Scale::Number.parse(marker).or_else(|| self.cleaning.number(marker));
            markers.iter().filter_map(number).filter(|number| !number.is_nan()).collect()
        })
    }

    /// The code for each way that a text category can be written, once it is cleaned.
    pub(crate) fn keys(&self, categories: &Categories) -> &HashMap<String, u32> {
        self.keys.get_or_init(|| self.cleaning.keys(categories.values()))
    }

    /// What a value that is not missing means in a column of categories.
    pub(crate) fn cleaned_category(&self, categories: &Categories, value: &Value<'_>) -> Cell {
        let code = match value {
            _ if let Some(code) = categories.index().find(value) => Some(code),
            Value::Text(text) if self.markers.iter().any(|marker| marker == self.cleaning.trimmed(text)) => {
                return Cell::Missing;
            }
            Value::Text(text) => {
                let key = self.cleaning.key(text);
                self.keys(categories).get(&*key).copied().or_else(|| categories.find(&Value::Text(key)))
            }
            _ if self.numeric_markers().iter().any(|&marker| Value::Float(marker) == *value) => return Cell::Missing,
            _ => categories.find(value).or_else(|| match value.clone().canonical() {
                Value::Int(whole) if self.cleaning.padded => self.keys(categories).get(&whole.to_string()).copied(),
                _ => None,
            }),
        };
        code.map_or(Cell::Unseen, Cell::Category)
    }

    /// What text means in an ordered column, if it means anything.
    pub(crate) fn cleaned_position(&self, scale: Scale, text: &str) -> Option<Cell> {
        let cleaning = &self.cleaning;
        let text = text.trim_matches(|character: char| character.is_whitespace() || cleaning.trim.contains(character));
        if self.markers.iter().any(|marker| marker == text) {
            return Some(Cell::Missing);
        }
        let position = match scale {
            Scale::Number => cleaning.number(text),
            _ => scale.parse(text).or_else(|| {
                let text = cleaning.any_time_form.then(|| cleaning.rewritten(text))?;
                let [month_first, day_first] = [false, true].map(|day_first| parse_time(scale, &text, day_first));
                let micros = match cleaning.date_order {
                    Some(DateOrder::Mdy) => month_first,
                    Some(DateOrder::Dmy) => day_first,
                    None => month_first.filter(|_| month_first == day_first),
                };
                micros.map(|micros| micros as f64)
            }),
        };
        position.filter(|position| !position.is_nan()).map(|position| self.number_cell(position))
    }

    /// A number in an ordered column.
    #[inline]
    pub(crate) fn number_cell(&self, number: f64) -> Cell {
        if self.numeric_markers().contains(&number) { Cell::Missing } else { Cell::Number(number) }
    }
}
