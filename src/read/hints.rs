//! What a file itself says about a column.

use super::Role;
use super::date_pattern::DatePattern;
use crate::Scale;

#[derive(Clone, Default)]
pub(super) struct Hints {
    pub(super) role: Role,
    /// Whether the categories are listed, so that two spellings of one word are meant.
    pub(super) is_listed: bool,
    /// Whether cells that spell numbers are stored as text, so that 1.10 and 1.1 are two values.
    pub(super) is_text: bool,
    /// Whether the column is no feature, unless it is asked for by name.
    pub(super) is_aside: bool,
    pub(super) pattern: Option<DatePattern>,
}

impl Hints {
    pub(super) fn numbers() -> Self {
        Self { role: Role::Ordered(Scale::Number), ..Self::default() }
    }

    pub(super) fn categories() -> Self {
        Self { role: Role::Categorical, ..Self::default() }
    }

    pub(super) fn listed() -> Self {
        Self { is_listed: true, ..Self::categories() }
    }

    pub(super) fn text() -> Self {
        Self { is_text: true, ..Self::default() }
    }

    pub(super) fn aside() -> Self {
        Self { is_aside: true, ..Self::default() }
    }
}
