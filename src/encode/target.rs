//! The target, checked and encoded.

use arrow_buffer::NullBuffer;

use super::categories::{Categorized, Codes, categorize};
use super::typing::{Reading, Spelling, check_classes, is_marker};
use crate::table::Declared;
use crate::{Column, Error, Job, Result, Scale, Value};

/// Beyond this, squares and their sums would overflow.
pub(super) const MAX_MAGNITUDE: f64 = 1e100;

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) enum Target {
    Classes(Codes),
    Values(#[serde(with = "crate::table::packed")] Vec<f64>),
}

impl Target {
    /// The class of `row`; 0 for a value.
    #[inline]
    pub(crate) fn class(&self, row: usize) -> usize {
        if let Self::Classes(codes) = self { codes.get(row) } else { 0 }
    }

    /// The value of `row`; 0 for a class.
    #[inline]
    pub(crate) fn value(&self, row: usize) -> f64 {
        if let Self::Values(values) = self { values[row] } else { 0.0 }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Classes(codes) => codes.len(),
            Self::Values(values) => values.len(),
        }
    }
}

/// Marks the rows that have a label, unless all do.
pub(crate) fn labelled_rows(target: &Column<'_>, is_regression: bool) -> Result<Option<NullBuffer>> {
    target.check_usable()?;
    if !is_regression || target.scale().is_some() {
        return Ok(target.known());
    }
    let is_known = |label: Value<'_>| !label.is_missing() && !matches!(&label, Value::Text(text) if is_marker(text));
    Ok(Some(NullBuffer::from_iter(target.iter().map(is_known))).filter(|known| known.null_count() > 0))
}

/// Warns that `n_unlabelled` of `n_rows` rows are passed over, or fails if that is all of them.
pub(crate) fn report_unlabelled(target: &str, n_unlabelled: usize, n_rows: usize, job: &Job<'_>) -> Result<()> {
    match n_unlabelled {
        0 => {}
        _ if n_unlabelled == n_rows => return Err(Error::column(target, "every label is missing; check the column")),
        1 => job.warn(format!("column {target:?}: 1 row has no label, and is passed over")),
        _ => job.warn(format!("column {target:?}: {n_unlabelled} rows have no label, and are passed over")),
    }
    Ok(())
}

/// Encodes labels. Missing ones have the code after the last class's.
pub(crate) fn labels(target: &Column<'_>, job: &Job<'_>) -> Result<Categorized> {
    let mut labels = categorize(target, job)?;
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

/// Whether labels given with no task could be amounts: numbers, or text that is not declared as such.
pub(crate) fn may_be_amounts(target: &Column<'_>) -> bool {
    target.scale().map_or(target.declared() == Declared::Nothing, |scale| scale == Scale::Number)
}

/// Fails if there are too many classes or, where they `may_be_amounts`, if they look like amounts.
/// `rows` gives the rows of each class.
pub(crate) fn check_labels(
    target: &str,
    classes: &[Value<'_>],
    may_be_amounts: bool,
    rows: impl FnOnce() -> Vec<f64>,
) -> Result<()> {
    let are_numbers = classes.iter().all(|class| matches!(class.ordered(), Some((Scale::Number, _))));
    if may_be_amounts
        && !are_numbers
        && Spelling::of(classes)
            .reading(target, classes.len() as f64)
            .is_some_and(|reading| reading != Reading::IsoDate)
    {
        let problem = "the target is amounts held as text; pass task=\"regression\", or task=\"classification\" if these are labels";
        return Err(Error::column(target, problem));
    }
    // Two whole numbers are always classes, so their rows need no counting.
    let rows = (may_be_amounts && are_numbers).then(|| if classes.len() > 2 { rows() } else { Vec::new() });
    check_classes(target, classes, rows.as_deref())
}

/// Reads a regression target. Rows that `present` drops get 0.
pub(crate) fn values(target: &Column<'_>, present: Option<&NullBuffer>) -> Result<Vec<f64>> {
    let mut values = vec![0.0; target.len()];
    target.read_ordered(0, &mut values);
    let are_numbers = target.scale() == Some(Scale::Number);
    let is_comma =
        |label: Value<'_>| Reading::DecimalPoint.read(&label).is_none() && Reading::DecimalComma.read(&label).is_some();
    let reading =
        if !are_numbers && target.iter().any(is_comma) { Reading::DecimalComma } else { Reading::DecimalPoint };
    for (row, value) in
        values.iter_mut().enumerate().filter(|(_, value)| !are_numbers || value.is_nan() || value.abs() > MAX_MAGNITUDE)
    {
        let number = match target.get(row) {
            _ if present.is_some_and(|present| present.is_null(row)) => Some(0.0),
            Value::Bool(flag) => Some(f64::from(u8::from(flag))),
            other => reading.read(&other).filter(|number| number.abs() <= MAX_MAGNITUDE),
        };
        *value = number.ok_or_else(|| {
            let problem = format!(
                "regression needs finite numbers up to {MAX_MAGNITUDE:e}, not {}; correct or drop the row",
                target.get(row).quoted()
            );
            Error::cell(target.name(), row, problem)
        })?;
    }
    Ok(values)
}
