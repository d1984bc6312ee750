//! Delivering a comment's wakes in the transaction that accepts it.
//!
//! Where one process does both, this saves the reader a sync of the disk, and the service the
//! outbox row. Whatever cannot go this way without waiting or overtaking takes the outbox.

use squadpost_domain::OutboxCommand;
use squadpost_domain::dispatch::Plan;
use squadpost_store::records::OutboxRow;
use squadpost_store::{Record, Unit};

use super::batch::{self, Batch, Terms};
use crate::locks::LocalLock;
use crate::{Engine, Error, Result};

/// An author does not wait while a whole channel is written to.
const MOST_WAKES: usize = 4;
/// Of a wake that was never held. One share more is left for the outboxes of the issues above.
const MOST_ITEMS_PER_WAKE: usize = 14;

/// Wakes that are staged, and have their inboxes' locks until they are committed.
pub(crate) struct StagedDelivery<'a> {
    batch: Batch<'a>,
    _locks: Vec<LocalLock>,
}

impl StagedDelivery<'_> {
    /// For after the commit.
    pub(crate) fn log(&self) {
        self.batch.log();
    }
}

impl Engine {
    /// Carries out the order of a plan whose comments are staged. `None` if it is for the outbox.
    pub(crate) async fn deliver_at_once<'a>(
        &self,
        unit: &'a Unit,
        plan: &Plan,
    ) -> Result<Option<StagedDelivery<'a>>> {
        let [(number, OutboxCommand::Deliver { seq, targets })] = &plan.commands[..] else {
            return Ok(None);
        };
        if targets.len() > MOST_WAKES
            || unit.room() < (targets.len() + 1) * MOST_ITEMS_PER_WAKE
            || plan.thread.has_held
            || plan.parts().skip(1).any(|it| !it.comments.is_empty())
            || !self.queue.delivers_in_process()
        {
            return Ok(None);
        }
        let Some(locks) = targets.iter().map(|target| self.try_lock(target.0)).collect() else {
            return Ok(None);
        };
        let (thread, wakes) =
            (plan.thread.id, Vec::from_iter(targets.iter().map(|&to| (*seq, to))));
        let before = (thread, number - 1);
        let mut batch = Batch::new(unit, plan.thread.clone(), MOST_WAKES);
        let is_next = async {
            unit.load(
                batch::prefetch_keys(thread, &wakes).chain([OutboxRow::at(before)]).collect(),
            )
            .await?;
            batch.prepare(&wakes).await?;
            Ok::<_, Error>(unit.get::<OutboxRow>(before).await?.is_none())
        };
        // An inbox that cannot be read now is no reason to refuse the comment.
        if !is_next.await.unwrap_or(false) {
            return Ok(None);
        }
        // Reads are no snapshot: the thread's head may have been seen before its row could be.
        unit.check::<OutboxRow>(before);
        for (seq, target) in wakes {
            batch.deliver(seq, target, Terms::default()).await?;
        }
        Ok(Some(StagedDelivery { batch, _locks: locks }))
    }
}
