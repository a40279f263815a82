//! Delimited text is read or refused, and never panics.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| id3rs_fuzz::read_fit_and_score("table.csv", bytes));
