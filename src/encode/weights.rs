//! How much each row and each class counts.

use arrow_buffer::NullBuffer;

use super::target::MAX_MAGNITUDE;
use crate::{ClassWeight, Error, Result, job};

/// Sums of whole numbers beyond this are no longer exact.
const MAX_EXACT: f64 = 9e15;

/// How much each row counts.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Weights {
    /// Empty if every row counts once. A row of weight 0 is absent.
    #[serde(with = "crate::table::packed")]
    pub(crate) of_rows: Vec<f64>,
    /// Whether the weights are whole numbers, which count as so many rows in size limits.
    pub(crate) are_whole: bool,
    /// The separate rows that each row stands for, or none. `of_rows` has them as a factor.
    #[serde(with = "crate::table::packed")]
    pub(crate) counts: Vec<f64>,
}

fn are_whole(numbers: &[f64]) -> bool {
    numbers.iter().sum::<f64>() < MAX_EXACT && numbers.iter().all(|&number| number == number as i64 as f64)
}

impl Weights {
    /// Checks the weights and the counts, and leaves their scale alone. A row that `labelled` has as
    /// null gets no weight.
    pub(crate) fn as_given(
        given: Option<&[f64]>,
        counts: Option<Vec<f64>>,
        labelled: Option<&NullBuffer>,
        n_rows: usize,
    ) -> Result<Self> {
        let weights = given.unwrap_or_default();
        if given.is_some() && weights.len() != n_rows {
            let problem = format!("there are {} weights for {n_rows} rows; give one for each row", weights.len());
            return Err(Error::Data(problem));
        }
        if let Some(row) = weights.iter().position(|weight| !(0.0..=MAX_MAGNITUDE).contains(weight)) {
            let problem = format!("a weight must be a finite number of at least 0, not {}", weights[row]);
            return Err(Error::cell("sample_weight", row, problem));
        }
        let counts = counts.unwrap_or_default();
        if let Some(row) = counts.iter().position(|&count| count < 0.0 || !are_whole(&[count])) {
            let problem = format!("a count must be a whole number of at least 0, not {}", counts[row]);
            return Err(Error::cell("counts", row, problem + "; use sample_weight for other weights"));
        }
        if !are_whole(&counts) {
            return Err(Error::Data(format!("the counts add up to more than the limit of {MAX_EXACT:e}")));
        }
        let is_weighted = weights.iter().any(|&weight| weight != 1.0);
        if !is_weighted && counts.is_empty() && labelled.is_none() {
            return Ok(Self::default());
        }
        let weight = |row: usize| match labelled {
            Some(labelled) if labelled.is_null(row) => 0.0,
            _ => weights.get(row).unwrap_or(&1.0) * counts.get(row).unwrap_or(&1.0),
        };
        let of_rows: Vec<f64> = (0..n_rows).map(weight).collect();
        Ok(Self { are_whole: are_whole(&of_rows) && (counts.is_empty() || !is_weighted), of_rows, counts })
    }

    /// Rescales weights that can only be relative to a mean of 1. These must be all of a table's.
    pub(crate) fn rescaled(mut self) -> Result<Self> {
        if !self.of_rows.is_empty() && self.of_rows.iter().all(|&weight| weight == 0.0) {
            return Err(Error::Data("every sample weight is zero, so there are no rows to learn from".into()));
        }
        if !self.are_whole {
            let size: f64 = (0..self.of_rows.len()).map(|row| self.copies(row)).sum();
            let mean = self.of_rows.iter().sum::<f64>() / size;
            self.of_rows.iter_mut().for_each(|weight| *weight /= mean);
        }
        Ok(self)
    }

    /// Marks the rows that have some weight, unless all do.
    pub(crate) fn present(&self) -> Option<NullBuffer> {
        self.of_rows.contains(&0.0).then(|| self.of_rows.iter().map(|&weight| weight > 0.0).collect())
    }

    /// Those of `n_rows` rows that have some weight.
    pub(crate) fn present_rows(&self, n_rows: usize) -> Vec<u32> {
        let mut rows = job::collect(n_rows, |row| row as u32);
        if !self.of_rows.is_empty() {
            rows.retain(|&row| self.of_row(row as usize) > 0.0);
        }
        rows
    }

    /// Whether every row counts once or not at all.
    pub(crate) fn are_all_or_nothing(&self) -> bool {
        self.of_rows.iter().chain(&self.counts).all(|&weight| weight == 0.0 || weight == 1.0)
    }

    /// Whether some rows weigh more than others, beyond their counts.
    pub(crate) fn are_uneven(&self) -> bool {
        if self.counts.is_empty() { !self.are_all_or_nothing() } else { !self.are_whole }
    }

    /// Whether a row may count as several in size limits.
    pub(crate) fn have_sizes(&self) -> bool {
        self.are_whole || !self.counts.is_empty()
    }

    /// The weight of `row`.
    #[inline]
    pub(crate) fn of_row(&self, row: usize) -> f64 {
        self.of_rows.get(row).copied().unwrap_or(1.0)
    }

    /// The number of rows that `row` counts as in size limits.
    #[inline]
    pub(crate) fn copies(&self, row: usize) -> f64 {
        match self.of_row(row) {
            weight if self.are_whole || weight == 0.0 => weight,
            _ => self.counts.get(row).copied().unwrap_or(1.0),
        }
    }
}

/// The factor for each class, scaled to keep the sum of `totals`, the weight of each class.
pub(crate) fn class_factors(wanted: &ClassWeight, classes: &crate::Categories, totals: &[f64]) -> Result<Vec<f64>> {
    let mut factors = vec![1.0; totals.len()];
    match wanted {
        ClassWeight::Balanced => factors
            .iter_mut()
            .zip(totals)
            .for_each(|(factor, &total)| *factor = if total > 0.0 { 1.0 / total } else { 0.0 }),
        ClassWeight::Given(given) => {
            for (label, factor) in given {
                if !(0.0..=MAX_MAGNITUDE).contains(factor) {
                    return Err(Error::Options(format!(
                        "class_weight for {} must be a finite number of at least 0",
                        label.quoted()
                    )));
                }
                // A subset of the rows may lack a class, but a stray name beside a class that
                // has none is a slip.
                match classes.find(label) {
                    Some(class) => factors[class as usize] = *factor,
                    None if given.iter().filter_map(|(label, _)| classes.find(label)).count() == totals.len() => {}
                    None => {
                        return Err(Error::Options(format!(
                            "class_weight names {}, which is not a label; check its spelling and type",
                            label.quoted()
                        )));
                    }
                }
            }
        }
    }
    let weighted: f64 = factors.iter().zip(totals).map(|(factor, total)| factor * total).sum();
    if weighted == 0.0 {
        return Err(Error::Options("class_weight is zero for every class; give some class a weight".into()));
    }
    let scale = totals.iter().sum::<f64>() / weighted;
    Ok(factors.into_iter().map(|factor| factor * scale).collect())
}
