//! The kernel for two-way trees of modest size: each node splits the list of rows that reach it.
//!
//! A node reads its one column in place, so a cell that no path tests is never touched and its
//! text is never looked up.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u16x8};

use super::layout::{CompiledNode, Layout, STOPPED, TreeView};
use super::reader::Reader;

/// Rows in one call. Their positions fit 16 bits.
pub(crate) const MAX_ROWS: usize = 1 << 14;
/// Rows split at a time. Each list has this much room past its end.
const LANES: usize = 8;

#[derive(Default)]
pub(super) struct Partition {
    /// The rows of the nodes that are still to be done, one node after another.
    rows: Vec<u16>,
    /// Each is a state, and where its rows start.
    pending: Vec<(u32, usize)>,
    /// For each row of the current node, 1 if it takes the second child.
    sides: Vec<u8>,
    spare: Vec<u16>,
}

impl Partition {
    /// Writes the final state of each row. No reader may have unreadable cells.
    pub(super) fn walk(&mut self, tree: &TreeView<'_>, columns: &[(&Reader<'_>, usize)], states: &mut [u32]) {
        let (layout, level) = (tree.layout(), Level::new());
        let Self { rows, pending, sides, spare } = self;
        let mut end = states.len();
        rows.clear();
        rows.extend(0..(end + LANES) as u16);
        sides.resize(end + LANES, 0);
        spare.resize(end + LANES, 0);
        pending.push((layout.start, 0));
        while let Some((state, start)) = pending.pop() {
            if state >= STOPPED || start == end {
                rows[start..end].iter().for_each(|&row| states[usize::from(row)] = state);
                end = start;
                continue;
            }
            let step = &layout.steps[state as usize];
            let (reader, first_row) = &columns[step.slot as usize];
            if !choose_sides(layout, step, reader, *first_row, &rows[start..end], sides) {
                // Some rows take neither child. They end here, and the others close up.
                let (listed, mut kept) = (&mut spare[..end - start], 0);
                listed.copy_from_slice(&rows[start..end]);
                reader.read_each(*first_row, listed, |position, cell| {
                    let state = layout.advance(tree, step, cell);
                    states[usize::from(listed[position])] = state;
                    (rows[start + kept], sides[kept]) = (listed[position], u8::from(state != step.children[0]));
                    kept += usize::from(step.children.contains(&state));
                });
                end = start + kept;
            }
            let (rows, sides) = (&mut rows[start..end + LANES], &mut sides[..end - start + LANES]);
            let n_left = dispatch!(level, simd => split_rows(simd, rows, sides, spare));
            pending.extend([(step.children[0], start), (step.children[1], start + n_left)]);
        }
    }
}

/// Writes the side of each row. Returns false if some row takes neither child.
#[inline(never)]
fn choose_sides(
    layout: &Layout,
    step: &CompiledNode,
    reader: &Reader<'_>,
    first_row: usize,
    rows: &[u16],
    sides: &mut [u8],
) -> bool {
    let (sides, threshold, next) = (&mut sides[..rows.len()], step.threshold, &layout.next[step.table as usize..]);
    let ([left, right], number) = (step.children, f64::from_bits);
    if step.code_mask == 0 && next[..3] == [left, right, left] {
        reader.read_each(
            first_row,
            rows,
            #[inline(always)]
            |position, cell| sides[position] = u8::from(number(cell) > threshold),
        );
    } else if step.code_mask == 0 && next[..3] == [left, right, right] {
        reader.read_each(
            first_row,
            rows,
            #[inline(always)]
            |position, cell| sides[position] = 1 - u8::from(number(cell) <= threshold),
        );
    } else if step.code_mask == 0 {
        let by_entry = [0, 1, 2].map(|entry| layout.sides[step.table as usize + entry]);
        reader.read_each(first_row, rows, |position, cell| {
            sides[position] = by_entry[if number(cell).is_nan() { 2 } else { usize::from(number(cell) > threshold) }];
        });
    } else {
        let by_code = &layout.sides[step.table as usize..];
        if !reader.map_codes(first_row, rows, by_code, sides) {
            reader.read_each(
                first_row,
                rows,
                #[inline(always)]
                |position, cell| sides[position] = by_code[cell as usize],
            );
        }
    }
    sides.iter().fold(0, |all, side| all | side) < 2
}

/// For each set of lanes, the byte shuffle that moves them to the front.
static SHUFFLES: [[u8; 2 * LANES]; 256] = {
    let (mut shuffles, mut set) = ([[0; 2 * LANES]; 256], 0);
    while set < 256 {
        let (mut byte, mut filled) = (0, 0);
        while byte < 2 * LANES {
            shuffles[set][filled] = byte as u8;
            filled += set >> (byte / 2) & 1;
            byte += 1;
        }
        set += 1;
    }
    shuffles
};

/// Moves the rows of the first side to the front, in order, and returns their number. Both slices
/// end in [`LANES`] elements that may be overwritten.
#[inline(always)]
fn split_rows<S: Simd>(simd: S, rows: &mut [u16], sides: &mut [u8], spare: &mut [u16]) -> usize {
    let (n_rows, mut n_left) = (rows.len() - LANES, 0);
    // The padding goes to the second side, after all real rows.
    sides[n_rows..].fill(1);
    for (group, &sides) in sides.as_chunks().0[..n_rows.div_ceil(LANES)].iter().enumerate() {
        // The product moves the low bit of each byte into the top byte.
        let right = (u64::from_le_bytes(sides).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        let batch = u16x8::from_slice(simd, &rows[group * LANES..][..LANES]);
        let first = batch.swizzle_dyn_within_blocks(u8x16::from_slice(simd, &SHUFFLES[usize::from(!right)]));
        let second = batch.swizzle_dyn_within_blocks(u8x16::from_slice(simd, &SHUFFLES[usize::from(right)]));
        second.store_slice(&mut spare[group * LANES - n_left..][..LANES]);
        first.store_slice(&mut rows[n_left..][..LANES]);
        n_left += right.count_zeros() as usize;
    }
    rows[n_left..n_rows].copy_from_slice(&spare[..n_rows - n_left]);
    n_left
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_rows_keeps_their_order() {
        for n_rows in 0..70_u16 {
            let is_right = |row: &u16| (row * row + n_rows) % 5 < 2;
            let (right, left): (Vec<u16>, Vec<u16>) = (0..n_rows).partition(is_right);
            let all: Vec<u16> = (0..n_rows + LANES as u16).collect();
            let (mut rows, mut spare) = (all.clone(), all.clone());
            let mut sides: Vec<u8> = all.iter().map(|row| is_right(row).into()).collect();
            let n_left = dispatch!(Level::new(), simd => split_rows(simd, &mut rows, &mut sides, &mut spare));
            assert_eq!(n_left, left.len());
            assert_eq!(rows[..n_rows.into()], [&left[..], &right].concat());
        }
    }
}
