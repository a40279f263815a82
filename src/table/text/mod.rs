//! What a cell's text means: the numbers and times that it spells, and the cleaning that it needs.

mod cleaning;
pub(crate) mod numbers;
pub(crate) mod spelling;
pub(crate) mod times;

pub use cleaning::Cleaning;
pub(crate) use cleaning::{MAX_GROWTH, TextRules};
pub use times::DateOrder;
