//! The parts of a tree: its nodes, the schema that gives them a meaning, and where a value goes.

mod cells;
mod nodes;
mod ordered;
mod route;
mod schema;
mod wording;

pub use nodes::{CLASS_TIE, MISSING_CODE, Side, Test};
pub(crate) use nodes::{Nodes, Part, Split, most_probable};
pub(crate) use ordered::with_subsets;
pub(crate) use route::heavier_branch;
pub use route::{Cell, Route};
pub use schema::{Categories, Estimate, Feature, Kind, LeftOut, Training};
pub(crate) use schema::{Schema, TargetKind};
pub(crate) use wording::{show_category, show_rounded};
