//! `squadpost task`.

mod log;
mod retry;
pub(super) mod view;

use std::time::Duration;

use anyhow::Result;
use squadpost_client::{Answer, Client, Look, Waiter};
use squadpost_domain::{IssueRef, TaskState};
use squadpost_render as render;
use squadpost_wire::{Claim, Report, Task, TaskQuery};

use super::refs::{Sought, TaskRef};
use super::{Range, code};
use crate::body::Body;
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  squadpost task list --state running\n  squadpost task cancel 12:web-dev"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List tasks
    #[command(after_help = "Example:\n  squadpost task list --issue 12 --agent web-dev")]
    List {
        #[arg(long)]
        issue: Option<IssueRef>,
        #[arg(long)]
        agent: Option<String>,
        #[arg(long, value_parser = code::<TaskState>(&["queued", "running", "done", "failed", "cancelled"]))]
        state: Option<TaskState>,
        /// Also the tasks of the direct conversations that you may read
        #[arg(long)]
        messages: bool,
        #[command(flatten)]
        range: Range,
    },
    /// Show one task
    #[command(after_help = "Example:\n  squadpost task show 12:web-dev")]
    Show(Which),
    /// Take your next task, and print its lease and briefing
    #[command(after_help = "Example:\n  squadpost task claim --wait 60 --lease-seconds 600")]
    Claim {
        /// Claim this task or none
        task: Option<TaskRef>,
        /// Also take the task of a direct message
        #[arg(long)]
        messages: bool,
        /// Wait this long for a task
        #[arg(long, value_name = "SECONDS", default_value_t = 0)]
        wait: u64,
        /// How long the lease lasts from the claim and from each heartbeat [default: 60]
        #[arg(long, value_name = "SECONDS")]
        lease_seconds: Option<u64>,
    },
    /// Extend a task's lease
    #[command(after_help = "Example:\n  squadpost task heartbeat 12:web-dev --lease $LEASE")]
    Heartbeat(Leased),
    /// Finish a task; the body becomes a comment
    #[command(
        after_help = "Example:\n  squadpost task complete 12:web-dev --lease $LEASE 'Fixed the form.'"
    )]
    Complete(Outcome),
    /// Give up an attempt; the body says why
    #[command(
        after_help = "Example:\n  squadpost task fail 12:web-dev --lease $LEASE --file error.log"
    )]
    Fail(Outcome),
    /// Return a task to the queue without using up an attempt
    #[command(after_help = "Example:\n  squadpost task hand-back 12:web-dev --lease $LEASE")]
    HandBack(Leased),
    /// Cancel a task; a runner ends its command
    #[command(after_help = "Example:\n  squadpost task cancel 12:web-dev")]
    Cancel(Which),
    /// Show how each of a task's runs ended, with its last words, usage and commit
    #[command(after_help = "Example:\n  squadpost task runs 12:web-dev")]
    Runs(Which),
    /// Print the logs of a task's runs
    #[command(after_help = "Example:\n  squadpost task log 12:web-dev --follow")]
    Log {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        options: log::Options,
    },
    /// Give a failed or cancelled task new attempts
    #[command(
        after_help = "Examples:\n  squadpost task retry 12:web-dev\n  squadpost task retry --failed"
    )]
    Retry {
        #[arg(required_unless_present = "failed")]
        task: Option<TaskRef>,
        /// Every task that has failed
        #[arg(long, conflicts_with = "task")]
        failed: bool,
    },
}

#[derive(Debug, clap::Args)]
struct Which {
    /// Its issue and agent, such as 12:web-dev, or its id
    task: TaskRef,
}

#[derive(Debug, clap::Args)]
struct Leased {
    /// Its issue and agent, such as 12:web-dev, or its id
    task: TaskRef,
    /// The lease that the claim printed
    #[arg(long, allow_hyphen_values = true)]
    lease: String,
}

#[derive(Debug, clap::Args)]
struct Outcome {
    #[command(flatten)]
    leased: Leased,
    #[command(flatten)]
    body: Body,
}

impl Leased {
    fn report(
        self,
        client: &Client,
        action: squadpost_client::Action,
        result: Option<String>,
    ) -> Result<Answer<Task>> {
        let report = Report { lease: self.lease, result, ..Report::default() };
        Ok(client.report(self.task.resolve(client, Sought::Started)?, action, &report)?)
    }
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        use squadpost_client::Action::{Complete, Fail, HandBack, Heartbeat};

        let client = &context.client()?;
        let answer = match self.action {
            Action::Show(Which { task }) => client.task(task.resolve(client, Sought::Open)?)?,
            Action::Heartbeat(leased) => leased.report(client, Heartbeat, None)?,
            Action::Complete(Outcome { leased, body }) => {
                leased.report(client, Complete, body.optional()?)?
            }
            Action::Fail(Outcome { leased, body }) => {
                leased.report(client, Fail, body.optional()?)?
            }
            Action::HandBack(leased) => leased.report(client, HandBack, None)?,
            Action::Cancel(Which { task }) => {
                client.cancel_task(task.resolve(client, Sought::Open)?)?
            }
            Action::Retry { task: Some(task), .. } => {
                client.retry_task(task.resolve(client, Sought::Failed)?)?
            }
            Action::Retry { task: None, .. } => return retry::all_failed(context, client),
            Action::Runs(Which { task }) => {
                context.show(&client.runs(task.resolve(client, Sought::Started)?)?, view::runs)?;
                return Ok(Exit::Done);
            }
            Action::Log { which: Which { task }, options } => {
                return options.print(context, client, task.resolve(client, Sought::Started)?);
            }
            Action::Claim { task, messages, wait, lease_seconds } => {
                let task_id = task.map(|task| task.resolve(client, Sought::Queued)).transpose()?;
                // Whoever names a conversation's task has asked for it.
                let messages = messages || task_id.is_some();
                let wanted = Claim {
                    wait: Some(wait),
                    lease_seconds,
                    task_id,
                    messages,
                    ..Claim::default()
                };
                return claim(context, client, &wanted);
            }
            Action::List { issue, agent, state, messages, range } => {
                let query = TaskQuery { issue, agent, state, messages, ..TaskQuery::default() };
                context.show(&client.tasks(&query, range.into())?, view::listing)?;
                return Ok(Exit::Done);
            }
        };
        context.show(&answer, |task| render::fields(view::fields(task)))?;
        Ok(Exit::Done)
    }
}

fn claim(context: &Context, client: &Client, claim: &Claim) -> Result<Exit> {
    let mut cause = None;
    let found = Waiter::within(Duration::from_secs(claim.wait.unwrap_or(0))).wait(|wait| {
        let answer = client.claim(&Claim { wait: Some(wait), ..claim.clone() })?;
        cause = answer.cause;
        Ok(match answer.value {
            Some(claimed) => Look::Found(Answer::new(claimed, answer.json)),
            None => Look::idle(client, answer.retry_after),
        })
    })?;
    match found {
        Some(answer) => context.show(&answer, |claimed| {
            let fields =
                view::fields(&claimed.task).into_iter().chain([("lease", claimed.lease.clone())]);
            format!("{}\n\n{}", render::fields(fields), claimed.briefing.trim_end())
        })?,
        None if context.json => terminal::print_json("null")?,
        None => {
            terminal::eprint(&cause.as_ref().map_or("No task is waiting.".into(), render::held))
        }
    }
    Ok(Exit::Done)
}
