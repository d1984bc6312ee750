//! One program that can do an agent's work: a runtime under its preset, or a plain command.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use squadpost_domain::budget::Budget;
use squadpost_domain::run::Session;
use squadpost_local::runtime::{Access, Runtime};

use crate::cap::Cap;
use crate::preset::Preset;
use crate::sandbox::{Keys, Occupant, Reach, Sandbox};
use crate::stream::is_session_id;

#[derive(Debug)]
pub(crate) struct Executable {
    pub(crate) path: PathBuf,
    arguments: Arguments,
    env: BTreeMap<String, String>,
    pub(crate) sandbox: Sandbox,
    /// That of a run in the agent's folder itself.
    pub(crate) reach: Reach,
}

#[derive(Debug)]
enum Arguments {
    Preset(Preset),
    Plain(Vec<String>),
}

/// What all of an agent's executables share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Surroundings<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) has_worktrees: bool,
    pub(crate) env: &'a BTreeMap<String, String>,
    pub(crate) keys: &'a Keys,
}

impl Surroundings<'_> {
    pub(crate) fn preset(
        self,
        runtime: Runtime,
        (access, allow): (Access, &[String]),
        words: &[String],
    ) -> Result<Executable> {
        let preset = Preset::new(runtime, access, allow, words.to_vec())?;
        let preset = if self.keys.is_on { preset.confined()? } else { preset };
        self.executable(runtime.as_str(), words, access, Arguments::Preset(preset))
    }

    pub(crate) fn plain(self, name: &str, words: &[String], access: Access) -> Result<Executable> {
        self.executable(name, words, access, Arguments::Plain(words.to_vec()))
    }

    fn executable(
        self,
        name: &str,
        words: &[String],
        access: Access,
        arguments: Arguments,
    ) -> Result<Executable> {
        let Self { folder, has_worktrees, env, keys } = self;
        let (path, runtime) = (find_program(name, folder, env)?, arguments.runtime());
        let occupant = Occupant { path: &path, runtime, arguments: words, access, env };
        let sandbox = Sandbox::new(keys.clone(), occupant);
        let reach = if has_worktrees { Reach::default() } else { sandbox.reach_in(folder)? };
        Ok(Executable { path, arguments, env: env.clone(), sandbox, reach })
    }
}

impl Arguments {
    fn runtime(&self) -> Option<Runtime> {
        match self {
            Self::Preset(preset) => Some(preset.runtime),
            Self::Plain(_) => None,
        }
    }
}

impl Executable {
    pub(crate) fn runtime(&self) -> Option<Runtime> {
        self.arguments.runtime()
    }

    pub(crate) fn name(&self) -> &'static str {
        self.runtime().map_or("the command", Runtime::as_str)
    }

    pub(crate) fn briefing(&self) -> String {
        match &self.arguments {
            Arguments::Preset(preset) => preset.briefing().unwrap_or_default(),
            Arguments::Plain(_) => String::new(),
        }
    }

    pub(crate) fn resumes(&self, session: &Session) -> bool {
        matches!(&self.arguments, Arguments::Preset(preset) if preset.may_resume())
            && self.runtime() == Runtime::named(&session.runtime)
            && is_session_id(&session.id)
    }

    pub(crate) fn takes(&self, cap: Cap) -> bool {
        matches!(&self.arguments, Arguments::Preset(preset) if preset.takes(cap))
    }

    /// `session` is one that it [resumes](Self::resumes), and `cap` one that it [takes](Self::takes).
    pub(crate) fn command(
        &self,
        folder: &Path,
        session: Option<&str>,
        cap: Option<Cap>,
        allowance: Budget,
    ) -> Command {
        let mut command = Command::new(&self.path);
        command.current_dir(folder).envs(&self.env);
        command.env("PWD", folder).env("PATH", search_path(&self.env));
        match &self.arguments {
            Arguments::Preset(preset) => preset.apply(&mut command, session, cap, allowance),
            Arguments::Plain(words) => _ = command.args(words),
        }
        command
    }
}

fn find_program(name: &str, folder: &Path, own: &BTreeMap<String, String>) -> Result<PathBuf> {
    which::which_in(name, Some(search_path(own)), folder).map_err(|_| {
        if name.contains('/') {
            anyhow!("{} is not an executable file", folder.join(name).display())
        } else {
            anyhow!("there is no program `{name}` on the PATH; install it, or give its path")
        }
    })
}

/// `PATH` and then this program's folder, since briefings tell the agent to call `squadpost`.
fn search_path(own: &BTreeMap<String, String>) -> OsString {
    let path = own.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"));
    let mut path = path.unwrap_or_else(|| "/usr/bin:/bin".into());
    if let Some(own) = env::current_exe().ok().as_deref().and_then(Path::parent) {
        path.push(":");
        path.push(own);
    }
    path
}
