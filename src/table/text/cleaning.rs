//! What a column's text went through in training, as rules that any language can follow.
//!
//! A file's reader trims cells, knows missing markers, and reads `$1,200` as a number. Another
//! program hands the same cells over as they are written. So the model keeps the steps that its
//! training cells needed, and no others: clean columns have no rules, and cost nothing.

use std::borrow::Cow;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::{Categories, Cell, Feature, Tree};
use crate::read::DateOrder;
use crate::read::numbers::{has_leading_zero, parse_number};
use crate::read::times::{has_zone, parse_time};
use crate::{Column, Scale, Table, Value};

/// No real cleaning makes text this many times as long, but a model file could ask for any.
pub(super) const MAX_GROWTH: usize = 8;
const ZONE_SAMPLE_ROWS: usize = 1000;

/// The steps that turn a cell's text into its value, in the order of the fields.
/// [`Feature::markers`] are looked for after `trim`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cleaning {
    /// The characters that are taken off both ends.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub trim: String,
    /// Pieces of text, each with what replaces it wherever it stands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replace: Vec<(String, String)>,
    /// Whether a category matches with A to Z in either case, and with or without a full stop after a word.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fold: bool,
    /// Whether a category such as `020` matches without its leading zeros.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub padded: bool,
    /// Whether a number may have its minus sign at the end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trailing_minus: bool,
    /// Whether times may be in forms other than ISO 8601's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub any_time_form: bool,
    /// How to read 01/02/2024, if training met such dates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
}

impl Cleaning {
    /// Whether there is no step.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn trimmed<'t>(&self, text: &'t str) -> &'t str {
        text.trim_matches(|character| self.trim.contains(character))
    }

    /// Trimmed text after the steps that rewrite it.
    fn rewritten<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let (longest, mut text) = (MAX_GROWTH * text.len(), Cow::from(text));
        for (old, new) in &self.replace {
            if text.len() <= longest && text.contains(old) {
                text = text.replace(old, new).into();
            }
        }
        if self.fold {
            text.to_mut().make_ascii_lowercase();
        }
        match text.strip_suffix('-') {
            Some(digits) if self.trailing_minus => format!("-{digits}").into(),
            _ => text,
        }
    }

    /// The form in which a category's text is looked up.
    pub(crate) fn key<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.rewritten(self.trimmed(text))
    }

    /// Whether numbers had a decimal comma, if the marks in them showed it.
    pub(crate) fn has_decimal_comma(&self) -> Option<bool> {
        self.replace.iter().find_map(|(old, new)| match (old.as_str(), new.as_str()) {
            (",", ".") | (".", "") => Some(true),
            (",", "") => Some(false),
            _ => None,
        })
    }

    fn number(&self, text: &str) -> Option<f64> {
        // With its comma dropped as a mark between thousands, 1,5 would pass for 15.
        let drops_marks = self.replace.iter().any(|(old, new)| new.is_empty() && (old == "," || old == "."));
        if drops_marks {
            parse_number(text, self.has_decimal_comma()?)?;
        }
        Scale::Number.parse(&self.rewritten(text))
    }

    /// The code for each key of a text category, and for the other ways that the rules let it be written.
    fn keys(&self, categories: &Categories) -> HashMap<String, u32> {
        let mut keys = HashMap::new();
        for (code, category) in (0..).zip(categories.values()) {
            if let Value::Text(text) = category {
                keys.entry(self.key(text).into_owned()).or_insert(code);
            }
        }
        // A form that two categories share finds neither.
        let mut others: HashMap<String, Option<u32>> = HashMap::new();
        for (key, &code) in &keys {
            for form in self.other_forms(key) {
                others.entry(form).and_modify(|found| *found = None).or_insert(Some(code));
            }
        }
        for (form, code) in others.into_iter().filter_map(|(form, code)| Some((form, code?))) {
            keys.entry(form).or_insert(code);
        }
        keys
    }

    fn other_forms(&self, key: &str) -> Vec<String> {
        let word = key.strip_suffix('.').unwrap_or(key);
        match key.parse::<i128>() {
            Ok(whole) if self.padded && has_leading_zero(key) => vec![whole.to_string(), format!("{whole}.0")],
            _ if self.fold && word.ends_with(char::is_alphabetic) => vec![word.into(), format!("{word}.")],
            _ => Vec::new(),
        }
    }
}

/// The rules that a reader found for a column, on their way to the model.
#[derive(Clone, Debug, Default)]
pub(crate) struct Written {
    pub(crate) markers: Vec<String>,
    pub(crate) cleaning: Cleaning,
    pub(crate) is_zoned: bool,
}

impl Tree {
    /// The same tree, with what its training table knows of how the tested columns were written.
    #[must_use]
    pub fn with_rules_of(mut self, table: &Table<'_>) -> Self {
        let columns: HashMap<&str, _> = table.columns().iter().map(|column| (column.name(), column)).collect();
        for &position in &self.used_features {
            let feature = &mut self.schema.features[position];
            let Some(column) = columns.get(feature.name.as_str()) else { continue };
            feature.is_zoned = feature.has_timestamps() && is_zoned(column);
            if let Some(written) = &column.written {
                feature.adopt(written);
            }
        }
        self.training.reading.clone_from(&table.reading);
        self
    }
}

/// Whether a column of timestamps, or of their text, came with a zone.
fn is_zoned(column: &Column<'_>) -> bool {
    let is_zoned_text = |cell: Value<'_>| matches!(cell, Value::Text(text) if has_zone(&text));
    column.written.as_ref().is_some_and(|written| written.is_zoned)
        || column.chunks().iter().any(|chunk| chunk.is_zoned)
        || column.iter().take(ZONE_SAMPLE_ROWS).any(is_zoned_text)
}

impl Feature {
    /// Whether any cell can mean something other than it says.
    #[inline]
    pub fn has_rules(&self) -> bool {
        !self.markers.is_empty() || !self.cleaning.is_empty()
    }

    /// Takes over a reader's rules. A category is never a marker.
    fn adopt(&mut self, written: &Written) {
        let is_category = |marker: &str| self.categories().binary_search(&marker.into()).is_ok();
        let markers: Vec<String> = written.markers.iter().filter(|marker| !is_category(marker)).cloned().collect();
        self.markers.extend(markers);
        self.markers.sort();
        self.markers.dedup();
        (self.cleaning, self.keys) = (written.cleaning.clone(), Default::default());
    }

    /// The numbers that stand for a missing value, such as -999.
    pub(crate) fn numeric_markers(&self) -> impl Iterator<Item = f64> {
        let markers = if self.scale().is_none_or(|scale| scale == Scale::Number) { &self.markers[..] } else { &[] };
        let number = |marker: &String| Scale::Number.parse(marker).or_else(|| self.cleaning.number(marker));
        markers.iter().filter_map(number).filter(|number| !number.is_nan())
    }

    /// The code for each way that a text category can be written, once it is cleaned.
    pub(crate) fn keys(&self, categories: &Categories) -> &HashMap<String, u32> {
        self.keys.get_or_init(|| self.cleaning.keys(categories))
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
            _ if self.numeric_markers().any(|marker| Value::Float(marker) == *value) => return Cell::Missing,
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
        let is_marker = !self.markers.is_empty() && self.numeric_markers().any(|marker| marker == number);
        if is_marker { Cell::Missing } else { Cell::Number(number) }
    }
}
