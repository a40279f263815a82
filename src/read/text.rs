//! Turns bytes into UTF-8 text with one kind of line end, and hands it out in blocks.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding};
use flate2::read::MultiGzDecoder;

use super::{MAX_ROW_BYTES, at_line};
use crate::{Error, Result};

/// A block and the positions of its cells fit a core's second cache together.
pub(super) const BLOCK_BYTES: usize = 1 << 16;
/// How much more the detector sees than the first block that is not ASCII.
const DETECTOR_BYTES: usize = 1 << 18;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

type Stream = Box<dyn Read + Send>;

enum Source {
    Path,
    Bytes(Arc<[u8]>),
    Stream(Option<Stream>),
}

/// Where a file's bytes come from.
pub struct Input {
    pub(super) name: PathBuf,
    source: Source,
    /// The number of bytes, where they can be read more than once.
    pub(super) size: Option<usize>,
}

impl Input {
    /// The file at `path`.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let name = path.into();
        let size = name.metadata().ok().filter(|facts| facts.is_file()).map(|facts| facts.len() as usize);
        Self { name, source: Source::Path, size }
    }

    /// A file in memory. `name` gives its format, and appears in errors.
    pub fn bytes(name: impl Into<PathBuf>, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        Self { name: name.into(), source: Source::Bytes(bytes.into()), size: Some(bytes.len()) }
    }

    /// Bytes that can be read only once, such as standard input.
    pub fn stream(name: impl Into<PathBuf>, stream: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), source: Source::Stream(Some(Box::new(stream))), size: None }
    }

    fn open(&mut self) -> io::Result<Stream> {
        Ok(match &mut self.source {
            Source::Path => Box::new(File::open(&self.name)?),
            Source::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
            Source::Stream(stream) => stream.take().ok_or_else(|| io::Error::other("it was already read"))?,
        })
    }
}

/// Counts bytes before they are unpacked, for the progress bar.
struct Counted(Stream, Arc<AtomicUsize>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count, Relaxed))
    }
}

/// Whole rows, with the number of their first line.
#[derive(Clone)]
pub(super) struct Block {
    pub(super) text: String,
    pub(super) line: usize,
}

pub(super) fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// The length of the whole lines of `text`.
pub(super) fn whole_lines(text: &str) -> usize {
    text.rfind('\n').map_or(0, |end| end + 1)
}

fn encoding_called(label: &str) -> Result<&'static Encoding> {
    // Python spells some labels its own way: utf_8, utf-8-sig, utf-16-le, latin-1.
    let plain = label.to_lowercase().replace('_', "-").replace("-sig", "").replace("16-", "16");
    let found = [label, &plain, &plain.replace('-', "")]
        .into_iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| Error::Options(format!("encoding {label:?} is unknown; give one such as \"windows-1252\"")))
}

/// A file's text, from the first line that has not been handed out.
pub(super) struct Text {
    name: PathBuf,
    stream: Stream,
    bytes_read: Arc<AtomicUsize>,
    raw: Vec<u8>,
    /// `None` while all is ASCII, which reads the same in every encoding that can be detected.
    decoder: Option<Decoder>,
    pending: String,
    line: usize,
    after_return: bool,
    at_end: bool,
}

impl Text {
    pub(super) fn open(input: &mut Input, encoding: Option<&str>) -> Result<Self> {
        let (name, bytes_read, mut raw) = (input.name.clone(), Arc::<AtomicUsize>::default(), Vec::new());
        let decoder = encoding.map(encoding_called).transpose()?.map(Encoding::new_decoder);
        let mut counted = Counted(input.open().map_err(Error::io(&name))?, bytes_read.clone());
        counted.by_ref().take(2).read_to_end(&mut raw).map_err(Error::io(&name))?;
        let whole = Cursor::new(raw.clone()).chain(counted);
        let stream: Stream = if raw == GZIP_MAGIC { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
        let pending = String::new();
        Ok(Self { name, stream, bytes_read, raw, decoder, pending, line: 1, after_return: false, at_end: false })
    }

    pub(super) fn bytes_read(&self) -> usize {
        self.bytes_read.load(Relaxed)
    }

    pub(super) fn encoding(&self) -> &'static Encoding {
        self.decoder.as_ref().map_or(encoding_rs::UTF_8, Decoder::encoding)
    }

    fn line_reached(&self) -> usize {
        self.line + count_lines(&self.pending)
    }

