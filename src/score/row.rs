//! Scores one row, asking only for the cells that its path tests.

use super::layout::{ESCAPE, STOPPED};
use crate::tree::{Cell, Route, Tree, most_probable};
use crate::{Error, Result, Value};

/// Where one row ends up.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The node where the row stops or is first blended.
    pub node: usize,
    /// The mixed probabilities, or the mixed value, of a blended row.
    blend: Option<Vec<f64>>,
}

impl Outcome {
    /// The position of the predicted class in [`Tree::classes`].
    #[inline]
    pub fn class(&self, tree: &Tree) -> usize {
        match &self.blend {
            Some(probabilities) => most_probable(probabilities.iter().copied()),
            None if tree.is_compiled() => tree.layout().classes[self.node] as usize,
            None => tree.nodes.class(self.node),
        }
    }

    /// Writes the probability of each class, or the one value, to `out`.
    #[inline]
    pub fn write_output(&self, tree: &Tree, out: &mut [f64]) {
        match &self.blend {
            Some(output) => out.copy_from_slice(output),
            None => {
                out.fill(0.0);
                tree.nodes.add_output(self.node, 1.0, out);
            }
        }
    }

    /// The probability of each class, or the one value.
    pub fn output(&self, tree: &Tree) -> Vec<f64> {
        let mut output = vec![0.0; tree.n_outputs()];
        self.write_output(tree, &mut output);
        output
    }

    /// The predicted label or value.
    #[inline]
    pub fn prediction<'t>(&self, tree: &'t Tree) -> Value<'t> {
        match (tree.classes(), &self.blend) {
            (Some(classes), _) => classes[self.class(tree)].as_ref(),
            (None, Some(output)) => Value::Float(output[0]),
            (None, None) => Value::Float(tree.nodes.estimate(self.node)[0]),
        }
    }
}

impl Tree {
    /// Follows one row through the nodes, calling `visit` with each node on its way, the share of
    /// the row that reaches it and what the row does there. `cell` supplies the row's cell in a
    /// feature, by position. This is the plain walk that defines every prediction.
    pub fn walk<E>(
        &self,
        cell: impl FnMut(usize) -> Result<Cell, E>,
        mut visit: impl FnMut(usize, f64, Route),
    ) -> Result<Outcome, E> {
        let mut outcome = Outcome { node: 0, blend: None };
        self.nodes.walk(0, self.missing(), cell, |node, share, route| {
            visit(node, share, route);
            match (&mut outcome.blend, route) {
                (Some(output), Route::Stop) => self.nodes.add_output(node, share, output),
                (None, Route::Stop) => outcome.node = node,
                (None, Route::Blend) => outcome = Outcome { node, blend: Some(vec![0.0; self.n_outputs()]) },
                _ => {}
            }
        })?;
        Ok(outcome)
    }

    /// Scores one row as [`Tree::walk`] does, but faster. A cell may be asked for more than once.
    #[inline]
    pub fn score_row<E>(&self, mut cell: impl FnMut(usize) -> Result<Cell, E>) -> Result<Outcome, E> {
        let layout = self.layout();
        let mut state = layout.start;
        while state < STOPPED {
            let step = &layout.steps[state as usize];
            let feature = self.used_features()[step.slot as usize];
            let n_categories = || self.features()[feature].categories().len();
            let bits = match cell(feature)? {
                Cell::Number(number) if step.code_mask == 0 => number.to_bits(),
                Cell::Missing if step.code_mask == 0 => f64::NAN.to_bits(),
                Cell::Missing => n_categories() as u64,
                Cell::Category(code) if (code as usize) < n_categories() => code.into(),
                _ => break,
            };
            state = layout.advance(self, step, bits);
        }
        if state < STOPPED || state == ESCAPE {
            return self.walk(cell, |_, _, _| {});
        }
        Ok(Outcome { node: (state - STOPPED) as usize, blend: None })
    }

    fn score_named(&self, row: &[(&str, Value<'_>)]) -> Result<Outcome> {
        self.score_row(|feature| {
            let feature = &self.features()[feature];
            let (_, value) = row.iter().find(|(name, _)| *name == feature.name).ok_or_else(|| absent(&feature.name))?;
            feature.cell(value, 0)
        })
    }

    /// The label, or the value, of one row given as names and cells.
    pub fn predict_one(&self, row: &[(&str, Value<'_>)]) -> Result<Value<'_>> {
        Ok(self.score_named(row)?.prediction(self))
    }

    /// The probability of each class, or the one value, for one row given as names and cells.
    pub fn predict_proba_one(&self, row: &[(&str, Value<'_>)]) -> Result<Vec<f64>> {
        Ok(self.score_named(row)?.output(self))
    }
}

/// The error for a row that lacks a column that its path tests.
pub fn absent(column: &str) -> Error {
    Error::column(column, "the row has no such key, and its path tests it; add it, with None if the value is missing")
}
