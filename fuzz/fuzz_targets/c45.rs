//! C4.5's files are read or refused, and never panic. The input is a `.names`, a zero byte, and a `.data`.
#![no_main]

use std::fs;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (names, rows) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(0));
    let folder = tempfile::tempdir().expect("there is room for scratch files");
    let data = folder.path().join("fuzz.data");
    fs::write(data.with_extension("names"), names).expect("the folder is ours");
    fs::write(&data, rows.get(1..).unwrap_or_default()).expect("the folder is ours");
    id3rs_fuzz::check(|| id3rs::read::Input::path(&data));
});
