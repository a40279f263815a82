//! Finds the best splits of one node.

mod categorical;
mod context;
mod finder;
mod finding;
mod judge;
mod many_classes;
mod midpoint;
mod numeric;
mod prefix;
mod scored;
mod search;
mod shortcuts;
mod sweep;
mod tolerance;

pub(crate) use self::context::Context;
pub(crate) use self::finder::{Search, Wanted};
pub(crate) use self::midpoint::short_threshold;
pub(crate) use self::scored::{OwnedTest, ScoredSplit};
pub(crate) use self::search::{FindSplits, Workspace, find_splits};
