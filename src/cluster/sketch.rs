//! What must be known of all partitions before any is encoded: types, categories and quantiles.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::scramble;
use crate::encode::{self, MAX_BINS, Weights, categorize};
use crate::limits::MAX_CLUSTER_CATEGORIES;
use crate::{Column, Error, Job, Options, Result, Scale, Table, Task, Value};

/// Rows in the random sample from which quantiles are taken.
pub(super) const SAMPLE_ROWS: usize = 8192;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ColumnSketch {
    pub(super) name: String,
    pub(super) is_declared: bool,
    /// `None` for categories. It means nothing while no cell is known.
    pub(super) scale: Option<Scale>,
    /// `None` once there are too many.
    pub(super) distinct: Option<BTreeSet<Value<'static>>>,
    pub(super) has_missing: bool,
    pub(super) has_text: bool,
    /// For categories: the known cells, their weight, and the sum of each partition's distinct values.
    pub(super) known_rows: f64,
    pub(super) known_weight: f64,
    pub(super) locally_distinct: f64,
    /// For ordered columns: the cell in each sampled row.
    #[serde(with = "super::packed")]
    pub(super) sample: Vec<f64>,
}

/// A summary of some partitions. Merging is associative.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sketch {
    pub(super) target: String,
    pub(super) target_is_number: bool,
    /// The weight of each label.
    pub(super) classes: BTreeMap<Value<'static>, f64>,
    pub(super) n_rows: u64,
    pub(super) weight: f64,
    pub(super) weights_are_whole: bool,
    pub(super) columns: Vec<ColumnSketch>,
    /// The sample holds the rows with the lowest of these random numbers, in this order.
    draws: Vec<u64>,
}

impl ColumnSketch {
    fn new(
        column: &Column<'_>,
        is_declared: bool,
        weights: &Weights,
        sampled: &[(u64, usize)],
        job: &Job<'_>,
    ) -> Result<Self> {
        column.check_usable()?;
        let (name, scale) = (column.name().into(), column.scale().filter(|_| !is_declared));
        let mut sketch = Self {
            name,
            is_declared,
            scale,
            distinct: None,
            has_missing: false,
            has_text: false,
            known_rows: 0.0,
            known_weight: 0.0,
            locally_distinct: 0.0,
            sample: vec![f64::NAN; sampled.len()],
        };
        let Some(scale) = scale else {
            let found = categorize(column, job)?;
            for row in (0..column.len()).filter(|&row| weights.of_row(row) > 0.0) {
                let is_known = found.codes.get(row) < found.values.len();
                sketch.has_missing |= !is_known;
                sketch.known_rows += f64::from(u8::from(is_known));
                sketch.known_weight += if is_known { weights.of_row(row) } else { 0.0 };
            }
            sketch.locally_distinct = found.values.len() as f64;
            sketch.has_text = found.values.iter().any(|value| matches!(value, Value::Text(_)));
            sketch.distinct = (found.values.len() <= MAX_CLUSTER_CATEGORIES)
                .then(|| found.values.into_iter().map(Value::canonical).collect());
            return Ok(sketch);
        };
        let (mut numbers, mut distinct) = (vec![0.0; column.len()], hashbrown::HashSet::new());
        column.read_ordered(0, &mut numbers);
        for number in numbers.iter().filter(|number| !number.is_nan()) {
            if distinct.insert((number + 0.0).to_bits()) && distinct.len() > MAX_BINS {
                break;
            }
        }
        encode::check_integers_differ(column, &numbers)?;
        sketch.has_missing =
            numbers.iter().enumerate().any(|(row, number)| number.is_nan() && weights.of_row(row) > 0.0);
        sketch.distinct = (distinct.len() <= MAX_BINS)
            .then(|| distinct.into_iter().map(|bits| scale.value(f64::from_bits(bits))).collect());
        sketch.sample = sampled.iter().map(|&(_, row)| numbers[row]).collect();
        Ok(sketch)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.distinct.as_ref().is_some_and(BTreeSet::is_empty)
    }

