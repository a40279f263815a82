//! Scoring from C.
