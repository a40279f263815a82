//! The target and the weights, checked and encoded.

use arrow_buffer::NullBuffer;

use super::categories::{Categorized, Codes, categorize};
use crate::limits::MAX_CLASSES;
use crate::{ClassWeight, Column, Error, Job, Result, Scale, Value};

/// A numeric target with more distinct values than this is more likely a quantity than a label.
const MAX_IMPLIED_CLASSES: usize = 100;
/// Beyond this, squares and their sums would overflow.
const MAX_MAGNITUDE: f64 = 1e100;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) enum Target {
    Classes(Codes),
    Values(#[serde(with = "crate::cluster::packed")] Vec<f64>),
}

impl Target {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Classes(codes) => codes.len(),
            Self::Values(values) => values.len(),
        }
    }
}

fn missing_label(target: &Column<'_>, row: usize) -> Error {
    Error::cell(target.name(), row, "the label is missing; drop such rows or fill them in")
}

/// Fails on the first missing label among the rows that `present` keeps.
fn check_complete(target: &Column<'_>, present: Option<&NullBuffer>) -> Result<()> {
    let mut labels = target.iter().enumerate();
    let missing =
        labels.find(|(row, label)| label.is_missing() && present.is_none_or(|present| present.is_valid(*row)));
    missing.map_or(Ok(()), |(row, _)| Err(missing_label(target, row)))
}

/// Encodes labels, none of which may be missing in the rows that `present` keeps.
pub(crate) fn labels(target: &Column<'_>, present: Option<&NullBuffer>, job: &Job<'_>) -> Result<Categorized> {
    let mut labels = categorize(target, job)?;
    if labels.has_missing {
        check_complete(target, present)?;
    }
    // Labels that mix integers and floats are floats, as in any typed container.
    if labels.values.iter().all(|label| matches!(label, Value::Int(_) | Value::Float(_)))
        && labels.values.iter().any(|label| matches!(label, Value::Float(_)))
    {
        let floats: Vec<_> =
            labels.values.iter().filter_map(Value::ordered).map(|(_, x)| Value::Float(x + 0.0)).collect();
        if floats == labels.values {
            labels.values = floats;
        }
    }
    Ok(labels)
}

/// Fails if there are too many classes or if, being numbers with no task given, they look like a quantity.
pub(crate) fn check_classes(target: &str, classes: &[Value<'_>], is_implied: bool) -> Result<()> {
    let is_fractional = |label: &&Value<'_>| matches!(label, Value::Float(number) if number.fract() != 0.0);
    let sign = match classes.iter().find(is_fractional) {
        _ if !is_implied => None,
        Some(label) => Some(format!("the fractional value {label}")),
        None => (classes.len() > MAX_IMPLIED_CLASSES).then(|| format!("{} distinct numbers", classes.len())),
    };
    let problem = match sign {
        Some(sign) => {
            format!("the target has {sign}; pass task=\"regression\", or task=\"classification\" if these are labels")
        }
        None if classes.len() > MAX_CLASSES => {
            format!(
                "the target has {} classes, and the limit is {MAX_CLASSES}; merge rare ones, or check the column",
                classes.len()
            )
        }
        None => return Ok(()),
    };
    Err(Error::column(target, problem))
}

/// Reads a regression target. Rows that `present` drops get any value.
pub(crate) fn values(target: &Column<'_>, present: Option<&NullBuffer>) -> Result<Vec<f64>> {
    target.check_usable()?;
    let mut values = vec![0.0; target.len()];
    target.read_ordered(0, &mut values);
    let are_numbers = target.scale() == Some(Scale::Number);
    for (row, value) in values.iter_mut().enumerate() {
        if (are_numbers && value.abs() <= MAX_MAGNITUDE) || present.is_some_and(|present| present.is_null(row)) {
            continue;
        }
        *value = match target.get(row) {
            Value::Missing => return Err(missing_label(target, row)),
            Value::Bool(flag) => f64::from(u8::from(flag)),
            Value::Int(_) | Value::Float(_) if value.abs() <= MAX_MAGNITUDE => *value,
            other => {
                let problem = format!(
                    "regression needs finite numbers up to {MAX_MAGNITUDE:e}, not {}; correct or drop the row",
                    other.quoted()
                );
                return Err(Error::cell(target.name(), row, problem));
            }
        };
    }
    Ok(values)
}

/// How much each row counts.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Weights {
    /// Empty if every row counts once. A row of weight 0 is absent.
    #[serde(with = "crate::cluster::packed")]
    pub(crate) of_rows: Vec<f64>,
    /// Whether row weights are whole numbers, which count as copies in size limits.
    pub(crate) are_copies: bool,
}

