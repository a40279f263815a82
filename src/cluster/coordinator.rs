//! Holds the tree while it grows, and says what to count next.

use super::hold_out::{BATCHES, HoldOut};
use super::levels::{LevelCounts, Levels};
use super::messages::Question;
use super::survey::Survey;
use super::{Counts, Plan, Request};
use crate::encode::{self, Codes, Dataset, EncodedColumn, MIN_CHECKED_ROWS, Target, Weights, typing};
use crate::limits::MAX_COUNT_CELLS;
use crate::options::{Price, Pruner, Settings};
use crate::prune::cost_complexity;
use crate::prune::tuning::Tuned;
use crate::prune::tuning::batches::tune_on_batches;
use crate::prune::tuning::curves::Grid;
use crate::prune::tuning::verdict;
use crate::split::Context;
use crate::stats::Summary;
use crate::tree::Nodes;
use crate::{Error, Job, Options, Repeats, Result, Training, Tree};

/// When its size is to be chosen on held-back rows, a tree splits no node with less than this
/// share of the rows, unless told to: every node costs a count table from every partition.
const SMALLEST_SPLIT_SHARE: f64 = 1e-3;

enum Stage {
    Surveying,
    Growing,
    HoldingBack,
    /// With the held-back rows' counts, if there are any.
    Done(Vec<LevelCounts>),
}

/// Chooses splits from merged counts.
pub struct Coordinator {
    plan: Plan,
    settings: Settings,
    repeats: Repeats,
    has_groups: bool,
    /// The columns, with no rows.
    data: Dataset<'static>,
    levels: Levels,
    table_bytes: usize,
    stage: Stage,
    /// The share of the rows that are no copy of another.
    distinct_share: f64,
}

fn wrong_answer() -> Error {
    Error::Options("the counts do not answer the last request".into())
}

impl Coordinator {
    /// A level whose count tables would exceed `pass_bytes` is taken in several passes.
    pub fn new(plan: Plan, options: &Options, pass_bytes: usize) -> Result<Self> {
        let mut settings = Plan::settings(options)?;
        if settings.criterion.task() != plan.criterion.task() {
            return Err(Error::Options("the plan was made for another task; give both the same options".into()));
        }
        if settings.pruner == Pruner::Tuned && options.min_samples_split.is_none() {
            settings.min_split = (plan.size * SMALLEST_SPLIT_SHARE).floor();
        }
        let no_codes = |wide: bool| if wide { Codes::Wide(Vec::new()) } else { Codes::Narrow(Vec::new()) };
        let codes = plan.candidates().map(|(_, column)| no_codes(column.n_known() >= 256)).collect();
        let data = plan.dataset(codes, Target::Values(Vec::new()), Weights::default())?;
        let width = settings.criterion.statistics().full_width(data.schema.n_outputs());
        let n_cells: usize = data.encoded.columns.iter().map(|candidate| candidate.n_codes()).sum();
        let n_counts = width * n_cells;
        if n_counts > MAX_COUNT_CELLS / 4 {
            return Err(Error::Data(format!(
                "one node would need {n_counts} counts, and the limit is {}; use fewer columns or categories",
                MAX_COUNT_CELLS / 4
            )));
        }
        let sums_are_exact = plan.sums_are_exact();
        let table_bytes = if sums_are_exact && !plan.has_weights { 4 * (width - 1) * n_cells } else { 8 * n_counts };
        let levels = Levels::new((pass_bytes / table_bytes.max(1)).max(1), sums_are_exact);
        let stage = if settings.method.price == Price::Chance || plan.hold_out.is_some() {
            Stage::Surveying
        } else {
            Stage::Growing
        };
        let repeats = match options.repeats.unwrap_or_default() {
            Repeats::Auto if options.counts.is_some() => Repeats::Separate,
            repeats => repeats,
        };
        let has_groups = options.groups.is_some();
        Ok(Self { plan, settings, repeats, has_groups, data, levels, table_bytes, stage, distinct_share: 1.0 })
    }

    /// The size of one node's count table.
    pub fn table_bytes(&self) -> usize {
        self.table_bytes
    }

    /// What every shard must count next; `None` when the tree is ready.
    pub fn request(&mut self) -> Option<Request> {
        match self.stage {
            Stage::Surveying => return Some(Request(Question::Survey)),
            Stage::Done(_) => return None,
            Stage::Growing | Stage::HoldingBack => {}
        }
        if let Some(level) = self.levels.request() {
            return Some(Request(Question::Level(level, self.plan.hold_out)));
        }
        self.stage = if self.plan.hold_out.is_some() { Stage::HoldingBack } else { Stage::Done(Vec::new()) };
        self.plan.hold_out.map(|hold_out| Request(Question::HeldBack(self.levels.held_back_request(), hold_out)))
    }

    /// Takes the merged answers of all shards to the last request.
    pub fn absorb(&mut self, counts: &Counts, job: &Job<'_>) -> Result<()> {
        match (&self.stage, &counts.survey, &counts.levels[..]) {
            (Stage::Surveying, Some(survey), _) => self.absorb_survey(survey, job),
            (Stage::Growing, _, [level]) => {
                let present = |column: &EncodedColumn<'_>| (column.n_known, column.has_missing);
                let context = Context::new(&self.data, &self.settings, job, &Summary::default(), present);
                job.run(counts.n_bytes() / 4, || self.levels.absorb(&context, level))?;
            }
            (Stage::HoldingBack, _, batches) if batches.len() == BATCHES as usize => {
                self.stage = Stage::Done(batches.into())
            }
            _ => return Err(wrong_answer()),
        }
        Ok(())
    }

