//! The textbook measures of a column of labels.

use crate::encode::{Categorized, labels};
use crate::limits::MAX_COUNT_CELLS;
use crate::stats::{entropy, gini};
use crate::{Column, Error, Job, Result, Value};

/// How often each label occurs.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    /// The distinct labels, in sorted order.
    pub labels: Vec<Value<'static>>,
    /// The number of rows with each.
    pub counts: Vec<u64>,
}

fn encode(column: &Column<'_>, job: &Job<'_>) -> Result<Categorized> {
    if column.is_empty() {
        return Err(Error::Data("there are no labels; give at least one".into()));
    }
    let found = job.run(column.len() / 16, || labels(column, job))?;
    match found.has_missing.then(|| column.iter().position(|label| label.is_missing())).flatten() {
        Some(row) => Err(Error::cell(column.name(), row, "the label is missing; drop such rows or fill them in")),
        None => Ok(found),
    }
}

impl Distribution {
    /// Counts a column's labels, none of which may be missing.
    pub fn of(column: &Column<'_>, job: &Job<'_>) -> Result<Self> {
        let Categorized { values, codes, .. } = encode(column, job)?;
        let mut counts = vec![0; values.len()];
        (0..column.len()).for_each(|row| counts[codes.get(row)] += 1);
        Ok(Self { labels: values, counts })
    }

    /// The share of each label.
    pub fn priors(&self) -> Vec<f64> {
        let total = self.counts.iter().sum::<u64>() as f64;
        self.counts.iter().map(|&count| count as f64 / total).collect()
    }

    /// The entropy, in bits.
    pub fn entropy(&self) -> f64 {
        entropy(self.counts.iter().map(|&count| count as f64))
    }

    /// The Gini impurity.
    pub fn gini(&self) -> f64 {
        gini(self.counts.iter().map(|&count| count as f64))
    }

    /// The most common label. A tie goes to the first in sorted order.
    pub fn most_common(&self) -> &Value<'static> {
        &self.labels[crate::tree::most_probable(self.counts.iter().map(|&count| count as f64))]
    }
}

/// `(a, b, P(a | b))` for every label `a` of `events` and `b` of `givens`, zeros included.
pub fn posteriors(
    events: &Column<'_>,
    givens: &Column<'_>,
    job: &Job<'_>,
) -> Result<Vec<(Value<'static>, Value<'static>, f64)>> {
    let (first, second) = (encode(events, job)?, encode(givens, job)?);
    let width = second.values.len();
    if events.len() != givens.len() || first.values.len() * width > MAX_COUNT_CELLS / 16 {
        return Err(Error::Data(format!(
            "posteriors need two columns of one length, with at most {} pairs of values",
            MAX_COUNT_CELLS / 16
        )));
    }
    let (mut joint, mut totals) = (vec![0.0; first.values.len() * width], vec![0.0; width]);
    for row in 0..events.len() {
        joint[first.codes.get(row) * width + second.codes.get(row)] += 1.0;
        totals[second.codes.get(row)] += 1.0;
    }
    let entry = |(cell, count): (usize, f64)| {
        (first.values[cell / width].clone(), second.values[cell % width].clone(), count / totals[cell % width])
    };
    Ok(joint.into_iter().enumerate().map(entry).collect())
}
