//! Turns bytes into UTF-8 text with one kind of line end, and hands it out in blocks.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::encoding::Decoder;
use super::line_ends::LineEnds;
use super::{MAX_ROW_BYTES, at_line, gzip};
use crate::{Error, Result};

/// A block and the positions of its cells fit a core's second cache together.
pub(super) const BLOCK_BYTES: usize = 1 << 16;
/// How much more the detector sees than the first block that is not ASCII.
const DETECTOR_BYTES: usize = 1 << 18;
/// How files start that are packed in ways that are not read.
const OTHER_PACKINGS: [(&[u8], &str); 3] =
    [(b"BZh91AY", "bzip2"), (b"\xfd7zXZ\0", "xz"), (b"\x28\xb5\x2f\xfd", "zstd")];
const FENCE: &str = "```";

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
    /// The encoding to take in place of a guess.
    pub(super) likely_encoding: Option<String>,
}

impl Input {
    /// The file at `path`.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let name = path.into();
        let size = name.metadata().ok().filter(|facts| facts.is_file()).map(|facts| facts.len() as usize);
        Self { name, source: Source::Path, size, likely_encoding: None }
    }

    /// A file in memory. `name` gives its format, and appears in errors.
    pub fn bytes(name: impl Into<PathBuf>, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        Self { name: name.into(), source: Source::Bytes(bytes.into()), size: Some(bytes.len()), likely_encoding: None }
    }

    /// Bytes that can be read only once, such as standard input.
    pub fn stream(name: impl Into<PathBuf>, stream: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), source: Source::Stream(Some(Box::new(stream))), size: None, likely_encoding: None }
    }

    pub(super) fn is_path(&self) -> bool {
        matches!(self.source, Source::Path)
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

/// A file's text, from the first line that has not been handed out.
pub(super) struct Text {
    pub(super) name: PathBuf,
    stream: Stream,
    bytes_read: Arc<AtomicUsize>,
    raw: Vec<u8>,
    /// `None` while all is ASCII, which reads the same in every encoding that can be detected.
    decoder: Option<Decoder>,
    /// Whether the encoding is neither given, nor marked, nor UTF-8.
    pub(super) is_guessed: bool,
    likely_encoding: Option<String>,
    pending: String,
    line: usize,
    pub(super) line_ends: LineEnds,
    /// Whether the text was copied from Markdown with its code fence.
    is_fenced: bool,
    at_end: bool,
}

impl Text {
    pub(super) fn open(input: &mut Input, encoding: Option<&str>) -> Result<Self> {
        let (name, bytes_read, mut raw) = (input.name.clone(), Arc::<AtomicUsize>::default(), Vec::new());
        let decoder = encoding.map(Decoder::called).transpose()?;
        let mut counted = Counted(input.open().map_err(Error::io(&name))?, bytes_read.clone());
        counted.by_ref().take(8).read_to_end(&mut raw).map_err(Error::io(&name))?;
        if let Some((_, packing)) = OTHER_PACKINGS.iter().find(|(magic, _)| raw.starts_with(magic)) {
            return Err(Error::Data(format!("the file is packed with {packing}; unpack it, or pack it with gzip")));
        }
        let whole = Cursor::new(raw.clone()).chain(counted);
        let stream: Stream =
            if raw.starts_with(&gzip::MAGIC) { Box::new(gzip::Members::new(whole)) } else { Box::new(whole) };
        let mut text = Self {
            name,
            stream,
            bytes_read,
            raw,
            decoder,
            is_guessed: false,
            likely_encoding: input.likely_encoding.clone(),
            pending: String::new(),
            line: 1,
            line_ends: LineEnds::default(),
            is_fenced: false,
            at_end: false,
        };
        text.read_more()?;
        if text.pending.starts_with(FENCE) {
            text.is_fenced = true;
            text.next_line()?;
            text.drop_closing_fence();
        }
        Ok(text)
    }

    /// The text that is at hand and has not been handed out.
    pub(super) fn peek(&self) -> &str {
        &self.pending
    }

    pub(super) fn is_done(&self) -> bool {
        self.at_end && self.pending.is_empty()
    }

    /// Lets go of what is known about the lines that have been handed out.
    pub(super) fn forget_past(&mut self) {
        self.line_ends.forget_before(self.line);
    }

    pub(super) fn bytes_read(&self) -> usize {
        self.bytes_read.load(Relaxed)
    }

    pub(super) fn encoding(&self) -> String {
        self.decoder.as_ref().map_or(UTF_8.name().into(), Decoder::name)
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
            let guess = detector.guess(None, Utf8Detection::Allow);
            self.is_guessed = guess != UTF_8 && Encoding::for_bom(&self.raw).is_none();
            // This decoder follows a byte-order mark, whatever the guess.
            self.decoder = Some(Decoder::Standard(guess.new_decoder()));
            if let Some(likely) = self.likely_encoding.as_deref().filter(|_| self.is_guessed) {
                (self.decoder, self.is_guessed) = (Some(Decoder::called(likely)?), false);
            }
        }
        let start = self.pending.len();
        let mut ascii = Decoder::Standard(UTF_8.new_decoder_without_bom_handling());
        let is_valid = self.decoder.as_mut().unwrap_or(&mut ascii).decode(&self.raw, &mut self.pending, self.at_end);
        self.line_ends
            .unify(&mut self.pending, start, self.at_end || !is_valid, |before| self.line + count_lines(before));
        if !is_valid {
            let problem = format!(
                "the text is not valid {}; save the file as UTF-8, or name its encoding, as in encoding=\"windows-1252\"",
                self.encoding()
            );
            return Err(at_line(self.line_reached(), problem));
        }
        if self.at_end && !self.pending.is_empty() && !self.pending.ends_with('\n') {
            self.pending.push('\n');
        }
        self.drop_closing_fence();
        Ok(())
    }

    fn drop_closing_fence(&mut self) {
        if self.is_fenced
            && self.at_end
            && let Some(rows) = self.pending.trim_end().strip_suffix(FENCE)
        {
            self.pending.truncate(whole_lines(rows));
        }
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
