//! Scores a table in blocks of rows, on all cores.

use super::{Outcome, Unseen, row};
use crate::kernel::{self, ESCAPE, Kernel, STOPPED, TreeView, Walker, Workspace};
use crate::model::Trees;
use crate::tree::{Cell, TargetKind};
use crate::{Column, Error, Job, Model, Result, Table, Value, job};

/// Rows in one task.
const BLOCK: usize = kernel::MAX_ROWS;
/// Up to this many rows, preparing a kernel costs more than it saves.
const FEW_ROWS: usize = 8;

/// A model matched to a table, ready to score its rows into buffers that the caller owns.
pub struct Scorer<'s> {
    model: &'s Model,
    tree: TreeView<'s>,
    columns: Vec<&'s Column<'s>>,
    n_rows: usize,
    kernel: Option<Kernel>,
}

impl<'s> Scorer<'s> {
    /// Finds the model's columns in `table`.
    pub fn new(model: &'s Model, table: &'s Table<'s>) -> Result<Self> {
        let Trees::Single(tree) = &model.trees;
        Ok(Self { model, tree: model.view(tree), columns: model.bind(table)?, n_rows: table.n_rows(), kernel: None })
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

    /// The value of `row` in a feature; `None` unless the table has the row and the model tests the feature.
    pub fn value(&self, feature: usize, row: usize) -> Option<Value<'s>> {
        let slot = self.model.used_features().binary_search(&feature).ok()?;
        (row < self.n_rows).then(|| self.columns[slot].get(row))
    }

    /// The cell of `row` in a feature that the model tests. An unseen one is counted in `unseen`.
    pub fn cell(&self, feature: usize, row: usize, unseen: &mut Unseen) -> Result<Cell> {
        let absent = || Error::Options(format!("the model tests no feature {feature}, or the table has no row {row}"));
        let value = self.value(feature, row).ok_or_else(absent)?;
        let feature = &self.model.features()[feature];
        let cell = feature.cell(&value, row)?;
        if feature.is_unseen(cell) {
            unseen.record(&feature.name, row, &value);
        }
        Ok(cell)
    }

    /// Writes, for each row, the entry of `labels` at the position of its predicted class.
    pub fn labels_into<T: Copy + Send + Sync>(&self, labels: &[T], out: &mut [T], job: &Job<'_>) -> Result<Unseen> {
        let (model, tree) = (self.model, self.tree);
        let TargetKind::Classes(classes) = model.target() else {
            return Err(Error::Options("a regression tree has no classes; use predict".into()));
        };
        if labels.len() != classes.values().len() {
            return Err(Error::Options(format!("give a label for each of the {} classes", classes.values().len())));
        }
        let label = |class: &u32| labels[*class as usize];
        let is_worth_a_table = self.n_rows > 8 * model.n_nodes().max(FEW_ROWS);
        let by_node: Option<Vec<T>> = is_worth_a_table.then(|| tree.layout().classes.iter().map(label).collect());
        let fill = |stops: &[u32], out: &mut [T]| match (by_node.as_deref(), &tree.layout().classes[..]) {
            (Some(by_node), _) => out.iter_mut().zip(stops).for_each(|(out, &node)| *out = by_node[node as usize]),
            (None, classes) => out.iter_mut().zip(stops).for_each(|(out, &node)| *out = label(&classes[node as usize])),
        };
        self.run(out, 1, job, fill, |outcome, out| out[0] = labels[outcome.class(model)])
    }

    /// Writes, row by row, the probability of each class, or the one value in regression.
    pub fn outputs_into(&self, out: &mut [f64], job: &Job<'_>) -> Result<Unseen> {
        let (tree, width) = (self.tree, self.model.n_outputs());
        let fill = |stops: &[u32], out: &mut [f64]| match (tree.outputs(), width) {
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
        self.run(out, width, job, fill, |outcome, out| outcome.write_output(self.model, out))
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
        let walker = Walker::new(self.tree, &self.columns, self.kernel);
        let score_block =
            |(space, states): &mut (Workspace, Vec<u32>), first_row: usize, out: &mut [T], unseen: &mut Unseen| {
                job.check()?;
                let n_rows = out.len() / width;
                let mut escaped: Vec<usize> = Vec::new();
                if is_plain {
                    escaped.extend(0..n_rows);
                } else {
                    states.resize(n_rows, 0);
                    walker.walk(space, first_row, states);
                    // One pass turns states into nodes. Only an escaped row, plus 1, then has the top bit.
                    let strip = |all: u32, state: &mut u32| (*state -= STOPPED, all | (*state + 1)).1;
                    if states.iter_mut().fold(0, strip) >= STOPPED {
                        escaped.extend((0..n_rows).filter(|&row| states[row] == ESCAPE - STOPPED));
                        escaped.iter().for_each(|&row| states[row] = 0);
                    }
                    fill(states, out);
                }
                for row in escaped {
                    job.check()?;
                    let outcome =
                        row::walk(self.model, |feature| self.cell(feature, first_row + row, unseen), |_, _, _| {})?;
                    write(&outcome, &mut out[row * width..][..width]);
                }
                Ok(())
            };
        let steps_per_row = if is_plain { 32.0 } else { self.tree.layout().mean_depth };
        job.run(self.n_rows * (1 + steps_per_row as usize / 4), || {
            let n_tasks = job::threads() * 4;
            let rows_per_task = if n_tasks == 4 { self.n_rows } else { self.n_rows.div_ceil(n_tasks) }.max(1);
            let reports = job::try_map(out.chunks_mut(rows_per_task * width).enumerate(), |(task, out)| {
                let (mut space, mut unseen) = (Default::default(), Unseen::default());
                for (block, out) in out.chunks_mut(BLOCK * width).enumerate() {
                    score_block(&mut space, task * rows_per_task + block * BLOCK, out, &mut unseen)?;
                }
                Ok(unseen)
            })?;
            Ok(Unseen::joined(reports))
        })
    }
}

fn copy_rows<const WIDTH: usize>(outputs: &[f64], stops: &[u32], out: &mut [f64]) {
    let outputs = outputs.as_chunks::<WIDTH>().0;
    out.as_chunks_mut::<WIDTH>().0.iter_mut().zip(stops).for_each(|(out, &node)| *out = outputs[node as usize]);
}
