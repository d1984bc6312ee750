//! What a head says of its issue.

use serde::{Deserialize, Serialize};

use super::{Gate, Thread};
use crate::budget::SetBudget;
use crate::code::Candidacy;
use crate::{
    ActorId, IssueStatus, Party, PartyId, Priority, Progress, SquadId, ThreadId, Timestamp, limits,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issue {
    #[serde(default)]
    pub number: u64,
    pub title: String,
    pub status: IssueStatus,
    pub assignee: Option<Assignee>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub priority: Priority,
    /// The urgency of the most urgent issue that waits for it, if that is above its own priority.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needed_at: Option<Priority>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<ThreadId>,
    /// The issues that it counts towards, the nearest first, so that one round trip reads them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<ThreadId>,
    /// The thread whose run opened it, if that run waits for it there and not on its parent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<ThreadId>,
    /// The issues besides its ancestors whose budgets cover it: those that covered that run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sponsors: Vec<ThreadId>,
    #[serde(default, skip_serializing_if = "Children::is_empty")]
    pub children: Children,
    /// The issues that must be closed or finished before its tasks are handed out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<ThreadId>,
    /// The issues that come after it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependents: Vec<ThreadId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    pub creator: ActorId,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The `seq` of the assignment in force. Earlier assignments ask for no more work.
    pub assigned_seq: u64,
    /// The thread's `seq` when it was last closed. No comment up to there asks for work.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub closed_seq: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<SetBudget>,
    /// Who last changed the title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retitled_by: Option<ActorId>,
    /// Set while its progress is `Finished`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finish: Option<Finish>,
    /// Set once it has code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidacy: Option<Candidacy>,
}

/// When an issue's work came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finish {
    pub at: Timestamp,
    /// The thread's `seq` at that time.
    pub seq: u64,
}

impl Thread {
    pub fn priority(&self) -> Priority {
        self.issue().map(|issue| issue.priority).unwrap_or_default()
    }

    /// What its tasks are handed out by. Others take turns with one that is being mended.
    pub fn place_in_queues(&self) -> Priority {
        if self.is_sent_back() { Priority::FIRST } else { self.urgency() }
    }

    /// Its priority, or that of the most urgent issue that waits for it.
    pub fn urgency(&self) -> Priority {
        let needed_at = self.issue().and_then(|issue| issue.needed_at);
        needed_at.into_iter().fold(self.priority(), Priority::min)
    }
}

impl Issue {
    pub fn new(title: String, creator: ActorId, now: Timestamp) -> Self {
        Self {
            number: 0,
            title,
            status: IssueStatus::Open,
            assignee: None,
            priority: Priority::default(),
            needed_at: None,
            parent: None,
            ancestors: Vec::new(),
            origin: None,
            sponsors: Vec::new(),
            children: Children::default(),
            after: Vec::new(),
            dependents: Vec::new(),
            gate: None,
            creator,
            created_at: now,
            updated_at: now,
            assigned_seq: 0,
            closed_seq: 0,
            budget: None,
            retitled_by: None,
            finish: None,
            candidacy: None,
        }
    }

    /// Puts a new issue under `parent`. `working_on` is the thread of the run that opens it.
    pub fn place(&mut self, parent: Option<&Thread>, working_on: Option<&Thread>) {
        let works_for_parent = |thread: ThreadId| {
            parent.is_some_and(|it| {
                it.id == thread || it.ledger.is_followed_into(self.creator, thread)
            })
        };
        self.origin = working_on.map(|thread| thread.id).filter(|&id| !works_for_parent(id));
        let Some(parent) = parent else { return };
        self.parent = Some(parent.id);
        self.ancestors = parent.with_ancestors();
        self.ancestors.drain(..self.ancestors.len().saturating_sub(limits::ANCESTORS));
        self.sponsors = parent.issue().map(|it| it.sponsors.clone()).unwrap_or_default();
    }

    /// `needed` has the urgencies of the issues that wait for it.
    pub fn set_needed_at(&mut self, needed: impl IntoIterator<Item = Priority>) {
        self.needed_at = needed.into_iter().min().filter(|&most| most < self.priority);
    }

    /// Has the budgets that cover `origin` cover this issue too.
    pub(crate) fn charge_to(&mut self, origin: &Thread) {
        let mut new = origin.payers();
        new.retain(|it| {
            !it.is_conversation() && !self.ancestors.contains(it) && !self.sponsors.contains(it)
        });
        self.sponsors.splice(..0, new);
        self.sponsors.drain(..self.sponsors.len().saturating_sub(limits::ANCESTORS));
    }

    /// Whether the work that the comment at `seq` asked for has since been called off.
    pub fn has_withdrawn(&self, seq: u64, is_assignment: bool) -> bool {
        seq <= self.closed_seq || (is_assignment && seq < self.assigned_seq)
    }

    pub fn assigned_squad(&self) -> Option<SquadId> {
        match self.assignee? {
            Assignee::Squad(squad) => Some(squad),
            Assignee::Actor(_) => None,
        }
    }
}

/// Where an issue's sub-issues stand. Those at rest are only counted, so the head stays small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Children {
    pub unfinished: Vec<(ThreadId, Progress)>,
    pub finished: u32,
    pub idle: u32,
}

impl Children {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// `before` is `None` for a new sub-issue.
    pub fn update(&mut self, child: ThreadId, before: Option<Progress>, now: Progress) {
        match before {
            Some(Progress::Finished) => self.finished = self.finished.saturating_sub(1),
            Some(Progress::Idle) => self.idle = self.idle.saturating_sub(1),
            _ => self.unfinished.retain(|&(id, _)| id != child),
        }
        match now {
            Progress::Finished => self.finished += 1,
            Progress::Idle => self.idle += 1,
            _ => self.unfinished.push((child, now)),
        }
    }

    /// The parent has been answered for, whatever failed below it.
    pub(crate) fn forget_failures(&mut self) {
        self.unfinished.retain(|&(_, progress)| progress != Progress::Failed);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assignee {
    Actor(ActorId),
    Squad(SquadId),
}

impl From<&Party> for Assignee {
    fn from(party: &Party) -> Self {
        match party {
            Party::Actor(actor) => Self::Actor(actor.id),
            Party::Squad(squad) => Self::Squad(squad.id),
        }
    }
}

impl From<Assignee> for PartyId {
    fn from(assignee: Assignee) -> Self {
        match assignee {
            Assignee::Actor(id) => id.into(),
            Assignee::Squad(id) => id.into(),
        }
    }
}
