//! Finds the best splits of one node.

mod categorical;
mod context;
mod finding;
mod many_classes;
mod midpoint;
mod numeric;
mod search;
pub(crate) mod shortcuts;
mod sweep;

pub(crate) use self::context::Context;
pub(crate) use self::midpoint::short_threshold;
pub(crate) use self::search::{Question, ScoredSplit, Search, Workspace};
