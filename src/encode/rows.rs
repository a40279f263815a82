//! Lists of rows.

use super::dataset::Dataset;

/// Some rows of a dataset: all of them, a fold, or those that reach a node.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    /// In rising order. A resample lists a row as often as it was drawn.
    pub(crate) positions: Vec<u32>,
    /// How many rows each one counts as, if that is not what the dataset's weights say.
    pub(crate) sizes: Vec<f64>,
}

impl Rows {
    /// Every row that has some weight.
    pub(crate) fn all(data: &Dataset<'_>) -> Self {
        Self { positions: data.weights.present_rows(data.encoded.n_rows), sizes: Vec::new() }
    }

    /// The number of rows, as size limits count them.
    pub(crate) fn size(&self, data: &Dataset<'_>) -> f64 {
        if data.weights.have_sizes() {
            self.iter(data).map(|(_, size, _)| size).sum()
        } else {
            self.positions.len() as f64
        }
    }

    /// The position, size and sample weight of the row at `index`.
    #[inline]
    pub(crate) fn get(&self, data: &Dataset<'_>, index: usize) -> (usize, f64, f64) {
        let row = self.positions[index] as usize;
        let (copies, weight) = (data.weights.copies(row), data.weights.of_row(row));
        match self.sizes.get(index) {
            Some(&size) => (row, size, size * (weight / copies)),
            None => (row, copies, weight),
        }
    }

    /// Each row's position, size and sample weight.
    pub(crate) fn iter<'r>(&'r self, data: &'r Dataset<'_>) -> impl Iterator<Item = (usize, f64, f64)> + Clone + 'r {
        (0..self.positions.len()).map(|index| self.get(data, index))
    }
}
