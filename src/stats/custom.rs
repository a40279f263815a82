//! An impurity function of the caller's.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::count::Count;
use super::criterion::WithCriterion;
use super::entropy::entropy;
use super::impurity::{ByImpurity, ClassImpurity};
use super::statistics::NodeFacts;
use crate::{Criterion, Error, Result};

/// The function at one node. It sees a weight for every class, present or not.
#[derive(Clone, Copy)]
pub(crate) struct Custom<'c>(Option<(&'c crate::Impurity, NodeFacts<'c>, &'c Failure)>);

/// The function's first error, after which it is not called again.
type Failure = OnceLock<Error>;

impl ClassImpurity for Custom<'_> {
    const IS_CONCAVE: bool = false;

    fn new() -> Self {
        Self(None)
    }

    fn purity<C: Count>(self, _: usize, count: impl Fn(usize) -> C) -> f64 {
        let Some((function, node, first_failure)) = self.0 else { return 0.0 };
        let mut weights = vec![0.0; node.n_outputs];
        node.summary
            .counts
            .iter()
            .enumerate()
            .for_each(|(local, &(class, _))| weights[class as usize] = count(local).into());
        let total: f64 = weights.iter().sum();
        if total <= 0.0 || first_failure.get().is_some() {
            return 0.0;
        }
        let failure = match function(&weights) {
            Ok(impurity) if impurity.is_finite() => return -impurity * total,
            Ok(impurity) => Error::Options(format!(
                "the criterion returned {impurity} for the class weights {weights:?}; it must return a finite number, also when a weight is 0"
            )),
            Err(error) => error,
        };
        first_failure.get_or_init(|| failure);
        0.0
    }

    fn perfect(self, _: f64) -> f64 {
        0.0
    }

    /// Reports give the entropy, and do not call the function again.
    fn of(weights: &[f64]) -> f64 {
        entropy(weights.iter().copied())
    }

    fn with_criterion<C: Count>(node: NodeFacts<'_>, width: usize, work: impl WithCriterion<C>) -> Result<()> {
        if C::IS_EXACT {
            unreachable!("a function is given weighted rows");
        }
        let Criterion::Custom(function) = &node.settings.criterion else { unreachable!("only a function is custom") };
        let failure = Failure::new();
        let impurity = Custom(Some((&**function, node, &failure)));
        let result = work.run(ByImpurity::<_, C, SmallVec<[C; 32]>>::new(impurity, width));
        failure.into_inner().map_or(result, Err)
    }
}
