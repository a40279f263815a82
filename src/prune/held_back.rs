//! The loss of an estimate on rows that a tree was not grown on.

use std::convert::Infallible;

use crate::encode::Target;
use crate::grow::Growth;
use crate::stats::{Spread, Summary, add_to_class};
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

impl Summary {
    /// The rows' Brier score or squared error under `estimate`, times their weight. Both reward
    /// honest probabilities, and not only right labels.
    pub(crate) fn squared_loss(&self, estimate: &[f64]) -> f64 {
        self.squared_loss_given(estimate, squares(estimate))
    }

    fn squared_loss_given(&self, estimate: &[f64], squares: f64) -> f64 {
        if let Some(spread) = self.spread {
            return spread.squared_error + self.weight() * (estimate[0] - spread.mean).powi(2);
        }
        let hits: f64 = self.counts.iter().map(|&(class, weight)| weight * estimate[class as usize]).sum();
        self.weight() * (1.0 + squares) - 2.0 * hits
    }

    /// The weight of the rows that `estimate` labels wrongly, or their squared error.
    pub(crate) fn error(&self, estimate: &[f64]) -> f64 {
        Output::new(estimate.to_vec()).error(self)
    }
}

pub(super) fn squares(estimate: &[f64]) -> f64 {
    estimate.iter().map(|share| share * share).sum()
}

/// An estimate, with what its losses need of all its classes. Many rows can then share that work.
pub(crate) struct Output {
    estimate: Vec<f64>,
    label: u32,
    squares: f64,
}

impl Output {
    pub(crate) fn new(estimate: Vec<f64>) -> Self {
        Self { label: most_probable(estimate.iter().copied()) as u32, squares: squares(&estimate), estimate }
    }

    /// As [`Summary::squared_loss`].
    pub(crate) fn squared_loss(&self, rows: &Summary) -> f64 {
        rows.squared_loss_given(&self.estimate, self.squares)
    }

    /// As [`Summary::error`].
    pub(crate) fn error(&self, rows: &Summary) -> f64 {
        if rows.spread.is_some() {
            return self.squared_loss(rows);
        }
        rows.counts.iter().filter(|&&(class, _)| class != self.label).map(|(_, weight)| weight).sum()
    }
}

/// The share of wrong labels, or the root mean squared error, from a sum of [`Summary::error`].
pub(crate) fn mean_error(total: f64, weight: f64, is_regression: bool) -> f64 {
    if is_regression { (total / weight).sqrt() } else { total / weight + 0.0 }
}

/// Describes rows, each given with its weight.
pub(crate) fn summarize(target: &Target, rows: &[(u32, f64)]) -> Summary {
    let mut summary = Summary::default();
    match target {
        Target::Classes(codes) => {
            rows.iter()
                .for_each(|&(row, weight)| add_to_class(&mut summary.counts, codes.get(row as usize) as u32, weight));
        }
        Target::Values(values) => {
            let weighted = rows.iter().map(|&(row, weight)| (values[row as usize], weight));
            let (total, sum) = weighted.clone().fold((0.0, 0.0), |(total, sum), (x, w)| (total + w, sum + w * x));
            let squared_error = weighted.map(|(value, weight)| weight * (value - sum / total).powi(2)).sum();
            summary.counts.push((0, total));
            summary.spread = Some(Spread { mean: sum / total, squared_error, ..Spread::default() });
        }
    }
    summary
}

/// Maps each of the growth's rows, as a summary, together with what `nodes` predict for it.
pub(crate) fn map_outputs<T: Send>(
    growth: &Growth<'_>,
    nodes: &Nodes,
    map: impl Fn(&Summary, &Output) -> T + Sync,
) -> Result<Vec<T>> {
    let Growth { data, settings, rows, job, .. } = *growth;
    let output_of = |stops: &[(usize, f64)]| {
        let mut estimate = vec![0.0; data.schema.n_outputs()];
        stops.iter().for_each(|&(node, share)| nodes.add_output(node, share, &mut estimate));
        Output::new(estimate)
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
                results.push(Some(map(&summarize(&data.target, &[weighted]), &output_of(&stops))));
            }
        }
        stopped.sort_unstable_by_key(|&(node, ..)| node);
        for run in stopped.chunk_by(|a, b| a.0 == b.0) {
            job.check()?;
            let output = output_of(&[(run[0].0, 1.0)]);
            for &(_, index, weighted) in run {
                results[index] = Some(map(&summarize(&data.target, &[weighted]), &output));
            }
        }
        Ok(results)
    })?;
    Ok(parts.into_iter().flatten().flatten().collect())
}
