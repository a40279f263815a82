//! Helper columns for DuckDB, which spends more time on planning a long expression than on
//! running it over 100,000 rows. What tests share is worked out once, in a subquery, and named.

use std::cell::RefCell;

/// The subquery that holds a helper column. Each reads the columns of the one before.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    Cells,
    Shares,
}

/// For each stage, the name and the expression of each helper column.
#[derive(Default)]
pub(super) struct Prepared(RefCell<[Vec<(String, String)>; 2]>);

impl Prepared {
    /// Adds a column, and returns its name. `subject` is a quoted name, and new for its `kind`.
    pub(super) fn add(&self, stage: Stage, kind: &str, subject: &str, expression: String) -> String {
        let name = format!("\"id3rs {kind}:{}", &subject[1..]);
        self.0.borrow_mut()[stage as usize].push((name.clone(), expression));
        name
    }

    /// A `SELECT` of the columns of `table`, and then of `results`, which each start with a comma.
    pub(super) fn select(&self, results: &str, table: &str) -> String {
        let stages = self.0.borrow();
        let mut source = format!("{table} AS source");
        for columns in stages.iter().filter(|columns| !columns.is_empty()) {
            let columns: String = columns.iter().flat_map(|(name, value)| ["\n  ", value, " AS ", name, ","]).collect();
            source = format!("(SELECT{columns}\n  *\nFROM {source}) AS source");
        }
        let helpers: Vec<&str> = stages.iter().flatten().map(|(name, _)| name.as_str()).collect();
        let hiding = if helpers.is_empty() { String::new() } else { format!(" EXCLUDE ({})", helpers.join(", ")) };
        format!("SELECT source.*{hiding}{results}\nFROM {source}")
    }
}
