//! A split that the search has chosen. It owns its codes, until a tree stores it.

use smallvec::SmallVec;

use crate::Side;
use crate::tree::{Split, Test};

/// A test that owns its codes.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum OwnedTest {
    /// `low_bin` holds the threshold's lower neighbour, and `is_inside` says that it holds the
    /// upper one too.
    Threshold {
        threshold: f64,
        missing: Option<Side>,
        low_bin: usize,
        is_inside: bool,
    },
    Known,
    /// The codes of the first side, then those of the second.
    Subset {
        codes: SmallVec<[u32; 12]>,
        n_left: usize,
    },
    Multiway {
        codes: SmallVec<[u32; 12]>,
    },
}

/// A column's best split at a node.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct ScoredSplit {
    pub(crate) feature: usize,
    pub(crate) test: OwnedTest,
    /// For each unit of the node's weight.
    pub(crate) gain: f64,
    pub(crate) price: f64,
    /// The gain over the split information, if ratios were wanted.
    pub(crate) ratio: f64,
}

impl ScoredSplit {
    #[inline]
    pub(crate) fn split(&self) -> Split<'_> {
        let test = match &self.test {
            &OwnedTest::Threshold { threshold, missing, .. } => Test::Threshold { threshold, missing },
            OwnedTest::Known => Test::Known,
            OwnedTest::Subset { codes, n_left } => Test::Subset { left: &codes[..*n_left], right: &codes[*n_left..] },
            OwnedTest::Multiway { codes } => Test::Multiway { codes },
        };
        Split { feature: self.feature, test, gain: self.gain, price: self.price }
    }
}
