//! Draws each node's estimate towards its parent's, the more the less evidence the node has.

use crate::limits::MAX_COUNT_CELLS;
use crate::tree::{CLASS_TIE, Nodes};

/// Smoothing goes at most this far towards the point at which it would overturn a node's label.
const MAX_REACH: f64 = 0.95;

/// What speaks for a node's own estimate. For classes it is the likelihood-ratio statistic against
/// the `parent`'s estimate, so a few rows that differ sharply count for more than many that differ
/// a little. For values it is half the rows.
fn evidence(nodes: &Nodes, node: usize, parent: &[f64]) -> f64 {
    if !nodes.estimates.is_empty() {
        return nodes.rows(node) / 2.0;
    }
    let weight = nodes.weight(node);
    let term = |(class, count): (u32, f64)| count / weight * libm::log(count / weight / parent[class as usize].max(1e-9));
    2.0 * nodes.rows(node) * nodes.counts(node).map(term).sum::<f64>().max(0.0)
}

/// The largest share of `parent` that leaves the label of the node's own rows the most probable.
fn largest_share(own: &[f64], parent: &[f64]) -> f64 {
    // Where the rows tie, the parent settles it.
    let most = own.iter().copied().fold(0.0, f64::max);
    let tied = own.iter().zip(parent).filter(|&(&own, _)| own >= most - CLASS_TIE);
    let inherited = tied.map(|(_, &parent)| parent).fold(0.0, f64::max);
    static R: std::sync::OnceLock<f64> = std::sync::OnceLock::new();
    let reach = *R.get_or_init(|| super::tuning::curves::knob("R", MAX_REACH));
    let rivals = own.iter().zip(parent).filter(|&(_, &parent)| parent > inherited);
    rivals.map(|(own, parent)| reach * (most - own) / (most - own + parent - inherited)).fold(1.0, f64::min)
}

/// Writes the estimate of `node` at `strength`, the evidence at which it is half its `parent`'s.
pub(super) fn smooth(nodes: &Nodes, node: usize, strength: f64, parent: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    nodes.add_output(node, 1.0, out);
    if node == 0 || strength == 0.0 {
        return;
    }
    let mut share = strength / (evidence(nodes, node, parent) + strength);
    if nodes.estimates.is_empty() {
        share = share.min(largest_share(out, parent));
    }
    out.iter_mut().zip(parent).for_each(|(own, parent)| *own += share * (parent - *own));
}

/// The same tree with smoothed estimates, of which each node has `width`.
pub(crate) fn smoothed(mut nodes: Nodes, strength: f64, width: usize) -> Nodes {
    if strength > 0.0 && nodes.len() * width <= MAX_COUNT_CELLS {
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
