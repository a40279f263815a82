//! Weka's ARFF: a header that declares each column, then dense or sparse rows.

use std::borrow::Cow;

use super::date_pattern::DatePattern;
use super::grid::Grid;
use super::hints::Hints;
use super::text::{Block, Text};
use super::{DateOrder, MAX_ROW_BYTES, Role, at_line, counted, quoted};
use crate::{Error, Result};

/// A sparse row stands for a cell in every column.
const MAX_CELLS_PER_BYTE: usize = 256;
/// KEEL's files add `@inputs` and `@outputs`.
const KEYWORDS: [&str; 7] = ["@relation", "@attribute", "@data", "@input", "@inputs", "@output", "@outputs"];

pub(super) struct Attribute {
    pub(super) name: String,
    pub(super) declared: Hints,
    /// The cell of a sparse row that leaves this column out.
    zero: String,
}

#[derive(Default)]
pub(super) struct Arff {
    pub(super) attributes: Vec<Attribute>,
    /// What the patterns of the date columns say, for those that cannot be followed to the letter.
    pub(super) date_order: Option<DateOrder>,
}

/// The rest of a row or of a declaration.
struct Tokens<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Tokens<'a> {
    fn is_done(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty() || self.rest.starts_with('%')
    }

    fn take(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    /// A quoted value, or a bare one up to a space or a mark.
    fn word(&mut self) -> Result<Cow<'a, str>> {
        let rest = self.rest.trim_start();
        let Some(quote) = rest.chars().next().filter(|c| matches!(c, '\'' | '"')) else {
            let end = rest.find(|c: char| c.is_whitespace() || matches!(c, ',' | '{' | '}' | '%'));
            let word;
            (word, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
            return Ok(word.into());
        };
        self.rest = &rest[1..];
        // Most values have no escapes, and need no copy.
        if let Some((word, after)) = self.rest.find([quote, '\\']).map(|end| self.rest.split_at(end))
            && let Some(after) = after.strip_prefix(quote)
        {
            self.rest = after;
            return Ok(word.into());
        }
        let (mut word, mut chars) = (String::new(), self.rest.chars());
        while let Some(c) = chars.next() {
            if c == quote {
                self.rest = chars.as_str();
                return Ok(word.into());
            }
            word.extend(match if c == '\\' { (true, chars.next()) } else { (false, Some(c)) } {
                (true, Some('n')) => Some('\n'),
                (true, Some('r')) => Some('\r'),
                (true, Some('t')) => Some('\t'),
                (_, other) => other,
            });
        }
        Err(at_line(self.line, "a quote is never closed; close it on the same line"))
    }

    /// The next word of a declaration, which may lie on a later line, past comments.
    fn next_word(&mut self) -> Result<Cow<'a, str>> {
        while self.is_done() && !self.rest.is_empty() {
            self.rest = self.rest.split_once('\n').map_or("", |(_, later)| later);
        }
        self.word()
    }

    /// The next value of a row. A missing one is empty, so that a quoted '?' is a value.
    fn cell(&mut self) -> Result<Cow<'a, str>> {
        let is_bare = self.rest.trim_start().starts_with('?');
        self.word().map(|word| if is_bare && word == "?" { "".into() } else { word })
    }

    fn unexpected(&self) -> Error {
        let problem = match self.rest.trim_start() {
            weight if weight.starts_with('{') => {
                "weights in braces are not read; put them in a column, and name it as sample_weight=".into()
            }
            "" => "a brace is never closed; close it".into(),
            rest => format!("{} is out of place; put quotes around a value that holds such marks", quoted(rest)),
        };
        at_line(self.line, problem)
    }
}

impl Arff {
    /// Reads up to the first row of data.
    pub(super) fn read_header(text: &mut Text) -> Result<Self> {
        let (mut arff, mut declaration, mut in_list) = (Self::default(), None::<Block>, false);
        while let Some(Block { text, line }) = text.next_line()? {
            let mut tokens = Tokens { rest: &text, line };
            if tokens.is_done() {
                continue;
            }
            let word = if tokens.rest.starts_with('@') { tokens.word()?.to_lowercase() } else { String::new() };
            let is_keyword = KEYWORDS.contains(&&*word);
            if is_keyword && let Some(ended) = declaration.take() {
                arff.declare(&ended)?;
            }
            match (word.as_str(), &mut declaration) {
                ("@attribute", _) => declaration = Some(Block { text: tokens.rest.into(), line }),
                ("@data", _) if !arff.attributes.is_empty() => return Ok(arff),
                (word, _) if is_keyword && word != "@data" => {}
                // A declaration may run over several lines.
                (word, Some(open)) if (word.is_empty() || in_list) && open.text.len() < MAX_ROW_BYTES => {
                    open.text.extend(["\n", &text]);
                }
                _ => return Err(at_line(line, format!("ARFF needs an @attribute line here, not {}", quoted(&text)))),
            }
            in_list = (text.contains('{') || (in_list && !is_keyword)) && !text.contains('}');
        }
        declaration.map(|ended| arff.declare(&ended)).transpose()?;
        Err(Error::Data("the file has no @data line, so it is not ARFF or is cut short".into()))
    }

