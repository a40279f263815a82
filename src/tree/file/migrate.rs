//! Brings a model file of an earlier format up to the present one.

use super::records::Model;

/// Version 1 had five folds, of which it held back all or some. It did not record which columns
/// had no gaps, so none of its columns takes a missing value for unseen.
pub(super) fn from_version_1(model: &mut Model) {
    let method = match model.training.estimate {
        None => "",
        Some(estimate) if estimate.folds == 5 => "by 5-fold cross-validation",
        Some(_) => "on held-back rows",
    };
    model.training.estimate_method = method.into();
}
