//! A service's data folder, which one process at a time may change.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::files::{self, Keep};
use crate::home;
use crate::project::Project;

pub const DATABASE: &str = "squadpost.db";
pub const OWNER_TOKEN: &str = "owner.token";
/// Says where the service that holds the lock listens.
pub(crate) const ADDRESS: &str = "address.json";
const LOCK: &str = "lock";
/// A process that was just told to stop, or one that only looks, lets go within this time.
const LOCK_WAIT: Duration = Duration::from_secs(1);

/// That of the project in whose folder this process is, or else the shared one.
pub fn default_path() -> Result<PathBuf> {
    Project::here()?.map_or_else(shared, |project| Ok(project.data))
}

pub fn shared() -> Result<PathBuf> {
    Ok(home::folder()?.join("data"))
}

/// Holds the folder's lock. The system frees it when the process ends, however it ends.
#[derive(Debug)]
pub struct DataFolder {
    path: PathBuf,
    _lock: File,
}

impl DataFolder {
    /// Creates the folder if it is missing.
    pub fn lock(path: &Path) -> Result<Self> {
        let unusable = || format!("cannot use the folder {}", path.display());
        files::create_private(path).with_context(unusable)?;
        let path = path.canonicalize().with_context(unusable)?;
        let lock = files::lock(&path.join(LOCK), Instant::now() + LOCK_WAIT);
        let lock = lock.with_context(unusable)?.with_context(|| {
            format!(
                "{} is in use by another `squadpost serve`, `import` or `migrate`. Stop that one, \
                 or choose another folder with --data",
                path.display()
            )
        })?;
        files::if_present(fs::remove_file(path.join(ADDRESS))).with_context(unusable)?;
        Ok(Self { path, _lock: lock })
    }

    /// Lets commands find the service.
    pub fn note_address(&self, url: &str) -> Result<()> {
        let note = serde_json::to_vec(
            &serde_json::json!({"url": url, "data": self.path.to_string_lossy()}),
        )?;
        files::write_private(&self.path.join(ADDRESS), &note, Keep::Cheaply)
    }

    pub fn is_in_use(path: &Path) -> bool {
        files::is_locked(&path.join(LOCK))
    }

    /// Absolute.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(DATABASE)
    }

    pub fn owner_token(&self) -> Option<String> {
        Some(fs::read_to_string(self.path.join(OWNER_TOKEN)).ok()?.trim().to_owned())
    }

    pub fn save_owner_token(&self, token: &str) -> Result<()> {
        let line = format!("{token}\n");
        files::write_private(&self.path.join(OWNER_TOKEN), line.as_bytes(), Keep::Durably)
    }
}
