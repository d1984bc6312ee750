//! From format 2 to format 3. A head's ledger needs no step here: it is worked out as it is read.

use squadpost_domain::{ActorId, IssueStatus, PartyKind, TaskState, Thread, WorkspaceId};
use squadpost_store::records::{DeskPlace, NameEntry, Queued, TASK_SHARDS, TaskList, ThreadList};
use squadpost_store::{Listing, Record};

use super::index_all;
use crate::{Engine, Result};

/// Each has up to ten entries.
const ISSUES_AT_ONCE: usize = 8;
const ENTRIES_AT_ONCE: usize = 100;

/// Lists the issues that have budgets, and those of humans that others wait for.
pub(super) async fn list_issues(engine: &Engine, workspace: WorkspaceId) -> Result<()> {
    let open = ThreadList::In(IssueStatus::Open, None).entries();
    for entries in engine.unit(workspace).list_up_to(open, usize::MAX).await?.chunks(ISSUES_AT_ONCE)
    {
        let attempt = || async {
            let unit = engine.unit(workspace);
            for thread in unit.get_all::<Thread>(entries.iter().map(|it| it.id).collect()).await? {
                if thread.has_stuck_dependents()
                    || thread.issue().is_some_and(|it| it.budget.is_some())
                {
                    unit.index(&thread);
                }
            }
            engine.commit(&unit).await
        };
        engine.retry(attempt).await?;
    }
    Ok(())
}

/// Moves the agents' queues to where they list all queued tasks, and drops the lists that are left over.
pub(super) async fn merge_queues(engine: &Engine, workspace: WorkspaceId) -> Result<()> {
    let names = engine.unit(workspace).list_up_to(NameEntry::all(), usize::MAX).await?;
    for entry in names.iter().filter(|entry| entry.kind == PartyKind::Agent) {
        let agent = ActorId(entry.party.0);
        index_all(engine, workspace, || Queued::of(agent)).await?;
        erase_all(engine, workspace, || DeskPlace::of(agent)).await?;
    }
    for shard in 0..TASK_SHARDS {
        for state in [TaskState::Queued, TaskState::Done] {
            erase_all(engine, workspace, || TaskList::In(state, shard).entries(None)).await?;
        }
    }
    Ok(())
}

async fn erase_all<R: Record<Id: Clone>>(
    engine: &Engine,
    workspace: WorkspaceId,
    listing: impl Fn() -> Listing<R>,
) -> Result<()> {
    let erase_some = || async {
        let unit = engine.unit(workspace);
        let (some, more) = unit.list(listing(), ENTRIES_AT_ONCE).await?;
        some.iter().for_each(|entry| unit.erase::<R>(entry.id()));
        engine.commit(&unit).await.map(|()| more)
    };
    while engine.retry(erase_some).await? {}
    Ok(())
}
