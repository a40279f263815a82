//! Which columns of a table are features, and what the options say of each.

use hashbrown::{HashMap, HashSet};

use super::typing::{Levels, is_shift};
use crate::{Column, Error, Options, PerRow, Result, Table};

/// A feature's column, and what the caller has settled about it.
pub(crate) struct Selected<'t> {
    pub(crate) column: Column<'t>,
    /// Whether it is categories, whatever it holds.
    pub(crate) is_categorical: bool,
    pub(crate) levels: Option<Levels>,
    /// Whether some option names it, so that no rule may leave it out.
    pub(crate) is_wanted: bool,
}

/// The features in training order.
pub(crate) struct Selection<'t> {
    pub(crate) features: Vec<Selected<'t>>,
    /// Whether the target is one of the table's columns.
    pub(crate) holds_target: bool,
    /// Whether a column was dropped because the labels, which have its name, were made from it.
    pub(crate) dropped_namesake: bool,
}

/// Whether the two have one name and the same values.
fn is_same(column: &Column<'_>, other: &Column<'_>) -> bool {
    column.name() == other.name() && column.has_same_cells(other)
}

impl PerRow {
    /// The values for the rows of `table`. `option` is for the error.
    pub(crate) fn column<'t>(&'t self, table: &'t Table<'t>, option: &str) -> Result<&'t Column<'t>> {
        let column = match self {
            Self::Column(name) => table.column(name)?,
            Self::Values(values) => values,
        };
        if column.len() != table.n_rows() {
            let (n_values, n_rows) = (column.len(), table.n_rows());
            return Err(Error::Data(format!(
                "{option} has {n_values} values for {n_rows} rows; give one for each row"
            )));
        }
        column.check_usable().map(|()| column)
    }

    /// The position of the column of `table` that holds these values.
    fn position(&self, table: &Table<'_>) -> Option<usize> {
        table.columns().iter().position(|column| match self {
            Self::Column(name) => column.name() == name,
            Self::Values(values) => is_same(column, values),
        })
    }
}

pub(crate) fn select<'t>(table: &'t Table<'t>, target: &Column<'_>, options: &Options) -> Result<Selection<'t>> {
    let columns = table.columns();
    let ordered = options.ordered.as_ref().map(|ordered| ordered.iter().map(|(name, _)| name.clone()).collect());
    let is_named = [&options.features, &options.ignore, &options.categorical, &ordered].iter().any(|o| o.is_some());
    let by_name: HashMap<&str, usize> = columns.iter().map(Column::name).zip(0..).filter(|_| is_named).collect();
    let find = |names: &Option<Vec<String>>| {
        let find_one = |name: &String| by_name.get(name.as_str()).copied().ok_or_else(|| table.no_such_column(name));
        names.iter().flatten().map(find_one).collect::<Result<Vec<usize>>>()
    };
    let mut ignored: HashSet<usize> = find(&options.ignore)?.into_iter().collect();
    ignored.extend([&options.counts, &options.groups].into_iter().filter_map(|given| given.as_ref()?.position(table)));
    let categorical: HashSet<usize> = find(&options.categorical)?.into_iter().collect();
    find(&ordered)?;

    let namesake = columns.iter().position(|column| column.name() == target.name());
    let target_position = namesake.filter(|&position| is_same(&columns[position], target));
    let mut chosen = find(&options.features)?;
    let mut listed = HashSet::new();
    for &position in &chosen {
        if Some(position) == target_position {
            return Err(Error::column(
                target.name(),
                "it is the target, so it cannot be a feature; take it out of `features`",
            ));
        }
        if !listed.insert(position) {
            return Err(Error::column(columns[position].name(), "`features` names it twice; name it once"));
        }
    }
    if options.features.is_none() {
        chosen.extend((0..columns.len()).filter(|&position| Some(position) != target_position));
    } else if !table.is_named() {
        // An array is matched by position, so its features keep the array's order.
        chosen.sort_unstable();
    }
    chosen.retain(|position| !ignored.contains(position));

    let time = options.order_by.as_ref().and_then(|given| given.position(table));
    let is_wanted = |position| options.features.is_some() || categorical.contains(&position) || Some(position) == time;
    // The column that the labels were made from would give them away. A lone column is meant to be used.
    let leaks = |&position: &usize| {
        chosen.len() > 1 && chosen.contains(&position) && !is_wanted(position) && !is_shift(&columns[position], target)
    };
    let dropped = namesake.filter(leaks);
    let feature = |position: usize| {
        let (column, is_categorical) = (columns[position].clone(), categorical.contains(&position));
        let levels = if is_categorical { None } else { Levels::of(&column, options)? };
        Ok(Selected { is_wanted: is_wanted(position) || levels.is_some(), column, is_categorical, levels })
    };
    let features = chosen.iter().copied().filter(|&position| Some(position) != dropped).map(feature);
    Ok(Selection {
        features: features.collect::<Result<_>>()?,
        holds_target: target_position.is_some(),
        dropped_namesake: dropped.is_some(),
    })
}
