//! A file of any format as column names, and then grids of rows.

use super::arff::Arff;
use super::delimited::Delimited;
use super::grid::Grid;
use super::json::{self, Keys};
use super::spelling::clean;
use super::text::{Block, Text, whole_lines};
use super::{Format, Input, ReadOptions, header};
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
    pub(super) n_titles: usize,
}

/// Any object may bring a new key, so all are looked at if the file can be read twice.
fn json_keys(input: &mut Input, text: &mut Text, options: &ReadOptions, job: &Job<'_>) -> Result<Keys> {
    let Some(size) = input.size else {
        let mut sample = text.sample()?;
        sample.text.truncate(json::cut(&sample.text));
        return Keys::of(&sample);
    };
    job.run(size, || {
        let (mut text, mut keys) = (Text::open(input, options.encoding.as_deref())?, Keys::default());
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
        let format = options.format.unwrap_or_else(|| Format::of(&input.name));
        let ReadOptions { delimiter, skip_rows, header, names, .. } = options;
        if format != Format::Csv && (delimiter.is_some() || *skip_rows > 0 || header.is_some() || names.is_some()) {
            let problem = "delimiter=, skip_rows=, header= and names= do not apply to JSON or ARFF; leave them out";
            return Err(Error::Options(problem.into()));
        }
        let mut text = Text::open(input, options.encoding.as_deref())?;
        let (layout, mut names, n_titles) = match format {
            Format::Csv => {
                let header = header::read(&mut text, options, expected)?;
                (Layout::Delimited(header.layout), header.names, header.n_titles)
            }
            Format::Jsonl => {
                let keys = json_keys(input, &mut text, options, job)?;
                let names: Vec<_> = keys.names().iter().map(|key| clean(key).into_owned()).collect();
                if names.is_empty() {
                    return Err(Error::Data("the file holds no JSON object with a key; give one for each row".into()));
                }
                (Layout::Json(keys), names, 0)
            }
            Format::Arff => {
                let arff = Arff::read_header(&mut text)?;
                let names = arff.attributes.iter().map(|attribute| attribute.name.clone()).collect();
                (Layout::Arff(arff), names, 0)
            }
        };
        header::respell(&mut names, expected);
        Ok(Self { text, layout, names, n_titles })
    }
}
