//! The one type in which a target takes each tested column, and which cells match which category.
//!
//! Every match comes from [`Feature::cell`], so a cell means the same here as in scoring.

use crate::table::respelled_band;
use crate::table::text::DateOrder;
use crate::{Cell, Error, Feature, Kind, Model, Node, Result, Scale, Value};

/// How a column's cells arrive. Times arrive as microseconds.
pub(super) enum Form {
    /// As doubles, for thresholds.
    Ordered(Scale),
    /// As doubles that stand for categories: one for each code, in rising order.
    Numbered(Scale, Vec<f64>),
    /// As text. Each spelling, as cleaning leaves it, comes with its category's code, in the order of its bytes.
    Spelled(Vec<(String, u32)>),
}

/// A column that the tree tests.
pub(super) struct Input<'t> {
    pub(super) feature: &'t Feature,
    pub(super) form: Form,
}

/// The tested columns, in the order of [`Model::used_features`].
pub(super) fn inputs(model: &Model) -> Result<Vec<Input<'_>>> {
    model.used_features().iter().map(|&feature| Input::new(&model.features()[feature])).collect()
}

/// The position among [`inputs`] of the column that an inner node tests.
pub(super) fn slot(node: Node<'_>) -> usize {
    node.model().used_features().partition_point(|&feature| Some(feature) < node.feature_index())
}

/// The double that is exactly `value`, with its scale.
fn exact_position(value: &Value<'_>) -> Option<(Scale, f64)> {
    value.ordered().filter(|&(scale, position)| scale.value(position) == *value)
}

impl<'t> Input<'t> {
    fn new(feature: &'t Feature) -> Result<Self> {
        let categories = match &feature.kind {
            Kind::Ordered(scale) => return Ok(Self { feature, form: Form::Ordered(*scale) }),
            Kind::Categorical(categories) => categories,
        };
        let values = categories.values();
        let scale = values.first().and_then(Value::ordered).map_or(Scale::Number, |(scale, _)| scale);
        let flag = |value: &Value<'_>| if let Value::Bool(flag) = value { Some(f64::from(*flag)) } else { None };
        let position = |value| exact_position(value).filter(|found| found.0 == scale).map(|found| found.1);
        let numbers: Option<Vec<f64>> = values.iter().map(flag).collect();
        let form = match numbers.or_else(|| values.iter().map(position).collect()) {
            Some(numbers) => Form::Numbered(scale, numbers),
            None if values.iter().any(|value| matches!(value, Value::Time(..))) => {
                let problem = "its categories mix times with other values, or are times too precise for a double, \
                               and no export can match them; convert the column to text and fit again";
                return Err(Error::column(&feature.name, problem));
            }
            None => Form::Spelled(Self { feature, form: Form::Spelled(Vec::new()) }.spellings()?),
        };
        Ok(Self { feature, form })
    }

    /// The scale of the column, if it holds times.
    pub(super) fn time_scale(&self) -> Option<Scale> {
        match self.form {
            Form::Ordered(scale) | Form::Numbered(scale, _) if scale != Scale::Number => Some(scale),
            _ => None,
        }
    }

    /// Whether numbers or times may come as text that a plain cast would not read.
    pub(super) fn reads_text(&self) -> bool {
        self.feature.from_text || self.feature.has_rules()
    }

    /// Whether times may come in forms that a language's own parser does not take, such as the zone +0500.
    pub(super) fn has_loose_times(&self) -> bool {
        self.feature.cleaning.any_time_form || (self.feature.from_text && self.time_scale().is_some())
    }

    /// The characters that are taken off both ends of text.
    pub(super) fn outer_characters(&self) -> String {
        let spaces = if self.feature.scale().is_some() { " \t\r\n" } else { "" };
        format!("{spaces}{}", self.feature.cleaning.trim)
    }

    /// The rules for text, as the steps that generated code takes: each a name and two arguments.
    pub(super) fn steps(&self) -> Vec<[String; 3]> {
        let (feature, cleaning) = (self.feature, &self.feature.cleaning);
        let step = |name: &str, first: &str, second: &str| [name, first, second].map(String::from);
        let outer = if self.reads_text() { self.outer_characters() } else { String::new() };
        let mut steps = Vec::from_iter((!outer.is_empty()).then(|| step("trim", &outer, "")));
        steps.extend(feature.markers.iter().map(|marker| step("missing", marker, "")));
        steps.extend(cleaning.replace.iter().map(|(old, new)| step("replace", old, new)));
        steps.extend(cleaning.fold.then(|| step("lower", "", "")));
        steps.extend(cleaning.trailing_minus.then(|| step("minus", "", "")));
        let order = if cleaning.date_order == Some(DateOrder::Dmy) { "dmy" } else { "mdy" };
        steps.extend(self.has_loose_times().then(|| step("time", order, "")));
        steps
    }

