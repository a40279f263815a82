//! What a picture says of each node, and of the edge into it, whatever the format.

use super::palette::Colour;
use super::select::Shown;
use super::text::{Font, Line, count, grouped, percent, shortened, visible};
use crate::explain::Explanation;
use crate::tree::{TargetKind, show_category, show_rounded};
use crate::{Feature, MISSING_CODE, Node, Scale, Test, Tree, Value};

pub(super) const TITLE: Font = Font { size: 14, is_bold: true };
pub(super) const ANSWER: Font = Font { size: 13, is_bold: false };
pub(super) const DETAIL: Font = Font { size: 11, is_bold: false };

const TITLE_WIDTH: i32 = 170;
const ANSWER_WIDTH: i32 = 170;
const CLASS_WIDTH: i32 = 150;
const MAX_TITLE_LINES: usize = 3;
const MAX_CLASS_LINES: usize = 4;

/// One class's part of a node's rows, or that of all the classes that are not listed.
pub(super) struct Part {
    pub(super) name: Line,
    pub(super) count: Line,
    pub(super) percent: Line,
    pub(super) share: f64,
    pub(super) colour: Colour,
}

pub(super) struct Card {
    /// The answer on the edge into the node; nothing on the root.
    pub(super) answer: Vec<Line>,
    /// The question, or on a leaf the prediction.
    pub(super) title: Vec<Line>,
    /// Whether the answer or the title had to be cut short.
    pub(super) is_abridged: bool,
    pub(super) rows: Line,
    /// In regression, the mean of an inner node.
    pub(super) mean: Option<Line>,
    pub(super) parts: Vec<Part>,
    /// In regression, where the value lies in the picture's range, from 0 to 1.
    pub(super) position: Option<f64>,
    pub(super) colour: Colour,
}

/// Words the cards of one picture.
pub(super) struct Wording<'t> {
    tree: &'t Tree,
    /// In regression, the lowest and the highest value in the picture.
    range: Option<(f64, f64)>,
    colours: Vec<Colour>,
    max_answer_lines: usize,
}

/// A category as it is, in quotes if it could be misread. A picture needs no escapes inside them.
fn category(feature: &Feature, code: u32) -> String {
    match (show_category(feature, code), feature.categories().get(code as usize)) {
        (shown, Some(Value::Text(text))) if shown != *text => visible(&format!("“{text}”")),
        (shown, _) => visible(&shown),
    }
}

