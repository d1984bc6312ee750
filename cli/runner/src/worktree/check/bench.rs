//! A worktree for checks, which no run can write to. It stays, so that its build caches do.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use squadpost_local::files;
use squadpost_render as render;

use super::Check;
use crate::sandbox::Role;
use crate::worktree::command::{self, Unwanted};
use crate::worktree::folder::{self, Worktree};
use crate::worktree::git::References;
use crate::worktree::lent::Lent;
use crate::worktree::place::Place;
use crate::worktree::repository::Repository;
use crate::worktree::state::{Phase, State};
use crate::worktree::status::Status;
use crate::worktree::{filter, setup, submodules};

/// How a shell says that it could not start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

/// Each text is the command's output.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::worktree) enum Ran {
    Succeeded,
    Failed(String),
    NotStarted(String),
}

#[derive(Debug)]
pub(super) struct Bench<'a> {
    repository: &'a Repository,
    worktree: Worktree,
    folder: PathBuf,
    state: State,
    _locks: [File; 2],
}

impl<'a> Bench<'a> {
    /// The first that is free. A new one is set up on `base`.
    pub(super) fn take(
        repository: &'a Repository,
        base: &str,
        unwanted: Unwanted<'_>,
    ) -> Result<Self> {
        let name =
            files::name_for(&[&repository.common.join(&repository.prefix).to_string_lossy()]);
        let mut number = 0;
        let (place, own) = loop {
            number += 1;
            let label = format!("check-{name:.8}-{number}");
            let lock = repository.common.join("squadpost-checks").join(format!("{label}.lock"));
            if let Some(own) = files::lock(&lock, Instant::now())? {
                break (Place::of_no_thread(label), own);
            }
        };
        let (worktree, in_use) = repository.open(&place, base)?;
        let (mut state, folder) = (worktree.state()?, worktree.root.join(&repository.prefix));
        if state.phase == Phase::Making {
            worktree.fill(base, unwanted)?;
            if let Some(setup) = &repository.setup {
                submodules::update(&worktree, unwanted);
                setup.run_in(&worktree, &mut state, (&folder, base), unwanted)??;
            }
            state.enter(Phase::Idle, &worktree.private)?;
        } else if matches!(state.phase, Phase::SettingUp { .. }) {
            state.setup = None;
            setup::finish(&worktree, &mut state)?;
        }
        Ok(Self { repository, worktree, folder, state, _locks: [own, in_use] })
    }

    /// Makes it ready for a check of `commit`.
    pub(super) fn set_up(&mut self, commit: &str, unwanted: Unwanted<'_>) -> Result<Ran> {
        self.hold_exactly(commit, unwanted)?;
        let (worktree, state) = (&self.worktree, &mut self.state);
        if let Some(setup) = &self.repository.setup
            && !setup.is_good_for(&worktree.git, state.setup.as_ref(), commit)?
        {
            // One that fails may leave half of the dependencies behind.
            state.setup = None;
            match setup.run_in(worktree, state, (&self.folder, commit), unwanted)? {
                Err(error) if unwanted() => return Err(error),
                Err(error) => return Ok(Ran::NotStarted(format!("{error:#}"))),
                Ok(()) => self.hold_exactly(commit, unwanted)?,
            }
        }
        Ok(Ran::Succeeded)
    }

    pub(super) fn run(
        &mut self,
        check: &Check,
        commit: &str,
        unwanted: Unwanted<'_>,
    ) -> Result<Ran> {
        if let unready @ Ran::NotStarted(_) = self.set_up(commit, unwanted)? {
            return Ok(unready);
        }
        let (worktree, folder) = (&self.worktree, &self.folder);
        let branch = References::from([(worktree.place.reference(), commit.to_owned())]);
        Lent::of(worktree).lend(worktree, &self.state, branch)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("exec 2>&1\n{}", check.command)]);
        shell.current_dir(folder).envs(&check.env).env("PWD", folder);
        command::forget_repository(&mut shell);
        let enclosure = check.sandbox.enclose(Role::OnAgentsCode, &worktree.reach(), &mut shell)?;
        let ran = command::until(enclosure.walls.as_ref(), &shell, check.patience, unwanted);
        let (status, [said, complained]) = ran.context("cannot run the `check` command")?;
        anyhow::ensure!(!unwanted(), "the check was stopped");

        let mut output = String::from_utf8_lossy(&[said, complained].concat()).into_owned();
        if let Some(mut refusals) = enclosure.refusals() {
            output.lines().for_each(|line| _ = refusals.read(line));
            output = render::join([output, refusals.note()], "\n");
        }
        Ok(match status {
            None => {
                Ran::Failed(format!("{output}\nIt timed out after {} s.", check.patience.as_secs()))
            }
            Some(status) if status.success() => Ran::Succeeded,
            Some(status) if status.code().is_some_and(|code| NOT_STARTED.contains(&code)) => {
                Ran::NotStarted(output)
            }
            Some(_) => Ran::Failed(output),
        })
    }

    /// Leaves the files of `commit`, those of `setup`, and caches.
    fn hold_exactly(&self, commit: &str, unwanted: Unwanted<'_>) -> Result<()> {
        let Worktree { root, private, git, .. } = &self.worktree;
        Lent::of(&self.worktree).take_back(&self.worktree)?;
        for lock in ["index.lock", "HEAD.lock"] {
            folder::remove(&private.join(lock))?;
        }
        self.worktree.fill(commit, unwanted)?;
        let status = Status::of(git)?;
        let new = status.changed.iter().filter(|it| it.is_new).map(|it| &it.path);
        let junk = status.ignored.iter().filter(|it| !filter::is_remade(it) || is_bytecode(it));
        for path in new.chain(junk).filter(|path| !self.state.is_setups(path) || is_bytecode(path))
        {
            folder::remove(&root.join(path))?;
        }
        submodules::update(&self.worktree, unwanted);
        Ok(fs::create_dir_all(&self.folder)?)
    }
}

/// Python takes it for good if its source has the same size and second, as in the next commit.
fn is_bytecode(path: &Path) -> bool {
    path.ends_with("__pycache__") || path.as_os_str().as_bytes().ends_with(b".pyc")
}
