//! Trains a tree on a small table, scores new rows, and saves the model if given a path.
//!
//! Run it with `cargo run --example train_and_score -- model.json`.

use id3rs::{Algorithm, Column, Options, Table};

fn main() -> id3rs::Result<()> {
    let days = Table::new([
        Column::values("sky", ["sun", "sun", "sun", "sun", "rain", "rain", "rain", "cloud", "cloud"]),
        Column::numbers("wind", &[3.0, 5.0, 24.0, 30.0, 4.0, 9.0, 28.0, 2.0, 26.0]),
        Column::values("play", ["yes", "yes", "no", "no", "no", "no", "no", "yes", "yes"]),
    ])?;
    let tree = id3rs::fit(&days, "play", &Options::new(Algorithm::Id3))?;
    println!("{tree}\n");

    let week = Table::new([
        Column::values("sky", [Some("sun"), Some("rain"), None]),
        Column::numbers("wind", &[12.0, f64::NAN, 3.0]),
    ])?;
    for (day, label) in tree.predict(&week)?.iter().enumerate() {
        println!("day {day}: {label}");
    }
    println!("in a gale: {}", tree.predict_one(&[("sky", "sun".into()), ("wind", 70.0.into())])?);

    std::env::args_os().nth(1).map_or(Ok(()), |path| tree.save(path))
}
