//! What a tree knows about its columns, its target and how it was trained.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::options::{Method, Missing};
use crate::table::text::numbers::has_leading_zero;
use crate::table::text::spelling::{clean, parse_boolean};
use crate::table::{ValueIndex, respelled_band};
use crate::{Cleaning, Scale, Value};

/// The distinct values of a column or a target, in sorted order. A value's position is its code.
#[derive(Clone, Debug, Default)]
pub struct Categories {
    values: Vec<Value<'static>>,
    lookup: OnceLock<Box<Lookup>>,
}

#[derive(Clone, Debug)]
struct Lookup {
    exact: ValueIndex,
    /// Text categories that spell a number, a boolean or a time, under the value they spell.
    spelled: hashbrown::HashMap<Value<'static>, u32>,
}

/// The number, boolean or time that `text` spells.
fn spelled_value(text: &str) -> Option<Value<'static>> {
    let time = |scale: Scale| Some(Value::Time(scale, scale.parse(text)? as i64));
    (text.parse::<i128>().ok().map(Value::Int))
        .or_else(|| Scale::Number.parse(text).filter(|number| number.is_finite()).map(Value::Float))
        .or_else(|| parse_boolean(text).map(Value::Bool))
        .or_else(|| time(Scale::Timestamp).or_else(|| time(Scale::Time)))
}

impl Categories {
    /// `values` must be sorted and distinct.
    pub(crate) fn new(values: Vec<Value<'static>>) -> Self {
        Self { values, lookup: OnceLock::new() }
    }

    /// The values, in the order of their codes.
    pub fn values(&self) -> &[Value<'static>] {
        &self.values
    }

    #[inline]
    fn lookup(&self) -> &Lookup {
        self.lookup.get_or_init(|| {
            let mut lookup = Lookup { exact: ValueIndex::default(), spelled: hashbrown::HashMap::new() };
            for value in &self.values {
                let code = lookup.exact.add(value);
                if let Value::Text(text) = value
                    && let Some(spelled) = spelled_value(text)
                {
                    // "007" is an identifier, not 7, and of "4" and "4.0" the plain one comes first.
                    let padded = has_leading_zero(text) && text.bytes().all(|byte| byte.is_ascii_digit());
                    if !padded {
                        lookup.spelled.entry(spelled).or_insert(code);
                    }
                }
            }
            Box::new(lookup)
        })
    }

    /// Finds values that match exactly.
    pub(crate) fn index(&self) -> &ValueIndex {
        &self.lookup().exact
    }

    /// The code of `value`. With no exact match, `4` finds `"4"` and `"4"` finds `4`; booleans
    /// and times match their spellings likewise, and booleans match 0 and 1.
    #[inline]
    pub fn find(&self, value: &Value<'_>) -> Option<u32> {
        self.lookup().exact.find(value).or_else(|| self.find_by_spelling(value))
    }

    /// As [`Categories::find`], for a true label, which another program may have read from the training
    /// file: with its outer spaces, or without its leading zeros.
    pub(crate) fn find_label(&self, label: &Value<'_>) -> Option<u32> {
        self.find(label).or_else(|| match label {
            Value::Text(text) => self.find(&Value::Text(clean(text))),
            _ => {
                let spells = |class: &Value<'_>| matches!(class, Value::Text(text) if spelled_value(text).as_ref() == Some(label));
                self.values.iter().position(spells).map(|code| code as u32)
            }
        })
    }

    /// The code of the category that is exactly this text.
    #[inline]
    pub fn find_text(&self, text: &str) -> Option<u32> {
        self.lookup().exact.find_text(text.as_bytes())
    }

    #[cold]
    fn find_by_spelling(&self, value: &Value<'_>) -> Option<u32> {
        let Lookup { exact, spelled } = self.lookup();
        match value {
            Value::Text(text) => exact.find(&spelled_value(text).or_else(|| respelled_band(text).map(Value::from))?),
            other => spelled.get(&other.clone().into_owned()).copied().or_else(|| match other.clone().canonical() {
                Value::Bool(flag) => exact.find(&Value::Int(flag.into())),
                Value::Int(bit @ (0 | 1)) => exact.find(&Value::Bool(bit == 1)),
                _ => None,
            }),
        }
    }
}

/// How a column's values are compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Kind {
    /// By threshold.
    Ordered(Scale),
    /// By identity. Empty for a column that the tree does not test.
    Categorical(Categories),
}

/// Why a training column was never a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LeftOut {
    /// Every cell is missing.
    Empty,
    /// Its values name rows: text that is nearly all distinct, or distinct numbers called an id.
    Identifier,
    /// Distinct whole numbers that count the rows.
    RowNumber,
    /// The labels are its cells, or were made from them.
    Labels,
}

impl LeftOut {
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Empty => "every cell is missing",
            Self::Identifier => "nearly every value is distinct",
            Self::RowNumber => "it numbers the rows",
            Self::Labels => "the labels come from it",
        }
    }
}

