//! The condition of an arm, in SQL. One that comes out NULL counts as false.

use std::cell::OnceCell;

use super::cells::Steps;
use super::dialect::{Dialect, real_readings};
use super::prepared::Prepared;
use crate::export::arms::When;
use crate::export::inputs::{Form, Input, slot};
use crate::{Error, Node, Result};

/// DuckDB turns a longer `IN` into a join, which all rows then pass through, whatever their path.
const LONGEST_LIST: usize = 5;
/// A mask with more bits than this for each listed category is too long to replace the list.
const BITS_PER_CATEGORY: usize = 64;

struct SqlColumn {
    /// The column's quoted name.
    quoted: String,
    /// The stage of helper columns that can read the cell.
    stage: usize,
    is_number: bool,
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
    pub(super) prepared: Prepared,
    columns: Vec<SqlColumn>,
}

impl SqlColumn {
    fn new(input: &Input<'_>, slot: usize, dialect: Dialect, prepared: &Prepared) -> Result<Self> {
        let (mut steps, categories) = (Steps::new(input, slot, dialect, prepared)?, input.feature.categories());
        // A cast to a double would round a larger integer onto its neighbour.
        let exact = input.has_long_integers().then(|| input.spellings()).transpose()?.map(Form::Spelled);
        let (form, mut listed) = (exact.as_ref().unwrap_or(&input.form), Vec::new());
        let (mut cell, literals) = match form {
            Form::Ordered(scale) => (steps.position(*scale)?, Vec::new()),
            Form::Numbered(scale, numbers) => {
                (steps.position(*scale)?, numbers.iter().map(|&number| dialect.real(number)).collect())
            }
            Form::Spelled(spellings) => {
                let mut literals = vec![Vec::new(); categories.len()];
                for (text, code) in spellings {
                    let literal = dialect.text_literal(text)?;
                    literals[*code as usize].push(literal.clone());
                    listed.push((literal, *code));
                }
                if !(0..).zip(categories).all(|(code, value)| input.code_of(&value.to_string()) == Some(code)) {
                    let problem = "it holds both 4 and \"4\", or a like pair, and one SQL type cannot tell them \
                                   apart; convert the column to text and fit again";
                    return Err(Error::column(&input.feature.name, problem));
                }
                (steps.category(spellings)?, literals.iter().map(|all| all.join(", ")).collect())
            }
        };
        let mut known = if matches!(form, Form::Spelled(_)) { cell.clone() } else { dialect.without_nan(&cell) };
        let Steps { quoted, stage, .. } = steps;
        if dialect == Dialect::DuckDb {
            known = prepared.add(stage, "cell", &quoted, known);
            cell.clone_from(&known);
        }
        let is_number = input.time_scale().is_none();
        Ok(Self {
            quoted,
            stage: stage + 1,
            is_number,
            cell,
            known,
            literals,
            spellings: listed,
            position: OnceCell::new(),
        })
    }

    /// In DuckDB, 1 if the cell is one of `codes`, 0 if it is not, and NULL if it is missing.
    fn bit(&self, codes: &[u32], prepared: &Prepared) -> String {
        let position = self.position.get_or_init(|| {
            let (cell, unseen) = (&self.cell, self.spellings.len());
            let literals = self.spellings.iter().map(|(literal, _)| &**literal).collect::<Vec<_>>().join(", ");
            let found = format!("enum_code(TRY_CAST({cell} AS ENUM({literals})))");
            let position = format!("CASE WHEN {cell} IS NOT NULL THEN COALESCE({found}::int, {unseen}) END");
            prepared.add(self.stage, "position", &self.quoted, position)
        });
        let bit = |(_, code): &(String, u32)| if codes.binary_search(code).is_ok() { '1' } else { '0' };
        format!("get_bit('{}0'::bit, {position})", self.spellings.iter().map(bit).collect::<String>())
    }

    /// `cell operator threshold`. PostgreSQL's clients see the `real` 0.1 as 0.1, but a cast widens it to
    /// 0.10000000149. Where that would cross the threshold, that one value is read by its digits. A
    /// threshold that is itself a widened value came from true 32-bit floats, and needs the cast.
    fn compare(&self, cell: &str, operator: &str, threshold: f64, dialect: Dialect) -> String {
        let bound = dialect.bound(threshold);
        if dialect == Dialect::Postgres && self.is_number {
            let (seen, widened) = real_readings(threshold);
            if widened != threshold && (seen <= threshold) != (widened <= threshold) {
                let (widened, digits) = (dialect.bound(widened), format!("source.{}::text::float8", self.quoted));
                return format!("CASE {cell} WHEN {widened} THEN {digits} ELSE {cell} END {operator} {bound}");
            }
        }
        format!("{cell} {operator} {bound}")
    }
}

impl Conditions {
    pub(super) fn new(inputs: &[Input<'_>], dialect: Dialect) -> Result<Self> {
        let prepared = Prepared::new(dialect);
        let columns = inputs.iter().enumerate().map(|(slot, input)| SqlColumn::new(input, slot, dialect, &prepared));
        Ok(Self { dialect, columns: columns.collect::<Result<_>>()?, prepared })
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
            When::AtMost(threshold) => column.compare(cell, "<=", *threshold, self.dialect),
            When::Above(threshold) => column.compare(known, ">", *threshold, self.dialect),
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
