//! Takes a block of rows through every edge of a [`Traversal`], one row to a lane.

use super::traversal::{BLEND, Below, Edge, Traversal, branch_number};
use crate::vectors::with_avx2;
use crate::{Cell, Job, Node, Result, Route};

pub(super) const LANES: usize = 32;

/// A number for each row of a block, aligned so that no vector straddles a cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Lanes(pub(super) [f64; LANES]);

impl Lanes {
    pub(super) const ZERO: Self = Self([0.0; LANES]);
}

/// One column's cells for a block of rows.
#[derive(Clone)]
pub(super) struct ColumnLanes {
    /// For an ordered column, with NaN for missing.
    pub(super) numbers: Lanes,
    /// For a column of categories.
    pub(super) categories: Option<[Cell; LANES]>,
}

/// The rows' state at one quadrature point of one edge.
#[derive(Clone)]
struct AtPoint {
    /// One over the factor of the edge's column.
    inverse: Lanes,
    /// `(follows - cover) / factor`.
    effect: Lanes,
    /// The point's weight, times the factors of all columns so far.
    product: Lanes,
}

/// The rows' state on one edge of the current path.
#[derive(Clone)]
struct Frame {
    slot: usize,
    earlier: usize,
    follows: Lanes,
    /// The branch that each row takes at the node below.
    taken: Lanes,
    points: Vec<AtPoint>,
    /// By point and summed output, the sum over the leaves below of output times product.
    sums: Vec<Lanes>,
}

pub(super) struct Walker<'w> {
    traversal: &'w Traversal<'w>,
    /// One for each depth. The root's never changes, and stands for a column not yet tested.
    frames: Vec<Frame>,
    /// For each used feature, the depth of the path's last edge that tests it; 0 if none does.
    last_tests: Vec<usize>,
    /// The block's SHAP values, by used feature and tracked output.
    pub(super) values: Vec<Lanes>,
}

/// The share of each row that all tests of the edge's column let through, down to `edge`.
#[inline(always)]
fn follow(edge: &Edge<'_>, taken: &Lanes, earlier: &Lanes, follows: &mut Lanes) {
    for lane in 0..LANES {
        let blended = if taken.0[lane] == BLEND { edge.share } else { 0.0 };
        follows.0[lane] = earlier.0[lane] * if taken.0[lane] == edge.branch { 1.0 } else { blended };
    }
}

#[inline(always)]
fn add_scaled(sum: &mut Lanes, lanes: &Lanes, scale: f64) {
    for lane in 0..LANES {
        sum.0[lane] += lanes.0[lane] * scale;
    }
}

fn route_each(node: Node<'_>, cells: &ColumnLanes, taken: &mut Lanes) {
    let test = node.test();
    for lane in 0..LANES {
        let number = Some(cells.numbers.0[lane]).filter(|number| !number.is_nan());
        let cell = cells.categories.as_ref().map_or(number.map_or(Cell::Missing, Cell::Number), |cells| cells[lane]);
        // Asking the test first saves looking the node up for every cell.
        let learned = test.and_then(|test| test.branch(cell));
        taken.0[lane] = branch_number(learned.map_or_else(|| node.route(cell), Route::Branch));
    }
}

impl<'w> Walker<'w> {
    pub(super) fn new(traversal: &'w Traversal<'w>, n_used: usize) -> Self {
        let ones = Lanes([1.0; LANES]);
        let at_point = |&(_, weight)| AtPoint { inverse: ones, effect: Lanes::ZERO, product: Lanes([weight; LANES]) };
        let (points, sums) =
            (traversal.points.iter().map(at_point), vec![Lanes::ZERO; traversal.points.len() * traversal.n_summed]);
        let root = Frame { slot: 0, earlier: 0, follows: ones, taken: Lanes::ZERO, points: points.collect(), sums };
        Self {
            traversal,
            frames: vec![root; traversal.depth + 1],
            last_tests: vec![0; n_used],
            values: vec![Lanes::ZERO; n_used * traversal.n_tracked],
        }
    }

    /// Sets `values` to those of the rows with these cells, one entry for each used feature.
    pub(super) fn walk(&mut self, cells: &[ColumnLanes], job: &Job<'_>) -> Result<()> {
        with_avx2(
            #[inline(always)]
            || self.walk_edges(cells, job),
        )
    }

    #[inline(always)]
    fn walk_edges(&mut self, cells: &[ColumnLanes], job: &Job<'_>) -> Result<()> {
        self.values.fill(Lanes::ZERO);
        let (traversal, mut n_open) = (self.traversal, 0);
        if traversal.depth == 0 || traversal.n_tracked == 0 {
            return Ok(());
        }
        let mut outputs = &traversal.outputs[..];
        for edge in &traversal.edges {
            while n_open > edge.depth {
                n_open -= 1;
                self.ascend(n_open);
            }
            if matches!(edge.below, Below::Output(_)) && traversal.n_summed > 0 {
                self.credit_leaf(edge, &outputs[..traversal.n_summed]);
                outputs = &outputs[traversal.n_summed..];
                continue;
            }
            job.check()?;
            self.descend(edge, cells);
            n_open += 1;
            if let Below::Output(node) = edge.below {
                self.credit_path(edge.depth, node);
            }
        }
        for depth in (1..n_open).rev() {
            self.ascend(depth);
        }
        Ok(())
    }

