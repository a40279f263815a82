//! Scores one row, asking only for the cells that its path tests.

use crate::model::Trees;
use crate::tree::{Cell, Route, TargetKind, most_probable};
use crate::{Error, Model, Result, Value};

/// Where one row ends up.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The node where the row stops or is first blended.
    pub node: usize,
    /// The mixed probabilities, or the mixed value, of a blended row.
    pub(super) blend: Option<Vec<f64>>,
}

impl Outcome {
    /// The position of the predicted class in [`Model::classes`].
    #[inline]
    pub fn class(&self, model: &Model) -> usize {
        let Trees::Single(tree) = &model.trees;
        match &self.blend {
            Some(probabilities) => most_probable(probabilities.iter().copied()),
            None => model.view(tree).class(self.node),
        }
    }

    /// Writes the probability of each class, or the one value, to `out`.
    #[inline]
    pub fn write_output(&self, model: &Model, out: &mut [f64]) {
        let Trees::Single(tree) = &model.trees;
        match &self.blend {
            Some(output) => out.copy_from_slice(output),
            None => {
                out.fill(0.0);
                tree.nodes.add_output(self.node, 1.0, out);
            }
        }
    }

    /// The probability of each class, or the one value.
    pub fn output(&self, model: &Model) -> Vec<f64> {
        let mut output = vec![0.0; model.n_outputs()];
        self.write_output(model, &mut output);
        output
    }

    /// The predicted label or value.
    #[inline]
    pub fn prediction<'t>(&self, model: &'t Model) -> Value<'t> {
        let Trees::Single(tree) = &model.trees;
        match (model.target(), &self.blend) {
            (TargetKind::Classes(classes), _) => classes.values()[self.class(model)].as_ref(),
            (TargetKind::Number, Some(output)) => Value::Float(output[0]),
            (TargetKind::Number, None) => Value::Float(tree.nodes.estimate(self.node)[0]),
        }
    }
}

/// See [`Model::walk`].
pub(super) fn walk<E>(
    model: &Model,
    cell: impl FnMut(usize) -> Result<Cell, E>,
    mut visit: impl FnMut(usize, f64, Route),
) -> Result<Outcome, E> {
    let Trees::Single(tree) = &model.trees;
    let mut outcome = Outcome { node: 0, blend: None };
    tree.nodes.walk(0, model.missing(), cell, |node, share, route| {
        visit(node, share, route);
        match (&mut outcome.blend, route) {
            (Some(output), Route::Stop) => tree.nodes.add_output(node, share, output),
            (None, Route::Stop) => outcome.node = node,
            (None, Route::Blend) => outcome = Outcome { node, blend: Some(vec![0.0; model.n_outputs()]) },
            _ => {}
        }
    })?;
    Ok(outcome)
}

/// The value under `name` in a row of names and cells.
pub(crate) fn named_value<'r, 'v>(row: &'r [(&str, Value<'v>)], name: &str) -> Result<&'r Value<'v>> {
    row.iter().find(|(key, _)| *key == name).map(|(_, value)| value).ok_or_else(|| absent(name))
}

/// The error for a row that lacks a column that its path tests.
pub(crate) fn absent(column: &str) -> Error {
    Error::column(column, "the row has no such key, and its path tests it; add it, with None if the value is missing")
}
