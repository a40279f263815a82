//! Turns a table into small codes, once for a fit and all of its folds.

mod bins;
mod categories;
mod quantities;
mod select;
mod target;

use arrow_buffer::NullBuffer;

pub(crate) use self::bins::{Bins, MAX_BINS, bin_by_edges, check_integers_differ};
pub(crate) use self::categories::{Categorized, Codes, categorize};
pub(crate) use self::select::{are_few_whole_numbers, is_identifier, select};
pub(crate) use self::target::{Target, Weights, check_classes, class_factors, labels, values};
use crate::grow::Rules;
use crate::limits::{MAX_COUNT_CELLS, MAX_ROWS};
use crate::tree::{Categories, Cell, Feature, Kind, LeftOut, Schema};
use crate::{Algorithm, Column, Error, Job, Options, Result, Scale, Table, Value, job};

/// Rows packed in one task.
const PACK_ROWS: usize = 1 << 13;

/// Sets a flag that is nearly always set already. Skipping the store keeps later loads from waiting.
#[inline(always)]
fn mark(flag: &mut bool) {
    if !*flag {
        *flag = true;
    }
}

/// A column that can split rows.
pub(crate) struct Candidate<'a> {
    /// Its position among the features.
    pub(crate) feature: usize,
    /// The number of categories or bins. A missing cell has this as its code.
    pub(crate) n_known: usize,
    pub(crate) has_missing: bool,
    pub(crate) codes: Codes,
    /// `None` for categories.
    pub(crate) bins: Option<Bins<'a>>,
    /// Its position in a packed row, if its codes are bytes. Columns with fewer codes come first.
    pub(crate) lane: Option<usize>,
}

impl Candidate<'_> {
    /// The number of distinct codes.
    #[inline]
    pub(crate) fn n_codes(&self) -> usize {
        self.n_known + usize::from(self.has_missing)
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Cell {
        match (self.codes.get(row), &self.bins) {
            (code, _) if code == self.n_known => Cell::Missing,
            (bin, Some(bins)) => Cell::Number(bins.number(bin, row)),
            (code, None) => Cell::Category(code as u32),
        }
    }

    /// `answer` as a function of the row. For many rows, each category is asked about only once.
    pub(crate) fn by_row<T: Copy>(&self, n_rows: usize, answer: impl Fn(Cell) -> T) -> impl Fn(usize) -> T {
        let is_tabulated = self.bins.is_none() && n_rows > self.n_known;
        let cells = (0..self.n_known as u32).map(Cell::Category).chain([Cell::Missing]);
        let by_code: Vec<T> = cells.take_while(|_| is_tabulated).map(&answer).collect();
        move |row| by_code.get(self.codes.get(row)).copied().unwrap_or_else(|| answer(self.cell(row)))
    }
}

/// An encoded table with its target.
pub(crate) struct Dataset<'a> {
    pub(crate) schema: Schema,
    pub(crate) n_rows: usize,
    pub(crate) candidates: Vec<Candidate<'a>>,
    /// For each feature, its position among the candidates, if it is one.
    candidate_of: Vec<usize>,
    /// The byte codes again, row by row, so that a row's cells share a cache line.
    pub(crate) packed: Vec<u8>,
    /// Bytes in a packed row.
    pub(crate) n_lanes: usize,
    pub(crate) target: Target,
    pub(crate) weights: Weights,
}

/// The columns of a fit, checked, with the cells of absent rows hidden.
pub(crate) struct Source<'a> {
    features: Vec<(Column<'a>, bool)>,
    target: Column<'a>,
    weights: Weights,
    /// The rows that have some weight, as a mask and as a list, unless all do.
    present: Option<NullBuffer>,
    present_rows: Option<Vec<u32>>,
    array_width: Option<usize>,
}

