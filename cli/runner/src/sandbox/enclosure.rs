//! What one confined command has for as long as it runs.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, fs};

use tempfile::TempDir;

use super::runtime_home::StandIn;
use super::{Refusals, Walls};

const PREFIX: &str = "squadpost-run-";
/// Until a renewed login is back with its owner, other sessions have one that is spent.
const LOGIN_INTERVAL: Duration = Duration::from_millis(250);

/// Keep it until the command has ended.
#[derive(Debug)]
pub(crate) struct Enclosure {
    /// `None` with `sandbox = false`.
    pub(crate) walls: Option<Walls>,
    pub(super) withheld: Vec<String>,
    pub(super) closed: Vec<PathBuf>,
    scratch: TempDir,
    login_watch: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Enclosure {
    pub(super) fn open() -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir()?;
        let (withheld, closed) = Default::default();
        let enclosure = Self { walls: None, withheld, closed, scratch, login_watch: None };
        fs::create_dir(enclosure.temporary_folder()).map(|()| enclosure)
    }

    /// Those of all commands that are running, this one's among them.
    pub(super) fn all_scratch_folders() -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(env::temp_dir()).into_iter().flatten().flatten();
        let folders = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        folders
            .filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX))
            .map(|it| it.path())
    }

    pub(crate) fn temporary_folder(&self) -> PathBuf {
        self.scratch.path().join("tmp")
    }

    /// Briefings say to call `squadpost`. If this program's file has another name, the command's
    /// `PATH` gets a folder with a link to it.
    pub(super) fn offer_squadpost(&mut self, command: &mut Command) -> io::Result<()> {
        let Some(own) = env::current_exe().ok().filter(|own| !own.ends_with("squadpost")) else {
            return Ok(());
        };
        let folder = self.scratch.path().join("bin");
        fs::create_dir(&folder)?;
        symlink(own, folder.join("squadpost"))?;
        let path = command.get_envs().find_map(|(name, path)| path.filter(|_| name == "PATH"));
        let path = [path.unwrap_or("/usr/bin:/bin".as_ref()), folder.as_os_str()];
        let path = path.join(OsStr::new(":"));
        command.env("PATH", path);
        self.walls.iter_mut().for_each(|walls| walls.allow_reading(&folder));
        Ok(())
    }

    pub(crate) fn allow_writing(&mut self, path: &Path) {
        self.walls.iter_mut().for_each(|walls| walls.allow_writing(path));
    }

    /// A reader for the command's output.
    pub(crate) fn refusals(&self) -> Option<Refusals> {
        let walls = self.walls.clone()?;
        Some(Refusals::new(walls, self.withheld.clone(), self.closed.clone()))
    }

    /// Adds the keys that would allow what an `error` with the command's output complains of.
    pub(crate) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let Some(mut refusals) = self.refusals() else { return error };
        error.to_string().lines().for_each(|line| _ = refusals.read(line));
        let note = refusals.note();
        if note.is_empty() { error } else { anyhow::anyhow!("{error:#}\n{note}") }
    }

    pub(super) fn watch_logins(&mut self, stand_in: StandIn) -> io::Result<()> {
        let (running, ended) = mpsc::channel();
        let watch = move || {
            let mut is_running = true;
            while is_running {
                is_running = ended.recv_timeout(LOGIN_INTERVAL) == Err(RecvTimeoutError::Timeout);
                // The agent's next run tries again, and is the runner's trouble if it cannot.
                let _ = stand_in.return_logins();
            }
        };
        self.login_watch = Some((running, thread::Builder::new().spawn(watch)?));
        Ok(())
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        if let Some((running, watch)) = self.login_watch.take() {
            drop(running);
            let _ = watch.join();
        }
    }
}
