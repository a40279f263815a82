//! What one tree is grown from, and the kind of sample that carries its rows.

use super::grower::grow;
use crate::encode::{Dataset, Rows, Target};
use crate::options::{Price, Settings};
use crate::split::{Context, ScoredSplit, Search, Workspace};
use crate::stats::{Measured, Once, Plain, Sample, Summary, Weight, Weighted, renumber};
use crate::tree::Nodes;
use crate::{Criterion, Job, Missing, Result, job};

/// What one tree is grown from.
#[derive(Clone, Copy)]
pub(crate) struct Growth<'t> {
    pub(crate) data: &'t Dataset<'t>,
    pub(crate) settings: &'t Settings,
    pub(crate) rows: &'t Rows,
    /// The factor on each class's weight; empty if there is none.
    pub(crate) class_factors: &'t [f64],
    pub(crate) job: &'t Job<'t>,
}

/// Work that is generic over the kind of sample.
pub(crate) trait OnSamples {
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
    pub(crate) fn dispatch<W: OnSamples>(&self, work: W) -> Result<W::Output> {
        let Self { data, settings, rows, .. } = *self;
        let blends = settings.missing == Missing::Blend && data.encoded.columns.iter().any(|column| column.has_missing);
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
            Target::Classes(codes) if counts_once && !blends && !matches!(settings.criterion, Criterion::Custom(_)) => {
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
        let has_every_row = samples.len() == data.encoded.n_rows && self.rows.positions.is_sorted_by(|a, b| a < b);
        let present = |position: usize| {
            let column = &data.encoded.columns[position];
            // Ordered categories include levels that no row has.
            if has_every_row && data.schema.features[column.feature].order.is_empty() {
                return (column.n_known, column.has_missing);
            }
            let mut is_present = vec![false; column.n_known + 1];
            samples.iter().for_each(|sample| is_present[column.codes.get(sample.row())] = true);
            (is_present[..column.n_known].iter().filter(|&&is_present| is_present).count(), is_present[column.n_known])
        };
        let mut context = Context::new(data, self.settings, self.job, &summary, present);
        context.weighs_evidence = self.settings.method.price == Price::Chance
            && (self.settings.counts_all_columns || data.has_uneven_evidence() || !self.class_factors.is_empty());
        work.run(&context, samples, summary)
    }

    /// Grows the tree, unpruned.
    pub(crate) fn grow(&self) -> Result<Nodes> {
        struct Grow;
        impl OnSamples for Grow {
            type Output = Nodes;
            fn run<S: Sample>(self, context: &Context<'_>, samples: Vec<S>, summary: Summary) -> Result<Nodes> {
                grow(context, samples, summary, 0)
            }
        }
        self.dispatch(Grow)
    }

    /// Describes the rows, and gives the best split of each column that has one.
    pub(crate) fn score_columns(&self) -> Result<(Summary, Vec<ScoredSplit>)> {
        struct Score;
        impl OnSamples for Score {
            type Output = (Summary, Vec<ScoredSplit>);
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
