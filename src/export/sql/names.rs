//! The columns that a query gives, and the names that an engine would confuse.

use hashbrown::HashMap;

use super::dialect::{Dialect, identifier};
use super::prepared::Prepared;
use crate::{Error, Result};

/// PostgreSQL cuts longer names short.
const POSTGRES_NAME_BYTES: usize = 63;

/// What the engine takes a name for.
fn key(name: &str, dialect: Dialect) -> String {
    match dialect {
        Dialect::Postgres => name[..name.floor_char_boundary(POSTGRES_NAME_BYTES)].into(),
        Dialect::DuckDb | Dialect::Sqlite => name.to_ascii_lowercase(),
    }
}

/// Fails if the engine would take two of `names` for one.
pub(super) fn check_distinct<'n>(
    names: impl Iterator<Item = &'n String>,
    dialect: Dialect,
    remedy: &str,
) -> Result<()> {
    let mut seen = HashMap::new();
    for name in names {
        let Some(other) = seen.insert(key(name, dialect), name) else { continue };
        let problem = match dialect {
            _ if other == name => "the query would have two columns of this name".into(),
            Dialect::Postgres => {
                format!("PostgreSQL keeps {POSTGRES_NAME_BYTES} bytes of a name, which it shares with {other:?}")
            }
            _ => format!("it differs from {other:?} only in case, which this database ignores"),
        };
        return Err(Error::column(name, format!("{problem}; {remedy}")));
    }
    Ok(())
}

/// The table's columns that a query passes on: those in `keep`, or else all. The results are named `added`.
pub(super) fn passed_on(
    keep: Option<&[String]>,
    tested: &[&String],
    added: &[String],
    dialect: Dialect,
    prepared: &Prepared,
) -> Result<Vec<String>> {
    if let Some(keep) = keep {
        check_distinct(added.iter().chain(keep), dialect, "take it out of keep=")?;
        return keep.iter().map(|name| Ok(format!("source.{}", identifier(name)?))).collect();
    }
    if dialect != Dialect::DuckDb {
        check_distinct(added.iter().chain(tested.iter().copied()), dialect, "name the columns to pass on in keep=")?;
        return Ok(vec![prepared.star()]);
    }
    // Old results are left out, whether or not the table has any.
    let escaped = |c: char| if c.is_ascii_punctuation() && c != '_' { format!("\\{c}") } else { c.into() };
    let patterns: Vec<String> = added.iter().map(|name| name.chars().map(escaped).collect()).collect();
    let pattern = dialect.text_literal(&format!("(?i){}", patterns.join("|")))?;
    Ok(vec![format!("{} NOT SIMILAR TO {pattern}", prepared.star())])
}
