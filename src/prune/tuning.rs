//! Chooses a tree's size, and for `auto` its smoothing, on rows held back from growing.
//!
//! Each fold grows one full tree. One pass of the held-back rows down it then gives the loss at
//! every price of a leaf and every strength of smoothing together. The loss is the Brier score,
//! or the squared error: both reward honest probabilities and not only right labels.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::cost_complexity::breaking_prices;
use crate::encode::Target;
use crate::grow::{Growth, Rows};
use crate::tree::{Estimate, Nodes, Route, most_probable};
use crate::validate::Folds;
use crate::{Result, job};

const FOLDS: usize = 5;
/// Folds are grown until they have held back this many rows, which are enough to choose by.
const ENOUGH_ROWS: usize = 8000;
/// Held-back rows are followed on another thread from a node with this many training rows.
const MIN_TASK_ROWS: f64 = 2000.0;
/// Strengths of smoothing: the evidence at which a node's estimate is half its parent's.
const STRENGTHS: [f64; 9] = [0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
/// Prices rise by a quarter of a doubling, from 2^-48 units.
const STEPS_PER_DOUBLING: f64 = 4.0;
const LOWEST_DOUBLING: f64 = -48.0;
const N_PRICES: usize = 4 * 108;
/// `auto` takes the smallest tree whose loss is within this share of the best...
const TOLERATED_LOSS: f64 = 0.02;
/// ...and that gives up at most this share of what the best tree gains over a single leaf.
const TOLERATED_SKILL: f64 = 0.1;

/// Squared error and wrong labels, for each strength of smoothing.
#[derive(Clone, Copy, Default)]
struct Losses([[f64; 2]; STRENGTHS.len()]);

impl Losses {
    fn add(&mut self, other: &Self, sign: f64) {
        self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()).for_each(|(sum, loss)| *sum += sign * loss);
    }
}

/// A node's own estimate, drawn towards its parent's smoothed one unless the evidence for it far
/// exceeds `strength`. For classes that is the likelihood-ratio statistic against the parent's
/// estimate, so a few rows that differ sharply count for more than many that differ a little.
/// For values it is half the rows.
fn smooth(nodes: &Nodes, node: usize, strength: f64, parent: &[f64], out: &mut [f64]) {
    let evidence = || {
        let weight = nodes.weight(node);
        let term =
            |(class, count): (u32, f64)| count / weight * libm::log(count / weight / parent[class as usize].max(1e-9));
        nodes.rows(node)
            * if nodes.estimates.is_empty() { 2.0 * nodes.counts(node).map(term).sum::<f64>().max(0.0) } else { 0.5 }
    };
    let inherited = if node == 0 || strength == 0.0 { 0.0 } else { strength / (evidence() + strength) };
    out.iter_mut().zip(parent).for_each(|(out, parent)| *out = inherited * parent);
    nodes.add_output(node, 1.0 - inherited, out);
}

/// The same tree with smoothed estimates.
fn smoothed(mut nodes: Nodes, strength: f64, width: usize) -> Nodes {
    if strength > 0.0 && nodes.len() * width <= crate::limits::MAX_COUNT_CELLS {
        let mut estimates = vec![0.0; nodes.len() * width];
        nodes.add_output(0, 1.0, &mut estimates[..width]);
        for node in 0..nodes.len() {
            for child in nodes.children(node) {
                let (before, after) = estimates.split_at_mut(child * width);
                smooth(&nodes, child, strength, &before[node * width..][..width], &mut after[..width]);
            }
        }
        nodes.estimates = estimates;
    }
    nodes
}

/// The held-back rows that reach a node: the weight of each class, or else their weight and the
/// first two moments of their deviations from the node's own mean.
pub(crate) type HeldBack = Vec<f64>;

