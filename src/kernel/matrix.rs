//! The kernel for threshold trees on float columns that share one spacing, as a matrix's do.
//!
//! Cells are compared where they lie. A group of rows takes each step together, with no
//! branches, and a leaf leads to itself so that finished rows need no test of their own.

use std::ops::Add;

use super::layout::{STOPPED, TreeView};
use super::matrix_layout::{Link, MatrixLayout};
use crate::options::Missing;
use crate::table::{Number, for_each_bit};
use crate::tree::{Cell, Route, Test};
use crate::{Chunk, Numbers, Strided};

const LANES: usize = 4;
const GROUP: usize = 256;
/// Steps between drops of finished rows, once some have finished.
const STRIDE: usize = 4;

pub(super) trait Float: Number + PartialOrd + Add<Output = Self> {
    /// The largest value of this type that does not exceed `threshold`.
    fn at_most(threshold: f64) -> Self;
    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
    fn view<'v, 'a>(numbers: &'v Numbers<'a>) -> Option<&'v Strided<'a, Self>>;
    fn layout<'l>(tree: &TreeView<'l>) -> Option<&'l MatrixLayout<Self>>;
}

impl Float for f32 {
    fn at_most(threshold: f64) -> Self {
        let nearest = threshold as f32;
        if f64::from(nearest) > threshold { nearest.next_down() } else { nearest }
    }
    fn view<'v, 'a>(numbers: &'v Numbers<'a>) -> Option<&'v Strided<'a, Self>> {
        if let Numbers::F32(view) = numbers { Some(view) } else { None }
    }
    fn layout<'l>(tree: &TreeView<'l>) -> Option<&'l MatrixLayout<Self>> {
        tree.layout().single.get_or_init(|| MatrixLayout::compile(tree)).as_ref()
    }
}

impl Float for f64 {
    fn at_most(threshold: f64) -> Self {
        threshold
    }
    fn view<'v, 'a>(numbers: &'v Numbers<'a>) -> Option<&'v Strided<'a, Self>> {
        if let Numbers::F64(view) = numbers { Some(view) } else { None }
    }
    fn layout<'l>(tree: &TreeView<'l>) -> Option<&'l MatrixLayout<Self>> {
        tree.layout().double.get_or_init(|| MatrixLayout::compile(tree)).as_ref()
    }
}

impl<T: Float> MatrixLayout<T> {
    fn compile(tree: &TreeView<'_>) -> Option<Self> {
        let column = |feature: usize| u16::try_from(feature - tree.used_features[0]).ok();
        let nodes = tree.nodes;
        let compile_node = |node: usize| {
            let Some(split) = nodes.split(node) else {
                // A leaf tests the root's column, whose cell the row has read already.
                let column = column(nodes.split(0)?.feature)?;
                let link = Link { first: node as u32 - 1, column, missing_goes_first: 0, missing_is_unseen: 0 };
                return Some((T::at_most(f64::NAN), link));
            };
            let threshold = T::at_most(match split.test {
                Test::Threshold { threshold, .. } => threshold,
                Test::Known => f64::INFINITY,
                Test::Subset { .. } | Test::Multiway { .. } => return None,
            });
            let feature = &tree.schema.features[split.feature];
            let link = Link {
                first: nodes.children(node).start as u32,
                column: column(split.feature)?,
                missing_goes_first: (nodes.route(node, Cell::Missing, tree.schema.missing) == Route::Branch(0)).into(),
                missing_is_unseen: feature.is_complete.into(),
            };
            (feature.scale() == Some(crate::Scale::Number)).then_some((threshold, link))
        };
        let (thresholds, links): (Vec<T>, Vec<Link>) = (0..nodes.len()).map(compile_node).collect::<Option<_>>()?;
        let (depth, mean_depth) = (nodes.depth(), tree.layout().mean_depth as usize);
        let first_steps = if depth <= mean_depth + STRIDE { depth } else { (mean_depth / 2).max(STRIDE) };
        #[cfg(target_arch = "x86_64")]
        let pack = |(threshold, link): (&T, &Link)| {
            super::matrix_avx2::Packed::new(threshold.to_f64() as f32, link.first, link.column)
                .filter(|_| size_of::<T>() == 4)
        };
        Some(Self {
            #[cfg(target_arch = "x86_64")]
            packed: thresholds.iter().zip(&links).map(pack).collect(),
            thresholds,
            links,
            first_steps,
            is_level: first_steps >= depth,
        })
    }
}

