//! Finds columns that name or number the rows. A tree that tests one learns the order of the
//! file, which cross-validation cannot expose and new rows do not share.

use serde::{Deserialize, Serialize};

use super::names;
use crate::table::order_key;
use crate::tree::{Feature, LeftOut};
use crate::{Column, Job};

/// Values are nearly all distinct if at most this share of them repeat another.
const MAX_REPEATED: f64 = 0.05;
/// A column with fewer values than this is judged only if most rows have one.
const MIN_SPARSE_VALUES: f64 = 20.0;
/// Fewer numbers than this run 1, 2, 3 by chance.
const MIN_COUNTED_ROWS: f64 = 8.0;
const RUN: usize = 1024;

/// How distinct the values are in a column of text or of whole numbers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) n_distinct: f64,
    /// The rows that have a value, and how many rows those stand for under `counts`.
    pub(crate) n_known: f64,
    pub(crate) n_counted: f64,
    /// The least and the greatest whole number; `None` for text.
    pub(crate) span: Option<(f64, f64)>,
}

/// Calls `visit` with each run of the column's numbers, for as long as it returns true.
fn all_runs(column: &Column<'_>, mut visit: impl FnMut(&[f64]) -> bool) -> bool {
    let mut buffer = vec![0.0; RUN.min(column.len())];
    (0..column.len()).step_by(RUN).all(|start| {
        let numbers = &mut buffer[..RUN.min(column.len() - start)];
        column.read_ordered(start, numbers);
        visit(numbers)
    })
}

fn count_distinct(column: &Column<'_>, low: f64, high: f64) -> usize {
    if high - low < 64.0 * column.len() as f64 {
        let mut seen = vec![0_u64; (high - low) as usize / 64 + 1];
        all_runs(column, |numbers| {
            // The test of the range also guards against numbers that another thread has changed.
            for number in numbers.iter().filter(|number| (low..=high).contains(number)) {
                let offset = (number - low) as usize;
                seen[offset / 64] |= 1 << (offset % 64);
            }
            true
        });
        return seen.iter().map(|word| word.count_ones() as usize).sum();
    }
    let mut keys = Vec::with_capacity(column.len());
    all_runs(column, |numbers| {
        keys.extend(numbers.iter().filter(|number| !number.is_nan()).map(|&number| order_key(number)));
        true
    });
    keys.sort_unstable();
    keys.chunk_by(|a, b| a == b).count()
}

impl Profile {
    /// The profile of a numeric column, unless its numbers cannot identify any of `n_rows` rows.
    pub(crate) fn of_numbers(column: &Column<'_>, n_rows: f64) -> Option<Self> {
        let is_id = names::is_id(column.name());
        if !is_id && names::is_measure(column.name()) {
            return None;
        }
        let (mut low, mut high, mut n_known) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
        let is_possible = all_runs(column, |numbers| {
            let mut are_whole = true;
            for &number in numbers.iter().filter(|number| !number.is_nan()) {
                are_whole &= number == number as i64 as f64 || (number.is_finite() && number.abs() > 1e18);
                (low, high, n_known) = (low.min(number), high.max(number), n_known + 1.0);
            }
            are_whole && (is_id || (low >= 0.0 && high < 3.0 * n_rows))
        });
        let n_distinct = (is_possible && n_known > 0.0).then(|| count_distinct(column, low, high))? as f64;
        Some(Self { n_distinct, n_known, n_counted: n_known, span: Some((low, high)) })
    }

    /// With the rows of `other` added. A value that both have counts twice.
    pub(crate) fn merged(self, other: Self) -> Self {
        let span = self.span.into_iter().chain(other.span).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (n_distinct, n_known) = (self.n_distinct + other.n_distinct, self.n_known + other.n_known);
        Self { n_distinct, n_known, n_counted: self.n_counted + other.n_counted, span }
    }

    /// `distinct_share` of the table's `n_rows` rows are no copy of another.
    fn identifier(&self, name: &str, n_rows: f64, distinct_share: f64) -> Option<LeftOut> {
        let is_id = names::is_id(name);
        let n_known = distinct_share * if self.span.is_none() && !is_id { self.n_counted } else { self.n_known };
        let may_repeat = (MAX_REPEATED * n_known).max(if n_known >= 10.0 { 1.0 } else { 0.0 });
        let is_common = self.n_known >= MIN_SPARSE_VALUES || 2.0 * self.n_known > n_rows;
        if self.n_distinct < 3.0 || self.n_distinct + may_repeat < n_known.round() || !is_common {
            return None;
        }
        let Some((low, high)) = self.span.filter(|_| !is_id) else { return Some(LeftOut::Identifier) };
        // A counter never repeats a number. Where many rows are copies, their share is not known so exactly.
        let are_distinct = self.n_distinct >= n_known.round() || distinct_share < 1.0 - MAX_REPEATED;
        let counts_rows = are_distinct && low < self.n_distinct && 2.0 * self.n_distinct > high - low;
        (counts_rows && self.n_distinct >= MIN_COUNTED_ROWS).then_some(LeftOut::RowNumber)
    }
}

/// Marks the identifiers among `features`, but never the last one that `can_split`. A feature with
/// no profile stays. Returns whether it marked any.
pub(crate) fn leave_out_identifiers(
    features: &mut [Feature],
    profiles: &[Option<Profile>],
    can_split: impl Fn(usize) -> bool,
    n_rows: f64,
    distinct_share: f64,
) -> bool {
    let usable: Vec<usize> = (0..features.len()).filter(|&i| features[i].left_out.is_none() && can_split(i)).collect();
    let reason = |&i: &usize| Some((i, profiles[i]?.identifier(&features[i].name, n_rows, distinct_share)?));
    let mut found: Vec<(usize, LeftOut)> = usable.iter().filter_map(reason).collect();
    if found.len() == usable.len() {
        // Numbers are likelier than names to say something of a new row.
        found.sort_by_key(|&(i, reason)| (features[i].scale().is_some(), reason == LeftOut::RowNumber));
        found.pop();
    }
    for &(i, reason) in &found {
        features[i].left_out = Some(reason);
    }
    !found.is_empty()
}

/// Warns of each identifier among the features that a tree tests. Where `is_lone`, the table has no
/// other column, so numbers that merely count are taken as meant.
pub(crate) fn warn_of_identifiers<'f>(
    tested: impl Iterator<Item = (&'f str, Profile)>,
    n_rows: f64,
    is_lone: bool,
    job: &Job<'_>,
) {
    for (name, profile) in tested {
        let Some(reason) = profile.identifier(name, n_rows, 1.0) else { continue };
        if !is_lone || names::is_id(name) || profile.span.is_none() && n_rows >= MIN_SPARSE_VALUES {
            job.warn(format!(
                "the tree tests column {name:?}, an identifier ({}), which will not hold for new rows; \
                 name it in ignore=, or in features= if that is meant",
                reason.reason()
            ));
        }
    }
}
