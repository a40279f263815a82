//! The one grower: takes a node, has its split chosen, makes its children, and repeats.
//!
//! Depth first, large subtrees go to other threads, and each thread writes a part of the tree.
//! The parts are then copied into canonical order, so the schedule leaves no trace.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::blend::{Blended, FEW_COPIES, MAX_COPIES};
use super::partition::{Partitioner, Piles};
use crate::histogram::{SortedBin, TASK_ROWS};
use crate::split::{Context, ScoredSplit, Search, Workspace};
use crate::stats::{Count, Sample, Summary, renumber, renumber_table};
use crate::table::order_key;
use crate::tree::{Nodes, Part};
use crate::{Error, Result, job};

/// Progress is reported after this many rows have reached their leaves.
const PROGRESS_STEP: f64 = 1024.0;

/// A node that may be split.
struct Pending<S: Sample> {
    node: usize,
    depth: usize,
    samples: Vec<S>,
    summary: Summary,
    table: Option<Vec<S::Count>>,
    sorted: Vec<SortedBin<S>>,
    /// Blended rows that are still to join `samples`, and the node's share of them.
    blended: Option<(Arc<Blended<S>>, f64)>,
}

impl<S: Sample> Pending<S> {
    fn n_samples(&self) -> usize {
        self.samples.len() + self.blended.as_ref().map_or(0, |(blended, _)| blended.samples.len())
    }
}

/// One thread's part of the tree, with its buffers.
struct Grower<'g, S: Sample> {
    context: &'g Context<'g>,
    nodes: Nodes,
    space: Workspace<S>,
    found: Vec<ScoredSplit>,
    piles: Piles<S>,
    branches: Vec<u32>,
    spare_tables: Vec<Vec<S::Count>>,
    finished_rows: f64,
}

impl Nodes {
    /// Adds a leaf that `summary` describes.
    #[inline]
    pub(crate) fn push_summary(&mut self, summary: &Summary) {
        self.push(summary.size, summary.counts.iter().copied());
        self.estimates.extend(summary.spread.map(|spread| spread.mean));
    }
}

/// One node's samples, dealt to its branches in one or more runs.
struct Dealt<'d, S> {
    runs: &'d [Piles<S>],
    n_branches: usize,
    /// The weight of the samples that take one branch, if others are blended.
    known_weight: Option<f64>,
}

impl<S: Sample> Dealt<'_, S> {
    fn pile(&self, branch: usize) -> impl Iterator<Item = &[S]> + Clone {
        self.runs.iter().map(move |run| run.pile(branch))
    }

    #[inline]
    fn len(&self, branch: usize) -> usize {
        self.pile(branch).map(<[S]>::len).sum()
    }

    fn weight(&self, branch: usize) -> f64 {
        self.pile(branch).flatten().map(S::weight).sum()
    }

    /// The branch's part of each blended sample.
    fn share(&self, branch: usize) -> f64 {
        self.known_weight.map_or(0.0, |known_weight| self.weight(branch) / known_weight)
    }

    /// Keeps, of the parent's sorted bins, the rows that go to `largest_child`, if that is worth the work.
    fn keep_for_child(
        &self,
        sorted: &mut Vec<SortedBin<S>>,
        largest_child: usize,
        partitioner: &Partitioner<'_>,
        context: &Context<'_>,
    ) {
        let lost = (0..self.n_branches)
            .filter(|&branch| branch != largest_child)
            .flat_map(|branch| self.pile(branch))
            .flatten();
        let (n_kept, n_lost) = (self.len(largest_child), lost.clone().count());
        if n_kept < 4 * n_lost || self.known_weight.is_some() || context.settings.max_leaves.is_some() {
            return sorted.clear();
        }
        // The newest bins are the likeliest to be needed, and all must fit a share of the table's memory.
        let mut room = n_kept * context.order.len().min(16) * 4 / size_of::<(u64, S)>();
        let fitting = sorted
            .iter()
            .rev()
            .take_while(|bin| room.checked_sub(bin.rows.len()).map(|left| room = left).is_some())
            .count();
        sorted.drain(..sorted.len() - fitting);
        for SortedBin { column, bin, rows } in sorted {
            let codes = &context.data.encoded.columns[*column].codes;
            if n_lost > rows.len() || lost.clone().any(|sample| codes.get(sample.row()) == *bin) {
                rows.retain(|row| partitioner.branch_of(row.sample.row()) == largest_child);
            }
        }
    }

    /// The samples of one child, in the memory of `samples`.
    fn collect(&self, branch: usize, mut samples: Vec<S>) -> Vec<S> {
        samples.clear();
        samples.reserve_exact(self.len(branch) + self.len(self.n_branches));
        self.pile(branch).for_each(|pile| samples.extend_from_slice(pile));
        if self.known_weight.is_some() {
            let share = self.share(branch);
            for pile in self.pile(self.n_branches) {
                samples.extend(pile.iter().map(|sample| sample.scaled(share)));
            }
        }
        samples
    }
}

