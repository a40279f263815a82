//! A named column: chunks of cells, and what kind of values they hold.

use std::ops::Range;

use super::{Cells, Chunk, Declared, Number, Numbers, Scale, Value};
use crate::{Error, Result};

/// A named run of cells, borrowed where the source allows.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    name: String,
    chunks: Vec<Chunk<'a>>,
    /// The first row of each chunk, then the number of rows.
    starts: smallvec::SmallVec<[usize; 2]>,
    /// How a file's reader got these values from their text.
    pub(crate) rules: Option<std::sync::Arc<crate::table::text::TextRules>>,
}

impl<'a> Column<'a> {
    /// A column of the cells of `chunks`, in order.
    pub fn from_chunks(name: impl Into<String>, chunks: impl IntoIterator<Item = Chunk<'a>>) -> Self {
        let mut chunks = Vec::from_iter(chunks);
        chunks.retain(|chunk| !chunk.is_empty());
        let mut starts = smallvec::smallvec![0];
        for chunk in &chunks {
            starts.push(starts[starts.len() - 1] + chunk.len());
        }
        Self { name: name.into(), chunks, starts, rules: None }
    }

    /// Numbers, read in place. NaN is missing.
    pub fn numbers<T: Number>(name: impl Into<String>, numbers: &'a [T]) -> Self {
        Self::from_chunks(name, [Chunk::numbers(Numbers::new(numbers))])
    }

    /// Text, booleans, numbers or options of them. `None` is missing.
    pub fn values<V: Into<Value<'a>>>(name: impl Into<String>, values: impl IntoIterator<Item = V>) -> Self {
        Self::from_chunks(name, [Chunk::values(values)])
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same cells under another name.
    #[must_use]
    pub fn renamed(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// The same column, missing wherever `present` has a null.
    pub(crate) fn masked(&self, present: Option<&arrow_buffer::NullBuffer>) -> Self {
        let mask = |(chunk, &start): (&Chunk<'a>, &usize)| {
            chunk.clone().with_nulls(present.map(|present| present.slice(start, chunk.len())).as_ref())
        };
        Self::from_chunks(&self.name, self.chunks.iter().zip(&self.starts).map(mask))
    }

    /// Whether `other` holds the same values. A clone is known without reading them.
    pub(crate) fn has_same_cells(&self, other: &Column<'_>) -> bool {
        let is_clone =
            self.starts == other.starts && self.chunks.iter().zip(&other.chunks).all(|(a, b)| a.shares_cells(b));
        is_clone || self.iter().eq(other.iter())
    }

    /// What the column's source says that it is.
    pub(crate) fn declared(&self) -> Declared {
        self.chunks.iter().map(|chunk| chunk.declared).min().unwrap_or_default()
    }

    /// The entries of the chunks' dictionaries, each once and in their order.
    pub(crate) fn dictionary(&self) -> Vec<Value<'static>> {
        let dictionaries = self.chunks.iter().filter_map(|chunk| match &chunk.cells {
            Cells::Coded(_, dictionary) => Some(dictionary),
            _ => None,
        });
        let mut dictionaries: Vec<_> = dictionaries.collect();
        dictionaries.dedup_by(|a, b| std::sync::Arc::ptr_eq(a, b));
        // A chunk may list only some of the entries, and the fullest list has the most of the order.
        dictionaries.sort_by_key(|dictionary| std::cmp::Reverse(dictionary.len()));
        let entries =
            dictionaries.into_iter().flat_map(|dictionary| (0..dictionary.len()).map(|entry| dictionary.get(entry)));
        let mut seen = hashbrown::HashSet::new();
        let is_new = |entry: &Value<'static>| !entry.is_missing() && seen.insert(entry.clone());
        entries.map(|entry| entry.into_owned().canonical()).filter(is_new).collect()
    }

