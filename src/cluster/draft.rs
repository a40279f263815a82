//! One partition, read once: its sketch, and its cells in codes of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Cuts;
use super::hold_out::RowKeys;
use super::sketch::{ColumnSketch, SAMPLE_ROWS, Sketch, numbers_of};
use crate::encode::typing::{Profile, Spelling};
use crate::encode::{self, Codes, MAX_BINS, Selected, Source, Target, Weights, categorize};
use crate::limits::MAX_CLUSTER_CATEGORIES;
use crate::random::{hash, scramble};
use crate::{Column, Declared, Job, Options, Result, Scale, Table, Value};

/// Numbers read at a time, few enough to stay in the first cache.
const RUN: usize = 1024;

/// A partition at about one byte a cell, until the plan is known.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub(super) sketch: Sketch,
    pub(super) partition: u64,
    pub(super) cuts: Cuts,
    pub(super) codes: Vec<DraftCodes>,
    /// Classes are positions among the sketch's.
    pub(super) target: Target,
    pub(super) weights: Weights,
    pub(super) keys: RowKeys,
}

/// A column's positions among the sketch's distinct values, or else its bins between the cuts;
/// `None` if it has neither. Missing cells have the next code.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct DraftCodes {
    pub(super) own: Option<Codes>,
    /// Those of the sketch's `as_ordered`.
    pub(super) as_ordered: Option<Codes>,
}

/// What all columns of a partition share.
struct Drafter<'d> {
    weights: &'d Weights,
    sampled: &'d [(u64, usize)],
    cuts: &'d Cuts,
    job: &'d Job<'d>,
}

impl Drafter<'_> {
    fn column(&self, selected: &Selected<'_>) -> Result<(ColumnSketch, DraftCodes)> {
        let Selected { column, is_categorical, is_wanted, levels } = selected;
        column.check_usable()?;
        let mut sketch = ColumnSketch {
            name: column.name().into(),
            is_categorical: *is_categorical,
            is_wanted: *is_wanted,
            levels: levels.clone(),
            scale: column.scale().filter(|_| !is_categorical && levels.is_none()),
            sample: vec![f64::NAN; self.sampled.len()],
            ..ColumnSketch::default()
        };
        let Some(scale) = sketch.scale else {
            let codes = self.categories(column, &mut sketch)?;
            return Ok((sketch, codes));
        };
        if scale == Scale::Number && !is_wanted {
            sketch.profile = Profile::of_numbers(column, f64::INFINITY);
        }
        let own = self.numbers(column, scale, &mut sketch)?;
        Ok((sketch, DraftCodes { own, as_ordered: None }))
    }

    fn categories(&self, column: &Column<'_>, sketch: &mut ColumnSketch) -> Result<DraftCodes> {
        let (found, mut codes) = (categorize(column, self.job)?, DraftCodes::default());
        let is_gap = |row: usize| found.codes.get(row) == found.values.len() && self.weights.of_row(row) > 0.0;
        sketch.has_missing = found.has_missing && (0..column.len()).any(is_gap);
        if !sketch.is_wanted && matches!(found.values.last(), Some(Value::Text(_))) {
            sketch.profile = Some(Profile::of_text(&found.codes, found.values.len(), self.weights));
        }
        if !sketch.is_categorical && sketch.levels.is_none() && column.declared() == Declared::Nothing {
            let spelling = Spelling::of(&found.values);
            // Only all partitions together show whether the text is to be read, so both ways are kept.
            if let Some(reading) = spelling.possible_reading() {
                let scale = reading.scale();
                let (name, sample) = (sketch.name.clone(), sketch.sample.clone());
                let mut ordered = ColumnSketch { name, scale: Some(scale), sample, ..ColumnSketch::default() };
                codes.as_ordered =
                    self.numbers(&Column::numbers(column.name(), &found.read_as(reading)), scale, &mut ordered)?;
                sketch.as_ordered = Some(ordered.into());
            }
            sketch.spelling = Some(spelling);
        }
        if found.values.len() <= MAX_CLUSTER_CATEGORIES {
            sketch.distinct = Some(found.values.into_iter().map(Value::canonical).collect());
            codes.own = Some(found.codes);
        }
        Ok(codes)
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
        // Whether an id is left out is for the plan to say.
        if sketch.profile.is_none() || !encode::typing::is_id(column.name()) {
            encode::check_integers_differ(column, &[largest])?;
        }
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
        rows.map(|row| (scramble(!0, partition, row as u64), row)).filter(|&(draw, _)| draw <= bar).collect();
    sampled.sort_unstable();
    sampled.truncate(SAMPLE_ROWS);
    sampled
}

impl Draft {
    /// Reads one partition, which may be empty. Options that have a value for each row give those of its
    /// own rows, and `partition` is a number that no other has.
    pub fn new(
        table: &Table<'_>,
        target: &str,
        options: &Options,
        cuts: &Cuts,
        partition: u64,
        job: &Job<'_>,
    ) -> Result<Self> {
        let settings = super::Plan::settings(options)?;
        let source = Source::new(table, table.column(target)?, options, &settings)?;
        let weights = &source.weights;
        let kept = (0..table.n_rows()).filter(|&row| weights.of_row(row) > 0.0);
        let n_rows = source.n_present() as u64;
        let (labels, encoded_target) = source.encode_target(&settings, job)?;
        let mut classes = BTreeMap::new();
        if let (Some(labels), Target::Classes(codes)) = (labels.as_ref().map(|labels| labels.values()), &encoded_target)
        {
            encode::check_labels(target, labels, false, Vec::new)?;
            let mut totals = vec![0.0; labels.len()];
            kept.clone().for_each(|row| totals[codes.get(row)] += weights.of_row(row));
            let rows = source.class_rows(labels.len(), &encoded_target);
            classes.extend(labels.iter().cloned().zip(totals.into_iter().zip(rows)));
        }
        let sampled = sample(kept.clone(), n_rows, partition);
        let drafter = Drafter { weights, sampled: &sampled, cuts, job };
        let (columns, codes) =
            source.selection.features.iter().map(|selected| drafter.column(selected)).collect::<Result<_>>()?;
        let (groups, times) = source.links(options, job)?;
        let hashed = |groups: encode::Categorized| {
            groups.by_row(
                &groups.values.iter().map(|group| hash(group.to_string().as_bytes()) as u32).collect::<Vec<_>>(),
                0,
            )
        };
        let sketch = Sketch {
            target: target.into(),
            may_be_amounts: encode::may_be_amounts(&source.target) && n_rows > 0,
            classes,
            n_rows,
            n_unlabelled: source.n_unlabelled as u64,
            n_counted: kept.clone().map(|row| weights.counts.get(row).unwrap_or(&1.0)).sum(),
            times: sampled.iter().filter_map(|&(_, row)| times.get(row).copied()).collect(),
            weight: kept.map(|row| weights.of_row(row)).sum(),
            weights_are_whole: weights.are_whole || weights.of_rows.is_empty(),
            columns,
            draws: sampled.iter().map(|&(draw, _)| draw).collect(),
        };
        let keys = RowKeys { groups: groups.map(hashed).unwrap_or_default(), times };
        Ok(Self {
            sketch,
            partition,
            cuts: cuts.clone(),
            codes,
            target: encoded_target,
            weights: weights.clone(),
            keys,
        })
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
        let cell_bytes: usize =
            self.codes.iter().flat_map(|codes| codes.own.iter().chain(&codes.as_ordered)).map(code_bytes).sum();
        self.sketch.n_bytes() + cell_bytes + target_bytes + 8 * self.weights.of_rows.len()
    }
}
