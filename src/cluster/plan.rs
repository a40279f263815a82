//! The one encoding that all partitions share.

use serde::{Deserialize, Serialize};

use super::Cuts;
use super::hold_out::{HoldOut, ONE_IN};
use super::sketch::{ColumnSketch, SAMPLE_ROWS, Sketch, numbers_of};
use crate::encode::typing::{self, Levels, Profile, Spelling};
use crate::encode::{self, Bins, Codes, Dataset, EncodedColumn, MAX_BINS, Target, Weights};
use crate::limits::MAX_CLUSTER_CATEGORIES;
use crate::options::{Price, Pruner, Settings};
use crate::tree::{Schema, TargetKind};
use crate::{Categories, Criterion, Error, Feature, Kind, LeftOut, Missing, Options, Repeats, Result, Scale, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Coding {
    Categories(Vec<Value<'static>>),
    /// Ordered categories, and whether their codes are ranks for two-way splits.
    Levels(Levels, bool),
    /// The largest number of each bin, and whether that is its only one.
    Bins(Scale, Vec<f64>, bool),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ColumnPlan {
    pub(super) name: String,
    pub(super) coding: Coding,
    pub(super) has_missing: bool,
    left_out: Option<LeftOut>,
    pub(super) is_wanted: bool,
    /// For a column that may be an identifier.
    pub(super) profile: Option<Profile>,
    /// What its text spells, if that is read as numbers or dates.
    pub(super) spelling: Option<Spelling>,
}

/// How every partition's columns, labels and weights are encoded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(super) target: String,
    /// `None` in regression.
    pub(super) classes: Option<Vec<Value<'static>>>,
    pub(super) class_factors: Vec<f64>,
    /// Whether some row that counts has a weight other than 1, and whether that is more than its count.
    pub(super) has_weights: bool,
    pub(super) has_uneven_weights: bool,
    /// The mean weight, if weights are only relative.
    pub(super) mean_weight: Option<f64>,
    /// The number of rows as size limits count them, as they are listed, and with counts written out.
    pub(super) size: f64,
    pub(super) n_rows: f64,
    pub(super) n_counted: f64,
    pub(super) n_unlabelled: u64,
    pub(super) columns: Vec<ColumnPlan>,
    pub(super) is_priced: bool,
    pub(super) criterion: Criterion,
    /// How rows are held back, if any are.
    pub(super) hold_out: Option<HoldOut>,
}

pub(super) fn changed(column: &str) -> Error {
    Error::column(column, "it changed between two reads; persist the frame, or make it deterministic")
}

pub(super) fn uncut(column: &str) -> Error {
    Error::column(column, "the cuts do not suit it; make the drafts and the plan with the cuts of the merged sketch")
}

fn coding(column: &ColumnSketch, cuts: &Cuts, settings: &Settings) -> Result<Coding> {
    Ok(match (&column.levels, column.scale, &column.distinct) {
        _ if column.is_empty() => Coding::Bins(Scale::Number, Vec::new(), true),
        (Some(levels), ..) if !settings.method.multiway && levels.len() > MAX_BINS => {
            let problem = format!("it has over {MAX_BINS} ordered categories, the limit on a cluster; use their ranks");
            return Err(Error::column(&column.name, problem));
        }
        (Some(levels), ..) => Coding::Levels(levels.clone(), !settings.method.multiway),
        (_, Some(Scale::Number), Some(distinct))
            if settings.method.few_numbers_are_categories && typing::are_few_whole_numbers(&numbers_of(distinct)) =>
        {
            Coding::Categories(distinct.iter().cloned().map(Value::canonical).collect())
        }
        (_, Some(scale), Some(distinct)) => Coding::Bins(scale, numbers_of(distinct), true),
        (_, Some(scale), None) => {
            let edges = cuts.edges(&column.name).ok_or_else(|| uncut(&column.name))?;
            Coding::Bins(scale, edges.into(), false)
        }
        (_, None, distinct) => Coding::Categories(distinct.iter().flatten().cloned().collect()),
    })
}

fn column_plan(column: &ColumnSketch, cuts: &Cuts, settings: &Settings, n_rows: f64) -> Result<ColumnPlan> {
    let (read, n_distinct) = (column.as_read(), column.n_distinct());
    let spelling = column.spelling.as_ref();
    let stray = spelling.and_then(|spelling| spelling.stray_word(&column.name, n_distinct, n_distinct >= 0.9 * n_rows));
    if let Some(word) = stray.filter(|_| settings.method.leaves_out) {
        return Err(Spelling::refusal(&column.name, word, None));
    }
    Ok(ColumnPlan {
        name: column.name.clone(),
        coding: coding(read, cuts, settings)?,
        has_missing: read.has_missing,
        left_out: column.is_empty().then_some(LeftOut::Empty),
        is_wanted: column.is_wanted,
        profile: read.profile.map(|profile| Profile { n_distinct, ..profile }),
        spelling: spelling.filter(|_| read.scale != column.scale).cloned(),
    })
}

/// Plans every column, and leaves out the identifiers.
fn column_plans(sketch: &Sketch, cuts: &Cuts, settings: &Settings) -> Result<Vec<ColumnPlan>> {
    let n_rows = sketch.n_rows as f64;
    let mut plans =
        sketch.columns.iter().map(|column| column_plan(column, cuts, settings, n_rows)).collect::<Result<Vec<_>>>()?;
    let mut features: Vec<Feature> = plans.iter().map(ColumnPlan::feature).collect();
    let profiles: Vec<_> = plans.iter().map(|plan| plan.profile.filter(|_| settings.method.leaves_out)).collect();
    let can_split = |position: usize| sketch.columns[position].n_distinct() > 1.0 || plans[position].has_missing;
    typing::leave_out_identifiers(&mut features, &profiles, can_split, n_rows, 1.0);
    for ((plan, feature), column) in plans.iter_mut().zip(features).zip(&sketch.columns) {
        plan.left_out = feature.left_out;
        let Coding::Categories(values) = &mut plan.coding else { continue };
        if plan.left_out.is_some() {
            values.clear();
        } else if column.distinct.is_none() {
            let problem = format!(
                "it has over {MAX_CLUSTER_CATEGORIES} categories, the limit on a cluster; merge rare ones, or ignore the column"
            );
            return Err(Error::column(&column.name, problem));
        }
    }
    Ok(plans)
}

/// The time from which the last fifth of the rows are held back; `None` if rows have no times.
fn start_of_hold_out(sketch: &Sketch) -> Result<Option<f64>> {
    let mut times = sketch.times.clone();
    times.sort_unstable_by(f64::total_cmp);
    let Some(first) = times.first() else { return Ok(None) };
    let mut later = times[times.len() - times.len().div_ceil(ONE_IN as usize)..].iter();
    let problem = "order_by has hardly any rows that are later than the first; check the column";
    later.find(|&time| time > first).map(|&time| Some(time)).ok_or_else(|| Error::Data(problem.into()))
}

impl Plan {
    /// The rules of `options`, unless one of them cannot be followed from count tables.
    pub(super) fn settings(options: &Options) -> Result<Settings> {
        let settings = Settings { counts_all_columns: true, ..options.resolve()? };
        let refusals = [
            (
                options.groups.is_some() && options.order_by.is_some(),
                "groups together with order_by",
                "give one of them",
            ),
            (settings.min_weight_fraction_leaf > 0.0, "min_weight_fraction_leaf", "use min_samples_leaf"),
            (settings.method.price == Price::Cuts, "algorithm=\"c45\"", "it counts every distinct value at every node"),
            (settings.missing == Missing::Blend, "missing=\"blend\"", "a row must reach one node of each level"),
            (!settings.criterion.statistics().can_merge(), "this criterion", "its leaves need their rows in one place"),
            (matches!(settings.criterion, Criterion::Custom(_)), "a criterion function", "use a named criterion"),
            (
                settings.max_leaves.is_some(),
                "max_leaves",
                "it would take a pass for each leaf; use max_depth or ccp_alpha",
            ),
            (
                matches!(settings.pruner, Pruner::ErrorBased(_)),
                "pruning=\"error_based\"",
                "raising a subtree needs its rows; use ccp_alpha",
            ),
            (
                settings.method.multiway && settings.pruner == Pruner::Tuned,
                "ccp_alpha=\"cv\" with id3",
                "give a number, or use cart",
            ),
        ];
        match refusals.into_iter().find(|&(applies, ..)| applies) {
            Some((_, option, reason)) => {
                Err(Error::Options(format!("{option} is not available on a cluster: {reason}")))
            }
            None => Ok(settings),
        }
    }

    /// The plan for the partitions that `sketch` sums up, under the cuts of their drafts.
    pub fn new(sketch: &Sketch, cuts: &Cuts, options: &Options) -> Result<Self> {
        let settings = Self::settings(options)?;
        if sketch.n_rows == 0 {
            return Err(Error::Data("the data has no rows with a label and some weight; give at least one".into()));
        }
        let (classes, (totals, rows)): (Vec<_>, (Vec<f64>, Vec<f64>)) = sketch.classes.clone().into_iter().unzip();
        encode::check_labels(&sketch.target, &classes, sketch.may_be_amounts && options.task.is_none(), || rows)?;
        let class_factors = options
            .class_weight
            .as_ref()
            .map(|wanted| encode::class_factors(wanted, &Categories::new(classes.clone()), &totals));
        let n_rows = sketch.n_rows as f64;
        let (seed, are_copies) = (settings.seed, options.repeats == Some(Repeats::Copies));
        let hold_out = || Ok::<_, Error>(HoldOut { seed, start: start_of_hold_out(sketch)?, are_copies });
        Ok(Self {
            target: sketch.target.clone(),
            classes: (!settings.is_regression).then_some(classes),
            class_factors: class_factors.transpose()?.unwrap_or_default(),
            has_weights: !sketch.weights_are_whole || sketch.weight != n_rows,
            has_uneven_weights: !sketch.weights_are_whole || sketch.weight != sketch.n_counted,
            mean_weight: (!sketch.weights_are_whole).then(|| sketch.weight / sketch.n_counted),
            size: if sketch.weights_are_whole { sketch.weight } else { sketch.n_counted },
            n_rows,
            n_counted: sketch.n_counted,
            n_unlabelled: sketch.n_unlabelled,
            columns: column_plans(sketch, cuts, &settings)?,
            is_priced: settings.method.price == Price::Chance,
            criterion: settings.criterion.clone(),
            hold_out: (settings.pruner == Pruner::Tuned).then(hold_out).transpose()?,
        })
    }

    /// Whether count tables hold whole numbers that a float64 keeps exact, and tell all that a split
    /// needs. They may then be merged in any order.
    pub fn sums_are_exact(&self) -> bool {
        let are_whole = self.class_factors.is_empty() && self.mean_weight.is_none() && self.size < 9e15;
        self.classes.is_some() && are_whole && !(self.is_priced && self.has_uneven_weights)
    }

    /// The columns that are not left out.
    pub(super) fn candidates(&self) -> impl Iterator<Item = (usize, &ColumnPlan)> {
        self.columns.iter().enumerate().filter(|(_, column)| column.left_out.is_none())
    }

    /// A dataset of these codes, one list for each candidate. Fails if a code is out of range.
    pub(super) fn dataset(&self, codes: Vec<Codes>, target: Target, weights: Weights) -> Result<Dataset<'static>> {
        let n_rows = target.len();
        let candidate = |((feature, column), codes): ((usize, &ColumnPlan), Codes)| {
            let bins = match &column.coding {
                Coding::Bins(_, edges, are_exact) => Some(Bins::closed(edges.clone(), *are_exact)),
                Coding::Levels(levels, true) => {
                    Some(Bins::closed((0..levels.len()).map(|rank| rank as f64).collect(), true))
                }
                Coding::Levels(_, false) | Coding::Categories(_) => None,
            };
            let candidate = EncodedColumn {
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
        let (features, classes) =
            (self.columns.iter().map(ColumnPlan::feature).collect(), self.classes.clone().map(Categories::new));
        Ok(Dataset::new(
            Schema {
                features,
                target: classes.map_or(TargetKind::Number, TargetKind::Classes),
                missing: Missing::Route,
                array_width: None,
            },
            candidates,
            target,
            weights,
        ))
    }

    /// The summary's sentence on the columns whose thresholds are not exact.
    pub(super) fn note(&self) -> Option<String> {
        let cut: Vec<&str> = self
            .candidates()
            .map(|(_, c)| c)
            .filter(|c| matches!(c.coding, Coding::Bins(.., false)))
            .map(|c| &c.name[..])
            .collect();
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
    fn feature(&self) -> Feature {
        let feature = match &self.coding {
            Coding::Categories(values) => Feature::new(&self.name, Kind::Categorical(Categories::new(values.clone()))),
            Coding::Levels(levels, _) => levels.feature(&self.name),
            _ if let Some(spelling) = &self.spelling
                && let Some(reading) = spelling.possible_reading() =>
            {
                spelling.feature(&self.name, reading)
            }
            Coding::Bins(scale, ..) => Feature::new(&self.name, Kind::Ordered(*scale)),
        };
        Feature { left_out: self.left_out, is_complete: !self.has_missing, ..feature }
    }

    pub(super) fn n_known(&self) -> usize {
        match &self.coding {
            Coding::Levels(levels, _) => levels.len(),
            Coding::Categories(values) => values.len(),
            Coding::Bins(_, edges, _) => edges.len(),
        }
    }
}
