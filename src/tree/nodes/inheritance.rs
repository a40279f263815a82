//! Smoothed probabilities as one number for each node: the share that it takes from its parent's.
//!
//! With many classes, a probability of each at every node would far outweigh the rest of the tree.

use super::{Inheritance, Nodes, most_probable};

impl Nodes {
    /// Makes each node's probabilities a mix of its own rows' shares and its parent's
    /// probabilities. `share` gives the parent's part, from the node, the parent's probability
    /// of each of the node's classes, and that of the parent's label.
    /// Returns false, and changes nothing, if some node has a class that its parent lacks.
    pub(crate) fn inherit(&mut self, mut share: impl FnMut(&Self, usize, &[f64], f64) -> f64) -> bool {
        let mut all = vec![Inheritance::default(); self.len()];
        // The probability of each class present, laid out as the weights are; and of each node's label.
        let (mut smoothed, mut of_label) = (vec![0.0; self.weights.len()], vec![0.0; self.len()]);
        let mut candidates = Vec::new();
        for node in 0..self.len() {
            let (own, parent) = (self.count_range(node), all[node].parent as usize);
            self.children(node).for_each(|child| all[child].parent = node as u32);
            candidates.clear();
            if node > 0 {
                let above = self.count_range(parent);
                for position in own.clone() {
                    let Ok(found) = self.classes[above.clone()].binary_search(&self.classes[position]) else {
                        return false;
                    };
                    smoothed[position] = smoothed[above.start + found];
                }
                all[node].share = share(self, node, &smoothed[own.clone()], of_label[parent]);
            }
            let (share, weight) = (all[node].share, self.weight(node));
            for position in own {
                smoothed[position] = share * smoothed[position] + (1.0 - share) * (self.weights[position] / weight);
                candidates.push((self.classes[position], smoothed[position]));
            }
            // Of the classes that the node lacks, only its parent's label can win.
            if let Err(place) = candidates.binary_search_by_key(&all[parent].class, |&(class, _)| class) {
                candidates.insert(place, (all[parent].class, share * of_label[parent]));
            }
            (all[node].class, of_label[node]) = candidates[most_probable(candidates.iter().map(|&(_, chance)| chance))];
        }
        self.inheritance = all;
        true
    }

    /// For each node, the share that it takes from its parent; nothing if the tree is not smoothed so.
    pub(crate) fn inherited_shares(&self) -> impl Iterator<Item = f64> {
        self.inheritance.iter().map(|inheritance| inheritance.share)
    }

    /// The label of `node`, if the tree is smoothed so.
    #[inline]
    pub(crate) fn inherited_class(&self, node: usize) -> Option<usize> {
        self.inheritance.get(node).map(|inheritance| inheritance.class as usize)
    }

    /// The probabilities of `node`, up to the last class that the root has, if the tree is smoothed so.
    #[inline]
    pub(crate) fn inherited_output(&self, node: usize) -> Option<Vec<f64>> {
        (!self.inheritance.is_empty()).then(|| self.sum_up_from(node))
    }

    fn sum_up_from(&self, mut node: usize) -> Vec<f64> {
        let (mut output, mut rest) = (vec![0.0; self.classes[self.count_range(0).end - 1] as usize + 1], 1.0);
        while rest > 0.0 {
            let Inheritance { share, parent, .. } = self.inheritance[node];
            let (part, weight) = (rest * (1.0 - share), self.weight(node));
            self.counts(node).for_each(|(class, count)| output[class as usize] += part * (count / weight));
            (node, rest) = (parent as usize, rest * share);
        }
        output
    }

    /// Takes over the smoothing of `whole`, of which this tree is the top.
    pub(super) fn inherit_as(&mut self, whole: &Self) {
        if whole.inheritance.is_empty() {
            return;
        }
        let mut originals = vec![0; self.len()];
        self.inheritance = vec![whole.inheritance[0]; self.len()];
        for node in 0..self.len() {
            for (child, original) in self.children(node).zip(whole.children(originals[node])) {
                originals[child] = original;
                self.inheritance[child] = Inheritance { parent: node as u32, ..whole.inheritance[original] };
            }
        }
    }
}
