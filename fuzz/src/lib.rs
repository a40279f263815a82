//! What the fuzz targets share.

use id3rs::read::{Input, ReadOptions, Reader};
use id3rs::{Algorithm, Job, Options};

/// As [`check`], on `bytes` as the file `name`.
pub fn read_fit_and_score(name: &str, bytes: &[u8]) {
    check(|| Input::bytes(name, bytes));
}

/// Reads a file. If a tree grows on it, the same file must stream through that tree with as many rows.
pub fn check(input: impl Fn() -> Input) {
    let job = Job::new().threads(1);
    let open = || Reader::open(input(), ReadOptions::default(), &[], &job);
    let Ok(table) = open().and_then(|mut reader| reader.read_all(&job)) else { return };
    let Some(target) = table.columns().last().map(|column| column.name()) else { return };
    let Ok(tree) = id3rs::fit(&table, target, &Options::new(Algorithm::Cart)) else { return };
    let (mut reader, mut n_rows) = (open().expect("it opened before"), 0);
    reader.use_tree(&tree, false, None);
    while let Some(batch) = reader.next_batch(&[target.into()], &job).expect("it was read before") {
        n_rows += tree.predict(&batch.table).expect("a tree scores its own training rows").len();
    }
    assert_eq!(n_rows, table.n_rows());
}
