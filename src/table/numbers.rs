//! Runs of numbers read in place, whatever their width and spacing.

use std::ops::Range;

use arrow_buffer::{ArrowNativeType, ScalarBuffer};

use super::Value;

/// Elements loaded ahead of the stores that they address. Many servers do not let a load pass a
/// store whose address is unknown, so a loop that alternates the two runs several times slower.
pub(crate) const BATCH: usize = 4;

/// Calls `visit` with the position of each set bit, lowest first.
#[inline(always)]
pub(crate) fn for_each_bit(mut bits: u64, mut visit: impl FnMut(usize)) {
    while bits != 0 {
        visit(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

#[derive(Clone, Debug)]
enum Memory<'a, T: ArrowNativeType> {
    Borrowed(&'a [T]),
    Shared(ScalarBuffer<T>),
}

/// Every `stride`-th element of some memory: a slice, or one column of a row-major matrix.
#[derive(Clone, Debug)]
pub struct Strided<'a, T: ArrowNativeType> {
    memory: Memory<'a, T>,
    stride: usize,
    len: usize,
}

impl<'a, T: ArrowNativeType> Strided<'a, T> {
    /// `len` elements of `memory`, `stride` apart. Panics if `memory` is too short.
    pub fn borrowed(memory: &'a [T], stride: usize, len: usize) -> Self {
        Self::checked(Memory::Borrowed(memory), stride, len)
    }

    /// As [`Strided::borrowed`], on memory that is kept alive by a reference count.
    pub fn shared(memory: ScalarBuffer<T>, stride: usize, len: usize) -> Self {
        Self::checked(Memory::Shared(memory), stride, len)
    }

    fn checked(memory: Memory<'a, T>, stride: usize, len: usize) -> Self {
        let view = Self { memory, stride, len };
        let last = len.saturating_sub(1).checked_mul(stride);
        assert!(len == 0 || last.is_some_and(|last| last < view.memory().len()), "the view overruns its memory");
        view
    }

    /// The memory from the first element on.
    #[inline]
    pub(crate) fn memory(&self) -> &[T] {
        match &self.memory {
            Memory::Borrowed(slice) => slice,
            Memory::Shared(buffer) => buffer,
        }
    }

    #[inline]
    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> T {
        self.memory()[row * self.stride]
    }

    /// Calls `visit` with each element of `rows`.
    #[inline]
    pub(crate) fn for_each(&self, rows: Range<usize>, mut visit: impl FnMut(T)) {
        self.zip(rows.clone(), &mut vec![(); rows.len()], |(), element| visit(element));
    }

    /// Calls `visit` with each slot of `out` and the element of `rows` that belongs to it.
    #[inline]
    pub(crate) fn zip<O>(&self, rows: Range<usize>, out: &mut [O], mut visit: impl FnMut(&mut O, T)) {
        let memory = self.memory();
        if self.stride == 1 {
            out.iter_mut().zip(&memory[rows]).for_each(|(slot, &element)| visit(slot, element));
        } else {
            out.iter_mut().zip(rows).for_each(|(slot, row)| visit(slot, memory[row * self.stride]));
        }
    }
}

impl<T: Number> Strided<'_, T> {
    /// Whether some element of `rows` is no position in a dictionary of `len` entries.
    pub(crate) fn any_outside(&self, rows: Range<usize>, len: usize) -> bool {
        let (mut lowest, mut highest) = (self.get(rows.start), self.get(rows.start));
        self.for_each(rows, |element| {
            lowest = if element < lowest { element } else { lowest };
            highest = if element > highest { element } else { highest };
        });
        lowest.to_code() >= len || highest.to_code() >= len
    }
}

impl<'a, T: ArrowNativeType> From<&'a [T]> for Strided<'a, T> {
    fn from(slice: &'a [T]) -> Self {
        Self::borrowed(slice, 1, slice.len())
    }
}

impl<T: ArrowNativeType> From<ScalarBuffer<T>> for Strided<'_, T> {
    fn from(buffer: ScalarBuffer<T>) -> Self {
        let len = buffer.len();
        Self::shared(buffer, 1, len)
    }
}

impl<T: ArrowNativeType> From<Vec<T>> for Strided<'_, T> {
    fn from(vector: Vec<T>) -> Self {
        ScalarBuffer::from(vector).into()
    }
}

/// A machine number that a column may hold.
pub trait Number: ArrowNativeType + Into<Value<'static>> {
    /// The nearest float64.
    fn to_f64(self) -> f64;
    /// The number as a position in a dictionary. A negative one lies past any dictionary's end.
    fn to_code(self) -> usize;
    /// Erases the element type.
    fn erase(view: Strided<'_, Self>) -> Numbers<'_>;
}

macro_rules! number_types {
    ($($variant:ident: $native:ty => $value:ident),*) => {
        /// A run of numbers of any one type.
        #[derive(Clone, Debug)]
        pub enum Numbers<'a> {
            $(#[doc = concat!("`", stringify!($native), "` elements.")] $variant(Strided<'a, $native>)),*
        }
        $(
            impl Number for $native {
                #[inline]
                fn to_f64(self) -> f64 {
                    self as f64
                }
                #[inline]
                fn to_code(self) -> usize {
                    self as usize
                }
                fn erase(view: Strided<'_, Self>) -> Numbers<'_> {
                    Numbers::$variant(view)
                }
            }
            impl From<$native> for Value<'_> {
                #[inline]
                fn from(number: $native) -> Self {
                    Self::$value(number.into())
                }
            }
        )*
    };
}

number_types!(
    F64: f64 => Float, F32: f32 => Float, I64: i64 => Int, I32: i32 => Int, I16: i16 => Int, I8: i8 => Int,
    U64: u64 => Int, U32: u32 => Int, U16: u16 => Int, U8: u8 => Int
);

/// Evaluates `$body` with `$view` bound to the typed view inside a [`Numbers`].
macro_rules! with_numbers {
    ($numbers:expr, $view:ident => $body:expr) => {
        match $numbers {
            $crate::table::Numbers::F64($view) => $body,
            $crate::table::Numbers::F32($view) => $body,
            $crate::table::Numbers::I64($view) => $body,
            $crate::table::Numbers::I32($view) => $body,
            $crate::table::Numbers::I16($view) => $body,
            $crate::table::Numbers::I8($view) => $body,
            $crate::table::Numbers::U64($view) => $body,
            $crate::table::Numbers::U32($view) => $body,
            $crate::table::Numbers::U16($view) => $body,
            $crate::table::Numbers::U8($view) => $body,
        }
    };
}
pub(crate) use with_numbers;

impl Numbers<'_> {
    /// Wraps a slice, a vector or a strided view.
    pub fn new<'a, T: Number>(view: impl Into<Strided<'a, T>>) -> Numbers<'a> {
        T::erase(view.into())
    }

    pub(crate) fn len(&self) -> usize {
        with_numbers!(self, view => view.len)
    }

    #[inline]
    pub(crate) fn code(&self, row: usize) -> usize {
        with_numbers!(self, view => view.get(row).to_code())
    }
}
