//! Ways to rule out columns of a small node before any is counted. None changes a result.

mod lanes;
mod narrow;
mod screen;
mod tiny_node;

pub(crate) use self::narrow::Shortcuts;
pub(crate) use self::screen::Screen;
