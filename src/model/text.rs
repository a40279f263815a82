//! The text form of a tree, and of the conditions on its edges.

use std::borrow::Cow;
use std::fmt::{self, Write};

use super::{Feature, MISSING_CODE, Node, Side, Test, Tree};
use crate::job::unwatched;
use crate::{Job, Result, Scale, Value};

const MAX_PRINTED_NODES: usize = 2000;
const MAX_INDENTED_DEPTH: u32 = 32;

/// Whether `text` holds something that would break a line or hide in it.
fn is_unprintable(text: &str) -> bool {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.is_empty() || text.trim() != text || text.contains(hidden)
}

fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c != ' ' && is_unprintable(c.encode_utf8(&mut [0; 4])) => quoted.extend(c.escape_default()),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// A name or a label on one line.
pub(crate) fn show_name(text: &str) -> Cow<'_, str> {
    if is_unprintable(text) { quote(text).into() } else { text.into() }
}

/// A category as conditions show it: quoted if it could be misread as a list, a threshold, the
/// missing branch, or another of `feature`'s categories.
pub fn show_category<'f>(feature: &'f Feature, code: u32) -> Cow<'f, str> {
    let categories = feature.categories();
    match categories.get(code as usize) {
        Some(Value::Text(text)) => {
            let among_other_types = !matches!(categories[0], Value::Text(_));
            let ambiguous = is_unprintable(text)
                || text.contains([',', '(', ')', '"'])
                || text.starts_with("<= ")
                || text.starts_with("> ")
                || text.ends_with(" or missing")
                || matches!(text.as_ref(), "missing" | "known")
                || (among_other_types
                    && categories.iter().any(|other| !matches!(other, Value::Text(_)) && other.to_string() == *text));
            if ambiguous { quote(text).into() } else { Cow::Borrowed(text) }
        }
        Some(other) => other.to_string().into(),
        None => "missing".into(),
    }
}

/// A measured quantity to six significant digits, with all its whole digits kept.
pub fn show_rounded(number: f64) -> String {
    let rounded = if number.abs() >= 1e5 { number.round() } else { format!("{number:.5e}").parse().unwrap_or(number) };
    Scale::Number.show(rounded)
}

impl Test<'_> {
    /// The answer that leads to `branch`, such as `<= 6.5` or `a, b or missing`.
    pub fn condition(self, feature: &Feature, branch: usize) -> String {
        let mut condition = String::new();
        self.write_condition(feature, branch, &mut condition);
        condition
    }

    fn write_condition(self, feature: &Feature, branch: usize, out: &mut String) {
        let mut write_bound = |bound: &str, takes_missing: bool| {
            out.extend([["<= ", "> "][branch], bound, if takes_missing { " or missing" } else { "" }]);
        };
        let codes = match self {
            Test::Threshold { threshold, missing } => {
                // While a tree grows, a threshold on ordered categories is a rank.
                let level = feature.order.get(threshold as usize).map(|&code| show_category(feature, code));
                let bound = level.unwrap_or_else(|| feature.scale().unwrap_or(Scale::Number).show(threshold).into());
                return write_bound(&bound, missing == Some([Side::Left, Side::Right][branch]));
            }
            Test::Subset { left, right }
                if right != [MISSING_CODE]
                    && let Some(&top) = feature.order.iter().rfind(|code| left.binary_search(code).is_ok()) =>
            {
                return write_bound(&show_category(feature, top), [left, right][branch].ends_with(&[MISSING_CODE]));
            }
            Test::Known => return out.push_str(["known", "missing"][branch]),
            Test::Subset { left, right } => [left, right][branch],
            Test::Multiway { codes } => &codes[branch..=branch],
        };
        for (position, &code) in codes.iter().enumerate() {
            if position > 0 {
                out.push_str(if code == MISSING_CODE { " or " } else { ", " });
            }
            out.push_str(&show_category(feature, code));
        }
    }
}

impl Node<'_> {
    /// The answer on the edge into this node; `None` on the root.
    pub fn condition(self) -> Option<String> {
        let (parent, branch) = self.parent()?;
        Some(parent.test()?.condition(parent.feature()?, branch))
    }

    fn write_outcome(self, out: &mut String) {
        // Writing to a string cannot fail.
        let _ = match (self.tree.classes(), self.prediction()) {
            (None, Value::Float(value)) => write!(out, "value:{}", show_rounded(value)),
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
