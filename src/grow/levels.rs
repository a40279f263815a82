//! Growth level by level, for rows that lie in many places.
//!
//! Each part of the rows answers a [`Request`] with [`Counts`]; these merge; and [`Levels`] has the
//! grower's own search choose the splits from the sum. An answer is a pure function of the part
//! and the request, so a part that is counted again gives the same answer, not a doubled one.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::partition::{Piles, Router};
use super::sample::{Count, Measured, Sample, Spread, Summary, Weight, Weighted};
use super::search::{Question, Scored, Search, Workspace};
use super::{Growth, OnSamples};
use crate::tree::Nodes;
use crate::{Error, Result, Side, job};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Fork {
    scored: Scored,
    /// The branch for a value that the node never saw.
    default: u32,
    /// Each branch that matters, with its waypoint.
    onward: Vec<(u32, u32)>,
}

/// A node on the way to those that are wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Waypoint {
    fork: Option<Fork>,
    /// The node's position among the answers, and whether it needs a count table.
    wanted: Option<(u32, bool)>,
}

/// The nodes to count in one pass, with the splits that lead to them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    waypoints: Vec<Waypoint>,
    n_wanted: usize,
    /// Whether to count the rows held back from growing, in place of the others.
    pub(crate) is_held_back: bool,
}

/// Some rows at one node. A cell of the table has a weight for every class and then the size, or
/// in regression the four sums about the summary's own mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NodeCounts {
    pub(crate) summary: Summary,
    #[serde(with = "crate::cluster::packed")]
    table: Vec<f64>,
}

/// An answer to a [`Request`], from some of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts(pub(crate) Vec<Option<NodeCounts>>);

impl NodeCounts {
    fn merge(&mut self, other: &Self) {
        let (weight, other_weight) = (self.summary.weight(), other.summary.weight());
        if let (Some(spread), Some(more)) = (&mut self.summary.spread, other.summary.spread) {
            let mean = spread.mean + (more.mean - spread.mean) * (other_weight / (weight + other_weight));
            let (shift, other_shift) = (spread.mean - mean, more.mean - mean);
            let moved = |spread: Spread, weight: f64, shift: f64| {
                spread.squared_error + shift * (2.0 * spread.residue + weight * shift)
            };
            *spread = Spread {
                mean,
                residue: spread.residue + weight * shift + more.residue + other_weight * other_shift,
                squared_error: moved(*spread, weight, shift) + moved(more, other_weight, other_shift),
                least_weight: spread.least_weight.min(more.least_weight),
            };
            for (cell, more) in self.table.chunks_exact_mut(4).zip(other.table.chunks_exact(4)) {
                cell[1] += cell[0] * shift + more[0] * other_shift;
            }
        }
        self.table.iter_mut().zip(&other.table).for_each(|(sum, more)| *sum += more);
        self.summary.size += other.summary.size;
        for &(class, weight) in &other.summary.counts {
            match self.summary.counts.binary_search_by_key(&class, |&(class, _)| class) {
                Ok(position) => self.summary.counts[position].1 += weight,
                Err(position) => self.summary.counts.insert(position, (class, weight)),
            }
        }
    }
}

impl Counts {
    /// Adds the answer of other rows to the same request.
    pub fn merge(&mut self, other: &Self) {
        for (sum, more) in self.0.iter_mut().zip(&other.0) {
            match (sum, more) {
                (Some(sum), Some(more)) => sum.merge(more),
                (sum @ None, more) => sum.clone_from(more),
                (_, None) => {}
            }
        }
    }

    /// About how many bytes the answer takes.
    pub fn n_bytes(&self) -> usize {
        self.0.iter().flatten().map(|node| 8 * node.table.len() + size_of::<NodeCounts>()).sum()
    }
}

impl OnSamples for &Request {
    type Output = Counts;

    fn run<S: Sample>(self, context: &Context<'_>, samples: Vec<S>, root: Summary) -> Result<Counts> {
        let (mut answers, mut pending) = (vec![None; self.n_wanted], vec![(0, samples)]);
        let (mut piles, mut branches) = (Piles::default(), Vec::new());
        while let Some((waypoint, samples)) = pending.pop() {
            context.job.check()?;
            let Waypoint { fork, wanted } = &self.waypoints[waypoint as usize];
            if let &Some((answer, needs_table)) = wanted {
                let summary = S::summarize(&samples, &root);
                let table = if needs_table {
                    shared_table(context, &samples, if summary.spread.is_some() { &summary } else { &root })
                } else {
                    Vec::new()
                };
                answers[answer as usize] = Some(NodeCounts { summary, table });
            }
            let Some(Fork { scored, default, onward }) = fork else { continue };
            branches.clear();
            branches.resize(context.data.candidate(scored.feature).n_known + 1, *default);
            Router::new(context, scored, samples.len(), &mut branches).deal(&samples, &mut piles);
            let reached = onward.iter().map(|&(branch, next)| (next, piles.pile(branch as usize)));
            pending.extend(reached.filter(|(_, pile)| !pile.is_empty()).map(|(next, pile)| (next, pile.to_vec())));
        }
        Ok(Counts(answers))
    }
}

