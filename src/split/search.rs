//! Chooses the split of one node. Given a count table with exact bins, this is a pure function
//! of that table; otherwise it also reads the node's samples.

use std::cell::RefCell;
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::categorical::Sorter;
use super::context::Context;
use super::finding::{Cut, Finder, Finding, Findings, SLACK};
use super::midpoint::{midpoint, short_threshold};
use super::numeric::Opener;
use super::shortcuts::Screen;
use crate::histogram::{CodeView, Grouper, Groups, SortedBin, TASK_ROWS, neighbours, sorting_pays};
use crate::options::{ColumnChoice, Placement, Price};
use crate::stats::{BinSums, Classes, Custom, Entropy, Gini, Sample, SplitCriterion, Summary, Variance};
use crate::tree::{Split, Test};
use crate::vectors::with_avx2;
use crate::{Criterion, Result, Scale, Side, job};

/// Gains within this of each other, for each unit of weight (and of variance), are tied.
const TIE: f64 = 1e-12;
/// C4.5 compares the ratios of columns whose gain is at most this far below the average.
const BELOW_AVERAGE: f64 = 1e-3;
/// Up to this many rows, many columns tie, and only knowing the ideal split ends a search early.
const MAX_TIED_ROWS: usize = 8;
/// The most tasks into which a large node's columns are divided.
const COLUMN_TASKS: usize = 64;

/// A test that owns its codes.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum Question {
    /// `low_bin` holds the threshold's lower neighbour, and `is_inside` says that it holds the
    /// upper one too.
    Threshold {
        threshold: f64,
        missing: Option<Side>,
        low_bin: usize,
        is_inside: bool,
    },
    Known,
    /// The codes of the first side, then those of the second.
    Subset {
        codes: SmallVec<[u32; 12]>,
        n_left: usize,
    },
    Multiway {
        codes: SmallVec<[u32; 12]>,
    },
}

/// A column's best split at a node.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct ScoredSplit {
    pub(crate) feature: usize,
    pub(crate) question: Question,
    /// For each unit of the node's weight.
    pub(crate) gain: f64,
    pub(crate) price: f64,
    /// The gain over the split information, if ratios were wanted.
    pub(crate) ratio: f64,
}

impl ScoredSplit {
    #[inline]
    pub(crate) fn split(&self) -> Split<'_> {
        let test = match &self.question {
            &Question::Threshold { threshold, missing, .. } => Test::Threshold { threshold, missing },
            Question::Known => Test::Known,
            Question::Subset { codes, n_left } => Test::Subset { left: &codes[..*n_left], right: &codes[*n_left..] },
            Question::Multiway { codes } => Test::Multiway { codes },
        };
        Split { feature: self.feature, test, gain: self.gain, price: self.price }
    }
}

/// Buffers that a thread reuses from node to node.
#[derive(Default)]
pub(crate) struct Workspace<S: Sample> {
    grouper: Grouper<S::Count>,
    screen: Screen,
    sorter: Sorter<S::Count>,
    opener: Opener<S>,
    findings: Findings<S::Count>,
}

impl<S: Sample> Workspace<S> {
    /// The bins that the last search opened, which the node's largest child may inherit.
    #[inline]
    pub(crate) fn opened(&mut self) -> &mut Vec<SortedBin<S>> {
        &mut self.opener.kept
    }
}

/// One node to split.
#[derive(Clone, Copy)]
pub(crate) struct Search<'s, S: Sample> {
    pub(crate) context: &'s Context<'s>,
    pub(crate) samples: &'s [S],
    pub(crate) summary: &'s Summary,
    pub(crate) table: Option<&'s [S::Count]>,
    /// The bins that are sorted already.
    pub(crate) sorted: &'s [SortedBin<S>],
    /// For each candidate and bin, a number of distinct values that the node has at least; or
    /// nothing. It comes with a table.
    pub(crate) n_distinct: &'s [Vec<u32>],
    /// Whether to report every column's best split, and not only the winner.
    pub(crate) reports_all: bool,
}

