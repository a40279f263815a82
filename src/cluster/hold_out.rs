//! Which rows of a partition are held back when a tree's size is to be chosen.
//!
//! Each row's side follows from a key that linked rows share: its group, its cells where equal rows
//! are copies, or else its position. So partitions agree without talking to each other.

use serde::{Deserialize, Serialize};

use crate::encode::{Dataset, Rows};
use crate::random::{Random, mix, scramble};

/// One row in this many is held back.
pub(super) const ONE_IN: u64 = 5;
/// Held-back rows are counted in this many independent batches, whose spread gives a standard error.
pub(super) const BATCHES: u64 = 32;
/// The free places that counts are scattered over: so many that none runs out.
const ROOM: u64 = 1 << 55;

/// What a partition knows of its rows' groups and times. Each list has an entry for every row, or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct RowKeys {
    /// A hash of each row's group.
    pub(super) groups: Vec<u32>,
    #[serde(with = "crate::table::packed")]
    pub(super) times: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct HoldOut {
    pub(super) seed: u64,
    /// The time from which rows are held back, if they have times.
    pub(super) start: Option<f64>,
    pub(super) are_copies: bool,
}

impl HoldOut {
    /// The rows to grow on, then each batch of held-back rows if `with_batches`.
    pub(super) fn deal(&self, data: &Dataset<'_>, keys: &RowKeys, partition: u64, with_batches: bool) -> Vec<Rows> {
        let rows = Rows::all(data);
        let hashes =
            if self.are_copies && keys.groups.is_empty() { data.hash_rows(&rows.positions) } else { Vec::new() };
        let scatters = data.counts_are_separate() && !self.are_copies && keys.groups.is_empty() && self.start.is_none();
        let mut sides = vec![Rows::default(); if with_batches { 1 + BATCHES as usize } else { 1 }];
        for (index, (row, size, _)) in rows.iter(data).enumerate() {
            let key = match (keys.groups.get(row), hashes.get(index)) {
                (Some(&group), _) => scramble(self.seed, 0, group.into()),
                (_, Some(&hash)) => scramble(self.seed, 0, mix(hash ^ data.label_key(row))),
                _ => scramble(self.seed, partition, row as u64),
            };
            let mut add = |side: usize, size: Option<u64>| {
                if let Some(side) = sides.get_mut(side) {
                    side.positions.push(row as u32);
                    side.sizes.extend(size.map(|size| size as f64));
                }
            };
            if scatters {
                let mut rooms = [ROOM; 1 + BATCHES as usize];
                rooms[0] = ROOM * BATCHES * (ONE_IN - 1);
                Random::new(key).scatter(size as u64, &mut rooms, |side, size| add(side, Some(size)));
                continue;
            }
            let is_held_back = self.start.map_or(key.is_multiple_of(ONE_IN), |start| keys.times[row] >= start);
            add(if is_held_back { 1 + (key / ONE_IN % BATCHES) as usize } else { 0 }, None);
        }
        sides
    }
}
