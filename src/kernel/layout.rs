//! A tree compiled for scoring: one small step for each inner node, and a table of where to go.
//!
//! Every entry comes from `Nodes::route`, so no kernel holds a rule of its own. What a table
//! cannot express (a blend, an unseen cell) is an [`ESCAPE`] to the plain walk.

use std::cmp::Ordering;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::matrix_layout::MatrixLayout;
use crate::tree::{Cell, Nodes, Route, Schema, Test};

/// A state below this is a step. From it up, the rest of the bits are the node where a row stops.
pub(crate) const STOPPED: u32 = 1 << 31;
/// The state of a row that the plain walk must score.
pub(crate) const ESCAPE: u32 = u32::MAX;
/// Once tables hold this many entries, a test that lists few of its column's categories gets none.
const FREE_ENTRIES: usize = 1 << 21;
const ENTRIES_PER_CATEGORY: usize = 32;
/// The most probabilities that are worked out ahead.
const MAX_OUTPUTS: usize = 1 << 22;
/// Compiling this many nodes costs about as much as one row's plain walk.
const NODES_PER_WALK: usize = 64;
/// In place of a table: the step's categories are searched.
const NO_TABLE: u32 = 3 << 30;

/// A cell as kernels hold it: a number's bits, or a category's code. After a column's own codes
/// come one for a missing cell and one for a cell that needs the plain walk.
pub(super) type Bits = u64;

/// An inner node, which moves a row by one step.
#[derive(Clone, Copy, Debug)]
pub(super) struct CompiledNode {
    /// Infinite for a categorical test, whose codes, read as floats, never exceed it.
    pub(super) threshold: f64,
    /// The column's position among the used features.
    pub(super) slot: u32,
    /// Where the step's entries start in [`Layout::next`].
    pub(super) table: u32,
    /// All ones for a categorical test, and 0 for an ordered one.
    pub(super) code_mask: u32,
    /// The states of the first two children.
    pub(super) children: [u32; 2],
    node: u32,
}

impl CompiledNode {
    /// The position of `cell`'s entry. An ordered test has three: at most, above and missing.
    #[inline(always)]
    fn entry(&self, cell: Bits) -> usize {
        let number = f64::from_bits(cell);
        let ordered = usize::from(number > self.threshold) + 2 * usize::from(number.is_nan());
        self.table as usize + (cell as u32 & self.code_mask) as usize + ordered
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// The state in which a row starts.
    pub(super) start: u32,
    pub(super) steps: Vec<CompiledNode>,
    pub(super) next: Vec<u32>,
    /// For each entry of `next`: 0 for the first child, 1 for the second, and 2 for anything else.
    pub(super) sides: Vec<u8>,
    /// The state of each node, if some step has no table.
    states: Vec<u32>,
    /// Whether every step has a table and two children.
    pub(super) is_binary: bool,
    /// The number of steps that the average training row takes.
    pub(crate) mean_depth: f64,
    /// The predicted class of each node.
    pub(crate) classes: Vec<u32>,
    outputs: OnceLock<Vec<f64>>,
    pub(super) single: OnceLock<Option<MatrixLayout<f32>>>,
    pub(super) double: OnceLock<Option<MatrixLayout<f64>>>,
}

/// A tree's layout, compiled at its first use.
#[derive(Debug, Default)]
pub(crate) struct LayoutCache {
    compiled: OnceLock<Layout>,
    /// The rows that were scored without it.
    n_walked: AtomicUsize,
}

impl Clone for LayoutCache {
    fn clone(&self) -> Self {
        Self { compiled: self.compiled.clone(), ..Self::default() }
    }
}

/// One tree of a model, with what the kernels need to know of the model.
#[derive(Clone, Copy)]
pub(crate) struct TreeView<'t> {
    pub(crate) schema: &'t Schema,
    /// The features that the model tests. A feature's position in this list is its *slot*.
    pub(crate) used_features: &'t [usize],
    pub(crate) nodes: &'t Nodes,
    pub(crate) cache: &'t LayoutCache,
}

impl<'t> TreeView<'t> {
    #[inline]
    pub(crate) fn layout(&self) -> &'t Layout {
        self.cache.compiled.get_or_init(|| Layout::compile(self))
    }

    /// Whether the layout exists, or `n_rows` more rows make it worth compiling. Rows add up over
    /// calls, so that a service with small batches gets it too.
    pub(crate) fn deserves_layout(&self, n_rows: usize) -> bool {
        self.cache.compiled.get().is_some()
            || (self.cache.n_walked.fetch_add(n_rows, Relaxed) + n_rows) * NODES_PER_WALK >= self.nodes.len()
    }

    /// The class that a row gets if it stops at `node`.
    #[inline]
    pub(crate) fn class(&self, node: usize) -> usize {
        self.cache.compiled.get().map_or_else(|| self.nodes.class(node), |layout| layout.classes[node] as usize)
    }

    /// Each node's probabilities or value side by side, unless that would take too much memory.
    pub(crate) fn outputs(&self) -> Option<&'t [f64]> {
        let (nodes, width) = (self.nodes, self.schema.n_outputs());
        if !nodes.estimates.is_empty() {
            return Some(&nodes.estimates);
        }
        let tabulate = || {
            let mut outputs = vec![0.0; nodes.len() * width];
            outputs.chunks_exact_mut(width).enumerate().for_each(|(node, out)| nodes.add_output(node, 1.0, out));
            outputs
        };
        (nodes.len() * width <= MAX_OUTPUTS).then(|| &self.layout().outputs.get_or_init(tabulate)[..])
    }

    /// The node where one row stops, or `None` if it needs the plain walk. `cell` supplies its cell in a feature.
    #[inline]
    pub(crate) fn find_stop<E>(&self, mut cell: impl FnMut(usize) -> Result<Cell, E>) -> Result<Option<usize>, E> {
        let layout = self.layout();
        let mut state = layout.start;
        while state < STOPPED {
            let step = &layout.steps[state as usize];
            let feature = self.used_features[step.slot as usize];
            let n_categories = || self.schema.features[feature].categories().len();
            let bits = match cell(feature)? {
                Cell::Number(number) if step.code_mask == 0 => number.to_bits(),
                Cell::Missing if step.code_mask == 0 => f64::NAN.to_bits(),
                Cell::Missing => n_categories() as u64,
                Cell::Category(code) if (code as usize) < n_categories() => code.into(),
                _ => return Ok(None),
            };
            state = layout.advance(self, step, bits);
        }
        Ok((state != ESCAPE).then_some((state - STOPPED) as usize))
    }

    /// Each feature's slot.
    fn slots(&self) -> Vec<u32> {
        let mut slots = vec![u32::MAX; self.schema.features.len()];
        self.used_features.iter().enumerate().for_each(|(slot, &feature)| slots[feature] = slot as u32);
        slots
    }
}

