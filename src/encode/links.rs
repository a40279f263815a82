//! What binds rows together when they are dealt to folds: copies, groups and time.

use hashbrown::HashMap;

use super::repeats::{CellSample, RowSets, SAMPLED_ROWS};
use super::typing::{Levels, Spelling};
use super::{Categorized, Dataset, Weights, categorize};
use crate::random::{is_in_share, scramble};
use crate::{Column, Error, Job, Options, Repeats, Result, Value};

/// Copies that are under this share of the rows are too few to change the price of a split.
const NEGLIGIBLE_COPIES: f64 = 0.01;

/// Each list has an entry for every row, or none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    /// Rows with one number go to one fold: they are a group, or copies.
    pub(crate) units: Vec<u32>,
    pub(crate) are_groups: bool,
    /// Each row's place in time.
    pub(crate) times: Vec<f64>,
    /// The size of the row and its copies together.
    copied_sizes: Vec<f32>,
    /// The number of rows that are a copy of an earlier one.
    pub(crate) n_copies: usize,
}

/// Fails at the first missing cell in a row that `is_present`.
fn check_complete(column: &Column<'_>, option: &str, is_present: impl Fn(usize) -> bool) -> Result<()> {
    let known = column.known();
    let mut gaps = known.iter().flat_map(|known| (0..known.len()).filter(|&row| known.is_null(row)));
    match gaps.find(|&row| is_present(row)) {
        Some(row) => Err(Error::cell(column.name(), row, format!("{option} needs a value in every row; fill it in"))),
        None => Ok(()),
    }
}

/// The distinct groups, and each row's.
pub(crate) fn read_groups(
    column: &Column<'_>,
    is_present: impl Fn(usize) -> bool,
    job: &Job<'_>,
) -> Result<Categorized> {
    check_complete(column, "groups", is_present)?;
    categorize(column, job)
}

/// A month or a quarter such as `2024-01` or `2024Q1`, as a number that sorts as they do.
fn period(value: &Value<'_>) -> Option<f64> {
    let Value::Text(text) = value else { return None };
    let (year, rest) = text.split_at_checked(4)?;
    let part: u8 = rest.strip_prefix(['-', 'Q', 'W'])?.trim_start_matches(['Q', 'W']).parse().ok()?;
    Some(f64::from(year.parse::<u16>().ok()?) * 100.0 + f64::from(part))
}

/// Each row's place in time.
pub(crate) fn read_times(
    column: &Column<'_>,
    options: &Options,
    is_present: impl Fn(usize) -> bool,
    job: &Job<'_>,
) -> Result<Vec<f64>> {
    check_complete(column, "order_by", is_present)?;
    let levels = Levels::of(column, options)?;
    if levels.is_none() && column.scale().is_some() {
        let mut times = vec![0.0; column.len()];
        column.read_ordered(0, &mut times);
        return Ok(times);
    }
    let found = categorize(column, job)?;
    let reading = Spelling::of(&found.values).possible_reading();
    let place = |value: &Value<'_>| {
        reading.map_or_else(|| period(value), |reading| reading.read(value)).ok_or_else(|| {
            let problem = format!("order_by needs numbers, times or ordered categories, not {}", value.quoted());
            Error::column(column.name(), problem)
        })
    };
    let places = match levels {
        Some(levels) => levels.place(column.name(), &found.values, true)?.into_iter().map(f64::from).collect(),
        None => found.values.iter().map(place).collect::<Result<Vec<f64>>>()?,
    };
    Ok(found.by_row(&places, f64::NAN))
}

impl Links {
    pub(super) fn new(groups: Option<&Categorized>, times: Vec<f64>) -> Self {
        let units = groups.map(|groups| (0..groups.codes.len()).map(|row| groups.codes.get(row) as u32).collect());
        Self { are_groups: units.is_some(), units: units.unwrap_or_default(), times, ..Self::default() }
    }

