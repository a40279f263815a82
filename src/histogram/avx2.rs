//! Counts columns with few codes 32 bins at a time, on processors with AVX2.
//!
//! One shuffle copies a row's codes to the bins of their columns, and one comparison marks the
//! bin that each code names. The marks are summed in bytes, and added to the table now and then.

use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x16, u8x32};

use crate::encode::EncodedFeatures;
use crate::stats::Sample;
use crate::vectors::prefetch;

const BINS: usize = 32;
/// Bytes that one shuffle can choose from.
const WINDOW: usize = 16;
/// A column with more codes than this is counted faster one bin at a time.
const MAX_CODES: usize = 40;
const MAX_VECTORS: usize = 32;
const MAX_CLASSES: usize = 8;

/// Up to 32 consecutive bins of the histogram.
#[derive(Clone)]
#[repr(C, align(32))]
struct Vector {
    /// For each bin, its column's position in the window, and the code that it counts.
    lanes: [u8; BINS],
    codes: [u8; BINS],
    first_lane: usize,
    first_bin: usize,
    len: usize,
}

pub(crate) struct VectorCounter {
    vectors: Vec<Vector>,
    /// The leading lanes that the vectors cover.
    n_lanes: usize,
}

impl VectorCounter {
    /// Covers the leading lanes that are worth it, given each lane's first bin and number of codes.
    pub(crate) fn new(lanes: impl Iterator<Item = (usize, usize)>) -> Option<Self> {
        let mut counter = Self { vectors: Vec::new(), n_lanes: 0 };
        for (lane, (start, n_codes)) in lanes.enumerate() {
            if n_codes > MAX_CODES || counter.vectors.len() + 2 > MAX_VECTORS {
                break;
            }
            for code in 0..n_codes {
                let fits =
                    |v: &Vector| v.len < BINS && lane < v.first_lane + WINDOW && v.first_bin + v.len == start + code;
                if !counter.vectors.last().is_some_and(fits) {
                    counter.vectors.push(Vector {
                        lanes: [0; BINS],
                        codes: [0; BINS],
                        first_lane: lane,
                        first_bin: start + code,
                        len: 0,
                    });
                }
                let vector = counter.vectors.last_mut()?;
                (vector.lanes[vector.len], vector.codes[vector.len]) = ((lane - vector.first_lane) as u8, code as u8);
                vector.len += 1;
            }
            counter.n_lanes += 1;
        }
        (counter.n_lanes >= 3).then_some(counter)
    }

    /// Calls `change` with the count of each bin and class in the leading lanes, where that pays, and
    /// returns the number of those lanes.
    #[inline]
    pub(crate) fn count<S: Sample>(
        &self,
        data: &EncodedFeatures<'_>,
        samples: &[S],
        width: usize,
        table: &mut [S::Count],
        change: impl Fn(&mut S::Count, S::Count),
    ) -> usize {
        let pays = width <= MAX_CLASSES && samples.len() >= 12 * width;
        let Some(simd) = Level::new().as_avx2().filter(|_| pays) else { return 0 };
        for batch in samples.chunks(u8::MAX.into()) {
            for vectors in self.vectors.chunks(5) {
                let mut marked = [[[0; BINS]; 5]; MAX_CLASSES];
                simd.vectorize(
                    #[inline(always)]
                    || match vectors.len() {
                        1 => mark::<1, _>(simd, vectors, data, batch, &mut marked),
                        2 => mark::<2, _>(simd, vectors, data, batch, &mut marked),
                        3 => mark::<3, _>(simd, vectors, data, batch, &mut marked),
                        4 => mark::<4, _>(simd, vectors, data, batch, &mut marked),
                        _ => mark::<5, _>(simd, vectors, data, batch, &mut marked),
                    },
                );
                for (index, vector) in vectors.iter().enumerate() {
                    let bins = table[vector.first_bin * width..][..vector.len * width].chunks_exact_mut(width);
                    for (position, bin) in (0..BINS).zip(bins) {
                        bin.iter_mut()
                            .zip(&marked)
                            .for_each(|(count, marked)| change(count, marked[index][position].into()));
                    }
                }
            }
        }
        self.n_lanes
    }
}

#[inline(always)]
fn mark<const N: usize, V: Simd>(
    simd: V,
    vectors: &[Vector],
    data: &EncodedFeatures<'_>,
    samples: &[impl Sample],
    marked: &mut [[[u8; BINS]; 5]; MAX_CLASSES],
) {
    let (packed, stride) = (&data.packed[..], data.n_lanes);
    let vectors: [Vector; N] = std::array::from_fn(|index| vectors[index].clone());
    for (position, sample) in samples.iter().enumerate() {
        if let Some(ahead) = samples.get(position + 24) {
            prefetch(&packed[ahead.row() * stride..][..stride]);
        }
        let (row, mut class) = (&packed[sample.row() * stride..], 0);
        sample.contribute(MAX_CLASSES, 0.0, |position, _| class = position);
        for (vector, marked) in vectors.iter().zip(&mut marked[class % MAX_CLASSES]) {
            let window = u8x32::block_splat(u8x16::from_slice(simd, &row[vector.first_lane..][..WINDOW]));
            let marks = window.swizzle_dyn_within_blocks(vector.lanes).simd_eq(vector.codes).to_vector();
            *marked = (u8x32::load_array(simd, *marked) - marks.bitcast::<u8x32<V>>()).to_array();
        }
    }
}
