//! Runs' logs. Each task's have a partition of their own, so a talkative run slows nothing else.

use squadpost_domain::log::{Log, LogPage};
use squadpost_domain::{TaskId, Timestamp};

use crate::record::{Partition, numbered};
use crate::{Address, Record};

stored_as_json!(Log, LogPage);

impl Record for Log {
    /// The task, and the run's number.
    type Id = (TaskId, u32);

    fn at((task, run): Self::Id) -> Address {
        Address::new(Partition::Of("log", task.0), numbered("run", run.into()))
    }

    fn id(&self) -> Self::Id {
        (self.task, self.run)
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

impl Record for LogPage {
    /// The task, the run's number, and the page's slot.
    type Id = (TaskId, u32, u64);

    fn at((task, run, slot): Self::Id) -> Address {
        Address::new(Partition::Of("log", task.0), numbered(&numbered("page", run.into()), slot))
    }

    fn id(&self) -> Self::Id {
        (self.task, self.run, self.slot())
    }

    fn text(&self) -> Option<&str> {
        Some(&self.text)
    }

    fn set_text(&mut self, text: String) {
        self.text = text;
    }

    fn expires(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}