impl Weights {
    /// Checks the weights, and leaves their scale alone.
    pub(crate) fn as_given(given: Option<&[f64]>, n_rows: usize) -> Result<Self> {
        let Some(given) = given else { return Ok(Self::default()) };
        if given.len() != n_rows {
            return Err(Error::Data(format!(
                "there are {} weights for {n_rows} rows; give one for each row",
                given.len()
            )));
        }
        if let Some(row) = given.iter().position(|weight| !(0.0..=MAX_MAGNITUDE).contains(weight)) {
            let problem = format!("a weight must be a finite number of at least 0, not {}", given[row]);
            return Err(Error::cell("sample_weight", row, problem));
        }
        if given.iter().all(|&weight| weight == 1.0) {
            return Ok(Self::default());
        }
        // Counts beyond 2^53 are no longer exact, so such weights can only be relative.
        let are_copies = given.iter().sum::<f64>() < 9e15 && given.iter().all(|&weight| weight == weight as i64 as f64);
        Ok(Self { of_rows: given.into(), are_copies })
    }

    /// Checks the weights of a whole table, and rescales relative ones to a mean of 1.
    pub(crate) fn new(given: Option<&[f64]>, n_rows: usize) -> Result<Self> {
        let mut weights = Self::as_given(given, n_rows)?;
        let n_present = weights.of_rows.iter().filter(|&&weight| weight > 0.0).count();
        if n_present == 0 && !weights.of_rows.is_empty() {
            return Err(Error::Data("every sample weight is zero, so there are no rows to learn from".into()));
        }
        if !weights.are_copies {
            let mean = weights.of_rows.iter().sum::<f64>() / n_present as f64;
            weights.of_rows.iter_mut().for_each(|weight| *weight /= mean);
        }
        Ok(weights)
    }

    /// Marks the rows that have some weight, unless all do.
    pub(crate) fn present(&self) -> Option<NullBuffer> {
        self.of_rows.contains(&0.0).then(|| self.of_rows.iter().map(|&weight| weight > 0.0).collect())
    }

    /// Whether every row counts once or not at all.
    pub(crate) fn are_all_or_nothing(&self) -> bool {
        self.of_rows.iter().all(|&weight| weight == 0.0 || weight == 1.0)
    }

    /// The sample weight of `row`.
    #[inline]
    pub(crate) fn of_row(&self, row: usize) -> f64 {
        self.of_rows.get(row).copied().unwrap_or(1.0)
    }

    /// The number of rows that `row` counts as in size limits.
    #[inline]
    pub(crate) fn copies(&self, row: usize) -> f64 {
        if self.are_copies { self.of_rows[row] } else { f64::from(u8::from(self.of_row(row) > 0.0)) }
    }
}

/// The factor for each class, scaled to keep the sum of `totals`, the weight of each class.
pub(crate) fn class_factors(wanted: &ClassWeight, classes: &crate::Categories, totals: &[f64]) -> Result<Vec<f64>> {
    let mut factors = vec![1.0; totals.len()];
    match wanted {
        ClassWeight::Balanced => factors
            .iter_mut()
            .zip(totals)
            .for_each(|(factor, &total)| *factor = if total > 0.0 { 1.0 / total } else { 0.0 }),
        ClassWeight::Given(given) => {
            for (label, factor) in given {
                if !(0.0..=MAX_MAGNITUDE).contains(factor) {
                    return Err(Error::Options(format!(
                        "class_weight for {} must be a finite number of at least 0",
                        label.quoted()
                    )));
                }
                // A subset of the rows may lack a class, but a stray name beside a class that
                // has none is a slip.
                match classes.find(label) {
                    Some(class) => factors[class as usize] = *factor,
                    None if given.iter().filter_map(|(label, _)| classes.find(label)).count() == totals.len() => {}
                    None => {
                        return Err(Error::Options(format!(
                            "class_weight names {}, which is not a label; check its spelling and type",
                            label.quoted()
                        )));
                    }
                }
            }
        }
    }
    let weighted: f64 = factors.iter().zip(totals).map(|(factor, total)| factor * total).sum();
    if weighted == 0.0 {
        return Err(Error::Options("class_weight is zero for every class; give some class a weight".into()));
    }
    let scale = totals.iter().sum::<f64>() / weighted;
    Ok(factors.into_iter().map(|factor| factor * scale).collect())
}
