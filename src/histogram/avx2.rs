//! Counts columns with few codes 32 cells at a time, on processors with AVX2.
//!
//! One shuffle copies a row's codes to the cells of their columns, and one comparison marks the
//! cell that each code names. The marks are summed in bytes, and added to the table now and then.

use std::arch::x86_64::*;

use super::dense::prefetch;
use crate::stats::Plain;

const CELLS: usize = 32;
/// Bytes that one shuffle can choose from.
const WINDOW: usize = 16;
/// A column with more codes than this is counted faster one cell at a time.
const MAX_CODES: usize = 40;
const MAX_VECTORS: usize = 32;
pub(crate) const MAX_CLASSES: usize = 8;

/// Up to 32 consecutive cells of the count table.
#[derive(Clone)]
#[repr(C, align(32))]
struct Vector {
    /// For each cell, its column's position in the window, and the code that it counts.
    lanes: [u8; CELLS],
    codes: [u8; CELLS],
    first_lane: usize,
    first_cell: usize,
    len: usize,
}

pub(crate) struct VectorCounter {
    vectors: Vec<Vector>,
    /// The leading lanes that the vectors cover.
    pub(crate) n_lanes: usize,
}

impl VectorCounter {
    /// Covers the leading lanes that are worth it, given each lane's first cell and number of codes.
    pub(crate) fn new(lanes: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        let mut vector_counter = Self { vectors: Vec::new(), n_lanes: 0 };
        for (lane, (start, n_codes)) in lanes.enumerate() {
            if n_codes > MAX_CODES || vector_counter.vectors.len() + 2 > MAX_VECTORS {
                break;
            }
            for code in 0..n_codes {
                let fits =
                    |v: &Vector| v.len < CELLS && lane < v.first_lane + WINDOW && v.first_cell + v.len == start + code;
                if !vector_counter.vectors.last().is_some_and(fits) {
                    vector_counter.vectors.push(Vector {
                        lanes: [0; CELLS],
                        codes: [0; CELLS],
                        first_lane: lane,
                        first_cell: start + code,
                        len: 0,
                    });
                }
                let vector = vector_counter.vectors.last_mut()?;
                (vector.lanes[vector.len], vector.codes[vector.len]) = ((lane - vector.first_lane) as u8, code as u8);
                vector.len += 1;
            }
            vector_counter.n_lanes += 1;
        }
        (vector_counter.n_lanes >= 3 && is_x86_feature_detected!("avx2")).then_some(vector_counter)
    }

    /// Calls `change` with the count of each cell and class. `packed` has `stride` bytes for each
    /// row, and a window's worth after the last.
    #[inline]
    pub(crate) fn count(
        &self,
        packed: &[u8],
        stride: usize,
        samples: &[Plain],
        width: usize,
        table: &mut [u32],
        change: impl Fn(&mut u32, u32),
    ) {
        for batch in samples.chunks(u8::MAX.into()) {
            for vectors in self.vectors.chunks(5) {
                let mut sums = [[[0; CELLS]; 5]; MAX_CLASSES];
                // SAFETY: `new` found AVX2.
                unsafe {
                    match vectors.len() {
                        1 => mark::<1>(vectors, packed, stride, batch, &mut sums),
                        2 => mark::<2>(vectors, packed, stride, batch, &mut sums),
                        3 => mark::<3>(vectors, packed, stride, batch, &mut sums),
                        4 => mark::<4>(vectors, packed, stride, batch, &mut sums),
                        _ => mark::<5>(vectors, packed, stride, batch, &mut sums),
                    }
                }
                for (index, vector) in vectors.iter().enumerate() {
                    let cells = table[vector.first_cell * width..][..vector.len * width].chunks_exact_mut(width);
                    for (position, cell) in (0..CELLS).zip(cells) {
                        cell.iter_mut()
                            .zip(&sums)
                            .for_each(|(count, sums)| change(count, sums[index][position].into()));
                    }
                }
            }
        }
    }
}

#[target_feature(enable = "avx2")]
fn mark<const N: usize>(
    vectors: &[Vector],
    packed: &[u8],
    stride: usize,
    samples: &[Plain],
    sums: &mut [[[u8; CELLS]; 5]; MAX_CLASSES],
) {
    // SAFETY: each reads 32 bytes through a reference to 32 bytes.
    let load = |bytes: &[u8; CELLS]| unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) };
    let plans: [_; N] = std::array::from_fn(|index| {
        (vectors[index].first_lane, load(&vectors[index].lanes), load(&vectors[index].codes))
    });
    let reach = plans.iter().map(|plan| plan.0).fold(0, usize::max) + WINDOW;
    for (position, sample) in samples.iter().enumerate() {
        if let Some(ahead) = samples.get(position + 24) {
            prefetch(&packed[ahead.row as usize * stride..][..stride]);
        }
        let (row, sums) =
            (&packed[sample.row as usize * stride..][..reach], &mut sums[sample.class as usize % MAX_CLASSES]);
        for ((first_lane, lanes, codes), sums) in plans.iter().zip(sums) {
            // SAFETY: `row` reaches a whole window past every first lane.
            let window = _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(row.as_ptr().add(*first_lane).cast()) });
            let marked = _mm256_sub_epi8(load(sums), _mm256_cmpeq_epi8(_mm256_shuffle_epi8(window, *lanes), *codes));
            // SAFETY: this writes 32 bytes through a reference to 32 bytes.
            unsafe { _mm256_storeu_si256(sums.as_mut_ptr().cast(), marked) };
        }
    }
}
