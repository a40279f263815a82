//! Splits delimited text into cells.
//!
//! A block with no quote needs no parser, only the positions of two bytes, which are found 64 at
//! a time. Other CSV goes through the state machine of the `csv` crates, which knows neither runs of
//! spaces nor apostrophes within single quotes. Those have a splitter of their own.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use memchr::{memchr, memrchr};

use super::dialect::Dialect;
use super::grid::Grid;
use super::text::{Block, count_lines};
use super::{at_line, counted, quoted};
use crate::Result;
use crate::limits::MAX_COLUMNS;
use crate::table::text::spelling::trim;

/// The layout of a delimited file's rows.
pub(super) struct Delimited {
    pub(super) dialect: Dialect,
    /// The number of columns.
    pub(super) width: usize,
    /// The other numbers of cells that a row may have, if the extra ones are empty.
    pub(super) padded_widths: [usize; 2],
    /// Whether rows may end in a full stop and a comment, as C4.5's do.
    pub(super) is_c45: bool,
}

/// A bit for each of up to 64 bytes that is a line end or `delimiter`.
#[inline]
fn separators(bytes: &[u8], delimiter: u8) -> u64 {
    let mut flags = [0; 64];
    flags.iter_mut().zip(bytes).for_each(|(flag, &byte)| *flag = u8::from(byte == delimiter || byte == b'\n'));
    // The product moves the low bit of each byte into the top byte.
    let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, word| bits << 8 | gather(word))
}

fn split_plain(Block { text, mut line }: Block, delimiter: u8) -> Result<Grid> {
    let mut grid = Grid { spans: Vec::with_capacity(text.len().min(MAX_COLUMNS) / 4), ..Grid::default() };
    let (bytes, mut start, mut row_start, mut first) = (text.as_bytes(), 0, 0, 0);
    for (index, chunk) in bytes.chunks(64).enumerate() {
        let mut bits = separators(chunk, delimiter);
        while bits != 0 {
            let end = index * 64 + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            grid.spans.push([start as u32, end as u32]);
            start = end + 1;
            if bytes[end] == b'\n' {
                if end == row_start {
                    grid.spans.pop();
                }
                grid.end_row(first, line, end - row_start)?;
                (row_start, first, line) = (start, grid.spans.len(), line + 1);
            }
        }
        if grid.spans.len() - first > MAX_COLUMNS {
            grid.check_limits(first, line)?;
        }
    }
    Ok(Grid { text, ..grid })
}

fn split_quoted(block: &Block, delimiter: u8) -> Result<Grid> {
    let mut parser = ReaderBuilder::new().delimiter(delimiter).terminator(Terminator::Any(b'\n')).build();
    let (mut grid, mut input) = (Grid::default(), block.text.as_bytes());
    let (mut output, mut written) = (vec![0; input.len()], 0);
    parser.set_line(block.line as u64);
    while !input.is_empty() {
        let (first, line, bytes_before) = (grid.spans.len(), parser.line(), input.len());
        loop {
            // The parser sees a quote only at the very start of a cell.
            if let [b' ', ..] = input {
                let rest = &input[input.iter().take_while(|&&byte| byte == b' ').count()..];
                input = if rest.starts_with(b"\"") { rest } else { input };
            }
            if grid.spans.len() == first && input.first() == Some(&b'\n') {
                input = &input[1..];
                parser.set_line(line + 1);
                break;
            }
            let (result, n_read, n_written) = parser.read_field(input, &mut output[written..]);
            grid.spans.push([written as u32, (written + n_written) as u32]);
            (input, written) = (&input[n_read..], written + n_written);
            if result != (ReadFieldResult::Field { record_end: false }) || grid.spans.len() - first > MAX_COLUMNS {
                break;
            }
        }
        grid.end_row(first, line as usize, bytes_before - input.len())?;
    }
    output.truncate(written);
    grid.text = String::from_utf8(output).expect("only ASCII bytes were taken out");
    Ok(grid)
}

fn split_loose(&Block { ref text, mut line }: &Block, dialect: Dialect) -> Result<Grid> {
    let (mut grid, bytes, mut at) = (Grid::default(), text.as_bytes(), 0);
    // Text copied from a web page has no-break spaces within its runs of spaces.
    let is_space = |c: char| c == ' ' || (matches!(c, '\t' | '\u{a0}') && dialect.is_spaced());
    let past_spaces = |from: usize| text.len() - text[from..].trim_start_matches(is_space).len();
    let past_run = |from| if dialect.is_spaced() { past_spaces(from) } else { from };
    let ends_row = |at: usize| bytes.get(at).is_none_or(|&byte| byte == b'\n');
    while at < bytes.len() {
        let (first, row_start) = (grid.spans.len(), at);
        at = past_run(at);
        let mut has_more = !ends_row(at);
        while has_more && grid.spans.len() - first <= MAX_COLUMNS {
            let (start, open) = (grid.text.len() as u32, past_spaces(at));
            if bytes.get(open) == Some(&dialect.quote) {
                let close = dialect.closing_quote(bytes, open).unwrap_or(bytes.len());
                dialect.unescape(&text[open + 1..close], &mut grid.text);
                at = bytes.len().min(close + 1);
            }
            let end = at + bytes[at..].iter().take_while(|&&byte| !dialect.is_separator(byte)).count();
            grid.text.push_str(&text[at..end]);
            grid.spans.push([start, grid.text.len() as u32]);
            at = past_run(end);
            has_more = !ends_row(at);
            at += usize::from(has_more && !dialect.is_spaced());
        }
        grid.end_row(first, line, at - row_start)?;
        line += count_lines(&text[row_start..at]) + 1;
        at += 1;
    }
    Ok(grid)
}

