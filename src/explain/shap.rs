//! Exact path-dependent TreeSHAP, for every kind of split.
//!
//! A coalition's worth is the tree's output when its columns route the row and all others blend
//! it. One leaf's part in that is a product over the columns on its path: of `follows`, the share
//! of the row that the column's tests let through, if the column is in the coalition, and of
//! `cover`, the share of the training weight that they let through, if not. With
//! `factor(t) = cover + t * (follows - cover)`, a column's Shapley value in such a game is
//!
//! ```text
//! output * integral from 0 to 1 of (follows - cover) / factor(t) * product of all factors(t) dt
//! ```
//!
//! The integrand is a polynomial, so a few quadrature points give it exactly. Products are carried
//! down the tree and sums up it, so a row costs O(nodes * points), where the usual algorithm
//! costs O(leaves * depth^2). Every row visits every node, so rows go in lanes that vectorise.

use std::array::from_fn;

use super::quadrature::gauss_legendre;
use crate::{Cell, Error, Job, Node, Result, Route, Scorer, Table, Tree, Unseen, job};

const LANES: usize = 16;
type Lanes = [f64; LANES];

/// Stands in for a cover of 0, so that every factor has an inverse.
const LEAST_COVER: f64 = 1e-200;
/// In place of a branch's position: the row stops at the node, or takes every branch.
const STOP: u32 = u32::MAX;
const BLEND: u32 = u32::MAX - 1;

/// One edge, and the node below it. Stopping at an inner node is an edge of no cover to a leaf.
#[derive(Clone, Copy)]
struct Edge<'t> {
    node: Node<'t>,
    depth: usize,
    branch: u32,
    /// The position among the used features of the column that the edge tests.
    slot: usize,
    /// The depth of the last edge above that tests the same column; 0 if there is none.
    earlier: usize,
    share: f64,
    /// The product of the shares of this column's edges, down to this one.
    cover: f64,
    /// The column that `node` tests, or `None` where the path ends.
    next_slot: Option<usize>,
}

/// A tree laid out for SHAP.
struct Plan<'t> {
    tree: &'t Tree,
    /// Depth first, starting with a stand-in for the edge into the root.
    edges: Vec<Edge<'t>>,
    /// The tracked outputs of each edge that ends a path, in order.
    outputs: Vec<f64>,
    /// Probabilities add up to 1, so the last class's values follow from the others'.
    n_tracked: usize,
    points: Vec<(f64, f64)>,
}

/// The state of the rows on one edge of the current path. Vectors have an entry for each point.
#[derive(Clone)]
struct Frame {
    edge: usize,
    follows: Lanes,
    /// The branch that each row takes at the node below.
    taken: [u32; LANES],
    /// One over the factor of the edge's column.
    inverse: Vec<Lanes>,
    /// `(follows - cover) / factor`.
    effect: Vec<Lanes>,
    /// The product of the factors of all columns so far.
    product: Vec<Lanes>,
    /// For each tracked output, the sum over the leaves below of output times product.
    sums: Vec<Lanes>,
}

impl<'t> Plan<'t> {
    fn new(tree: &'t Tree) -> Self {
        let slot_of = |node: Node<'_>| tree.used_features().binary_search(&node.feature_index()?).ok();
        let n_tracked = tree.n_outputs() - usize::from(tree.classes().is_some());
        let (root, next_slot) = (tree.root(), slot_of(tree.root()));
        let mut pending =
            vec![Edge { node: root, depth: 0, branch: 0, slot: 0, earlier: 0, share: 1.0, cover: 1.0, next_slot }];
        let (mut edges, mut outputs, mut most_columns) = (Vec::new(), Vec::new(), 1);
        // Each edge on the current path, with the number of distinct columns down to it.
        let mut path: Vec<(Edge<'_>, usize)> = Vec::new();
        while let Some(edge) = pending.pop() {
            path.truncate(edge.depth);
            let n_columns = path.last().map_or(0, |(_, above)| above + usize::from(edge.earlier == 0));
            most_columns = most_columns.max(n_columns);
            path.push((edge, n_columns));
            edges.push(edge);
            let Some(slot) = edge.next_slot else {
                outputs.extend_from_slice(&edge.node.output()[..n_tracked]);
                continue;
            };
            let earlier = path.iter().rposition(|(above, _)| above.slot == slot).unwrap_or(0);
            let below = |node: Node<'t>, branch: u32, share: f64, next_slot: Option<usize>| {
                let cover = (path[earlier].0.cover * share).max(LEAST_COVER);
                Edge { node, depth: edge.depth + 1, branch, slot, earlier, share, cover, next_slot }
            };
            if edge.node.route(Cell::Unseen) == Route::Stop {
                pending.push(below(edge.node, STOP, 0.0, None));
            }
            let children = edge.node.shares().zip(0..);
            pending.extend(children.map(|((child, share), branch)| below(child, branch, share, slot_of(child))));
        }
        Self { tree, edges, outputs, n_tracked, points: gauss_legendre(most_columns.div_ceil(2)) }
    }

