//! The condition of an arm, in SQL. One that comes out NULL counts as false.

use super::dialect::{Dialect, identifier};
use crate::export::arms::When;
use crate::export::inputs::{Form, Input, inputs, slot};
use crate::{Error, Node, Result, Tree, Value};

struct SqlColumn {
    /// The cell in the type of the tests. It may be NaN.
    cell: String,
    /// The same, with NULL for every missing value.
    known: String,
    /// The literals that match each category.
    literals: Vec<String>,
}

pub(super) struct Conditions {
    pub(super) dialect: Dialect,
    pub(super) has_times: bool,
    columns: Vec<SqlColumn>,
}

impl SqlColumn {
    fn new(input: &Input<'_>, dialect: Dialect) -> Result<Self> {
        let (name, categories) = (&input.feature.name, input.feature.categories());
        // With no table before it, SQLite would take the name of an absent column for a string.
        let column = format!("source.{}", identifier(name)?);
        let (cell, literals) = match &input.form {
            Form::Ordered(scale) => (dialect.position(&column, *scale), Vec::new()),
            Form::Numbered(scale, numbers) => {
                let is_flag = matches!(categories.first(), Some(Value::Bool(_)));
                let cell = if is_flag { dialect.flag(&column) } else { dialect.position(&column, *scale) };
                (cell, numbers.iter().map(|&number| dialect.real(number)).collect())
            }
            Form::Spelled(spellings) => {
                let mut literals = vec![Vec::new(); categories.len()];
                for (text, code) in spellings {
                    literals[*code as usize].push(dialect.literal(&text.as_str().into())?);
                }
                let is_spelled =
                    |(code, value): (u32, &Value<'_>)| spellings.binary_search(&(value.to_string(), code)).is_ok();
                if !(0..).zip(categories).all(is_spelled) {
                    let problem = "it holds both 4 and \"4\", or a like pair, and one SQL type cannot tell them \
                                   apart; convert the column to text and fit again";
                    return Err(Error::column(name, problem));
                }
                let (cell, literals) = (dialect.text(&column), literals.iter().map(|all| all.join(", ")).collect());
                return Ok(Self { known: cell.clone(), cell, literals });
            }
        };
        let problem = "SQLite has no type for durations; convert the column to seconds and fit again";
        let cell = cell.ok_or_else(|| Error::column(name, problem))?;
        Ok(Self { known: dialect.without_nan(&cell), cell, literals })
    }
}

impl Conditions {
    pub(super) fn new(tree: &Tree, dialect: Dialect) -> Result<Self> {
        let inputs = inputs(tree)?;
        let mut names = hashbrown::HashSet::new();
        let mut tested = inputs.iter().map(|input| &input.feature.name);
        if let Some(name) = tested.find(|name| dialect != Dialect::Postgres && !names.insert(name.to_ascii_lowercase()))
        {
            let problem = "another column differs from it only in case, which this database ignores; rename one";
            return Err(Error::column(name, problem));
        }
        let columns = inputs.iter().map(|input| SqlColumn::new(input, dialect)).collect::<Result<_>>()?;
        Ok(Self { dialect, has_times: inputs.iter().any(|input| input.time_scale().is_some()), columns })
    }

    /// Whether the column that `node` tests is missing.
    pub(super) fn missing(&self, node: Node<'_>) -> String {
        self.holds(node, &When::Never, true)
    }

    /// Whether the column that `node` tests meets `when`, or, if `or_missing`, is missing.
    pub(super) fn holds(&self, node: Node<'_>, when: &When, or_missing: bool) -> String {
        let SqlColumn { cell, known, literals } = &self.columns[slot(node)];
        let list = |codes: &[u32]| codes.iter().map(|&code| &*literals[code as usize]).collect::<Vec<_>>().join(", ");
        let condition = match when {
            When::AtMost(threshold) => format!("{cell} <= {}", self.dialect.real(*threshold)),
            When::Above(threshold) => format!("{known} > {}", self.dialect.real(*threshold)),
            When::Among(codes) => format!("{cell} IN ({})", list(codes)),
            When::Outside(codes) => format!("{known} NOT IN ({})", list(codes)),
            When::Always => return if or_missing { "TRUE".into() } else { format!("{known} IS NOT NULL") },
            When::Never => return if or_missing { format!("{known} IS NULL") } else { "FALSE".into() },
        };
        if or_missing { format!("{condition} OR {known} IS NULL") } else { condition }
    }
}
