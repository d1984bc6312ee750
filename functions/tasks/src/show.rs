//! Tasks as the API shows them.

use squadpost_domain::readiness::LOOK_INTERVAL;
use squadpost_domain::{Directory, Party, PartyId, Task, Thread};
use squadpost_engine::tasks::Assessor;
use squadpost_engine::{Result, view};
use squadpost_store::records::{LastLook, RunRecord, RunningTasks};
use squadpost_store::{Address, Record, Unit};
use squadpost_wire as wire;

use crate::runs;

/// What showing a task needs. It is read before a commit, so that the answer cannot fail after.
pub(crate) struct Names {
    directory: Directory,
    thread: Thread,
}

impl Names {
    pub(crate) fn prefetch_keys(task: &Task) -> impl Iterator<Item = Address> {
        let actors = task.delegators.iter().copied().chain([task.agent]);
        actors.map(PartyId::from).map(Party::at).chain([Thread::at(task.thread)])
    }

    pub(crate) async fn of(unit: &Unit, task: &Task) -> Result<Self> {
        unit.load(Self::prefetch_keys(task).collect()).await?;
        Ok(Self { directory: unit.directory()?, thread: unit.require(task.thread).await? })
    }

    /// Without its `cause` and its `usage`.
    pub(crate) fn show(&self, task: &Task) -> wire::Task {
        show(&self.directory, &self.thread, task)
    }
}

/// Each with why it is not running, and what it has spent.
pub(crate) async fn with_causes(unit: &Unit, tasks: &[Task]) -> Result<Vec<wire::Task>> {
    let is_waiting = |task: &&Task| task.awaits_claim();
    let waiting: Vec<_> = tasks.iter().filter(is_waiting).cloned().collect();
    let looks = waiting.iter().map(|task| LastLook::at(task.agent));
    let records = tasks.iter().flat_map(runs::needed_records).map(RunRecord::at);
    unit.load(tasks.iter().flat_map(Names::prefetch_keys).chain(looks).chain(records).collect())
        .await?;
    let assessor = Assessor::new(unit, &Vec::from_iter(waiting.iter().map(|it| it.agent))).await?;
    assessor.prefetch(&waiting).await?;
    let directory = unit.directory()?;
    let mut shown = Vec::new();
    for task in tasks {
        let cause =
            if is_waiting(&task) { cause(unit, &assessor, &directory, task).await? } else { None };
        shown.push(wire::Task {
            cause,
            usage: Some(runs::spent(unit, task).await?.into()),
            ..show(&directory, &unit.require(task.thread).await?, task)
        });
    }
    Ok(shown)
}

async fn cause(
    unit: &Unit,
    assessor: &Assessor<'_>,
    directory: &Directory,
    task: &Task,
) -> Result<Option<wire::Cause>> {
    let Some(agent) = directory.actor(task.agent) else { return Ok(None) };
    let cause =
        |code: &str, detail, until| Some(wire::Cause { code: code.to_owned(), detail, until });
    if let Some(obstacle) = assessor.assess(task).await?.obstacle {
        return Ok(Some(view::detail::cause(unit, directory, agent, &obstacle).await?));
    }
    let name = &agent.name;
    let running = RunningTasks::of(unit, agent.id).await?.tasks;
    if running.iter().any(|other| other.task != task.id) {
        return Ok(cause("busy", format!("{name} is running another task."), None));
    }
    let look = unit.get::<LastLook>(agent.id).await?;
    let looked_at =
        look.and_then(
            |it| if task.thread.is_conversation() { it.for_messages_at } else { Some(it.at) },
        );
    let since = match looked_at {
        Some(at) if unit.now().since(at) <= 2 * LOOK_INTERVAL => return Ok(None),
        Some(at) => format!("since {}", at.in_words()),
        None => "yet".to_owned(),
    };
    let detail = format!(
        "Nothing has asked for this work as {name} {since}. Start `squadpost run`, or a live session, for it."
    );
    Ok(cause("no_runner", detail, None))
}

fn show(directory: &Directory, thread: &Thread, task: &Task) -> wire::Task {
    wire::Task {
        id: task.id,
        issue_id: thread.issue().map(|_| thread.id),
        thread_id: thread.id,
        issue_number: thread.number(),
        issue_title: thread.issue().map(|issue| issue.title.clone()),
        agent: view::named(directory, task.agent),
        role: task.role(),
        state: task.state(),
        outcome: task.outcome().map(|outcome| outcome.to_string()),
        cause: None,
        usage: None,
        allowance: None,
        attempt: task.attempt,
        reason: task.reason(),
        error: task.error.clone(),
        delegators: task.delegators.iter().map(|&id| view::named(directory, id)).collect(),
        commented: task.run().is_some_and(|run| run.commented),
        created_at: task.created_at,
        started_at: task.started_at,
        ended_at: task.ended_at(),
        lease_expires_at: task.open_run().map(|run| run.expires_at),
    }
}
