//! Prints the seconds that the Rust API takes to fit and to score. `interface_speed.py` runs it.
//!
//! Its arguments are a file of float32 columns with the labels last, their length, the tree's depth,
//! and the seconds for which to repeat each call.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use id3rs::{Algorithm, Column, Options, Table};

fn best_time<T>(budget: f64, call: impl Fn() -> id3rs::Result<T>) -> id3rs::Result<f64> {
    let (started, mut best) = (Instant::now(), f64::INFINITY);
    while best.is_infinite() || started.elapsed().as_secs_f64() < budget {
        let before = Instant::now();
        black_box(call()?);
        best = best.min(before.elapsed().as_secs_f64());
    }
    Ok(best)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, path, rows, depth, budget, ..] = &arguments[..] else { return Err("run interface_speed.py".into()) };
    let cells: Vec<f32> = std::fs::read(path)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let columns = cells.chunks(rows.parse()?).enumerate();
    let table = Table::new(columns.map(|(position, cells)| Column::numbers(position.to_string(), cells)))?;
    let (target, options) =
        ((table.columns().len() - 1).to_string(), Options::new(Algorithm::Cart).max_depth(depth.parse()?));
    let (tree, budget) = (id3rs::fit(&table, &target, &options)?, budget.parse()?);
    println!("{}", best_time(budget, || id3rs::fit(&table, &target, &options))?);
    println!("{}", best_time(budget, || tree.predict_index(&table))?);
    Ok(())
}
