//! A file of any format as column names, and then grids of rows.

use super::arff::Arff;
use super::delimited::Delimited;
use super::grid::Grid;
use super::hints::Hints;
use super::json::{self, Keys};
use super::text::{Block, Text, whole_lines};
use super::{Format, Input, ReadOptions, c45, header};
use crate::table::text::spelling::clean;
use crate::{Error, Job, Result, job};

/// Blocks that are read at a time: enough to keep every thread busy, and few enough to stay cached.
const WAVE_BLOCKS: usize = 32;

pub(super) enum Layout {
    Delimited(Delimited),
    Json(Keys),
    Arff(Arff),
}

impl Layout {
    /// The next few blocks; none at the end.
    pub(super) fn next_wave(&self, text: &mut Text) -> Result<Vec<Block>> {
        let cut = |text: &str, line: usize| match self {
            Self::Delimited(layout) => layout.cut(text, line),
            Self::Json(_) => Ok(json::cut(text)),
            Self::Arff(_) => Ok(whole_lines(text)),
        };
        text.forget_past();
        let mut blocks = Vec::new();
        while blocks.len() < WAVE_BLOCKS
            && let Some(block) = text.next_block(cut)?
        {
            blocks.push(block);
        }
        if let (Self::Delimited(layout), Some(last)) = (self, blocks.last()) {
            layout.check_last(last)?;
        }
        Ok(blocks)
    }

    pub(super) fn parse(&self, blocks: Vec<Block>) -> Result<Vec<Grid>> {
        job::try_map(blocks, |block| match self {
            Self::Delimited(layout) => layout.parse(block),
            Self::Json(keys) => keys.parse(&block),
            Self::Arff(arff) => arff.parse(&block),
        })
    }
}

/// A file that has been read up to its first row of data.
pub(super) struct Rows {
    pub(super) text: Text,
    pub(super) layout: Layout,
    /// Empty for a column that has no name.
    pub(super) names: Vec<String>,
    /// What the file says of its first columns, if anything.
    pub(super) declared: Vec<Hints>,
    pub(super) n_titles: usize,
    pub(super) units_line: Option<usize>,
}

/// Passes over comments at the top, which JSON does not allow but editors do.
fn skip_comments(text: &mut Text) -> Result<()> {
    while text.peek().starts_with("//") {
        text.next_line()?;
    }
    Ok(())
}

/// Any object may bring a new key, so all are looked at if the file can be read twice.
fn json_keys(input: &mut Input, text: &mut Text, options: &ReadOptions, job: &Job<'_>) -> Result<Keys> {
    skip_comments(text)?;
    let Some(size) = input.size else {
        let mut sample = text.sample()?;
        sample.text.truncate(json::cut(&sample.text));
        return Keys::of(&sample);
    };
    job.run(size, || {
        let (mut text, mut keys) = (Text::open(input, options.encoding.as_deref())?, Keys::default());
        skip_comments(&mut text)?;
        let layout = Layout::Json(Keys::default());
        loop {
            job.check()?;
            let blocks = layout.next_wave(&mut text)?;
            if blocks.is_empty() {
                return Ok(keys);
            }
            job::try_map(&blocks, Keys::of)?.iter().try_for_each(|later| keys.merge(later))?;
        }
    })
}

impl Rows {
    pub(super) fn open(input: &mut Input, options: &ReadOptions, expected: &[String], job: &Job<'_>) -> Result<Self> {
        let ReadOptions { delimiter, quote, skip_rows, header, names, .. } = options;
        let has_layout = delimiter.or(*quote).is_some() || *skip_rows > 0 || header.is_some() || names.is_some();
        let mut text = Text::open(input, options.encoding.as_deref())?;
        let format = options.format.unwrap_or_else(|| match Format::of(&input.name) {
            Format::Csv if !has_layout => Format::shown_by(text.peek()),
            named => named,
        });
        if format != Format::Csv && has_layout {
            let problem =
                "delimiter=, quote=, skip_rows=, header= and names= do not apply to JSON or ARFF; leave them out";
            return Err(Error::Options(problem.into()));
        }
        let (mut n_titles, mut units_line) = (0, None);
        let (layout, mut names, declared) = match format {
            Format::Csv => {
                let beside =
                    if has_layout { None } else { c45::header(input, &mut text, options.encoding.as_deref())? };
                let header = beside.map_or_else(|| header::read(&mut text, options, expected), Ok)?;
                (n_titles, units_line) = (header.n_titles, header.units_line);
                (Layout::Delimited(header.layout), header.names, header.declared)
            }
            Format::Jsonl => {
                let keys = json_keys(input, &mut text, options, job)?;
                let names: Vec<_> = keys.names().iter().map(|key| clean(key).into_owned()).collect();
                if names.is_empty() {
                    return Err(Error::Data("the file holds no JSON object with a key; give one for each row".into()));
                }
                let declared = keys.declared();
                (Layout::Json(keys), names, declared)
            }
            Format::Arff => {
                let arff = Arff::read_header(&mut text)?;
                let names = arff.attributes.iter().map(|attribute| attribute.name.clone()).collect();
                let declared = arff.attributes.iter().map(|attribute| attribute.declared.clone()).collect();
                (Layout::Arff(arff), names, declared)
            }
        };
        header::respell(&mut names, expected);
        Ok(Self { text, layout, names, declared, n_titles, units_line })
    }
}
