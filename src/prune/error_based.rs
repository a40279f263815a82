//! C4.5's pruning: a pessimistic estimate of each leaf's errors, with subtree raising.
//!
//! Raising puts a node's heaviest branch in its place and sends all the node's rows down it, so
//! the tree is edited in a looser form than `Nodes`, and the rows travel with the walk.

use crate::grow::{Growth, Question, Sample, Scored, Summary, Weighted, entropy, gini};
use crate::tree::{Cell, MISSING_CODE, Nodes};
use crate::{Criterion, Missing, Result, job};

/// The simpler tree wins unless the other saves more than this many estimated errors.
const MARGIN: f64 = 0.1;
const SLACK: f64 = 1e-6;
/// A node with this many samples has its children pruned in parallel.
const FORKING_ROWS: usize = 2048;

fn errors(weights: impl Iterator<Item = f64>) -> f64 {
    let (total, largest) = weights.fold((0.0, 0.0), |(total, largest), weight| (total + weight, weight.max(largest)));
    total - largest
}

/// Makes a leaf of each subtree that gets no more training rows right than a leaf would.
pub(crate) fn collapse(nodes: &Nodes) -> Nodes {
    let as_leaf = |node: usize| errors(nodes.counts(node).map(|(_, weight)| weight));
    let mut as_subtree = vec![0.0; nodes.len()];
    for node in (0..nodes.len()).rev() {
        let children = nodes.children(node);
        as_subtree[node] = if children.is_empty() { as_leaf(node) } else { as_subtree[children].iter().sum() };
    }
    nodes.cut(|node| as_subtree[node] >= as_leaf(node) - 1e-3)
}

/// The upper confidence limit on a leaf's errors.
#[derive(Clone, Copy)]
struct Pessimist {
    confidence: f64,
    /// The normal quantile above which `confidence` of the mass lies.
    z: f64,
}

impl Pessimist {
    fn new(confidence: f64) -> Self {
        let halve = |(low, high): (f64, f64), _| {
            let z = (low + high) / 2.0;
            if libm::erfc(z / std::f64::consts::SQRT_2) / 2.0 > confidence { (z, high) } else { (low, z) }
        };
        Self { confidence, z: (0..64).fold((0.0, 40.0), halve).0 }
    }

    fn added(self, weight: f64, errors: f64) -> f64 {
        if errors < 1.0 {
            let at_zero = weight * (1.0 - libm::pow(self.confidence, 1.0 / weight));
            return at_zero + errors * (self.added(weight, 1.0) - at_zero);
        }
        if errors + 0.5 >= weight {
            return (weight - errors).max(0.0);
        }
        let (rate, spread) = ((errors + 0.5) / weight, self.z * self.z / weight);
        let margin = self.z * (rate * (1.0 - rate) / weight + spread / (4.0 * weight)).sqrt();
        weight * (rate + spread / 2.0 + margin) / (1.0 + spread) - errors
    }

    fn estimate(self, summary: &Summary) -> f64 {
        let errors = errors(summary.counts.iter().map(|&(_, weight)| weight));
        errors + self.added(summary.weight(), errors)
    }
}

#[derive(Default)]
struct Twig {
    split: Option<Scored>,
    children: Vec<usize>,
    summary: Summary,
    /// The estimated errors of the pruned subtree.
    estimate: f64,
}

/// A node's samples, by branch.
struct Dealt {
    /// Each branch's code if the test is multiway, its twig if it has one, and its samples.
    branches: Vec<(u32, Option<usize>, Vec<Weighted>)>,
    /// The samples that every branch has a part of, after its own.
    blended: Vec<Weighted>,
}

enum Visit {
    /// Prunes a twig that holds these samples, and says whether they are new to it.
    Enter(usize, Vec<Weighted>, bool),
    /// Decides on a twig whose children are pruned, and has the samples that it blended.
    Exit(usize, Vec<Weighted>),
}

struct Pruner<'p> {
    growth: &'p Growth<'p>,
    all_classes: Summary,
    pessimist: Pessimist,
    twigs: Vec<Twig>,
    /// How many more levels may be pruned in parallel. It bounds the recursion.
    forks_left: usize,
}

