//! Checked options with nothing left open. Training reads these, and never asks which preset it runs.

use serde::{Deserialize, Serialize};

use super::choices::{Algorithm, Alpha, Criterion, Missing, Options, Pruning, Task};
use crate::{Error, Result};

/// What a split pays for having been chosen among many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Price {
    Free,
    /// A threshold pays the bits that name it among all of its column's cuts, as in C4.5.
    Cuts,
    /// Every split pays about what chance would gain, given the node's independent rows.
    Chance,
}

/// Which column's split a node takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ColumnChoice {
    Best,
    /// The best of those that gain at least the average, with C4.5's coarser ties.
    AboveAverage,
}

/// The branches that must reach the least size of a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SizeRule {
    EveryBranch,
    /// Any two, as in C4.5, which also asks more of a threshold at a large node.
    TwoBranches,
}

/// Where a threshold lies in the gap between two training values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Placement {
    Midpoint,
    /// At a short number near the middle.
    Short,
    /// At the largest value of the whole table that does not exceed the midpoint, as in C4.5.
    TrainingValue,
}

/// The choices that a preset makes and no option changes. A model records them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Method {
    /// A branch for each category, in place of two subsets.
    pub(crate) multiway: bool,
    pub(crate) price: Price,
    pub(crate) column_choice: ColumnChoice,
    pub(crate) size_rule: SizeRule,
    pub(crate) threshold: Placement,
    /// Whole numbers with at most three distinct values are categories.
    pub(crate) few_numbers_are_categories: bool,
    /// Identifiers and copies of the labels are left out.
    pub(crate) leaves_out: bool,
    /// Even without pruning, a subtree that gets no more rows right than a leaf becomes one.
    pub(crate) collapses: bool,
    /// Tuning also smooths, repeats its folds, and keeps a tree only if it clearly beats one leaf.
    pub(crate) tunes_carefully: bool,
}

impl Algorithm {
    pub(crate) fn method(self) -> Method {
        let cart = Method {
            multiway: false,
            price: Price::Free,
            column_choice: ColumnChoice::Best,
            size_rule: SizeRule::EveryBranch,
            threshold: Placement::Midpoint,
            few_numbers_are_categories: false,
            leaves_out: false,
            collapses: false,
            tunes_carefully: false,
        };
        match self {
            Self::Cart => cart,
            Self::Id3 => Method { multiway: true, few_numbers_are_categories: true, ..cart },
            Self::C45 => Method {
                multiway: true,
                price: Price::Cuts,
                column_choice: ColumnChoice::AboveAverage,
                size_rule: SizeRule::TwoBranches,
                threshold: Placement::TrainingValue,
                collapses: true,
                ..cart
            },
            Self::Auto => Method {
                price: Price::Chance,
                threshold: Placement::Short,
                leaves_out: true,
                tunes_carefully: true,
                ..cart
            },
        }
    }
}

impl Options {
    /// Checks the options against each other, and fills in the preset's values.
    pub(crate) fn resolve(&self) -> Result<Settings> {
        self.resolve_with(self.algorithm.method())
    }

    /// As [`Options::resolve`], with `method` in place of the preset's.
    pub(crate) fn resolve_with(&self, method: Method) -> Result<Settings> {
        let refuse = |problem: String| Err(Error::Options(problem));
        let (preset, is_regression) = (self.algorithm, self.task == Some(Task::Regression));
        let criterion = self.criterion.clone().unwrap_or(match preset {
            _ if is_regression => Criterion::SquaredError,
            Algorithm::Auto | Algorithm::Id3 => Criterion::Entropy,
            Algorithm::C45 => Criterion::GainRatio,
            Algorithm::Cart => Criterion::Gini,
        });
        if is_regression && matches!(preset, Algorithm::Id3 | Algorithm::C45) {
            return refuse(format!(
                "{} grows classification trees only; use algorithm=\"cart\" or \"auto\" for regression",
                preset.name()
            ));
        }
        match (is_regression, criterion.task() == Task::Regression) {
            (true, false) => {
                let fitting = Criterion::NAMED.iter().filter(|other| other.task() == Task::Regression);
                let names: Vec<String> = fitting.map(|other| format!("{:?}", other.name())).collect();
                return refuse(format!(
                    "the criterion {} compares classes; regression uses {}",
                    criterion.name(),
                    names.join(" or ")
                ));
            }
            (false, true) => return refuse(format!("the criterion {} needs task=\"regression\"", criterion.name())),
            _ => {}
        }
        if is_regression && self.class_weight.is_some() {
            return refuse("regression has no classes to weigh; use sample_weight in place of class_weight".into());
        }
        let limits = [
            ("max_leaves", self.max_leaves, 1),
            ("min_samples_split", self.min_samples_split, 2),
            ("min_samples_leaf", self.min_samples_leaf, 1),
        ];
        if let Some((name, _, least)) =
            limits.iter().find(|(_, limit, least)| limit.is_some_and(|limit| limit < *least))
        {
            return refuse(format!("{name} must be at least {least}"));
        }
        if self.min_gain.is_some_and(|gain| !(0.0..f64::INFINITY).contains(&gain)) {
            return refuse("min_gain must be a finite number of at least 0".into());
        }
        if self.min_weight_fraction_leaf.is_some_and(|share| !(0.0..=0.5).contains(&share)) {
            return refuse("min_weight_fraction_leaf must be from 0 to 0.5".into());
        }

        Ok(Settings {
            preset,
            is_regression,
            criterion,
            missing: self.missing.unwrap_or(if preset == Algorithm::C45 { Missing::Blend } else { Missing::Route }),
            pruner: self.pruner(is_regression)?,
            method,
            counts_all_columns: false,
            takes_shortcuts: true,
            max_depth: self.max_depth.unwrap_or(usize::MAX),

            copies_per_row: 1.0,
            max_leaves: self.max_leaves,
            min_split: self.min_samples_split.unwrap_or(0) as f64,
            min_leaf: self.min_samples_leaf.unwrap_or(if method.size_rule == SizeRule::TwoBranches { 2 } else { 1 })
                as f64,
            min_weight_fraction_leaf: self.min_weight_fraction_leaf.unwrap_or(0.0),
            min_gain: self.min_gain,
            seed: self.seed.unwrap_or(0),
        })
    }

