//! What is kept of runs that have ended.

use serde::{Deserialize, Serialize};
use squadpost_domain::run::{Closed, Code, Facts, Session};
use squadpost_domain::{ActorId, Chain, SquadId, TaskId, ThreadId, Timestamp};

use crate::record::{Partition, numbered, with_id};
use crate::{Address, Listing, Record};

stored_as_json!(RunRecord, LeftOff);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub task: TaskId,
    pub number: u32,
    pub attempt: u32,
    /// Lets the holder of a lease that was lost still leave its last words.
    pub lease_hash: String,
    /// With `squad`, whose budgets it ran under. A later run of the task may have others.
    #[serde(default)]
    pub chain: Chain,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squad: Option<SquadId>,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub closed: Closed,
    pub facts: Facts,
    pub error: Option<String>,
    #[serde(skip)]
    pub last_words: Option<String>,
}

impl RunRecord {
    pub fn of(task: TaskId) -> Listing<Self> {
        Listing::new(Partition::Of("runs", task.0), "run/")
    }
}

impl Record for RunRecord {
    type Id = (TaskId, u32);

    fn at((task, number): Self::Id) -> Address {
        Address::new(Partition::Of("runs", task.0), numbered("run", number.into()))
    }

    fn id(&self) -> Self::Id {
        (self.task, self.number)
    }

    fn text(&self) -> Option<&str> {
        self.last_words.as_deref()
    }

    fn set_text(&mut self, text: String) {
        self.last_words = Some(text);
    }
}

/// Where an agent's runs in a thread have left off.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOff {
    pub thread: ThreadId,
    pub agent: ActorId,
    /// With the thread's `seq` when the session was last briefed.
    pub session: Option<(Session, u64)>,
    pub code: Option<Code>,
}

impl LeftOff {
    pub fn in_thread(thread: ThreadId) -> Listing<Self> {
        Listing::new(Partition::Of("thread", thread.0), "agent/")
    }
}

impl Record for LeftOff {
    type Id = (ThreadId, ActorId);

    fn at((thread, agent): Self::Id) -> Address {
        Address::new(Partition::Of("thread", thread.0), with_id("agent", agent.0))
    }

    fn id(&self) -> Self::Id {
        (self.thread, self.agent)
    }
}
