//! `x * log2(x)`, the term of which entropies are sums.

use std::sync::LazyLock;

const TABULATED: usize = 1 << 16;

/// `x * log2(x)`, from a table for small whole numbers. The logarithm is portable, so every
/// machine grows the same tree.
#[derive(Clone, Copy)]
pub(crate) struct Logs(&'static [f64; TABULATED]);

impl Logs {
    #[inline]
    pub(crate) fn new() -> Self {
        static TABLE: LazyLock<Vec<f64>> =
            LazyLock::new(|| (0..TABULATED).map(|whole| x_log_x(whole as f64)).collect());
        Self(TABLE.first_chunk().expect("the table is whole"))
    }

    #[inline(always)]
    pub(crate) fn of_whole(self, whole: u32) -> f64 {
        self.0.get(whole as usize).copied().unwrap_or_else(|| x_log_x(whole.into()))
    }

    #[inline(always)]
    pub(crate) fn of(self, number: f64) -> f64 {
        let whole = number as u16;
        if f64::from(whole) == number { self.0[usize::from(whole)] } else { x_log_x(number) }
    }
}

#[inline(never)]
pub(crate) fn x_log_x(x: f64) -> f64 {
    if x > 0.0 { x * libm::log2(x) } else { 0.0 }
}
