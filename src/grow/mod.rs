//! Growing a tree: options and presets, criteria, split finders, partition and the grower.

mod blend;
mod context;
mod criteria;
mod exact;
mod finding;
mod groups;
mod grower;
mod ideal;
mod levels;
mod logs;
mod measure;
mod midpoint;
#[cfg(target_arch = "x86_64")]
mod one_hot;
mod options;
mod partition;
mod sample;
mod screen;
mod search;
mod sparse_subsets;
mod subsets;
mod sweep;
mod tally;
mod thresholds;
mod variance;

pub(crate) use self::context::Context;
pub(crate) use self::levels::Levels;
pub(crate) use self::levels::{LevelCounts, LevelRequest};
pub(crate) use self::logs::{entropy, gini};
pub(crate) use self::midpoint::short_threshold;
pub use self::options::{Algorithm, Alpha, ClassWeight, Criterion, Impurity, Options, PerRow, Pruning, Repeats, Task};
pub(crate) use self::options::{Pruner, Rules};
use self::sample::{Measured, Once, Plain, Weight, renumber};
pub(crate) use self::sample::{Sample, Spread, Summary, Weighted, add_to_class};
pub(crate) use self::search::Scored;
use self::search::{Search, Workspace};
use crate::encode::{Dataset, Target};
use crate::tree::Nodes;
use crate::{Job, Missing, Result, job};

/// Some rows of a dataset: all of them, a fold, or those that reach a node.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    /// In rising order.
    pub(crate) positions: Vec<u32>,
    /// How many rows each one counts as, if that is not what the dataset's weights say.
    pub(crate) sizes: Vec<f64>,
}

impl Rows {
    /// Every row that has some weight.
    pub(crate) fn all(data: &Dataset<'_>) -> Self {
        Self { positions: data.weights.present_rows(data.n_rows), sizes: Vec::new() }
    }

    /// The number of rows, as size limits count them.
    pub(crate) fn size(&self, data: &Dataset<'_>) -> f64 {
        if data.weights.have_sizes() {
            self.iter(data).map(|(_, size, _)| size).sum()
        } else {
            self.positions.len() as f64
        }
    }

    /// The position, size and sample weight of the row at `index`.
    #[inline]
    fn get(&self, data: &Dataset<'_>, index: usize) -> (usize, f64, f64) {
        let row = self.positions[index] as usize;
        let (copies, weight) = (data.weights.copies(row), data.weights.of_row(row));
        match self.sizes.get(index) {
            Some(&size) => (row, size, size * (weight / copies)),
            None => (row, copies, weight),
        }
    }

    /// Each row's position, size and sample weight.
    pub(crate) fn iter<'r>(&'r self, data: &'r Dataset<'_>) -> impl Iterator<Item = (usize, f64, f64)> + Clone + 'r {
        (0..self.positions.len()).map(|index| self.get(data, index))
    }
}

/// What one tree is grown from.
#[derive(Clone, Copy)]
pub(crate) struct Growth<'t> {
    pub(crate) data: &'t Dataset<'t>,
    pub(crate) rules: &'t Rules,
    pub(crate) rows: &'t Rows,
    /// The factor on each class's weight; empty if there is none.
    pub(crate) class_factors: &'t [f64],
    pub(crate) job: &'t Job<'t>,
}

/// Work that is generic over the kind of sample.
trait OnSamples {
    type Output;
    fn run<S: Sample>(self, context: &Context<'_>, samples: Vec<S>, summary: Summary) -> Result<Self::Output>;
}

impl Growth<'_> {
    /// The factor on the weight of `row`'s class.
    #[inline]
    pub(crate) fn class_factor(&self, row: usize) -> f64 {
        match &self.data.target {
            Target::Classes(codes) if !self.class_factors.is_empty() => self.class_factors[codes.get(row)],
            _ => 1.0,
        }
    }

