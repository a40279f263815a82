//! Cross-validation and learning curves. All their trees share one encoding of the table.

use std::convert::Infallible;

use super::folds::{Folds, shuffled};
use crate::encode::Target;
use crate::fit::{Trainer, with_trainer};
use crate::grow::Rows;
use crate::tree::{Nodes, Route, most_probable};
use crate::{Column, Error, Job, Options, Result, Table, job};

/// Rows scored in one task.
const SCORED_ROWS: usize = 1 << 13;

/// How rows are divided into folds.
#[derive(Clone, Copy, Debug)]
pub enum Partition<'p> {
    /// This many folds, shuffled by the options' seed, with each class spread evenly.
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
    fn folds<'r>(self, trainer: &Trainer<'_>, rows: &'r Rows) -> Result<Folds<'r>> {
        let (folds, wanted) = match self {
            Self::Shuffled(k) => (Folds::deal(trainer.data, rows, k, trainer.rules.seed), k),
            Self::Given(numbers) if numbers.len() == trainer.data.n_rows => (Folds::given(rows, numbers), 2),
            Self::Given(numbers) => {
                return Err(Error::Options(format!(
                    "folds has {} numbers for {} rows; give one for each row",
                    numbers.len(),
                    trainer.data.n_rows
                )));
            }
        };
        match folds.len() {
            len if len < wanted && matches!(self, Self::Shuffled(_)) => {
                Err(Error::Options(format!("{wanted} folds need as many rows, and there are {len}; lower k")))
            }
            0 | 1 => Err(Error::Options("cross-validation needs at least 2 folds".into())),
            _ => Ok(folds),
        }
    }
}

/// The share of wrong labels among `rows`, or the root mean squared error, by sample weight.
fn error_on(trainer: &Trainer<'_>, nodes: &Nodes, rows: &Rows) -> Result<f64> {
    let (data, n_rows) = (trainer.data, rows.positions.len());
    let sums = job::try_map((0..n_rows).step_by(SCORED_ROWS), |first| {
        let (mut output, mut loss, mut total) = (vec![0.0; data.schema.n_outputs()], 0.0, 0.0);
        for (row, _, weight) in rows.iter(data).skip(first).take(SCORED_ROWS) {
            trainer.job.check()?;
            output.fill(0.0);
            let cell = |feature: usize| Ok::<_, Infallible>(data.candidate(feature).cell(row));
            let Ok(()) = nodes.walk(0, trainer.rules.missing, cell, |node, share, route| {
                if route == Route::Stop {
                    nodes.add_output(node, share, &mut output);
                }
            });
            total += weight;
            loss += weight
                * match &data.target {
                    Target::Classes(codes) => {
                        f64::from(u8::from(most_probable(output.iter().copied()) != codes.get(row)))
                    }
                    Target::Values(values) => (output[0] - values[row]) * (output[0] - values[row]),
                };
        }
        Ok((loss, total))
    })?;
    let (loss, total) = sums.into_iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
    Ok(if trainer.rules.is_regression { (loss / total).sqrt() } else { loss / total })
}

/// Maps `items` side by side on small tables. On large ones each tree uses all threads already,
/// and growing several at once would only add memory.
fn map_trees<I: Send, T: Send>(
    trainer: &Trainer<'_>,
    items: impl Iterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if trainer.data.n_rows < 100_000 { job::try_map(items, work) } else { items.map(work).collect() }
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
    Rows { positions, sizes: if trainer.data.weights.are_copies { sizes } else { Vec::new() } }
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
            let order = shuffled(train.positions.len(), trainer.rules.seed.wrapping_add(1 + fold as u64));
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
