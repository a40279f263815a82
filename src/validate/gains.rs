//! The gain of every column: at the root, or at each node of a finished tree.

use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::encode::Rows;
use crate::fit::{Trainer, with_trainer};
use crate::grow::Growth;
use crate::options::{Method, Settings};
use crate::prune::held_back::send_down;
use crate::split::ScoredSplit;
use crate::{
    Algorithm, ClassWeight, Column, Error, Job, Options, Pruning, Result, Scorer, Table, Task, Test, Tree, Unseen,
    Value,
};

/// One column's best split.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnGain {
    /// The column's name.
    pub feature: String,
    /// The fall in impurity; 0 if the column cannot split the rows.
    pub gain: f64,
    /// The gain over the entropy of the branches' weights.
    pub ratio: f64,
    /// The threshold, if the split has one.
    pub threshold: Option<Value<'static>>,
    /// The condition on each branch; none if the column cannot split the rows.
    pub branches: Vec<String>,
}

/// Some rows, and what each column would gain on them.
#[derive(Clone, Debug, PartialEq)]
pub struct Gains {
    /// The number of rows.
    pub rows: f64,
    /// Each class present, with its weight; none in regression.
    pub counts: Vec<(Value<'static>, f64)>,
    /// The rows' entropy, or their Gini impurity or variance if that is the criterion.
    pub impurity: f64,
    /// Every column, best first.
    pub columns: Vec<ColumnGain>,
}

fn gains_on(trainer: &Trainer<'_>, rows: &Rows, class_factors: &[f64]) -> Result<Gains> {
    let Trainer { data, settings, job, .. } = *trainer;
    let (summary, found) = Growth { data, settings, rows, class_factors, job }.best_splits(usize::MAX)?;
    let features = &data.schema.features;
    let describe = |scored: &ScoredSplit| {
        let (feature, test) = (&features[scored.feature], scored.split().test);
        let threshold = if let Test::Threshold { threshold, .. } = test {
            feature.scale().map(|scale| scale.value(threshold))
        } else {
            None
        };
        let branches = (0..test.n_branches()).map(|branch| test.condition(feature, branch)).collect();
        ColumnGain { feature: feature.name.clone(), gain: scored.gain, ratio: scored.ratio, threshold, branches }
    };
    let (mut columns, mut splits): (Vec<_>, _) = (found.iter().map(describe).collect(), vec![false; features.len()]);
    found.iter().for_each(|scored| splits[scored.feature] = true);
    let idle = features.iter().zip(splits).filter(|(feature, splits)| !splits && feature.left_out.is_none());
    columns.extend(idle.map(|(f, _)| ColumnGain {
        feature: f.name.clone(),
        gain: 0.0,
        ratio: 0.0,
        threshold: None,
        branches: Vec::new(),
    }));
    let impurity = settings.criterion.statistics().impurity(&summary);
    let classes = data.schema.target.classes().into_iter().flat_map(|classes| {
        summary.counts.iter().map(|&(class, weight)| (classes.values()[class as usize].clone(), weight))
    });
    Ok(Gains { rows: summary.size, counts: classes.collect(), impurity, columns })
}

fn gains_at_root(
    table: &Table<'_>,
    target: &Column<'_>,
    options: &Options,
    settings: &Settings,
    job: &Job<'_>,
) -> Result<Gains> {
    with_trainer(table, target, options, settings, 1, job, |trainer| {
        let rows = Rows::all(trainer.data);
        gains_on(trainer, &rows, &trainer.class_weights(&rows)?)
    })
}

/// The best split of each column, as the preset of `options` would see them at the root.
pub fn gain_table(table: &Table<'_>, target: &Column<'_>, options: &Options, job: &Job<'_>) -> Result<Gains> {
    gains_at_root(table, target, options, &options.resolve()?, job)
}

/// The information gain of one column: a branch for each value if it holds categories or
/// `is_categorical` says so, and otherwise its best threshold.
pub fn column_gain(
    table: &Table<'_>,
    feature: &str,
    target: &Column<'_>,
    is_categorical: bool,
    job: &Job<'_>,
) -> Result<Gains> {
    let mut options = Options::new(Algorithm::Id3).features(vec![feature.into()]);
    options.categorical = is_categorical.then(|| vec![feature.into()]);
    let settings = options.resolve_with(Method { few_numbers_are_categories: false, ..options.algorithm.method() })?;
    // Under another name, the target may be asked about itself.
    let target = target.clone().renamed(if target.name() == feature {
        format!("{feature} (target)")
    } else {
        target.name().into()
    });
    gains_at_root(table, &target, &options, &settings, job)
}

impl Tree {
    /// The options under which columns were compared while this tree grew.
    fn options(&self) -> Options {
        fn named<'de, T: Deserialize<'de>>(name: &'de str) -> Option<T> {
            T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name)).ok()
        }
        let (training, features) =
            (self.training(), self.features().iter().filter(|feature| feature.left_out.is_none()));
        let mut options = Options::new(named(&training.algorithm).unwrap_or(Algorithm::Cart))
            .task(if self.classes().is_some() { Task::Classification } else { Task::Regression })
            .missing(self.missing())
            .pruning(Pruning::None)
            .features(features.clone().map(|feature| feature.name.clone()).collect())
            .categorical(
                features
                    .filter(|feature| feature.scale().is_none() && feature.order.is_empty())
                    .map(|feature| feature.name.clone())
                    .collect(),
            );
        let levels = |feature: &crate::Feature| {
            feature.order.iter().map(|&code| feature.categories()[code as usize].clone()).collect()
        };
        let ordered = self.features().iter().filter(|feature| !feature.order.is_empty());
        options.ordered = Some(ordered.map(|feature| (feature.name.clone(), levels(feature))).collect());
        options.criterion = named(&training.criterion);
        let factors = self.classes().unwrap_or_default().iter().cloned().zip(training.class_weights.iter().copied());
        options.class_weight = (!training.class_weights.is_empty()).then(|| ClassWeight::Given(factors.collect()));
        options
    }

    /// For up to `max_nodes` inner nodes, top level first: the node's id, and every column's gain
    /// on the rows of `table` that reach it. Nodes that no row reaches are passed over.
    pub fn show_work(
        &self,
        table: &Table<'_>,
        target: &Column<'_>,
        max_nodes: usize,
        job: &Job<'_>,
    ) -> Result<Vec<(usize, Gains)>> {
        if self.training().criterion == "custom" {
            return Err(Error::Options(
                "the tree was grown with a criterion function, which it does not keep; use a named criterion".into(),
            ));
        }
        let (scorer, options) = (Scorer::new(self, table)?, self.options());
        let method = self.training().method.unwrap_or(options.algorithm.method());
        let settings = options.resolve_with(Method { few_numbers_are_categories: false, ..method })?;
        let column = |(index, feature): (usize, &crate::Feature)| match table.is_named() {
            true => table.column(&feature.name).cloned(),
            false => Ok(table.columns()[self.position_in_array(index, table.columns().len())?]
                .clone()
                .renamed(&feature.name)),
        };
        let columns = self.features().iter().enumerate().filter(|(_, feature)| feature.left_out.is_none()).map(column);
        let named = Table::with_rows(table.n_rows(), columns.collect::<Result<_>>()?)?;
        with_trainer(&named, target, &options, &settings, 8, job, |trainer| {
            let all = Rows::all(trainer.data);
            let class_factors = trainer.class_weights(&all)?;
            let (mut work, mut pending) = (Vec::new(), std::collections::VecDeque::from([(self.root(), all)]));
            while let Some((node, rows)) = pending.pop_front().filter(|_| work.len() < max_nodes) {
                let Some(feature) = node.feature_index().filter(|_| !rows.positions.is_empty()) else { continue };
                work.push((node.id(), gains_on(trainer, &rows, &class_factors)?));
                let rows = rows.iter(trainer.data).map(|(row, size, _)| (row as u32, size)).collect();
                let route = |row: usize| Ok(node.route(scorer.cell(feature, row, &mut Unseen::default())?));
                for (child, rows) in node.children().zip(send_down(node.storage(), node.id(), rows, route)?.1) {
                    let (positions, sizes) = rows.into_iter().unzip();
                    pending.push_back((child, Rows { positions, sizes }));
                }
            }
            Ok(work)
        })
    }
}
