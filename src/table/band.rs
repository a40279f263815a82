//! Bands of numbers as text, such as `pandas.cut` makes.

/// `(0.0, 3.0]` for `(0, 3]`, and the reverse. pandas writes one band in both ways: a missing
/// value anywhere in the column turns its whole numbers into floats.
pub(crate) fn respelled_band(text: &str) -> Option<String> {
    let (low, high) = text.strip_prefix(['(', '['])?.strip_suffix([')', ']'])?.split_once(", ")?;
    if low.parse::<f64>().is_err() || high.parse::<f64>().is_err() {
        return None;
    }
    let is_whole = |end: &str| end.parse::<i64>().is_ok();
    let adds_points = is_whole(low) || is_whole(high);
    let respell = |end: &str| match adds_points {
        true if is_whole(end) => format!("{end}.0"),
        true => end.to_owned(),
        false => end.strip_suffix(".0").unwrap_or(end).to_owned(),
    };
    Some(format!("{}{}, {}{}", &text[..1], respell(low), respell(high), &text[text.len() - 1..]))
}
