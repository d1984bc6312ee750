//! A head as any format has stored it.

use serde::Deserialize;

use super::{Alerts, Subject, Thread};
use crate::dispatch::LoopGuard;
use crate::ledger::{Ledger, Obligations, OldWait};
use crate::{ActorId, ThreadId};

#[derive(Deserialize)]
pub(super) struct Head {
    id: ThreadId,
    subject: Subject,
    seq: u64,
    orders: u64,
    last_human: Option<ActorId>,
    #[serde(default)]
    guard: LoopGuard,
    #[serde(default)]
    ledger: Ledger,
    #[serde(default)]
    alerts: Alerts,
    #[serde(default)]
    has_held: bool,
    released_through: Option<u64>,
    /// With `waits`, what formats 1 and 2 had in place of `ledger` and `alerts`.
    obligations: Option<Obligations>,
    waits: Option<Vec<OldWait>>,
}

impl From<Head> for Thread {
    fn from(head: Head) -> Self {
        let mut thread = Self {
            id: head.id,
            subject: head.subject,
            seq: head.seq,
            commands: head.orders,
            last_human: head.last_human,
            guard: head.guard,
            ledger: head.ledger,
            alerts: head.alerts,
            has_held: head.has_held,
            released_through: head.released_through,
        };
        // Format 2 let sub-issues finish an issue that a human has, and stored nothing more of that.
        let is_finished = thread.issue().is_some_and(|it| it.finish.and(it.assignee).is_some());
        let is_unexplained = is_finished && thread.ledger.resolution().is_none();
        if head.obligations.is_some() || head.waits.is_some() || is_unexplained {
            let (owed, waits) =
                (head.obligations.unwrap_or_default(), head.waits.unwrap_or_default());
            (thread.ledger, thread.alerts) = owed.convert(&waits, thread.issue(), thread.seq);
        }
        thread
    }
}
