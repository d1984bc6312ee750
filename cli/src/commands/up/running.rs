//! The `up`s of a project that are running, one for each team file at the most.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use squadpost_local::files;
use squadpost_local::project::Project;

/// Runs get a few seconds to end, and then their work is committed and perhaps pushed.
const PATIENCE: Duration = Duration::from_mins(2);
/// Whoever only looks holds the lock for less than this.
const LOOK: Duration = Duration::from_millis(200);

/// A file that an `up` keeps locked, and in which it says who it is.
#[derive(Debug)]
pub(in crate::commands) struct Slot(PathBuf);

#[derive(Debug, Serialize, Deserialize)]
struct Holder {
    pid: u32,
    /// A digest of the team file and the options.
    terms: String,
}

impl Slot {
    pub(super) fn of(project: &Project, team_file: &Path) -> Result<Self> {
        let name = files::name_for(&[&team_file.file_name().unwrap_or_default().to_string_lossy()]);
        Ok(Self(folder(project)?.join(name + ".json")))
    }

    pub(in crate::commands) fn taken(project: &Project) -> Result<Vec<Self>> {
        let all = files::json_in(&folder(project)?)?;
        Ok(all.into_iter().filter(|path| files::is_locked(path)).map(Self).collect())
    }

    /// It is this process's until the file is dropped. `None` if it is another's.
    pub(super) fn take(&self, terms: &str) -> Result<Option<File>> {
        let Some(mut file) = files::lock(&self.0, Instant::now() + LOOK)? else { return Ok(None) };
        let holder = serde_json::to_vec(&Holder { pid: std::process::id(), terms: terms.into() })?;
        let written = file.set_len(0).and_then(|()| file.write_all(&holder));
        written.with_context(|| format!("cannot write {}", self.0.display()))?;
        Ok(Some(file))
    }

    pub(super) fn is_running_on(&self, terms: &str) -> bool {
        self.holder().is_some_and(|holder| holder.terms == terms)
    }

    /// Returns once its `up`, if it has one, has handed its tasks back and ended.
    pub(in crate::commands) fn stop(&self) -> Result<()> {
        let (since, mut asked) = (Instant::now(), None);
        while files::is_locked(&self.0) {
            if asked.is_none()
                && let Some(pid) =
                    self.holder().and_then(|it| Pid::from_raw(it.pid.try_into().ok()?))
            {
                match kill_process(pid, Signal::TERM) {
                    Ok(()) | Err(Errno::SRCH) => asked = Some(pid),
                    Err(error) => return Err(error).context("cannot stop `squadpost up`"),
                }
            }
            ensure!(
                since.elapsed() < PATIENCE,
                "`squadpost up` has not stopped yet; `squadpost down` once more ends it at once"
            );
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    fn holder(&self) -> Option<Holder> {
        files::is_locked(&self.0).then(|| serde_json::from_slice(&fs::read(&self.0).ok()?).ok())?
    }
}

fn folder(project: &Project) -> Result<PathBuf> {
    Ok(project.state()?.join("running"))
}
