//! The condition of an arm, in SQL. One that comes out NULL counts as false.

use std::cell::OnceCell;

use super::dialect::{Dialect, identifier};
use super::prepared::{Prepared, Stage};
use crate::export::arms::When;
use crate::export::inputs::{Form, Input, inputs, slot};
use crate::{Error, Node, Result, Tree, Value};

/// DuckDB turns a longer `IN` into a join, which all rows then pass through, whatever their path.
const LONGEST_LIST: usize = 5;
/// A mask with more bits than this for each listed category is too long to replace the list.
const BITS_PER_CATEGORY: usize = 64;

struct SqlColumn {
    /// The column's quoted name.
    quoted: String,
    /// The cell in the type of the tests. It may be NaN.
    cell: String,
    /// The same, with NULL for every missing value.
    known: String,
    /// The literals that match each category.
    literals: Vec<String>,
    /// The literal and the category's code of each spelling, if the column is text.
    spellings: Vec<(String, u32)>,
    /// The helper column with each cell's position among the spellings, once a mask needs it.
    position: OnceCell<String>,
}

pub(super) struct Conditions {
    pub(super) dialect: Dialect,
    pub(super) has_times: bool,
    pub(super) prepared: Prepared,
    columns: Vec<SqlColumn>,
}

impl SqlColumn {
    fn new(input: &Input<'_>, dialect: Dialect, prepared: &Prepared) -> Result<Self> {
        let (name, categories) = (&input.feature.name, input.feature.categories());
        // With no table before it, SQLite would take the name of an absent column for a string.
        let quoted = identifier(name)?;
        let column = format!("source.{quoted}");
        let mut listed = Vec::new();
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
                    let literal = dialect.literal(&text.as_str().into())?;
                    literals[*code as usize].push(literal.clone());
                    listed.push((literal, *code));
                }
                let is_spelled =
                    |(code, value): (u32, &Value<'_>)| spellings.binary_search(&(value.to_string(), code)).is_ok();
                if !(0..).zip(categories).all(is_spelled) {
                    let problem = "it holds both 4 and \"4\", or a like pair, and one SQL type cannot tell them \
                                   apart; convert the column to text and fit again";
                    return Err(Error::column(name, problem));
                }
                (Some(dialect.text(&column)), literals.iter().map(|all| all.join(", ")).collect())
            }
        };
        let problem = "SQLite has no type for durations; convert the column to seconds and fit again";
        let mut cell = cell.ok_or_else(|| Error::column(name, problem))?;
        let mut known = if matches!(input.form, Form::Spelled(_)) { cell.clone() } else { dialect.without_nan(&cell) };
        if dialect == Dialect::DuckDb {
            known = prepared.add(Stage::Cells, "cell", &quoted, known);
            cell.clone_from(&known);
        }
        Ok(Self { quoted, cell, known, literals, spellings: listed, position: OnceCell::new() })
    }

    /// In DuckDB, 1 if the cell is one of `codes`, 0 if it is not, and NULL if it is missing.
    fn bit(&self, codes: &[u32], prepared: &Prepared) -> String {
        let position = self.position.get_or_init(|| {
            let column = format!("source.{}", self.quoted);
            let literals = self.spellings.iter().map(|(literal, _)| &**literal).collect::<Vec<_>>().join(", ");
            let (found, unseen) =
                (format!("enum_code(TRY_CAST({column}::text AS ENUM({literals})))"), self.spellings.len());
            let position = format!("CASE WHEN {column} IS NOT NULL THEN COALESCE({found}::int, {unseen}) END");
            prepared.add(Stage::Cells, "position", &self.quoted, position)
        });
        let bit = |(_, code): &(String, u32)| if codes.binary_search(code).is_ok() { '1' } else { '0' };
        format!("get_bit('{}0'::bit, {position})", self.spellings.iter().map(bit).collect::<String>())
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
        let prepared = Prepared::default();
        let columns = inputs.iter().map(|input| SqlColumn::new(input, dialect, &prepared)).collect::<Result<_>>()?;
        Ok(Self { dialect, has_times: inputs.iter().any(|input| input.time_scale().is_some()), prepared, columns })
    }

    /// Whether the column that `node` tests is missing.
    pub(super) fn missing(&self, node: Node<'_>) -> String {
        self.holds(node, &When::Never, true)
    }

    /// Whether the column that `node` tests meets `when`, or, if `or_missing`, is missing.
    pub(super) fn holds(&self, node: Node<'_>, when: &When, or_missing: bool) -> String {
        let column @ SqlColumn { cell, known, literals, spellings, .. } = &self.columns[slot(node)];
        let is_masked = |codes: &[u32]| {
            let fits = (1..=BITS_PER_CATEGORY * codes.len()).contains(&spellings.len());
            self.dialect == Dialect::DuckDb && codes.len() > LONGEST_LIST && fits
        };
        let list = |codes: &[u32]| codes.iter().map(|&code| &*literals[code as usize]).collect::<Vec<_>>().join(", ");
        let condition = match when {
            When::AtMost(threshold) => format!("{cell} <= {}", self.dialect.real(*threshold)),
            When::Above(threshold) => format!("{known} > {}", self.dialect.real(*threshold)),
            When::Among(codes) if is_masked(codes) => format!("{} = 1", column.bit(codes, &self.prepared)),
            When::Outside(codes) if is_masked(codes) => format!("{} = 0", column.bit(codes, &self.prepared)),
            When::Among(codes) => format!("{cell} IN ({})", list(codes)),
            When::Outside(codes) => format!("{known} NOT IN ({})", list(codes)),
            When::Always => return if or_missing { "TRUE".into() } else { format!("{known} IS NOT NULL") },
            When::Never => return if or_missing { format!("{known} IS NULL") } else { "FALSE".into() },
        };
        if or_missing { format!("{condition} OR {known} IS NULL") } else { condition }
    }
}
