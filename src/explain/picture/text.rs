//! Measures and wraps text without a font at hand, and writes numbers for people.

use unicode_width::UnicodeWidthChar;

/// The widths of the characters from space to `~` in Helvetica and Arial, in thousandths of an em.
const REGULAR: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
    556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
    722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
    556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
    260, 334, 584,
];
const BOLD: [u16; 95] = [
    278, 333, 474, 556, 556, 889, 722, 238, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
    556, 556, 556, 333, 333, 584, 584, 584, 611, 975, 722, 722, 722, 722, 667, 611, 778, 722, 278, 556, 722, 611, 833,
    722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 333, 278, 333, 584, 556, 333, 556, 611, 556, 611,
    556, 333, 611, 611, 278, 278, 556, 278, 889, 611, 611, 611, 611, 389, 556, 333, 611, 556, 778, 556, 556, 500, 389,
    280, 389, 584,
];

/// A size in pixels, and a weight.
#[derive(Clone, Copy)]
pub(super) struct Font {
    pub(super) size: i32,
    pub(super) is_bold: bool,
}

/// One line of text, and its width in pixels.
#[derive(Clone)]
pub(super) struct Line {
    pub(super) text: String,
    pub(super) width: i32,
}

impl Font {
    /// In thousandths of a pixel. Outside the tables it errs on the wide side.
    fn advance(self, c: char) -> i32 {
        let table = if self.is_bold { &BOLD } else { &REGULAR };
        let thousandths = match c {
            ' '..='~' => table[c as usize - 32],
            '≤' | '“' | '”' => 550,
            '\u{e0}'..='\u{17f}' if c.is_lowercase() => 680,
            _ => [0, if c.is_lowercase() { 850 } else { 1050 }, 1300][c.width().unwrap_or(1).min(2)],
        };
        i32::from(thousandths) * self.size
    }

    pub(super) fn line(self, text: String) -> Line {
        let width = (text.chars().map(|c| i64::from(self.advance(c))).sum::<i64>() + 500) / 1000;
        Line { text, width: width as i32 }
    }

    /// Breaks `text` into lines of at most `width` pixels: after a comma if it can, else after a
    /// space or a hyphen, else anywhere. Returns at most `max_lines`, and the text that is left.
    pub(super) fn wrap(self, mut text: &str, width: i32, max_lines: usize) -> (Vec<Line>, &str) {
        let mut lines = Vec::new();
        while !text.is_empty() && lines.len() < max_lines {
            let mut used = 0_i32;
            let overflow = text.char_indices().find(|&(_, c)| {
                used = used.saturating_add(self.advance(c));
                c == '\n' || (used > width * 1000 && c != ' ')
            });
            let end = match overflow {
                None => text.len(),
                Some((at, '\n')) => at + 1,
                Some((at, c)) => (text[..at].rfind(", ").map(|comma| comma + 2))
                    .or_else(|| text[..at].rfind([' ', '-', '_']).filter(|&gap| gap > at / 3).map(|gap| gap + 1))
                    .unwrap_or(at.max(c.len_utf8())),
            };
            lines.push(self.line(text[..end].trim_end_matches([' ', '\n']).into()));
            text = &text[end..];
        }
        (lines, text)
    }

    /// As [`Font::wrap`], with an ellipsis for whatever is left.
    pub(super) fn fit(self, text: &str, width: i32, max_lines: usize) -> Vec<Line> {
        let (mut lines, rest) = self.wrap(text, width, max_lines);
        if let Some(last) = lines.pop_if(|_| !rest.is_empty()) {
            lines.push(self.line(last.text + "…"));
        }
        lines
    }
}

/// `text` with what XML forbids, or what would reorder its neighbours, spelled as escapes.
pub(super) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        let is_hidden = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if is_hidden || (c.is_control() && c != '\n') { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    if text.trim().is_empty() { format!("“{shown}”") } else { shown }
}

/// A number's text with commas between the thousands.
pub(super) fn grouped(mut number: String) -> String {
    let start = usize::from(number.starts_with('-'));
    let mut end = start + number[start..].bytes().take_while(u8::is_ascii_digit).count();
    while end > start + 3 {
        end -= 3;
        number.insert(end, ',');
    }
    number
}

/// A number of rows, which blending and weights can make fractional.
pub(super) fn count(rows: f64) -> String {
    match rows {
        _ if rows >= 100.0 || (rows - rows.round()).abs() < 1e-6 => grouped((rows.round() as u64).to_string()),
        ..0.05 => "<0.1".into(),
        _ => format!("{rows:.1}"),
    }
}

/// A share in whole percent, which is 0 or 100 only if that is exact.
pub(super) fn percent(share: f64) -> String {
    match (share * 100.0).round() as u32 {
        0 if share > 0.0 => "<1%".into(),
        100 if share < 1.0 - 1e-12 => ">99%".into(),
        whole => format!("{whole}%"),
    }
}

/// A threshold's exact text, shortened. A midpoint's rounding noise is dropped, and an ellipsis
/// stands for any true digits that are.
pub(super) fn shortened(exact: String) -> String {
    const DECIMALS_KEPT: usize = 5;
    let Some(point) = exact.find('.').filter(|_| !exact.contains('e')) else { return exact };
    let zeros = exact.bytes().take_while(|byte| matches!(byte, b'-' | b'0' | b'.')).count();
    let kept = (point + 1).max(zeros) + DECIMALS_KEPT;
    if exact.len() <= kept + 1 {
        return exact;
    }
    // The noise shows as a run of zeros or nines up to the last digits that a float64 holds.
    let tail = &exact[kept..exact.len().saturating_sub(2).max(kept)];
    match exact.parse::<f64>() {
        Ok(number) if exact.len() >= 17 && tail.len() >= 3 && tail.trim_matches(['0', '9']).is_empty() => {
            format!("{number:.13e}").parse::<f64>().map_or(exact, |clean| clean.to_string())
        }
        _ => format!("{}…", &exact[..kept - 1]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortened_threshold_admits_any_digits_that_it_drops() {
        for (exact, short) in [
            ("10.48125", "10.48125"),
            ("20240131.5", "20240131.5"),
            ("5.0349500000000003", "5.03495"),
            ("-118.30499999999999", "-118.305"),
            ("1.00000005", "1.0000…"),
            ("0.0012345678901", "0.001234…"),
            ("5.123456789e-8", "5.123456789e-8"),
        ] {
            assert_eq!(shortened(exact.into()), short);
        }
    }
}
