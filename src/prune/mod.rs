//! Cutting a grown tree back.

pub(crate) mod cost_complexity;
pub(crate) mod error_based;
mod reduced_error;
pub(crate) mod tuning;
