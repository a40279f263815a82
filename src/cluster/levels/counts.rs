//! Count tables in the form that all parts share, and their sums.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::split::Context;
use crate::stats::{Count, Sample, Summary};

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Cells {
    /// The number of rows of every class, where each counts once.
    Rows {
        n_classes: usize,
        #[serde(with = "crate::table::packed")]
        counts: Vec<u32>,
    },
    /// A weight for every class and then the size, or in regression the four sums about the
    /// summary's own mean.
    Sums(#[serde(with = "crate::table::packed")] Vec<f64>),
}

/// Some rows at one node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct NodeCounts {
    pub(super) summary: Summary,
    cells: Cells,
}

/// An answer to a [`super::LevelRequest`], from some of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LevelCounts(pub(super) Vec<Option<NodeCounts>>);

impl Cells {
    /// The count table of `samples`, whose classes `summary` lists.
    fn of<S: Sample>(context: &Context<'_>, samples: &[S], summary: &Summary) -> Self {
        let table = context.layout.count(context.data, samples, summary, Vec::new());
        if summary.spread.is_some() {
            return Self::Sums(table.into_iter().map(Into::into).collect());
        }
        let (n_classes, width) = (context.n_outputs(), S::width(summary));
        let classes = summary.counts.iter().map(|&(class, _)| class as usize).enumerate();
        if S::Count::IS_EXACT {
            let counts = rearranged(&table, width, classes, n_classes, |count| count.into() as u32);
            return Self::Rows { n_classes, counts };
        }
        Self::Sums(rearranged(&table, width, classes.chain([(width - 1, n_classes)]), n_classes + 1, Into::into))
    }

    fn sums(&self) -> Cow<'_, [f64]> {
        let (n_classes, counts) = match self {
            Self::Sums(sums) => return Cow::Borrowed(sums),
            Self::Rows { n_classes, counts } => (*n_classes, counts),
        };
        let mut sums = rearranged(counts, n_classes, (0..n_classes).enumerate(), n_classes + 1, f64::from);
        sums.chunks_exact_mut(n_classes + 1).for_each(|cell| cell[n_classes] = cell.iter().sum());
        Cow::Owned(sums)
    }
}

/// A table with cells of `new_width`, filled by `moves` from one position in a cell to another.
pub(super) fn rearranged<A: Copy, B: Copy + Default>(
    table: &[A],
    width: usize,
    moves: impl Iterator<Item = (usize, usize)>,
    new_width: usize,
    convert: impl Fn(A) -> B,
) -> Vec<B> {
    let mut out = vec![B::default(); table.len() / width * new_width];
    for (from, to) in moves {
        out.chunks_exact_mut(new_width)
            .zip(table.chunks_exact(width))
            .for_each(|(out, cell)| out[to] = convert(cell[from]));
    }
    out
}

impl NodeCounts {
    /// LevelCounts some of the samples that `root` describes.
    pub(super) fn of<S: Sample>(context: &Context<'_>, samples: &[S], root: &Summary, needs_table: bool) -> Self {
        let summary = Summary { squared_weights: context.squared_weights(samples), ..S::summarize(samples, root) };
        let cells = match needs_table {
            true => Cells::of(context, samples, if summary.spread.is_some() { &summary } else { root }),
            false => Cells::Sums(Vec::new()),
        };
        Self { summary, cells }
    }

    /// The count table as sums; empty if none was asked for.
    pub(super) fn table(&self) -> Vec<f64> {
        self.cells.sums().into_owned()
    }

    fn merge(&mut self, other: &Self) {
        let shifts = self.summary.add(&other.summary);
        let mut sums = match (&mut self.cells, &other.cells) {
            (Cells::Rows { counts, .. }, Cells::Rows { counts: more, .. }) if self.summary.size <= u32::MAX.into() => {
                return counts.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            }
            (Cells::Sums(sums), _) => std::mem::take(sums),
            _ => self.table(),
        };
        let more = other.cells.sums();
        if let Some((shift, other_shift)) = shifts {
            for (cell, more) in sums.chunks_exact_mut(4).zip(more.chunks_exact(4)) {
                cell[1] += cell[0] * shift + more[0] * other_shift;
            }
        }
        sums.iter_mut().zip(&*more).for_each(|(sum, more)| *sum += more);
        self.cells = Cells::Sums(sums);
    }
}

impl LevelCounts {
    /// Adds the answer of other rows to the same request.
    pub(crate) fn merge(&mut self, other: &Self) {
        for (sum, more) in self.0.iter_mut().zip(&other.0) {
            match (sum, more) {
                (Some(sum), Some(more)) => sum.merge(more),
                (sum @ None, more) => sum.clone_from(more),
                (_, None) => {}
            }
        }
    }

    /// About how many bytes the answer takes.
    pub(crate) fn n_bytes(&self) -> usize {
        let table_bytes = |node: &NodeCounts| match &node.cells {
            Cells::Rows { counts, .. } => size_of_val(&counts[..]),
            Cells::Sums(sums) => size_of_val(&sums[..]),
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
        let part = NodeCounts { summary, cells: Cells::Rows { n_classes: 2, counts: vec![3_000_000_000, 1, 0, 4] } };
        let mut sum = part.clone();
        sum.merge(&part);
        sum.merge(&part);
        assert_eq!(sum.table(), [9e9, 3.0, 9e9 + 3.0, 0.0, 12.0, 12.0]);
    }
}
