//! Writes cards and edges as SVG.
//!
//! All text sits on an opaque card, so it reads on a page of any colour. The light colours are
//! plain attributes, for slide programs that ignore style sheets; a style sheet adds the dark ones.

use super::Picture;
use super::card::{ANSWER, Card, DETAIL, TITLE, Wording, folding_note};
use super::layout::{self, Extent, Layout};
use super::markup::{Markup, emit};
use super::palette::Colour;
use super::select::{self, Shown};
use super::text::{Line, count, visible};
use crate::job::Disposable;
use crate::{Job, Result};

const MARGIN: i32 = 12;
const PADDING: i32 = 9;
const MIN_CARD_WIDTH: i32 = 108;
const TITLE_LEADING: i32 = 17;
const ANSWER_LEADING: i32 = 16;
const DETAIL_LEADING: i32 = 14;
const BAR_HEIGHT: i32 = 8;
const SWATCH_WIDTH: i32 = 12;
const PERCENT_WIDTH: i32 = 36;
/// The width of an edge that all rows take.
const FULL_FLOW: f64 = 26.0;
const MAX_ANSWER_LINES: usize = 5;
const MAX_NOTE_LINES: usize = 4;

/// The attributes of the outermost element, and the dark colours.
pub(super) const OPENING: &str = concat!(
    r##"class="id3rs" font-family="Helvetica, Arial, 'Liberation Sans', sans-serif" font-size="11" fill="#1f2328">"##,
    "<style>.id3rs text{white-space:pre}@media (prefers-color-scheme:dark){.id3rs{fill:#e6edf3}",
    ".id3rs .card,.id3rs .tag{fill:#1c2128;stroke:#59636e}.id3rs .answer{fill:#30363d}",
    ".id3rs .marked .card{stroke:#e6edf3}}</style>"
);
const CARD_PAINT: &str = r##"fill="#fff" stroke="#afb8c1""##;

/// The cards of a picture, measured.
pub(super) struct Scene<'s> {
    pub(super) shown: Vec<Shown<'s>>,
    pub(super) wording: Wording<'s>,
    cards: Disposable<Card>,
    pub(super) extents: Vec<Extent>,
    has_highlight: bool,
}

fn widest<'l>(lines: impl IntoIterator<Item = &'l Line>) -> i32 {
    lines.into_iter().map(|line| line.width).max().unwrap_or(0)
}

impl Card {
    fn width(&self) -> i32 {
        let parts = self.parts.iter().map(|part| SWATCH_WIDTH + part.name.width + 8 + part.count.width + PERCENT_WIDTH);
        let text = widest(self.title.iter().chain([&self.rows]).chain(&self.mean));
        (parts.fold(text, i32::max) + 2 * PADDING).max(MIN_CARD_WIDTH) / 2 * 2
    }

    fn title_height(&self) -> i32 {
        self.title.len() as i32 * TITLE_LEADING + 8
    }

    fn height(&self) -> i32 {
        let n_details = 1 + self.parts.len() + usize::from(self.mean.is_some());
        self.title_height() + n_details as i32 * DETAIL_LEADING + BAR_HEIGHT + 18
    }

    /// The width and the height of the answer's label.
    fn answer_size(&self) -> (i32, i32) {
        if self.answer.is_empty() {
            return (0, 0);
        }
        ((widest(&self.answer) / 2 * 2 + 16).max(40), self.answer.len() as i32 * ANSWER_LEADING + 6)
    }

