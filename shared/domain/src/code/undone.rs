//! Work that an agent gave up, or left in the middle. It may well pass the check, and no delegator
//! can finish it with words.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ledger::{Ledger, Role};
use crate::{ActorId, Task};

/// Of one issue.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undone(BTreeMap<ActorId, Part>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Part {
    /// The `seq` of what last woke its agent.
    since: u64,
    /// Some of it is in the code.
    has_code: bool,
}

impl Undone {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The agent of `task` has begun something.
    pub fn add(&mut self, task: &Task, has_code: bool) {
        let part = self.0.entry(task.agent).or_default();
        part.since = task.triggers.last().unwrap_or_default();
        part.has_code |= has_code;
    }

    /// A run of `task` has completed. That ends its agent's own part, and those that it took over:
    /// by writing code after them, as a new assignee, or, where they left no code, on a new request.
    pub fn complete(&mut self, task: &Task, is_author: bool, ledger: &Ledger) {
        self.0.retain(|&agent, part| {
            let is_taken_over = match ledger.role_asked_after(task.agent, part.since) {
                _ if is_author => task.triggers.last() > Some(part.since),
                Some(role) => role == Role::Assignment || !part.has_code,
                None => false,
            };
            agent != task.agent && !is_taken_over
        });
    }
}
