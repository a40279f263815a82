//! Encoded features together with one target, its weights, and the links between rows.

use super::columns::{EncodedColumn, EncodedFeatures};
use super::feature::StrayWord;
use super::links::Links;
use super::target::Target;
use super::weights::Weights;
use crate::tree::Schema;

pub(crate) struct Dataset<'a> {
    pub(crate) schema: Schema,
    pub(crate) encoded: EncodedFeatures<'a>,
    pub(crate) target: Target,
    pub(crate) weights: Weights,
    pub(crate) links: Links,
    /// For each feature, or for none.
    pub(super) stray_words: Vec<Option<StrayWord>>,
}

impl<'a> Dataset<'a> {
    pub(crate) fn new(schema: Schema, columns: Vec<EncodedColumn<'a>>, target: Target, weights: Weights) -> Self {
        let encoded = EncodedFeatures::new(schema.features.len(), target.len(), columns);
        Self { schema, encoded, target, weights, links: Links::default(), stray_words: Vec::new() }
    }

    /// The column of a feature that some split tests.
    #[inline]
    pub(crate) fn column(&self, feature: usize) -> &EncodedColumn<'a> {
        &self.encoded[self.encoded.id_of(feature)]
    }

    /// How many of the rows that size limits count at `row` make one piece of evidence.
    #[inline]
    pub(crate) fn rows_per_observation(&self, row: usize) -> f64 {
        match self.links.copied_sizes.get(row) {
            Some(&size) => size.into(),
            None if self.weights.counts.is_empty() => self.weights.copies(row),
            None => 1.0,
        }
    }

    /// Whether some rows are less evidence than their weight says.
    pub(crate) fn has_uneven_evidence(&self) -> bool {
        !self.links.copied_sizes.is_empty() || !self.weights.are_all_or_nothing()
    }

    /// Whether a row of `counts` stands for separate rows, which may go to several folds.
    pub(crate) fn counts_are_separate(&self) -> bool {
        !self.weights.counts.is_empty() && self.links.units.is_empty()
    }
}
