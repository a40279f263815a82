//! Rules out most columns of a small node at once, before any is counted.
//!
//! Deviations are rounded to 16 bits, so scores only bracket each column's gain, and only clear
//! losers are dropped. The square root of a fall in squared error is the length of a projection,
//! so rounding moves it by no more than the length of the vector of rounding errors.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i16x16, u8x16};

use super::lanes::{LANES, Row, Scores};
use crate::encode::{Codes, ColumnId, EncodedColumn, EncodedFeatures};
use crate::stats::Sample;

/// Below this, one of the first columns is usually perfect.
const MIN_ROWS: usize = 4;
const MAX_ROWS: usize = 96;
/// Screening a group beats counting its columns one by one while a node has at most this many rows
/// for each column in the group.
const ROWS_PER_COLUMN: usize = 7;
/// A group's byte codes lie within this many lanes of a packed row.
const WINDOW: usize = 2 * LANES;

/// Up to sixteen columns of one kind.
struct ColumnGroup {
    is_ordered: bool,
    columns: Vec<ColumnId>,
    first_lane: usize,
    /// Each column's place in the window that starts at `first_lane`.
    places: [u8; LANES],
    /// For each column, the number of bins that may hold several numbers, and the missing code.
    limits: [[i16; LANES]; 2],
}

/// The columns that small nodes screen.
#[derive(Default)]
pub(crate) struct ScreenPlan {
    groups: Vec<ColumnGroup>,
    /// The largest node that is screened; 0 if none is.
    pub(crate) max_rows: usize,
}

impl ScreenPlan {
    pub(crate) fn new(data: &EncodedFeatures<'_>, order: &[ColumnId], multiway: bool) -> Self {
        let fits =
            |column: &EncodedColumn<'_>| column.bins.is_some() || (!multiway && column.n_codes() <= 1 << i16::BITS);
        let mut screened: Vec<ColumnId> = order.iter().copied().filter(|&c| fits(&data[c])).collect();
        screened.sort_by_key(|&c| (data[c].bins.is_some(), data[c].lane.unwrap_or(usize::MAX)));
        let mut groups = Vec::<ColumnGroup>::new();
        for &id in &screened {
            let EncodedColumn { bins, lane, n_known, .. } = &data[id];
            let has_room = |group: &ColumnGroup| {
                group.is_ordered == bins.is_some()
                    && group.columns.len() < LANES
                    && lane.is_none_or(|lane| lane < group.first_lane + WINDOW)
            };
            if !groups.last().is_some_and(has_room) {
                let (columns, places, limits) = Default::default();
                groups.push(ColumnGroup {
                    is_ordered: bins.is_some(),
                    columns,
                    first_lane: lane.unwrap_or(0),
                    places,
                    limits,
                });
            }
            let Some(group) = groups.last_mut() else { continue };
            let slot = group.columns.len();
            group.columns.push(id);
            group.places[slot] = lane.map_or(0, |lane| lane - group.first_lane) as u8;
            if let Some(bins) = bins {
                group.limits[0][slot] = if bins.are_exact() { 0 } else { *n_known as i16 };
                group.limits[1][slot] = *n_known as i16;
            }
        }
        // Lanes without a column have no missing values.
        groups.iter_mut().for_each(|group| group.limits[1][group.columns.len()..].fill(i16::MAX));
        let per_group = screened.len() / groups.len().max(1);
        Self { groups, max_rows: if per_group < 3 { 0 } else { (per_group * ROWS_PER_COLUMN).min(MAX_ROWS) } }
    }
}

/// Bounds on each screened column's fall in squared error at one node.
#[derive(Default)]
pub(crate) struct Screen {
    /// For each column, a fall that none of its cuts exceeds; infinite if it is not screened.
    pub(crate) ceilings: Vec<f64>,
    /// A fall that the search of some column reaches.
    pub(crate) reached: f64,
    /// Each sample's row and rounded deviation, with the positive deviations first.
    rounded: Vec<(u32, i16)>,
    rows: Vec<Row>,
}

