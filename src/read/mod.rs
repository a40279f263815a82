//! Text files as tables.
