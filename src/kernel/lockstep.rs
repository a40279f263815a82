//! The kernel for any tree on any table: a few hundred rows take each step together.
//!
//! The rows' cells are first copied side by side. Steps then have no branches and do not depend
//! on one another, so the processor overlaps them and their cache misses.

use super::layout::{Bits, ESCAPE, STOPPED, TreeView};
use super::reader::{Reader, UNREADABLE};
use crate::table::for_each_bit;

const LANES: usize = 256;

#[derive(Default)]
pub(super) struct Lockstep {
    cells: Vec<Bits>,
}

impl Lockstep {
    /// Writes the final state of each row. `columns` has each reader and its chunk's first row.
    pub(super) fn walk(&mut self, tree: &TreeView<'_>, columns: &[(&Reader<'_>, usize)], states: &mut [u32]) {
        // A pitch that is no power of two keeps the columns from sharing cache sets.
        let pitch = states.len().min(LANES) + 8;
        self.cells.resize(columns.len() * pitch, 0);
        for (group, states) in states.chunks_mut(LANES).enumerate() {
            for ((reader, first_row), cells) in columns.iter().zip(self.cells.chunks_exact_mut(pitch)) {
                let first_row = first_row + group * LANES;
                reader.read_run(first_row..first_row + states.len(), &mut cells[..states.len()]);
            }
            step_all(tree, &self.cells, pitch, states);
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

fn step_all(tree: &TreeView<'_>, cells: &[Bits], pitch: usize, states: &mut [u32]) {
    let layout = tree.layout();
    let steps = &layout.steps[..];
    let mut current = [layout.start; LANES];
    let mut live: [u8; LANES] = std::array::from_fn(|lane| lane as u8);
    let mut n_live = states.len();
    while n_live > 0 {
        // Rows are dropped in a loop of their own, so that no step waits for the one before it.
        let mut going = [0_u64; LANES / 64];
        for (word, lanes) in going.iter_mut().zip(live[..n_live].chunks(64)) {
            for &lane in lanes.iter().rev() {
                let lane = usize::from(lane);
                let step = &steps[current[lane] as usize];
                current[lane] = layout.advance(tree, step, cells[step.slot as usize * pitch + lane]);
                *word = 2 * *word + u64::from(current[lane] < STOPPED);
            }
        }
        if going.iter().map(|word| word.count_ones() as usize).sum::<usize>() < n_live {
            n_live = 0;
            for (word, &bits) in going.iter().enumerate() {
                for_each_bit(bits, |bit| (live[n_live % LANES], n_live) = (live[word * 64 + bit], n_live + 1));
            }
        }
    }
    states.copy_from_slice(&current[..states.len()]);
}