/// A line of C4.5's without its comment and its final full stop.
pub(super) fn c45_content(line: &str) -> &str {
    let line = line.split('|').next().unwrap_or_default().trim_end();
    line.strip_suffix('.').unwrap_or(line)
}

/// C4.5's rows as plain delimited text.
pub(super) fn without_c45_marks(block: &Block) -> Block {
    Block { text: block.text.lines().flat_map(|line| [c45_content(line), "\n"]).collect(), line: block.line }
}

/// Every line as a row, however many cells it has. An empty line has none.
pub(super) fn split(block: Block, dialect: Dialect) -> Result<Grid> {
    match (dialect.is_spaced(), memchr(dialect.quote, block.text.as_bytes()), dialect.quote) {
        (false, None, _) => split_plain(block, dialect.delimiter),
        (false, _, b'"') => split_quoted(&block, dialect.delimiter),
        _ => split_loose(&block, dialect),
    }
}

impl Delimited {
    /// The length of the whole rows in `text`, which starts a row. A line end in quotes ends none.
    pub(super) fn cut(&self, text: &str, line: usize) -> Result<usize> {
        let (bytes, dialect) = (text.as_bytes(), self.dialect);
        let (mut length, mut from) = (0, 0);
        loop {
            let open = memchr(dialect.quote, &bytes[from..]).map_or(bytes.len(), |offset| from + offset);
            length = memrchr(b'\n', &bytes[from..open]).map_or(length, |offset| from + offset + 1);
            if open == bytes.len() {
                return Ok(length);
            }
            from = open + 1;
            if dialect.is_edge(bytes[..open].iter().rev()) {
                let Some(close) = dialect.closing_quote(bytes, open) else { return Ok(length) };
                // A stray quote would swallow every row up to the next quoted cell.
                if !dialect.is_edge(bytes[close + 1..].iter()) && bytes[open..close].contains(&b'\n') {
                    return Err(unclosed_quote(line + count_lines(&text[..open])));
                }
                from = close + 1;
            }
        }
    }

    /// Fails if the file's last block ends inside quotes.
    pub(super) fn check_last(&self, block: &Block) -> Result<()> {
        if self.cut(&block.text, block.line)? == 0 { Err(unclosed_quote(block.line)) } else { Ok(()) }
    }

    /// The rows of `block` that hold anything, each with a cell for every column.
    pub(super) fn parse(&self, block: Block) -> Result<Grid> {
        let mut grid = split(if self.is_c45 { without_c45_marks(&block) } else { block }, self.dialect)?;
        let mut rows = std::mem::take(&mut grid.rows);
        let (mut misfit, mut n_empty) = (None, 0);
        let is_blank = |cell: &str| !cell.as_bytes().first().is_some_and(u8::is_ascii_graphic) && trim(cell).is_empty();
        rows.retain(|&row| {
            if grid.cells(row).all(is_blank) {
                // A lone "" is how a missing value is written in a table of one column.
                let is_value = self.width == 1 && grid.cells(row).eq([""]);
                n_empty += usize::from(!is_value && (row.len() > 1 || self.width == 1));
                return is_value;
            }
            let is_padded = || {
                row.len() > self.width
                    && self.padded_widths.contains(&row.len())
                    && grid.cells(row).skip(self.width).all(is_blank)
            };
            if row.len() != self.width && !is_padded() {
                misfit.get_or_insert(row);
            }
            true
        });
        let Some(row) = misfit else { return Ok(Grid { rows, n_empty, ..grid }) };
        let remedy = if row.len() > self.width {
            format!("put quotes around any cell that holds {:?}", char::from(self.dialect.delimiter))
        } else {
            "complete the row, or delete it if it is not data".into()
        };
        let problem = format!(
            "the row that starts with {} has {}, but the table has {}; {remedy}",
            quoted(grid.cells(row).next().unwrap_or_default()),
            counted(row.len(), "cell"),
            counted(self.width, "column"),
        );
        Err(at_line(row.line, problem))
    }
}

fn unclosed_quote(line: usize) -> crate::Error {
    at_line(line, "a quote opens a cell and is never closed; close it, or take it out")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_other_splitters_agree_with_the_parser() {
        let cell = |n: usize| "xé".repeat(n * n % 37);
        let row = |n: usize| (0..n % 9).map(|i| cell(n + i)).collect::<Vec<_>>().join(";") + "\n";
        let block = Block { text: (0..300).map(row).collect(), line: 5 };
        let listed = |grid: Grid| {
            Vec::from_iter(grid.rows.iter().map(|&row| (row.line, Vec::from_iter(grid.cells(row).map(String::from)))))
        };
        let expected = listed(split_quoted(&block, b';').unwrap());
        assert_eq!(expected.len(), 300);
        assert_eq!(listed(split_loose(&block, Dialect { delimiter: b';', quote: b'\'' }).unwrap()), expected);
        assert_eq!(listed(split_plain(block, b';').unwrap()), expected);
    }
}
