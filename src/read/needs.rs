//! Finds the cleaning that a column needed, by comparing its cells as written with their values.

use std::collections::BTreeSet;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;

use super::DateOrder;
use super::conventions::Conventions;
use crate::table::text::TextRules;
use crate::table::text::numbers::has_leading_zero;
use crate::table::text::spelling::{clean, plain, trim};
use crate::table::text::times::{has_zone, parse_time};
use crate::{Scale, Value};

type Pair = (String, String);

fn pair(old: impl Into<String>, new: impl Into<String>) -> Pair {
    (old.into(), new.into())
}

/// All rules for a column, if it has any: those `of_texts`, or else those of plain numbers. A marker
/// that the caller gave holds for every column, and one of the usual ones only where it was found.
pub(super) fn of_column(
    of_texts: Option<TextRules>,
    marker_counts: &[usize],
    conventions: &Conventions,
    given_markers: &[String],
) -> Option<Arc<TextRules>> {
    let mut written = of_texts.unwrap_or_else(|| {
        let found = conventions.markers.iter().zip(marker_counts).filter(|(_, count)| **count > 0);
        let mut written =
            TextRules { markers: found.map(|(marker, _)| marker.clone()).collect(), ..TextRules::default() };
        written.cleaning.replace.extend((conventions.decimal_mark() == Some(b',')).then(|| pair(",", ".")));
        written
    });
    written.markers.extend(given_markers.iter().map(|marker| trim(marker).into()));
    (written.is_zoned || !written.markers.is_empty() || !written.cleaning.is_empty()).then(|| written.into())
}

/// The rules that turn each of a column's distinct texts into its value. An ordered column has a
/// `reading`: its scale, and whether it has decimal commas or its days first.
pub(crate) fn of_texts(raw: &[Value<'_>], values: &[Value<'_>], reading: Option<(Scale, bool)>) -> TextRules {
    let (mut written, mut outer, mut known) = (TextRules::default(), BTreeSet::new(), Vec::new());
    for (raw, value) in raw.iter().zip(values) {
        let Value::Text(text) = raw else { continue };
        let inner = if raw == value { text } else { trim(text) };
        if let Some((before, after)) = text.split_once(inner).filter(|_| inner.len() < text.len()) {
            outer.extend(before.chars().chain(after.chars()));
        }
        if value.is_missing() { written.markers.push(inner.into()) } else { known.push((inner, value)) }
    }
    // Every parser of numbers passes over plain spaces.
    let is_number = matches!(reading, Some((Scale::Number, _)));
    written.cleaning.trim = outer.into_iter().filter(|c| !(is_number && c.is_ascii_whitespace())).collect();
    let texts = || known.iter().map(|&(text, _)| text);
    written.is_zoned = matches!(reading, Some((Scale::Timestamp, _))) && texts().any(has_zone);
    let cleaning = &mut written.cleaning;
    match reading {
        Some((Scale::Number, has_decimal_comma)) => {
            cleaning.replace = number_pairs(texts(), has_decimal_comma);
            cleaning.trailing_minus = texts().any(ends_with_minus);
        }
        Some((scale, day_first)) if !texts().all(|text| is_iso(scale, text)) => {
            cleaning.replace.extend(texts().any(|text| text.contains('\u{a0}')).then(|| pair("\u{a0}", " ")));
            cleaning.any_time_form = true;
            let may_have_order = |text: &&str| {
                matches!(text.as_bytes(), [_, b'/' | b'-', b'0'..=b'9', ..] | [_, _, b'/' | b'-', b'0'..=b'9', ..])
            };
            let differs = |text: &str| parse_time(scale, text, false) != parse_time(scale, text, true);
            let has_order = texts().filter(may_have_order).any(|text| differs(&clean(text)));
            cleaning.date_order = has_order.then_some(if day_first { DateOrder::Dmy } else { DateOrder::Mdy });
        }
        Some(_) => {}
        None => {
            let changed = || {
                known.iter().filter_map(|&(text, value)| match value {
                    Value::Text(category) if category != text => Some((text, category)),
                    _ => None,
                })
            };
            cleaning.replace = composing_pairs(changed().map(|(text, _)| text));
            cleaning.fold = changed().any(|(text, category)| clean(text) != *category);
            if cleaning.fold {
                cleaning.replace.extend(folding_pairs(texts()));
            }
            cleaning.padded = texts().any(|text| has_leading_zero(text) && text.parse::<i128>().is_ok());
        }
    }
    written
}

