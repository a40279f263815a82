//! Deals rows to folds, so that nothing which a tree is tested on was known when it grew.

use super::dataset::Dataset;
use super::rows::Rows;
use crate::random::Random;

/// The fold of rows that are never held back.
const ALWAYS_TRAINED: u32 = u32::MAX;

enum Deal {
    /// Each row's fold.
    Whole(Vec<u32>),
    /// For each fold, the rows that have counts in it, by their index, with how many.
    Counts(Vec<Vec<(u32, u64)>>),
    /// Each row's fold and time, and the time at which each fold starts.
    Forward { folds: Vec<u32>, times: Vec<f64>, starts: Vec<f64> },
}

pub(crate) struct Folds<'f> {
    data: &'f Dataset<'f>,
    rows: &'f Rows,
    deal: Deal,
    len: usize,
}

/// For each of `rows`, the index of the first one in its group or set of copies.
fn leaders(data: &Dataset<'_>, rows: &Rows) -> Vec<u32> {
    let mut firsts = vec![u32::MAX; data.links.units.len()];
    let leader = |(index, &row): (usize, &u32)| match data.links.units.get(row as usize) {
        Some(&unit) => {
            firsts[unit as usize] = firsts[unit as usize].min(index as u32);
            firsts[unit as usize]
        }
        None => index as u32,
    };
    rows.positions.iter().enumerate().map(leader).collect()
}

/// The class of `row`, by which folds are balanced. Groups may hold several, so theirs is always 0.
fn stratum(data: &Dataset<'_>, row: u32) -> usize {
    if data.links.are_groups { 0 } else { data.target.class(row as usize) }
}

/// Replaces each count by the sum of those before it, and returns the sum of all.
fn to_starts(counts: &mut [u64]) -> u64 {
    counts.iter_mut().fold(0, |total, count| total + std::mem::replace(count, total))
}

impl<'f> Folds<'f> {
    /// `k` folds that respect the dataset's links, or fewer if its rows do not part into so many.
    pub(crate) fn deal(data: &'f Dataset<'f>, rows: &'f Rows, k: usize, seed: u64) -> Self {
        if !data.links.times.is_empty() {
            Self::forward(data, rows, k)
        } else if data.counts_are_separate() {
            Self::by_counts(data, rows, k, seed)
        } else {
            Self::shuffled(data, rows, &leaders(data, rows), k, seed)
        }
    }

    /// `k` folds of single rows, for rows that are all of one group or one time.
    pub(crate) fn unlinked(data: &'f Dataset<'f>, rows: &'f Rows, k: usize, seed: u64) -> Self {
        Self::shuffled(data, rows, &Vec::from_iter(0..rows.positions.len() as u32), k, seed)
    }

    /// Each class is dealt round the folds, starting where the one before it ended. A row follows its leader.
    fn shuffled(data: &'f Dataset<'f>, rows: &'f Rows, leaders: &[u32], k: usize, seed: u64) -> Self {
        let is_leader = |&index: &usize| leaders[index] as usize == index;
        let mut dealt = vec![0; data.schema.n_outputs()];
        (0..leaders.len()).filter(is_leader).for_each(|index| dealt[stratum(data, rows.positions[index])] += 1);
        let len = to_starts(&mut dealt).clamp(1, k as u64);
        let mut folds = vec![0; leaders.len()];
        for index in Random::new(seed).shuffled(leaders.len()).into_iter().map(|index| index as usize).filter(is_leader)
        {
            let next = &mut dealt[stratum(data, rows.positions[index])];
            folds[index] = (*next % len) as u32;
            *next += 1;
        }
        (0..leaders.len()).for_each(|index| folds[index] = folds[leaders[index] as usize]);
        Self { data, rows, deal: Deal::Whole(folds), len: len as usize }
    }

    /// Deals as if each row were written out as often as it counts. Even shares of every row would
    /// make each fold a mirror of the others, noise included.
    fn by_counts(data: &'f Dataset<'f>, rows: &'f Rows, k: usize, seed: u64) -> Self {
        let mut totals = vec![0; data.schema.n_outputs()];
        rows.iter(data).for_each(|(row, size, _)| totals[stratum(data, row as u32)] += size as u64);
        let mut starts = totals.clone();
        let len = to_starts(&mut starts).clamp(1, k as u64);
        let places = |(&total, &start): (&u64, &u64)| {
            (0..len).map(|fold| total / len + u64::from((fold + len - start % len) % len < total % len)).collect()
        };
        let mut rooms: Vec<Vec<u64>> = totals.iter().zip(&starts).map(places).collect();
        let (mut shares, mut random) = (vec![Vec::new(); len as usize], Random::new(seed));
        for ((row, size, _), index) in rows.iter(data).zip(0..) {
            let rooms = &mut rooms[stratum(data, row as u32)];
            random.scatter(size as u64, rooms, |fold, count| shares[fold].push((index, count)));
        }
        Self { data, rows, deal: Deal::Counts(shares), len: len as usize }
    }

