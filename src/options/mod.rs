//! What a user may ask for, and the settings that result.

mod choices;

pub use self::choices::{Algorithm, Alpha, ClassWeight, Criterion, Impurity, Options, PerRow, Pruning, Repeats, Task};
pub(crate) use self::choices::{Pruner, Settings};
