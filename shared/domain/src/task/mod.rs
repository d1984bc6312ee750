//! An agent's work on some of a thread's comments.

mod life;
mod stage;
mod stored;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::stage::{End, Stage};
pub use crate::run::Lease;
use crate::run::{Closed, Run};
use crate::{
    ActorId, Chain, Comment, Decision, Outcome, Seqs, SquadId, TaskId, TaskReason, TaskRole,
    TaskState, Thread, ThreadId, Timestamp, Via,
};

const MOST_DELEGATORS: usize = 50;
const FIRST_REVIEW: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "stored::Row", into = "stored::Row")]
pub struct Task {
    pub id: TaskId,
    /// An issue, or a direct conversation.
    pub thread: ThreadId,
    pub agent: ActorId,
    /// The squad as whose leader the agent works.
    pub leads: Option<SquadId>,
    /// The squad in whose work the agent was woken.
    pub squad: Option<SquadId>,
    stage: Stage,
    pub attempt: u32,
    /// The comments that caused it.
    pub triggers: Seqs,
    /// The trigger that is an assignment.
    pub assignment: Option<u64>,
    /// The trigger that records its latest retry. Nothing before that withdraws it.
    pub renewed_seq: u64,
    /// Nor does anything up to here, where its own agent closed the issue.
    spared_seq: u64,
    /// The newest trigger's place in the agent's inbox.
    pub inbox_seq: u64,
    pub delegators: Vec<ActorId>,
    /// That of the newest trigger.
    pub chain: Chain,
    /// Its age counts from here: its newest trigger, its last run, or the end of a delay that was
    /// Squadpost's.
    pub waiting_since: Timestamp,
    pub error: Option<String>,
    /// How often a runner has handed it back for trouble of its own.
    troubles: u32,
    /// When its first wake was sent, so that a slow delivery costs it no place in the queue.
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
}

/// A task among those that its agent is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunningTask {
    pub task: TaskId,
    #[serde(rename = "issue")]
    pub thread: ThreadId,
    pub chain: Chain,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squad: Option<SquadId>,
    /// The `seq` of its newest trigger.
    #[serde(default)]
    pub trigger: u64,
}

/// A wake as it reaches a task.
#[derive(Clone, Copy, Debug)]
pub struct Trigger<'a> {
    pub comment: &'a Comment,
    pub decision: &'a Decision,
    pub chain: Chain,
    pub sent_at: Timestamp,
}

impl Task {
    pub fn new(id: TaskId, trigger: Trigger<'_>) -> Self {
        let mut task = Self {
            id,
            thread: trigger.comment.thread,
            agent: trigger.decision.target,
            leads: None,
            squad: None,
            stage: Stage::default(),
            attempt: 0,
            triggers: Seqs::default(),
            assignment: None,
            renewed_seq: 0,
            spared_seq: 0,
            inbox_seq: 0,
            delegators: Vec::new(),
            chain: trigger.chain,
            waiting_since: trigger.sent_at,
            error: None,
            troubles: 0,
            created_at: trigger.sent_at,
            started_at: None,
        };
        task.join(trigger);
        task
    }

    pub fn join(&mut self, Trigger { comment, decision, chain, sent_at }: Trigger<'_>) {
        let seq = comment.seq();
        self.triggers.insert(seq);
        if decision.via == Via::Assignment {
            self.assignment = Some(seq);
        }
        self.add_delegators(comment.author.filter(|_| !decision.report));
        self.leads = decision.leads.or(self.leads);
        self.squad = self.squad.or(comment.squad);
        self.chain = chain;
        // No stream of wakes puts off the review that ends a task which nobody needs.
        if let Some(due) = self.due_at().filter(|_| self.waiting_since < sent_at) {
            self.review_at(due);
            self.waiting_since = sent_at;
        }
    }

    /// Takes over the answers that the agent's earlier runs in the thread still owe.
    pub fn inherit(&mut self, thread: &Thread) {
        self.add_delegators(Vec::from_iter(thread.ledger.askers(self.agent, &self.triggers)));
    }