impl<'g, S: Sample> Grower<'g, S> {
    fn new(context: &'g Context<'g>, root: &Summary) -> Self {
        let (mut nodes, space, found, piles, branches, spare_tables): (Nodes, _, _, _, _, _) = Default::default();
        nodes.push_summary(root);
        Self { context, nodes, space, found, piles, branches, spare_tables, finished_rows: 0.0 }
    }

    fn count(&mut self, samples: &[S], summary: &Summary) -> Vec<S::Count> {
        self.context.layout.count(self.context.data, samples, summary, self.spare_tables.pop().unwrap_or_default())
    }

    fn finish(&mut self, summary: &Summary) {
        self.finished_rows += summary.size;
        if self.finished_rows >= PROGRESS_STEP {
            self.context.job.advance(std::mem::take(&mut self.finished_rows) as usize);
        }
    }

    #[inline]
    fn search(&mut self, pending: &mut Pending<S>) -> Result<Option<ScoredSplit>> {
        let Pending { samples, summary, table, sorted, blended, depth, .. } = pending;
        summary.squared_weights = self.context.squared_weights(samples);
        let blended = blended.take();
        if let Some((blended, share)) = &blended {
            *table = blended.join(self.context, samples, *share, summary);
        }
        if table.is_none() && self.context.wants_table::<S>(samples.len(), summary) {
            *table = Some(self.count(samples, summary));
        }
        let n_distinct = blended.as_ref().map_or(&[][..], |(blended, _)| &blended.n_distinct);
        let search = Search {
            context: self.context,
            samples,
            summary,
            table: table.as_deref(),
            sorted,
            n_distinct,
            reports_all: false,
        };
        S::search(&search, &mut self.space, &mut self.found)?;
        sorted.append(self.space.opened());
        self.found.retain(|scored| self.context.accepts(scored, *depth));
        if self.found.is_empty() {
            self.finish(summary);
            self.spare_tables.extend(table.take().filter(|_| blended.is_none()));
        }
        Ok(self.found.pop())
    }

