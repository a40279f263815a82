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
        // That kernel compares numbers as they stand.
        let has_markers =
            tree.used_features.iter().any(|&used| tree.schema.features[used].numeric_markers().next().is_some());
        let mut try_matrix =
            !has_markers && matches!(self.kernel, None | Some(Kernel::Matrix | Kernel::PortableMatrix));
        let allows_vectors = self.kernel != Some(Kernel::PortableMatrix);
        while !states.is_empty() {
            let chunks: Vec<_> = self.columns.iter().map(|column| column.locate(first_row)).collect();
            let len = chunks.iter().map(|(chunk, offset)| chunk.len() - offset).fold(states.len(), usize::min);
            let run = &mut states[..len];
            let mut done = 0;
            if try_matrix {
                done = matrix::walk::<f32>(tree, &chunks, allows_vectors, run).max(matrix::walk::<f64>(
                    tree,
                    &chunks,
                    allows_vectors,
                    run,
                ));
                try_matrix = done == len;
            }
            if done == 0 {
                let slots = self.readers.get_or_init(|| {
                    self.columns
                        .iter()
                        .map(|column| column.chunks().iter().map(|_| OnceLock::new()).collect())
                        .collect()
                });
                let reader = |(slot, &(chunk, offset)): (usize, &(&'s Chunk<'s>, usize))| {
                    let fresh = || Reader::new(&tree.schema.features[tree.used_features[slot]], chunk);
                    (slots[slot][self.columns[slot].chunk_of(first_row)].get_or_init(fresh), offset)
                };
                let readers: Vec<_> = chunks.iter().enumerate().map(reader).collect();
                let can_partition = layout.is_binary && !readers.iter().any(|(reader, _)| reader.may_be_unreadable());
                // A node costs about as much as copying 32 cells. A step saves two, unless it looks text up again.
                let depth = layout.mean_depth as usize;
                let saved = if readers.iter().any(|(reader, _)| reader.is_text()) { 0 } else { 2 * depth };
                let pays = layout.steps.len().min(len * depth) * 32 < len * (self.columns.len() + saved);
                if can_partition && self.kernel.map_or(pays, |kernel| kernel == Kernel::Partition) {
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
}
