//! The features as small codes. They hold nothing of the target or the weights.

use std::ops::Index;

use super::bins::Bins;
use super::categories::Codes;
use crate::tree::Cell;
use crate::{Missing, job};

/// Rows packed in one task.
const PACK_ROWS: usize = 1 << 13;

/// A column that can split rows.
pub(crate) struct EncodedColumn<'a> {
    /// Its position among the features.
    pub(crate) feature: usize,
    /// The number of categories or bins. A missing cell has this as its code.
    pub(crate) n_known: usize,
    pub(crate) has_missing: bool,
    pub(crate) codes: Codes,
    /// `None` for categories.
    pub(crate) bins: Option<Bins<'a>>,
    /// Its position in a packed row, if its codes are bytes. Columns with fewer codes come first.
    pub(crate) lane: Option<usize>,
}

impl EncodedColumn<'_> {
    /// The number of distinct codes.
    #[inline]
    pub(crate) fn n_codes(&self) -> usize {
        self.n_known + usize::from(self.has_missing)
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Cell {
        match (self.codes.get(row), &self.bins) {
            (code, _) if code == self.n_known => Cell::Missing,
            (bin, Some(bins)) => Cell::Number(bins.number(bin, row)),
            (code, None) => Cell::Category(code as u32),
        }
    }

    /// `answer` as a function of the row. For many rows, each category is asked about only once.
    pub(crate) fn by_row<T: Copy>(&self, n_rows: usize, answer: impl Fn(Cell) -> T) -> impl Fn(usize) -> T {
        let is_tabulated = self.bins.is_none() && n_rows > self.n_known;
        let cells = (0..self.n_known as u32).map(Cell::Category).chain([Cell::Missing]);
        let by_code: Vec<T> = cells.take_while(|_| is_tabulated).map(&answer).collect();
        move |row| by_code.get(self.codes.get(row)).copied().unwrap_or_else(|| answer(self.cell(row)))
    }
}

/// A position among the encoded columns. It is not the feature's, since some features are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ColumnId(u32);

impl ColumnId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// All columns that can split rows.
pub(crate) struct EncodedFeatures<'a> {
    pub(crate) n_rows: usize,
    pub(crate) columns: Vec<EncodedColumn<'a>>,
    /// For each feature, its column, if it has one.
    column_of: Vec<ColumnId>,
    /// The byte codes again, row by row, so that a row's cells share a cache line.
    pub(crate) packed: Vec<u8>,
    /// Bytes in a packed row.
    pub(crate) n_lanes: usize,
}

impl<'a> EncodedFeatures<'a> {
    pub(crate) fn new(n_features: usize, n_rows: usize, mut columns: Vec<EncodedColumn<'a>>) -> Self {
        let mut column_of = vec![ColumnId(u32::MAX); n_features];
        columns.iter().zip(0..).for_each(|(column, id)| column_of[column.feature] = ColumnId(id));
        let mut by_width: Vec<_> = columns.iter_mut().collect();
        by_width.sort_by_key(|column| column.n_codes());
        let mut lanes = Vec::new();
        for EncodedColumn { codes, lane, .. } in by_width {
            if let Codes::Narrow(codes) = codes {
                *lane = Some(lanes.len());
                lanes.push(&codes[..]);
            }
        }
        let (packed, n_lanes) = (pack(&lanes, n_rows), lanes.len());
        Self { n_rows, columns, column_of, packed, n_lanes }
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ColumnId> + use<> {
        (0..self.columns.len() as u32).map(ColumnId)
    }

    /// Whether some row may be sent down several branches.
    pub(crate) fn are_blended(&self, missing: Missing) -> bool {
        missing == Missing::Blend && self.columns.iter().any(|column| column.has_missing)
    }

    /// The id of a feature that some split tests.
    #[inline]
    pub(crate) fn id_of(&self, feature: usize) -> ColumnId {
        self.column_of[feature]
    }
}

impl<'a> Index<ColumnId> for EncodedFeatures<'a> {
    type Output = EncodedColumn<'a>;

    #[inline]
    fn index(&self, id: ColumnId) -> &Self::Output {
        &self.columns[id.index()]
    }
}

/// Transposes columns of bytes into rows, with room after the last for a vector load.
fn pack(columns: &[&[u8]], n_rows: usize) -> Vec<u8> {
    let width = columns.len();
    let mut packed = vec![0; n_rows * width + 32];
    job::map(packed[..n_rows * width].chunks_mut(PACK_ROWS * width.max(1)).enumerate(), |(task, packed)| {
        // Tiles of a few hundred rows keep the writes within the first cache.
        for (tile, packed) in packed.chunks_mut(256 * width).enumerate() {
            let rows = task * PACK_ROWS + tile * 256..task * PACK_ROWS + tile * 256 + packed.len() / width;
            let (fours, rest) = columns.as_chunks::<4>();
            for (group, four) in fours.iter().enumerate() {
                let [a, b, c, d] = four.map(|column| &column[rows.clone()]);
                let mut words = [[0; 4]; 256];
                for (row, word) in words[..rows.len()].iter_mut().enumerate() {
                    *word = [a[row], b[row], c[row], d[row]];
                }
                packed
                    .chunks_exact_mut(width)
                    .zip(&words)
                    .for_each(|(row, word)| row[group * 4..][..4].copy_from_slice(word));
            }
            for (lane, column) in (fours.len() * 4..).zip(rest) {
                packed.chunks_exact_mut(width).zip(&column[rows.clone()]).for_each(|(row, &code)| row[lane] = code);
            }
        }
    });
    packed
}
