//! What the holder of a lease can do.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use squadpost_domain::budget::Spend;
use squadpost_domain::readiness::Park;
use squadpost_domain::run::{Closed, Facts, Run};
use squadpost_domain::{Limit, Task, TaskId, limits, text};
use squadpost_engine::tasks::{Assessor, TaskChange, stage_task};
use squadpost_engine::{Caller, Credential, Engine, Error, Refusal, Result, budgets, secret};
use squadpost_store::Record;
use squadpost_store::records::{CodeRecord, RunningTasks};
use squadpost_web::{Answer, App, Bearer, Body, Path};
use squadpost_wire as wire;

use crate::show::Names;
use crate::{access, code, runs};

/// No provider's limit lasts longer than a month.
const LONGEST_PARK: Duration = Duration::from_hours(32 * 24);

/// What the holder of a lease asks for.
struct Step {
    report: wire::Report,
    /// How to close the run. `None` extends it.
    close: Option<Closed>,
}

impl Step {
    /// The failure that a completion is taken for.
    fn refused(&self, error: String) -> Self {
        let last_words = self.report.result.clone();
        let report = wire::Report { result: Some(error), last_words, ..self.report.clone() };
        Self { report, close: Some(Closed::Failed) }
    }

    fn facts(&self) -> Facts {
        let wire::Report { usage, session, code, .. } = &self.report;
        Facts { usage: usage.unwrap_or_default(), session: session.clone(), code: code.clone() }
    }

    fn result(&self) -> Option<&str> {
        self.report.result.as_deref().filter(|result| !result.trim().is_empty())
    }

    /// A result that is too long is refused. Other last words keep their end.
    fn last_words(&self) -> Option<&str> {
        let words = self.report.last_words.as_deref().map(|it| text::tail(it, limits::BODY_BYTES));
        let words = words.filter(|words| !words.trim().is_empty());
        if self.close == Some(Closed::Completed) { self.result() } else { words }
    }
}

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
    Body(wire::Completion { lease, result, usage, session, code, change }): Body<wire::Completion>,
) -> Answer<wire::Task> {
    let report =
        wire::Report { lease, result, usage, session, code, change, ..wire::Report::default() };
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
    let (unit, now, report) = (&caller.unit, caller.unit.now(), &step.report);
    let mut task = own_task(&caller, id).await?;
    let parks = report.until.is_some() || report.limit.is_some();
    let for_hand_back = [
        ("until", report.until.is_some()),
        ("limit", report.limit.is_some()),
        ("trouble", report.trouble),
    ];
    if let Some((field, _)) = for_hand_back.into_iter().find(|&(_, is_given)| is_given)
        && step.close != Some(Closed::HandedBack)
    {
        return Err(Error::invalid(field, "it goes with `hand-back` only"));
    }
    runs::check(&step.facts())?;
    let change = report.change.clone().unwrap_or_default();
    code::check(&task, &change)?;
    let of_code = change.code.as_ref().map(|_| CodeRecord::at(task.thread));
    let park = Park::at(caller.actor.account_key());
    unit.load(Names::prefetch_keys(&task).chain(step.close.map(|_| park)).chain(of_code).collect())
        .await?;
    let names = Names::of(unit, &task).await?;

    let closed = task
        .run
        .as_ref()
        .filter(|run| secret::matches(&report.lease, &run.lease_hash))
        .map(|run| run.closed);
    let was_napping = task.is_napping();
    match closed {
        Some(None) => {}
        Some(_) if was_napping => {
            // `pause --now` has passed it over, since it was not running then.
            if step.close.is_none()
                && Assessor::new(unit, &[task.agent]).await?.is_paused(task.agent)
            {
                task.stop(now);
                engine.commit_task(unit, &mut task, TaskChange::default()).await?;
                return Err(lease_lost(&task));
            }
        }
        // Finishing twice is harmless.
        Some(how)
            if step.close.is_some() && (how == step.close || how == Some(Closed::Completed)) =>
        {
            return Ok(names.show(&task));
        }
        Some(Some(Closed::Failed))
            if step.close == Some(Closed::Completed) && change.has_conflicts() =>
        {
            return Ok(names.show(&task));
        }
        _ => return Err(keep_late_report(engine, &caller, &task, step).await?),
    }
    let mut refused = None;
    if step.close == Some(Closed::Completed) {
        let objection = code::objection(unit, &task, &change, step.result()).await?;
        refused = objection.map(|error| step.refused(error));
    }
    let step = refused.as_ref().unwrap_or(step);
    code::stage(unit, task.thread, &change).await?;
    task.heartbeat(now);
    let run = task.run.as_mut().expect("its lease has matched");
    run.facts.update(step.facts());
    let run = run.clone();
    runs::note_where_it_left_off(unit, &task, &run).await?;

    let reserved = match step.close {
        None => budgets::reserve(unit, &mut task).await?,
        Some(_) => budgets::Reserved::default(),
    };
    match step.close {
        None if was_napping => stage_task(unit, &mut task, None).await?,
        None => unit.put(&task),
        Some(Closed::Completed) => {
            task.complete(now);
            // The provider serves it again, so its next limit is news.
            let park = unit.get::<Park>(caller.actor.account_key()).await?;
            park.filter(|park| park.until <= now)
                .into_iter()
                .for_each(|it| unit.delete::<Park>(it.key));
        }
        Some(Closed::Failed) => task.fail(step.result(), now),
        Some(Closed::HandedBack | Closed::Lost) => task.hand_back(step.result(), now),
    }
    let last_words = step.last_words();
    if step.close.is_none() {
        engine.commit(unit).await?;
    } else if parks {
        let limit = (
            report.limit.unwrap_or(Limit::Provider),
            report.until.map(|it| it.min(now + LONGEST_PARK)),
        );
        engine.park(caller.identity(), &mut task, limit, last_words).await?;
    } else if report.trouble && task.count_trouble() {
        engine.tell_of_trouble(caller.identity(), &mut task, last_words).await?;
    } else {
        let postscript = change.note.as_deref();
        let change = TaskChange { last_words, postscript, ..TaskChange::default() };
        engine.commit_task(unit, &mut task, change).await?;
    }
    if reserved.has_news || (step.close.is_some() && budgets::need_warning(unit, &task).await) {
        engine.tell_of_budgets(unit.workspace(), id).await;
    }
    Ok(wire::Task {
        allowance: step.close.is_none().then_some(reserved.allowance),
        ..names.show(&task)
    })
}

