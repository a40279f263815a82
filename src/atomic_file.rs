//! Files that appear only when they are whole.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::show::show_name;
use crate::{Error, Job, Result};

/// Extensions by which people and programs tell a file's format.
const EXTENSIONS: &str = "7z arff arrow avro br bz2 c csv db dot dta duckdb feather gv gz h h5 hdf5 htm html ipc java \
    joblib jpeg jpg js json jsonl lz4 mjs ndjson npy npz ods onnx orc parquet pdf pickle pkl pmml png pq psv py rar rds \
    sav snappy sql sqlite svg tab tar tgz toml tsv xls xlsb xlsm xlsx xml xz yaml yml zip zst";

/// Fails if the name of `path` promises a format, and it is none of the `allowed` ones, such as `csv.gz`.
pub fn check_name(path: &Path, allowed: &[&str]) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let promised = |name: &str| {
        let (_, extension) = name.rsplit_once('.')?;
        EXTENSIONS.split(' ').find(|known| *known == extension)
    };
    let promise = match name.strip_suffix(".gz").and_then(promised) {
        Some(packed) => Some(format!("{packed}.gz")),
        None => promised(&name).map(String::from),
    };
    let Some(promise) = promise.filter(|promise| !allowed.contains(&&**promise)) else { return Ok(()) };
    let (path, usual) = (path.to_string_lossy(), allowed.first().unwrap_or(&"txt"));
    let problem =
        format!("this cannot be written in the format of a .{promise} file; give it a name such as *.{usual}");
    Err(Error::Options(format!("{}: {problem}", show_name(&path))))
}

/// A sync cannot be cancelled, so a large file is synced in parts.
const BYTES_PER_SYNC: usize = 1 << 24;
/// Linux gives up after this many links too.
const MAX_LINKS: usize = 40;

/// Where `path` leads, even if nothing is there yet. It stops at the name of an open descriptor.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        match fs::read_link(&path) {
            Ok(target) if !names_descriptor(&path) => path = path.with_file_name(target),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("its links lead in a circle"))
}

/// Whether `path` is such as `/dev/fd/1`, to which `/dev/stdout` links.
fn names_descriptor(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev"))
}

/// Opens a descriptor's name so that what it already holds stays.
fn open_descriptor(path: &Path) -> io::Result<File> {
    // Only a duplicate shares its position with what the shell writes next.
    #[cfg(unix)]
    match path.file_name().and_then(|name| name.to_str()) {
        Some("1") => return std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned().map(File::from),
        Some("2") => return std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned().map(File::from),
        _ => {}
    }
    File::options().append(true).open(path)
}

/// Gives `draft` the owner of the `old` file, and returns whether it can then stand in for that.
#[cfg(unix)]
fn take_over(draft: &File, old: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    let has_owner = draft.metadata().is_ok_and(|new| (new.uid(), new.gid()) == (old.uid(), old.gid()));
    old.nlink() == 1 && (has_owner || fchown(draft, Some(old.uid()), Some(old.gid())).is_ok())
}

#[cfg(not(unix))]
fn take_over(_: &File, _: &Metadata) -> bool {
    true
}

/// A file under construction. Until [`AtomicFile::commit`], any old file at its path stays whole;
/// dropping it discards what was written.
pub struct AtomicFile {
    file: File,
    /// `None` for a device or a pipe, which is written directly because it must not be replaced.
    draft: Option<TempPath>,
    path: PathBuf,
    /// The old file, if the whole draft must be copied into it to keep its owner or its other names.
    old_file: Option<File>,
}

impl AtomicFile {
    /// Starts a file that will take the place of `path`, or of the file that `path` links to.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(Error::io(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let path = follow_links(path)?;
        if names_descriptor(&path) {
            return Ok(Self { file: open_descriptor(&path)?, draft: None, path, old_file: None });
        }
        let old = fs::metadata(&path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(Self { file: File::create(&path)?, draft: None, path, old_file: None });
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().prefix(".id3rs-").make_in(folder, |name| File::create_new(name))?;
        let (file, draft) = draft.into_parts();
        let mut old_file = None;
        if let Some(old) = old {
            if !take_over(&file, &old) {
                old_file = Some(File::options().write(true).open(&path)?);
            }
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, draft: Some(draft), path, old_file })
    }

    /// Whether what is written goes straight to a terminal.
    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Puts the finished file in place.
    pub fn commit(self) -> Result<()> {
        let Some(draft) = self.draft else { return Ok(()) };
        if let Some(mut old) = self.old_file {
            let length = File::open(&draft).and_then(|mut whole| io::copy(&mut whole, &mut old));
            return length
                .and_then(|length| old.set_len(length))
                .and_then(|()| old.sync_all())
                .map_err(Error::io(&self.path));
        }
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
