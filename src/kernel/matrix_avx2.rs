//! The matrix kernel's step for float32 rows, eight at a time, on processors with AVX2.
//!
//! Nodes and cells are loaded one by one and only then put side by side: gather instructions
//! measured slower than the portable step.

use std::arch::x86_64::*;

pub(super) const LANES: usize = 8;

/// A threshold, then the first child above a column of one byte.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub(super) struct Packed(f32, u32);

impl Packed {
    /// `None` if the node does not fit, or the processor lacks AVX2.
    pub(super) fn new(threshold: f32, first: u32, column: u16) -> Option<Self> {
        (first < 1 << 24 && column < 1 << 8 && is_x86_feature_detected!("avx2"))
            .then_some(Self(threshold, first << 8 | u32::from(column)))
    }
}

/// Takes `steps` steps with some rows. Returns false if it met a NaN.
///
/// # Safety
///
/// `nodes` must be positions in `packed`, as must the one or two nodes that each entry leads to,
/// and each row must point to a cell for every column that `packed` names.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn advance(packed: &[Packed], rows: &[*const f32], nodes: &mut [u32], steps: usize) -> bool {
    let mut sum = _mm256_setzero_ps();
    for _ in 0..steps {
        for (rows, nodes) in rows.as_chunks::<LANES>().0.iter().zip(nodes.as_chunks_mut::<LANES>().0) {
            // SAFETY: the caller vouches for the positions and the rows. The rest reads and
            // writes whole objects through references to them.
            unsafe {
                let node = |lane: usize| packed.as_ptr().add(nodes[lane] as usize);
                let spread = |lane: usize| _mm256_castpd_ps(_mm256_set1_pd(node(lane).cast::<f64>().read()));
                let four = |a, b, c, d| {
                    _mm256_blend_ps::<0xF0>(
                        _mm256_blend_ps::<0x0C>(spread(a), spread(b)),
                        _mm256_blend_ps::<0xC0>(spread(c), spread(d)),
                    )
                };
                let (even, odd) = (four(0, 1, 4, 5), four(2, 3, 6, 7));
                let (thresholds, links) = (_mm256_shuffle_ps::<0x88>(even, odd), _mm256_shuffle_ps::<0xDD>(even, odd));
                let cell = |lane: usize| *rows[lane].add(usize::from((*node(lane)).1 as u8));
                let cells = _mm256_setr_ps(cell(0), cell(1), cell(2), cell(3), cell(4), cell(5), cell(6), cell(7));
                sum = _mm256_add_ps(sum, cells);
                let takes_next = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_NLE_UQ>(cells, thresholds));
                let next = _mm256_sub_epi32(_mm256_srli_epi32::<8>(_mm256_castps_si256(links)), takes_next);
                _mm256_storeu_si256(nodes.as_mut_ptr().cast(), next);
            }
        }
    }
    _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(sum, sum)) == 0
}
