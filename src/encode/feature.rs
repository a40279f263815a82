//! Encodes one feature: as bins if it is ordered, and otherwise as categories.

use super::bins::{Binned, bin};
use super::select::Selected;
use super::typing::{self, Levels, Profile, Reading, Spelling};
use super::{Categorized, Codes, EncodedColumn, Weights, categorize};
use crate::options::Settings;
use crate::table::Declared;
use crate::tree::{Categories, Feature, Kind, LeftOut};
use crate::{Column, Job, Result, Scale, Value};

/// What all columns of one table are encoded with.
pub(super) struct Encoder<'e> {
    pub(super) settings: &'e Settings,
    pub(super) weights: &'e Weights,
    /// The rows that have some weight, unless all do.
    pub(super) present: Option<&'e [u32]>,
    pub(super) job: &'e Job<'e>,
}

/// A word among a column's numbers, and its row. It is read as missing, which is a guess: no tree may test the column.
pub(crate) type StrayWord = (Value<'static>, Option<usize>);

pub(super) struct Encoded<'c> {
    pub(super) feature: Feature,
    pub(super) candidate: EncodedColumn<'c>,
    pub(super) stray_word: Option<StrayWord>,
}

impl<'c> Encoded<'c> {
    fn binned(feature: Feature, Binned { bins, codes, has_missing }: Binned<'c>) -> Self {
        let (n_known, codes) = (bins.values.len(), Codes::Narrow(codes));
        let candidate = EncodedColumn { feature: 0, n_known, has_missing, codes, bins: Some(bins), lane: None };
        Self { feature, candidate, stray_word: None }
    }

    fn coded(feature: Feature, codes: Codes, has_missing: bool) -> Self {
        let n_known = feature.categories().len();
        Self {
            feature,
            candidate: EncodedColumn { feature: 0, n_known, has_missing, codes, bins: None, lane: None },
            stray_word: None,
        }
    }
}

