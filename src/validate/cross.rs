//! Cross-validation and learning curves. All their trees share one encoding of the table.

use crate::encode::{Folds, Rows};
use crate::fit::{Trainer, with_trainer};
use crate::grow::Growth;
use crate::prune::held_back;
use crate::random::Random;
use crate::tree::Nodes;
use crate::{Column, Error, Job, Options, Result, Table, job};

/// How rows are divided into folds.
#[derive(Clone, Copy, Debug)]
pub enum Partition<'p> {
    /// This many folds, shuffled by the options' seed, with each class spread evenly. They respect the
    /// options' `counts`, `groups`, `order_by` and `repeats`.
    Shuffled(usize),
    /// Each row's fold number.
    Given(&'p [i64]),
}

/// One fold of a cross-validation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fold {
    /// The number of rows trained on.
    pub n_train: u64,
    /// The number of rows held back.
    pub n_test: u64,
    /// The share of those that were labelled wrongly, or their root mean squared error.
    pub error: f64,
    /// The number of leaves in the fold's tree.
    pub n_leaves: usize,
}

/// One size on a learning curve, with errors as means over the folds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurvePoint {
    /// The number of rows trained on.
    pub n_train: u64,
    /// The error on those rows.
    pub train_error: f64,
    /// The error on the rows held back.
    pub test_error: f64,
}

impl Partition<'_> {
    fn folds<'r>(self, trainer: &Trainer<'r>, rows: &'r Rows) -> Result<Folds<'r>> {
        let (data, refuse) = (trainer.data, |problem: String| Err(Error::Options(problem)));
        let folds = match self {
            Self::Shuffled(0 | 1) => return refuse("cross-validation needs at least 2 folds".into()),
            Self::Shuffled(k) => Folds::deal(data, rows, k, trainer.settings.seed),
            Self::Given(numbers) if numbers.len() == data.encoded.n_rows => Folds::given(data, rows, numbers),
            Self::Given(numbers) => {
                return refuse(format!(
                    "folds has {} numbers for {} rows; give one for each row",
                    numbers.len(),
                    data.encoded.n_rows
                ));
            }
        };
        match (self, folds.len()) {
            (Self::Shuffled(k), len) if len < k && folds.are_forward() => {
                refuse(format!("{k} folds need {} distinct times, and there are {}; lower k", k + 1, len + 1))
            }
            (Self::Shuffled(k), len) if len < k => {
                let units = if data.links.are_groups { "groups" } else { "rows" };
                let hint = if data.weights.are_whole && data.weights.are_uneven() {
                    ", or give the weights as counts="
                } else {
                    ""
                };
                refuse(format!("{k} folds need as many {units}, and there are {len}; lower k{hint}"))
            }
            (_, 0 | 1) => refuse("cross-validation needs at least 2 folds".into()),
            _ => Ok(folds),
        }
    }
}

/// The share of wrong labels among `rows`, or the root mean squared error, by sample weight.
fn error_on(trainer: &Trainer<'_>, nodes: &Nodes, rows: &Rows) -> Result<f64> {
    let Trainer { data, settings, job, .. } = *trainer;
    let growth = Growth { data, settings, rows, class_factors: &[], job };
    let losses = held_back::map_outputs(&growth, nodes, |row, output| (output.error(row), row.weight()))?;
    let (loss, weight) = losses.into_iter().fold((0.0, 0.0), |sum, row| (sum.0 + row.0, sum.1 + row.1));
    Ok(growth.statistics().mean_error(loss, weight))
}

/// Maps `items` side by side on small tables. On large ones each tree uses all threads already,
/// and growing several at once would only add memory.
fn map_trees<I: Send, T: Send>(
    trainer: &Trainer<'_>,
    items: impl Iterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if trainer.data.encoded.n_rows < 100_000 { job::try_map(items, work) } else { items.map(work).collect() }
}

/// Trains on all folds but one, and tests on that one, for each fold in turn.
pub fn cross_validate(
    table: &Table<'_>,
    target: &Column<'_>,
    options: &Options,
    partition: Partition<'_>,
    job: &Job<'_>,
) -> Result<Vec<Fold>> {
    with_trainer(table, target, options, &options.resolve()?, 5, job, |trainer| {
        let rows = Rows::all(trainer.data);
        let folds = partition.folds(trainer, &rows)?;
        trainer.expect(&rows, folds.len() as f64 - 1.0);
        map_trees(trainer, 0..folds.len(), |fold| {
            let [train, test] = folds.split(fold);
            let nodes = trainer.train(&train)?.nodes;
            let [n_train, n_test] = [&train, &test].map(|rows| rows.size(trainer.data) as u64);
            Ok(Fold { n_train, n_test, error: error_on(trainer, &nodes, &test)?, n_leaves: nodes.n_leaves() })
        })
    })
}

/// The first `size` rows, copies counted, in the order `order`.
fn first_rows(trainer: &Trainer<'_>, rows: &Rows, order: &[u32], size: u64) -> Rows {
    let mut sizes: Vec<f64> = rows.iter(trainer.data).map(|(_, size, _)| size).collect();
    let mut left = size as f64;
    for &index in order {
        sizes[index as usize] = sizes[index as usize].min(left);
        left -= sizes[index as usize];
    }
    let (positions, sizes) = rows.positions.iter().zip(sizes).filter(|&(_, size)| size > 0.0).unzip();
    Rows { positions, sizes: if trainer.data.weights.have_sizes() { sizes } else { Vec::new() } }
}

/// Cross-validates trees grown on nested random samples of each fold's training rows. `sizes`
/// turns the largest possible sample's size into those wanted.
pub fn learning_curve(
    table: &Table<'_>,
    target: &Column<'_>,
    options: &Options,
    partition: Partition<'_>,
    sizes: impl FnOnce(u64) -> Vec<u64> + Send,
    job: &Job<'_>,
) -> Result<Vec<CurvePoint>> {
    with_trainer(table, target, options, &options.resolve()?, 25, job, |trainer| {
        let rows = Rows::all(trainer.data);
        let folds = partition.folds(trainer, &rows)?;
        let largest = (0..folds.len()).map(|fold| folds.split(fold)[0].size(trainer.data) as u64).min().unwrap_or(0);
        let mut sizes = sizes(largest);
        sizes.sort_unstable();
        sizes.dedup();
        if sizes.is_empty() || sizes.iter().any(|size| !(1..=largest).contains(size)) {
            return Err(Error::Options(format!(
                "each size must be from 1 to {largest}, the rows that a fold leaves for training"
            )));
        }
        trainer.expect(&rows, (folds.len() as u64 * sizes.iter().sum::<u64>()) as f64 / rows.size(trainer.data));
        let errors = map_trees(trainer, 0..folds.len(), |fold| {
            let [train, test] = folds.split(fold);
            let order =
                Random::new(trainer.settings.seed.wrapping_add(1 + fold as u64)).shuffled(train.positions.len());
            map_trees(trainer, sizes.iter(), |&size| {
                let sample = first_rows(trainer, &train, &order, size);
                let nodes = trainer.train(&sample)?.nodes;
                Ok([error_on(trainer, &nodes, &sample)?, error_on(trainer, &nodes, &test)?])
            })
        })?;
        let mean =
            |point: usize, side: usize| errors.iter().map(|fold| fold[point][side]).sum::<f64>() / errors.len() as f64;
        Ok(sizes
            .iter()
            .enumerate()
            .map(|(point, &n_train)| CurvePoint { n_train, train_error: mean(point, 0), test_error: mean(point, 1) })
            .collect())
    })
}
