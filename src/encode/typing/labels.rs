//! Judges the labels: whether numbers are classes, and whether a column gives them away.

use serde::{Deserialize, Serialize};

use super::names;
use crate::encode::{Codes, EncodedColumn};
use crate::limits::MAX_CLASSES;
use crate::{Column, Error, Job, Result, Value};

/// The most class codes that are taken as such when they count from 0 or 1, and when they do not.
const MAX_COUNTED_CODES: usize = 100;
const MAX_OTHER_CODES: usize = 12;
/// Shifts are looked for up to this many rows away, in this many rows.
const MAX_SHIFT: usize = 1000;
const SHIFT_ROWS: usize = 4000;

/// Whether rows per value rise to one peak and fall away, as those of a count do.
fn is_one_peak(rows: &[f64]) -> bool {
    let peak = rows.iter().copied().fold(0.0, f64::max);
    let travel: f64 = rows.windows(2).map(|pair| (pair[0] - pair[1]).abs()).sum();
    travel < 3.0 * peak && rows[rows.len() - 1] < peak / 10.0
}

/// Whether sorted, distinct whole `numbers`, with `rows` rows each, look like codes for classes.
fn are_class_codes(name: &str, numbers: &[f64], rows: &[f64]) -> bool {
    let &[low, _, .., high] = numbers else { return true };
    let n_classes = numbers.len() as f64;
    if numbers.len() > MAX_OTHER_CODES {
        let count_up = low.abs() <= 1.0 && high - low < 2.0 * n_classes && numbers.len() <= MAX_COUNTED_CODES;
        return count_up && !names::is_amount(name) && !is_one_peak(rows);
    }
    let size = high.max(-low);
    let are_repeated = rows.iter().sum::<f64>() >= 3.0 * n_classes && !names::is_amount(name);
    size <= 20.0 || (are_repeated && (size < 1000.0 || high - low < 2.0 * n_classes))
}

/// Fails if there are too many classes, or if they are numbers that look like amounts. `rows` gives
/// the rows of each class, and is `None` unless the labels are numbers and no task was named.
pub(crate) fn check_classes(target: &str, classes: &[Value<'_>], rows: Option<&[f64]>) -> Result<()> {
    let numbers: Vec<f64> = classes.iter().filter_map(Value::ordered).map(|(_, number)| number).collect();
    let sign = match (rows, numbers.iter().find(|number| number.fract() != 0.0)) {
        (Some(_), Some(&number)) => Some(format!("the fractional value {}", Value::Float(number))),
        (Some(rows), None) if numbers.len() > 2 && !are_class_codes(target, &numbers, rows) => Some(format!(
            "{} distinct numbers from {} to {}, which look like amounts",
            numbers.len(),
            classes[0],
            classes[classes.len() - 1]
        )),
        _ => None,
    };
    let problem = match sign {
        Some(sign) => {
            format!("the target has {sign}; pass task=\"regression\", or task=\"classification\" if these are labels")
        }
        None if classes.len() > MAX_CLASSES => format!(
            "the target has {} classes, and the limit is {MAX_CLASSES}; merge rare ones, or check the column",
            classes.len()
        ),
        None => return Ok(()),
    };
    Err(Error::column(target, problem))
}

/// Whether a cell is the label, with true and false as 1 and 0.
fn is_same(cell: Value<'_>, label: Value<'_>) -> bool {
    let plain = |value| if let Value::Bool(flag) = value { Value::Int(flag.into()) } else { value };
    plain(cell) == plain(label)
}

/// Whether the column equals the labels wherever there is one.
pub(crate) fn are_equal(column: &Column<'_>, labels: &Column<'_>) -> bool {
    column.iter().zip(labels.iter()).all(|(cell, label)| label.is_missing() || is_same(cell, label))
}

/// Whether the labels are the column's cells from some rows earlier or later, as in a forecast.
pub(crate) fn is_shift(column: &Column<'_>, labels: &Column<'_>) -> bool {
    let n_rows = labels.len().min(SHIFT_ROWS);
    let misses = |shift: isize| {
        let differs = move |&row: &usize| {
            let source = row.checked_add_signed(shift).filter(|&source| source < column.len());
            source.is_some_and(|source| !labels.get(row).is_missing() && !is_same(column.get(source), labels.get(row)))
        };
        (0..n_rows).filter(differs)
    };
    // Where values seldom change, any shift matches most rows. The true one does far better than none.
    let allowed = misses(0).count() / 5;
    let shifts = (1..=MAX_SHIFT.min(n_rows / 4) as isize).flat_map(|shift| [shift, -shift]);
    allowed > 0 && shifts.into_iter().any(|shift| misses(shift).nth(allowed).is_none())
}

/// The class that goes with each value of a column, for as long as each has only one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pairing(Option<Vec<Option<u32>>>);

impl Pairing {
    pub(crate) fn of(candidate: &EncodedColumn<'_>, labels: &Codes, n_classes: usize, rows: &[u32]) -> Self {
        let is_exact = candidate.bins.as_ref().is_none_or(|bins| bins.are_exact());
        if n_classes < 2 || candidate.n_known != n_classes || !is_exact {
            return Self(None);
        }
        let mut classes = vec![None; n_classes + 1];
        let is_paired = rows.iter().map(|&row| row as usize).all(|row| {
            let (code, class) = (candidate.codes.get(row), labels.get(row) as u32);
            code < n_classes && *classes[code].get_or_insert(class) == class
        });
        Self(is_paired.then_some(classes))
    }

    /// Adds the pairing of other rows.
    pub(crate) fn merge(&mut self, other: &Self) {
        let agree = |(ours, theirs): (&Option<u32>, &Option<u32>)| match (ours, theirs) {
            (Some(ours), Some(theirs)) if ours != theirs => None,
            _ => Some(ours.or(*theirs)),
        };
        let both = self.0.as_ref().zip(other.0.as_ref());
        self.0 = both.and_then(|(ours, theirs)| ours.iter().zip(theirs).map(agree).collect());
    }

    pub(crate) fn is_one_to_one(&self) -> bool {
        self.0.is_some()
    }
}

/// Warns of a column that may be the labels in another form, or their one true cause.
pub(crate) fn warn_of_pairing(name: &str, job: &Job<'_>) {
    job.warn(format!(
        "the values of column {name:?} pair off one to one with the labels; \
         if it is the labels in another form, name it in ignore="
    ));
}
