//! Cancelling a task, giving one up, stopping one, and trying one again.

use axum::Json;
use axum::extract::State;
use squadpost_domain::readiness::STOPPED_BY_PAUSE;
use squadpost_domain::{ActorId, Task, TaskId, TaskReason, TaskState, Thread};
use squadpost_engine::tasks::{Assessor, TaskChange, stage_task};
use squadpost_engine::{Caller, Engine, LoadedContext, Refusal, Result, names, validate};
use squadpost_store::Record;
use squadpost_store::records::{NameEntry, Queued, RunningTasks};
use squadpost_web::{Admin, Answer, App, Bearer, Body, Path};
use squadpost_wire as wire;

use crate::show::Names;
use crate::{access, lease};

const REASON_CHARS: usize = 2000;

/// Say that a running task cannot be done. It fails when its run ends, with no further attempt.
#[utoipa::path(post, path = "/v1/tasks/{id}/give-up", params(("id" = TaskId, Path)), request_body = wire::GiveUp, responses((status = 200, body = wire::Task)))]
pub(crate) async fn give_up(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
    Body(wire::GiveUp { reason }): Body<wire::GiveUp>,
) -> Answer<wire::Task> {
    let attempt = || async {
        let caller = engine.authenticate(&credential, vec![Task::at(id)]).await?;
        let mut task = lease::own_task(&caller, id).await?;
        validate::not_blank("reason", &reason)?;
        let reason = validate::text("reason", reason.trim(), REASON_CHARS)?;
        let shown = Names::of(&caller.unit, &task).await?.show(&task);
        let Some(run) = task.run_mut().filter(|run| run.closed.is_none()) else {
            let detail = "The task has no run under way. Claim it first, or cancel it.";
            return Err(Refusal::Conflict.error("lease_lost", detail));
        };
        run.gave_up = Some(reason);
        caller.unit.put(&task);
        engine.commit(&caller.unit).await.map(|()| shown)
    };
    Ok(Json(engine.retry(attempt).await?))
}

/// Cancel a task. For its agent, those who delegated it, and humans.
#[utoipa::path(post, path = "/v1/tasks/{id}/cancel", params(("id" = TaskId, Path)), responses((status = 200, body = wire::Task)))]
pub(crate) async fn cancel(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
) -> Answer<wire::Task> {
    let attempt = || async {
        let caller = engine.authenticate(&credential, vec![Task::at(id)]).await?;
        let (unit, by) = (&caller.unit, caller.actor.id);
        let mut task = access::readable_task(&caller, id).await?;
        if task.agent != by && !task.delegators.contains(&by) {
            caller.require_human(
                "cancel a task that is neither their own nor one that they delegated",
            )?;
        }
        if task.is_open() {
            task.cancel(TaskReason::Cancelled, unit.now());
            let change = TaskChange { cancelled_by: Some(by), ..TaskChange::default() };
            engine.commit_task(unit, &mut task, change).await?;
        }
        Ok(Names::of(unit, &task).await?.show(&task))
    };
    Ok(Json(engine.retry(attempt).await?))
}

/// Give the work of a failed or cancelled task new attempts. For humans. If the agent has a task
/// queued in the thread, that takes the work on, and is the answer.
#[utoipa::path(post, path = "/v1/tasks/{id}/retry", params(("id" = TaskId, Path)), responses((status = 200, body = wire::Task)))]
pub(crate) async fn retry(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Path(id): Path<TaskId>,
) -> Answer<wire::Task> {
    let attempt = || async {
        renew(&engine, &engine.authenticate(&credential, vec![Task::at(id)]).await?, id).await
    };
    Ok(Json(engine.retry(attempt).await?))
}

async fn renew(engine: &Engine, caller: &Caller, id: TaskId) -> Result<wire::Task> {
    caller.require_human("retry a task")?;
    let unit = &caller.unit;
    let task = access::readable_task(caller, id).await?;
    let names = Names::of(unit, &task).await?;
    // Asking twice is harmless.
    if task.is_open() {
        return Ok(names.show(&task));
    }
    let thread: Thread = unit.require(task.thread).await?;
    let hindrance = if task.state() == TaskState::Done {
        Some("The task is done. To have more done, comment on its issue.")
    } else if thread.is_closed() {
        Some("Its issue is closed. Reopen that first.")
    } else if unit.directory()?.actor(task.agent).is_none_or(|agent| agent.archived) {
        Some("Its agent is archived. Restore that first, or assign the work to another.")
    } else {
        None
    };
    if let Some(detail) = hindrance {
        return Err(Refusal::Conflict.error("not_retryable", detail));
    }

    let delegators = task.delegators.iter().map(|&id| id.into()).collect();
    let mut loaded = LoadedContext::of(caller.identity(), Some(&thread), delegators).await?;
    unit.load(vec![Queued::at((task.agent, task.thread)), RunningTasks::at(task.agent)]).await?;
    let place = unit.get::<Queued>((task.agent, task.thread)).await?;
    let queued = unit.get_all::<Task>(Vec::from_iter(place.map(|it| it.task))).await?.pop();
    if queued.as_ref().is_some_and(Task::is_napping) {
        let detail = "Its agent has an unfinished task there. Retry once that has ended.";
        return Err(Refusal::Conflict.error("not_retryable", detail));
    }
    let mut plan = loaded
        .plan(&thread, |plan, context| plan.retry(context, task.clone(), queued.clone()))
        .await?;
    let mut task = plan.task.take().expect("a retry renews its task");
    stage_task(unit, &mut task, None).await?;
    let shown = Names::of(unit, &task).await?.show(&task);
    engine.commit_plan(unit, &plan).await?;
    Ok(shown)
}

/// Stop the running tasks of the agents that are paused, at no cost in attempts.
#[utoipa::path(post, path = "/v1/tasks/stop", request_body = wire::Stop, responses((status = 200, body = wire::Stopped)))]
pub(crate) async fn stop(
    State(App { engine, .. }): State<App>,
    Admin(admin): Admin,
    Body(request): Body<wire::Stop>,
) -> Answer<wire::Stopped> {
    let unit = &admin.unit;
    let agents = match names::actors_of(unit, "party", request.party.as_deref()).await? {
        Some(agents) => agents,
        None => unit
            .list_up_to(NameEntry::all(), usize::MAX)
            .await?
            .iter()
            .map(|it| ActorId(it.party.0))
            .collect(),
    };
    let mut running = unit.get_all::<RunningTasks>(agents).await?;
    running.retain(|it| !it.tasks.is_empty());
    let assessor = Assessor::new(unit, &Vec::from_iter(running.iter().map(|it| it.agent))).await?;
    let mut stopped = 0;
    for entry in running.iter().filter(|it| assessor.is_paused(it.agent)).flat_map(|it| &it.tasks) {
        let attempt = || async {
            let unit = unit.afresh();
            let mut task: Task = unit.require(entry.task).await?;
            if task.open_run().is_none() {
                return Ok(0);
            }
            task.stop(STOPPED_BY_PAUSE, unit.now());
            engine.commit_task(&unit, &mut task, TaskChange::default()).await.map(|()| 1)
        };
        stopped += engine.retry(attempt).await?;
    }
    Ok(Json(wire::Stopped { stopped }))
}
