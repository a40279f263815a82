//! From a table and options to a dataset: checks the input, encodes it, and leaves out what would mislead.

use arrow_buffer::NullBuffer;

use super::feature::{Encoded, Encoder};
use super::select::{Selection, select};
use super::typing::{self, Pairing, Profile};
use super::{Categorized, Dataset, Links, Target, Weights, links, target};
use crate::limits::{MAX_COUNT_CELLS, MAX_ROWS};
use crate::options::{Price, Settings};
use crate::tree::{Categories, Feature, LeftOut, Schema, TargetKind};
use crate::{Column, Error, Job, Options, Result, Table, job};

/// With fewer rows than this, a match may be chance and no error can be estimated.
pub(crate) const MIN_CHECKED_ROWS: f64 = 30.0;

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

/// The columns of a fit, or of one partition, with the cells of absent rows hidden.
pub(crate) struct Source<'a> {
    pub(crate) selection: Selection<'a>,
    pub(crate) target: Column<'a>,
    /// On the scale in which they were given.
    pub(crate) weights: Weights,
    pub(crate) n_unlabelled: usize,
    groups: Option<Column<'a>>,
    order_by: Option<Column<'a>>,
    /// The rows that have some weight, as a mask and as a list, unless all do.
    present: Option<NullBuffer>,
    present_rows: Option<Vec<u32>>,
    array_width: Option<usize>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(
        table: &'a Table<'a>,
        target: &Column<'a>,
        options: &'a Options,
        settings: &Settings,
    ) -> Result<Self> {
        let column = |given: &'a Option<crate::PerRow>, option| {
            given.as_ref().map(|given| given.column(table, option)).transpose()
        };
        let counts = column(&options.counts, "counts")?.map(|counts| counts.to_numbers("count")).transpose()?;
        let labelled = target::labelled_rows(target, settings.is_regression)?;
        let weights = Weights::as_given(options.sample_weight.as_deref(), counts, labelled.as_ref(), table.n_rows())?;
        let present = weights.present();
        let mut selection = select(table, target, options)?;
        if present.is_some() {
            selection.features.iter_mut().for_each(|feature| feature.column = feature.column.masked(present.as_ref()));
        }
        let n_features = selection.features.len();
        Ok(Self {
            selection,
            target: target.masked(present.as_ref()),
            weights,
            n_unlabelled: labelled.map_or(0, |labelled| labelled.null_count()),
            groups: column(&options.groups, "groups")?.map(|groups| groups.masked(present.as_ref())),
            order_by: column(&options.order_by, "order_by")?.map(|times| times.masked(present.as_ref())),
            present_rows: present.as_ref().map(|present| present.valid_indices().map(|row| row as u32).collect()),
            present,
            array_width: Some(table.columns().len()).filter(|&width| !table.is_named() && width != n_features),
        })
    }

    /// The number of cells, as a measure of work.
    pub(crate) fn n_cells(&self) -> usize {
        self.target.len() * (self.selection.features.len() + 1)
    }

    /// The number of rows that have some weight.
    pub(crate) fn n_present(&self) -> usize {
        self.present_rows.as_ref().map_or(self.target.len(), Vec::len)
    }

    /// The classes, unless it is regression, and each row's label or value.
    pub(crate) fn encode_target(&self, settings: &Settings, job: &Job<'_>) -> Result<(Option<Categories>, Target)> {
        if settings.is_regression {
            return Ok((None, Target::Values(target::values(&self.target, self.present.as_ref())?)));
        }
        let Categorized { values, codes, .. } = target::labels(&self.target, job)?;
        Ok((Some(Categories::new(values)), Target::Classes(codes)))
    }

    /// The rows of each class, as `counts` has them.
    pub(crate) fn class_rows(&self, n_classes: usize, target: &Target) -> Vec<f64> {
        let mut rows = vec![0.0; n_classes + 1];
        if let Target::Classes(codes) = target {
            (0..codes.len()).for_each(|row| rows[codes.get(row)] += self.weights.counts.get(row).unwrap_or(&1.0));
        }
        rows.truncate(n_classes);
        rows
    }

    /// Each row's group, if there are groups, and each row's time, if there are times.
    pub(crate) fn links(&self, options: &Options, job: &Job<'_>) -> Result<(Option<Categorized>, Vec<f64>)> {
        let is_present = |row: usize| self.weights.of_row(row) > 0.0;
        let groups = self.groups.as_ref().map(|groups| links::read_groups(groups, is_present, job));
        let times = self.order_by.as_ref().map(|times| links::read_times(times, options, is_present, job));
        Ok((groups.transpose()?, times.transpose()?.unwrap_or_default()))
    }

    fn encoder<'e>(&'e self, settings: &'e Settings, job: &'e Job<'_>) -> Encoder<'e> {
        Encoder { settings, weights: &self.weights, present: self.present_rows.as_deref(), job }
    }

    /// Encodes a whole table. Equal rows are looked at if the preset or some `folds` need that.
    pub(crate) fn encode(
        &self,
        options: &Options,
        settings: &Settings,
        folds: bool,
        job: &Job<'_>,
    ) -> Result<Dataset<'_>> {
        target::report_unlabelled(self.target.name(), self.n_unlabelled, self.target.len(), job)?;
        let weights = self.weights.clone().rescaled()?;
        let encoder = self.encoder(settings, job);
        let encode_target = || {
            let (classes, target) = self.encode_target(settings, job)?;
            let labels = classes.as_ref().map_or(&[][..], Categories::values);
            let may_be_amounts = options.task.is_none() && target::may_be_amounts(&self.target);
            target::check_labels(self.target.name(), labels, may_be_amounts, || {
                self.class_rows(labels.len(), &target)
            })?;
            Ok::<_, Error>((classes, target))
        };
        let encode_feature = |(position, selected)| {
            let Encoded { feature, mut candidate, stray_word } = encoder.encode(selected)?;
            candidate.feature = position;
            let profile = settings.method.leaves_out.then(|| encoder.profile(selected, &feature, &candidate)).flatten();
            Ok((feature, candidate, profile, stray_word))
        };
        // The target is one more task beside the features, and its error comes first.
        let (target, encoded) =
            job::join(encode_target, || job::try_map(self.selection.features.iter().enumerate(), encode_feature));
        let (classes, target) = target?;
        let (mut features, mut candidates, profiles, stray_words): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            encoded?.into_iter().collect();

        let can_split: Vec<bool> = candidates
            .iter()
            .map(|candidate| candidate.n_known > 1 || !features[candidate.feature].is_complete)
            .collect();
        let leave_out_identifiers = |features: &mut [Feature], distinct_share: f64| {
            typing::leave_out_identifiers(
                features,
                &profiles,
                |i| can_split[i],
                self.n_present() as f64,
                distinct_share,
            )
        };
        if settings.method.leaves_out {
            self.leave_out_labels(&mut features, &can_split, job);
            leave_out_identifiers(&mut features, 1.0);
        }
        candidates.retain(|candidate| features[candidate.feature].left_out.is_none());
        let schema = Schema {
            features,
            target: classes.map_or(TargetKind::Number, TargetKind::Classes),
            missing: settings.missing,
            array_width: self.array_width,
        };
        check_count_tables(&schema, &candidates)?;
        let mut data = Dataset::new(schema, candidates, target, weights);
        data.stray_words = stray_words;
        let (groups, times) = self.links(options, job)?;
        data.links = Links::new(groups.as_ref(), times);
        data.links.check_parted(&data.weights)?;
        if folds || settings.method.price == Price::Chance {
            data.link_copies(options.repeats.unwrap_or_default());
        }
        if settings.method.leaves_out {
            // An identifier that was copied along with its rows is distinct only among the originals.
            let distinct_share = 1.0 - data.links.n_copies as f64 / self.n_present() as f64;
            leave_out_identifiers(&mut data.schema.features, distinct_share);
            self.warn_of_pairings(&data, job);
        }
        Ok(data)
    }

    /// Leaves out columns that equal labels which were given apart, but never the last usable one.
    fn leave_out_labels(&self, features: &mut [Feature], can_split: &[bool], job: &Job<'_>) {
        let mut n_usable = can_split.iter().filter(|&&can_split| can_split).count();
        for ((feature, selected), &can_split) in features.iter_mut().zip(&self.selection.features).zip(can_split) {
            let is_judged =
                can_split && n_usable > 1 && !selected.is_wanted && self.n_present() as f64 >= MIN_CHECKED_ROWS;
            if !is_judged || !typing::are_equal(&selected.column, &self.target) {
                continue;
            }
            if self.selection.holds_target {
                typing::warn_of_pairing(&feature.name, job);
            } else {
                feature.left_out = Some(LeftOut::Labels);
                n_usable -= 1;
            }
        }
    }

    fn warn_of_pairings(&self, data: &Dataset<'_>, job: &Job<'_>) {
        let Target::Classes(labels) = &data.target else { return };
        if data.encoded.columns.len() < 2 || (self.n_present() as f64) < MIN_CHECKED_ROWS {
            return;
        }
        let rows = self.weights.present_rows(data.encoded.n_rows);
        for candidate in data.encoded.columns.iter().filter(|c| !self.selection.features[c.feature].is_wanted) {
            if Pairing::of(candidate, labels, data.schema.n_outputs(), &rows).is_one_to_one() {
                typing::warn_of_pairing(&data.schema.features[candidate.feature].name, job);
            }
        }
    }

    /// Warns of identifiers among the `tested` features of `data`.
    pub(crate) fn warn_of_identifiers(&self, data: &Dataset<'_>, tested: &[usize], settings: &Settings, job: &Job<'_>) {
        let profile = |&position: &usize| -> Option<(&str, Profile)> {
            let feature = &data.schema.features[position];
            let selected = &self.selection.features[position];
            Some((&feature.name, self.encoder(settings, job).profile(selected, feature, data.column(position))?))
        };
        typing::warn_of_identifiers(
            tested.iter().filter_map(profile),
            self.n_present() as f64,
            data.encoded.columns.iter().filter(|column| column.n_codes() > 1).count() == 1,
            job,
        );
    }
}

