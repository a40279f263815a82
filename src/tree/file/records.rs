//! The shapes of the model file's JSON objects.

use serde::{Deserialize, Serialize, Serializer};

use crate::Value;
use crate::tree::{LeftOut, Missing, Side, Training};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Header<N> {
    pub(super) format: String,
    pub(super) format_version: u64,
    pub(super) training: Training,
    pub(super) classes: Option<Vec<Value<'static>>>,
    pub(super) missing: Missing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) array_width: Option<usize>,
    pub(super) features: Vec<FeatureRecord>,
    pub(super) nodes: N,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FeatureRecord {
    pub(super) name: String,
    pub(super) r#type: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) categories: Vec<Value<'static>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) left_out: Option<LeftOut>,
}

/// Category codes, with `null` for the missing value.
pub(super) type Codes = Vec<Option<u32>>;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct NodeRecord {
    pub(super) rows: Quantity,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) counts: Vec<(u32, Quantity)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) probabilities: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) weight: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) feature: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) threshold: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) missing: Option<Side>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) known: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subsets: Option<[Codes; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) branches: Option<Codes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) first_child: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) gain: Option<f64>,
}

/// A count or a weight, written without a fraction when it has none.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Quantity(pub(super) f64);

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as u32 {
            whole if f64::from(whole) == self.0 => serializer.serialize_u32(whole),
            _ => serializer.serialize_f64(self.0),
        }
    }
}
