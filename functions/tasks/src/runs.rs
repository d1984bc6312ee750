//! The record of each attempt.

use axum::Json;
use squadpost_domain::budget::Spend;
use squadpost_domain::run::{Closed, Facts, Run};
use squadpost_domain::{Task, TaskId, limits};
use squadpost_engine::{Result, secret, validate};
use squadpost_store::Unit;
use squadpost_store::records::{LeftOff, RunRecord};
use squadpost_web::{Answer, Authenticated, Path, Query, paging};
use squadpost_wire as wire;

use crate::access;

/// How many runs back the holder of a lease that has ended is still recognised.
const RECENT_RUNS: usize = 10;

/// A task's attempts, oldest first.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/runs", params(("id" = TaskId, Path), wire::PageQuery),
    responses((status = 200, body = wire::Page<wire::Run>)),
)]
pub(crate) async fn list_runs(
    Authenticated(caller): Authenticated,
    Path(id): Path<TaskId>,
    Query(query): Query<wire::PageQuery>,
) -> Answer<wire::Page<wire::Run>> {
    let task = access::readable_task(&caller, id).await?;
    let (limit, after) =
        (paging::limit(query.limit)?, paging::decode::<u32>(query.cursor.as_deref())?);
    let listing = RunRecord::of(id).after(after.map(|number| (id, number)));
    let (records, more) = caller.unit.list(listing, limit).await?;
    let searched_to = records.last().map(|last| last.number).filter(|_| more);
    // A run that went on after its lease had run out has a record that is out of date.
    let unrecorded = task.run().filter(|run| !run.recorded);
    let records =
        records.into_iter().filter(|it| unrecorded.is_none_or(|run| run.number != it.number));
    let last = unrecorded.filter(|run| !more && after.is_none_or(|after| after < run.number));
    let runs = records.map(recorded).chain(last.map(|run| current(&task, run)));
    Ok(Json(paging::page(runs.map(|run| (run.number, run)).collect(), limit, searched_to)))
}

fn recorded(record: RunRecord) -> wire::Run {
    wire::Run {
        number: record.number,
        attempt: record.attempt,
        started_at: record.started_at,
        ended_at: Some(record.ended_at),
        ending: record.closed.as_str().to_owned(),
        usage: record.facts.usage,
        runtime: record.facts.runtime().map(str::to_owned),
        session_id: record.facts.session.map(|session| session.id),
        code: record.facts.code,
        last_words: record.last_words,
        error: record.error,
    }
}

/// One that is under way, or that ended before runs had records.
fn current(task: &Task, run: &Run) -> wire::Run {
    wire::Run {
        number: run.number,
        attempt: task.attempt,
        started_at: run.started_at.max(task.started_at.unwrap_or_default()),
        ended_at: task.ended_at(),
        ending: run.closed.map_or("running", Closed::as_str).to_owned(),
        usage: run.facts.usage,
        runtime: run.facts.runtime().map(str::to_owned),
        session_id: run.facts.session.as_ref().map(|session| session.id.clone()),
        code: run.facts.code.clone(),
        last_words: None,
        error: run.closed.and(task.error.clone()),
    }
}

/// The runs of which only their records know what they spent. One that lost its lease may have
/// reported since.
pub(crate) fn needed_records(task: &Task) -> impl Iterator<Item = (TaskId, u32)> {
    let is_lost = |run: &Run| run.recorded && run.closed == Some(Closed::Lost);
    let end = task.run().map_or(0, |run| run.number + u32::from(is_lost(run)));
    (1..end).map(|number| (task.id, number))
}

/// By all of the task's runs.
pub(crate) async fn spent(unit: &Unit, task: &Task) -> Result<Spend> {
    let records = unit.get_all::<RunRecord>(needed_records(task).collect()).await?;
    let last =
        task.run().into_iter().filter(|run| records.iter().all(|it| it.number != run.number));
    let recorded = records.iter().map(|it| Spend::of_run(Some(it.closed), it.facts.usage));
    Ok(recorded.chain(last.map(|run| Spend::of_run(run.closed, run.facts.usage))).sum())
}

/// The record of the run that had `lease`, if that has ended.
pub(crate) async fn record_of_lease(
    unit: &Unit,
    task: &Task,
    lease: &str,
) -> Result<Option<RunRecord>> {
    let recent = unit.list_up_to(RunRecord::of(task.id).descending(), RECENT_RUNS).await?;
    Ok(recent.into_iter().find(|record| secret::matches(lease, &record.lease_hash)))
}

pub(crate) fn check(facts: &Facts) -> Result<()> {
    let of_session =
        facts.session.iter().flat_map(|it| [&it.runtime, &it.id]).map(|it| ("session", it));
    let of_code =
        facts.code.iter().flat_map(|it| [&it.branch, &it.commit].into_iter().chain(&it.remote));
    let runtime = facts.runtime.iter().map(|it| ("runtime", it));
    let mut texts = of_session.chain(runtime).chain(of_code.map(|it| ("code", it)));
    texts.try_for_each(|(field, text)| validate::text(field, text, limits::FACT_CHARS).map(drop))
}

/// Stages the session and the code of a run as those that the agent's next in the thread goes on
/// from.
pub(crate) async fn note_where_it_left_off(unit: &Unit, task: &Task, run: &Run) -> Result<()> {
    let (thread, agent, Facts { session, code, .. }) = (task.thread, task.agent, run.facts.clone());
    if session.is_none() && code.is_none() {
        return Ok(());
    }
    let before = unit.get::<LeftOff>((thread, agent)).await?;
    let (old_session, old_code) = before.map(|it| (it.session, it.code)).unwrap_or_default();
    let session = session.map(|session| (session, run.briefed_through)).or(old_session.clone());
    let code = code.or(old_code.clone());
    if (&session, &code) != (&old_session, &old_code) {
        unit.put(&LeftOff { thread, agent, session, code });
    }
    Ok(())
}
