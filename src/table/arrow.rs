//! Arrow arrays as chunks. Numbers, times, text, bytes and dictionaries are read in place.

use std::fmt::Display;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrowPrimitiveType, FixedSizeBinaryArray, GenericBinaryArray, GenericStringArray, IntervalMonthDayNanoArray,
    LargeBinaryArray, OffsetSizeTrait, RecordBatch, RunArray, UnionArray,
};
use arrow_buffer::{OffsetBuffer, ScalarBuffer, i256};
use arrow_schema::{DataType, IntervalUnit, TimeUnit, UnionFields};

use super::chunk::{Cells, Text};
use super::scale::DAY;
use super::{Chunk, Column, Number, Numbers, Scale, Strided, Table, Tick, Value};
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

/// Decimals as the floats that their digits would parse to, or as integers where a float might
/// round a whole one. `narrow` gives the digits as one integer, if they fit.
fn decimals<T: DecimalType<Native: Display>>(
    array: &dyn Array,
    scale: i8,
    narrow: impl Fn(T::Native) -> Option<i128>,
) -> Chunk<'static> {
    const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
    let cells = array.as_primitive::<T>().values().iter().copied();
    if scale == 0
        && let Some(whole) = cells.clone().map(|cell| narrow(cell)?.try_into().ok()).collect::<Option<Vec<i64>>>()
    {
        return Chunk::numbers(Numbers::new(whole));
    }
    let one = u32::try_from(scale).ok().and_then(|scale| 10_i128.checked_pow(scale));
    // One division is exactly rounded while both of its operands are exact.
    let divisor = one.filter(|_| scale <= 22).map(|one| one as f64);
    let float = |cell| match divisor.zip(narrow(cell)) {
        Some((divisor, digits)) if digits.unsigned_abs() < EXACT.into() => digits as i64 as f64 / divisor,
        _ => format!("{cell}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN),
    };
    let floats: Vec<f64> = cells.clone().map(float).collect();
    if floats.iter().all(|float| float.abs() < EXACT as f64) {
        return Chunk::numbers(Numbers::new(floats));
    }
    Chunk::values(cells.zip(floats).map(|(cell, float)| match narrow(cell).zip(one) {
        Some((digits, one)) if digits % one == 0 => Value::Int(digits / one),
        _ => Value::Float(float),
    }))
}

/// SQL's intervals, which are durations unless they count months.
fn intervals(array: &IntervalMonthDayNanoArray) -> Chunk<'static> {
    if let Some(row) = array.iter().position(|interval| interval.is_some_and(|interval| interval.months != 0)) {
        let problem = format!("row {row} counts months, which have no one length; use days, or ignore the column");
        return Chunk::unusable(array.len(), &problem);
    }
    let micros = |interval: &IntervalMonthDayNano| {
        i64::from(interval.days).saturating_mul(DAY).saturating_add(interval.nanoseconds.div_euclid(1000))
    };
    Chunk::times(array.values().iter().map(micros).collect::<Vec<_>>(), Scale::Duration, Tick::Micros(1))
}

/// Runs written out. Unlike a dictionary, they do not make their values categories.
fn runs<R: RunEndIndexType>(array: &RunArray<R>) -> Chunk<'static> {
    let values = Chunk::from_arrow(array.values());
    let positions = (0..array.len()).map(|row| array.get_physical_index(row));
    match Column::from_chunks("", [values.clone()]).scale() {
        Some(_) => Chunk::values(positions.map(|position| values.get(position).into_owned())),
        None => Chunk::coded(Numbers::new(positions.map(|position| position as u64).collect::<Vec<_>>()), values),
    }
}

/// Cells of several types, as in a Python list.
fn mixed(array: &UnionArray, fields: &UnionFields) -> Chunk<'static> {
    let child =
        |(id, field): (i8, &arrow_schema::FieldRef)| (id, Chunk::from_arrow_field(array.child(id), field.metadata()));
    let children: Vec<_> = fields.iter().map(child).collect();
    let mut values = Vec::with_capacity(array.len());
    for row in 0..array.len() {
        let Some((_, child)) = children.iter().find(|(id, _)| *id == array.type_id(row)) else {
            return Chunk::unusable(array.len(), &format!("row {row} is of no type that the column declares"));
        };
        if let Some(reason) = child.unusable_reason() {
            return Chunk::unusable(array.len(), reason);
        }
        values.push(child.get(array.value_offset(row)).into_owned());
    }
    Chunk::values(values)
}