    /// Adds the children of `parent` to the tree, and those that may be split to `pending`, the
    /// largest first.
    fn split(&mut self, parent: Pending<S>, scored: &ScoredSplit, pending: &mut Vec<Pending<S>>) -> Result<()> {
        let Pending { node, depth, samples: mut memory, summary: parent, mut table, mut sorted, .. } = parent;
        let (context, split, first_new) = (self.context, scored.split(), pending.len());
        let (mut piles, mut many) = (std::mem::take(&mut self.piles), Vec::new());
        let partitioner = Partitioner::new(context, scored, memory.len(), &mut self.branches);
        if memory.len() <= TASK_ROWS {
            partitioner.deal(&memory, &mut piles);
        } else {
            many = job::map(memory.chunks(TASK_ROWS), |samples| {
                let mut piles = Piles::default();
                partitioner.deal(samples, &mut piles);
                piles.trimmed()
            });
        }
        let n_branches = split.test.n_branches();
        let runs = if many.is_empty() { std::slice::from_ref(&piles) } else { &many };
        let mut dealt = Dealt { runs, n_branches, known_weight: None };
        // Numbers are read in place. If they change, a cut may part no rows, and be made for ever.
        if (0..n_branches).filter(|&branch| dealt.len(branch) > 0).nth(1).is_none() {
            let problem = "it changed during the fit; pass a copy of data that another thread writes to";
            return Err(Error::column(&context.data.schema.features[split.feature].name, problem));
        }
        let (n_blended, mut shared) = (dealt.len(n_branches), None);
        if n_blended > 0 {
            if n_blended * (n_branches - 2) > MAX_COPIES {
                let problem = format!(
                    "blending would copy {n_blended} rows into each of {n_branches} branches; use missing=\"route\", or ignore the column"
                );
                return Err(Error::column(&context.data.schema.features[split.feature].name, problem));
            }
            dealt.known_weight = Some((0..n_branches).map(|branch| dealt.weight(branch)).sum());
            if !S::Count::IS_EXACT && n_blended * (n_branches - 2) > FEW_COPIES {
                let samples = dealt.pile(n_branches).flatten().copied().collect();
                shared = Some(Arc::new(Blended::new(context, samples, &parent)?));
            }
        }
        let largest = (0..n_branches).max_by_key(|&branch| dealt.len(branch)).unwrap_or(0);
        if !sorted.is_empty() {
            dealt.keep_for_child(&mut sorted, largest, &partitioner, context);
        }
        // The largest child's table is its parent's less its siblings' rows, if those are cheap
        // to take away: few, or many enough to keep a table of their own.
        let table_rows = context.layout.rows_per_table(S::width(&parent));
        let cost = |branch: usize| Some(dealt.len(branch)).filter(|&len| len < table_rows).unwrap_or(table_rows / 4);
        let inherits = table.is_some()
            && S::Count::IS_EXACT
            && depth + 1 < context.settings.max_depth
            && context.wants_table::<S>(dealt.len(largest), &parent)
            && (0..n_branches).filter(|&branch| branch != largest).map(cost).sum::<usize>() < dealt.len(largest);
        self.spare_tables.extend(table.take_if(|_| !inherits));
        let mut made = Vec::new().into_iter();
        if !many.is_empty() || n_blended > 0 {
            let buffers = (0..n_branches)
                .map(|branch| (branch, if branch == largest { std::mem::take(&mut memory) } else { Vec::new() }));
            let make = |(branch, buffer)| {
                let samples = dealt.collect(branch, buffer);
                let summary = S::summarize(&samples, &parent);
                (summary, Some(if shared.is_some() { samples[..dealt.len(branch)].to_vec() } else { samples }))
            };
            made = if many.is_empty() { buffers.map(make).collect() } else { job::map(buffers, make) }.into_iter();
        }
        self.nodes.set_split(node, split, self.nodes.len());
        let mut has_heir = false;
        for branch in 0..n_branches {
            let (summary, collected) = made.next().unwrap_or_else(|| (S::summarize(piles.pile(branch), &parent), None));
            let may_split = context.may_split(&summary, depth + 1);
            let mut own_table = None;
            if let Some(table) = table.as_mut().filter(|_| branch != largest) {
                let samples = collected.as_deref().unwrap_or_else(|| piles.pile(branch));
                if samples.len() >= table_rows {
                    let own = self.count(samples, &parent);
                    table.iter_mut().zip(&own).for_each(|(sum, &part)| *sum -= part);
                    own_table = may_split.then(|| renumber_table::<S>(own, &parent, &summary));
                } else {
                    context.layout.update::<S, true>(context.data, samples, &parent, table);
                }
            }
            self.nodes.push_summary(&summary);
            if !may_split {
                self.finish(&summary);
                continue;
            }
            let buffer = if branch == largest { std::mem::take(&mut memory) } else { Vec::new() };
            let mut samples = collected.unwrap_or_else(|| dealt.collect(branch, buffer));
            let blended = shared.as_ref().map(|shared| (shared.clone(), dealt.share(branch)));
            if blended.is_none() {
                renumber(&mut samples, &parent, &summary);
            }
            pending.push(Pending {
                node: self.nodes.len() - 1,
                depth: depth + 1,
                samples,
                summary,
                table: own_table,
                sorted: Vec::new(),
                blended,
            });
            if branch == largest {
                let last = pending.len() - 1;
                pending.swap(first_new, last);
                has_heir = true;
            }
        }
        if has_heir {
            let largest_child = &mut pending[first_new];
            if largest_child.summary.counts.len() == parent.counts.len() {
                largest_child.sorted = sorted;
            } else if largest_child.samples.len() < table_rows {
                // Counting so few rows again costs less than renumbering their table.
                self.spare_tables.extend(table.take());
            }
            largest_child.table = table.map(|table| renumber_table::<S>(table, &parent, &largest_child.summary));
        } else {
            self.spare_tables.extend(table);
        }
        self.piles = piles;
        Ok(())
    }
}