impl Pruner<'_> {
    fn summarize(&self, samples: &[Weighted]) -> Summary {
        Weighted::summarize(samples, &self.all_classes)
    }

    fn deal(&self, twig: usize, scored: &Scored, samples: &[Weighted]) -> Result<Dealt> {
        self.growth.job.check()?;
        let (candidate, test, children) =
            (self.growth.data.candidate(scored.feature), scored.split().test, &self.twigs[twig].children);
        let codes = if let Question::Multiway { codes } = &scored.question { &codes[..] } else { &[0, 1] };
        let (to_blend, to_place) = (codes.len(), codes.len() + 1);
        let pile = |cell: Cell| match (cell, self.growth.rules.missing) {
            (Cell::Missing, Missing::Blend) => to_blend,
            _ => test.branch(cell).unwrap_or(to_place),
        };
        // With many samples, each category is looked up once and not once for each of them.
        let is_tabulated = candidate.bins.is_none() && samples.len() > candidate.n_known;
        let cells = (0..candidate.n_known as u32).map(Cell::Category).chain([Cell::Missing]);
        let by_code: Vec<usize> = cells.take_while(|_| is_tabulated).map(pile).collect();
        let choose = |row: usize| {
            by_code.get(candidate.codes.get(row)).copied().unwrap_or_else(|| pile(candidate.cell(row))) as u32
        };
        let (chosen, mut sizes): (Vec<u32>, _) =
            (samples.iter().map(|sample| choose(sample.row())).collect(), vec![0; to_place + 1]);
        chosen.iter().for_each(|&pile| sizes[pile as usize] += 1);
        let mut piles: Vec<Vec<Weighted>> =
            sizes.iter().map(|size| Vec::with_capacity(size + sizes[to_blend])).collect();
        samples.iter().zip(chosen).for_each(|(sample, pile)| piles[pile as usize].push(*sample));
        let code = |sample: &Weighted| {
            if let Cell::Category(code) = candidate.cell(sample.row()) { code } else { MISSING_CODE }
        };
        let mut strangers: Vec<_> =
            piles.pop().unwrap_or_default().into_iter().map(|sample| (code(&sample), sample)).collect();
        let blended = piles.pop().unwrap_or_default();
        let mut branches: Vec<_> =
            codes.iter().zip(children).zip(piles).map(|((&code, &child), pile)| (code, Some(child), pile)).collect();
        let weight = |samples: &[Weighted]| samples.iter().map(Sample::weight).sum::<f64>();
        if matches!(scored.question, Question::Multiway { .. }) {
            // A raised test may meet categories that its own rows lacked. Each gets a leaf.
            strangers.sort_by_key(|&(code, _)| code);
            branches.extend(
                strangers.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, None, run.iter().map(|s| s.1).collect())),
            );
            branches.sort_by_key(|&(code, ..)| code);
        } else if !strangers.is_empty() {
            let heavier = usize::from(weight(&branches[1].2) >= weight(&branches[0].2));
            branches[heavier].2.extend(strangers.into_iter().map(|(_, sample)| sample));
        }
        if !blended.is_empty() {
            let known: f64 = branches.iter().map(|(.., samples)| weight(samples)).sum();
            for (.., samples) in &mut branches {
                let share = weight(samples) / known;
                samples.extend(blended.iter().map(|sample| sample.scaled(share)));
            }
        }
        Ok(Dealt { branches, blended })
    }

    /// The estimated errors of the subtree at `twig` if it were given `samples`.
    fn estimate_with(&self, twig: usize, samples: &[Weighted]) -> Result<f64> {
        let (mut total, mut pending) = (0.0, vec![(Some(twig), std::borrow::Cow::Borrowed(samples))]);
        while let Some((twig, samples)) = pending.pop() {
            match twig.and_then(|twig| Some((twig, self.twigs[twig].split.as_ref()?))) {
                _ if samples.is_empty() => {}
                Some((twig, scored)) => pending.extend(
                    self.deal(twig, scored, &samples)?
                        .branches
                        .into_iter()
                        .map(|(_, child, samples)| (child, samples.into())),
                ),
                None => total += self.pessimist.estimate(&self.summarize(&samples)),
            }
        }
        Ok(total)
    }

    /// The gain of a raised test on its new rows, unless the criterion is the caller's.
    fn new_gain(&self, dealt: &Dealt, weight: f64) -> Option<f64> {
        let criterion = &self.growth.rules.criterion;
        let impurity = |samples: &[Weighted]| {
            let summary = self.summarize(samples);
            let weights = summary.counts.iter().map(|&(_, weight)| weight);
            summary.weight() * if matches!(criterion, Criterion::Gini) { gini(weights) } else { entropy(weights) }
        };
        let known: Vec<_> =
            dealt.branches.iter().map(|(.., samples)| &samples[..samples.len() - dealt.blended.len()]).collect();
        let gain = || (impurity(&known.concat()) - known.iter().map(|samples| impurity(samples)).sum::<f64>()) / weight;
        (!matches!(criterion, Criterion::Custom(_))).then(|| gain().max(0.0))
    }

    /// Moves the subtree at `twig` out to a pruner of its own.
    fn detach(&mut self, twig: usize) -> Self {
        let (mut twigs, mut next) = (vec![std::mem::take(&mut self.twigs[twig])], 0);
        while next < twigs.len() {
            let (first, children) = (twigs.len(), std::mem::take(&mut twigs[next].children));
            twigs.extend(children.iter().map(|&child| std::mem::take(&mut self.twigs[child])));
            twigs[next].children = (first..twigs.len()).collect();
            next += 1;
        }
        Self { twigs, all_classes: self.all_classes.clone(), forks_left: self.forks_left.saturating_sub(1), ..*self }
    }

    /// Adds a detached subtree as the root's next child.
    fn attach(&mut self, mut twigs: Vec<Twig>) {
        let offset = self.twigs.len();
        twigs.iter_mut().flat_map(|twig| &mut twig.children).for_each(|child| *child += offset);
        self.twigs[0].children.push(offset);
        self.twigs.extend(twigs);
    }

    /// Prunes the root's children side by side, and returns their samples as `run` would. Only
    /// live twigs are kept on the way down and up, or each level would hold a copy of the tree.
    fn fork(&mut self, children: Vec<(usize, Vec<Weighted>)>, is_raised: bool) -> Result<Vec<Vec<Weighted>>> {
        let parts: Vec<_> = children.into_iter().map(|(child, samples)| (self.detach(child), samples)).collect();
        self.twigs = vec![std::mem::take(&mut self.twigs[0])];
        self.twigs[0].children.clear();
        let pruned =
            job::try_map(parts, |(mut part, samples)| Ok((part.run(samples, is_raised)?, part.detach(0).twigs)))?;
        let mut lists: Vec<_> = pruned.into_iter().map(|(samples, twigs)| (self.attach(twigs), samples).1).collect();
        lists.reverse();
        Ok(lists)
    }

    /// Prunes the whole tree, and hands the samples back.
    fn run(&mut self, samples: Vec<Weighted>, is_raised: bool) -> Result<Vec<Weighted>> {
        // A finished twig hands its samples back, so that no path holds more than one copy.
        let (mut visits, mut returned) = (vec![Visit::Enter(0, samples, is_raised)], Vec::<Vec<Weighted>>::new());
        while let Some(visit) = visits.pop() {
            match visit {
                Visit::Enter(twig, samples, is_raised) => {
                    let summary = self.summarize(&samples);
                    (self.twigs[twig].estimate, self.twigs[twig].summary) =
                        (self.pessimist.estimate(&summary), summary);
                    let Some(mut scored) = self.twigs[twig].split.take() else {
                        returned.push(samples);
                        continue;
                    };
                    let dealt = self.deal(twig, &scored, &samples)?;
                    if is_raised {
                        scored.gain = self.new_gain(&dealt, self.twigs[twig].summary.weight()).unwrap_or(scored.gain);
                    }
                    if let Question::Multiway { codes } = &mut scored.question {
                        *codes = dealt.branches.iter().map(|&(code, ..)| code).collect();
                    }
                    visits.push(Visit::Exit(twig, dealt.blended));
                    (self.twigs[twig].split, self.twigs[twig].children) = (Some(scored), Vec::new());
                    let mut children = Vec::new();
                    for (_, child, samples) in dealt.branches {
                        let child = child.unwrap_or_else(|| (self.twigs.len(), self.twigs.push(Twig::default())).0);
                        self.twigs[twig].children.push(child);
                        children.push((child, samples));
                    }
                    let n_samples = samples.len();
                    drop(samples);
                    if twig == 0 && self.forks_left > 0 && n_samples >= FORKING_ROWS && job::threads() > 1 {
                        returned.extend(self.fork(children, is_raised)?);
                    } else {
                        visits.extend(
                            children.into_iter().map(|(child, samples)| Visit::Enter(child, samples, is_raised)),
                        );
                    }
                }
                Visit::Exit(twig, blended) => {
                    let mut lists = returned.split_off(returned.len() - self.twigs[twig].children.len());
                    lists.sort_by_key(Vec::len);
                    let mut samples = lists.pop().unwrap_or_default();
                    lists.into_iter().for_each(|list| samples.extend(list));
                    if let Some(scored) = self.twigs[twig].split.as_ref().filter(|_| !blended.is_empty()) {
                        let candidate = self.growth.data.candidate(scored.feature);
                        samples.retain(|sample| candidate.codes.get(sample.row()) != candidate.n_known);
                        samples.extend(blended);
                    }
                    if self.decide(twig, &samples)? {
                        visits.push(Visit::Enter(twig, samples, true));
                    } else {
                        returned.push(samples);
                    }
                }
            }
        }
        Ok(returned.pop().unwrap_or_default())
    }

    /// Keeps the twig, makes it a leaf, or raises its heaviest branch. Returns true if it raised.
    fn decide(&mut self, twig: usize, samples: &[Weighted]) -> Result<bool> {
        let (children, as_leaf) = (self.twigs[twig].children.iter().copied(), self.twigs[twig].estimate);
        let as_subtree: f64 = children.clone().map(|child| self.twigs[child].estimate).sum();
        let weight = |twig: usize| self.twigs[twig].summary.weight();
        let heaviest = children
            .reduce(|best, child| if weight(child) >= weight(best) - SLACK { child } else { best })
            .unwrap_or(twig);
        let as_branch =
            if self.twigs[heaviest].split.is_none() { as_leaf } else { self.estimate_with(heaviest, samples)? };
        if as_leaf <= as_subtree.min(as_branch) + MARGIN + SLACK {
            (self.twigs[twig].split, self.twigs[twig].children) = (None, Vec::new());
        } else if as_branch <= as_subtree + MARGIN + SLACK {
            self.twigs[twig] = std::mem::take(&mut self.twigs[heaviest]);
            return Ok(true);
        } else {
            self.twigs[twig].estimate = as_subtree;
        }
        Ok(false)
    }
}

