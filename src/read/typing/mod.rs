//! Gives a column its type and its values, from its distinct texts.

mod doubts;

use std::borrow::Cow;
use std::cell::OnceCell;

use hashbrown::{HashMap, HashSet};

use super::conventions::{Conventions, Trial, parse};
use super::gather::Gathered;
use super::grid::Lines;
use super::hints::Hints;
use super::{Case, Role, at_line, quoted};
use crate::table::text::numbers::{has_leading_zero, parse_number, parse_plain};
use crate::table::text::spelling::{category_key, clean, parse_boolean};
use crate::{Chunk, Error, Job, Numbers, Result, Scale, Tick, Value};

const SCALES: [Scale; 4] = [Scale::Number, Scale::Timestamp, Scale::Time, Scale::Duration];
/// Whole numbers up to here are exact as floats.
const MAX_EXACT: f64 = 9e15;

/// A column's cells, and what a user should know about them.
pub(super) struct Typed {
    pub(super) chunk: Chunk<'static>,
    /// The number of cells that held each missing marker.
    pub(super) marker_counts: Vec<usize>,
    pub(super) warning: Option<String>,
    /// What the file leaves open, if the column was read all the same.
    pub(super) ambiguity: Option<String>,
    /// The cleaning that its texts needed, if it was not read as plain numbers or for a model.
    pub(super) written: Option<crate::table::text::TextRules>,
}

/// What typing one column needs.
pub(super) struct Typing<'t> {
    pub(super) role: &'t Role,
    pub(super) declared: &'t Hints,
    /// Where to note an ambiguity and read on. With `None`, one makes the column unusable.
    pub(super) ambiguity: Option<OnceCell<String>>,
    pub(super) conventions: &'t Conventions,
    pub(super) lines: &'t Lines,
    /// The reading that the column's earlier batches called for.
    pub(super) swapped: &'t mut Option<bool>,
    pub(super) job: &'t Job<'t>,
}

/// A column as its distinct texts, in order of first appearance.
struct Distinct<'d> {
    texts: Vec<Cow<'d, str>>,
    counts: Vec<usize>,
    codes: &'d [u32],
}

impl Distinct<'_> {
    /// Each text that `marker` does not take for missing, with its number of rows.
    fn known(&self, marker: impl Fn(&str) -> Option<usize> + Clone) -> impl Iterator<Item = (&str, usize)> + Clone {
        self.texts
            .iter()
            .map(|text| &**text)
            .zip(self.counts.iter().copied())
            .filter(move |(text, _)| marker(text).is_none())
    }

    /// Whether different texts have different `values`: 1.1 and 1.10 are one number, but two categories.
    fn stay_apart(&self, values: &[Value<'_>]) -> bool {
        let mut spellings = HashMap::new();
        let mut known = values.iter().zip(&self.texts).filter(|(value, _)| !value.is_missing());
        known.all(|(value, text)| *spellings.entry(value).or_insert(text) == text)
    }
}

/// Whole numbers with no gaps become integers, as in any typed container.
fn number_chunk(numbers: Vec<f64>) -> Chunk<'static> {
    Chunk::numbers(match numbers.iter().all(|&number| number.abs() < MAX_EXACT && number == number as i64 as f64) {
        true => Numbers::new(numbers.into_iter().map(|number| number as i64).collect::<Vec<_>>()),
        false => Numbers::new(numbers),
    })
}

/// The cells of a column on `scale`, in the plainest layout that holds all of `values`.
fn ordered_chunk(scale: Scale, values: Vec<Value<'static>>, codes: Vec<u32>) -> Chunk<'static> {
    fn spread<T: Copy>(table: &[T], codes: &[u32]) -> Vec<T> {
        codes.iter().map(|&code| table[code as usize]).collect()
    }
    if values.iter().any(|value| matches!(value, Value::Text(_))) {
        Chunk::coded(Numbers::new(codes), Chunk::values(values))
    } else if values.iter().any(|value| matches!(value, Value::Int(whole) if whole.unsigned_abs() > MAX_EXACT as u128))
    {
        Chunk::values(codes.iter().map(|&code| values[code as usize].clone().canonical()))
    } else if scale == Scale::Number {
        let numbers = values.iter().map(|value| value.ordered().map_or(f64::NAN, |(_, number)| number));
        number_chunk(spread(&Vec::from_iter(numbers), &codes))
    } else {
        let ticks = values.iter().map(|value| if let Value::Time(_, micros) = value { *micros } else { i64::MIN });
        Chunk::times(spread(&Vec::from_iter(ticks), &codes), scale, Tick::Micros(1))
    }
}

fn plain_number(text: &str) -> Option<Value<'static>> {
    let whole =
        || parse_number(text, false).filter(|_| !has_leading_zero(text) && text.bytes().all(|b| b.is_ascii_digit()));
    parse_plain(text.as_bytes(), Some(b'.')).map(Value::Float).or_else(whole).map(Value::canonical)
}

