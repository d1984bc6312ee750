//! `squadpost run`.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use squadpost_client::Client;
use squadpost_domain::limits;
use squadpost_local::runtime::{Access, Runtime};
use squadpost_render as render;
use squadpost_runner::{LogLine, Options, Outcome};
use squadpost_team::{Fallback, SandboxKeys, VariableName};

use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(
    override_usage = "squadpost run [OPTIONS] -- COMMAND...\n       squadpost run [OPTIONS] --runtime RUNTIME [-- ARGUMENTS...]\n       squadpost run [OPTIONS] --team FILE",
    group = clap::ArgGroup::new("what").args(["command", "runtime", "team"]).required(true).multiple(true),
    after_help = "Examples:
  squadpost run --agent web-dev --runtime claude
  squadpost run --agent web-dev --runtime claude --worktree --allow 'cargo test'
  squadpost run --once --timeout 600 -- python3 agent.py
  squadpost run --team team.toml --worktree

With --team, an agent's own keys in the file override these options."
)]
pub(crate) struct Args {
    /// The command and its arguments; with --runtime, more arguments for the preset
    #[arg(last = true)]
    command: Vec<String>,
    /// Run one of the known agent runtimes, headless
    #[arg(long, value_parser = super::runtime())]
    runtime: Option<Runtime>,
    /// The runtime that takes over at a provider's limit, with any arguments; may be repeated
    #[arg(long, value_name = "RUNTIME")]
    fallback: Vec<Fallback>,
    /// What a run may do: read, write or full [default: full for a plain command, write with --worktree or --allow, else read]
    #[arg(long)]
    access: Option<Access>,
    /// Let the runtime run the commands that start with these words; may be repeated
    #[arg(long, value_name = "COMMAND")]
    allow: Vec<String>,
    /// Serve every agent in this team file that has a command or a runtime
    #[arg(long, value_name = "FILE")]
    team: Option<PathBuf>,
    /// Serve this agent, which an admin may do for any; may be repeated [default: yourself]
    #[arg(long = "agent", value_name = "AGENT")]
    agents: Vec<String>,
    /// Make one run, then exit; with status 1 if it failed
    #[arg(long)]
    once: bool,
    /// With --once: how long to wait for something to do [default: 5]
    #[arg(long, value_name = "SECONDS", requires = "once")]
    wait: Option<u64>,
    /// Where the command runs [default: here, or the team file's folder]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Give each agent a git worktree for each issue, and hand its commits on to whoever it wakes
    #[arg(long)]
    worktree: bool,
    /// Push and fetch the worktrees' branches through this git remote
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Where work starts and lands [default: the remote's default branch, or the one checked out]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A shell command that prepares each new worktree, such as 'npm ci'
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// A shell command that tests each new commit, such as 'npm test'; work that fails it goes back
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// The files that define the tests; may be repeated [default: the usual ones]
    #[arg(long, value_name = "GLOB")]
    tests: Vec<String>,
    /// Set this variable for runs, --setup and --check; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,
    /// Work on issues only, and leave the inbox and direct messages alone
    #[arg(long)]
    no_messages: bool,
    /// If this is an inbox's first reading, answer what is waiting and don't skip it
    #[arg(long, conflicts_with = "no_messages")]
    backlog: bool,
    #[command(flatten)]
    settings: Settings,
}

// The options that `up` has too.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub(super) struct Settings {
    /// Runs at a time, for each agent
    #[arg(long, value_name = "N", default_value = "1")]
    concurrency: NonZeroUsize,
    /// End a run, as failed, after this long
    #[arg(long, value_name = "SECONDS", default_value = "3600")]
    timeout: NonZeroU32,
    /// End a run that prints nothing for this long [default: 900 with --runtime, else never]
    #[arg(long, value_name = "SECONDS")]
    idle_timeout: Option<NonZeroU32>,
    /// Mask this variable's value in logs and results, whatever its name; may be repeated
    #[arg(long = "secret", value_name = "VARIABLE")]
    secrets: Vec<String>,
    /// Give a confined run this secret variable all the same; may be repeated
    #[arg(long, value_name = "NAME", value_parser = variable)]
    pass_env: Vec<String>,
    /// Let a confined run read this too; may be repeated
    #[arg(long, value_name = "PATH")]
    readable: Vec<PathBuf>,
    /// Let a confined run write here too; may be repeated
    #[arg(long, value_name = "PATH")]
    writable: Vec<PathBuf>,
    /// Confine nothing: a run can then read Squadpost's tokens, and all else that you can
    #[arg(long)]
    no_sandbox: bool,
    /// How long a task stays with a runner that has gone silent
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=limits::LEASE_SECONDS))]
    lease_seconds: u64,
    /// Pass the command's standard error on as it comes
    #[arg(long)]
    verbose: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let options = Options {
            command: self.command,
            runtime: self.runtime,
            fallback: self.fallback,
            access: self.access,
            allow: self.allow,
            team: self.team,
            agents: self.agents,
            once: self.once.then(|| Duration::from_secs(self.wait.unwrap_or(5))),
            folder: self.folder,
            worktree: self.worktree,
            remote: self.remote,
            base: self.base,
            setup: self.setup,
            check: self.check,
            tests: self.tests,
            env: self.env,
            messages: !self.no_messages,
            backlog: self.backlog,
            ..self.settings.options(context)
        };
        work(&options, &context.client()?, || Ok(()))
    }
}

