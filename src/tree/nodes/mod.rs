//! Flat storage for nodes, with no allocation per node.
//!
//! A node's children lie side by side, after it. Finished trees have one canonical order: the
//! order in which a depth-first walk, first child first, would add each node's children.

mod assemble;
mod inheritance;
mod outputs;

use std::ops::Range;

pub(crate) use self::assemble::Part;
pub use self::outputs::CLASS_TIE;
pub(crate) use self::outputs::most_probable;

/// Stands for a missing value among a test's category codes, and sorts after all of them.
pub const MISSING_CODE: u32 = u32::MAX;

/// One of the two branches of a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The first child.
    Left,
    /// The second child.
    Right,
}

/// The question that a node asks about its column. Codes are sorted, and may end in
/// [`MISSING_CODE`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Test<'t> {
    /// `x <= threshold` takes the first child, and any other value the second.
    Threshold {
        /// Always finite.
        threshold: f64,
        /// The side that missing values took in training, if there were any and they were routed.
        missing: Option<Side>,
    },
    /// A known value takes the first child, and a missing one the second.
    Known,
    /// Two sets of categories.
    Subset {
        /// The codes that take the first child.
        left: &'t [u32],
        /// The codes that take the second child.
        right: &'t [u32],
    },
    /// One child for each category.
    Multiway {
        /// The code of each child.
        codes: &'t [u32],
    },
}

impl Test<'_> {
    /// The number of children.
    pub fn n_branches(&self) -> usize {
        match self {
            Self::Multiway { codes } => codes.len(),
            _ => 2,
        }
    }
}

/// A [`Test`] whose codes lie in [`Nodes::codes`].
#[derive(Clone, Copy, Debug)]
enum StoredTest {
    Threshold(f64, Option<Side>),
    Known,
    Subset { start: u32, middle: u32, end: u32 },
    Multiway { start: u32, end: u32 },
}

#[derive(Clone, Copy, Debug)]
struct StoredSplit {
    test: StoredTest,
    gain: f64,
    price: f64,
    feature: u32,
    first_child: u32,
}

/// What an inner node does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Split<'t> {
    pub(crate) feature: usize,
    pub(crate) test: Test<'t>,
    pub(crate) gain: f64,
    /// The part of the gain that choosing among many candidates would bring by chance, where
    /// splits are priced. It guides pruning, and is not saved.
    pub(crate) price: f64,
}

const LEAF: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct StoredNode {
    rows: f64,
    /// The node's classes and weights end where the next node's start.
    counts_end: u32,
    split: u32,
}

/// What a node takes from its parent, and the label that results.
#[derive(Clone, Copy, Debug, Default)]
struct Inheritance {
    share: f64,
    parent: u32,
    class: u32,
}

/// A tree's nodes, or a part of them while it grows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Nodes {
    nodes: Vec<StoredNode>,
    splits: Vec<StoredSplit>,
    codes: Vec<u32>,
    /// The classes present at each node, in order. In regression, one class holds all the weight.
    classes: Vec<u32>,
    weights: Vec<f64>,
    /// For each node, its predicted value or a probability for every class. Empty where
    /// probabilities are the plain shares of the counts.
    pub(crate) estimates: Vec<f64>,
    /// For each node, how its probabilities follow from its parent's. Empty unless that replaces `estimates`.
    inheritance: Vec<Inheritance>,
}

impl Nodes {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// No nodes, with room for this many nodes, splits, category codes and class weights.
    pub(crate) fn with_capacity(nodes: usize, splits: usize, codes: usize, counts: usize) -> Self {
        let (nodes, splits, codes) = (Vec::with_capacity(nodes), Vec::with_capacity(splits), Vec::with_capacity(codes));
        let (classes, weights) = (Vec::with_capacity(counts), Vec::with_capacity(counts));
        Self { nodes, splits, codes, classes, weights, ..Self::default() }
    }

    /// Adds a leaf with the weight of each class present. Its estimate is the caller's to add.
    #[inline]
    pub(crate) fn push(&mut self, rows: f64, counts: impl IntoIterator<Item = (u32, f64)>) {
        for (class, weight) in counts {
            self.classes.push(class);
            self.weights.push(weight);
        }
        self.nodes.push(StoredNode { rows, counts_end: self.classes.len() as u32, split: LEAF });
    }

