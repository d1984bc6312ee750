//! Bringing a workspace that an earlier release stored to the current format.
//!
//! A migration works in small transactions, each of which finds out for itself whether it is still
//! needed. So it can be cut off, run again, and run by several processes at once.

mod format_2;
mod format_3;
mod logs;

use futures_util::future::BoxFuture;
use squadpost_domain::WorkspaceId;
use squadpost_store::records::{Format, Workspace};
use squadpost_store::{FORMAT, Listing, Record, Unit, boxed};

use crate::{Engine, Refusal, Result};

struct Migration {
    /// Stored once it has run, so it never changes.
    name: &'static str,
    run: fn(&Engine, WorkspaceId) -> BoxFuture<'_, Result<()>>,
}

/// In the order in which they run.
const MIGRATIONS: &[Migration] = &[
    Migration {
        name: "number-issues",
        run: |engine, id| Box::pin(format_2::number_issues(engine, id)),
    },
    Migration {
        name: "keep-humans-mail",
        run: |engine, id| Box::pin(format_2::keep_humans_mail(engine, id)),
    },
    Migration {
        name: "build-indexes",
        run: |engine, id| Box::pin(format_2::build_indexes(engine, id)),
    },
    Migration {
        name: "write-logs-once",
        run: |engine, id| Box::pin(logs::write_logs_once(engine, id)),
    },
    Migration {
        name: "list-issues",
        run: |engine, id| Box::pin(format_3::list_issues(engine, id)),
    },
    Migration {
        name: "merge-queues",
        run: |engine, id| Box::pin(format_3::merge_queues(engine, id)),
    },
];

/// What a new workspace counts as having run.
pub(crate) fn names() -> Vec<String> {
    MIGRATIONS.iter().map(|migration| migration.name.to_owned()).collect()
}

/// Refuses a workspace that is in another format, before anything else of it is read.
pub(crate) async fn check_format(unit: &Unit) -> Result<()> {
    if pending(unit).await?.is_empty() {
        return Ok(());
    }
    Err(Refusal::Unavailable.error(
        "migrating",
        "This workspace is being brought to a newer format. Try again in a minute; `squadpost migrate` does it now.",
    ))
}

async fn pending(unit: &Unit) -> Result<Vec<&'static Migration>> {
    let Some(Format { format, migrated }) = unit.get(()).await? else { return Ok(Vec::new()) };
    if format > FORMAT {
        return Err(Refusal::Unavailable.error(
            "format_too_new",
            format!("This workspace is stored in format {format}, and this Squadpost reads up to {FORMAT}. Upgrade Squadpost."),
        ));
    }
    Ok(MIGRATIONS.iter().filter(|it| migrated.iter().all(|name| name != it.name)).collect())
}

impl Engine {
    #[boxed]
    pub async fn needs_migration(&self, workspace: WorkspaceId) -> Result<bool> {
        Ok(!pending(&self.unit(workspace)).await?.is_empty())
    }

    /// Runs the migrations that have not run to their end, and returns their names.
    #[boxed]
    pub async fn migrate(&self, workspace: WorkspaceId) -> Result<Vec<&'static str>> {
        let pending = pending(&self.unit(workspace)).await?;
        if !pending.is_empty() {
            // First, so that an older release stops: it would drop the fields that it does not know.
            self.note_format(workspace, None).await?;
        }
        for migration in &pending {
            (migration.run)(self, workspace).await?;
            self.note_format(workspace, Some(migration.name)).await?;
            tracing::info!(migration = migration.name, "migration finished");
        }
        Ok(pending.iter().map(|migration| migration.name).collect())
    }

    async fn note_format(&self, workspace: WorkspaceId, finished: Option<&str>) -> Result<()> {
        self.retry(|| async {
            let unit = self.unit(workspace);
            let mut record: Workspace = unit.require(()).await?;
            record.format = FORMAT;
            record.migrated.retain(|name| Some(name.as_str()) != finished);
            record.migrated.extend(finished.map(str::to_owned));
            unit.put(&record);
            self.commit(&unit).await
        })
        .await
    }
}

/// Writes the index entries of every record in `listing`.
async fn index_all<R: Record<Id: Clone>>(
    engine: &Engine,
    workspace: WorkspaceId,
    listing: impl Fn() -> Listing<R>,
) -> Result<()> {
    const AT_ONCE: usize = 30;
    let mut after = None;
    loop {
        let index_page = || async {
            let unit = engine.unit(workspace);
            let (page, more) = unit.list(listing().after(after.clone()), AT_ONCE).await?;
            page.iter().for_each(|record| unit.index(record));
            let next = page.last().map(Record::id).filter(|_| more);
            engine.commit(&unit).await.map(|()| next)
        };
        after = engine.retry(index_page).await?;
        if after.is_none() {
            return Ok(());
        }
    }
}
