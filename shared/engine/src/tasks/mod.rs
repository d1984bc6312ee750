//! Storing a task's new state, with all that follows from it.

mod ending;
mod hand_back;
mod readiness;

use std::collections::BTreeSet;

use squadpost_domain::budget::Spend;
use squadpost_domain::run::Closed;
use squadpost_domain::{
    Actor, ActorId, Gate, Party, PartyId, Task, TaskId, TaskReason, TaskState, Thread,
};
use squadpost_store::records::{Queued, RunRecord, RunningTasks};
use squadpost_store::table::TableError;
use squadpost_store::{Record, Unit, boxed};

pub use self::ending::{ending_keys, would_answer};
pub use self::readiness::{Assessment, Assessor};
use crate::{Engine, Result, budgets};

/// What is known of a change to a task, beyond what its own state says.
#[derive(Clone, Copy, Debug, Default)]
pub struct TaskChange<'a> {
    /// What the agent said as its run ended. If that completed the task, it is the result.
    pub last_words: Option<&'a str>,
    /// What its runner says of the code, for an answer that is made up in place of a result.
    pub postscript: Option<&'a str>,
    /// Squadpost's own line about the code, for an answer.
    pub evidence: Option<&'a str>,
    /// The work fails its check or is undone, so no answer finishes the issue.
    pub is_in_vain: bool,
    /// That of the code, if it has any.
    pub commit: Option<&'a str>,
    pub cancelled_by: Option<ActorId>,
    /// It is cancelled because its direct messages were read from the inbox, or skipped.
    pub is_not_needed: bool,
}

impl Engine {
    /// Commits `task`. If it has ended, the comment that says so is in the same transaction.
    #[boxed]
    pub async fn commit_task(
        &self,
        unit: &Unit,
        task: &mut Task,
        change: TaskChange<'_>,
    ) -> Result<()> {
        let plan =
            if task.is_open() { None } else { Some(ending::plan(unit, task, change).await?) };
        stage_task(unit, task, change.last_words).await?;
        match plan {
            Some(plan) => self.commit_plan(unit, &plan).await?,
            None => self.commit(unit).await?,
        }
        let reason = task.reason().map(TaskReason::as_str);
        tracing::info!(task_id = %task.id, agent_id = %task.agent, state = %task.state(), task.attempt, reason, "task settled");
        Ok(())
    }
}

/// Stages `task`, and moves it between its agent's queued and running tasks as its state requires.
///
/// A task that is to be retried goes back to the queue. If a newer one waits there, it is set
/// aside instead, and keeps its place among the running ones.
#[boxed]
pub async fn stage_task(unit: &Unit, task: &mut Task, last_words: Option<&str>) -> Result<()> {
    let (agent, place) = (task.agent, (task.agent, task.thread));
    unit.load(vec![RunningTasks::at(agent), Queued::at(place)]).await?;
    let queued = unit.get::<Queued>(place).await?.map(|queued| queued.task);
    let behind = queued.filter(|&other| other != task.id);
    match (task.state(), queued) {
        (TaskState::Queued, None) => {
            let thread: Thread = unit.require(task.thread).await?;
            unit.put(&Queued::new(task, thread.place_in_queues()));
        }
        (TaskState::Queued, Some(_)) if behind.is_some() => task.set_aside(),
        (TaskState::Queued, Some(_)) => {}
        (_, Some(own)) if own == task.id => unit.delete::<Queued>(place),
        // Its place may have been read before it took that.
        _ if unit.get::<Task>(task.id).await?.is_some_and(|it| it.state() == TaskState::Queued) => {
            unit.check::<Queued>(place);
        }
        _ => {}
    }
    let before = RunningTasks::of(unit, agent).await?;
    let mut running = before.clone();
    if task.state() != TaskState::Running {
        running.tasks.retain(|entry| entry.task != task.id);
    } else if running.tasks.iter().all(|entry| entry.task != task.id) {
        running.tasks.push(task.as_running());
    }
    if running == before {
        // The list may have been read before the task, which has left it or joined it since.
        unit.check::<RunningTasks>(agent);
    } else {
        unit.put(&running);
    }
    // The time behind this task does not count towards the age of the next.
    if let Some(behind) = behind.filter(|_| running.tasks.len() < before.tasks.len()) {
        let mut next: Task = unit.require(behind).await?;
        // It may have left the queue since that was read.
        if next.state() == TaskState::Queued {
            next.waiting_since = unit.now();
            unit.put(&next);
        }
    }
    if let Some((charged, total)) = record_run(unit, task, last_words) {
        budgets::charge(unit, task, charged, total).await?;
    }
    unit.put(task);
    Ok(())
}

/// Stages the record of a run that has just been closed. Returns what of it has been charged, and
/// what it has spent.
fn record_run(unit: &Unit, task: &mut Task, last_words: Option<&str>) -> Option<(Spend, Spend)> {
    let open = task.run_mut().filter(|run| !run.recorded)?;
    let closed = open.closed?;
    let total = Spend::of_run(Some(closed), open.facts.usage);
    let run = open.clone();
    (open.recorded, open.charged, open.error) = (true, total, None);
    let was_handed_back = closed == Closed::HandedBack;
    unit.overwrite(&RunRecord {
        task: task.id,
        number: run.number,
        attempt: task.attempt + u32::from(was_handed_back),
        lease_hash: run.lease_hash,
        chain: task.chain,
        squad: task.leads.or(task.squad),
        started_at: run.started_at.max(task.started_at.unwrap_or_default()),
        ended_at: unit.now(),
        closed,
        facts: run.facts,
        error: run.error,
        last_words: last_words.map(str::to_owned),
    });
    Some((run.charged, total))
}

/// In the order of their ids.
#[boxed]
pub async fn open_tasks(unit: &Unit, agent: ActorId) -> Result<Vec<TaskId>> {
    let queued = unit.list_up_to(Queued::of(agent), usize::MAX).await?;
    let running = RunningTasks::of(unit, agent).await?.tasks;
    let ids = queued.iter().map(|queued| queued.task).chain(running.iter().map(|it| it.task));
    Ok(ids.collect::<BTreeSet<_>>().into_iter().collect())
}

/// An actor that a stored record names.
#[boxed]
pub async fn actor(unit: &Unit, id: ActorId) -> Result<Actor> {
    match unit.require(id.into()).await? {
        Party::Actor(actor) => Ok(actor),
        Party::Squad(_) => Err(TableError::Failed(format!("the actor {id} is a squad")).into()),
    }
}

/// Notes which squad behind the gate the task's agent leads, unless that is known. A wake
/// that was decided without the roster could not tell a leader from a worker.
#[boxed]
pub async fn learn_role(unit: &Unit, task: &mut Task, thread: &Thread) -> Result<()> {
    if task.leads.is_some() {
        return Ok(());
    }
    let ids = thread.gate().into_iter().flat_map(Gate::squads).map(PartyId::from);
    let parties = unit.get_all::<Party>(ids.collect()).await?;
    let mut squads = parties.iter().filter_map(Party::as_squad);
    task.leads = squads.find(|squad| squad.leader == task.agent).map(|squad| squad.id);
    Ok(())
}
