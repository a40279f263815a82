//! Gives each distinct value a code. Training and scoring both turn text into codes here.
//!
//! Text of up to 15 bytes, as most categories are, is packed with its length into one 128-bit
//! key. Finding it then takes two multiplications and one comparison, and follows no pointer.
//! The key of longer text holds its end, and names one likely match to compare it with.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use arrow_array::{GenericBinaryArray, OffsetSizeTrait};
use hashbrown::HashMap;

use super::{Text, Value};

const SHORT: usize = 15;
/// The key of a vacant slot.
const VACANT: u128 = u128::MAX - 1;
/// Keys are read in a loop of their own, this many at a time, so that cache misses overlap.
pub(crate) const KEY_BATCH: usize = 64;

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

#[inline(always)]
fn packed(bytes: u128, len: usize) -> u128 {
    bytes & MASKS[len] | (len as u128) << 120
}

#[inline(always)]
fn is_long(key: u128) -> bool {
    (key >> 120) as usize > SHORT
}

/// The key of `text`, from loads that overlap where it is not a power of two long.
#[inline]
fn key_of(text: &[u8]) -> u128 {
    let len = text.len();
    if let Some(&end) = text.last_chunk() {
        return u128::from_le_bytes(end) >> 8 | ((len % 128 + SHORT + 1) as u128) << 120;
    }
    let bytes = match (text.first_chunk().zip(text.last_chunk()), text.first_chunk().zip(text.last_chunk())) {
        (Some((&head, &tail)), _) => {
            u128::from(u64::from_le_bytes(head)) | u128::from(u64::from_le_bytes(tail)) << (8 * (len - 8))
        }
        (_, Some((&head, &tail))) => {
            (u64::from(u32::from_le_bytes(head)) | u64::from(u32::from_le_bytes(tail)) << (8 * (len - 4))).into()
        }
        _ => text.iter().rev().fold(0_u32, |bytes, &byte| bytes << 8 | u32::from(byte)).into(),
    };
    packed(bytes, len)
}

impl Text {
    /// Writes the key of each of `rows`, nulls included.
    #[inline(always)]
    fn write_keys(&self, rows: &[usize], keys: &mut [u128]) {
        #[inline(always)]
        fn by_offsets<O: OffsetSizeTrait>(array: &GenericBinaryArray<O>, rows: &[usize], keys: &mut [u128]) {
            let (offsets, buffer) = (array.value_offsets(), array.value_data());
            // Each key first holds its text's place, so that neither kind of load waits for the other.
            for (key, &row) in keys.iter_mut().zip(rows) {
                *key = offsets[row].as_usize() as u128 | (offsets[row + 1].as_usize() as u128) << 64;
            }
            for key in &mut keys[..rows.len()] {
                let (start, end) = (*key as usize, (*key >> 64) as usize);
                // Reading past the text's end saves a branch on its length.
                *key = match buffer.get(start..).and_then(<[u8]>::first_chunk) {
                    Some(&bytes) if end.wrapping_sub(start) <= SHORT => packed(u128::from_le_bytes(bytes), end - start),
                    _ => key_of(&buffer[start..end]),
                };
            }
        }
        match self {
            Self::Small(array) => by_offsets(array, rows, keys),
            Self::Large(array) => by_offsets(array, rows, keys),
            Self::View(array) => {
                let views: &[u128] = array.views();
                for (key, &row) in keys.iter_mut().zip(rows) {
                    *key = match views[row] as u32 as usize {
                        len @ 0..=12 => packed(views[row] >> 32, len),
                        _ => key_of(self.bytes(row)),
                    };
                }
            }
        }
    }

    /// The text of `row`. Arrow's producers do not all check their UTF-8, so a byte that is not
    /// valid is spelled as `\xe9`, which keeps distinct cells distinct.
    #[inline]
    pub(super) fn get(&self, row: usize) -> Cow<'_, str> {
        let bytes = self.bytes(row);
        let spell = |part: std::str::Utf8Chunk<'_>| format!("{}{}", part.valid(), part.invalid().escape_ascii());
        str::from_utf8(bytes).map_or_else(|_| bytes.utf8_chunks().map(spell).collect(), Cow::Borrowed)
    }

    /// The bytes of `row`; anything for a null.
    #[inline]
    fn bytes(&self, row: usize) -> &[u8] {
        match self {
            Self::Small(array) => array.value(row),
            Self::Large(array) => array.value(row),
            // The view of a null may point anywhere.
            Self::View(array) if arrow_array::Array::is_null(array, row) => &[],
            Self::View(array) => array.value(row),
        }
    }
}