    /// The rows whose class has some weight.
    pub(crate) fn rows_with_weight(&self) -> std::borrow::Cow<'_, Rows> {
        if !self.class_factors.contains(&0.0) {
            return std::borrow::Cow::Borrowed(self.rows);
        }
        let kept = self.rows.iter(self.data).filter(|&(row, ..)| self.class_factor(row) > 0.0);
        let (positions, sizes) = kept.map(|(row, size, _)| (row as u32, size)).unzip();
        std::borrow::Cow::Owned(Rows { positions, sizes })
    }

    /// The rows as weighted samples, with their classes numbered among all classes.
    pub(crate) fn weighted_samples(&self) -> Vec<Weighted> {
        let Target::Classes(codes) = &self.data.target else { return Vec::new() };
        let mut samples = job::collect(self.rows.positions.len(), |index| {
            let (row, size, weight) = self.rows.get(self.data, index);
            Weighted { row: row as u32, class: codes.get(row) as u32, weight: weight * self.class_factor(row), size }
        });
        samples.retain(|sample| sample.weight > 0.0);
        samples
    }

    /// A summary that lists every class, as the parent of samples numbered among all classes.
    pub(crate) fn all_classes(&self) -> Summary {
        Summary {
            counts: (0..self.data.schema.n_outputs() as u32).map(|class| (class, 0.0)).collect(),
            ..Summary::default()
        }
    }

    /// Runs `work` on the lightest kind of sample that can carry these rows.
    fn dispatch<W: OnSamples>(&self, work: W) -> Result<W::Output> {
        let Self { data, rules, rows, .. } = *self;
        let blends = rules.missing == Missing::Blend && data.candidates.iter().any(|candidate| candidate.has_missing);
        let counts_once = self.class_factors.is_empty() && rows.sizes.is_empty() && data.weights.are_all_or_nothing();
        match &data.target {
            Target::Values(values) if counts_once && !blends => {
                let sample = |row: u32| Measured { row, value: values[row as usize], amount: Once };
                self.start(job::collect(rows.positions.len(), |index| sample(rows.positions[index])), work)
            }
            Target::Values(values) => {
                let sample = |index: usize| {
                    let (row, size, weight) = rows.get(data, index);
                    Measured { row: row as u32, value: values[row], amount: Weight { weight, size } }
                };
                self.start(job::collect(rows.positions.len(), sample), work)
            }
            Target::Classes(codes) if counts_once && !blends && !matches!(rules.criterion, Criterion::Custom(_)) => {
                let sample = |row: u32| Plain { row, class: codes.get(row as usize) as u32 };
                self.start(job::collect(rows.positions.len(), |index| sample(rows.positions[index])), work)
            }
            Target::Classes(_) => self.start(self.weighted_samples(), work),
        }
    }

    fn start<S: Sample, W: OnSamples>(&self, mut samples: Vec<S>, work: W) -> Result<W::Output> {
        if samples.is_empty() {
            return Err(crate::Error::Data(
                "no training row has any weight; check sample_weight and class_weight".into(),
            ));
        }
        let (data, all_classes) = (self.data, self.all_classes());
        let summary = S::summarize(&samples, &all_classes);
        renumber(&mut samples, &all_classes, &summary);
        let present = |position: usize| {
            let candidate = &data.candidates[position];
            // Ordered categories include levels that no row has.
            if samples.len() == data.n_rows && data.schema.features[candidate.feature].order.is_empty() {
                return (candidate.n_known, candidate.has_missing);
            }
            let mut is_present = vec![false; candidate.n_known + 1];
            samples.iter().for_each(|sample| is_present[candidate.codes.get(sample.row())] = true);
            (
                is_present[..candidate.n_known].iter().filter(|&&is_present| is_present).count(),
                is_present[candidate.n_known],
            )
        };
        let mut context = Context::new(data, self.rules, self.job, &summary, present);
        context.weighs_evidence = self.rules.priced
            && (self.rules.counts_all_columns || data.has_uneven_evidence() || !self.class_factors.is_empty());
        work.run(&context, samples, summary)
    }

    /// Grows the tree, unpruned.
    pub(crate) fn grow(&self) -> Result<Nodes> {
        struct Grow;
        impl OnSamples for Grow {
            type Output = Nodes;
            fn run<S: Sample>(self, context: &Context<'_>, samples: Vec<S>, summary: Summary) -> Result<Nodes> {
                grower::grow(context, samples, summary, 0)
            }
        }
        self.dispatch(Grow)
    }

    /// Describes the rows, and gives the best split of each column that has one.
    pub(crate) fn score_columns(&self) -> Result<(Summary, Vec<Scored>)> {
        struct Score;
        impl OnSamples for Score {
            type Output = (Summary, Vec<Scored>);
            fn run<S: Sample>(self, context: &Context<'_>, samples: Vec<S>, summary: Summary) -> Result<Self::Output> {
                let mut found = Vec::new();
                let search = Search {
                    context,
                    samples: &samples,
                    summary: &summary,
                    table: None,
                    sorted: &[],
                    n_distinct: &[],
                    reports_all: true,
                };
                S::search(&search, &mut Workspace::default(), &mut found)?;
                Ok((summary, found))
            }
        }
        self.dispatch(Score)
    }
}
