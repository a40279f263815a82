//! Helper columns: what several tests share is worked out once, and named.
//!
//! DuckDB spends more time on planning a long expression than on running it over 100,000 rows, so
//! there every tested column has one. The other engines get them only for cells that take steps to read.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Dialect;

/// The stage that comes after those of all cells.
pub(super) const LAST_STAGE: usize = usize::MAX;

pub(super) struct Prepared {
    dialect: Dialect,
    /// The name and the expression of each helper column, by stage. A stage reads the ones before it.
    stages: RefCell<BTreeMap<usize, Vec<(String, String)>>>,
}

impl Prepared {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self { dialect, stages: RefCell::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.stages.borrow().is_empty()
    }

    /// Adds a column, and returns its name. `subject` is a quoted name, and new for its `kind`.
    pub(super) fn add(&self, stage: usize, kind: &str, subject: &str, expression: String) -> String {
        let name = format!("\"id3rs {kind}:{}", &subject[1..]);
        self.stages.borrow_mut().entry(stage).or_default().push((name.clone(), expression));
        name
    }

    /// The columns of each stage, as a `SELECT` lists them.
    fn lists(&self) -> Vec<String> {
        let list = |columns: &Vec<(String, String)>| {
            columns.iter().map(|(name, value)| format!("\n  {value} AS {name}")).collect::<Vec<_>>().join(",")
        };
        self.stages.borrow().values().map(list).collect()
    }

    /// A result's expression with the helper columns in reach. SQLite can neither hide a column nor
    /// join each row to a subquery, so there each result has its own. `OFFSET` has them worked out once.
    pub(super) fn around(&self, result: String) -> String {
        if self.dialect != Dialect::Sqlite || self.is_empty() {
            return result;
        }
        let (mut tables, mut last) = (Vec::new(), String::new());
        for (stage, list) in self.lists().into_iter().enumerate() {
            let earlier = if stage == 0 { String::new() } else { format!(", * FROM {last}") };
            last = format!("\"id3rs {stage}\"");
            tables.push(format!("{last} AS (SELECT{list}{earlier} LIMIT 1 OFFSET 0)"));
        }
        format!("(WITH {}\n  SELECT {result} FROM {last})", tables.join(",\n  "))
    }

    /// What follows `FROM`.
    pub(super) fn source(&self, table: &str) -> String {
        let mut source = format!("{table} AS source");
        for (stage, list) in self.lists().into_iter().enumerate() {
            match self.dialect {
                Dialect::DuckDb => source = format!("(SELECT{list},\n  *\nFROM {source}) AS source"),
                Dialect::Postgres => source += &format!(",\nLATERAL (SELECT{list} OFFSET 0) AS \"id3rs {stage}\""),
                Dialect::Sqlite => {}
            }
        }
        source
    }

    /// All columns of the table itself.
    pub(super) fn star(&self) -> String {
        if self.dialect != Dialect::DuckDb || self.is_empty() {
            return "source.*".into();
        }
        let stages = self.stages.borrow();
        let helpers: Vec<&str> = stages.values().flatten().map(|(name, _)| name.as_str()).collect();
        format!("source.* EXCLUDE ({})", helpers.join(", "))
    }
}