    fn write_answer(&self, out: &mut Markup) {
        let (width, height) = self.answer_size();
        // The label's lower corners hide behind the card, which makes it a tab.
        emit!(out, r#"<rect class="answer" x=""# {-width / 2} r#"" y=""# {-height} r#"" width=""# {width});
        emit!(out, r#"" height=""# {height + 6} r##"" rx="6" fill="#e7ebef"/><g font-size=""## {ANSWER.size} r#"">"#);
        for (line, row) in self.answer.iter().zip(1..) {
            out.centred(line, -height + row * ANSWER_LEADING - 1);
        }
        emit!(out, "</g>");
    }

    fn write_bar(&self, width: i32, top: i32, out: &mut Markup) {
        let mut segment = |from: i32, to: i32, colour: Colour, fading: &'static str| {
            emit!(out, r#"<path d="M"# {from - width / 2} " " {top} "h" {to - from} "v" {BAR_HEIGHT} "h" {from - to});
            emit!(out, r#"z" fill=""# {colour} r#"""# {fading} "/>");
        };
        if let Some(position) = self.position {
            segment(0, width, Colour::OTHERS, r#" opacity=".3""#);
            segment(0, 3 + (position * f64::from(width - 3)) as i32, self.colour, "");
        }
        let mut done = 0.0;
        for part in &self.parts {
            let [from, to] = [done, done + part.share].map(|share| (share * f64::from(width)).round() as i32);
            segment(from, to, part.colour, "");
            done += part.share;
        }
    }

    fn write_details(&self, width: i32, out: &mut Markup) {
        let (edge, mut baseline) = (width / 2 - PADDING, self.title_height() - 2);
        for line in self.mean.iter().chain([&self.rows]) {
            baseline += DETAIL_LEADING;
            out.centred(line, baseline);
        }
        // Bars of values are compared between cards, so all have one length.
        self.write_bar(
            if self.position.is_some() { MIN_CARD_WIDTH - 2 * PADDING } else { 2 * edge },
            baseline + 5,
            out,
        );
        baseline += BAR_HEIGHT + 5;
        for part in &self.parts {
            baseline += DETAIL_LEADING;
            emit!(out, r#"<path d="M"# {-edge} " " {baseline} r#"h8v-8h-8z" fill=""# {part.colour} r#""/>"#);
            out.text(&part.name, SWATCH_WIDTH - edge, baseline);
            out.text(&part.count, edge - PERCENT_WIDTH - part.count.width, baseline);
            out.text(&part.percent, edge - part.percent.width, baseline);
        }
    }
}

impl<'s> Scene<'s> {
    pub(super) fn new(picture: &Picture<'s>, chosen: &hashbrown::HashSet<usize>, job: &Job<'_>) -> Result<Self> {
        let shown = select::list(picture.tree, &picture.drawing, chosen, job)?;
        let wording = Wording::new(picture.tree, &shown, MAX_ANSWER_LINES);
        let (mut cards, mut extents) = (Disposable(Vec::with_capacity(shown.len())), Vec::with_capacity(shown.len()));
        for &Shown { node, parent, depth, .. } in &shown {
            job.check()?;
            let card = wording.card(node);
            let (answer_width, above) = card.answer_size();
            let width = card.width().max(answer_width + 12);
            extents.push(Extent { parent, depth, width, above, height: card.height() });
            cards.0.push(card);
        }
        Ok(Self { shown, wording, cards, extents, has_highlight: picture.drawing.highlight.is_some() })
    }

    /// The width of the edge into each node, and how far from its parent's middle it starts.
    pub(super) fn flows(&self) -> Vec<(i32, i32)> {
        let widths = |shown: &Shown<'_>| FULL_FLOW * (shown.node.rows() / self.shown[0].node.rows()).min(1.0);
        let mut flows = Vec::with_capacity(self.shown.len());
        for siblings in self.shown.chunk_by(|a, b| a.parent == b.parent) {
            let mut left = -siblings.iter().map(widths).sum::<f64>() / 2.0;
            for width in siblings.iter().map(widths) {
                flows.push(((width.round() as i32).max(2), (left + width / 2.0).round() as i32));
                left += width;
            }
        }
        flows
    }

    /// Starts the edge into the node at `index`. The caller adds its course, and closes it.
    pub(super) fn open_edge(&self, index: usize, width: i32, out: &mut Markup) {
        emit!(out, r#"<path class="edge" stroke=""# {self.cards.0[index].colour} r#"" stroke-width=""# {width});
        let opacity = match (self.has_highlight, self.shown[index].is_marked) {
            (false, _) => ".7",
            (true, false) => ".25",
            (true, true) => "1",
        };
        emit!(out, r#"" stroke-opacity=""# {opacity} r#"""#);
    }

    /// Writes the node at `index`, with the middle of its card's top edge at `x` and `y`. If it has
    /// a `tag`, that hangs from its lower edge.
    pub(super) fn write_node(&self, index: usize, (x, y): (i32, i32), tag: Option<&Line>, out: &mut Markup) {
        let (Shown { node, is_marked, .. }, card) = (&self.shown[index], &self.cards.0[index]);
        let (width, height) = (self.extents[index].width, self.extents[index].height);
        let (class, fading) = match (self.has_highlight, is_marked) {
            (true, true) => ("node marked", ""),
            (true, false) => ("node", r#" fill-opacity=".7""#),
            (false, _) => ("node", ""),
        };
        emit!(out, r#"<g class=""# {class} r#"" data-id=""# {node.id() as i32} r#"" transform="translate("#);
        emit!(out, {x} " " {y} r#")""# {fading} ">");
        if card.is_abridged {
            emit!(out, "<title>");
            out.escaped(&node.condition().map_or_else(String::new, |condition| visible(&condition) + "\n"));
            out.escaped(&self.wording.heading(*node));
            emit!(out, "</title>");
        }
        if !card.answer.is_empty() {
            card.write_answer(out);
        }
        let paint = if *is_marked { r##"fill="#fff" stroke="#1f2328" stroke-width="2.5""## } else { CARD_PAINT };
        emit!(out, r#"<rect class="card" x=""# {-width / 2} r#"" width=""# {width} r#"" height=""# {height});
        emit!(out, r#"" rx="6" fill-opacity="1" "# {paint} "/>");
        if node.is_leaf() {
            emit!(out, r#"<path d="M"# {-width / 2} " " {card.title_height()} "V6q0-6 6-6h" {width - 12} "q6 0 6 6V");
            emit!(out, {card.title_height()} r#"z" opacity=".35" fill=""# {card.colour} r#""/>"#);
        }
        emit!(out, r#"<g font-weight="bold" font-size=""# {TITLE.size} r#"">"#);
        card.title.iter().zip(1..).for_each(|(line, row)| out.centred(line, row * TITLE_LEADING + 1));
        emit!(out, "</g>");
        card.write_details(width, out);
        if let Some(tag) = tag {
            emit!(out, r#"<g class="fold"><rect class="tag" x=""# {-tag.width / 2 - 7} r#"" y=""# {height - 5});
            emit!(out, r#"" width=""# {tag.width + 14} r#"" height="16" rx="8" fill-opacity="1" "# {CARD_PAINT} "/>");
            out.centred(tag, height + 7);
            emit!(out, "</g>");
        }
        emit!(out, "</g>\n");
    }

    fn write_edges(&self, Layout { centres, levels, .. }: &Layout, job: &Job<'_>, out: &mut Markup) -> Result<()> {
        emit!(out, r#"<g fill="none">"#);
        for (index, (width, offset)) in self.flows().into_iter().enumerate() {
            job.check()?;
            let Extent { parent: Some(parent), depth, .. } = self.extents[index] else { continue };
            let (from, to, above, level) = (centres[parent] + offset, centres[index], levels[depth - 1], levels[depth]);
            let bend = above.end + layout::DOWN / 2;
            self.open_edge(index, width, out);
            emit!(out, r#" d="M"# {from} " " {above.cards + self.extents[parent].height} "V" {above.end});
            emit!(out, "C" {from} " " {bend} " " {to} " " {bend} " " {to} " " {level.start});
            emit!(out, "V" {level.cards - self.extents[index].above} "\"/>\n");
        }
        emit!(out, "</g>");
        Ok(())
    }
}

/// The tag on a card that has `n_folded` nodes hidden below it.
pub(super) fn folded_tag(n_folded: usize) -> Line {
    DETAIL.line(format!("+{} folded", count(n_folded as f64)))
}

impl Picture<'_> {
    pub(super) fn svg(&self, job: &Job<'_>) -> Result<String> {
        let scene = Scene::new(self, &select::choose(self.tree, &self.drawing, job)?, job)?;
        let layout = layout::place(&scene.extents, job)?;
        let mut notes = scene.wording.notes(self.drawing.highlight.as_ref());
        notes.extend(folding_note(self.tree, scene.shown.len()));
        let wrapped = notes.iter().flat_map(|note| ANSWER.fit(note, layout.width.clamp(400, 1000), MAX_NOTE_LINES));
        let notes: Vec<_> = wrapped.collect();
        let (notes_top, notes_width) = (layout.levels.last().map_or(0, |level| level.end) + 24, widest(&notes) + 20);
        let notes_height = notes.len() as i32 * ANSWER_LEADING + 10;
        let width = layout.width.max(notes_width) + 2 * MARGIN;
        let height = notes_top + 2 * MARGIN + if notes.is_empty() { -24 } else { notes_height };

        Markup::build(scene.shown.len(), |out| {
            emit!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" width=""# {width} r#"" height=""# {height});
            emit!(out, r#"" viewBox=""# {(layout.width - width) / 2} " " {-MARGIN} " " {width} " " {height});
            emit!(out, r#"" role="img" aria-label="Decision tree" "# {OPENING} "\n");
            scene.write_edges(&layout, job, out)?;
            for (index, shown) in scene.shown.iter().enumerate() {
                job.check()?;
                let tag = (shown.n_folded > 0).then(|| folded_tag(shown.n_folded));
                scene.write_node(index, (layout.centres[index], layout.levels[shown.depth].cards), tag.as_ref(), out);
            }
            if !notes.is_empty() {
                emit!(out, r#"<g class="notes" font-size=""# {ANSWER.size} r#"" transform="translate("# {layout.width / 2});
                emit!(out, " " {notes_top} r#")"><rect class="answer" x=""# {-notes_width / 2} r#"" width=""# {notes_width});
                emit!(out, r#"" height=""# {notes_height} r##"" rx="6" fill="#e7ebef"/>"##);
                notes.iter().zip(1..).for_each(|(line, row)| out.centred(line, row * ANSWER_LEADING + 1));
                emit!(out, "</g>");
            }
            emit!(out, "</svg>\n");
            Ok(())
        })
    }
}
