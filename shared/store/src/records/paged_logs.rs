//! Logs as format 2 stored them. Only their migration reads these, and nothing writes them.

use serde::{Deserialize, Serialize};
use squadpost_domain::{TaskId, Timestamp};

use crate::record::{Partition, numbered};
use crate::{Address, Listing, Record};

stored_as_json!(LoggedTask, PagedLog, LogPage);

/// A task of any format, for its id alone.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoggedTask {
    pub id: TaskId,
}

impl LoggedTask {
    pub fn in_shard(shard: u8) -> Listing<Self> {
        Listing::new(format!("tasks/{shard:x}"), "")
    }
}

impl Record for LoggedTask {
    type Id = TaskId;

    fn at(id: TaskId) -> Address {
        squadpost_domain::Task::at(id)
    }

    fn id(&self) -> TaskId {
        self.id
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PagedLog {
    pub task: TaskId,
    pub run: u32,
    pub expires_at: Timestamp,
    #[serde(default)]
    pub is_removed: bool,
}

impl PagedLog {
    pub fn of(task: TaskId) -> Listing<Self> {
        Listing::new(Partition::Of("log", task.0), "run/")
    }

    pub fn pages(&self) -> Listing<LogPage> {
        Listing::new(Partition::Of("log", self.task.0), numbered("page", self.run.into()))
    }
}

impl Record for PagedLog {
    type Id = (TaskId, u32);

    fn at((task, run): Self::Id) -> Address {
        Address::new(Partition::Of("log", task.0), numbered("run", run.into()))
    }

    fn id(&self) -> Self::Id {
        (self.task, self.run)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LogPage {
    task: TaskId,
    run: u32,
    number: u64,
    pub follows: u64,
    pub start: u64,
    #[serde(skip)]
    pub text: String,
}

impl Record for LogPage {
    /// The task, the run's number, and the page's.
    type Id = (TaskId, u32, u64);

    /// The first 64 pages had a slot each, and the later ones took turns in 64 more.
    fn at((task, run, number): Self::Id) -> Address {
        let slot = if number < 64 { number } else { 64 + number % 64 };
        Address::new(Partition::Of("log", task.0), numbered(&numbered("page", run.into()), slot))
    }

    fn id(&self) -> Self::Id {
        (self.task, self.run, self.number)
    }

    fn set_text(&mut self, text: String) {
        self.text = text;
    }
}
