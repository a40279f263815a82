//! A tree laid out for SHAP: its edges depth first, with all that does not depend on the row.

use super::quadrature::gauss_legendre;
use crate::tree::{Nodes, TargetKind};
use crate::{Cell, Node, Route, Test};

/// Stands in for a cover of 0, so that every factor has an inverse.
const LEAST_COVER: f64 = 1e-200;
/// With more outputs than this, a sum for each of them at every edge would cost too much.
const FEW_OUTPUTS: usize = 32;
/// In place of a branch's position: the row stops at the node, or takes every branch.
pub(super) const STOP: f64 = -1.0;
pub(super) const BLEND: f64 = -2.0;

/// What a row does at a node, as a number, so that lanes of them compare as the other lanes do.
pub(super) fn branch_number(route: Route) -> f64 {
    match route {
        Route::Branch(branch) => f64::from(branch as u32),
        Route::Stop => STOP,
        Route::Blend => BLEND,
    }
}

/// What lies below an edge.
#[derive(Clone, Copy)]
pub(super) enum Below<'t> {
    /// The end of a path, with this node's output.
    Output(usize),
    /// A threshold on the used feature at `slot`, and the branch for a missing value.
    Threshold { slot: usize, threshold: f64, missing: f64 },
    /// Any other test.
    Other { slot: usize, node: Node<'t> },
}

/// One edge. Stopping at an inner node is an edge of no cover, to that node's output.
#[derive(Clone, Copy)]
pub(super) struct Edge<'t> {
    pub(super) depth: usize,
    pub(super) branch: f64,
    /// The position among the used features of the column that the edge tests.
    pub(super) slot: usize,
    /// The depth of the last edge above that tests the same column; 0 if there is none.
    pub(super) earlier: usize,
    pub(super) share: f64,
    /// The product of the shares of this column's edges, down to this one.
    pub(super) cover: f64,
    pub(super) below: Below<'t>,
}

pub(super) struct Traversal<'t> {
    pub(super) nodes: &'t Nodes,
    /// Depth first, starting with a stand-in for the edge into the root.
    pub(super) edges: Vec<Edge<'t>>,
    /// The summed outputs of each edge that ends a path, in order.
    pub(super) outputs: Vec<f64>,
    /// The outputs that are summed up the tree: all that are tracked or, if they are many, none.
    pub(super) n_summed: usize,
    /// Probabilities add up to 1, so the last class's values follow from the others'.
    pub(super) n_tracked: usize,
    /// The quadrature's points and their weights.
    pub(super) points: Vec<(f64, f64)>,
    pub(super) depth: usize,
}

fn below(node: Node<'_>) -> Below<'_> {
    let slot = node.feature_index().and_then(|feature| node.model().used_features().binary_search(&feature).ok());
    match (slot, node.test()) {
        (None, _) => Below::Output(node.id()),
        (Some(slot), Some(Test::Threshold { threshold, .. })) => {
            Below::Threshold { slot, threshold, missing: branch_number(node.route(Cell::Missing)) }
        }
        (Some(slot), _) => Below::Other { slot, node },
    }
}

impl<'t> Traversal<'t> {
    pub(super) fn new(root: Node<'t>) -> Self {
        let n_tracked = match root.model().target() {
            TargetKind::Classes(classes) => classes.values().len() - 1,
            TargetKind::Number => 1,
        };
        let n_summed = if n_tracked <= FEW_OUTPUTS { n_tracked } else { 0 };
        let first = Edge { depth: 0, branch: 0.0, slot: 0, earlier: 0, share: 1.0, cover: 1.0, below: below(root) };
        let (mut edges, mut outputs, mut most_columns) = (Vec::new(), Vec::new(), 1);
        // The path holds each edge down to the current one, with the number of distinct columns so far.
        let (mut pending, mut path) = (vec![(first, root)], Vec::<(Edge<'_>, usize)>::new());
        while let Some((edge, node)) = pending.pop() {
            path.truncate(edge.depth);
            let n_columns = path.last().map_or(0, |(_, above)| above + usize::from(edge.earlier == 0));
            most_columns = most_columns.max(n_columns);
            path.push((edge, n_columns));
            edges.push(edge);
            let (Below::Threshold { slot, .. } | Below::Other { slot, .. }) = edge.below else {
                if n_summed > 0 {
                    outputs.extend_from_slice(&node.output()[..n_summed]);
                }
                continue;
            };
            let earlier = path.iter().rposition(|(above, _)| above.slot == slot).unwrap_or(0);
            let next = |branch: f64, share: f64, below: Below<'t>| {
                let cover = (path[earlier].0.cover * share).max(LEAST_COVER);
                Edge { depth: edge.depth + 1, branch, slot, earlier, share, cover, below }
            };
            if node.route(Cell::Unseen) == Route::Stop {
                pending.push((next(STOP, 0.0, Below::Output(node.id())), node));
            }
            for (branch, (child, share)) in node.shares().enumerate() {
                pending.push((next(branch_number(Route::Branch(branch)), share, below(child)), child));
            }
        }
        Self {
            nodes: root.storage(),
            edges,
            outputs,
            n_summed,
            n_tracked,
            points: gauss_legendre(most_columns.div_ceil(2)),
            depth: root.storage().depth(),
        }
    }
}
