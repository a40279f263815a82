//! The largest inputs that are accepted. All lie well above real use.

/// Rows in a table to train on: positions are 32-bit.
pub const MAX_ROWS: usize = 2_000_000_000;
/// Columns in a table.
pub const MAX_COLUMNS: usize = 1_000_000;
/// Cells in a table of dicts whose keys differ so much that over 99% of the cells are missing.
pub const MAX_EMPTY_CELLS: usize = 1 << 26;
/// Classes in a target.
pub const MAX_CLASSES: usize = 10_000;
/// Bytes in a model file.
pub const MAX_MODEL_BYTES: usize = 1 << 31;
/// Cells in one table of categories by classes, or of nodes by classes.
pub const MAX_COUNT_CELLS: usize = 1 << 29;
/// Categories in one column, when training on a cluster.
pub const MAX_CLUSTER_CATEGORIES: usize = 100_000;
/// The most bytes in one cell of a text file.
pub const MAX_CELL_BYTES: usize = 1 << 24;
/// The most bytes in one row of a text file.
pub const MAX_ROW_BYTES: usize = 1 << 27;
