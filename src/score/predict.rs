//! The plain ways to score, which return new values.

use super::{Outcome, Scorer, absent};
use crate::tree::TargetKind;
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
