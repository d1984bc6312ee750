//! Which agents a runner serves, with which command, and on whose token.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, SystemTime};
use std::{env, fmt};

use anyhow::{Context, Result, bail, ensure};
use squadpost_client::{Client, Error, Pushes};
use squadpost_domain::{ActorId, ActorKind, PartyKind, Ref, Timestamp};
use squadpost_local::credentials::{self, ATTEMPT, ISSUE_ID, TASK_ID, TASK_ROLE};
use squadpost_local::runtime::Runtime;
use squadpost_team::{Launch, Team};
use squadpost_wire::{Actor, ActorPatch, Claimed, PageQuery};

use crate::cap::Cap;
use crate::executable::Executable;
use crate::program::Program;
use crate::report_file::VARIABLE as REPORT;
use crate::secrets::Secrets;
use crate::worktree::Recipe;
use crate::{Echo, Log, LogLine, Options, Tried, sandbox, state};

/// A human has started a runner without saying for whom.
#[derive(Debug, thiserror::Error)]
#[error(
    "{human} is a human, and tasks are for agents; give --agent NAME or --team FILE, or set {} to an agent's token",
    credentials::TOKEN
)]
pub struct NoAgentNamed {
    human: String,
}

/// An agent that this runner serves.
#[derive(Debug)]
pub(crate) struct Agent {
    pub(crate) id: ActorId,
    pub(crate) name: String,
    pub(crate) client: Client,
    pub(crate) pushes: Pushes,
    pub(crate) program: Program,
    pub(crate) lease: Duration,
    pub(crate) secrets: Secrets,
    pub(crate) echo: Option<Echo>,
    /// Is told when a run has ended.
    pub(crate) ended: SyncSender<()>,
    log: Log,
}

impl Agent {
    /// The command for a task. It has the runner's environment, but no sign of the runner's own
    /// identity, task or agent runtime: a runtime may refuse to start inside another.
    pub(crate) fn command(
        &self,
        executable: &Executable,
        claimed: &Claimed,
        folder: &Path,
        session: Option<&str>,
        cap: Option<Cap>,
    ) -> Command {
        let allowance = claimed.task.allowance.unwrap_or_default();
        let mut command = executable.command(folder, session, cap, allowance);
        let sessions = Runtime::ALL.map(Runtime::session_variable);
        for outer in credentials::agent_marks().chain(sessions).chain([ISSUE_ID, REPORT]) {
            command.env_remove(outer);
        }
        let Claimed { task, token, .. } = claimed;
        command
            .env(credentials::URL, self.client.url())
            .env(credentials::TOKEN, token)
            .env(credentials::AGENT_ID, self.id.to_string())
            .env("SQUADPOST_AGENT_NAME", &self.name)
            .env(TASK_ID, task.id.to_string())
            .env("SQUADPOST_THREAD_ID", task.thread_id.to_string())
            .envs(task.issue_id.map(|issue| (ISSUE_ID, issue.to_string())))
            .env(TASK_ROLE, task.role.as_str())
            .env(ATTEMPT, task.attempt.to_string());
        command
    }

    /// One line of the runner's log. A log that cannot be written does not stop the work.
    pub(crate) fn log(&self, event: &str, detail: impl fmt::Display) {
        let (time, detail) = (now(), detail.to_string());
        let _ = (self.log)(&LogLine { time, agent: &self.name, event, detail: &detail });
    }
}

