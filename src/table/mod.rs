//! Tables as they arrive: named columns that borrow Arrow arrays, NumPy memory or slices.

mod arrow;
mod band;
mod chunk;
mod column;
mod extension;
mod index;
mod numbers;
pub(crate) mod packed;
mod scale;
pub(crate) mod text;
mod value;
mod value_serde;

pub(crate) use band::respelled_band;
pub(crate) use chunk::{Cells, Text};
pub use chunk::{Chunk, Declared, Tick};
pub use column::Column;
pub(crate) use index::{KEY_BATCH, ValueIndex};
pub(crate) use numbers::{BATCH, for_each_bit, with_numbers};
pub use numbers::{Number, Numbers, Strided};
pub(crate) use scale::DAY;
pub use scale::Scale;
pub use text::Cleaning;
pub use value::Value;
pub(crate) use value::{from_order_key, order_key};

use crate::limits::MAX_COLUMNS;
use crate::{Error, Result};

/// Columns of equal length with distinct names.
///
/// ```
/// use id3rs::{Column, Table};
///
/// let table = Table::new([
///     Column::values("sex", [Some("female"), None]),
///     Column::numbers("age", &[31.0, f64::NAN]),
/// ])?;
/// assert_eq!(table.n_rows(), 2);
/// # Ok::<(), id3rs::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table<'a> {
    columns: Vec<Column<'a>>,
    n_rows: usize,
    named: bool,
    /// The options that its file was read with, for a model to keep.
    pub(crate) reading: serde_json::Map<String, serde_json::Value>,
}

impl<'a> Table<'a> {
    /// A table whose columns a model finds by name.
    pub fn new(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        let columns: Vec<_> = columns.into_iter().collect();
        Self::with_rows(columns.first().map_or(0, Column::len), columns)
    }

    /// As [`Table::new`], for a table that has `n_rows` rows even if it has no columns.
    pub fn with_rows(n_rows: usize, columns: Vec<Column<'a>>) -> Result<Self> {
        check_width(columns.len())?;
        let mut names = hashbrown::HashSet::with_capacity(columns.len());
        for column in &columns {
            if !names.insert(column.name()) {
                return Err(Error::column(column.name(), "the name is used twice; rename or drop one of the two"));
            }
            if column.len() != n_rows {
                let problem =
                    format!("it has {} rows, but the table has {n_rows}; give all columns one length", column.len());
                return Err(Error::column(column.name(), problem));
            }
        }
        drop(names);
        Ok(Self { columns, n_rows, named: true, reading: Default::default() })
    }

    /// A table whose columns are called `x0`, `x1`, ... and which a model matches by position.
    pub fn unnamed(n_rows: usize, columns: impl IntoIterator<Item = Chunk<'a>>) -> Result<Self> {
        let columns = columns.into_iter().enumerate().map(|(i, chunk)| Column::from_chunks(format!("x{i}"), [chunk]));
        Ok(Self { named: false, ..Self::with_rows(n_rows, columns.collect())? })
    }

    /// Views a row-major matrix of `n_columns` columns as an unnamed table.
    pub fn from_matrix<T: Number>(cells: &'a [T], n_columns: usize) -> Result<Self> {
        check_width(n_columns)?;
        if n_columns == 0 || !cells.len().is_multiple_of(n_columns) {
            return Err(Error::Data(format!("{} cells do not make whole rows of {n_columns} columns", cells.len())));
        }
        let n_rows = cells.len() / n_columns;
        let column = |first: usize| Strided::borrowed(&cells[first.min(cells.len())..], n_columns, n_rows);
        Self::unnamed(n_rows, (0..n_columns).map(|first| Chunk::numbers(Numbers::new(column(first)))))
    }

    /// The same table, with the options that its file was read with, for a model to keep.
    #[must_use]
    pub fn read_with(self, reading: serde_json::Map<String, serde_json::Value>) -> Self {
        Self { reading, ..self }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }

    /// Whether the columns came with names.
    pub fn is_named(&self) -> bool {
        self.named
    }

    /// The column called `name`, or an error that lists what there is.
    pub fn column(&self, name: &str) -> Result<&Column<'a>> {
        self.columns.iter().find(|column| column.name() == name).ok_or_else(|| self.no_such_column(name))
    }

    pub(crate) fn no_such_column(&self, name: &str) -> Error {
        let names = || self.columns.iter().map(Column::name);
        let hint = match names().find(|other| other.trim().eq_ignore_ascii_case(name.trim())) {
            Some(near) => format!("did you mean {near:?}?"),
            None if self.columns.is_empty() => "add it".into(),
            None => {
                let more = if self.columns.len() > 12 { ", ..." } else { "" };
                let listed: Vec<_> = names().take(12).map(|other| format!("{other:?}")).collect();
                format!("add it or check the name (found {}{more})", listed.join(", "))
            }
        };
        Error::column(name, format!("the data has no such column; {hint}"))
    }
}

/// Fails if a table of `n_columns` columns is over the limit.
pub(crate) fn check_width(n_columns: usize) -> Result<()> {
    if n_columns > MAX_COLUMNS {
        let problem = format!("the table has {n_columns} columns, and the limit is {MAX_COLUMNS}; select fewer");
        return Err(Error::Data(problem));
    }
    Ok(())
}