/// Fails unless there is one label for each of some rows.
pub fn check_rows(table: &Table<'_>, target: &Column<'_>) -> Result<()> {
    let problem = match (table.n_rows(), target.len()) {
        (rows, labels) if rows != labels => format!("there are {labels} labels for {rows} rows; give one for each row"),
        (0, _) => "the data has no rows; give at least one".into(),
        (rows, _) if rows > MAX_ROWS => {
            format!("the data has {rows} rows, and the limit is {MAX_ROWS}; use id3rs.dask, or a sample")
        }
        _ => return Ok(()),
    };
    Err(Error::Data(problem))
}

impl<'a> Source<'a> {
    pub(crate) fn new(table: &'a Table<'a>, target: &Column<'a>, options: &Options) -> Result<Self> {
        check_rows(table, target)?;
        let weights = Weights::new(options.sample_weight.as_deref(), table.n_rows())?;
        let present = weights.present();
        let present_rows = present.as_ref().map(|present| present.valid_indices().map(|row| row as u32).collect());
        let selected = select(table, target, options)?;
        let array_width = Some(table.columns().len()).filter(|&width| !table.is_named() && width != selected.len());
        let features =
            selected.into_iter().map(|(column, declared)| (column.masked(present.as_ref()), declared)).collect();
        Ok(Self { features, target: target.masked(present.as_ref()), weights, present, present_rows, array_width })
    }

    /// The number of cells, as a measure of work.
    pub(crate) fn n_cells(&self) -> usize {
        self.target.len() * (self.features.len() + 1)
    }

    fn encode_target(&self, options: &Options, rules: &Rules, job: &Job<'_>) -> Result<(Option<Categories>, Target)> {
        if rules.is_regression {
            return Ok((None, Target::Values(values(&self.target, self.present.as_ref())?)));
        }
        let Categorized { values: classes, codes, .. } = labels(&self.target, self.present.as_ref(), job)?;
        check_classes(
            self.target.name(),
            &classes,
            options.task.is_none() && self.target.scale() == Some(Scale::Number),
        )?;
        Ok((Some(Categories::new(classes)), Target::Classes(codes)))
    }

    fn encode_feature(&self, position: usize, rules: &Rules, job: &Job<'_>) -> Result<(Feature, Candidate<'_>)> {
        let (column, is_declared) = &self.features[position];
        let is_implied = |scale: Scale| {
            rules.few_numbers_are_categories && scale == Scale::Number && select::has_few_whole_numbers(column)
        };
        let mut left_out = None;
        let (mut kind, n_known, has_missing, codes, bins) = match column
            .scale()
            .filter(|&scale| !is_declared && !is_implied(scale))
        {
            Some(scale) => {
                let bins::Binned { bins, codes, has_missing } = bins::bin(column, self.present_rows.as_deref(), job)?;
                (Kind::Ordered(scale), bins.values.len(), has_missing, Codes::Narrow(codes), Some(bins))
            }
            None => {
                let Categorized { mut values, codes, has_missing } = categorize(column, job)?;
                let n_known = values.len();
                let known_rows = || {
                    (0..column.len()).filter(|&row| codes.get(row) < n_known).map(|row| self.weights.copies(row)).sum()
                };
                if rules.preset == Algorithm::Auto
                    && !is_declared
                    && values.iter().any(|value| matches!(value, Value::Text(_)))
                {
                    let is_identifier = is_identifier(n_known as f64, known_rows);
                    quantities::check_not_quantity(column, &values, is_identifier)?;
                    if is_identifier {
                        left_out = Some(LeftOut::Identifier);
                        values.clear();
                    }
                }
                (
                    Kind::Categorical(Categories::new(values.into_iter().map(Value::canonical).collect())),
                    n_known,
                    has_missing,
                    codes,
                    None,
                )
            }
        };
        if n_known == 0 {
            // Containers disagree on the type of a column with no values.
            (kind, left_out) = (Kind::Ordered(Scale::Number), Some(LeftOut::Empty));
        }
        let candidate = Candidate { feature: position, n_known, has_missing, codes, bins, lane: None };
        Ok((Feature { left_out, is_complete: false, ..Feature::new(column.name(), kind) }, candidate))
    }