impl<S: Sample> Search<'_, S> {
    #[inline]
    pub(crate) fn wants_ratios(&self) -> bool {
        self.reports_all || matches!(self.context.settings.criterion, Criterion::GainRatio)
    }

    pub(crate) fn by_classes<A: BinSums<S::Count>>(
        &self,
        space: &mut Workspace<S>,
        found: &mut Vec<ScoredSplit>,
    ) -> Result<()> {
        let (width, storage) = (S::width(self.summary), PhantomData::<fn() -> (S::Count, A)>);
        match self.context.settings.criterion {
            Criterion::Gini => self.finder(Classes { impurity: Gini, width, storage }).run_on_all_threads(space, found),
            _ => self
                .finder(Classes { impurity: Entropy(self.context.logs()), width, storage })
                .run_on_all_threads(space, found),
        }
    }

    pub(crate) fn by_function(
        &self,
        function: &crate::Impurity,
        space: &mut Workspace<S>,
        found: &mut Vec<ScoredSplit>,
    ) -> Result<()> {
        let failure = RefCell::new(None);
        let impurity =
            Custom { function, summary: self.summary, n_classes: self.context.n_outputs(), failure: &failure };
        let storage = PhantomData::<fn() -> (S::Count, SmallVec<[S::Count; 32]>)>;
        let result = self.finder(Classes { impurity, width: S::width(self.summary), storage }).run(space, found);
        failure.into_inner().map_or(result, Err)
    }

    #[inline]
    fn finder<M: SplitCriterion<Count = S::Count>>(&self, criterion: M) -> Finder<'_, S, M> {
        let (settings, mut cell) = (self.context.settings, criterion.zeros());
        S::write_total(self.summary, cell.as_mut());
        let node = criterion.whole(cell);
        let tolerance = TIE * self.summary.spread.map_or(node.weight, |spread| spread.squared_error);
        let (mut unit_weight, mut bit) = (1.0, 0.0);
        if settings.method.price == Price::Chance {
            unit_weight = self.summary.unit_weight() * settings.copies_per_row;
            bit = if self.reports_all { 0.0 } else { criterion.bit(&node, self.summary.counts.len()) * unit_weight };
        }
        Finder { search: self, criterion, node, tolerance, bit, unit_weight, min_size: settings.min_leaf - SLACK }
    }
}

impl<S: Sample<Count = f64>> Search<'_, S> {
    pub(crate) fn by_variance(&self, space: &mut Workspace<S>, found: &mut Vec<ScoredSplit>) -> Result<()> {
        self.finder(Variance(self.summary.spread.unwrap_or_default())).run_on_all_threads(space, found)
    }
}

impl<S: Sample, M: SplitCriterion<Count = S::Count> + Sync> Finder<'_, S, M> {
    /// As `run`, with a large node's columns in parallel. The division of the work depends on
    /// the node alone, so the thread count cannot affect the result.
    #[inline]
    fn run_on_all_threads(&self, space: &mut Workspace<S>, found: &mut Vec<ScoredSplit>) -> Result<()> {
        let (order, n_rows) = (&self.search.context.order, self.search.samples.len());
        if n_rows <= TASK_ROWS && n_rows.min(256) * order.len() * self.criterion.width() <= 8 * TASK_ROWS {
            return self.run(space, found);
        }
        let parts = job::try_map(order.chunks(order.len().div_ceil(COLUMN_TASKS).max(1)), |listed| {
            let mut space = Workspace::default();
            let floor = self.scan(listed, &mut space)?;
            Ok((Workspace { findings: space.findings, ..Workspace::default() }, floor))
        })?;
        let floor = parts.iter().fold(f64::NEG_INFINITY, |floor, part| floor.max(part.1));
        let open =
            |(mut part, _): (Workspace<S>, _)| self.open(floor, &mut part).map(|()| (part.findings, part.opener.kept));
        let (findings, opened): (Vec<_>, Vec<_>) = job::try_map(parts, open)?.into_iter().unzip();
        space.opened().extend(opened.into_iter().flatten());
        self.report(&findings, found);
        Ok(())
    }
}

