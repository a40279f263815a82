//! Files that appear only when they are whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Job, Result};

/// A sync cannot be cancelled, so a large file is synced in parts.
const BYTES_PER_SYNC: usize = 1 << 24;

/// A file under construction. Until [`AtomicFile::commit`], any old file at its path stays whole;
/// dropping it discards what was written.
pub struct AtomicFile {
    file: File,
    /// `None` for a device or a pipe, which is written directly because it must not be replaced.
    draft: Option<TempPath>,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts a file that will take the place of `path`, or of the file that `path` links to.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(Error::io(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self { file: File::create(path)?, draft: None, path: path.into() });
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().prefix(".id3rs-").make_in(folder, |name| File::create_new(name))?;
        let (file, draft) = draft.into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, draft: Some(draft), path })
    }

    /// Puts the finished file in place.
    pub fn commit(self) -> Result<()> {
        let Some(draft) = self.draft else { return Ok(()) };
        self.file.sync_all().map_err(Error::io(&self.path))?;
        drop(self.file);
        draft.persist(&self.path).map_err(|failure| Error::io(&self.path)(failure.error))
    }

    /// Replaces the file at `path` with `contents` in one step, unless the job is cancelled first.
    pub fn save(path: &Path, contents: &[u8], job: &Job<'_>) -> Result<()> {
        let mut file = Self::create(path)?;
        // A file of one part has no point at which to stop, so it is not worth a thread.
        job.run(if contents.len() > BYTES_PER_SYNC { contents.len() } else { 0 }, || {
            for part in contents.chunks(BYTES_PER_SYNC) {
                job.check()?;
                file.write_all(part).map_err(Error::io(path))?;
                if part.len() == BYTES_PER_SYNC && file.draft.is_some() {
                    file.file.sync_data().map_err(Error::io(path))?;
                }
            }
            Ok(())
        })?;
        file.commit()
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
