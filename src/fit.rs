//! From a table to a tree: encode, grow, prune.

use crate::encode::{Dataset, Source, Target, class_factors};
use crate::grow::{Growth, Pruner, Rows, Rules};
use crate::prune::{cost_complexity, error_based, tuning};
use crate::tree::{Cell, Estimate, Nodes};
use crate::{Column, Criterion, Job, Options, Result, Table, Training, Tree, job};

/// Grows a tree that predicts the column `target` from the table's other columns.
///
/// ```
/// use id3rs::{Algorithm, Column, Options, Table};
///
/// let table = Table::new([
///     Column::values("sky", ["sun", "sun", "rain", "rain"]),
///     Column::values("play", [true, true, false, false]),
/// ])?;
/// let tree = id3rs::fit(&table, "play", &Options::new(Algorithm::Id3))?;
/// assert_eq!(tree.to_text(), "[sky]\n  - (rain) -> label:False\n  - (sun) -> label:True");
/// # Ok::<(), id3rs::Error>(())
/// ```
pub fn fit(table: &Table<'_>, target: &str, options: &Options) -> Result<Tree> {
    fit_with(table, table.column(target)?, options, &Job::new())
}

/// As [`fit`], with the target as a column and with control over threads. A column of the table
/// with the target's name and values is not a feature.
pub fn fit_with(table: &Table<'_>, target: &Column<'_>, options: &Options, job: &Job<'_>) -> Result<Tree> {
    with_trainer(table, target, options, &options.resolve()?, 1, job, |trainer| {
        let rows = Rows::all(trainer.data);
        trainer.expect(&rows, 1.0);
        let Trained { nodes, class_weights, estimate } = trainer.train(&rows)?;
        Ok(Tree::new(&trainer.data.schema, nodes, Training { class_weights, estimate, ..trainer.rules.training() }))
    })
    .map(|tree| tree.with_rules_of(table))
}

/// Encodes the table once, and runs `work`, which grows about `n_trees` trees, on the job's threads.
pub(crate) fn with_trainer<T: Send>(
    table: &Table<'_>,
    target: &Column<'_>,
    options: &Options,
    rules: &Rules,
    n_trees: usize,
    job: &Job<'_>,
    work: impl FnOnce(&Trainer<'_>) -> Result<T> + Send,
) -> Result<T> {
    let source = Source::new(table, target, options)?;
    let n_cells = match (&rules.criterion, rules.pruner) {
        (Criterion::Custom(_), _) => 0,
        // Up to six trees, whose priced splits cost about twice as much.
        (_, Pruner::Tuned) => source.n_cells().saturating_mul(n_trees * 12),
        _ => source.n_cells().saturating_mul(n_trees),
    };
    job.run(n_cells.saturating_mul(2), || {
        work(&Trainer { data: &source.encode(options, rules, job)?, options, rules, job })
    })
}

/// Grows and prunes trees on any rows of one encoded table.
pub(crate) struct Trainer<'t> {
    pub(crate) data: &'t Dataset<'t>,
    options: &'t Options,
    pub(crate) rules: &'t Rules,
    pub(crate) job: &'t Job<'t>,
}

pub(crate) struct Trained {
    pub(crate) nodes: Nodes,
    class_weights: Vec<f64>,
    estimate: Option<Estimate>,
}

impl Trainer<'_> {
    /// Announces the work of training on `rows`, `times` over.
    pub(crate) fn expect(&self, rows: &Rows, times: f64) {
        let folds = if self.rules.pruner == Pruner::Tuned { tuning::folds_grown(rows.positions.len()) } else { 0 };
        self.job.expect((rows.size(self.data) * times * (1.0 + 0.8 * folds as f64)) as usize);
    }

    /// The factor on each class's weight when training on `rows`; none if classes are not weighted.
    pub(crate) fn class_weights(&self, rows: &Rows) -> Result<Vec<f64>> {
        let (Some(wanted), Some(classes), Target::Classes(codes)) =
            (&self.options.class_weight, &self.data.schema.classes, &self.data.target)
        else {
            return Ok(Vec::new());
        };
        let mut totals = vec![0.0; classes.values().len()];
        rows.iter(self.data).for_each(|(row, _, weight)| totals[codes.get(row)] += weight);
        class_factors(wanted, classes, &totals)
    }

    pub(crate) fn train(&self, rows: &Rows) -> Result<Trained> {
        let Self { data, rules, job, .. } = *self;
        let class_weights = self.class_weights(rows)?;
        let growth = Growth { data, rules, rows, class_factors: &class_weights, job };
        let (mut nodes, estimate) = match rules.pruner {
            Pruner::None if rules.c45_selection => (error_based::collapse(&growth.grow()?), None),
            Pruner::None => (growth.grow()?, None),
            Pruner::ErrorBased(confidence) => {
                let collapsed = error_based::collapse(&growth.grow()?);
                (error_based::prune(&growth, &collapsed, confidence)?, None)
            }
            Pruner::Priced(alpha) => (cost_complexity::prune(growth.grow()?, alpha), None),
            Pruner::Tuned => tuning::grow_tuned(&growth)?,
        };
        if rules.c45_selection {
            lower_thresholds(&mut nodes, data, rows);
        }
        Ok(Trained { nodes, class_weights, estimate })
    }
}

/// Lowers each threshold to the largest finite training value that does not exceed it, as C4.5 does.
fn lower_thresholds(nodes: &mut Nodes, data: &Dataset<'_>, rows: &Rows) {
    let mut thresholds = vec![Vec::new(); data.schema.features.len()];
    nodes.for_each_threshold(|feature, threshold| thresholds[feature].push(*threshold));
    let lowered = job::map(thresholds.iter_mut().enumerate(), |(feature, thresholds)| {
        if thresholds.is_empty() {
            return Vec::new();
        }
        thresholds.sort_unstable_by(f64::total_cmp);
        thresholds.dedup();
        let (candidate, mut largest) = (data.candidate(feature), vec![f64::NEG_INFINITY; thresholds.len() + 1]);
        for &row in &rows.positions {
            if let Cell::Number(number) = candidate.cell(row as usize) {
                let above = &mut largest[thresholds.partition_point(|&threshold| threshold < number)];
                *above = above.max(number);
            }
        }
        (1..largest.len()).for_each(|next| largest[next] = largest[next].max(largest[next - 1]));
        largest
    });
    nodes.for_each_threshold(|feature, threshold| {
        let lowered = lowered[feature][thresholds[feature].partition_point(|other| other < threshold)];
        *threshold = if lowered.is_finite() { lowered + 0.0 } else { *threshold };
    });
}
