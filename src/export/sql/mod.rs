//! A tree as one `SELECT`.
//!
//! Each result column is a `CASE` that follows a row to where it stops. It gives NULL for a row
//! that is blended on the way, and only such rows go on to the longer sums of `blend`.

mod blend;
mod case;
mod conditions;
mod dialect;
mod prepared;

use self::blend::Blend;
use self::conditions::Conditions;
pub use self::dialect::Dialect;
use self::dialect::identifier;
use super::CELLS_PER_NODE;
use super::arms::blends;
use super::labels::Labels;
use crate::{Error, Job, Node, Result, Tree};

/// Engines take minutes to plan a query long before it reaches this size.
const MAX_BYTES: usize = 1 << 28;

/// How [`Tree::to_sql`] writes its query.
#[derive(Clone, Debug, Default)]
pub struct SqlOptions {
    dialect: Dialect,
    schema: Option<String>,
    probabilities: bool,
}

impl SqlOptions {
    /// A query for `dialect` that adds only the column `prediction`.
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    /// Sets the schema that holds the table.
    #[must_use]
    pub fn schema(mut self, schema: Option<&str>) -> Self {
        self.schema = schema.map(Into::into);
        self
    }

    /// Sets whether to add a column `probability_<label>` for each class.
    #[must_use]
    pub fn probabilities(mut self, probabilities: bool) -> Self {
        self.probabilities = probabilities;
        self
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        let remedy = "set max_leaves, leave out the probabilities, or use to_code";
        return Err(Error::Data(format!("the query would be longer than {MAX_BYTES} bytes; {remedy}")));
    }
    Ok(())
}

impl Tree {
    /// A `SELECT` of the columns of `table` and `prediction`. NULL and NaN are both missing.
    pub fn to_sql(&self, table: &str, options: &SqlOptions) -> Result<String> {
        self.to_sql_with(table, options, &Job::new())
    }

    /// As [`Tree::to_sql`], under a job's control.
    pub fn to_sql_with(&self, table: &str, options: &SqlOptions, job: &Job<'_>) -> Result<String> {
        job.run(self.n_nodes() * CELLS_PER_NODE, || self.query(table, options, job))
    }

    fn query(&self, table: &str, options: &SqlOptions, job: &Job<'_>) -> Result<String> {
        if options.probabilities && self.classes().is_none() {
            return Err(Error::Options("a regression tree has no probabilities; leave that option out".into()));
        }
        let dialect = options.dialect;
        let conditions = Conditions::new(self, dialect)?;
        let blend = self.nodes().any(blends).then(|| Blend::new(self, &conditions, job)).transpose()?;
        let column = |name: &str, at_stop: &dyn Fn(Node<'_>) -> String, blended: Option<String>| -> Result<String> {
            let (case, name) = (case::write(self, &conditions, at_stop, job)?, identifier(name)?);
            Ok(match blended {
                Some(blended) => format!(",\n  COALESCE({case},\n  {blended}) AS {name}"),
                None => format!(",\n  {case} AS {name}"),
            })
        };
        let output = |name: &str, output: usize| {
            column(name, &|node| dialect.real(node.output()[output]), blend.as_ref().map(|blend| blend.sum(output)))
        };
        let mut results = String::new();
        if let Some(classes) = self.classes() {
            let labels =
                Labels::new(classes).values().iter().map(|l| dialect.literal(l)).collect::<Result<Vec<_>>>()?;
            let blended = blend.as_ref().map(|blend| blend.label(&labels)).transpose()?;
            results += &column("prediction", &|node| labels[node.class()].clone(), blended)?;
            for (class, label) in classes.iter().enumerate().filter(|_| options.probabilities) {
                results += &output(&format!("probability_{label}"), class)?;
                check_size(results.len())?;
            }
        } else {
            results += &output("prediction", 0)?;
        }
        let path = options.schema.as_deref().into_iter().chain([table]).map(identifier).collect::<Result<Vec<_>>>()?;
        Ok(conditions.prepared.select(&results, &path.join(".")))
    }
}
