//! What a user may ask for. A preset is only a set of defaults.

use std::fmt;
use std::sync::Arc;

use crate::{Column, Result, Value};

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

macro_rules! criteria {
    ($($(#[$doc:meta])* $variant:ident = $name:literal for $task:ident,)*) => {
        /// How splits are compared.
        #[derive(Clone, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum Criterion {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
            /// The fall in an impurity of the caller's. It runs on the calling thread.
            #[serde(skip)]
            Custom(Arc<Impurity>),
        }

        impl Criterion {
            pub(crate) const NAMED: &[Self] = &[$(Self::$variant,)*];

            /// The name that Python and the model file use.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Custom(_) => "custom",
                }
            }

            /// The task whose splits it compares.
            pub(crate) fn task(&self) -> Task {
                match self {
                    $(Self::$variant => Task::$task,)*
                    Self::Custom(_) => Task::Classification,
                }
            }
        }
    };
}

// `stats/registry.rs` gives each of these its arithmetic.
criteria! {
    /// Information gain, in bits.
    Entropy = "entropy" for Classification,
    /// Information gain picks each column's split; its ratio to the split's own entropy picks
    /// the column.
    GainRatio = "gain_ratio" for Classification,
    /// The fall in Gini impurity.
    Gini = "gini" for Classification,
    /// The fall in variance, for regression.
    SquaredError = "squared_error" for Regression,
}

impl fmt::Debug for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What a missing value does at a node that tests it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missing {
    /// It takes one branch.
    Route,
    /// It takes every branch, in proportion to the branch's training weight.
    Blend,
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
}
