//! One partition, read once: its sketch, and its cells in codes of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::sketch::{ColumnSketch, SAMPLE_ROWS, Sketch, numbers_of};
use super::{Cuts, scramble};
use crate::encode::{self, Codes, MAX_BINS, Target, Weights, categorize};
use crate::limits::MAX_CLUSTER_CATEGORIES;
use crate::{Column, Job, Options, Result, Scale, Table, Task, Value};

/// Numbers read at a time, few enough to stay in the first cache.
const RUN: usize = 1024;

/// A partition at about one byte a cell, until the plan is known.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub(super) sketch: Sketch,
    pub(super) partition: u64,
    pub(super) cuts: Cuts,
    /// For each column, positions among the sketch's distinct values, or else bins between the
    /// cuts; `None` if it has neither. Missing cells have the next code.
    pub(super) codes: Vec<Option<Codes>>,
    /// Classes are positions among the sketch's.
    pub(super) target: Target,
    pub(super) weights: Weights,
}

/// What all columns of a partition share.
struct Drafter<'d> {
    weights: &'d Weights,
    sampled: &'d [(u64, usize)],
    cuts: &'d Cuts,
    job: &'d Job<'d>,
}

impl Drafter<'_> {
    fn column(&self, column: &Column<'_>, is_declared: bool) -> Result<(ColumnSketch, Option<Codes>)> {
        column.check_usable()?;
        let mut sketch = ColumnSketch {
            name: column.name().into(),
            is_declared,
            scale: column.scale().filter(|_| !is_declared),
            sample: vec![f64::NAN; self.sampled.len()],
            ..ColumnSketch::default()
        };
        let codes = match sketch.scale {
            Some(scale) => self.numbers(column, scale, &mut sketch)?,
            None => self.categories(column, &mut sketch)?,
        };
        Ok((sketch, codes))
    }

    fn categories(&self, column: &Column<'_>, sketch: &mut ColumnSketch) -> Result<Option<Codes>> {
        let found = categorize(column, self.job)?;
        for row in (0..column.len()).filter(|&row| self.weights.of_row(row) > 0.0) {
            let is_known = found.codes.get(row) < found.values.len();
            sketch.has_missing |= !is_known;
            sketch.known_rows += f64::from(u8::from(is_known));
            sketch.known_weight += if is_known { self.weights.of_row(row) } else { 0.0 };
        }
        sketch.locally_distinct = found.values.len() as f64;
        sketch.has_text = found.values.iter().any(|value| matches!(value, Value::Text(_)));
        if found.values.len() > MAX_CLUSTER_CATEGORIES {
            return Ok(None);
        }
        sketch.distinct = Some(found.values.into_iter().map(Value::canonical).collect());
        Ok(Some(found.codes))
    }

    fn numbers(&self, column: &Column<'_>, scale: Scale, sketch: &mut ColumnSketch) -> Result<Option<Codes>> {
        let (mut buffer, mut distinct, mut largest) = ([0.0; RUN], hashbrown::HashSet::new(), 0_f64);
        for first in (0..column.len()).step_by(RUN) {
            let run = &mut buffer[..RUN.min(column.len() - first)];
            column.read_ordered(first, run);
            if distinct.len() <= MAX_BINS {
                distinct.extend(run.iter().filter(|number| !number.is_nan()).map(|number| (number + 0.0).to_bits()));
            }
            // This test is vectorised, and spares most runs the two that are not.
            if !run.iter().fold(true, |all, number| all & (number.abs() < 1e15)) {
                largest = run.iter().fold(largest, |largest, number| largest.max(number.abs()));
                sketch.has_missing = sketch.has_missing
                    || (first..).zip(&*run).any(|(row, number)| number.is_nan() && self.weights.of_row(row) > 0.0);
            }
        }
        encode::check_integers_differ(column, &[largest])?;
        sketch.sample.chunks_mut(1).zip(self.sampled).for_each(|(slot, &(_, row))| column.read_ordered(row, slot));
        sketch.distinct = (distinct.len() <= MAX_BINS)
            .then(|| distinct.into_iter().map(|bits| scale.value(f64::from_bits(bits))).collect::<BTreeSet<_>>());
        let own_edges = sketch.distinct.as_ref().map(numbers_of);
        let edges = own_edges.as_deref().or(self.cuts.edges(column.name()));
        Ok(edges.map(|edges| Codes::Narrow(encode::bin_by_edges(column, edges, edges.len() as u8))))
    }
}

