//! The one type in which a target takes each tested column, and which cells match which category.
//!
//! Every match comes from [`Categories::find`], so a cell means the same here as in scoring.

use crate::{Categories, Error, Feature, Kind, Node, Result, Scale, Tree, Value};

/// How a column's cells arrive. Times arrive as microseconds.
pub(super) enum Form {
    /// As doubles, for thresholds.
    Ordered(Scale),
    /// As doubles that stand for categories: one for each code, in rising order.
    Numbered(Scale, Vec<f64>),
    /// As text. Each spelling comes with its category's code, in the order of its bytes.
    Spelled(Vec<(String, u32)>),
}

/// A column that the tree tests.
pub(super) struct Input<'t> {
    pub(super) feature: &'t Feature,
    pub(super) form: Form,
}

/// The tested columns, in the order of [`Tree::used_features`].
pub(super) fn inputs(tree: &Tree) -> Result<Vec<Input<'_>>> {
    tree.used_features().iter().map(|&feature| Input::new(&tree.features()[feature])).collect()
}

/// The position among [`inputs`] of the column that an inner node tests.
pub(super) fn slot(node: Node<'_>) -> usize {
    node.tree().used_features().partition_point(|&feature| Some(feature) < node.feature_index())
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
            None => Form::Spelled(spellings(categories)),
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

    /// The numbers and booleans that are no category, yet find one, as 4 finds "4".
    pub(super) fn aliases(&self) -> Vec<(Value<'static>, u32)> {
        let Kind::Categorical(categories) = &self.feature.kind else { return Vec::new() };
        let spelled = categories.values().iter().filter_map(|value| match value {
            Value::Text(text) => text.parse().map(Value::Int).ok().or(Scale::Number.parse(text).map(Value::Float)),
            _ => None,
        });
        let mut cells: Vec<_> = spelled.chain([false.into(), true.into(), 0.into(), 1.into()]).collect();
        cells.retain(|cell| categories.values().binary_search(cell).is_err());
        cells.sort();
        cells.dedup();
        cells.into_iter().filter_map(|cell| categories.find(&cell).map(|code| (cell, code))).collect()
    }
}

/// Each text category, and the usual ways to write each other one.
fn spellings(categories: &Categories) -> Vec<(String, u32)> {
    let ways = |value: &Value<'_>| match (value, value.to_string()) {
        (Value::Bool(_), text) => vec![text.to_lowercase(), text.to_uppercase(), text],
        (Value::Int(_), text) => vec![format!("{text}.0"), text],
        (_, text) => vec![text],
    };
    let found = |text: String| categories.find(&text.as_str().into()).map(|code| (text, code));
    let mut spellings: Vec<_> = categories.values().iter().flat_map(ways).filter_map(found).collect();
    spellings.sort();
    spellings.dedup();
    spellings
}
