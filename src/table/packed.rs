//! Serialises a long list of numbers as one run of little-endian bytes.

use serde::{Deserializer, Serializer};

/// A number of `N` bytes.
pub(crate) trait Packed<const N: usize>: Copy {
    fn pack(self) -> [u8; N];
    fn unpack(bytes: [u8; N]) -> Self;
}

macro_rules! packed {
    ($($number:ty),*) => {$(
        impl Packed<{ size_of::<$number>() }> for $number {
            fn pack(self) -> [u8; size_of::<$number>()] {
                self.to_le_bytes()
            }
            fn unpack(bytes: [u8; size_of::<$number>()]) -> Self {
                Self::from_le_bytes(bytes)
            }
        }
    )*};
}
packed!(f64, u32);

pub(crate) fn serialize<const N: usize, S: Serializer>(
    numbers: &[impl Packed<N>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(numbers.iter().map(|number| number.pack()).collect::<Vec<_>>().as_flattened())
}

pub(crate) fn deserialize<'de, const N: usize, T: Packed<N>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let bytes: &[u8] = serde::Deserialize::deserialize(deserializer)?;
    Ok(bytes.as_chunks().0.iter().map(|&number| T::unpack(number)).collect())
}
