//! What a column's text went through in training, as rules that any language can follow.
//!
//! A file's reader trims cells, knows missing markers, and reads `$1,200` as a number. Another
//! program hands the same cells over as they are written. So the model keeps the steps that its
//! training cells needed, and no others: clean columns have no rules, and cost nothing.

use std::borrow::Cow;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::numbers::{has_leading_zero, parse_number};
use super::times::DateOrder;
use crate::{Scale, Value};

/// No real cleaning makes text this many times as long, but a model file could ask for any.
pub(crate) const MAX_GROWTH: usize = 8;

/// The steps that turn a cell's text into its value, in the order of the fields.
/// [`Feature::markers`](crate::Feature::markers) are looked for after `trim`.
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

    pub(crate) fn trimmed<'t>(&self, text: &'t str) -> &'t str {
        text.trim_matches(|character| self.trim.contains(character))
    }

    /// Trimmed text after the steps that rewrite it.
    pub(crate) fn rewritten<'t>(&self, text: &'t str) -> Cow<'t, str> {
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

    pub(crate) fn number(&self, text: &str) -> Option<f64> {
        // With its comma dropped as a mark between thousands, 1,5 would pass for 15.
        let drops_marks = self.replace.iter().any(|(old, new)| new.is_empty() && (old == "," || old == "."));
        if drops_marks {
            parse_number(text, self.has_decimal_comma()?)?;
        }
        Scale::Number.parse(&self.rewritten(text))
    }

    /// The code for each key of a text category, and for the other ways that the rules let it be written.
    pub(crate) fn keys(&self, categories: &[Value<'_>]) -> HashMap<String, u32> {
        let mut keys = HashMap::new();
        for (code, category) in (0..).zip(categories) {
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
pub(crate) struct TextRules {
    pub(crate) markers: Vec<String>,
    pub(crate) cleaning: Cleaning,
    pub(crate) is_zoned: bool,
}
