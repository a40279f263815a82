//! Turns a column into its sorted distinct values and a code for each row.
//!
//! Rows are first given positions in some dictionary, which a category column already has, and
//! only the entries in use are sorted. A second pass maps positions to final codes.

use std::borrow::Cow;
use std::ops::Range;

use crate::table::{Cells, Number, ValueIndex, with_numbers};
use crate::{Chunk, Column, Job, Numbers, Result, Value};

/// Rows between checks for cancellation, and the size of temporary buffers.
const RUN: usize = 4096;
const UNUSED: u32 = u32::MAX;

/// A code for each row, in one byte where all fit.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum Codes {
    Narrow(#[serde(with = "serde_bytes")] Vec<u8>),
    Wide(Vec<u32>),
}

impl Codes {
    #[inline]
    pub(crate) fn get(&self, row: usize) -> usize {
        match self {
            Self::Narrow(codes) => codes[row].into(),
            Self::Wide(codes) => codes[row] as usize,
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Narrow(codes) => codes.len(),
            Self::Wide(codes) => codes.len(),
        }
    }

    pub(crate) fn are_below(&self, limit: usize) -> bool {
        match self {
            Self::Narrow(codes) => codes.iter().copied().max().is_none_or(|code| usize::from(code) < limit),
            Self::Wide(codes) => codes.iter().copied().max().is_none_or(|code| (code as usize) < limit),
        }
    }

    /// Appends `codes`, none of which is above `largest`.
    fn extend(&mut self, codes: &[u32], largest: usize) {
        match self {
            Self::Narrow(narrow) if largest <= u8::MAX.into() => narrow.extend(codes.iter().map(|&code| code as u8)),
            Self::Narrow(narrow) => {
                let mut wide = Vec::with_capacity(narrow.capacity());
                wide.extend(narrow.iter().map(|&code| u32::from(code)).chain(codes.iter().copied()));
                *self = Self::Wide(wide);
            }
            Self::Wide(wide) => wide.extend_from_slice(codes),
        }
    }
}

/// A column as categories. Missing cells have the code after the last value's.
pub(crate) struct Categorized {
    pub(crate) values: Vec<Value<'static>>,
    pub(crate) codes: Codes,
    pub(crate) has_missing: bool,
}

/// A chunk's rows as positions, with the index's code for each position in use. The last
/// position stands for all that are out of range, and for nulls.
struct Positions<'c> {
    chunk: &'c Chunk<'c>,
    positions: Cow<'c, Numbers<'c>>,
    codes: Vec<u32>,
}

/// Marks which of `n_positions` positions the chunk's valid rows hold.
fn mark_used(chunk: &Chunk<'_>, positions: &Numbers<'_>, n_positions: usize) -> Vec<bool> {
    let mut used = vec![false; n_positions + 1];
    let mut mark = |rows: Range<usize>| {
        for start in rows.clone().step_by(RUN) {
            let run = start..rows.end.min(start + RUN);
            // Soon every entry is in use, and only a missing value is left to look for.
            if run.len() > n_positions && !used[..n_positions].contains(&false) {
                used[n_positions] =
                    used[n_positions] || with_numbers!(positions, view => view.any_outside(run, n_positions));
                continue;
            }
            let used = &mut used[..];
            with_numbers!(positions, view => view.for_each(run, |position| super::bins::mark(&mut used[position.to_code().min(n_positions)])));
        }
    };
    match &chunk.nulls {
        None => mark(0..chunk.len()),
        Some(nulls) => nulls.valid_slices().for_each(|(start, end)| mark(start..end)),
    }
    used[n_positions] |= chunk.nulls.is_some();
    used
}

/// The largest of a chunk's numbers, if all are whole and small enough to be positions.
fn small_range(numbers: &Numbers<'_>, len: usize) -> Option<usize> {
    if matches!(numbers, Numbers::F32(_) | Numbers::F64(_)) {
        return None;
    }
    let mut largest = 0;
    with_numbers!(numbers, view => view.for_each(0..len, |number| largest = number.to_code().max(largest)));
    (largest < len.max(256)).then_some(largest)
}