    /// Marks the cells that are not missing, unless all are known.
    pub(crate) fn known(&self) -> Option<arrow_buffer::NullBuffer> {
        let marks = || arrow_buffer::NullBuffer::from_iter(self.iter().map(|cell| !cell.is_missing()));
        self.chunks.iter().any(Chunk::may_have_gaps).then(marks).filter(|known| known.null_count() > 0)
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.starts[self.chunks.len()]
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// The cell at `row`. Panics if there is no such row.
    pub fn get(&self, row: usize) -> Value<'_> {
        let (chunk, offset) = self.locate(row);
        chunk.get(offset)
    }

    /// Every cell in turn.
    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> {
        self.chunks.iter().flat_map(|chunk| (0..chunk.len()).map(|row| chunk.get(row)))
    }

    pub(crate) fn chunks(&self) -> &[Chunk<'a>] {
        &self.chunks
    }

    /// The position of the chunk that holds `row`.
    #[inline]
    pub(crate) fn chunk_of(&self, row: usize) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }

    /// The chunk that holds `row`, and the row's position in it.
    #[inline]
    pub(crate) fn locate(&self, row: usize) -> (&Chunk<'a>, usize) {
        let index = self.chunk_of(row);
        (&self.chunks[index], row - self.starts[index])
    }

    /// The parts of `rows`, each as a chunk, its rows, and their offsets from `rows.start`.
    pub(crate) fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = (&Chunk<'a>, Range<usize>, Range<usize>)> {
        let mut next = rows.start;
        std::iter::from_fn(move || {
            (next < rows.end).then(|| {
                let (chunk, offset) = self.locate(next);
                let (len, done) = ((chunk.len() - offset).min(rows.end - next), next - rows.start);
                next += len;
                (chunk, offset..offset + len, done..done + len)
            })
        })
    }

    /// Writes the positions of the rows from `first_row` on to `out`, with NaN for missing.
    pub(crate) fn read_ordered(&self, first_row: usize, out: &mut [f64]) {
        for (chunk, rows, slots) in self.pieces(first_row..first_row + out.len()) {
            chunk.read_ordered(rows, &mut out[slots]);
        }
    }

    /// Fails, with the reason, if some cells cannot be read.
    pub fn check_usable(&self) -> Result<()> {
        self.chunks.iter().find_map(Chunk::unusable_reason).map_or(Ok(()), |why| Err(Error::column(&self.name, why)))
    }

    /// Every cell as a number, booleans as 0 and 1. Any other cell is an error that calls it `noun`.
    pub fn to_numbers(&self, noun: &str) -> Result<Vec<f64>> {
        self.check_usable()?;
        let (mut numbers, are_numbers) = (vec![0.0; self.len()], self.scale() == Some(Scale::Number));
        self.read_ordered(0, &mut numbers);
        for (row, number) in numbers.iter_mut().enumerate().filter(|(_, number)| !are_numbers || number.is_nan()) {
            *number = match self.get(row) {
                Value::Bool(flag) => f64::from(u8::from(flag)),
                Value::Int(_) | Value::Float(_) => *number,
                other => {
                    return Err(Error::cell(
                        &self.name,
                        row,
                        format!("a {noun} must be a number, not {}; correct it", other.quoted()),
                    ));
                }
            };
        }
        Ok(numbers)
    }

    /// The scale that all cells lie on, or `None` if they are categories.
    pub fn scale(&self) -> Option<Scale> {
        let mut found = None;
        let mut agrees = |scale: Scale| *found.get_or_insert(scale) == scale;
        let ordered = self.chunks.iter().all(|chunk| match &chunk.cells {
            Cells::Numbers(_) => agrees(Scale::Number),
            Cells::Times(_, scale, _) => agrees(*scale),
            Cells::Values(values) => values.iter().enumerate().all(|(row, value)| {
                value.is_missing() || chunk.is_null(row) || value.ordered().is_some_and(|(scale, _)| agrees(scale))
            }),
            _ => false,
        });
        ordered.then(|| found.unwrap_or(Scale::Number))
    }
}
