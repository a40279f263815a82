//! The loss of an estimate on rows that a tree was not grown on.

use std::convert::Infallible;

use crate::encode::Target;
use crate::grow::{Growth, Spread, Summary, add_to_class};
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
        if let Some(spread) = self.spread {
            return spread.squared_error + self.weight() * (estimate[0] - spread.mean).powi(2);
        }
        let hits: f64 = self.counts.iter().map(|&(class, weight)| weight * estimate[class as usize]).sum();
        self.weight() * (1.0 + estimate.iter().map(|share| share * share).sum::<f64>()) - 2.0 * hits
    }

    /// The weight of the rows that `estimate` labels wrongly, or their squared error.
    pub(crate) fn error(&self, estimate: &[f64]) -> f64 {
        if self.spread.is_some() {
            return self.squared_loss(estimate);
        }
        let label = most_probable(estimate.iter().copied()) as u32;
        self.counts.iter().filter(|&&(class, _)| class != label).map(|(_, weight)| weight).sum()
    }
}

/// The share of wrong labels, or the root mean squared error, from a sum of [`Summary::error`].
pub(crate) fn mean_error(total: f64, weight: f64, is_regression: bool) -> f64 {
    if is_regression { (total / weight).sqrt() } else { total / weight }
}

/// Describes rows, each given with its weight.
pub(crate) fn summarize(target: &Target, rows: &[(u32, f64)]) -> Summary {
    let mut summary = Summary::default();
    match target {
        Target::Classes(codes) => {
            rows.iter().for_each(|&(row, weight)| add_to_class(&mut summary.counts, codes.get(row as usize) as u32, weight));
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
    map: impl Fn(&Summary, &[f64]) -> T + Sync,
) -> Result<Vec<T>> {
    let Growth { data, rules, rows, job, .. } = *growth;
    let parts = job::try_map((0..rows.positions.len()).step_by(SCORED_ROWS), |first| {
        let mut output = vec![0.0; data.schema.n_outputs()];
        let score = |(row, _, weight): (usize, f64, f64)| {
            job.check()?;
            output.fill(0.0);
            let cell = |feature: usize| Ok::<_, Infallible>(data.candidate(feature).cell(row));
            let Ok(()) = nodes.walk(0, rules.missing, cell, |node, share, route| {
                if route == Route::Stop {
                    nodes.add_output(node, share, &mut output);
                }
            });
            let weighted = [(row as u32, weight * growth.class_factor(row))];
            Ok(map(&summarize(&data.target, &weighted), &output))
        };
        rows.iter(data).skip(first).take(SCORED_ROWS).map(score).collect::<Result<Vec<T>>>()
    })?;
    Ok(parts.into_iter().flatten().collect())
}
