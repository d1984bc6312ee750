//! Reading tasks.

use std::collections::BTreeMap;

use axum::Json;
use squadpost_domain::{ActorId, IssueRef, PartyKind, Task, TaskId, TaskState, Thread};
use squadpost_engine::names::{self, Place};
use squadpost_engine::{Error, Result, budgets, threads};
use squadpost_store::records::{
    QueuePlace, RunningTasks, TASK_SHARDS, TaskEntry, TaskList, shard_of, task_shard,
    tasks_in_shard, tasks_on,
};
use squadpost_store::{Record, Unit};
use squadpost_web::{Answer, Authenticated, Path, Query, paging};
use squadpost_wire as wire;

use crate::{access, show};

/// One task.
#[utoipa::path(get, path = "/v1/tasks/{id}", params(("id" = TaskId, Path)), responses((status = 200, body = wire::Task)))]
pub(crate) async fn get_task(
    Authenticated(caller): Authenticated,
    Path(id): Path<TaskId>,
) -> Answer<wire::Task> {
    let task = access::readable_task(&caller, id).await?;
    Ok(Json(show::with_causes(&caller.unit, &[task]).await?.remove(0)))
}

/// Tasks, issue by issue, and oldest first within each.
#[utoipa::path(get, path = "/v1/tasks", params(wire::TaskQuery), responses((status = 200, body = wire::Page<wire::Task>)))]
pub(crate) async fn list_tasks(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::TaskQuery>,
) -> Answer<wire::Page<wire::Task>> {
    let (caller, unit) = (&caller, &caller.unit);
    let limit = paging::limit(query.limit)?;
    let agent = match &query.agent {
        Some(text) => {
            Some(names::actor(unit, text, &[PartyKind::Agent], Place::Field("agent")).await?.id)
        }
        None => None,
    };
    let issue = match query.issue {
        Some(IssueRef::Id(id)) => Some(id),
        Some(number) => Some(threads::issue_in(unit, "issue", number).await?.id),
        None => None,
    };
    let held_by = match &query.budget {
        Some(name) => Some(budgets::hold_named(unit, name).await?.0.scope),
        None => None,
    };
    let matches = |task: &Task| {
        issue.is_none_or(|issue| task.thread == issue)
            && agent.is_none_or(|agent| task.agent == agent)
            && query.state.is_none_or(|state| task.state() == state)
            && (query.messages || !task.thread.is_conversation())
    };
    let select = |mut tasks: Vec<Task>| async move {
        tasks.retain(matches);
        unit.load(tasks.iter().map(|task| Thread::at(task.thread)).collect()).await?;
        let mut visible = Vec::new();
        for task in tasks {
            let is_held = match held_by {
                Some(scope) => budgets::covers(unit, scope, &task).await?,
                None => true,
            };
            visible.extend((is_held && access::may_see(caller, &task).await?).then_some(task));
        }
        let shown = show::with_causes(unit, &visible).await?;
        Ok::<_, Error>(shown.into_iter().map(|task| (task.id, task)).collect::<Vec<_>>())
    };
    let select = &select;
    let indexed = |list: TaskList, after| {
        let listing =
            move |after: Option<TaskId>| list.entries(issue).after(after.map(|id| (list, id)));
        let load = move |entries: Vec<TaskEntry>| async move {
            select(unit.get_all(entries.iter().map(|entry| entry.id).collect()).await?).await
        };
        paging::search_by(unit, listing, |entry| entry.id, limit, after, load)
    };
    let cursor = query.cursor.as_deref();
    let is_queue =
        (issue, query.state, query.newest_first) == (None, Some(TaskState::Queued), false);
    if is_queue || held_by.is_some() {
        return Ok(Json(queued(unit, agent, limit, cursor, select).await?));
    }
    let after = paging::decode::<TaskId>(cursor)?;
    let page = match (issue, agent, query.state) {
        (Some(issue), ..) if query.newest_first => {
            paging::search(unit, || tasks_on(issue).descending(), limit, after, select).await?
        }
        (None, ..) if query.newest_first => {
            let cause = "tasks are in order only within an issue; name one in `issue`";
            return Err(Error::invalid("newest_first", cause).into());
        }
        (Some(issue), _, Some(state)) if TaskList::has(state) => {
            indexed(TaskList::In(state, shard_of(issue)), after).await?
        }
        (None, Some(agent), Some(TaskState::Running)) => {
            let running = RunningTasks::of(unit, agent).await?.tasks;
            let mut ids = Vec::from_iter(running.iter().map(|entry| entry.task));
            ids.sort();
            ids.retain(|&id| after.is_none_or(|after| id > after));
            paging::page(select(unit.get_all(ids).await?).await?, limit, None)
        }
        (_, Some(agent), None | Some(TaskState::Done)) => {
            indexed(TaskList::Of(agent), after).await?
        }
        (Some(issue), ..) => paging::search(unit, || tasks_on(issue), limit, after, select).await?,
        (None, _, Some(state)) if TaskList::has(state) => {
            across_shards(limit, after, |shard, after| indexed(TaskList::In(state, shard), after))
                .await?
        }
        (None, ..) => {
            let all = |shard, after| {
                paging::search(unit, move || tasks_in_shard(shard), limit, after, select)
            };
            across_shards(limit, after, all).await?
        }
    };
    Ok(Json(page))
}

/// Agent by agent, in the order in which each would get them.
async fn queued<F: Future<Output = Result<Vec<(TaskId, wire::Task)>>>>(
    unit: &Unit,
    agent: Option<ActorId>,
    limit: usize,
    cursor: Option<&str>,
    select: impl Fn(Vec<Task>) -> F,
) -> Result<wire::Page<wire::Task>> {
    let mut after: Option<<QueuePlace as Record>::Id> = paging::decode(cursor)?;
    let first = agent.or(after.map(|(agent, ..)| agent)).map_or(0, QueuePlace::shard_of);
    let mut shards = first..agent.map_or(TASK_SHARDS, |_| first + 1);
    let (mut found, mut searched) = (Vec::new(), 0);
    while !shards.is_empty()
        && found.len() <= limit
        && (searched < paging::SEARCHED || after.is_none())
    {
        let listing = agent.map_or_else(|| QueuePlace::in_shard(shards.start), QueuePlace::of);
        let (places, more) = unit.list(listing.after(after), limit + 1).await?;
        let tasks = unit.get_all(places.iter().map(|place| place.0.task).collect()).await?;
        let mut shown = BTreeMap::from_iter(select(tasks).await?);
        found.extend(places.iter().filter_map(|it| Some((it.id(), shown.remove(&it.0.task)?))));
        searched += places.len();
        after = places.last().map(QueuePlace::id).filter(|_| more);
        shards.start += u8::from(!more);
    }
    Ok(paging::page(found, limit, after))
}

/// Searches one shard after the other, until one of them has more than the page takes.
async fn across_shards<F: Future<Output = Result<wire::Page<wire::Task>>>>(
    limit: usize,
    after: Option<TaskId>,
    search: impl Fn(u8, Option<TaskId>) -> F,
) -> Result<wire::Page<wire::Task>> {
    let (mut found, mut searched_to) = (Vec::new(), None);
    for shard in after.map_or(0, task_shard)..TASK_SHARDS {
        let after = after.filter(|&after| task_shard(after) == shard);
        let part = search(shard, after).await?;
        found.extend(part.items.into_iter().map(|task| (task.id, task)));
        searched_to = paging::decode(part.next.as_deref())?;
        if searched_to.is_some() || found.len() > limit {
            break;
        }
    }
    Ok(paging::page(found, limit, searched_to))
}
