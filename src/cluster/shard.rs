//! One partition, encoded: about two bytes a cell, which stay on their worker.

use serde::{Deserialize, Serialize};

use super::plan::{Coding, ColumnPlan, Plan};
use super::{Counts, Request, scramble};
use crate::encode::{self, Categorized, Codes, Dataset, Target, Weights, categorize};
use crate::grow::{Growth, Rows};
use crate::{Algorithm, Column, Error, Job, Options, Result, Table, Value};

/// One row in this many is held back when the tree's size is to be chosen.
const HELD_BACK_ONE_IN: u64 = 5;

/// An encoded partition.
pub struct Shard {
    plan: Plan,
    partition: u64,
    data: Dataset<'static>,
}

/// The partition's codes as positions in `all`. Missing cells get `missing`, and unknown values fail.
fn recode(found: &Categorized, all: &[Value<'static>], missing: usize) -> Option<Codes> {
    let mut positions = found.values.iter().map(|value| all.binary_search(value).ok()).collect::<Option<Vec<_>>>()?;
    positions.push(missing);
    let codes = (0..found.codes.len()).map(|row| positions[found.codes.get(row)]);
    Some(match all.len() < 256 {
        true => Codes::Narrow(codes.map(|code| code as u8).collect()),
        false => Codes::Wide(codes.map(|code| code as u32).collect()),
    })
}

fn encode_column(plan: &ColumnPlan, column: &Column<'_>, has_absent_rows: bool, job: &Job<'_>) -> Result<Codes> {
    // Absent rows read as missing. Where no real cell is, any code in range does for them.
    let missing = if has_absent_rows && !plan.has_missing { 0 } else { plan.n_known() };
    match &plan.coding {
        Coding::Categories(all) => recode(&categorize(column, job)?, all, missing).ok_or_else(|| plan.changed()),
        Coding::Bins(_, edges, _) => Ok(Codes::Narrow(encode::bin_by_edges(column, edges, missing as u8))),
        Coding::LeftOut(_) => Ok(Codes::Narrow(Vec::new())),
    }
}

impl Shard {
    /// Encodes one partition, given as it was to [`super::Sketch::new`].
    pub fn new(plan: &Plan, table: &Table<'_>, options: &Options, partition: u64, job: &Job<'_>) -> Result<Self> {
        let mut weights = Weights::as_given(options.sample_weight.as_deref(), table.n_rows())?;
        if let Some(mean) = plan.mean_weight {
            weights = Weights {
                of_rows: (0..table.n_rows()).map(|row| weights.of_row(row) / mean).collect(),
                are_copies: false,
            };
        }
        let present = weights.present();
        let column = |name: &str| table.column(name).map(|column| column.masked(present.as_ref()));
        let target =
            match &plan.classes {
                None => Target::Values(encode::values(&column(&plan.target)?, present.as_ref())?),
                Some(classes) => {
                    let codes = recode(&encode::labels(&column(&plan.target)?, present.as_ref(), job)?, classes, 0);
                    Target::Classes(codes.ok_or_else(|| {
                        Error::column(&plan.target, "it changed between two reads; persist the frame")
                    })?)
                }
            };
        let codes = plan
            .candidates()
            .map(|(_, planned)| encode_column(planned, &column(&planned.name)?, present.is_some(), job));
        Ok(Self { data: plan.dataset(codes.collect::<Result<_>>()?, target, weights)?, plan: plan.clone(), partition })
    }

    /// Counts this partition's rows at the nodes that `request` names.
    pub fn count(&self, request: &Request, job: &Job<'_>) -> Result<Counts> {
        let mut rows = Rows::all(&self.data);
        if let Some(seed) = self.plan.held_back {
            let is_held_back = |row: u32| scramble(seed, self.partition, row as usize).is_multiple_of(HELD_BACK_ONE_IN);
            rows.positions.retain(|&row| is_held_back(row) == request.is_held_back);
        }
        // Counting is the same under every preset.
        let rules = Plan::rules(&Options::new(Algorithm::Cart))?;
        let growth =
            Growth { data: &self.data, rules: &rules, rows: &rows, class_factors: &self.plan.class_factors, job };
        job.run(self.n_bytes(), || growth.answer(request))
    }

    /// About how many bytes the shard takes.
    pub fn n_bytes(&self) -> usize {
        let Dataset { n_rows, candidates, n_lanes, target, weights, .. } = &self.data;
        let target_bytes = if matches!(target, Target::Values(_)) { 8 } else { 1 };
        n_rows * (2 * n_lanes + 4 * (candidates.len() - n_lanes) + target_bytes) + 8 * weights.of_rows.len()
    }
}

impl Serialize for Shard {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let codes: Vec<&Codes> = self.data.candidates.iter().map(|candidate| &candidate.codes).collect();
        (&self.plan, self.partition, codes, &self.data.target, &self.data.weights).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Shard {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (plan, partition, codes, target, weights): (Plan, _, _, _, _) = Deserialize::deserialize(deserializer)?;
        let data = plan.dataset(codes, target, weights).map_err(serde::de::Error::custom)?;
        Ok(Self { plan, partition, data })
    }
}
