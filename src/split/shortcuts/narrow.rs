//! The one call through which a search takes its shortcuts.

use smallvec::SmallVec;

use super::screen::{Screen, ScreenPlan};
use super::tiny_node::IdealSplit;
use crate::Missing;
use crate::encode::{ColumnId, Dataset, EncodedFeatures};
use crate::options::{ColumnChoice, Price, Settings};
use crate::stats::{Sample, SplitCriterion, Summary, Whole};

/// Up to this many rows, many columns tie, and only knowing the ideal split ends a search early.
const MAX_TIED_ROWS: usize = 8;

/// The shortcuts that one tree's settings allow.
pub(crate) struct Shortcuts<'s> {
    data: &'s EncodedFeatures<'s>,
    settings: &'s Settings,
    min_weight: f64,
    plan: ScreenPlan,
}

/// What is known of a node's gains before any column is counted.
pub(crate) struct Narrowed<'n> {
    /// The only columns that can win, if they are known.
    pub(crate) shortlist: Option<SmallVec<[ColumnId; 8]>>,
    /// A gain that no column exceeds.
    pub(crate) ceiling: f64,
    /// A gain that some column reaches.
    pub(crate) reached: f64,
    /// For each column, a fall in squared error that it cannot exceed; and the gain of a unit of that.
    screened: Option<(&'n [f64], f64)>,
}

impl Narrowed<'_> {
    #[inline(always)]
    pub(crate) fn rules_out(&self, id: ColumnId, floor: f64) -> bool {
        self.screened.is_some_and(|(ceilings, factor)| factor * ceilings[id.index()] < floor)
    }
}

impl<'s> Shortcuts<'s> {
    /// Screens only where gains are falls in squared error, and every row counts once.
    pub(crate) fn new(data: &'s Dataset<'s>, settings: &'s Settings, order: &[ColumnId], min_weight: f64) -> Self {
        let screens = settings.takes_shortcuts
            && settings.criterion.statistics().is_variance()
            && settings.method.column_choice == ColumnChoice::Best
            && !data.encoded.are_blended(settings.missing)
            && min_weight == 0.0
            && data.weights.are_all_or_nothing();
        let plan = if screens {
            ScreenPlan::new(&data.encoded, order, settings.method.multiway)
        } else {
            ScreenPlan::default()
        };
        Self { data: &data.encoded, settings, min_weight, plan }
    }

    /// Whether a node is small enough to be screened, and so needs no histogram.
    #[inline]
    pub(crate) fn screens<S: Sample>(&self, n_rows: usize, summary: &Summary) -> bool {
        S::values_are_ordered(summary) && n_rows <= self.plan.max_rows
    }

    /// `contest` is all of the tree's columns, if they are searched together and the highest gain wins.
    #[inline(always)]
    pub(crate) fn narrow<'n, S: Sample, M: SplitCriterion>(
        &self,
        criterion: M,
        node: &Whole<M>,
        center: f64,
        samples: &[S],
        contest: Option<&[ColumnId]>,
        screen: &'n mut Screen,
    ) -> Narrowed<'n> {
        let Self { data, settings, min_weight, ref plan } = *self;
        let ceiling = if M::IS_CONCAVE { criterion.impurity(node) } else { f64::INFINITY };
        let mut narrowed = Narrowed { shortlist: None, ceiling, reached: f64::NEG_INFINITY, screened: None };
        if M::IS_SQUARED_ERROR
            && settings.takes_shortcuts
            && !(MAX_TIED_ROWS + 1..=plan.max_rows).contains(&samples.len())
            && let Some(ideal) =
                IdealSplit::of(samples, center, criterion.ranked(node.sums.as_ref(), 0) / node.weight, node.weight)
        {
            narrowed.ceiling = ideal.gain;
            let columns =
                contest.filter(|_| settings.method.price == Price::Free && settings.missing == Missing::Route);
            narrowed.shortlist =
                columns.and_then(|columns| ideal.shortlist(data, columns, samples, settings.min_leaf.max(min_weight)));
        }
        if let Some(factor) = criterion.per_squared_error()
            && contest.is_some()
            && narrowed.shortlist.is_none()
            && screen.run(plan, data, settings.min_leaf, samples)
        {
            (narrowed.reached, narrowed.screened) = (factor * screen.reached, Some((&screen.ceilings[..], factor)));
        }
        narrowed
    }
}
