//! Handing out a task.

mod lanes;
mod search;

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use squadpost_domain::readiness::{LOOK_INTERVAL, Obstacle};
use squadpost_domain::task::Lease;
use squadpost_domain::{Interface, Task, Thread, limits};
use squadpost_engine::tasks::{Assessor, TaskChange, learn_role};
use squadpost_engine::{Caller, Credential, Engine, Error, Polled, Result, budgets, secret, view};
use squadpost_store::Record;
use squadpost_store::records::{LastLook, RunningTasks};
use squadpost_store::table::TableError;
use squadpost_web::{ApiError, App, Bearer, Body, validate};
use squadpost_wire as wire;

use self::search::{Found, Search};
use crate::briefing;
use crate::show::Names;

const DEFAULT_LEASE_SECONDS: u64 = 60;

/// What one look at an agent's tasks came to.
enum Look {
    Claimed(Box<wire::Claimed>),
    /// Something else had to be written, such as the end of a task. Another may be ready.
    Again,
    Nothing(NoTask),
}

struct NoTask {
    /// In how long a task becomes ready with no write.
    ready_in: Option<Duration>,
    cause: Option<wire::Cause>,
}

impl IntoResponse for NoTask {
    fn into_response(self) -> Response {
        let seconds = self.ready_in.map(|it| (it + Duration::from_millis(999)).as_secs().max(1));
        let retry_after = seconds.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
        let cause = self.cause.map(|cause| [(wire::CAUSE, cause.to_header())]);
        (StatusCode::NO_CONTENT, retry_after, cause, ()).into_response()
    }
}

/// Claim the caller's next task, with a lease, a token and a briefing.
#[utoipa::path(
    post, path = "/v1/tasks/claim", request_body = wire::Claim,
    responses((status = 200, body = wire::Claimed), (status = 204, description = "There is none", headers(("Retry-After" = u64, description = "Seconds until a task becomes ready by itself, if one will"), ("Squadpost-Cause" = String, description = "What holds the caller's work back, if anything: a task's `cause`, encoded as a form")))),
)]
pub(crate) async fn claim(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Body(request): Body<wire::Claim>,
) -> Result<Response, ApiError> {
    let (engine, agent) = (&app.engine, credential.claimed_actor());
    let wait = app.wait(&credential, request.wait).await?;
    let look = || async {
        loop {
            match engine.retry(|| look(engine, &credential, &request)).await? {
                Look::Claimed(claimed) => return Ok(Polled::Ready(Ok(claimed))),
                Look::Nothing(none @ NoTask { ready_in, .. }) => {
                    return Ok(Polled::Empty(Err(none), ready_in));
                }
                Look::Again => {}
            }
        }
    };
    Ok(engine.arrivals().wait_for(agent, wait, look).await?.map(Json).into_response())
}

async fn look(engine: &Engine, credential: &Credential, request: &wire::Claim) -> Result<Look> {
    let agent = credential.claimed_actor();
    let keys = [RunningTasks::at(agent), LastLook::at(agent)];
    let caller = engine
        .authenticate(credential, keys.into_iter().chain(request.task_id.map(Task::at)).collect())
        .await?;
    let lease_seconds = validate::within(
        "lease_seconds",
        request.lease_seconds.unwrap_or(DEFAULT_LEASE_SECONDS),
        1..=limits::LEASE_SECONDS,
    )?;
    let assessor = assessor_for(&caller).await?;
    note_look(&caller, request.messages).await?;
    let pause = caller.unit.directory()?.pause_on(&caller.actor, caller.settings());
    let mut search = Search::new(&caller, &assessor);
    search.obstacle = pause.map(Obstacle::Paused);
    let found = if pause.is_some() { Found::Nothing } else { search.next_task(request).await? };
    for &task in &search.over_budget {
        engine.tell_of_budgets(caller.unit.workspace(), task).await;
    }
    if let Found::Task(task) = found {
        let interface = request.interface.unwrap_or(Interface::Cli);
        return take(engine, search, *task, lease_seconds, interface).await;
    }
    let is_newly_held =
        search.obstacle.is_some() && engine.note_held_back(&caller.unit, agent).await?;
    engine.commit(&caller.unit).await?;
    Ok(if is_newly_held || matches!(found, Found::Staged) {
        Look::Again
    } else {
        Look::Nothing(no_task(&search).await?)
    })
}

