//! What a runner is told to do, and how it tells of its work.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use squadpost_domain::Timestamp;
use squadpost_local::runtime::{Access, Runtime};
use squadpost_team::{Fallback, Launch, SandboxKeys};

/// An agent's own keys in the team file override these.
#[derive(Debug)]
pub struct Options {
    /// The command and its arguments; with a `runtime`, more arguments for its preset.
    pub command: Vec<String>,
    pub runtime: Option<Runtime>,
    /// Who takes over at a limit, in order.
    pub fallback: Vec<Fallback>,
    pub access: Option<Access>,
    /// How the commands start that a preset may run.
    pub allow: Vec<String>,
    pub team: Option<PathBuf>,
    /// If empty, all of the team file's agents, or else the caller.
    pub agents: Vec<String>,
    /// Makes one run, and waits at most this long for it.
    pub once: Option<Duration>,
    /// Runs at a time, for each agent.
    pub concurrency: NonZeroUsize,
    /// The seconds that a run may take.
    pub timeout: NonZeroU32,
    /// The seconds for which a run may print nothing.
    pub idle_timeout: Option<NonZeroU32>,
    /// Variables to mask, beside those whose names look secret.
    pub secrets: Vec<String>,
    pub folder: Option<PathBuf>,
    pub worktree: bool,
    /// The name of the git remote through which worktrees' branches are shared.
    pub remote: Option<String>,
    /// Where work starts and lands.
    pub base: Option<String>,
    /// A shell command that prepares each new worktree.
    pub setup: Option<String>,
    /// A shell command that tests a commit.
    pub check: Option<String>,
    /// Patterns for the files that define the tests.
    pub tests: Vec<String>,
    /// Variables for runs, `setup` and `check`.
    pub env: Vec<(String, String)>,
    pub sandbox: SandboxKeys,
    pub lease: Duration,
    /// Whether direct messages are answered too.
    pub messages: bool,
    /// Whether an inbox's first reading answers what is waiting.
    pub backlog: bool,
    pub log: Log,
    pub echo: Option<Echo>,
}

impl Options {
    /// Whether the words after `--` are a command of their own, and not arguments for presets.
    pub(crate) fn has_plain_command(&self) -> bool {
        self.runtime.is_none() && self.command.first().is_some_and(|word| !word.starts_with('-'))
    }

    /// The runtime of an agent with this entry in the team file, or `None` for a plain command.
    pub(crate) fn runtime_of(&self, launch: &Launch) -> Option<Runtime> {
        launch.runtime.or(self.runtime.filter(|_| launch.command.is_empty()))
    }

    /// Those of an agent with this entry. A list that a team shares may name its own runtime too.
    pub(crate) fn fallbacks_of<'a>(
        &'a self,
        launch: &'a Launch,
    ) -> impl Iterator<Item = &'a Fallback> {
        let own = self.runtime_of(launch);
        let given =
            if own.is_some() || launch.command.is_empty() { &self.fallback[..] } else { &[] };
        let all = launch.fallback.as_deref().unwrap_or(given).iter();
        all.filter(move |it| Some(it.runtime) != own || !it.arguments.is_empty())
    }

    /// Whether the words after `--` are meant for an agent with this entry.
    pub(crate) fn has_words_for(&self, launch: &Launch) -> bool {
        match self.runtime_of(launch) {
            Some(runtime) => {
                !self.has_plain_command() && self.runtime.is_none_or(|it| it == runtime)
            }
            None => launch.command.is_empty(),
        }
    }

    /// Refuses what would have no effect on any of the agents with these entries.
    pub(crate) fn check_all_is_used<'a>(
        &self,
        mut launches: impl Iterator<Item = &'a Launch> + Clone,
    ) -> Result<()> {
        ensure!(
            self.command.is_empty() || launches.clone().any(|launch| self.has_words_for(launch)),
            "no agent would get `{}`, since each has a `command` or another `runtime` in the team \
             file; add the words to its `command` there",
            self.command.join(" ")
        );
        ensure!(
            (self.access != Some(Access::Read) && self.allow.is_empty())
                || launches.any(|launch| self.runtime_of(launch).is_some()),
            "--allow and --access read are for a --runtime; --access write confines a plain command"
        );
        Ok(())
    }
}

/// Writes a line of the runner's log.
pub type Log = fn(&LogLine<'_>) -> Result<()>;

/// Is given an agent's name, and a line of its command's standard error as it comes.
pub type Echo = fn(&str, &str);

#[derive(Debug, Serialize)]
pub struct LogLine<'a> {
    pub time: Timestamp,
    pub agent: &'a str,
    pub event: &'a str,
    pub detail: &'a str,
}
