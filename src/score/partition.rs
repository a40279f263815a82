//! The kernel for two-way trees of modest size: each node splits the list of rows that reach it.
//!
//! A node reads its one column in place, so a cell that no path tests is never touched and its
//! text is never looked up.

use super::layout::{ESCAPE, Layout, STOPPED};
use super::reader::Reader;

/// Rows in one call. Their positions fit 16 bits.
pub(super) const MAX_ROWS: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Partition {
    /// Two lists of rows; a node reads one and writes its children to the other.
    lists: [Vec<u16>; 2],
    /// Each is a state, the list that holds its rows, and where.
    pending: Vec<(u32, usize, std::ops::Range<usize>)>,
}

impl Partition {
    /// Writes the final state of each row. No reader may have unreadable cells.
    pub(super) fn walk(&mut self, layout: &Layout, columns: &[(Reader<'_>, usize)], states: &mut [u32]) {
        self.lists[0].clear();
        self.lists[0].extend(0..states.len() as u16);
        self.lists[1].resize(states.len(), 0);
        self.pending.push((layout.start, 0, 0..states.len()));
        while let Some((state, list, range)) = self.pending.pop() {
            let [even, odd] = &mut self.lists;
            let (rows, out) = if list == 0 { (even, odd) } else { (odd, even) };
            let (rows, out) = (&rows[range.clone()], &mut out[range.clone()]);
            if state >= STOPPED || rows.is_empty() {
                rows.iter().for_each(|&row| states[usize::from(row)] = state);
                continue;
            }
            let step = layout.steps[state as usize];
            let (reader, first_row) = &columns[step.slot as usize];
            let (next, [left, right]) = (&layout.next[..], step.children);
            // The first child's rows fill `out` from the front, and the second's from the back.
            let (mut front, mut back) = (0, out.len());
            reader.read_each(rows.iter().map(|&row| first_row + usize::from(row)), |position, cell| {
                let (row, state) = (rows[position], next[step.entry(cell)]);
                if (state != left) & (state != right) || state == ESCAPE {
                    states[usize::from(row)] = state;
                    return;
                }
                out[front] = row;
                out[back - 1] = row;
                front += usize::from(state == left);
                back -= usize::from(state != left);
            });
            self.pending.push((right, 1 - list, range.start + back..range.end));
            self.pending.push((left, 1 - list, range.start..range.start + front));
        }
    }
}
