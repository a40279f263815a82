//! What a user may ask for. A preset is only a set of defaults.

use std::fmt;
use std::sync::Arc;

use crate::{Column, Error, Missing, Result, Value};

/// A named set of defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// A small, accurate tree whose size is chosen by cross-validation.
    #[default]
    Auto,
    /// Quinlan's ID3, with thresholds for numbers.
    Id3,
    /// C4.5, as Weka's J48 has it.
    C45,
    /// CART, as scikit-learn has it, with subsets for categories.
    Cart,
}

impl Algorithm {
    /// The name that Python and the model file use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Id3 => "id3",
            Self::C45 => "c45",
            Self::Cart => "cart",
        }
    }
}

/// What the target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Labels.
    Classification,
    /// Numbers.
    Regression,
}

/// A function from the weight of each class to an impurity. An error ends the fit.
pub type Impurity = dyn Fn(&[f64]) -> Result<f64> + Send + Sync;

/// How splits are compared.
#[derive(Clone, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criterion {
    /// Information gain, in bits.
    Entropy,
    /// Information gain picks each column's split; its ratio to the split's own entropy picks
    /// the column.
    GainRatio,
    /// The fall in Gini impurity.
    Gini,
    /// The fall in variance, for regression.
    SquaredError,
    /// The fall in an impurity of the caller's. It runs on the calling thread.
    #[serde(skip)]
    Custom(Arc<Impurity>),
}

impl Criterion {
    /// The name that Python and the model file use.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Entropy => "entropy",
            Self::GainRatio => "gain_ratio",
            Self::Gini => "gini",
            Self::SquaredError => "squared_error",
            Self::Custom(_) => "custom",
        }
    }
}

impl fmt::Debug for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How a grown tree is cut back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pruning {
    /// Not at all.
    None,
    /// By C4.5's pessimistic error estimate, with subtree raising.
    ErrorBased,
    /// By a price for each leaf.
    CostComplexity,
}

/// The price of a leaf in cost-complexity pruning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alpha {
    /// This fall in impurity, weighted by the node's share of all rows.
    Fixed(f64),
    /// The price that does best in cross-validation.
    CrossValidated,
}

