//! Holds the tree while it grows, and says what to count next.

use super::{Counts, Plan, Request};
use crate::encode::{Codes, Dataset, Target, Weights};
use crate::grow::{Context, Levels, Pruner, Rules, Summary};
use crate::limits::MAX_COUNT_CELLS;
use crate::prune::{cost_complexity, tuning::Curves};
use crate::tree::{Estimate, Nodes};
use crate::{Error, Job, Options, Result, Training, Tree};

/// When its size is to be chosen on held-back rows, a tree splits no node with less than this
/// share of the rows, unless told to: every node costs a count table from every partition.
const SMALLEST_SPLIT_SHARE: f64 = 1e-3;

/// Chooses splits from merged counts.
pub struct Coordinator {
    plan: Plan,
    rules: Rules,
    /// The columns, with no rows.
    data: Dataset<'static>,
    levels: Levels,
    table_bytes: usize,
    /// The held-back rows at each node, once they are counted.
    held_back: Option<Vec<Option<Summary>>>,
    is_grown: bool,
}

impl Coordinator {
    /// A level whose count tables would exceed `pass_bytes` is taken in several passes.
    pub fn new(plan: Plan, options: &Options, pass_bytes: usize) -> Result<Self> {
        let mut rules = Plan::rules(options)?;
        if rules.pruner == Pruner::Tuned && options.min_samples_split.is_none() {
            rules.min_split = (plan.size * SMALLEST_SPLIT_SHARE).floor();
        }
        let no_codes = |wide: bool| if wide { Codes::Wide(Vec::new()) } else { Codes::Narrow(Vec::new()) };
        let codes = plan.candidates().map(|(_, column)| no_codes(column.n_known() >= 256)).collect();
        let data = plan.dataset(codes, Target::Values(Vec::new()), Weights::default())?;
        let width = plan.classes.as_ref().map_or(4, |classes| classes.len() + 1);
        let n_cells: usize = data.candidates.iter().map(|candidate| candidate.n_codes()).sum();
        let n_counts = width * n_cells;
        if n_counts > MAX_COUNT_CELLS / 4 {
            return Err(Error::Data(format!(
                "one node would need {n_counts} counts, and the limit is {}; use fewer columns or categories",
                MAX_COUNT_CELLS / 4
            )));
        }
        let sums_are_exact = plan.sums_are_exact();
        let table_bytes = if sums_are_exact && !plan.has_weights { 4 * (width - 1) * n_cells } else { 8 * n_counts };
        let levels = Levels::new((pass_bytes / table_bytes.max(1)).max(1), sums_are_exact);
        Ok(Self { plan, rules, data, levels, table_bytes, held_back: None, is_grown: false })
    }

    /// The size of one node's count table.
    pub fn table_bytes(&self) -> usize {
        self.table_bytes
    }

    /// What every shard must count next; `None` when the tree is ready.
    pub fn request(&mut self) -> Option<Request> {
        let request = self.levels.request();
        self.is_grown = request.is_none();
        request.or_else(|| {
            (self.plan.held_back.is_some() && self.held_back.is_none()).then(|| self.levels.held_back_request())
        })
    }

    /// Takes the merged answers of all shards to the last request.
    pub fn absorb(&mut self, counts: &Counts, job: &Job<'_>) -> Result<()> {
        if self.is_grown {
            self.held_back = Some(self.levels.held_back(counts));
            return Ok(());
        }
        let present =
            |position: usize| (self.data.candidates[position].n_known, self.data.candidates[position].has_missing);
        let context = Context::new(&self.data, &self.rules, job, &Summary::default(), present);
        job.run(counts.n_bytes() / 4, || self.levels.absorb(&context, counts))
    }

    /// Cuts and smooths `nodes` as the held-back rows advise.
    fn tune(&self, nodes: &Nodes, held_back: &[Option<Summary>]) -> Result<(Nodes, Estimate)> {
        let (width, mut curves) =
            (self.data.schema.n_outputs(), Curves::new(self.levels.variance().unwrap_or(1.0), self.rules.priced));
        let at = |node: usize| held_back[node].as_ref();
        let describe = |node: usize, summary: &&Summary| {
            let Some(spread) = summary.spread else {
                let mut held = vec![0.0; width];
                summary.counts.iter().for_each(|&(class, weight)| held[class as usize] = weight);
                return held;
            };
            let (weight, shift) = (summary.weight(), spread.mean - nodes.estimate(node)[0]);
            vec![weight, weight * shift, spread.squared_error + weight * shift * shift]
        };
        let root =
            at(0).ok_or_else(|| Error::Data("there are too few rows to hold some back; use id3rs.fit".into()))?;
        curves.add_fold(nodes, width, root, describe, |node, _| Ok((None, nodes.children(node).map(at).collect())))?;
        Ok(curves.apply(nodes, width, 1))
    }

    /// The finished tree.
    pub fn finish(&self) -> Result<Tree> {
        if !self.is_grown || self.plan.held_back.is_some() != self.held_back.is_some() {
            return Err(Error::Options("the tree is not ready; answer every request first".into()));
        }
        let (grown, mut notes) = (self.levels.nodes(), Vec::from_iter(self.plan.note()));
        let (nodes, estimate) = match (self.rules.pruner, &self.held_back) {
            (Pruner::Priced(alpha), _) => (cost_complexity::prune(grown.cut(|_| false), alpha), None),
            (_, Some(held_back)) => {
                notes.push(format!(
                    "Grown on four fifths of the rows, splitting no node of under {} rows",
                    self.rules.min_split.max(2.0)
                ));
                self.tune(&grown, held_back).map(|(nodes, estimate)| (nodes, Some(estimate)))?
            }
            _ => (grown.cut(|_| false), None),
        };
        let training =
            Training { class_weights: self.plan.class_factors.clone(), estimate, notes, ..self.rules.training() };
        Ok(Tree::new(&self.data.schema, nodes, training))
    }
}
