//! Refuses a quantity that has become categories, as one `?` among its cells makes it.

use crate::read::numbers::{has_leading_zero, parse_number};
use crate::{Column, Error, Result, Value};

/// With fewer distinct values than this, categories serve as well as thresholds.
const MIN_VALUES: usize = 20;

/// The number that a cell is or spells. `007` is a code.
fn number(value: &Value<'_>) -> Option<f64> {
    let spelled = match value {
        Value::Int(_) | Value::Float(_) => value.as_ref(),
        Value::Text(text) if !has_leading_zero(text.trim()) => {
            parse_number(text.trim(), false).or_else(|| parse_number(text.trim(), true))?
        }
        _ => return None,
    };
    spelled.ordered().map(|(_, number)| number)
}

/// Fails if nine in ten of a text column's distinct `values` are numbers that are clearly no codes.
/// As categories they would match no new row, and as an identifier they would be left out.
pub(super) fn check_not_quantity(column: &Column<'_>, values: &[Value<'_>], is_identifier: bool) -> Result<()> {
    let sample = || values.iter().step_by(values.len().div_ceil(1000).max(1));
    if values.len() < MIN_VALUES || sample().filter_map(number).count() * 10 < sample().count() * 9 {
        return Ok(());
    }
    let is_word = |value: &Value<'_>| matches!(value, Value::Text(text) if !text.bytes().any(|b| b.is_ascii_digit()));
    let has_fractions = sample().filter_map(number).any(|number| number.fract() != 0.0);
    let is_quantity = match is_identifier {
        true => has_fractions || values.iter().any(|value| is_word(value) || value.ordered().is_some()),
        // Codes such as 250.1 come with others such as V57.
        false => has_fractions && values.iter().all(|value| is_word(value) || number(value).is_some()),
    };
    if !is_quantity {
        return Ok(());
    }
    let texts = || column.iter().enumerate().filter(|(_, cell)| matches!(cell, Value::Text(_)));
    let (row, problem) = match (texts().find(|(_, cell)| number(cell).is_none()), texts().next()) {
        (Some((row, cell)), _) => (
            row,
            format!(
                "{} is not a number, as most other cells are; correct it, or use None for a missing value",
                cell.quoted()
            ),
        ),
        (None, Some((row, cell))) => (row, format!("{} is a number held as text; convert the column", cell.quoted())),
        (None, None) => return Ok(()),
    };
    Err(Error::cell(column.name(), row, format!("{problem}, or name the column in categorical= or ignore=")))
}
