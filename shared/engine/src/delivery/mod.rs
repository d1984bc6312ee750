//! Carrying out a thread's outbox, in order and exactly once.
//!
//! Whatever a transaction delivers, it also strikes off the outbox row or the held row that it
//! came from, on the condition that the row is as it was read. Any number of drains may therefore
//! race, repeat or die.
//!
//! A drain sends no ring, not even for a row that it leaves half done: its own ring stands until
//! the outbox is empty. Lambda would take a function that rings its own queue for a loop, and stop it.

mod at_once;
mod batch;
mod redact;
mod release;
mod withdraw;

use squadpost_domain::{OutboxCommand, Thread, ThreadId, WorkspaceId};
use squadpost_store::queue::Ring;
use squadpost_store::records::{Format, OutboxRow};
use squadpost_store::table::TableError;
use squadpost_store::{Record, boxed};
use uuid::Uuid;

use self::batch::{Batch, Terms};
use crate::{Engine, Result, migrations};

/// As many as usually fit the hundred items of a transaction.
const WAKES_AT_ONCE: usize = 12;

impl Engine {
    /// Returns once every command that was in the outbox has been carried out.
    #[boxed]
    pub async fn drain(&self, ring: Ring) -> Result<()> {
        // Not the thread's own lock, which is for those who post to it.
        let _lock = self.lock(Uuid::from_u128(!ring.thread.0.as_u128())).await;
        loop {
            // The fewer inboxes a transaction touches, the likelier it is to get through.
            let mut room = 2 * WAKES_AT_ONCE;
            let step = || {
                room = (room / 2).max(1);
                self.step(ring, room)
            };
            if self.retry(step).await? {
                return Ok(());
            }
        }
    }

    /// For a request whose caller expects to see its commands carried out when it is answered. If
    /// that fails, the ring that the commit sent still stands.
    #[boxed]
    pub async fn drain_now(&self, workspace: WorkspaceId, thread: ThreadId) {
        if let Err(error) = self.drain(Ring { workspace, thread }).await {
            tracing::warn!(%error, thread_id = %thread, "the outbox is left to delivery");
        }
    }

    /// One transaction, with at most `room` wakes. Returns whether it emptied the outbox.
    async fn step(&self, Ring { workspace, thread }: Ring, room: usize) -> Result<bool> {
        let unit = self.unit(workspace);
        let (mut rows, more) = unit.list(OutboxRow::of(thread), WAKES_AT_ONCE).await?;
        let Some(first) = rows.first().map(|row| row.number) else { return Ok(true) };
        let listed = rows.len();
        // A query can miss a row that is being committed and still see the next, so only an
        // unbroken run is taken, and the row before it is asked for by its key.
        let mut expected = first..;
        rows.truncate(rows.iter().take_while(|row| Some(row.number) == expected.next()).count());
        let before = (thread, first.saturating_sub(1));

        let wakes = rows.iter().map_while(|row| match &row.command {
            OutboxCommand::Deliver { seq, targets } => {
                Some(targets.iter().map(|&target| (*seq, target)))
            }
            _ => None,
        });
        let wakes: Vec<_> = wakes.flatten().take(room).collect();
        let mut locks = self.lock_all(wakes.iter().map(|(_, target)| target.0).collect()).await;
        let wanted = [OutboxRow::at(before), Thread::at(thread), Format::at(())];
        unit.load(wanted.into_iter().chain(batch::prefetch_keys(thread, &wakes)).collect()).await?;
        if unit.get::<OutboxRow>(before).await?.is_some() {
            return Err(TableError::Conflict.into());
        }
        migrations::check_format(&unit).await?;

        let mut batch = Batch::new(&unit, unit.require(thread).await?, room);
        batch.prepare(&wakes).await?;
        let mut finished = 0;
        for mut row in rows {
            let is_done = match &mut row.command {
                OutboxCommand::Deliver { seq, targets } => {
                    if release::clear_the_way(&mut batch, *seq, targets).await? {
                        while !targets.is_empty() && batch.room() > 0 {
                            batch.deliver(*seq, targets.remove(0), Terms::default()).await?;
                        }
                    }
                    targets.is_empty()
                }
                // These read the table afresh, and would not see what this batch has staged.
                _ if finished > 0 => break,
                OutboxCommand::Release { what, through } => {
                    let steps = release::plan(&batch, *what, *through).await?;
                    // It is the first row, so none is held yet. Without them, the many threads
                    // of one agent that is resumed would keep undoing each other's work.
                    locks.extend(self.lock_all(steps.recipients()).await);
                    steps.carry_out(&mut batch).await?
                }
                OutboxCommand::Discard { by, wakes } => {
                    release::discard(&mut batch, *by, wakes).await?
                }
                OutboxCommand::Redact { seq } => redact::redact(&mut batch, *seq).await?,
                OutboxCommand::Withdraw => withdraw::withdraw(&mut batch).await?,
            };
            if !is_done {
                unit.put(&row);
                break;
            }
            unit.delete::<OutboxRow>(row.id());
            finished += 1;
            if batch.room() == 0 || !matches!(row.command, OutboxCommand::Deliver { .. }) {
                break;
            }
        }
        self.commit(&unit).await?;
        batch.log();
        Ok(finished == listed && !more)
    }
}
