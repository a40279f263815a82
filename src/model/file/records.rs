//! The shapes of the model file's JSON objects.

use serde::{Deserialize, Serialize, Serializer};

use crate::Value;
use crate::options::Missing;
use crate::tree::{LeftOut, Training};

/// The version of the model file that this release writes. It reads this one and all earlier.
pub const FORMAT_VERSION: u64 = 2;
pub(super) const FORMAT: &str = "id3rs";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelRecord {
    pub(super) format: String,
    pub(super) format_version: u64,
    pub(super) training: Training,
    pub(super) task: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) classes: Vec<Value<'static>>,
    pub(super) missing: Missing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) array_width: Option<usize>,
    pub(super) features: Vec<FeatureRecord>,
    pub(super) combine: Combine,
    /// Written by `lines`.
    #[serde(skip_serializing)]
    pub(super) trees: Vec<NodeLists>,
}

/// How the outputs of the trees make the model's.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Combine {
    Single,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) order: Vec<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) from_text: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) markers: Vec<String>,
    #[serde(default, skip_serializing_if = "crate::Cleaning::is_empty")]
    pub(super) cleaning: crate::Cleaning,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) complete: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) zoned: bool,
}

/// The entries of [`NodeLists::test`].
pub(super) mod test_kind {
    pub(crate) const THRESHOLD: u8 = 0;
    pub(crate) const THRESHOLD_MISSING_LEFT: u8 = 1;
    pub(crate) const THRESHOLD_MISSING_RIGHT: u8 = 2;
    pub(crate) const KNOWN: u8 = 3;
    pub(crate) const SUBSETS: u8 = 4;
    pub(crate) const BRANCHES: u8 = 5;
}

/// A list of numbers of any type.
pub(super) trait List: Sync {
    fn len(&self) -> usize;
    /// Up to `len` entries from `start` on, as a JSON array.
    fn to_json(&self, start: usize, len: usize) -> String;
}

impl<T: Serialize + Sync> List for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn to_json(&self, start: usize, len: usize) -> String {
        serde_json::to_string(&self[start..self.len().min(start + len)]).expect("numbers can be written")
    }
}

macro_rules! node_lists {
    ($($name:ident: $entry:ty,)*) => {
        /// All the nodes of one tree. An absent list is an empty one.
        #[derive(Default, Deserialize)]
        #[serde(deny_unknown_fields, default)]
        pub(super) struct NodeLists {
            $(pub(super) $name: Vec<$entry>,)*
        }

        impl NodeLists {
            pub(super) fn by_name(&self) -> Vec<(&'static str, &dyn List)> {
                vec![$((stringify!($name), &self.$name),)*]
            }

            /// Continues each list with its entries in `parts`.
            pub(super) fn extend(&mut self, parts: &[Self]) {
                $(
                    self.$name.reserve(parts.iter().map(|part| part.$name.len()).sum());
                    parts.iter().for_each(|part| self.$name.extend_from_slice(&part.$name));
                )*
            }
        }
    };
}

node_lists! {
    first_child: u32,
    feature: u32,
    test: u8,
    gain: Number,
    threshold: Number,
    n_codes: u32,
    code: Code,
    n_classes: u32,
    class: u32,
    weight: Number,
    rows: Number,
    probability: Number,
    inherited: Number,
    value: Number,
}

/// A category's position, or -1, which has the bits of [`MISSING_CODE`](crate::MISSING_CODE).
pub(super) type Code = i32;

/// A double, written without a fraction when it has none.
#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub(super) struct Number(pub(super) f64);

impl Serialize for Number {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as i32 {
            // Comparing bits keeps the sign of -0.
            whole if f64::from(whole).to_bits() == self.0.to_bits() => serializer.serialize_i32(whole),
            _ => serializer.serialize_f64(self.0),
        }
    }
}
