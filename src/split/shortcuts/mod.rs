//! Ways to rule out columns of a small node before any is counted. None changes a result.

mod lanes;
mod screen;
mod tiny_node;

pub(crate) use self::screen::{Screen, ScreenPlan};
pub(crate) use self::tiny_node::IdealSplit;