    /// `chosen` gives each row of the merged sample as its position in the two samples joined.
    fn merge(&mut self, other: &Self, chosen: &[usize]) -> Result<()> {
        if self.name != other.name || (self.scale != other.scale && !self.is_empty() && !other.is_empty()) {
            return Err(Error::column(
                &self.name,
                "its type or position differs between partitions; cast it to one type",
            ));
        }
        self.scale = if self.is_empty() { other.scale } else { self.scale };
        let limit = if self.scale.is_some() { MAX_BINS } else { MAX_CLUSTER_CATEGORIES };
        self.distinct = self.distinct.take().zip(other.distinct.clone()).and_then(|(mut all, mut more)| {
            all.append(&mut more);
            (all.len() <= limit).then_some(all)
        });
        self.has_missing |= other.has_missing;
        self.has_text |= other.has_text;
        self.known_rows += other.known_rows;
        self.known_weight += other.known_weight;
        self.locally_distinct += other.locally_distinct;
        let joined = [&self.sample[..], &other.sample].concat();
        self.sample = chosen.iter().map(|&position| joined[position]).collect();
        Ok(())
    }
}

impl Sketch {
    /// Sketches one partition, which may be empty. `options.sample_weight` holds the weights of
    /// its own rows, and `partition` is a number that no other has.
    pub fn new(table: &Table<'_>, target: &str, options: &Options, partition: u64, job: &Job<'_>) -> Result<Self> {
        super::Plan::rules(options)?;
        let weights = Weights::as_given(options.sample_weight.as_deref(), table.n_rows())?;
        let (present, labels) = (weights.present(), table.column(target)?);
        let kept = (0..table.n_rows()).filter(|&row| weights.of_row(row) > 0.0);
        let mut sampled: Vec<_> = kept.clone().map(|row| (scramble(!0, partition, row), row)).collect();
        let n_rows = sampled.len() as u64;
        if sampled.len() > SAMPLE_ROWS {
            sampled.select_nth_unstable(SAMPLE_ROWS);
            sampled.truncate(SAMPLE_ROWS);
        }
        sampled.sort_unstable();
        let (mut classes, target_is_number) = (BTreeMap::new(), labels.scale() == Some(Scale::Number) && n_rows > 0);
        if options.task != Some(Task::Regression) {
            let found = encode::labels(&labels.masked(present.as_ref()), present.as_ref(), job)?;
            encode::check_classes(target, &found.values, target_is_number && options.task.is_none())?;
            let mut totals = vec![0.0; found.values.len()];
            kept.clone().for_each(|row| totals[found.codes.get(row)] += weights.of_row(row));
            classes.extend(found.values.into_iter().zip(totals));
        }
        let sketch = |(column, is_declared): (&Column<'_>, bool)| {
            ColumnSketch::new(&column.masked(present.as_ref()), is_declared, &weights, &sampled, job)
        };
        Ok(Self {
            target: target.into(),
            target_is_number,
            classes,
            n_rows,
            weight: kept.map(|row| weights.of_row(row)).sum(),
            weights_are_whole: weights.are_copies || weights.of_rows.is_empty(),
            columns: encode::select(table, labels, options)?.into_iter().map(sketch).collect::<Result<_>>()?,
            draws: sampled.iter().map(|&(draw, _)| draw).collect(),
        })
    }

    /// The names of the columns that the options select.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| &column.name[..])
    }

    /// Adds the sketch of other partitions.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.columns.len() != other.columns.len() {
            return Err(Error::Data("the partitions have different columns; give all the same".into()));
        }
        let joined = [&self.draws[..], &other.draws].concat();
        let mut chosen = Vec::from_iter(0..joined.len());
        chosen.sort_by_key(|&position| joined[position]);
        chosen.truncate(SAMPLE_ROWS);
        self.draws = chosen.iter().map(|&position| joined[position]).collect();
        self.columns.iter_mut().zip(&other.columns).try_for_each(|(column, more)| column.merge(more, &chosen))?;
        other.classes.iter().for_each(|(label, weight)| *self.classes.entry(label.clone()).or_default() += weight);
        self.target_is_number |= other.target_is_number;
        self.n_rows += other.n_rows;
        self.weight += other.weight;
        self.weights_are_whole &= other.weights_are_whole;
        Ok(())
    }
}
