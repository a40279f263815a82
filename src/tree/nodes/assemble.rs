//! Copies a tree into canonical order: whole, cut short, or from the parts that threads grew.
//!
//! In that order a node's descendants lie together. So a part's place follows from the sizes of
//! the parts, and each is copied by a task of its own.

use super::{LEAF, Nodes, StoredNode, StoredSplit, StoredTest};
use crate::job;

/// The nodes that one task grew.
pub(crate) struct Part {
    pub(crate) nodes: Nodes,
    /// Each leaf that another task took over, in order, with that task's part, which comes later.
    pub(crate) handed_over: Vec<(usize, usize)>,
}

/// A number of nodes, splits, category codes and class weights.
#[derive(Clone, Copy, Default)]
struct Extent([usize; 4]);

impl Extent {
    fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}

impl StoredTest {
    fn codes(self) -> std::ops::Range<usize> {
        match self {
            Self::Subset { start, end, .. } | Self::Multiway { start, end } => start as usize..end as usize,
            Self::Threshold(..) | Self::Known => 0..0,
        }
    }

    /// The same test, with its codes at `to`.
    fn moved(self, to: u32) -> Self {
        match self {
            Self::Subset { start, middle, end } => {
                Self::Subset { start: to, middle: to + (middle - start), end: to + (end - start) }
            }
            Self::Multiway { start, end } => Self::Multiway { start: to, end: to + (end - start) },
            Self::Threshold(..) | Self::Known => self,
        }
    }
}

/// Storage that is still to be written, and what comes before it.
struct Room<'r> {
    before: Extent,
    nodes: &'r mut [StoredNode],
    splits: &'r mut [StoredSplit],
    codes: &'r mut [u32],
    classes: &'r mut [u32],
    weights: &'r mut [f64],
    estimates: &'r mut [f64],
    /// Estimates for each node.
    width: usize,
}

impl<'r> Room<'r> {
    /// Splits off the front.
    #[inline(always)]
    fn take(&mut self, extent: Extent) -> Self {
        #[inline(always)]
        fn front<'s, T>(slice: &mut &'s mut [T], len: usize) -> &'s mut [T] {
            slice.split_off_mut(..len).expect("the storage was measured")
        }
        let (before, [nodes, splits, codes, counts]) = (self.before, extent.0);
        self.before.add(extent);
        Self {
            before,
            nodes: front(&mut self.nodes, nodes),
            splits: front(&mut self.splits, splits),
            codes: front(&mut self.codes, codes),
            classes: front(&mut self.classes, counts),
            weights: front(&mut self.weights, counts),
            estimates: front(&mut self.estimates, nodes * self.width),
            width: self.width,
        }
    }

    /// Fills this with some neighbouring nodes of `source`, as leaves, and returns the copies.
    #[inline(always)]
    fn fill(self, source: &Nodes, first: usize) -> &'r mut [StoredNode] {
        let first_count = source.count_range(first).start;
        for (copy, node) in self.nodes.iter_mut().zip(&source.nodes[first..]) {
            let counts_end = (self.before.0[3] + (node.counts_end as usize - first_count)) as u32;
            *copy = StoredNode { rows: node.rows, counts_end, split: LEAF };
        }
        self.classes.copy_from_slice(&source.classes[first_count..][..self.classes.len()]);
        self.weights.copy_from_slice(&source.weights[first_count..][..self.weights.len()]);
        if self.width > 0 {
            self.estimates.copy_from_slice(&source.estimates[first * self.width..][..self.estimates.len()]);
        }
        self.nodes
    }

    /// Copies all that lies below the root of `source`, whose copy is `root`. `keeps` says whether
    /// a node keeps its split, and `other` is given each leaf's copy.
    fn copy_below(
        mut self,
        source: &Nodes,
        root: &'r mut StoredNode,
        keeps: impl Fn(usize) -> bool,
        mut other: impl FnMut(usize, &'r mut StoredNode, &mut Self),
    ) {
        let mut pending = vec![(0, root)];
        while let Some((node, copy)) = pending.pop() {
            let Some(split) = source.stored_split(node).filter(|_| keeps(node)) else {
                other(node, copy, &mut self);
                continue;
            };
            let (children, room) = (source.children(node), self.take(source.extent_of_split(node)));
            let [first_child, position, first_code, _] = room.before.0.map(|offset| offset as u32);
            (copy.split, room.splits[0]) =
                (position, StoredSplit { test: split.test.moved(first_code), first_child, ..*split });
            if !room.codes.is_empty() {
                room.codes.copy_from_slice(&source.codes[split.test.codes()]);
            }
            pending.extend(children.clone().zip(room.fill(source, children.start)).rev());
        }
    }
}

