//! When two pieces of text are the same to a reader.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// `text` without outer spaces, or the invisible characters that exports leave there.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}'))
}

/// `text` trimmed, with accents composed and no-break spaces plain: neither shows on a screen.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    let text = trim(text);
    if text.is_ascii() || (is_nfc(text) && !text.contains('\u{a0}')) {
        return text.into();
    }
    text.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect()
}

/// The plain form of a full-width character, or of a typographic quote, dash or space.
pub(crate) fn plain(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - 0xfee0) as u8),
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '‐'..='—' | '−' => '-',
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}

fn lowered(text: &str) -> String {
    clean(text).chars().map(plain).flat_map(char::to_lowercase).collect()
}

/// What is left of a category without its case, its spacing and a full stop after a word.
pub(crate) fn category_key(text: &str) -> String {
    let key = lowered(text).split_whitespace().collect::<Vec<_>>().join(" ");
    key.strip_suffix('.').filter(|word| word.ends_with(char::is_alphabetic)).map(String::from).unwrap_or(key)
}

/// A column's name, cleaned, without the codes that coloured it in a terminal.
pub(crate) fn clean_name(text: &str) -> String {
    let mut parts = text.split('\x1b');
    let mut name = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let after_digits = part.strip_prefix('[').map(|code| code.trim_start_matches(|c| matches!(c, '0'..='9' | ';')));
        name.extend(after_digits.and_then(|rest| rest.strip_prefix('m')).map_or(["\x1b", part], |rest| ["", rest]));
    }
    clean(&name).into_owned()
}

/// What is left of a column's name without its case, spaces and underscores.
pub(crate) fn name_key(text: &str) -> String {
    lowered(&clean_name(text)).replace([' ', '_'], "")
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    [("false", false), ("true", true)]
        .into_iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word))
        .map(|(_, flag)| flag)
}
