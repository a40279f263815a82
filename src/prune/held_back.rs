//! The loss of an estimate on rows that a tree was not grown on.

use std::convert::Infallible;

use crate::grow::Growth;
use crate::stats::{Statistics, Summary};
use crate::tree::{Nodes, Route, most_probable};
use crate::{Result, job};

/// Rows scored in one task.
const SCORED_ROWS: usize = 1 << 13;
/// A loss is wild at this many times the largest ordinary one: an error ten times as large.
const WILD_LOSS: f64 = 100.0;

/// The loss above which rows are wild, as a mistyped value is, if at most `max_wild` of `losses` are.
/// They take no part in choosing a size, which one of them could otherwise decide.
pub(crate) fn wild_limit(mut losses: Vec<f64>, max_wild: usize) -> f64 {
    if losses.len() <= 2 * max_wild {
        return f64::INFINITY;
    }
    WILD_LOSS * *losses.select_nth_unstable_by(max_wild, |a, b| b.total_cmp(a)).1
}

pub(super) fn squares(estimate: &[f64]) -> f64 {
    estimate.iter().map(|share| share * share).sum()
}

/// An estimate, with what its losses need of all its classes. Many rows can then share that work.
pub(crate) struct Output {
    statistics: &'static dyn Statistics,
    estimate: Vec<f64>,
    label: u32,
    squares: f64,
}

impl Output {
    pub(crate) fn new(statistics: &'static dyn Statistics, estimate: Vec<f64>) -> Self {
        Self {
            statistics,
            label: most_probable(estimate.iter().copied()) as u32,
            squares: squares(&estimate),
            estimate,
        }
    }

    pub(crate) fn loss(&self, rows: &Summary) -> f64 {
        self.statistics.loss(rows, &self.estimate, self.squares)
    }

    /// The loss that this saves on `rows` over a `rival`.
    pub(crate) fn saving(&self, rival: &Self, rows: &Summary) -> f64 {
        rival.loss(rows) - self.loss(rows)
    }

    /// As [`Output::saving`], in log loss. That shows far more clearly when a rare class is found.
    pub(crate) fn log_saving(&self, rival: &Self, rows: &Summary) -> f64 {
        self.statistics.log_likelihood_ratio(rows, &self.estimate, &rival.estimate)
    }

    pub(crate) fn error(&self, rows: &Summary) -> f64 {
        self.statistics.error(rows, &self.estimate, self.label)
    }
}

/// What one output saves over another on some rows.
pub(crate) type Saver = fn(&Output, &Output, &Summary) -> f64;

/// Rows, each with its weight or size.
pub(crate) type WeightedRows = Vec<(u32, f64)>;

/// Divides the rows at an inner node into those that stop there and those of each child, as `route` says.
pub(crate) fn send_down(
    nodes: &Nodes,
    node: usize,
    rows: WeightedRows,
    route: impl Fn(usize) -> Result<Route>,
) -> Result<(WeightedRows, Vec<WeightedRows>)> {
    let (mut stopped, mut children) = (Vec::new(), vec![Vec::new(); nodes.children(node).len()]);
    for (row, weight) in rows {
        match route(row as usize)? {
            Route::Branch(branch) => children[branch].push((row, weight)),
            Route::Stop => stopped.push((row, weight)),
            Route::Blend => {
                children
                    .iter_mut()
                    .zip(nodes.shares(node))
                    .for_each(|(rows, (_, share))| rows.push((row, weight * share)));
            }
        }
    }
    Ok((stopped, children))
}

/// Maps each of the growth's rows, as a summary, together with what `nodes` predict for it.
pub(crate) fn map_outputs<T: Send>(
    growth: &Growth<'_>,
    nodes: &Nodes,
    map: impl Fn(&Summary, &Output) -> T + Sync,
) -> Result<Vec<T>> {
    let Growth { data, settings, rows, job, .. } = *growth;
    let statistics = growth.statistics();
    let output_of = |stops: &[(usize, f64)]| {
        let mut estimate = vec![0.0; data.schema.n_outputs()];
        stops.iter().for_each(|&(node, share)| nodes.add_output(node, share, &mut estimate));
        Output::new(statistics, estimate)
    };
    let parts = job::try_map((0..rows.positions.len()).step_by(SCORED_ROWS), |first| {
        // Rows that stop at one node share its output. A blended row has one of its own.
        let (mut stopped, mut stops) = (Vec::new(), Vec::new());
        let mut results: Vec<Option<T>> = Vec::new();
        for (index, (row, _, weight)) in rows.iter(data).skip(first).take(SCORED_ROWS).enumerate() {
            job.check()?;
            stops.clear();
            let cell = |feature: usize| Ok::<_, Infallible>(data.column(feature).cell(row));
            let Ok(()) = nodes.walk(0, settings.missing, cell, |node, share, route| {
                if route == Route::Stop {
                    stops.push((node, share));
                }
            });
            let weighted = (row as u32, weight * growth.class_factor(row));
            if let [(node, _)] = stops[..] {
                stopped.push((node, index, weighted));
                results.push(None);
            } else {
                results.push(Some(map(&statistics.describe(&data.target, &[weighted]), &output_of(&stops))));
            }
        }
        stopped.sort_unstable_by_key(|&(node, ..)| node);
        for run in stopped.chunk_by(|a, b| a.0 == b.0) {
            job.check()?;
            let output = output_of(&[(run[0].0, 1.0)]);
            for &(_, index, weighted) in run {
                results[index] = Some(map(&statistics.describe(&data.target, &[weighted]), &output));
            }
        }
        Ok(results)
    })?;
    Ok(parts.into_iter().flatten().flatten().collect())
}
