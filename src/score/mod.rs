//! Scoring: the compiled layout and its kernels. Nothing here knows of training.

mod bind;
mod layout;
mod lockstep;
mod matrix;
#[cfg(target_arch = "x86_64")]
mod matrix_avx2;
mod partition;
mod reader;
mod row;

use std::sync::OnceLock;

pub use bind::{Unseen, UnseenColumn};
pub(crate) use layout::LayoutCache;
pub use row::{Outcome, absent};

use self::layout::{ESCAPE, STOPPED};
use self::reader::Reader;
use crate::tree::{Cell, Tree};
use crate::{Column, Error, Job, Result, Table, Value, job};

/// Rows in one task.
const BLOCK: usize = partition::MAX_ROWS;
/// Up to this many rows, preparing a kernel costs more than it saves.
const FEW_ROWS: usize = 8;

/// A way of walking many rows. All give the same results; by default the fastest is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    /// One row at a time through the nodes, as [`Tree::walk`].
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

/// A tree matched to a table, ready to score its rows into buffers that the caller owns.
pub struct Scorer<'s> {
    tree: &'s Tree,
    columns: Vec<&'s Column<'s>>,
    n_rows: usize,
    kernel: Option<Kernel>,
}

/// What a thread keeps from block to block.
#[derive(Default)]
struct Workspace {
    lockstep: lockstep::Lockstep,
    partition: partition::Partition,
    states: Vec<u32>,
}

/// A reader for each chunk of each column, made at its first use and shared by all threads.
type Readers<'s> = OnceLock<Vec<Vec<OnceLock<Reader<'s>>>>>;

impl<'s> Scorer<'s> {
    /// Finds the tree's columns in `table`.
    pub fn new(tree: &'s Tree, table: &'s Table<'s>) -> Result<Self> {
        Ok(Self { tree, columns: tree.bind(table)?, n_rows: table.n_rows(), kernel: None })
    }

    /// Forces one kernel, to test or time it.
    #[must_use]
    pub fn with_kernel(mut self, kernel: Option<Kernel>) -> Self {
        self.kernel = kernel;
        self
    }

