//! Chooses the nodes that a picture shows, when the tree has too many to read.

use std::collections::BinaryHeap;

use hashbrown::HashSet;

use super::Drawing;
use crate::{Job, Node, Result, Tree};

/// By default, a tree of this size is shown whole.
const SMALL_TREE: usize = 40;
/// By default, a larger tree is shown with this many cards at the ends of its branches, to this depth.
const ENDS_ON_A_SLIDE: usize = 13;
const DEPTH_ON_A_SLIDE: usize = 4;
/// A marked path is unfolded until this many nodes show. A row of missing values can mark them all.
const MAX_NODES_FOR_PATH: usize = 200;

/// One node of a picture.
pub(super) struct Shown<'t> {
    pub(super) node: Node<'t>,
    /// The parent's position in the picture; `None` on the root.
    pub(super) parent: Option<usize>,
    pub(super) depth: usize,
    pub(super) is_marked: bool,
    /// The number of nodes on those of its branches that are not shown.
    pub(super) n_folded: usize,
}

/// The ids of the nodes to show: the marked path, and then the children of the largest nodes.
pub(super) fn choose(tree: &Tree, drawing: &Drawing, job: &Job<'_>) -> Result<HashSet<usize>> {
    let marked = marked(drawing);
    // Rows are positive, so their bits sort as they do.
    let rank = |node: Node<'_>| (marked.contains(&node.id()), node.rows().to_bits(), std::cmp::Reverse(node.id()));
    let (mut chosen, mut folded) = (HashSet::from([0]), BinaryHeap::from([(rank(tree.root()), 0)]));
    let is_default = drawing.max_nodes.or(drawing.max_depth).is_none();
    let (fits_slide, mut n_ends) = (is_default && tree.n_nodes() > SMALL_TREE, 1);
    while let Some(((is_marked, _, id), depth)) = folded.pop() {
        job.check()?;
        let is_too_deep = Some(depth) == drawing.max_depth || (fits_slide && !is_marked && depth >= DEPTH_ON_A_SLIDE);
        let Some(node) = tree.node(id.0).filter(|_| !is_too_deep) else { continue };
        let (limit, used) = match fits_slide {
            true => (ENDS_ON_A_SLIDE, n_ends - 1),
            false => (drawing.max_nodes.unwrap_or(usize::MAX), chosen.len()),
        };
        let (mut children, room) = (Vec::from_iter(node.children()), limit.saturating_sub(used));
        if children.len() > room {
            // Of more branches than the picture could ever hold, it is better to see the largest than none.
            let is_wide = children.len() >= limit;
            let is_owed = is_marked && chosen.len() < MAX_NODES_FOR_PATH;
            children.sort_by_key(|&child| std::cmp::Reverse(rank(child)));
            children.truncate(if is_owed { room.max(2) } else { room * usize::from(is_wide && room > 1) });
        }
        n_ends += children.len().saturating_sub(1);
        chosen.extend(children.iter().map(|child| child.id()));
        folded.extend(children.into_iter().filter(|child| !child.is_leaf()).map(|child| (rank(child), depth + 1)));
    }
    Ok(chosen)
}

fn marked(drawing: &Drawing) -> HashSet<usize> {
    drawing.highlight.iter().flat_map(|row| row.steps.iter().map(|step| step.to).chain([0])).collect()
}

/// The `chosen` nodes, level by level and from left to right.
pub(super) fn list<'t>(
    tree: &'t Tree,
    drawing: &Drawing,
    chosen: &HashSet<usize>,
    job: &Job<'_>,
) -> Result<Vec<Shown<'t>>> {
    let mut sizes = vec![1; tree.n_nodes()];
    for node in tree.nodes().rev() {
        sizes[node.id()] += node.children().map(|child| sizes[child.id()]).sum::<usize>();
    }
    let marked = marked(drawing);
    let show = |node: Node<'t>, parent: Option<usize>, depth: usize| {
        let hidden = node.children().filter(|child| !chosen.contains(&child.id()));
        let n_folded = hidden.map(|child| sizes[child.id()]).sum();
        Shown { node, parent, depth, is_marked: marked.contains(&node.id()), n_folded }
    };
    let (mut shown, mut next) = (vec![show(tree.root(), None, 0)], 0);
    while let Some(&Shown { node, depth, .. }) = shown.get(next) {
        job.check()?;
        let children = node.children().filter(|child| chosen.contains(&child.id()));
        shown.extend(children.map(|child| show(child, Some(next), depth + 1)));
        next += 1;
    }
    Ok(shown)
}
