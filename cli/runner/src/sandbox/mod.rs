//! A run stays in its place.
//!
//! No command can reach Squadpost's own folders or another process's memory. A *strict* one, which a
//! model steers or whose code an agent wrote, also writes only in its own places, and gets none of
//! its owner's credentials. [`Sandbox::enclose`] decides a command's [`Walls`], and its guard
//! raises them.

mod enclosure;
mod environment;
mod keys;
#[cfg(target_os = "linux")]
mod linux;
mod login;
mod places;
mod proof;
mod refusals;
mod runtime_home;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod strict;
mod walls;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use squadpost_domain::ActorId;
use squadpost_local::runtime::{Access, Runtime};
use squadpost_local::{credentials, home};

pub(crate) use self::enclosure::Enclosure;
use self::environment::Environment;
pub(crate) use self::keys::Keys;
pub(crate) use self::proof::prove;
pub(crate) use self::refusals::Refusals;
pub(crate) use self::walls::Walls;

/// What a command in a worktree needs, and what a strict one must not see of its owner's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reach {
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
}

/// Whose command it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The agent's, for a task.
    Run(ActorId),
    /// The owner's, on the owner's code.
    OnOwnersCode,
    /// The owner's, on code that an agent wrote: a check, or `setup`.
    OnAgentsCode,
}

/// What an agent's program is, as far as that decides its confinement.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupant<'a> {
    pub(crate) path: &'a Path,
    pub(crate) runtime: Option<Runtime>,
    pub(crate) arguments: &'a [String],
    pub(crate) access: Access,
    pub(crate) env: &'a BTreeMap<String, String>,
}

/// How one agent's commands are confined.
#[derive(Clone, Debug)]
pub(crate) struct Sandbox {
    keys: Keys,
    runtime: Option<Runtime>,
    arguments: Vec<String>,
    access: Access,
    env: BTreeMap<String, String>,
    /// These may lie in the checkout. A run cannot change where they lead from now on.
    programs: Vec<PathBuf>,
}

impl Sandbox {
    pub(crate) fn new(keys: Keys, occupant: Occupant<'_>) -> Self {
        let Occupant { path, runtime, arguments, access, env } = occupant;
        let programs = [Ok(path.to_owned()), env::current_exe()].into_iter().flatten();
        let programs = programs.flat_map(|path| path.canonicalize()).collect();
        Self { keys, runtime, arguments: arguments.to_vec(), access, env: env.clone(), programs }
    }

    /// For `setup` and the check alone.
    pub(crate) fn for_checks(keys: Keys, env: &BTreeMap<String, String>) -> Self {
        let (path, access) = (Path::new("/bin/sh"), Access::Write);
        Self::new(keys, Occupant { path, runtime: None, arguments: &[], access, env })
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.keys
    }

    pub(crate) fn is_on(&self) -> bool {
        self.keys.is_on
    }

    pub(crate) fn has_strict_runs(&self) -> bool {
        self.is_on() && self.access != Access::Full
    }

    /// Changes the variables of `command`, which must then be started within the enclosure's walls.
    pub(crate) fn enclose(
        &self,
        role: Role,
        reach: &Reach,
        command: &mut Command,
    ) -> Result<Enclosure> {
        if !matches!(role, Role::Run(_)) {
            command.env_remove(credentials::TOKEN);
        }
        let mut enclosure = Enclosure::open().context("cannot make a temporary folder")?;
        if self.is_on() {
            enclosure.walls = Some(self.walls(role, reach, &mut enclosure, command)?);
        }
        if matches!(role, Role::Run(_)) {
            enclosure.offer_squadpost(command).context("cannot link to this program")?;
        }
        Ok(enclosure)
    }

    fn walls(
        &self,
        role: Role,
        reach: &Reach,
        enclosure: &mut Enclosure,
        command: &mut Command,
    ) -> Result<Walls> {
        let is_strict = match role {
            Role::Run(_) => self.has_strict_runs(),
            Role::OnOwnersCode => false,
            Role::OnAgentsCode => true,
        };
        let mut walls = Walls::new(is_strict);
        let private = home::private_folders();
        enclosure.closed.clone_from(&private);
        places::disks().for_each(|disk| walls.hide(&disk));
        let environment = Environment::with(&self.env);
        places::make_usual_folders(&environment);
        if is_strict {
            self.tighten(role, reach, &environment, &mut walls, enclosure, command)?;
        }
        if let (Some(runtime), Role::Run(agent)) = (self.runtime, role) {
            runtime_home::house(runtime, agent, &environment, &mut walls, enclosure, command)
                .with_context(|| format!("cannot prepare a folder for the state of {runtime}"))?;
        }
        private.iter().for_each(|folder| walls.hide(folder));
        reach.readable.iter().chain(&self.programs).for_each(|path| walls.allow_reading(path));
        reach.writable.iter().for_each(|path| walls.allow_writing(path));

        let own = enclosure.temporary_folder();
        walls.allow_writing(&own);
        if is_strict || walls.reading.refused_in(&env::temp_dir()).is_some() {
            command.envs(["TMPDIR", "CLAUDE_CODE_TMPDIR"].map(|name| (name, &own)));
        }
        Ok(walls)
    }

    /// That of runs that work in `folder` itself, with no worktree.
    pub(crate) fn reach_in(&self, folder: &Path) -> Result<Reach> {
        let own = Reach { writable: vec![folder.to_owned()], ..Reach::default() };
        ensure!(
            !self.is_on() || !home::private_folders().iter().any(|private| private == folder),
            "its folder has Squadpost's tokens, which no run may read; give it one of its own"
        );
        if !self.has_strict_runs() {
            return Ok(own);
        }
        let is_checkout = folder.ancestors().any(|folder| folder.join(".git").exists());
        match (self.access, self.protected_in(folder)) {
            (Access::Read, held) if is_checkout || held.is_some() => Ok(Reach::default()),
            (_, None) => Ok(own),
            (_, Some(held)) if held.ends_with(".git") => bail!(
                "a run that may write in {} could change the repository's hooks and branches. Add \
                 --worktree, or `worktree = true` in the team file; or allow that with --writable \
                 .git, or `writable = [\".git\"]`",
                folder.display()
            ),
            (_, Some(held)) => bail!(
                "its folder holds {}, which a run must not change; give it a `folder` of its own or \
                 a worktree, or name that under `writable`",
                held.display()
            ),
        }
    }

    /// Walls cannot keep a run from this and let it write in `folder` too.
    fn protected_in(&self, folder: &Path) -> Option<PathBuf> {
        let environment = Environment::with(&self.env);
        let mut walls = Walls::new(true);
        walls.protect(&folder.join(".git"));
        self.keys.team_file.iter().for_each(|file| walls.protect(file));
        environment.places(places::CREDENTIALS).for_each(|path| walls.hide(&path));
        self.keys.writable.iter().for_each(|path| walls.allow_writing(path));
        home::private_folders().iter().for_each(|folder| walls.hide(folder));
        walls.writing.refused_in(folder).map(Path::to_owned)
    }

    /// What the owner should know before a run in `folder` meets it.
    pub(crate) fn warning(&self, folder: &Path) -> Option<String> {
        let is_affected = self.is_on() && !self.has_strict_runs() && cfg!(target_os = "linux");
        let mut private = home::private_folders().into_iter();
        let held = private.find(|private| is_affected && private.starts_with(folder))?;
        Some(format!(
            "its folder holds {}, which is hidden from runs, so a run cannot make a file \
             directly in it; give it a folder of its own",
            held.display()
        ))
    }
}