    fn absorb_survey(&mut self, survey: &Survey, job: &Job<'_>) {
        let n_rows = self.plan.n_rows;
        let look_copied = || survey.sets.are_copies(n_rows, Survey::share(n_rows), || survey.cells.clone());
        let are_copies = self.repeats == Repeats::Copies || (self.repeats == Repeats::Auto && look_copied());
        if are_copies {
            (self.distinct_share, self.settings.copies_per_row) = survey.sets.distinct_share_and_mean_size();
        }
        let n_observations = if are_copies { self.distinct_share * n_rows } else { self.plan.n_counted };
        let can_check = !self.settings.method.tunes_carefully || n_observations.round() >= MIN_CHECKED_ROWS;
        self.plan.hold_out =
            self.plan.hold_out.filter(|_| can_check).map(|hold_out| HoldOut { are_copies, ..hold_out });
        self.stage = Stage::Growing;
        if !self.settings.method.leaves_out {
            return;
        }
        let profiles: Vec<_> = self.plan.columns.iter().map(|column| column.profile).collect();
        let can_split = |position: usize| self.plan.columns[position].n_known() > 1;
        typing::leave_out_identifiers(
            &mut self.data.schema.features,
            &profiles,
            can_split,
            n_rows,
            self.distinct_share,
        );
        for ((_, column), pairing) in self.plan.candidates().zip(&survey.pairings) {
            if pairing.is_one_to_one() && !column.is_wanted && survey.pairings.len() > 1 && n_rows >= MIN_CHECKED_ROWS {
                typing::warn_of_pairing(&column.name, job);
            }
        }
    }

    fn tune(&self, grown: &Nodes, batches: &[LevelCounts]) -> Result<Tuned> {
        let statistics = self.settings.criterion.statistics();
        let grid = Grid {
            statistics,
            is_careful: self.settings.method.tunes_carefully,
            unit: statistics.gain_unit(self.levels.root()),
            rows_per_observation: self.levels.root().unit_weight() * self.settings.copies_per_row,
            width: self.data.schema.n_outputs(),
        };
        let batches = batches.iter().map(|batch| self.levels.held_back(statistics, batch)).collect();
        let (nodes, estimate) = tune_on_batches(&grid, grown, batches)?;
        let is_forward = self.plan.hold_out.is_some_and(|hold_out| hold_out.start.is_some());
        let how = if is_forward { "on later rows than those trained on" } else { "on held-back rows" };
        let is_weighted = self.plan.has_uneven_weights || !self.plan.class_factors.is_empty();
        Ok(Tuned {
            nodes,
            estimate: Some(estimate),
            method: verdict::describe(how.into(), self.has_groups, is_weighted),
        })
    }

    /// The finished tree.
    pub fn finish(&self) -> Result<Tree> {
        self.finish_with(&Job::new())
    }

    /// As [`Coordinator::finish`], leaving doubts about the data in [`Job::take_warnings`].
    pub fn finish_with(&self, job: &Job<'_>) -> Result<Tree> {
        let Stage::Done(held_back) = &self.stage else {
            return Err(Error::Options("the tree is not ready; answer every request first".into()));
        };
        let Plan { n_rows, n_unlabelled, .. } = self.plan;
        encode::report_unlabelled(
            &self.plan.target,
            n_unlabelled as usize,
            n_unlabelled as usize + n_rows as usize,
            job,
        )?;
        let n_copies = ((1.0 - self.distinct_share) * n_rows).round() as usize;
        let mut notes = crate::fit::notes(n_unlabelled as usize, n_copies, n_rows as usize);
        notes.extend(self.plan.note());
        let grown = self.levels.nodes(self.settings.criterion.statistics());
        let plain = |nodes| Tuned { nodes, estimate: None, method: String::new() };
        let Tuned { nodes, estimate, method } = match self.settings.pruner {
            Pruner::Priced(alpha) => plain(cost_complexity::prune(grown.canonical(), alpha)),
            Pruner::Tuned if held_back.is_empty() => Tuned::unchecked(grown.canonical()),
            Pruner::Tuned => {
                let least = self.settings.min_split.max(2.0);
                notes.push(format!("Grown on four fifths of the rows, splitting no node of under {least} rows"));
                self.tune(&grown, held_back)?
            }
            Pruner::None | Pruner::ErrorBased(_) => plain(grown.canonical()),
        };
        let class_weights = self.plan.class_factors.clone();
        let training = Training { class_weights, estimate, estimate_method: method, notes, ..self.settings.training() };
        let tree = Tree::new(&self.data.schema, nodes, training);
        let tested = tree.used_features().iter().map(|&position| &self.plan.columns[position]);
        let profiles = tested.filter_map(|column| Some((&column.name[..], column.profile?)));
        typing::warn_of_identifiers(
            profiles,
            n_rows,
            self.data.encoded.columns.iter().filter(|column| column.n_codes() > 1).count() == 1,
            job,
        );
        Ok(tree)
    }
}
