//! Arrow's extension types, whose stored numbers or bytes stand for other values.
//!
//! Each gives the cells that the same values give as Python objects.

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{Array, BooleanArray, Decimal128Array, FixedSizeBinaryArray, LargeStringArray};
use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Metadata};

use super::scale::DAY;
use super::{Chunk, Scale, Tick};

/// Each cell's `WIDTH` bytes, if the cells have that many.
fn fixed<const WIDTH: usize>(array: &dyn Array) -> Option<impl Iterator<Item = Option<[u8; WIDTH]>>> {
    let has_width = |array: &&FixedSizeBinaryArray| array.value_length() as usize == WIDTH;
    Some(array.as_fixed_size_binary_opt().filter(has_width)?.iter().map(|cell| cell?.try_into().ok()))
}

fn uuid(bytes: [u8; 16]) -> String {
    let digits = format!("{:032x}", u128::from_be_bytes(bytes));
    [&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-")
}

fn wide_integers(cells: impl Iterator<Item = Option<[u8; 16]>>, is_signed: bool) -> Chunk<'static> {
    let wholes: Decimal128Array = cells.map(|cell| cell.map(i128::from_le_bytes)).collect();
    match wholes.iter().position(|whole| !is_signed && whole.is_some_and(i128::is_negative)) {
        Some(row) => Chunk::unusable(
            wholes.len(),
            &format!("row {row}: the integer needs over 127 bits; convert it to a float or to text"),
        ),
        None => Chunk::from_arrow(&wholes.with_data_type(DataType::Decimal128(38, 0))),
    }
}

/// DuckDB's time with a zone, in UTC. The low 24 bits count seconds down from the largest offset.
fn zoned_time(bytes: [u8; 8]) -> i64 {
    const LARGEST_OFFSET: i64 = 16 * 60 * 60 - 1;
    let bits = u64::from_le_bytes(bytes);
    let (micros, offset) = ((bits >> 24) as i64, LARGEST_OFFSET - (bits & 0xFF_FFFF) as i64);
    (micros - offset * 1_000_000).rem_euclid(DAY)
}

/// The cells of an array of the extension type `name`, if it is a known one.
fn known(array: &dyn Array, name: &str) -> Option<Chunk<'static>> {
    Some(match name {
        "arrow.bool8" => {
            Chunk::from_arrow(&BooleanArray::from_unary(array.as_primitive_opt::<Int8Type>()?, |byte| byte != 0))
        }
        "arrow.uuid" => Chunk::from_arrow(&fixed(array)?.map(|cell| cell.map(uuid)).collect::<LargeStringArray>()),
        "hugeint" | "uhugeint" => wide_integers(fixed(array)?, name == "hugeint"),
        "time_tz" => {
            let micros: Vec<_> = fixed(array)?.map(|cell| cell.map_or(i64::MIN, zoned_time)).collect();
            Chunk::times(micros, Scale::Time, Tick::Micros(1))
        }
        _ => return None,
    })
}

impl Chunk<'static> {
    /// As [`Chunk::from_arrow`], given the metadata of the array's field, which may name an extension type.
    pub fn from_arrow_field(array: &dyn Array, metadata: &Metadata) -> Self {
        #[derive(serde::Deserialize)]
        struct Opaque {
            type_name: String,
        }
        let Some(name) = metadata.get(EXTENSION_TYPE_NAME_KEY) else { return Self::from_arrow(array) };
        // A database's own types share one extension, and are named in its details.
        let details = metadata.get(EXTENSION_TYPE_METADATA_KEY).filter(|_| name == "arrow.opaque");
        let opaque = details.and_then(|details| serde_json::from_slice::<Opaque>(details.as_bytes()).ok());
        let name = opaque.as_ref().map_or(name, |opaque| &opaque.type_name);
        known(array, name).unwrap_or_else(|| match array.data_type() {
            // Another program's encoding is no text, and a period's number is not its value.
            kind if kind.is_binary() || name == "pandas.period" => Self::untestable(array.len(), name),
            _ => Self::from_arrow(array),
        })
    }
}
