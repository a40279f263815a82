//! Names as messages and printed trees show them.

use std::borrow::Cow;

/// Whether `text` holds something that would break a line or hide in it.
pub(crate) fn is_unprintable(text: &str) -> bool {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.is_empty() || text.trim() != text || text.contains(hidden)
}

pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c != ' ' && is_unprintable(c.encode_utf8(&mut [0; 4])) => quoted.extend(c.escape_default()),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// A name or a label on one line.
pub(crate) fn show_name(text: &str) -> Cow<'_, str> {
    if is_unprintable(text) { quote(text).into() } else { text.into() }
}
