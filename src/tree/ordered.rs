//! Turns the grower's thresholds on ordered categories into subsets, which every scorer and export knows.

use super::{Feature, MISSING_CODE, Nodes, Side, Split, Test};

/// `nodes`, with each threshold on a rank replaced by the levels on its two sides.
pub(crate) fn with_subsets(mut nodes: Nodes, features: &[Feature]) -> Nodes {
    if nodes.tested_features().all(|feature| features[feature].order.is_empty()) {
        return nodes;
    }
    let grown = nodes.clone();
    // Each node comes with the ranks that can reach it, for the columns tested on its way.
    let mut pending = vec![(0, Vec::<(usize, std::ops::Range<usize>)>::new())];
    while let Some((node, mut reachable)) = pending.pop() {
        let Some(split) = grown.split(node) else { continue };
        let (order, first_child) = (&features[split.feature].order, grown.children(node).start);
        let (n_low, missing) = match split.test {
            Test::Threshold { threshold, missing } if !order.is_empty() => (threshold as usize + 1, missing),
            Test::Known if !order.is_empty() => (order.len(), Some(Side::Right)),
            _ => {
                pending.extend(grown.children(node).map(|child| (child, reachable.clone())));
                continue;
            }
        };
        let known = reachable.iter().position(|(feature, _)| *feature == split.feature);
        let ranks = known.map_or(0..order.len(), |position| reachable.swap_remove(position).1);
        let middle = n_low.clamp(ranks.start, ranks.end);
        let sides = [(Side::Left, ranks.start..middle), (Side::Right, middle..ranks.end)];
        let [left, right] = sides.clone().map(|(side, ranks)| {
            let mut codes = order[ranks].to_vec();
            codes.sort_unstable();
            codes.extend((missing == Some(side)).then_some(MISSING_CODE));
            codes
        });
        nodes.set_split(node, Split { test: Test::Subset { left: &left, right: &right }, ..split }, first_child);
        for (child, (_, ranks)) in (first_child..).zip(sides) {
            pending.push((child, [&reachable[..], &[(split.feature, ranks)]].concat()));
        }
    }
    nodes.cut(|_| false)
}
