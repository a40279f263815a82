//! Finds the dialect of delimited text from its first rows.

use hashbrown::HashSet;
use memchr::memchr;

use super::dialect::Dialect;
use super::sample::Sample;
use super::text::Block;
use crate::Result;
use crate::table::text::numbers::is_number;
use crate::table::text::spelling::name_key;

/// A comma comes last, so that it loses a tie: it is the one that cells often hold unquoted.
const DELIMITERS: [u8; 4] = *b"\t|;,";

/// The first rows under `delimiter`, and under `quote` or else the one that fits them.
pub(super) fn sample_with(block: &Block, delimiter: u8, quote: Option<u8>) -> Result<Sample> {
    let double = Sample::new(block, Dialect { delimiter, quote: quote.unwrap_or(b'"') })?;
    let n_opening = |sample: &Sample, skipped: usize, quote: char| {
        let cells = sample.rows.iter().skip(skipped).flat_map(|&row| sample.cells(row));
        cells.filter(|cell| cell.starts_with(quote)).count()
    };
    if quote.is_some() || memchr(b'\'', block.text.as_bytes()).is_none() || n_opening(&double, 0, '\'') == 0 {
        return Ok(double);
    }
    let Ok(single) = Sample::new(block, Dialect { delimiter, quote: b'\'' }) else { return Ok(double) };
    // An apostrophe that starts a cell, as in '90s, closes on no line or swallows the next.
    let are_closed = single.grid.rows.len() == double.grid.rows.len()
        && single.rows.last().is_some_and(|&row| !single.grid.cells(row).any(|cell| cell.contains('\n')));
    let is_better = single.n_misfits() < double.n_misfits()
        || (single.n_misfits() == double.n_misfits() && n_opening(&double, 0, '\'') > 1);
    // OpenML puts names in double quotes, and cells in single ones.
    Ok(if are_closed && is_better && n_opening(&single, 1, '"') == 0 { single } else { double })
}

/// The first rows under the best of the usual delimiters, if any makes a table of them.
fn best_delimited(block: &Block, quote: Option<u8>) -> Option<Sample> {
    let mut best = (0, None);
    for delimiter in DELIMITERS.into_iter().filter(|delimiter| block.text.as_bytes().contains(delimiter)) {
        // Under a wrong delimiter, a long row is one cell that is over the limit.
        let Ok(sample) = sample_with(block, delimiter, quote) else { continue };
        // Titles may outnumber the rows of a short table.
        let n_split = sample.rows.iter().filter(|row| row.len() > 1).count();
        let ends_split = sample.rows.last().is_some_and(|row| row.len() > 1);
        let merit = if sample.width > 1 { sample.n_regular * 2 } else { usize::from(ends_split && n_split > 1) };
        if merit > best.0 {
            best = (merit, Some(sample));
        }
    }
    best.1
}

/// The first rows as set apart by spaces, if that explains them better than `rival` does.
fn spaced(block: &Block, quote: Option<u8>, rival: Option<&Sample>, expected: &HashSet<String>) -> Option<Sample> {
    let Some(rival) = rival else {
        // The alternative is one column of text with spaces in it.
        let sample = sample_with(block, b' ', quote).ok()?;
        let n_titles = sample.rows.iter().position(|row| row.len() == sample.width)?;
        let is_expected = |text: &str| expected.contains(&name_key(text));
        let mut top = sample.rows[..=n_titles].iter().filter(|row| row.len() > 1);
        let has_names = top.any(|&row| sample.cells(row).any(is_expected));
        let has_columns = sample.width > 2 || sample.cells(*sample.rows.last()?).any(is_number);
        let is_table = has_names || (has_columns && sample.rows[0].len() > 1);
        let is_regular = sample.width > 1 && sample.n_misfits() - n_titles <= (sample.rows.len() / 10).max(1);
        return (is_table && is_regular && !block.text.lines().take(10).any(is_expected)).then_some(sample);
    };
    let mark = char::from(rival.dialect.delimiter);
    if mark == '\t' {
        let is_aligned = |cell: &str| cell.contains("  ") && cell.split(' ').filter(|word| is_number(word)).count() > 1;
        let has_aligned_numbers = rival.cells(*rival.rows.last()?).any(is_aligned);
        let has_runs = rival.n_misfits() > 0 && rival.rows.iter().all(|row| row.len() >= rival.width);
        let sample = (has_aligned_numbers || has_runs).then(|| sample_with(block, b' ', quote).ok())??;
        return (sample.n_misfits() == 0 && (has_aligned_numbers || sample.width == rival.width)).then_some(sample);
    }
    // A comma within quotes or within a number sets nothing apart.
    let mut words = block.text.split('"').step_by(2).flat_map(str::split_whitespace);
    if words.any(|word| word.contains(mark) && (word.ends_with(mark) || !is_number(word))) {
        return None;
    }
    spaced(block, quote, None, expected)
}

/// The first rows, in the dialect that fits them. `expected` holds the keys of likely column names.
pub(super) fn sample(
    block: &Block,
    quote: Option<u8>,
    expected: &HashSet<String>,
    is_one_column: bool,
) -> Result<Sample> {
    let delimited = best_delimited(block, quote);
    let best = if is_one_column { delimited } else { spaced(block, quote, delimited.as_ref(), expected).or(delimited) };
    best.map_or_else(|| sample_with(block, b',', quote), Ok)
}
