//! What a caller may say about a file and its columns. All that is left out is found from the file.

use std::path::Path;

use serde::Deserialize;

use crate::table::text::DateOrder;
use crate::{Scale, Value};

/// A kind of text file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Delimited text, whatever its delimiter.
    Csv,
    /// JSON objects, one a line or in one array.
    Jsonl,
    /// Weka's format.
    Arff,
}

impl Format {
    /// The format that a file's name promises.
    pub fn of(path: &Path) -> Self {
        let name = path.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.').map(|(_, extension)| extension) {
            Some("jsonl" | "ndjson" | "json") => Self::Jsonl,
            Some("arff") => Self::Arff,
            _ => Self::Csv,
        }
    }

    /// The format that the start of a file's text shows.
    pub(super) fn shown_by(text: &str) -> Self {
        let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('%'));
        let word = first.and_then(|line| line.split_whitespace().next()).unwrap_or_default();
        let object = text.trim_start().trim_start_matches('[').trim_start().strip_prefix('{');
        if word.eq_ignore_ascii_case("@relation") || word.eq_ignore_ascii_case("@attribute") {
            Self::Arff
        } else if object.is_some_and(|members| members.trim_start().starts_with('"')) {
            Self::Jsonl
        } else {
            Self::Csv
        }
    }
}

/// The mark before a number's fraction. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Decimal {
    /// As in 1,234.5.
    #[serde(rename = ".")]
    Point,
    /// As in 1.234,5.
    #[serde(rename = ",")]
    Comma,
}

/// What to do with categories that differ only in letter case, spacing or a final full stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    /// They are different categories.
    Keep,
    /// They are one, under the commonest spelling or the one that the model knows.
    Fold,
}

/// How to read a text file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// By default it follows the file's name, or else its first line.
    pub format: Option<Format>,
    /// A label of the Encoding Standard, such as `windows-1252`, or Python's name for a code page.
    pub encoding: Option<String>,
    /// By default a comma, a semicolon, a tab, a bar, or runs of spaces, for which a space stands.
    pub delimiter: Option<char>,
    /// A double or a single quote. By default the one that the first rows use.
    pub quote: Option<char>,
    /// Lines to pass over at the top of delimited text.
    pub skip_rows: usize,
    /// Whether the first row holds column names. By default it does, unless `names` is given.
    pub header: Option<bool>,
    /// The columns' names.
    pub names: Option<Vec<String>>,
    /// The cells that stand for a missing value, in place of the usual ones.
    pub missing_values: Option<Vec<String>>,
    /// Needed only where the numbers leave it open.
    pub decimal: Option<Decimal>,
    /// Needed only where the dates leave it open.
    pub date_order: Option<DateOrder>,
    /// Needed only where categories differ in case alone.
    pub case: Option<Case>,
}

/// What a column is read as.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// Whatever its cells show it to be.
    #[default]
    Inferred,
    /// Nothing: it is not needed.
    Skipped,
    /// Categories, even if they look like numbers or dates.
    Categorical,
    /// Numbers or times. Any other cell stays text, for the scorer to judge if a row's path tests it.
    Ordered(Scale),
    /// These categories, none of which is a missing marker, and any others.
    Known(Vec<Value<'static>>),
}

impl Role {
    /// The role of a column that held `categories` in training.
    pub(super) fn known(categories: &[Value<'static>]) -> Self {
        let scale = |value: &Value<'_>| value.ordered().map(|(scale, _)| scale);
        match categories.first().and_then(scale) {
            Some(first) if categories.iter().all(|value| scale(value) == Some(first)) => Self::Ordered(first),
            _ => Self::Known(categories.to_vec()),
        }
    }
}
