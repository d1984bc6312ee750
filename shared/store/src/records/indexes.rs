//! The ways to find tasks, held wakes and names without reading all that there have ever been.

use serde::{Deserialize, Serialize};
use squadpost_domain::{
    ActorId, NameKey, PartyKind, Priority, Task, TaskId, TaskState, ThreadId, Timestamp,
};

use super::{HeldWakes, Lane, NameEntry, Queued, task_shard};
use crate::record::{Partition, numbered, with_id};
use crate::{Address, IndexEntry, Listing, Record};

stored_as_json!(TaskEntry, QueuePlace, DeskPlace, HeldFor, NameOfKind);

/// A list of tasks, in the order of their ids.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskList {
    /// One shard of those in a state, for [some states](Self::has).
    In(TaskState, u8),
    Of(ActorId),
}

impl TaskList {
    /// Queued tasks have their [places](QueuePlace), and most of all tasks are done.
    pub fn has(state: TaskState) -> bool {
        !matches!(state, TaskState::Queued | TaskState::Done)
    }

    /// Only those on `issue`, if that is given.
    pub fn entries(self, issue: Option<ThreadId>) -> Listing<TaskEntry> {
        Listing::new(self.partition(), issue.map(TaskId::prefix).unwrap_or_default())
    }

    fn partition(self) -> Partition {
        match self {
            Self::In(state, shard) => format!("tasks-in/{state}/{shard:x}").into(),
            Self::Of(agent) => Partition::Of("tasks-of", agent.0),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskEntry {
    pub list: TaskList,
    pub id: TaskId,
}

impl Record for TaskEntry {
    type Id = (TaskList, TaskId);

    fn at((list, id): Self::Id) -> Address {
        Address::new(list.partition(), id.to_string())
    }

    fn id(&self) -> Self::Id {
        (self.list, self.id)
    }
}

pub(super) fn of_task(task: &Task) -> Vec<IndexEntry> {
    let by_state =
        TaskList::has(task.state()).then(|| TaskList::In(task.state(), task_shard(task.id)));
    let lists = by_state.into_iter().chain([TaskList::Of(task.agent)]);
    lists.map(|list| IndexEntry::of(&TaskEntry { list, id: task.id })).collect()
}

/// A queued task's place in its agent's queue. Many agents' queues lie side by side, so that they
/// are the list of all queued tasks too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueuePlace(pub Queued);

impl QueuePlace {
    /// One of [`TASK_SHARDS`](super::TASK_SHARDS).
    pub fn shard_of(agent: ActorId) -> u8 {
        agent.0.as_bytes()[0] >> 4
    }

    pub fn in_shard(shard: u8) -> Listing<Self> {
        Listing::new(format!("queues/{shard:x}"), "")
    }

    /// The open lane first.
    pub fn of(agent: ActorId) -> Listing<Self> {
        Listing::new(Self::partition(agent), format!("{agent}/"))
    }

    /// The most urgent first, and of those the oldest.
    pub fn in_lane(agent: ActorId, lane: Lane) -> Listing<Self> {
        Listing::new(Self::partition(agent), format!("{agent}/{}/", lane as u8))
    }

    fn partition(agent: ActorId) -> String {
        format!("queues/{:x}", Self::shard_of(agent))
    }
}

impl Record for QueuePlace {
    type Id = (ActorId, Lane, Priority, Timestamp, ThreadId);

    fn at((agent, lane, urgency, since, thread): Self::Id) -> Address {
        let place =
            numbered(&format!("{agent}/{}/{}", lane as u8, urgency.number()), since.millis());
        Address::new(Self::partition(agent), with_id(&place, thread.0))
    }

    fn id(&self) -> Self::Id {
        (self.0.agent, self.0.lane, self.0.urgency, self.0.since, self.0.thread)
    }
}

/// Where format 2 kept a [`QueuePlace`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeskPlace(pub Queued);

impl DeskPlace {
    pub fn of(agent: ActorId) -> Listing<Self> {
        Listing::new(Partition::Of("desk", agent.0), "place/")
    }
}

impl Record for DeskPlace {
    type Id = (ActorId, Timestamp, ThreadId);

    fn at((agent, since, thread): Self::Id) -> Address {
        let sort = with_id(&numbered("place", since.millis()), thread.0);
        Address::new(Partition::Of("desk", agent.0), sort)
    }

    fn id(&self) -> Self::Id {
        (self.0.agent, self.0.since, self.0.thread)
    }
}

pub(super) fn of_queued(queued: &Queued) -> Vec<IndexEntry> {
    vec![IndexEntry::of(&QueuePlace(queued.clone()))]
}

/// A comment with a wake that is held for `target`. One with many, such as a channel's, would not
/// fit a transaction, and so is listed once, under no target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldFor {
    target: Option<ActorId>,
    pub thread: ThreadId,
    pub seq: u64,
}

impl HeldFor {
    const MOST_TARGETS: usize = 2;

    pub fn all(target: Option<ActorId>) -> Listing<Self> {
        Listing::new(Self::partition(target), "")
    }

    fn partition(target: Option<ActorId>) -> Partition {
        target.map_or("held-for/many".into(), |target| Partition::Of("held-for", target.0))
    }
}

impl Record for HeldFor {
    type Id = (Option<ActorId>, ThreadId, u64);

    fn at((target, thread, seq): Self::Id) -> Address {
        Address::new(Self::partition(target), numbered(&thread.to_string(), seq))
    }

    fn id(&self) -> Self::Id {
        (self.target, self.thread, self.seq)
    }
}

pub(super) fn of_held(row: &HeldWakes) -> Vec<IndexEntry> {
    let entry = |target| IndexEntry::of(&HeldFor { target, thread: row.thread, seq: row.seq });
    if row.wakes.len() > HeldFor::MOST_TARGETS {
        return vec![entry(None)];
    }
    row.wakes.iter().map(|&(target, _)| entry(Some(target))).collect()
}

/// A name, among those of its kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NameOfKind(pub NameEntry);

impl NameOfKind {
    pub fn all(kind: PartyKind) -> Listing<Self> {
        Listing::new(Self::partition(kind), "")
    }

    fn partition(kind: PartyKind) -> String {
        format!("names-of/{}", kind.as_str())
    }
}

impl Record for NameOfKind {
    type Id = (PartyKind, NameKey);

    fn at((kind, key): Self::Id) -> Address {
        Address::new(Self::partition(kind), key.as_str().to_owned())
    }

    fn id(&self) -> Self::Id {
        (self.0.kind, self.0.id())
    }
}

pub(super) fn of_name(entry: &NameEntry) -> Vec<IndexEntry> {
    vec![IndexEntry::of(&NameOfKind(entry.clone()))]
}
