//! A tree as the two-way nodes of ONNX's `TreeEnsemble`.
//!
//! Categories arrive as the [`position`] of their codes, and a missing one as NaN. A node with a branch for each
//! category becomes a binary search over the codes.

use super::proto::{Attribute, Element, Tensor};
use crate::export::arms::{Arm, Next, Portion, When, arms};
use crate::export::inputs::slot;
use crate::{Job, Node, Result};

/// The code of a category that the column never held. It lies above all others, and is exact
/// in any float.
pub(super) const UNSEEN: f64 = (1_u64 << 31) as f64;
const BRANCH_LEQ: i32 = 0;
const BRANCH_MEMBER: i32 = 6;

/// The number that stands for a code. It is never 0, since the reference implementation ends a set
/// of members there, and ONNX Runtime's bit masks start at 1.
pub(super) fn position(code: u32) -> f64 {
    f64::from(code) + 1.0
}

/// What is yet to be written under one side of a fork.
enum Work<'t> {
    Next(Next<'t>),
    /// Runs of codes in one column, each with its last position, and the run that missing values join.
    Search {
        slot: usize,
        runs: Vec<(f64, Next<'t>)>,
        missing: Option<usize>,
    },
}

/// A two-way node.
#[derive(Default)]
struct Fork {
    slot: usize,
    threshold: f64,
    /// The codes that pass; none for a test against the threshold.
    members: Vec<u32>,
    missing_passes: bool,
    /// For rows that pass and then for those that fail: whether a leaf comes next, and its position.
    next: [(bool, usize); 2],
}

#[derive(Default)]
pub(super) struct Ensemble<'t> {
    forks: Vec<Fork>,
    /// The node whose output each leaf gives.
    pub(super) stops: Vec<Node<'t>>,
}

fn search<'t>(node: Node<'t>, arms: &[Arm<'t>]) -> Work<'t> {
    let (mut runs, mut missing, mut next_code) = (Vec::new(), None, 0);
    let takes_missing = |arm: &Arm<'_>| arm.missing == Portion::Whole;
    for arm in arms {
        match &arm.when {
            When::Among(codes) => {
                if codes[0] > next_code {
                    runs.push((position(codes[0] - 1), Next::Stop(node)));
                }
                runs.push((position(codes[0]), arm.step));
                next_code = codes[0] + 1;
            }
            // No code falls in the run of the branch for missing values.
            When::Never => runs.push((position(next_code) - 0.5, arm.step)),
            _ => runs.push((f64::INFINITY, arm.step)),
        }
        missing = missing.or(takes_missing(arm).then(|| runs.len() - 1));
    }
    Work::Search { slot: slot(node), runs, missing }
}

fn two_way<'t>(node: Node<'t>, first: &Arm<'t>, second: &Arm<'t>) -> (Fork, [Work<'t>; 2]) {
    let (passing, failing, threshold, members) = match (&first.when, &second.when) {
        (When::AtMost(threshold), _) => (first, second, *threshold, Vec::new()),
        (When::Among(codes), _) => (first, second, 0.0, codes.clone()),
        (_, When::Among(codes)) => (second, first, 0.0, codes.clone()),
        (When::Always, _) => (first, second, f64::INFINITY, Vec::new()),
        _ => (second, first, f64::INFINITY, Vec::new()),
    };
    let missing_passes = passing.missing == Portion::Whole;
    let fork = Fork { slot: slot(node), threshold, members, missing_passes, ..Fork::default() };
    (fork, [passing, failing].map(|arm| Work::Next(arm.step)))
}

impl<'t> Ensemble<'t> {
    /// No node of `tree` may blend.
    pub(super) fn new(root: Node<'t>, job: &Job<'_>) -> Result<Self> {
        let mut ensemble = Self::default();
        let mut pending = vec![(Work::Next(Next::at(root)), None)];
        while let Some((work, parent)) = pending.pop() {
            job.check()?;
            let (fork, sides) = match work {
                Work::Next(Next::Test(node)) => match &arms(node)[..] {
                    [first, second] => two_way(node, first, second),
                    arms => {
                        pending.push((search(node, arms), parent));
                        continue;
                    }
                },
                // The operator needs a fork even for a tree of one leaf.
                Work::Next(stop) if parent.is_none() => (Fork::default(), [Work::Next(stop), Work::Next(stop)]),
                Work::Next(Next::Stop(node)) => {
                    ensemble.link(parent, (true, ensemble.stops.len()));
                    ensemble.stops.push(node);
                    continue;
                }
                Work::Search { slot, mut runs, missing } => {
                    let half = runs.len() / 2;
                    let missing_passes = missing.is_some_and(|run| run < half);
                    let fork = Fork { slot, threshold: runs[half - 1].0, missing_passes, ..Fork::default() };
                    let upper = (runs.split_off(half), missing.and_then(|run| run.checked_sub(half)));
                    let side = |(runs, missing): (Vec<_>, _)| match runs[..] {
                        [(_, step)] => Work::Next(step),
                        _ => Work::Search { slot, runs, missing },
                    };
                    (fork, [(runs, missing.filter(|_| missing_passes)), upper].map(side))
                }
            };
            let index = ensemble.forks.len();
            ensemble.link(parent, (false, index));
            ensemble.forks.push(fork);
            pending.extend(sides.into_iter().enumerate().rev().map(|(side, work)| (work, Some((index, side)))));
        }
        Ok(ensemble)
    }

    fn link(&mut self, parent: Option<(usize, usize)>, next: (bool, usize)) {
        if let Some((fork, side)) = parent {
            self.forks[fork].next[side] = next;
        }
    }

    /// The operator's attributes, given the matrix's column for each slot, and what each of
    /// [`Ensemble::stops`] puts out.
    pub(super) fn attributes(&self, columns: &[usize], leaf_weights: Vec<f64>) -> Vec<Attribute> {
        let forks = || self.forks.iter();
        let each = |name, get: fn(&Fork) -> usize| Attribute::integers(name, forks().map(|fork| get(fork) as i64));
        let modes = forks().map(|fork| if fork.members.is_empty() { BRANCH_LEQ } else { BRANCH_MEMBER });
        let mut attributes = vec![
            Attribute::integer("n_targets", 1),
            Attribute::integers("tree_roots", [0]),
            Attribute::tensor("nodes_modes", Tensor::small(Element::Uint8, modes.collect())),
            Attribute::tensor("nodes_splits", Tensor::doubles(forks().map(|fork| fork.threshold).collect())),
            Attribute::integers("nodes_featureids", forks().map(|fork| columns[fork.slot] as i64)),
            each("nodes_missing_value_tracks_true", |fork| fork.missing_passes.into()),
            each("nodes_trueleafs", |fork| fork.next[0].0.into()),
            each("nodes_truenodeids", |fork| fork.next[0].1),
            each("nodes_falseleafs", |fork| fork.next[1].0.into()),
            each("nodes_falsenodeids", |fork| fork.next[1].1),
            Attribute::integers("leaf_targetids", vec![0; self.stops.len()]),
            Attribute::tensor("leaf_weights", Tensor::doubles(leaf_weights)),
        ];
        // NaN ends each set.
        let sets = forks().filter(|fork| !fork.members.is_empty());
        let members: Vec<f64> =
            sets.flat_map(|fork| fork.members.iter().map(|&code| position(code)).chain([f64::NAN])).collect();
        if !members.is_empty() {
            attributes.push(Attribute::tensor("membership_values", Tensor::doubles(members)));
        }
        attributes
    }
}
