//! One rule for each leaf. Rules share the conditions of their common path, so each is worded once.

use std::fmt::{self, Write};
use std::sync::Arc;

use super::Condition;
use crate::job::Disposable;
use crate::show::show_name;
use crate::tree::{TargetKind, show_rounded};
use crate::{Cell, Job, Node, Result, Tree, Value};

/// About what a rule costs, in the cells by which a job measures its work.
const CELLS_PER_RULE: usize = 16;

/// The rows that reach one leaf, and what the tree says of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// The leaf's id.
    pub node: usize,
    /// One condition for each column on the path, in the order of their first tests.
    pub conditions: Vec<Arc<Condition>>,
    /// The label or value.
    pub prediction: Value<'static>,
    /// The training rows that reached the leaf, without class weights.
    pub support: f64,
    /// The share of those rows that have the predicted label; `None` in regression.
    pub confidence: Option<f64>,
    /// The confidence over that label's share of all training rows; `None` in regression.
    pub lift: Option<f64>,
}

impl Rule {
    /// Each of `rules` on a line of its own.
    pub fn list(rules: &[Self], job: &Job<'_>) -> Result<String> {
        job.run(rules.len() * CELLS_PER_RULE, || {
            let mut text = String::new();
            for rule in rules {
                job.check()?;
                // Writing to a string cannot fail.
                let _ = writeln!(text, "{rule}");
            }
            text.pop();
            Ok(text)
        })
    }

    /// The conditions joined by `and`; `always` if there are none.
    pub fn premise(&self) -> String {
        let mut premise = String::with_capacity(self.conditions.iter().map(|c| c.text.len() + 7).sum());
        for (position, condition) in self.conditions.iter().enumerate() {
            let needs_brackets = condition.has_alternative && self.conditions.len() > 1;
            let (open, close) = if needs_brackets { ("(", ")") } else { ("", "") };
            premise.extend([if position > 0 { " and " } else { "" }, open, &condition.text, close]);
        }
        if premise.is_empty() { "always".into() } else { premise }
    }
}

/// The rule on one line: `if x > 3 then yes (support 40, confidence 95.0%, lift 1.90)`.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prediction = match (&self.prediction, self.confidence) {
            (Value::Float(value), None) => show_rounded(*value),
            (label, _) => show_name(&label.to_string()).into_owned(),
        };
        match self.conditions.is_empty() {
            true => write!(f, "always {prediction}")?,
            false => write!(f, "if {} then {prediction}", self.premise())?,
        }
        write!(f, " (support {}", show_rounded(self.support))?;
        if let (Some(confidence), Some(lift)) = (self.confidence, self.lift) {
            write!(f, ", confidence {:.1}%, lift {lift:.2}", confidence * 100.0)?;
        }
        f.write_str(")")
    }
}

fn class_shares(node: Node<'_>) -> Vec<f64> {
    let counts = node.unweighted_counts();
    let total: f64 = counts.iter().sum();
    counts.into_iter().map(|count| count / total).collect()
}

pub(super) fn rules(tree: &Tree, job: &Job<'_>) -> Result<Vec<Rule>> {
    let (priors, met_missing) = (class_shares(tree.root()), features_that_met_missing(tree));
    let rule = |leaf: Node<'_>, conditions| {
        let confidence = match tree.target() {
            TargetKind::Classes(_) => Some(class_shares(leaf)[leaf.class()]),
            TargetKind::Number => None,
        };
        let lift = confidence.map(|confidence| confidence / priors[leaf.class()]);
        let prediction = leaf.prediction().into_owned();
        Rule { node: leaf.id(), conditions, prediction, support: leaf.rows(), confidence, lift }
    };
    job.run(tree.n_leaves() * CELLS_PER_RULE, || {
        let mut rules = Disposable(Vec::with_capacity(tree.n_leaves()));
        let mut pending = vec![(tree.root(), Vec::<Arc<Condition>>::new())];
        while let Some((node, conditions)) = pending.pop() {
            job.check()?;
            let Some(feature) = node.feature_index() else {
                rules.0.push(rule(node, conditions));
                continue;
            };
            let slot = conditions.iter().take_while(|condition| condition.feature != feature).count();
            let (before, earlier) = (&conditions[..slot], conditions.get(slot).map(Arc::as_ref));
            let after = conditions.get(slot + 1..).unwrap_or_default();
            for child in node.children().rev() {
                let merged = Condition::leading_to(child, earlier, met_missing[feature]).map(Arc::new);
                pending.push((child, [before, merged.as_slice(), after].concat()));
            }
        }
        Ok(std::mem::take(&mut rules.0))
    })
}

/// For each column, whether some test learned a branch for its missing values.
fn features_that_met_missing(tree: &Tree) -> Vec<bool> {
    let mut met_missing = vec![false; tree.features().len()];
    for (feature, test) in tree.nodes().filter_map(|node| node.feature_index().zip(node.test())) {
        met_missing[feature] |= test.branch(Cell::Missing).is_some();
    }
    met_missing
}
