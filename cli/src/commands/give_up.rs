//! `squadpost give-up`.

use anyhow::{Result, bail};
use serde_json::json;
use squadpost_client::Client;
use squadpost_domain::{TaskId, TaskState};
use squadpost_local::credentials::TASK_ID;
use squadpost_wire::{GiveUp, PageQuery, TaskQuery};

use crate::body::Body;
use crate::context::Context;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
#[command(after_help = "The task fails when the run ends, with no further attempt.

Example:
  squadpost give-up 'The API that this needs has been removed.'")]
pub(crate) struct Args {
    #[command(flatten)]
    reason: Body,
    /// The task [default: the run's own]
    #[arg(long, value_name = "ID", env = TASK_ID)]
    task: Option<TaskId>,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let (client, reason) = (context.client()?, self.reason.required()?);
        let task = self.task.map_or_else(|| only_running(&client), Ok)?;
        let task = client.give_up(task, &GiveUp { reason })?.value;
        context.report(&json!(task), "The task fails when this run ends. End it now.")?;
        Ok(Exit::Done)
    }
}

fn only_running(client: &Client) -> Result<TaskId> {
    let (agent, state) = (Some(client.me()?.value.actor.id.to_string()), Some(TaskState::Running));
    let query = TaskQuery { agent, state, messages: true, ..TaskQuery::default() };
    match &client.tasks(&query, PageQuery::default())?.value.items[..] {
        [task] => Ok(task.id),
        [] => bail!("you have no task running; `give-up` is for an agent in a run"),
        _ => bail!("you have several tasks running; name one with --task"),
    }
}
