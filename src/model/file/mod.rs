//! The model file: strict JSON, with the nodes as lists of numbers. `docs/model-file.md` gives every field.
//!
//! `write` and `read` convert between a model and `records`, and `lines` between those and text.

mod lines;
mod migrate;
mod read;
mod records;
mod write;

use std::io::Read;
use std::path::Path;

pub use self::records::FORMAT_VERSION;
use super::{Model, Tree};
use crate::atomic_file::check_name;
use crate::job::unwatched;
use crate::limits::MAX_MODEL_BYTES;
use crate::{AtomicFile, Error, Job, Result};

/// What is read from a file between looks at the job.
const BYTES_PER_READ: u64 = 1 << 24;

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_MODEL_BYTES as u64 {
        return Err(Error::Model(format!("it is larger than the limit of {MAX_MODEL_BYTES} bytes")));
    }
    Ok(())
}

impl Model {
    /// The text of the model file.
    pub fn to_json(&self) -> String {
        unwatched(|job| self.to_json_with(job))
    }

    /// As [`Model::to_json`], under a job's control.
    pub fn to_json_with(&self, job: &Job<'_>) -> Result<String> {
        job.run(self.n_nodes() * 8, || lines::write(&write::describe(self, job)?, job))
    }

    /// Writes the model file. If that fails, any old file at `path` stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, &Job::new())
    }

    /// As [`Model::save`], under a job's control.
    pub fn save_with(&self, path: impl AsRef<Path>, job: &Job<'_>) -> Result<()> {
        check_name(path.as_ref(), &["json"])?;
        let text = self.to_json_with(job)?;
        check_size(text.len() as u64).map_err(|_| {
            Error::Options(format!("the model would exceed the limit of {MAX_MODEL_BYTES} bytes; grow a smaller tree"))
        })?;
        AtomicFile::save(path.as_ref(), text.as_bytes(), job)
    }
}

impl Tree {
    /// Reads the text of a model file, and checks all of it.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_json_with(text, &Job::new())
    }

    /// As [`Tree::from_json`], under a job's control.
    pub fn from_json_with(text: &str, job: &Job<'_>) -> Result<Self> {
        check_size(text.len() as u64)?;
        job.run(text.len() / 4, || read::parse(text.as_bytes(), job)).map(Self::of)
    }

    /// Reads a model file, and checks all of it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Job::new())
    }

    /// As [`Tree::load`], under a job's control.
    pub fn load_with(path: impl AsRef<Path>, job: &Job<'_>) -> Result<Self> {
        let path = path.as_ref();
        let file = std::fs::File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        check_size(size)?;
        job.run(size as usize / 4, || {
            let mut bytes = Vec::with_capacity(size as usize);
            while (&file).take(BYTES_PER_READ).read_to_end(&mut bytes).map_err(Error::io(path))? > 0 {
                // A pipe does not tell its size.
                check_size(bytes.len() as u64)?;
                job.check()?;
            }
            read::parse(&bytes, job).map(Self::of)
        })
    }
}
