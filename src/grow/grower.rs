//! The one grower: takes a node, has its split chosen, makes its children, and repeats.
//!
//! Depth first, large subtrees go to other threads, and each thread writes a part of the tree.
//! The parts are then copied into canonical order, so the schedule leaves no trace.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::blend::Blended;
use super::builder::TreeBuilder;
use super::children::Children;
use super::partition::{Partitioner, Piles};
use crate::histogram::SortedBin;
use crate::split::{Context, FindSplits, ScoredSplit, Search, Workspace};
use crate::stats::{Count, Sample, Summary, renumber, renumber_table};
use crate::table::order_key;
use crate::tree::{Nodes, Part};
use crate::{Result, job};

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
    find_splits: FindSplits<S>,
    tree: TreeBuilder,
    space: Workspace<S>,
    found: Vec<ScoredSplit>,
    piles: Piles<S>,
    branches: Vec<u32>,
    spare_tables: Vec<Vec<S::Count>>,
    finished_rows: f64,
}

impl<'g, S: Sample> Grower<'g, S> {
    fn new(context: &'g Context<'g>, find_splits: FindSplits<S>, root: &Summary) -> Self {
        let (space, found, piles, branches, spare_tables) = Default::default();
        let tree = TreeBuilder::new(context.statistics, root);
        Self { context, find_splits, tree, space, found, piles, branches, spare_tables, finished_rows: 0.0 }
    }

