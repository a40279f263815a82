//! Wider vector instructions and prefetching, where the processor has them.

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

/// Asks for the cache lines of a short run of elements.
#[inline(always)]
pub(crate) fn prefetch<T>(run: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for end in [run.as_ptr(), run.as_ptr().wrapping_add(run.len().wrapping_sub(1))] {
        // SAFETY: a prefetch reads nothing, and SSE is part of every x86-64.
        unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(end.cast()) };
    }
    let _ = run;
}