    /// Whether the categories are numbers, some of them integers whose neighbours no double holds.
    pub(super) fn has_long_integers(&self) -> bool {
        let is_long = |value: &Value<'_>| matches!(value, Value::Int(whole) if whole.unsigned_abs() >= 1 << 53);
        matches!(self.form, Form::Numbered(..)) && self.feature.categories().iter().any(is_long)
    }

    /// Whether every category is, or spells, a number or a boolean, so that a column of those may hold them.
    pub(super) fn has_only_numerals(&self) -> bool {
        self.feature.categories().iter().all(|value| match value {
            Value::Text(text) => numeral(text).is_some() || ["true", "false"].contains(&&*text.to_ascii_lowercase()),
            _ => true,
        })
    }

    fn code(&self, cell: &Value<'_>) -> Option<u32> {
        if let Ok(Cell::Category(code)) = self.feature.cell(cell, 0) { Some(code) } else { None }
    }

    /// The code of the category that text finds.
    pub(super) fn code_of(&self, text: &str) -> Option<u32> {
        self.code(&text.into())
    }

    /// The numbers and booleans that are no category, yet find one, as 4 finds "4".
    pub(super) fn aliases(&self) -> Vec<(Value<'static>, u32)> {
        let categories = self.feature.categories();
        let spelled =
            categories.iter().filter_map(|value| if let Value::Text(text) = value { numeral(text) } else { None });
        let mut cells: Vec<_> = spelled.chain([false.into(), true.into(), 0.into(), 1.into()]).collect();
        cells.retain(|cell| categories.binary_search(cell).is_err());
        cells.sort();
        cells.dedup();
        cells.into_iter().filter_map(|cell| self.code(&cell).map(|code| (cell, code))).collect()
    }

    /// What cleaning makes of each way to write a text category, in the order of its bytes.
    pub(super) fn keys(&self) -> Result<Vec<(String, u32)>> {
        let Kind::Categorical(categories) = &self.feature.kind else { return Ok(Vec::new()) };
        let texts = (0..).zip(categories.values()).filter_map(|(code, value)| match value {
            Value::Text(text) => Some((text.to_string(), code)),
            _ => None,
        });
        let bands = texts.clone().filter_map(|(text, code)| Some((respelled_band(&text)?, code)));
        let mut found: Vec<_> = bands.filter(|(text, code)| self.code_of(text) == Some(*code)).collect();
        if self.feature.cleaning.is_empty() {
            found.extend(texts);
            found.sort();
            return Ok(found);
        }
        let keys = self.feature.keys(categories);
        if let Some((text, _)) = texts.into_iter().find(|(text, code)| keys[&*self.feature.cleaning.key(text)] != *code)
        {
            let problem = format!("cleaning would merge the category {text:?} with another; respell it and fit again");
            return Err(Error::column(&self.feature.name, problem));
        }
        found.extend(keys.iter().map(|(key, &code)| (key.clone(), code)));
        found.sort();
        Ok(found)
    }

    /// The keys, and the usual ways to write each category that is not text.
    pub(super) fn spellings(&self) -> Result<Vec<(String, u32)>> {
        let ways = |value: &Value<'_>| match (value, value.to_string()) {
            (Value::Text(_), _) => Vec::new(),
            (Value::Bool(_), text) => vec![text.to_lowercase(), text.to_uppercase(), text],
            (Value::Int(_), text) => vec![format!("{text}.0"), text],
            (_, text) => vec![text],
        };
        let mut spellings = self.keys()?;
        let found = |text: String| self.code_of(&text).map(|code| (text, code));
        spellings.extend(self.feature.categories().iter().flat_map(ways).filter_map(found));
        spellings.sort();
        spellings.dedup();
        Ok(spellings)
    }
}

fn numeral(text: &str) -> Option<Value<'static>> {
    text.parse()
        .map(Value::Int)
        .ok()
        .or(Scale::Number.parse(text).filter(|number| number.is_finite()).map(Value::Float))
}