impl<S: Sample, M: SplitCriterion<Count = S::Count>> Finder<'_, S, M> {
    #[inline]
    fn run(&self, space: &mut Workspace<S>, found: &mut Vec<ScoredSplit>) -> Result<()> {
        let floor = self.scan(&self.search.context.order, space)?;
        self.open(floor, space)?;
        self.report(std::slice::from_ref(&space.findings), found);
        Ok(())
    }

    /// Whether the best priced gain wins, so that a column below it needs no exact answer.
    #[inline]
    fn is_by_gain(&self) -> bool {
        !self.search.wants_ratios() && self.search.context.settings.method.column_choice == ColumnChoice::Best
    }

    /// Whether the finding has a cut whose gain exceeds `min_gain`.
    #[inline]
    fn qualifies(&self, finding: &Finding) -> bool {
        let min_gain = self.search.context.settings.min_gain;
        finding.cut.is_some() && min_gain.is_none_or(|least| finding.gain > least * self.node.weight + self.tolerance)
    }

    /// `floor`, raised to what a column needs to tie with `finding`.
    #[inline]
    fn raised(&self, floor: f64, finding: &Finding) -> f64 {
        if self.is_by_gain() && self.qualifies(finding) {
            floor.max(finding.gain - finding.price - 2.0 * self.tolerance)
        } else {
            floor
        }
    }

    /// Scores `columns` from their cells, and returns the priced gain needed to tie with the best.
    #[inline(never)]
    fn scan(&self, listed: &[usize], space: &mut Workspace<S>) -> Result<f64> {
        if M::LIKES_WIDE_VECTORS {
            return with_avx2(
                #[inline(always)]
                || self.scan_inline(listed, space),
            );
        }
        self.scan_inline(listed, space)
    }

    #[inline(always)]
    fn scan_inline(&self, listed: &[usize], space: &mut Workspace<S>) -> Result<f64> {
        let Search { context, samples, summary, table, .. } = *self.search;
        let Workspace { grouper, screen, sorter, opener, findings } = space;
        let width = self.criterion.width();
        // Columns come in the order that settles ties, so none after a perfect split can win.
        let is_screen_enough = (MAX_TIED_ROWS + 1..=context.screening.max_rows).contains(&samples.len());
        let ideal = if is_screen_enough { None } else { S::ideal(samples, summary) };
        let ceiling = ideal.map_or_else(|| self.criterion.impurity(&self.node), |ideal| ideal.gain);
        let perfect = if M::IS_CONCAVE { ceiling - 2.5 * self.tolerance } else { f64::INFINITY };
        let mut floor = f64::NEG_INFINITY;
        findings.clear();
        let sees_all = self.is_by_gain() && listed.len() == context.order.len();
        let shortlist = ideal.filter(|_| sees_all).and_then(|ideal| ideal.shortlist(context, samples));
        let per_squared_error = (self.criterion.per_squared_error().filter(|_| sees_all && shortlist.is_none()))
            .filter(|_| screen.run(&context.screening, context.data, context.settings.min_leaf, samples));
        // A price could take the lead from the column that reaches the most.
        if let Some(factor) = per_squared_error.filter(|_| self.bit == 0.0) {
            floor = factor * screen.reached - 4.0 * self.tolerance;
        }
        for &position in shortlist.as_deref().unwrap_or(listed) {
            if per_squared_error.is_some_and(|factor| factor * screen.ceilings[position] < floor) {
                continue;
            }
            context.job.check()?;
            let (column, n_found) = (&context.data.encoded.columns[position], findings.list.len());
            let tabled = table.zip(context.layout.starts[position]);
            // C4.5 counts the cuts, so it needs every distinct number. And with many classes, a
            // cell for each bin can cost more than sorting the rows.
            let by_rows = column.bins.as_ref().is_some_and(|bins| {
                let is_costly = self.criterion.is_wide()
                    && tabled.is_none()
                    && sorting_pays(samples.len(), column.n_codes() * width, width);
                is_costly || (context.settings.method.price == Price::Cuts && !bins.are_exact())
            });
            let view = || CodeView::new(context.data, column, samples.len());
            let groups = match tabled {
                Some((table, start)) => {
                    Groups { cells: &table[start * width..][..column.n_codes() * width], codes: None }
                }
                None if by_rows => grouper.known_and_missing(view(), column, samples, self.node.cell.as_ref()),
                None => grouper.group(view(), column.n_codes(), samples, width, summary.center(), |code| code),
            };
            // An earlier column wins a tie, so this one must do better than that.
            let needed = floor + 2.5 * self.tolerance;
            match &column.bins {
                Some(bins) => self.find_threshold(position, bins, (groups, by_rows), needed, findings, opener)?,
                None => self.find_categories(position, groups, needed, findings, sorter)?,
            }
            if let Some(finding) = findings.list.get(n_found) {
                floor = self.raised(floor, finding);
                if floor >= perfect {
                    break;
                }
            }
        }
        Ok(floor)
    }

    /// Opens the bins that can still reach `floor`.
    #[inline]
    fn open(&self, mut floor: f64, space: &mut Workspace<S>) -> Result<()> {
        for found in 0..space.findings.list.len() {
            if !space.findings.list[found].open.is_empty() {
                self.open_bins(found, floor, &mut space.findings, &mut space.opener)?;
                floor = self.raised(floor, &space.findings.list[found]);
            }
        }
        Ok(())
    }

    /// The priced gain, or its ratio to the split information.
    #[inline]
    fn merit(&self, finding: &Finding) -> f64 {
        match finding.gain - finding.price {
            gain if !matches!(self.search.context.settings.criterion, Criterion::GainRatio) => gain / self.node.weight,
            gain if finding.split_information > 0.0 => gain / finding.split_information,
            _ => 0.0,
        }
    }

    #[inline]
    fn report(&self, parts: &[Findings<M::Count>], found: &mut Vec<ScoredSplit>) {
        let context = self.search.context;
        let all = parts.iter().flat_map(|part| part.list.iter().map(move |finding| (finding, &part.codes[..])));
        found.clear();
        if self.search.reports_all {
            return found.extend(all.filter_map(|(finding, codes)| self.score(finding, codes)));
        }
        let (mut best, mut to_beat, mut margin, mut least_gain) =
            (None, f64::NEG_INFINITY, self.tolerance / self.node.weight, f64::NEG_INFINITY);
        if context.settings.method.column_choice == ColumnChoice::AboveAverage {
            let averaged = all.clone().filter(|(finding, _)| context.is_averaged[finding.column]);
            let (count, sum) = averaged
                .fold((0.0, 0.0), |(count, sum), (finding, _)| (count + 1.0, sum + finding.gain - finding.price));
            if count == 0.0 {
                return;
            }
            (to_beat, margin, least_gain) = (0.0, SLACK, sum / count - BELOW_AVERAGE * self.node.weight);
        }
        for (finding, codes) in
            all.filter(|(finding, _)| self.qualifies(finding) && finding.gain - finding.price >= least_gain)
        {
            if self.merit(finding) > to_beat + margin {
                (best, to_beat) = (Some((finding, codes)), self.merit(finding));
            }
        }
        found.extend(best.and_then(|(finding, codes)| self.score(finding, codes)));
    }

    /// Turns a finding into a test: the exact threshold, or the codes in order.
    fn score(&self, finding: &Finding, codes: &[u32]) -> Option<ScoredSplit> {
        let Search { context, samples, .. } = *self.search;
        let column = &context.data.encoded.columns[finding.column];
        let question = match finding.cut.as_ref()? {
            Cut::Threshold { high: None, .. } => Question::Known,
            &Cut::Threshold { low, high: Some(high), missing } => {
                let (mut below, mut above) = (low.number, high.number);
                if below.is_nan() || above.is_nan() {
                    let view = CodeView::new(context.data, column, samples.len());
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
                Question::Threshold { threshold, missing, low_bin: low.bin, is_inside: low.bin == high.bin }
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
                Question::Subset { codes, n_left }
            }
            Cut::Multiway(branches) => Question::Multiway { codes: SmallVec::from_slice(&codes[branches.clone()]) },
        };
        // A gain that is only rounding is none.
        let gain = if finding.gain.abs() <= self.tolerance / 16.0 { 0.0 } else { finding.gain };
        let price = if self.bit > 0.0 { finding.price / self.node.weight } else { 0.0 };
        let ratio = if finding.split_information > 0.0 { gain / finding.split_information } else { 0.0 };
        Some(ScoredSplit { feature: column.feature, question, gain: gain / self.node.weight, price, ratio })
    }
}
