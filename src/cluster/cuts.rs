//! Where columns with many distinct numbers may be cut.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sketch::{ColumnSketch, Sketch};
use crate::encode::MAX_BINS;
use crate::split::short_threshold;

/// How many times its fair share of the rows a bin may hold. Chance alone reaches about 2.3.
const MAX_CROWDING: usize = 3;

/// The quantiles of some rows, for each column that has more distinct numbers than bins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cuts(BTreeMap<String, Vec<f64>>);

/// Each column that needs cuts, with its sampled numbers in order.
fn samples(sketch: &Sketch) -> impl Iterator<Item = (&ColumnSketch, Vec<f64>)> {
    let needs_cuts = |column: &&ColumnSketch| column.scale.is_some() && column.distinct.is_none();
    sketch.columns.iter().map(ColumnSketch::as_read).filter(needs_cuts).map(|column| {
        let mut sample: Vec<f64> =
            column.sample.iter().filter(|number| number.is_finite()).map(|number| number + 0.0).collect();
        sample.sort_unstable_by(f64::total_cmp);
        (column, sample)
    })
}

impl Cuts {
    /// The cuts for the partitions that `sketch` sums up.
    pub fn new(sketch: &Sketch) -> Self {
        let quantiles = |(column, sample): (&ColumnSketch, Vec<f64>)| {
            // A cut is a short number above its quantile, unless that value is frequent and so needs to be the edge.
            let cut = |position: usize| match sample[position.saturating_sub(1)..] {
                [before, low, high, ..] if position > 0 && before < low && low < high => {
                    Some(short_threshold(low, high, column.scale?))
                }
                _ => sample.get(position).copied(),
            };
            let mut edges: Vec<f64> = (1..MAX_BINS).filter_map(|step| cut(step * sample.len() / MAX_BINS)).collect();
            edges.push(f64::INFINITY);
            edges.dedup();
            (column.name.clone(), edges)
        };
        Self(samples(sketch).map(quantiles).collect())
    }

    /// Whether the rows of `sketch` are spread evenly enough between these cuts.
    pub fn suit(&self, sketch: &Sketch) -> bool {
        samples(sketch).all(|(column, sample)| {
            let Some(edges) = self.edges(&column.name) else { return false };
            // No choice of cuts would part the numbers that equal an edge.
            let mut inside = vec![0; edges.len()];
            let bins = sample.iter().filter_map(|number| edges.binary_search_by(|edge| edge.total_cmp(number)).err());
            bins.for_each(|bin| inside[bin] += 1);
            inside.iter().all(|&count| count <= MAX_CROWDING * sample.len().div_ceil(MAX_BINS))
        })
    }

    /// The largest number of each bin of a column.
    pub(super) fn edges(&self, column: &str) -> Option<&[f64]> {
        self.0.get(column).map(Vec::as_slice)
    }
}