fn bytes<O: OffsetSizeTrait>(array: &GenericStringArray<O>) -> GenericBinaryArray<O> {
    GenericBinaryArray::new(array.offsets().clone(), array.values().clone(), None)
}

fn fixed_bytes(array: &FixedSizeBinaryArray) -> Chunk<'static> {
    let offsets = OffsetBuffer::from_repeated_length(array.value_length() as usize, array.len());
    text(Text::Large(LargeBinaryArray::new(offsets, array.values().clone(), None)))
}

fn text(text: Text) -> Chunk<'static> {
    let len = text.len();
    Chunk::new(Cells::Text(text.into()), len)
}

impl Chunk<'static> {
    /// Views an Arrow array. A type that a tree cannot test is an error only if it is used.
    pub fn from_arrow(array: &dyn Array) -> Self {
        let chunk = match array.data_type() {
            DataType::Null => Self::numbers(Numbers::new(Strided::shared(vec![f64::NAN].into(), 0, array.len()))),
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
            DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, *scale, |digits| Some(digits.into())),
            DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, *scale, |digits| Some(digits.into())),
            DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, *scale, Some),
            DataType::Decimal256(_, scale) => decimals::<Decimal256Type>(array, *scale, i256::to_i128),
            DataType::Timestamp(unit, zone) => times(array, Scale::Timestamp, tick(unit)).zoned(zone.is_some()),
            DataType::Date32 => times(array, Scale::Timestamp, Tick::Micros(DAY)),
            DataType::Date64 => times(array, Scale::Timestamp, Tick::Micros(1000)),
            DataType::Time32(unit) | DataType::Time64(unit) => times(array, Scale::Time, tick(unit)),
            DataType::Duration(unit) => times(array, Scale::Duration, tick(unit)),
            DataType::Interval(IntervalUnit::MonthDayNano) => intervals(array.as_primitive()),
            DataType::RunEndEncoded(ends, _) => match ends.data_type() {
                DataType::Int16 => runs(array.as_run::<Int16Type>()),
                DataType::Int32 => runs(array.as_run::<Int32Type>()),
                _ => runs(array.as_run::<Int64Type>()),
            },
            DataType::Utf8 => text(Text::Small(bytes(array.as_string()))),
            DataType::LargeUtf8 => text(Text::Large(bytes(array.as_string()))),
            DataType::Utf8View => text(Text::View(array.as_string_view().clone().to_binary_view())),
            DataType::Binary => text(Text::Small(array.as_binary().clone())),
            DataType::LargeBinary => text(Text::Large(array.as_binary().clone())),
            DataType::BinaryView => text(Text::View(array.as_binary_view().clone())),
            DataType::FixedSizeBinary(_) => fixed_bytes(array.as_fixed_size_binary()),
            DataType::Union(fields, _) => mixed(array.as_union(), fields),
            other => match array.as_any_dictionary_opt() {
                Some(coded) => Self::from_arrow(coded.keys()).into_coded(Self::from_arrow(coded.values())),
                None => Self::untestable(array.len(), other),
            },
        };
        chunk.with_nulls(array.nulls())
    }

    pub(super) fn untestable(len: usize, kind: &dyn Display) -> Self {
        Self::unusable(
            len,
            &format!("a tree cannot test the type {kind}; convert it to text or numbers, or ignore the column"),
        )
    }
}

impl Table<'static> {
    /// Views Arrow record batches, which share one schema, as one table.
    pub fn from_arrow(schema: &arrow_schema::Schema, batches: &[RecordBatch]) -> Result<Self> {
        if batches.iter().any(|batch| batch.num_columns() != schema.fields().len()) {
            return Err(crate::Error::Data("the record batches do not all follow the schema".into()));
        }
        Self::new(schema.fields().iter().enumerate().map(|(index, field)| {
            let is_ordered = field.dict_is_ordered() == Some(true);
            let chunk = |batch: &RecordBatch| {
                Chunk::from_arrow_field(batch.column(index), field.metadata()).ordered_if(is_ordered)
            };
            Column::from_chunks(field.name(), batches.iter().map(chunk))
        }))
    }
}
