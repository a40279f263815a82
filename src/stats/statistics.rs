//! All that training knows of one kind of target.

use super::count::Amount;
use super::criterion::WithCriterion;
use super::sample::Sample;
use super::summary::Summary;
use crate::Result;
use crate::encode::Target;
use crate::options::Settings;
use crate::tree::Nodes;

/// The node that a criterion is made for.
#[derive(Clone, Copy)]
pub(crate) struct NodeFacts<'n> {
    pub(crate) settings: &'n Settings,
    pub(crate) summary: &'n Summary,
    /// The number of classes in the whole table; 1 in regression.
    pub(crate) n_outputs: usize,
}

/// A parent's estimate, as far as it bears on one child.
#[derive(Clone, Copy)]
pub(crate) struct ParentEstimate<'p> {
    /// The probability of each class that the child has.
    pub(crate) of_present: &'p [f64],
    /// The largest probability of any class.
    pub(crate) top: f64,
}

/// The loops over rows and bins are compiled for each [`Statistics::Row`] and criterion. All other
/// training code holds a `dyn Statistics`, and is compiled once.
pub(crate) trait Statistics: Sync {
    /// A training row, which also defines the sums in a bin and a node's summary.
    type Row<A: Amount>: Sample
    where
        Self: Sized;

    /// Runs `work` with the criterion that compares the node's splits.
    fn with_criterion<A: Amount>(
        node: NodeFacts<'_>,
        work: impl WithCriterion<<Self::Row<A> as Sample>::Count>,
    ) -> Result<()>
    where
        Self: Sized;
    /// Whether gains may be falls in the squared error of [`Sample::value`], which shortcuts can bound.
    fn is_variance(&self) -> bool;

    /// Whether no split can gain. The summary may hold only weights and a size.
    fn is_pure(&self, summary: &Summary) -> bool;
    /// What a leaf predicts; nothing if that is its classes' shares.
    fn leaf_value<'s>(&self, summary: &'s Summary) -> &'s [f64];
    /// For each unit of weight.
    fn impurity(&self, summary: &Summary) -> f64;
    /// A gain of ordinary size at this node, for each unit of weight.
    fn gain_unit(&self, _summary: &Summary) -> f64 {
        1.0
    }
    /// The same, from rows alone.
    fn gain_unit_of_rows(&self, _target: &Target, _rows: &[u32]) -> f64 {
        1.0
    }

    /// Describes held-back rows, each given with its weight.
    fn describe(&self, target: &Target, rows: &[(u32, f64)]) -> Summary;
    /// The total loss of `estimate` on `rows`, by which a size is chosen. `squares` is its sum of squares.
    fn loss(&self, rows: &Summary, estimate: &[f64], squares: f64) -> f64;
    /// The log of how much likelier `rows` are under `estimate` than under `rival`; 0 if the loss says as much.
    fn log_likelihood_ratio(&self, _rows: &Summary, _estimate: &[f64], _rival: &[f64]) -> f64 {
        0.0
    }
    /// Whether one row's loss has a limit, so that none can outweigh all others.
    fn has_bounded_loss(&self) -> bool;
    /// The total error of `estimate` on `rows`, as it is reported. `label` is where it is largest.
    fn error(&self, rows: &Summary, estimate: &[f64], label: u32) -> f64;
    /// The error that users see, from a sum of [`Statistics::error`] over rows of this weight.
    fn mean_error(&self, total: f64, weight: f64) -> f64;
    /// The part of its parent's estimate that `node` takes in smoothing. `strength` is the evidence at which that is half.
    fn inherited_share(&self, nodes: &Nodes, node: usize, strength: f64, parent: ParentEstimate<'_>) -> f64;

    /// Whether merged summaries give a leaf's value, as training on a cluster needs.
    fn can_merge(&self) -> bool {
        true
    }
    /// The number of sums in a bin of weighted rows, with all of `n_outputs` classes.
    fn full_width(&self, n_outputs: usize) -> usize;
    /// Adds `other` to `summary`. The caller then adds `other_table` to `table`, their histograms
    /// or nothing, and anything that plain addition would get wrong is made up for here.
    fn merge(&self, summary: &mut Summary, other: &Summary, _table: &mut [f64], _other_table: &[f64]) {
        summary.add_weights(other);
    }
    /// Drops from a merged histogram what only bounds cuts inside bins, which are not made without rows.
    fn close_bins(&self, _table: &mut [f64]) {}
}

impl dyn Statistics {
    /// Merges summaries, where `None` stands for no rows.
    pub(crate) fn add(&self, sum: &mut Option<Summary>, more: Option<&Summary>) {
        match (sum, more) {
            (Some(sum), Some(more)) => self.merge(sum, more, &mut [], &[]),
            (sum @ None, more) => *sum = more.cloned(),
            (_, None) => {}
        }
    }
}
