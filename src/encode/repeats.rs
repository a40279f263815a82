//! Tells copies of a row from separate events that look alike.
//!
//! Copies (oversampling, a bootstrap, a bad join) must share a fold, or a tree is tested on rows
//! that it was grown on. Events with few possible values must not, or no fold could learn a cell.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::{Codes, Dataset, EncodedColumn, Target};
use crate::random::{is_in_share, mix, scramble};
use crate::{Cell, Repeats, job};

/// Equal rows are copies when they make this many times the pairs that independent columns would...
const PAIRS_OVER_CHANCE: f64 = 10.0;
/// ...and under this share of the sets of rows with equal features hold two labels.
const MAX_MIXED_SHARE: f64 = 0.1;
/// Copies that are under this share of the rows are too few to change the price of a split.
const NEGLIGIBLE_COPIES: f64 = 0.01;
/// Where rows recur more often than this on average, they have few possible values, and new rows will repeat them too.
const MAX_MEAN_COPIES: f64 = 30.0;
/// About this many rows show how often two cells of a column are equal.
pub(crate) const SAMPLED_ROWS: f64 = 8192.0;

fn cell_key(candidate: &EncodedColumn<'_>, row: usize) -> u64 {
    match candidate.cell(row) {
        Cell::Number(number) => (number + 0.0).to_bits(),
        Cell::Category(code) => code.into(),
        Cell::Missing | Cell::Unseen => u64::MAX,
    }
}

impl Dataset<'_> {
    /// A hash of the row's codes, which is cheap and tells most rows apart.
    #[inline]
    fn hash_codes(&self, wide: &[&[u32]], row: usize) -> u64 {
        let bytes = &self.encoded.packed[row * self.encoded.n_lanes..];
        let word = |start: usize| {
            let word = u64::from_le_bytes(*bytes[start..].first_chunk().expect("there is room after the last row"));
            word << (8 * (start + 8).saturating_sub(self.encoded.n_lanes))
        };
        let hash = (0..self.encoded.n_lanes).step_by(8).fold(0, |hash, start| mix(hash ^ word(start)));
        wide.iter().fold(hash, |hash, codes| mix(hash ^ u64::from(codes[row])))
    }

    /// A hash of the codes of each of `rows`.
    pub(crate) fn hash_rows(&self, rows: &[u32]) -> Vec<u64> {
        let wide = self.encoded.columns.iter().filter_map(|candidate| match &candidate.codes {
            Codes::Wide(codes) => Some(&codes[..]),
            Codes::Narrow(_) => None,
        });
        let wide: Vec<&[u32]> = wide.collect();
        job::collect(rows.len(), |index| self.hash_codes(&wide, rows[index] as usize))
    }

    /// A number that two rows share only if they have the same label or value.
    pub(crate) fn label_key(&self, row: usize) -> u64 {
        match &self.target {
            Target::Classes(codes) => codes.get(row) as u64,
            Target::Values(values) => (values[row] + 0.0).to_bits(),
        }
    }

    /// Binds equal rows together, if `repeats` says that they are copies or they look like it.
    pub(super) fn link_copies(&mut self, repeats: Repeats) {
        if repeats == Repeats::Separate || (repeats == Repeats::Auto && !self.weights.counts.is_empty()) {
            return;
        }
        let rows = self.weights.present_rows(self.encoded.n_rows);
        let repeated = self.possible_repeats(&rows);
        let sample = || {
            let is_sampled = |row: &u32| is_in_share(scramble(0, 0, (*row).into()), SAMPLED_ROWS / rows.len() as f64);
            CellSample::of(self, &rows.iter().copied().filter(is_sampled).collect::<Vec<_>>())
        };
        if repeats == Repeats::Auto
            && !RowSets::of(self, repeated.iter().copied()).are_copies(rows.len() as f64, 1.0, sample)
        {
            return;
        }
        let (mut firsts, mut first_of) = (HashMap::new(), Vec::from_iter(0..self.encoded.n_rows as u32));
        for (row, hash) in repeated {
            first_of[row as usize] = *firsts.entry((hash, self.label_key(row as usize))).or_insert(row);
        }
        self.links.n_copies = first_of.iter().zip(0..).filter(|&(&first, row)| first != row).count();
        if self.links.n_copies as f64 >= NEGLIGIBLE_COPIES * rows.len() as f64 || !self.weights.counts.is_empty() {
            let mut sizes = vec![0.0; self.encoded.n_rows];
            rows.iter().for_each(|&row| sizes[first_of[row as usize] as usize] += self.weights.copies(row as usize));
            self.links.copied_sizes = first_of.iter().map(|&first| sizes[first as usize] as f32).collect();
        }
        if !self.links.are_groups {
            self.links.units = first_of;
        }
    }

    /// Each of `rows` that may equal another, with a hash of its features, its group and its time.
    fn possible_repeats(&self, rows: &[u32]) -> Vec<(u32, u64)> {
        let hashes = self.hash_rows(rows);
        // With 16 flags for each row, few rows that are alone share one, and the flags stay in the cache.
        let mut flags = vec![[0_u64; 2]; rows.len().div_ceil(4).next_power_of_two()];
        let last = flags.len() - 1;
        let place = |hash: u64| ((hash >> 6) as usize & last, 1 << (hash % 64));
        for (word, bit) in hashes.iter().copied().map(place) {
            let [seen, seen_again] = &mut flags[word];
            *seen_again |= *seen & bit;
            *seen |= bit;
        }
        let is_shared = |&(_, hash): &(u32, u64)| flags[place(hash).0][1] & place(hash).1 != 0;
        let shared: Vec<(u32, u64)> = rows.iter().copied().zip(hashes).filter(is_shared).collect();
        let inexact: Vec<_> =
            self.encoded.columns.iter().filter(|c| c.bins.as_ref().is_some_and(|b| !b.are_exact())).collect();
        job::collect(shared.len(), |index| {
            let (row, hash) = shared[index];
            let hash = inexact.iter().fold(hash, |hash, candidate| mix(hash ^ cell_key(candidate, row as usize)));
            (row, mix(hash ^ self.links.key(row as usize)))
        })
    }
}

