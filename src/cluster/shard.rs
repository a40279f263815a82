//! One partition, encoded: about two bytes a cell, which stay on their worker.

use serde::{Deserialize, Serialize};

use super::plan::{Coding, ColumnPlan, Plan, changed, uncut};
use super::sketch::numbers_of;
use super::{Counts, Draft, Request, scramble};
use crate::encode::{Codes, Dataset, Target, Weights};
use crate::grow::{Growth, Rows};
use crate::{Algorithm, Job, Options, Result, Value};

/// One row in this many is held back when the tree's size is to be chosen.
const HELD_BACK_ONE_IN: u64 = 5;

/// An encoded partition.
pub struct Shard {
    plan: Plan,
    partition: u64,
    data: Dataset<'static>,
}

/// The position of each of `own` in `all`, unless one has none.
fn positions<'v>(own: impl IntoIterator<Item = &'v Value<'static>>, all: &[Value<'static>]) -> Option<Vec<usize>> {
    own.into_iter().map(|value| all.binary_search(value).ok()).collect()
}

/// Replaces each code by its entry in `known`, and the code after those by `missing`.
fn recode(codes: &Codes, known: Vec<usize>, missing: usize, n_known: usize) -> Codes {
    let new = |code: usize| known.get(code).copied().unwrap_or(missing);
    match codes {
        _ if n_known >= 256 => Codes::Wide((0..codes.len()).map(|row| new(codes.get(row)) as u32).collect()),
        Codes::Narrow(codes) if (0..=known.len()).all(|code| new(code) == code) => Codes::Narrow(codes.clone()),
        _ => Codes::Narrow((0..codes.len()).map(|row| new(codes.get(row)) as u8).collect()),
    }
}

fn recode_column(plan: &ColumnPlan, draft: &Draft, position: usize) -> Result<Codes> {
    let sketch = draft.sketch.columns.get(position).filter(|sketch| sketch.name == plan.name);
    let sketch = sketch.filter(|sketch| plan.has_missing || !sketch.has_missing).ok_or_else(|| changed(&plan.name))?;
    let known = match (&plan.coding, &sketch.distinct) {
        (Coding::Categories(all), Some(own)) => positions(own, all),
        (Coding::Bins(_, edges, _), Some(own)) => {
            let bin = |number| Some(edges.partition_point(|&edge| edge < number)).filter(|&bin| bin < edges.len());
            numbers_of(own).into_iter().map(bin).collect::<Option<Vec<_>>>().filter(|bins| bins.len() == own.len())
        }
        (Coding::Bins(_, edges, false), None) if draft.cuts.edges(&plan.name) == Some(edges) => {
            Some((0..edges.len()).collect())
        }
        (Coding::Bins(.., false), None) => return Err(uncut(&plan.name)),
        _ => None,
    };
    // Absent rows read as missing. Where no real cell is, any code in range does for them.
    let missing = if !plan.has_missing && draft.weights.of_rows.contains(&0.0) { 0 } else { plan.n_known() };
    let (known, codes) = known.zip(draft.codes[position].as_ref()).ok_or_else(|| changed(&plan.name))?;
    Ok(recode(codes, known, missing, plan.n_known()))
}

impl Shard {
    /// Turns a partition's own codes into those of the plan.
    pub fn new(plan: &Plan, draft: &Draft) -> Result<Self> {
        let weights = match plan.mean_weight {
            Some(mean) => Weights {
                of_rows: (0..draft.target.len()).map(|row| draft.weights.of_row(row) / mean).collect(),
                are_copies: false,
            },
            None => draft.weights.clone(),
        };
        let target = match &draft.target {
            Target::Values(values) => Target::Values(values.clone()),
            Target::Classes(codes) => {
                let classes = plan.classes.as_deref().unwrap_or_default();
                let known = positions(draft.sketch.classes.keys(), classes).ok_or_else(|| changed(&plan.target))?;
                Target::Classes(recode(codes, known, 0, classes.len()))
            }
        };
        let codes = plan.candidates().map(|(position, column)| recode_column(column, draft, position));
        let data = plan.dataset(codes.collect::<Result<_>>()?, target, weights)?;
        Ok(Self { plan: plan.clone(), partition: draft.partition, data })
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
