//! The `CASE` that follows a row to the node where it stops.
//!
//! Engines limit how deeply a `CASE` may nest, but not its length. So at each node the arm that
//! nests deepest is left to last, where its own arms continue the same list. Nesting then grows
//! with the logarithm of the number of leaves, whatever the tree's depth.

use super::conditions::Conditions;
use super::dialect::{Dialect, check_size};
use crate::export::arms::{Next, Portion, arms, blends};
use crate::{Error, Job, Node, Result};

/// The parser of SQLite 3.40 has a stack of 100 entries, and a level takes five.
const MAX_SQLITE_NESTING: u32 = 15;
/// The levels that are set aside for the subquery of SQLite's helper columns.
const HELPER_NESTING: u32 = 4;

struct Case<'c> {
    conditions: &'c Conditions,
    at_stop: &'c dyn Fn(Node<'_>) -> String,
    /// The levels of `CASE` that each node needs: none if all its rows get the same result.
    nesting: Vec<u32>,
    text: String,
}

/// The expression that gives `at_stop` of the node where a row stops, or NULL if it is blended.
pub(super) fn write(
    root: Node<'_>,
    conditions: &Conditions,
    at_stop: &dyn Fn(Node<'_>) -> String,
    job: &Job<'_>,
) -> Result<String> {
    let mut case = Case { conditions, at_stop, nesting: vec![0; root.whole_tree().len()], text: String::new() };
    root.whole_tree()
        .rev()
        .filter(|node| !node.is_leaf())
        .try_for_each(|node| job.check().map(|()| case.measure(node)))?;
    let limit = MAX_SQLITE_NESTING - if conditions.prepared.is_empty() { 0 } else { HELPER_NESTING };
    if conditions.dialect == Dialect::Sqlite && case.nesting[0] > limit {
        return Err(Error::Data(format!(
            "the tree needs {} levels of CASE, and SQLite parses only {limit}; set max_leaves, or use another dialect",
            case.nesting[0]
        )));
    }
    case.write(Next::at(root), 1, job)?;
    check_size(case.text.len())?;
    Ok(case.text)
}

impl Case<'_> {
    fn nesting(&self, step: Next<'_>) -> u32 {
        if let Next::Test(node) = step { self.nesting[node.id()] } else { 0 }
    }

    /// A step that needs no `CASE` gives the result of its own node.
    fn measure(&mut self, node: Node<'_>) {
        let (arms, own) = (arms(node), (self.at_stop)(node));
        let mut levels: Vec<u32> = arms.iter().map(|arm| self.nesting(arm.step)).collect();
        levels.sort_unstable_by(|a, b| b.cmp(a));
        if levels[0] > 0 || blends(node) || arms.iter().any(|arm| (self.at_stop)(arm.step.node()) != own) {
            self.nesting[node.id()] = levels[0].max(levels[1] + 1);
        }
    }

    fn line(&mut self, indent: usize, line: &str) {
        self.text.push('\n');
        self.text.extend(std::iter::repeat_n("  ", indent).chain([line]));
    }

    /// This recurses on the nesting alone, which stays below 32.
    fn write(&mut self, mut step: Next<'_>, indent: usize, job: &Job<'_>) -> Result<()> {
        if self.nesting(step) == 0 {
            self.text.push_str(&(self.at_stop)(step.node()));
            return Ok(());
        }
        self.text.push_str("CASE");
        while self.nesting(step) > 0 {
            job.check()?;
            let (node, mut arms) = (step.node(), arms(step.node()));
            let deepest = (0..arms.len()).max_by_key(|&arm| self.nesting(arms[arm].step)).unwrap_or(0);
            step = arms.remove(deepest).step;
            if blends(node) {
                self.line(indent + 1, &format!("WHEN {} THEN NULL", self.conditions.missing(node)));
            }
            for arm in arms {
                let condition = self.conditions.holds(node, &arm.when, arm.missing == Portion::Whole);
                self.line(indent + 1, &format!("WHEN {condition} THEN "));
                self.write(arm.step, indent + 1, job)?;
            }
        }
        self.line(indent + 1, &format!("ELSE {}", (self.at_stop)(step.node())));
        self.line(indent, "END");
        Ok(())
    }
}
