//! Scores tables and single rows with a model. Nothing here knows of training.

mod predict;
mod row;
mod scorer;
mod unseen;

pub use row::Outcome;
pub(crate) use row::absent;
pub use scorer::Scorer;
pub use unseen::{Unseen, UnseenColumn};
