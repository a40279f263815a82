//! What one tree is grown from, and the kind of sample that carries its rows.

use super::grower::{Root, grow};
use crate::encode::{Dataset, EncodedColumn, Rows};
use crate::options::{Price, Settings};
use crate::split::{Context, FindSplits, ScoredSplit, Search, Wanted, Workspace, find_splits};
use crate::stats::{Once, Sample, Statistics, Summary, Weight, WithStatistics, renumber};
use crate::tree::Nodes;
use crate::{Criterion, Job, Result, job};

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
    fn run<S: Sample>(self, context: &Context<'_>, root: Root<S>) -> Result<Self::Output>;
}

impl Growth<'_> {
    /// The factor on the weight of `row`'s class.
    #[inline]
    pub(crate) fn class_factor(&self, row: usize) -> f64 {
        if self.class_factors.is_empty() { 1.0 } else { self.class_factors[self.data.target.class(row)] }
    }

    pub(crate) fn statistics(&self) -> &'static dyn Statistics {
        self.settings.criterion.statistics()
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
    pub(crate) fn weighted_samples<S: Sample>(&self) -> Vec<S> {
        let mut samples = job::collect(self.rows.positions.len(), |index| {
            let (row, size, weight) = self.rows.get(self.data, index);
            S::new(&self.data.target, row, Weight { weight: weight * self.class_factor(row), size })
        });
        samples.retain(|sample| sample.weight() > 0.0);
        samples
    }

    /// The same, for rows that each count once.
    fn plain_samples<S: Sample>(&self) -> Vec<S> {
        let (rows, target) = (&self.rows.positions, &self.data.target);
        job::collect(rows.len(), |index| S::new(target, rows[index] as usize, Weight { weight: 1.0, size: 1.0 }))
    }

    /// Runs `work` on the lightest kind of sample that can carry these rows.
    pub(crate) fn dispatch<W: OnSamples>(&self, work: W) -> Result<W::Output> {
        struct Dispatch<'d, W>(&'d Growth<'d>, W);
        impl<W: OnSamples> WithStatistics for Dispatch<'_, W> {
            type Output = Result<W::Output>;
            fn run<T: Statistics>(self, _: &T) -> Self::Output {
                let Self(growth @ Growth { data, settings, rows, class_factors, .. }, work) = self;
                let counts_once =
                    class_factors.is_empty() && rows.sizes.is_empty() && data.weights.are_all_or_nothing();
                if counts_once
                    && !data.encoded.are_blended(settings.missing)
                    && !matches!(settings.criterion, Criterion::Custom(_))
                {
                    growth.start(growth.plain_samples(), find_splits::<T, Once>, work)
                } else {
                    growth.start(growth.weighted_samples(), find_splits::<T, Weight>, work)
                }
            }
        }
        self.settings.criterion.with_statistics(Dispatch(self, work))
    }

    fn start<S: Sample, W: OnSamples>(
        &self,
        mut samples: Vec<S>,
        find_splits: FindSplits<S>,
        work: W,
    ) -> Result<W::Output> {
        if samples.is_empty() {
            return Err(crate::Error::Data(
                "no training row has any weight; check sample_weight and class_weight".into(),
            ));
        }
        let (data, all_classes) = (self.data, Summary::all_classes(self.data.schema.n_outputs()));
        let summary = S::summarize(&samples, &all_classes);
        renumber(&mut samples, &all_classes, &summary);
        let has_every_row = samples.len() == data.encoded.n_rows && self.rows.positions.is_sorted_by(|a, b| a < b);
        let present = |column: &EncodedColumn<'_>| {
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
        work.run(&context, Root { samples, summary, find_splits })
    }

    /// Grows the tree, unpruned.
    pub(crate) fn grow(&self) -> Result<Nodes> {
        struct Grow;
        impl OnSamples for Grow {
            type Output = Nodes;
            fn run<S: Sample>(self, context: &Context<'_>, root: Root<S>) -> Result<Nodes> {
                grow(context, root)
            }
        }
        self.dispatch(Grow)
    }

    /// Describes the rows, and gives the best split of each of the `k` best columns, best first.
    pub(crate) fn best_splits(&self, k: usize) -> Result<(Summary, Vec<ScoredSplit>)> {
        struct Best(usize);
        impl OnSamples for Best {
            type Output = (Summary, Vec<ScoredSplit>);
            fn run<S: Sample>(self, context: &Context<'_>, root: Root<S>) -> Result<Self::Output> {
                let search =
                    Search { wanted: Wanted::Best(self.0), ..Search::new(context, &root.samples, &root.summary) };
                let mut found = Vec::new();
                (root.find_splits)(&search, &mut Workspace::default(), &mut found)?;
                Ok((root.summary, found))
            }
        }
        self.dispatch(Best(k))
    }
}
