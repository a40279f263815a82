//! Weka's ARFF: a header that declares each column, then dense or sparse rows.

use std::borrow::Cow;

use super::grid::Grid;
use super::text::{Block, Text};
use super::{DateOrder, Role, at_line, counted, quoted};
use crate::{Error, Result, Scale};

pub(super) struct Attribute {
    pub(super) name: String,
    pub(super) role: Role,
    /// The cell of a sparse row that leaves this column out.
    zero: String,
}

#[derive(Default)]
pub(super) struct Arff {
    pub(super) attributes: Vec<Attribute>,
    /// What the patterns of the date columns say.
    pub(super) date_order: Option<DateOrder>,
}

/// The rest of a line.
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
        let Some(quote) = ['\'', '"'].into_iter().find(|&quote| self.take(quote)) else {
            let rest = self.rest.trim_start();
            let word;
            (word, self.rest) =
                rest.split_at(rest.find(|c: char| c.is_whitespace() || ",{}%".contains(c)).unwrap_or(rest.len()));
            return Ok(word.into());
        };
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
        let (mut arff, mut in_list) = (Self::default(), false);
        while let Some(Block { text, line }) = text.next_line()? {
            let mut tokens = Tokens { rest: &text, line };
            if tokens.is_done() {
                continue;
            }
            match tokens.word()?.to_lowercase().as_str() {
                "@relation" => {}
                "@attribute" => {
                    arff.declare(&mut tokens)?;
                    in_list = text.contains('{') && !text.contains('}');
                }
                "@data" if !arff.attributes.is_empty() => return Ok(arff),
                // A long list of categories may run over several lines.
                _ if in_list => in_list = !text.contains('}'),
                _ => return Err(at_line(line, format!("ARFF needs an @attribute line here, not {}", quoted(&text)))),
            }
        }
        Err(Error::Data("the file has no @data line, so it is not ARFF or is cut short".into()))
    }

    fn declare(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let name = tokens.word()?.into_owned();
        let (role, zero) = match tokens.word()?.to_lowercase().as_str() {
            "" if tokens.take('{') => (Role::Categorical, tokens.word()?.into_owned()),
            "numeric" | "real" | "integer" => (Role::Ordered(Scale::Number), "0".into()),
            "string" => (Role::Inferred, String::new()),
            "date" => {
                let pattern = tokens.word()?;
                let order =
                    [('d', DateOrder::Dmy), ('M', DateOrder::Mdy)].into_iter().find(|(c, _)| pattern.starts_with(*c));
                self.date_order = self.date_order.or(order.map(|(_, order)| order));
                (Role::Inferred, String::new())
            }
            other => {
                let problem = format!(
                    "the attribute {name:?} has the type {}; only numeric, nominal, string and date are read",
                    quoted(other)
                );
                return Err(at_line(tokens.line, problem));
            }
        };
        self.attributes.push(Attribute { name, role, zero });
        crate::check_width(self.attributes.len())
    }

    pub(super) fn parse(&self, block: &Block) -> Result<Grid> {
        let (mut grid, width) = (Grid::default(), self.attributes.len());
        let zeros: Vec<_> = self.attributes.iter().map(|attribute| grid.store(&attribute.zero)).collect();
        for (text, line) in block.text.lines().zip(block.line..) {
            let (mut tokens, first) = (Tokens { rest: text, line }, grid.spans.len());
            if tokens.is_done() {
                continue;
            }
            if tokens.take('{') {
                grid.spans.extend(&zeros);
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
                    grid.spans[first + column] = grid.store(&tokens.word()?);
                    tokens.take(',');
                }
                tokens.take(',');
            }
            while !tokens.is_done() {
                if tokens.rest.starts_with(['{', '}']) {
                    return Err(tokens.unexpected());
                }
                let span = grid.store(&tokens.word()?);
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
