//! The kernel for threshold trees on float columns that share one spacing, as a matrix's do.
//!
//! Cells are compared where they lie. A group of rows takes each step together, with no
//! branches, and a leaf leads to itself so that finished rows need no test of their own.

use std::ops::Add;

use super::layout::{Layout, STOPPED};
use crate::table::{Number, for_each_bit};
use crate::tree::{Cell, Missing, Route, Test, Tree};
use crate::{Chunk, Numbers, Strided};

const LANES: usize = 4;
const GROUP: usize = 128;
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
#[repr(align(16))]
struct Cut<T> {
    threshold: T,
    /// The column's position among the features, from the first that is tested.
    column: u16,
    /// 1 if a missing value takes the second child.
    missing_side: u8,
    /// The first child; a leaf's own id.
    first: u32,
}

/// One cut for each node, by id.
#[derive(Clone, Debug)]
pub(super) struct MatrixLayout<T> {
    cuts: Vec<Cut<T>>,
    /// Steps to take before the first drop of finished rows.
    first_steps: usize,
}

impl<T: Float> MatrixLayout<T> {
    fn compile(tree: &Tree) -> Option<Self> {
        let column = |feature: usize| u16::try_from(feature - tree.used_features()[0]).ok();
        let cut = |node: crate::Node<'_>| {
            let (Some(feature), Some(test)) = (node.feature_index(), node.test()) else {
                // A leaf tests the root's column, whose cell the row has read already.
                let column = column(tree.root().feature_index()?)?;
                return Some(Cut {
                    threshold: T::at_most(f64::INFINITY),
                    column,
                    missing_side: 0,
                    first: node.id() as u32,
                });
            };
            let threshold = T::at_most(match test {
                Test::Threshold { threshold, .. } => threshold,
                Test::Known => f64::INFINITY,
                Test::Subset { .. } | Test::Multiway { .. } => return None,
            });
            let missing_side = (node.route(Cell::Missing) == Route::Branch(1)).into();
            let cut = Cut { threshold, column: column(feature)?, missing_side, first: node.child(0).id() as u32 };
            (node.feature()?.scale() == Some(crate::Scale::Number)).then_some(cut)
        };
        let cuts = tree.nodes().map(cut).collect::<Option<_>>()?;
        let (depth, mean_depth) = (tree.depth(), tree.layout().mean_depth as usize);
        let first_steps = if depth <= mean_depth + STRIDE { depth } else { (mean_depth * 2 / 3).max(STRIDE) };
        Some(Self { cuts, first_steps })
    }
}

/// Finds a block's cells. `walk` makes sure that every tested column has all the block's rows.
trait Cells<T>: Copy {
    /// The address of a column's cell, `offset` elements after its first.
    fn at(self, column: usize, offset: usize) -> *const T;
}

/// Columns that follow one another in each row.
#[derive(Clone, Copy)]
struct ByRow<T>(*const T);

impl<T: Copy> Cells<T> for ByRow<T> {
    #[inline(always)]
    fn at(self, column: usize, offset: usize) -> *const T {
        self.0.wrapping_add(offset).wrapping_add(column)
    }
}

impl<T> Cells<T> for &[*const T] {
    #[inline(always)]
    fn at(self, column: usize, offset: usize) -> *const T {
        self[column].wrapping_add(offset)
    }
}

/// Takes `steps` steps with some rows, given by their offsets. Unless it `ROUTES` missing values,
/// it returns false if it met one.
#[inline(always)]
fn advance<T: Float, const ROUTES: bool>(
    cuts: &[Cut<T>],
    cells: impl Cells<T>,
    offsets: &[usize],
    nodes: &mut [u32],
    steps: usize,
) -> bool {
    let mut sums = [T::default(); LANES];
    for _ in 0..steps {
        for (offsets, nodes) in offsets.as_chunks::<LANES>().0.iter().zip(nodes.as_chunks_mut::<LANES>().0) {
            for lane in 0..LANES {
                // SAFETY: `walk_group` starts rows at the root, and a cut leads only to its two
                // children or, since nothing exceeds a leaf's threshold, to itself. Its offsets
                // are those of the block's rows. No cell's value can affect either.
                let (cut, cell) = unsafe {
                    let cut = cuts.get_unchecked(nodes[lane] as usize);
                    (cut, *cells.at(cut.column.into(), offsets[lane]))
                };
                nodes[lane] = cut.first + u32::from(cell > cut.threshold);
                if ROUTES {
                    nodes[lane] += u32::from(cut.missing_side & u8::from(cell.partial_cmp(&cell).is_none()));
                } else {
                    sums[lane] = sums[lane] + cell;
                }
            }
        }
    }
    !sums.into_iter().fold(T::default(), T::add).to_f64().is_nan()
}