    fn declare(&mut self, declaration: &Block) -> Result<()> {
        let mut tokens = Tokens { rest: &declaration.text, line: declaration.line };
        let (name, kind) = (tokens.next_word()?.into_owned(), tokens.next_word()?.to_lowercase());
        // A range may follow the type with no space: real[0,1].
        let (declared, zero) = match kind.split('[').next().unwrap_or_default() {
            "" if tokens.take('{') => (Hints::listed(), tokens.next_word()?.into_owned()),
            "numeric" | "real" | "integer" => (Hints::numbers(), "0".into()),
            "string" => (Hints::text(), String::new()),
            "date" => {
                let pattern = tokens.next_word()?;
                let order =
                    [('d', DateOrder::Dmy), ('M', DateOrder::Mdy)].into_iter().find(|(c, _)| pattern.starts_with(*c));
                self.date_order = self.date_order.or(order.map(|(_, order)| order));
                (Hints { pattern: DatePattern::new(&pattern), ..Hints::default() }, String::new())
            }
            other => {
                let problem = format!(
                    "the attribute {name:?} has the type {}; only numeric, nominal, string and date are read",
                    quoted(other)
                );
                return Err(at_line(tokens.line, problem));
            }
        };
        self.attributes.push(Attribute { name, declared, zero });
        crate::table::check_width(self.attributes.len())
    }

    /// Whether a quoted '?' can be no value of a column, and so is missing too.
    fn is_ordered(&self, column: usize) -> bool {
        let declared = self.attributes.get(column).map(|attribute| &attribute.declared);
        declared.is_some_and(|declared| declared.role != Role::Categorical && !declared.is_text)
    }

    pub(super) fn parse(&self, block: &Block) -> Result<Grid> {
        let (mut grid, width) = (Grid::default(), self.attributes.len());
        let zeros: Vec<_> = self.attributes.iter().map(|attribute| grid.store(&attribute.zero)).collect();
        let store = |grid: &mut Grid, cell: &str, column: usize| {
            grid.store(if cell == "?" && self.is_ordered(column) { "" } else { cell })
        };
        for (text, line) in block.text.lines().zip(block.line..) {
            let (mut tokens, first) = (Tokens { rest: text, line }, grid.spans.len());
            if tokens.is_done() {
                continue;
            }
            if tokens.take('{') {
                grid.spans.extend(&zeros);
                grid.check_density(block.text.len(), MAX_CELLS_PER_BYTE, line, "select fewer attributes")?;
                while !tokens.take('}') {
                    if tokens.is_done() {
                        return Err(tokens.unexpected());
                    }
                    let index = tokens.word()?;
                    let column = index.parse().ok().filter(|&column: &usize| column < width).ok_or_else(|| {
                        at_line(
                            line,
                            format!("{} is not the position of an attribute; give 0 to {}", quoted(&index), width - 1),
                        )
                    })?;
                    grid.spans[first + column] = store(&mut grid, &tokens.cell()?, column);
                    tokens.take(',');
                }
                tokens.take(',');
            }
            while !tokens.is_done() {
                if tokens.rest.starts_with(['{', '}']) {
                    return Err(tokens.unexpected());
                }
                let column = grid.spans.len() - first;
                let span = store(&mut grid, &tokens.cell()?, column);
                grid.spans.push(span);
                tokens.take(',');
            }
            if grid.spans.len() - first != width {
                let (values, attributes) = (counted(grid.spans.len() - first, "value"), counted(width, "attribute"));
                let remedy = "write ? for a missing value, and put quotes around one with spaces";
                return Err(at_line(line, format!("the row has {values} for {attributes}; {remedy}")));
            }
            grid.end_row(first, line, text.len())?;
        }
        Ok(grid)
    }
}