impl Typing<'_> {
    /// A column that cannot be typed comes back unusable, which is an error only if it is used.
    pub(super) fn finish(mut self, gathered: Gathered) -> Result<Typed> {
        let bare =
            |chunk, marker_counts| Ok(Typed { chunk, marker_counts, warning: None, ambiguity: None, written: None });
        match gathered {
            Gathered::Numbers(numbers, marker_counts) => bare(number_chunk(numbers), marker_counts),
            Gathered::Texts(index, codes) => match self.type_texts(index.values(), codes) {
                Err(Error::Data(problem)) => bare(Chunk::unusable(self.lines.n_rows, &problem), Vec::new()),
                typed => typed,
            },
            _ => bare(Chunk::unusable(self.lines.n_rows, "it was not read"), Vec::new()),
        }
    }

    fn type_texts(&mut self, raw: &[Value<'static>], codes: Vec<u32>) -> Result<Typed> {
        let texts = raw.iter().map(|value| if let Value::Text(text) = value { clean(text) } else { "".into() });
        let mut distinct = Distinct { texts: texts.collect(), counts: vec![0; raw.len()], codes: &codes };
        codes.iter().for_each(|&code| distinct.counts[code as usize] += 1);
        self.job.check()?;
        self.follow_pattern(&mut distinct)?;
        let mut reading = match self.role {
            Role::Ordered(scale) => self.reading(*scale, &distinct, false)?.map(|swapped| (*scale, swapped)),
            Role::Inferred => self.infer_scale(&distinct)?,
            _ => None,
        };
        let mut values = match (reading, self.role) {
            (Some((scale, swapped)), _) => self.ordered_values(scale, swapped, &distinct),
            (None, Role::Known(categories)) => self.known_values(categories, raw, &distinct),
            (None, _) => self.new_categories(&distinct)?,
        };
        let is_free = self.declared.is_text && *self.role == Role::Inferred;
        if is_free && matches!(reading, Some((Scale::Number, _))) && !distinct.stay_apart(&values) {
            (reading, values) = (None, self.new_categories(&distinct)?);
        }
        self.job.check()?;
        if matches!(self.declared.role, Role::Ordered(_))
            && reading.is_some()
            && let Some(Value::Text(text)) = values.iter().find(|value| matches!(value, Value::Text(_)))
        {
            let problem = format!("{} is not a number, as the header declares; correct it, or write ?", quoted(text));
            return Err(at_line(self.line_of(&distinct, text), problem));
        }
        let mut marker_counts = vec![0; self.conventions.markers.len()];
        for ((text, count), _) in
            distinct.texts.iter().zip(&distinct.counts).zip(&values).filter(|(_, value)| value.is_missing())
        {
            self.conventions.ordered_marker(text).into_iter().for_each(|marker| marker_counts[marker] += count);
        }
        let warning = if reading.is_none() && *self.role == Role::Inferred { self.doubt(&distinct) } else { None };
        let may_train = *self.role == self.declared.role || *self.role == Role::Categorical;
        // A declared pattern for dates is no rule that other programs could follow.
        let written =
            (may_train && self.declared.pattern.is_none()).then(|| super::needs::of_texts(raw, &values, reading));
        let chunk = match reading {
            Some((scale, _)) => ordered_chunk(scale, values, codes),
            None => Chunk::coded(Numbers::new(codes), Chunk::values(values)).declared(crate::Declared::Text),
        };
        Ok(Typed {
            chunk,
            marker_counts,
            warning,
            written,
            ambiguity: self.ambiguity.take().and_then(OnceCell::into_inner),
        })
    }

    /// Fails with what `text` leaves open, unless the column may be read all the same.
    fn leave_open(&self, distinct: &Distinct<'_>, text: &str, problem: &str) -> Result<()> {
        let error = at_line(self.line_of(distinct, text), format!("{} {problem}", quoted(text)));
        let Some(ambiguity) = &self.ambiguity else { return Err(error) };
        ambiguity.get_or_init(|| error.to_string());
        Ok(())
    }

    /// Respells dates that have a declared pattern in ISO 8601.
    fn follow_pattern(&self, distinct: &mut Distinct<'_>) -> Result<()> {
        let Some(pattern) = &self.declared.pattern else { return Ok(()) };
        for position in 0..distinct.texts.len() {
            self.job.check()?;
            let text = &distinct.texts[position];
            let is_iso = || text.get(4..5) == Some("-") && parse(Scale::Timestamp, text, false).is_some();
            if let Some(iso) = pattern.to_iso(text) {
                distinct.texts[position] = iso.into();
            } else if self.conventions.ordered_marker(text).is_none() && !is_iso() {
                let problem =
                    format!("{} is not a date as the header declares them; correct it, or write ?", quoted(text));
                return Err(at_line(self.line_of(distinct, text), problem));
            }
        }
        Ok(())
    }

    /// The line on which `text` first appears.
    fn line_of(&self, distinct: &Distinct<'_>, text: &str) -> usize {
        let entry = distinct.texts.iter().position(|other| other == text);
        self.lines.of(distinct.codes.iter().position(|&code| Some(code as usize) == entry).unwrap_or(0))
    }

    /// The texts that are not missing if the column is ordered. They stop early once the job is cancelled.
    fn ordered_texts<'d>(&'d self, distinct: &'d Distinct<'_>) -> impl Iterator<Item = (&'d str, usize)> + Clone {
        distinct.known(|text| self.conventions.ordered_marker(text)).take_while(|_| self.job.check().is_ok())
    }

    fn infer_scale(&mut self, distinct: &Distinct<'_>) -> Result<Option<(Scale, bool)>> {
        let has_codes = distinct.texts.iter().any(|text| has_leading_zero(text));
        if self.ordered_texts(distinct).next().is_none() {
            return Ok(None);
        }
        for scale in SCALES.into_iter().filter(|&scale| scale != Scale::Number || !has_codes) {
            if let Some(swapped) = self.reading(scale, distinct, true)? {
                return Ok(Some((scale, swapped)));
            }
        }
        Ok(None)
    }

    /// Whether the column takes the swapped reading. With `all_or_none`, `None` if some cell has no value.
    fn reading(&mut self, scale: Scale, distinct: &Distinct<'_>, all_or_none: bool) -> Result<Option<bool>> {
        let choice = self.conventions.choice(scale);
        let trial = Trial::of(scale, self.ordered_texts(distinct).map(|(text, _)| text), all_or_none);
        let winner = choice.given.or(trial.winner());
        // Beside numbers with decimal points, 1,2 is a list.
        let is_list = scale == Scale::Number && choice.given.is_none() && choice.seen[0] && winner == Some(true);
        if all_or_none && (is_list || trial.failures[usize::from(winner.unwrap_or(false))] > 0) {
            return Ok(None);
        }
        let swapped = match (winner.or(*self.swapped).or(choice.settled()), trial.disputed) {
            (Some(swapped), _) => swapped,
            (None, None) => false,
            (None, Some(text))
                if scale == Scale::Number && !text.contains(',') && self.conventions.decimal_mark().is_some() =>
            {
                false
            }
            (None, Some(text)) => {
                let doubt = match scale {
                    Scale::Number => "may have a fraction or thousands; pass decimal=\".\" or decimal=\",\"",
                    _ => "may have its day or its month first; pass date_order=\"dmy\" or date_order=\"mdy\"",
                };
                self.leave_open(distinct, text, doubt)?;
                false
            }
        };
        *self.swapped = winner.or(*self.swapped);
        Ok(Some(swapped))
    }

    fn ordered_values(&self, scale: Scale, swapped: bool, distinct: &Distinct<'_>) -> Vec<Value<'static>> {
        let value = |text: &Cow<'_, str>| match self.conventions.ordered_marker(text) {
            None if self.job.check().is_ok() => (parse(scale, text, swapped))
                .or_else(|| parse_boolean(text).filter(|_| scale == Scale::Number).map(|flag| u8::from(flag).into()))
                .unwrap_or_else(|| text.to_string().into()),
            _ => Value::Missing,
        };
        distinct.texts.iter().map(value).collect()
    }

    /// Each text as the category of the model that it spells, or else as itself.
    fn known_values(
        &self,
        categories: &[Value<'static>],
        raw: &[Value<'static>],
        distinct: &Distinct<'_>,
    ) -> Vec<Value<'static>> {
        let texts = || {
            categories
                .iter()
                .filter_map(|value| if let Value::Text(text) = value { Some((&**text, value)) } else { None })
        };
        let exact: HashSet<&Value<'_>> = categories.iter().collect();
        // Other readers leave single quotes in place, so a model may know a category with them.
        let unquoted = texts().filter_map(|(text, value)| Some((text.strip_prefix('\'')?.strip_suffix('\'')?, value)));
        let cleaned: HashMap<Cow<'_, str>, _> =
            unquoted.chain(texts()).map(|(text, value)| (clean(text), value)).collect();
        let folds = self.conventions.case == Some(Case::Fold);
        let folded: HashMap<String, _> =
            texts().filter(|_| folds).map(|(text, value)| (category_key(text), value)).collect();
        let value =
            |(raw, text): (&Value<'static>, &Cow<'_, str>)| match exact.get(raw).or_else(|| cleaned.get(&**text)) {
                Some(&known) => known.clone(),
                None if self.conventions.marker(text).is_some() => Value::Missing,
                None if folds && let Some(&known) = folded.get(&category_key(text)) => known.clone(),
                None => plain_number(text)
                    .or_else(|| parse_boolean(text).map(Value::Bool))
                    .unwrap_or_else(|| text.to_string().into()),
            };
        raw.iter().zip(&distinct.texts).map(value).collect()
    }

    fn new_categories(&self, distinct: &Distinct<'_>) -> Result<Vec<Value<'static>>> {
        let marker = |text: &str| self.conventions.marker(text);
        let all_as = |value: &dyn Fn(&str) -> Option<Value<'static>>| -> Option<Vec<_>> {
            distinct
                .texts
                .iter()
                .map(|text| if marker(text).is_some() { Some(Value::Missing) } else { value(text) })
                .collect()
        };
        let stay_apart = |numbers: &Vec<Value<'_>>| distinct.stay_apart(numbers);
        if let Some(values) =
            all_as(&|text| parse_boolean(text).map(Value::Bool)).or_else(|| all_as(&plain_number).filter(stay_apart))
        {
            return Ok(values);
        }
        let respelled = self.respellings(distinct)?;
        Ok(all_as(&|text| Some(respelled.get(text).copied().unwrap_or(text).to_owned().into())).unwrap_or_default())
    }

    /// The commonest spelling of each text that differs from it only in case, if those are to be merged.
    fn respellings<'d>(&self, distinct: &'d Distinct<'_>) -> Result<HashMap<&'d str, &'d str>> {
        let known = distinct.known(|text| self.conventions.marker(text));
        let (n_texts, n_rows) = known.clone().fold((0, 0), |(texts, rows), (_, count)| (texts + 1, rows + count));
        // Among names or free text, two spellings of one value are of no consequence.
        let is_free_text = n_texts > 100 && n_texts * 2 > n_rows;
        let case = self.conventions.case;
        if case == Some(Case::Keep) || (case.is_none() && (is_free_text || self.declared.is_listed)) {
            return Ok(HashMap::new());
        }
        let mut commonest: HashMap<String, (&str, usize)> = HashMap::new();
        for (text, count) in known.clone() {
            self.job.check()?;
            let best = commonest.entry(category_key(text)).or_insert((text, count));
            if best.0 != text && case.is_none() {
                let problem = format!(
                    "differs from {} on line {} only in case, spacing or punctuation; \
                     pass case=\"fold\" if they are one category, or case=\"keep\" if they are two",
                    quoted(best.0),
                    self.line_of(distinct, best.0)
                );
                return self.leave_open(distinct, text, &problem).map(|()| HashMap::new());
            }
            *best = if count > best.1 { (text, count) } else { *best };
        }
        Ok(known.filter(|_| case.is_some()).map(|(text, _)| (text, commonest[&category_key(text)].0)).collect())
    }
}
