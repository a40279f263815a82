//! Ordered categories. Two-way splits see each one's rank as a number, and the finished tree
//! turns those thresholds into subsets.

use serde::{Deserialize, Serialize};

use crate::table::Declared;
use crate::tree::{Categories, Feature, Kind};
use crate::{Column, Error, Options, Result, Value};

/// The declared levels of a column, lowest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Levels(Vec<Value<'static>>);

impl Levels {
    /// The levels that `options` give to the column, or else those of its type.
    pub(crate) fn of(column: &Column<'_>, options: &Options) -> Result<Option<Self>> {
        let given = options.ordered.iter().flatten().find(|(name, _)| name == column.name());
        let levels: Vec<Value<'static>> = match given {
            Some((_, levels)) => levels.iter().cloned().map(Value::canonical).collect(),
            None if column.declared() == Declared::Order => column.dictionary(),
            None => return Ok(None),
        };
        let mut seen = hashbrown::HashSet::new();
        if let Some(level) = levels.iter().find(|level| level.is_missing() || !seen.insert(*level)) {
            let problem =
                format!("its order has {} twice, or as a missing value; list each level once", level.quoted());
            return Err(Error::column(column.name(), problem));
        }
        drop(seen);
        Ok(Some(Self(levels)))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// A feature whose categories are these levels.
    pub(crate) fn feature(&self, name: &str) -> Feature {
        let mut sorted = self.0.clone();
        sorted.sort_unstable();
        let order = self.0.iter().map(|level| sorted.partition_point(|other| other < level) as u32).collect();
        Feature { order, ..Feature::new(name, Kind::Categorical(Categories::new(sorted))) }
    }

    /// For each of `values`, its rank among the levels if `as_ranks`, and otherwise its code.
    pub(crate) fn place(&self, name: &str, values: &[Value<'_>], as_ranks: bool) -> Result<Vec<u32>> {
        let feature = self.feature(name);
        let ranks = feature.ranks();
        let place = |value: &Value<'_>| match feature.cell(value, 0)? {
            crate::Cell::Category(code) => Ok(if as_ranks { ranks[code as usize] } else { code }),
            _ => Err(Error::column(name, format!("its order lacks the value {}; add it to ordered=", value.quoted()))),
        };
        values.iter().map(place).collect()
    }
}
