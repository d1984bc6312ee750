//! One entry of a ledger.

use serde::{Deserialize, Serialize};

use crate::{ActorId, Gate, Seqs, ThreadId};

/// What somebody is owed, from the moment that it is accepted until its asker has read how it ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Request {
    /// That of the comment which made it.
    pub(super) seq: u64,
    #[serde(rename = "from")]
    pub(super) asker: ActorId,
    #[serde(rename = "to")]
    pub(super) owner: Owner,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub(super) state: State,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub(super) role: Role,
    /// Its wakes on which no task of the owner has ended. More than one if follow-ups have joined.
    #[serde(default, skip_serializing_if = "Seqs::is_empty")]
    pub(super) orders: Seqs,
    /// Answers and notices on which no task of the asker has ended.
    #[serde(default, skip_serializing_if = "Seqs::is_empty")]
    pub(super) reports: Seqs,
    /// The same for progress comments, which start no run while it is open.
    #[serde(default, skip_serializing_if = "Seqs::is_empty")]
    pub(super) updates: Seqs,
    /// The `seq` of the wait for all that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) wait: Option<u64>,
    /// The gates that bound its asker and are not the thread's own. They bind both sides here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) gates: Vec<Gate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Owner {
    Agent(ActorId),
    /// It is a question for them.
    Humans(Vec<ActorId>),
    /// The asker's work goes on in that issue.
    Issue(ThreadId),
    /// It only carries reports that answer no request.
    Nobody,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    #[default]
    Asked,
    /// A run of its owner has ended on it, and the answer is still owed.
    Begun,
    /// The plan that is being made has resolved it, and may yet tell its asker. Never stored.
    Resolving,
    /// It stays until its asker has read what it was told.
    Resolved,
}

/// What a request is to its thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A delegation, or a question on the side.
    #[default]
    Side,
    /// It is the thread's own work, so its answer can finish the thread.
    Own,
    /// The same, and it stands and falls with the issue's assignment.
    Assignment,
}

/// A request to an agent, or as much of it as one task stood for.
#[derive(Clone, Copy, Debug)]
pub struct Debt {
    pub asker: ActorId,
    pub agent: ActorId,
    pub role: Role,
}

impl Request {
    pub(super) fn new(seq: u64, asker: ActorId, owner: Owner) -> Self {
        Self {
            seq,
            asker,
            owner,
            state: State::Asked,
            role: Role::Side,
            orders: Seqs::default(),
            reports: Seqs::default(),
            updates: Seqs::default(),
            wait: None,
            gates: Vec::new(),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.state, State::Asked | State::Begun)
    }

    /// The agent that has yet to answer it.
    pub(super) fn debtor(&self) -> Option<ActorId> {
        match self.owner {
            Owner::Agent(agent) if self.is_open() => Some(agent),
            _ => None,
        }
    }

    pub(super) fn debt(&self) -> Option<Debt> {
        self.debtor().map(|agent| Debt { asker: self.asker, agent, role: self.role })
    }

    pub(super) fn is_owed_by(&self, agent: ActorId) -> bool {
        self.debtor() == Some(agent)
    }

    pub(super) fn is_begun_by(&self, agent: ActorId) -> bool {
        self.state == State::Begun && self.is_owed_by(agent)
    }

    pub(super) fn has_news(&self) -> bool {
        !self.reports.is_empty() || !self.updates.is_empty()
    }

    /// Whether a task of `agent` stands for any of its wakes, or is going to.
    pub(super) fn has_wakes_for(&self, agent: ActorId) -> bool {
        (self.is_owed_by(agent) && !self.orders.is_empty())
            || (self.asker == agent && self.has_news())
    }

    /// Strikes off the reports and updates among `wakes`. Returns whether there were any.
    pub(super) fn read_news(&mut self, reader: ActorId, wakes: &Seqs) -> bool {
        self.asker == reader && (self.reports.remove_all(wakes) | self.updates.remove_all(wakes))
    }

    /// Strikes off the orders among `wakes`. Returns whether there were any.
    pub(super) fn read_orders(&mut self, reader: ActorId, wakes: &Seqs) -> bool {
        self.is_owed_by(reader) && self.orders.remove_all(wakes)
    }

    /// Whether it keeps its asker from answering older requests.
    pub(super) fn is_awaited(&self) -> bool {
        self.is_open() || self.has_news()
    }
}
