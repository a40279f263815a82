//! The text form of a tree.

use std::fmt::{self, Write};

use super::{Node, Tree};
use crate::job::unwatched;
use crate::show::show_name;
use crate::tree::{Feature, TargetKind, Test, show_rounded};
use crate::{Job, Result, Value};

const MAX_PRINTED_NODES: usize = 2000;
const MAX_INDENTED_DEPTH: u32 = 32;

impl Node<'_> {
    /// The answer on the edge into this node; `None` on the root.
    pub fn condition(self) -> Option<String> {
        let (parent, branch) = self.parent()?;
        Some(parent.test()?.condition(parent.feature()?, branch))
    }

    fn write_outcome(self, out: &mut String) {
        // Writing to a string cannot fail.
        let _ = match (self.model.target(), self.prediction()) {
            (TargetKind::Number, Value::Float(value)) => write!(out, "value:{}", show_rounded(value)),
            (_, Value::Text(label)) => write!(out, "label:{}", show_name(&label)),
            (_, label) => write!(out, "label:{label}"),
        };
    }
}

/// Appends spaces in runs, since they are most of a deep tree's text.
fn indent_by(width: usize, text: &mut String) {
    const SPACES: &str = "                                                                ";
    (0..width).step_by(SPACES.len()).for_each(|done| text.push_str(&SPACES[..SPACES.len().min(width - done)]));
}

impl Tree {
    /// The whole tree, one line for each node.
    pub fn to_text(&self) -> String {
        unwatched(|job| self.to_text_with(job))
    }

    /// As [`Tree::to_text`], under a job's control.
    pub fn to_text_with(&self, job: &Job<'_>) -> Result<String> {
        job.run(self.n_nodes(), || self.text_to_depth(u32::MAX, usize::MAX, job))
    }

    fn text_to_depth(&self, max_depth: u32, max_lines: usize, job: &Job<'_>) -> Result<String> {
        let mut text = String::new();
        // Each entry is a node, the edge into it, its depth and its indent.
        let mut pending = vec![(self.root(), None::<(Test<'_>, &Feature, usize)>, 0, 0)];
        for _ in 0..max_lines {
            let Some((node, edge, depth, indent)) = pending.pop() else { break };
            job.check()?;
            if edge.is_some() {
                text.push('\n');
            }
            indent_by(indent, &mut text);
            let start = text.len();
            if let Some((test, feature, branch)) = edge {
                if depth > MAX_INDENTED_DEPTH {
                    let _ = write!(text, "{depth}: ");
                }
                text.push_str("- (");
                test.write_condition(feature, branch, &mut text);
                text.push_str(") -> ");
            }
            let (Some(feature), Some(test)) = (node.feature(), node.test()) else {
                node.write_outcome(&mut text);
                continue;
            };
            // Children line up under the column's name, unless a long edge would push them far out.
            let width = Some(text[start..].chars().count()).filter(|&width| width <= 60).unwrap_or(2);
            let below = if depth < MAX_INDENTED_DEPTH { indent + width + 2 } else { indent };
            let _ = write!(text, "[{}]", show_name(&feature.name));
            if depth == max_depth {
                text.push_str(" ...");
            } else {
                pending.extend(
                    node.children()
                        .enumerate()
                        .rev()
                        .map(|(i, child)| (child, Some((test, feature, i)), depth + 1, below)),
                );
            }
        }
        Ok(text)
    }
}

/// The text form. Past 2,000 nodes it shows the top levels, and says so.
impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.n_nodes() <= MAX_PRINTED_NODES {
            return f.write_str(&self.to_text());
        }
        let mut depths = self.depths();
        let first_hidden_depth = *depths.select_nth_unstable(MAX_PRINTED_NODES).1;
        let top = unwatched(|job| self.text_to_depth((first_hidden_depth - 1).max(1), MAX_PRINTED_NODES, job));
        write!(f, "{top}\n... showing the top {} of {} nodes; to_text() gives all", top.lines().count(), self.n_nodes())
    }
}
