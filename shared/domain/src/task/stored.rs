//! A task as every format stores it.

use serde::{Deserialize, Serialize};

use super::Task;
use super::stage::{End, Stage, Waiting};
use crate::run::Run;
use crate::{
    ActorId, Chain, Outcome, Seqs, SquadId, TaskId, TaskReason, TaskState, ThreadId, Timestamp,
    is_default,
};

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    id: TaskId,
    issue: ThreadId,
    agent: ActorId,
    #[serde(skip_serializing_if = "Option::is_none")]
    leads: Option<SquadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    squad: Option<SquadId>,
    state: TaskState,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
    attempt: u32,
    causes: Seqs,
    /// Formats 1 and 2 only counted the oldest of very many triggers.
    #[serde(default, skip_serializing)]
    forgotten: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    assignment: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    renewed_seq: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    spared_seq: u64,
    #[serde(default)]
    inbox_seq: u64,
    delegators: Vec<ActorId>,
    chain: Chain,
    asked_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    review_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<TaskReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    troubles: u32,
    created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_at: Option<Timestamp>,
}

impl From<Row> for Task {
    fn from(mut row: Row) -> Self {
        let (setback, not_before, review_at) = (row.reason, row.not_before, row.review_at);
        let waiting = |last_run| Waiting { last_run, setback, not_before, review_at };
        let at = row.ended_at.unwrap_or(row.asked_at);
        let ended = |end, last_run| Stage::Ended { end, at, last_run };
        let stage = match (row.state, row.run) {
            (TaskState::Queued, run) => Stage::Queued(waiting(run)),
            (TaskState::Running, Some(run)) if run.closed.is_none() => {
                Stage::Running { run, setback, review_at }
            }
            (TaskState::Running, run) => Stage::SetAside(waiting(run)),
            (TaskState::Done, run) => ended(End::Done(row.outcome), run),
            (TaskState::Failed, run) => {
                ended(End::Failed(setback.unwrap_or(TaskReason::Failed)), run)
            }
            (TaskState::Cancelled, run) => {
                ended(End::Cancelled(setback.unwrap_or(TaskReason::Cancelled)), run)
            }
        };
        if let Some(oldest) = row.causes.first().filter(|_| row.forgotten > 0) {
            row.causes.insert_all(&(1..=oldest).into());
        }
        Self {
            id: row.id,
            thread: row.issue,
            agent: row.agent,
            leads: row.leads,
            squad: row.squad,
            stage,
            attempt: row.attempt,
            triggers: row.causes,
            assignment: row.assignment,
            renewed_seq: row.renewed_seq,
            spared_seq: row.spared_seq,
            inbox_seq: row.inbox_seq,
            delegators: row.delegators,
            chain: row.chain,
            waiting_since: row.asked_at,
            error: row.error,
            troubles: row.troubles,
            created_at: row.created_at,
            started_at: row.started_at,
        }
    }
}

impl From<Task> for Row {
    fn from(task: Task) -> Self {
        Self {
            id: task.id,
            issue: task.thread,
            agent: task.agent,
            leads: task.leads,
            squad: task.squad,
            state: task.state(),
            outcome: task.outcome(),
            attempt: task.attempt,
            forgotten: 0,
            assignment: task.assignment,
            renewed_seq: task.renewed_seq,
            spared_seq: task.spared_seq,
            inbox_seq: task.inbox_seq,
            chain: task.chain,
            asked_at: task.waiting_since,
            not_before: task.not_before(),
            review_at: task.stage.review_at(),
            reason: task.reason(),
            troubles: task.troubles,
            created_at: task.created_at,
            started_at: task.started_at,
            ended_at: task.ended_at(),
            causes: task.triggers,
            delegators: task.delegators,
            error: task.error,
            run: task.stage.into_run(),
        }
    }
}