    /// Cuts time into `k + 1` spans with about equal rows, of which all but the first are folds. Equal
    /// times share a span, and a group lies where it starts.
    fn forward(data: &'f Dataset<'f>, rows: &'f Rows, k: usize) -> Self {
        let times: Vec<f64> = rows.positions.iter().map(|&row| data.links.times[row as usize]).collect();
        let (leaders, mut first_times) = (leaders(data, rows), times.clone());
        for (&leader, &time) in leaders.iter().zip(&times) {
            first_times[leader as usize] = first_times[leader as usize].min(time);
        }
        (0..leaders.len()).for_each(|index| first_times[index] = first_times[leaders[index] as usize]);
        let mut sorted = first_times.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let n_times = sorted.chunk_by(|a, b| a == b).count();
        let len = k.min(n_times - 1);
        // Each start is moved as little as it takes to leave some time for every span.
        let (mut starts, mut passed) = (Vec::new(), 0);
        for (number, run) in sorted.chunk_by(|a, b| a == b).enumerate() {
            let folds_left = len - starts.len();
            let is_due = passed + folds_left * (sorted.len() / (len + 1)) >= sorted.len();
            if number > 0 && folds_left > 0 && (is_due || n_times - number == folds_left) {
                starts.push(run[0]);
            }
            passed += run.len();
        }
        let fold = |time: &f64| starts.partition_point(|start| start <= time).checked_sub(1);
        let folds = first_times.iter().map(|time| fold(time).map_or(ALWAYS_TRAINED, |fold| fold as u32)).collect();
        Self { data, rows, deal: Deal::Forward { folds, times, starts }, len }
    }

    /// One fold for each distinct number that `numbers` gives to a row of `rows`.
    pub(crate) fn given(data: &'f Dataset<'f>, rows: &'f Rows, numbers: &[i64]) -> Self {
        let of_rows = rows.positions.iter().map(|&row| numbers[row as usize]);
        let distinct: Vec<i64> = of_rows.clone().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let folds = of_rows.map(|number| distinct.partition_point(|&other| other < number) as u32).collect();
        Self { data, rows, deal: Deal::Whole(folds), len: distinct.len() }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Whether each fold is scored by a tree grown on earlier rows.
    pub(crate) fn are_forward(&self) -> bool {
        matches!(self.deal, Deal::Forward { .. })
    }

    /// The rows to train on, and the rows of `fold`.
    pub(crate) fn split(&self, fold: usize) -> [Rows; 2] {
        let number = fold as u32;
        match &self.deal {
            Deal::Whole(folds) => {
                [self.those(|index| folds[index] != number), self.those(|index| folds[index] == number)]
            }
            Deal::Forward { folds, times, starts } => {
                let is_earlier = |index: usize| times[index] < starts[fold];
                [self.those(is_earlier), self.those(|index| folds[index] == number)]
            }
            Deal::Counts(shares) => {
                let (mut sides, mut shares) = ([Rows::default(), Rows::default()], shares[fold].iter().peekable());
                for ((row, size, _), index) in self.rows.iter(self.data).zip(0..) {
                    let held = shares.next_if(|share| share.0 == index).map_or(0.0, |share| share.1 as f64);
                    for (side, size) in sides.iter_mut().zip([size - held, held]).filter(|&(_, size)| size > 0.0) {
                        side.positions.push(row as u32);
                        side.sizes.push(size);
                    }
                }
                sides
            }
        }
    }

    /// The rows whose index passes.
    fn those(&self, passes: impl Fn(usize) -> bool) -> Rows {
        let mut rows = Rows::default();
        for (index, &row) in self.rows.positions.iter().enumerate().filter(|&(index, _)| passes(index)) {
            rows.positions.push(row);
            rows.sizes.extend(self.rows.sizes.get(index));
        }
        rows
    }
}
