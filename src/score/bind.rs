//! Matches a table's columns and cells to a tree's features.

use crate::tree::{Cell, Feature, Kind, Tree};
use crate::{Column, Error, Result, Scale, Table, Value};

impl Feature {
    /// `value` as this column's tests see it. `row` is for the error.
    #[inline]
    pub fn cell(&self, value: &Value<'_>, row: usize) -> Result<Cell> {
        match (&self.kind, value) {
            _ if value.is_missing() => Ok(Cell::Missing),
            (Kind::Categorical(categories), _) if self.has_rules() => Ok(self.cleaned_category(categories, value)),
            (Kind::Categorical(categories), _) => Ok(categories.find(value).map_or(Cell::Unseen, Cell::Category)),
            (Kind::Ordered(Scale::Number), Value::Float(number)) => Ok(self.number_cell(*number)),
            (Kind::Ordered(scale), _) => self.position(*scale, value, row),
        }
    }

    fn position(&self, scale: Scale, value: &Value<'_>, row: usize) -> Result<Cell> {
        let position = match value {
            Value::Text(text) => self.cleaned_position(scale, text),
            Value::Bool(flag) if scale == Scale::Number => Some(Cell::Number(f64::from(u8::from(*flag)))),
            other => {
                other.ordered().filter(|(found, _)| *found == scale).map(|(_, position)| self.number_cell(position))
            }
        };
        position.ok_or_else(|| {
            let problem = format!(
                "{} is not a {}, as this column was in training; correct it, or use None for a missing value",
                value.quoted(),
                scale.name()
            );
            Error::cell(&self.name, row, problem)
        })
    }
}

impl Tree {
    /// The position of `feature` in a row of `width` cells with no names.
    pub fn position_in_array(&self, feature: usize, width: usize) -> Result<usize> {
        if width == self.features().len() {
            return Ok(feature);
        }
        let position = self.features().get(feature).and_then(|f| f.name.strip_prefix('x')?.parse::<usize>().ok());
        position.filter(|&position| position < width && self.schema.array_width == Some(width)).ok_or_else(|| {
            Error::Data(format!(
                "the data has {width} columns with no names, and the tree was trained on {}; \
                 give every column of `features`, in that order, or name the columns",
                self.features().len()
            ))
        })
    }

    /// The column of `table` for each of [`Tree::used_features`].
    pub fn bind<'t, 'a>(&self, table: &'t Table<'a>) -> Result<Vec<&'t Column<'a>>> {
        let columns = table.columns();
        if !table.is_named() && !self.features().is_empty() {
            self.position_in_array(0, columns.len())?;
        }
        // Columns usually come in training order, so each search starts where the last one ended.
        let mut last = 0;
        let find = |&feature: &usize| {
            let name = &self.features()[feature].name;
            last = match table.is_named() {
                false => self.position_in_array(feature, columns.len())?,
                true => ((last..columns.len()).chain(0..last).find(|&index| columns[index].name() == name))
                    .ok_or_else(|| table.no_such_column(name))?,
            };
            columns[last].check_usable()?;
            Ok(&columns[last])
        };
        self.used_features().iter().map(find).collect()
    }
}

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
