//! Writing and reading the logs of a task's runs.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures_util::future::{try_join, try_join_all};
use serde::{Deserialize, Serialize};
use squadpost_domain::log::{self, Excerpt, Stretch};
use squadpost_domain::{Task, TaskId};
use squadpost_engine::{Caller, Engine, Error, Result, secret, validate};
use squadpost_store::records::{RunRecord, last_stretch, stretches};
use squadpost_store::{Record, Unit};
use squadpost_web::{Answer, ApiError, App, Authenticated, Bearer, Body, Path, Query, paging};
use squadpost_wire as wire;

use crate::{access, lease, runs};

/// The largest number that every JSON reader takes exactly.
const LARGEST_OFFSET: u64 = (1 << 53) - 1;
const STRETCHES_A_READ: usize = 500;

#[derive(Serialize, Deserialize)]
struct Cursor {
    run: u32,
    offset: u64,
}

/// Add to the log of the run that has this lease, or had it until at most 10 minutes ago.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/log", params(("id" = TaskId, Path)),
    request_body = wire::LogBatch, responses((status = 204, description = "Stored")),
)]
pub(crate) async fn append_log(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
    Body(batch): Body<wire::LogBatch>,
) -> Result<StatusCode, ApiError> {
    let attempt = || async {
        let caller = engine.authenticate(&credential, vec![Task::at(id)]).await?;
        append(&engine, &caller, id, &batch).await
    };
    engine.retry(attempt).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Its writes do not depend on the task, so a batch and a heartbeat never make each other retry.
async fn append(
    engine: &Engine,
    caller: &Caller,
    id: TaskId,
    batch: &wire::LogBatch,
) -> Result<()> {
    let (unit, task) = (&caller.unit, lease::own_task(caller, id).await?);
    let offset = validate::within("offset", batch.offset, 0..=LARGEST_OFFSET)?;
    if batch.text.len() > log::BATCH_BYTES {
        return Err(Error::too_large(format!(
            "A batch of a log has at most {} bytes, and this has {}. Send it in parts.",
            log::BATCH_BYTES,
            batch.text.len()
        )));
    }
    let run = run_of_lease(unit, &task, &batch.lease).await?;
    let last = last_stretch(unit, id, run).await?;
    let added = last.continued(offset, &batch.text);
    // First, so that a request that is cut short does it again.
    if let Some(newest) = added.last().filter(|it| it.keeps_from() > last.keeps_from()) {
        drop_the_middle(engine, unit, newest).await?;
    }
    // One at a time, since a transaction costs double. A repeat goes on where this has stopped.
    for stretch in &added {
        unit.put(stretch);
        engine.commit(unit).await?;
    }
    Ok(())
}

async fn drop_the_middle(engine: &Engine, unit: &Unit, newest: &Stretch) -> Result<()> {
    // A read costs by the byte, and in a flood few stretches are due.
    let mut limit = 2;
    loop {
        let oldest = stretches(newest.task, newest.run, log::HALF);
        let (found, more) = unit.afresh().list(oldest, limit).await?;
        let due = found.iter().take_while(|it| it.start < newest.keeps_from());
        let erase = |stretch: &Stretch| {
            let unit = unit.afresh();
            unit.erase::<Stretch>(stretch.id());
            async move { engine.commit(&unit).await }
        };
        if try_join_all(due.map(erase)).await?.len() < found.len() || !more {
            return Ok(());
        }
        limit = (4 * limit).min(64);
    }
}

async fn run_of_lease(unit: &Unit, task: &Task, lease: &str) -> Result<u32> {
    let current = task.run().filter(|run| secret::matches(lease, &run.lease_hash));
    if let Some(run) = current.filter(|run| run.closed.is_none() || task.is_napping()) {
        return Ok(run.number);
    }
    let ended = runs::record_of_lease(unit, task, lease).await?;
    let recent = ended.filter(|record| unit.now() <= record.ended_at + log::GRACE);
    recent.map(|record| record.number).ok_or_else(|| lease::lease_lost(task))
}

/// A stretch of one run's log. For humans and the task's agent; for a conversation's task, for
/// its parties and the admins.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/log", params(("id" = TaskId, Path), wire::LogQuery),
    responses((status = 200, body = wire::LogPart)),
)]
pub(crate) async fn read_log(
    Authenticated(caller): Authenticated,
    Path(id): Path<TaskId>,
    Query(query): Query<wire::LogQuery>,
) -> Answer<wire::LogPart> {
    let task = access::readable_task(&caller, id).await?;
    if task.agent != caller.actor.id && !task.thread.is_conversation() {
        caller.require_human("read the log of another agent's task")?;
    }
    let Cursor { run, offset } = start(&task, &query)?;
    let excerpt = read(&caller.unit, id, run, offset).await?;
    let expired = excerpt.is_none();
    let Excerpt { missing, text, next, more } = excerpt.unwrap_or_else(|| Excerpt::of(offset, &[]));
    let next = paging::encode(&Cursor { run, offset: next });
    Ok(Json(wire::LogPart { run, missing, text, next, more, expired }))
}

fn start(task: &Task, query: &wire::LogQuery) -> Result<Cursor> {
    let latest = task.run().map_or(0, |run| run.number);
    let cursor = paging::decode(query.cursor.as_deref())?
        .unwrap_or(Cursor { run: query.run.unwrap_or(latest), offset: 0 });
    if query.run.is_some_and(|run| run != cursor.run) {
        return Err(Error::invalid("run", format!("the cursor is one of run {}", cursor.run)));
    }
    if !(1..=latest).contains(&cursor.run) {
        return Err(Error::not_found(match latest {
            0 => "The task has not run yet, so it has no log.".to_owned(),
            _ => format!("The task has no run {}. Its runs are 1 to {latest}.", cursor.run),
        }));
    }
    Ok(cursor)
}

/// `None` if the log was removed or has expired, whether or not the table has deleted it yet.
async fn read(unit: &Unit, task: TaskId, run: u32, offset: u64) -> Result<Option<Excerpt>> {
    let ((found, more), ended) = try_join(
        unit.list(stretches(task, run, offset), STRETCHES_A_READ),
        unit.get::<RunRecord>((task, run)),
    )
    .await?;
    let expires_at = found.first().map(|first| first.expires_at);
    let expires_at = expires_at.or(ended.map(|ended| ended.started_at + log::RETENTION));
    if expires_at.is_some_and(|at| at <= unit.now()) || found.iter().any(|it| it.is_removed) {
        return Ok(None);
    }
    let excerpt = Excerpt::of(offset, &found);
    Ok(Some(Excerpt { more: more || excerpt.more, ..excerpt }))
}
