//! Cost-complexity pruning: every leaf has a price, and a subtree stays if it earns more.

use std::collections::BinaryHeap;

use crate::table::order_key;
use crate::tree::Nodes;

/// The fall in impurity that a node's split brings, times the node's weight.
fn total_gain(nodes: &Nodes, node: usize) -> f64 {
    nodes.split(node).map_or(0.0, |split| split.gain * nodes.weight(node))
}

/// For each node, the least price of a leaf at which it is no longer an inner node; minus
/// infinity for leaves. `gain` says what an inner node's own split earns.
pub(crate) fn breaking_prices(nodes: &Nodes, gain: impl Fn(usize) -> f64) -> Vec<f64> {
    // A node survives while some subtree under it earns more than the price for each added leaf.
    // The best such subtree takes in the groups of splits below, best earners first.
    let mut groups = vec![(0.0, 0.0); nodes.len()];
    let mut below: Vec<BinaryHeap<(u64, u32)>> = vec![BinaryHeap::new(); nodes.len()];
    let mut prices = vec![f64::NEG_INFINITY; nodes.len()];
    for node in (0..nodes.len()).rev().filter(|&node| !nodes.children(node).is_empty()) {
        let mut heap = BinaryHeap::new();
        nodes.children(node).for_each(|child| heap.append(&mut std::mem::take(&mut below[child])));
        let (mut earned, mut added) = (gain(node), (nodes.children(node).len() - 1) as f64);
        while let Some(&(_, top)) = heap.peek().filter(|&&(key, _)| key > order_key(earned / added)) {
            heap.pop();
            (earned, added) = (earned + groups[top as usize].0, added + groups[top as usize].1);
        }
        (groups[node], prices[node]) = ((earned, added), earned / added);
        heap.push((order_key(prices[node]), node as u32));
        below[node] = heap;
    }
    for node in 0..nodes.len() {
        nodes.children(node).for_each(|child| prices[child] = prices[child].min(prices[node]));
    }
    prices
}

/// Prunes as scikit-learn does: `alpha` is a price for each unit of the root's weight, and 0
/// prunes nothing.
pub(crate) fn prune(nodes: Nodes, alpha: f64) -> Nodes {
    if alpha == 0.0 {
        return nodes;
    }
    let prices = breaking_prices(&nodes, |node| total_gain(&nodes, node));
    let price = alpha * nodes.weight(0);
    nodes.cut(|node| prices[node] <= price)
}