/// The `rows` with the lowest random numbers, each after its number, lowest first.
fn sample(rows: impl Iterator<Item = usize>, n_rows: u64, partition: u64) -> Vec<(u64, usize)> {
    // About twice as many as are needed lie below this.
    let bar = (u64::MAX / n_rows.max(1)).saturating_mul(2 * SAMPLE_ROWS as u64);
    let mut sampled: Vec<_> =
        rows.map(|row| (scramble(!0, partition, row), row)).filter(|&(draw, _)| draw <= bar).collect();
    sampled.sort_unstable();
    sampled.truncate(SAMPLE_ROWS);
    sampled
}

impl Draft {
    /// Reads one partition, which may be empty. `options.sample_weight` holds the weights of its
    /// own rows, and `partition` is a number that no other has.
    pub fn new(
        table: &Table<'_>,
        target: &str,
        options: &Options,
        cuts: &Cuts,
        partition: u64,
        job: &Job<'_>,
    ) -> Result<Self> {
        super::Plan::rules(options)?;
        let weights = Weights::as_given(options.sample_weight.as_deref(), table.n_rows())?;
        let (present, labels) = (weights.present(), table.column(target)?);
        let kept = (0..table.n_rows()).filter(|&row| weights.of_row(row) > 0.0);
        let n_rows = kept.clone().count() as u64;
        let (mut classes, target_is_number) = (BTreeMap::new(), labels.scale() == Some(Scale::Number) && n_rows > 0);
        let encoded_target = if options.task == Some(Task::Regression) {
            Target::Values(encode::values(&labels.masked(present.as_ref()), present.as_ref())?)
        } else {
            let found = encode::labels(&labels.masked(present.as_ref()), present.as_ref(), job)?;
            encode::check_classes(target, &found.values, target_is_number && options.task.is_none())?;
            let mut totals = vec![0.0; found.values.len()];
            kept.clone().for_each(|row| totals[found.codes.get(row)] += weights.of_row(row));
            classes.extend(found.values.into_iter().zip(totals));
            Target::Classes(found.codes)
        };
        let sampled = sample(kept.clone(), n_rows, partition);
        let drafter = Drafter { weights: &weights, sampled: &sampled, cuts, job };
        let (columns, codes) = encode::select(table, labels, options)?
            .into_iter()
            .map(|(column, is_declared)| drafter.column(&column.masked(present.as_ref()), is_declared))
            .collect::<Result<_>>()?;
        let sketch = Sketch {
            target: target.into(),
            target_is_number,
            classes,
            n_rows,
            weight: kept.map(|row| weights.of_row(row)).sum(),
            weights_are_whole: weights.are_copies || weights.of_rows.is_empty(),
            columns,
            draws: sampled.iter().map(|&(draw, _)| draw).collect(),
        };
        Ok(Self { sketch, partition, cuts: cuts.clone(), codes, target: encoded_target, weights })
    }

    /// What the plan must know of this partition.
    pub fn sketch(&self) -> &Sketch {
        &self.sketch
    }

    /// About how many bytes the draft takes.
    pub fn n_bytes(&self) -> usize {
        let code_bytes = |codes: &Codes| codes.len() * if matches!(codes, Codes::Wide(_)) { 4 } else { 1 };
        let target_bytes = match &self.target {
            Target::Classes(codes) => code_bytes(codes),
            Target::Values(values) => 8 * values.len(),
        };
        let cell_bytes: usize = self.codes.iter().flatten().map(code_bytes).sum();
        self.sketch.n_bytes() + cell_bytes + target_bytes + 8 * self.weights.of_rows.len()
    }
}
