//! Whether the chosen tree beats one leaf by more than chance, and the error to expect of what is returned.

use crate::stats::Statistics;
use crate::tree::{Estimate, Nodes};

/// The standard errors by which a tree must beat one leaf. On noise, about one tree in forty does.
const MIN_LEAD: f64 = 1.5;
/// The same with rows to spare: any signal worth a tree then shows clearly, and chance trees would be large.
const MIN_LEAD_OF_MANY: f64 = 3.0;
/// A lead of this many standard errors leaves no doubt.
const SURE_LEAD: f64 = 20.0;
/// Classes whose weights are within this many standard errors may each be the commonest in new rows.
const TIED_CLASSES: f64 = 2.5;
/// A fold's tree stands for the returned one if neither gains this many times as much in training.
const ALIKE_GAINS: f64 = 2.0;

/// What the tree saves over one leaf on some held-back rows that are independent of all others.
#[derive(Clone, Copy, Default)]
pub(crate) struct Saving {
    pub(crate) loss: f64,
    pub(crate) weight: f64,
    /// How many independent and equal parts this is the sum of.
    pub(crate) n_parts: f64,
}

/// One fold's tree, cut and smoothed, on its held-back rows. Errors are sums.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trial {
    pub(crate) weight: f64,
    pub(crate) error: f64,
    pub(crate) baseline: f64,
    /// The tree's [`training_gain`].
    pub(crate) gain: f64,
    /// The tree's [`training_error`].
    pub(crate) training_error: f64,
}

/// The fall in impurity that a tree's splits bring, for each unit of weight.
pub(crate) fn training_gain(nodes: &Nodes) -> f64 {
    let gains = (0..nodes.len()).filter_map(|node| Some(nodes.split(node)?.gain * nodes.weight(node)));
    gains.sum::<f64>() / nodes.weight(0)
}

/// The share of its training weight that a tree labels wrongly; 0 for values.
pub(crate) fn training_error(nodes: &Nodes) -> f64 {
    let wrong = |node: usize| nodes.weight(node) - nodes.counts(node).map(|(_, weight)| weight).fold(0.0, f64::max);
    (0..nodes.len()).filter(|&node| nodes.split(node).is_none()).map(wrong).sum::<f64>() / nodes.weight(0)
}

/// The sum of the savings, in standard errors.
pub(crate) fn lead(savings: &[Saving]) -> f64 {
    let [total, weight, n_parts] = savings
        .iter()
        .fold([0.0; 3], |sum, saving| [sum[0] + saving.loss, sum[1] + saving.weight, sum[2] + saving.n_parts]);
    let squares: f64 =
        savings.iter().map(|saving| (saving.loss - total * saving.weight / weight).powi(2) / saving.n_parts).sum();
    if total > 0.0 { total / (squares * n_parts / (n_parts - 1.0).max(1.0)).sqrt() } else { 0.0 }
}

/// The error of always giving the commonest class, where others may only seem rarer by chance.
/// Folds that spread each class evenly cannot show that. One row of evidence has `unit_weight`.
pub(crate) fn error_of_majority(root: &Nodes, unit_weight: f64) -> f64 {
    let weights = root.counts(0).map(|(_, weight)| weight);
    let most = weights.clone().fold(0.0, f64::max);
    let tied: Vec<f64> =
        weights.filter(|weight| most - weight <= TIED_CLASSES * ((most + weight) * unit_weight).sqrt()).collect();
    1.0 - tied.iter().sum::<f64>() / tied.len() as f64 / root.weight(0)
}

/// What the held-back rows say of the chosen size.
pub(crate) struct Verdict {
    pub(crate) trials: Vec<Trial>,
    /// The tree's [`lead`] over one leaf; infinite where that is not to be judged.
    pub(crate) lead: f64,
    /// Whether the trees of all trials should gain alike in training.
    pub(crate) are_comparable: bool,
    /// The least error that one leaf is to be credited with.
    pub(crate) least_baseline: f64,
    /// Whether the trials follow time, the latest first.
    pub(crate) is_forward: bool,
    /// Whether there were more rows than needed to be held back.
    pub(crate) has_spare_rows: bool,
    /// The number of independent rows that the table is worth; infinite where that is not to count.
    pub(crate) n_independent: f64,
    pub(crate) statistics: &'static dyn Statistics,
}

impl Verdict {
    /// `nodes`, or only their root if the lead may be chance, with the error to expect of that tree.
    pub(crate) fn pass(&self, nodes: Nodes) -> (Nodes, Estimate) {
        let min_lead = if self.has_spare_rows { MIN_LEAD_OF_MANY } else { MIN_LEAD };
        let nodes = if self.lead > min_lead { nodes } else { nodes.cut(|_| true) };
        let (baseline, folds) = (self.mean(&self.trials, |trial| trial.baseline), self.trials.len() as u32);
        let one_leaf = baseline.max(self.least_baseline);
        let Some(error) = self.error_of(&nodes) else {
            return (nodes, Estimate { error: one_leaf, baseline: one_leaf, folds });
        };
        // The size was chosen, and the tree kept, for doing well on these very rows. So, as in James
        // and Stein's estimator, the less sure its lead the less of it is believed.
        let doubt = if self.lead < SURE_LEAD { self.lead.powi(-2) } else { 0.0 };
        (nodes, Estimate { error: error + doubt * (one_leaf - error).max(0.0), baseline, folds })
    }

    fn mean(&self, trials: &[Trial], error: fn(&Trial) -> f64) -> f64 {
        let weight = trials.iter().map(|trial| trial.weight).sum();
        // Few rows flatter any choice made on them, so one more row's worth of error is added.
        let total = trials.iter().map(error).sum::<f64>() * (1.0 + 1.0 / self.n_independent);
        let mean = self.statistics.mean_error(total, weight);
        let mean = if self.statistics.has_bounded_loss() { mean.min(1.0) } else { mean };
        // Under drift, a tree errs more the longer the past that it was grown on.
        let latest = self.statistics.mean_error(error(&trials[0]), trials[0].weight);
        if self.is_forward { mean.max(latest) } else { mean }
    }

    /// The error of the trials whose trees found about as much as `nodes`; `None` if those do no better
    /// than one leaf. Where a pattern is found on some rows and missed on others, the mean of all
    /// trials describes neither tree.
    fn error_of(&self, nodes: &Nodes) -> Option<f64> {
        let gain = training_gain(nodes);
        let is_alike = |trial: &Trial| trial.gain < ALIKE_GAINS * gain && gain < ALIKE_GAINS * trial.gain;
        let alike: Vec<Trial> =
            self.trials.iter().copied().filter(|trial| !self.are_comparable || is_alike(trial)).collect();
        match alike.len() {
            _ if nodes.len() == 1 => None,
            0 if self.trials.iter().all(|trial| trial.gain > gain) => None,
            0 => Some(self.mean(&self.trials, |trial| trial.error)),
            _ => {
                // A tree that fits its own rows better than the folds' trees do has found more, or fitted more
                // noise. So half of the difference counts.
                let trained = alike.iter().map(|trial| trial.training_error).sum::<f64>() / alike.len() as f64;
                let shift = if self.are_comparable { 0.5 * (training_error(nodes) - trained) } else { 0.0 };
                Some((self.mean(&alike, |trial| trial.error) + shift).max(0.0))
            }
        }
    }
}

/// Adds to `how` an estimate was made what else its reader should know.
pub(crate) fn describe(how: String, by_groups: bool, is_weighted: bool) -> String {
    how + if by_groups { ", with groups kept whole" } else { "" } + if is_weighted { ", weighted" } else { "" }
}
