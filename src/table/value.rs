//! One cell, category or label, and the rules for comparing and printing it.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::Scale;

/// One cell. Numbers are equal when their values are, so `Int(1)` equals `Float(1.0)`.
/// The order is booleans, numbers, times, text by code point, then missing.
#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    /// No value. A `Float` that is NaN counts as this too.
    #[default]
    Missing,
    /// True or false, which is a category.
    Bool(bool),
    /// A whole number. As a category or a label, one that fits neither `i64` nor `u64` is its digits.
    Int(i128),
    /// Any other number.
    Float(f64),
    /// A point in time, a time of day or a duration, in microseconds.
    Time(Scale, i64),
    /// Text, which is a category.
    Text(Cow<'a, str>),
}

/// What decides a value's identity and order.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key<'a> {
    Bool(bool),
    /// The nearest float, then the exact integer, which tells large neighbours apart.
    Number(u64, i128),
    Time(Scale, i64),
    Text(&'a str),
    Missing,
}

/// Maps floats to integers of the same order, with both zeros as one.
#[inline]
pub(crate) fn order_key(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    bits ^ (((bits as i64 >> 63) as u64) | 1 << 63)
}

#[inline]
pub(crate) fn from_order_key(key: u64) -> f64 {
    f64::from_bits(key ^ (((!key as i64 >> 63) as u64) | 1 << 63))
}

impl Scale {
    /// The number or the time at a position on this scale.
    pub fn value(self, position: f64) -> Value<'static> {
        if self == Self::Number { Value::Float(position) } else { Value::Time(self, position as i64) }
    }
}

impl Value<'_> {
    fn key(&self) -> Key<'_> {
        match *self {
            Self::Bool(flag) => Key::Bool(flag),
            Self::Int(whole) => Key::Number(order_key(whole as f64), whole),
            Self::Float(number) if !number.is_nan() => Key::Number(order_key(number), number as i128),
            Self::Time(scale, micros) => Key::Time(scale, micros),
            Self::Text(ref text) => Key::Text(text),
            Self::Missing | Self::Float(_) => Key::Missing,
        }
    }

    /// Whether this is `Missing` or NaN.
    #[inline]
    pub fn is_missing(&self) -> bool {
        match self {
            Self::Float(number) => number.is_nan(),
            other => matches!(other, Self::Missing),
        }
    }

    /// The scale and position of a number or a time.
    #[inline]
    pub fn ordered(&self) -> Option<(Scale, f64)> {
        match *self {
            Self::Int(whole) => Some((Scale::Number, whole as f64)),
            Self::Float(number) if !number.is_nan() => Some((Scale::Number, number)),
            Self::Time(scale, micros) => Some((scale, micros as f64)),
            _ => None,
        }
    }

    /// The same value, owning its text.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Missing => Value::Missing,
            Self::Bool(flag) => Value::Bool(flag),
            Self::Int(whole) => Value::Int(whole),
            Self::Float(number) => Value::Float(number),
            Self::Time(scale, micros) => Value::Time(scale, micros),
            Self::Text(text) => Value::Text(Cow::Owned(text.into_owned())),
        }
    }

    /// The same value, borrowing its text.
    #[inline]
    pub fn as_ref(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }

    /// The one spelling of a category, whatever container held it: whole floats become integers.
    #[must_use]
    pub fn canonical(self) -> Self {
        match self {
            Self::Float(number) if number.fract() == 0.0 && (i64::MIN as f64..u64::MAX as f64).contains(&number) => {
                Self::Int(number as i128)
            }
            other => other,
        }
    }

    /// The value as an error message shows it: text is quoted, and cut if long.
    pub fn quoted(&self) -> String {
        match self {
            Self::Text(text) => match text.char_indices().nth(60) {
                Some((end, _)) => format!("{:?}...", &text[..end]),
                None => format!("{text:?}"),
            },
            other => other.to_string(),
        }
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            // An integer's key takes a slow conversion.
            (Self::Int(whole), Self::Int(other)) => whole == other,
            _ => self.key() == other.key(),
        }
    }
}

impl Eq for Value<'_> {}

impl PartialOrd for Value<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Value<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("missing"),
            Self::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Int(whole) => write!(f, "{whole}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Time(scale, micros) => f.write_str(&scale.show(*micros as f64)),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_compare_by_value() {
        assert_eq!(Value::Int(1), Value::Float(1.0));
        assert_eq!(Value::Int(0), Value::Float(-0.0));
        assert!(Value::Int(1 << 53) < Value::Int((1 << 53) + 1));
        assert!(Value::Float(-0.5) < Value::Int(0));
        assert_eq!(Value::Float(f64::NAN), Value::Missing);
    }
}
