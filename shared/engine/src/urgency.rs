//! Keeping an issue as urgent as all that waits for it, and its queued tasks in their places.
//!
//! This follows the commit that calls for it, an issue at a time. If it is cut short, some tasks
//! run in another order, and no other harm is done.

use std::collections::BTreeSet;

use squadpost_domain::{Priority, Thread, ThreadId, WorkspaceId};
use squadpost_store::queue::Ring;
use squadpost_store::records::Queued;
use squadpost_store::table::MAX_WRITES;
use squadpost_store::{Unit, boxed};

use crate::commit::stage_head;
use crate::{Engine, Result, after};

impl Engine {
    /// For after an issue has been opened or changed. `before` is as it was then.
    #[boxed]
    pub async fn spread_urgency(
        &self,
        workspace: WorkspaceId,
        before: Option<&Thread>,
        now: &Thread,
    ) {
        let unit = self.unit(workspace);
        let terms = |it: &Thread| (it.priority(), it.is_closed(), it.after().to_vec());
        let spread = async {
            match before {
                Some(before) if terms(before) == terms(now) => Ok(()),
                Some(before) => {
                    // What waits for it may only now be more urgent than it is.
                    self.review_urgency(workspace, [now.id].into()).await?;
                    self.requeue(workspace, now.id).await?;
                    let awaited = after::awaited(&unit, now).await?;
                    self.review_urgency(
                        workspace,
                        awaited.iter().chain(before.after()).copied().collect(),
                    )
                    .await
                }
                None if now.after().is_empty() && now.urgency() >= Priority::default() => Ok(()),
                None => {
                    let blockers = after::blockers(&unit, now).await?;
                    let slower = blockers.iter().filter(|it| it.urgency() > now.urgency());
                    self.review_urgency(workspace, slower.map(|it| it.id).collect()).await
                }
            }
        };
        if let Err(error) = spread.await {
            tracing::warn!(%error, thread_id = %now.id, "some tasks keep their old places");
        }
    }

    async fn review_urgency(
        &self,
        workspace: WorkspaceId,
        mut left: BTreeSet<ThreadId>,
    ) -> Result<()> {
        while let Some(id) = left.pop_first() {
            let attempt = || async {
                let unit = self.unit(workspace);
                let before: Thread = unit.require(id).await?;
                let (mut thread, needed) =
                    (before.clone(), needed_by_others(&unit, &before).await?);
                thread.issue_mut().into_iter().for_each(|issue| issue.set_needed_at(needed));
                if thread != before {
                    stage_head(&unit, Some(&before), &thread);
                    self.commit(&unit).await?;
                }
                Ok((thread.urgency() != before.urgency()).then_some(thread))
            };
            if let Some(changed) = self.retry(attempt).await? {
                self.requeue(workspace, id).await?;
                left.extend(after::awaited(&self.unit(workspace), &changed).await?);
            }
        }
        Ok(())
    }

    async fn requeue(&self, workspace: WorkspaceId, id: ThreadId) -> Result<()> {
        // A delivery that has read the head as it was has then either landed, or will start over.
        self.drain(Ring { workspace, thread: id }).await?;
        let attempt = || async {
            let unit = self.unit(workspace);
            let thread: Thread = unit.require(id).await?;
            let places = thread.ledger.agents().into_iter().map(|agent| (agent, id));
            let mut queued = unit.get_all::<Queued>(places.collect()).await?;
            queued.retain(|it| it.urgency != thread.place_in_queues());
            // Each also leaves one place, and takes another.
            for some in queued.chunks(MAX_WRITES / 3) {
                some.iter().for_each(|it| {
                    unit.put(&Queued { urgency: thread.place_in_queues(), ..it.clone() })
                });
                self.commit(&unit).await?;
            }
            Ok(())
        };
        self.retry(attempt).await
    }
}

/// The urgency of the most urgent open issue that waits for `thread`.
async fn needed_by_others(unit: &Unit, thread: &Thread) -> Result<Option<Priority>> {
    let Some(issue) = thread.issue() else { return Ok(None) };
    let mut above =
        unit.get_all::<Thread>(issue.parent.into_iter().chain(issue.origin).collect()).await?;
    above.retain(|it| {
        Some(it.id) == issue.parent || it.ledger.awaited_issues().any(|id| id == thread.id)
    });
    let mut level = unit.get_all::<Thread>(issue.dependents.clone()).await?;
    let open = above.iter().chain(&level).filter(|it| it.issue().is_some() && !it.is_closed());
    let mut most = open.map(Thread::urgency).min();
    // The sub-issues of those that come after it wait too, unless it is one of them.
    level.retain(|it| !it.is_closed() && !thread.is_within(it.id));
    while !level.is_empty() {
        let below = level.iter().filter_map(Thread::issue).flat_map(|it| &it.children.unfinished);
        level = unit.get_all(below.map(|&(id, _)| id).collect()).await?;
        most = most.into_iter().chain(level.iter().map(Thread::priority)).min();
    }
    Ok(most)
}
