//! What the holder of a lease can do.

mod late;
mod step;

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use squadpost_domain::budget::Budget;
use squadpost_domain::readiness::{Park, STOPPED_BY_PAUSE};
use squadpost_domain::run::Closed;
use squadpost_domain::{Limit, Task, TaskId};
use squadpost_engine::tasks::{self, Assessor, TaskChange, stage_task};
use squadpost_engine::{Caller, Credential, Engine, Error, Refusal, Result, budgets, secret};
use squadpost_store::records::{CodeRecord, LeftOff, RunningTasks};
use squadpost_store::{Address, Record, Unit};
use squadpost_web::{Answer, App, Bearer, Body, Path};
use squadpost_wire as wire;

use self::step::Step;
use crate::show::Names;
use crate::{access, code, runs};

/// No provider's limit lasts longer than a month.
const LONGEST_PARK: Duration = Duration::from_hours(32 * 24);

/// Extend the lease by its length, also after it has run out if nobody has taken the task.
#[utoipa::path(post, path = "/v1/tasks/{id}/heartbeat", params(("id" = TaskId, Path)), request_body = wire::Report, responses((status = 200, body = wire::Task)))]
pub(crate) async fn heartbeat(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
    Body(report): Body<wire::Report>,
) -> Answer<wire::Task> {
    answer(&app.engine, &credential, id, &Step { report, close: None }).await
}

/// Finish the task. A `result` becomes a comment.
#[utoipa::path(post, path = "/v1/tasks/{id}/complete", params(("id" = TaskId, Path)), request_body = wire::Completion, responses((status = 200, body = wire::Task)))]
pub(crate) async fn complete(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
    Body(wire::Completion { lease, result, runtime, usage, session, code, change }): Body<
        wire::Completion,
    >,
) -> Answer<wire::Task> {
    let report = wire::Report {
        lease,
        result,
        runtime,
        usage,
        session,
        code,
        change,
        ..wire::Report::default()
    };
    answer(&app.engine, &credential, id, &Step { report, close: Some(Closed::Completed) }).await
}

/// End this attempt as failed. `result` is the error.
#[utoipa::path(post, path = "/v1/tasks/{id}/fail", params(("id" = TaskId, Path)), request_body = wire::Report, responses((status = 200, body = wire::Task)))]
pub(crate) async fn fail(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
    Body(report): Body<wire::Report>,
) -> Answer<wire::Task> {
    answer(&app.engine, &credential, id, &Step { report, close: Some(Closed::Failed) }).await
}

/// Put the task back without using an attempt. `until` or `limit` also keeps work from its agent.
#[utoipa::path(post, path = "/v1/tasks/{id}/hand-back", params(("id" = TaskId, Path)), request_body = wire::Report, responses((status = 200, body = wire::Task)))]
pub(crate) async fn hand_back(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
    Body(report): Body<wire::Report>,
) -> Answer<wire::Task> {
    answer(&app.engine, &credential, id, &Step { report, close: Some(Closed::HandedBack) }).await
}

async fn answer(
    engine: &Engine,
    credential: &Credential,
    id: TaskId,
    step: &Step,
) -> Answer<wire::Task> {
    Ok(Json(engine.retry(|| act(engine, credential, id, step)).await?))
}

async fn act(
    engine: &Engine,
    credential: &Credential,
    id: TaskId,
    step: &Step,
) -> Result<wire::Task> {
    let keys = vec![Task::at(id), RunningTasks::at(credential.claimed_actor())];
    let caller = engine.authenticate(credential, keys).await?;
    let unit = &caller.unit;
    let mut task = own_task(&caller, id).await?;
    step.check(&task)?;
    unit.load(prefetch_keys(&caller, &task, step)).await?;
    let names = Names::of(unit, &task).await?;

    let run = task.run().filter(|run| secret::matches(&step.report.lease, &run.lease_hash));
    match run.map(|run| run.closed) {
        Some(None) => {}
        Some(Some(_)) if task.is_napping() => {}
        Some(Some(how)) if step.repeats(how, run.is_some_and(|run| run.gave_up.is_some())) => {
            return Ok(names.show(&task));
        }
        _ => {
            late::keep(engine, unit, &task, step).await?;
            return Err(lease_lost(&task));
        }
    }
    if step.close.is_none() {
        let allowance = Some(extend(engine, unit, &mut task, step).await?);
        return Ok(wire::Task { allowance, ..names.show(&task) });
    }
    close(engine, &caller, &mut task, step).await?;
    if budgets::need_warning(unit, &task).await {
        engine.tell_of_budgets(unit.workspace(), id).await;
    }
    Ok(names.show(&task))
}

