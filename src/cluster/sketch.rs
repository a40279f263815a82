//! What must be known of all partitions to encode them alike: types, categories and quantiles.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::encode::MAX_BINS;
use crate::encode::typing::{Levels, Profile, Spelling};
use crate::limits::MAX_CLUSTER_CATEGORIES;
use crate::{Error, Result, Scale, Value};

/// Rows in the random sample from which quantiles are taken.
pub(super) const SAMPLE_ROWS: usize = 8192;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ColumnSketch {
    pub(super) name: String,
    /// Whether it is categories, whatever it holds.
    pub(super) is_categorical: bool,
    /// Whether no rule may leave it out.
    pub(super) is_wanted: bool,
    pub(super) levels: Option<Levels>,
    /// `None` for categories. It means nothing while no cell is known.
    pub(super) scale: Option<Scale>,
    /// `None` once there are too many.
    pub(super) distinct: Option<BTreeSet<Value<'static>>>,
    pub(super) has_missing: bool,
    /// For a column that may be an identifier, with the sum of each partition's distinct values.
    pub(super) profile: Option<Profile>,
    /// For text that may be read as something else.
    pub(super) spelling: Option<Spelling>,
    /// The same text as numbers or dates, for as long as all of it can be read so.
    pub(super) as_ordered: Option<Box<Self>>,
    /// For ordered columns: the cell in each sampled row.
    #[serde(with = "crate::table::packed")]
    pub(super) sample: Vec<f64>,
}

/// A summary of some partitions. Merging is associative.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sketch {
    pub(super) target: String,
    pub(super) may_be_amounts: bool,
    /// The weight and the rows of each label.
    pub(super) classes: BTreeMap<Value<'static>, (f64, f64)>,
    /// The rows that have some weight, and those that have no label.
    pub(super) n_rows: u64,
    pub(super) n_unlabelled: u64,
    /// The rows with their counts written out.
    pub(super) n_counted: f64,
    /// The time of each sampled row, if rows have times.
    pub(super) times: Vec<f64>,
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

    /// The number of distinct values, or where they are too many to list an estimate of it.
    pub(super) fn n_distinct(&self) -> f64 {
        if let Some(distinct) = &self.distinct {
            return distinct.len() as f64;
        }
        let Some(profile) = self.profile else { return f64::INFINITY };
        let Some((low, high)) = profile.span else { return profile.n_distinct };
        // Partitions may share values. The equal pairs in the sample tell how often the average one occurs.
        let mut sample: Vec<f64> = self.sample.iter().copied().filter(|number| !number.is_nan()).collect();
        sample.sort_unstable_by(f64::total_cmp);
        let n_equal: usize = sample.chunk_by(|a, b| a == b).map(|run| run.len() * (run.len() - 1)).sum();
        let n_pairs = (sample.len() * sample.len().saturating_sub(1)).max(1);
        let occurrences = 1.0 + (profile.n_known - 1.0) * n_equal as f64 / n_pairs as f64;
        (profile.n_known / occurrences).min(profile.n_distinct).min(high - low + 1.0)
    }

    /// The column as numbers or dates if its text is to be read so, and otherwise itself.
    pub(super) fn as_read(&self) -> &Self {
        let reading = self.spelling.as_ref().and_then(|spelling| spelling.reading(&self.name, self.n_distinct()));
        self.as_ordered.as_deref().filter(|ordered| reading.is_some() && !ordered.is_empty()).unwrap_or(self)
    }

    /// `chosen` gives each row of the merged sample as its position in the two samples joined.
    fn merge(&mut self, other: &Self, chosen: &[usize]) -> Result<()> {
        let differs = self.scale != other.scale || self.levels != other.levels;
        if self.name != other.name || (differs && !self.is_empty() && !other.is_empty()) {
            return Err(Error::column(
                &self.name,
                "its type or position differs between partitions; cast it to one type",
            ));
        }
        // A partition with no values says nothing of the type.
        if self.is_empty() {
            (self.scale, self.levels) = (other.scale, other.levels.clone());
            (self.profile, self.spelling) =
                (other.profile.map(|_| Profile::default()), other.spelling.as_ref().map(|_| Spelling::default()));
        }
        if !other.is_empty() {
            self.profile = self.profile.zip(other.profile).map(|(profile, more)| profile.merged(more));
        }
        self.spelling.iter_mut().zip(&other.spelling).for_each(|(spelling, more)| spelling.merge(more));
        self.as_ordered = self
            .as_ordered
            .take()
            .zip(other.as_ordered.as_ref())
            .and_then(|(mut ordered, more)| ordered.merge(more, chosen).ok().map(|()| ordered));
        let limit = if self.scale.is_some() { MAX_BINS } else { MAX_CLUSTER_CATEGORIES };
        self.distinct = self.distinct.take().zip(other.distinct.clone()).and_then(|(mut all, mut more)| {
            all.append(&mut more);
            (all.len() <= limit).then_some(all)
        });
        self.has_missing |= other.has_missing;
        self.sample = merged_sample(&self.sample, &other.sample, chosen);
        Ok(())
    }
}

fn merged_sample(first: &[f64], second: &[f64], chosen: &[usize]) -> Vec<f64> {
    let joined = [first, second].concat();
    chosen.iter().filter_map(|&position| joined.get(position).copied()).collect()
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
        for (label, (weight, rows)) in &other.classes {
            let sums = self.classes.entry(label.clone()).or_default();
            *sums = (sums.0 + weight, sums.1 + rows);
        }
        self.times = merged_sample(&self.times, &other.times, &chosen);
        self.may_be_amounts |= other.may_be_amounts;
        self.n_unlabelled += other.n_unlabelled;
        self.n_counted += other.n_counted;
        self.n_rows += other.n_rows;
        self.weight += other.weight;
        self.weights_are_whole &= other.weights_are_whole;
        Ok(())
    }
}
