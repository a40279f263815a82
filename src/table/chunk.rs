//! A run of cells in one memory layout. A column is a list of these.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, BinaryArray, BinaryViewArray, LargeBinaryArray};
use arrow_buffer::NullBuffer;

use super::{Number, Numbers, Scale, Value, with_numbers};

/// How ticks of some unit become microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tick {
    /// One tick is this many microseconds.
    Micros(i64),
    /// One tick is a nanosecond.
    Nano,
}

impl Tick {
    /// The time of `ticks`, or `None` for the smallest integer, which is NumPy's NaT.
    #[inline]
    pub fn to_micros(self, ticks: i64) -> Option<i64> {
        (ticks != i64::MIN).then(|| match self {
            Self::Micros(length) => ticks.saturating_mul(length),
            Self::Nano => ticks.div_euclid(1000),
        })
    }
}

/// Text in one of Arrow's layouts. It is held as bytes, since it need not be valid UTF-8.
#[derive(Clone, Debug)]
pub(crate) enum Text {
    Small(BinaryArray),
    Large(LargeBinaryArray),
    View(BinaryViewArray),
}

#[derive(Clone, Debug)]
pub(crate) enum Cells<'a> {
    Numbers(Numbers<'a>),
    Times(super::Strided<'a, i64>, Scale, Tick),
    Text(Arc<Text>),
    /// Positions in a dictionary; one outside it is a missing cell. Always categories.
    Coded(Numbers<'a>, Arc<Chunk<'a>>),
    Values(Arc<[Value<'a>]>),
    /// Cells that cannot be read, with the reason. An error only if the column is used.
    Unusable(Arc<str>),
}

/// What the source of some cells says that they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Declared {
    /// Nothing, so text that spells dates or a quantity is read as that.
    #[default]
    Nothing,
    /// Text that a file's reader has judged already.
    Text,
    /// Categories.
    Categories,
    /// Categories in the order of their dictionary.
    Order,
}

/// A run of cells that share one layout.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    pub(crate) cells: Cells<'a>,
    pub(crate) nulls: Option<NullBuffer>,
    pub(crate) is_zoned: bool,
    pub(super) declared: Declared,
    len: usize,
}

impl<'a> Chunk<'a> {
    pub(super) fn new(cells: Cells<'a>, len: usize) -> Self {
        Self { cells, nulls: None, is_zoned: false, declared: Declared::Nothing, len }
    }

    /// Whether both chunks surely hold the same cells, because they read the same memory.
    pub(super) fn shares_cells(&self, other: &Chunk<'_>) -> bool {
        fn address<T: ?Sized>(shared: &Arc<T>) -> usize {
            Arc::as_ptr(shared).addr()
        }
        let place =
            |numbers: &Numbers<'_>| with_numbers!(numbers, view => (view.memory().as_ptr().addr(), view.stride()));
        let same = |a, b| std::mem::discriminant(a) == std::mem::discriminant(b) && place(a) == place(b);
        let same_cells = match (&self.cells, &other.cells) {
            (Cells::Numbers(a), Cells::Numbers(b)) => same(a, b),
            (Cells::Coded(a, of_a), Cells::Coded(b, of_b)) => same(a, b) && address(of_a) == address(of_b),
            (Cells::Text(a), Cells::Text(b)) => address(a) == address(b),
            (Cells::Values(a), Cells::Values(b)) => address(a) == address(b),
            _ => false,
        };
        same_cells && self.len == other.len && self.nulls == other.nulls
    }

    /// Numbers, of which NaN is missing.
    pub fn numbers(numbers: Numbers<'a>) -> Self {
        let len = numbers.len();
        Self::new(Cells::Numbers(numbers), len)
    }

    /// Times as ticks, of which `i64::MIN` is missing.
    pub fn times(ticks: impl Into<super::Strided<'a, i64>>, scale: Scale, tick: Tick) -> Self {
        let ticks = ticks.into();
        let len = Numbers::I64(ticks.clone()).len();
        Self::new(Cells::Times(ticks, scale, tick), len)
    }

    /// Says whether these timestamps came with a zone, before they were put in UTC.
    #[must_use]
    pub fn zoned(self, is_zoned: bool) -> Self {
        Self { is_zoned, ..self }
    }

    /// Categories as whole-number positions in `dictionary`. A position outside it is missing.
    pub fn coded(codes: Numbers<'a>, dictionary: Chunk<'a>) -> Self {
        let len = codes.len();
        Self::new(Cells::Coded(codes, Arc::new(dictionary)), len)
    }

    /// These numbers, with their nulls, as positions in `dictionary`.
    #[must_use]
    pub fn into_coded(self, dictionary: Chunk<'a>) -> Self {
        match self.cells {
            Cells::Numbers(codes) => {
                Self { nulls: self.nulls, declared: Declared::Categories, ..Self::coded(codes, dictionary) }
            }
            _ => Self::unusable(self.len, "category codes must be whole numbers"),
        }
    }

    /// Booleans as the bytes 0 and 1.
    pub fn booleans(bytes: Numbers<'a>) -> Self {
        Self::coded(bytes, Self::values([false, true]))
    }

    /// Values of any kind. They are ordered if all are numbers, or all one kind of time.
    pub fn values<V: Into<Value<'a>>>(values: impl IntoIterator<Item = V>) -> Self {
        let values: Arc<[Value<'a>]> = values.into_iter().map(Into::into).collect();
        let len = values.len();
        Self::new(Cells::Values(values), len)
    }

    /// `len` cells that cannot be read. Using their column fails with `reason`.
    pub fn unusable(len: usize, reason: &str) -> Self {
        Self::new(Cells::Unusable(reason.into()), len)
    }

    /// Marks as missing, in addition, the cells that `nulls` marks. Panics if lengths differ.
    #[must_use]
    pub fn with_nulls(mut self, nulls: Option<&NullBuffer>) -> Self {
        assert!(nulls.is_none_or(|nulls| nulls.len() == self.len), "one flag for each cell");
        self.nulls = NullBuffer::union(self.nulls.as_ref(), nulls).filter(|nulls| nulls.null_count() > 0);
        self
    }

    /// Says what the cells are.
    #[must_use]
    pub fn declared(mut self, declared: Declared) -> Self {
        self.declared = declared;
        self
    }

    /// Says, if `is_ordered`, that these categories are in the order of their dictionary.
    #[must_use]
    pub fn ordered_if(self, is_ordered: bool) -> Self {
        if is_ordered && self.declared == Declared::Categories { self.declared(Declared::Order) } else { self }
    }

    /// Whether some cell may be missing. It is quick to tell that none is.
    pub(super) fn may_have_gaps(&self) -> bool {
        let has_nan = |numbers: &Numbers<'_>| {
            let mut found = false;
            with_numbers!(numbers, view => view.for_each(0..self.len, |number| found |= number.to_f64().is_nan()));
            found
        };
        self.nulls.is_some()
            || match &self.cells {
                Cells::Text(_) => false,
                Cells::Numbers(numbers) => matches!(numbers, Numbers::F32(_) | Numbers::F64(_)) && has_nan(numbers),
                Cells::Coded(codes, dictionary) => {
                    dictionary.may_have_gaps()
                        || with_numbers!(codes, view => view.any_outside(0..self.len, dictionary.len))
                }
                _ => (0..self.len).any(|row| self.get(row).is_missing()),
            }
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn unusable_reason(&self) -> Option<&str> {
        match &self.cells {
            Cells::Unusable(reason) => Some(reason),
            Cells::Coded(_, dictionary) => dictionary.unusable_reason(),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Calls `visit` with the offset from `rows.start` of each null among `rows`.
    #[inline]
    pub(crate) fn for_each_null(&self, rows: Range<usize>, mut visit: impl FnMut(usize)) {
        let Some(nulls) = &self.nulls else { return };
        let window = nulls.inner().slice(rows.start, rows.len());
        for (word, valid) in window.bit_chunks().iter_padded().enumerate() {
            let padding = (word * 64 + 64).saturating_sub(rows.len()) as u32;
            super::for_each_bit(!valid & u64::MAX.checked_shr(padding).unwrap_or(0), |bit| visit(word * 64 + bit));
        }
    }

    /// The cell at `row`. NaN comes back as [`Value::Missing`].
    pub fn get(&self, row: usize) -> Value<'_> {
        if self.is_null(row) {
            return Value::Missing;
        }
        let value = match &self.cells {
            Cells::Numbers(numbers) => with_numbers!(numbers, view => view.get(row).into()),
            Cells::Times(ticks, scale, tick) => tick.to_micros(ticks.get(row)).map(|t| Value::Time(*scale, t)).into(),
            Cells::Text(text) => Value::Text(text.get(row)),
            Cells::Coded(codes, dictionary) => {
                Some(codes.code(row)).filter(|&code| code < dictionary.len).map(|code| dictionary.get(code)).into()
            }
            Cells::Values(values) => values[row].as_ref(),
            Cells::Unusable(_) => Value::Missing,
        };
        if value.is_missing() { Value::Missing } else { value }
    }

    /// Writes the positions of `rows` on their scale to `out`, with NaN for any other cell.
    pub(crate) fn read_ordered(&self, rows: Range<usize>, out: &mut [f64]) {
        match &self.cells {
            Cells::Numbers(numbers) => {
                with_numbers!(numbers, view => view.zip(rows.clone(), out, |slot, number| *slot = number.to_f64()));
            }
            Cells::Times(ticks, _, tick) => ticks.zip(rows.clone(), out, |slot, ticks| {
                *slot = tick.to_micros(ticks).map_or(f64::NAN, |micros| micros as f64);
            }),
            _ => {
                for (slot, row) in out.iter_mut().zip(rows.clone()) {
                    *slot = self.get(row).ordered().map_or(f64::NAN, |(_, position)| position);
                }
            }
        }
        self.for_each_null(rows, |offset| out[offset] = f64::NAN);
    }
}

impl Text {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Small(array) => array.len(),
            Self::Large(array) => array.len(),
            Self::View(array) => array.len(),
        }
    }
}
