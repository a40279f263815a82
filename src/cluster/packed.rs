//! Serialises a long list of numbers as one run of little-endian bytes.

use serde::{Deserializer, Serializer};

pub(crate) fn serialize<S: Serializer>(numbers: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(numbers.iter().map(|number| number.to_le_bytes()).collect::<Vec<_>>().as_flattened())
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    let bytes: &[u8] = serde::Deserialize::deserialize(deserializer)?;
    Ok(bytes.as_chunks().0.iter().map(|&number| f64::from_le_bytes(number)).collect())
}
