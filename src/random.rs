//! Seeded chance: the same numbers on every machine and at any thread count.

use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::{Rng, SeedableRng};

/// Up to this many draws from an urn are made one by one.
const FEW_DRAWS: u64 = 32;

/// Scatters `bits`, for hashing.
#[inline]
pub(crate) fn mix(bits: u64) -> u64 {
    let product = u128::from(bits ^ 0x2545_F491_4F6C_DD1D) * 0x9E37_79B9_7F4A_7C15;
    product as u64 ^ (product >> 64) as u64
}

/// A number that looks random, for one item of one part.
#[inline]
pub(crate) fn scramble(seed: u64, part: u64, item: u64) -> u64 {
    mix(mix(mix(seed) ^ (part << 32) ^ item))
}

/// A hash of `bytes` that is the same on every machine.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |hash, &byte| mix(hash ^ u64::from(byte)))
}

/// Whether a number that looks random is among the lowest `share` of all.
#[inline]
pub(crate) fn is_in_share(bits: u64, share: f64) -> bool {
    bits <= (share * u64::MAX as f64) as u64
}

pub(crate) struct Random(Pcg64Mcg);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Pcg64Mcg::seed_from_u64(seed))
    }

    fn below(&mut self, limit: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(limit)) >> 64) as u64
    }

    /// The numbers below `len` in a random order.
    pub(crate) fn shuffled(&mut self, len: usize) -> Vec<u32> {
        let mut order = Vec::from_iter(0..len as u32);
        for last in (1..len).rev() {
            order.swap(last, self.below(last as u64 + 1) as usize);
        }
        order
    }

    /// How many of `draws` balls are marked, from an urn of `total` with `marked` such.
    fn hypergeometric(&mut self, draws: u64, marked: u64, total: u64) -> u64 {
        if draws <= FEW_DRAWS {
            return (0..draws).fold(0, |found, drawn| found + u64::from(self.below(total - drawn) < marked - found));
        }
        let share = marked as f64 / total as f64;
        let variance = draws as f64 * share * (1.0 - share) * (total - draws) as f64 / (total - 1) as f64;
        // Twelve uniform numbers add up to nearly a normal one.
        let normal = (0..12).map(|_| self.0.next_u64() as f64 / u64::MAX as f64).sum::<f64>() - 6.0;
        let found = (draws as f64 * share + normal * variance.sqrt()).round() as u64;
        found.clamp(draws.saturating_sub(total - marked), draws.min(marked))
    }

    /// Puts `n_items` into random free places. `rooms` has the number that each room has left, and
    /// `visit` is told how many items each room got.
    pub(crate) fn scatter(&mut self, mut n_items: u64, rooms: &mut [u64], mut visit: impl FnMut(usize, u64)) {
        let mut free: u64 = rooms.iter().sum();
        for (room, places) in rooms.iter_mut().enumerate() {
            let taken = self.hypergeometric(n_items, *places, free);
            (n_items, free, *places) = (n_items - taken, free - *places, *places - taken);
            if taken > 0 {
                visit(room, taken);
            }
        }
    }
}
