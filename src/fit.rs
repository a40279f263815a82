//! From a table to a tree: encode, grow, prune.

use crate::encode::{Dataset, Rows, Source, Target, class_factors};
use crate::grow::Growth;
use crate::options::{Placement, Pruner, Settings};
use crate::prune::{cost_complexity, error_based, tuning};
use crate::tree::{Cell, LeftOut, Nodes};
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
/// with the target's name is not a feature, unless the labels are a shift of it. Doubts about the
/// data are left in [`Job::take_warnings`].
pub fn fit_with(table: &Table<'_>, target: &Column<'_>, options: &Options, job: &Job<'_>) -> Result<Tree> {
    with_trainer(table, target, options, &options.resolve()?, 1, job, |trainer| {
        let Trainer { data, source, .. } = *trainer;
        let rows = Rows::all(data);
        trainer.expect(&rows, 1.0);
        let Trained { nodes, mut training } = trainer.train(&rows)?;
        training.notes = notes(source.n_unlabelled, data.links.n_copies, source.n_present());
        if source.selection.dropped_namesake {
            training.notes.push(format!("Left out: {} ({})", target.name(), LeftOut::Labels.reason()));
        }
        Ok(Tree::new(&data.schema, nodes, training))
    })
    .map(|tree| tree.with_rules_of(table))
}

/// The summary's lines on rows that have no label, and on copies among the `n_rows` that have.
pub(crate) fn notes(n_unlabelled: usize, n_copies: usize, n_rows: usize) -> Vec<String> {
    let rows = |count: usize| if count == 1 { "1 row".into() } else { format!("{count} rows") };
    let unlabelled = (n_unlabelled > 0).then(|| format!("Passed over: {} with no label", rows(n_unlabelled)));
    let copies = (n_copies > 0).then(|| {
        format!(
            "Copies: {}, beside {} distinct; equal rows share a fold and count once as evidence",
            rows(n_copies),
            n_rows - n_copies
        )
    });
    unlabelled.into_iter().chain(copies).collect()
}

/// Encodes the table once, and runs `work`, which grows about `n_trees` trees, on the job's threads.
pub(crate) fn with_trainer<T: Send>(
    table: &Table<'_>,
    target: &Column<'_>,
    options: &Options,
    settings: &Settings,
    n_trees: usize,
    job: &Job<'_>,
    work: impl FnOnce(&Trainer<'_>) -> Result<T> + Send,
) -> Result<T> {
    crate::encode::check_rows(table, target)?;
    let source = Source::new(table, target, options, settings)?;
    let n_cells = match (&settings.criterion, settings.pruner) {
        (Criterion::Custom(_), _) => 0,
        // Six trees or more, whose priced splits cost about twice as much.
        (_, Pruner::Tuned) => source.n_cells().saturating_mul(n_trees * 12),
        _ => source.n_cells().saturating_mul(n_trees),
    };
    job.run(n_cells.saturating_mul(2), || {
        let data = source.encode(options, settings, n_trees > 1 || settings.pruner == Pruner::Tuned, job)?;
        work(&Trainer { data: &data, source: &source, options, settings, job })
    })
}

/// Grows and prunes trees on any rows of one encoded table.
pub(crate) struct Trainer<'t> {
    pub(crate) data: &'t Dataset<'t>,
    source: &'t Source<'t>,
    options: &'t Options,
    pub(crate) settings: &'t Settings,
    pub(crate) job: &'t Job<'t>,
}

pub(crate) struct Trained {
    pub(crate) nodes: Nodes,
    training: Training,
}

