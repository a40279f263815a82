//! Cutting a grown tree back.

pub(crate) mod cost_complexity;
pub(crate) mod error_based;
pub(crate) mod held_back;
pub(crate) mod smoothing;
pub(crate) mod tuning;
