//! How often a table is dealt to folds. More rounds steady the size against the seed, and take longer.

use super::curves::{Curves, Grid, Step};
use crate::encode::Folds;
use crate::grow::Growth;
use crate::tree::Nodes;

pub(super) const FOLDS: usize = 5;
/// With this many splits, which save this share of one leaf's loss, the luck of a deal averages out.
const STEADY_SPLITS: usize = 24;
const STEADY_SHARE: f64 = 0.33;

/// How often `auto` may deal a table to folds. The smallest need it most, and cost least.
pub(super) fn max_rounds(n_rows: usize, n_columns: usize) -> usize {
    (80_000 / (n_rows.max(1) * n_columns.max(20))).clamp(4, 10)
}

/// The rounds of folds that make up `n_folds`.
pub(super) fn rounds_of_folds<'f>(growth: &Growth<'f>, n_folds: usize) -> Vec<Folds<'f>> {
    let Growth { data, settings, rows, .. } = *growth;
    let seed =
        |round: usize| if round == 0 { settings.seed } else { crate::random::scramble(settings.seed, 0, round as u64) };
    let first = Folds::deal(data, rows, FOLDS, seed(0));
    // A fold of a cross-validation may have left only one group, or one time.
    let is_parted = first.len() >= if first.are_forward() { 1 } else { 2 };
    let n_rounds = if is_parted && first.are_forward() { 1 } else { n_folds.div_ceil(FOLDS) };
    let deal = if is_parted { Folds::deal } else { Folds::unlinked };
    let mut rounds = Vec::from_iter(is_parted.then_some(first));
    rounds.extend((rounds.len()..n_rounds).map(|round| deal(data, rows, FOLDS, seed(round))));
    rounds
}

/// What is still worth growing, once the first round has shown roughly the right size.
pub(super) struct LaterRounds {
    /// The first included.
    pub(super) max_rounds: usize,
    /// Nodes with fewer rows lie far below any that the tree will split.
    pub(super) min_split: f64,
}

impl LaterRounds {
    /// `curves` are the first round's, and `full` is the unpruned tree on all rows, with its `steps`.
    pub(super) fn after(grid: &Grid, curves: &Curves, full: &Nodes, steps: &[Step]) -> Self {
        let choice = curves.choose(grid);
        let kept = (0..full.len()).filter(|&node| choice.keeps(steps[node]));
        let split_rows: Vec<f64> = kept.map(|node| full.rows(node)).collect();
        let is_steady = split_rows.len() >= STEADY_SPLITS && curves.saved_share() >= STEADY_SHARE;
        let min_split = split_rows.iter().fold(full.rows(0) / 16.0, |least, rows| least.min(rows / 2.0));
        Self { max_rounds: if is_steady { 2 } else { usize::MAX }, min_split }
    }
}
