//! What the encoded rows of all partitions show together: copies, and columns that mirror the labels.

use serde::{Deserialize, Serialize};

use crate::encode::typing::Pairing;
use crate::encode::{CellSample, Dataset, RowSets, SAMPLED_ROWS, Target};
use crate::random::{is_in_share, scramble};

/// The sets of equal rows are sampled by their hash, down to about this many rows.
const SURVEYED_ROWS: f64 = 65_536.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Survey {
    pub(super) sets: RowSets,
    pub(super) cells: CellSample,
    /// One for each candidate; none in regression.
    pub(super) pairings: Vec<Pairing>,
}

impl Survey {
    /// The share of all sets of equal rows that a survey of `n_rows` rows holds.
    pub(super) fn share(n_rows: f64) -> f64 {
        (SURVEYED_ROWS / n_rows).min(1.0)
    }

    /// Surveys one partition of a table with `n_rows` rows.
    pub(super) fn of(data: &Dataset<'_>, partition: u64, n_rows: f64) -> Self {
        let rows = data.weights.present_rows(data.encoded.n_rows);
        let hashed = rows.iter().copied().zip(data.hash_rows(&rows));
        let is_sampled = |row: &u32| is_in_share(scramble(0, partition, (*row).into()), SAMPLED_ROWS / n_rows);
        let pairings = match &data.target {
            Target::Classes(labels) => data
                .encoded
                .columns
                .iter()
                .map(|candidate| Pairing::of(candidate, labels, data.schema.n_outputs(), &rows))
                .collect(),
            Target::Values(_) => Vec::new(),
        };
        Self {
            sets: RowSets::of(data, hashed.filter(|&(_, hash)| is_in_share(hash, Self::share(n_rows)))),
            cells: CellSample::of(data, &rows.iter().copied().filter(is_sampled).collect::<Vec<_>>()),
            pairings,
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.sets.merge(&other.sets);
        self.cells.merge(&other.cells);
        self.pairings.iter_mut().zip(&other.pairings).for_each(|(pairing, more)| pairing.merge(more));
    }
}