/// Rows with equal features.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct EqualRows {
    n_rows: u64,
    /// `None` if they have several labels.
    label: Option<u64>,
}

/// Sets of rows with equal features, by their hash. It may hold only a share of all sets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RowSets(std::collections::HashMap<u64, EqualRows, hashbrown::DefaultHashBuilder>);

impl RowSets {
    /// The sets of these rows, each given with its hash.
    pub(crate) fn of(data: &Dataset<'_>, rows: impl Iterator<Item = (u32, u64)>) -> Self {
        let mut sets = Self::default();
        rows.for_each(|(row, hash)| sets.add(hash, EqualRows { n_rows: 1, label: Some(data.label_key(row as usize)) }));
        sets
    }

    fn add(&mut self, hash: u64, more: EqualRows) {
        let set = self.0.entry(hash).or_insert(EqualRows { n_rows: 0, ..more });
        set.n_rows += more.n_rows;
        set.label = set.label.filter(|_| set.label == more.label);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&hash, &set)| self.add(hash, set));
    }

    fn sum(&self, term: impl Fn(&EqualRows) -> u64) -> f64 {
        self.0.values().map(|set| u128::from(term(set))).sum::<u128>() as f64
    }

    /// The share of rows that are the first of their set, and the size of the average row's set.
    pub(crate) fn distinct_share_and_mean_size(&self) -> (f64, f64) {
        let n_rows = self.sum(|set| set.n_rows).max(1.0);
        (self.0.len().max(1) as f64 / n_rows, (self.sum(|set| set.n_rows * set.n_rows) / n_rows).max(1.0))
    }

    /// Whether equal rows are copies, if these are `share` of the sets among `n_rows` rows.
    pub(crate) fn are_copies(&self, n_rows: f64, share: f64, sample: impl FnOnce() -> CellSample) -> bool {
        let n_sets = self.sum(|set| (set.n_rows > 1).into());
        let n_mixed = self.sum(|set| set.label.is_none().into());
        let n_pairs = self.sum(|set| set.n_rows * (set.n_rows - 1) / 2) / share;
        let n_distinct = n_rows - self.sum(|set| set.n_rows - 1) / share;
        n_mixed < MAX_MIXED_SHARE * n_sets
            && n_rows <= MAX_MEAN_COPIES * n_distinct
            && n_pairs > PAIRS_OVER_CHANCE * sample().chance_of_equal_rows() * n_rows * (n_rows - 1.0) / 2.0
    }
}

/// The cells of a sample of rows, column by column.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CellSample(Vec<Vec<u64>>);

impl CellSample {
    pub(crate) fn of(data: &Dataset<'_>, rows: &[u32]) -> Self {
        let keys = |candidate| rows.iter().map(|&row| cell_key(candidate, row as usize)).collect();
        Self(data.encoded.columns.iter().map(keys).collect())
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(keys, more)| keys.extend(more));
    }

    /// The chance that two rows would be equal if their columns were independent.
    fn chance_of_equal_rows(&self) -> f64 {
        let chance = |keys: &Vec<u64>| {
            let mut counts = HashMap::<u64, u64>::new();
            keys.iter().for_each(|&key| *counts.entry(key).or_default() += 1);
            let n_equal: u64 = counts.values().map(|count| count * (count - 1)).sum();
            n_equal.max(2) as f64 / (keys.len() * keys.len().saturating_sub(1)).max(2) as f64
        };
        self.0.iter().map(chance).product()
    }
}
