//! Brings a model file of format version 1 up to the present one.

use serde::Deserialize;

use super::records::{Combine, FORMAT_VERSION, FeatureRecord, ModelRecord, NodeLists};
use crate::{Missing, Scale, Training, Value};

/// Version 1 held one tree, and had no classes in regression.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Version1 {
    format: String,
    #[serde(rename = "format_version")]
    _version: u64,
    training: Training,
    classes: Option<Vec<Value<'static>>>,
    missing: Missing,
    array_width: Option<usize>,
    features: Vec<FeatureRecord>,
    nodes: NodeLists,
}

impl From<Version1> for ModelRecord {
    /// Version 1 had five folds, of which it held back all or some. It did not record which columns
    /// had no gaps, so none of its columns takes a missing value for unseen. It took all timestamps for UTC.
    fn from(
        Version1 { format, mut training, classes, missing, array_width, mut features, nodes, .. }: Version1,
    ) -> Self {
        let method = match training.estimate {
            None => "",
            Some(estimate) if estimate.folds == 5 => "by 5-fold cross-validation",
            Some(_) => "on held-back rows",
        };
        training.estimate_method = method.into();
        for feature in &mut features {
            let is_timestamp = |value: &Value<'_>| matches!(value, Value::Time(Scale::Timestamp, _));
            feature.zoned = feature.r#type == Scale::Timestamp.name() || feature.categories.iter().any(is_timestamp);
        }
        let task = if classes.is_some() { "classification" } else { "regression" };
        Self {
            format,
            format_version: FORMAT_VERSION,
            training,
            task: task.into(),
            classes: classes.unwrap_or_default(),
            missing,
            array_width,
            features,
            combine: Combine::Single,
            trees: vec![nodes],
        }
    }
}
