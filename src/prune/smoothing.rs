//! Draws each node's estimate towards its parent's, the more the less evidence the node has.

use super::held_back::squares;
use crate::stats::Summary;
use crate::tree::{CLASS_TIE, Nodes};

/// Smoothing goes at most this far towards the point at which it would overturn a node's label.
const MAX_REACH: f64 = 0.95;
/// With more classes than this, a tree keeps each node's share of its parent's estimate, and not
/// the probabilities that result.
const FEW_CLASSES: usize = 32;

/// A parent's estimate, as far as it bears on one child.
#[derive(Clone, Copy)]
struct Parent<'p> {
    /// The probability of each class that the child has.
    of_present: &'p [f64],
    /// The largest probability of any class.
    top: f64,
}

/// The part of its `parent`'s estimate that `node` takes. `strength` is the evidence at which that is half.
///
/// For classes, the evidence is the likelihood-ratio statistic against the parent's estimate, so a few
/// rows that differ sharply count for more than many that differ a little. For values it is half the rows.
fn inherited_share(nodes: &Nodes, node: usize, strength: f64, parent: Parent<'_>) -> f64 {
    if node == 0 || strength == 0.0 {
        return 0.0;
    }
    if !nodes.estimates.is_empty() {
        return strength / (nodes.rows(node) / 2.0 + strength);
    }
    let weight = nodes.weight(node);
    let pairs = nodes.counts(node).map(|(_, count)| count / weight).zip(parent.of_present.iter().copied());
    let divergence: f64 = pairs.clone().map(|(own, parent)| own * libm::log(own / parent.max(1e-9))).sum();
    let share = strength / (2.0 * nodes.rows(node) * divergence.max(0.0) + strength);
    // No class that the node lacks is a closer rival than one with the parent's top probability.
    share.min(largest_share(pairs.chain([(0.0, parent.top)])))
}

/// The largest share of the parent that leaves the label of the node's own rows the most probable.
/// `pairs` has each class's own and inherited probability.
fn largest_share(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    // Where the rows tie, the parent settles it.
    let most = pairs.clone().map(|(own, _)| own).fold(0.0, f64::max);
    let tied = pairs.clone().filter(|&(own, _)| own >= most - CLASS_TIE);
    let inherited = tied.map(|(_, parent)| parent).fold(0.0, f64::max);
    let rivals = pairs.filter(|&(_, parent)| parent > inherited);
    rivals.map(|(own, parent)| MAX_REACH * (most - own) / (most - own + parent - inherited)).fold(1.0, f64::min)
}

fn top(estimate: &[f64]) -> f64 {
    estimate.iter().copied().fold(0.0, f64::max)
}

/// The same tree with smoothed estimates, of which each node has `width`.
pub(crate) fn smoothed(mut nodes: Nodes, strength: f64, width: usize) -> Nodes {
    if strength > 0.0 && width > FEW_CLASSES {
        nodes
            .inherit(|nodes, node, of_present, top| inherited_share(nodes, node, strength, Parent { of_present, top }));
    } else if strength > 0.0 {
        let (mut estimates, mut of_present) = (vec![0.0; nodes.len() * width], Vec::new());
        nodes.add_output(0, 1.0, &mut estimates[..width]);
        for node in 0..nodes.len() {
            for child in nodes.children(node) {
                let (before, after) = estimates.split_at_mut(child * width);
                let (parent, out) = (&before[node * width..][..width], &mut after[..width]);
                of_present.clear();
                of_present.extend(nodes.counts(child).map(|(class, _)| parent[class as usize]));
                let share =
                    inherited_share(&nodes, child, strength, Parent { of_present: &of_present, top: top(parent) });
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
            let share = inherited_share(nodes, node, strength, Parent { of_present: &of_present, top: top(above) });
            listed.extend(own.iter().zip(&inherited).map(|(own, parent)| own + share * (parent - own)));
            let dropped = squares(above) - squares(&inherited);
            other_squares.push(share * share * (parent.other_squares.get(index).unwrap_or(&0.0) + dropped));
        }
        Self { classes, listed, other_squares }
    }

    fn at(&self, index: usize) -> &[f64] {
        &self.listed[index * self.classes.len()..][..self.classes.len()]
    }

    /// The [`Summary::squared_loss`] of some of the node's held-back rows, at each strength.
    pub(super) fn losses(&self, mut held: Summary) -> impl Iterator<Item = f64> {
        for (class, _) in &mut held.counts {
            *class = self.classes.partition_point(|other| other < class) as u32;
        }
        let loss = move |(index, others): (usize, &f64)| held.squared_loss(self.at(index)) + held.weight() * others;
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
        let (nodes, strength) = (chain(30), 16.0);
        let (whole, shared) = (smoothed(nodes.clone(), strength, 30), smoothed(nodes.clone(), strength, 33));
        let held = Summary { counts: [(1, 2.0), (20, 1.0)][..].into(), ..Summary::default() };
        let mut parent = Estimates::default();
        for node in 0..nodes.len() {
            let mut output = [0.0; 30];
            shared.add_output(node, 1.0, &mut output);
            assert!(output.iter().zip(whole.estimate(node)).all(|(a, b)| (a - b).abs() < 1e-14));
            assert_eq!(shared.class(node), whole.class(node));
            let short = Estimates::new(&nodes, node, &held, &parent, [strength].into_iter());
            let loss: f64 = short.losses(held.clone()).sum();
            assert!((loss - held.squared_loss(whole.estimate(node))).abs() < 1e-13);
            parent = if node % 2 == 0 { short } else { parent };
        }
    }
}
