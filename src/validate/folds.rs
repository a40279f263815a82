//! Deals rows to folds: shuffled by the seed, with each class spread evenly.

use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::{Rng, SeedableRng};

use crate::encode::{Dataset, Target};
use crate::grow::Rows;
use crate::{Cell, job};

/// Fewer rows than this with whole-number weights are always taken for counts.
const FEW_ROWS: usize = 100;
/// In a larger table of counts, this share of the weight lies in cells that have several labels.
const SHARED_CELLS: f64 = 0.1;

/// The numbers below `len` in an order that depends on `seed` alone.
pub(super) fn shuffled(len: usize, seed: u64) -> Vec<u32> {
    let (mut order, mut random) = (Vec::from_iter(0..len as u32), Pcg64Mcg::seed_from_u64(seed));
    for last in (1..len).rev() {
        order.swap(last, ((u128::from(random.next_u64()) * (last as u128 + 1)) >> 64) as usize);
    }
    order
}

/// Whether whole-number weights count observations, so that the copies of a row may go to several
/// folds. Were they survey or importance weights, a row would be both trained on and held back.
/// Counts list each row once, and unless rows are few, give some cells more than one label.
fn is_table_of_counts(data: &Dataset<'_>, rows: &Rows) -> bool {
    if rows.positions.len() < FEW_ROWS {
        return true;
    }
    let fingerprint = |row: usize| {
        let bits = |cell: Cell| match cell {
            Cell::Number(number) => (number + 0.0).to_bits(),
            Cell::Category(code) => code.into(),
            Cell::Missing | Cell::Unseen => u64::MAX,
        };
        let mix = |hash: u64, bits: u64| {
            let product = u128::from(hash ^ bits) * 0x9E37_79B9_7F4A_7C15;
            product as u64 ^ (product >> 64) as u64
        };
        data.candidates.iter().map(|candidate| bits(candidate.cell(row))).fold(0x243F_6A88_85A3_08D3, mix)
    };
    let label = |row: usize| match &data.target {
        Target::Classes(codes) => codes.get(row) as u64,
        Target::Values(values) => values[row].to_bits(),
    };
    let mut keyed = job::collect(rows.positions.len(), |index| {
        let row = rows.positions[index] as usize;
        (fingerprint(row), label(row), row)
    });
    keyed.sort_unstable();
    let copies = |rows: &[(u64, u64, usize)]| rows.iter().map(|&(.., row)| data.weights.copies(row)).sum::<f64>();
    let shared: f64 = keyed.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1).map(copies).sum();
    shared >= SHARED_CELLS * copies(&keyed)
        && keyed.windows(2).all(|pair| (pair[0].0, pair[0].1) != (pair[1].0, pair[1].1))
}

pub(crate) struct Folds<'f> {
    rows: &'f Rows,
    /// The fold of each row's first copy. Its further copies go to the next folds in turn.
    first: Vec<u32>,
    /// The number of copies of each row; empty if rows are dealt whole.
    copies: Vec<u64>,
    len: usize,
}

impl<'f> Folds<'f> {
    /// `k` folds, or one for each row if there are fewer.
    pub(crate) fn deal(data: &Dataset<'_>, rows: &'f Rows, k: usize, seed: u64) -> Self {
        let copies: Vec<u64> = if data.weights.are_copies && is_table_of_counts(data, rows) {
            rows.iter(data).map(|(_, size, _)| size as u64).collect()
        } else {
            Vec::new()
        };
        let copies_of = |index: usize| copies.get(index).copied().unwrap_or(1);
        let class = |index: usize| {
            if let Target::Classes(codes) = &data.target { codes.get(rows.positions[index] as usize) } else { 0 }
        };
        // Each class is dealt round the folds, starting where the one before it ended.
        let mut dealt = vec![0; data.schema.n_outputs()];
        (0..rows.positions.len()).for_each(|index| dealt[class(index)] += copies_of(index));
        let mut total = 0;
        dealt.iter_mut().for_each(|count| total += std::mem::replace(count, total));
        let len = total.min(k as u64).max(1);
        let mut first = vec![0; rows.positions.len()];
        for index in shuffled(first.len(), seed).into_iter().map(|index| index as usize) {
            let next = &mut dealt[class(index)];
            first[index] = (*next % len) as u32;
            *next += copies_of(index);
        }
        Self { rows, first, copies, len: len as usize }
    }

    /// One fold for each distinct number that `numbers` gives to a row of `rows`.
    pub(crate) fn given(rows: &'f Rows, numbers: &[i64]) -> Self {
        let of_rows = rows.positions.iter().map(|&row| numbers[row as usize]);
        let distinct: Vec<i64> = of_rows.clone().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let first = of_rows.map(|number| distinct.partition_point(|&other| other < number) as u32).collect();
        Self { rows, first, copies: Vec::new(), len: distinct.len() }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The rows to train on, and the rows of `fold`.
    pub(crate) fn split(&self, fold: usize) -> [Rows; 2] {
        let (mut sides, k) = ([Rows::default(), Rows::default()], self.len as u64);
        for (index, (&row, &first)) in self.rows.positions.iter().zip(&self.first).enumerate() {
            let Some(&copies) = self.copies.get(index) else {
                let side = &mut sides[usize::from(first as usize == fold)];
                side.positions.push(row);
                side.sizes.extend(self.rows.sizes.get(index));
                continue;
            };
            let in_fold = copies / k + u64::from((fold as u64 + k - u64::from(first)) % k < copies % k);
            for (side, copies) in sides.iter_mut().zip([copies - in_fold, in_fold]).filter(|&(_, copies)| copies > 0) {
                side.positions.push(row);
                side.sizes.push(copies as f64);
            }
        }
        sides
    }
}
