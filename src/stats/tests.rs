//! Claims that every named criterion must meet.

use super::classes::ClassRow;
use super::count::{Amount, Once, Weight};
use super::criterion::{SplitCriterion, WithCriterion};
use super::registry::WithStatistics;
use super::sample::{Sample, renumber, renumber_table};
use super::statistics::{NodeFacts, Statistics};
use super::summary::Summary;
use crate::encode::{Codes, Target};
use crate::options::Settings;
use crate::random::scramble;
use crate::{Algorithm, Criterion, Options, Result, Task};

/// Tries every way to cut inside a bin that holds the rows `start..start + 6`.
struct CutsInsideBin<'c, S>(&'c [S], &'c Summary, usize);

impl<S: Sample> WithCriterion<S::Count> for CutsInsideBin<'_, S> {
    fn run<M: SplitCriterion<Count = S::Count>>(self, criterion: M) -> Result<()> {
        let Self(samples, summary, start) = self;
        let sum_of = |rows: &mut dyn Iterator<Item = usize>| {
            let mut sums = criterion.zeros();
            rows.for_each(|row| samples[row].add_to(sums.as_mut(), S::center(summary)));
            sums
        };
        let whole = criterion.whole(sum_of(&mut (0..samples.len())));
        let bound = criterion.bound(sum_of(&mut (0..start)).as_ref(), sum_of(&mut (start..start + 6)).as_ref(), &whole);
        for subset in 1..63 {
            let inside = (0..6).filter(|bit| subset >> bit & 1 == 1).map(|bit| start + bit);
            let gain = criterion.gain(sum_of(&mut (0..start).chain(inside)).as_ref(), &whole);
            assert!(gain <= bound + 1e-12 * criterion.magnitude(&whole), "a gain of {gain} exceeds {bound}");
        }
        Ok(())
    }
}

fn check_bounds<T: Statistics, A: Amount>(settings: &Settings, seed: u64) {
    let (n_rows, n_classes) = (8 + seed as usize % 23, [2, 3, 5, 20][seed as usize % 4]);
    let draw = |part: u64, row: usize, limit: u64| scramble(seed, part, row as u64) % limit;
    let (target, n_outputs) = match settings.criterion.task() {
        Task::Classification => (
            Target::Classes(Codes::Wide((0..n_rows).map(|row| draw(0, row, n_classes) as u32).collect())),
            n_classes as usize,
        ),
        Task::Regression => (Target::Values((0..n_rows).map(|row| (draw(0, row, 50) as f64).powi(3)).collect()), 1),
    };
    let amount = |row: usize| Weight { weight: 0.1 + draw(1, row, 30) as f64 / 7.0, size: 1.0 };
    let mut samples: Vec<T::Row<A>> = (0..n_rows).map(|row| Sample::new(&target, row, amount(row))).collect();
    let all = Summary::all_classes(n_outputs);
    let summary = Sample::summarize(&samples, &all);
    renumber(&mut samples, &all, &summary);
    for start in 0..=n_rows - 6 {
        let node = NodeFacts { settings, summary: &summary, n_outputs };
        T::with_criterion::<A>(node, CutsInsideBin(&samples, &summary, start)).unwrap();
    }
}

#[test]
fn no_cut_exceeds_its_bound() {
    struct Check(Settings);
    impl WithStatistics for Check {
        type Output = ();
        fn run<T: Statistics>(self, _: &T) {
            for seed in 0..60 {
                check_bounds::<T, Once>(&self.0, seed);
                check_bounds::<T, Weight>(&self.0, seed);
            }
        }
    }
    for criterion in Criterion::NAMED {
        let options = Options::new(Algorithm::Cart).task(criterion.task()).criterion(criterion.clone());
        criterion.with_statistics(Check(options.resolve().unwrap()));
    }
}

#[test]
fn a_weighted_bin_keeps_its_size_when_a_class_is_dropped() {
    let child = Summary { counts: [(0, 1.5), (2, 0.5)][..].into(), ..Summary::default() };
    let table = renumber_table::<ClassRow<Weight>>(vec![1.5, 0.0, 0.5, 7.0], &Summary::all_classes(3), &child);
    assert_eq!(table, [1.5, 0.5, 7.0]);
}
