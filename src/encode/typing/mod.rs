//! What a column is, judged by its name and its cells. Tables in memory, files and clusters all
//! gather the same few facts, and the rules here are the only ones that read them.

mod identifiers;
mod labels;
mod names;
mod order;
mod text;

pub(crate) use self::identifiers::{Profile, leave_out_identifiers, warn_of_identifiers};
pub(crate) use self::labels::{Pairing, are_equal, check_classes, is_shift, warn_of_pairing};
pub(crate) use self::names::is_id;
pub(crate) use self::order::Levels;
pub(crate) use self::text::{Reading, Spelling, is_marker};

/// Under `id3`, whole numbers with this many distinct values or fewer are categories.
const MAX_IMPLIED_CATEGORIES: usize = 3;

/// Whether these distinct numbers are few and whole enough to be categories under `id3`.
pub(crate) fn are_few_whole_numbers(distinct: &[f64]) -> bool {
    // Large integers are left to the check that float64 tells them apart.
    distinct.len() <= MAX_IMPLIED_CATEGORIES
        && distinct.iter().all(|number| number.fract() == 0.0 && number.abs() < 9e15)
}

/// Whether a numeric column holds only a few distinct whole numbers.
pub(super) fn has_few_whole_numbers(column: &crate::Column<'_>) -> bool {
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
