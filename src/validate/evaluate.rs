//! Compares a tree's predictions with the truth.

use crate::encode::{Codes, check_rows, labels, values};
use crate::limits::MAX_CLASSES;
use crate::tree::Nodes;
use crate::{Column, Error, Job, Result, Scorer, Table, Tree, Unseen, Value};

/// The true labels or values of some rows, matched to a tree's classes.
pub(crate) enum Truth {
    Labels {
        codes: Codes,
        /// For each code, its position among the tree's classes followed by `strangers`.
        positions: Vec<u32>,
        /// Labels that the tree never saw.
        strangers: Vec<Value<'static>>,
    },
    Values(Vec<f64>),
}

impl Truth {
    pub(crate) fn new(tree: &Tree, target: &Column<'_>, job: &Job<'_>) -> Result<Self> {
        let Some(classes) = &tree.schema.classes else { return Ok(Self::Values(values(target, None)?)) };
        let (found, mut strangers) = (labels(target, None, job)?, Vec::new());
        let position = |label: &Value<'static>| {
            classes.find_label(label).unwrap_or_else(|| {
                strangers.push(label.clone());
                (tree.n_outputs() + strangers.len() - 1) as u32
            })
        };
        let positions = found.values.iter().map(position).collect();
        if strangers.len() > MAX_CLASSES {
            return Err(Error::column(
                target.name(),
                format!("{} of its labels are not classes of the tree; check the column", strangers.len()),
            ));
        }
        Ok(Self::Labels { codes: found.codes, positions, strangers })
    }

    /// Fails if no label is a class of the tree. Every node would then be equally wrong.
    pub(crate) fn check_some_known(&self, target: &Column<'_>) -> Result<()> {
        match self {
            Self::Labels { positions, strangers, .. } if positions.len() == strangers.len() => {
                let example = strangers[0].quoted();
                let problem =
                    format!("none of its labels, such as {example}, is a class of the tree; check the column");
                Err(Error::column(target.name(), problem))
            }
            _ => Ok(()),
        }
    }

    /// What a node predicts, in the form that [`Truth::loss`] takes: a class's position, or a value.
    pub(crate) fn prediction_at(&self, nodes: &Nodes, node: usize) -> f64 {
        if matches!(self, Self::Values(_)) { nodes.estimate(node)[0] } else { nodes.class(node) as f64 }
    }

    /// A number that two rows share only if they have the same label or value.
    #[inline]
    pub(crate) fn key(&self, row: usize) -> u64 {
        match self {
            Self::Labels { codes, .. } => codes.get(row) as u64,
            Self::Values(values) => values[row].to_bits(),
        }
    }

    /// 1 for a wrong label and 0 for a right one, or the squared error.
    #[inline]
    pub(crate) fn loss(&self, row: usize, prediction: f64) -> f64 {
        match self {
            Self::Labels { codes, positions, .. } => {
                f64::from(u8::from(f64::from(positions[codes.get(row)]) != prediction))
            }
            Self::Values(values) => (values[row] - prediction) * (values[row] - prediction),
        }
    }
}

/// How well a tree does on some rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Evaluation {
    /// For a classification tree.
    Labels {
        /// The tree's classes, then any true labels that it never saw.
        labels: Vec<Value<'static>>,
        /// The number of rows for each true label (row by row) and predicted label.
        confusion: Vec<u64>,
        /// The share of wrong labels.
        error: f64,
    },
    /// For a regression tree.
    Values {
        /// The root mean squared error.
        rmse: f64,
        /// The mean absolute error.
        mae: f64,
        /// The share of the variance that is explained; NaN if the true values are all equal.
        r2: f64,
    },
}

impl Tree {
    /// Scores the rows of `table` against `target`.
    pub fn evaluate(&self, table: &Table<'_>, target: &Column<'_>, job: &Job<'_>) -> Result<(Evaluation, Unseen)> {
        check_rows(table, target)?;
        let (scorer, n_rows) = (Scorer::new(self, table)?, table.n_rows());
        job.run(n_rows, || match Truth::new(self, target, job)? {
            Truth::Labels { codes, positions, strangers } => {
                let mut predicted = vec![0; n_rows];
                let unseen = scorer.labels_into(&Vec::from_iter(0..self.n_outputs() as u16), &mut predicted, job)?;
                let labels = [self.classes().unwrap_or_default(), &strangers].concat();
                let mut confusion = vec![0; labels.len() * labels.len()];
                for (row, &class) in predicted.iter().enumerate() {
                    confusion[positions[codes.get(row)] as usize * labels.len() + usize::from(class)] += 1;
                }
                let wrong = n_rows as u64 - confusion.iter().step_by(labels.len() + 1).sum::<u64>();
                Ok((Evaluation::Labels { labels, confusion, error: wrong as f64 / n_rows as f64 }, unseen))
            }
            Truth::Values(values) => {
                let mut predicted = vec![0.0; n_rows];
                let unseen = scorer.outputs_into(&mut predicted, job)?;
                let mean = |term: &dyn Fn(f64, f64) -> f64| {
                    values.iter().zip(&predicted).map(|(&y, &p)| term(y, p)).sum::<f64>() / n_rows as f64
                };
                let (center, mse) = (values[0] + mean(&|y, _| y - values[0]), mean(&|y, p| (y - p) * (y - p)));
                let variance = mean(&|y, _| (y - center) * (y - center));
                let r2 = if variance > 0.0 { 1.0 - mse / variance } else { f64::NAN };
                Ok((Evaluation::Values { rmse: mse.sqrt(), mae: mean(&|y, p| (y - p).abs()), r2 }, unseen))
            }
        })
    }
}
