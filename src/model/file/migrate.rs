//! Brings a model file of an earlier format up to the present one.

use super::records::ModelRecord;
use crate::{Scale, Value};

/// Version 1 had five folds, of which it held back all or some. It did not record which columns
/// had no gaps, so none of its columns takes a missing value for unseen. It took all timestamps for UTC.
pub(super) fn from_version_1(model: &mut ModelRecord) {
    let method = match model.training.estimate {
        None => "",
        Some(estimate) if estimate.folds == 5 => "by 5-fold cross-validation",
        Some(_) => "on held-back rows",
    };
    model.training.estimate_method = method.into();
    for feature in &mut model.features {
        let is_timestamp = |value: &Value<'_>| matches!(value, Value::Time(Scale::Timestamp, _));
        feature.zoned = feature.r#type == Scale::Timestamp.name() || feature.categories.iter().any(is_timestamp);
    }
}
