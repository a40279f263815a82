//! What must be known of all partitions to encode them alike: types, categories and quantiles.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::encode::MAX_BINS;
use crate::limits::MAX_CLUSTER_CATEGORIES;
use crate::{Error, Result, Scale, Value};

/// Rows in the random sample from which quantiles are taken.
pub(super) const SAMPLE_ROWS: usize = 8192;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    pub(super) draws: Vec<u64>,
}

/// The distinct values of an ordered column as numbers.
pub(super) fn numbers_of(distinct: &BTreeSet<Value<'_>>) -> Vec<f64> {
    distinct.iter().filter_map(Value::ordered).map(|(_, number)| number).collect()
}

impl ColumnSketch {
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
    /// About how many bytes the sketch takes, without the letters of its categories.
    pub fn n_bytes(&self) -> usize {
        let n_values = self.columns.iter().filter_map(|column| column.distinct.as_ref()).map(BTreeSet::len);
        8 * self.draws.len() * (self.columns.len() + 1) + size_of::<Value<'_>>() * n_values.sum::<usize>()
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
