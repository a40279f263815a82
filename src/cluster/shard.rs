//! One partition, encoded: about two bytes a cell, which stay on their worker.

use serde::{Deserialize, Serialize};

use super::hold_out::RowKeys;
use super::levels::{LevelCounts, LevelRequest};
use super::messages::Question;
use super::plan::{Coding, ColumnPlan, Plan, changed, uncut};
use super::sketch::numbers_of;
use super::survey::Survey;
use super::{Counts, Draft, Request};
use crate::encode::{Codes, Dataset, EncodedFeatures, Rows, Target, Weights};
use crate::grow::Growth;
use crate::options::Price;
use crate::{Algorithm, Job, Options, Result, Value};

/// An encoded partition.
pub struct Shard {
    plan: Plan,
    partition: u64,
    data: Dataset<'static>,
    keys: RowKeys,
}

/// The position of each of `own` in `all`, unless one has none.
fn positions<'v>(own: impl IntoIterator<Item = &'v Value<'static>>, all: &[Value<'static>]) -> Option<Vec<u32>> {
    own.into_iter().map(|value| Some(all.binary_search(value).ok()? as u32)).collect()
}

fn recode_column(plan: &ColumnPlan, draft: &Draft, position: usize) -> Result<Codes> {
    let own = draft
        .sketch
        .columns
        .get(position)
        .filter(|sketch| sketch.name == plan.name)
        .ok_or_else(|| changed(&plan.name))?;
    let (sketch, codes) = match &own.as_ordered {
        Some(ordered) if plan.spelling.is_some() => (&**ordered, &draft.codes[position].as_ordered),
        _ => (own, &draft.codes[position].own),
    };
    let known = match (&plan.coding, &sketch.distinct) {
        _ if sketch.has_missing && !plan.has_missing => None,
        (Coding::Categories(all), Some(own)) => positions(own, all),
        (Coding::Levels(levels, as_ranks), Some(own)) => {
            Some(levels.place(&plan.name, &own.iter().cloned().collect::<Vec<_>>(), *as_ranks)?)
        }
        (Coding::Bins(_, edges, _), Some(own)) => {
            let bin = |number| {
                Some(edges.partition_point(|&edge| edge < number) as u32).filter(|&bin| (bin as usize) < edges.len())
            };
            numbers_of(own).into_iter().map(bin).collect::<Option<Vec<_>>>().filter(|bins| bins.len() == own.len())
        }
        (Coding::Bins(_, edges, false), None) if draft.cuts.edges(&plan.name) == Some(edges) => {
            Some((0..edges.len() as u32).collect())
        }
        (Coding::Bins(.., false), None) => return Err(uncut(&plan.name)),
        _ => None,
    };
    // Absent rows read as missing. Where no real cell is, any code in range does for them.
    let missing = if !plan.has_missing && draft.weights.of_rows.contains(&0.0) { 0 } else { plan.n_known() };
    let (known, codes) = known.zip(codes.as_ref()).ok_or_else(|| changed(&plan.name))?;
    Ok(codes.recoded(&known, missing, plan.n_known()))
}

impl Shard {
    /// Turns a partition's own codes into those of the plan.
    pub fn new(plan: &Plan, draft: &Draft) -> Result<Self> {
        let weights = match plan.mean_weight {
            Some(mean) => Weights {
                of_rows: (0..draft.target.len()).map(|row| draft.weights.of_row(row) / mean).collect(),
                are_whole: false,
                counts: draft.weights.counts.clone(),
            },
            None => draft.weights.clone(),
        };
        let target = match &draft.target {
            Target::Values(values) => Target::Values(values.clone()),
            Target::Classes(codes) => {
                let classes = plan.classes.as_deref().unwrap_or_default();
                let known = positions(draft.sketch.classes.keys(), classes).ok_or_else(|| changed(&plan.target))?;
                Target::Classes(codes.recoded(&known, 0, classes.len()))
            }
        };
        let codes = plan.candidates().map(|(position, column)| recode_column(column, draft, position));
        let data = plan.dataset(codes.collect::<Result<_>>()?, target, weights)?;
        Ok(Self { plan: plan.clone(), partition: draft.partition, data, keys: draft.keys.clone() })
    }

    /// Answers `request` from this partition's rows.
    pub fn count(&self, request: &Request, job: &Job<'_>) -> Result<Counts> {
        job.run(self.n_bytes(), || {
            let (data, mut counts) = (&self.data, Counts::default());
            match &request.0 {
                Question::Survey => counts.survey = Some(Survey::of(data, self.partition, self.plan.n_rows)),
                Question::Level(level, None) => counts.levels.push(self.count_rows(&Rows::all(data), level, job)?),
                Question::Level(level, Some(hold_out)) => {
                    let rows = &hold_out.deal(data, &self.keys, self.partition, false)[0];
                    counts.levels.push(self.count_rows(rows, level, job)?);
                }
                Question::HeldBack(leaves, hold_out) => {
                    for rows in &hold_out.deal(data, &self.keys, self.partition, true)[1..] {
                        counts.levels.push(self.count_rows(rows, leaves, job)?);
                    }
                }
            }
            Ok(counts)
        })
    }

    fn count_rows(&self, rows: &Rows, level: &LevelRequest, job: &Job<'_>) -> Result<LevelCounts> {
        // Counting is the same under every preset, but for the evidence that prices need.
        let criterion = self.plan.criterion.clone();
        let mut settings = Plan::settings(&Options::new(Algorithm::Cart).task(criterion.task()).criterion(criterion))?;
        if self.plan.is_priced && (self.plan.has_uneven_weights || !self.plan.class_factors.is_empty()) {
            settings.method.price = Price::Chance;
        }
        Growth { data: &self.data, settings: &settings, rows, class_factors: &self.plan.class_factors, job }
            .answer(level)
    }

    /// About how many bytes the shard takes.
    pub fn n_bytes(&self) -> usize {
        let Dataset { encoded: EncodedFeatures { n_rows, columns, n_lanes, .. }, target, weights, .. } = &self.data;
        let target_bytes = if matches!(target, Target::Values(_)) { 8 } else { 1 };
        n_rows * (2 * n_lanes + 4 * (columns.len() - n_lanes) + target_bytes) + 8 * weights.of_rows.len()
    }
}

impl Serialize for Shard {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let codes: Vec<&Codes> = self.data.encoded.columns.iter().map(|candidate| &candidate.codes).collect();
        (&self.plan, self.partition, codes, &self.data.target, &self.data.weights, &self.keys).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Shard {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (plan, partition, codes, target, weights, keys): (Plan, _, _, _, _, _) =
            Deserialize::deserialize(deserializer)?;
        let data = plan.dataset(codes, target, weights).map_err(serde::de::Error::custom)?;
        Ok(Self { plan, partition, data, keys })
    }
}