    /// The number of rows to score.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The value of `row` in a feature that the tree tests.
    pub fn value(&self, feature: usize, row: usize) -> Value<'s> {
        let slot = self.tree.used_features().binary_search(&feature).expect("the tree tests this feature");
        self.columns[slot].get(row)
    }

    /// The cell of `row` in a feature that the tree tests. An unseen one is counted in `unseen`.
    pub fn cell(&self, feature: usize, row: usize, unseen: &mut Unseen) -> Result<Cell> {
        let (value, feature) = (self.value(feature, row), &self.tree.features()[feature]);
        let cell = feature.cell(&value, row)?;
        if feature.is_unseen(cell) {
            unseen.record(&feature.name, row, &value);
        }
        Ok(cell)
    }

    /// Writes, for each row, the entry of `labels` at the position of its predicted class.
    pub fn labels_into<T: Copy + Send + Sync>(&self, labels: &[T], out: &mut [T], job: &Job<'_>) -> Result<Unseen> {
        let tree = self.tree;
        if tree.classes().map(<[_]>::len) != Some(labels.len()) {
            return Err(Error::Options("a regression tree has no classes; use predict".into()));
        }
        let label = |class: &u32| labels[*class as usize];
        let is_worth_a_table = self.n_rows > 8 * tree.n_nodes().max(FEW_ROWS);
        let by_node: Option<Vec<T>> = is_worth_a_table.then(|| tree.layout().classes.iter().map(label).collect());
        let fill = |stops: &[u32], out: &mut [T]| match (by_node.as_deref(), &tree.layout().classes[..]) {
            (Some(by_node), _) => out.iter_mut().zip(stops).for_each(|(out, &node)| *out = by_node[node as usize]),
            (None, classes) => out.iter_mut().zip(stops).for_each(|(out, &node)| *out = label(&classes[node as usize])),
        };
        self.run(out, 1, job, fill, |outcome, out| out[0] = labels[outcome.class(tree)])
    }

    /// Writes, row by row, the probability of each class, or the one value in regression.
    pub fn outputs_into(&self, out: &mut [f64], job: &Job<'_>) -> Result<Unseen> {
        let (tree, width) = (self.tree, self.tree.n_outputs());
        let fill = |stops: &[u32], out: &mut [f64]| match (tree.layout().outputs(tree), width) {
            (Some(outputs), 1) => copy_rows::<1>(outputs, stops, out),
            (Some(outputs), 2) => copy_rows::<2>(outputs, stops, out),
            (Some(outputs), 3) => copy_rows::<3>(outputs, stops, out),
            (outputs, _) => out.chunks_exact_mut(width).zip(stops).for_each(|(out, &node)| match outputs {
                Some(outputs) => out.copy_from_slice(&outputs[node as usize * width..][..width]),
                None => {
                    out.fill(0.0);
                    tree.nodes.add_output(node as usize, 1.0, out);
                }
            }),
        };
        self.run(out, width, job, fill, |outcome, out| outcome.write_output(tree, out))
    }

    /// Writes the id of the node where each row stops or is first blended.
    pub fn nodes_into<T: From<u32> + Send>(&self, out: &mut [T], job: &Job<'_>) -> Result<Unseen> {
        let fill = |stops: &[u32], out: &mut [T]| out.iter_mut().zip(stops).for_each(|(out, &node)| *out = node.into());
        self.run(out, 1, job, fill, |outcome, out| out[0] = (outcome.node as u32).into())
    }

    /// Scores every row into `width` slots of `out`: through `fill` from the nodes where a
    /// kernel stopped them, or else through `write` from the plain walk.
    fn run<T: Send>(
        &self,
        out: &mut [T],
        width: usize,
        job: &Job<'_>,
        fill: impl Fn(&[u32], &mut [T]) + Sync,
        write: impl Fn(&Outcome, &mut [T]) + Sync,
    ) -> Result<Unseen> {
        if Some(out.len()) != self.n_rows.checked_mul(width) {
            return Err(Error::Options(format!("the output needs {width} slots for each of {} rows", self.n_rows)));
        }
        let is_few = self.n_rows <= FEW_ROWS || !self.tree.deserves_layout(self.n_rows);
        let is_plain = self.kernel.map_or(is_few, |kernel| kernel == Kernel::Plain);
        let readers = Readers::new();
        let score_block = |space: &mut Workspace, first_row: usize, out: &mut [T], unseen: &mut Unseen| {
            job.check()?;
            let n_rows = out.len() / width;
            let mut escaped: Vec<usize> = Vec::new();
            if is_plain {
                escaped.extend(0..n_rows);
            } else {
                let mut states = std::mem::take(&mut space.states);
                states.resize(n_rows, 0);
                self.walk_block(space, &readers, first_row, &mut states);
                let strip = |all: u32, state: &mut u32| (*state -= STOPPED, all | (*state + 1)).1;
                if states.iter_mut().fold(0, strip) >= STOPPED {
                    escaped.extend((0..n_rows).filter(|&row| states[row] == ESCAPE - STOPPED));
                    escaped.iter().for_each(|&row| states[row] = 0);
                }
                fill(&states, out);
                space.states = states;
            }
            for row in escaped {
                job.check()?;
                let outcome = self.tree.walk(|feature| self.cell(feature, first_row + row, unseen), |_, _, _| {})?;
                write(&outcome, &mut out[row * width..][..width]);
            }
            Ok(())
        };
        let steps_per_row = if is_plain { 32.0 } else { self.tree.layout().mean_depth };
        job.run(self.n_rows * (1 + steps_per_row as usize / 4), || {
            let n_tasks = job::threads() * 4;
            let rows_per_task = if n_tasks == 4 { self.n_rows } else { self.n_rows.div_ceil(n_tasks) }.max(1);
            let reports = job::try_map(out.chunks_mut(rows_per_task * width).enumerate(), |(task, out)| {
                let (mut space, mut unseen) = (Workspace::default(), Unseen::default());
                for (block, out) in out.chunks_mut(BLOCK * width).enumerate() {
                    score_block(&mut space, task * rows_per_task + block * BLOCK, out, &mut unseen)?;
                }
                Ok(unseen)
            })?;
            let mut unseen = Unseen::default();
            reports.into_iter().for_each(|report| unseen.append(report, 0));
            Ok(unseen)
        })
    }

    /// Writes the final state of the rows from `first_row` on, in runs that cross no chunk's end.
    fn walk_block(&self, space: &mut Workspace, readers: &Readers<'s>, mut first_row: usize, mut states: &mut [u32]) {
        let (tree, layout) = (self.tree, self.tree.layout());
        if layout.start >= STOPPED {
            return states.fill(layout.start);
        }
        // That kernel compares numbers as they stand.
        let has_markers =
            tree.used_features().iter().any(|&used| tree.features()[used].numeric_markers().next().is_some());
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
                let slots = readers.get_or_init(|| {
                    self.columns
                        .iter()
                        .map(|column| column.chunks().iter().map(|_| OnceLock::new()).collect())
                        .collect()
                });
                let reader = |(slot, &(chunk, offset)): (usize, &(&'s crate::Chunk<'s>, usize))| {
                    let fresh = || Reader::new(&tree.features()[tree.used_features()[slot]], chunk);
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

fn copy_rows<const WIDTH: usize>(outputs: &[f64], stops: &[u32], out: &mut [f64]) {
    let outputs = outputs.as_chunks::<WIDTH>().0;
    out.as_chunks_mut::<WIDTH>().0.iter_mut().zip(stops).for_each(|(out, &node)| *out = outputs[node as usize]);
}

/// Scoring on all cores into new vectors. An unseen category takes its usual route in silence;
/// [`Scorer`] reports them.
impl Tree {
    /// The label, or in regression the value, of each row.
    pub fn predict(&self, table: &Table<'_>) -> Result<Vec<Value<'_>>> {
        Ok(match self.classes() {
            Some(classes) => {
                self.predict_index(table)?.into_iter().map(|class| classes[class as usize].as_ref()).collect()
            }
            None => self.predict_proba(table)?.into_iter().map(Value::Float).collect(),
        })
    }

    /// The position in [`Tree::classes`] of each row's label.
    pub fn predict_index(&self, table: &Table<'_>) -> Result<Vec<u32>> {
        let (positions, mut out) = (Vec::from_iter(0..self.n_outputs() as u32), vec![0; table.n_rows()]);
        Scorer::new(self, table)?.labels_into(&positions, &mut out, &Job::new())?;
        Ok(out)
    }

    /// Row by row, the probability of each class, or in regression the one value.
    pub fn predict_proba(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        let mut out = vec![0.0; table.n_rows() * self.n_outputs()];
        Scorer::new(self, table)?.outputs_into(&mut out, &Job::new())?;
        Ok(out)
    }

    /// The id of the node where each row stops or is first blended.
    pub fn apply(&self, table: &Table<'_>) -> Result<Vec<u32>> {
        let mut out = vec![0; table.n_rows()];
        Scorer::new(self, table)?.nodes_into(&mut out, &Job::new())?;
        Ok(out)
    }
}