/// A run whose lease was taken from it changes nothing any more, but what it says is kept with its
/// record. Returns the refusal.
async fn keep_late_report(
    engine: &Engine,
    caller: &Caller,
    task: &Task,
    step: &Step,
) -> Result<Error> {
    let unit = &caller.unit;
    let words = step.last_words().map(|words| text::tail(words, limits::BODY_BYTES).to_owned());
    if (words.is_some() || step.facts() != Facts::default() || step.report.change.is_some())
        && let Some(mut record) = runs::record_of_lease(unit, task, &step.report.lease).await?
        && record.closed == Closed::Lost
    {
        // If it has been claimed since it was read, the reservation is that run's.
        unit.check::<Task>(task.id);
        let charged = Spend::of_run(None, record.facts.usage);
        record.facts.update(step.facts());
        let as_it_ran =
            Task { chain: record.chain, leads: None, squad: record.squad, ..task.clone() };
        budgets::charge(unit, &as_it_ran, charged, Spend::of_run(None, record.facts.usage)).await?;
        record.last_words = words.or(record.last_words);
        unit.put(&record);
        if let Some(change) = &step.report.change {
            code::stage(unit, task.thread, change).await?;
        }
        if let Some(run) = task.run.as_ref().filter(|run| run.number == record.number) {
            let run = Run { facts: record.facts, ..run.clone() };
            runs::note_where_it_left_off(unit, task, &run).await?;
        }
        engine.commit(unit).await?;
    }
    Ok(lease_lost(task))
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
        task.state
    );
    Refusal::Conflict.error("lease_lost", detail)
}