impl<'t> Wording<'t> {
    pub(super) fn new(tree: &'t Tree, shown: &[Shown<'_>], max_answer_lines: usize) -> Self {
        let values = || shown.iter().map(|shown| shown.node.output()[0]);
        let range = match tree.target() {
            TargetKind::Classes(_) => None,
            TargetKind::Number => values().reduce(f64::min).zip(values().reduce(f64::max)),
        };
        let colours = Colour::of_classes(&tree.root().unweighted_counts());
        Self { tree, range, colours, max_answer_lines }
    }

    /// A mean, with the decimals that give the picture's range four digits.
    fn value(&self, mean: f64) -> String {
        match self.range.map(|(low, high)| 3.0 - libm::log10(high - low).floor()) {
            Some(decimals @ -12.0..=9.0) => grouped(format!("{mean:.*}", decimals as usize)),
            _ => grouped(show_rounded(mean)),
        }
    }

    fn label(&self, prediction: &Value<'_>) -> String {
        match (self.range, prediction) {
            (Some(_), Value::Float(number)) => self.value(*number),
            _ => visible(&prediction.to_string()),
        }
    }

    pub(super) fn heading(&self, node: Node<'_>) -> String {
        match node.feature() {
            Some(feature) => visible(&feature.name) + if feature.name.ends_with('?') { "" } else { "?" },
            None => self.label(&node.prediction()),
        }
    }

    pub(super) fn card(&self, node: Node<'_>) -> Card {
        let (answer, is_answer_abridged) = self.answer(node).unwrap_or_default();
        let title = TITLE.fit(&self.heading(node), TITLE_WIDTH, MAX_TITLE_LINES);
        let is_abridged = is_answer_abridged || title.last().is_some_and(|line| line.text.ends_with('…'));
        let rows = DETAIL.line(count(node.rows()) + if node.rows() == 1.0 { " row" } else { " rows" });
        let Some((low, high)) = self.range else {
            let (parts, colour) = (self.parts(node), self.colours[node.class()]);
            return Card { answer, title, is_abridged, rows, mean: None, parts, position: None, colour };
        };
        let mean = node.output()[0];
        let position = if high > low { ((mean - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 };
        let (mean, colour) =
            ((!node.is_leaf()).then(|| DETAIL.line(format!("mean {}", self.value(mean)))), Colour::of_value(position));
        Card { answer, title, is_abridged, rows, mean, parts: Vec::new(), position: Some(position), colour }
    }

    /// The lines on the edge into `node`, and whether they leave something out.
    fn answer(&self, node: Node<'_>) -> Option<(Vec<Line>, bool)> {
        let (parent, branch) = node.parent()?;
        let (feature, test) = (parent.feature()?, parent.test()?);
        let codes = match test {
            Test::Subset { left, right } => [left, right][branch],
            Test::Multiway { codes } => &codes[branch..=branch],
            Test::Threshold { .. } | Test::Known => {
                let exact = test.condition(feature, branch);
                let is_number = feature.scale() == Some(Scale::Number);
                let word = |word: &str| match word {
                    "<=" => "≤".into(),
                    _ if is_number => shortened(word.into()),
                    _ => word.into(),
                };
                let text = exact.split(' ').map(word).collect::<Vec<_>>().join(" ");
                return Some((ANSWER.wrap(&text, ANSWER_WIDTH, usize::MAX).0, text.contains('…')));
            }
        };
        Some(self.listing(feature, codes))
    }

    fn listing(&self, feature: &Feature, codes: &[u32]) -> (Vec<Line>, bool) {
        let (known, ending) = match codes {
            [known @ .., MISSING_CODE] if !known.is_empty() => (known, " or missing"),
            _ => (codes, ""),
        };
        // No line holds more names than this, so a long list need not be spelled out to be cut.
        let names = known.iter().take(self.max_answer_lines.saturating_mul(16)).map(|&code| category(feature, code));
        let mut names: Vec<_> = names.collect();
        loop {
            let more = known.len() - names.len();
            let rest = if more > 0 { format!(", and {} more", count(more as f64)) } else { String::new() };
            let text = names.join(", ") + &rest + ending;
            match ANSWER.wrap(&text, ANSWER_WIDTH, self.max_answer_lines) {
                (lines, "") => return (lines, more > 0),
                _ if names.len() > 1 => names.truncate(names.len() * 7 / 8),
                _ => {
                    let mut lines = ANSWER.fit(&names[0], ANSWER_WIDTH, self.max_answer_lines - 1);
                    lines.extend(ANSWER.wrap((rest + ending).trim_start_matches([',', ' ']), ANSWER_WIDTH, 2).0);
                    return (lines, true);
                }
            }
        }
    }

    fn parts(&self, node: Node<'_>) -> Vec<Part> {
        let (counts, classes) = (node.unweighted_counts(), self.tree.classes().unwrap_or_default());
        let total: f64 = counts.iter().sum();
        let part = |name: &str, rows: f64, colour: Colour| Part {
            name: DETAIL.fit(name, CLASS_WIDTH, 1).remove(0),
            count: DETAIL.line(count(rows)),
            percent: DETAIL.line(percent(rows / total)),
            share: rows / total,
            colour,
        };
        let mut present: Vec<_> = (0..counts.len()).filter(|&class| counts[class] > 0.0).collect();
        if classes.len() > MAX_CLASS_LINES {
            present.sort_by(|&a, &b| counts[b].total_cmp(&counts[a]));
        }
        let n_listed = if present.len() > MAX_CLASS_LINES { MAX_CLASS_LINES - 1 } else { present.len() };
        let (listed, others) = present.split_at(n_listed);
        let of_class = |&class: &usize| part(&self.label(&classes[class]), counts[class], self.colours[class]);
        let mut parts: Vec<_> = listed.iter().map(of_class).collect();
        if !others.is_empty() {
            let rows = others.iter().map(|&class| counts[class]).sum();
            parts.push(part(&format!("{} others", others.len()), rows, Colour::OTHERS));
        }
        parts
    }

    /// Sentences on what the reader cannot tell from the cards.
    pub(super) fn notes(&self, highlight: Option<&Explanation>) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(row) = highlight {
            let mut named = hashbrown::HashSet::new();
            let steps = row.steps.iter().filter(|step| named.insert(step.feature));
            let cell = |step: &crate::explain::Step| {
                let name = visible(&self.tree.features().get(step.feature)?.name);
                Some(format!("{name} is {}", visible(&step.value.to_string())))
            };
            let cells = steps.filter_map(cell).collect::<Vec<_>>().join(", ");
            let reason = if cells.is_empty() { cells } else { format!(" ({cells})") };
            notes.push(format!("Prediction for the marked row: {}{reason}.", self.label(&row.prediction)));
        }
        notes.extend(
            self.range
                .map(|(low, high)| format!("Bars show the mean, from {} to {}.", self.value(low), self.value(high))),
        );
        if !self.tree.training().class_weights.is_empty() {
            notes.push("Counts are of rows; predictions also follow the class weights.".into());
        }
        notes
    }
}

/// Says how much of `tree` a picture of `n_shown` nodes leaves out, if anything.
pub(super) fn folding_note(tree: &Tree, n_shown: usize) -> Option<String> {
    let [shown, all, folded] = [n_shown, tree.n_nodes(), tree.n_nodes() - n_shown].map(|n| count(n as f64));
    (n_shown < tree.n_nodes()).then(|| format!("Showing the top {shown} of {all} nodes; {folded} folded."))
}
