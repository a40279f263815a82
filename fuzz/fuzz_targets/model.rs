//! A model file that loads can be printed, can score, and is saved as a file that loads the same.
#![no_main]

use id3rs::{Column, Feature, Table, Tree, Value};

const ROWS: usize = 12;

/// Missing cells, then ordinary, extreme and unseen ones.
fn column(feature: &Feature) -> Column<'static> {
    let cell = |row: usize| match feature.scale() {
        _ if row == 0 => Value::Missing,
        Some(scale) => scale.value([f64::NEG_INFINITY, -1.0, 0.0, 2.5, 1e12, f64::INFINITY][row % 6]),
        None => feature.categories().get(row - 1).cloned().unwrap_or("unseen".into()),
    };
    Column::values(&feature.name, (0..ROWS).map(cell))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(tree) = Tree::from_json(text) else { return };
    let saved = tree.to_json();
    // Lists that are broken into lines take a path of their own, which must accept nothing more.
    let on_one_line = Tree::from_json(&text.replace('\n', " ")).expect("line breaks are only spacing");
    assert_eq!(on_one_line.to_json(), saved);
    let copy = Tree::from_json(&saved).expect("a saved model loads");
    assert_eq!((copy.to_json(), copy.to_text(), copy.summary()), (saved, tree.to_text(), tree.summary()));
    let table = Table::with_rows(ROWS, tree.features().iter().map(column).collect()).expect("names are distinct");
    let scores =
        |tree: &Tree| Vec::from_iter(tree.predict_proba(&table).expect("it scores").into_iter().map(f64::to_bits));
    assert_eq!(scores(&copy), scores(&tree));
});
