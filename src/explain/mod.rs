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
mod picture;
mod rules;
mod shap;

pub use condition::{Allowed, Condition};
pub use explanation::{Explanation, Step};
pub use picture::{Drawing, Format, Picture};
pub use rules::Rule;

use crate::model::Trees;
use crate::score::named_value;
use crate::{Job, Model, Node, Result, Table, Tree, Unseen, Value};

impl Model {
    /// For each of [`Model::features`], its share of the fall in impurity over all tests. The
    /// shares add up to 1, unless nothing was gained, when all are 0.
    pub fn importances(&self) -> Vec<f64> {
        let Trees::Single(tree) = &self.trees;
        let root = Node::root(self, tree);
        let (mut gains, all_weight) = (vec![0.0; self.features().len()], root.weight());
        for node in root.whole_tree() {
            if let Some((feature, gain)) = node.feature_index().zip(node.gain()) {
                gains[feature] += gain.max(0.0) * (node.weight() / all_weight);
            }
        }
        let total: f64 = gains.iter().sum();
        gains.into_iter().map(|gain| if total > 0.0 { gain / total } else { 0.0 }).collect()
    }

    /// The output when nothing is known of a row. A row's SHAP values add up from this to its output.
    pub fn shap_base_values(&self) -> Vec<f64> {
        shap::base_values(self)
    }

    /// SHAP values as rows by [`Model::features`] by [`Model::n_outputs`], on all cores.
    pub fn shap_values(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        let mut out = vec![0.0; table.n_rows() * self.features().len() * self.n_outputs()];
        self.shap_values_into(table, &mut out, &Job::new())?;
        Ok(out)
    }

    /// As [`Model::shap_values`], into a buffer. Every cell of a tested column bears on the values,
    /// so all are read and judged, not only those on a row's path.
    pub fn shap_values_into(&self, table: &Table<'_>, out: &mut [f64], job: &Job<'_>) -> Result<Unseen> {
        shap::values_into(self, table, out, job)
    }
}

impl Tree {
    /// One rule for each leaf, in the order in which the tree prints them.
    pub fn rules(&self, job: &Job<'_>) -> Result<Vec<Rule>> {
        rules::rules(self, job)
    }

    /// Explains one row, given as names and cells.
    pub fn explain(&self, row: &[(&str, Value<'_>)]) -> Result<Explanation> {
        self.explain_with(|feature| Ok(named_value(row, &self.features()[feature].name)?.clone().into_owned()))
    }

    /// Explains one row. `value` supplies its value in a feature, by position, when a node tests it.
    pub fn explain_with<E: From<crate::Error>>(
        &self,
        value: impl FnMut(usize) -> Result<Value<'static>, E>,
    ) -> Result<Explanation, E> {
        explanation::explain(self, value)
    }

    /// A picture of the tree.
    pub fn draw(&self, drawing: Drawing) -> Picture<'_> {
        Picture { tree: self, drawing }
    }
}
