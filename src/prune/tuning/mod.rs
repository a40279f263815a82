//! Chooses a tree's size, and for `auto` its smoothing, on rows held back from growing.
//!
//! Each fold grows one full tree, and `curves` finds the size that does best over all of them.
//! The folds' trees of that size are then scored row by row, for the `verdict`.

pub(crate) mod batches;
pub(crate) mod curves;
mod fold;
mod rounds;
pub(crate) mod verdict;

use self::curves::{Curves, Grid};
use self::fold::{Fold, try_out};
use self::rounds::{FOLDS, LaterRounds, max_rounds, rounds_of_folds};
use self::verdict::Verdict;
use crate::encode::{Folds, MIN_CHECKED_ROWS};
use crate::grow::Growth;
use crate::options::Settings;
use crate::tree::{Estimate, Nodes};
use crate::{Result, job};

/// Folds are grown until they have held back this many rows, which are enough to choose by...
const ENOUGH_ROWS: f64 = 8000.0;
/// ...and this many of the rarest class that has a row for each fold.
const ENOUGH_OF_A_CLASS: f64 = 100.0;

/// A tree whose size was chosen, with its estimate and how that was made, or why there is none.
pub(crate) struct Tuned {
    pub(crate) nodes: Nodes,
    pub(crate) estimate: Option<Estimate>,
    pub(crate) method: String,
}

impl Tuned {
    /// A tree on too few rows to hold any back.
    pub(crate) fn unchecked(nodes: Nodes) -> Self {
        let method =
            format!("none: under {MIN_CHECKED_ROWS} distinct rows are too few to check, so the tree just fits them");
        Self { nodes, estimate: None, method }
    }
}

/// How much evidence some rows are.
struct Evidence {
    /// The number of rows that are no copies, with counts written out.
    n_observations: f64,
    /// The weight of one row of evidence.
    unit_weight: f64,
    n_folds: usize,
}

impl Evidence {
    fn of(growth: &Growth<'_>) -> Self {
        let Growth { data, rows, .. } = *growth;
        let (mut weight, mut squared_weight, mut by_class) = (0.0, 0.0, vec![0.0; data.schema.n_outputs()]);
        for (row, size, row_weight) in rows.iter(data) {
            let (row_weight, together) = (row_weight * growth.class_factor(row), data.rows_per_observation(row));
            weight += row_weight;
            squared_weight += row_weight * row_weight / size * together;
            by_class[data.target.class(row)] += size / together;
        }
        let (n_observations, unit_weight) = (by_class.iter().sum::<f64>().round(), squared_weight / weight);
        let needed = |enough: f64, available: f64| (enough * FOLDS as f64 / available).ceil() as usize;
        let mut n_folds = needed(ENOUGH_ROWS, rows.positions.len() as f64);
        if !growth.settings.method.tunes_carefully {
            return Self { n_observations, unit_weight, n_folds: n_folds.min(FOLDS) };
        }
        // Many rows may be little evidence. That earns them a whole round, and no more, since it is slow.
        let rarest = by_class.into_iter().filter(|&rows| rows >= FOLDS as f64).fold(f64::INFINITY, f64::min);
        let n_effective = match &data.links {
            links if links.are_groups => 1.0,
            // One span of time may be unlike the others.
            links if !links.times.is_empty() => (weight / unit_weight).min(ENOUGH_ROWS * 2.5),
            _ => weight / unit_weight,
        };
        n_folds = n_folds.max(needed(ENOUGH_ROWS, n_effective).max(needed(ENOUGH_OF_A_CLASS, rarest)).min(FOLDS));
        let n_folds = if n_folds > FOLDS {
            n_folds.next_multiple_of(FOLDS).min(max_rounds(rows.positions.len(), data.encoded.columns.len()) * FOLDS)
        } else {
            n_folds
        };
        Self { n_observations, unit_weight, n_folds }
    }

    /// The effective number of rows, which is smaller where the rows of a group share their class.
    /// `tree` was grown on all of them.
    fn n_independent(&self, growth: &Growth<'_>, tree: &Nodes) -> f64 {
        let (data, total) = (growth.data, tree.weight(0));
        let n_effective = total / self.unit_weight;
        let Some((commonest, weight)) = tree.counts(0).max_by(|a, b| a.1.total_cmp(&b.1)) else { return n_effective };
        if !data.links.are_groups || weight >= total {
            return n_effective;
        }
        let (share, mut surpluses) = (weight / total, vec![0.0; data.links.units.len()]);
        for (row, _, weight) in growth.rows.iter(data) {
            let surplus = f64::from(data.target.class(row) == commonest as usize) - share;
            surpluses[data.links.units[row] as usize] += surplus * weight * growth.class_factor(row);
        }
        let variance: f64 = surpluses.iter().map(|surplus| (surplus / total).powi(2)).sum();
        n_effective.min(share * (1.0 - share) / variance)
    }
}

