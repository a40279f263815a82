//! The shapes of the model file's JSON objects.

use serde::de::Error as _;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use crate::tree::{LeftOut, Missing, Side, Training};
use crate::{Scale, Value};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Header<N> {
    pub(super) format: String,
    pub(super) format_version: u64,
    pub(super) training: Training,
    pub(super) classes: Option<Vec<ValueRecord>>,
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
    pub(super) categories: Vec<ValueRecord>,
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

/// A category or a label. What JSON has no literal for is an object with one key.
pub(super) struct ValueRecord(pub(super) Value<'static>);

impl Serialize for ValueRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (key, number) = match &self.0 {
            Value::Missing => return serializer.serialize_none(),
            Value::Bool(flag) => return serializer.serialize_bool(*flag),
            Value::Int(whole) => return serializer.serialize_i128(*whole),
            Value::Text(text) => return serializer.serialize_str(text),
            Value::Float(number) if number.is_finite() => return serializer.serialize_f64(*number),
            Value::Float(infinite) => ("infinity", infinite.signum() as i64),
            Value::Time(scale, micros) => (scale.name(), *micros),
        };
        let mut object = serializer.serialize_map(Some(1))?;
        object.serialize_entry(key, &number)?;
        object.end()
    }
}

pub(super) fn scale_named(name: &str) -> Option<Scale> {
    [Scale::Number, Scale::Timestamp, Scale::Time, Scale::Duration].into_iter().find(|scale| scale.name() == name)
}

impl<'de> Deserialize<'de> for ValueRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = match Json::deserialize(deserializer)? {
            Json::Bool(flag) => Some(Value::Bool(flag)),
            Json::String(text) => Some(text.into()),
            Json::Number(number) => number.as_i128().map(Value::Int).or(number.as_f64().map(Value::Float)),
            Json::Object(object) if object.len() == 1 => {
                object.iter().find_map(|(key, number)| match (key.as_str(), number.as_i64()?) {
                    ("infinity", sign @ (-1 | 1)) => Some(Value::Float(sign as f64 * f64::INFINITY)),
                    (name, micros) => Some(Value::Time(scale_named(name).filter(|&s| s != Scale::Number)?, micros)),
                })
            }
            _ => None,
        };
        value.map(Self).ok_or_else(|| D::Error::custom("a category or class is not a boolean, number, text or time"))
    }
}
