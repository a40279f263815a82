//! Finds the decoder for an encoding's name.

use encoding_rs::{DecoderResult, Encoding};
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

use crate::{Error, Result};

/// Names that Python knows and the Encoding Standard spells otherwise, without their punctuation.
const PYTHON_NAMES: [(&str, &[&str]); 19] = [
    ("big5", &["cp950", "ms950", "big5hkscs"]),
    ("euc-jp", &["eucjp", "ujis"]),
    ("euc-kr", &["cp949", "ms949", "uhc", "euckr"]),
    ("gbk", &["cp936", "ms936", "euccn"]),
    ("iso-2022-jp", &["iso2022jp"]),
    ("iso-8859-13", &["latin7"]),
    ("iso-8859-14", &["latin8"]),
    ("iso-8859-15", &["latin9"]),
    ("iso-8859-16", &["latin10", "iso885916"]),
    ("koi8-r", &["koi8r"]),
    ("koi8-u", &["koi8u"]),
    ("macintosh", &["macroman"]),
    ("shift_jis", &["cp932", "shiftjis", "mskanji"]),
    ("utf-16", &["utf16"]),
    ("utf-16be", &["utf16be"]),
    ("utf-16le", &["utf16le"]),
    ("utf-8", &["utf8sig", "cp65001"]),
    ("windows-874", &["cp874", "tis620"]),
    ("x-mac-cyrillic", &["maccyrillic"]),
];

pub(super) enum Decoder {
    Standard(encoding_rs::Decoder),
    /// A code page of DOS, by its number. The Encoding Standard lacks nearly all of them.
    Dos(u16, &'static TableType),
}

impl Decoder {
    pub(super) fn called(name: &str) -> Result<Self> {
        let lowered = name.to_lowercase();
        let bare = lowered.replace(['-', '_', ' '], "");
        let respelled = PYTHON_NAMES.iter().find(|(_, names)| names.contains(&&*bare)).map(|(label, _)| *label);
        let labels = [respelled.unwrap_or(name), &lowered.replace('_', "-"), &bare];
        if let Some(encoding) = labels.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
            return Ok(Self::Standard(encoding.new_decoder()));
        }
        let number = bare.trim_start_matches("cp").trim_start_matches("ibm").parse().unwrap_or(0);
        match DECODING_TABLE_CP_MAP.get(&number) {
            Some(table) => Ok(Self::Dos(number, table)),
            None => Err(Error::Options(format!("encoding {name:?} is unknown; give one such as \"windows-1252\""))),
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Standard(decoder) => decoder.encoding().name().into(),
            Self::Dos(number, _) => format!("cp{number}"),
        }
    }

    /// Adds `bytes` to `text`, up to any that are not valid. Returns whether all were.
    pub(super) fn decode(&mut self, bytes: &[u8], text: &mut String, is_last: bool) -> bool {
        match self {
            Self::Standard(decoder) => {
                text.reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
                decoder.decode_to_string_without_replacement(bytes, text, is_last).0 == DecoderResult::InputEmpty
            }
            Self::Dos(_, table) => {
                bytes.iter().all(|&byte| table.decode_char_checked(byte).map(|c| text.push(c)).is_some())
            }
        }
    }
}