/// The losses at every price, summed over folds.
pub(crate) struct Curves {
    is_auto: bool,
    /// The gain that stands for a price of 1.
    unit: f64,
    /// The loss of a single leaf, then the change from the splits that break at each price.
    root: Losses,
    changes: BTreeMap<usize, Losses>,
    weight: f64,
}

impl Curves {
    /// `unit` is a gain of ordinary size: a bit for classes, and about the variance for values.
    pub(crate) fn new(unit: f64, is_auto: bool) -> Self {
        let unit = if unit > 0.0 { unit } else { 1.0 };
        Self { is_auto, unit, root: Losses::default(), changes: BTreeMap::new(), weight: 0.0 }
    }

    fn merge(&mut self, other: &Self) {
        self.root.add(&other.root, 1.0);
        other.changes.iter().for_each(|(&step, change)| self.changes.entry(step).or_default().add(change, 1.0));
        self.weight += other.weight;
    }

    /// For each node, the highest step of price at which it is an inner node, if there is one.
    fn steps(&self, nodes: &Nodes) -> Vec<Option<usize>> {
        let gain = |node: usize| nodes.split(node).map_or(0.0, |split| (split.gain - split.price) * nodes.weight(node));
        let step = |price: f64| {
            let step = (libm::log2(price / self.unit) - LOWEST_DOUBLING) * STEPS_PER_DOUBLING;
            (step >= 0.0).then(|| (step as usize).min(N_PRICES - 1))
        };
        breaking_prices(nodes, gain).into_iter().map(step).collect()
    }