    /// Steps down `edge`, and asks the question of the node below.
    #[inline(always)]
    fn descend(&mut self, edge: &Edge<'_>, cells: &[ColumnLanes]) {
        let (above, below) = self.frames.split_at_mut(edge.depth);
        let frame = &mut below[0];
        match edge.below {
            Below::Threshold { slot, threshold, missing } => {
                let numbers = cells[slot].numbers.0;
                for (taken, number) in frame.taken.0.iter_mut().zip(numbers) {
                    *taken = if number.is_nan() { missing } else { f64::from(u8::from(number > threshold)) };
                }
            }
            Below::Other { slot, node } => route_each(node, &cells[slot], &mut frame.taken),
            Below::Output(_) => {}
        }
        frame.sums.fill(Lanes::ZERO);
        let Some(parent) = above.last() else { return };
        let earlier = &above[edge.earlier];
        (frame.slot, frame.earlier) = (edge.slot, edge.earlier);
        self.last_tests[edge.slot] = edge.depth;
        follow(edge, &parent.taken, &earlier.follows, &mut frame.follows);
        for (point, &(t, _)) in self.traversal.points.iter().enumerate() {
            step(
                edge.cover,
                t,
                &frame.follows,
                &parent.points[point],
                &earlier.points[point],
                &mut frame.points[point],
            );
        }
    }

    /// Steps back up to `depth - 1`, crediting the edge's column with the leaves below.
    #[inline(always)]
    fn ascend(&mut self, depth: usize) {
        let (above, below) = self.frames.split_at_mut(depth);
        let (frame, n_summed) = (&below[0], self.traversal.n_summed);
        self.last_tests[frame.slot] = frame.earlier;
        for (point, at_point) in frame.points.iter().enumerate() {
            // An earlier edge on the column is credited with these leaves too, so its effect is taken off.
            let mut effect = at_point.effect;
            add_scaled(&mut effect, &above[frame.earlier].points[point].effect, -1.0);
            for output in 0..n_summed {
                let (index, value) = (point * n_summed + output, &mut self.values[frame.slot * n_summed + output]);
                hand_up(&frame.sums[index], &effect, value, &mut above[depth - 1].sums[index]);
            }
        }
    }

    /// Credits each column on the path down to `depth` with the output of `node`, where the path
    /// ends. Only the classes that the node has cost anything.
    #[inline(always)]
    fn credit_path(&mut self, depth: usize, node: usize) {
        let (n_tracked, outputs) = (self.traversal.n_tracked, self.traversal.nodes.sparse_output(node));
        for (slot, &last_test) in self.last_tests.iter().enumerate().filter(|&(_, &last_test)| last_test > 0) {
            let mut credit = Lanes::ZERO;
            for (end, test) in self.frames[depth].points.iter().zip(&self.frames[last_test].points) {
                for lane in 0..LANES {
                    credit.0[lane] += end.product.0[lane] * test.effect.0[lane];
                }
            }
            for &(class, output) in outputs.iter().filter(|&&(class, _)| class < n_tracked) {
                add_scaled(&mut self.values[slot * n_tracked + class], &credit, output);
            }
        }
    }

    /// Does for an edge to a leaf what stepping down and up again would, and keeps no frame.
    #[inline(always)]
    fn credit_leaf(&mut self, edge: &Edge<'_>, outputs: &[f64]) {
        let (mut follows, mut credit, mut product) = (Lanes::ZERO, Lanes::ZERO, Lanes::ZERO);
        let (parent, frames) = (edge.depth - 1, &mut self.frames);
        follow(edge, &frames[parent].taken, &frames[edge.earlier].follows, &mut follows);
        for (point, &(t, _)) in self.traversal.points.iter().enumerate() {
            let (above, earlier) = (&frames[parent].points[point], &frames[edge.earlier].points[point]);
            for lane in 0..LANES {
                let (gap, others) = (follows.0[lane] - edge.cover, above.product.0[lane] * earlier.inverse.0[lane]);
                product.0[lane] = others * (edge.cover + t * gap);
                credit.0[lane] += others * gap - product.0[lane] * earlier.effect.0[lane];
            }
            for (sum, &output) in frames[parent].sums[point * outputs.len()..].iter_mut().zip(outputs) {
                if output != 0.0 {
                    add_scaled(sum, &product, output);
                }
            }
        }
        for (value, &output) in self.values[edge.slot * outputs.len()..].iter_mut().zip(outputs) {
            add_scaled(value, &credit, output);
        }
    }
}

/// Replaces the `earlier` factor of a column with its new one.
#[inline(always)]
fn step(cover: f64, t: f64, follows: &Lanes, parent: &AtPoint, earlier: &AtPoint, next: &mut AtPoint) {
    for lane in 0..LANES {
        let gap = follows.0[lane] - cover;
        let factor = cover + t * gap;
        next.inverse.0[lane] = 1.0 / factor;
        next.effect.0[lane] = gap * next.inverse.0[lane];
        next.product.0[lane] = parent.product.0[lane] * earlier.inverse.0[lane] * factor;
    }
}

#[inline(always)]
fn hand_up(sum: &Lanes, effect: &Lanes, value: &mut Lanes, parent_sum: &mut Lanes) {
    for lane in 0..LANES {
        value.0[lane] += sum.0[lane] * effect.0[lane];
        parent_sum.0[lane] += sum.0[lane];
    }
}
