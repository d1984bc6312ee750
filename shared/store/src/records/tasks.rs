//! Tasks, and what each agent has queued, is running and still owes.

use serde::{Deserialize, Serialize};
use squadpost_domain::readiness::Park;
use squadpost_domain::task::RunningTask;
use squadpost_domain::{ActorId, Priority, SquadId, Task, TaskId, ThreadId, Timestamp};

use super::{DueWork, IssueOrder};
use crate::record::{Partition, with_id};
use crate::table::TableError;
use crate::{Address, IndexEntry, Listing, Record, Signal, Unit};

stored_as_json!(Task, RunningTasks, Queued, OwedIn, LastLook, Park);

/// Tasks are spread by the first hexadecimal digit of their id, which is their issue's.
pub const TASK_SHARDS: u8 = 16;

pub fn task_shard(id: TaskId) -> u8 {
    id.0.as_bytes()[0] >> 4
}

/// That of the issue's tasks.
pub fn shard_of(issue: ThreadId) -> u8 {
    task_shard(TaskId::new(issue, 0, [0; 16]))
}

pub fn tasks_in_shard(shard: u8) -> Listing<Task> {
    Listing::new(format!("tasks/{shard:x}"), "")
}

/// Oldest first.
pub fn tasks_on(issue: ThreadId) -> Listing<Task> {
    Listing::new(format!("tasks/{:x}", shard_of(issue)), TaskId::prefix(issue))
}

impl Record for Task {
    type Id = TaskId;

    const INDEX: Option<fn(&Self) -> Vec<IndexEntry>> = Some(super::indexes::of_task);

    fn at(id: TaskId) -> Address {
        Address::new(format!("tasks/{:x}", task_shard(id)), id.to_string())
    }

    fn id(&self) -> TaskId {
        self.id
    }

    fn due(&self) -> Option<(Timestamp, DueWork)> {
        self.due_at().map(|at| (at, DueWork::Task(self.id)))
    }

    fn signal(&self) -> Option<Signal> {
        self.open_run().is_none().then_some(Signal::Actor(self.agent))
    }
}

/// An agent's running tasks, in one item so that a comment learns of them with its first read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunningTasks {
    pub agent: ActorId,
    #[serde(rename = "running")]
    pub tasks: Vec<RunningTask>,
}

impl RunningTasks {
    /// An agent that has never had a task has an empty one.
    pub async fn of(unit: &Unit, agent: ActorId) -> Result<Self, TableError> {
        Ok(unit.get(agent).await?.unwrap_or(Self { agent, tasks: Vec::new() }))
    }

    pub fn on(&self, thread: ThreadId) -> Option<&RunningTask> {
        self.tasks.iter().find(|entry| entry.thread == thread)
    }
}

impl Record for RunningTasks {
    type Id = ActorId;

    fn at(agent: ActorId) -> Address {
        Address::new(Partition::Of("desk", agent.0), "running")
    }

    fn id(&self) -> ActorId {
        self.agent
    }
}

/// The task that an agent's next wake in a thread joins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Queued {
    pub agent: ActorId,
    #[serde(rename = "issue")]
    pub thread: ThreadId,
    pub task: TaskId,
    pub since: Timestamp,
    /// That of its issue.
    #[serde(default)]
    pub urgency: Priority,
    /// The one whose roster its briefing is likely to have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squad: Option<SquadId>,
    #[serde(default, skip_serializing_if = "Lane::is_open")]
    pub lane: Lane,
}

/// A part of an agent's queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    #[default]
    Open,
    /// A claim has found that the issue comes after one that is not finished. No claim looks again
    /// until the [`IssueOrder`] has changed.
    Blocked,
}

impl Lane {
    #[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
    fn is_open(&self) -> bool {
        *self == Self::Open
    }
}

impl Queued {
    pub fn new(task: &Task, urgency: Priority) -> Self {
        Self {
            agent: task.agent,
            thread: task.thread,
            task: task.id,
            since: task.created_at,
            urgency,
            squad: task.leads.or(task.squad),
            lane: Lane::Open,
        }
    }

    pub fn of(agent: ActorId) -> Listing<Self> {
        Listing::new(Partition::Of("desk", agent.0), "queued/")
    }
}

impl Record for Queued {
    type Id = (ActorId, ThreadId);

    const INDEX: Option<fn(&Self) -> Vec<IndexEntry>> = Some(super::indexes::of_queued);

    fn at((agent, issue): Self::Id) -> Address {
        Address::new(Partition::Of("desk", agent.0), with_id("queued", issue.0))
    }

    fn id(&self) -> Self::Id {
        (self.agent, self.thread)
    }
}

/// A thread in which an agent owes an answer for a run that has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwedIn {
    pub agent: ActorId,
    pub thread: ThreadId,
}

impl OwedIn {
    pub fn of(agent: ActorId) -> Listing<Self> {
        Listing::new(Partition::Of("desk", agent.0), "owed/")
    }
}

impl Record for OwedIn {
    type Id = (ActorId, ThreadId);

    fn at((agent, thread): Self::Id) -> Address {
        Address::new(Partition::Of("desk", agent.0), with_id("owed", thread.0))
    }

    fn id(&self) -> Self::Id {
        (self.agent, self.thread)
    }
}

/// When an agent last asked for a task, to within [`squadpost_domain::readiness::LOOK_INTERVAL`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastLook {
    pub agent: ActorId,
    pub at: Timestamp,
    /// When it last asked for the tasks of conversations too.
    pub for_messages_at: Option<Timestamp>,
    /// While it has tasks in the blocked [`Lane`], the order under which they were all blocked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_under: Option<IssueOrder>,
}

impl Record for LastLook {
    type Id = ActorId;

    fn at(agent: ActorId) -> Address {
        Address::new(Partition::Of("desk", agent.0), "looked")
    }

    fn id(&self) -> ActorId {
        self.agent
    }
}

pub fn parks() -> Listing<Park> {
    Listing::new("parks", "")
}

impl Record for Park {
    type Id = String;

    fn at(key: String) -> Address {
        Address::new("parks", key)
    }

    fn id(&self) -> String {
        self.key.clone()
    }
}
