//! Training on rows that do not fit one machine. The caller's engine does the scheduling.
//!
//! 1. Each partition is read into a [`Draft`], under [`Cuts`] taken from any one of them. The
//!    drafts' [`Sketch`]es merge into one. Unless the cuts [suit](Cuts::suit) that, the partitions
//!    are read again under its own.
//! 2. The sketch makes a [`Plan`], which turns each draft into a [`Shard`] that stays where it is.
//! 3. A [`Coordinator`] issues a [`Request`]; every shard answers with [`Counts`]; these merge,
//!    and the coordinator takes the sum. That repeats until it has no request left.
//!
//! ```
//! use id3rs::cluster::{Coordinator, Cuts, Draft, Plan, Shard};
//! use id3rs::{Algorithm, Column, Job, Options, Table};
//!
//! let part = |x, y| Table::new([Column::values("x", [x, "b"]), Column::values("y", [y, 1])]);
//! let (parts, options, job) = ([part("a", 0)?, part("c", 2)?], Options::new(Algorithm::Id3), Job::new());
//! let draft = |number: usize, cuts: &Cuts| Draft::new(&parts[number], "y", &options, cuts, number as u64, &job);
//! let cuts = Cuts::new(draft(0, &Cuts::default())?.sketch());
//! let drafts = [draft(0, &cuts)?, draft(1, &cuts)?];
//! let mut sketch = drafts[0].sketch().clone();
//! sketch.merge(drafts[1].sketch())?;
//! assert!(cuts.suit(&sketch));
//! let plan = Plan::new(&sketch, &cuts, &options)?;
//! let shards = [Shard::new(&plan, &drafts[0])?, Shard::new(&plan, &drafts[1])?];
//!
//! let mut coordinator = Coordinator::new(plan, &options, 1 << 26)?;
//! while let Some(request) = coordinator.request() {
//!     let mut counts = shards[0].count(&request, &job)?;
//!     counts.merge(&shards[1].count(&request, &job)?);
//!     coordinator.absorb(&counts, &job)?;
//! }
//! assert_eq!(coordinator.finish()?.n_leaves(), 3);
//! # Ok::<(), id3rs::Error>(())
//! ```

mod coordinator;
mod cuts;
mod draft;
mod hold_out;
mod levels;
mod messages;
mod plan;
mod shard;
mod sketch;
mod survey;

pub use coordinator::Coordinator;
pub use cuts::Cuts;
pub use draft::Draft;
pub use messages::{Counts, Request};
pub use plan::Plan;
pub use shard::Shard;
pub use sketch::Sketch;

use crate::{Error, Result};

/// The bytes in which the types of this module travel. They are no lasting format.
pub fn to_bytes(message: &impl serde::Serialize) -> Vec<u8> {
    rmp_serde::to_vec(message).expect("a vector takes any write")
}

/// Reads what [`to_bytes`] wrote in this release.
pub fn from_bytes<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| {
        Error::Data(format!(
            "a message from another machine cannot be read ({error}); install one id3rs version on all"
        ))
    })
}
