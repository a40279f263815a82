//! What the coordinator asks of every shard, and what comes back.

use serde::{Deserialize, Serialize};

use super::hold_out::HoldOut;
use super::levels::{LevelCounts, LevelRequest};
use super::survey::Survey;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Question {
    Survey,
    /// The rows to grow on, at some nodes.
    Level(LevelRequest, Option<HoldOut>),
    /// The held-back rows at every leaf, batch by batch.
    HeldBack(LevelRequest, HoldOut),
}

/// What one pass asks of every shard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request(pub(super) Question);

/// An answer to a [`Request`], from some of the rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub(super) survey: Option<Survey>,
    pub(super) levels: Vec<LevelCounts>,
}

impl Counts {
    /// Adds the answer of other rows to the same request.
    pub fn merge(&mut self, other: &Self) {
        self.survey.iter_mut().zip(&other.survey).for_each(|(survey, more)| survey.merge(more));
        self.levels.iter_mut().zip(&other.levels).for_each(|(counts, more)| counts.merge(more));
    }

    /// About how many bytes its count tables take.
    pub fn n_bytes(&self) -> usize {
        self.levels.iter().map(LevelCounts::n_bytes).sum()
    }
}
