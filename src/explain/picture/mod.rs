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
use crate::job::unwatched;
use crate::{AtomicFile, Error, Job, Result, Tree};

/// About what a node costs to draw, in the cells by which a job measures its work.
const CELLS_PER_CARD: usize = 16;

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
    pub(super) tree: &'t Tree,
    pub(super) drawing: Drawing,
}

/// A way to write a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// See [`Picture::to_svg`].
    Svg,
    /// See [`Picture::to_html`].
    Html,
    /// See [`Picture::to_dot`].
    Dot,
}

impl Picture<'_> {
    /// The picture as an SVG document that needs no script, font file or network.
    pub fn to_svg(&self) -> String {
        unwatched(|job| self.render(Format::Svg, job))
    }

    /// The picture as a page that needs no network. It starts as the SVG does, and unfolds on a click.
    pub fn to_html(&self) -> String {
        unwatched(|job| self.render(Format::Html, job))
    }

    /// The picture as a DOT graph, whose nodes are named by their ids. No list is cut short.
    pub fn to_dot(&self) -> String {
        unwatched(|job| self.render(Format::Dot, job))
    }

    /// The picture in any format, under a job's control.
    pub fn render(&self, format: Format, job: &Job<'_>) -> Result<String> {
        job.run(self.tree.n_nodes() * CELLS_PER_CARD, || match format {
            Format::Svg => self.svg(job),
            Format::Html => self.html(job),
            Format::Dot => self.dot(job),
        })
    }

    /// Writes the picture in the format that the path ends in: `.svg`, `.html` or `.dot`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, &Job::new())
    }

    /// As [`Picture::save`], under a job's control.
    pub fn save_with(&self, path: impl AsRef<Path>, job: &Job<'_>) -> Result<()> {
        let path = path.as_ref();
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Format::Svg,
            Some("html" | "htm") => Format::Html,
            Some("dot" | "gv") => Format::Dot,
            _ => {
                let problem = "a picture's format comes from its name; end it in .svg, .html or .dot";
                return Err(Error::Options(format!("{}: {problem}", crate::show::show_name(&path.to_string_lossy()))));
            }
        };
        AtomicFile::save(path, self.render(format, job)?.as_bytes(), job)
    }
}
