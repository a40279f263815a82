//! Cutting a grown tree back.

pub(crate) mod cost_complexity;
pub(crate) mod error_based;
pub(crate) mod held_back;
mod reduced_error;
pub(crate) mod smoothing;
pub(crate) mod tuning;
