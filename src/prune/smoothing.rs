//! Draws each node's estimate towards its parent's, the more the less evidence the node has.

use super::held_back::squares;
use crate::stats::{ParentEstimate, Statistics, Summary};
use crate::tree::Nodes;

/// With more classes than this, a tree keeps each node's share of its parent's estimate, and not
/// the probabilities that result.
const FEW_CLASSES: usize = 32;

/// The part of its `parent`'s estimate that `node` takes.
fn inherited_share(
    statistics: &dyn Statistics,
    nodes: &Nodes,
    node: usize,
    strength: f64,
    parent: ParentEstimate<'_>,
) -> f64 {
    if node == 0 || strength == 0.0 { 0.0 } else { statistics.inherited_share(nodes, node, strength, parent) }
}

fn top(estimate: &[f64]) -> f64 {
    estimate.iter().copied().fold(0.0, f64::max)
}

/// The same tree with smoothed estimates, of which each node has `width`.
pub(crate) fn smoothed(statistics: &dyn Statistics, mut nodes: Nodes, strength: f64, width: usize) -> Nodes {
    if strength > 0.0 && width > FEW_CLASSES {
        nodes.inherit(|nodes, node, of_present, top| {
            inherited_share(statistics, nodes, node, strength, ParentEstimate { of_present, top })
        });
    } else if strength > 0.0 {
        let (mut estimates, mut of_present) = (vec![0.0; nodes.len() * width], Vec::new());
        nodes.add_output(0, 1.0, &mut estimates[..width]);
        for node in 0..nodes.len() {
            for child in nodes.children(node) {
                let (before, after) = estimates.split_at_mut(child * width);
                let (parent, out) = (&before[node * width..][..width], &mut after[..width]);
                of_present.clear();
                of_present.extend(nodes.counts(child).map(|(class, _)| parent[class as usize]));
                let share = inherited_share(
                    statistics,
                    &nodes,
                    child,
                    strength,
                    ParentEstimate { of_present: &of_present, top: top(parent) },
                );
                nodes.add_output(child, 1.0, out);
                out.iter_mut().zip(parent).for_each(|(own, parent)| *own += share * (parent - *own));
            }
        }
        nodes.estimates = estimates;
    }
    nodes
}

/// A node's estimate at each of several strengths. Only the classes of its own and its held-back rows
/// are listed, so that its cost follows those rows and not the number of classes.
#[derive(Default)]
pub(super) struct Estimates {
    classes: Vec<u32>,
    /// For each strength, the probability of each listed class, or the one value.
    listed: Vec<f64>,
    /// For each strength, the sum of the other classes' squared probabilities.
    other_squares: Vec<f64>,
}

impl Estimates {
    /// The estimates of `node`, which the rows of `held` reach. The root's `parent` lists nothing.
    pub(super) fn new(
        statistics: &dyn Statistics,
        nodes: &Nodes,
        node: usize,
        held: &Summary,
        parent: &Self,
        strengths: impl Iterator<Item = f64>,
    ) -> Self {
        let mut classes: Vec<u32> =
            nodes.counts(node).chain(held.counts.iter().copied()).map(|(class, _)| class).collect();
        classes.sort_unstable();
        classes.dedup();
        let place = |class: u32| classes.partition_point(|&other| other < class);
        let (mut own, weight) = (vec![0.0; classes.len()], nodes.weight(node));
        let present: Vec<usize> = nodes.counts(node).map(|(class, _)| place(class)).collect();
        for (&position, (_, count)) in present.iter().zip(nodes.counts(node)) {
            own[position] = nodes.estimate(node).first().copied().unwrap_or(count / weight);
        }
        let in_parent: Vec<_> = classes.iter().map(|class| parent.classes.binary_search(class).ok()).collect();
        let (mut listed, mut other_squares, mut inherited, mut of_present) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, strength) in strengths.enumerate() {
            let above = parent.at(index);
            inherited.clear();
            inherited.extend(in_parent.iter().map(|position| position.map_or(0.0, |position| above[position])));
            of_present.clear();
            of_present.extend(present.iter().map(|&position| inherited[position]));
            // A node's most probable class is one of its own, so it is listed.
            let share = inherited_share(
                statistics,
                nodes,
                node,
                strength,
                ParentEstimate { of_present: &of_present, top: top(above) },
            );
            listed.extend(own.iter().zip(&inherited).map(|(own, parent)| own + share * (parent - own)));
            let dropped = squares(above) - squares(&inherited);
            other_squares.push(share * share * (parent.other_squares.get(index).unwrap_or(&0.0) + dropped));
        }
        Self { classes, listed, other_squares }
    }

    fn at(&self, index: usize) -> &[f64] {
        &self.listed[index * self.classes.len()..][..self.classes.len()]
    }

    /// The [`Statistics::loss`] of some of the node's held-back rows, at each strength.
    pub(super) fn losses(&self, statistics: &dyn Statistics, mut held: Summary) -> impl Iterator<Item = f64> {
        for (class, _) in &mut held.counts {
            *class = self.classes.partition_point(|other| other < class) as u32;
        }
        let loss = move |(index, others): (usize, &f64)| {
            let estimate = self.at(index);
            statistics.loss(&held, estimate, squares(estimate)) + held.weight() * others
        };
        self.other_squares.iter().enumerate().map(loss)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::{Split, Test};

    /// A chain whose leaves each have a few of the classes.
    fn chain(width: u32) -> Nodes {
        let counts = |classes: std::ops::Range<u32>| classes.map(|class| (class, f64::from(1 + class * 7 % 5)));
        let mut nodes = Nodes::default();
        nodes.push(f64::from(3 * width), counts(0..width));
        for first in (0..width - 3).step_by(3) {
            nodes.set_split(
                nodes.len() - 1,
                Split { feature: 0, test: Test::Known, gain: 1.0, price: 0.0 },
                nodes.len(),
            );
            nodes.push(9.0, counts(first..first + 3));
            nodes.push(f64::from(3 * (width - first - 3)), counts(first + 3..width));
        }
        nodes
    }

    #[test]
    fn shares_and_short_lists_give_what_whole_estimates_do() {
        let (nodes, strength, statistics) = (chain(30), 16.0, crate::Criterion::Gini.statistics());
        let (whole, shared) =
            (smoothed(statistics, nodes.clone(), strength, 30), smoothed(statistics, nodes.clone(), strength, 33));
        let held = Summary { counts: [(1, 2.0), (20, 1.0)][..].into(), ..Summary::default() };
        let mut parent = Estimates::default();
        for node in 0..nodes.len() {
            let mut output = [0.0; 30];
            shared.add_output(node, 1.0, &mut output);
            assert!(output.iter().zip(whole.estimate(node)).all(|(a, b)| (a - b).abs() < 1e-14));
            assert_eq!(shared.class(node), whole.class(node));
            let short = Estimates::new(statistics, &nodes, node, &held, &parent, [strength].into_iter());
            let loss: f64 = short.losses(statistics, held.clone()).sum();
            assert!((loss - statistics.loss(&held, whole.estimate(node), squares(whole.estimate(node)))).abs() < 1e-13);
            parent = if node % 2 == 0 { short } else { parent };
        }
    }
}
