//! What a user may ask for, and the settings that result.

mod choices;
mod settings;

pub use self::choices::{
    Algorithm, Alpha, ClassWeight, Criterion, Impurity, Missing, Options, PerRow, Pruning, Repeats, Task,
};
pub(crate) use self::settings::{ColumnChoice, Method, Placement, Price, Pruner, Settings, SizeRule};
