//! Grows a tree: splits a node, partitions its rows, and repeats.

mod blend;
mod builder;
mod children;
mod grower;
mod growth;
mod partition;

pub(crate) use self::builder::TreeBuilder;
pub(crate) use self::grower::Root;
pub(crate) use self::growth::{Growth, OnSamples};
pub(crate) use self::partition::Partitioner;