    fn count(&mut self, samples: &[S], summary: &Summary) -> Vec<S::Count> {
        self.context.layout.count(samples, summary, self.spare_tables.pop().unwrap_or_default())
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
        let search =
            Search { table: table.as_deref(), sorted, n_distinct, ..Search::new(self.context, samples, summary) };
        (self.find_splits)(&search, &mut self.space, &mut self.found)?;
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
    fn split(&mut self, mut parent: Pending<S>, scored: &ScoredSplit, pending: &mut Vec<Pending<S>>) -> Result<()> {
        let (context, mut piles, first_new) = (self.context, std::mem::take(&mut self.piles), pending.len());
        let partitioner = Partitioner::new(context, scored, parent.samples.len(), &mut self.branches);
        let runs = partitioner.partition(&parent.samples, &mut piles);
        let children =
            Children::new(context, scored, if runs.is_empty() { std::slice::from_ref(&piles) } else { &runs })?;
        let shared = children.shared_blend(context, &parent.summary)?;
        if !parent.sorted.is_empty() {
            children.keep_for_child(&mut parent.sorted, &partitioner, context);
        }
        if parent.table.is_some() && !self.subtraction_pays(&parent, &children) {
            self.spare_tables.extend(parent.table.take());
        }
        let mut collected = children.collect_all(&mut parent.samples, &parent.summary, shared.is_some()).into_iter();
        let (depth, mut largest_waits) = (parent.depth + 1, false);
        self.tree.split(parent.node, scored.split());
        for branch in 0..children.n_branches {
            let (summary, samples) =
                collected.next().unwrap_or_else(|| (S::summarize(piles.pile(branch), &parent.summary), None));
            let (node, mut table) = (self.tree.add_child(&summary), None);
            if branch != children.largest && parent.table.is_some() {
                table = self.subtract(&mut parent, samples.as_deref().unwrap_or_else(|| piles.pile(branch)));
            }
            if !context.may_split(&summary, depth) {
                self.finish(&summary);
                continue;
            }
            let mut samples =
                samples.unwrap_or_else(|| children.collect(branch, children.buffer(branch, &mut parent.samples)));
            let blended = shared.as_ref().map(|shared| (shared.clone(), children.share(branch)));
            if blended.is_none() {
                renumber(&mut samples, &parent.summary, &summary);
            }
            let table = table.map(|table| renumber_table::<S>(table, &parent.summary, &summary));
            pending.push(Pending { node, depth, samples, summary, table, sorted: Vec::new(), blended });
            if branch == children.largest {
                let last = pending.len() - 1;
                pending.swap(first_new, last);
                largest_waits = true;
            }
        }
        self.hand_down(parent, pending.get_mut(first_new).filter(|_| largest_waits));
        self.piles = piles;
        Ok(())
    }

    /// Whether the largest child's table should be its parent's less its siblings' rows. Those are cheap
    /// to take away if they are few, or many enough to keep a table of their own.
    fn subtraction_pays(&self, parent: &Pending<S>, children: &Children<'_, S>) -> bool {
        let (context, n_largest) = (self.context, children.len(children.largest));
        let table_rows = context.layout.rows_per_table(S::width(&parent.summary));
        let cost = |branch: usize| Some(children.len(branch)).filter(|&len| len < table_rows).unwrap_or(table_rows / 4);
        S::Count::IS_EXACT
            && parent.depth + 1 < context.settings.max_depth
            && context.wants_table::<S>(n_largest, &parent.summary)
            && (0..children.n_branches).filter(|&branch| branch != children.largest).map(cost).sum::<usize>()
                < n_largest
    }

    /// Takes one child's `samples` out of its parent's table. Returns their own table, if one was made.
    fn subtract(&mut self, parent: &mut Pending<S>, samples: &[S]) -> Option<Vec<S::Count>> {
        let (layout, table) = (&self.context.layout, parent.table.as_mut().filter(|_| S::Count::IS_EXACT)?);
        if samples.len() < layout.rows_per_table(S::width(&parent.summary)) {
            layout.update::<S, true>(samples, &parent.summary, table);
            return None;
        }
        let own = self.count(samples, &parent.summary);
        table.iter_mut().zip(&own).for_each(|(sum, &part)| *sum -= part);
        Some(own)
    }

    /// Gives what is left of the parent's table and sorted bins to its largest child, if that may be split.
    #[inline]
    fn hand_down(&mut self, parent: Pending<S>, largest: Option<&mut Pending<S>>) {
        let Pending { summary, table, sorted, .. } = parent;
        let Some(child) = largest else { return self.spare_tables.extend(table) };
        if child.summary.counts.len() == summary.counts.len() {
            (child.table, child.sorted) = (table, sorted);
        } else if child.samples.len() < self.context.layout.rows_per_table(S::width(&summary)) {
            // Counting so few rows again costs less than renumbering their table.
            self.spare_tables.extend(table);
        } else {
            child.table = table.map(|table| renumber_table::<S>(table, &summary, &child.summary));
        }
    }
}

fn grow_depth_first<S: Sample>(context: &Context<'_>, find_splits: FindSplits<S>, root: Pending<S>) -> Result<Nodes> {
    let task_rows = match job::threads() {
        1 => usize::MAX,
        threads => (root.samples.len() / (threads * 32)).max(8192 / context.order.len().max(1)).max(64),
    };
    let (parts, n_parts) = (Mutex::new(Vec::new()), AtomicUsize::new(1));
    job::spread((0, root), |(number, root): (usize, Pending<S>), hand_over| {
        let (mut grower, mut handed_over) = (Grower::new(context, find_splits, &root.summary), Vec::new());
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
        let part = result.map(|()| Part { nodes: grower.tree.nodes.clone(), handed_over });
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
fn grow_best_first<S: Sample>(
    context: &Context<'_>,
    find_splits: FindSplits<S>,
    root: Pending<S>,
    max_leaves: usize,
) -> Result<Nodes> {
    let mut grower = Grower::new(context, find_splits, &root.summary);
    let (mut fresh, mut waiting, mut queue, mut n_leaves) = (vec![root], Vec::new(), BinaryHeap::new(), 1);
    while n_leaves < max_leaves {
        for mut pending in std::mem::take(&mut fresh) {
            let Some(scored) = grower.search(&mut pending)? else { continue };
            let is_small = pending.samples.len() < context.layout.rows_per_table(S::width(&pending.summary));
            grower.spare_tables.extend(pending.table.take_if(|_| is_small));
            // Keeping 12 digits lets the earlier node win a tie that only rounding would break.
            let total_gain =
                (scored.gain * pending.summary.weight() / grower.tree.nodes.weight(0)).to_bits() + (1 << 12);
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
    Ok(grower.tree.nodes.canonical())
}

/// The rows of a whole tree, with their classes numbered as `summary` lists them.
pub(crate) struct Root<S: Sample> {
    pub(crate) samples: Vec<S>,
    pub(crate) summary: Summary,
    pub(crate) find_splits: FindSplits<S>,
}

pub(crate) fn grow<S: Sample>(context: &Context<'_>, Root { samples, summary, find_splits }: Root<S>) -> Result<Nodes> {
    if !context.may_split(&summary, 0) {
        return Ok(TreeBuilder::new(context.statistics, &summary).nodes);
    }
    let root = Pending { node: 0, depth: 0, samples, summary, table: None, sorted: Vec::new(), blended: None };
    match context.settings.max_leaves {
        Some(max_leaves) => grow_best_first(context, find_splits, root, max_leaves),
        None => grow_depth_first(context, find_splits, root),
    }
}