fn grow_depth_first<S: Sample>(context: &Context<'_>, root: Pending<S>) -> Result<Nodes> {
    let task_rows = match job::threads() {
        1 => usize::MAX,
        threads => (root.samples.len() / (threads * 32)).max(8192 / context.order.len().max(1)).max(64),
    };
    let (parts, n_parts) = (Mutex::new(Vec::new()), AtomicUsize::new(1));
    job::spread((0, root), |(number, root): (usize, Pending<S>), hand_over| {
        let (mut grower, mut handed_over) = (Grower::new(context, &root.summary), Vec::new());
        let mut pending = vec![Pending { node: 0, ..root }];
        let mut grow = || {
            while let Some(mut next) = pending.pop() {
                let Some(scored) = grower.search(&mut next)? else { continue };
                let (first_new, is_large) = (pending.len(), next.samples.len() > task_rows);
                grower.split(next, &scored, &mut pending)?;
                let others = if is_large { (first_new + 1).min(pending.len()) } else { pending.len() };
                for child in pending.extract_if(others.., |child| child.n_samples() >= task_rows / 4) {
                    let number = n_parts.fetch_add(1, Relaxed);
                    handed_over.push((child.node, number));
                    hand_over((number, child));
                }
            }
            Ok(())
        };
        let result: Result<()> = grow();
        handed_over.sort_unstable();
        // A clone has no spare room, and the next task reuses the memory that this one grew in.
        let part = result.map(|()| Part { nodes: grower.nodes.clone(), handed_over });
        parts.lock().expect("no task panics while it holds the lock").push((number, part));
    });
    assemble(parts.into_inner().expect("no task panics while it holds the lock"))
}

/// The tree of these numbered parts.
fn assemble(mut parts: Vec<(usize, Result<Part>)>) -> Result<Nodes> {
    parts.sort_unstable_by_key(|(number, _)| *number);
    Ok(Nodes::assemble(&parts.into_iter().map(|(_, part)| part).collect::<Result<Vec<_>>>()?))
}

/// Takes the split with the largest total gain next, for as long as one fits in `max_leaves`.
fn grow_best_first<S: Sample>(context: &Context<'_>, root: Pending<S>, max_leaves: usize) -> Result<Nodes> {
    let mut grower = Grower::new(context, &root.summary);
    let (mut fresh, mut waiting, mut queue, mut n_leaves) = (vec![root], Vec::new(), BinaryHeap::new(), 1);
    while n_leaves < max_leaves {
        for mut pending in std::mem::take(&mut fresh) {
            let Some(scored) = grower.search(&mut pending)? else { continue };
            let is_small = pending.samples.len() < context.layout.rows_per_table(S::width(&pending.summary));
            grower.spare_tables.extend(pending.table.take_if(|_| is_small));
            // Keeping 12 digits lets the earlier node win a tie that only rounding would break.
            let total_gain = (scored.gain * pending.summary.weight() / grower.nodes.weight(0)).to_bits() + (1 << 12);
            queue.push((
                order_key(f64::from_bits(total_gain >> 13 << 13)),
                std::cmp::Reverse(pending.node),
                waiting.len(),
            ));
            waiting.push(Some((pending, scored)));
        }
        let Some((pending, scored)) = queue.pop().and_then(|(.., slot)| waiting[slot].take()) else { break };
        let added = scored.split().test.n_branches() - 1;
        if n_leaves + added <= max_leaves {
            n_leaves += added;
            grower.split(pending, &scored, &mut fresh)?;
        }
    }
    Ok(grower.nodes.cut(|_| false))
}

/// Grows the subtree of a node at `depth` that holds `samples`, whose classes are numbered as
/// `summary` lists them.
pub(crate) fn grow<S: Sample>(context: &Context<'_>, samples: Vec<S>, summary: Summary, depth: usize) -> Result<Nodes> {
    if !context.may_split(&summary, depth) {
        return Ok(Grower::<S>::new(context, &summary).nodes);
    }
    let root = Pending { node: 0, depth, samples, summary, table: None, sorted: Vec::new(), blended: None };
    match context.settings.max_leaves {
        Some(max_leaves) => grow_best_first(context, root, max_leaves),
        None => grow_depth_first(context, root),
    }
}
