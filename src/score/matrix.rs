//! The kernel for threshold trees on float columns that share one spacing, as a matrix's do.
//!
//! Cells are compared where they lie. Eight rows advance together in registers, with no
//! branches, and a leaf leads to itself so that finished rows need no test of their own.

use std::ops::Add;

use super::layout::{Layout, STOPPED};
use crate::table::{Cells, Number};
use crate::tree::{Test, Tree};
use crate::{Chunk, Numbers, Strided};

const LANES: usize = 8;
const GROUP: usize = 256;
/// Steps between drops of finished rows, once some have finished.
const STRIDE: usize = 4;

pub(super) trait Float: Number + PartialOrd + Add<Output = Self> {
    /// The largest value of this type that does not exceed `threshold`.
    fn at_most(threshold: f64) -> Self;
    fn view<'v, 'a>(numbers: &'v Numbers<'a>) -> Option<&'v Strided<'a, Self>>;
    fn layout<'l>(layout: &'l Layout, tree: &Tree) -> Option<&'l MatrixLayout<Self>>;
}

impl Float for f32 {
    fn at_most(threshold: f64) -> Self {
        let nearest = threshold as f32;
        if f64::from(nearest) > threshold { nearest.next_down() } else { nearest }
    }
    fn view<'v, 'a>(numbers: &'v Numbers<'a>) -> Option<&'v Strided<'a, Self>> {
        if let Numbers::F32(view) = numbers { Some(view) } else { None }
    }
    fn layout<'l>(layout: &'l Layout, tree: &Tree) -> Option<&'l MatrixLayout<Self>> {
        layout.single.get_or_init(|| MatrixLayout::compile(tree)).as_ref()
    }
}

impl Float for f64 {
    fn at_most(threshold: f64) -> Self {
        threshold
    }
    fn view<'v, 'a>(numbers: &'v Numbers<'a>) -> Option<&'v Strided<'a, Self>> {
        if let Numbers::F64(view) = numbers { Some(view) } else { None }
    }
    fn layout<'l>(layout: &'l Layout, tree: &Tree) -> Option<&'l MatrixLayout<Self>> {
        layout.double.get_or_init(|| MatrixLayout::compile(tree)).as_ref()
    }
}

#[derive(Clone, Copy, Debug)]
struct Cut<T> {
    threshold: T,
    slot: u32,
    /// The first child; a leaf's own id.
    first: u32,
}

/// One cut for each node, by id.
#[derive(Clone, Debug)]
pub(super) struct MatrixLayout<T> {
    cuts: Vec<Cut<T>>,
    n_slots: usize,
    /// Steps to take before the first drop of finished rows.
    first_steps: usize,
}

impl<T: Float> MatrixLayout<T> {
    fn compile(tree: &Tree) -> Option<Self> {
        let slots = tree.slots();
        let cut = |node: crate::Node<'_>| {
            let (Some(feature), Some(test)) = (node.feature_index(), node.test()) else {
                // A leaf tests the root's column, whose cell the row has read already.
                let slot = slots[tree.root().feature_index()?];
                return Some(Cut { threshold: T::at_most(f64::INFINITY), slot, first: node.id() as u32 });
            };
            let threshold = match test {
                Test::Threshold { threshold, .. } => threshold,
                Test::Known => f64::INFINITY,
                Test::Subset { .. } | Test::Multiway { .. } => return None,
            };
            let cut = Cut { threshold: T::at_most(threshold), slot: slots[feature], first: node.child(0).id() as u32 };
            (node.feature()?.scale() == Some(crate::Scale::Number)).then_some(cut)
        };
        let cuts = tree.nodes().map(cut).collect::<Option<_>>()?;
        let (depth, mean_depth) = (tree.depth(), tree.layout().mean_depth as usize);
        let first_steps = if depth <= mean_depth + STRIDE { depth } else { (mean_depth * 2 / 3).max(STRIDE) };
        Some(Self { cuts, n_slots: tree.used_features().len(), first_steps })
    }
}

/// A block of rows whose columns all have the type `T` and one stride.
struct Block<'b, T> {
    cuts: &'b [Cut<T>],
    /// For each slot, the block's first cell.
    columns: Vec<*const T>,
    stride: usize,
    n_rows: usize,
}

