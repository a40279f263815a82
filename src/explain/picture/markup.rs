//! Builds markup. A picture is mostly small whole numbers, which `format!` writes slowly.

use super::palette::Colour;
use super::text::Line;
use crate::Result;

/// Markup under construction. Text from users must enter through [`Markup::escaped`].
pub(super) struct Markup(String);

/// What may be written as it is: numbers, colours, and text that is part of this program.
pub(super) trait Piece {
    fn write_to(self, out: &mut Markup);
}

impl Piece for &'static str {
    #[inline]
    fn write_to(self, out: &mut Markup) {
        out.0.push_str(self);
    }
}

impl Piece for i32 {
    #[inline]
    fn write_to(self, out: &mut Markup) {
        let (mut digits, mut rest, mut start) = ([b'-'; 11], self.unsigned_abs(), 11);
        while start == digits.len() || rest > 0 {
            start -= 1;
            (digits[start], rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        digits[start - usize::from(self < 0)..].iter().for_each(|&digit| out.0.push(char::from(digit & 127)));
    }
}

impl Piece for Colour {
    fn write_to(self, out: &mut Markup) {
        out.0.push('#');
        out.0.extend(self.digits());
    }
}

/// Appends literals and `{expressions}`, each a [`Piece`], to a [`Markup`].
macro_rules! emit {
    (@ $out:ident, {$piece:expr}) => { $crate::explain::picture::markup::Piece::write_to($piece, $out) };
    (@ $out:ident, $piece:literal) => { emit!(@ $out, {$piece}) };
    ($out:ident, $($piece:tt)+) => {{ $(emit!(@ $out, $piece);)+ }};
}
pub(super) use emit;

impl Markup {
    /// What `write` appends to an empty text with room for about `n_nodes` cards.
    pub(super) fn build(n_nodes: usize, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let mut markup = Self(String::with_capacity(n_nodes * 1400));
        write(&mut markup)?;
        Ok(markup.0)
    }

    /// Appends any text as the content of an element.
    pub(super) fn escaped(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '<' => self.0.push_str("&lt;"),
                '>' => self.0.push_str("&gt;"),
                '&' => self.0.push_str("&amp;"),
                // With these spelled out, a picture of ASCII data is ASCII, and safe in any encoding.
                '≤' => self.0.push_str("&#8804;"),
                '…' => self.0.push_str("&#8230;"),
                _ => self.0.push(c),
            }
        }
    }

    /// Appends a line that starts at `x`, on the baseline `y`.
    pub(super) fn text(&mut self, line: &Line, x: i32, y: i32) {
        self.text_element(line, x, y, "");
    }

    /// Appends a line that is centred on 0, on the baseline `y`.
    pub(super) fn centred(&mut self, line: &Line, y: i32) {
        self.text_element(line, 0, y, r#" text-anchor="middle""#);
    }

    fn text_element(&mut self, line: &Line, x: i32, y: i32, anchor: &'static str) {
        let out = self;
        emit!(out, r#"<text x=""# {x} r#"" y=""# {y} r#"""# {anchor});
        // In a wider font than the one measured, a long line would outgrow the card's padding.
        if line.width > 40 && line.text.is_ascii() {
            emit!(out, r#" textLength=""# {line.width} r#"" lengthAdjust="spacingAndGlyphs""#);
        }
        emit!(out, ">");
        out.escaped(&line.text);
        emit!(out, "</text>");
    }
}