    /// `confidence` or `ccp_alpha` alone selects the pruning that it belongs to.
    fn pruner(&self, is_regression: bool) -> Result<Pruner> {
        let refuse = |problem: &str| Err(Error::Options(problem.into()));
        let pruning = self.pruning.unwrap_or(match self.algorithm {
            _ if self.ccp_alpha.is_some() => Pruning::CostComplexity,
            _ if self.confidence.is_some() => Pruning::ErrorBased,
            Algorithm::Auto => Pruning::CostComplexity,
            Algorithm::C45 => Pruning::ErrorBased,
            Algorithm::Id3 | Algorithm::Cart => Pruning::None,
        });
        if self.confidence.is_some() && pruning != Pruning::ErrorBased {
            return refuse("confidence belongs to pruning=\"error_based\"; drop it, or choose that pruning");
        }
        if self.ccp_alpha.is_some() && pruning != Pruning::CostComplexity {
            return refuse("ccp_alpha belongs to pruning=\"cost_complexity\"; drop it, or choose that pruning");
        }
        match (pruning, self.confidence.unwrap_or(0.25), self.ccp_alpha.unwrap_or(Alpha::CrossValidated)) {
            (Pruning::None, ..) => Ok(Pruner::None),
            (Pruning::ErrorBased, ..) if is_regression => {
                refuse("error-based pruning counts wrong labels; use pruning=\"cost_complexity\" for regression")
            }
            (Pruning::ErrorBased, confidence, _) if confidence > 0.0 && confidence <= 0.5 => {
                Ok(Pruner::ErrorBased(confidence))
            }
            (Pruning::ErrorBased, ..) => refuse("confidence must be above 0 and at most 0.5"),
            (Pruning::CostComplexity, _, Alpha::CrossValidated) => Ok(Pruner::Tuned),
            (Pruning::CostComplexity, _, Alpha::Fixed(alpha)) if alpha >= 0.0 => Ok(Pruner::Priced(alpha)),
            (Pruning::CostComplexity, ..) => refuse("ccp_alpha must be a number of at least 0, or \"cv\""),
        }
    }
}

/// A pruning method with its parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pruner {
    None,
    ErrorBased(f64),
    Priced(f64),
    Tuned,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) preset: Algorithm,
    pub(crate) is_regression: bool,
    pub(crate) criterion: Criterion,
    pub(crate) missing: Missing,
    pub(crate) pruner: Pruner,
    pub(crate) method: Method,
    /// Whether small nodes may rule out columns by what a split would gain if nothing constrained it.
    pub(crate) takes_shortcuts: bool,
    /// How often the average row is there, where the dataset does not link copies itself.
    pub(crate) copies_per_row: f64,
    /// Every column is in the count table, however many categories it has.
    pub(crate) counts_all_columns: bool,
    pub(crate) max_depth: usize,
    pub(crate) max_leaves: Option<usize>,
    pub(crate) min_split: f64,
    pub(crate) min_leaf: f64,
    pub(crate) min_weight_fraction_leaf: f64,
    pub(crate) min_gain: Option<f64>,
    pub(crate) seed: u64,
}
