//! A few lines on what a tree was trained on, how large it is and how well it should do.

use super::{Tree, show_rounded};

const MAX_LISTED: usize = 20;

fn listed(names: &[String]) -> String {
    match names.len().checked_sub(MAX_LISTED) {
        Some(more @ 1..) => format!("{}, and {more} more", names[..MAX_LISTED].join(", ")),
        _ => names.join(", "),
    }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Tree {
    /// The task, the size, the columns by type, those left out, and any estimated error.
    pub fn summary(&self) -> String {
        let training = self.training();
        let task = if self.classes().is_some() { "classification" } else { "regression" };
        let mut lines = vec![format!("{} {task} tree, by {}", training.algorithm, training.criterion)];
        let mut add = |title: &str, text: String| lines.push(format!("{:<17}{text}", format!("{title}:")));
        add("Rows", show_rounded(self.root().rows()));
        if let Some(classes) = self.classes() {
            add("Classes", listed(&classes.iter().map(ToString::to_string).collect::<Vec<_>>()));
        }
        let (nodes, leaves) = (counted(self.n_nodes(), "node", "nodes"), counted(self.n_leaves(), "leaf", "leaves"));
        add("Size", format!("{nodes}, {leaves}, depth {}", self.depth()));
        if let Some(estimate) = training.estimate {
            let method = match estimate.folds {
                5 => "by 5-fold cross-validation",
                _ => "on held-back rows",
            };
            let (error, baseline) = (estimate.error, estimate.baseline);
            add(
                "Estimated error",
                match self.classes() {
                    Some(_) => format!("{:.1}% {method} (majority baseline {:.1}%)", error * 100.0, baseline * 100.0),
                    None => format!("RMSE {} {method} (mean baseline {})", show_rounded(error), show_rounded(baseline)),
                },
            );
        }
        let mut add_names = |title: &str, names: Vec<String>| {
            if !names.is_empty() {
                add(title, listed(&names));
            }
        };
        let titles = ["Categories", "Numbers", "Timestamps", "Times of day", "Durations"];
        for (title, type_name) in titles.into_iter().zip(["category", "number", "timestamp", "time", "duration"]) {
            let columns = self.features().iter().filter(|f| f.left_out.is_none() && f.type_name() == type_name);
            add_names(title, columns.map(|feature| feature.name.clone()).collect());
        }
        add_names("Tested", self.used_features().iter().map(|&index| self.features()[index].name.clone()).collect());
        let left_out = self.features().iter().filter_map(|f| Some(format!("{} ({})", f.name, f.left_out?.reason())));
        add_names("Left out", left_out.collect());
        lines.extend(training.notes.iter().cloned());
        lines.join("\n")
    }
}
