//! Chooses the split of one node. Given a histogram with exact bins, this is a pure function of
//! that histogram; otherwise it also reads the node's samples.
//!
//! All columns are first scanned by their bins' sums, which raises the *floor*: the gain that a cut
//! needs to matter. Then only the bins that could still hide such a cut are opened.

use super::categorical::Sorter;
use super::finder::{Finder, Search, Wanted};
use super::finding::Findings;
use super::judge::Judge;
use super::numeric::Opener;
use super::scored::ScoredSplit;
use super::shortcuts::Screen;
use super::tolerance::{ABOVE_FLOOR, BELOW_FORESEEN};
use crate::encode::ColumnId;
use crate::histogram::{CodeView, Grouper, Groups, SortedBin, TASK_ROWS, sorting_pays};
use crate::options::Price;
use crate::stats::{Amount, NodeFacts, Sample, SplitCriterion, Statistics, WithCriterion};
use crate::vectors::with_avx2;
use crate::{Result, job};

/// The most tasks into which a large node's columns are divided.
const COLUMN_TASKS: usize = 64;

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

/// [`find_splits`] for some criterion, so that its callers are compiled only for each kind of sample.
pub(crate) type FindSplits<S> = fn(&Search<'_, S>, &mut Workspace<S>, &mut Vec<ScoredSplit>) -> Result<()>;

/// Replaces `found` with the splits that `search` wants.
pub(crate) fn find_splits<T: Statistics, A: Amount>(
    search: &Search<'_, T::Row<A>>,
    space: &mut Workspace<T::Row<A>>,
    found: &mut Vec<ScoredSplit>,
) -> Result<()> {
    let Search { context, summary, .. } = *search;
    let node = NodeFacts { settings: context.settings, summary, n_outputs: context.data.schema.n_outputs() };
    T::with_criterion::<A>(node, Task { search, space, found })
}

struct Task<'t, S: Sample> {
    search: &'t Search<'t, S>,
    space: &'t mut Workspace<S>,
    found: &'t mut Vec<ScoredSplit>,
}

impl<S: Sample> WithCriterion<S::Count> for Task<'_, S> {
    #[inline]
    fn run<M: SplitCriterion<Count = S::Count>>(self, criterion: M) -> Result<()> {
        let finder = Finder::new(self.search, criterion);
        // A function of the caller's is not concave, and must stay on the caller's thread.
        self.search_with(&finder, &finder.judge, M::IS_CONCAVE)
    }
}

/// The two steps that depend on the criterion.
trait Steps<S: Sample>: Sync {
    /// Scores `columns` from their bins, and returns the floor.
    fn scan(&self, columns: &[ColumnId], space: &mut Workspace<S>) -> Result<f64>;
    /// Opens the bins that can still reach `floor`.
    fn open(&self, floor: f64, space: &mut Workspace<S>) -> Result<()>;
}

impl<S: Sample> Task<'_, S> {
    /// The division of a large node's columns depends on the node alone, so the thread count cannot affect the result.
    fn search_with(self, steps: &dyn Steps<S>, judge: &Judge<'_>, may_divide: bool) -> Result<()> {
        let Self { search, space, found } = self;
        let (columns, n_rows) = (search.columns, search.samples.len());
        if !may_divide
            || (n_rows <= TASK_ROWS && n_rows.min(256) * columns.len() * S::width(search.summary) <= 8 * TASK_ROWS)
        {
            steps.open(steps.scan(columns, space)?, space)?;
            report(search, judge, std::slice::from_ref(&space.findings), found);
            return Ok(());
        }
        let parts = job::try_map(columns.chunks(columns.len().div_ceil(COLUMN_TASKS).max(1)), |columns| {
            let mut space = Workspace::default();
            steps.scan(columns, &mut space).map(|floor| (space.findings, floor))
        })?;
        let floor = parts.iter().fold(f64::NEG_INFINITY, |floor, part| floor.max(part.1));
        let parts = job::try_map(parts, |(findings, _)| {
            let mut space = Workspace { findings, ..Workspace::default() };
            steps.open(floor, &mut space).map(|()| (space.findings, space.opener.kept))
        })?;
        let (findings, opened): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        space.opened().extend(opened.into_iter().flatten());
        report(search, judge, &findings, found);
        Ok(())
    }
}

