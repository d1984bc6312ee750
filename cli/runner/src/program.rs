//! The command that does an agent's work, and where it runs.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use squadpost_local::runtime::{Access, Runtime};
use squadpost_team::{Fallback, Launch};

use crate::Options;
use crate::executable::Surroundings;
use crate::relay::Relay;
use crate::sandbox::{Keys, Sandbox};
use crate::worktree::{Repository, Worktrees};

/// For presets, which tell of each step. A plain command may well work in silence.
const IDLE_TIMEOUT: Duration = Duration::from_mins(15);

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) relay: Relay,
    pub(crate) folder: PathBuf,
    /// The owner's variables, beside the runner's own.
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) repository: Option<Repository>,
    /// For the owner's commands, such as `setup`.
    pub(crate) sandbox: Sandbox,
    pub(crate) timeout: Duration,
    idle_timeout: Option<Duration>,
    pub(crate) concurrency: usize,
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
        let words: Vec<_> = given.chain(&launch.command).cloned().collect();
        let keys = Keys::new(options, launch, base, secrets)?;
        let env = options.env.iter().cloned().chain(launch.env.clone()).collect();
        let has_worktrees = worktrees.is_some();
        let around = Surroundings { folder: &folder, has_worktrees, env: &env, keys: &keys };
        let permitted = || permissions(options, launch, has_worktrees);

        let runtime = options.runtime_of(launch);
        let own = match (runtime, &words[..]) {
            (Some(runtime), _) => around.preset(runtime, permitted()?, &words)?,
            (None, []) => bail!("it has no command; give one after `--`, or --runtime"),
            (None, [name, words @ ..]) => {
                ensure!(
                    launch.access != Some(Access::Read) && launch.allow.is_none(),
                    "`allow` and `access = \"read\"` are for a `runtime`; `access = \"write\"` \
                     confines a plain command"
                );
                let access = launch.access.or(options.access.filter(|&it| it != Access::Read));
                around.plain(name, words, access.unwrap_or(Access::Full))?
            }
        };
        let (sandbox, mut executables) = (own.sandbox.clone(), vec![own]);
        for Fallback { runtime, arguments } in options.fallbacks_of(launch) {
            let fallback = around.preset(*runtime, permitted()?, arguments);
            executables
                .push(fallback.with_context(|| format!("its `fallback` {runtime} cannot run"))?);
        }
        let seconds = |seconds: NonZeroU32| Duration::from_secs(seconds.get().into());
        Ok(Self {
            relay: Relay::new(executables),
            repository: worktrees
                .map(|it| Repository::around(&folder, it, &sandbox))
                .transpose()?,
            sandbox,
            folder,
            env,
            timeout: seconds(launch.timeout.unwrap_or(options.timeout)),
            idle_timeout: launch.idle_timeout.or(options.idle_timeout).map(seconds),
            concurrency: launch.concurrency.unwrap_or(options.concurrency).get(),
        })
    }

    pub(crate) fn idle_timeout(&self, runtime: Option<Runtime>) -> Option<Duration> {
        self.idle_timeout.or(runtime.map(|_| IDLE_TIMEOUT))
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