/// Works out the addresses of a block's cells, and reads none.
trait Addressing<T>: Copy {
    /// What stands for a row.
    type Row: Copy;
    /// The row whose cells lie `offset` elements after each column's first.
    fn row(self, offset: usize) -> Self::Row;
    fn at(self, row: Self::Row, column: usize) -> *const T;
    /// The rows as the addresses of their first cells, if vector code may read them.
    #[cfg(target_arch = "x86_64")]
    fn addresses(self, _rows: &[Self::Row]) -> Option<&[*const T]> {
        None
    }
}

/// Columns that follow one another in each row.
#[derive(Clone, Copy)]
struct ByRow<T> {
    first: *const T,
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    allows_vectors: bool,
}

impl<T: Copy> Addressing<T> for ByRow<T> {
    type Row = *const T;
    #[inline(always)]
    fn row(self, offset: usize) -> *const T {
        self.first.wrapping_add(offset)
    }
    #[inline(always)]
    fn at(self, row: *const T, column: usize) -> *const T {
        row.wrapping_add(column)
    }
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn addresses(self, rows: &[*const T]) -> Option<&[*const T]> {
        self.allows_vectors.then_some(rows)
    }
}

impl<T> Addressing<T> for &[*const T] {
    type Row = usize;
    #[inline(always)]
    fn row(self, offset: usize) -> usize {
        offset
    }
    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *const T {
        self[column].wrapping_add(row)
    }
}

/// Takes `steps` steps with some rows. Returns false if it met a missing value that is unseen or,
/// unless it `ROUTES` them, any missing value.
///
/// # Safety
///
/// `nodes` must be positions in `layout`, and `cells` must lead from each row to a live cell of
/// every column that `layout` tests.
#[inline(always)]
#[expect(clippy::neg_cmp_op_on_partial_ord, reason = "NaN on either side must count, and this is one carry flag")]
unsafe fn advance<T: Float, C: Addressing<T>, const ROUTES: bool>(
    layout: &MatrixLayout<T>,
    cells: C,
    rows: &[C::Row],
    nodes: &mut [u32],
    steps: usize,
) -> bool {
    #[cfg(target_arch = "x86_64")]
    if let (false, Some(packed), Some(rows)) = (ROUTES, &layout.packed, cells.addresses(rows)) {
        // SAFETY: nodes are packed only for float32 and with AVX2. The rest is as below.
        return unsafe {
            super::matrix_avx2::advance(
                packed,
                std::slice::from_raw_parts(rows.as_ptr().cast(), rows.len()),
                nodes,
                steps,
            )
        };
    }
    let (thresholds, links, mut sums) = (&layout.thresholds[..], &layout.links[..], [T::default(); LANES]);
    let mut met_unseen = 0;
    for _ in 0..steps {
        for (rows, nodes) in rows.as_chunks::<LANES>().0.iter().zip(nodes.as_chunks_mut::<LANES>().0) {
            for lane in 0..LANES {
                // SAFETY: the caller vouches for the rows and their first nodes. A node leads only
                // to its two children or, from a leaf, to itself, whatever the cell.
                let (threshold, link, cell) = unsafe {
                    let link = links.get_unchecked(nodes[lane] as usize);
                    (*thresholds.get_unchecked(nodes[lane] as usize), link, *cells.at(rows[lane], link.column.into()))
                };
                nodes[lane] = link.first + u32::from(!(threshold >= cell));
                if ROUTES {
                    nodes[lane] -= u32::from(link.missing_goes_first & u8::from(cell.is_nan()));
                    met_unseen |= link.missing_is_unseen & u8::from(cell.is_nan());
                } else {
                    sums[lane] = sums[lane] + cell;
                }
            }
        }
    }
    met_unseen == 0 && !sums.into_iter().fold(T::default(), T::add).is_nan()
}

