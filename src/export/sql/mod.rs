//! A tree as one `SELECT`.
//!
//! Each result column is a `CASE` that follows a row to where it stops. It gives NULL for a row
//! that is blended on the way, and only such rows go on to the longer sums of `blend`.

mod blend;
mod case;
mod cells;
mod conditions;
mod dialect;
mod names;
mod prepared;
mod times;

use self::blend::Blend;
use self::conditions::Conditions;
pub use self::dialect::Dialect;
use self::dialect::{check_size, identifier};
use super::arms::blends;
use super::inputs::inputs;
use super::labels::Labels;
use crate::model::Trees;
use crate::tree::TargetKind;
use crate::{Error, Job, Model, Node, Result};

/// How [`Model::to_sql`] writes its query.
#[derive(Clone, Debug, Default)]
pub struct SqlOptions {
    dialect: Dialect,
    schema: Option<String>,
    probabilities: bool,
    keep: Option<Vec<String>>,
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

    /// Sets the table's columns that are passed on. By default all are, and in DuckDB the results
    /// replace any that have their names.
    #[must_use]
    pub fn keep(mut self, keep: Option<Vec<String>>) -> Self {
        self.keep = keep;
        self
    }
}

pub(super) fn query(model: &Model, table: &str, options: &SqlOptions, job: &Job<'_>) -> Result<String> {
    if options.probabilities && !matches!(model.target(), TargetKind::Classes(_)) {
        return Err(Error::Options("a regression tree has no probabilities; leave that option out".into()));
    }
    let (dialect, inputs) = (options.dialect, inputs(model)?);
    let tested: Vec<_> = inputs.iter().map(|input| &input.feature.name).collect();
    let mut added = vec!["prediction".to_string()];
    let classes = model.classes().filter(|_| options.probabilities).unwrap_or_default();
    added.extend(classes.iter().map(|label| format!("probability_{label}")));
    names::check_distinct(tested.iter().copied(), dialect, "rename one")?;
    names::check_distinct(added.iter(), dialect, "rename one of the two labels, or leave out the probabilities")?;

    let conditions = Conditions::new(&inputs, dialect)?;
    let results = results(model, &conditions, &added, job)?;
    let mut columns = names::passed_on(options.keep.as_deref(), &tested, &added, dialect, &conditions.prepared)?;
    columns.extend(results);
    let path = options.schema.as_deref().into_iter().chain([table]).map(identifier).collect::<Result<Vec<_>>>()?;
    Ok(format!("SELECT {}\nFROM {}", columns.join(",\n  "), conditions.prepared.source(&path.join("."))))
}

/// The result columns with these names: the prediction, then any probabilities.
fn results(model: &Model, conditions: &Conditions, names: &[String], job: &Job<'_>) -> Result<Vec<String>> {
    let Trees::Single(tree) = &model.trees;
    let root = Node::root(model, tree);
    let dialect = conditions.dialect;
    let blend = root.whole_tree().any(blends).then(|| Blend::new(root, conditions, job)).transpose()?;
    let column = |name: &str, at_stop: &dyn Fn(Node<'_>) -> String, blended: Option<String>| -> Result<String> {
        let case = case::write(root, conditions, at_stop, job)?;
        let result = match blended {
            Some(blended) => format!("COALESCE({case},\n  {blended})"),
            None => case,
        };
        Ok(format!("{} AS {}", conditions.prepared.around(result), identifier(name)?))
    };
    let output = |name: &str, output: usize| {
        column(name, &|node| dialect.real(node.output()[output]), blend.as_ref().map(|blend| blend.sum(output)))
    };
    let classes = match model.target() {
        TargetKind::Classes(classes) => classes.values(),
        TargetKind::Number => return Ok(vec![output(&names[0], 0)?]),
    };
    let labels = Labels::new(classes).values().iter().map(|l| dialect.literal(l)).collect::<Result<Vec<_>>>()?;
    let blended = blend.as_ref().map(|blend| blend.label(&labels)).transpose()?;
    let mut results = vec![column(&names[0], &|node| labels[node.class()].clone(), blended)?];
    let mut bytes = results[0].len();
    for (class, name) in names[1..].iter().enumerate() {
        results.push(output(name, class)?);
        bytes += results[class + 1].len();
        check_size(bytes)?;
    }
    Ok(results)
}