impl Encoder<'_> {
    pub(super) fn encode<'c>(&self, selected: &'c Selected<'_>) -> Result<Encoded<'c>> {
        let column = &selected.column;
        let is_few = |scale: Scale| {
            self.settings.method.few_numbers_are_categories
                && scale == Scale::Number
                && typing::has_few_whole_numbers(column)
        };
        let mut encoded = match (&selected.levels, column.scale()) {
            (Some(levels), _) => self.levels(column, levels)?,
            (None, Some(scale)) if !selected.is_categorical && !is_few(scale) => self.numbers(selected, scale)?,
            (None, _) => self.categories(selected)?,
        };
        let Encoded { feature, candidate, .. } = &mut encoded;
        if candidate.n_known == 0 {
            // Containers disagree on the type of a column with no values.
            *feature = Feature::new(column.name(), Kind::Ordered(Scale::Number));
            feature.left_out = Some(LeftOut::Empty);
        }
        // Absent rows read as missing, but they are no gap in training.
        let is_gap = |&row: &u32| candidate.codes.get(row as usize) == candidate.n_known;
        feature.is_complete = !candidate.has_missing || self.present.is_some_and(|rows| !rows.iter().any(is_gap));
        Ok(encoded)
    }

    fn numbers<'c>(&self, selected: &'c Selected<'_>, scale: Scale) -> Result<Encoded<'c>> {
        let mut feature = Feature::new(selected.column.name(), Kind::Ordered(scale));
        match bin(&selected.column, self.present, self.job) {
            // Ids of 64 bits are too close for a float64 to tell apart, and need not be.
            Err(crate::Error::Cell { .. })
                if self.settings.method.leaves_out && !selected.is_wanted && typing::is_id(&feature.name) =>
            {
                feature.left_out = Some(LeftOut::Identifier);
                Ok(Encoded::binned(feature, self.bin_all(&vec![0.0; selected.column.len()])?))
            }
            binned => Ok(Encoded::binned(feature, binned?)),
        }
    }

    fn bin_all(&self, numbers: &[f64]) -> Result<Binned<'static>> {
        Ok(bin(&Column::numbers("", numbers), self.present, self.job)?.into_owned())
    }

    fn levels(&self, column: &Column<'_>, levels: &Levels) -> Result<Encoded<'static>> {
        let (found, feature) = (categorize(column, self.job)?, levels.feature(column.name()));
        let places = levels.place(column.name(), &found.values, !self.settings.method.multiway)?;
        if self.settings.method.multiway {
            let codes = found.codes.recoded(&places, feature.order.len(), feature.order.len());
            return Ok(Encoded::coded(feature, codes, found.has_missing));
        }
        let ranks: Vec<f64> = places.into_iter().map(f64::from).collect();
        Ok(Encoded::binned(feature, self.bin_all(&found.by_row(&ranks, f64::NAN))?))
    }

    fn categories(&self, selected: &Selected<'_>) -> Result<Encoded<'static>> {
        let column = &selected.column;
        let found = categorize(column, self.job)?;
        let has_text = matches!(found.values.last(), Some(Value::Text(_)));
        if has_text && !selected.is_categorical && column.declared() < Declared::Categories {
            let (spelling, n_distinct) = (Spelling::of(&found.values), found.values.len() as f64);
            if let Some(reading) =
                spelling.reading(column.name(), n_distinct).filter(|_| column.declared() == Declared::Nothing)
            {
                return Ok(Encoded::binned(
                    spelling.feature(column.name(), reading),
                    self.bin_all(&found.read_as(reading))?,
                ));
            }
            let is_nearly_distinct = n_distinct >= 0.9 * self.present.map_or(column.len(), <[u32]>::len) as f64;
            if let Some(word) = spelling
                .stray_word(column.name(), n_distinct, is_nearly_distinct)
                .filter(|_| self.settings.method.leaves_out)
            {
                let reading = spelling.number_reading().unwrap_or(Reading::DecimalPoint);
                let mut encoded = Encoded::binned(
                    Feature::new(column.name(), Kind::Ordered(Scale::Number)),
                    self.bin_all(&found.read_as(reading))?,
                );
                encoded.stray_word = Some((word.clone(), column.iter().position(|cell| cell == *word)));
                return Ok(encoded);
            }
        }
        let Categorized { values, codes, has_missing } = found;
        let categories = Categories::new(values.into_iter().map(Value::canonical).collect());
        Ok(Encoded::coded(Feature::new(column.name(), Kind::Categorical(categories)), codes, has_missing))
    }

    /// The profile of a column that may be an identifier, even if each row is there many times.
    pub(super) fn profile(
        &self,
        selected: &Selected<'_>,
        feature: &Feature,
        candidate: &EncodedColumn<'_>,
    ) -> Option<Profile> {
        /// Rows are seldom copied more often than this.
        const MAX_COPIES: usize = 100;
        let column = &selected.column;
        let n_rows = self.present.map_or(column.len(), <[u32]>::len);
        let is_counted = candidate.bins.as_ref().is_none_or(|bins| bins.are_exact());
        if selected.is_wanted || (is_counted && candidate.n_known * MAX_COPIES < n_rows) {
            return None;
        }
        if !matches!(feature.categories().last(), Some(Value::Text(_))) {
            return Profile::of_numbers(column, n_rows as f64).filter(|_| column.scale() == Some(Scale::Number));
        }
        Some(Profile::of_text(&candidate.codes, candidate.n_known, self.weights))
    }
}

impl Profile {
    /// The profile of `n_distinct` categories. Absent rows must have the code for a missing value.
    pub(crate) fn of_text(codes: &Codes, n_distinct: usize, weights: &Weights) -> Self {
        let mut profile = Self { n_distinct: n_distinct as f64, ..Self::default() };
        for row in (0..codes.len()).filter(|&row| codes.get(row) < n_distinct) {
            profile.n_known += 1.0;
            profile.n_counted += weights.counts.get(row).unwrap_or(&1.0);
        }
        profile
    }
}

impl Categorized {
    /// For each row, the entry of `by_value` for its value, or else `missing`.
    pub(crate) fn by_row<T: Copy>(&self, by_value: &[T], missing: T) -> Vec<T> {
        (0..self.codes.len()).map(|row| by_value.get(self.codes.get(row)).copied().unwrap_or(missing)).collect()
    }

    /// Each row's number or time, with NaN for a cell that spells none.
    pub(crate) fn read_as(&self, reading: Reading) -> Vec<f64> {
        let positions: Vec<f64> = self.values.iter().map(|value| reading.read(value).unwrap_or(f64::NAN)).collect();
        self.by_row(&positions, f64::NAN)
    }
}

impl Codes {
    /// Replaces each code by its entry in `known`, and any other by `missing`. The new codes are
    /// those of `n_known` values.
    pub(crate) fn recoded(&self, known: &[u32], missing: usize, n_known: usize) -> Self {
        let new = |code: usize| known.get(code).copied().unwrap_or(missing as u32);
        match self {
            _ if n_known >= 256 => Self::Wide((0..self.len()).map(|row| new(self.get(row))).collect()),
            Self::Narrow(_) if (0..=known.len()).all(|code| new(code) as usize == code) => self.clone(),
            _ => Self::Narrow((0..self.len()).map(|row| new(self.get(row)) as u8).collect()),
        }
    }
}
