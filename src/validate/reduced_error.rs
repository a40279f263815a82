//! Reduced-error pruning: from the bottom up, a leaf wherever validation rows do no worse.

use hashbrown::HashMap;

use super::evaluate::Truth;
use crate::tree::{Route, TargetKind, most_probable};
use crate::{Column, Job, Missing, Result, Scorer, Table, Training, Tree, Unseen};

impl Tree {
    /// A new tree with a leaf wherever that does not raise the number of wrong labels, or the
    /// squared error, on these rows. Labels and counts stay those of training.
    pub fn prune(&self, table: &Table<'_>, target: &Column<'_>, job: &Job<'_>) -> Result<(Self, Unseen)> {
        crate::encode::check_rows(table, target)?;
        let scorer = Scorer::new(self, table)?;
        job.run(table.n_rows() * 8 + self.n_nodes(), || {
            let mut stops = vec![0_u32; table.n_rows()];
            let unseen = scorer.nodes_into(&mut stops, job)?;
            let truth = Truth::new(self, target, job)?;
            Ok((self.prune_at(&scorer, &stops, &truth, job)?, unseen))
        })
    }

    fn prune_at(&self, scorer: &Scorer<'_>, stops: &[u32], truth: &Truth, job: &Job<'_>) -> Result<Self> {
        let (grown, n_nodes, width) = (self.root().storage(), self.n_nodes(), self.n_outputs());
        let cell = |row: usize| move |feature: usize| scorer.cell(feature, row, &mut Unseen::default());
        let parents: Vec<u32> =
            self.nodes().map(|node| node.parent().map_or(0, |(parent, _)| parent.id() as u32)).collect();
        let predictions: Vec<f64> = self.nodes().map(|node| truth.prediction_at(grown, node.id())).collect();
        // The loss of rows that take one path is simply summed at each node.
        let (mut as_leaf, mut as_subtree) = (vec![0.0; n_nodes], vec![0.0; n_nodes]);
        // A blended row's label depends on all its leaves at once, so its mixture is kept.
        let (mut mixtures, mut visitors) = (Vec::new(), HashMap::<usize, Vec<(usize, f64)>>::new());
        let mut climb = |mut node: usize, (row, n_alike): (u32, u32)| {
            let loss = |node: usize| f64::from(n_alike) * truth.loss(row as usize, predictions[node]);
            as_subtree[node] += loss(node);
            as_leaf[node] += loss(node);
            while node > 0 {
                node = parents[node] as usize;
                as_leaf[node] += loss(node);
            }
        };
        // Rows with one label wait at their node and climb together: one row, and how many are like it.
        let mut waiting = vec![[(0, 0); 2]; n_nodes];
        for (row, &stop) in stops.iter().enumerate().filter(|&(row, _)| truth.has_label(row)) {
            job.check()?;
            let node = stop as usize;
            if self.missing() == Missing::Blend && grown.split(node).is_some() {
                let outcome = self.walk(cell(row), |node, share, _| {
                    visitors.entry(node).or_default().push((mixtures.len(), share))
                })?;
                mixtures.push((row, outcome.output(self)));
                continue;
            }
            let group = &mut waiting[node][truth.key(row) as usize % 2];
            if group.1 > 0 && truth.key(group.0 as usize) != truth.key(row) {
                climb(node, std::mem::take(group));
            }
            *group = (row as u32, group.1 + 1);
        }
        for (node, groups) in waiting.into_iter().enumerate() {
            job.check()?;
            groups.into_iter().filter(|group| group.1 > 0).for_each(|group| climb(node, group));
        }
        let loss = |row: usize, output: &[f64]| {
            truth.loss(
                row,
                match self.target() {
                    TargetKind::Classes(_) => most_probable(output.iter().copied()) as f64,
                    TargetKind::Number => output[0],
                },
            )
        };
        let mut nodes = grown.clone();
        for node in (0..n_nodes).rev().filter(|&node| grown.split(node).is_some()) {
            job.check()?;
            as_subtree[node] += as_subtree[nodes.children(node)].iter().sum::<f64>();
            let (mut change, mut changed) = (as_leaf[node] - as_subtree[node], Vec::new());
            for &(mixture, share) in visitors.get(&node).into_iter().flatten() {
                let (row, old) = &mixtures[mixture];
                let mut new = old.clone();
                nodes.add_output(node, share, &mut new[..width]);
                nodes.walk(node, self.missing(), cell(*row), |end, part, route| {
                    if route == Route::Stop {
                        nodes.add_output(end, -share * part, &mut new);
                    }
                })?;
                change += loss(*row, &new) - loss(*row, old);
                changed.push((mixture, new));
            }
            if change <= 1e-12 * as_leaf[node] {
                nodes.make_leaf(node);
                as_subtree[node] = as_leaf[node];
                changed.into_iter().for_each(|(mixture, new)| mixtures[mixture].1 = new);
            }
        }
        Ok(Self::new(
            &self.schema,
            nodes.cut(|_| false),
            Training { estimate: None, estimate_method: String::new(), ..self.training().clone() },
        ))
    }
}
