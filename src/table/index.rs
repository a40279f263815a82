//! Gives each distinct value a code. Training and scoring both turn text into codes here.
//!
//! Text of up to 15 bytes, as most categories are, is packed with its length into one 128-bit
//! key. Finding it then takes one multiplication and one comparison, and follows no pointer.

use std::hash::BuildHasher;
use std::ops::Range;

use arrow_array::{GenericStringArray, OffsetSizeTrait};
use hashbrown::HashMap;

use super::{Text, Value};

const SHORT: usize = 15;
/// No packed text has a length of 255.
const VACANT: u128 = u128::MAX;

/// For each length, the bits of a key that hold text.
static MASKS: [u128; SHORT + 1] = {
    let mut masks = [0; SHORT + 1];
    let mut len = 0;
    while len <= SHORT {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

/// Text in the form in which it is looked up.
#[derive(Clone, Copy)]
pub(crate) enum TextKey<'a> {
    Short(u128),
    Long(&'a [u8]),
}

impl<'a> TextKey<'a> {
    #[inline]
    pub(crate) fn new(text: &'a [u8]) -> Self {
        if text.len() > SHORT {
            return Self::Long(text);
        }
        let mut bytes = [0; 16];
        bytes[..text.len()].copy_from_slice(text);
        Self::packed(u128::from_le_bytes(bytes), text.len())
    }

    #[inline(always)]
    fn packed(bytes: u128, len: usize) -> Self {
        Self::Short(bytes & MASKS[len] | (len as u128) << 120)
    }

    /// The key of `buffer[start..end]`. Reading past the text's end saves a copy.
    #[inline(always)]
    pub(crate) fn within(buffer: &'a [u8], start: usize, end: usize) -> Self {
        let len = end.wrapping_sub(start);
        match buffer.get(start..).and_then(<[u8]>::first_chunk) {
            Some(&bytes) if len <= SHORT => Self::packed(u128::from_le_bytes(bytes), len),
            _ => Self::new(&buffer[start..end]),
        }
    }
}

impl Text {
    /// Calls `visit` with the position and key of each of `rows`, nulls included.
    #[inline(always)]
    pub(crate) fn for_each_key(&self, rows: impl Iterator<Item = usize>, mut visit: impl FnMut(usize, TextKey<'_>)) {
        #[inline(always)]
        fn by_offsets<O: OffsetSizeTrait>(
            array: &GenericStringArray<O>,
            rows: impl Iterator<Item = usize>,
            visit: &mut impl FnMut(usize, TextKey<'_>),
        ) {
            let (offsets, buffer) = (array.value_offsets(), array.value_data());
            for (position, row) in rows.enumerate() {
                let ends = &offsets[row..row + 2];
                visit(position, TextKey::within(buffer, ends[0].as_usize(), ends[1].as_usize()));
            }
        }
        match self {
            Self::Small(array) => by_offsets(array, rows, &mut visit),
            Self::Large(array) => by_offsets(array, rows, &mut visit),
            Self::View(array) => {
                let (views, buffers): (&[u128], _) = (array.views(), array.data_buffers());
                for (position, row) in rows.enumerate() {
                    let (view, len) = (views[row], views[row] as u32 as usize);
                    let (buffer, start) = ((view >> 64) as u32 as usize, (view >> 96) as usize);
                    let key = match len {
                        0..=12 => TextKey::packed(view >> 32, len),
                        // The view of a null may point anywhere.
                        _ => match buffers.get(buffer).filter(|buffer| start + len <= buffer.len()) {
                            Some(buffer) => TextKey::within(buffer, start, start + len),
                            None => TextKey::Short(0),
                        },
                    };
                    visit(position, key);
                }
            }
        }
    }
}

/// Distinct values, each with the code that it got when it was first added.
#[derive(Clone, Debug)]
pub struct ValueIndex {
    values: Vec<Value<'static>>,
    /// Open addressing; a power of two long, and at most a quarter full.
    short: Vec<(u128, u32)>,
    n_short: usize,
    /// Random, so that no input can be made to collide.
    seeds: [u64; 2],
    long: HashMap<Box<[u8]>, u32>,
    others: HashMap<Value<'static>, u32>,
}

impl Default for ValueIndex {
    fn default() -> Self {
        let long = HashMap::new();
        let seeds = [0_u8, 1].map(|n| long.hasher().hash_one(n));
        Self { values: Vec::new(), short: vec![(VACANT, 0); 64], n_short: 0, seeds, long, others: HashMap::new() }
    }
}

impl ValueIndex {
    /// The values, in the order of their codes.
    pub fn values(&self) -> &[Value<'static>] {
        &self.values
    }

    /// Gives up the values, in the order of their codes.
    pub fn into_values(self) -> Vec<Value<'static>> {
        self.values
    }

    /// The slot that holds `key`, or the vacant one where it belongs.
    #[inline(always)]
    fn slot(&self, key: u128) -> usize {
        let product = u128::from(key as u64 ^ self.seeds[0]) * u128::from((key >> 64) as u64 ^ self.seeds[1]);
        let hash = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let mask = self.short.len() - 1;
        let mut slot = hash as usize & mask;
        while self.short[slot].0 != key && self.short[slot].0 != VACANT {
            slot = (slot + 1) & mask;
        }
        slot
    }

    #[inline(always)]
    pub(crate) fn find_text(&self, key: TextKey<'_>) -> Option<u32> {
        match key {
            TextKey::Short(key) => Some(self.short[self.slot(key)]).filter(|held| held.0 == key).map(|held| held.1),
            TextKey::Long(text) => self.long.get(text).copied(),
        }
    }

    /// The code of `value`, if it was added.
    #[inline]
    pub fn find(&self, value: &Value<'_>) -> Option<u32> {
        match value {
            Value::Text(text) => self.find_text(TextKey::new(text.as_bytes())),
            other => self.others.get(&other.clone().into_owned()).copied(),
        }
    }

    /// The code of `value`, which is added if it is new.
    #[inline]
    pub fn add(&mut self, value: &Value<'_>) -> u32 {
        self.find(value).unwrap_or_else(|| self.insert(value.clone().into_owned()))
    }

    #[inline(always)]
    pub(crate) fn add_text(&mut self, key: TextKey<'_>) -> u32 {
        self.find_text(key).unwrap_or_else(|| self.insert_text(key))
    }

    /// Writes the code of each of `rows` to `out`, adding what is new. Nulls get a code too.
    pub(crate) fn add_all(&mut self, text: &Text, rows: Range<usize>, out: &mut [u32]) {
        text.for_each_key(rows, |position, key| out[position] = self.add_text(key));
    }

    #[cold]
    fn insert_text(&mut self, key: TextKey<'_>) -> u32 {
        let text = match key {
            TextKey::Short(key) => String::from_utf8_lossy(&key.to_le_bytes()[..(key >> 120) as usize]).into_owned(),
            TextKey::Long(text) => String::from_utf8_lossy(text).into_owned(),
        };
        self.add(&text.into())
    }

    #[cold]
    fn insert(&mut self, value: Value<'static>) -> u32 {
        let code = self.values.len() as u32;
        match &value {
            Value::Text(text) => match TextKey::new(text.as_bytes()) {
                TextKey::Short(key) => self.insert_short(key, code),
                TextKey::Long(text) => drop(self.long.insert(text.into(), code)),
            },
            other => drop(self.others.insert(other.clone(), code)),
        }
        self.values.push(value);
        code
    }

    fn insert_short(&mut self, key: u128, code: u32) {
        self.n_short += 1;
        // A collision costs a mispredicted branch on many rows, so small tables grow to avoid one.
        let crowded = self.short.len() < 1024 && self.n_short * self.n_short * 4 > self.short.len();
        if crowded || self.n_short * 4 > self.short.len() {
            let larger = vec![(VACANT, 0); self.short.len() * 2];
            for held in std::mem::replace(&mut self.short, larger).into_iter().filter(|held| held.0 != VACANT) {
                let slot = self.slot(held.0);
                self.short[slot] = held;
            }
        }
        let slot = self.slot(key);
        self.short[slot] = (key, code);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_of_every_length_keeps_its_own_code() {
        let texts: Vec<String> = (0..40).flat_map(|len| ["\0".repeat(len), "é".repeat(len) + "x"]).collect();
        let mut index = ValueIndex::default();
        let mut codes = vec![0; texts.len()];
        index.add_all(&Text::Small(texts.clone().into()), 0..texts.len(), &mut codes);
        assert_eq!(codes, (0..80).collect::<Vec<u32>>());
        index.add_all(&Text::View(texts.clone().into()), 0..texts.len(), &mut codes);
        assert_eq!(codes, (0..80).collect::<Vec<u32>>());
        assert_eq!(index.find(&texts[31].as_str().into()), Some(31));
        assert_eq!(index.find(&"y".into()), None);
    }
}