impl Trainer<'_> {
    /// Announces the work of training on `rows`, `times` over.
    pub(crate) fn expect(&self, rows: &Rows, times: f64) {
        let folds = if self.settings.pruner == Pruner::Tuned { tuning::folds_grown(rows.positions.len()) } else { 0 };
        self.job.expect((rows.size(self.data) * times * (1.0 + 0.8 * folds as f64)) as usize);
    }

    /// The factor on each class's weight when training on `rows`; none if classes are not weighted.
    pub(crate) fn class_weights(&self, rows: &Rows) -> Result<Vec<f64>> {
        let (Some(wanted), Some(classes), Target::Classes(codes)) =
            (&self.options.class_weight, self.data.schema.target.classes(), &self.data.target)
        else {
            return Ok(Vec::new());
        };
        let mut totals = vec![0.0; classes.values().len()];
        rows.iter(self.data).for_each(|(row, _, weight)| totals[codes.get(row)] += weight);
        class_factors(wanted, classes, &totals)
    }

    pub(crate) fn train(&self, rows: &Rows) -> Result<Trained> {
        let Self { data, source, settings, job, .. } = *self;
        let class_weights = self.class_weights(rows)?;
        let growth = Growth { data, settings, rows, class_factors: &class_weights, job };
        let mut training = settings.training();
        let mut nodes = match settings.pruner {
            Pruner::None if settings.method.collapses => error_based::collapse(&growth.grow()?),
            Pruner::None => growth.grow()?,
            Pruner::ErrorBased(confidence) => {
                let collapsed = error_based::collapse(&growth.grow()?);
                error_based::prune(&growth, &collapsed, confidence)?
            }
            Pruner::Priced(alpha) => cost_complexity::prune(growth.grow()?, alpha),
            Pruner::Tuned => {
                let tuned = tuning::grow_tuned(&growth)?;
                (training.estimate, training.estimate_method) = (tuned.estimate, tuned.method);
                tuned.nodes
            }
        };
        if settings.method.threshold == Placement::TrainingValue {
            lower_thresholds(&mut nodes, data, rows);
        }
        let tested = Nodes::used_features([&nodes], data.schema.features.len());
        data.check_stray_words(&tested, job)?;
        source.warn_of_identifiers(data, &tested, settings, job);
        Ok(Trained { nodes, training: Training { class_weights, ..training } })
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
        let (column, mut largest) = (data.column(feature), vec![f64::NEG_INFINITY; thresholds.len() + 1]);
        for &row in &rows.positions {
            if let Cell::Number(number) = column.cell(row as usize) {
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

impl Settings {
    /// What a tree records of these settings.
    pub(crate) fn training(&self) -> Training {
        Training {
            algorithm: self.preset.name().into(),
            criterion: self.criterion.name().into(),
            method: Some(self.method),
            ..Default::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::scramble;
    use crate::{Algorithm, Task};

    const N_ROWS: u32 = 300;

    /// The tree that `rows` grow on a noisy table, as its splits and sizes.
    fn grown(options: &Options, takes_shortcuts: bool, rows: &Rows) -> Vec<String> {
        let column = |part: u64, limit: u64| {
            Column::values(format!("x{part}"), (0..N_ROWS).map(|row| (scramble(0, part, row.into()) % limit) as f64))
        };
        let table = Table::new((1..8).map(|part| column(part, 3 * part * part))).unwrap();
        let target = column(0, if options.task == Some(Task::Regression) { 1000 } else { 2 });
        let settings = Settings { takes_shortcuts, ..options.resolve().unwrap() };
        let nodes = with_trainer(&table, &target, options, &settings, 1, &Job::new(), |trainer| trainer.train(rows))
            .unwrap()
            .nodes;
        let describe =
            |node| format!("{:?} {}", nodes.split(node).map(|split| (split.feature, split.test)), nodes.rows(node));
        (0..nodes.len()).map(describe).collect()
    }

    #[test]
    fn shortcuts_change_no_tree() {
        let rows = Rows { positions: (0..N_ROWS).collect(), sizes: Vec::new() };
        for task in [Task::Classification, Task::Regression] {
            let options = Options::new(Algorithm::Cart).task(task);
            assert_eq!(grown(&options, true, &rows), grown(&options, false, &rows));
        }
    }

    #[test]
    fn a_row_listed_twice_counts_as_two() {
        let repeated = Rows { positions: (0..N_ROWS).map(|row| row / 2 * 2).collect(), sizes: Vec::new() };
        let doubled = Rows { positions: (0..N_ROWS).step_by(2).collect(), sizes: vec![2.0; N_ROWS as usize / 2] };
        let regression = Options::new(Algorithm::Cart).task(Task::Regression);
        for options in [Options::new(Algorithm::Id3), Options::new(Algorithm::Cart), regression] {
            assert_eq!(grown(&options, true, &repeated), grown(&options, true, &doubled));
        }
    }
}
