//! The kernel for two-way trees of modest size: each node splits the list of rows that reach it.
//!
//! A node reads its one column in place, so a cell that no path tests is never touched and its
//! text is never looked up.

use super::layout::{Layout, STOPPED, Step, TreeView};
use super::reader::Reader;

/// Rows in one call. Their positions fit 16 bits.
pub(crate) const MAX_ROWS: usize = 1 << 14;
/// Rows dealt at a time. Each list has this much room past its end.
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
        let layout = tree.layout();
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
            let n_left = deal(&mut rows[start..end + LANES], &mut sides[..end - start + LANES], spare);
            pending.extend([(step.children[0], start), (step.children[1], start + n_left)]);
        }
    }
}

/// Writes the side of each row. Returns false if some row takes neither child.
#[inline(never)]
fn choose_sides(
    layout: &Layout,
    step: &Step,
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

/// Moves the rows of the first side to the front, in order, and returns their number. Both slices
/// end in [`LANES`] elements that may be overwritten.
fn deal(rows: &mut [u16], sides: &mut [u8], spare: &mut [u16]) -> usize {
    let n_rows = rows.len() - LANES;
    // The padding goes to the second side, after all real rows.
    sides[n_rows..].fill(1);
    let sides = &sides.as_chunks().0[..n_rows.div_ceil(LANES)];
    #[cfg(target_arch = "x86_64")]
    let n_left = match is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        true => unsafe { shuffled::deal(rows, sides, spare) },
        false => deal_portably(rows, sides, spare),
    };
    #[cfg(not(target_arch = "x86_64"))]
    let n_left = deal_portably(rows, sides, spare);
    rows[n_left..n_rows].copy_from_slice(&spare[..n_rows - n_left]);
    n_left
}

fn deal_portably(rows: &mut [u16], sides: &[[u8; LANES]], spare: &mut [u16]) -> usize {
    let (mut n_left, mut n_right) = (0, 0);
    for (group, &sides) in sides.iter().enumerate() {
        let batch: [u16; LANES] = std::array::from_fn(|lane| rows[group * LANES + lane]);
        for (row, side) in batch.into_iter().zip(sides.map(usize::from)) {
            (rows[n_left], spare[n_right]) = (row, row);
            (n_left, n_right) = (n_left + 1 - side, n_right + side);
        }
    }
    n_left
}

#[cfg(target_arch = "x86_64")]
mod shuffled {
    use std::arch::x86_64::*;

    use super::LANES;

    /// For each set of lanes, the byte shuffle that moves them to the front.
    static GATHERS: [[u16; LANES]; 256] = {
        let (mut gathers, mut set) = ([[0; LANES]; 256], 0);
        while set < 256 {
            let (mut lane, mut filled) = (0, 0);
            while lane < LANES {
                gathers[set][filled] = 0x0100 + 0x0202 * lane as u16;
                filled += set >> lane & 1;
                lane += 1;
            }
            set += 1;
        }
        gathers
    };

    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn deal(rows: &mut [u16], sides: &[[u8; LANES]], spare: &mut [u16]) -> usize {
        // SAFETY: each touches 16 bytes of a slice that the index shows to have them.
        let load = |lanes: &[u16]| unsafe { _mm_loadu_si128(lanes[..LANES].as_ptr().cast()) };
        // SAFETY: as above.
        let store = |lanes: &mut [u16], vector| unsafe { _mm_storeu_si128(lanes[..LANES].as_mut_ptr().cast(), vector) };
        let mut n_left = 0;
        for (group, &sides) in sides.iter().enumerate() {
            let right = (u64::from_le_bytes(sides).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
            let batch = load(&rows[group * LANES..]);
            let [first, second] = [!right, right].map(|set| _mm_shuffle_epi8(batch, load(&GATHERS[usize::from(set)])));
            store(&mut spare[group * LANES - n_left..], second);
            store(&mut rows[n_left..], first);
            n_left += right.count_zeros() as usize;
        }
        n_left
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_of_dealing_keep_the_order() {
        for n_rows in 0..70_u16 {
            let is_right = |row: &u16| (row * row + n_rows) % 5 < 2;
            let (right, left): (Vec<u16>, Vec<u16>) = (0..n_rows).partition(is_right);
            let all: Vec<u16> = (0..n_rows + LANES as u16).collect();
            let (mut rows, mut spare) = (all.clone(), all.clone());
            let mut sides: Vec<u8> = all.iter().map(|row| is_right(row).into()).collect();
            assert_eq!(deal(&mut rows, &mut sides, &mut spare), left.len());
            assert_eq!(rows[..n_rows.into()], [&left[..], &right].concat());
            rows = all;
            assert_eq!(
                deal_portably(&mut rows, &sides.as_chunks().0[..usize::from(n_rows).div_ceil(LANES)], &mut spare),
                left.len()
            );
            assert_eq!((&rows[..left.len()], &spare[..right.len()]), (&left[..], &right[..]));
        }
    }
}