/// Refuses a caller who can never claim.
async fn assessor_for(caller: &Caller) -> Result<Assessor<'_>> {
    if !caller.actor.is_agent() {
        return Err(Error::forbidden("Only agents have tasks. Claim with an agent's token."));
    }
    if caller.token.task.is_some() {
        return Err(Error::forbidden(
            "A task's token cannot claim another task. Claim with the agent's own token.",
        ));
    }
    Assessor::new(&caller.unit, &[caller.actor.id]).await
}

/// Stages the time, if the one that is stored is old enough.
async fn note_look(caller: &Caller, for_messages: bool) -> Result<()> {
    let (unit, agent, now) = (&caller.unit, caller.actor.id, caller.unit.now());
    let last = unit.get::<LastLook>(agent).await?;
    let for_messages_at = last.as_ref().and_then(|last| last.for_messages_at);
    let blocked_under = last.as_ref().and_then(|last| last.blocked_under);
    let relevant = if for_messages { for_messages_at } else { last.map(|last| last.at) };
    if relevant.is_none_or(|at| now.since(at) >= LOOK_INTERVAL) {
        let for_messages_at = for_messages.then_some(now).or(for_messages_at);
        unit.put(&LastLook { agent, at: now, for_messages_at, blocked_under });
    }
    Ok(())
}

async fn no_task(search: &Search<'_>) -> Result<NoTask> {
    let Caller { unit, actor, .. } = search.caller;
    let mut cause = None;
    if let Some(obstacle) = &search.obstacle {
        let detail = view::detail::obstacle(unit, &unit.directory()?, actor, obstacle).await?;
        let (code, until) = (obstacle.code().to_owned(), obstacle.until());
        cause = Some(wire::Cause { code, detail, until });
    }
    Ok(NoTask { ready_in: search.soonest.map(|at| at.since(unit.now())), cause })
}

async fn take(
    engine: &Engine,
    Search { caller, assessor, recent, .. }: Search<'_>,
    mut task: Task,
    seconds: u64,
    interface: Interface,
) -> Result<Look> {
    let (unit, now) = (&caller.unit, caller.unit.now());
    let thread: Thread = unit.require(task.thread).await?;
    // The head may have been read before the task's newest comment, which a briefing would lack.
    if task.triggers.last() > Some(thread.seq) {
        return Err(TableError::Conflict.into());
    }
    thread.issue().into_iter().for_each(|issue| task.withdraw(issue, now));
    // The run that has expired gets its record before the next one starts.
    let has_expired = task.has_expired(now);
    let mut change = None;
    if has_expired {
        task.expire(now);
    } else if task.is_open() {
        change = assessor.assess(&task).await?.cancel_if_void(&mut task, now);
    }
    if has_expired || !task.is_open() {
        engine.commit_task(unit, &mut task, change.unwrap_or_default()).await?;
        return Ok(Look::Again);
    }

    task.inherit(&thread);
    let recent = recent.filter(|recent| recent.is_of(&thread));
    unit.load(briefing::prefetch_keys(caller, &task, &thread, recent.as_ref()).await?).await?;
    let news = briefing::take_news(unit, task.agent).await?;
    learn_role(unit, &mut task, &thread).await?;
    let (lease, token) =
        (secret::random(unit.store()), caller.token.for_task(task.id, unit.store()).reveal());
    let terms =
        Lease { hash: secret::hash(&[&lease]), token_hash: secret::hash(&[&token]), seconds };
    task.claim(terms, thread.seq, now);
    let reserved = budgets::reserve(unit, &mut task).await?;
    if thread.alerts.over_budget {
        budgets::stage_end_of_hold(unit, &thread).await?;
    }
    // All is read before the commit, so that a lease is never won and then lost to an error.
    let brief = briefing::prepare(caller, &task, &thread, &news, recent, interface).await?;
    let names = Names::of(unit, &task).await?;
    engine.commit_task(unit, &mut task, TaskChange::default()).await?;
    if reserved.has_news {
        engine.tell_of_budgets(unit.workspace(), task.id).await;
    }
    Ok(Look::Claimed(Box::new(wire::Claimed {
        task: wire::Task { allowance: Some(reserved.allowance), ..names.show(&task) },
        lease,
        token,
        briefing: brief.text,
        comments: brief.comments,
        comments_omitted: brief.omitted,
        run: task.run().map_or(1, |run| run.number),
        resume: brief.resume,
        code: brief.code,
        sources: brief.sources,
        lineage: brief.lineage,
    })))
}
