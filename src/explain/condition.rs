//! What a path asks of one column, with all its tests of that column merged.

use crate::show::show_name;
use crate::tree::show_category;
use crate::{Cell, Feature, MISSING_CODE, Node, Route, Scale, Test};

/// A list of categories up to this long reads better than a shorter list of exceptions.
const SHORT_LIST: usize = 6;

/// The known values that pass a [`Condition`]. Codes are sorted, and index [`Feature::categories`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Allowed {
    /// Positions on the column's scale with `low < x <= high`. `None` is no bound.
    Range {
        /// The bound that a value must exceed.
        low: Option<f64>,
        /// The largest value that passes.
        high: Option<f64>,
    },
    /// These categories. It is empty, for a column of any kind, if no known value passes.
    Only(Vec<u32>),
    /// Every category but these, those never seen in training included.
    Except(Vec<u32>),
}

impl Allowed {
    /// The known values that `parent`, which asks `test`, sends down `branch`.
    fn on_edge(parent: Node<'_>, test: Test<'_>, branch: usize) -> Self {
        let known = |codes: &[u32]| codes.strip_suffix(&[MISSING_CODE]).unwrap_or(codes).to_vec();
        match (test, branch) {
            (Test::Threshold { threshold, .. }, 0) => Self::Range { low: None, high: Some(threshold) },
            (Test::Threshold { threshold, .. }, _) => Self::Range { low: Some(threshold), high: None },
            (Test::Known, 0) => Self::Range { low: None, high: None },
            (Test::Known, _) => Self::Only(Vec::new()),
            (Test::Subset { left, right }, _) if parent.route(Cell::Unseen) == Route::Branch(branch) => {
                Self::Except(known([right, left][branch]))
            }
            (Test::Subset { left, right }, _) => Self::Only(known([left, right][branch])),
            (Test::Multiway { codes }, _) => Self::Only(known(&codes[branch..=branch])),
        }
    }

    fn and(&self, other: &Self) -> Self {
        let keep = |codes: &[u32], others: &[u32], if_listed: bool| {
            Self::Only(codes.iter().copied().filter(|code| others.binary_search(code).is_ok() == if_listed).collect())
        };
        match (self, other) {
            (Self::Range { low, high }, Self::Range { low: other_low, high: other_high }) => Self::Range {
                low: low.iter().chain(other_low).copied().reduce(f64::max),
                high: high.iter().chain(other_high).copied().reduce(f64::min),
            },
            (Self::Only(earlier), Self::Only(codes)) => keep(codes, earlier, true),
            (Self::Only(codes), Self::Except(barred)) | (Self::Except(barred), Self::Only(codes)) => {
                keep(codes, barred, false)
            }
            (Self::Except(first), Self::Except(second)) => {
                let mut barred = [&first[..], second].concat();
                barred.sort();
                barred.dedup();
                Self::Except(barred)
            }
            // One side is a range, and the other lets only missing values through.
            _ => Self::Only(Vec::new()),
        }
    }

    fn describe(&self, feature: &Feature) -> String {
        let name = show_name(&feature.name);
        let show = |bound: &f64| feature.scale().unwrap_or(Scale::Number).show(*bound);
        let category = |&code: &u32| match show_category(feature, code) {
            text if !text.starts_with('"') && (text.contains(" and ") || text.contains(" or ")) => format!("{text:?}"),
            text => text.into_owned(),
        };
        let listing = |codes: &[u32], one: &str, many: &str| match codes {
            [code] => format!("{name} {one} {}", category(code)),
            _ => format!("{name} {many} ({})", codes.iter().map(category).collect::<Vec<_>>().join(", ")),
        };
        match self.as_levels(feature) {
            Some((Some(low), Some(high))) => return format!("{} < {name} <= {}", category(&low), category(&high)),
            Some((Some(low), None)) => return format!("{name} > {}", category(&low)),
            Some((None, Some(high))) => return format!("{name} <= {}", category(&high)),
            Some((None, None)) | None => {}
        }
        match self {
            Self::Range { low: Some(low), high: Some(high) } => format!("{} < {name} <= {}", show(low), show(high)),
            Self::Range { low: Some(low), high: None } => format!("{name} > {}", show(low)),
            Self::Range { low: None, high: Some(high) } => format!("{name} <= {}", show(high)),
            Self::Range { low: None, high: None } => format!("{name} is known"),
            Self::Only(codes) => listing(codes, "=", "in"),
            Self::Except(barred) if barred.is_empty() => format!("{name} is known"),
            Self::Except(barred) => listing(barred, "!=", "not in"),
        }
    }

    /// If a run of ordered categories passes: the level below it and its last, unless it runs to that end.
    fn as_levels(&self, feature: &Feature) -> Option<(Option<u32>, Option<u32>)> {
        let passes = |code: &u32| match self {
            Self::Only(codes) => codes.binary_search(code).is_ok(),
            Self::Except(barred) => barred.binary_search(code).is_err(),
            Self::Range { .. } => false,
        };
        let order = &feature.order;
        let (first, last) = (order.iter().position(passes)?, order.iter().rposition(passes)?);
        let (low, high) = (first.checked_sub(1).map(|below| order[below]), order.get(last + 1).map(|_| order[last]));
        let is_one_inner_level = first == last && low.is_some() && high.is_some();
        (order[first..last].iter().all(passes) && !is_one_inner_level).then_some((low, high))
    }

    /// The training categories that pass, if listing them reads better than listing exceptions.
    fn as_list(&self, feature: &Feature) -> Option<Self> {
        let (Self::Except(barred), n_categories) = (self, feature.categories().len()) else { return None };
        let rest = || (0..n_categories as u32).filter(|code| barred.binary_search(code).is_err()).collect();
        (n_categories - barred.len() <= barred.len().max(SHORT_LIST)).then(|| Self::Only(rest()))
    }
}

/// All that a path asks of one column. `allowed` and `missing` are exact for any row.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// The node below the last of the merged tests.
    pub node: usize,
    /// The column's position in [`Model::features`](crate::Model::features).
    pub feature: usize,
    /// The known values that pass.
    pub allowed: Allowed,
    /// Whether a missing value passes. One that is blended does not.
    pub missing: bool,
    /// The condition in words, such as `3 < x <= 7 or missing`. It is silent on unseen
    /// categories, and on missing values in a column where no test of the tree met one.
    pub text: String,
    /// Whether `text` ends in `or missing`, and so needs brackets beside an `and`.
    pub(super) has_alternative: bool,
}

impl Condition {
    /// The condition on the edge into `node`, merged with the `earlier` one on the same column.
    pub(super) fn leading_to(node: Node<'_>, earlier: Option<&Self>, mention_missing: bool) -> Option<Self> {
        let (parent, branch) = node.parent()?;
        let (index, feature) = (parent.feature_index()?, parent.feature()?);
        let mut allowed = Allowed::on_edge(parent, parent.test()?, branch);
        let mut missing = parent.route(Cell::Missing) == Route::Branch(branch);
        if let Some(earlier) = earlier {
            allowed = earlier.allowed.and(&allowed);
            missing &= earlier.missing;
        }
        let (text, has_alternative) = match allowed.as_list(feature).as_ref().unwrap_or(&allowed) {
            Allowed::Only(codes) if codes.is_empty() && missing => {
                (format!("{} is missing", show_name(&feature.name)), false)
            }
            shown if missing && mention_missing => (shown.describe(feature) + " or missing", true),
            shown => (shown.describe(feature), false),
        };
        Some(Self { node: node.id(), feature: index, allowed, missing, text, has_alternative })
    }
}
