//! Finds the column names of delimited text, below any title.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::conventions::{MISSING_MARKERS, parse};
use super::delimited::Delimited;
use super::grid::Row;
use super::hints::Hints;
use super::sample::Sample;
use super::text::{Block, Text, count_lines};
use super::{ReadOptions, at_line, counted, detect, orange};
use crate::table::text::numbers::is_number;
use crate::table::text::spelling::{clean_name, name_key, trim};
use crate::{Error, Result, Scale};

/// This many cells below a name show whether its column holds numbers or dates.
const TELLING_ROWS: usize = 20;
const MAX_TITLE_ROWS: usize = 50;

pub(super) struct Header {
    pub(super) layout: Delimited,
    /// Empty for a column that has no name.
    pub(super) names: Vec<String>,
    /// What the file says of its first columns, if anything.
    pub(super) declared: Vec<Hints>,
    /// The number of rows of text above the names.
    pub(super) n_titles: usize,
    /// The line of a row of units that was passed over.
    pub(super) units_line: Option<usize>,
}

fn is_ordered(cell: &str) -> bool {
    let is_on = |scale| parse(scale, cell, false).or_else(|| parse(scale, cell, true)).is_some();
    is_number(cell) || is_on(Scale::Timestamp) || is_on(Scale::Time)
}

impl Sample {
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

    /// The cells of a row as names. Among spaces, NumPy puts # before them, and R, which quotes
    /// them, has none for its row names.
    fn names(&self, row: Row) -> Vec<&str> {
        let mut names: Vec<&str> = self.cells(row).collect();
        if self.dialect.is_spaced() && names.len() == self.width + 1 && names[0] == "#" {
            names.remove(0);
        } else if self.dialect.is_spaced() && self.starts_with_quote && names.len() + 1 == self.width {
            names.insert(0, "");
        }
        names
    }

    /// As [`Sample::find_names`], among spaces, where a title has as many cells as it has words.
    fn find_spaced_names(&self, expected: &HashSet<String>) -> usize {
        let last = self.rows.iter().take(MAX_TITLE_ROWS).position(|row| row.len() == self.width).unwrap_or(0);
        let merit = |&position: &usize| {
            let row = self.rows[position];
            let is_commented = row.len() == self.width + 1 && self.cells(row).next() == Some("#");
            let fits = self.names(row).len() == self.width;
            (self.n_expected(row, expected), fits, is_commented && self.looks_like_data(last, expected), position)
        };
        (0..=last).max_by_key(merit).unwrap_or(0)
    }

    /// The position of the row of names. It is never below the first row that is filled in.
    fn find_names(&self, expected: &HashSet<String>) -> usize {
        if self.dialect.is_spaced() {
            return self.find_spaced_names(expected);
        }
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

    /// For each cell of a row, whether it is a word above a column of numbers or dates, as a name would be.
    fn top_quantities(&self, position: usize) -> impl Iterator<Item = bool> {
        let is_filled = |cell: &&str| !MISSING_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(cell));
        self.names(self.rows[position]).into_iter().enumerate().map(move |(column, name)| {
            let rows = self.rows[position + 1..].iter().take(TELLING_ROWS);
            let cells = rows.filter_map(|row| self.grid.cell(*row, column)).map(trim);
            let mut below = cells.filter(|cell| is_filled(cell) && *cell != name).peekable();
            is_filled(&name) && !is_ordered(name) && below.peek().is_some() && below.all(is_ordered)
        })
    }

