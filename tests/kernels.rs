//! Every kernel on lengths around its vector widths. `memcheck.py` runs this under valgrind, so
//! each input is an allocation of exactly its own size.

use id3rs::{Algorithm, Column, Job, Kernel, Number, Options, Scorer, Table, Task, Tree};

/// Rows and columns: each side of 4, 8, 16, 32 and 64 lanes, and of batches of 255 rows.
const SHAPES: [(usize, usize); 12] =
    [(1, 1), (7, 2), (9, 3), (25, 15), (31, 16), (33, 17), (49, 33), (65, 65), (255, 4), (256, 5), (257, 3), (1021, 3)];
const KERNELS: [Kernel; 4] = [Kernel::Lockstep, Kernel::Partition, Kernel::Matrix, Kernel::PortableMatrix];

fn noise(position: usize) -> usize {
    let mixed = (position as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40) as usize
}

/// A row-major matrix whose columns have up to `n_values` values. With holes, some cells are NaN.
fn matrix(n_rows: usize, width: usize, n_values: usize, has_holes: bool) -> Box<[f32]> {
    let cell = |position: usize| match noise(position) {
        draw if has_holes && draw % 11 == 0 => f32::NAN,
        draw => (draw / 11 % (n_values + position % width % 3)) as f32,
    };
    (0..n_rows * width).map(cell).collect()
}

fn fit(table: &Table<'_>, n_labels: usize, options: &Options) -> Tree {
    let labels: Box<[u32]> = (0..table.n_rows()).map(|row| (noise(row + 77_777) % n_labels) as u32).collect();
    id3rs::fit_with(table, &Column::numbers("y", &labels), options, &Job::new().threads(1)).unwrap()
}

fn stops(tree: &Tree, table: &Table<'_>, kernel: Kernel) -> Box<[u32]> {
    let mut nodes = vec![0; table.n_rows()].into_boxed_slice();
    Scorer::new(tree, table).unwrap().with_kernel(Some(kernel)).nodes_into(&mut nodes, &Job::new()).unwrap();
    nodes
}

/// Scores `cells` as a matrix and as separate columns.
fn assert_kernels_agree<T: Number>(tree: &Tree, cells: &[T], width: usize) {
    let columns: Vec<Box<[T]>> =
        (0..width).map(|first| cells[first..].iter().step_by(width).copied().collect()).collect();
    let named = columns.iter().enumerate().map(|(position, cells)| Column::numbers(format!("x{position}"), cells));
    for table in [Table::from_matrix(cells, width).unwrap(), Table::new(named).unwrap()] {
        let expected = stops(tree, &table, Kernel::Plain);
        KERNELS.into_iter().for_each(|kernel| assert_eq!(stops(tree, &table, kernel), expected, "{kernel:?}"));
    }
}

/// Each shape with few values and many, and with and without holes.
fn matrices() -> impl Iterator<Item = (Box<[f32]>, usize)> {
    let kinds = [(2, false), (13, true), (39, false), (5000, true)];
    SHAPES.into_iter().flat_map(move |(n_rows, width)| {
        kinds.map(|(n_values, has_holes)| (matrix(n_rows, width, n_values, has_holes), width))
    })
}

#[test]
fn every_way_of_counting_fills_the_leaves_with_the_rows_that_reach_them() {
    for (case, (cells, width)) in matrices().enumerate() {
        let table = Table::from_matrix(&cells, width).unwrap();
        let (cart, id3) = (Options::new(Algorithm::Cart).max_depth(4), Options::new(Algorithm::Id3).max_depth(3));
        let weights = (0..table.n_rows()).map(|row| 0.5 + (row % 3) as f64).collect();
        for (n_labels, options) in [
            (2, cart.clone()),
            ([3, 8, 9][case % 3], id3),
            (3, cart.clone().sample_weight(weights)),
            (50, cart.task(Task::Regression)),
        ] {
            let tree = fit(&table, n_labels, &options);
            let reached = stops(&tree, &table, Kernel::Plain);
            for leaf in tree.nodes().filter(|node| node.feature().is_none()) {
                assert_eq!(leaf.rows(), reached.iter().filter(|&&node| node as usize == leaf.id()).count() as f64);
            }
        }
    }
}

#[test]
fn every_scoring_kernel_agrees_with_the_plain_walk() {
    for (case, (cells, width)) in matrices().enumerate() {
        let options = Options::new(Algorithm::Cart).max_depth([3, 7, 14][case % 3]);
        let tree = fit(&Table::from_matrix(&cells, width).unwrap(), 2, &options);
        assert_kernels_agree(&tree, &cells, width);
        assert_kernels_agree(&tree, &cells.iter().map(|&cell| f64::from(cell)).collect::<Box<_>>(), width);
    }
}

#[test]
fn shap_values_add_up_to_the_prediction() {
    for (cells, width) in matrices().take(24) {
        let table = Table::from_matrix(&cells, width).unwrap();
        let tree = fit(&table, 50, &Options::new(Algorithm::Cart).task(Task::Regression).max_depth(4));
        let (values, base) = (tree.shap_values(&table).unwrap(), tree.shap_base_values()[0]);
        for (row, predicted) in values.chunks(width).zip(tree.predict_proba(&table).unwrap()) {
            assert!((base + row.iter().sum::<f64>() - predicted).abs() < 1e-9);
        }
    }
}
