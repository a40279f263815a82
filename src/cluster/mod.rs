//! Training on rows that do not fit one machine. The caller's engine does the scheduling.
//!
//! 1. Each partition gives a [`Sketch`]; sketches merge into one, which makes a [`Plan`].
//! 2. Each partition is encoded once, under the plan, into a [`Shard`] that stays where it is.
//! 3. A [`Coordinator`] issues a [`Request`]; every shard answers with [`Counts`]; these merge,
//!    and the coordinator takes the sum. That repeats until it has no request left.
//!
//! ```
//! use id3rs::cluster::{Coordinator, Plan, Shard, Sketch};
//! use id3rs::{Algorithm, Column, Job, Options, Table};
//!
//! let part = |x, y| Table::new([Column::values("x", [x, "b"]), Column::values("y", [y, 1])]);
//! let (parts, options, job) = ([part("a", 0)?, part("c", 2)?], Options::new(Algorithm::Id3), Job::new());
//! let mut sketch = Sketch::new(&parts[0], "y", &options, 0, &job)?;
//! sketch.merge(&Sketch::new(&parts[1], "y", &options, 1, &job)?)?;
//! let plan = Plan::new(&sketch, &options)?;
//! let shards = [Shard::new(&plan, &parts[0], &options, 0, &job)?, Shard::new(&plan, &parts[1], &options, 1, &job)?];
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
pub(crate) mod packed;
mod plan;
mod shard;
mod sketch;

pub use coordinator::Coordinator;
pub use plan::Plan;
pub use shard::Shard;
pub use sketch::Sketch;

pub use crate::grow::{Counts, Request};
use crate::{Error, Result};

/// The bytes in which a sketch, plan, shard, request or answer travels. They are no lasting format.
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

/// A number that looks random, for one row of one partition.
fn scramble(seed: u64, partition: u64, row: usize) -> u64 {
    let mix = |bits: u64| {
        let product = u128::from(bits ^ 0x2545_F491_4F6C_DD1D) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    };
    mix(mix(mix(seed) ^ (partition << 32) ^ row as u64))
}
