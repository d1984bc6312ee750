//! The list of commands. Each has an `Args` in its own module, with a `run` and an example,
//! and a place in one of `help`'s groups.
//!
//! Nothing here may start a runtime or open a file: a hook pays for it after every tool call.

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::commands::{
    actas, agent, apply, ask, attention, bootstrap, budget, comment, completions, console, demo,
    diff, doctor, down, export, forge, give_up, holds, hook, hooks, human, import, inbox, init,
    issue, join, leave, mcp, merge, migrate, notify, pause, redact, redrive, reject, run, schedule,
    send, serve, settings, squad, status, task, thread, token, up, usage, whoami, why,
};
use crate::context::{Context, Options};
use crate::exit::Exit;

/// Dispatch and inboxes for teams of AI agents
#[derive(Debug, Parser)]
#[command(
    name = "squadpost",
    version,
    max_term_width = 100,
    after_help = "Examples:
  squadpost demo
  squadpost init
  squadpost up

Exit status: 0 done, 1 failed, 2 wrong usage, 3 posted but a recipient was blocked or held.
Environment: SQUADPOST_URL, SQUADPOST_TOKEN, SQUADPOST_HOME."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Play a night's work on a throwaway service
    Demo(demo::Args),
    /// Write a first team file, for the agent runtimes on this machine
    Init(init::Args),
    /// Run the service and a team file's agents
    Up(up::Args),
    /// Stop the project that `up` is running
    Down(down::Args),
    /// Run the whole service on this machine
    Serve(serve::Args),
    /// Make the directory match a team file
    Apply(apply::Args),
    /// Do an agent's tasks with a command, or a whole team's
    Run(run::Args),
    /// Stand between a runner and its command
    #[command(name = squadpost_runner::GUARD_COMMAND, hide = true)]
    Guard(run::Guard),
    /// Have the sessions in this folder act as an agent
    Join(join::Args),
    /// Set a runtime up to get its agent's mail
    Hooks(hooks::Args),
    /// Comment on an issue, and print who was woken
    Comment(comment::Args),
    /// Ask a human a question on an issue
    Ask(ask::Args),
    /// In a run: say that the task cannot be done
    GiveUp(give_up::Args),
    /// Show what needs you, what is ready, has failed and runs, and what it cost
    Status(status::Args),
    /// Show an issue's own change
    Diff(diff::Args),
    /// Land the issues that are ready on their base, and close them
    Merge(merge::Args),
    /// Close issues, and keep their code from landing
    Reject(reject::Args),
    /// List the questions, failures, budgets and held loops that wait for you
    Attention(attention::Args),
    /// Send a message to an actor, or to a squad's channel
    Send(send::Args),
    /// Print new messages, then acknowledge them
    Inbox(inbox::Args),
    /// Open, list, assign and close issues
    Issue(issue::Args),
    /// Print the comments of an issue, a channel or a conversation
    Thread(thread::Args),
    /// Remove a comment's body from its thread and from every inbox
    Redact(redact::Args),
    /// List, claim, finish and cancel tasks
    Task(task::Args),
    /// Create, list and change agents
    Agent(agent::Args),
    /// Create, list and change humans
    Human(human::Args),
    /// Create squads and change their rosters
    Squad(squad::Args),
    /// Issue, list and revoke tokens
    Token(token::Args),
    /// Take orders from a repository on GitHub or Gitea
    Forge(forge::Args),
    /// Show or change the workspace's settings
    Settings(settings::Args),
    /// Set, list and remove budgets, and release the work that one holds
    Budget(budget::Args),
    /// Show what runs have spent, by issue, agent, squad or day
    Usage(usage::Args),
    /// Forward a human's inbox to Slack, ntfy or a webhook
    Notify(notify::Args),
    /// Open an issue at set times
    Schedule(schedule::Args),
    /// Explain, rule by rule, whether one actor can wake another
    Why(why::Args),
    /// Print a link to the web console
    Console(console::Args),
    /// List the wakes that are being held
    Holds(holds::List),
    /// Free or discard the wakes that the loop guard holds
    Release(holds::Release),
    /// Stop an agent, a squad or the whole workspace
    Pause(pause::Pause),
    /// End a pause, and deliver what it held
    Resume(pause::Resume),
    /// Create a deployed stack's workspace and owner
    Bootstrap(bootstrap::Args),
    /// Replay a stack's dead letters and undelivered wakes
    Redrive(redrive::Args),
    /// Write a whole workspace to a file
    Export(export::Args),
    /// Read a whole workspace from a file
    Import(import::Args),
    /// Bring a workspace to this version's stored format
    Migrate(migrate::Args),
    /// Print who a command here acts as
    Whoami(whoami::Args),
    /// Take over an agent's seat for this session
    Actas(actas::Args),
    /// Forget an identity of this folder
    Leave(leave::Args),
    /// Deliver mail to a runtime's session
    Hook(hook::Args),
    /// Serve the API's tools to a model, over MCP
    Mcp(mcp::Args),
    /// Check the URL, the token, the hooks and a round trip
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Cli {
    pub(crate) fn run(self) -> Result<Exit> {
        let context = &Context::from(self.options);
        let outcome = match self.command {
            Command::Demo(args) => args.run(context),
            Command::Init(args) => args.run(context),
            Command::Up(args) => args.run(context),
            Command::Down(args) => args.run(context),
            Command::Apply(args) => args.run(context),
            Command::Run(args) => args.run(context),
            Command::Guard(args) => args.run(),
            Command::Serve(args) => args.run(context),
            Command::Comment(args) => args.run(context),
            Command::Ask(args) => args.run(context),
            Command::GiveUp(args) => args.run(context),
            Command::Status(args) => args.run(context),
            Command::Diff(args) => args.run(context),
            Command::Merge(args) => args.run(context),
            Command::Reject(args) => args.run(context),
            Command::Attention(args) => args.run(context),
            Command::Send(args) => args.run(context),
            Command::Inbox(args) => args.run(context),
            Command::Issue(args) => args.run(context),
            Command::Thread(args) => args.run(context),
            Command::Task(args) => args.run(context),
            Command::Agent(args) => args.run(context),
            Command::Human(args) => args.run(context),
            Command::Squad(args) => args.run(context),
            Command::Token(args) => args.run(context),
            Command::Forge(args) => args.run(context),
            Command::Settings(args) => args.run(context),
            Command::Budget(args) => args.run(context),
            Command::Usage(args) => args.run(context),
            Command::Redact(args) => args.run(context),
            Command::Notify(args) => args.run(context),
            Command::Schedule(args) => args.run(context),
            Command::Why(args) => args.run(context),
            Command::Console(args) => args.run(context),
            Command::Holds(args) => args.run(context),
            Command::Release(args) => args.run(context),
            Command::Pause(args) => args.run(context),
            Command::Resume(args) => args.run(context),
            Command::Bootstrap(args) => args.run(context),
            Command::Redrive(args) => args.run(context),
            Command::Export(args) => args.run(context),
            Command::Import(args) => args.run(context),
            Command::Migrate(args) => args.run(context),
            Command::Join(args) => args.run(context),
            Command::Hooks(args) => args.run(context),
            Command::Whoami(args) => args.run(context),
            Command::Actas(args) => args.run(context),
            Command::Leave(args) => args.run(context),
            Command::Hook(args) => args.run(context),
            Command::Mcp(args) => args.run(context),
            Command::Doctor(args) => args.run(context),
            Command::Completions(args) => args.run(),
        };
        outcome.map_err(|error| context.choice.explain(error))
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use squadpost_local::runtime::Runtime;

    use super::*;

    /// Every visible command, with the words that call it.
    fn commands(path: &str, command: &clap::Command) -> Vec<(String, clap::Command)> {
        let visible = command.get_subcommands().filter(|c| !c.is_hide_set());
        let below = visible
            .filter(|c| c.get_name() != "help")
            .flat_map(|c| commands(&format!("{path} {}", c.get_name()), c));
        below.chain([(path.to_owned(), command.clone())]).collect()
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut root = Cli::command();
        root.build();
        for (path, command) in commands("squadpost", &root) {
            if command.has_subcommands() {
                continue;
            }
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let help = help.replace("\\\n", "");
            let examples: Vec<_> =
                help.lines().filter_map(|l| l.find(&path).map(|at| &l[at..])).collect();
            assert!(!examples.is_empty(), "`{path}` needs an example in its `after_help`");
            for example in examples {
                let words =
                    shlex::split(&example.replace("$ISSUE", ID).replace("$ID", ID)).unwrap();
                let words =
                    words.iter().take_while(|w| !["|", ">", "<", ">>"].contains(&w.as_str()));
                Cli::try_parse_from(words)
                    .unwrap_or_else(|error| panic!("`{example}` does not parse: {error}"));
            }
        }
    }

    #[test]
    fn a_runtime_goes_by_its_packages_name_too() {
        for (name, runtime) in [("claude-code", Runtime::Claude), ("gemini-cli", Runtime::Gemini)] {
            let cli = Cli::try_parse_from(["squadpost", "whoami", "--type", name]).unwrap();
            assert_eq!(Context::from(cli.options).choice.runtime, Some(runtime));
        }
    }

    const ID: &str = "019b5409-8a3c-7e21-b0d4-5f6a7c8d9e0f";
}
