//! Reads one chunk of a column as the cells that kernels test.

use std::ops::Range;

use super::layout::Bits;
use crate::table::{Cells, KEY_BATCH, Number, with_numbers};
use crate::tree::{Cell, Feature, Kind};
use crate::{Chunk, Scale, Value};

/// A NaN that no data holds after [`Reader::visit`]: an ordered cell that needs the plain walk.
pub(super) const UNREADABLE: Bits = u64::MAX;
const MISSING_NUMBER: Bits = f64::NAN.to_bits();

pub(super) struct Reader<'r> {
    feature: &'r Feature,
    chunk: &'r Chunk<'r>,
    /// The code of each dictionary entry, or of each small whole number, then that of any other.
    codes: Option<Vec<u32>>,
    /// The numbers that stand for a missing value.
    markers: &'r [f64],
}

fn code(feature: &Feature, value: &Value<'_>) -> u32 {
    let missing = feature.categories().len() as u32;
    match feature.cell(value, 0) {
        Ok(Cell::Category(code)) => code,
        Ok(Cell::Missing) => missing,
        _ => missing + 1,
    }
}

impl<'r> Reader<'r> {
    pub(super) fn new(feature: &'r Feature, chunk: &'r Chunk<'r>) -> Self {
        let n_rows = chunk.len();
        let codes = match (&feature.kind, &chunk.cells) {
            (Kind::Categorical(_), Cells::Coded(_, dictionary)) if dictionary.len() <= n_rows => {
                let entries = (0..dictionary.len()).map(|entry| dictionary.get(entry)).chain([Value::Missing]);
                Some(entries.map(|value| code(feature, &value)).collect())
            }
            (Kind::Categorical(_), Cells::Numbers(_)) if n_rows >= 1024 => {
                Some((0..256).map(|whole| code(feature, &Value::Int(whole))).collect())
            }
            _ => None,
        };
        Self { feature, chunk, codes, markers: feature.numeric_markers() }
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.chunk.cells, Cells::Text(_) | Cells::Values(_))
    }

    /// Whether some cell may come out as [`UNREADABLE`].
    pub(super) fn may_be_unreadable(&self) -> bool {
        match (self.feature.scale(), &self.chunk.cells) {
            (None, _) | (Some(Scale::Number), Cells::Numbers(_)) => false,
            (Some(scale), Cells::Times(_, found, _)) => scale != *found,
            _ => true,
        }
    }

    fn missing(&self) -> Bits {
        if self.feature.scale().is_some() { MISSING_NUMBER } else { self.feature.categories().len() as Bits }
    }

    /// Writes the cells of `rows` to `out`. A code is never above the one for the plain walk.
    pub(super) fn read_run(&self, rows: Range<usize>, out: &mut [Bits]) {
        match (self.feature.scale(), &self.chunk.cells) {
            (Some(Scale::Number), Cells::Numbers(numbers)) if self.markers.is_empty() => {
                with_numbers!(numbers, view => view.zip(rows.clone(), out, |slot, number| *slot = number.to_f64().to_bits()));
            }
            _ => self.visit(rows.clone(), |position, cell| out[position] = cell),
        }
        let missing = self.missing();
        self.chunk.for_each_null(rows, |offset| out[offset] = missing);
    }

    /// Calls `sink` with the position and the cell of each of `rows`, which count from `first_row`.
    #[inline(always)]
    pub(super) fn read_each(&self, first_row: usize, rows: &[u16], mut sink: impl FnMut(usize, Bits)) {
        let listed = rows.iter().map(|&row| first_row + usize::from(row));
        let Some(nulls) = &self.chunk.nulls else { return self.visit(listed, sink) };
        let (missing, bits, first_bit) = (self.missing(), nulls.validity(), nulls.offset() + first_row);
        self.visit(
            listed,
            #[inline(always)]
            |position, cell| {
                let bit = first_bit + usize::from(rows[position]);
                sink(position, std::hint::select_unpredictable(bits[bit / 8] >> (bit % 8) & 1 == 0, missing, cell));
            },
        );
    }

    /// Writes the entry of `by_code` for each of `rows` in one lookup, if the chunk holds dictionary
    /// positions and there are enough rows to pay for a table. Returns whether it did.
    #[inline]
    pub(super) fn map_codes(&self, first_row: usize, rows: &[u16], by_code: &[u8], out: &mut [u8]) -> bool {
        let (Cells::Coded(entries, _), Some(codes)) = (&self.chunk.cells, &self.codes) else { return false };
        let mut table = [0; 512];
        if codes.len() > rows.len().min(table.len()) {
            return false;
        }
        table.iter_mut().zip(codes).for_each(|(mapped, &code)| *mapped = by_code[code as usize]);
        let last = (codes.len() - 1) % table.len();
        with_numbers!(entries, view => {
            let (memory, stride) = (&view.memory()[first_row * view.stride()..], view.stride());
            out.iter_mut().zip(rows).for_each(|(out, &row)| *out = table[memory[usize::from(row) * stride].to_code().min(last)]);
        });
        if let Some(nulls) = &self.chunk.nulls {
            let (bits, first_bit) = (nulls.validity(), nulls.offset() + first_row);
            for (out, bit) in out.iter_mut().zip(rows.iter().map(|&row| first_bit + usize::from(row))) {
                *out = std::hint::select_unpredictable(bits[bit / 8] >> (bit % 8) & 1 == 0, table[last], *out);
            }
        }
        true
    }

    /// As [`Reader::read_each`], with any cell where the chunk has a null.
    #[inline(always)]
    fn visit(&self, rows: impl Iterator<Item = usize>, mut sink: impl FnMut(usize, Bits)) {
        let (feature, chunk) = (self.feature, self.chunk);
        match (&feature.kind, &chunk.cells, &self.codes) {
            (Kind::Ordered(Scale::Number), Cells::Numbers(numbers), _) if !self.markers.is_empty() => {
                with_numbers!(numbers, view => for (position, row) in rows.enumerate() {
                    let number = view.get(row).to_f64();
                    sink(position, if self.markers.contains(&number) { MISSING_NUMBER } else { number.to_bits() });
                })
            }
            (Kind::Ordered(Scale::Number), Cells::Numbers(numbers), _) => with_numbers!(numbers, view => {
                let (memory, stride) = (view.memory(), view.stride());
                rows.enumerate().for_each(|(position, row)| sink(position, memory[row * stride].to_f64().to_bits()));
            }),
            (Kind::Ordered(scale), Cells::Times(ticks, found, tick), _) if scale == found => {
                for (position, row) in rows.enumerate() {
                    sink(
                        position,
                        tick.to_micros(ticks.get(row)).map_or(MISSING_NUMBER, |micros| (micros as f64).to_bits()),
                    );
                }
            }
            (Kind::Categorical(_), Cells::Coded(entries, _), Some(codes)) => with_numbers!(entries, view => {
                let (memory, stride, last) = (view.memory(), view.stride(), codes.len() - 1);
                for (position, row) in rows.enumerate() {
                    sink(position, codes[memory[row * stride].to_code().min(last)].into());
                }
            }),
            (Kind::Categorical(_), Cells::Numbers(numbers), Some(codes)) => with_numbers!(numbers, view => {
                for (position, row) in rows.enumerate() {
                    let number = view.get(row);
                    let known = codes.get(number.to_code()).filter(|_| number.to_code() as f64 == number.to_f64());
                    sink(position, known.copied().unwrap_or_else(|| code(feature, &number.into())).into());
                }
            }),
            (Kind::Categorical(categories), Cells::Text(text), _) => {
                let (index, other) = (categories.index(), categories.values().len() as u32 + 1);
                let (mut rows, mut batch, mut codes) = (rows, [0; KEY_BATCH], [0; KEY_BATCH]);
                for first in (0..).step_by(KEY_BATCH) {
                    let len = batch.iter_mut().zip(&mut rows).map(|(slot, row)| *slot = row).count();
                    index.find_all(text, &batch[..len], other, &mut codes);
                    if feature.has_rules() {
                        let unmatched = codes[..len].iter_mut().zip(batch).filter(|(code, _)| **code == other);
                        unmatched.for_each(|(code, row)| *code = self.read_slowly(row) as u32);
                    }
                    (0..len).for_each(|offset| sink(first + offset, codes[offset].into()));
                    if len < KEY_BATCH {
                        break;
                    }
                }
            }
            _ => rows.enumerate().for_each(|(position, row)| sink(position, self.read_slowly(row))),
        }
    }

    #[inline(never)]
    fn read_slowly(&self, row: usize) -> Bits {
        let value = self.chunk.get(row);
        match (&self.feature.kind, self.feature.scale().map(|_| self.feature.cell(&value, row))) {
            (Kind::Categorical(_), _) => code(self.feature, &value).into(),
            (_, Some(Ok(Cell::Number(number)))) => number.to_bits(),
            (_, Some(Ok(_))) => MISSING_NUMBER,
            _ => UNREADABLE,
        }
    }
}