fn prefetch_keys(caller: &Caller, task: &Task, step: &Step) -> Vec<Address> {
    let wire::Report { change, session, code, .. } = &step.report;
    let mut keys = Vec::from_iter(Names::prefetch_keys(task));
    let is_about_code = change.is_some() || step.close == Some(Closed::Completed);
    keys.extend(is_about_code.then(|| CodeRecord::at(task.thread)));
    keys.extend(
        (session.is_some() || code.is_some()).then(|| LeftOff::at((task.thread, task.agent))),
    );
    keys.extend(budgets::account_keys(&caller.unit, caller.settings(), &caller.actor, task));
    if step.close.is_some() {
        keys.push(Park::at(caller.actor.account_key()));
        keys.extend(tasks::ending_keys(&caller.unit, &caller.workspace, task, step.result()));
    }
    keys
}

/// Stages what the run says of itself, and has a lease go on that had run out.
async fn take_report(unit: &Unit, task: &mut Task, step: &Step) -> Result<()> {
    if let Some(change) = &step.report.change {
        code::stage(unit, task, change).await?;
    }
    task.heartbeat(unit.now());
    let run = task.run_mut().expect("its lease has matched");
    run.facts.update(step.facts());
    let run = run.clone();
    runs::note_where_it_left_off(unit, task, &run).await
}

/// Returns the run's next allowance.
async fn extend(engine: &Engine, unit: &Unit, task: &mut Task, step: &Step) -> Result<Budget> {
    let was_napping = task.is_napping();
    // `pause --now` has passed it over, since it was not running then.
    if was_napping && Assessor::new(unit, &[task.agent]).await?.is_paused(task.agent) {
        task.stop(STOPPED_BY_PAUSE, unit.now());
        engine.commit_task(unit, task, TaskChange::default()).await?;
        return Err(lease_lost(task));
    }
    take_report(unit, task, step).await?;
    let reserved = budgets::reserve(unit, task).await?;
    if was_napping {
        stage_task(unit, task, None).await?;
    } else {
        unit.put(task);
    }
    engine.commit(unit).await?;
    if reserved.has_news {
        engine.tell_of_budgets(unit.workspace(), task.id).await;
    }
    Ok(reserved.allowance)
}

async fn close(engine: &Engine, caller: &Caller, task: &mut Task, step: &Step) -> Result<()> {
    let (unit, now) = (&caller.unit, caller.unit.now());
    let change = step.report.change.clone().unwrap_or_default();
    take_report(unit, task, step).await?;
    if let Some(why) = task.run().and_then(|run| run.gave_up.clone()) {
        code::give_up(unit, task).await?;
        task.give_up(&why, now);
        let change = TaskChange { last_words: step.last_words(), ..TaskChange::default() };
        return engine.commit_task(unit, task, change).await;
    }
    let mut refused = None;
    if step.close == Some(Closed::Completed) {
        let objection = code::objection(unit, task, &change, step.result()).await?;
        refused = objection.map(|error| step.refused(error));
    }
    let step = refused.as_ref().unwrap_or(step);
    let mut bearing = code::Bearing::default();
    match step.close {
        Some(Closed::Completed) => {
            bearing = code::complete(unit, task, step.report.change.as_ref()).await?;
            task.complete(now);
            // The provider serves it again, so its next limit is news.
            let park = unit.get::<Park>(caller.actor.account_key()).await?;
            park.filter(|park| park.until <= now)
                .into_iter()
                .for_each(|it| unit.delete::<Park>(it.key));
        }
        Some(Closed::Failed) => task.fail(step.result(), now),
        _ => task.hand_back(step.result(), now),
    }
    let (wire::Report { until, limit, trouble, .. }, last_words) =
        (&step.report, step.last_words());
    if until.is_some() || limit.is_some() {
        let limit = (limit.unwrap_or(Limit::Provider), until.map(|it| it.min(now + LONGEST_PARK)));
        engine.park(caller.identity(), task, limit, last_words).await
    } else if *trouble && task.count_trouble() {
        engine.tell_of_trouble(caller.identity(), task, last_words).await
    } else {
        let change = TaskChange {
            last_words,
            postscript: change.note.as_deref(),
            evidence: bearing.evidence.as_deref(),
            is_in_vain: bearing.is_in_vain,
            commit: bearing.commit.as_deref(),
            ..TaskChange::default()
        };
        engine.commit_task(unit, task, change).await
    }
}

/// A task that the caller may work on.
pub(crate) async fn own_task(caller: &Caller, id: TaskId) -> Result<Task> {
    let task = access::readable_task(caller, id).await?;
    if task.agent != caller.actor.id || caller.token.task.is_some_and(|bound| bound != id) {
        return Err(Error::forbidden(
            "That task is not yours. Only its agent can work on it; a human or its delegator can cancel it.",
        ));
    }
    Ok(task)
}

pub(crate) fn lease_lost(task: &Task) -> Error {
    let detail = format!(
        "That lease has ended: the task was cancelled, or claimed again after the lease ran out. The task is {}. Stop working on it.",
        task.state()
    );
    Refusal::Conflict.error("lease_lost", detail)
}
