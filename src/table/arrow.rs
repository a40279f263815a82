//! Arrow arrays as chunks. Numbers, times, text and dictionaries are read in place.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch, downcast_dictionary_array};
use arrow_buffer::ScalarBuffer;
use arrow_schema::{DataType, TimeUnit};

use super::chunk::{Cells, Text};
use super::scale::DAY;
use super::{Chunk, Column, Number, Numbers, Scale, Table, Tick, Value};
use crate::Result;

fn numbers<T: ArrowPrimitiveType<Native: Number>>(array: &dyn Array) -> Chunk<'static> {
    Chunk::numbers(Numbers::new(array.as_primitive::<T>().values().clone()))
}

fn times(array: &dyn Array, scale: Scale, tick: Tick) -> Chunk<'static> {
    let data = array.to_data();
    let buffer = data.buffers()[0].clone();
    if array.data_type().primitive_width() == Some(8) {
        return Chunk::times(ScalarBuffer::<i64>::new(buffer, data.offset(), data.len()), scale, tick);
    }
    let narrow = ScalarBuffer::<i32>::new(buffer, data.offset(), data.len());
    Chunk::times(narrow.iter().map(|&ticks| i64::from(ticks)).collect::<Vec<_>>(), scale, tick)
}

fn tick(unit: &TimeUnit) -> Tick {
    match unit {
        TimeUnit::Second => Tick::Micros(1_000_000),
        TimeUnit::Millisecond => Tick::Micros(1000),
        TimeUnit::Microsecond => Tick::Micros(1),
        TimeUnit::Nanosecond => Tick::Nano,
    }
}

/// Decimals as the floats that their digits would parse to, or as integers where they are whole.
fn decimals<T: DecimalType<Native: Into<i128>>>(array: &dyn Array, scale: i8) -> Chunk<'static> {
    let digits = array.as_primitive::<T>().values().iter().map(|&digits| digits.into());
    if scale == 0
        && let Ok(whole) = digits.clone().map(i64::try_from).collect::<Result<Vec<i64>, _>>()
    {
        return Chunk::numbers(Numbers::new(whole));
    }
    // One division is exactly rounded while both of its operands are exact.
    let divisor = (0..=22).contains(&scale).then(|| 10_i128.pow(scale as u32) as f64);
    let float = |digits: i128| match divisor {
        Some(divisor) if digits.unsigned_abs() < 1 << 53 => digits as i64 as f64 / divisor,
        _ => format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN),
    };
    Chunk::numbers(Numbers::new(digits.map(float).collect::<Vec<f64>>()))
}

fn text(text: Text) -> Chunk<'static> {
    let len = text.len();
    Chunk::new(Cells::Text(text.into()), len)
}

impl Chunk<'static> {
    /// Views an Arrow array. A type that a tree cannot test is an error only if it is used.
    pub fn from_arrow(array: &dyn Array) -> Self {
        let chunk = match array.data_type() {
            DataType::Null => Self::values((0..array.len()).map(|_| Value::Missing)),
            DataType::Boolean => {
                Self::booleans(Numbers::new(array.as_boolean().values().iter().map(u8::from).collect::<Vec<_>>()))
            }
            DataType::Float64 => numbers::<Float64Type>(array),
            DataType::Float32 => numbers::<Float32Type>(array),
            DataType::Float16 => {
                let halves = array.as_primitive::<Float16Type>().values();
                Self::numbers(Numbers::new(halves.iter().map(|half| half.to_f32()).collect::<Vec<_>>()))
            }
            DataType::Int64 => numbers::<Int64Type>(array),
            DataType::Int32 => numbers::<Int32Type>(array),
            DataType::Int16 => numbers::<Int16Type>(array),
            DataType::Int8 => numbers::<Int8Type>(array),
            DataType::UInt64 => numbers::<UInt64Type>(array),
            DataType::UInt32 => numbers::<UInt32Type>(array),
            DataType::UInt16 => numbers::<UInt16Type>(array),
            DataType::UInt8 => numbers::<UInt8Type>(array),
            DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, *scale),
            DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, *scale),
            DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, *scale),
            DataType::Timestamp(unit, _) => times(array, Scale::Timestamp, tick(unit)),
            DataType::Date32 => times(array, Scale::Timestamp, Tick::Micros(DAY)),
            DataType::Date64 => times(array, Scale::Timestamp, Tick::Micros(1000)),
            DataType::Time32(unit) | DataType::Time64(unit) => times(array, Scale::Time, tick(unit)),
            DataType::Duration(unit) => times(array, Scale::Duration, tick(unit)),
            DataType::Utf8 => text(Text::Small(array.as_string().clone())),
            DataType::LargeUtf8 => text(Text::Large(array.as_string().clone())),
            DataType::Utf8View => text(Text::View(array.as_string_view().clone())),
            _ => downcast_dictionary_array!(
                array => Self::coded(Numbers::new(array.keys().values().clone()), Self::from_arrow(array.values())),
                other => Self::unusable(
                    array.len(),
                    &format!("a tree cannot test the type {other}; convert it to text or numbers, or ignore the column"),
                )
            ),
        };
        chunk.with_nulls(array.nulls())
    }
}

impl Table<'static> {
    /// Views Arrow record batches, which share one schema, as one table.
    pub fn from_arrow(schema: &arrow_schema::Schema, batches: &[RecordBatch]) -> Result<Self> {
        if batches.iter().any(|batch| batch.num_columns() != schema.fields().len()) {
            return Err(crate::Error::Data("the record batches do not all follow the schema".into()));
        }
        Self::new(schema.fields().iter().enumerate().map(|(index, field)| {
            Column::from_chunks(field.name(), batches.iter().map(|batch| Chunk::from_arrow(batch.column(index))))
        }))
    }
}
