//! Finds the delimiter and the column names of delimited text, below any title.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::delimited::{Delimited, split};
use super::grid::{Grid, Row};
use super::numbers::parse_number;
use super::spelling::{clean, name_key, trim};
use super::text::{Block, Text, count_lines};
use super::{ReadOptions, at_line, counted};
use crate::{Error, Result};

/// A comma comes last, so that it loses a tie: it is the one that cells often hold unquoted.
const DELIMITERS: [u8; 4] = *b"\t|;,";
const MAX_TITLE_ROWS: usize = 50;

pub(super) struct Header {
    pub(super) layout: Delimited,
    /// Empty for a column that has no name.
    pub(super) names: Vec<String>,
    /// The number of rows of text above the names.
    pub(super) n_titles: usize,
}

/// The first rows of a file that hold anything.
struct Sample {
    grid: Grid,
    rows: Vec<Row>,
    /// The commonest number of cells in a row, and how many rows have it.
    width: usize,
    n_regular: usize,
}

impl Sample {
    fn new(block: &Block, delimiter: u8) -> Result<Self> {
        let grid = split(block.clone(), delimiter)?;
        let has_text = |row: &Row| grid.cells(*row).any(|cell| !trim(cell).is_empty());
        let rows: Vec<Row> = grid.rows.iter().copied().filter(has_text).take(1000).collect();
        let mut widths = HashMap::new();
        rows.iter().for_each(|row| *widths.entry(row.len()).or_insert(0) += 1);
        let (n_regular, width) = widths.into_iter().map(|(width, count)| (count, width)).max().unwrap_or_default();
        Ok(Self { grid, rows, width, n_regular })
    }