impl Dataset<'_> {
    /// Fails if one of the `tested` features has a stray word, and warns of any other that has.
    pub(crate) fn check_stray_words(&self, tested: &[usize], job: &Job<'_>) -> Result<()> {
        let name = |feature: usize| &self.schema.features[feature].name;
        let stray = |feature: usize| Some((feature, self.stray_words.get(feature)?.as_ref()?));
        if let Some((feature, (word, row))) = tested.iter().copied().find_map(stray) {
            return Err(typing::Spelling::refusal(name(feature), word, *row));
        }
        for (feature, (word, _)) in (0..self.stray_words.len()).filter_map(stray) {
            job.warn(format!(
                "column {:?}: {} is not a number, as most other cells are; the tree does without the column",
                name(feature),
                word.quoted()
            ));
        }
        Ok(())
    }
}

fn check_count_tables(schema: &Schema, candidates: &[super::EncodedColumn<'_>]) -> Result<()> {
    let n_classes = schema.n_outputs();
    let Some(large) = candidates.iter().find(|candidate| candidate.n_codes() * n_classes > MAX_COUNT_CELLS) else {
        return Ok(());
    };
    let problem = format!(
        "{} categories by {n_classes} classes exceed the limit of {MAX_COUNT_CELLS} counts; ignore the column",
        large.n_known
    );
    Err(Error::column(&schema.features[large.feature].name, problem))
}