    pub(crate) fn encode(&self, options: &Options, rules: &Rules, job: &Job<'_>) -> Result<Dataset<'_>> {
        // The target is one more task beside the features, and its error comes first.
        let (target, encoded) = job::join(
            || self.encode_target(options, rules, job),
            || job::try_map(0..self.features.len(), |position| self.encode_feature(position, rules, job)),
        );
        let ((classes, target), (features, mut candidates)): (_, (Vec<_>, Vec<_>)) =
            (target?, encoded?.into_iter().unzip());
        candidates.retain(|candidate| features[candidate.feature].left_out.is_none());
        let n_classes = classes.as_ref().map_or(1, |classes| classes.values().len());
        if let Some(large) = candidates.iter().find(|candidate| candidate.n_codes() * n_classes > MAX_COUNT_CELLS) {
            let problem = format!(
                "{} categories by {n_classes} classes exceed the limit of {MAX_COUNT_CELLS} counts; ignore the column",
                large.n_known
            );
            return Err(Error::column(&features[large.feature].name, problem));
        }
        let schema = Schema { features, classes, missing: rules.missing, array_width: self.array_width };
        Ok(Dataset::new(schema, self.target.len(), candidates, target, self.weights.clone()))
    }
}

impl<'a> Dataset<'a> {
    pub(crate) fn new(
        schema: Schema,
        n_rows: usize,
        mut candidates: Vec<Candidate<'a>>,
        target: Target,
        weights: Weights,
    ) -> Self {
        let mut candidate_of = vec![usize::MAX; schema.features.len()];
        candidates.iter().enumerate().for_each(|(position, candidate)| candidate_of[candidate.feature] = position);
        let mut by_width: Vec<_> = candidates.iter_mut().collect();
        by_width.sort_by_key(|candidate| candidate.n_codes());
        let mut lanes = Vec::new();
        for Candidate { codes, lane, .. } in by_width {
            if let Codes::Narrow(codes) = codes {
                *lane = Some(lanes.len());
                lanes.push(&codes[..]);
            }
        }
        let (packed, n_lanes) = (pack(&lanes, n_rows), lanes.len());
        Self { schema, n_rows, candidates, candidate_of, packed, n_lanes, target, weights }
    }

    /// The candidate for a feature that some split tests.
    #[inline]
    pub(crate) fn candidate(&self, feature: usize) -> &Candidate<'a> {
        &self.candidates[self.candidate_of[feature]]
    }
}

/// Transposes columns of bytes into rows, with room after the last for a vector load.
fn pack(columns: &[&[u8]], n_rows: usize) -> Vec<u8> {
    let width = columns.len();
    let mut packed = vec![0; n_rows * width + 32];
    job::map(packed[..n_rows * width].chunks_mut(PACK_ROWS * width.max(1)).enumerate(), |(task, packed)| {
        // Tiles of a few hundred rows keep the writes within the first cache.
        for (tile, packed) in packed.chunks_mut(256 * width).enumerate() {
            let rows = task * PACK_ROWS + tile * 256..task * PACK_ROWS + tile * 256 + packed.len() / width;
            let (fours, rest) = columns.as_chunks::<4>();
            for (group, four) in fours.iter().enumerate() {
                let [a, b, c, d] = four.map(|column| &column[rows.clone()]);
                let mut words = [[0; 4]; 256];
                for (row, word) in words[..rows.len()].iter_mut().enumerate() {
                    *word = [a[row], b[row], c[row], d[row]];
                }
                packed
                    .chunks_exact_mut(width)
                    .zip(&words)
                    .for_each(|(row, word)| row[group * 4..][..4].copy_from_slice(word));
            }
            for (lane, column) in (fours.len() * 4..).zip(rest) {
                packed.chunks_exact_mut(width).zip(&column[rows.clone()]).for_each(|(row, &code)| row[lane] = code);
            }
        }
    });
    packed
}
