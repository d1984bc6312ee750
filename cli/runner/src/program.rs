//! The command that does an agent's work, and where it runs.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use squadpost_domain::budget::Budget;
use squadpost_domain::run::Session;
use squadpost_local::runtime::{Access, Runtime};
use squadpost_team::Launch;

use crate::Options;
use crate::cap::Cap;
use crate::preset::Preset;
use crate::sandbox::{Keys, Occupant, Reach, Sandbox};
use crate::stream::is_session_id;
use crate::worktree::{Repository, Worktrees};

/// For presets, which tell of each step. A plain command may well work in silence.
const IDLE_TIMEOUT: Duration = Duration::from_mins(15);

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    arguments: Arguments,
    pub(crate) folder: PathBuf,
    /// The owner's variables, beside the runner's own.
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) repository: Option<Repository>,
    pub(crate) sandbox: Sandbox,
    /// That of a run in the folder itself.
    pub(crate) reach: Reach,
    pub(crate) timeout: Duration,
    pub(crate) idle_timeout: Option<Duration>,
    pub(crate) concurrency: usize,
}

#[derive(Debug)]
enum Arguments {
    Preset(Preset),
    Plain(Vec<String>),
}

impl Program {
    /// The team file's keys over the options. `base` is what the file's folders start from.
    /// `secrets` names the variables that are secret whatever they look like.
    pub(crate) fn new(
        options: &Options,
        launch: &Launch,
        base: &Path,
        secrets: &[String],
    ) -> Result<Self> {
        let folder =
            launch.folder.as_ref().map(|own| base.join(own)).or_else(|| options.folder.clone());
        let folder = Path::new(".").join(folder.unwrap_or_else(|| base.to_owned()));
        let folder = folder
            .canonicalize()
            .ok()
            .filter(|folder| folder.is_dir())
            .with_context(|| format!("there is no folder {}", folder.display()))?;

        let worktrees = Worktrees::wanted(options, launch)?;
        let given = options.command.iter().filter(|_| options.has_words_for(launch));
        let mut words: Vec<_> = given.chain(&launch.command).cloned().collect();
        let keys = Keys::new(options, launch, base, secrets)?;
        let (runtime, given) = (options.runtime_of(launch), words.clone());
        let (name, access, arguments) = match runtime {
            Some(runtime) => {
                let (access, allow) = permissions(options, launch, worktrees.is_some())?;
                let preset = Preset::new(runtime, access, allow, words)?;
                let preset = if keys.is_on { preset.confined()? } else { preset };
                (runtime.to_string(), access, Arguments::Preset(preset))
            }
            None => {
                ensure!(
                    launch.access != Some(Access::Read) && launch.allow.is_none(),
                    "`allow` and `access = \"read\"` are for a `runtime`; `access = \"write\"` \
                     confines a plain command"
                );
                ensure!(!words.is_empty(), "it has no command; give one after `--`, or --runtime");
                let access = launch.access.or(options.access.filter(|&it| it != Access::Read));
                (words.remove(0), access.unwrap_or(Access::Full), Arguments::Plain(words))
            }
        };
        let seconds = |seconds: NonZeroU32| Duration::from_secs(seconds.get().into());
        let idle_timeout = launch.idle_timeout.or(options.idle_timeout).map(seconds);
        let env = options.env.iter().cloned().chain(launch.env.clone()).collect();
        let path = find_program(&name, &folder, &env)?;
        let occupant = Occupant { path: &path, runtime, arguments: &given, access, env: &env };
        let sandbox = Sandbox::new(keys, occupant);
        Ok(Self {
            path,
            reach: if worktrees.is_some() {
                Reach::default()
            } else {
                sandbox.reach_in(&folder)?
            },
            sandbox,
            repository: worktrees.map(|how| Repository::around(&folder, how)).transpose()?,
            folder,
            env,
            timeout: seconds(launch.timeout.unwrap_or(options.timeout)),
            idle_timeout: idle_timeout.or(runtime.map(|_| IDLE_TIMEOUT)),
            concurrency: launch.concurrency.unwrap_or(options.concurrency).get(),
            arguments,
        })
    }

    pub(crate) fn runtime(&self) -> Option<Runtime> {
        match &self.arguments {
            Arguments::Preset(preset) => Some(preset.runtime),
            Arguments::Plain(_) => None,
        }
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

/// A preset's access, and the commands that it may run.
fn permissions<'a>(
    options: &'a Options,
    launch: &'a Launch,
    worktree: bool,
) -> Result<(Access, &'a [String])> {
    let allow = launch.allow.as_deref().unwrap_or(&options.allow);
    let usual = if worktree || !allow.is_empty() { Access::Write } else { Access::Read };
    let access = launch.access.or(options.access).unwrap_or(usual);
    // One agent of a team may be held to reading, whatever --allow grants the others.
    if launch.access == Some(Access::Read) && launch.allow.is_none() {
        return Ok((access, &[]));
    }
    ensure!(
        access != Access::Read || allow.is_empty(),
        "`allow` needs `access` to be `write`; change that, or leave `allow` out"
    );
    Ok((access, allow))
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