/// Scores the rows from `first_row` on. Returns false if it met a NaN that it cannot route.
#[inline(never)]
fn walk_group<T: Float, const ROUTES: bool>(
    layout: &MatrixLayout<T>,
    cells: impl Cells<T>,
    stride: usize,
    first_row: usize,
    states: &mut [u32],
) -> bool {
    let (cuts, last) = (&layout.cuts[..], states.len() - 1);
    // Spare lanes hold some row of the group at some node, which does no harm.
    let mut lanes: [u8; GROUP] = std::array::from_fn(|lane| lane as u8);
    let mut offsets: [usize; GROUP] = std::array::from_fn(|lane| (first_row + lane.min(last)) * stride);
    let mut nodes = [0; GROUP];
    let (mut n_live, mut steps) = (states.len(), layout.first_steps);
    while n_live > 0 {
        let n_lanes = n_live.next_multiple_of(LANES);
        if !advance::<T, ROUTES>(cuts, cells, &offsets[..n_lanes], &mut nodes[..n_lanes], steps) {
            return false;
        }
        let mut going = [0_u64; GROUP / 64];
        for (word, nodes) in going.iter_mut().zip(nodes[..n_live].chunks(64)) {
            *word = nodes.iter().rev().fold(0, |bits, &node| 2 * bits + u64::from(cuts[node as usize].first != node));
        }
        if n_live == states.len() {
            states.iter_mut().zip(nodes).for_each(|(state, node)| *state = STOPPED | node);
        }
        let was_live = std::mem::take(&mut n_live);
        for (word, &bits) in going.iter().enumerate().take(was_live.div_ceil(64)) {
            if was_live < states.len() {
                let ended = !bits & u64::MAX >> (word * 64 + 64).saturating_sub(was_live);
                for_each_bit(ended, |bit| {
                    states[usize::from(lanes[word * 64 + bit])] = STOPPED | nodes[word * 64 + bit]
                });
            }
            for_each_bit(bits, |bit| {
                let (from, to) = (word * 64 + bit, n_live % GROUP);
                (lanes[to], offsets[to], nodes[to]) = (lanes[from], offsets[from], nodes[from]);
                n_live += 1;
            });
        }
        steps = STRIDE;
    }
    true
}

fn walk_groups<T: Float>(
    tree: &Tree,
    layout: &MatrixLayout<T>,
    cells: impl Cells<T>,
    stride: usize,
    states: &mut [u32],
) -> usize {
    let (mut done, mut has_missing) = (0, false);
    for states in states.chunks_mut(GROUP) {
        has_missing = has_missing || !walk_group::<T, false>(layout, cells, stride, done, states);
        if has_missing
            && (tree.missing() == Missing::Blend || !walk_group::<T, true>(layout, cells, stride, done, states))
        {
            break;
        }
        done += states.len();
    }
    done
}

/// Writes the final states of as many leading rows as this kernel can score, and returns their
/// number. It stops near the first value to blend. `columns` has each slot's chunk and first row.
pub(super) fn walk<T: Float>(tree: &Tree, columns: &[(&Chunk<'_>, usize)], states: &mut [u32]) -> usize {
    fn view<'v, T: Float>(chunk: &'v Chunk<'_>) -> Option<&'v Strided<'v, T>> {
        let crate::table::Cells::Numbers(numbers) = &chunk.cells else { return None };
        T::view(numbers).filter(|_| chunk.nulls.is_none())
    }
    let Some(first) = columns.first().and_then(|&(chunk, _)| view::<T>(chunk)) else { return 0 };
    let (stride, used) = (first.stride(), tree.used_features());
    let cells = |&(chunk, first_row)| {
        let view = view::<T>(chunk).filter(|view| view.stride() == stride)?;
        Some(&view.memory()[first_row * stride..=(first_row + states.len() - 1) * stride])
    };
    let Some(blocks) = columns.iter().map(cells).collect::<Option<Vec<&[T]>>>() else { return 0 };
    let Some(layout) = T::layout(tree.layout(), tree).filter(|_| blocks.len() == used.len()) else { return 0 };
    let rows = first.memory()[columns[0].1 * stride..].as_ptr_range();
    let lies_in_row = |(block, feature): (&&[T], &usize)| {
        block.as_ptr() == rows.start.wrapping_add(feature - used[0]) && block.as_ptr_range().end <= rows.end
    };
    if blocks.iter().zip(used).all(lies_in_row) {
        return walk_groups(tree, layout, ByRow(rows.start), stride, states);
    }
    let mut starts = vec![rows.start; used[used.len() - 1] - used[0] + 1];
    blocks.iter().zip(used).for_each(|(block, feature)| starts[feature - used[0]] = block.as_ptr());
    walk_groups(tree, layout, &starts[..], stride, states)
}
