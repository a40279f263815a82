//! Rules out most ordered columns of a small node at once, before any is counted.
//!
//! Comparing every row's codes with every other's, eight columns at a time, gives the sums on
//! either side of each bin with no sort and no branch. Deviations are rounded to 16 bits, so the
//! sums only bracket each column's gain, and only clear losers are dropped.

use wide::{f32x8, i16x8, i32x8, u8x16};

use super::context::Context;
use super::sample::Sample;

/// The work grows with the square of the rows.
const MAX_ROWS: usize = 48;
/// Below this, one of the first columns is usually perfect.
const MIN_ROWS: usize = 6;
const LANES: usize = 8;

/// The sums of some rows' deviations, and the rows' number, over those below and those not above
/// `own` in each lane.
#[inline(always)]
fn sum_before(rows: &[(i16x8, i16x8)], own: i16x8, counts: &mut [i16x8; 2]) -> [i16x8; 2] {
    let (mut sums, next) = ([i16x8::splat(0); 2], own + i16x8::splat(1));
    for &(codes, deviation) in rows {
        let (below, not_above) = (own.simd_gt(codes), next.simd_gt(codes));
        sums = [sums[0] + (below & deviation), sums[1] + (not_above & deviation)];
        *counts = [counts[0] - below, counts[1] - not_above];
    }
    sums
}

#[inline(always)]
fn widen(lanes: i16x8) -> f32x8 {
    i32x8::from_i16x8(lanes).round_float()
}

/// Bounds on each screened column's fall in squared error at one node.
#[derive(Default)]
pub(super) struct Screen {
    /// For each lane, a fall that none of its cuts exceeds; infinite if it was not screened.
    ceilings: Vec<f64>,
    /// A fall that some allowed cut reaches.
    pub(super) reached: f64,
    /// Each row's codes and deviation, with the positive deviations first.
    rows: Vec<(i16x8, i16x8)>,
}

impl Screen {
    #[inline]
    pub(super) fn ceiling(&self, lane: Option<usize>) -> f64 {
        lane.and_then(|lane| self.ceilings.get(lane)).copied().unwrap_or(f64::INFINITY)
    }

    /// Screens the node of `samples`, and returns whether it could.
    #[inline(never)]
    pub(super) fn run<S: Sample>(&mut self, context: &Context<'_>, samples: &[S]) -> bool {
        let (data, n_rows) = (context.data, samples.len());
        if !(MIN_ROWS..=MAX_ROWS).contains(&n_rows)
            || context.screened.is_empty()
            || samples.iter().any(|sample| sample.weight() != 1.0 || sample.size() != 1.0)
        {
            return false;
        }
        let shifted = |sample: &S| sample.value() - samples[0].value();
        let mean = samples.iter().map(shifted).sum::<f64>() / n_rows as f64;
        let scale = 32_000.0 / samples.iter().map(|sample| (shifted(sample) - mean).abs()).sum::<f64>();
        if !(1e-120..1e120).contains(&scale) {
            return false;
        }
        let (mut order, mut n_positive, mut end) = ([(0, 0); MAX_ROWS], 0, n_rows);
        for sample in samples {
            let deviation = ((shifted(sample) - mean) * scale) as i16;
            (order[n_positive], order[end - 1]) = ((sample.row(), deviation), (sample.row(), deviation));
            (n_positive, end) = (n_positive + usize::from(deviation > 0), end - usize::from(deviation <= 0));
        }
        // Each deviation is off by less than one unit.
        let [all, slack, least, zero] =
            [n_rows as f32, n_rows as f32 + 1.0, context.rules.min_leaf as f32, 0.0].map(f32x8::splat);
        let lopsided = f32x8::splat(n_rows as f32 - 1.0);
        let unit = n_rows as f64 / (scale * scale);
        self.ceilings.clear();
        self.ceilings.resize(data.n_lanes + LANES, f64::INFINITY);
        self.reached = f64::NEG_INFINITY;
        for lanes in context.screened.chunk_by(|a, b| a / LANES == b / LANES) {
            let first = lanes[0] / LANES * LANES;
            let codes = |row: usize| {
                i16x8::from_u8x16_low(u8x16::from_array(
                    data.packed[row * data.n_lanes + first..].first_chunk().copied().unwrap_or_default(),
                ))
            };
            self.rows.clear();
            self.rows.extend(order[..n_rows].iter().map(|&(row, deviation)| (codes(row), i16x8::splat(deviation))));
            let (mut highest, mut reached) = (zero, zero);
            for &(own, _) in &self.rows {
                let mut counts = [i16x8::splat(0); 2];
                let rising = sum_before(&self.rows[..n_positive], own, &mut counts);
                let falling = sum_before(&self.rows[n_positive..], own, &mut counts);
                let (before, after) = (widen(counts[0]), widen(counts[1]));
                let balance = |left: f32x8| (left * (all - left)).fast_max(lopsided);
                // The bin's own rows may come in any order: all that rise first, or all that fall.
                let excess = widen((rising[1] + falling[0]).max(-(rising[0] + falling[1]))) + slack;
                highest = highest.fast_max(excess * excess / balance(before).fast_min(balance(after)));
                let excess = (widen(rising[1] + falling[1]).abs() - slack).fast_max(zero);
                let is_allowed = after.fast_min(all - after).simd_ge(least);
                reached = reached.fast_max(is_allowed & (excess * excess / balance(after)));
            }
            let (highest, reached) = (highest.to_array(), reached.to_array());
            for &lane in lanes {
                self.ceilings[lane] = f64::from(highest[lane - first]) * unit * 1.0001;
                self.reached = self.reached.max(f64::from(reached[lane - first]) * unit * 0.9999);
            }
        }
        true
    }
}
