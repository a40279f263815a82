//! A value as JSON. What JSON has no literal for is an object with one key.

use serde::de::Error as _;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::{Scale, Value};

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (key, number) = match self {
            Value::Missing => return serializer.serialize_none(),
            Value::Bool(flag) => return serializer.serialize_bool(*flag),
            Value::Int(whole @ ..0) => return serializer.serialize_i64(*whole as i64),
            Value::Int(whole) => return serializer.serialize_u64(*whole as u64),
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

impl<'de> Deserialize<'de> for Value<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = match Json::deserialize(deserializer)? {
            Json::Bool(flag) => Some(Value::Bool(flag)),
            Json::String(text) => Some(text.into()),
            Json::Number(number) => number.as_i128().map(Value::Int).or(number.as_f64().map(Value::Float)),
            Json::Object(object) if object.len() == 1 => {
                object.iter().find_map(|(key, number)| match (key.as_str(), number.as_i64()?) {
                    ("infinity", sign @ (-1 | 1)) => Some(Value::Float(sign as f64 * f64::INFINITY)),
                    (name, micros) => Some(Value::Time(Scale::named(name).filter(|&s| s != Scale::Number)?, micros)),
                })
            }
            _ => None,
        };
        value.ok_or_else(|| D::Error::custom("a category or class is not a boolean, number, text or time"))
    }
}
