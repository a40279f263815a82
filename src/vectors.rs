//! Runs ordinary code with wider vector instructions, where the processor has them.

/// Runs `work`, compiled for AVX2 if it can be used. Only code that is always inlined gains. The
/// same operations run in the same order, so results do not change.
#[inline(always)]
pub(crate) fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
        return fearless_simd::Simd::vectorize(avx2, work);
    }
    work()
}
