//! One tree compiled for scoring, and the kernels that walk many rows through it.

mod layout;
mod lockstep;
mod matrix;
#[cfg(target_arch = "x86_64")]
mod matrix_avx2;
mod matrix_layout;
mod partition;
mod reader;
mod walker;

pub(crate) use layout::{ESCAPE, LayoutCache, STOPPED, TreeView};
pub(crate) use partition::MAX_ROWS;
pub use walker::Kernel;
pub(crate) use walker::{Walker, Workspace};