    fn read_raw(&mut self, wanted: usize) -> Result<()> {
        self.raw.reserve(wanted);
        match self.stream.by_ref().take(wanted as u64).read_to_end(&mut self.raw) {
            Ok(count) => self.at_end = count < wanted,
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::InvalidData | ErrorKind::UnexpectedEof
                ) =>
            {
                return Err(Error::Data(format!(
                    "the gzip data is damaged or cut short ({error}); get the file again"
                )));
            }
            Err(error) => return Err(Error::io(&self.name)(error)),
        }
        Ok(())
    }

    fn read_more(&mut self) -> Result<()> {
        self.raw.clear();
        self.read_raw(BLOCK_BYTES)?;
        if self.decoder.is_none() && !self.raw.is_ascii() {
            if !self.at_end {
                self.read_raw(DETECTOR_BYTES)?;
            }
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&self.raw, self.at_end);
            // This decoder follows a byte-order mark, whatever the guess.
            self.decoder = Some(detector.guess(None, Utf8Detection::Allow).new_decoder());
        }
        let start = self.pending.len();
        let mut ascii = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        let decoder = self.decoder.as_mut().unwrap_or(&mut ascii);
        self.pending.reserve(decoder.max_utf8_buffer_length_without_replacement(self.raw.len()).unwrap_or(0));
        let (result, _) = decoder.decode_to_string_without_replacement(&self.raw, &mut self.pending, self.at_end);
        self.unify_line_ends(start);
        if result != DecoderResult::InputEmpty {
            let problem = format!(
                "the text is not valid {}; save the file as UTF-8, or name its encoding, as in encoding=\"windows-1252\"",
                self.encoding().name()
            );
            return Err(at_line(self.line_reached(), problem));
        }
        if self.at_end && !self.pending.is_empty() && !self.pending.ends_with('\n') {
            self.pending.push('\n');
        }
        Ok(())
    }

    fn unify_line_ends(&mut self, start: usize) {
        if !self.after_return && memchr::memchr(b'\r', &self.pending.as_bytes()[start..]).is_none() {
            return;
        }
        let fresh = self.pending.split_off(start);
        for (position, part) in fresh.split('\r').enumerate() {
            if position > 0 {
                self.pending.push('\n');
            }
            let follows_return = position > 0 || self.after_return;
            self.pending.push_str(part.strip_prefix('\n').filter(|_| follows_return).unwrap_or(part));
        }
        self.after_return = fresh.ends_with('\r');
    }

    /// Reads on until `cut`, which gives the length of the whole rows in some text, finds any.
    fn find_rows(&mut self, mut wanted: usize, cut: impl Fn(&str) -> Result<usize>) -> Result<usize> {
        loop {
            while self.pending.len() < wanted && !self.at_end {
                self.read_more()?;
            }
            match cut(&self.pending)? {
                0 if self.at_end => return Ok(self.pending.len()),
                0 if self.pending.len() > MAX_ROW_BYTES => {
                    let problem = format!(
                        "the row is longer than the limit of {} MiB; look for a quote that is never closed",
                        MAX_ROW_BYTES >> 20
                    );
                    return Err(at_line(self.line, problem));
                }
                0 => wanted = (self.pending.len() * 2).min(MAX_ROW_BYTES + 1),
                length => return Ok(length),
            }
        }
    }

    /// A copy of the first lines, enough to show the file's layout.
    pub(super) fn sample(&mut self) -> Result<Block> {
        let enough = |text: &str| count_lines(text) >= 64 || text.len() > 64 * BLOCK_BYTES;
        let length = self.find_rows(BLOCK_BYTES, |text| Ok(if enough(text) { whole_lines(text) } else { 0 }))?;
        Ok(Block { text: self.pending[..length].into(), line: self.line })
    }

    /// The next rows, or `None` at the end. `cut` also gets the number of the first line.
    pub(super) fn next_block(&mut self, cut: impl Fn(&str, usize) -> Result<usize>) -> Result<Option<Block>> {
        let line = self.line;
        let length = self.find_rows(BLOCK_BYTES / 2, |text| cut(text, line))?;
        let rest = self.pending.split_off(length);
        let text = std::mem::replace(&mut self.pending, rest);
        self.line += count_lines(&text);
        Ok((length > 0).then_some(Block { text, line }))
    }

    /// The next line, without its end.
    pub(super) fn next_line(&mut self) -> Result<Option<Block>> {
        let length = self.find_rows(1, |text| Ok(text.find('\n').map_or(0, |end| end + 1)))?;
        let block = Block { text: self.pending[..length].trim_end_matches('\n').into(), line: self.line };
        self.pending.drain(..length);
        self.line += 1;
        Ok((length > 0).then_some(block))
    }

    /// Passes over the lines before `line`.
    pub(super) fn skip_to(&mut self, line: usize) -> Result<()> {
        let cut = |text: &str, first: usize| {
            Ok(memchr::memchr_iter(b'\n', text.as_bytes()).take(line - first).last().map_or(0, |end| end + 1))
        };
        while self.line < line && self.next_block(cut)?.is_some() {}
        Ok(())
    }
}
