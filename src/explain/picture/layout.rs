//! Places boxes as a tidy tree: a row for each level, each parent centred over its children, and
//! subtrees as close as their outlines allow. `page.js` repeats this when a reader folds a node.

use crate::{Job, Result};

/// The space between neighbours.
pub(super) const ACROSS: i32 = 14;
/// The band between levels in which edges bend. Nothing else enters it, so no edge crosses text.
pub(super) const DOWN: i32 = 46;

/// A card, with the answer that sits on top of it.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// A position among the boxes, which come level by level and from left to right.
    pub(super) parent: Option<usize>,
    pub(super) depth: usize,
    pub(super) width: i32,
    pub(super) above: i32,
    pub(super) height: i32,
}

/// One level's band: where the tallest answer starts, where cards start, and where all end.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    pub(super) start: i32,
    pub(super) cards: i32,
    pub(super) end: i32,
}

pub(super) struct Layout {
    /// The middle of each box, with the picture's left edge at 0.
    pub(super) centres: Vec<i32>,
    pub(super) levels: Vec<Level>,
    pub(super) width: i32,
}

/// The left and right edge of some subtrees at each level, deepest first, less `shift`.
#[derive(Clone, Default)]
struct Outline {
    edges: Vec<(i32, i32)>,
    shift: i32,
}

impl Outline {
    /// Puts `right` beside these subtrees, and returns how far it had to move.
    fn append(&mut self, mut right: Self) -> i32 {
        let facing = self.edges.iter().rev().zip(right.edges.iter().rev());
        let moved = facing.map(|(left, next)| left.1 + self.shift + ACROSS - next.0 - right.shift).max().unwrap_or(0);
        right.shift += moved;
        // Only the shallower outline is rewritten, which keeps the whole layout linear.
        if right.edges.len() > self.edges.len() {
            std::mem::swap(self, &mut right);
        }
        let offset = right.shift - self.shift;
        for (kept, other) in self.edges.iter_mut().rev().zip(right.edges.iter().rev()) {
            *kept = (kept.0.min(other.0 + offset), kept.1.max(other.1 + offset));
        }
        moved
    }
}

pub(super) fn place(boxes: &[Extent], job: &Job<'_>) -> Result<Layout> {
    let (mut outlines, mut centres) = (vec![Outline::default(); boxes.len()], vec![0; boxes.len()]);
    let mut children_end = boxes.len();
    for (index, extent) in boxes.iter().enumerate().rev() {
        job.check()?;
        let n_children = boxes[..children_end].iter().rev().take_while(|child| child.parent == Some(index)).count();
        let children = children_end - n_children..children_end;
        children_end = children.start;
        let mut outline = Outline::default();
        children.clone().for_each(|child| centres[child] = outline.append(std::mem::take(&mut outlines[child])));
        let middle = centres[children.clone()].last().map_or(0, |last| last / 2);
        centres[children].iter_mut().for_each(|centre| *centre -= middle);
        outline.shift -= middle;
        outline.edges.push((-extent.width / 2 - outline.shift, extent.width / 2 - outline.shift));
        outlines[index] = outline;
    }
    let Outline { edges, shift } = &outlines[0];
    let (left, right) = edges.iter().fold(edges[0], |(left, right), edge| (left.min(edge.0), right.max(edge.1)));
    for (index, extent) in boxes.iter().enumerate() {
        centres[index] += extent.parent.map_or(-left - shift, |parent| centres[parent]);
    }
    let mut levels: Vec<Level> = Vec::new();
    for row in boxes.chunk_by(|a, b| a.depth == b.depth) {
        let start = levels.last().map_or(0, |above| above.end + DOWN);
        let cards = start + row.iter().map(|extent| extent.above).max().unwrap_or(0);
        levels.push(Level { start, cards, end: cards + row.iter().map(|extent| extent.height).max().unwrap_or(0) });
    }
    Ok(Layout { centres, levels, width: right - left })
}