    /// Turns `node` into an inner node whose children start at `first_child`.
    #[inline]
    pub(crate) fn set_split(&mut self, node: usize, split: Split<'_>, first_child: usize) {
        let start = self.codes.len() as u32;
        let mut store = |codes: &[u32]| {
            self.codes.extend_from_slice(codes);
            self.codes.len() as u32
        };
        let test = match split.test {
            Test::Threshold { threshold, missing } => StoredTest::Threshold(threshold, missing),
            Test::Known => StoredTest::Known,
            Test::Subset { left, right } => StoredTest::Subset { start, middle: store(left), end: store(right) },
            Test::Multiway { codes } => StoredTest::Multiway { start, end: store(codes) },
        };
        self.nodes[node].split = self.splits.len() as u32;
        let (feature, first_child) = (split.feature as u32, first_child as u32);
        self.splits.push(StoredSplit { test, gain: split.gain, price: split.price, feature, first_child });
    }

    /// Drops the split of `node`. Its descendants stay in storage until the tree is copied.
    pub(crate) fn make_leaf(&mut self, node: usize) {
        self.nodes[node].split = LEAF;
    }

    /// The number of tests above each node, by id.
    pub(crate) fn depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.len()];
        for node in 0..depths.len() {
            let below = depths[node] + 1;
            depths[self.children(node)].fill(below);
        }
        depths
    }

    /// The most tests on any path. A single leaf has depth 0.
    pub(crate) fn depth(&self) -> usize {
        self.depths().into_iter().max().unwrap_or(0) as usize
    }

    pub(crate) fn n_leaves(&self) -> usize {
        self.nodes.len() - self.splits.len()
    }

    #[inline]
    fn stored_split(&self, node: usize) -> Option<&StoredSplit> {
        self.splits.get(self.nodes[node].split as usize)
    }

    #[inline]
    pub(crate) fn split(&self, node: usize) -> Option<Split<'_>> {
        let stored = self.stored_split(node)?;
        let codes = |start: u32, end: u32| &self.codes[start as usize..end as usize];
        let test = match stored.test {
            StoredTest::Threshold(threshold, missing) => Test::Threshold { threshold, missing },
            StoredTest::Known => Test::Known,
            StoredTest::Subset { start, middle, end } => {
                Test::Subset { left: codes(start, middle), right: codes(middle, end) }
            }
            StoredTest::Multiway { start, end } => Test::Multiway { codes: codes(start, end) },
        };
        Some(Split { feature: stored.feature as usize, test, gain: stored.gain, price: stored.price })
    }

    /// The column of each inner node.
    pub(crate) fn tested_features(&self) -> impl Iterator<Item = usize> {
        self.splits.iter().map(|split| split.feature as usize)
    }

    /// The columns, out of `n_features`, that any of `trees` tests, in order.
    pub(crate) fn used_features<'n>(trees: impl IntoIterator<Item = &'n Self>, n_features: usize) -> Vec<usize> {
        let mut is_used = vec![false; n_features];
        trees.into_iter().flat_map(Self::tested_features).for_each(|feature| is_used[feature] = true);
        (0..n_features).filter(|&feature| is_used[feature]).collect()
    }

    /// Calls `change` with the column and the threshold of each threshold test.
    pub(crate) fn for_each_threshold(&mut self, mut change: impl FnMut(usize, &mut f64)) {
        for split in &mut self.splits {
            if let StoredTest::Threshold(threshold, _) = &mut split.test {
                change(split.feature as usize, threshold);
            }
        }
    }

    #[inline]
    pub(crate) fn children(&self, node: usize) -> Range<usize> {
        self.stored_split(node).map_or(0..0, |split| {
            let len = if let StoredTest::Multiway { start, end } = split.test { end - start } else { 2 };
            split.first_child as usize..(split.first_child + len) as usize
        })
    }

    #[inline]
    pub(crate) fn rows(&self, node: usize) -> f64 {
        self.nodes[node].rows
    }

    #[inline]
    fn count_range(&self, node: usize) -> Range<usize> {
        let start = node.checked_sub(1).map_or(0, |before| self.nodes[before].counts_end);
        start as usize..self.nodes[node].counts_end as usize
    }

    /// Each class present at `node`, with its weight.
    #[inline]
    pub(crate) fn counts(&self, node: usize) -> impl ExactSizeIterator<Item = (u32, f64)> + Clone + use<'_> {
        let range = self.count_range(node);
        self.classes[range.clone()].iter().copied().zip(self.weights[range].iter().copied())
    }

    #[inline]
    pub(crate) fn weight(&self, node: usize) -> f64 {
        self.weights[self.count_range(node)].iter().sum()
    }

    /// The stored value or probabilities of `node`; empty if there are none.
    #[inline]
    pub(crate) fn estimate(&self, node: usize) -> &[f64] {
        if self.estimates.is_empty() {
            return &[];
        }
        let width = self.estimates.len() / self.nodes.len();
        &self.estimates[node * width..][..width]
    }
}
