//! What binds rows together when they are dealt to folds: copies, groups and time.

use super::typing::{Levels, Spelling};
use super::{Categorized, Weights, categorize};
use crate::random::scramble;
use crate::{Column, Error, Job, Options, Result, Value};

/// Each list has an entry for every row, or none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    /// Rows with one number go to one fold: they are a group, or copies.
    pub(crate) units: Vec<u32>,
    pub(crate) are_groups: bool,
    /// Each row's place in time.
    pub(crate) times: Vec<f64>,
    /// The size of the row and its copies together.
    pub(super) copied_sizes: Vec<f32>,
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
