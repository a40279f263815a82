//! C4.5's pruning: a pessimistic estimate of each leaf's errors, with subtree raising.
//!
//! Raising puts a node's heaviest branch in its place and sends all the node's rows down it, so
//! the tree is edited in a looser form than `Nodes`, and the rows travel with the walk.

mod partition;
mod pessimist;

use std::mem::take;

use self::partition::{Branch, Branches, Weighted, partition};
use self::pessimist::{Pessimist, errors};
use crate::grow::{Growth, TreeBuilder};
use crate::stats::{Sample, Summary, Weight};
use crate::tree::{Nodes, Split, Test};
use crate::{Criterion, Result, job};

/// The simpler tree wins unless the other saves more than this many estimated errors.
const MARGIN: f64 = 0.1;
const SLACK: f64 = 1e-6;
/// A node with this many samples has its children pruned in parallel...
const FORKING_ROWS: usize = 2048;
/// ...down to this many levels, which bounds the recursion.
const FORKING_LEVELS: usize = 8;

/// Makes a leaf of each subtree that gets no more training rows right than a leaf would.
pub(crate) fn collapse(nodes: &Nodes) -> Nodes {
    let as_leaf = |node: usize| errors(nodes.counts(node).map(|(_, weight)| weight));
    let mut as_subtree = vec![0.0; nodes.len()];
    for node in (0..nodes.len()).rev() {
        let children = nodes.children(node);
        as_subtree[node] = if children.is_empty() { as_leaf(node) } else { as_subtree[children].iter().sum() };
    }
    nodes.cut(|node| as_subtree[node] >= as_leaf(node) - 1e-3)
}

#[derive(Default)]
struct Twig {
    /// The grown node whose test this has, if it has one.
    tested: Option<usize>,
    gain: f64,
    /// Each child with its category. None are listed before the twig is first entered.
    codes: Vec<u32>,
    children: Vec<Twig>,
    summary: Summary,
    /// The estimated errors of the pruned subtree.
    estimate: f64,
    /// As [`Branches::is_by_weight`], for the twig's own samples.
    is_by_weight: bool,
}

impl Drop for Twig {
    fn drop(&mut self) {
        while let Some(mut child) = self.children.pop() {
            self.children.append(&mut child.children);
        }
    }
}

/// A twig and the samples that reach it. They travel down the tree and back, so that no path
/// holds more than one copy.
type Loaded = (Twig, Vec<Weighted>);

/// A twig whose children are being pruned.
struct Open {
    twig: Twig,
    parted: Branches,
    n_pruned: usize,
}

struct Raiser<'p> {
    growth: &'p Growth<'p>,
    grown: &'p Nodes,
    all_classes: Summary,
    pessimist: Pessimist,
}

