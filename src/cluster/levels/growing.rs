//! The tree under construction, and the choice of its splits from merged counts.

use std::collections::{BTreeMap, VecDeque};

use super::counts::LevelCounts;
use super::request::{Fork, LevelRequest};
use crate::grow::{Partitioner, TreeBuilder};
use crate::split::{Context, OwnedTest, ScoredSplit, Search, Workspace, find_splits};
use crate::stats::{Count, Statistics, Summary, Weight, WithStatistics, renumber_table};
use crate::tree::{Nodes, heavier_branch};
use crate::{Error, Result, Side, job};

struct Grown {
    parent: usize,
    depth: usize,
    /// Filled in when the node has been counted, or sooner if sums are exact.
    summary: Summary,
    needs_table: bool,
    split: Option<(ScoredSplit, usize)>,
}

/// A split node's table, which becomes its largest child's once the others' are taken out.
struct ParentHistogram {
    table: Vec<f64>,
    largest_child: usize,
    n_uncounted: usize,
}

/// A child as its parent's table shows it. Only its weights and its size are known.
struct Child {
    summary: Summary,
    may_split: bool,
}

/// A tree under construction, and the nodes that are still to be counted.
pub(crate) struct Levels {
    nodes: Vec<Grown>,
    waiting: VecDeque<usize>,
    asked: Vec<usize>,
    /// The most tables in one pass. Twice as many parents are kept.
    max_tables: usize,
    /// Whether all sums are whole numbers, so that what follows from a table need not be counted.
    sums_are_exact: bool,
    parents: BTreeMap<usize, ParentHistogram>,
}

fn rows_changed() -> Error {
    Error::Data("the counts do not fit the tree so far; the rows must not change while it grows".into())
}

impl Levels {
    pub(crate) fn new(max_tables: usize, sums_are_exact: bool) -> Self {
        let root = Grown { parent: 0, depth: 0, summary: Summary::default(), needs_table: true, split: None };
        let (nodes, waiting) = (vec![root], [0].into());
        Self { nodes, waiting, asked: Vec::new(), max_tables, sums_are_exact, parents: BTreeMap::new() }
    }

    /// The next nodes to count; `None` when the tree is grown.
    pub(crate) fn request(&mut self) -> Option<LevelRequest> {
        let mut n_tables = self.asked.iter().filter(|&&node| self.nodes[node].needs_table).count();
        while n_tables < self.max_tables
            && let Some(node) = self.waiting.pop_front()
        {
            n_tables += usize::from(self.nodes[node].needs_table);
            self.asked.push(node);
        }
        (!self.asked.is_empty()).then(|| self.request_for(&self.asked, true))
    }