/// About how many folds are grown for `n_rows` rows.
pub(crate) fn folds_grown(n_rows: usize) -> usize {
    (ENOUGH_ROWS as usize * FOLDS).div_ceil(n_rows.max(1)).min(4 * FOLDS)
}

fn grid(growth: &Growth<'_>, evidence: &Evidence) -> Grid {
    let Growth { data, settings, rows, .. } = *growth;
    let statistics = growth.statistics();
    let unit = statistics.gain_unit_of_rows(&data.target, &rows.positions);
    // Weights keep the rows' total, so one piece of evidence counts as that many rows.
    Grid {
        statistics,
        is_careful: settings.method.tunes_carefully,
        unit,
        rows_per_observation: evidence.unit_weight,
        width: data.schema.n_outputs(),
    }
}

fn method(growth: &Growth<'_>, rounds: &[Folds<'_>], n_folds: usize) -> String {
    let (data, k) = (growth.data, rounds[0].len());
    let how = match rounds.len() {
        _ if rounds[0].are_forward() => "on later rows than those trained on".into(),
        1 if n_folds < k => "on held-back rows".into(),
        1 => format!("by {k}-fold cross-validation"),
        n_rounds => format!("by {k}-fold cross-validation, {n_rounds} times"),
    };
    verdict::describe(how, data.links.are_groups, data.weights.are_uneven() || !growth.class_factors.is_empty())
}

/// Grows the first `n_folds` folds of `rounds`.
fn grow_folds(growth: &Growth<'_>, grid: &Grid, rounds: &[Folds<'_>], n_folds: usize) -> Result<Vec<Fold>> {
    let mut folds: Vec<_> = rounds.iter().flat_map(|folds| (0..folds.len()).map(move |fold| (folds, fold))).collect();
    if rounds[0].are_forward() {
        // The latest folds say the most about what comes next.
        folds.reverse();
    }
    folds.truncate(n_folds);
    job::try_map(folds, |(folds, fold)| Fold::grow(growth, grid, folds.split(fold)))
}

/// Grows a tree, and cuts it to the size that does best on held-back rows.
pub(crate) fn grow_tuned(growth: &Growth<'_>) -> Result<Tuned> {
    let rows = growth.rows_with_weight();
    let growth = &Growth { rows: &rows, ..*growth };
    let (data, is_careful) = (growth.data, growth.settings.method.tunes_carefully);
    let evidence = Evidence::of(growth);
    if evidence.n_observations < if is_careful { MIN_CHECKED_ROWS } else { 2.0 } {
        return growth.grow().map(Tuned::unchecked);
    }
    let grid = grid(growth, &evidence);
    let grow_first_round = || {
        let rounds = rounds_of_folds(growth, evidence.n_folds);
        grow_folds(growth, &grid, &rounds[..1], evidence.n_folds).map(|grown| (rounds, grown))
    };
    let (grown, full) = job::join(grow_first_round, || growth.grow().map(|full| (grid.steps(&full), full)));
    let ((steps, full), (mut rounds, mut folds)) = (full?, grown?);

    let mut curves = Curves::default();
    folds.iter().for_each(|fold| curves.merge(&fold.curves));
    if rounds.len() > 1 {
        let plan = LaterRounds::after(&grid, &curves, &full, &steps);
        rounds.truncate(plan.max_rounds);
        let settings =
            &Settings { min_split: plan.min_split.max(growth.settings.min_split), ..growth.settings.clone() };
        let later = grow_folds(&Growth { settings, ..*growth }, &grid, &rounds[1..], usize::MAX)?;
        later.iter().for_each(|fold| curves.merge(&fold.curves));
        folds.extend(later);
    }
    let choice = curves.choose(&grid);
    let (tried, nodes) = job::join(|| try_out(growth, &grid, &folds, choice), || grid.apply(&full, &steps, choice));
    let (trials, lead) = tried?;

    let is_forward = rounds[0].are_forward();
    let is_stratified = !growth.settings.is_regression && !is_forward && !data.links.are_groups;
    let verdict = Verdict {
        trials,
        lead: if is_careful { lead } else { f64::INFINITY },
        // Trees also differ in their gains when they cover other times, or have a wild value.
        are_comparable: !is_forward && folds.iter().all(|fold| fold.wild.is_empty()),
        least_baseline: if is_stratified { verdict::error_of_majority(&nodes, evidence.unit_weight) } else { 0.0 },
        is_forward,
        has_spare_rows: evidence.n_folds < FOLDS,
        n_independent: if is_careful { evidence.n_independent(growth, &full) } else { f64::INFINITY },
        statistics: grid.statistics,
    };
    let (nodes, estimate) = verdict.pass(nodes);
    Ok(Tuned { nodes, estimate: Some(estimate), method: method(growth, &rounds, folds.len()) })
}
