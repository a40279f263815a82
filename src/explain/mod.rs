//! Rules, reasons, importances and pictures. These read a finished model, and nothing else.
//!
//! ```
//! use id3rs::explain::Drawing;
//! use id3rs::{Algorithm, Column, Job, Options, Table};
//!
//! let table = Table::new([
//!     Column::numbers("wind", &[2.0, 4.0, 6.0, 8.0]),
//!     Column::values("sail", ["no", "yes", "yes", "no"]),
//! ])?;
//! let tree = id3rs::fit(&table, "sail", &Options::new(Algorithm::Cart))?;
//! assert_eq!(tree.rules(&Job::new())?[1].premise(), "3 < wind <= 7");
//! assert_eq!(tree.importances(), [1.0]);
//! assert_eq!(tree.shap_values(&table)?[2..4], [-0.5, 0.5]);
//!
//! let highlight = Some(tree.explain(&[("wind", 5.0.into())])?);
//! assert!(tree.draw(Drawing { highlight, ..Drawing::default() }).to_svg().starts_with("<svg"));
//! # Ok::<(), id3rs::Error>(())
//! ```

mod condition;
mod explanation;
mod importance;
mod picture;
mod rules;
mod shap;

pub use condition::{Allowed, Condition};
pub use explanation::{Explanation, Step};
pub use picture::{Drawing, Format, Picture};
pub use rules::Rule;

use crate::Node;

/// The weight of each class at `node`, with class weights taken out again.
fn unweighted_counts(node: Node<'_>) -> Vec<f64> {
    let mut counts = node.counts();
    let factors = &node.model().training().class_weights;
    counts.iter_mut().zip(factors).filter(|(_, factor)| **factor > 0.0).for_each(|(count, factor)| *count /= factor);
    counts
}