    fn strengths(&self) -> &'static [f64] {
        &STRENGTHS[..if self.is_auto { STRENGTHS.len() } else { 1 }]
    }

    /// The losses of `held` under each of `estimates`, which lie side by side.
    fn losses(nodes: &Nodes, node: usize, held: &[f64], estimates: &[f64], width: usize) -> Losses {
        let mut losses = Losses::default();
        for (loss, estimate) in losses.0.iter_mut().zip(estimates.chunks_exact(width)) {
            *loss = if let [mean] = nodes.estimate(node) {
                let shift = estimate[0] - mean;
                [held[2] - 2.0 * shift * held[1] + shift * shift * held[0], 0.0]
            } else {
                let weight: f64 = held.iter().sum();
                let (squares, hits) =
                    estimate.iter().zip(held).fold((0.0, 0.0), |(s, h), (p, count)| (s + p * p, h + p * count));
                [weight * (1.0 + squares) - 2.0 * hits, weight - held[most_probable(estimate.iter().copied())]]
            };
        }
        losses
    }

    /// Adds one fold's tree. `rows` stands for the held-back rows at the root; `describe` sums
    /// them at a node, and `deal` divides them into those that stop and those of each child.
    pub(crate) fn add_fold<R: Send>(
        &mut self,
        nodes: &Nodes,
        width: usize,
        rows: R,
        describe: impl Fn(usize, &R) -> HeldBack + Sync,
        deal: impl Fn(usize, R) -> Result<(Option<R>, Vec<Option<R>>)> + Sync,
    ) -> Result<()> {
        let (steps, strengths) = (self.steps(nodes), self.strengths());
        let held = describe(0, &rows);
        self.weight += if nodes.estimates.is_empty() { held.iter().sum() } else { held[0] };
        // A visit has a node, its rows, and its parent's estimates and step.
        let root = (0, rows, Arc::new(vec![0.0; strengths.len() * width]), None::<usize>);
        // Tasks depend on the tree alone and are merged in order, so that sums have one order.
        let (task_rows, parts) = ((nodes.rows(0) / 256.0).max(MIN_TASK_ROWS), Mutex::new(BTreeMap::new()));
        job::spread(root, |first, hand_over| {
            let (number, mut pending, mut part) = (first.0, vec![first], Self::new(self.unit, self.is_auto));
            let mut visit_all = || {
                while let Some((node, rows, inherited, parent_step)) = pending.pop() {
                    let mut estimates = vec![0.0; inherited.len()];
                    for ((out, parent), &strength) in
                        estimates.chunks_exact_mut(width).zip(inherited.chunks_exact(width)).zip(strengths)
                    {
                        smooth(nodes, node, strength, parent, out);
                    }
                    let losses = |rows: &R| Self::losses(nodes, node, &describe(node, rows), &estimates, width);
                    let as_leaf = losses(&rows);
                    parent_step.map_or(&mut part.root, |step| part.changes.entry(step).or_default()).add(&as_leaf, 1.0);
                    let Some(step) = steps[node] else { continue };
                    let (change, (stopped, dealt)) = (part.changes.entry(step).or_default(), deal(node, rows)?);
                    change.add(&as_leaf, -1.0);
                    stopped.iter().for_each(|stopped| change.add(&losses(stopped), 1.0));
                    let estimates = Arc::new(estimates);
                    for (child, rows) in nodes.children(node).zip(dealt) {
                        let Some(visit) = rows.map(|rows| (child, rows, estimates.clone(), Some(step))) else {
                            continue;
                        };
                        if (task_rows..=nodes.rows(node) / 2.0).contains(&nodes.rows(child)) {
                            hand_over(visit);
                        } else {
                            pending.push(visit);
                        }
                    }
                }
                Ok(())
            };
            let result: Result<()> = visit_all();
            parts.lock().expect("no task panics while it holds the lock").insert(number, result.map(|()| part));
        });
        let parts = parts.into_inner().expect("no task panics while it holds the lock");
        parts.into_values().try_for_each(|part| part.map(|part| self.merge(&part)))
    }

    /// Cuts and smooths `full` as the folds advise.
    pub(crate) fn apply(&self, full: &Nodes, width: usize, n_folds: usize) -> (Nodes, Estimate) {
        // From a single leaf to the whole tree: the least step kept, the strength, and the losses.
        let (mut total, mut options) = (self.root, Vec::<(usize, f64, [f64; 2])>::with_capacity(N_PRICES + 1));
        for least_step in (0..=N_PRICES).rev() {
            match (self.changes.get(&least_step), options.last()) {
                (None, Some(&(_, strength, losses))) => {
                    options.push((least_step, strength, losses));
                    continue;
                }
                (change, _) => change.into_iter().for_each(|change| total.add(change, 1.0)),
            }
            let by_strength =
                self.strengths().iter().zip(total.0).map(|(&strength, losses)| (least_step, strength, losses));
            options.extend(by_strength.min_by(|a, b| a.2[0].total_cmp(&b.2[0])));
        }
        let (baseline, best) = (self.root.0[0], options.iter().map(|option| option.2[0]).fold(f64::INFINITY, f64::min));
        let tolerated =
            if self.is_auto { (TOLERATED_LOSS * best).min(TOLERATED_SKILL * (baseline[0] - best)) } else { 0.0 };
        let chosen =
            options.iter().position(|option| option.2[0] <= best + tolerated.max(1e-12 * baseline[0])).unwrap_or(0);
        // Where a range of prices gives the folds the same trees, the middle is the safest.
        let n_alike = options[chosen..].iter().take_while(|option| option.2 == options[chosen].2).count();
        let (least_step, strength, losses) = options[chosen + if chosen == 0 { 0 } else { (n_alike / 2).min(8) }];
        let steps = self.steps(full);
        let nodes = smoothed(full.cut(|node| steps[node].is_none_or(|step| step < least_step)), strength, width);
        let error = |[squared, wrong]: [f64; 2]| match full.estimates.is_empty() {
            true => (wrong / self.weight).clamp(0.0, 1.0),
            false => (squared.max(0.0) / self.weight).sqrt(),
        };
        (nodes, Estimate { error: error(losses), baseline: error(baseline), folds: n_folds as u32 })
    }
}

