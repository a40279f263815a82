//! Pictures of a tree: SVG, an HTML page that folds and zooms, and Graphviz's DOT.
//!
//! `select` picks the nodes, `card` words them, `text` measures the words, `layout` places the
//! cards, and the other modules write one format each.

mod card;
mod dot;
mod html;
mod layout;
mod markup;
mod palette;
mod select;
mod svg;
mod text;

use std::path::Path;

use super::Explanation;
use crate::{AtomicFile, Error, Result, Tree};

/// What a picture shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drawing {
    /// The most nodes to show. Those with the most rows are unfolded first. With neither limit, a tree
    /// of up to 40 nodes is shown whole, and of a larger one as much as fits a slide.
    pub max_nodes: Option<usize>,
    /// The most tests to show on any path.
    pub max_depth: Option<usize>,
    /// A row whose path to mark, from [`Tree::explain`]. The path is unfolded past `max_nodes`.
    pub highlight: Option<Explanation>,
}

/// A tree and what to show of it, ready to be written in any format.
#[derive(Clone, Debug)]
pub struct Picture<'t> {
    tree: &'t Tree,
    drawing: Drawing,
}

impl Tree {
    /// A picture of the tree.
    pub fn draw(&self, drawing: Drawing) -> Picture<'_> {
        Picture { tree: self, drawing }
    }
}

impl Picture<'_> {
    /// Writes the picture in the format that the path ends in: `.svg`, `.html` or `.dot`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let text = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => self.to_svg(),
            Some("html" | "htm") => self.to_html(),
            Some("dot" | "gv") => self.to_dot(),
            _ => {
                let problem = "a picture's format comes from its name; end it in .svg, .html or .dot";
                return Err(Error::Options(format!("{}: {problem}", path.display())));
            }
        };
        AtomicFile::save(path, text.as_bytes())
    }
}