    fn leaves(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].split.is_none())
    }

    /// A request for the held-back rows at every leaf.
    pub(crate) fn held_back_request(&self) -> LevelRequest {
        self.request_for(&Vec::from_iter(self.leaves()), false)
    }

    /// The held-back rows at every node, in the order of [`Levels::nodes`], given the answer.
    pub(crate) fn held_back(&self, statistics: &'static dyn Statistics, counts: &LevelCounts) -> Vec<Option<Summary>> {
        let mut summaries = vec![None; self.nodes.len()];
        for (leaf, counted) in self.leaves().zip(&counts.0) {
            summaries[leaf] = counted.as_ref().map(|counted| counted.summary.clone());
        }
        for node in (1..self.nodes.len()).rev() {
            let child = summaries[node].clone();
            statistics.add(&mut summaries[self.nodes[node].parent], child.as_ref());
        }
        summaries
    }

    fn fork(&self, scored: &ScoredSplit, first_child: usize) -> Fork {
        // Only held-back rows can hold a value that the node never saw.
        let default = heavier_branch([0, 1].map(|branch| self.nodes[first_child + branch].summary.weight()));
        let mut scored = scored.clone();
        if let OwnedTest::Threshold { missing: missing @ None, .. } = &mut scored.test {
            *missing = Some(if default == 1 { Side::Right } else { Side::Left });
        }
        Fork { scored, default: default as u32, onward: Vec::new() }
    }

    /// No node in `wanted` may have been split.
    fn request_for(&self, wanted: &[usize], with_tables: bool) -> LevelRequest {
        let (mut forks, mut fork_of, mut start) = (Vec::new(), BTreeMap::new(), 0);
        for (mut place, mut node) in wanted.iter().copied().enumerate() {
            // Climbs until it meets the way to an earlier node.
            while node != 0 {
                let (parent, n_forks) = (self.nodes[node].parent, forks.len());
                let (scored, first) = self.nodes[parent].split.as_ref().expect("a parent is split");
                let fork = *fork_of.entry(parent).or_insert_with(|| {
                    forks.push(self.fork(scored, *first));
                    n_forks
                });
                forks[fork].onward.push(((node - first) as u32, place as u32));
                if fork < n_forks {
                    break;
                }
                (node, place) = (parent, wanted.len() + 1 + fork);
            }
            start = if node == 0 { place as u32 } else { start };
        }
        let needs_table = wanted.iter().map(|&node| self.nodes[node].needs_table && with_tables).collect();
        LevelRequest { needs_table, forks, start }
    }

    /// Takes the merged answer to the last request, and splits those nodes and their largest children.
    pub(crate) fn absorb(&mut self, context: &Context<'_>, counts: &LevelCounts) -> Result<()> {
        if counts.0.len() != self.asked.len() {
            return Err(rows_changed());
        }
        let mut tables = Vec::new();
        for (node, counted) in std::mem::take(&mut self.asked).into_iter().zip(&counts.0) {
            let Grown { parent, summary, .. } = &mut self.nodes[node];
            let is_foreseen = self.sums_are_exact && node != 0;
            let counted = counted.as_ref().filter(|counted| !is_foreseen || counted.summary.counts == summary.counts);
            let counted = counted.ok_or_else(rows_changed)?;
            let (parent, table) = (*parent, counted.table());
            *summary = counted.summary.clone();
            tables.extend(self.inherit(parent, &table));
            tables.push((node, table));
        }
        tables.sort_unstable_by_key(|&(node, _)| node);
        let choices = job::try_map(tables.iter(), |(node, table)| choose(context, &self.nodes[*node], table))?;
        for ((node, table), choice) in tables.into_iter().zip(choices) {
            if let Some((scored, children)) = choice {
                self.split(node, table, scored, children);
            }
        }
        Ok(())
    }

    /// Takes a child's table out of its parent's histogram. After the last, gives the largest_child and its table.
    fn inherit(&mut self, parent: usize, table: &[f64]) -> Option<(usize, Vec<f64>)> {
        let histogram = self.parents.get_mut(&parent)?;
        histogram.table.iter_mut().zip(table).for_each(|(rest, part)| *rest -= part);
        histogram.n_uncounted -= 1;
        if histogram.n_uncounted > 0 {
            return None;
        }
        self.parents.remove(&parent).map(|histogram| (histogram.largest_child, histogram.table))
    }

    fn split(&mut self, node: usize, table: Vec<f64>, scored: ScoredSplit, children: Vec<Child>) {
        let (first, depth) = (self.nodes.len(), self.nodes[node].depth + 1);
        self.nodes[node].split = Some((scored, first));
        // Subtraction needs the table of every sibling, even a leaf, and must not ask for more tables than it saves.
        let n_leaves = children.iter().filter(|child| !child.may_split).count();
        let may_subtract = self.sums_are_exact && n_leaves <= 1 && self.parents.len() / 2 < self.max_tables;
        let largest =
            (0..children.len()).max_by(|&a, &b| children[a].summary.size.total_cmp(&children[b].summary.size));
        let largest_child =
            largest.filter(|&child| may_subtract && children[child].may_split).map(|child| first + child);
        if let Some(largest_child) = largest_child {
            self.parents.insert(node, ParentHistogram { table, largest_child, n_uncounted: children.len() - 1 });
        }
        for (child, Child { summary, may_split }) in (first..).zip(children) {
            let needs_table = may_split || largest_child.is_some();
            self.nodes.push(Grown { parent: node, depth, summary, needs_table, split: None });
            if largest_child != Some(child) && (needs_table || !self.sums_are_exact) {
                self.waiting.push_back(child);
            }
        }
    }

    /// All the rows that the tree is grown on.
    pub(crate) fn root(&self) -> &Summary {
        &self.nodes[0].summary
    }

    /// The grown tree, with its nodes in the order in which they were made.
    pub(crate) fn nodes(&self, statistics: &'static dyn Statistics) -> Nodes {
        let mut tree = TreeBuilder::new(statistics, self.root());
        for (node, Grown { parent, summary, .. }) in self.nodes.iter().enumerate().skip(1) {
            if let Some((scored, _)) = self.nodes[*parent].split.as_ref().filter(|(_, first)| *first == node) {
                tree.split(*parent, scored.split());
            }
            tree.add_child(summary);
        }
        tree.nodes
    }
}

/// The search of one node by its merged table alone.
struct TableSearch<'t>(&'t Context<'t>, &'t Summary, &'t [f64]);

impl WithStatistics for TableSearch<'_> {
    type Output = Result<Option<ScoredSplit>>;

    fn run<T: Statistics>(self, statistics: &T) -> Self::Output {
        let Self(context, summary, table) = self;
        let (all, mut table) = (Summary::all_classes(context.data.schema.n_outputs()), table.to_vec());
        statistics.close_bins(&mut table);
        let table = table.into_iter().map(Count::of).collect();
        let (table, mut found) = (renumber_table::<T::Row<Weight>>(table, &all, summary), Vec::new());
        let search = Search { table: Some(&table), ..Search::new(context, &[], summary) };
        find_splits::<T, Weight>(&search, &mut Workspace::default(), &mut found)?;
        Ok(found.pop())
    }
}

/// A node's split and its children.
fn choose(context: &Context<'_>, node: &Grown, table: &[f64]) -> Result<Option<(ScoredSplit, Vec<Child>)>> {
    let Grown { summary, depth, .. } = node;
    if table.is_empty() || !context.may_split(summary, *depth) {
        return Ok(None);
    }
    let scored = context.settings.criterion.with_statistics(TableSearch(context, summary, table))?;
    let Some(scored) = scored.filter(|scored| context.accepts(scored, *depth)) else { return Ok(None) };
    // The split column's bins show each child's size and classes, which spares leaves a table.
    let all = Summary::all_classes(context.data.schema.n_outputs());
    let (width, mut branches) = (context.statistics.full_width(all.counts.len()), Vec::new());
    Partitioner::new(context, &scored, usize::MAX, &mut branches);
    let bins = context.layout.column(table, context.encoded.id_of(scored.feature), width).unwrap_or_default();
    let mut children = vec![0.0; scored.split().test.n_branches() * width];
    for (sums, &branch) in bins.chunks_exact(width).zip(&branches).filter(|(sums, _)| sums[width - 1] > 0.0) {
        children[branch as usize * width..].iter_mut().zip(sums).for_each(|(sum, more)| *sum += more);
    }
    let describe = |sums: &[f64]| {
        let summary = Summary::of_classes(&all, sums.iter().copied(), sums[width - 1]);
        Child { may_split: context.may_split(&summary, depth + 1), summary }
    };
    Ok(Some((scored, children.chunks_exact(width).map(describe).collect())))
}
