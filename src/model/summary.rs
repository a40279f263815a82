//! A few lines on what a tree was trained on, how large it is and how well it should do.

use super::Tree;
use crate::show::show_name;
use crate::tree::{Feature, TargetKind, show_rounded};

const MAX_LISTED: usize = 20;
const TITLE_WIDTH: usize = 17;

fn listed(names: &[String]) -> String {
    match names.len().checked_sub(MAX_LISTED) {
        Some(more @ 1..) => format!("{}, and {more} more", names[..MAX_LISTED].join(", ")),
        _ => names.join(", "),
    }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// The title under which a column that was a candidate is listed.
fn type_title(feature: &Feature) -> &'static str {
    match feature.scale() {
        None if feature.order.is_empty() => "Categories",
        None => "Ordered",
        Some(crate::Scale::Number) => "Numbers",
        Some(crate::Scale::Timestamp) => "Timestamps",
        Some(crate::Scale::Time) => "Times of day",
        Some(crate::Scale::Duration) => "Durations",
    }
}

fn why_retyped(feature: &Feature) -> String {
    let what = if feature.scale() == Some(crate::Scale::Number) { "numbers" } else { "dates" };
    let markers: Vec<String> = feature.markers.iter().map(|marker| format!("{marker:?}")).collect();
    let missing =
        if markers.is_empty() { String::new() } else { format!(", with {} as missing", markers.join(" and ")) };
    format!("{} (text that spells {what}{missing})", show_name(&feature.name))
}

impl Tree {
    fn describe_estimate(&self) -> String {
        let method = &self.training().estimate_method;
        let Some(estimate) = self.training().estimate else { return method.clone() };
        let (error, baseline) = (estimate.error, estimate.baseline);
        match self.target() {
            TargetKind::Classes(_) => {
                format!("{:.1}% {method} (majority baseline {:.1}%)", error * 100.0, baseline * 100.0)
            }
            TargetKind::Number => {
                format!("RMSE {} {method} (mean baseline {})", show_rounded(error), show_rounded(baseline))
            }
        }
    }

    /// The task, the size, any estimated error, the columns by type, and what was left out or retyped.
    pub fn summary(&self) -> String {
        let training = self.training();
        let name = |feature: &Feature| show_name(&feature.name).into_owned();
        let candidates = || self.features().iter().filter(|feature| feature.left_out.is_none());
        let classes = self.classes().unwrap_or_default().iter().map(|class| show_name(&class.to_string()).into_owned());
        let (nodes, leaves) = (counted(self.n_nodes(), "node", "nodes"), counted(self.n_leaves(), "leaf", "leaves"));
        let mut entries = vec![
            ("Rows", show_rounded(self.root().rows())),
            ("Classes", listed(&classes.collect::<Vec<_>>())),
            ("Size", format!("{nodes}, {leaves}, depth {}", self.depth())),
            ("Estimated error", self.describe_estimate()),
        ];
        for title in ["Categories", "Ordered", "Numbers", "Timestamps", "Times of day", "Durations"] {
            let names: Vec<String> = candidates().filter(|feature| type_title(feature) == title).map(name).collect();
            entries.push((title, listed(&names)));
        }
        let tested: Vec<String> = self.used_features().iter().map(|&index| name(&self.features()[index])).collect();
        let retyped: Vec<String> = candidates().filter(|feature| feature.from_text).map(why_retyped).collect();
        let why_left_out = |feature: &Feature| Some(format!("{} ({})", name(feature), feature.left_out?.reason()));
        let left_out: Vec<String> = self.features().iter().filter_map(why_left_out).collect();
        entries.extend([
            ("Tested", listed(&tested)),
            ("Retyped", retyped.join(", ")),
            ("Left out", left_out.join(", ")),
        ]);

        let task = self.target().task_name();
        let entry = |title: &str, text: &str| format!("{:<TITLE_WIDTH$}{text}", format!("{title}:"));
        let mut lines = vec![format!("{} {task} tree, by {}", training.algorithm, training.criterion)];
        lines.extend(entries.iter().filter(|(_, text)| !text.is_empty()).map(|(title, text)| entry(title, text)));
        lines.extend(training.notes.iter().map(|note| match note.split_once(": ") {
            Some((title, text)) if title.len() < TITLE_WIDTH - 1 => entry(title, text),
            _ => note.clone(),
        }));
        // A model file may hold any text in its notes.
        lines.iter().map(|line| show_name(line)).collect::<Vec<_>>().join("\n")
    }
}
