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
    blend: Option<Vec<f64>>,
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

impl Model {
    /// Follows one row through the nodes, calling `visit` with each node on its way, the share of
    /// the row that reaches it and what the row does there. `cell` supplies the row's cell in a
    /// feature, by position. This is the plain walk that defines every prediction.
    pub fn walk<E>(
        &self,
        cell: impl FnMut(usize) -> Result<Cell, E>,
        mut visit: impl FnMut(usize, f64, Route),
    ) -> Result<Outcome, E> {
        let Trees::Single(tree) = &self.trees;
        let mut outcome = Outcome { node: 0, blend: None };
        tree.nodes.walk(0, self.missing(), cell, |node, share, route| {
            visit(node, share, route);
            match (&mut outcome.blend, route) {
                (Some(output), Route::Stop) => tree.nodes.add_output(node, share, output),
                (None, Route::Stop) => outcome.node = node,
                (None, Route::Blend) => outcome = Outcome { node, blend: Some(vec![0.0; self.n_outputs()]) },
                _ => {}
            }
        })?;
        Ok(outcome)
    }

    /// Scores one row as [`Model::walk`] does, but faster. A cell may be asked for more than once.
    #[inline]
    pub fn score_row<E>(&self, mut cell: impl FnMut(usize) -> Result<Cell, E>) -> Result<Outcome, E> {
        let Trees::Single(tree) = &self.trees;
        match self.view(tree).find_stop(&mut cell)? {
            Some(node) => Ok(Outcome { node, blend: None }),
            None => self.walk(cell, |_, _, _| {}),
        }
    }
}

/// The error for a row that lacks a column that its path tests.
pub(crate) fn absent(column: &str) -> Error {
    Error::column(column, "the row has no such key, and its path tests it; add it, with None if the value is missing")
}