fn report<S: Sample>(
    search: &Search<'_, S>,
    judge: &Judge<'_>,
    parts: &[Findings<S::Count>],
    found: &mut Vec<ScoredSplit>,
) {
    let all = parts.iter().flat_map(|part| part.list.iter().map(move |finding| (finding, &part.codes[..])));
    let score = |(finding, codes)| judge.score(search.samples, finding, codes);
    found.clear();
    match search.wanted {
        Wanted::Winner => found.extend(judge.winner(all).and_then(score)),
        Wanted::Best(k) => {
            found.extend(all.filter_map(score));
            judge.rank(found, search.context.statistics.gain_unit(search.summary), k);
        }
    }
}

impl<S: Sample, M: SplitCriterion<Count = S::Count>> Steps<S> for Finder<'_, S, M> {
    fn scan(&self, columns: &[ColumnId], space: &mut Workspace<S>) -> Result<f64> {
        if M::LIKES_WIDE_VECTORS {
            return with_avx2(
                #[inline(always)]
                || self.scan_inline(columns, space),
            );
        }
        self.scan_inline(columns, space)
    }

    fn open(&self, mut floor: f64, space: &mut Workspace<S>) -> Result<()> {
        for found in 0..space.findings.list.len() {
            if !space.findings.list[found].open.is_empty() {
                self.open_bins(found, floor, &mut space.findings, &mut space.opener)?;
                floor = self.judge.raised(floor, &space.findings.list[found]);
            }
        }
        Ok(())
    }
}

impl<S: Sample, M: SplitCriterion<Count = S::Count>> Finder<'_, S, M> {
    #[inline(always)]
    fn scan_inline(&self, columns: &[ColumnId], space: &mut Workspace<S>) -> Result<f64> {
        let Search { context, samples, table, .. } = *self.search;
        let Workspace { grouper, screen, sorter, opener, findings } = space;
        let (width, tolerance) = (self.criterion.width(), self.judge.tolerance);
        let contest = (self.judge.is_by_gain && columns.len() == context.order.len()).then_some(columns);
        let narrowed = context.shortcuts.narrow(self.criterion, &self.node, self.center, samples, contest, screen);
        // Columns come in the order that settles ties, so none after a perfect split can win.
        let perfect = narrowed.ceiling - ABOVE_FLOOR * tolerance;
        // A price could take the lead from the column that reaches the most.
        let mut floor = if self.bit == 0.0 { narrowed.reached - BELOW_FORESEEN * tolerance } else { f64::NEG_INFINITY };
        findings.clear();
        for &id in narrowed.shortlist.as_deref().unwrap_or(columns) {
            if narrowed.rules_out(id, floor) {
                continue;
            }
            context.job.check()?;
            let (column, n_found) = (&context.encoded[id], findings.list.len());
            let tabled = table.and_then(|table| context.layout.column(table, id, width));
            // Pricing cuts needs every distinct number. And with many classes, sums for each bin can cost more than sorting the rows.
            let by_rows = column.bins.as_ref().is_some_and(|bins| {
                let is_costly = self.criterion.is_wide()
                    && tabled.is_none()
                    && sorting_pays(samples.len(), column.n_codes() * width, width);
                is_costly || (context.settings.method.price == Price::Cuts && !bins.are_exact())
            });
            let view = || CodeView::new(context.encoded, column, samples.len());
            let groups = match tabled {
                Some(bin_sums) => Groups { bin_sums, codes: None },
                None if by_rows => grouper.known_and_missing(view(), column, samples, self.node.sums.as_ref()),
                None => grouper.group(view(), column.n_codes(), samples, width, self.center, |code| code),
            };
            let needed = floor + ABOVE_FLOOR * tolerance;
            match &column.bins {
                Some(bins) => self.find_threshold(id, bins, (groups, by_rows), needed, findings, opener)?,
                None => self.find_categories(id, groups, needed, findings, sorter)?,
            }
            if let Some(finding) = findings.list.get(n_found) {
                floor = self.judge.raised(floor, finding);
                if floor >= perfect {
                    break;
                }
            }
        }
        Ok(floor)
    }
}
