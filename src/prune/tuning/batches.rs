//! Chooses a size where held-back rows are known only as sums at each node, as on a cluster.

use super::curves::{Curves, Grid};
use super::verdict::{self, Saving, Trial, Verdict};
use crate::prune::held_back::{Output, Saver, wild_limit};
use crate::stats::Summary;
use crate::tree::{Estimate, Nodes};
use crate::{Error, Result};

/// The rows of one independent batch at each node.
type Batch = Vec<Option<Summary>>;

fn total<'b>(grid: &Grid, batches: impl Iterator<Item = &'b Batch>, n_nodes: usize) -> Batch {
    let mut total = vec![None; n_nodes];
    for batch in batches {
        total.iter_mut().zip(batch).for_each(|(sum, more)| grid.statistics.add(sum, more.as_ref()));
    }
    total
}

/// Some nodes at which all rows stop, each with its estimate.
struct Leaves(Vec<(usize, Output)>);

impl Leaves {
    /// The leaves of `nodes` if only the `kept` ones are split.
    fn of(nodes: &Nodes, grid: &Grid, kept: impl Fn(usize) -> bool) -> Self {
        let reached = (0..nodes.len()).filter(|&node| kept(node)).flat_map(|node| nodes.children(node));
        let leaves = [0].into_iter().chain(reached).filter(|&node| !kept(node));
        Self(leaves.map(|node| (node, Output::new(grid.statistics, nodes.output(node, grid.width)))).collect())
    }

    fn sum(&self, batch: &Batch, loss: impl Fn(&Output, &Summary) -> f64) -> f64 {
        self.0.iter().filter_map(|(node, estimate)| Some(loss(estimate, batch[*node].as_ref()?))).sum()
    }
}

/// Cuts and smooths `grown` as the batches advise.
pub(crate) fn tune_on_batches(grid: &Grid, grown: &Nodes, mut batches: Vec<Batch>) -> Result<(Nodes, Estimate)> {
    batches.retain(|batch| batch[0].is_some());
    if batches.is_empty() {
        return Err(Error::Data("no rows could be held back; use more groups, or id3rs.fit".into()));
    }
    let weight = |batch: &Batch| batch[0].as_ref().map_or(0.0, Summary::weight);
    let statistics = grid.statistics;
    let all_leaves = Leaves::of(grown, grid, |node| grown.split(node).is_some());
    let mean_loss = |batch: &Batch| all_leaves.sum(batch, Output::loss) / weight(batch);
    // One wild row spoils its whole batch.
    let max_wild = if grid.is_careful && !statistics.has_bounded_loss() { batches.len() / 4 } else { 0 };
    let limit = wild_limit(batches.iter().map(mean_loss).collect(), max_wild);
    let tame: Vec<&Batch> = batches.iter().filter(|batch| mean_loss(batch) <= limit).collect();

    let held_back = total(grid, tame.iter().copied(), grown.len());
    let at = |node: usize| held_back[node].as_ref();
    let root = at(0).expect("most batches are tame");
    let divide = |node: usize, _| Ok((None, grown.children(node).map(at).collect()));
    let steps = grid.steps(grown);
    let choice = Curves::of_fold(grid, grown, &steps, root, |&summary| summary.clone(), divide)?.choose(grid);

    let leaves = Leaves::of(&grid.smoothed(grown.clone(), choice), grid, |node| choice.keeps(steps[node]));
    let one_leaf = Leaves::of(grown, grid, |_| false);
    let lead_over = |rival: &Output, batches: &[&Batch], saver: Saver| {
        let saving = |batch: &&Batch| {
            let loss = leaves.sum(batch, |output, rows| saver(output, rival, rows));
            Saving { loss, weight: weight(batch), n_parts: 1.0 }
        };
        verdict::lead(&batches.iter().map(saving).collect::<Vec<_>>())
    };
    let (every_batch, root_output) = (Vec::from_iter(&batches), &one_leaf.0[0].1);
    let mut lead = lead_over(root_output, &every_batch, Output::saving).max(lead_over(
        root_output,
        &every_batch,
        Output::log_saving,
    ));
    if !grid.is_careful {
        lead = f64::INFINITY;
    } else if tame.len() < batches.len() {
        let tame_leaf = Output::new(statistics, statistics.leaf_value(root).to_vec());
        lead = lead.max(lead_over(&tame_leaf, &tame, Output::saving));
    }
    let all = total(grid, batches.iter(), grown.len());
    let [error, baseline] = [&leaves, &one_leaf].map(|leaves| leaves.sum(&all, Output::error));
    let trials = vec![Trial { weight: weight(&all), error, baseline, gain: 0.0, training_error: 0.0 }];
    let verdict = Verdict {
        trials,
        lead,
        are_comparable: false,
        least_baseline: 0.0,
        is_forward: false,
        has_spare_rows: false,
        n_independent: f64::INFINITY,
        statistics,
    };
    Ok(verdict.pass(grid.apply(grown, &steps, choice)))
}
