//! Small files that several processes share.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use squadpost_engine::secret;

/// A file name that stands for any text.
pub fn name_for(parts: &[&str]) -> String {
    secret::digest(parts)[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `None` in place of the error that a file is missing.
pub fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// `None` if the file is missing. `advice` is for one that is damaged.
pub fn read_json<T: DeserializeOwned>(path: &Path, advice: &str) -> Result<Option<T>> {
    let read = || -> Result<Option<T>> {
        Ok(if_present(fs::read(path))?.map(|json| serde_json::from_slice(&json)).transpose()?)
    };
    read().with_context(|| format!("cannot read {}; {advice}", path.display()))
}

/// The JSON files in a folder, which may be missing.
pub fn json_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || -> io::Result<Vec<PathBuf>> {
        let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
        entries.map(|entry| Ok(entry?.path())).collect()
    };
    let mut paths = list().with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    Ok(paths)
}

/// Whether a write must outlast a power cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Durably,
    Cheaply,
}

/// Replaces a file that only this user may read.
pub fn write_private(path: &Path, contents: &[u8], keep: Keep) -> Result<()> {
    make_private_folder_for(path)
        .and_then(|()| replace(path, contents, Permissions::from_mode(0o600), keep))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A reader sees the old contents or the new, and never a part.
pub fn replace(
    path: &Path,
    contents: &[u8],
    permissions: Permissions,
    keep: Keep,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.as_file().set_permissions(permissions)?;
    if keep == Keep::Durably {
        file.as_file().sync_all()?;
    }
    file.persist(path)?;
    if keep == Keep::Durably {
        File::open(Path::new(".").join(folder))?.sync_all()?;
    }
    Ok(())
}

/// Takes a lock that ends with the file or the process. `None` if it is still held at `deadline`.
pub fn lock(path: &Path, deadline: Instant) -> Result<Option<File>> {
    let open = || File::options().append(true).create(true).mode(0o600).open(path);
    let failed = || format!("cannot lock {}", path.display());
    let file = open().or_else(|_| make_private_folder_for(path).and_then(|()| open()));
    let file = file.with_context(failed)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(5)),
        }
    }
}

pub fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Creates a folder that only this user may enter, unless it is there.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn make_private_folder_for(path: &Path) -> io::Result<()> {
    create_private(path.parent().unwrap_or(path))
}
