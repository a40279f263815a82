//! Growth level by level, for rows that lie in many places.
//!
//! Each part of the rows answers a [`LevelRequest`] with [`LevelCounts`]; these merge; and [`Levels`] has the
//! grower's own search choose the splits from the sum. An answer is a pure function of the part
//! and the request, so a part that is counted again gives the same answer, not a doubled one.

mod counts;
mod growing;
mod request;

pub(crate) use self::counts::LevelCounts;
pub(crate) use self::growing::Levels;
pub(crate) use self::request::LevelRequest;
