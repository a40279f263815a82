//! Chooses a kernel for each run of rows.

use std::sync::OnceLock;

use super::layout::{STOPPED, TreeView};
use super::reader::Reader;
use super::{lockstep, matrix, partition};
use crate::{Chunk, Column};

/// A way of walking many rows. All give the same results; by default the fastest is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kernel {
    /// One row at a time through the nodes, as [`Model::walk`](crate::Model::walk).
    Plain,
    /// Rows step together over a copy of their cells. Takes any tree and table.
    Lockstep,
    /// Each node splits a list of rows. Takes two-way trees, and leaves others to `Lockstep`.
    Partition,
    /// Rows step together over floats in place. Leaves other data to `Lockstep`.
    Matrix,
    /// As `Matrix`, with no vector instructions.
    PortableMatrix,
}

/// What a thread keeps from block to block.
#[derive(Default)]
pub(crate) struct Workspace {
    lockstep: lockstep::Lockstep,
    partition: partition::Partition,
}

/// A tree and the table's column for each used feature.
pub(crate) struct Walker<'s> {
    tree: TreeView<'s>,
    columns: &'s [&'s Column<'s>],
    kernel: Option<Kernel>,
    /// A reader for each chunk of each column, made at its first use and shared by all threads.
    readers: OnceLock<Vec<Vec<OnceLock<Reader<'s>>>>>,
}

impl<'s> Walker<'s> {
    pub(crate) fn new(tree: TreeView<'s>, columns: &'s [&'s Column<'s>], kernel: Option<Kernel>) -> Self {
        Self { tree, columns, kernel, readers: OnceLock::new() }
    }

    /// Writes the final state of the rows from `first_row` on, in runs that cross no chunk's end.
    pub(crate) fn walk(&self, space: &mut Workspace, mut first_row: usize, mut states: &mut [u32]) {
        let (tree, layout) = (&self.tree, self.tree.layout());
        if layout.start >= STOPPED {
            return states.fill(layout.start);
        }
        // The matrix kernel would compare a marker such as -999, and not take it for missing.
        let has_markers = |&used: &usize| !tree.schema.features[used].numeric_markers().is_empty();
        let mut try_matrix = matches!(self.kernel, None | Some(Kernel::Matrix | Kernel::PortableMatrix))
            && !tree.used_features.iter().any(has_markers);
        let allows_vectors = self.kernel != Some(Kernel::PortableMatrix);
        while !states.is_empty() {
            let chunks: Vec<_> = self.columns.iter().map(|column| column.locate(first_row)).collect();
            let len = chunks.iter().map(|(chunk, offset)| chunk.len() - offset).fold(states.len(), usize::min);
            let (run, mut done) = (&mut states[..len], 0);
            if try_matrix {
                let as_single = matrix::walk::<f32>(tree, &chunks, allows_vectors, run);
                done = as_single.max(matrix::walk::<f64>(tree, &chunks, allows_vectors, run));
                try_matrix = done == len;
            }
            if done == 0 {
                let readers = self.readers_at(first_row, &chunks);
                if self.takes_partition(&readers, len) {
                    space.partition.walk(tree, &readers, run);
                } else {
                    space.lockstep.walk(tree, &readers, run);
                }
                done = len;
            }
            first_row += done;
            states = &mut states[done..];
        }
    }

    /// A reader in place of each of `chunks`, which hold `row` of each column at these offsets.
    fn readers_at(&self, row: usize, chunks: &[(&'s Chunk<'s>, usize)]) -> Vec<(&Reader<'s>, usize)> {
        let unmade = |column: &&Column<'_>| column.chunks().iter().map(|_| OnceLock::new()).collect();
        let readers = self.readers.get_or_init(|| self.columns.iter().map(unmade).collect());
        let reader = |(slot, &(chunk, offset)): (usize, &(&'s Chunk<'s>, usize))| {
            let fresh = || Reader::new(&self.tree.schema.features[self.tree.used_features[slot]], chunk);
            (readers[slot][self.columns[slot].chunk_of(row)].get_or_init(fresh), offset)
        };
        chunks.iter().enumerate().map(reader).collect()
    }

    /// Whether the partition kernel can score these rows, and was asked for or should beat lockstep.
    fn takes_partition(&self, readers: &[(&Reader<'_>, usize)], n_rows: usize) -> bool {
        let layout = self.tree.layout();
        let is_able = layout.is_binary && !readers.iter().any(|(reader, _)| reader.may_be_unreadable());
        // Costs are in cells copied. Partition pays 32 for each node that it visits. Lockstep copies every
        // cell of a row, and pays 2 more for each step; but not on text, which partition looks up again.
        let depth = layout.mean_depth as usize;
        let step_costs = if readers.iter().any(|(reader, _)| reader.is_text()) { 0 } else { 2 * depth };
        let pays = layout.steps.len().min(n_rows * depth) * 32 < n_rows * (readers.len() + step_costs);
        is_able && self.kernel.map_or(pays, |kernel| kernel == Kernel::Partition)
    }
}