/// The count table of `samples`, whose classes `summary` lists, in the form that all parts share.
fn shared_table<S: Sample>(context: &Context<'_>, samples: &[S], summary: &Summary) -> Vec<f64> {
    let table = context.layout.count(context.data, samples, summary, Vec::new());
    if summary.spread.is_some() {
        return table.into_iter().map(Into::into).collect();
    }
    let width = context.n_outputs() + 1;
    let mut shared = vec![0.0; context.layout.n_cells * width];
    for (out, cell) in shared.chunks_exact_mut(width).zip(table.chunks_exact(S::width(summary))) {
        summary.counts.iter().zip(cell).for_each(|(&(class, _), &count)| out[class as usize] = count.into());
        out[width - 1] = if S::Count::IS_EXACT { out.iter().sum() } else { cell[cell.len() - 1].into() };
    }
    shared
}

impl Growth<'_> {
    /// Answers `request` from these rows.
    pub(crate) fn answer(&self, request: &Request) -> Result<Counts> {
        if self.rows_with_weight().positions.is_empty() {
            return Ok(Counts(vec![None; request.n_wanted]));
        }
        self.dispatch(request)
    }
}

struct Grown {
    parent: usize,
    depth: usize,
    /// Filled in when the node has been counted.
    summary: Summary,
    needs_table: bool,
    split: Option<(Scored, usize)>,
}

/// A tree under construction, and the nodes that are still to be counted.
pub(crate) struct Levels {
    nodes: Vec<Grown>,
    waiting: VecDeque<usize>,
    asked: Vec<usize>,
}

impl Levels {
    pub(crate) fn new() -> Self {
        let root = Grown { parent: 0, depth: 0, summary: Summary::default(), needs_table: true, split: None };
        Self { nodes: vec![root], waiting: [0].into(), asked: Vec::new() }
    }

    /// The next nodes to count, with at most `max_tables` tables; `None` when the tree is grown.
    pub(crate) fn request(&mut self, max_tables: usize) -> Option<Request> {
        let mut n_tables = self.asked.iter().filter(|&&node| self.nodes[node].needs_table).count();
        while n_tables < max_tables
            && let Some(node) = self.waiting.pop_front()
        {
            n_tables += usize::from(self.nodes[node].needs_table);
            self.asked.push(node);
        }
        (!self.asked.is_empty()).then(|| self.request_for(&self.asked, false))
    }

    /// A request for the held-back rows at every node, in the order of [`Levels::nodes`].
    pub(crate) fn held_back_request(&self) -> Request {
        self.request_for(&Vec::from_iter(0..self.nodes.len()), true)
    }

