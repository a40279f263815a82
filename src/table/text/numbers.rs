//! Numbers as programs write them, and as spreadsheets show them.

use super::spelling::plain;
use crate::Value;

/// With no more digits than this, a float64 holds them exactly and one division rounds correctly.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// Adds leading digits to `total`, and returns how many there were.
#[inline(always)]
fn add_digits(bytes: &[u8], total: &mut u64) -> usize {
    let mut count = 0;
    while let Some(digit) = bytes.get(count).map(|byte| byte.wrapping_sub(b'0')).filter(|&digit| digit < 10) {
        *total = total.wrapping_mul(10).wrapping_add(digit.into());
        count += 1;
    }
    count
}

/// The number in the commonest kind of cell: digits, with a sign and the decimal `mark` if any.
/// It is never one that [`parse_number`] reads otherwise, nor one with a leading zero.
#[inline(always)]
pub(crate) fn parse_plain(cell: &[u8], mark: Option<u8>) -> Option<f64> {
    let is_negative = *cell.first()? == b'-';
    let (digits, mut total) = (&cell[usize::from(is_negative)..], 0);
    let n_whole = add_digits(digits, &mut total);
    if n_whole == 0 || (n_whole > 1 && digits[0] == b'0') {
        return None;
    }
    let magnitude = if n_whole == digits.len() {
        (n_whole <= EXACT_DIGITS).then_some(total as i64 as f64)?
    } else {
        let n_fraction = if Some(digits[n_whole]) == mark { add_digits(&digits[n_whole + 1..], &mut total) } else { 0 };
        if n_fraction == 0 || n_whole + 1 + n_fraction != digits.len() || n_whole + n_fraction > EXACT_DIGITS {
            return fast_float2::parse(cell).ok().filter(|_| mark == Some(b'.'));
        }
        total as i64 as f64 / POWERS_OF_TEN[n_fraction]
    };
    Some(if is_negative { -magnitude } else { magnitude })
}

/// Whether `text` starts as 007 does, and so is a code even if it spells a number.
pub(crate) fn has_leading_zero(text: &str) -> bool {
    matches!(text.trim_start_matches(['+', '-']).as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// The digits of a whole part, if any marks in it lie between thousands.
fn ungrouped(whole: &str, thousands: char) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) else { return Some(whole.into()) };
    let mut groups = whole.split(mark);
    let first = groups.next()?;
    let is_grouped = [thousands, ' ', '\''].contains(&mark)
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    is_grouped.then(|| whole.replace(mark, ""))
}

/// Takes off a sign, which accountants write as brackets or at the end, and a currency.
fn unsigned(text: &str) -> (bool, &str) {
    let bare = |text| str::trim_matches(text, |c| c == ' ' || CURRENCIES.contains(&c));
    let text = bare(text);
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match bracketed.or_else(|| text.strip_prefix('-')).or_else(|| text.strip_suffix('-')) {
        Some(rest) => (true, bare(rest)),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// The number that trimmed `text` spells, with a decimal comma or else a point.
pub(crate) fn parse_number(text: &str, decimal_comma: bool) -> Option<Value<'static>> {
    let (mark, thousands) = if decimal_comma { (',', '.') } else { ('.', ',') };
    if let Some(number) = parse_plain(text.as_bytes(), Some(mark as u8)) {
        return Some(Value::Float(number));
    }
    if text.chars().take_while(|c| c.is_alphabetic()).count() > "infinity".len() || text.len() > 400 {
        return None;
    }
    let text: String = text.chars().map(plain).collect();
    let (is_negative, text) = unsigned(&text);
    let sign = if is_negative { "-" } else { "" };
    if ["inf", "infinity", "∞"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Some(Value::Float(if is_negative { f64::NEG_INFINITY } else { f64::INFINITY }));
    }
    let (text, exponent) = match text.strip_suffix('%') {
        Some(percentage) => (percentage.trim_end(), Some("-2")),
        None => text.split_once(['e', 'E']).map_or((text, None), |(digits, exponent)| (digits, Some(exponent))),
    };
    let (whole, fraction) = text.split_once(mark).map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let whole = ungrouped(whole, thousands)?;
    if fraction.is_none() && exponent.is_none() {
        return format!("{sign}{whole}").parse().ok().map(Value::Int);
    }
    let spelled = format!("{sign}{whole}.{}e{}", fraction.unwrap_or_default(), exponent.unwrap_or("0"));
    fast_float2::parse(spelled).ok().map(Value::Float)
}

/// Whether trimmed `text` spells a number under either decimal mark.
pub(crate) fn is_number(text: &str) -> bool {
    parse_number(text, false).or_else(|| parse_number(text, true)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_numbers_round_as_the_standard_library_rounds_them() {
        for n in 1..20_000_u64 {
            let digits = (n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (n % 60)).to_string();
            let (whole, fraction) = digits.split_at(1 + n as usize % digits.len());
            let text = format!("-{whole}.{fraction}");
            assert_eq!(parse_plain(text.as_bytes(), Some(b'.')), text.parse().ok(), "{text}");
            assert_eq!(parse_number(&text.replace('.', ","), true), text.parse().ok().map(Value::Float), "{text}");
        }
    }

    #[test]
    fn spreadsheet_formats_are_numbers_and_codes_are_not() {
        for (text, number) in [("1,234.5", 1234.5), ("($1,200)", -1200.0), ("−7", -7.0), ("12.5%", 0.125), (".5", 0.5)]
        {
            assert_eq!(parse_number(text, false), Some(number.into()), "{text}");
        }
        for text in ["1-2-3", "1,23", "12,34,567.", "e5", "1e", "-", "--1", "1.2.3", "NaN", "A11", "$", "5more", "."] {
            assert_eq!(parse_number(text, false), None, "{text}");
        }
    }
}
