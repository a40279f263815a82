//! How far apart gains must be to differ, and the margins that keep every bound from changing a result.
//!
//! Margins are in *ties*: gains within one tie are equal, and the earlier cut or column then wins.
//! A gain is off by far less than half a tie, so each margin allows that much for rounding.

/// A tie, as a share of the criterion's `magnitude` at the node.
pub(crate) const TIE: f64 = 1e-12;
const ROUNDING: f64 = 0.5;
/// The *floor* lies this far below the best gain so far. Both gains may be rounded, and whatever ties still reaches it.
pub(crate) const BELOW_BEST: f64 = 1.0 + 2.0 * ROUNDING;
/// A later column must beat the best by a whole tie, so it needs at least this much above the floor.
pub(crate) const ABOVE_FLOOR: f64 = BELOW_BEST + 1.0 - ROUNDING;
/// A floor set ahead of the search lies this far below a gain that some column reaches, so that
/// an earlier column that ties with it is still enough above the floor.
pub(crate) const BELOW_FORESEEN: f64 = ABOVE_FLOOR + 1.0 + ROUNDING;
/// A gain this small is only rounding, and is reported as none.
pub(crate) const NO_GAIN: f64 = ROUNDING / 8.0;

/// Sizes are sums of floats under blending, so a limit allows this much rounding. It is also the
/// least step in gain or ratio that C4.5 takes for an improvement.
pub(crate) const SLACK: f64 = 1e-6;
