//! Splits JSON objects into cells: one object a line, or one array of them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::grid::Grid;
use super::hints::Hints;
use super::text::{Block, count_lines};
use super::{at_line, quoted};
use crate::table::ValueIndex;
use crate::{Result, Value};

/// Every row holds a cell for every key, so keys that seldom repeat would cost the square of the file's size.
const MAX_CELLS_PER_BYTE: usize = 32;

/// A string, borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members, in order and unparsed, so that numbers keep their digits.
struct Members<'a>(Vec<(Key<'a>, &'a RawValue)>);

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(16)))
    }
}

fn invalid(line: usize, error: &serde_json::Error) -> crate::Error {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let problem = format!("the JSON is not valid ({cause}); give one object for each row, such as {{\"age\": 31}}");
    at_line(line + error.line().saturating_sub(1), problem)
}

/// Calls `visit` with the members, the line and the length of each object.
fn for_each_object(block: &Block, mut visit: impl FnMut(Members<'_>, usize, usize) -> Result<()>) -> Result<()> {
    let (mut rest, mut line, respelled) = (block.text.as_str(), block.line, OnceCell::new());
    loop {
        let object = rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '[' | ']' | ','));
        line += rest.bytes().take(rest.len() - object.len()).filter(|&byte| byte == b'\n').count();
        let mut values = serde_json::Deserializer::from_str(object).into_iter();
        let Some(members) = values.next() else { return Ok(()) };
        if members.is_err() && respelled.get().is_none() {
            rest = respelled.get_or_init(|| strict(object));
            continue;
        }
        visit(members.map_err(|error| invalid(line, &error))?, line, values.byte_offset())?;
        line += count_lines(&object[..values.byte_offset()]);
        rest = &object[values.byte_offset()..];
    }
}

/// Calls `visit` with the position of each byte of `text` that is in no string, and the byte.
fn for_each_bare_byte(text: &str, mut visit: impl FnMut(usize, u8)) {
    let (mut bytes, mut in_string) = (text.bytes().enumerate(), false);
    while let Some((position, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            _ if !in_string => visit(position, byte),
            _ => {}
        }
    }
}

/// `text` as JSON allows it: without the NaN and Infinity that Python writes, or a comma before a closing bracket.
fn strict(text: &str) -> String {
    let (mut respelled, mut copied) = (String::new(), 0);
    for_each_bare_byte(text, |position, byte| {
        let (word, spelling) = match byte {
            b'N' => ("NaN", "null"),
            b'I' => ("Infinity", "1e999"),
            b',' if text[position + 1..].trim_start().starts_with(['}', ']']) => (",", ""),
            _ => return,
        };
        if position >= copied && text[position..].starts_with(word) {
            respelled.extend([&text[copied..position], spelling]);
            copied = position + word.len();
        }
    });
    respelled + &text[copied..]
}

/// The length of the whole objects in `text`.
pub(super) fn cut(text: &str) -> usize {
    // No string holds a line end, and only outermost objects follow each other with no comma.
    let start = memchr::memmem::rfind(text.as_bytes(), b"}\n{").map_or(0, |end| end + 1);
    let (mut length, mut depth) = (start, 0_usize);
    for_each_bare_byte(&text[start..], |position, byte| match byte {
        b'{' => depth += 1,
        b'}' => {
            depth = depth.saturating_sub(1);
            length = if depth == 0 { start + position + 1 } else { length };
        }
        _ => {}
    });
    length
}

/// The keys of a file's objects, in order of first appearance.
#[derive(Default)]
pub(super) struct Keys {
    index: ValueIndex,
    /// For each key, whether it ever has a string that starts as a number does.
    has_text: Vec<bool>,
}

impl Keys {
    /// The column of an object's key. Most objects have the same keys in the same order, which spares a hash.
    fn find(&self, key: &str, position: usize) -> Option<usize> {
        match self.index.values().get(position) {
            Some(Value::Text(usual)) if usual == key => Some(position),
            _ => self.index.find(&key.into()).map(|column| column as usize),
        }
    }

    fn add(&mut self, key: &Value<'_>, is_text: bool) {
        match self.has_text.get_mut(self.index.add(key) as usize) {
            Some(has_text) => *has_text |= is_text,
            None => self.has_text.push(is_text),
        }
    }

    pub(super) fn of(block: &Block) -> Result<Self> {
        let mut keys = Self::default();
        for_each_object(block, |Members(members), _, _| {
            for (position, (Key(key), value)) in members.into_iter().enumerate() {
                let is_text = matches!(value.get().as_bytes(), [b'"', b'0'..=b'9' | b'-', ..]);
                match keys.find(&key, position) {
                    Some(column) => keys.has_text[column] |= is_text,
                    None => keys.add(&Value::Text(key), is_text),
                }
            }
            Ok(())
        })?;
        Ok(keys)
    }

    pub(super) fn merge(&mut self, later: &Self) -> Result<()> {
        later.index.values().iter().zip(&later.has_text).for_each(|(key, &has_text)| self.add(key, has_text));
        crate::table::check_width(self.has_text.len())
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.index.values().iter().map(ToString::to_string).collect()
    }

    pub(super) fn declared(&self) -> Vec<Hints> {
        self.has_text.iter().map(|&is_text| Hints { is_text, ..Hints::default() }).collect()
    }

    /// A row for each object. Null and an absent key are empty cells, and a nested value is its text.
    pub(super) fn parse(&self, block: &Block) -> Result<Grid> {
        const ABSENT: [u32; 2] = [0, 0];
        let mut grid = Grid::default();
        // So that no stored cell has the span of an absent one.
        grid.store(" ");
        for_each_object(block, |Members(members), line, n_bytes| {
            let first = grid.spans.len();
            let is_nested = |(_, value): &(_, &RawValue)| value.get().starts_with(['{', '[']);
            if (block.line, first) == (1, 0) && !members.is_empty() && members.iter().all(is_nested) {
                let problem = "the object holds whole columns or tables; give one object for each row, \
                               as pandas' to_json does with orient='records'";
                return Err(at_line(line, problem));
            }
            grid.spans.resize(first + self.has_text.len(), ABSENT);
            grid.check_density(block.text.len(), MAX_CELLS_PER_BYTE, line, "give the objects the same keys")?;
            for (position, (Key(key), value)) in members.into_iter().enumerate() {
                let Some(column) = self.find(&key, position) else { continue };
                let span = match value.get() {
                    "null" => grid.store(""),
                    text if text.starts_with('"') && !text.contains('\\') => grid.store(&text[1..text.len() - 1]),
                    text if text.starts_with('"') => {
                        grid.store(&serde_json::from_str::<Key<'_>>(text).map_err(|error| invalid(line, &error))?.0)
                    }
                    other => grid.store(other),
                };
                if std::mem::replace(&mut grid.spans[first + column], span) != ABSENT {
                    return Err(at_line(line, format!("the key {} is used twice; keep one", quoted(&key))));
                }
            }
            grid.end_row(first, line, n_bytes)
        })?;
        Ok(grid)
    }
}
