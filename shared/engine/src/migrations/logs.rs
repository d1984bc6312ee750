//! From format 2's pages of a log to stretches.

use futures_util::future::try_join_all;
use squadpost_domain::log::Stretch;
use squadpost_domain::{TaskId, WorkspaceId};
use squadpost_store::Record;
use squadpost_store::records::TASK_SHARDS;
use squadpost_store::records::paged_logs::{LogPage, LoggedTask, PagedLog};

use crate::{Engine, Result};

const TASKS_AT_ONCE: usize = 32;
/// Each takes two writes of a transaction.
const PAGES_AT_ONCE: usize = 40;

pub(super) async fn write_logs_once(engine: &Engine, workspace: WorkspaceId) -> Result<()> {
    for shard in 0..TASK_SHARDS {
        let mut after = None;
        loop {
            let listing = LoggedTask::in_shard(shard).after(after);
            let (tasks, more) = engine.unit(workspace).list(listing, TASKS_AT_ONCE).await?;
            try_join_all(tasks.iter().map(|task| convert(engine, workspace, task.id))).await?;
            after = tasks.last().map(|last| last.id);
            if !more {
                break;
            }
        }
    }
    Ok(())
}

async fn convert(engine: &Engine, workspace: WorkspaceId, task: TaskId) -> Result<()> {
    while engine.retry(|| convert_some(engine, workspace, task)).await? {}
    Ok(())
}

/// Returns whether it found anything to do.
async fn convert_some(engine: &Engine, workspace: WorkspaceId, task: TaskId) -> Result<bool> {
    let unit = engine.unit(workspace);
    let Some(log) = unit.list(PagedLog::of(task), 1).await?.0.pop() else { return Ok(false) };
    let origin =
        Stretch { expires_at: log.expires_at, ..Stretch::origin(task, log.run, unit.now()) };
    let (pages, more) = unit.list(log.pages(), PAGES_AT_ONCE).await?;
    for page in pages {
        unit.delete::<LogPage>(page.id());
        if !log.is_removed {
            let LogPage { follows, start, text, .. } = page;
            unit.put(&Stretch { follows, start, end: start + text.len() as u64, text, ..origin });
        }
    }
    if !more {
        unit.delete::<PagedLog>(log.id());
        if log.is_removed {
            unit.put(&origin.closed());
        }
    }
    engine.commit(&unit).await.map(|()| true)
}