    /// Whether a row has nothing but several words, each above a column of numbers or dates.
    fn holds_units(&self, position: usize, markers: &[String]) -> bool {
        let Some(&row) = self.rows.get(position) else { return false };
        let mut cells = self.cells(row).zip(self.top_quantities(position));
        let words: Vec<&str> = self.cells(row).filter(|cell| !cell.is_empty()).collect();
        let is_value = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_digit() || c == '#') || markers.iter().any(|marker| marker == word)
        };
        // One word in every cell is more likely a missing marker.
        let is_varied = words.len() < row.len() || words.iter().any(|word| *word != words[0]);
        words.len() > 1
            && is_varied
            && !words.iter().any(is_value)
            && cells.all(|(cell, is_above_quantity)| cell.is_empty() || is_above_quantity)
    }

    /// What Orange's two rows below the names declare, and the second of them, which may be blank.
    fn orange_rows(&self, position: usize, is_named_tab: bool) -> Option<(Vec<Hints>, Row)> {
        let &types = self.rows.get(position + 1)?;
        let next = self.grid.rows.iter().find(|row| row.line > types.line);
        [self.rows.get(position + 2), next].into_iter().flatten().find_map(|&flags| {
            let [type_cells, flag_cells] = [types, flags].map(|row| Vec::from_iter(self.cells(row)));
            Some((orange::declarations(&type_cells, &flag_cells, is_named_tab)?, flags))
        })
    }

    /// Whether the cells of a row are numbers or dates, or come again below it, as names would not.
    fn looks_like_data(&self, position: usize, expected: &HashSet<String>) -> bool {
        let names = self.names(self.rows[position]);
        let mut recurs = vec![false; names.len()];
        for &row in &self.rows[position + 1..] {
            for ((flag, name), cell) in recurs.iter_mut().zip(&names).zip(self.cells(row)) {
                *flag |= !cell.is_empty() && cell == *name;
            }
        }
        // A frame with no names is written with 0, 1, 2, ... for them.
        if names.iter().filter(|name| !name.is_empty()).zip(0..).all(|(name, n)| name.parse() == Ok(n)) {
            return !recurs.contains(&false);
        }
        // A name that was asked for settles it, unless it may be a label that was taken for one.
        let asked: Vec<usize> =
            (0..names.len()).filter(|&column| expected.contains(&name_key(names[column]))).collect();
        if asked.iter().any(|&column| !recurs[column]) {
            return false;
        }
        let n_like_data = names.iter().zip(&recurs).filter(|(name, recurs)| **recurs || is_ordered(name)).count();
        let is_mostly_data = n_like_data * 2 > names.len();
        match (self.top_quantities(position).any(|is_above| is_above), asked.is_empty()) {
            (true, true) => is_mostly_data,
            (true, false) => false,
            (false, true) => n_like_data > 0,
            // The column "spam" may well hold the label "spam".
            (false, false) => is_mostly_data || names.iter().any(|name| is_ordered(name)),
        }
    }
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
    let quote = match options.quote {
        Some(given) if !"\"'".contains(given) => {
            return Err(Error::Options(format!("the quote cannot be {given:?}; give a double or a single quote")));
        }
        given => given.map(|quote| quote as u8),
    };
    let given = options.names.as_deref();
    let expected: HashSet<String> = given.unwrap_or(expected).iter().map(|name| name_key(name)).collect();
    let sample = match options.delimiter.or(declared) {
        None => detect::sample(&block, quote, &expected, given.is_some_and(|names| names.len() == 1))?,
        Some(given) if given.is_ascii() && !"\"'\r\n".contains(given) => {
            detect::sample_with(&block, given as u8, quote)?
        }
        Some(given) => {
            return Err(Error::Options(format!("the delimiter cannot be {given:?}; give one such as \";\"")));
        }
    };
    let mut layout = Delimited { dialect: sample.dialect, width: 0, padded_widths: [0; 2], is_c45: false };
    let Some(&first) = sample.rows.first() else {
        return Err(Error::Data("the file is empty; give one with column names and rows".into()));
    };
    let repeats_names =
        |given: &[String]| sample.cells(first).map(name_key).eq(given.iter().map(|name| name_key(name)));
    let has_header = options.header.unwrap_or_else(|| given.is_none_or(repeats_names));
    let position = if has_header { sample.find_names(&expected) } else { 0 };
    let row = sample.rows[position];
    let (mut names, mut declared, mut units_line) = (vec![String::new(); row.len()], Vec::new(), None);
    if has_header {
        if options.header.is_none() && sample.looks_like_data(position, &expected) {
            let problem = "the first row looks like data, not column names; give the names with names=, \
                           or pass header=False to call them x0, x1, ..., or header=True if these are the names";
            return Err(at_line(row.line, problem));
        }
        let unquoted = |name| if layout.dialect.quote == b'"' { name } else { str::trim_matches(name, '"') };
        names = sample.names(row).into_iter().map(|name| clean_name(unquoted(name))).collect();
        let mut last = row;
        let is_named_tab = text.name.to_string_lossy().to_lowercase().trim_end_matches(".gz").ends_with(".tab");
        if let Some(found) = sample.orange_rows(position, is_named_tab) {
            (declared, last) = found;
        } else if sample.holds_units(position + 1, options.missing_values.as_deref().unwrap_or_default()) {
            last = sample.rows[position + 1];
            units_line = Some(last.line);
        }
        let next = sample.grid.rows.iter().map(|later| later.line).find(|&line| line > last.line);
        let end = next.unwrap_or(block.line + count_lines(&block.text));
        let lines: String =
            block.text.split_inclusive('\n').take(end - block.line).skip(row.line - block.line).collect();
        layout.check_last(&Block { text: lines, line: row.line })?;
        text.skip_to(end)?;
    }
    // Delimiters at the end of every row make no column.
    let alike = sample.rows[position..].iter().filter(|other| other.len() == names.len());
    let (n_cells, width) = (names.len(), alike.map(|&other| sample.extent(other)).max().unwrap_or(0));
    names.truncate(width);
    if let Some(given) = given {
        if !(width..=n_cells).contains(&given.len()) {
            let (cells, n_names) = (counted(width, "cell"), counted(given.len(), "name"));
            let remedy = "give one for each column, and pass over any title with skip_rows=";
            return Err(at_line(row.line, format!("the row has {cells}, but names= has {n_names}; {remedy}")));
        }
        names = given.to_vec();
    } else if !has_header {
        names = (0..row.len()).map(|position| format!("x{position}")).collect();
    }
    (layout.width, layout.padded_widths) = (names.len(), [n_cells, sample.width]);
    Ok(Header { layout, names, declared, n_titles: position, units_line })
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
