//! The one encoding that all partitions share.

use serde::{Deserialize, Serialize};

use super::Cuts;
use super::sketch::{ColumnSketch, SAMPLE_ROWS, Sketch, numbers_of};
use crate::encode::{self, Bins, Candidate, Codes, Dataset, MAX_BINS, Target, Weights};
use crate::grow::{Pruner, Rules};
use crate::limits::MAX_CLUSTER_CATEGORIES;
use crate::tree::Schema;
use crate::{Algorithm, Categories, Criterion, Error, Feature, Kind, LeftOut, Missing, Options, Result, Scale, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Coding {
    LeftOut(LeftOut),
    Categories(Vec<Value<'static>>),
    /// The largest number of each bin, and whether that is its only one.
    Bins(Scale, Vec<f64>, bool),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ColumnPlan {
    pub(super) name: String,
    pub(super) coding: Coding,
    pub(super) has_missing: bool,
}

/// How every partition's columns, labels and weights are encoded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(super) target: String,
    /// `None` in regression.
    pub(super) classes: Option<Vec<Value<'static>>>,
    pub(super) class_factors: Vec<f64>,
    /// Whether some row that counts has a weight other than 1.
    pub(super) has_weights: bool,
    /// The mean weight, if weights are relative and not copies.
    pub(super) mean_weight: Option<f64>,
    /// The number of rows, as size limits count them.
    pub(super) size: f64,
    pub(super) columns: Vec<ColumnPlan>,
    /// The seed that picks one row in five to hold back, if any are.
    pub(super) held_back: Option<u64>,
}

pub(super) fn changed(column: &str) -> Error {
    Error::column(column, "it changed between two reads; persist the frame, or make it deterministic")
}

pub(super) fn uncut(column: &str) -> Error {
    Error::column(column, "the cuts do not suit it; make the drafts and the plan with the cuts of the merged sketch")
}

fn coding(column: &ColumnSketch, cuts: &Cuts, rules: &Rules, weights_are_whole: bool) -> Result<Coding> {
    let n_distinct = column.distinct.as_ref().map_or(column.locally_distinct, |distinct| distinct.len() as f64);
    let may_identify = rules.preset == Algorithm::Auto && column.has_text && !column.is_declared;
    Ok(match (column.scale, &column.distinct) {
        _ if column.is_empty() => Coding::LeftOut(LeftOut::Empty),
        (Some(Scale::Number), Some(distinct))
            if rules.few_numbers_are_categories && encode::are_few_whole_numbers(&numbers_of(distinct)) =>
        {
            Coding::Categories(distinct.iter().cloned().map(Value::canonical).collect())
        }
        (Some(scale), Some(distinct)) => Coding::Bins(scale, numbers_of(distinct), true),
        (Some(scale), None) => {
            let edges = cuts.edges(&column.name).ok_or_else(|| uncut(&column.name))?;
            Coding::Bins(scale, edges.into(), false)
        }
        (None, _)
            if may_identify
                && encode::is_identifier(n_distinct, || {
                    if weights_are_whole { column.known_weight } else { column.known_rows }
                }) =>
        {
            Coding::LeftOut(LeftOut::Identifier)
        }
        (None, Some(distinct)) => Coding::Categories(distinct.iter().cloned().collect()),
        (None, None) => {
            let problem = format!(
                "it has over {MAX_CLUSTER_CATEGORIES} categories, the limit on a cluster; merge rare ones, or ignore the column"
            );
            return Err(Error::column(&column.name, problem));
        }
    })
}

impl Plan {
    /// The rules of `options`, unless one of them cannot be followed from count tables.
    pub(super) fn rules(options: &Options) -> Result<Rules> {
        let rules = Rules { counts_all_columns: true, ..options.resolve()? };
        let refusals = [
            (rules.min_weight_share > 0.0, "min_weight_fraction_leaf", "use min_samples_leaf"),
            (rules.c45_selection, "algorithm=\"c45\"", "it counts every distinct value at every node"),
            (rules.missing == Missing::Blend, "missing=\"blend\"", "a row must reach one node of each level"),
            (matches!(rules.criterion, Criterion::Custom(_)), "a criterion function", "use a named criterion"),
            (
                rules.max_leaves.is_some(),
                "max_leaves",
                "it would take a pass for each leaf; use max_depth or ccp_alpha",
            ),
            (
                matches!(rules.pruner, Pruner::ErrorBased(_)),
                "pruning=\"error_based\"",
                "raising a subtree needs its rows; use ccp_alpha",
            ),
            (
                rules.multiway && rules.pruner == Pruner::Tuned,
                "ccp_alpha=\"cv\" with id3",
                "give a number, or use cart",
            ),
        ];
        match refusals.into_iter().find(|&(applies, ..)| applies) {
            Some((_, option, reason)) => {
                Err(Error::Options(format!("{option} is not available on a cluster: {reason}")))
            }
            None => Ok(rules),
        }
    }

    /// The plan for the partitions that `sketch` sums up, under the cuts of their drafts.
    pub fn new(sketch: &Sketch, cuts: &Cuts, options: &Options) -> Result<Self> {
        let rules = Self::rules(options)?;
        if sketch.n_rows == 0 {
            return Err(Error::Data("the data has no rows with any weight; give at least one".into()));
        }
        let (classes, totals): (Vec<_>, Vec<f64>) = sketch.classes.clone().into_iter().unzip();
        encode::check_classes(&sketch.target, &classes, sketch.target_is_number && options.task.is_none())?;
        let class_factors = options
            .class_weight
            .as_ref()
            .map(|wanted| encode::class_factors(wanted, &Categories::new(classes.clone()), &totals));
        let column = |column: &ColumnSketch| {
            Ok(ColumnPlan {
                name: column.name.clone(),
                coding: coding(column, cuts, &rules, sketch.weights_are_whole)?,
                has_missing: column.has_missing,
            })
        };
        Ok(Self {
            target: sketch.target.clone(),
            classes: (!rules.is_regression).then_some(classes),
            class_factors: class_factors.transpose()?.unwrap_or_default(),
            has_weights: !sketch.weights_are_whole || sketch.weight != sketch.n_rows as f64,
            mean_weight: (!sketch.weights_are_whole).then(|| sketch.weight / sketch.n_rows as f64),
            size: if sketch.weights_are_whole { sketch.weight } else { sketch.n_rows as f64 },
            columns: sketch.columns.iter().map(column).collect::<Result<_>>()?,
            held_back: (rules.pruner == Pruner::Tuned).then_some(rules.seed),
        })
    }

    /// Whether count tables hold whole numbers that a float64 keeps exact. They may then be
    /// merged in any order.
    pub fn sums_are_exact(&self) -> bool {
        self.classes.is_some() && self.class_factors.is_empty() && self.mean_weight.is_none() && self.size < 9e15
    }

    /// The columns that are not left out.
    pub(super) fn candidates(&self) -> impl Iterator<Item = (usize, &ColumnPlan)> {
        self.columns.iter().enumerate().filter(|(_, column)| !matches!(column.coding, Coding::LeftOut(_)))
    }

    /// A dataset of these codes, one list for each candidate. Fails if a code is out of range.
    pub(super) fn dataset(&self, codes: Vec<Codes>, target: Target, weights: Weights) -> Result<Dataset<'static>> {
        let n_rows = target.len();
        let candidate = |((feature, column), codes): ((usize, &ColumnPlan), Codes)| {
            let bins = if let Coding::Bins(_, edges, are_exact) = &column.coding {
                Some(Bins::closed(edges.clone(), *are_exact))
            } else {
                None
            };
            let candidate = Candidate {
                feature,
                n_known: column.n_known(),
                has_missing: column.has_missing,
                codes,
                bins,
                lane: None,
            };
            match candidate.codes.len() == n_rows && candidate.codes.are_below(candidate.n_codes()) {
                true => Ok(candidate),
                false => Err(changed(&column.name)),
            }
        };
        let candidates = self.candidates().zip(codes).map(candidate).collect::<Result<_>>()?;
        let feature = |ColumnPlan { name, coding, .. }: &ColumnPlan| {
            let (kind, left_out) = match coding {
                Coding::LeftOut(LeftOut::Empty) => (Kind::Ordered(Scale::Number), Some(LeftOut::Empty)),
                Coding::LeftOut(reason) => (Kind::Categorical(Categories::default()), Some(*reason)),
                Coding::Categories(values) => (Kind::Categorical(Categories::new(values.clone())), None),
                Coding::Bins(scale, ..) => (Kind::Ordered(*scale), None),
            };
            Feature { left_out, ..Feature::new(name, kind) }
        };
        let (features, classes) =
            (self.columns.iter().map(feature).collect(), self.classes.clone().map(Categories::new));
        Ok(Dataset::new(
            Schema { features, classes, missing: Missing::Route, array_width: None },
            n_rows,
            candidates,
            target,
            weights,
        ))
    }

    /// The summary's sentence on the columns whose thresholds are not exact.
    pub(super) fn note(&self) -> Option<String> {
        let cut: Vec<&str> =
            self.columns.iter().filter(|c| matches!(c.coding, Coding::Bins(.., false))).map(|c| &c.name[..]).collect();
        (!cut.is_empty()).then(|| {
            format!(
                "Cut only at the quantiles 1/{MAX_BINS} to {}/{MAX_BINS} of a sample of up to {SAMPLE_ROWS} rows: {}",
                MAX_BINS - 1,
                cut.join(", ")
            )
        })
    }
}

impl ColumnPlan {
    pub(super) fn n_known(&self) -> usize {
        match &self.coding {
            Coding::LeftOut(_) => 0,
            Coding::Categories(values) => values.len(),
            Coding::Bins(_, edges, _) => edges.len(),
        }
    }
}
