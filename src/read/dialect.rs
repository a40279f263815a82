//! How delimited text sets its cells apart and quotes them.

use memchr::memchr;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces and tabs.
    pub(super) delimiter: u8,
    pub(super) quote: u8,
}

impl Dialect {
    pub(super) fn is_spaced(self) -> bool {
        self.delimiter == b' '
    }

    /// Whether `byte` ends a cell that is not in quotes.
    pub(super) fn is_separator(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || (byte == b'\t' && self.is_spaced())
    }

    /// Whether `bytes`, which lead away from a quote, reach the edge of the cell past spaces alone.
    pub(super) fn is_edge<'b>(self, mut bytes: impl Iterator<Item = &'b u8>) -> bool {
        bytes.find(|&&byte| byte != b' ' || self.is_spaced()).is_none_or(|&byte| self.is_separator(byte))
    }

    /// The position of the quote that closes the one at `open`.
    pub(super) fn closing_quote(self, bytes: &[u8], open: usize) -> Option<usize> {
        // A single quote may also be an apostrophe, or be escaped as Weka does it.
        let is_text = |at: usize| {
            let n_backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
            n_backslashes % 2 == 1 || !(bytes.get(at + 1) == Some(&b'\'') || self.is_edge(bytes[at + 1..].iter()))
        };
        let mut next = open + 1;
        loop {
            next += memchr(self.quote, &bytes[next..])?;
            if self.quote == b'\'' && is_text(next) {
                next += 1;
            } else if bytes.get(next + 1) == Some(&self.quote) {
                next += 2;
            } else {
                return Some(next);
            }
        }
    }

    /// Adds the text between two quotes to `out`, without its escapes.
    pub(super) fn unescape(self, text: &str, out: &mut String) {
        let (quote, mut chars) = (char::from(self.quote), text.chars().peekable());
        while let Some(c) = chars.next() {
            let escaped = match c {
                '\\' if quote == '\'' => chars.next_if(|next| "'\"\\%".contains(*next)),
                _ => chars.next_if(|&next| c == quote && next == quote),
            };
            out.push(escaped.unwrap_or(c));
        }
    }
}
