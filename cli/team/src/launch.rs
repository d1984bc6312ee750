//! The runner's keys, which an agent has and `[project]` gives to all.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;

use squadpost_local::runtime::{Access, Runtime};

use crate::values::RuntimeName;

/// How a runner starts an agent. The service never sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub runtime: Option<Runtime>,
    pub command: Vec<String>,
    pub fallback: Option<Vec<Fallback>>,
    pub access: Option<Access>,
    pub allow: Option<Vec<String>>,
    pub folder: Option<PathBuf>,
    pub worktree: Option<bool>,
    pub remote: Option<String>,
    /// Where work starts and lands.
    pub base: Option<String>,
    /// For a shell.
    pub setup: Option<String>,
    /// For a shell. If it is empty, the agent is exempt.
    pub check: Option<String>,
    pub tests: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub sandbox: SandboxKeys,
    pub timeout: Option<NonZeroU32>,
    pub idle_timeout: Option<NonZeroU32>,
    pub concurrency: Option<NonZeroUsize>,
}

/// A runtime that takes over at a limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Fallback {
    pub runtime: Runtime,
    pub arguments: Vec<String>,
}

impl FromStr for Fallback {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words =
            shlex::split(text).ok_or("must be text whose quotes are closed")?.into_iter();
        let RuntimeName(runtime) = words.next().unwrap_or_default().try_into()?;
        Ok(Self { runtime, arguments: words.collect() })
    }
}

/// How an agent's commands are confined.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SandboxKeys {
    pub is_on: Option<bool>,
    pub pass_env: Vec<String>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl SandboxKeys {
    fn over(self, project: Self) -> Self {
        Self {
            is_on: self.is_on.or(project.is_on),
            pass_env: [project.pass_env, self.pass_env].concat(),
            readable: [project.readable, self.readable].concat(),
            writable: [project.writable, self.writable].concat(),
        }
    }
}

impl Launch {
    pub fn can_start(&self) -> bool {
        self.runtime.is_some() || !self.command.is_empty()
    }

    /// An agent's own keys, and for the rest those of the `project` that suit it.
    pub(crate) fn over(self, project: &Self) -> Self {
        let project = project.suiting(&self);
        Self {
            runtime: self.runtime.or(project.runtime),
            command: if self.command.is_empty() { project.command } else { self.command },
            fallback: self.fallback.or(project.fallback),
            access: self.access.or(project.access),
            allow: self.allow.or(project.allow),
            folder: self.folder.or(project.folder),
            worktree: self.worktree.or(project.worktree),
            remote: self.remote.or(project.remote),
            base: self.base.or(project.base),
            setup: self.setup.or(project.setup),
            check: self.check.or(project.check),
            tests: self.tests.or(project.tests),
            env: project.env.into_iter().chain(self.env).collect(),
            sandbox: self.sandbox.over(project.sandbox),
            timeout: self.timeout.or(project.timeout),
            idle_timeout: self.idle_timeout.or(project.idle_timeout),
            concurrency: self.concurrency.or(project.concurrency),
        }
    }

    /// Without the keys that the `agent`'s own contradict.
    fn suiting(&self, agent: &Self) -> Self {
        let mut keys = self.clone();
        if agent.runtime.is_none() && agent.command.first().is_some_and(|it| !it.starts_with('-')) {
            (keys.runtime, keys.fallback, keys.allow) = (None, None, None);
            keys.access.take_if(|access| *access == Access::Read);
        }
        if agent.runtime.is_some() && agent.runtime != keys.runtime {
            keys.command.clear();
        }
        if agent.access == Some(Access::Read) {
            keys.allow = None;
        }
        if agent.worktree == Some(false) {
            (keys.remote, keys.base, keys.setup, keys.check) = (None, None, None, None);
        }
        keys
    }
}

/// Declares a table that has the runner's keys after its own. Serde's `flatten` would lose the
/// line of a mistake, and let an unknown key pass.
macro_rules! with_runner_keys {
    (struct $name:ident { $($key:ident: $value:ty,)* }) => {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name {
            $($key: $value,)*
            runtime: Option<$crate::values::RuntimeName>,
            command: Option<$crate::values::Command>,
            fallback: Option<$crate::values::Fallbacks>,
            access: Option<$crate::values::AccessName>,
            allow: Option<Vec<String>>,
            folder: Option<String>,
            worktree: Option<bool>,
            remote: Option<String>,
            base: Option<String>,
            setup: Option<$crate::values::ShellLine>,
            check: Option<$crate::values::ShellLine>,
            tests: Option<Vec<String>>,
            env: Option<$crate::values::Variables>,
            sandbox: Option<bool>,
            pass_env: Option<Vec<$crate::values::VariableName>>,
            readable: Option<Vec<String>>,
            writable: Option<Vec<String>>,
            timeout: Option<std::num::NonZeroU32>,
            idle_timeout: Option<std::num::NonZeroU32>,
            concurrency: Option<std::num::NonZeroU32>,
        }

        impl $name {
            fn take_launch(&mut self) -> $crate::Launch {
                let trimmed = |text: String| text.trim().to_owned();
                let paths = |given: Option<Vec<String>>| {
                    given.into_iter().flatten().map(|path| path.trim().into()).collect()
                };
                let passed = self.pass_env.take().into_iter().flatten();
                $crate::Launch {
                    runtime: self.runtime.take().map(|name| name.0),
                    command: self.command.take().map(|command| command.0).unwrap_or_default(),
                    fallback: self.fallback.take().map(|all| all.0),
                    access: self.access.take().map(|name| name.0),
                    allow: self.allow.take(),
                    folder: self.folder.take().map(|folder| folder.trim().into()),
                    worktree: self.worktree,
                    remote: self.remote.take().map(trimmed),
                    base: self.base.take().map(trimmed),
                    setup: self.setup.take().map(|setup| setup.0),
                    check: self.check.take().map(|check| check.0),
                    tests: self.tests.take(),
                    env: self.env.take().map(|variables| variables.0).unwrap_or_default(),
                    sandbox: $crate::SandboxKeys {
                        is_on: self.sandbox,
                        pass_env: passed.map(|name| name.0).collect(),
                        readable: paths(self.readable.take()),
                        writable: paths(self.writable.take()),
                    },
                    timeout: self.timeout,
                    idle_timeout: self.idle_timeout,
                    concurrency: self.concurrency.and_then(|runs| runs.try_into().ok()),
                }
            }
        }
    };
}

pub(crate) use with_runner_keys;