/// Distinct values, each with the code that it got when it was first added.
#[derive(Clone, Debug)]
pub(crate) struct ValueIndex {
    values: Vec<Value<'static>>,
    /// Each key and the code of its first text, after one entry that stands for a vacant slot.
    keyed: Vec<(u128, u32)>,
    /// Positions in `keyed`, by open addressing; a power of two long.
    slots: Vec<u32>,
    /// Random and odd, so that no input can be made to collide.
    factors: [u64; 2],
    long: HashMap<Box<[u8]>, u32>,
    others: HashMap<Value<'static>, u32>,
}

impl Default for ValueIndex {
    fn default() -> Self {
        let long = HashMap::new();
        let factors = [0_u8, 1].map(|n| long.hasher().hash_one(n) | 1);
        Self {
            values: Vec::new(),
            keyed: vec![(VACANT, 0)],
            slots: vec![0; 256],
            factors,
            long,
            others: HashMap::new(),
        }
    }
}

impl ValueIndex {
    /// The values, in the order of their codes.
    pub(crate) fn values(&self) -> &[Value<'static>] {
        &self.values
    }

    /// Gives up the values, in the order of their codes.
    pub(crate) fn into_values(self) -> Vec<Value<'static>> {
        self.values
    }

    #[inline(always)]
    fn home(&self, key: u128) -> usize {
        let sum =
            (key as u64).wrapping_mul(self.factors[0]).wrapping_add(((key >> 64) as u64).wrapping_mul(self.factors[1]));
        // Folding once more keeps keys in even steps from falling into runs of slots.
        ((sum ^ sum >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & (self.slots.len() - 1)
    }

    /// The slot that holds `key`, or the vacant one where it belongs.
    #[inline(always)]
    fn slot(&self, key: u128) -> usize {
        let mut slot = self.home(key);
        while self.keyed[self.slots[slot] as usize].0 != key && self.slots[slot] != 0 {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    #[inline(always)]
    fn find_key<'t>(&self, key: u128, text: impl FnOnce() -> &'t [u8]) -> Option<u32> {
        if is_long(key) {
            return self.long.get(text()).copied();
        }
        let (held, code) = self.keyed[self.slots[self.slot(key)] as usize];
        (held == key).then_some(code)
    }

    /// The code of `text`, if it was added.
    #[inline]
    pub(crate) fn find_text(&self, text: &[u8]) -> Option<u32> {
        self.find_key(key_of(text), || text)
    }

    /// The code of `value`, if it was added.
    #[inline]
    pub(crate) fn find(&self, value: &Value<'_>) -> Option<u32> {
        match value {
            Value::Text(text) => self.find_text(text.as_bytes()),
            other => self.others.get(&other.clone().into_owned()).copied(),
        }
    }

    /// The code of `value`, which is added if it is new. An integer past 64 bits is added as its
    /// digits, since the model file and the exports have no type for it.
    #[inline]
    pub(crate) fn add(&mut self, value: &Value<'_>) -> u32 {
        self.find(value).unwrap_or_else(|| match *value {
            Value::Int(whole) if !(i64::MIN.into()..=u64::MAX.into()).contains(&whole) => {
                self.add_text(&whole.to_string())
            }
            _ => self.insert(value.clone().into_owned()),
        })
    }

    /// As [`ValueIndex::add`], for text.
    #[inline]
    pub(crate) fn add_text(&mut self, text: &str) -> u32 {
        self.find_text(text.as_bytes()).unwrap_or_else(|| self.insert(text.to_owned().into()))
    }

    /// Writes the code of each of up to [`KEY_BATCH`] rows, or `absent`. Nulls get any code.
    #[inline(never)]
    pub(crate) fn find_all(&self, text: &Text, rows: &[usize], absent: u32, codes: &mut [u32]) {
        let mut keys = [0; KEY_BATCH];
        text.write_keys(rows, &mut keys);
        let (keyed, slots) = (&self.keyed[..], &self.slots[..]);
        for ((code, &key), &row) in codes.iter_mut().zip(&keys).zip(rows) {
            let (held, first) = keyed[slots[self.home(key)] as usize];
            let is_first =
                || matches!(&self.values[first as usize], Value::Text(held) if held.as_bytes() == text.bytes(row));
            *code = if held == key && (!is_long(key) || is_first()) {
                first
            } else {
                self.find_further(key, text, row).unwrap_or(absent)
            };
        }
    }

    #[inline(never)]
    fn find_further(&self, key: u128, text: &Text, row: usize) -> Option<u32> {
        self.find_key(key, || text.bytes(row))
    }

    /// Writes the code of each of `rows` to `codes`, adding what is new. None may be null.
    pub(crate) fn add_all(&mut self, text: &Text, rows: Range<usize>, codes: &mut [u32]) {
        for (codes, first) in codes.chunks_mut(KEY_BATCH).zip(rows.step_by(KEY_BATCH)) {
            let rows: [usize; KEY_BATCH] = std::array::from_fn(|offset| first + offset);
            self.find_all(text, &rows[..codes.len()], u32::MAX, codes);
            if codes.contains(&u32::MAX) {
                for (code, row) in codes.iter_mut().zip(rows).filter(|(code, _)| **code == u32::MAX) {
                    *code = self.add(&Value::Text(text.get(row)));
                }
            }
        }
    }

    #[cold]
    fn insert(&mut self, value: Value<'static>) -> u32 {
        let code = self.values.len() as u32;
        match &value {
            Value::Text(text) => {
                let key = key_of(text.as_bytes());
                if is_long(key) {
                    self.long.insert(text.as_bytes().into(), code);
                }
                if self.slots[self.slot(key)] == 0 {
                    self.insert_key(key, code);
                }
            }
            other => drop(self.others.insert(other.clone(), code)),
        }
        self.values.push(value);
        code
    }

    fn insert_key(&mut self, key: u128, code: u32) {
        self.keyed.push((key, code));
        let mut first_unplaced = self.keyed.len() - 1;
        // A collision costs a mispredicted branch on many rows, so small tables are kept sparse.
        if self.slots.len() < (self.keyed.len() * 64).min(1 << 14).max(self.keyed.len() * 4) {
            (self.slots, first_unplaced) = (vec![0; self.slots.len() * 2], 1);
        }
        for position in first_unplaced..self.keyed.len() {
            let slot = self.slot(self.keyed[position].0);
            self.slots[slot] = position as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_of_every_length_keeps_its_own_code() {
        let letters = |len: usize| ('a'..='z').cycle().take(len).collect::<String>();
        let texts: Vec<String> = (0..40).flat_map(|len| ["\0".repeat(len), letters(len) + "é"]).collect();
        let mut index = ValueIndex::default();
        let mut codes = vec![0; texts.len()];
        for text in [Text::Small(texts.iter().map(Some).collect()), Text::View(texts.iter().map(Some).collect())] {
            index.add_all(&text, 0..texts.len(), &mut codes);
            assert_eq!(codes, (0..80).collect::<Vec<u32>>());
        }
        assert!(texts.iter().zip(0..).all(|(text, code)| index.find(&text.as_str().into()) == Some(code)));
        assert_eq!(index.find(&"y".into()), None);
    }

    #[test]
    fn long_texts_with_one_ending_stay_apart() {
        let texts = ["a", "b", "a", "c", "b"].map(|start| format!("{start} and then the same long ending"));
        let (mut index, mut codes) = (ValueIndex::default(), [0; 5]);
        let text = Text::Small(texts.iter().map(Some).collect());
        index.add_all(&text, 0..2, &mut codes[..2]);
        index.find_all(&text, &[0, 1, 2, 3, 4], 9, &mut codes);
        assert_eq!(codes, [0, 1, 0, 9, 1]);
    }
}
