//! The best that any column could do at a tiny regression node, and which columns do it.
//!
//! Most nodes of a full tree are tiny, and some column nearly always divides their rows just as
//! the values themselves would. Finding that column takes a few comparisons for each row.

use smallvec::SmallVec;

use crate::encode::{ColumnId, EncodedColumn, EncodedFeatures};
use crate::histogram::CodeView;
use crate::stats::Sample;

const MAX_ROWS: usize = 24;
/// Categories are told apart by their codes modulo this.
const MARKS: usize = 512;

/// The best two-way split of a node's values.
#[derive(Clone, Copy)]
pub(crate) struct IdealSplit {
    pub(crate) gain: f64,
    /// A bit for each sample on the low side, unless another division could tie with this one.
    low_side: Option<u32>,
}

/// Whether a column can make the ideal split.
#[derive(PartialEq)]
enum Verdict {
    No,
    Perhaps,
    Yes,
}

impl IdealSplit {
    /// The samples weigh `total`, and their mean lies `mean` above `center`.
    pub(crate) fn of(samples: &[impl Sample], center: f64, mean: f64, total: f64) -> Option<Self> {
        if !(1..=MAX_ROWS).contains(&samples.len()) {
            return None;
        }
        let mut sorted: SmallVec<[(f64, f64); MAX_ROWS]> =
            samples.iter().map(|sample| (sample.value(), sample.weight())).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (mut weight, mut excess, mut best, mut runner_up, mut highest_low) = (0.0, 0.0, 0.0, 0.0, 0.0);
        for pair in sorted.windows(2) {
            (weight, excess) = (weight + pair[0].1, excess + pair[0].1 * (pair[0].0 - center - mean));
            let gain = excess * excess * total / (weight * (total - weight));
            if gain > best {
                (runner_up, best, highest_low) = (best, gain, pair[0].0);
            } else if gain > runner_up {
                runner_up = gain;
            }
        }
        // A row of almost no weight could change sides and keep the gain.
        let is_alone = runner_up < best * (1.0 - 1e-6)
            && samples.iter().all(|sample| sample.weight() == 1.0 && sample.size() == 1.0);
        let low_side = samples.iter().rev().fold(0, |bits, sample| 2 * bits + u32::from(sample.value() <= highest_low));
        Some(Self { gain: best, low_side: is_alone.then_some(low_side) })
    }

    /// The columns that could make this split, in order, up to the first that surely does.
    /// `None` unless one surely does, and each side has `min_rows`.
    pub(crate) fn shortlist<S: Sample>(
        &self,
        data: &EncodedFeatures<'_>,
        columns: &[ColumnId],
        samples: &[S],
        min_rows: f64,
    ) -> Option<SmallVec<[ColumnId; 8]>> {
        let low_side = self.low_side?;
        if f64::from(low_side.count_ones().min(samples.len() as u32 - low_side.count_ones())) < min_rows {
            return None;
        }
        let mut listed = SmallVec::new();
        for &id in columns {
            let column = &data[id];
            let view = CodeView::new(data, column, samples.len());
            let rows =
                samples.iter().enumerate().map(|(bit, sample)| (view.code(sample.row()), low_side >> bit & 1 == 1));
            let verdict = if column.bins.is_some() { by_order(column, rows) } else { by_identity(column, rows) };
            listed.extend((verdict != Verdict::No).then_some(id));
            if verdict == Verdict::Yes {
                return Some(listed);
            }
        }
        None
    }
}

/// `rows` gives each row's code, and whether the row is on the low side.
#[inline(always)]
fn by_order(column: &EncodedColumn<'_>, rows: impl Iterator<Item = (usize, bool)>) -> Verdict {
    let (mut low, mut high) = ((usize::MAX, 0), (usize::MAX, 0));
    for (bin, is_low) in rows {
        let mask = usize::from(is_low).wrapping_neg();
        low = (low.0.min(bin | !mask), low.1.max(bin & mask));
        high = (high.0.min(bin | mask), high.1.max(bin & !mask));
    }
    if low.1.max(high.1) == column.n_known || low.1 == high.0 || high.1 == low.0 {
        return Verdict::Perhaps;
    }
    if low.1 < high.0 || high.1 < low.0 { Verdict::Yes } else { Verdict::No }
}

#[inline(always)]
fn by_identity(column: &EncodedColumn<'_>, rows: impl Iterator<Item = (usize, bool)> + Clone) -> Verdict {
    let shares_a_mark = |word: usize| {
        let add = |(low, high): (u64, u64), (code, is_low): (usize, bool)| {
            let (mark, mask) = (u64::from(code % MARKS / 64 == word) << (code % 64), u64::from(is_low).wrapping_neg());
            (low | mark & mask, high | mark & !mask)
        };
        let (low, high) = rows.clone().fold((0, 0), add);
        low & high != 0
    };
    match (0..column.n_codes().min(MARKS).div_ceil(64)).any(shares_a_mark) {
        false => Verdict::Yes,
        true if column.n_codes() > MARKS => Verdict::Perhaps,
        true => Verdict::No,
    }
}
