//! Notices a column that came out as categories but was likely meant as numbers or dates.

use super::{Distinct, Typing};
use crate::Scale;
use crate::read::conventions::parse;
use crate::read::quoted;
use crate::table::text::numbers::{has_leading_zero, parse_number};

/// With more distinct numbers than this, a column is unlikely to be meant as categories.
const MANY_NUMBERS: usize = 10;

/// A cell that shows the doubt, what is wrong with it, and the remedy.
type Doubt<'d> = (&'d str, String, &'static str);

/// A few cells that have no value on `scale`, or cells that no one reading fits.
fn stray<'d>(texts: impl Iterator<Item = (&'d str, usize)> + Clone, scale: Scale, swapped: bool) -> Option<Doubt<'d>> {
    let noun = if scale == Scale::Number { "number" } else { "date" };
    let (n_texts, n_rows) = texts.clone().fold((0, 0), |(texts, rows), (_, count)| (texts + 1, rows + count));
    let strays = texts.clone().filter(|(text, _)| [false, true].iter().all(|&way| parse(scale, text, way).is_none()));
    let Some((first, _)) = strays.clone().next() else {
        let are_codes = scale == Scale::Number && texts.clone().any(|(text, _)| has_leading_zero(text));
        let (odd, _) = texts.clone().find(|(text, _)| !are_codes && parse(scale, text, swapped).is_none())?;
        return Some((odd, format!("is written unlike other {noun}s in the file"), "write them all alike"));
    };
    let (mut n_strays, mut n_stray_rows) = (0, 0);
    let are_few = strays.clone().all(|(_, count)| {
        (n_strays, n_stray_rows) = (n_strays + 1, n_stray_rows + count);
        n_stray_rows * 10 <= n_rows
    });
    // Among a handful of numbers, a word that is not rare, such as "more", is one more category.
    let are_slips = n_texts - n_strays > MANY_NUMBERS || n_stray_rows <= (n_rows / 100).max(1);
    // A spreadsheet writes a failed formula as #DIV/0! or the like.
    let are_failures = || strays.clone().all(|(text, _)| text.starts_with('#') && text.ends_with(['!', '?']));
    ((are_few && are_slips) || are_failures())
        .then(|| (first, format!("is not a {noun}, as most other cells are"), "correct it, list it in missing_values="))
}

/// One unit after many different numbers.
fn shared_unit<'d>(mut texts: impl Iterator<Item = &'d str> + Clone) -> Option<Doubt<'d>> {
    let unit = |text: &'d str| {
        let (number, unit) = text.split_at(text.rfind(|c: char| c.is_ascii_digit())? + 1);
        parse_number(number, false).or_else(|| parse_number(number, true)).map(|_| unit)
    };
    texts.clone().nth(MANY_NUMBERS)?;
    let first = texts.next()?;
    let shared = unit(first).filter(|unit| !unit.is_empty())?;
    texts.all(|text| unit(text) == Some(shared)).then(|| (first, "has a unit beside its number".into(), "take it out"))
}

impl Typing<'_> {
    /// A warning, if the column may not be meant as categories.
    pub(super) fn doubt(&self, distinct: &Distinct<'_>) -> Option<String> {
        let texts = self.ordered_texts(distinct);
        let on = |scale| stray(texts.clone(), scale, self.conventions.choice(scale).settled().unwrap_or(false));
        let doubt = on(Scale::Number).or_else(|| on(Scale::Timestamp));
        doubt.or_else(|| shared_unit(texts.map(|(text, _)| text))).map(|(text, problem, remedy)| {
            let (line, text) = (self.line_of(distinct, text), quoted(text));
            format!(
                "line {line}: {text} {problem}, so the column is read as categories; \
                 {remedy}, or name the column in categorical="
            )
        })
    }
}
