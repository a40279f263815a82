//! The held-back loss at every price of a leaf and every strength of smoothing, and the choice among them.
//!
//! One pass of a fold's held-back rows down its full tree gives all of them together.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::prune::cost_complexity::breaking_prices;
use crate::prune::smoothing::{Estimates, smoothed};
use crate::stats::{Statistics, Summary};
use crate::tree::Nodes;
use crate::{Result, job};

/// Held-back rows are followed on another thread from a node with this many training rows.
const MIN_TASK_ROWS: f64 = 2000.0;
/// Strengths of smoothing, in independent rows.
const STRENGTHS: [f64; 9] = [0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0];
/// Prices rise by a quarter of a doubling, from 2^-128 units: one wild value can make the unit huge.
const STEPS_PER_DOUBLING: f64 = 4.0;
const LOWEST_DOUBLING: f64 = -128.0;
const N_PRICES: usize = 4 * 188;

/// A loss for each strength of smoothing.
type Losses = [f64; STRENGTHS.len()];

fn add(sums: &mut Losses, losses: &Losses, sign: f64) {
    sums.iter_mut().zip(losses).for_each(|(sum, loss)| *sum += sign * loss);
}

/// The most by which a smaller tree's loss may exceed the `best`, where one leaf has `baseline`.
fn tolerated_loss(best: f64, baseline: f64) -> f64 {
    // Without the first cap a large effect would hide small ones. The second keeps a weak signal.
    let allowance = (0.012 * baseline).min(0.1 * best);
    allowance.min(0.08 * (baseline - best))
}

/// What all folds' curves share.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) statistics: &'static dyn Statistics,
    /// Whether estimates are smoothed, and a smaller tree is preferred at a small loss.
    pub(crate) is_careful: bool,
    /// A gain of ordinary size, which stands for a price of 1.
    pub(crate) unit: f64,
    /// How many of the rows that nodes count make one piece of evidence.
    pub(crate) rows_per_observation: f64,
    /// The number of classes; 1 in regression.
    pub(crate) width: usize,
}

/// A size and a smoothing.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    /// Splits that break at a lower step of price are cut.
    least_step: usize,
    strength: f64,
}

/// The highest step of price at which a node is an inner node, if there is one.
pub(super) type Step = Option<usize>;

impl Choice {
    /// Whether a node with this step keeps its split.
    pub(super) fn keeps(self, step: Step) -> bool {
        step.is_some_and(|step| step >= self.least_step)
    }
}

impl Grid {
    /// The step of each node.
    pub(super) fn steps(&self, nodes: &Nodes) -> Vec<Step> {
        let unit = if self.unit > 0.0 { self.unit } else { 1.0 };
        let gain = |node: usize| nodes.split(node).map_or(0.0, |split| (split.gain - split.price) * nodes.weight(node));
        let step = |price: f64| {
            let step = (price > 0.0).then(|| (libm::log2(price / unit) - LOWEST_DOUBLING) * STEPS_PER_DOUBLING)?;
            (step >= 0.0).then(|| (step as usize).min(N_PRICES - 1))
        };
        breaking_prices(nodes, gain).into_iter().map(step).collect()
    }

    fn strengths(&self) -> impl ExactSizeIterator<Item = f64> + use<'_> {
        let tried = &STRENGTHS[..if self.is_careful { STRENGTHS.len() } else { 1 }];
        tried.iter().map(|strength| strength * self.rows_per_observation)
    }

    /// A copy of `nodes` without the splits that no price keeps.
    pub(crate) fn trimmed(&self, nodes: &Nodes) -> Nodes {
        self.apply(nodes, &self.steps(nodes), Choice { least_step: 0, strength: 0.0 })
    }

    /// `nodes` smoothed as `choice` says, and not cut.
    pub(crate) fn smoothed(&self, nodes: Nodes, choice: Choice) -> Nodes {
        smoothed(self.statistics, nodes, choice.strength, self.width)
    }

    /// Cuts and smooths `nodes`, which have these `steps`.
    pub(super) fn apply(&self, nodes: &Nodes, steps: &[Step], choice: Choice) -> Nodes {
        self.smoothed(nodes.cut(|node| !choice.keeps(steps[node])), choice)
    }
}

/// The losses at every price, summed over folds.
#[derive(Default)]
pub(crate) struct Curves {
    /// The loss of a single leaf, then the change from the splits that break at each price.
    root: Losses,
    changes: BTreeMap<usize, Losses>,
}

/// Held-back rows on their way to a node.
struct Visit<R> {
    node: usize,
    rows: R,
    /// The parent's estimate at each strength.
    inherited: Arc<Estimates>,
    parent_step: Option<usize>,
}

impl Curves {
    pub(crate) fn merge(&mut self, other: &Self) {
        add(&mut self.root, &other.root, 1.0);
        other.changes.iter().for_each(|(&step, change)| add(self.changes.entry(step).or_default(), change, 1.0));
    }

