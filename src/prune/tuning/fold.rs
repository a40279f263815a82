//! One fold's tree, and how it does on the rows that were held back from it.

use super::curves::{Choice, Curves, Grid, Step};
use super::verdict::{Saving, Trial, lead, training_error, training_gain};
use crate::encode::Rows;
use crate::grow::Growth;
use crate::prune::held_back::{Output, Saver, map_outputs, send_down, wild_limit};
use crate::tree::Nodes;
use crate::{Result, job};

/// This many held-back rows may be wild, and one more in a hundred.
const MAX_WILD_ROWS: usize = 4;

/// A lead of this many standard errors needs no second look.
const CLEAR_LEAD: f64 = 5.0;

pub(super) struct Fold {
    nodes: Nodes,
    steps: Vec<Step>,
    held_back: Rows,
    /// The indexes, in order, of the held-back rows that take no part in choosing.
    pub(super) wild: Vec<usize>,
    pub(super) curves: Curves,
}

/// The indexes of the growth's rows on which `nodes` err wildly.
fn wild_rows(growth: &Growth<'_>, nodes: &Nodes) -> Result<Vec<usize>> {
    let losses = map_outputs(growth, nodes, |row, output| output.loss(row) / row.weight())?;
    let limit = wild_limit(losses.clone(), MAX_WILD_ROWS + losses.len() / 100);
    Ok((0..losses.len()).filter(|&index| losses[index] > limit).collect())
}

impl Fold {
    pub(super) fn grow(growth: &Growth<'_>, grid: &Grid, [trained, held_back]: [Rows; 2]) -> Result<Self> {
        let nodes = grid.trimmed(&Growth { rows: &trained, ..*growth }.grow()?);

        let may_be_wild = grid.is_careful && !grid.statistics.has_bounded_loss();
        let wild = if may_be_wild { wild_rows(&Growth { rows: &held_back, ..*growth }, &nodes)? } else { Vec::new() };
        let mut fold = Self { steps: grid.steps(&nodes), nodes, held_back, wild, curves: Curves::default() };
        fold.curves = fold.find_curves(growth, grid)?;
        Ok(fold)
    }

    fn is_tame(&self, index: usize) -> bool {
        self.wild.binary_search(&index).is_err()
    }

    /// The held-back rows that are not wild, each with its weight.
    fn tame_rows(&self, growth: &Growth<'_>) -> Vec<(u32, f64)> {
        let rows = self.held_back.iter(growth.data).enumerate().filter(|&(index, _)| self.is_tame(index));
        rows.map(|(_, (row, _, weight))| (row as u32, weight * growth.class_factor(row))).collect()
    }

    fn find_curves(&self, growth: &Growth<'_>, grid: &Grid) -> Result<Curves> {
        let (data, nodes) = (growth.data, &self.nodes);
        let divide = |node: usize, rows: Vec<(u32, f64)>| {
            growth.job.check()?;
            let column = data.column(nodes.split(node).map_or(0, |split| split.feature));
            let route = column.by_row(rows.len(), |cell| nodes.route(node, cell, growth.settings.missing));
            let (stopped, of_children) = send_down(nodes, node, rows, |row| Ok(route(row)))?;
            let some = |rows: Vec<_>| (!rows.is_empty()).then_some(rows);
            Ok((some(stopped), of_children.into_iter().map(some).collect()))
        };
        Curves::of_fold(
            grid,
            nodes,
            &self.steps,
            self.tame_rows(growth),
            |rows: &Vec<_>| grid.statistics.describe(&data.target, rows),
            divide,
        )
    }

    /// Scores the tree at `choice`. With the trial comes each row's saving over one leaf, or over a `rival` estimate.
    fn try_out(
        &self,
        growth: &Growth<'_>,
        grid: &Grid,
        choice: Choice,
        rival: Option<&[f64]>,
        saving: Saver,
    ) -> Result<(Trial, Vec<f64>)> {
        let nodes = grid.apply(&self.nodes, &self.steps, choice);
        let root = nodes.output(0, grid.width);
        let [rival, root] =
            [rival.unwrap_or(&root).to_vec(), root].map(|estimate| Output::new(grid.statistics, estimate));
        let rows = map_outputs(&Growth { rows: &self.held_back, ..*growth }, &nodes, |row, output| {
            [row.weight(), output.error(row), root.error(row), saving(output, &rival, row)]
        })?;
        let [weight, error, baseline] = [0, 1, 2].map(|part| rows.iter().map(|row| row[part]).sum());
        Ok((
            Trial { weight, error, baseline, gain: training_gain(&nodes), training_error: training_error(&nodes) },
            rows.into_iter().map(|row| row[3]).collect(),
        ))
    }
}

/// Sums the `losses` that the folds' trees save by row, group or set of copies, however many rounds held them back.
fn savings(growth: &Growth<'_>, folds: &[Fold], losses: &[Vec<f64>], with_wild: bool) -> Vec<Saving> {
    let data = growth.data;
    let (mut places, mut savings) = (vec![u32::MAX; data.encoded.n_rows], Vec::<Saving>::new());
    for (fold, losses) in folds.iter().zip(losses) {
        let rows = fold.held_back.iter(data).enumerate().filter(|&(index, _)| with_wild || fold.is_tame(index));
        for (index, (row, size, weight)) in rows {
            let place = &mut places[data.links.units.get(row).map_or(row, |&unit| unit as usize)];
            if *place == u32::MAX {
                *place = savings.len() as u32;
                savings.push(Saving::default());
            }
            let saving = &mut savings[*place as usize];
            saving.loss += losses[index];
            saving.weight += weight * growth.class_factor(row);
            saving.n_parts =
                if data.counts_are_separate() { (saving.n_parts + size).min(data.weights.copies(row)) } else { 1.0 };
        }
    }
    savings
}

/// Scores the folds' trees at `choice`, and gives their best lead over one leaf: by either loss, and
/// with or without wild rows.
pub(super) fn try_out(growth: &Growth<'_>, grid: &Grid, folds: &[Fold], choice: Choice) -> Result<(Vec<Trial>, f64)> {
    let try_all = |rival: Option<&[f64]>, saving: Saver| -> Result<(Vec<Trial>, f64)> {
        let tried = job::try_map(folds, |fold| fold.try_out(growth, grid, choice, rival, saving))?;
        let (trials, losses): (Vec<Trial>, Vec<Vec<f64>>) = tried.into_iter().unzip();
        Ok((trials, lead(&savings(growth, folds, &losses, rival.is_none()))))
    };
    let (trials, mut lead) = try_all(None, Output::saving)?;
    if lead < CLEAR_LEAD && grid.statistics.has_bounded_loss() {
        lead = lead.max(try_all(None, Output::log_saving)?.1);
    }
    if folds.iter().all(|fold| fold.wild.is_empty()) {
        return Ok((trials, lead));
    }
    // A tree earns nothing merely by keeping a wild value out of the other rows' mean.
    let tame: Vec<_> = folds.iter().flat_map(|fold| fold.tame_rows(growth)).collect();
    let tame = grid.statistics.describe(&growth.data.target, &tame);
    Ok((trials, lead.max(try_all(Some(grid.statistics.leaf_value(&tame)), Output::saving)?.1)))
}
