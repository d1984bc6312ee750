//! Makes good lost rings, ends leases that have run out, reviews tasks and what a pause holds,
//! and fires schedules.
//!
//! The due index only says where to look. Each review reads its item again before it acts.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use squadpost_domain::{Timestamp, WorkspaceId};
use squadpost_engine::{Engine, Refusal, Result, metrics};
use squadpost_store::queue::Ring;
use squadpost_store::records::{DueWork, OutboxRow};
use squadpost_store::table::{DUE_SHARDS, Due};

const ENTRIES_AT_ONCE: usize = 1_000;
/// The tasks and holds that one sweep reviews, oldest first. The next sweep gets the rest.
const MOST_REVIEWS: usize = 1_000;
/// How long it goes on starting them. On a stack a sweep has 55 s.
const REVIEW_SPAN: Duration = Duration::from_secs(40);
const PARALLEL_REVIEWS: usize = 8;

/// Which outbox rows a sweep rings for, and which resumes it carries on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Those whose own ring has had time to work.
    Overdue,
    /// All of them: no ring survives a restart of the local service.
    Everything,
}

/// Says how many threads it rang for. A shard that cannot be read, an entry of an unknown kind
/// or a review that fails does not keep the rest from being done.
pub async fn sweep(engine: &Engine, reach: Reach) -> Result<usize> {
    let now = engine.store().now();
    let until = if reach == Reach::Everything { now + Duration::MAX } else { now };
    let shards = join_all((0..DUE_SHARDS).map(|shard| due_in(engine, shard, until))).await;
    let (mut rings, mut reviews, mut oldest) = (BTreeSet::new(), Vec::new(), Duration::ZERO);
    let mut unknown = Ok(());
    for entry in shards.iter().flatten().flatten() {
        match DueWork::at(&entry.key) {
            Ok((workspace, DueWork::Outbox(thread))) => {
                rings.insert(Ring { workspace, thread });
                oldest = oldest.max((now + OutboxRow::GRACE).since(entry.at));
            }
            Ok(resume @ (_, DueWork::Resuming(_))) => reviews.push((Timestamp::default(), resume)),
            Ok(review) => reviews.extend((entry.at <= now).then_some((entry.at, review))),
            Err(error) => unknown = Err(error),
        }
    }

    let rings = Vec::from_iter(rings);
    let rung = if rings.is_empty() { Ok(()) } else { engine.queue().ring(&rings).await };
    reviews.sort_by_key(|&(at, _)| at);
    reviews.truncate(MOST_REVIEWS);
    let in_time = reviews.into_iter().take_while(|_| engine.store().now() < now + REVIEW_SPAN);
    stream::iter(in_time)
        .for_each_concurrent(PARALLEL_REVIEWS, |(_, (workspace, work))| async move {
            if let Err(error) = review(engine, workspace, work).await {
                tracing::warn!(%error, chore = ?work, "a review is left to the next sweep");
            }
        })
        .await;

    rung.map_err(|error| Refusal::Unavailable.error("unavailable", error.to_string()))?;
    shards.into_iter().try_for_each(|shard| shard.map(drop))?;
    metrics::sweep(oldest);
    unknown?;
    Ok(rings.len())
}

async fn due_in(engine: &Engine, shard: u8, until: Timestamp) -> Result<Vec<Due>> {
    let mut entries = Vec::new();
    loop {
        let page = engine.store().due(shard, until, entries.last(), ENTRIES_AT_ONCE).await?;
        if page.is_empty() {
            return Ok(entries);
        }
        entries.extend(page);
    }
}

async fn review(engine: &Engine, workspace: WorkspaceId, work: DueWork) -> Result<()> {
    match work {
        DueWork::Task(id) => engine.review_task(workspace, id).await,
        DueWork::HeldWakes(thread, seq) => engine.review_hold(workspace, thread, seq).await,
        DueWork::Archiving(agent) => engine.finish_archiving(workspace, agent).await,
        DueWork::Resuming(agent) => engine.release_resumed(workspace, agent).await,
        DueWork::Schedule(id) => engine.review_schedule(workspace, id).await,
        DueWork::Outbox(_) => Ok(()),
    }
}