impl Screen {
    /// Screens the node of `samples`, and returns whether it could.
    #[inline(never)]
    pub(crate) fn run<S: Sample>(
        &mut self,
        plan: &ScreenPlan,
        data: &EncodedFeatures<'_>,
        min_leaf: f64,
        samples: &[S],
    ) -> bool {
        let n_rows = samples.len();
        if !(MIN_ROWS..=plan.max_rows).contains(&n_rows)
            || 2.0 * min_leaf > n_rows as f64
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
        if self.rows.is_empty() {
            (self.rounded, self.rows) = (vec![(0, 0); plan.max_rows], vec![Row::default(); 2 * plan.max_rows]);
            self.ceilings = vec![f64::INFINITY; data.columns.len()];
        }
        let (mut n_rising, mut end) = (0, n_rows);
        for sample in samples {
            let rounded = (sample.row() as u32, ((shifted(sample) - mean) * scale) as i16);
            (self.rounded[n_rising], self.rounded[end - 1]) = (rounded, rounded);
            (n_rising, end) = (n_rising + usize::from(rounded.1 > 0), end - usize::from(rounded.1 <= 0));
        }
        let node =
            SmallNode { n_rows, n_rising, least_rows: min_leaf.ceil().max(1.0) as i16, unit: 1.0 / (scale * scale) };
        self.bracket(plan, data, &node);
        true
    }

    #[inline(never)]
    fn bracket(&mut self, plan: &ScreenPlan, data: &EncodedFeatures<'_>, node: &SmallNode) {
        self.reached = f64::NEG_INFINITY;
        dispatch!(Level::new(), simd => for group in &plan.groups {
            self.bracket_group(simd, group, data, node);
        });
    }

    #[inline(always)]
    fn bracket_group<V: Simd>(&mut self, simd: V, group: &ColumnGroup, data: &EncodedFeatures<'_>, node: &SmallNode) {
        let (rows, means) = self.rows[..2 * node.n_rows].split_at_mut(node.n_rows);
        for (out, &(row, deviation)) in rows.iter_mut().zip(&self.rounded) {
            let (early, late) = data.packed[row as usize * data.n_lanes + group.first_lane..][..WINDOW].split_at(LANES);
            let codes = u8x16::from_slice(simd, early).concat_swizzle_dyn(u8x16::from_slice(simd, late), group.places);
            let (low, high) = codes.widen();
            *out = Row { codes: low.combine(high).cast_signed().to_array(), deviation: [deviation; LANES] };
        }
        // Wide codes come last in a group. Only their equality matters, so they may wrap.
        for (slot, &id) in group.columns.iter().enumerate().rev() {
            let Codes::Wide(codes) = &data[id].codes else { break };
            for (out, &(row, _)) in rows.iter_mut().zip(&self.rounded) {
                out.codes[slot] = codes[row as usize] as i16;
            }
        }
        let scores = if group.is_ordered {
            let limits = [i16x16::load_array(simd, group.limits[0]), i16x16::load_array(simd, group.limits[1])];
            Scores::of_bins(rows, node.n_rising, limits, node.least_rows)
        } else {
            Scores::of_categories(simd, rows, means)
        };
        // A deviation is off by under one unit, a category's mean by one more, and the center by the total.
        let n_rows = node.n_rows as f32;
        let slack = scores.total.abs() + 2.0 * n_rows.sqrt();
        let highest = ((scores.highest * n_rows).sqrt() * 1.0001 + slack).to_array();
        let reached = ((scores.reached * n_rows).sqrt() * 0.9999 - slack).max(f32x16::splat(simd, 0.0)).to_array();
        let mut most = 0.0;
        for ((&id, highest), reached) in group.columns.iter().zip(highest).zip(reached) {
            self.ceilings[id.index()] = f64::from(highest * highest) * node.unit;
            most = if reached > most { reached } else { most };
        }
        // The best subsets may be too small, and the search then tries only some of the others.
        if most > 0.0 && (group.is_ordered || node.least_rows == 1) {
            self.reached = self.reached.max(f64::from(most * most) * node.unit);
        }
    }
}

/// The numbers that a node's groups share.
struct SmallNode {
    n_rows: usize,
    n_rising: usize,
    least_rows: i16,
    /// The squared error that one squared unit of rounded deviation stands for.
    unit: f64,
}