    /// A frame for each depth, each as the root's must be.
    fn frames(&self) -> Vec<Frame> {
        let filled = |value: f64| vec![[value; LANES]; self.points.len()];
        let root = Frame {
            edge: 0,
            follows: [1.0; LANES],
            taken: [0; LANES],
            inverse: filled(1.0),
            effect: filled(0.0),
            // Starting from the points' weights turns every later sum over them into an integral.
            product: self.points.iter().map(|&(_, weight)| [weight; LANES]).collect(),
            sums: filled(0.0).repeat(self.n_tracked),
        };
        vec![root; self.tree.depth() + 1]
    }

    /// Steps down `edge`, into the frame after `above`.
    #[inline(always)]
    fn descend(&self, edge: &Edge<'_>, above: &[Frame], frame: &mut Frame) {
        let (parent, earlier) = (&above[edge.depth - 1], &above[edge.earlier]);
        let passes = |taken: u32| f64::from(taken == edge.branch) + if taken == BLEND { edge.share } else { 0.0 };
        frame.follows = from_fn(|lane| earlier.follows[lane] * passes(parent.taken[lane]));
        let gap: Lanes = frame.follows.map(|follows| follows - edge.cover);
        for (point, &(t, _)) in self.points.iter().enumerate() {
            let factor: Lanes = gap.map(|gap| edge.cover + t * gap);
            let (inverse, product, replaced) =
                (factor.map(f64::recip), &parent.product[point], &earlier.inverse[point]);
            frame.product[point] = from_fn(|lane| product[lane] * replaced[lane] * factor[lane]);
            frame.effect[point] = from_fn(|lane| gap[lane] * inverse[lane]);
            frame.inverse[point] = inverse;
        }
    }

    /// Steps back up from the last of `frames`, crediting its edge's column with the leaves below.
    /// An earlier edge on that column will be credited with them too, so its effect is taken off.
    #[inline(always)]
    fn ascend(&self, frames: &mut [Frame], values: &mut [Lanes]) {
        let Some((frame, above)) = frames.split_last_mut() else { return };
        let (edge, n_points) = (&self.edges[frame.edge], self.points.len());
        for (effect, earlier) in frame.effect.iter_mut().zip(&above[edge.earlier].effect) {
            *effect = from_fn(|lane| effect[lane] - earlier[lane]);
        }
        let sums = frame.sums.chunks_exact(n_points).zip(above[edge.depth - 1].sums.chunks_exact_mut(n_points));
        for ((sums, parent_sums), value) in sums.zip(&mut values[edge.slot * self.n_tracked..]) {
            let mut total = *value;
            for ((sum, parent_sum), effect) in sums.iter().zip(parent_sums).zip(&frame.effect) {
                total = from_fn(|lane| total[lane] + sum[lane] * effect[lane]);
                *parent_sum = from_fn(|lane| parent_sum[lane] + sum[lane]);
            }
            *value = total;
        }
    }

    /// Adds to `values`, by used feature and tracked output, those of the rows with these `cells`.
    fn walk(&self, cells: &[[Cell; LANES]], frames: &mut [Frame], values: &mut [Lanes], job: &Job<'_>) -> Result<()> {
        let (mut outputs, mut depth) = (self.outputs.iter(), 0);
        for (index, edge) in self.edges.iter().enumerate() {
            job.check()?;
            (edge.depth..=depth)
                .rev()
                .filter(|&done| done > 0)
                .for_each(|done| self.ascend(&mut frames[..=done], values));
            depth = edge.depth;
            let (above, below) = frames.split_at_mut(depth);
            let frame = &mut below[0];
            frame.edge = index;
            if depth > 0 {
                self.descend(edge, above, frame);
            }
            if let Some(slot) = edge.next_slot {
                frame.taken = branches(edge.node, &cells[slot]);
                frame.sums.fill([0.0; LANES]);
                continue;
            }
            for (sums, output) in frame.sums.chunks_exact_mut(self.points.len()).zip(&mut outputs) {
                sums.iter_mut().zip(&frame.product).for_each(|(sum, product)| *sum = product.map(|p| p * output));
            }
        }
        (1..=depth).rev().for_each(|done| self.ascend(&mut frames[..=done], values));
        Ok(())
    }