/// Scores the rows from `first_row` on. Returns false if it met a NaN that it cannot route.
///
/// # Safety
///
/// As for [`walk_groups`], with rows counted from `first_row`.
#[inline(never)]
unsafe fn walk_group<T: Float, C: Addressing<T>, const ROUTES: bool>(
    layout: &MatrixLayout<T>,
    cells: C,
    stride: usize,
    first_row: usize,
    states: &mut [u32],
) -> bool {
    // Spare lanes hold some row of the group at some node, which does no harm.
    let (mut rows, mut nodes, mut offset) = ([cells.row(first_row * stride); GROUP], [0; GROUP], first_row * stride);
    rows[..states.len()].iter_mut().for_each(|row| (*row, offset) = (cells.row(offset), offset + stride));
    let mut lanes: [u8; GROUP] = std::array::from_fn(|lane| lane as u8);
    let (mut n_live, mut steps) = (states.len(), layout.first_steps);
    while n_live > 0 {
        let n_lanes = n_live.next_multiple_of(2 * LANES);
        // SAFETY: every lane holds one of the caller's rows, at the root or where `advance` left it.
        if !unsafe { advance::<T, C, ROUTES>(layout, cells, &rows[..n_lanes], &mut nodes[..n_lanes], steps) } {
            return false;
        }
        if layout.is_level {
            states.iter_mut().zip(nodes).for_each(|(state, node)| *state = STOPPED | node);
            break;
        }
        let mut ended = [0_u64; GROUP / 64];
        for (word, nodes) in ended.iter_mut().zip(nodes[..n_live].chunks(64)) {
            *word = nodes
                .iter()
                .rev()
                .fold(0, |bits, &node| 2 * bits + u64::from(layout.thresholds[node as usize].is_nan()));
        }
        // From the back, each finished row gives its lane to the last one that is still going.
        for (word, &bits) in ended.iter().enumerate().rev() {
            for_each_bit(bits.reverse_bits(), |bit| {
                n_live -= 1;
                let (lane, last) = ((word * 64 + 63 - bit) % GROUP, n_live % GROUP);
                states[usize::from(lanes[lane])] = STOPPED | nodes[lane];
                (lanes[lane], rows[lane], nodes[lane]) = (lanes[last], rows[last], nodes[last]);
            });
        }
        steps = STRIDE;
    }
    true
}

/// Scores as many leading rows as it can, and returns their number.
///
/// # Safety
///
/// For each row that has a state, and each column that `layout` tests, `cells` must lead to a live cell.
unsafe fn walk_groups<T: Float>(
    tree: &TreeView<'_>,
    layout: &MatrixLayout<T>,
    cells: impl Addressing<T>,
    stride: usize,
    states: &mut [u32],
) -> usize {
    let (mut done, mut has_missing) = (0, false);
    for states in states.chunks_mut(GROUP) {
        // SAFETY: these are some of the caller's rows.
        let is_scored = unsafe {
            has_missing = has_missing || !walk_group::<T, _, false>(layout, cells, stride, done, states);
            !has_missing
                || (tree.schema.missing == Missing::Route
                    && walk_group::<T, _, true>(layout, cells, stride, done, states))
        };
        if !is_scored {
            break;
        }
        done += states.len();
    }
    done
}

/// Writes the final states of as many leading rows as this kernel can score, and returns their
/// number. It stops near the first value to blend. `columns` has each slot's chunk and first row.
pub(super) fn walk<T: Float>(
    tree: &TreeView<'_>,
    columns: &[(&Chunk<'_>, usize)],
    allows_vectors: bool,
    states: &mut [u32],
) -> usize {
    fn view<'v, T: Float>(chunk: &'v Chunk<'_>) -> Option<&'v Strided<'v, T>> {
        let crate::table::Cells::Numbers(numbers) = &chunk.cells else { return None };
        T::view(numbers).filter(|_| chunk.nulls.is_none())
    }
    let Some(first) = columns.first().and_then(|&(chunk, _)| view::<T>(chunk)) else { return 0 };
    let (stride, used) = (first.stride(), tree.used_features);
    let cells = |&(chunk, first_row)| {
        let view = view::<T>(chunk).filter(|view| view.stride() == stride)?;
        Some(&view.memory()[first_row * stride..=(first_row + states.len() - 1) * stride])
    };
    let Some(blocks) = columns.iter().map(cells).collect::<Option<Vec<&[T]>>>() else { return 0 };
    let Some(layout) = T::layout(tree).filter(|_| blocks.len() == used.len()) else { return 0 };
    let rows = first.memory()[columns[0].1 * stride..].as_ptr_range();
    let lies_in_row = |(block, feature): (&&[T], &usize)| {
        block.as_ptr() == rows.start.wrapping_add(feature - used[0]) && block.as_ptr_range().end <= rows.end
    };
    if blocks.iter().zip(used).all(lies_in_row) {
        // SAFETY: each block has all the rows, and lies where `ByRow` looks, within the first column's memory.
        return unsafe { walk_groups(tree, layout, ByRow { first: rows.start, allows_vectors }, stride, states) };
    }
    let mut starts = vec![rows.start; used[used.len() - 1] - used[0] + 1];
    blocks.iter().zip(used).for_each(|(block, feature)| starts[feature - used[0]] = block.as_ptr());
    // SAFETY: each tested column starts at its own block, which has all the rows.
    unsafe { walk_groups(tree, layout, &starts[..], stride, states) }
}
