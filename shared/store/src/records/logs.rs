//! Runs' logs. Each task's have a partition of their own, so a talkative run slows nothing else.

use squadpost_domain::log::Stretch;
use squadpost_domain::{TaskId, Timestamp};

use crate::record::{Partition, numbered};
use crate::table::TableError;
use crate::{Address, Listing, Record, Unit};

stored_as_json!(Stretch);

/// Those of a run's log that follow `offset` or a later place.
pub fn stretches(task: TaskId, run: u32, offset: u64) -> Listing<Stretch> {
    Listing::new(Partition::Of("log", task.0), prefix(run))
        .after(offset.checked_sub(1).map(|before| (task, run, before)))
}

pub async fn last_stretch(unit: &Unit, task: TaskId, run: u32) -> Result<Stretch, TableError> {
    let last = unit.list(stretches(task, run, 0).descending(), 1).await?.0.pop();
    Ok(last.unwrap_or_else(|| Stretch::origin(task, run, unit.now())))
}

fn prefix(run: u32) -> String {
    numbered("text", run.into()) + "/"
}

impl Record for Stretch {
    /// The task, the run's number, and the offset that it follows.
    type Id = (TaskId, u32, u64);

    fn at((task, run, follows): Self::Id) -> Address {
        // An offset can have more digits than `numbered` has room for.
        Address::new(Partition::Of("log", task.0), format!("{}{follows:016x}", prefix(run)))
    }

    fn id(&self) -> Self::Id {
        (self.task, self.run, self.follows)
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