impl<T: Float> Block<'_, T> {
    /// Takes `steps` steps with eight rows. Returns false if one of them met a NaN.
    #[inline(always)]
    fn advance(&self, rows: [u32; LANES], nodes: &mut [u32; LANES], steps: usize) -> bool {
        assert!(
            rows.iter().all(|&row| (row as usize) < self.n_rows)
                && nodes.iter().all(|&node| (node as usize) < self.cuts.len())
        );
        let offsets = rows.map(|row| row as usize * self.stride);
        let mut sums = [T::default(); 4];
        for _ in 0..steps {
            for lane in 0..LANES {
                // SAFETY: nodes start in range, and a cut leads only to its own node or to one of
                // its two children, since nothing exceeds a leaf's infinite threshold. Slots are
                // below `n_slots`, the length of `columns`. `walk` checked that each column's
                // memory covers `n_rows` rows. No cell's value can affect any of this.
                let (cut, cell) = unsafe {
                    let cut = self.cuts.get_unchecked(nodes[lane] as usize);
                    (cut, *self.columns.get_unchecked(cut.slot as usize).add(offsets[lane]))
                };
                sums[lane % 4] = sums[lane % 4] + cell;
                nodes[lane] = cut.first + u32::from(cell > cut.threshold);
            }
        }
        !(sums[0] + sums[1] + sums[2] + sums[3]).to_f64().is_nan()
    }

    /// Scores the rows from `first_row` on. Returns false if it met a NaN.
    fn walk_group(&self, first_steps: usize, first_row: usize, states: &mut [u32]) -> bool {
        // Spare lanes repeat a row, which does no harm.
        let last_row = (first_row + states.len() - 1) as u32;
        let mut rows: [u32; GROUP + LANES] = std::array::from_fn(|lane| ((first_row + lane) as u32).min(last_row));
        let mut nodes = [0; GROUP + LANES];
        let (mut n_live, mut steps) = (states.len(), first_steps);
        while n_live > 0 {
            let mut kept = 0;
            for start in (0..n_live).step_by(LANES) {
                let lane_rows: [u32; LANES] = std::array::from_fn(|lane| rows[start + lane]);
                let mut lane_nodes = std::array::from_fn(|lane| nodes[start + lane]);
                if !self.advance(lane_rows, &mut lane_nodes, steps) {
                    return false;
                }
                let goes_on = lane_nodes.map(|node| usize::from(self.cuts[node as usize].first != node));
                for lane in 0..LANES {
                    states[lane_rows[lane] as usize - first_row] = STOPPED | lane_nodes[lane];
                    (rows[kept], nodes[kept]) = (lane_rows[lane], lane_nodes[lane]);
                    kept += goes_on[lane];
                }
            }
            // Spare lanes repeat the last row that is left.
            if let Some(last) = kept.checked_sub(1) {
                let (row, node) = (rows[last], nodes[last]);
                rows[kept..kept + LANES].fill(row);
                nodes[kept..kept + LANES].fill(node);
            }
            (n_live, steps) = (kept, STRIDE);
        }
        true
    }
}

/// Writes the final states of as many leading rows as this kernel can score, and returns their
/// number. It stops near the first NaN. `columns` has each slot's chunk and its first row.
pub(super) fn walk<T: Float>(tree: &Tree, columns: &[(&Chunk<'_>, usize)], states: &mut [u32]) -> usize {
    let mut stride = None;
    let first_cell = |&(chunk, first_row): &(&Chunk<'_>, usize)| {
        let Cells::Numbers(numbers) = &chunk.cells else { return None };
        let view = T::view(numbers)
            .filter(|view| chunk.nulls.is_none() && *stride.get_or_insert(view.stride()) == view.stride())?;
        Some(view.memory()[first_row * view.stride()..=(first_row + states.len() - 1) * view.stride()].as_ptr())
    };
    let Some(columns) = columns.iter().map(first_cell).collect::<Option<Vec<_>>>() else { return 0 };
    let (Some(layout), Some(stride)) = (T::layout(tree.layout(), tree), stride) else { return 0 };
    assert_eq!(columns.len(), layout.n_slots);
    let block = Block { cuts: &layout.cuts, columns, stride, n_rows: states.len() };
    let mut done = 0;
    for states in states.chunks_mut(GROUP) {
        if !block.walk_group(layout.first_steps, done, states) {
            break;
        }
        done += states.len();
    }
    done
}