    fn cells(&self, row: Row) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.grid.cells(row).map(trim)
    }

    fn n_filled(&self, row: Row) -> usize {
        self.cells(row).filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last that holds anything.
    fn extent(&self, row: Row) -> usize {
        self.cells(row).rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn n_expected(&self, row: Row, expected: &HashSet<String>) -> usize {
        self.cells(row).map(name_key).filter(|key| expected.contains(key)).collect::<HashSet<_>>().len()
    }

    /// The position of the row of names. It is never below the first row that is filled in.
    fn find_names(&self, expected: &HashSet<String>) -> usize {
        let regular = self.rows.iter().filter(|row| row.len() == self.width);
        let most = regular.map(|&row| self.n_filled(row)).max().unwrap_or(0);
        // An index column often has no name.
        let starts_empty = |row: Row| self.cells(row).next() == Some("");
        let has_index = !self.rows.iter().all(|&row| starts_empty(row));
        let n_named = |row: Row| self.n_filled(row) + usize::from(has_index && starts_empty(row));
        let is_full = |row: &Row| row.len() >= self.width && n_named(*row) >= most;
        let last = self.rows.iter().take(MAX_TITLE_ROWS).position(is_full).unwrap_or(0);
        let merit = |&position: &usize| {
            let row = self.rows[position];
            let is_title = n_named(row) * 2 <= most || (row.len() < self.width && n_named(row) <= 2);
            (self.n_expected(row, expected), !is_title, Reverse(position))
        };
        (0..=last).max_by_key(merit).unwrap_or(0)
    }

    /// Whether most cells of a row are numbers or come again below it, as names would not.
    fn looks_like_data(&self, position: usize) -> bool {
        let cells: Vec<&str> = self.cells(self.rows[position]).collect();
        // A frame with no names is written with 0, 1, 2, ... for them.
        if cells.iter().filter(|cell| !cell.is_empty()).zip(0..).all(|(cell, n)| cell.parse() == Ok(n)) {
            return false;
        }
        let mut is_data: Vec<bool> = cells.iter().map(|cell| parse_number(cell, false).is_some()).collect();
        for &row in &self.rows[position + 1..] {
            for ((flag, name), cell) in is_data.iter_mut().zip(&cells).zip(self.cells(row)) {
                *flag |= !cell.is_empty() && cell == *name;
            }
        }
        is_data.iter().filter(|&&flag| flag).count() * 2 > cells.len()
    }
}

fn choose_delimiter(block: &Block) -> u8 {
    let mut best = (0, b',');
    for delimiter in DELIMITERS.into_iter().filter(|delimiter| block.text.as_bytes().contains(delimiter)) {
        // Under a wrong delimiter, a long row is one cell that is over the limit.
        let Ok(sample) = Sample::new(block, delimiter) else { continue };
        // Titles may outnumber the rows of a short table.
        let n_split = sample.rows.iter().filter(|row| row.len() > 1).count();
        let ends_split = sample.rows.last().is_some_and(|row| row.len() > 1);
        let merit = if sample.width > 1 { sample.n_regular * 2 } else { usize::from(ends_split && n_split > 1) };
        if merit > best.0 {
            best = (merit, delimiter);
        }
    }
    best.1
}

/// Reads up to the first row of data. `expected` holds names that the header is likely to have.
pub(super) fn read(text: &mut Text, options: &ReadOptions, expected: &[String]) -> Result<Header> {
    text.skip_to(options.skip_rows.saturating_add(1))?;
    let mut block = text.sample()?;
    let first_line = block.text.lines().next().unwrap_or_default();
    if first_line.matches('\0').count() > 1
        || first_line.starts_with("PK\x03\x04")
        || first_line.starts_with("PAR1\x15")
    {
        let problem = "this is not plain text; pass format=\"xlsx\" or format=\"parquet\" for such a file, \
                       or encoding=\"utf-16le\" for UTF-16 with no byte-order mark";
        return Err(at_line(block.line, problem));
    }
    // Excel's own way to name the delimiter.
    let declared = first_line.trim_matches('"').strip_prefix("sep=").and_then(|rest| rest.chars().next());
    if declared.is_some() {
        text.next_line()?;
        block = text.sample()?;
    }
    let delimiter = match options.delimiter.or(declared) {
        None => choose_delimiter(&block),
        Some(given) if given.is_ascii() && !"\"\r\n".contains(given) => given as u8,
        Some(given) => {
            return Err(Error::Options(format!("the delimiter cannot be {given:?}; give one such as \";\"")));
        }
    };
    let sample = Sample::new(&block, delimiter)?;
    let Some(&first) = sample.rows.first() else {
        return Err(Error::Data("the file is empty; give one with column names and rows".into()));
    };
    let given = options.names.as_deref();
    let expected: HashSet<String> = given.unwrap_or(expected).iter().map(|name| name_key(name)).collect();
    let repeats_names =
        |given: &[String]| sample.cells(first).map(name_key).eq(given.iter().map(|name| name_key(name)));
    let has_header = options.header.unwrap_or_else(|| given.is_none_or(repeats_names));
    let position = if has_header { sample.find_names(&expected) } else { 0 };
    let row = sample.rows[position];
    let mut names = vec![String::new(); row.len()];
    if has_header {
        if options.header.is_none() && sample.n_expected(row, &expected) == 0 && sample.looks_like_data(position) {
            let problem = "the first row looks like data, not column names; give the names with names=, \
                           or pass header=False to call them x0, x1, ..., or header=True if these are the names";
            return Err(at_line(row.line, problem));
        }
        names = sample.cells(row).map(|name| clean(name).into_owned()).collect();
        let next = sample.grid.rows.iter().map(|later| later.line).find(|&line| line > row.line);
        let end = next.unwrap_or(block.line + count_lines(&block.text));
        let layout = Delimited { delimiter, width: 0, padded_widths: [0; 2] };
        let lines: String =
            block.text.split_inclusive('\n').take(end - block.line).skip(row.line - block.line).collect();
        layout.check_last(&Block { text: lines, line: row.line })?;
        text.skip_to(end)?;
    }
    // Delimiters at the end of every row make no column.
    let alike = sample.rows[position..].iter().filter(|other| other.len() == row.len());
    let width = alike.map(|&other| sample.extent(other)).max().unwrap_or(0);
    names.truncate(width);
    if let Some(given) = given {
        if !(width..=row.len()).contains(&given.len()) {
            let (cells, n_names) = (counted(width, "cell"), counted(given.len(), "name"));
            let remedy = "give one for each column, and pass over any title with skip_rows=";
            return Err(at_line(row.line, format!("the row has {cells}, but names= has {n_names}; {remedy}")));
        }
        names = given.to_vec();
    } else if !has_header {
        names = (0..row.len()).map(|position| format!("x{position}")).collect();
    }
    let layout = Delimited { delimiter, width: names.len(), padded_widths: [row.len(), sample.width] };
    Ok(Header { layout, names, n_titles: position })
}

/// Gives the `expected` spelling to each name that differs from it only in case, spaces or underscores.
pub(super) fn respell(names: &mut [String], expected: &[String]) {
    let (exact, present): (HashSet<&String>, HashSet<String>) =
        (expected.iter().collect(), names.iter().cloned().collect());
    let mut spare = HashMap::new();
    for (position, name) in names.iter().enumerate().filter(|(_, name)| !exact.contains(name)) {
        spare.entry(name_key(name)).and_modify(|only| *only = None).or_insert(Some(position));
    }
    for name in expected.iter().filter(|name| !present.contains(*name)) {
        if let Some(Some(position)) = spare.remove(&name_key(name)) {
            names[position].clone_from(name);
        }
    }
}
