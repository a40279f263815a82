//! A node's test as a list of conditions, each complete in itself. Every export starts from these.

use crate::{Cell, MISSING_CODE, Node, Route, Test};

/// The known values that take an arm.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum When {
    AtMost(f64),
    Above(f64),
    Always,
    Never,
    /// These category codes, which are sorted.
    Among(Vec<u32>),
    /// All categories but these, unseen ones included.
    Outside(Vec<u32>),
}

/// How much of a row with a missing value takes an arm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Portion {
    Nothing,
    Whole,
    Share(f64),
}

/// What a row does next.
#[derive(Clone, Copy)]
pub(super) enum Next<'t> {
    /// It meets this node's test.
    Test(Node<'t>),
    /// It takes this node's output.
    Stop(Node<'t>),
}

impl<'t> Next<'t> {
    pub(super) fn at(node: Node<'t>) -> Self {
        if node.is_leaf() { Self::Stop(node) } else { Self::Test(node) }
    }

    pub(super) fn node(self) -> Node<'t> {
        let (Self::Test(node) | Self::Stop(node)) = self;
        node
    }
}

/// One way out of a node. Each known value takes exactly one of the node's arms.
pub(super) struct Arm<'t> {
    pub(super) when: When,
    pub(super) missing: Portion,
    pub(super) step: Next<'t>,
}

/// Whether a missing value takes all of the node's branches.
pub(super) fn blends(node: Node<'_>) -> bool {
    node.route(Cell::Missing) == Route::Blend
}

/// An arm for each child in order, then one for the rows that stop at the node, if any can.
pub(super) fn arms(node: Node<'_>) -> Vec<Arm<'_>> {
    let conditions = match node.test() {
        None => Vec::new(),
        Some(Test::Threshold { threshold, .. }) => vec![When::AtMost(threshold), When::Above(threshold)],
        Some(Test::Known) => vec![When::Always, When::Never],
        Some(Test::Subset { left, right }) => category_conditions(node, &[left, right].concat()),
        Some(Test::Multiway { codes }) => category_conditions(node, codes),
    };
    let missing_route = node.route(Cell::Missing);
    let children = node.shares().enumerate().map(|(i, (child, share))| (Route::Branch(i), Next::at(child), share));
    let exits = children.chain([(Route::Stop, Next::Stop(node), 0.0)]);
    let arm = |(when, (route, step, share))| {
        let missing = match missing_route {
            Route::Blend if route != Route::Stop => Portion::Share(share),
            taken if taken == route => Portion::Whole,
            _ => Portion::Nothing,
        };
        Arm { when, missing, step }
    };
    conditions.into_iter().zip(exits).map(arm).collect()
}

/// A category that the test does not list goes where an unseen one does.
fn category_conditions(node: Node<'_>, listed: &[u32]) -> Vec<When> {
    let n_children = node.children().len();
    let position = |cell| if let Route::Branch(branch) = node.route(cell) { branch } else { n_children };
    let fallback = position(Cell::Unseen);
    let mut groups = vec![Vec::new(); n_children.max(fallback + 1)];
    for &code in listed.iter().filter(|&&code| code != MISSING_CODE) {
        let taken = position(Cell::Category(code));
        if taken != fallback {
            groups[taken].push(code);
            groups[fallback].push(code);
        }
    }
    let condition = |(arm, codes): (usize, Vec<u32>)| match (arm == fallback, codes.is_empty()) {
        (true, true) => When::Always,
        (true, false) => When::Outside(codes),
        (false, true) => When::Never,
        (false, false) => When::Among(codes),
    };
    groups.into_iter().enumerate().map(condition).collect()
}