impl Nodes {
    /// What the split of an inner node and its children take up.
    #[inline(always)]
    fn extent_of_split(&self, node: usize) -> Extent {
        let (children, codes) =
            (self.children(node), self.stored_split(node).map_or(0, |split| split.test.codes().len()));
        let counts = self.count_range(children.end - 1).end - self.count_range(children.start).start;
        Extent([children.len(), 1, codes, counts])
    }

    /// Storage for the root of `self` and this much `below` it.
    fn blank(&self, below: Extent) -> Self {
        let [nodes, splits, codes, counts] = below.0;
        let (nodes, counts) = (nodes + 1, counts + self.count_range(0).len());
        let split = StoredSplit { test: StoredTest::Known, gain: 0.0, price: 0.0, feature: 0, first_child: 0 };
        Self {
            nodes: job::repeat(self.nodes[0], nodes),
            splits: job::repeat(split, splits),
            codes: job::repeat(0, codes),
            classes: job::repeat(0, counts),
            weights: job::repeat(0.0, counts),
            estimates: job::repeat(0.0, nodes * self.estimate(0).len()),
            inheritance: Vec::new(),
        }
    }

    /// A tree with the root of `self`, and `below` it what `copy` writes.
    fn rebuilt(&self, below: Extent, copy: impl for<'r> FnOnce(&'r mut StoredNode, Room<'r>)) -> Self {
        let (root, width) = (Extent([1, 0, 0, self.count_range(0).len()]), self.estimate(0).len());
        let mut whole = self.blank(below);
        let Self { nodes, splits, codes, classes, weights, estimates, .. } = &mut whole;
        let mut room = Room { before: Extent::default(), nodes, splits, codes, classes, weights, estimates, width };
        copy(&mut room.take(root).fill(self, 0)[0], room);
        whole
    }

    /// The tree whose root is that of the first part.
    pub(crate) fn assemble(parts: &[Part]) -> Self {
        let mut below = vec![Extent::default(); parts.len()];
        for (number, Part { nodes, handed_over }) in parts.iter().enumerate().rev() {
            let counts = nodes.classes.len() - nodes.count_range(0).len();
            let mut extent = Extent([nodes.len() - 1, nodes.splits.len(), nodes.codes.len(), counts]);
            handed_over.iter().for_each(|&(_, other)| extent.add(below[other]));
            below[number] = extent;
        }
        parts[0].nodes.rebuilt(below[0], |root, room| {
            job::spread((0, root, room), |(number, root, room): (usize, _, Room<'_>), hand_over| {
                let Part { nodes, handed_over } = &parts[number];
                room.copy_below(
                    nodes,
                    root,
                    |_| true,
                    |leaf, copy, room| {
                        if let Ok(found) = handed_over.binary_search_by_key(&leaf, |&(node, _)| node) {
                            let other = handed_over[found].1;
                            hand_over((other, copy, room.take(below[other])));
                        }
                    },
                );
            });
        })
    }

    /// A copy in canonical order.
    pub(crate) fn canonical(&self) -> Self {
        self.cut(|_| false)
    }

    /// A copy in which every node that `is_cut` names is a leaf.
    pub(crate) fn cut(&self, is_cut: impl Fn(usize) -> bool) -> Self {
        self.cut_where(&is_cut)
    }

    fn cut_where(&self, is_cut: &dyn Fn(usize) -> bool) -> Self {
        let (mut below, mut pending) = (Extent::default(), vec![0]);
        while let Some(node) = pending.pop() {
            if self.stored_split(node).is_some() && !is_cut(node) {
                below.add(self.extent_of_split(node));
                pending.extend(self.children(node));
            }
        }
        let mut top = self.rebuilt(below, |root, room| room.copy_below(self, root, |node| !is_cut(node), |_, _, _| {}));
        top.inherit_as(self);
        top
    }
}
