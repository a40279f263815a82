//! Counts the cells that were unlike all in training.

use crate::{Error, Result, Value};

/// Cells of one column that were unlike all in training: new categories, or gaps where it had none.
#[derive(Clone, Debug, PartialEq)]
pub struct UnseenColumn {
    /// The column's name.
    pub column: String,
    /// How many of its cells were tested and unseen.
    pub count: usize,
    /// The first such cell's row.
    pub row: usize,
    /// The first such cell.
    pub example: Value<'static>,
    last_row: usize,
}

/// The unseen categories that a call met. Only cells that a row's path tests are counted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unseen(Vec<UnseenColumn>);

impl Unseen {
    /// Counts a cell. Rows must come in order.
    #[cold]
    pub fn record(&mut self, column: &str, row: usize, value: &Value<'_>) {
        match self.0.iter_mut().find(|found| found.column == column) {
            Some(found) => found.count += usize::from(std::mem::replace(&mut found.last_row, row) != row),
            None => {
                let example = value.clone().into_owned();
                self.0.push(UnseenColumn { column: column.into(), count: 1, row, example, last_row: row });
            }
        }
    }

    /// Adds what was met in later rows, whose numbering starts at `first_row`.
    pub fn append(&mut self, later: Self, first_row: usize) {
        for more in later.0 {
            match self.0.iter_mut().find(|found| found.column == more.column) {
                Some(found) => found.count += more.count,
                None => self.0.push(UnseenColumn { row: more.row + first_row, ..more }),
            }
        }
    }

    /// The reports of tasks that took the rows in order, and numbered them as the table does.
    pub(crate) fn joined(reports: Vec<Self>) -> Self {
        let mut all = Self::default();
        reports.into_iter().for_each(|report| all.append(report, 0));
        all
    }

    /// The columns concerned, in order of their first unseen cell.
    pub fn columns(&self) -> &[UnseenColumn] {
        &self.0
    }

    /// One sentence on all that was met, if anything was.
    pub fn message(&self) -> Option<String> {
        let describe = |UnseenColumn { column, count, example, .. }: &UnseenColumn| {
            let cells = if *count == 1 { "cell" } else { "cells" };
            match example {
                Value::Missing => {
                    format!("column {column:?} has {count} missing or unseen {cells}, and had no gap in training")
                }
                _ => format!(
                    "column {column:?} has {count} {cells} with a category not seen in training, such as {}",
                    example.quoted()
                ),
            }
        };
        (!self.0.is_empty()).then(|| self.0.iter().map(describe).collect::<Vec<_>>().join("; "))
    }

    /// Fails, naming the first unseen cell, if there was one.
    pub fn refuse(&self) -> Result<()> {
        let Some(first) = self.0.first() else { return Ok(()) };
        let cause = match &first.example {
            Value::Missing => "the value is missing, which it never was in training".into(),
            category => format!("the category {} was not seen in training", category.quoted()),
        };
        let problem = format!("{cause}; correct it, or allow it with on_unseen=\"warn\"");
        Err(Error::cell(&first.column, first.row, problem))
    }
}