impl Raiser<'_> {
    fn summarize(&self, samples: &[Weighted]) -> Summary {
        Weighted::summarize(samples, &self.all_classes)
    }

    fn twig_of(&self, node: usize) -> Twig {
        let mut twig = Twig::default();
        twig.tested = self.grown.split(node).map(|_| node);
        twig
    }

    fn split<'s>(&'s self, twig: &'s Twig) -> Option<Split<'s>> {
        let grown = self.grown.split(twig.tested?)?;
        Some(match grown.test {
            _ if twig.children.is_empty() => grown,
            Test::Multiway { .. } => Split { test: Test::Multiway { codes: &twig.codes }, gain: twig.gain, ..grown },
            _ => Split { gain: twig.gain, ..grown },
        })
    }

    /// The estimated errors of the pruned subtree at `twig` if it were given `samples`.
    fn estimate_with(&self, twig: &Twig, samples: &[Weighted], forks_left: usize) -> Result<f64> {
        let as_leaf = |samples: &[Weighted]| match samples {
            [] => 0.0,
            _ => self.pessimist.estimate(&self.summarize(samples)),
        };
        let Some(split) = self.split(twig).filter(|_| !samples.is_empty()) else { return Ok(as_leaf(samples)) };
        let parted = partition(self.growth, split, samples)?;
        if forks_left > 0 && samples.len() >= FORKING_ROWS {
            let estimate = |mut branch: Branch| match (branch.position, branch.take(&parted.blended)) {
                (Some(child), samples) => self.estimate_with(&twig.children[child], &samples, forks_left - 1),
                (None, samples) => Ok(as_leaf(&samples)),
            };
            return Ok(job::try_map(parted.branches, estimate)?.into_iter().sum());
        }
        let (mut total, mut path) = (0.0, vec![(twig, parted)]);
        while let Some((twig, parted)) = path.last_mut() {
            let Some(mut branch) = parted.branches.pop() else {
                path.pop();
                continue;
            };
            let (child, samples) = (branch.position.map(|child| &twig.children[child]), branch.take(&parted.blended));
            match child.and_then(|child| Some((child, self.split(child)?))).filter(|_| !samples.is_empty()) {
                Some((child, split)) => path.push((child, partition(self.growth, split, &samples)?)),
                None => total += as_leaf(&samples),
            }
        }
        Ok(total)
    }

    /// The estimated errors of the pruned subtree at `twig` if it were given `more` beside its own
    /// samples; `None` if those might then go other ways. In a deep tree each split takes off a few
    /// rows, and following only these saves partitioning all the others again at every level.
    fn estimate_with_more(&self, twig: &Twig, more: Vec<Weighted>) -> Result<Option<f64>> {
        let (mut total, mut pending) = (twig.estimate, vec![(twig, more)]);
        while let Some((twig, mut more)) = pending.pop() {
            let Some(split) = self.split(twig) else {
                // A leaf's estimate needs only the weight of each class.
                let stand_in =
                    |&(class, weight): &(u32, f64)| Weighted { row: 0, class, amount: Weight { weight, size: 0.0 } };
                more.extend(twig.summary.counts.iter().map(stand_in));
                total += self.pessimist.estimate(&self.summarize(&more)) - twig.estimate;
                continue;
            };
            let parted = partition(self.growth, split, &more)?;
            if twig.is_by_weight || parted.is_by_weight {
                return Ok(None);
            }
            for branch in parted.branches.into_iter().filter(|branch| !branch.known.is_empty()) {
                match branch.position {
                    Some(child) => pending.push((&twig.children[child], branch.known)),
                    None => total += self.pessimist.estimate(&self.summarize(&branch.known)),
                }
            }
        }
        Ok(Some(total))
    }

    /// The gain of a raised test on its new rows, unless the criterion is the caller's.
    fn new_gain(&self, parted: &Branches, weight: f64) -> Option<f64> {
        let criterion = &self.growth.settings.criterion;
        let impurity = |summary: &Summary| summary.weight() * criterion.statistics().impurity(summary);
        let (mut known, mut after) = (self.all_classes.clone(), 0.0);
        for branch in parted.branches.iter().map(|branch| self.summarize(&branch.known)) {
            known.add_weights(&branch);
            after += impurity(&branch);
        }
        (!matches!(criterion, Criterion::Custom(_))).then(|| ((impurity(&known) - after) / weight).max(0.0))
    }

    /// Partitions the twig's samples to its children, unless it is a leaf. A twig that has children
    /// already was pruned before, and has been raised since.
    fn enter(&self, twig: &mut Twig, samples: &[Weighted]) -> Result<Option<Branches>> {
        twig.summary = self.summarize(samples);
        twig.estimate = self.pessimist.estimate(&twig.summary);
        let (Some(node), Some(split)) = (twig.tested, self.split(twig)) else { return Ok(None) };
        let (parted, gain) = (partition(self.growth, split, samples)?, split.gain);
        let mut children = take(&mut twig.children);
        if children.is_empty() {
            (children, twig.gain) = (self.grown.children(node).map(|child| self.twig_of(child)).collect(), gain);
        } else {
            twig.gain = self.new_gain(&parted, twig.summary.weight()).unwrap_or(gain);
        }
        let child = |branch: &Branch| branch.position.map(|child| take(&mut children[child])).unwrap_or_default();
        twig.children = parted.branches.iter().map(child).collect();
        twig.is_by_weight = parted.is_by_weight;
        twig.codes = parted.branches.iter().map(|branch| branch.code).collect();
        Ok(Some(parted))
    }

    /// A pruned child's samples, less its part of those that its `parent` blended.
    fn known_only(&self, parent: Option<usize>, mut samples: Vec<Weighted>, blended: &[Weighted]) -> Vec<Weighted> {
        if let Some(split) = parent.and_then(|node| self.grown.split(node)).filter(|_| !blended.is_empty()) {
            let column = self.growth.data.column(split.feature);
            samples.retain(|sample| column.codes.get(sample.row()) != column.n_known);
            samples.shrink_to_fit();
        }
        samples
    }

    /// Prunes all children side by side.
    fn fork(&self, Open { twig, parted, n_pruned }: &mut Open, forks_left: usize) -> Result<()> {
        *n_pruned = twig.children.len();
        job::try_map(twig.children.iter_mut().zip(&mut parted.branches), |(child, branch)| {
            let (pruned, samples) = self.prune((take(child), branch.take(&parted.blended)), forks_left)?;
            (*child, branch.known) = (pruned, self.known_only(twig.tested, samples, &parted.blended));
            Ok(())
        })
        .map(drop)
    }

    /// Prunes a subtree, and hands its samples back.
    fn prune(&self, mut next: Loaded, forks_left: usize) -> Result<Loaded> {
        let mut path = Vec::<Open>::new();
        loop {
            let (mut twig, samples) = next;
            let mut pruned = None;
            if let Some(parted) = self.enter(&mut twig, &samples)? {
                let (mut open, is_large) = (Open { twig, parted, n_pruned: 0 }, samples.len() >= FORKING_ROWS);
                drop(samples);
                if is_large && forks_left > 0 {
                    self.fork(&mut open, forks_left - 1)?;
                }
                path.push(open);
            } else {
                pruned = Some((twig, samples));
            }
            next = loop {
                let Some(mut open) = path.pop() else { return Ok(pruned.unwrap_or_default()) };
                let Open { twig, parted: Branches { branches, blended, .. }, n_pruned } = &mut open;
                if let Some((child, samples)) = pruned.take() {
                    branches[*n_pruned].known = self.known_only(twig.tested, samples, blended);
                    twig.children[*n_pruned] = child;
                    *n_pruned += 1;
                }
                if let Some(branch) = branches.get_mut(*n_pruned) {
                    let child = (take(&mut twig.children[*n_pruned]), branch.take(blended));
                    path.push(open);
                    break child;
                }
                let Open { mut twig, parted, .. } = open;
                let (was_raised, samples) = self.decide(&mut twig, parted, forks_left)?;
                if was_raised {
                    break (twig, samples);
                }
                pruned = Some((twig, samples));
            };
        }
    }

    /// Keeps the twig, makes it a leaf, or raises its heaviest branch. Returns whether it raised,
    /// and the twig's samples.
    fn decide(&self, twig: &mut Twig, parted: Branches, forks_left: usize) -> Result<(bool, Vec<Weighted>)> {
        let (as_leaf, as_subtree) = (twig.estimate, twig.children.iter().map(|child| child.estimate).sum::<f64>());
        let heaviest = (twig.children.iter_mut().enumerate())
            .reduce(|best, next| if next.1.summary.weight() >= best.1.summary.weight() - SLACK { next } else { best });
        let Some((position, heaviest)) = heaviest else { return Ok((false, parted.gather())) };
        let quick = match heaviest.tested {
            None => Some(as_leaf),
            Some(_) if let Some(others) = parted.few_beside(position) => self.estimate_with_more(heaviest, others)?,
            Some(_) => None,
        };
        let samples = parted.gather();
        let as_branch = quick.map_or_else(|| self.estimate_with(heaviest, &samples, forks_left), Ok)?;
        if as_leaf <= as_subtree.min(as_branch) + MARGIN + SLACK {
            (twig.tested, twig.codes, twig.children) = (None, Vec::new(), Vec::new());
        } else if as_branch <= as_subtree + MARGIN + SLACK {
            *twig = take(heaviest);
            return Ok((true, samples));
        } else {
            twig.estimate = as_subtree;
        }
        Ok((false, samples))
    }
}

/// Prunes a tree that was grown from `growth`.
pub(crate) fn prune(growth: &Growth<'_>, grown: &Nodes, confidence: f64) -> Result<Nodes> {
    let raiser = Raiser {
        growth,
        grown,
        all_classes: Summary::all_classes(growth.data.schema.n_outputs()),
        pessimist: Pessimist::new(confidence),
    };
    let (root, _) = raiser.prune((raiser.twig_of(0), growth.weighted_samples()), FORKING_LEVELS)?;
    let (mut tree, mut pending) = (TreeBuilder::new(growth.statistics(), &root.summary), vec![(&root, 0)]);
    while let Some((twig, node)) = pending.pop() {
        let Some(split) = raiser.split(twig) else { continue };
        tree.split(node, split);
        let children: Vec<_> = twig.children.iter().map(|child| (child, tree.add_child(&child.summary))).collect();
        pending.extend(children.into_iter().rev());
    }
    Ok(tree.nodes)
}
