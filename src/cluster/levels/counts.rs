//! Histograms in the form that all parts share, and their sums.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::split::Context;
use crate::stats::{Count, Sample, Statistics, Summary, positions_in, rearranged};

#[derive(Clone, Debug, Serialize, Deserialize)]
enum SharedTable {
    /// The number of rows of every class, where each counts once.
    Rows {
        n_classes: usize,
        #[serde(with = "crate::table::packed")]
        counts: Vec<u32>,
    },
    /// The sums of weighted rows, with every class.
    Sums(#[serde(with = "crate::table::packed")] Vec<f64>),
}

/// Some rows at one node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct NodeCounts {
    pub(super) summary: Summary,
    table: SharedTable,
}

/// An answer to a [`super::LevelRequest`], from some of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LevelCounts(pub(super) Vec<Option<NodeCounts>>, pub(super) crate::Criterion);

impl SharedTable {
    /// The histogram of `samples`, whose classes `summary` lists.
    fn of<S: Sample>(context: &Context<'_>, samples: &[S], summary: &Summary) -> Self {
        let table = context.layout.count(samples, summary, Vec::new());
        let all = Summary::all_classes(context.data.schema.n_outputs());
        let (n_classes, width, moves) =
            (all.counts.len(), S::width(summary), (0..).zip(positions_in::<S>(&all, summary)));
        match S::Count::IS_EXACT {
            true => Self::Rows { n_classes, counts: rearranged(&table, width, moves, n_classes) },
            false => Self::Sums(rearranged(&table, width, moves, S::width(&all))),
        }
    }

    fn sums(&self) -> Cow<'_, [f64]> {
        let (n_classes, counts) = match self {
            Self::Sums(sums) => return Cow::Borrowed(sums),
            Self::Rows { n_classes, counts } => (*n_classes, counts),
        };
        let mut sums: Vec<f64> = rearranged(counts, n_classes, (0..n_classes).enumerate(), n_classes + 1);
        sums.chunks_exact_mut(n_classes + 1).for_each(|bin| bin[n_classes] = bin.iter().sum());
        Cow::Owned(sums)
    }
}

impl NodeCounts {
    /// Counts some of the samples that `root` describes.
    pub(super) fn of<S: Sample>(context: &Context<'_>, samples: &[S], root: &Summary, needs_table: bool) -> Self {
        let summary = Summary { squared_weights: context.squared_weights(samples), ..S::summarize(samples, root) };
        let table = match needs_table {
            // The samples' classes are numbered as the root lists them.
            true => SharedTable::of(context, samples, &Summary { counts: root.counts.clone(), ..summary.clone() }),
            false => SharedTable::Sums(Vec::new()),
        };
        Self { summary, table }
    }

    /// The histogram as sums; empty if none was asked for.
    pub(super) fn table(&self) -> Vec<f64> {
        self.table.sums().into_owned()
    }

    fn merge(&mut self, statistics: &dyn Statistics, other: &Self) {
        let fits = self.summary.size + other.summary.size <= u32::MAX.into();
        let mut sums = match (&mut self.table, &other.table) {
            (SharedTable::Rows { counts, .. }, SharedTable::Rows { counts: more, .. }) if fits => {
                counts.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
                return statistics.merge(&mut self.summary, &other.summary, &mut [], &[]);
            }
            (SharedTable::Sums(sums), _) => std::mem::take(sums),
            _ => self.table(),
        };
        let more = other.table.sums();
        statistics.merge(&mut self.summary, &other.summary, &mut sums, &more);
        sums.iter_mut().zip(&*more).for_each(|(sum, more)| *sum += more);
        self.table = SharedTable::Sums(sums);
    }
}

impl LevelCounts {
    /// Adds the answer of other rows to the same request.
    pub(crate) fn merge(&mut self, other: &Self) {
        let statistics = self.1.statistics();
        for (sum, more) in self.0.iter_mut().zip(&other.0) {
            match (sum, more) {
                (Some(sum), Some(more)) => sum.merge(statistics, more),
                (sum @ None, more) => sum.clone_from(more),
                (_, None) => {}
            }
        }
    }

    /// About how many bytes the answer takes.
    pub(crate) fn n_bytes(&self) -> usize {
        let table_bytes = |node: &NodeCounts| match &node.table {
            SharedTable::Rows { counts, .. } => size_of_val(&counts[..]),
            SharedTable::Sums(sums) => size_of_val(&sums[..]),
        };
        self.0.iter().flatten().map(|node| table_bytes(node) + size_of::<NodeCounts>()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_of_rows_go_past_32_bits() {
        let summary =
            Summary { counts: [(0, 3e9), (1, 5.0)].into_iter().collect(), size: 3e9 + 5.0, ..Summary::default() };
        let part =
            NodeCounts { summary, table: SharedTable::Rows { n_classes: 2, counts: vec![3_000_000_000, 1, 0, 4] } };
        let mut sum = part.clone();
        sum.merge(crate::Criterion::Gini.statistics(), &part);
        sum.merge(crate::Criterion::Gini.statistics(), &part);
        assert_eq!(sum.table(), [9e9, 3.0, 9e9 + 3.0, 0.0, 12.0, 12.0]);
    }
}