    pub fn add_delegators(&mut self, delegators: impl IntoIterator<Item = ActorId>) {
        for delegator in delegators {
            if delegator != self.agent && !self.delegators.contains(&delegator) {
                self.delegators.push(delegator);
            }
        }
        self.delegators.drain(..self.delegators.len().saturating_sub(MOST_DELEGATORS));
    }

    /// The squad whose budget its runs count against.
    pub fn working_for(&self, thread: &Thread) -> Option<SquadId> {
        let host = thread.gate().map(|gate| gate.host);
        self.leads.or(self.squad).or(host).or(thread.squad())
    }

    pub fn as_running(&self) -> RunningTask {
        let squad = self.leads.or(self.squad);
        let trigger = self.triggers.last().unwrap_or_default();
        RunningTask { task: self.id, thread: self.thread, chain: self.chain, squad, trigger }
    }

    pub fn role(&self) -> TaskRole {
        if self.leads.is_some() { TaskRole::Leader } else { TaskRole::Worker }
    }

    pub fn state(&self) -> TaskState {
        self.stage.state()
    }

    /// Why it has failed or was cancelled, or else why its last attempt did not complete it.
    pub fn reason(&self) -> Option<TaskReason> {
        self.stage.reason()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match self.stage {
            Stage::Ended { end: End::Done(outcome), .. } => outcome,
            _ => None,
        }
    }

    pub fn ended_at(&self) -> Option<Timestamp> {
        match self.stage {
            Stage::Ended { at, .. } => Some(at),
            _ => None,
        }
    }

    pub fn not_before(&self) -> Option<Timestamp> {
        self.stage.waiting()?.not_before
    }

    pub fn is_open(&self) -> bool {
        self.ended_at().is_none()
    }

    pub fn awaits_claim(&self) -> bool {
        self.stage.waiting().is_some()
    }

    /// The current attempt, or else the last one.
    pub fn run(&self) -> Option<&Run> {
        self.stage.run()
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        self.stage.run_mut()
    }

    /// The attempt that nobody has closed, even if its lease has run out.
    pub fn open_run(&self) -> Option<&Run> {
        self.run().filter(|_| matches!(self.stage, Stage::Running { .. }))
    }

    pub fn live_run(&self, now: Timestamp) -> Option<&Run> {
        self.open_run().filter(|run| now < run.expires_at)
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.open_run().is_some_and(|run| run.expires_at <= now)
    }

    /// Whether its lease ran out, and nobody has taken it since. Its holder may only be asleep.
    pub fn is_napping(&self) -> bool {
        self.awaits_claim()
            && self.reason() == Some(TaskReason::LeaseExpired)
            && self.run().is_some_and(|run| run.closed == Some(Closed::Lost))
    }

    /// When the sweeper should look at it: as its lease ends, and now and then while it waits, in
    /// case that nobody ever claims it.
    pub fn due_at(&self) -> Option<Timestamp> {
        match &self.stage {
            Stage::Queued(waiting) | Stage::SetAside(waiting) => {
                Some(waiting.review_at.unwrap_or(self.waiting_since + FIRST_REVIEW))
            }
            Stage::Running { run, review_at, .. } => Some(review_at.unwrap_or(run.expires_at)),
            Stage::Ended { .. } => None,
        }
    }

    /// Takes over the work of another task of the agent in the thread.
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.triggers.insert_all(&other.triggers);
        self.add_delegators(other.delegators.iter().copied());
        self.renewed_seq = self.renewed_seq.max(other.renewed_seq);
        self.spared_seq = self.spared_seq.max(other.spared_seq);
        self.waiting_since = self.waiting_since.max(other.waiting_since);
    }

    /// Whether it stands and falls with its assignment. A retry asks for nothing new.
    pub fn is_only_assignment(&self) -> bool {
        self.assignment
            .is_some_and(|it| self.triggers.iter().all(|seq| [it, self.renewed_seq].contains(&seq)))
    }
}

#[cfg(test)]
mod tests;
