//! A tree's labels in one type, as a column of SQL, ONNX or Java needs them.

use crate::Value;

/// The labels, in the order of the classes. Times and mixed types are written as text.
pub(super) enum Labels {
    Flags(Vec<bool>),
    Integers(Vec<i64>),
    Reals(Vec<f64>),
    Texts(Vec<String>),
}

impl Labels {
    pub(super) fn new(classes: &[Value<'_>]) -> Self {
        let flag = |label: &Value<'_>| if let Value::Bool(flag) = *label { Some(flag) } else { None };
        let integer = |label: &Value<'_>| if let Value::Int(whole) = *label { whole.try_into().ok() } else { None };
        let real = |label: &Value<'_>| match *label {
            Value::Float(number) => Some(number),
            Value::Int(whole) => (whole.unsigned_abs() <= 1 << 53).then_some(whole as f64),
            _ => None,
        };
        (classes.iter().map(flag).collect::<Option<_>>().map(Self::Flags))
            .or_else(|| classes.iter().map(integer).collect::<Option<_>>().map(Self::Integers))
            .or_else(|| classes.iter().map(real).collect::<Option<_>>().map(Self::Reals))
            .unwrap_or_else(|| Self::Texts(classes.iter().map(Value::to_string).collect()))
    }

    /// The labels as values of the one type.
    pub(super) fn values(&self) -> Vec<Value<'_>> {
        match self {
            Self::Flags(flags) => flags.iter().map(|&flag| flag.into()).collect(),
            Self::Integers(integers) => integers.iter().map(|&whole| whole.into()).collect(),
            Self::Reals(reals) => reals.iter().map(|&real| real.into()).collect(),
            Self::Texts(texts) => texts.iter().map(|text| text.as_str().into()).collect(),
        }
    }
}
