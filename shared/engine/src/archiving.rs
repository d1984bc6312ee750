//! Ending the work of an agent that has been archived.

use std::collections::BTreeSet;

use squadpost_domain::dispatch::{Context, Plan};
use squadpost_domain::{ActorId, Reason, WorkspaceId};
use squadpost_store::boxed;
use squadpost_store::records::{Archiving, OwedIn};

use crate::{Engine, Result, held_for, tasks};

impl Engine {
    /// Cancels its tasks and tells whoever waits for it. If this is cut short, the agent's
    /// [`Archiving`] has the sweeper do it again.
    #[boxed]
    pub async fn finish_archiving(&self, workspace: WorkspaceId, agent: ActorId) -> Result<()> {
        let unit = self.unit(workspace);
        if unit.get::<Archiving>(agent).await?.is_none() {
            return Ok(());
        }
        if tasks::actor(&unit, agent).await?.archived {
            for task in tasks::open_tasks(&unit, agent).await? {
                self.review_task_now(workspace, task).await?;
            }
            let held = held_for(&unit, Some(&[agent])).await?;
            let owed = unit.list_up_to(OwedIn::of(agent), usize::MAX).await?;
            let threads = held.iter().map(|row| row.thread).chain(owed.iter().map(|it| it.thread));
            for thread in threads.collect::<BTreeSet<_>>() {
                let mut held_here = held.iter().filter(|row| row.thread == thread);
                let is_paused =
                    held_here.any(|row| row.targets(Reason::Paused).any(|it| it == agent));
                let abandon = |plan: &mut Plan, context: &Context<'_>| {
                    plan.abandon(context, agent);
                    if is_paused {
                        plan.resume();
                    }
                };
                self.change_thread(workspace, thread, &abandon).await?;
            }
        }
        unit.delete::<Archiving>(agent);
        self.commit(&unit).await
    }
}