impl Settings {
    /// As with no option given.
    pub(super) fn usual() -> Result<Self> {
        let command = <Self as clap::Args>::augment_args(clap::Command::default());
        Ok(clap::FromArgMatches::from_arg_matches(&command.try_get_matches_from([""])?)?)
    }

    /// With nothing yet of whom to serve, or with what.
    pub(super) fn options(self, context: &Context) -> Options {
        Options {
            command: Vec::new(),
            runtime: None,
            fallback: Vec::new(),
            access: None,
            allow: Vec::new(),
            team: None,
            agents: Vec::new(),
            once: None,
            concurrency: self.concurrency,
            timeout: self.timeout,
            idle_timeout: self.idle_timeout,
            secrets: self.secrets,
            folder: None,
            worktree: false,
            remote: None,
            base: None,
            setup: None,
            check: None,
            tests: Vec::new(),
            env: Vec::new(),
            sandbox: SandboxKeys {
                is_on: self.no_sandbox.then_some(false),
                pass_env: self.pass_env,
                readable: self.readable,
                writable: self.writable,
            },
            lease: Duration::from_secs(self.lease_seconds),
            messages: true,
            backlog: false,
            log: if context.json { log_as_json } else { log_as_text },
            echo: self
                .verbose
                .then_some(|agent, line| terminal::eprint(&format!("{agent} | {line}"))),
        }
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give a name, `=` and a value")?;
    Ok((variable(name)?, value.to_owned()))
}

fn variable(name: &str) -> Result<String, &'static str> {
    Ok(VariableName::try_from(name.to_owned())?.0)
}

pub(super) fn work(
    options: &Options,
    client: &Client,
    ready: impl FnOnce() -> Result<()>,
) -> Result<Exit> {
    Ok(match squadpost_runner::run(options, client, ready)? {
        Outcome::Done => Exit::Done,
        Outcome::Failed => Exit::Failed,
        Outcome::NothingToDo => {
            terminal::eprint("Nothing to do.");
            Exit::Done
        }
    })
}

#[derive(Debug, clap::Args)]
pub(crate) struct Guard {
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Guard {
    pub(crate) fn run(self) -> Result<Exit> {
        squadpost_runner::guard(&self.command).map(|()| Exit::Done)
    }
}

fn log_as_json(line: &LogLine<'_>) -> Result<()> {
    terminal::print_json(&serde_json::to_string(line)?)
}

fn log_as_text(LogLine { time, agent, event, detail }: &LogLine<'_>) -> Result<()> {
    terminal::print(&render::one_line(&format!(
        "{} {agent} {event}: {detail}",
        render::time(*time)
    )))
}
