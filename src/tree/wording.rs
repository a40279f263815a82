//! The words for a category, a number and the condition on an edge.

use std::borrow::Cow;

use super::{Feature, MISSING_CODE, Side, Test};
use crate::show::{is_unprintable, quote};
use crate::{Scale, Value};

/// A category as conditions show it: quoted if it could be misread as a list, a threshold, the
/// missing branch, or another of `feature`'s categories.
pub(crate) fn show_category<'f>(feature: &'f Feature, code: u32) -> Cow<'f, str> {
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
pub(crate) fn show_rounded(number: f64) -> String {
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

    pub(crate) fn write_condition(self, feature: &Feature, branch: usize, out: &mut String) {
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
