//! Scores tables and single rows with a model. Nothing here knows of training.

mod row;
mod scorer;
mod unseen;

pub use row::Outcome;
#[cfg(feature = "python")]
pub(crate) use row::absent;
pub(crate) use row::named_value;
pub use scorer::Scorer;
pub use unseen::{Unseen, UnseenColumn};

use crate::model::Trees;
use crate::tree::{Cell, Route, TargetKind};
use crate::{Job, Model, Result, Table, Value};

/// Scoring. A table takes all cores. An unseen category takes its usual route in silence;
/// [`Scorer`] reports them.
impl Model {
    /// The label, or in regression the value, of each row.
    pub fn predict(&self, table: &Table<'_>) -> Result<Vec<Value<'_>>> {
        Ok(match self.target() {
            TargetKind::Classes(classes) => {
                self.predict_index(table)?.into_iter().map(|class| classes.values()[class as usize].as_ref()).collect()
            }
            TargetKind::Number => self.predict_proba(table)?.into_iter().map(Value::Float).collect(),
        })
    }

    /// The position in [`Model::classes`] of each row's label.
    pub fn predict_index(&self, table: &Table<'_>) -> Result<Vec<u32>> {
        let (positions, mut out) = (Vec::from_iter(0..self.n_outputs() as u32), vec![0; table.n_rows()]);
        Scorer::new(self, table)?.labels_into(&positions, &mut out, &Job::new())?;
        Ok(out)
    }

    /// Row by row, the probability of each class, or in regression the one value.
    pub fn predict_proba(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        let mut out = vec![0.0; table.n_rows() * self.n_outputs()];
        Scorer::new(self, table)?.outputs_into(&mut out, &Job::new())?;
        Ok(out)
    }

    /// The id of the node where each row stops or is first blended.
    pub fn apply(&self, table: &Table<'_>) -> Result<Vec<u32>> {
        let mut out = vec![0; table.n_rows()];
        Scorer::new(self, table)?.nodes_into(&mut out, &Job::new())?;
        Ok(out)
    }

    /// Follows one row through the nodes, calling `visit` with each node on its way, the share of
    /// the row that reaches it and what the row does there. `cell` supplies the row's cell in a
    /// feature, by position. This is the plain walk that defines every prediction.
    pub fn walk<E>(
        &self,
        cell: impl FnMut(usize) -> Result<Cell, E>,
        visit: impl FnMut(usize, f64, Route),
    ) -> Result<Outcome, E> {
        row::walk(self, cell, visit)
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

    fn score_named(&self, row: &[(&str, Value<'_>)]) -> Result<Outcome> {
        self.score_row(|feature| {
            let feature = &self.features()[feature];
            feature.cell(named_value(row, &feature.name)?, 0)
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
