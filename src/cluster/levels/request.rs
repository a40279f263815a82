//! What one pass asks of every part, and how a part finds the rows that are meant.

use serde::{Deserialize, Serialize};

use super::counts::{LevelCounts, NodeCounts};
use crate::Result;
use crate::encode::{Codes, Dataset};
use crate::grow::{Growth, OnSamples, Partitioner, Root};
use crate::split::{Context, ScoredSplit};
use crate::stats::Sample;
use crate::table::for_each_bit;

/// Rows that step together, so that their loads overlap: one for each bit of a word.
const BLOCK: usize = 64;

/// A split on the way to the nodes that are wanted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fork {
    pub(super) scored: ScoredSplit,
    /// The branch for a value that the node never saw.
    pub(super) default: u32,
    /// Each branch that matters, with the place that it leads to.
    pub(super) onward: Vec<(u32, u32)>,
}

/// The nodes to count in one pass, with the splits that lead to them.
///
/// A row is always at some *place*. The first places are the wanted nodes, the next is for rows
/// that are not wanted, and the forks follow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LevelRequest {
    /// For each wanted node, whether it needs a histogram.
    pub(super) needs_table: Vec<bool>,
    pub(super) forks: Vec<Fork>,
    /// The root's place.
    pub(super) start: u32,
}

/// How a row leaves one place.
#[derive(Clone, Copy)]
struct Exit {
    /// The position of the place's entries in `Routes::next`.
    first: u32,
    lane: u32,
    /// Zero where rows stay, or wait for a wide fork, so that all read one entry.
    mask: u8,
}

/// A fork on a column with too many codes to list the place for each.
struct WideFork<'d> {
    codes: &'d [u32],
    /// The first code of each run that leads to one place, and that place.
    runs: Vec<(u32, u32)>,
}

/// A request's forks as tables from codes to places.
struct Routes<'d> {
    data: &'d Dataset<'d>,
    exits: Vec<Exit>,
    next: Vec<u32>,
    /// By place; empty if no fork is wide.
    wide: Vec<Option<WideFork<'d>>>,
}

impl<'d> Routes<'d> {
    fn new(context: &Context<'d>, request: &LevelRequest) -> Self {
        let unwanted = request.needs_table.len() as u32;
        let exits = (0..=unwanted).map(|first| Exit { first, lane: 0, mask: 0 }).collect();
        let mut routes = Self { data: context.data, exits, next: (0..=unwanted).collect(), wide: Vec::new() };
        for Fork { scored, default, onward } in &request.forks {
            let column = context.data.column(scored.feature);
            let mut branches = vec![*default; column.n_known + 1];
            Partitioner::new(context, scored, usize::MAX, &mut branches);
            let mut places = vec![unwanted; scored.split().test.n_branches()];
            onward.iter().for_each(|&(branch, place)| places[branch as usize] = place);
            let by_code = branches[..column.n_codes()].iter().map(|&branch| places[branch as usize]);
            if let Codes::Wide(codes) = &column.codes {
                let mut runs: Vec<_> = (0..).zip(by_code).collect();
                runs.dedup_by_key(|&mut (_, place)| place);
                runs.shrink_to_fit();
                routes.wide.resize_with(routes.exits.len(), || None);
                routes.wide.push(Some(WideFork { codes, runs }));
                routes.exits.push(Exit { first: routes.next.len() as u32, lane: 0, mask: 0 });
                routes.next.push(routes.exits.len() as u32 - 1);
            } else {
                let lane = column.lane.expect("byte codes have a lane") as u32;
                routes.exits.push(Exit { first: routes.next.len() as u32, lane, mask: u8::MAX });
                routes.next.extend(by_code);
            }
        }
        routes
    }

    /// Moves each sample on from its place. Short loops let the loads of many rows overlap.
    fn advance<S: Sample>(&self, samples: &[S], places: &mut [u32]) {
        let (exits, next, packed, n_lanes) =
            (&self.exits[..], &self.next[..], &self.data.encoded.packed[..], self.data.encoded.n_lanes);
        for (place, sample) in places.iter_mut().zip(samples) {
            let Exit { first, lane, mask } = exits[*place as usize];
            *place = first + u32::from(packed[sample.row() * n_lanes + lane as usize] & mask);
        }
        places.iter_mut().for_each(|entry| *entry = next[*entry as usize]);
        if self.wide.is_empty() {
            return;
        }
        for (place, sample) in places.iter_mut().zip(samples) {
            if let Some(Some(WideFork { codes, runs })) = self.wide.get(*place as usize) {
                *place = runs[runs.partition_point(|&(code, _)| code <= codes[sample.row()]) - 1].1;
            }
        }
    }
}

impl LevelRequest {
    /// The samples at each wanted node, in their order.
    fn sort<S: Sample>(&self, context: &Context<'_>, samples: Vec<S>) -> Vec<Vec<S>> {
        if self.forks.is_empty() {
            return vec![samples];
        }
        let (routes, unwanted) = (Routes::new(context, self), self.needs_table.len() as u32);
        let mut piles = vec![Vec::new(); self.needs_table.len()];
        for block in samples.chunks(BLOCK) {
            let places = &mut [self.start; BLOCK][..block.len()];
            while places.iter().fold(false, |any, &place| any | (place > unwanted)) {
                routes.advance(block, places);
            }
            let wanted = places.iter().rev().fold(0, |bits, &place| 2 * bits + u64::from(place < unwanted));
            for_each_bit(wanted, |index| piles[places[index] as usize].push(block[index]));
        }
        piles
    }
}

impl OnSamples for &LevelRequest {
    type Output = LevelCounts;

    fn run<S: Sample>(
        self,
        context: &Context<'_>,
        Root { samples, summary: root, .. }: Root<S>,
    ) -> Result<LevelCounts> {
        let count = |(pile, &needs_table): (Vec<S>, &bool)| {
            context.job.check()?;
            Ok((!pile.is_empty()).then(|| NodeCounts::of(context, &pile, &root, needs_table)))
        };
        self.sort(context, samples)
            .into_iter()
            .zip(&self.needs_table)
            .map(count)
            .collect::<Result<_>>()
            .map(|nodes| LevelCounts(nodes, context.settings.criterion.clone()))
    }
}

impl Growth<'_> {
    /// Answers `request` from these rows.
    pub(crate) fn answer(&self, request: &LevelRequest) -> Result<LevelCounts> {
        if self.rows_with_weight().positions.is_empty() {
            return Ok(LevelCounts(vec![None; request.needs_table.len()], self.settings.criterion.clone()));
        }
        self.dispatch(request)
    }
}
