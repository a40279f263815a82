//! The one place that turns a criterion's name into its arithmetic.

use std::marker::PhantomData;

use super::classes::Classes;
use super::statistics::Statistics;
use super::values::Values;
use crate::Criterion;

/// Work that is compiled for each kind of target and criterion.
pub(crate) trait WithStatistics {
    type Output;
    fn run<T: Statistics>(self, statistics: &'static T) -> Self::Output;
}

impl Criterion {
    pub(crate) fn with_statistics<W: WithStatistics>(&self, work: W) -> W::Output {
        match self {
            Self::Entropy | Self::GainRatio => work.run(&Classes::<super::entropy::Entropy>(PhantomData)),
            Self::Gini => work.run(&Classes::<super::gini::Gini>(PhantomData)),
            Self::Custom(_) => work.run(&Classes::<super::custom::Custom>(PhantomData)),
            Self::SquaredError => work.run(&Values::<super::squared_error::SquaredError>(PhantomData)),
        }
    }

    pub(crate) fn statistics(&self) -> &'static dyn Statistics {
        struct Erase;
        impl WithStatistics for Erase {
            type Output = &'static dyn Statistics;
            fn run<T: Statistics>(self, statistics: &'static T) -> Self::Output {
                statistics
            }
        }
        self.with_statistics(Erase)
    }
}
