//! What a change to a thread leaves for delivery to do.

use serde::{Deserialize, Serialize};

use crate::{ActorId, Hold, Reason};

/// A row of a thread's outbox. Commands are carried out one at a time, in the order given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutboxCommand {
    /// Put the comment at `seq` into the inboxes that do not have it yet.
    Deliver { seq: u64, targets: Vec<ActorId> },
    /// Let go of the wakes that are held on the comments up to `through`.
    Release { what: Release, through: u64 },
    /// Cancel the tasks whose triggers have all been withdrawn.
    Withdraw,
    /// Drop these wakes, each a `seq` and a target, if a pause still holds them.
    Discard { by: ActorId, wakes: Vec<(u64, ActorId)> },
    /// Take the copies of a redacted comment's body out of the inboxes.
    Redact { seq: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Release {
    LoopGuard {
        by: ActorId,
        discard: bool,
    },
    Wait {
        seq: u64,
    },
    /// Those whose targets are no longer paused.
    Paused,
}

impl Release {
    pub fn covers(self, hold: Hold) -> bool {
        match self {
            Self::LoopGuard { .. } => hold.reason() == Reason::LoopGuard,
            Self::Wait { seq } => hold == Hold::WaitingForAll { wait: seq },
            Self::Paused => hold.reason() == Reason::Paused,
        }
    }
}
