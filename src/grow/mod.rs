//! Grows a tree: splits a node, partitions its rows, and repeats.

mod blend;
mod grower;
mod growth;
mod partition;

pub(crate) use self::growth::{Growth, OnSamples};
pub(crate) use self::partition::Partitioner;