fn ends_with_minus(text: &str) -> bool {
    let last = text.chars().rev().map(plain).find(|c| c.is_ascii_digit() || *c == '-');
    last == Some('-') && text.chars().any(|c| plain(c).is_ascii_digit())
}

/// Whether text has the one shape that every language and database reads. Its value is known to be valid.
fn is_iso(scale: Scale, text: &str) -> bool {
    fn after<'t>(text: &'t str, shape: &str) -> Option<&'t str> {
        let (head, rest) = text.split_at_checked(shape.len())?;
        let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
        head.bytes().zip(shape.bytes()).all(fits).then_some(rest)
    }
    let after_clock =
        |text| Some(after(text, "00:00")?.trim_start_matches(|c: char| c.is_ascii_digit() || ":.".contains(c)));
    let is_zone =
        |zone: &str| ["", "Z"].contains(&zone) || [after(zone, "+00:00"), after(zone, "-00:00")].contains(&Some(""));
    match scale {
        Scale::Timestamp => after(text, "0000-00-00").is_some_and(|rest| {
            rest.is_empty() || rest.strip_prefix(['T', ' ']).and_then(after_clock).is_some_and(is_zone)
        }),
        Scale::Time => after_clock(text) == Some(""),
        _ => scale.parse(text).is_some(),
    }
}

/// What takes numbers as a spreadsheet shows them to numbers as a program writes them.
fn number_pairs<'t>(texts: impl Iterator<Item = &'t str>, has_decimal_comma: bool) -> Vec<Pair> {
    let (mut marks, mut words) = (BTreeSet::new(), BTreeSet::new());
    for text in texts {
        marks.extend(text.chars().filter(|c| !c.is_ascii_alphanumeric()));
        words.extend(text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.starts_with(['i', 'I'])));
    }
    let has_infinity = marks.remove(&'∞') || !words.is_empty();
    let new = |mark: char| match plain(mark) {
        '.' if has_decimal_comma => String::new(),
        ',' if has_decimal_comma => ".".into(),
        '(' => "-".into(),
        '%' => "e-2".into(),
        kept if kept.is_ascii_alphanumeric() || "+-.".contains(kept) => kept.into(),
        _ => String::new(),
    };
    let mut pairs: Vec<Pair> =
        marks.into_iter().map(|mark| pair(mark, new(mark))).filter(|(old, new)| old != new).collect();
    // Points between thousands go before a comma becomes one.
    pairs.sort_by_key(|(_, new)| !new.is_empty());
    // By way of the sign, since one word for infinity is part of another.
    let mut words = Vec::from_iter(words);
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    pairs.extend(words.into_iter().map(|word| pair(word, "∞")));
    pairs.extend(has_infinity.then(|| pair("∞", "Infinity")));
    pairs
}

/// Each letter with loose accents and its composed form, longest first, and the no-break space.
fn composing_pairs<'t>(texts: impl Iterator<Item = &'t str>) -> Vec<Pair> {
    let mut letters: BTreeSet<String> = BTreeSet::new();
    for text in texts.filter(|text| !text.is_ascii()) {
        let mut letter = String::new();
        for character in text.chars() {
            // Korean syllables compose from parts that are no accents.
            let joins = || letter.chars().chain([character]).nfc().count() <= letter.nfc().count();
            if canonical_combining_class(character) == 0 && !joins() {
                letters.insert(std::mem::take(&mut letter));
            }
            letter.push(character);
        }
        letters.insert(letter);
    }
    let composed = |letter: String| pair(&letter, letter.nfc().collect::<String>().replace('\u{a0}', " "));
    let mut pairs: Vec<Pair> = letters.into_iter().map(composed).filter(|(old, new)| old != new).collect();
    pairs.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    pairs
}

/// The plain lower case of each character but A to Z, and what makes each run of spaces one.
fn folding_pairs<'t>(texts: impl Iterator<Item = &'t str>) -> Vec<Pair> {
    let (mut characters, mut longest_run) = (BTreeSet::new(), 1_usize);
    for text in texts.map(clean) {
        characters.extend(text.chars().filter(|c| !c.is_ascii_alphabetic()));
        longest_run =
            text.split(|c: char| !c.is_whitespace()).map(|run| run.chars().count()).fold(longest_run, usize::max);
    }
    let lowered = |character: char| pair(character, plain(character).to_lowercase().to_string());
    let halvings = longest_run.next_power_of_two().ilog2() as usize;
    let pairs = characters.into_iter().map(lowered).filter(|(old, new)| old != new);
    pairs.chain(std::iter::repeat_n(pair("  ", " "), halvings)).collect()
}
