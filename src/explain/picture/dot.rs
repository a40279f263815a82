//! Writes the cards in Graphviz's DOT language, which leaves their places to Graphviz.

use super::card::{Wording, folding_note};
use super::palette::Colour;
use super::svg::folded_tag;
use super::{Picture, select};
use crate::{Job, Result};

/// Lines as one quoted label. Graphviz reads backslashes and HTML entities even inside quotes.
fn label<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> String {
    let escape = |line: S| line.as_ref().replace('\\', r"\\").replace('"', r#"\""#).replace('&', "&amp;");
    format!("\"{}\"", lines.into_iter().map(escape).collect::<Vec<_>>().join(r"\n"))
}

fn quoted(colour: Colour) -> String {
    format!("\"#{}\"", String::from_iter(colour.digits()))
}

impl Picture<'_> {
    pub(super) fn dot(&self, job: &Job<'_>) -> Result<String> {
        let shown = select::list(self.tree, &self.drawing, &select::choose(self.tree, &self.drawing, job)?, job)?;
        let wording = Wording::new(self.tree, &shown, usize::MAX);
        let mut dot = String::from(concat!(
            "digraph tree {\n",
            "  graph [ordering=out, fontname=Helvetica];\n",
            "  node [shape=box, style=\"rounded,filled\", fillcolor=white, color=\"#59636e\", fontname=Helvetica];\n",
            "  edge [arrowhead=none, fontname=Helvetica];\n",
        ));
        if let Some(note) = folding_note(self.tree, shown.len()) {
            dot += &format!("  label={};\n", label([note]));
        }
        for item in &shown {
            job.check()?;
            let (id, card) = (item.node.id(), wording.card(item.node));
            let tag = (item.n_folded > 0).then(|| folded_tag(item.n_folded));
            let parts = card.parts.iter().map(|p| format!("{}: {} ({})", p.name.text, p.count.text, p.percent.text));
            let heading = card.title.iter().chain(&card.mean).chain([&card.rows]).map(|line| line.text.clone());
            let text = label(heading.chain(parts).chain(tag.map(|tag| tag.text)));
            let fill =
                if item.node.is_leaf() { format!(", fillcolor={}", quoted(card.colour.tint())) } else { "".into() };
            dot += &format!("  {id} [label={text}{fill}{}];\n", if item.is_marked { ", penwidth=3" } else { "" });
            if let Some((parent, _)) = item.node.parent() {
                let (answer, colour) = (label(card.answer.iter().map(|line| &line.text)), quoted(card.colour));
                let width = 1.0 + 7.0 * item.node.rows() / self.tree.root().rows();
                dot += &format!("  {} -> {id} [label={answer}, color={colour}, penwidth={width:.1}];\n", parent.id());
            }
        }
        Ok(dot + "}\n")
    }
}
