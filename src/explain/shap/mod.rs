//! Exact path-dependent TreeSHAP, for every kind of split.
//!
//! A coalition's worth is the tree's output when its columns route the row and all others blend
//! it. One leaf's part in that is a product over the columns on its path: of `follows`, the share
//! of the row that the column's tests let through, if the column is in the coalition, and of
//! `cover`, the share of the training weight that they let through, if not. With
//! `factor(t) = cover + t * (follows - cover)`, a column's Shapley value in such a game is
//!
//! ```text
//! output * integral from 0 to 1 of (follows - cover) / factor(t) * product of all factors(t) dt
//! ```
//!
//! The integrand is a polynomial, so a few quadrature points give it exactly. Products are carried
//! down the tree and sums up it, so a row costs O(nodes * points), where the usual algorithm
//! costs O(leaves * depth^2). Every row visits every node, so rows go in lanes that vectorise.

mod quadrature;
mod traversal;
mod walk;

use self::traversal::Traversal;
use self::walk::{ColumnLanes, LANES, Lanes, Walker};
use crate::model::Trees;
use crate::{Cell, Column, Error, Job, Model, Node, Result, Scorer, Table, Unseen, job};

/// One call's model and rows.
struct Batch<'b> {
    model: &'b Model,
    traversal: Traversal<'b>,
    scorer: Scorer<'b>,
    /// For each used feature, its column if that holds nothing but positions on the right scale.
    plain_columns: Vec<Option<&'b Column<'b>>>,
}

impl<'b> Batch<'b> {
    fn new(model: &'b Model, table: &'b Table<'b>) -> Result<Self> {
        let if_plain = |(column, &feature): (&'b Column<'b>, &usize)| {
            model.features()[feature].scale().filter(|&scale| column.scale() == Some(scale)).and(Some(column))
        };
        let plain_columns = model.bind(table)?.into_iter().zip(model.used_features()).map(if_plain).collect();
        let Trees::Single(tree) = &model.trees;
        Ok(Self {
            model,
            traversal: Traversal::new(Node::root(model, tree)),
            scorer: Scorer::new(model, table)?,
            plain_columns,
        })
    }

    fn read(&self, first_row: usize, n_rows: usize, cells: &mut [ColumnLanes], unseen: &mut Unseen) -> Result<()> {
        for ((cells, &feature), plain) in cells.iter_mut().zip(self.model.used_features()).zip(&self.plain_columns) {
            if let Some(column) = plain {
                column.read_ordered(first_row, &mut cells.numbers.0[..n_rows]);
                continue;
            }
            for lane in 0..n_rows {
                match (self.scorer.cell(feature, first_row + lane, unseen)?, &mut cells.categories) {
                    (cell, Some(categories)) => categories[lane] = cell,
                    (Cell::Number(number), None) => cells.numbers.0[lane] = number,
                    (_, None) => cells.numbers.0[lane] = f64::NAN,
                }
            }
        }
        Ok(())
    }

    /// Writes the values of the rows from `first_row` on, as many as `out` has room for.
    fn fill(&self, first_row: usize, out: &mut [f64], job: &Job<'_>) -> Result<Unseen> {
        let (features, used) = (self.model.features(), self.model.used_features());
        let (n_outputs, n_tracked) = (self.model.n_outputs(), self.traversal.n_tracked);
        let (width, mut walker, mut unseen) =
            (features.len() * n_outputs, Walker::new(&self.traversal, used.len()), Unseen::default());
        let blank = |&feature: &usize| ColumnLanes {
            numbers: Lanes::ZERO,
            categories: features[feature].scale().is_none().then_some([Cell::Missing; LANES]),
        };
        let mut cells: Vec<_> = used.iter().map(blank).collect();
        for (block, out) in out.chunks_mut(LANES * width).enumerate() {
            self.read(first_row + block * LANES, out.len() / width, &mut cells, &mut unseen)?;
            walker.walk(&cells, job)?;
            out.fill(0.0);
            for (values, &feature) in walker.values.chunks(n_tracked.max(1)).zip(used) {
                let mut rest = Lanes::ZERO;
                values.iter().for_each(|value| rest.0.iter_mut().zip(&value.0).for_each(|(rest, part)| *rest -= part));
                for (output, value) in values.iter().chain([&rest]).take(n_outputs).enumerate() {
                    let slots = out[feature * n_outputs + output..].iter_mut().step_by(width);
                    slots.zip(&value.0).for_each(|(slot, value)| *slot = *value);
                }
            }
        }
        Ok(unseen)
    }
}

pub(super) fn base_values(model: &Model) -> Vec<f64> {
    let Trees::Single(tree) = &model.trees;
    let (mut base, mut pending) = (vec![0.0; model.n_outputs()], vec![(Node::root(model, tree), 1.0)]);
    while let Some((node, cover)) = pending.pop() {
        pending.extend(node.shares().map(|(child, share)| (child, cover * share)));
        if node.is_leaf() {
            tree.nodes.add_output(node.id(), cover, &mut base);
        }
    }
    base
}

pub(super) fn values_into(model: &Model, table: &Table<'_>, out: &mut [f64], job: &Job<'_>) -> Result<Unseen> {
    let (n_rows, width) = (table.n_rows(), model.features().len() * model.n_outputs());
    if Some(out.len()) != n_rows.checked_mul(width) {
        return Err(Error::Options(format!("the output needs {width} slots for each of {n_rows} rows")));
    }
    let reports = job.run(n_rows.max(1).saturating_mul(model.n_nodes()), || {
        let batch = Batch::new(model, table)?;
        let task_rows = n_rows.div_ceil(job::threads() * 4).next_multiple_of(LANES);
        let tasks = out.chunks_mut((task_rows * width).max(1)).enumerate();
        job::try_map(tasks, |(task, out)| batch.fill(task * task_rows, out, job))
    })?;
    Ok(Unseen::joined(reports))
}
