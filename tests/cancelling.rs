//! The loops that write, read, draw and export a tree all look at their job.

use id3rs::explain::{Drawing, Format, Rule};
use id3rs::export::{Language, OnnxInput, SqlOptions};
use id3rs::{Algorithm, Column, Error, Job, Options, Result, Table, Tree};

/// Fits a chain of tests, since each row's label differs from its neighbours'.
fn chain(n_rows: u32, job: &Job<'_>) -> Result<Tree> {
    let numbers: Vec<f64> = (0..n_rows).map(f64::from).collect();
    let labels = Column::values("y", (0..n_rows).map(|row| row % 2 == 0));
    id3rs::fit_with(&Table::new([Column::numbers("x", &numbers)])?, &labels, &Options::new(Algorithm::Cart), job)
}

#[test]
fn a_deep_tree_on_few_cells_is_watched() {
    assert!(matches!(chain(9_900, &Job::new().watched(|_| false)), Err(Error::Cancelled)));
}

#[test]
fn a_cancelled_job_stops_every_call() -> Result<()> {
    let job = Job::new().watched(|_| false);
    assert!(matches!(chain(500_000, &job), Err(Error::Cancelled)));

    // Work this small stays on this thread, so only a look from inside its loops can stop it.
    let (tree, folder) = (chain(4, &Job::new())?, tempfile::tempdir().expect("a folder can be made"));
    let (picture, path) = (tree.draw(Drawing::default()), folder.path().join("model.json"));
    tree.save(&path)?;
    let outcomes = [
        ("to_json", tree.to_json_with(&job).err()),
        ("from_json", Tree::from_json_with(&tree.to_json(), &job).err()),
        ("save", chain(2, &Job::new())?.save_with(&path, &job).err()),
        ("load", Tree::load_with(&path, &job).err()),
        ("to_text", tree.to_text_with(&job).err()),
        ("rules as text", Rule::list(&tree.rules(&Job::new())?, &job).err()),
        ("SVG", picture.render(Format::Svg, &job).err()),
        ("HTML", picture.render(Format::Html, &job).err()),
        ("DOT", picture.render(Format::Dot, &job).err()),
        ("to_code", tree.to_code_with(Language::C, None, &job).err()),
        ("to_sql", tree.to_sql_with("t", &SqlOptions::default(), &job).err()),
        ("to_onnx", tree.to_onnx_with(OnnxInput::Columns, &job).err()),
    ];
    for (call, error) in outcomes {
        assert!(matches!(error, Some(Error::Cancelled)), "{call} gave {error:?}");
    }
    assert_eq!(Tree::load(&path)?.n_leaves(), 4);
    Ok(())
}
