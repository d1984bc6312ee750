//! The command that gives a new worktree what git does not: dependencies, or a `.env` file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::command::{self, Unwanted};
use super::folder::Worktree;
use super::git::{self, Git, References};
use super::lent::Lent;
use super::state::{self, Phase, SetUp, Stamp, Stamps, State};
use super::status::Status;
use crate::sandbox::{Reach, Role, Sandbox};
use crate::secrets::Secrets;

const PATIENCE: Duration = Duration::from_hours(1);

/// Files that say what a project depends on, beside `requirements*.txt`.
const MANIFESTS: [&str; 19] = [
    "Cargo.lock",
    "Gemfile",
    "Gemfile.lock",
    "Pipfile.lock",
    "bun.lock",
    "composer.json",
    "composer.lock",
    "go.mod",
    "go.sum",
    "mix.lock",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "uv.lock",
    "yarn.lock",
];

#[derive(Debug)]
pub(super) struct Setup {
    pub(super) command: String,
    /// The agent's folder in the person's checkout.
    origin: PathBuf,
    env: BTreeMap<String, String>,
    sandbox: Sandbox,
}

impl Setup {
    pub(super) fn new(
        command: String,
        origin: &Path,
        env: BTreeMap<String, String>,
        sandbox: Sandbox,
    ) -> Self {
        Self { command, origin: origin.to_owned(), env, sandbox }
    }

    /// Whether this very command has succeeded.
    pub(super) fn has_run(&self, done: Option<&SetUp>) -> bool {
        done.is_some_and(|done| done.command == self.command)
    }

    /// Whether it has, and `commit` depends on the same as the commit that it ran on.
    pub(super) fn is_good_for(
        &self,
        git: &Git,
        done: Option<&SetUp>,
        commit: &str,
    ) -> Result<bool> {
        let Some(then) = done.and_then(|done| done.commit.as_deref()).filter(|it| *it != commit)
        else {
            return Ok(self.has_run(done));
        };
        let changed = git.call(["diff-tree", "-r", "-z", "--name-only", then, commit]).bytes()?;
        let mut names = git::entries(&changed).filter_map(|it| git::path(it).file_name()?.to_str());
        let is_list = |name: &str| name.starts_with("requirements") && name.ends_with(".txt");
        Ok(self.has_run(done) && !names.any(|name| MANIFESTS.contains(&name) || is_list(name)))
    }

    /// Runs the command in `folder` of a worktree whose files are those of `commit`, and notes what
    /// it made. The inner error is the command's own.
    pub(super) fn run_in(
        &self,
        worktree: &Worktree,
        state: &mut State,
        (folder, commit): (&Path, &str),
        unwanted: Unwanted<'_>,
    ) -> Result<Result<()>> {
        let is_new = state.phase == Phase::Making;
        if !is_new {
            let before = stamps(worktree)?;
            state.enter(Phase::SettingUp { before }, &worktree.private)?;
        }
        fs::create_dir_all(folder)?;
        let branch = References::from([(worktree.place.reference(), commit.to_owned())]);
        Lent::of(worktree).lend(worktree, state, branch)?;
        // Only a new worktree has nothing that an agent wrote.
        let role = if is_new { Role::OnOwnersCode } else { Role::OnAgentsCode };
        let ran = self.run(folder, role, worktree.reach(), unwanted);
        if ran.is_ok() {
            let (command, commit) = (self.command.clone(), Some(commit.to_owned()));
            state.setup = Some(SetUp { command, commit });
        }
        finish(worktree, state)?;
        Ok(ran.context("the `setup` command failed"))
    }

    fn run(
        &self,
        folder: &Path,
        role: Role,
        mut reach: Reach,
        unwanted: Unwanted<'_>,
    ) -> Result<()> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &self.command]).current_dir(folder).envs(&self.env).env("PWD", folder);
        shell.env("SQUADPOST_CHECKOUT", &self.origin);
        command::forget_repository(&mut shell);
        reach.readable.extend(self.named_paths());
        let enclosure = self.sandbox.enclose(role, &reach, &mut shell)?;
        let ran = command::supervised_within(enclosure.walls.as_ref(), &shell, PATIENCE, unwanted);
        ran.and_then(command::succeeded).map(drop).map_err(|error| enclosure.explain(error))
    }

    /// What the command names in the person's checkout, which is otherwise hidden from agents' code.
    fn named_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.command.split("SQUADPOST_CHECKOUT").skip(1).filter_map(|after| {
            let path = after.trim_start_matches(['}', '"']).strip_prefix('/')?;
            let path = path.split(|c: char| c.is_whitespace() || "\"';&|)".contains(c)).next()?;
            Some(self.origin.join(path)).filter(|it| *it != self.origin && it.exists())
        })
    }
}

/// Notes the files of a command that has ended, and the secrets in those that are `.env` files.
pub(super) fn finish(worktree: &Worktree, state: &mut State) -> Result<()> {
    Lent::of(worktree).take_back(worktree)?;
    let mut made = stamps(worktree)?;
    if let Phase::SettingUp { before } = &state.phase {
        made.retain(|name, stamp| before.get(name) != Some(stamp));
        state.phase = Phase::Idle;
    }
    state.made.extend(made);
    let secrets = secrets(worktree, state, Secrets::default());
    state.traces.add(secrets.values());
    state.write(&worktree.private)
}

/// `known`, and those in the `.env` files that `setup` made.
pub(super) fn secrets(worktree: &Worktree, state: &State, known: Secrets) -> Secrets {
    let made = state.made.keys().map(Path::new).filter(|path| !super::filter::is_remade(path));
    let folders = made.flat_map(|path| [path, path.parent().unwrap_or(path)]);
    let folders = BTreeSet::from_iter(folders.map(|folder| worktree.root.join(folder)));
    folders.iter().filter(|it| it.is_dir()).fold(known, |known, it| known.with_env_files(it))
}

/// Of all that differs from the commit.
fn stamps(worktree: &Worktree) -> Result<Stamps> {
    let status = Status::of(&worktree.git)?;
    Ok(status.paths().map(|path| (state::name(path), Stamp::of(&worktree.root, path))).collect())
}