    /// Writes the values of the rows from `first_row` on, as many as `out` has room for.
    fn fill(&self, scorer: &Scorer<'_>, first_row: usize, out: &mut [f64], job: &Job<'_>) -> Result<Unseen> {
        let (used, n_outputs) = (self.tree.used_features(), self.tree.n_outputs());
        let width = self.tree.features().len() * n_outputs;
        let (mut frames, mut unseen) = (self.frames(), Unseen::default());
        let mut cells = vec![[Cell::Missing; LANES]; used.len()];
        let mut values = vec![[0.0; LANES]; used.len() * self.n_tracked];
        for (block, out) in out.chunks_mut(LANES * width).enumerate() {
            for lane in 0..out.len() / width {
                for (cells, &feature) in cells.iter_mut().zip(used) {
                    cells[lane] = scorer.cell(feature, first_row + block * LANES + lane, &mut unseen)?;
                }
            }
            values.fill([0.0; LANES]);
            self.walk(&cells, &mut frames, &mut values, job)?;
            out.fill(0.0);
            for (lane, row) in out.chunks_exact_mut(width).enumerate() {
                for (slot, &feature) in used.iter().enumerate() {
                    let (tracked, last) = row[feature * n_outputs..][..n_outputs].split_at_mut(self.n_tracked);
                    tracked
                        .iter_mut()
                        .zip(&values[slot * self.n_tracked..])
                        .for_each(|(out, value)| *out = value[lane]);
                    last.fill(tracked.iter().fold(0.0, |rest, value| rest - value));
                }
            }
        }
        Ok(unseen)
    }
}

/// The branch that each of `cells` takes at `node`, or [`STOP`] or [`BLEND`].
#[inline(always)]
fn branches(node: Node<'_>, cells: &[Cell; LANES]) -> [u32; LANES] {
    let test = node.test();
    // Asking the test first saves looking the node up for every cell.
    let route = |cell: Cell| test.and_then(|test| test.branch(cell)).map_or_else(|| node.route(cell), Route::Branch);
    from_fn(|lane| match route(cells[lane]) {
        Route::Branch(branch) => branch as u32,
        Route::Stop => STOP,
        Route::Blend => BLEND,
    })
}

impl Tree {
    /// The output when nothing is known of a row. A row's SHAP values add up from this to its output.
    pub fn shap_base_values(&self) -> Vec<f64> {
        let (mut base, mut pending) = (vec![0.0; self.n_outputs()], vec![(self.root(), 1.0)]);
        while let Some((node, cover)) = pending.pop() {
            pending.extend(node.shares().map(|(child, share)| (child, cover * share)));
            if node.is_leaf() {
                base.iter_mut().zip(node.output()).for_each(|(sum, output)| *sum += cover * output);
            }
        }
        base
    }

    /// SHAP values as rows by [`Tree::features`] by [`Tree::n_outputs`], on all cores.
    pub fn shap_values(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        let mut out = vec![0.0; table.n_rows() * self.features().len() * self.n_outputs()];
        self.shap_values_into(table, &mut out, &Job::new())?;
        Ok(out)
    }

    /// As [`Tree::shap_values`], into a buffer. Every cell of a tested column bears on the values,
    /// so all are read and judged, not only those on a row's path.
    pub fn shap_values_into(&self, table: &Table<'_>, out: &mut [f64], job: &Job<'_>) -> Result<Unseen> {
        let (scorer, n_rows) = (Scorer::new(self, table)?, table.n_rows());
        let width = self.features().len() * self.n_outputs();
        if Some(out.len()) != n_rows.checked_mul(width) {
            return Err(Error::Options(format!("the output needs {width} slots for each of {n_rows} rows")));
        }
        let mut unseen = Unseen::default();
        if !out.is_empty() {
            let reports = job.run(n_rows.saturating_mul(self.n_nodes()), || {
                let (plan, task_rows) = (Plan::new(self), n_rows.div_ceil(job::threads() * 4).next_multiple_of(LANES));
                let tasks = out.chunks_mut(task_rows * width).enumerate();
                job::try_map(tasks, |(task, out)| plan.fill(&scorer, task * task_rows, out, job))
            })?;
            reports.into_iter().for_each(|report| unseen.append(report, 0));
        }
        Ok(unseen)
    }
}
