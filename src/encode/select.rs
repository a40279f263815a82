//! Which columns of a table are features, and how each is to be read.

use hashbrown::{HashMap, HashSet};

use crate::{Column, Error, Options, Result, Table};

/// Text is an identifier when this share of at least [`MIN_IDENTIFIER_VALUES`] values is distinct.
const IDENTIFIER_SHARE: f64 = 0.95;
const MIN_IDENTIFIER_VALUES: f64 = 20.0;
/// Under `id3`, whole numbers with this many distinct values or fewer are categories.
const MAX_IMPLIED_CATEGORIES: usize = 3;

/// Whether `column` is the target again: it has the target's name and its values.
fn is_target(column: &Column<'_>, target: &Column<'_>) -> bool {
    column.name() == target.name() && column.has_same_cells(target)
}

/// The features in training order, each with whether it was declared categorical.
pub(crate) fn select<'t>(
    table: &'t Table<'t>,
    target: &Column<'_>,
    options: &Options,
) -> Result<Vec<(&'t Column<'t>, bool)>> {
    let columns = table.columns();
    let is_named = options.features.is_some() || options.ignore.is_some() || options.categorical.is_some();
    let by_name: HashMap<&str, usize> = columns.iter().map(Column::name).zip(0..).filter(|_| is_named).collect();
    let find = |names: &Option<Vec<String>>| {
        let find_one = |name: &String| by_name.get(name.as_str()).copied().ok_or_else(|| table.no_such_column(name));
        names.iter().flatten().map(find_one).collect::<Result<Vec<usize>>>()
    };
    let ignored: HashSet<usize> = find(&options.ignore)?.into_iter().collect();
    let categorical: HashSet<usize> = find(&options.categorical)?.into_iter().collect();
    let target_position = columns.iter().position(|column| is_target(column, target));
    let mut chosen = find(&options.features)?;
    let mut listed = HashSet::new();
    for &position in &chosen {
        if Some(position) == target_position {
            return Err(Error::column(
                target.name(),
                "it is the target, so it cannot be a feature; take it out of `features`",
            ));
        }
        if !listed.insert(position) {
            return Err(Error::column(columns[position].name(), "`features` names it twice; name it once"));
        }
    }
    if options.features.is_none() {
        chosen.extend((0..columns.len()).filter(|&position| Some(position) != target_position));
    } else if !table.is_named() {
        // An array is matched by position, so its features keep the array's order.
        chosen.sort_unstable();
    }
    chosen.retain(|position| !ignored.contains(position));
    Ok(chosen.into_iter().map(|position| (&columns[position], categorical.contains(&position))).collect())
}

/// Whether these distinct numbers are few and whole enough to be categories under `id3`.
pub(crate) fn are_few_whole_numbers(distinct: &[f64]) -> bool {
    // Large integers are left to the check that float64 tells them apart.
    distinct.len() <= MAX_IMPLIED_CATEGORIES
        && distinct.iter().all(|number| number.fract() == 0.0 && number.abs() < 9e15)
}

/// Whether a numeric column holds only a few distinct whole numbers.
pub(super) fn has_few_whole_numbers(column: &Column<'_>) -> bool {
    let (mut seen, mut buffer) = (Vec::new(), [0.0; 64]);
    (0..column.len()).step_by(buffer.len()).all(|start| {
        let numbers = &mut buffer[..(column.len() - start).min(64)];
        column.read_ordered(start, numbers);
        numbers.iter().all(|&number| {
            number.is_nan() || seen.iter().fold(false, |found, &other| found | (other == number)) || {
                seen.push(number);
                are_few_whole_numbers(&seen)
            }
        })
    })
}

/// Whether text with this many distinct values, over `n_known` rows, identifies rows.
pub(crate) fn is_identifier(n_distinct: f64, n_known: impl FnOnce() -> f64) -> bool {
    n_distinct >= IDENTIFIER_SHARE * MIN_IDENTIFIER_VALUES && {
        let n_known = n_known();
        n_known >= MIN_IDENTIFIER_VALUES && n_distinct >= IDENTIFIER_SHARE * n_known
    }
}