/// Prunes a tree that was grown from `growth`.
pub(crate) fn prune(growth: &Growth<'_>, nodes: &Nodes, confidence: f64) -> Result<Nodes> {
    let twig = |node: usize| Twig {
        split: nodes.split(node).map(Scored::from),
        children: nodes.children(node).collect(),
        ..Twig::default()
    };
    let twigs = (0..nodes.len()).map(twig).collect();
    let mut pruner = Pruner {
        growth,
        all_classes: growth.all_classes(),
        pessimist: Pessimist::new(confidence),
        twigs,
        forks_left: 8,
    };
    pruner.run(growth.weighted_samples(), false)?;
    let (twigs, mut pruned, mut pending) = (pruner.twigs, Nodes::default(), vec![(0, 0)]);
    pruned.push_summary(&twigs[0].summary);
    while let Some((twig, node)) = pending.pop() {
        let (Some(scored), children, first) = (&twigs[twig].split, &twigs[twig].children, pruned.len()) else {
            continue;
        };
        pruned.set_split(node, scored.split(), first);
        children.iter().for_each(|&child| pruned.push_summary(&twigs[child].summary));
        pending.extend(children.iter().copied().zip(first..pruned.len()).rev());
    }
    Ok(pruned)
}

#[cfg(test)]
mod tests {
    use super::Pessimist;

    #[test]
    fn estimates_match_the_published_formula() {
        for (weight, errors, expected) in
            [(1.0, 0.0, 0.75), (6.0, 0.0, 1.2378), (16.0, 1.0, 2.4757), (14.0, 5.0, 6.7611), (100.0, 10.0, 12.7496)]
        {
            assert!((errors + Pessimist::new(0.25).added(weight, errors) - expected).abs() < 5e-5);
        }
    }
}
