//! What may be wrong with a file that can be read: ambiguous columns, a row of totals, a guessed encoding.

use hashbrown::HashSet;

use super::{Field, Reader};
use crate::read::grid::Grid;
use crate::read::{Role, at_line, quoted};
use crate::table::text::spelling::trim;
use crate::{Error, Model, Result};

impl Reader {
    /// Reads ambiguous columns all the same, but for those `needed`, such as the target. A tree that
    /// is grown on them must then pass [`Reader::check_ambiguities`].
    pub fn allow_ambiguities(&mut self, needed: &[String]) {
        self.fields.iter_mut().for_each(|field| field.may_be_ambiguous = !needed.contains(&field.name));
    }

    /// Whether some column was read although it is ambiguous.
    pub fn has_ambiguities(&self) -> bool {
        self.fields.iter().any(|field| field.ambiguity.is_some())
    }

    /// Fails if `model` tests an ambiguous column, or tests nothing, which a wrong reading may have caused.
    /// Otherwise returns a warning for each such column.
    pub fn check_ambiguities(&self, model: &Model) -> Result<Vec<String>> {
        let tested: HashSet<&String> = model.used_features().iter().map(|&used| &model.features()[used].name).collect();
        let mut warnings = Vec::new();
        for Field { name, ambiguity, .. } in &self.fields {
            let Some(problem) = ambiguity else { continue };
            if tested.is_empty() || tested.contains(name) {
                return Err(Error::column(name, problem));
            }
            warnings.push(format!("column {name:?}, which the tree does not test, {problem}"));
        }
        Ok(warnings)
    }

    /// Fails if the last row that was read holds totals.
    pub(super) fn check_last_row(&self) -> Result<()> {
        let Some((line, column, word)) = self.tail.label() else { return Ok(()) };
        let Field { role, declared, .. } = &self.fields[column];
        let is_totals = match role {
            _ if declared.role == Role::Categorical => false,
            Role::Categorical if !self.is_scoring => false,
            Role::Known(categories) if categories.iter().any(|known| trim(&known.to_string()) == word) => false,
            Role::Inferred => true,
            _ => self.tail.sums_up(self.fields.len()),
        };
        if !is_totals {
            return Ok(());
        }
        let remedy = if self.is_scoring { "move it up" } else { "name the column in categorical=" };
        Err(at_line(line, format!("the last row looks like totals; delete it, or {remedy} if it is data")))
    }

    /// Warns of a guessed encoding, at the first name or cell that depends on it.
    pub(super) fn show_guess(&mut self, grids: &[Grid]) {
        let name = self.fields.iter().find(|field| !field.name.is_ascii()).filter(|_| self.options.names.is_none());
        let mut rows = grids.iter().flat_map(|grid| grid.rows.iter().map(move |&row| (grid, row)));
        let cell = name.map(|field| format!("a column is called {}", quoted(&field.name))).or_else(|| {
            rows.find_map(|(grid, row)| {
                let cell = grid.cells(row).find(|cell| !cell.is_ascii())?;
                // A long cell is cut short, so it is shown from near the place that matters.
                let start = cell.bytes().take_while(u8::is_ascii).count().saturating_sub(40);
                Some(format!("line {} has {}", row.line, quoted(&cell[start..])))
            })
        });
        if let Some(cell) = cell {
            self.has_shown_guess = true;
            let guess = self.rows.text.encoding();
            self.warnings.push(format!(
                "the text is not UTF-8, and its encoding was guessed to be {guess}, by which {cell}; \
                 pass encoding=\"{guess}\" if that is right, or else the right one"
            ));
        }
    }
}
