//! Compares a tree's predictions with the truth.

use arrow_buffer::NullBuffer;

use crate::encode::{Codes, check_rows, labelled_rows, labels, report_unlabelled, values};
use crate::limits::MAX_CLASSES;
use crate::tree::{Categories, Nodes, TargetKind};
use crate::{Column, Error, Job, Model, Result, Scorer, Table, Unseen, Value};

/// The true labels or values of some rows, matched to a tree's classes.
pub(super) struct Truth {
    known: Known,
    /// The rows that have a label, unless all do.
    labelled: Option<NullBuffer>,
}

enum Known {
    Labels {
        codes: Codes,
        /// For each code, its position among the tree's classes followed by `strangers`.
        positions: Vec<u32>,
        /// Labels that the tree never saw.
        strangers: Vec<Value<'static>>,
    },
    Values(Vec<f64>),
}

/// Matches labels to `classes`. If most rows have another label, those are not the tree's mistakes but
/// the wrong column or another spelling.
fn match_labels(classes: &Categories, target: &Column<'_>, job: &Job<'_>) -> Result<Known> {
    let (found, mut strangers, n_classes) = (labels(target, job)?, Vec::new(), classes.values().len());
    let position = |label: &Value<'static>| {
        classes.find_label(label).unwrap_or_else(|| {
            strangers.push(label.clone());
            (n_classes + strangers.len() - 1) as u32
        })
    };
    let positions: Vec<u32> = found.values.iter().map(position).collect();
    if let Some(example) = strangers.first() {
        let of_rows = (0..target.len()).filter_map(|row| positions.get(found.codes.get(row)));
        let (n_strange, n_rows) =
            (of_rows.clone().filter(|&&position| position as usize >= n_classes).count(), of_rows.count());
        let shown: Vec<String> = classes.values().iter().take(5).map(Value::quoted).collect();
        let problem = format!(
            "{n_strange} of its {n_rows} labels, such as {}, are not classes of the tree ({}{})",
            example.quoted(),
            shown.join(", "),
            if n_classes > shown.len() { ", ..." } else { "" }
        );
        if 2 * n_strange > n_rows || strangers.len() > MAX_CLASSES {
            return Err(Error::column(target.name(), problem + "; check the column"));
        }
        job.warn(format!("column {:?}: {problem}, and count as mistakes", target.name()));
    }
    Ok(Known::Labels { codes: found.codes, positions, strangers })
}

impl Truth {
    pub(super) fn new(model: &Model, target: &Column<'_>, job: &Job<'_>) -> Result<Self> {
        let labelled = labelled_rows(target, matches!(model.target(), TargetKind::Number))?;
        report_unlabelled(target.name(), labelled.as_ref().map_or(0, NullBuffer::null_count), target.len(), job)?;
        let known = match model.target() {
            TargetKind::Classes(classes) => match_labels(classes, target, job)?,
            TargetKind::Number => Known::Values(values(target, labelled.as_ref())?),
        };
        Ok(Self { known, labelled })
    }

    #[inline]
    pub(super) fn has_label(&self, row: usize) -> bool {
        self.labelled.as_ref().is_none_or(|labelled| labelled.is_valid(row))
    }

    /// What a node predicts, in the form that [`Truth::loss`] takes: a class's position, or a value.
    pub(super) fn prediction_at(&self, nodes: &Nodes, node: usize) -> f64 {
        if matches!(self.known, Known::Values(_)) { nodes.estimate(node)[0] } else { nodes.class(node) as f64 }
    }

    /// A number that two rows share only if they have the same label or value.
    #[inline]
    pub(super) fn key(&self, row: usize) -> u64 {
        match &self.known {
            Known::Labels { codes, .. } => codes.get(row) as u64,
            Known::Values(values) => values[row].to_bits(),
        }
    }

    /// 1 for a wrong label and 0 for a right one, or the squared error.
    #[inline]
    pub(super) fn loss(&self, row: usize, prediction: f64) -> f64 {
        match &self.known {
            Known::Labels { codes, positions, .. } => {
                f64::from(u8::from(f64::from(positions[codes.get(row)]) != prediction))
            }
            Known::Values(values) => (values[row] - prediction) * (values[row] - prediction),
        }
    }
}

/// How well a tree does on some rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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

impl Model {
    /// Scores the rows of `table` against `target`. Rows with no label are passed over.
    pub fn evaluate(&self, table: &Table<'_>, target: &Column<'_>, job: &Job<'_>) -> Result<(Evaluation, Unseen)> {
        check_rows(table, target)?;
        let (scorer, n_rows) = (Scorer::new(self, table)?, table.n_rows());
        job.run(n_rows, || {
            let truth = Truth::new(self, target, job)?;
            let rows = || (0..n_rows).filter(|&row| truth.has_label(row));
            let n_labelled = n_rows - truth.labelled.as_ref().map_or(0, NullBuffer::null_count);
            match &truth.known {
                Known::Labels { codes, positions, strangers } => {
                    let mut predicted = vec![0; n_rows];
                    let unseen =
                        scorer.labels_into(&Vec::from_iter(0..self.n_outputs() as u16), &mut predicted, job)?;
                    let labels = [self.classes().unwrap_or_default(), strangers].concat();
                    let mut confusion = vec![0; labels.len() * labels.len()];
                    for row in rows() {
                        confusion[positions[codes.get(row)] as usize * labels.len() + usize::from(predicted[row])] += 1;
                    }
                    let wrong = n_labelled as u64 - confusion.iter().step_by(labels.len() + 1).sum::<u64>();
                    Ok((Evaluation::Labels { labels, confusion, error: wrong as f64 / n_labelled as f64 }, unseen))
                }
                Known::Values(values) => {
                    let mut predicted = vec![0.0; n_rows];
                    let unseen = scorer.outputs_into(&mut predicted, job)?;
                    let mean = |term: &dyn Fn(f64, f64) -> f64| {
                        rows().map(|row| term(values[row], predicted[row])).sum::<f64>() / n_labelled as f64
                    };
                    let first = rows().next().map_or(0.0, |row| values[row]);
                    let (center, mse) = (first + mean(&|y, _| y - first), mean(&|y, p| (y - p) * (y - p)));
                    let variance = mean(&|y, _| (y - center) * (y - center));
                    let r2 = if variance > 0.0 { 1.0 - mse / variance } else { f64::NAN };
                    Ok((Evaluation::Values { rmse: mse.sqrt(), mae: mean(&|y, p| (y - p).abs()), r2 }, unseen))
                }
            }
        })
    }
}