    /// Fails if the groups or the times leave no rows to be held back.
    pub(super) fn check_parted(&self, weights: &Weights) -> Result<()> {
        if !self.are_groups && self.times.is_empty() {
            return Ok(());
        }
        let rows = weights.present_rows(self.units.len().max(self.times.len()));
        let group = |row: u32| if self.are_groups { self.units[row as usize] } else { row };
        if self.times.is_empty() {
            let are_several = rows.iter().any(|&row| group(row) != group(rows[0]));
            return if are_several {
                Ok(())
            } else {
                Err(Error::Data("groups has only one group; give at least two".into()))
            };
        }
        let time = |row: u32| self.times[row as usize];
        let start = rows.iter().map(|&row| time(row)).fold(f64::INFINITY, f64::min);
        let earliest: hashbrown::HashSet<u32> =
            rows.iter().filter(|&&row| time(row) == start).map(|&row| group(row)).collect();
        let problem = match self.are_groups {
            _ if rows.iter().any(|&row| !earliest.contains(&group(row))) => return Ok(()),
            true => {
                "every group starts at the first time, so no group can be held back as later; give groups or order_by alone"
            }
            false => "order_by has only one value, so no rows are later than others; check the column",
        };
        Err(Error::Data(problem.into()))
    }

    /// A number that copies of a row share, as they share its group and its time.
    pub(super) fn key(&self, row: usize) -> u64 {
        let group = if self.are_groups { self.units[row] } else { 0 };
        scramble(group.into(), 0, self.times.get(row).map_or(0, |time| time.to_bits()))
    }
}

impl Dataset<'_> {
    /// How many of the rows that size limits count at `row` make one piece of evidence.
    #[inline]
    pub(crate) fn rows_per_observation(&self, row: usize) -> f64 {
        match self.links.copied_sizes.get(row) {
            Some(&size) => size.into(),
            None if self.weights.counts.is_empty() => self.weights.copies(row),
            None => 1.0,
        }
    }

    /// Whether some rows are less evidence than their weight says.
    pub(crate) fn has_uneven_evidence(&self) -> bool {
        !self.links.copied_sizes.is_empty() || !self.weights.are_all_or_nothing()
    }

    /// Whether a row of `counts` stands for separate rows, which may go to several folds.
    pub(crate) fn counts_are_separate(&self) -> bool {
        !self.weights.counts.is_empty() && self.links.units.is_empty()
    }

    /// Binds equal rows together, if `repeats` says that they are copies or they look like it.
    pub(super) fn link_copies(&mut self, repeats: Repeats) {
        if repeats == Repeats::Separate || (repeats == Repeats::Auto && !self.weights.counts.is_empty()) {
            return;
        }
        let rows = self.weights.present_rows(self.n_rows);
        let repeated = self.possible_repeats(&rows);
        let sample = || {
            let is_sampled = |row: &u32| is_in_share(scramble(0, 0, (*row).into()), SAMPLED_ROWS / rows.len() as f64);
            CellSample::of(self, &rows.iter().copied().filter(is_sampled).collect::<Vec<_>>())
        };
        if repeats == Repeats::Auto
            && !RowSets::of(self, repeated.iter().copied()).are_copies(rows.len() as f64, 1.0, sample)
        {
            return;
        }
        let (mut firsts, mut first_of) = (HashMap::new(), Vec::from_iter(0..self.n_rows as u32));
        for (row, hash) in repeated {
            first_of[row as usize] = *firsts.entry((hash, self.label_key(row as usize))).or_insert(row);
        }
        self.links.n_copies = first_of.iter().zip(0..).filter(|&(&first, row)| first != row).count();
        if self.links.n_copies as f64 >= NEGLIGIBLE_COPIES * rows.len() as f64 || !self.weights.counts.is_empty() {
            let mut sizes = vec![0.0; self.n_rows];
            rows.iter().for_each(|&row| sizes[first_of[row as usize] as usize] += self.weights.copies(row as usize));
            self.links.copied_sizes = first_of.iter().map(|&first| sizes[first as usize] as f32).collect();
        }
        if !self.links.are_groups {
            self.links.units = first_of;
        }
    }
}