impl<'c> Positions<'c> {
    fn new(chunk: &'c Chunk<'c>, index: &mut ValueIndex, job: &Job<'_>) -> Result<Self> {
        let mut through = |positions: &'c Numbers<'c>, len: usize, value: &dyn Fn(usize) -> Value<'c>| {
            let code = |(position, used): (usize, bool)| match used {
                true if position < len => index.add(&value(position)),
                true => index.add(&Value::Missing),
                false => UNUSED,
            };
            let codes = mark_used(chunk, positions, len).into_iter().enumerate().map(code).collect();
            Ok(Self { chunk, positions: Cow::Borrowed(positions), codes })
        };
        match &chunk.cells {
            // Many short chunks may share one long dictionary, which must not be gone through for each.
            Cells::Coded(positions, dictionary) if dictionary.len() <= 4 * chunk.len().max(64) => {
                through(positions, dictionary.len(), &|entry| dictionary.get(entry))
            }
            Cells::Numbers(numbers) if let Some(largest) = small_range(numbers, chunk.len()) => {
                through(numbers, largest + 1, &|whole| Value::Int(whole as i128))
            }
            _ => Self::by_hashing(chunk, index, job),
        }
    }

    /// Positions that are the index's own codes, so `codes` stays empty.
    fn by_hashing(chunk: &'c Chunk<'c>, index: &mut ValueIndex, job: &Job<'_>) -> Result<Self> {
        let mut codes = Codes::Narrow(Vec::with_capacity(chunk.len()));
        let mut buffer = vec![0; RUN.min(chunk.len())];
        for start in (0..chunk.len()).step_by(RUN) {
            job.check()?;
            let rows = start..(start + RUN).min(chunk.len());
            let buffer = &mut buffer[..rows.len()];
            match (&chunk.cells, &chunk.nulls) {
                (Cells::Text(text), None) => index.add_all(text, rows, buffer),
                // What lies under a null is no category, so only valid runs are read.
                (Cells::Text(text), Some(nulls)) => {
                    buffer.fill(index.add(&Value::Missing));
                    for (first, end) in nulls.slice(start, rows.len()).valid_slices() {
                        index.add_all(text, start + first..start + end, &mut buffer[first..end]);
                    }
                }
                _ => buffer.iter_mut().zip(rows).for_each(|(code, row)| *code = index.add(&chunk.get(row))),
            }
            codes.extend(buffer, index.values().len().saturating_sub(1));
        }
        let positions = match codes {
            Codes::Narrow(codes) => Numbers::new(codes),
            Codes::Wide(codes) => Numbers::new(codes),
        };
        Ok(Self { chunk, positions: Cow::Owned(positions), codes: Vec::new() })
    }

    /// Writes the rank of each row's value to `out`.
    fn write<T: Copy + Default>(&self, ranks: &[T], out: &mut [T]) {
        let through_codes: Vec<T> =
            self.codes.iter().map(|&code| ranks.get(code as usize).copied().unwrap_or_default()).collect();
        let ranks = if self.codes.is_empty() { ranks } else { &through_codes };
        let last = ranks.len() - 1;
        match &*self.positions {
            // A byte needs no check against a table of 256.
            Numbers::I8(view) if out.len() > RUN => {
                let by_byte: [T; 256] = std::array::from_fn(|byte| ranks[(byte as i8).to_code().min(last)]);
                view.zip(0..out.len(), out, |slot, position| *slot = by_byte[usize::from(position as u8)]);
            }
            positions => {
                with_numbers!(positions, view => view.zip(0..out.len(), out, |slot, position| *slot = ranks[position.to_code().min(last)]))
            }
        }
        if !self.codes.is_empty() {
            self.chunk.for_each_null(0..out.len(), |row| out[row] = ranks[last]);
        }
    }
}

pub(crate) fn categorize(column: &Column<'_>, job: &Job<'_>) -> Result<Categorized> {
    column.check_usable()?;
    let mut index = ValueIndex::default();
    let parts =
        column.chunks().iter().map(|chunk| Positions::new(chunk, &mut index, job)).collect::<Result<Vec<_>>>()?;
    let mut sorted: Vec<_> = index.into_values().into_iter().zip(0_u32..).collect();
    sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    job.check()?;
    let mut ranks = vec![0_u32; sorted.len()];
    sorted.iter().zip(0..).for_each(|(&(_, code), rank)| ranks[code as usize] = rank);
    fn write_all<T: Copy + Default>(parts: &[Positions<'_>], ranks: &[T], n_rows: usize) -> Vec<T> {
        let mut codes = vec![T::default(); n_rows];
        let mut rest = &mut codes[..];
        for part in parts {
            let (out, later) = rest.split_at_mut(part.chunk.len());
            part.write(ranks, out);
            rest = later;
        }
        codes
    }
    let codes = match ranks.len() {
        0..=256 => {
            Codes::Narrow(write_all(&parts, &ranks.iter().map(|&rank| rank as u8).collect::<Vec<_>>(), column.len()))
        }
        _ => Codes::Wide(write_all(&parts, &ranks, column.len())),
    };
    let has_missing = sorted.pop_if(|(value, _)| value.is_missing()).is_some();
    Ok(Categorized { values: sorted.into_iter().map(|(value, _): (_, u32)| value).collect(), codes, has_missing })
}