/// A factor on the weight of each class. The total weight is kept.
#[derive(Clone, Debug)]
pub enum ClassWeight {
    /// Every class gets the same total weight.
    Balanced,
    /// These factors, and 1 for any class not named.
    Given(Vec<(Value<'static>, f64)>),
}

/// A value for each row: a column of the table, or values given apart.
#[derive(Clone, Debug)]
pub enum PerRow {
    /// The column with this name.
    Column(String),
    /// These values. If the table has a column with their name and cells, they stand for it.
    Values(Column<'static>),
}

impl From<&str> for PerRow {
    fn from(name: &str) -> Self {
        Self::Column(name.into())
    }
}

impl<V: Into<Value<'static>>> From<Vec<V>> for PerRow {
    fn from(values: Vec<V>) -> Self {
        Self::Values(Column::values("", values))
    }
}

/// What equal rows are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    /// Copies if there are far more than chance explains and their labels agree, and otherwise separate.
    #[default]
    Auto,
    /// Copies of one row, which share a fold and count once as evidence.
    Copies,
    /// Separate events that look alike.
    Separate,
}

macro_rules! options {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// How to grow a tree. What is not set takes the preset's value.
        ///
        /// ```
        /// use id3rs::{Algorithm, Criterion, Options};
        ///
        /// let options = Options::new(Algorithm::Cart).criterion(Criterion::Entropy).max_depth(4);
        /// assert_eq!(options.max_depth, Some(4));
        /// ```
        #[derive(Clone, Debug, Default)]
        #[non_exhaustive]
        pub struct Options {
            /// The preset.
            pub algorithm: Algorithm,
            $($(#[$doc])* pub $name: Option<$type>,)*
        }

        impl Options {
            $($(#[$doc])* #[must_use] pub fn $name(mut self, $name: $type) -> Self {
                self.$name = Some($name);
                self
            })*
        }
    };
}

options! {
    /// The task. Unset, it is classification, and a target that looks continuous is an error.
    task: Task,
    /// The only columns to use.
    features: Vec<String>,
    /// Columns to leave out.
    ignore: Vec<String>,
    /// Columns to treat as categories whatever their type.
    categorical: Vec<String>,
    /// Columns of ordered categories, each with its levels from the lowest.
    ordered: Vec<(String, Vec<Value<'static>>)>,
    /// How splits are compared.
    criterion: Criterion,
    /// What a missing value does at a node that tests it.
    missing: Missing,
    /// How the grown tree is cut back.
    pruning: Pruning,
    /// The confidence of error-based pruning, above 0 and at most 0.5. Lower prunes more.
    confidence: f64,
    /// The price of a leaf in cost-complexity pruning.
    ccp_alpha: Alpha,
    /// The most tests on any path.
    max_depth: usize,
    /// The most leaves. The tree then grows best split first.
    max_leaves: usize,
    /// The fewest rows that a node needs to be split.
    min_samples_split: usize,
    /// The fewest rows in every branch; under `c45`, in at least two branches.
    min_samples_leaf: usize,
    /// The least share of the training weight in every branch; under `c45`, in at least two.
    min_weight_fraction_leaf: f64,
    /// The gain that a split must exceed at its node.
    min_gain: f64,
    /// A weight for each row, which stays whole in one fold. Whole numbers count as so many rows in
    /// size limits; others are rescaled to a mean of 1.
    sample_weight: Vec<f64>,
    /// How many separate rows each row stands for. They may be dealt to several folds.
    counts: PerRow,
    /// Each row's group. A group stays in one fold.
    groups: PerRow,
    /// Each row's time. Each fold is scored by a tree grown on earlier rows only.
    order_by: PerRow,
    /// What equal rows are.
    repeats: Repeats,
    /// A factor on the weight of each class.
    class_weight: ClassWeight,
    /// The seed from which rows are dealt to folds; 0 if unset.
    seed: u64,
}

impl Options {
    /// The defaults of one preset.
    pub fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, ..Self::default() }
    }

    /// Checks the options against each other, and fills in the preset's values.
    pub(crate) fn resolve(&self) -> Result<Settings> {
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
        match (is_regression, matches!(criterion, Criterion::SquaredError)) {
            (true, false) => {
                return refuse(format!(
                    "the criterion {} compares classes; regression uses \"squared_error\"",
                    criterion.name()
                ));
            }
            (false, true) => return refuse("the criterion squared_error needs task=\"regression\"".into()),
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
        let is_c45 = preset == Algorithm::C45;
        Ok(Settings {
            preset,
            is_regression,
            criterion,
            missing: self.missing.unwrap_or(if is_c45 { Missing::Blend } else { Missing::Route }),
            pruner: self.pruner(is_regression)?,
            multiway: matches!(preset, Algorithm::Id3 | Algorithm::C45),
            few_numbers_are_categories: preset == Algorithm::Id3,
            c45_selection: is_c45,
            counts_all_columns: false,
            priced: preset == Algorithm::Auto,
            max_depth: self.max_depth.unwrap_or(usize::MAX),
            leaves_out: preset == Algorithm::Auto,
            short_thresholds: preset == Algorithm::Auto,
            copies_per_row: 1.0,
            max_leaves: self.max_leaves,
            min_split: self.min_samples_split.unwrap_or(0) as f64,
            min_leaf: self.min_samples_leaf.unwrap_or(if is_c45 { 2 } else { 1 }) as f64,
            min_weight_share: self.min_weight_fraction_leaf.unwrap_or(0.0),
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

/// Checked options with nothing left open.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) preset: Algorithm,
    pub(crate) is_regression: bool,
    pub(crate) criterion: Criterion,
    pub(crate) missing: Missing,
    pub(crate) pruner: Pruner,
    /// A branch for each category, in place of two subsets.
    pub(crate) multiway: bool,
    /// Whole numbers with at most three distinct values are categories.
    pub(crate) few_numbers_are_categories: bool,
    /// C4.5's size rules, threshold correction and choice among columns.
    pub(crate) c45_selection: bool,
    /// Splits pay for the number of candidates that they were chosen from.
    pub(crate) priced: bool,
    /// Identifiers and copies of the labels are no candidates.
    pub(crate) leaves_out: bool,
    /// A threshold is a short number near the middle of its gap, and not the midpoint.
    pub(crate) short_thresholds: bool,
    /// How often the average row is there, where the dataset does not link copies itself.
    pub(crate) copies_per_row: f64,
    /// Every column is in the count table, however many categories it has.
    pub(crate) counts_all_columns: bool,
    pub(crate) max_depth: usize,
    pub(crate) max_leaves: Option<usize>,
    pub(crate) min_split: f64,
    pub(crate) min_leaf: f64,
    pub(crate) min_weight_share: f64,
    pub(crate) min_gain: Option<f64>,
    pub(crate) seed: u64,
}

impl Settings {
    /// What a tree records of these rules.
    pub(crate) fn training(&self) -> crate::Training {
        crate::Training {
            algorithm: self.preset.name().into(),
            criterion: self.criterion.name().into(),
            ..Default::default()
        }
    }
}