pub(crate) fn now() -> Timestamp {
    Timestamp::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Checks every command and folder first: a task must not use up its attempts on a typo.
pub(crate) fn resolve(
    options: &Options,
    client: &Client,
    me: &Actor,
    ended: &SyncSender<()>,
) -> Result<Vec<Agent>> {
    let mut named_secrets = options.secrets.clone();
    let (base, wanted) = match &options.team {
        Some(file) => {
            let team = Team::read(file)?;
            named_secrets = secrets_named(options, &team);
            (folder_of(file), from_team(options, file, team)?)
        }
        None if options.agents.is_empty() && me.kind == ActorKind::Human => {
            bail!(NoAgentNamed { human: me.name.clone() })
        }
        None if options.agents.is_empty() => {
            (Path::new(""), vec![(me.id.to_string(), Launch::default())])
        }
        None => (
            Path::new(""),
            options.agents.iter().map(|name| (name.clone(), Launch::default())).collect(),
        ),
    };
    options.check_all_is_used(wanted.iter().map(|(_, launch)| launch))?;
    let mut agents: Vec<Agent> = Vec::new();
    for (name, launch) in wanted {
        let applied = || match &options.team {
            Some(file) => {
                format!("cannot serve {name}; has `squadpost apply {}` been run?", file.display())
            }
            None => format!("cannot serve {name}"),
        };
        let party = client.lookup(&name).with_context(applied)?.value;
        let (id, name) = (ActorId(party.id.0), party.name);
        ensure!(
            party.kind == PartyKind::Agent,
            "{name} is a {}, not an agent",
            party.kind.as_str()
        );
        if agents.iter().any(|agent| agent.id == id) {
            continue;
        }
        let failed = || format!("cannot serve {name}");
        let program = Program::new(options, &launch, base, &named_secrets).with_context(failed)?;
        let client = if id == me.id {
            client.clone()
        } else {
            state::sign_in(client, id).with_context(failed)?
        };
        let Options { lease, echo, log, .. } = *options;
        let (secrets, pushes) = (secrets_of(&program, &named_secrets), Pushes::default());
        let ended = ended.clone();
        agents.push(Agent { id, name, client, pushes, program, lease, secrets, echo, ended, log });
    }
    if agents.iter().any(|agent| agent.program.sandbox.is_on()) {
        sandbox::prove()?;
    }
    for agent in agents.iter().filter(|agent| agent.program.repository.is_none()) {
        let Program { sandbox, folder, .. } = &agent.program;
        sandbox.warning(folder).inspect(|warning| agent.log("warning", warning));
    }
    Ok(agents)
}

/// Whoever starts a runner anew may well have logged in meanwhile. Only an admin can end the wait.
pub(crate) fn try_logins_again(agents: &[Arc<Agent>], admin: &Client) -> Result<(), Error> {
    for item in admin.attention(PageQuery::default())?.value.items {
        let needs_resume = item.command.is_some_and(|it| it.starts_with("squadpost resume "));
        let concerned =
            agents.iter().find(|it| item.from.as_ref().is_some_and(|from| from.id.0 == it.id.0));
        // A resume would end a pause too.
        if let Some(agent) = concerned.filter(|_| needs_resume)
            && !admin.actor(ActorKind::Agent, agent.id)?.value.paused
        {
            let resume = ActorPatch { paused: Some(false), ..ActorPatch::default() };
            admin.update_actor(ActorKind::Agent, agent.id, &resume)?;
            agent.log("serving", "trying its login again");
        }
    }
    Ok(())
}

/// Checks the commands, folders and sandbox of a team file, for which it needs no service.
pub fn check_team(options: &Options, file: &Path) -> Result<()> {
    let mut is_confined = false;
    for (name, launch) in from_team(options, file, Team::read(file)?)? {
        let program = Program::new(options, &launch, folder_of(file), &[]);
        is_confined |= program.with_context(|| format!("cannot serve {name}"))?.sandbox.is_on();
    }
    if is_confined { sandbox::prove() } else { Ok(()) }
}

/// Records how a team file's agents check their code, as its runner would.
pub fn record_team(options: &Options, file: &Path) -> Result<()> {
    let (team, mut programs) = (Team::read(file)?, Vec::new());
    let secrets = secrets_named(options, &team);
    for (name, launch) in from_team(options, file, team)? {
        programs.push((name, Program::new(options, &launch, folder_of(file), &secrets)?));
    }
    let repositories =
        programs.iter().filter_map(|(name, it)| Some((&**name, it.repository.as_ref()?)));
    Recipe::record(repositories, true).map(drop)
}

/// Tries each `setup` and `check` of a team file on its base, for which it needs no service.
/// `starting` is told what comes next, which may take long.
pub fn try_bases(
    options: &Options,
    file: &Path,
    unwanted: &dyn Fn() -> bool,
    starting: impl Fn(&str),
) -> Result<Vec<Tried>> {
    let team = Team::read(file)?;
    let named_secrets = secrets_named(options, &team);
    let (mut seen, mut tried) = (BTreeSet::new(), Vec::new());
    let launches = team.actors.into_iter().map(|actor| actor.launch).filter(Launch::can_start);
    for launch in launches.filter(|launch| launch.worktree == Some(true)) {
        let program = Program::new(options, &launch, folder_of(file), &named_secrets)?;
        let Some(repository) = &program.repository else { continue };
        let Some(commands) = repository.commands() else { continue };
        let Launch { base, remote, env, .. } = launch;
        if seen.insert((commands.clone(), program.folder.clone(), base, remote, env)) {
            starting(&format!("Trying {commands} on the base."));
            tried.push(repository.try_on_base(&secrets_of(&program, &named_secrets), unwanted));
        }
    }
    Ok(tried)
}

/// The variables that are secret whatever they look like.
fn secrets_named(options: &Options, team: &Team) -> Vec<String> {
    let of_endpoints = team.endpoints.iter().map(|endpoint| &endpoint.url_env);
    options.secrets.iter().chain(of_endpoints).cloned().collect()
}

fn secrets_of(program: &Program, named: &[String]) -> Secrets {
    let own = program.env.iter().map(|(name, value)| (name.into(), value.into()));
    Secrets::among(env::vars_os().chain(own), named).with_env_files(&program.folder)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

fn from_team(options: &Options, file: &Path, team: Team) -> Result<Vec<(String, Launch)>> {
    let mut agents = team.actors;
    let has_default = options.runtime.is_some() || options.has_plain_command();
    agents.retain(|actor| {
        actor.kind == ActorKind::Agent && (has_default || actor.launch.can_start())
    });

    let is = |asked: &str, agent: &squadpost_team::Actor| {
        Ref::parse(asked) == Some(Ref::Name(agent.name.name.key()))
    };
    if let Some(missing) =
        options.agents.iter().find(|asked| !agents.iter().any(|agent| is(asked, agent)))
    {
        bail!("{} has no agent `{missing}` with a `command` or a `runtime`", file.display());
    }
    agents.retain(|agent| {
        options.agents.is_empty() || options.agents.iter().any(|asked| is(asked, agent))
    });
    ensure!(
        !agents.is_empty(),
        "no agent in {} has a `command` or a `runtime`; add one, or give --runtime",
        file.display()
    );
    Ok(agents.into_iter().map(|agent| (agent.name.to_string(), agent.launch)).collect())
}