    /// The curves of one fold's tree. `rows` stands for the held-back rows at the root; `describe` sums
    /// some up, and `divide` divides those at a node into those that stop and those of each child.
    pub(super) fn of_fold<R: Send>(
        grid: &Grid,
        nodes: &Nodes,
        steps: &[Step],
        rows: R,
        describe: impl Fn(&R) -> Summary + Sync,
        divide: impl Fn(usize, R) -> Result<(Option<R>, Vec<Option<R>>)> + Sync,
    ) -> Result<Self> {
        // Adds one node's losses to `curves`, and returns the visits to its children.
        let visit = |curves: &mut Self, Visit { node, rows, inherited, parent_step }: Visit<R>| {
            let held = describe(&rows);
            let estimates = Estimates::new(grid.statistics, nodes, node, &held, &inherited, grid.strengths());
            let losses = |held: Summary| {
                let mut losses = Losses::default();
                losses.iter_mut().zip(estimates.losses(grid.statistics, held)).for_each(|(slot, loss)| *slot = loss);
                losses
            };
            let as_leaf = losses(held);
            add(parent_step.map_or(&mut curves.root, |step| curves.changes.entry(step).or_default()), &as_leaf, 1.0);
            let Some(step) = steps[node] else { return Ok(Vec::new()) };
            let (change, (stopped, of_children)) = (curves.changes.entry(step).or_default(), divide(node, rows)?);
            add(change, &as_leaf, -1.0);
            stopped.iter().for_each(|stopped| add(change, &losses(describe(stopped)), 1.0));
            let inherited = Arc::new(estimates);
            let to_child = |(node, rows): (usize, Option<R>)| {
                Some(Visit { node, rows: rows?, inherited: inherited.clone(), parent_step: Some(step) })
            };
            Ok(nodes.children(node).zip(of_children).filter_map(to_child).collect::<Vec<_>>())
        };
        let inherited = Arc::default();
        // Tasks depend on the tree alone and are merged in order, so that sums have one order.
        let (task_rows, parts) = ((nodes.rows(0) / 256.0).max(MIN_TASK_ROWS), Mutex::new(BTreeMap::new()));
        job::spread(Visit { node: 0, rows, inherited, parent_step: None }, |first, hand_over| {
            let (number, mut pending, mut curves) = (first.node, vec![first], Self::default());
            let mut visit_all = || {
                while let Some(next) = pending.pop() {
                    let for_a_task = task_rows..=nodes.rows(next.node) / 2.0;
                    for child in visit(&mut curves, next)? {
                        if for_a_task.contains(&nodes.rows(child.node)) {
                            hand_over(child)
                        } else {
                            pending.push(child)
                        }
                    }
                }
                Ok(())
            };
            let result: Result<()> = visit_all();
            parts.lock().expect("no task panics while it holds the lock").insert(number, result.map(|()| curves));
        });
        let mut curves = Self::default();
        for part in parts.into_inner().expect("no task panics while it holds the lock").into_values() {
            curves.merge(&part?);
        }
        Ok(curves)
    }

    /// The share of one leaf's loss that the whole tree saves, at its best smoothing.
    pub(super) fn saved_share(&self) -> f64 {
        let mut total = self.root;
        self.changes.values().for_each(|change| add(&mut total, change, 1.0));
        1.0 - total.into_iter().fold(f64::INFINITY, f64::min) / self.root[0]
    }

    /// The smallest tree whose loss is the least, or under `auto` near enough, at its best smoothing.
    pub(crate) fn choose(&self, grid: &Grid) -> Choice {
        // From a single leaf to the whole tree.
        let (mut total, mut options) = (self.root, Vec::<(Choice, f64)>::with_capacity(N_PRICES + 1));
        for least_step in (0..=N_PRICES).rev() {
            match (self.changes.get(&least_step), options.last()) {
                (Some(change), _) => add(&mut total, change, 1.0),
                (None, Some(&(last, loss))) => {
                    options.push((Choice { least_step, ..last }, loss));
                    continue;
                }
                (None, None) => {}
            }
            let by_strength =
                grid.strengths().zip(total).map(|(strength, loss)| (Choice { least_step, strength }, loss));
            options.extend(by_strength.min_by(|a, b| a.1.total_cmp(&b.1)));
        }
        let (baseline, best) = (self.root[0], options.iter().map(|option| option.1).fold(f64::INFINITY, f64::min));
        let tolerated = if grid.is_careful { tolerated_loss(best, baseline) } else { 0.0 };
        let tolerated = tolerated.max(1e-13 * baseline);
        // The mean of the choices at every tolerance from a quarter of that to all of it. With a single
        // one, the slight change that another seed brings to a flat curve could move the choice far.
        let (mut least, mut n_passed) = (baseline, 0.0);
        for &(_, loss) in &options {
            least = least.min(loss);
            n_passed += (((least - best) / tolerated - 0.25) / 0.75).clamp(0.0, 1.0);
        }
        let is_tolerated = |&position: &usize| options[position].1 <= best + tolerated;
        let chosen = (0..=n_passed.round() as usize).rfind(is_tolerated).unwrap_or(0);
        // Where a range of prices gives the folds the same trees, the middle is the safest.
        let n_alike = options[chosen..].iter().take_while(|option| option.1 == options[chosen].1).count();
        options[chosen + if chosen == 0 { 0 } else { (n_alike / 2).min(8) }].0
    }
}