    fn request_for(&self, wanted: &[usize], is_held_back: bool) -> Request {
        let (mut waypoints, mut waypoint_of) = (vec![Waypoint::default()], std::collections::BTreeMap::from([(0, 0)]));
        for (answer, &node) in wanted.iter().enumerate() {
            let path = std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent));
            let new: Vec<usize> = path.take_while(|node| !waypoint_of.contains_key(node)).collect();
            for &node in new.iter().rev() {
                let (parent, next) = (self.nodes[node].parent, waypoints.len());
                let Some((scored, first)) = &self.nodes[parent].split else { continue };
                let describe = || {
                    // Only held-back rows can hold a value that the node never saw.
                    let weight = |child: usize| self.nodes[child].summary.weight();
                    let (mut scored, is_right) = (scored.clone(), weight(first + 1) >= weight(*first));
                    if let Question::Threshold { missing: missing @ None, .. } = &mut scored.question {
                        *missing = Some(if is_right { Side::Right } else { Side::Left });
                    }
                    Fork { scored, default: is_right.into(), onward: Vec::new() }
                };
                waypoints[waypoint_of[&parent]]
                    .fork
                    .get_or_insert_with(describe)
                    .onward
                    .push(((node - first) as u32, next as u32));
                waypoint_of.insert(node, next);
                waypoints.push(Waypoint::default());
            }
            waypoints[waypoint_of[&node]].wanted = Some((answer as u32, self.nodes[node].needs_table && !is_held_back));
        }
        Request { waypoints, n_wanted: wanted.len(), is_held_back }
    }

    /// Takes the merged answer to the last request, and splits those nodes.
    pub(crate) fn absorb(&mut self, context: &Context<'_>, counts: &Counts) -> Result<()> {
        if counts.0.len() != self.asked.len() || counts.0.iter().any(Option::is_none) {
            return Err(Error::Data(
                "the counts do not fit the tree so far; the rows must not change while it grows".into(),
            ));
        }
        let asked = std::mem::take(&mut self.asked);
        let answered = asked.iter().zip(counts.0.iter().flatten());
        let choices =
            job::try_map(answered.clone(), |(&node, counted)| choose(context, counted, self.nodes[node].depth))?;
        for ((&node, counted), choice) in answered.zip(choices) {
            self.nodes[node].summary = counted.summary.clone();
            let Some((scored, may_split)) = choice else { continue };
            let (first, depth) = (self.nodes.len(), self.nodes[node].depth + 1);
            self.nodes[node].split = Some((scored, first));
            let child =
                |needs_table| Grown { parent: node, depth, summary: Summary::default(), needs_table, split: None };
            self.nodes.extend(may_split.into_iter().map(child));
            self.waiting.extend(first..self.nodes.len());
        }
        Ok(())
    }

    /// The variance of all values, in regression.
    pub(crate) fn variance(&self) -> Option<f64> {
        let root = &self.nodes[0].summary;
        root.spread.map(|spread| spread.squared_error / root.weight())
    }

    /// The grown tree, with its nodes in the order in which they were made.
    pub(crate) fn nodes(&self) -> Nodes {
        let mut nodes = Nodes::default();
        self.nodes.iter().for_each(|node| nodes.push_summary(&node.summary));
        for (node, grown) in self.nodes.iter().enumerate() {
            grown.split.iter().for_each(|(scored, first)| nodes.set_split(node, scored.split(), *first));
        }
        nodes
    }
}

/// A node's split, and for each child whether it may be split in turn.
fn choose(context: &Context<'_>, counted: &NodeCounts, depth: usize) -> Result<Option<(Scored, Vec<bool>)>> {
    fn search<S: Sample<Count = f64>>(
        context: &Context<'_>,
        summary: &Summary,
        table: &[f64],
    ) -> Result<Option<Scored>> {
        let (search, mut found) = (
            Search::<S> { context, samples: &[], summary, table: Some(table), sorted: &[], reports_all: false },
            Vec::new(),
        );
        S::search(&search, &mut Workspace::default(), &mut found)?;
        Ok(found.pop())
    }
    let NodeCounts { summary, table } = counted;
    if table.is_empty() || !context.may_split(summary, depth) {
        return Ok(None);
    }
    let cells = table.chunks_exact(table.len() / context.layout.n_cells);
    let (table, width, scored): (Vec<f64>, _, _);
    if summary.spread.is_some() {
        // No bin is opened here, so its rows rise or fall as one.
        table = cells.flat_map(|cell| [cell[0], cell[1], cell[1].max(0.0), cell[3]]).collect();
        (width, scored) = (4, search::<Measured<Weight>>(context, summary, &table)?);
    } else {
        let kept: Vec<usize> =
            summary.counts.iter().map(|&(class, _)| class as usize).chain([context.n_outputs()]).collect();
        table = cells.flat_map(|cell| kept.iter().map(|&position| cell[position])).collect();
        (width, scored) = (kept.len(), search::<Weighted>(context, summary, &table)?);
    }
    let Some(scored) = scored else { return Ok(None) };
    // The split column's cells show each child's size and classes, which spares leaves a table.
    let (mut branches, n_branches) = (Vec::new(), scored.split().test.n_branches());
    Router::new(context, &scored, usize::MAX, &mut branches);
    let position = context.data.candidates.partition_point(|candidate| candidate.feature < scored.feature);
    let cells = table.chunks_exact(width).skip(context.layout.starts[position].unwrap_or(0));
    let mut children = vec![0.0; n_branches * width];
    for (cell, &branch) in
        cells.zip(&branches).take(context.data.candidates[position].n_codes()).filter(|(cell, _)| cell[width - 1] > 0.0)
    {
        children[branch as usize * width..].iter_mut().zip(cell).for_each(|(sum, count)| *sum += count);
    }
    let may_split = |child: &[f64]| {
        let is_mixed =
            summary.spread.is_some() || child[..width - 1].iter().filter(|&&weight| weight > 0.0).count() > 1;
        is_mixed && context.has_room(child[width - 1], depth + 1)
    };
    Ok(Some((scored, children.chunks_exact(width).map(may_split).collect())))
}
