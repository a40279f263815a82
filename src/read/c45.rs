//! C4.5's files: rows in `.data` or `.test`, and their columns in the `.names` beside them.
//!
//! Many `.names` files are prose. One is used only if it reads as declarations that fit the rows.

use std::path::Path;

use super::Input;
use super::delimited::{Delimited, c45_content, without_c45_marks};
use super::dialect::Dialect;
use super::header::Header;
use super::hints::Hints;
use super::sample::Sample;
use super::text::Text;
use crate::Result;
use crate::table::text::spelling::{clean, name_key};

const MAX_NAMES_BYTES: usize = 1 << 24;
const DIALECT: Dialect = Dialect { delimiter: b',', quote: b'"' };

fn declare(kind: &str) -> Option<Hints> {
    match kind.trim() {
        "continuous" => Some(Hints::numbers()),
        "ignore" | "label" => Some(Hints::aside()),
        "date" | "time" | "timestamp" => Some(Hints::default()),
        kind if kind.starts_with("discrete") => Some(Hints::categories()),
        list if list.contains(',') || !list.contains(' ') => Some(Hints::listed()),
        _ => None,
    }
}

/// The columns that the text of a `.names` file declares.
fn parse_names(text: &str) -> Option<Vec<(String, Hints)>> {
    let (mut classes, mut attributes) = (String::new(), Vec::<(&str, String)>::new());
    for line in text.lines().map(c45_content) {
        match line.split_once(':').filter(|(before, _)| !before.ends_with('\\')) {
            Some((name, kind)) => attributes.push((name.trim(), kind.into())),
            None => attributes.last_mut().map_or(&mut classes, |(_, kind)| kind).push_str(line),
        }
    }
    // C5.0 may name an attribute in place of the classes, and derives those marked := from others.
    let names_target = attributes.iter().any(|(name, _)| *name == classes.trim());
    let stored = attributes.iter().filter(|(_, kind)| !kind.starts_with('='));
    let mut columns: Vec<_> =
        stored.map(|(name, kind)| Some((clean(name).into_owned(), declare(kind)?))).collect::<Option<_>>()?;
    if !names_target {
        let is_taken = columns.iter().any(|(name, _)| name == "class");
        let declared = declare(&classes).filter(|_| !classes.trim().is_empty())?;
        columns.push((if is_taken { "target" } else { "class" }.into(), declared));
    }
    Some(columns)
}

fn read_names(data: &Path, encoding: Option<&str>) -> Option<Vec<(String, Hints)>> {
    let data = if data.extension()? == "gz" { data.with_extension("") } else { data.into() };
    let extension = data.extension()?.to_str()?;
    ["data", "test", "cases"].iter().find(|known| extension.eq_ignore_ascii_case(known))?;
    ["names", "NAMES", "c45-names"].iter().find_map(|extension| {
        let mut input = Input::path(data.with_extension(extension));
        input.size.filter(|&size| size <= MAX_NAMES_BYTES)?;
        let mut text = Text::open(&mut input, encoding).ok()?;
        parse_names(&text.next_block(|_, _| Ok(0)).ok()??.text)
    })
}

/// The header of the rows in `text`, if a `.names` file lies beside `input` and fits them.
pub(super) fn header(input: &Input, text: &mut Text, encoding: Option<&str>) -> Result<Option<Header>> {
    let Some(columns) = input.is_path().then(|| read_names(&input.name, encoding)).flatten() else { return Ok(None) };
    let (names, declared): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    let Ok(sample) = Sample::new(&without_c45_marks(&text.sample()?), DIALECT) else { return Ok(None) };
    let has_own_names = |&row| sample.cells(row).zip(&names).take(2).all(|(a, b)| name_key(a) == name_key(b));
    if sample.width != names.len() || sample.rows.first().is_some_and(has_own_names) {
        return Ok(None);
    }
    let layout = Delimited { dialect: DIALECT, width: names.len(), padded_widths: [0; 2], is_c45: true };
    Ok(Some(Header { layout, names, declared, n_titles: 0, units_line: None }))
}
