//! What all nodes of one tree share while it grows.

use super::scored::ScoredSplit;
use super::shortcuts::Shortcuts;
use super::tolerance::SLACK;
use crate::Job;
use crate::encode::{ColumnId, Dataset, EncodedColumn, EncodedFeatures};
use crate::histogram::HistogramLayout;
use crate::options::{ColumnChoice, Price, Settings};
use crate::stats::{ByClass, Logs, Sample, Statistics, Summary, add_to_class};

/// Past this depth a split must pay its price. Noise would otherwise make long chains that pruning removes.
const MAX_SPECULATIVE_DEPTH: usize = 64;
/// C4.5 leaves a column out of the average gain if it has this many categories for each row.
const MANY_VALUED: f64 = 0.3;

pub(crate) struct Context<'c> {
    pub(crate) data: &'c Dataset<'c>,
    pub(crate) settings: &'c Settings,
    pub(crate) job: &'c Job<'c>,
    pub(crate) encoded: &'c EncodedFeatures<'c>,
    pub(crate) statistics: &'static dyn Statistics,
    pub(crate) layout: HistogramLayout<'c>,
    /// The columns that can split, in the order that settles ties.
    pub(crate) order: Vec<ColumnId>,
    /// For each column, whether it counts in C4.5's average gain.
    pub(crate) is_averaged: Vec<bool>,
    /// The number of classes in the training rows.
    pub(crate) n_classes: usize,
    /// The weight that each branch needs, less rounding.
    pub(crate) min_weight: f64,
    /// Whether prices must allow for rows that are unequal as evidence.
    pub(crate) weighs_evidence: bool,
    pub(crate) shortcuts: Shortcuts<'c>,
}

impl<'c> Context<'c> {
    /// `present` says, for a categorical column, how many of its categories the training rows
    /// hold, and whether they hold a missing value.
    pub(crate) fn new(
        data: &'c Dataset<'c>,
        settings: &'c Settings,
        job: &'c Job<'c>,
        root: &Summary,
        present: impl Fn(&EncodedColumn<'_>) -> (usize, bool),
    ) -> Self {
        let encoded = &data.encoded;
        let is_multiway = |id: ColumnId| settings.method.multiway && encoded[id].bins.is_none();
        let present: Vec<_> = encoded.ids().map(|id| is_multiway(id).then(|| present(&encoded[id]))).collect();
        let can_split = |column: &EncodedColumn<'_>| {
            (column.n_codes() > 1 || column.bins.is_some()) && data.schema.features[column.feature].left_out.is_none()
        };
        let mut order: Vec<ColumnId> = encoded.ids().filter(|&id| can_split(&encoded[id])).collect();
        let mut is_averaged = Vec::new();
        if settings.method.column_choice == ColumnChoice::AboveAverage {
            is_averaged.extend(
                present
                    .iter()
                    .map(|present| present.is_none_or(|(known, _)| (known as f64) < MANY_VALUED * root.size - SLACK)),
            );
            if !is_averaged.contains(&true) {
                is_averaged.fill(true);
            }
        } else {
            order.sort_by_key(|id| present[id.index()].map_or(2, |(known, missing)| known + usize::from(missing)));
        }
        let (layout, n_classes) = (HistogramLayout::new(encoded, settings.counts_all_columns), root.counts.len());
        let min_weight = settings.min_weight_fraction_leaf * root.weight() * (1.0 - 1e-12);
        let shortcuts = Shortcuts::new(data, settings, &order, min_weight);
        Self {
            data,
            settings,
            job,
            encoded,
            statistics: settings.criterion.statistics(),
            layout,
            order,
            is_averaged,
            n_classes,
            min_weight,
            weighs_evidence: false,
            shortcuts,
        }
    }

    /// Whether a node of `n_rows` samples, with the classes of `summary`, should have a histogram.
    #[inline]
    pub(crate) fn wants_table<S: Sample>(&self, n_rows: usize, summary: &Summary) -> bool {
        !self.shortcuts.screens::<S>(n_rows, summary) && self.layout.pays::<S>(n_rows, S::width(summary))
    }

    /// Whether a node at `depth` may be searched for a split.
    #[inline]
    pub(crate) fn may_split(&self, summary: &Summary, depth: usize) -> bool {
        let Settings { max_depth, min_split, min_leaf, .. } = *self.settings;
        depth < max_depth && summary.size >= min_split.max(2.0 * min_leaf) - SLACK && !self.statistics.is_pure(summary)
    }

    /// Whether the best split at `depth` is to be made.
    #[inline]
    pub(crate) fn accepts(&self, scored: &ScoredSplit, depth: usize) -> bool {
        self.settings.method.price != Price::Chance || depth < MAX_SPECULATIVE_DEPTH || scored.gain > scored.price
    }

    /// The [`Summary::squared_weights`] of `samples`.
    #[inline]
    pub(crate) fn squared_weights<S: Sample>(&self, samples: &[S]) -> Option<Box<ByClass>> {
        let mut sums = self.weighs_evidence.then(Box::<ByClass>::default)?;
        for sample in samples {
            let square =
                sample.weight() * (sample.weight() / sample.size()) * self.data.rows_per_observation(sample.row());
            add_to_class(&mut sums, self.data.target.class(sample.row()) as u32, square);
        }
        Some(sums)
    }

    /// The price, in bits, of choosing one of `n_cuts` thresholds.
    #[inline]
    pub(crate) fn threshold_price(&self, n_cuts: usize) -> f64 {
        let n_cuts = n_cuts.max(1) as u32;
        0.5 * Logs::new().of_whole(n_cuts) / f64::from(n_cuts)
    }

    /// The price, in bits, of choosing two subsets of categories with these sizes. All but two pay
    /// half a bit, and more if they are so rare that a side can be picked to suit their few rows.
    #[inline]
    pub(crate) fn subset_price(&self, sizes: impl Iterator<Item = f64>) -> f64 {
        let add = |(count, bits), size: f64| (count + 1.0, bits + 0.5 + 1.0 / size.max(1.0));
        let (count, bits): (f64, f64) = sizes.filter(|&size| size > 0.0).fold((0.0, 0.0), add);
        if count > 2.0 { bits * (count - 2.0) / count } else { 0.0 }
    }
}