/// One training column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Feature {
    /// The column's name.
    pub name: String,
    /// How its values are compared.
    pub kind: Kind,
    /// Why it was left out, if it was.
    pub left_out: Option<LeftOut>,
    /// The codes of ordered categories, lowest first; empty for any other column. A two-way test
    /// on such a column has the lower categories as its left subset.
    pub order: Vec<u32>,
    /// Whether training read these numbers or dates from text.
    pub from_text: bool,
    /// Text that stands for a missing value, without its outer spaces.
    pub markers: Vec<String>,
    /// Whether every training row had a value, so that a missing one is unseen.
    pub is_complete: bool,
    /// Whether its timestamps had a zone in training. Others were what some clock showed.
    pub is_zoned: bool,
    /// What its text went through in training.
    pub cleaning: Cleaning,
    pub(crate) keys: OnceLock<hashbrown::HashMap<String, u32>>,
    pub(crate) marker_numbers: OnceLock<Vec<f64>>,
}

impl Feature {
    pub(crate) fn new(name: impl Into<String>, kind: Kind) -> Self {
        let (name, order, markers) = (name.into(), Vec::new(), Vec::new());
        let (cleaning, keys, marker_numbers) = Default::default();
        Self {
            name,
            kind,
            left_out: None,
            order,
            from_text: false,
            markers,
            is_complete: false,
            is_zoned: false,
            cleaning,
            keys,
            marker_numbers,
        }
    }

    /// The same column without its categories, which could be private.
    pub(crate) fn untested(&self) -> Self {
        let kind = self.scale().map_or(Kind::Categorical(Categories::default()), Kind::Ordered);
        let markers = if self.from_text { self.markers.clone() } else { Vec::new() };
        Self { left_out: self.left_out, from_text: self.from_text, markers, ..Self::new(&self.name, kind) }
    }

    /// Whether it is ordered by timestamps, or has some among its categories.
    pub fn has_timestamps(&self) -> bool {
        let is_timestamp = |value: &Value<'_>| matches!(value, Value::Time(Scale::Timestamp, _));
        self.scale() == Some(Scale::Timestamp) || self.categories().iter().any(is_timestamp)
    }

    /// For each code of an ordered category, its rank.
    pub(crate) fn ranks(&self) -> Vec<u32> {
        let mut ranks = vec![0; self.order.len()];
        self.order.iter().zip(0..).for_each(|(&code, rank)| ranks[code as usize] = rank);
        ranks
    }

    /// The column's categories; none if it is ordered.
    pub fn categories(&self) -> &[Value<'static>] {
        match &self.kind {
            Kind::Ordered(_) => &[],
            Kind::Categorical(categories) => categories.values(),
        }
    }

    /// The column's scale, if it is ordered.
    pub fn scale(&self) -> Option<Scale> {
        match self.kind {
            Kind::Ordered(scale) => Some(scale),
            Kind::Categorical(_) => None,
        }
    }

    /// The column's type, as the model file and summaries spell it.
    pub fn type_name(&self) -> &'static str {
        self.scale().map_or("category", Scale::name)
    }
}

/// The error to expect on new rows, as measured on rows held back while the tree's size was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Estimate {
    /// The share of wrong labels, or the root mean squared error.
    pub error: f64,
    /// The same measure for always predicting the majority class, or the mean.
    pub baseline: f64,
    /// The number of folds that were held back in turn.
    pub folds: u32,
}

/// Facts about a tree's training. None affects a prediction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    /// The preset's name.
    pub algorithm: String,
    /// The criterion's name; `"custom"` for a function.
    pub criterion: String,
    /// The choices that the preset made, unless the file is older than this field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) method: Option<Method>,
    /// What each class's counts were multiplied by, or nothing without class weights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub class_weights: Vec<f64>,
    /// The expected error, if the tree's size was chosen on held-back rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// How the estimate was measured, in words for the summary.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub estimate_method: String,
    /// Lines for the summary. One may start with a title and a colon.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The options that the training file was read with. They settle what a file to score leaves open.
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub reading: serde_json::Map<String, serde_json::Value>,
}

/// What a model predicts. Code that depends on it matches every kind, so that the compiler lists
/// the places that a new kind must reach.
#[derive(Clone, Debug)]
pub(crate) enum TargetKind {
    /// One of these labels. The outputs are their probabilities.
    Classes(Categories),
    /// A number, which is the one output.
    Number,
}

impl TargetKind {
    /// The labels in sorted order, for a target that has any.
    pub(crate) fn classes(&self) -> Option<&Categories> {
        match self {
            Self::Classes(classes) => Some(classes),
            Self::Number => None,
        }
    }

    /// The task, as summaries and the model file name it.
    pub(crate) fn task_name(&self) -> &'static str {
        match self {
            Self::Classes(_) => "classification",
            Self::Number => "regression",
        }
    }
}

/// The columns and the target that all the trees of a model share.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    pub(crate) features: Vec<Feature>,
    pub(crate) target: TargetKind,
    pub(crate) missing: Missing,
    /// The width of the training array, if it had no names and not all its columns are features.
    pub(crate) array_width: Option<usize>,
}

impl Schema {
    /// How many numbers a row is given.
    pub(crate) fn n_outputs(&self) -> usize {
        match &self.target {
            TargetKind::Classes(classes) => classes.values().len(),
            TargetKind::Number => 1,
        }
    }
}