/// Adds to `curves` the losses of `nodes` on `rows`.
fn hold_back(growth: &Growth<'_>, nodes: &Nodes, rows: &Rows, curves: &mut Curves) -> Result<()> {
    let (data, width) = (growth.data, growth.data.schema.n_outputs());
    let describe = |node: usize, rows: &Vec<(u32, f64)>| match &data.target {
        Target::Classes(codes) => {
            let mut held = vec![0.0; width];
            rows.iter().for_each(|&(row, weight)| held[codes.get(row as usize)] += weight);
            held
        }
        Target::Values(values) => {
            let mean = nodes.estimate(node)[0];
            let add = |[w, s, q]: [f64; 3], &(row, weight): &(u32, f64)| {
                let deviation = values[row as usize] - mean;
                [w + weight, s + weight * deviation, q + weight * deviation * deviation]
            };
            rows.iter().fold([0.0; 3], add).into()
        }
    };
    let deal = |node: usize, rows: Vec<(u32, f64)>| {
        growth.job.check()?;
        let candidate = data.candidate(nodes.split(node).map_or(0, |split| split.feature));
        let (mut stopped, mut dealt) = (Vec::new(), vec![Vec::new(); nodes.children(node).len()]);
        let route = candidate.by_row(rows.len(), |cell| nodes.route(node, cell, growth.rules.missing));
        for (row, weight) in rows {
            match route(row as usize) {
                Route::Branch(branch) => dealt[branch].push((row, weight)),
                Route::Stop => stopped.push((row, weight)),
                Route::Blend => dealt
                    .iter_mut()
                    .zip(nodes.shares(node))
                    .for_each(|(rows, (_, share))| rows.push((row, weight * share))),
            }
        }
        let some = |rows: Vec<_>| (!rows.is_empty()).then_some(rows);
        Ok((some(stopped), dealt.into_iter().map(some).collect()))
    };
    let weighted = rows.iter(data).map(|(row, _, weight)| (row as u32, weight * growth.class_factor(row)));
    curves.add_fold(nodes, width, weighted.collect(), describe, deal)
}

/// The number of folds that are grown for `n_rows` rows, of five.
pub(crate) fn folds_grown(n_rows: usize) -> usize {
    (ENOUGH_ROWS * FOLDS).div_ceil(n_rows.max(1)).min(FOLDS)
}

/// Grows a tree, and cuts it to the size that does best on held-back rows.
pub(crate) fn grow_tuned(growth: &Growth<'_>) -> Result<(Nodes, Option<Estimate>)> {
    let rows = growth.rows_with_weight();
    let size = rows.size(growth.data);
    if size < 2.0 {
        return Ok((growth.grow()?, None));
    }
    let n_folds = folds_grown(rows.positions.len()).min(size as usize);
    let unit = match &growth.data.target {
        Target::Classes(_) => 1.0,
        Target::Values(values) => {
            let (first, rest) =
                (values[rows.positions[0] as usize], rows.positions.iter().map(|&row| values[row as usize]));
            rest.map(|value| (value - first) * (value - first)).sum::<f64>() / rows.positions.len() as f64
        }
    };
    let fold_curves = |folds: &Folds<'_>, fold: usize| {
        let ([train, test], mut part) = (folds.split(fold), Curves::new(unit, growth.rules.priced));
        hold_back(growth, &Growth { rows: &train, ..*growth }.grow()?, &test, &mut part)?;
        Ok(part)
    };
    let all_curves = || {
        let folds = Folds::deal(growth.data, &rows, FOLDS, growth.rules.seed);
        job::try_map(0..n_folds, |fold| fold_curves(&folds, fold))
    };
    let (parts, full) = job::join(all_curves, || growth.grow());
    let (full, parts, mut curves) = (full?, parts?, Curves::new(unit, growth.rules.priced));
    parts.iter().for_each(|part| curves.merge(part));
    let (nodes, estimate) = curves.apply(&full, growth.data.schema.n_outputs(), n_folds);
    Ok((nodes, Some(estimate)))
}
