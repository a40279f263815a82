//! Compares the columns' findings at one node, and turns the best into splits. It needs only their
//! gains, so it is compiled once for all criteria.

use smallvec::SmallVec;

use super::context::Context;
use super::finding::{Cut, Finding};
use super::midpoint::{midpoint, short_threshold};
use super::scored::{OwnedTest, ScoredSplit};
use super::tolerance::{BELOW_BEST, NO_GAIN, SLACK};
use crate::histogram::{CodeView, neighbours};
use crate::options::{ColumnChoice, Placement};
use crate::stats::Sample;
use crate::{Criterion, Scale};

/// C4.5 compares the ratios of columns whose gain is at most this far below the average.
const BELOW_AVERAGE: f64 = 1e-3;

#[derive(Clone, Copy)]
pub(crate) struct Judge<'j> {
    pub(crate) context: &'j Context<'j>,
    /// The node's weight.
    pub(crate) weight: f64,
    /// Gains this close are tied.
    pub(crate) tolerance: f64,
    pub(crate) is_priced: bool,
    /// Whether the best priced gain wins, so that a column below it needs no exact answer.
    pub(crate) is_by_gain: bool,
}

impl Judge<'_> {
    /// Whether the finding has a cut whose gain exceeds `min_gain`.
    #[inline]
    fn qualifies(&self, finding: &Finding) -> bool {
        let min_gain = self.context.settings.min_gain;
        finding.cut.is_some() && min_gain.is_none_or(|least| finding.gain > least * self.weight + self.tolerance)
    }

    /// `floor`, raised to what a column needs to tie with `finding`.
    #[inline]
    pub(crate) fn raised(&self, floor: f64, finding: &Finding) -> f64 {
        if self.is_by_gain && self.qualifies(finding) {
            floor.max(finding.gain - finding.price - BELOW_BEST * self.tolerance)
        } else {
            floor
        }
    }

    /// The priced gain, or its ratio to the split information.
    #[inline]
    fn merit(&self, finding: &Finding) -> f64 {
        match finding.gain - finding.price {
            gain if !matches!(self.context.settings.criterion, Criterion::GainRatio) => gain / self.weight,
            gain if finding.split_information > 0.0 => gain / finding.split_information,
            _ => 0.0,
        }
    }

    /// The finding that the node takes, with its codes.
    #[inline]
    pub(crate) fn winner<'f>(
        &self,
        all: impl Iterator<Item = (&'f Finding, &'f [u32])> + Clone,
    ) -> Option<(&'f Finding, &'f [u32])> {
        let context = self.context;
        let (mut best, mut to_beat, mut margin, mut least_gain) =
            (None, f64::NEG_INFINITY, self.tolerance / self.weight, f64::NEG_INFINITY);
        if context.settings.method.column_choice == ColumnChoice::AboveAverage {
            let averaged = all.clone().filter(|(finding, _)| context.is_averaged[finding.column.index()]);
            let (count, sum) = averaged
                .fold((0.0, 0.0), |(count, sum), (finding, _)| (count + 1.0, sum + finding.gain - finding.price));
            if count == 0.0 {
                return None;
            }
            (to_beat, margin, least_gain) = (0.0, SLACK, sum / count - BELOW_AVERAGE * self.weight);
        }
        for (finding, codes) in
            all.filter(|(finding, _)| self.qualifies(finding) && finding.gain - finding.price >= least_gain)
        {
            if self.merit(finding) > to_beat + margin {
                (best, to_beat) = (Some((finding, codes)), self.merit(finding));
            }
        }
        best
    }

    /// Keeps the `k` best of `found`, in order. Blind to rounding in gains of about `unit`, so ties keep the columns' order.
    pub(crate) fn rank(&self, found: &mut Vec<ScoredSplit>, unit: f64, k: usize) {
        let by_ratio = matches!(self.context.settings.criterion, Criterion::GainRatio);
        let merit = |split: &ScoredSplit| if by_ratio { split.ratio } else { split.gain / unit };
        found.sort_by_key(|split| std::cmp::Reverse((merit(split) * 1e11).round() as i64));
        found.truncate(k);
    }

    /// Turns a finding into a test: the exact threshold, or the codes in order.
    pub(crate) fn score(&self, samples: &[impl Sample], finding: &Finding, codes: &[u32]) -> Option<ScoredSplit> {
        let context = self.context;
        let column = &context.encoded[finding.column];
        let test = match finding.cut.as_ref()? {
            Cut::Threshold { high: None, .. } => OwnedTest::Known,
            &Cut::Threshold { low, high: Some(high), missing } => {
                let (mut below, mut above) = (low.number, high.number);
                if below.is_nan() || above.is_nan() {
                    let view = CodeView::new(context.encoded, column, samples.len());
                    (below, above) = neighbours(view, column.bins.as_ref()?, samples, low.bin, high.bin);
                }
                let scale = context.data.schema.features[column.feature].scale();
                let mut threshold = match scale {
                    _ if column.bins.as_ref()?.are_rounded => below,
                    Some(scale) if context.settings.method.threshold == Placement::Short => {
                        short_threshold(below, above, scale)
                    }
                    _ => midpoint(below, above, scale != Some(Scale::Number)),
                };
                if context.settings.method.threshold == Placement::TrainingValue {
                    // C4.5 lowers this to a training value, which rounding must not put just above it.
                    let raised = (0..4).fold(threshold, |number, _| number.next_up());
                    threshold = if raised < above { raised } else { threshold };
                }
                OwnedTest::Threshold { threshold, missing, low_bin: low.bin, is_inside: low.bin == high.bin }
            }
            Cut::Subset(sides) => {
                let mut sides = sides.clone().map(|side| &codes[side]);
                if sides[0].iter().min() > sides[1].iter().min() {
                    sides.swap(0, 1);
                }
                let (mut codes, n_left) = (SmallVec::from_slice(sides[0]), sides[0].len());
                codes.extend_from_slice(sides[1]);
                let (left, right) = codes.split_at_mut(n_left);
                [left, right].into_iter().for_each(<[u32]>::sort_unstable);
                OwnedTest::Subset { codes, n_left }
            }
            Cut::Multiway(branches) => OwnedTest::Multiway { codes: SmallVec::from_slice(&codes[branches.clone()]) },
        };
        // A gain that is only rounding is none.
        let gain = if finding.gain.abs() <= NO_GAIN * self.tolerance { 0.0 } else { finding.gain };
        let price = if self.is_priced { finding.price / self.weight } else { 0.0 };
        let ratio = if finding.split_information > 0.0 { gain / finding.split_information } else { 0.0 };
        Some(ScoredSplit { feature: column.feature, test, gain: gain / self.weight, price, ratio })
    }
}
