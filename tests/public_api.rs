//! The crate as a Rust user meets it, with no Python.

use id3rs::export::{Dialect, Language, SqlOptions};
use id3rs::{Algorithm, Column, Error, Job, Options, Table, Task, Tree, Value};

const PRESETS: [Algorithm; 4] = [Algorithm::Id3, Algorithm::C45, Algorithm::Cart, Algorithm::Auto];

/// 200 rows, labelled "high" where `x` is at least 100.
fn steps() -> Table<'static> {
    let x = Column::values("x", (0..200).map(f64::from));
    Table::new([x, Column::values("y", (0..200).map(|x| if x < 100 { "low" } else { "high" }))]).unwrap()
}

fn step_tree(algorithm: Algorithm) -> Tree {
    id3rs::fit(&steps(), "y", &Options::new(algorithm)).unwrap()
}

#[test]
fn public_types_cross_threads() {
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Tree, Table<'_>, Options, Error, Value<'_>, SqlOptions)>();

    let tree = step_tree(Algorithm::Cart);
    let labels = std::thread::scope(|scope| {
        let tree = &tree;
        [0.0, 500.0].map(|x| scope.spawn(move || tree.predict_one(&[("x", x.into())]))).map(|task| task.join().unwrap())
    });
    assert_eq!(labels.map(Result::unwrap), ["low".into(), "high".into()]);
}

#[test]
fn every_preset_learns_a_step_and_survives_a_file() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), Table::new([Column::numbers("x", &[99, 100])]).unwrap());
    for algorithm in PRESETS {
        let path = folder.path().join(algorithm.name());
        step_tree(algorithm).save(&path).unwrap();
        assert_eq!(Tree::load(&path).unwrap().predict(&rows).unwrap(), ["low".into(), "high".into()]);
    }
}

#[test]
fn a_regression_stump_predicts_the_means_of_a_matrix() {
    let table =
        Table::new([Column::numbers("x", &[0, 1, 2, 3]), Column::numbers("y", &[1.0, 2.0, 10.0, 12.0])]).unwrap();
    let tree = id3rs::fit(&table, "y", &Options::new(Algorithm::Cart).task(Task::Regression).max_depth(1)).unwrap();
    let rows = Table::from_matrix(&[0.5_f32, 9.0], 1).unwrap();
    assert_eq!(tree.predict(&rows).unwrap(), [Value::Float(1.5), Value::Float(11.0)]);
}

#[test]
fn bad_input_is_an_error_of_its_own_kind() {
    let tree = step_tree(Algorithm::C45);
    let words = Table::new([Column::values("x", ["1", "many"])]).unwrap();
    assert!(matches!(tree.predict(&words), Err(Error::Cell { row: 1, .. })));
    assert!(matches!(tree.predict_one(&[]), Err(Error::Column { column, .. }) if column == "x"));
    assert!(matches!(Tree::from_json("{}"), Err(Error::Model(_))));
    assert!(matches!(Tree::load("no such file"), Err(Error::Io { .. })));
    assert!(matches!(tree.to_onnx(id3rs::export::OnnxInput::Columns), Err(Error::Options(_))));
    assert!(matches!(tree.to_code(Language::Java, Some("not a name")), Err(Error::Options(_))));
}

#[test]
fn a_stump_is_a_short_query() {
    let query = step_tree(Algorithm::Cart).to_sql("rows", &SqlOptions::new(Dialect::Postgres).schema(Some("lab")));
    let expected = r#"SELECT source.*,
  CASE
    WHEN source."x"::float8 <= 99.5 THEN 'low'
    ELSE 'high'
  END AS "prediction"
FROM "lab"."rows" AS source"#;
    assert_eq!(query.unwrap(), expected);
}

#[test]
fn groups_counts_and_warnings_reach_rust() {
    let rows = 0..120_i64;
    let table = Table::new([
        Column::values("x", rows.clone().map(|row| (row / 4 * 37 % 30) as f64 + row as f64 / 1000.0)),
        Column::values("person", rows.clone().map(|row| row / 4)),
        Column::values("y", rows.map(|row| (row > 0).then_some(row / 4 * 37 % 30 % 2))),
    ])
    .unwrap();
    let (options, job) =
        (Options::new(Algorithm::Cart).groups("person".into()).counts(vec![2; 120].into()), Job::new());
    let folds =
        id3rs::cross_validate(&table, table.column("y").unwrap(), &options, id3rs::Partition::Shuffled(5), &job);
    // Neighbours in x have opposite labels, so a person who is held back whole is mostly labelled wrongly.
    let folds = folds.unwrap();
    assert!(folds.iter().map(|fold| fold.error).sum::<f64>() / 5.0 > 0.5);
    assert_eq!(folds.iter().map(|fold| fold.n_test).sum::<u64>(), 238);
    assert_eq!(job.take_warnings(), ["column \"y\": 1 row has no label, and is passed over"]);
}
