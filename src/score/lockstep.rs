//! The kernel for any tree on any table: a few hundred rows take each step together.
//!
//! The rows' cells are first copied side by side. Steps then have no branches and do not depend
//! on one another, so the processor overlaps them and their cache misses.

use super::layout::{Bits, ESCAPE, Layout, STOPPED};
use super::reader::{Reader, UNREADABLE};

const LANES: usize = 256;

#[derive(Default)]
pub(super) struct Lockstep {
    cells: Vec<Bits>,
}

impl Lockstep {
    /// Writes the final state of each row. `columns` has each reader and its chunk's first row.
    pub(super) fn walk(&mut self, layout: &Layout, columns: &[(Reader<'_>, usize)], states: &mut [u32]) {
        // One more than a power of two keeps the columns from sharing cache sets.
        let pitch = states.len().min(LANES) + 8;
        self.cells.resize(columns.len() * pitch, 0);
        for (group, states) in states.chunks_mut(LANES).enumerate() {
            for ((reader, first_row), cells) in columns.iter().zip(self.cells.chunks_exact_mut(pitch)) {
                let first_row = first_row + group * LANES;
                reader.read_run(first_row..first_row + states.len(), &mut cells[..states.len()]);
            }
            step_all(layout, &self.cells, pitch, states);
            for (_, cells) in
                columns.iter().zip(self.cells.chunks_exact(pitch)).filter(|(c, _)| c.0.may_be_unreadable())
            {
                states
                    .iter_mut()
                    .zip(cells)
                    .filter(|(_, cell)| **cell == UNREADABLE)
                    .for_each(|(state, _)| *state = ESCAPE);
            }
        }
    }
}

fn step_all(layout: &Layout, cells: &[Bits], pitch: usize, states: &mut [u32]) {
    let (steps, next) = (&layout.steps[..], &layout.next[..]);
    let mut current = [layout.start; LANES];
    let mut live: [u8; LANES] = std::array::from_fn(|lane| lane as u8);
    let mut n_live = states.len();
    while n_live > 0 {
        let mut kept = 0;
        for position in 0..n_live.min(LANES) {
            let lane = usize::from(live[position]);
            let step = &steps[current[lane] as usize];
            let state = next[step.entry(cells[step.slot as usize * pitch + lane])];
            current[lane] = state;
            live[kept % LANES] = lane as u8;
            kept += usize::from(state < STOPPED);
        }
        n_live = kept;
    }
    states.copy_from_slice(&current[..states.len()]);
}