fn next_state(tree: &TreeView<'_>, states: &[u32], node: usize, cell: Cell) -> u32 {
    let is_complete = || tree.nodes.split(node).is_some_and(|split| tree.schema.features[split.feature].is_complete);
    match tree.nodes.route(node, cell, tree.schema.missing) {
        _ if cell == Cell::Missing && is_complete() => ESCAPE,
        Route::Branch(branch) => states[tree.nodes.children(node).start + branch],
        Route::Stop => STOPPED | node as u32,
        Route::Blend => ESCAPE,
    }
}

impl Layout {
    /// The state of a row with `cell` after `step`.
    #[inline(always)]
    pub(super) fn advance(&self, tree: &TreeView<'_>, step: &CompiledNode, cell: Bits) -> u32 {
        // A step with no table points past the end of all tables.
        self.next.get(step.entry(cell)).copied().unwrap_or_else(|| self.search(tree, step, cell))
    }

    #[inline(never)]
    fn search(&self, tree: &TreeView<'_>, step: &CompiledNode, code: Bits) -> u32 {
        let n_categories = tree.schema.features[tree.used_features[step.slot as usize]].categories().len();
        match (code as usize).cmp(&n_categories) {
            Ordering::Less => next_state(tree, &self.states, step.node as usize, Cell::Category(code as u32)),
            Ordering::Equal => next_state(tree, &self.states, step.node as usize, Cell::Missing),
            Ordering::Greater => ESCAPE,
        }
    }

    fn compile(tree: &TreeView<'_>) -> Self {
        let (nodes, slots) = (tree.nodes, tree.slots());
        let mut n_steps = 0;
        let state = |node: usize| match nodes.children(node).is_empty() {
            true => STOPPED | node as u32,
            false => (n_steps, n_steps += 1).0,
        };
        let states: Vec<u32> = (0..nodes.len()).map(state).collect();
        let (mut steps, mut next) = (Vec::with_capacity(n_steps as usize), Vec::new());
        let (mut sides, mut is_binary, mut tested_rows) = (Vec::new(), true, 0.0);
        for node in (0..nodes.len()).filter(|&node| states[node] < STOPPED) {
            let Some(split) = nodes.split(node) else { continue };
            let children = &states[nodes.children(node)];
            let outcome = |cell: Cell| next_state(tree, &states, node, cell);
            let (slot, table) = (slots[split.feature], next.len());
            let mut step = CompiledNode {
                threshold: f64::INFINITY,
                slot,
                table: table as u32,
                code_mask: 0,
                children: [children[0], children[1]],
                node: node as u32,
            };
            let mut tabulate = |listed: [&[u32]; 2]| {
                let n_categories = tree.schema.features[split.feature].categories().len();
                step.code_mask = u32::MAX;
                let is_dense = n_categories <= ENTRIES_PER_CATEGORY * (listed[0].len() + listed[1].len() + 1);
                if table + n_categories > if is_dense { STOPPED as usize } else { FREE_ENTRIES } {
                    step.table = NO_TABLE;
                    return;
                }
                // A category that the node never saw goes where one that the column never held does.
                next.resize(table + n_categories, outcome(Cell::Unseen));
                for &code in listed.into_iter().flatten().filter(|&&code| (code as usize) < n_categories) {
                    next[table + code as usize] = outcome(Cell::Category(code));
                }
                next.extend([outcome(Cell::Missing), ESCAPE]);
            };
            match split.test {
                Test::Subset { left, right } => tabulate([left, right]),
                Test::Multiway { codes } => tabulate([codes, &[]]),
                Test::Known | Test::Threshold { .. } => {
                    if let Test::Threshold { threshold, .. } = split.test {
                        step.threshold = threshold;
                    }
                    next.extend(
                        [Cell::Number(f64::NEG_INFINITY), Cell::Number(f64::INFINITY), Cell::Missing].map(outcome),
                    );
                }
            }
            let side = |state: &u32| step.children.iter().position(|child| child == state).unwrap_or(2) as u8;
            sides.extend(next[table..].iter().map(side));
            is_binary &= children.len() == 2 && step.table != NO_TABLE;
            tested_rows += nodes.rows(node);
            steps.push(step);
        }
        let classes = (0..nodes.len()).map(|node| nodes.class(node) as u32).collect();
        let (outputs, single, double) = Default::default();
        Self {
            start: states[0],
            states: if steps.iter().any(|step| step.table == NO_TABLE) { states } else { Vec::new() },
            steps,
            sides,
            next,
            is_binary,
            mean_depth: (tested_rows / nodes.rows(0)).min(nodes.len() as f64),
            classes,
            outputs,
            single,
            double,
        }
    }
}
