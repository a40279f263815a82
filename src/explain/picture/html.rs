//! Writes one HTML page that holds the cards, and the script that folds, pans and zooms them.

use super::layout::{ACROSS, DOWN};
use super::markup::{Markup, emit};
use super::svg::{OPENING, Scene, folded_tag};
use super::text::count;
use super::{Drawing, Picture, select};
use crate::{Job, Result};

/// A page holds this many nodes, unless more are asked for. That is about 6 MB.
const MAX_HELD_NODES: usize = 5000;

impl Picture<'_> {
    pub(super) fn html(&self, job: &Job<'_>) -> Result<String> {
        let at_first = select::choose(self.tree, &self.drawing, job)?;
        let max_nodes = self.drawing.max_nodes.max(Some(MAX_HELD_NODES));
        let mut held = select::choose(self.tree, &Drawing { max_nodes, max_depth: None, ..self.drawing.clone() }, job)?;
        held.extend(&at_first);
        let scene = Scene::new(self, &held, job)?;
        let mut notes = scene.wording.notes(self.drawing.highlight.as_ref());
        if held.len() < self.tree.n_nodes() {
            notes.push(format!("This page holds the top {}; a higher max_nodes adds more.", count(held.len() as f64)));
        }
        let (flows, widest_tag) = (scene.flows(), folded_tag(self.tree.n_nodes()));
        Markup::build(held.len(), |out| {
            emit!(out, {include_str!("page.html")} r#"<footer><span id="count"></span> "#);
            out.escaped(&notes.join(" "));
            emit!(out, "</footer>\n<svg " {OPENING} r#"<g id="view"><g id="edges" fill="none"/></g></svg>"#);
            // Cards wait in a template, since a browser takes many seconds to lay out thousands.
            emit!(out, "\n<template><svg>");
            for (index, &(width, _)) in flows.iter().enumerate().skip(1) {
                job.check()?;
                scene.open_edge(index, width, out);
                emit!(out, "/>\n");
            }
            for (index, shown) in scene.shown.iter().enumerate() {
                job.check()?;
                scene.write_node(index, (0, 0), (!shown.node.is_leaf()).then_some(&widest_tag), out);
            }
            emit!(out, "</svg></template>\n<script>\nconst ACROSS = " {ACROSS} ", DOWN = " {DOWN} ", RECORDS = [\n");
            for ((shown, extent), &(_, offset)) in scene.shown.iter().zip(&scene.extents).zip(&flows) {
                job.check()?;
                let (parent, is_shown) = (shown.parent.map_or(-1, |at| at as i32), at_first.contains(&shown.node.id()));
                emit!(out, "[" {parent} "," {extent.width} "," {extent.above} "," {extent.height} "," {offset} ",");
                emit!(out, {shown.n_folded as i32} "," {i32::from(is_shown)} "],\n");
            }
            emit!(out, "];\n" {include_str!("page.js")} "</script>\n</body>\n</html>\n");
            Ok(())
        })
    }
}
