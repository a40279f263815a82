//! Scoring one row, or a batch of columns.

use super::columns::id3rs_column;
use super::status::{guard, id3rs_status, input, output, write};
use super::tree::id3rs_tree;
use super::value::id3rs_value;
use crate::tree::TargetKind;
use crate::{Column, Error, Job, Result, Scorer, Table, Tree, Unseen};

/// Where results go. Only the buffers that are not null are filled.
#[repr(C)]
pub struct id3rs_results {
    /// For each row, the position of its label among the classes. It must be null in regression.
    pub classes: *mut u32,
    /// Row by row, the probability of each class, or in regression the one value.
    pub outputs: *mut f64,
    /// One number: how many tested cells held a category that training never saw.
    pub n_unseen: *mut usize,
}

impl id3rs_results {
    /// # Safety
    /// `results` is null, or valid for a read.
    #[inline]
    unsafe fn get<'a>(results: *const Self, tree: &Tree, n_features: usize) -> Result<&'a Self> {
        if n_features != tree.features().len() {
            let expected = tree.features().len();
            return Err(Error::Options(format!("n_features is {n_features}; give all {expected} training columns")));
        }
        // SAFETY: the caller's promise.
        let results = &unsafe { input(results, 1, "results") }?[0];
        if !results.classes.is_null() && !matches!(tree.target(), TargetKind::Classes(_)) {
            return Err(Error::Options("a regression tree has no classes; read its values from `outputs`".into()));
        }
        Ok(results)
    }
}

/// Scores one row, given as a cell for each training column. Only cells that its path tests are read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_predict_row(
    tree: *const id3rs_tree,
    cells: *const id3rs_value,
    n_features: usize,
    results: *const id3rs_results,
) -> id3rs_status {
    // SAFETY: the header's rules for pointers.
    guard(|| unsafe {
        let tree = &id3rs_tree::get(tree)?.tree;
        let (results, cells) = (id3rs_results::get(results, tree, n_features)?, input(cells, n_features, "cells")?);
        // A column may be asked for more than once.
        let mut unseen = Vec::new();
        let outcome = tree.score_row(|position| {
            let feature = &tree.features()[position];
            let cell = feature.cell(&cells[position].read(&feature.name)?, 0)?;
            if feature.is_unseen(cell) && !unseen.contains(&position) {
                unseen.push(position);
            }
            Ok::<_, Error>(cell)
        })?;
        if !results.classes.is_null() {
            write(results.classes, outcome.class(tree) as u32, "classes")?;
        }
        if !results.outputs.is_null() {
            outcome.write_output(tree, output(results.outputs, tree.n_outputs(), "outputs")?);
        }
        if results.n_unseen.is_null() { Ok(()) } else { write(results.n_unseen, unseen.len(), "n_unseen") }
    })
}

/// Scores `n_rows` rows, given as an entry of `columns` for each training column. Those that the
/// tree does not test may be zeroed. `n_threads` is 0 for all cores; 1 starts no thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn id3rs_predict_batch(
    tree: *const id3rs_tree,
    columns: *const id3rs_column,
    n_features: usize,
    n_rows: usize,
    n_threads: usize,
    results: *const id3rs_results,
) -> id3rs_status {
    // SAFETY: the header's rules for pointers. Nothing that borrows the columns outlives this call.
    guard(|| unsafe {
        let tree = &id3rs_tree::get(tree)?.tree;
        let (results, columns) =
            (id3rs_results::get(results, tree, n_features)?, input(columns, n_features, "columns")?);
        let read = |&position: &usize| {
            let name = &tree.features()[position].name;
            Ok(Column::from_chunks(name, [columns[position].read(name, n_rows)?]))
        };
        let table = Table::with_rows(n_rows, tree.used_features().iter().map(read).collect::<Result<_>>()?)?;
        let scorer = Scorer::new(tree, &table)?;
        let job = if n_threads == 0 { Job::new() } else { Job::new().threads(n_threads) };
        let mut unseen: Option<Unseen> = None;
        if !results.classes.is_null() {
            let positions = Vec::from_iter(0..tree.n_outputs() as u32);
            unseen = Some(scorer.labels_into(&positions, output(results.classes, n_rows, "classes")?, &job)?);
        }
        if !results.outputs.is_null() {
            let outputs = output(results.outputs, n_rows.saturating_mul(tree.n_outputs()), "outputs")?;
            unseen = Some(scorer.outputs_into(outputs, &job)?);
        }
        let unseen = unseen.ok_or_else(|| Error::Options("`classes` and `outputs` are both null; give one".into()))?;
        let n_unseen = unseen.columns().iter().map(|column| column.count).sum();
        if results.n_unseen.is_null() { Ok(()) } else { write(results.n_unseen, n_unseen, "n_unseen") }
    })
}
