//! Reading tasks.

use axum::Json;
use squadpost_domain::{IssueRef, PartyKind, Task, TaskId, TaskState, Thread};
use squadpost_engine::names::{self, Place};
use squadpost_engine::tasks::open_tasks;
use squadpost_engine::{Error, Result, threads};
use squadpost_store::Record;
use squadpost_store::records::{
    TASK_SHARDS, TaskEntry, TaskList, shard_of, task_shard, tasks_in_shard, tasks_on,
};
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
    let (limit, after) =
        (paging::limit(query.limit)?, paging::decode::<TaskId>(query.cursor.as_deref())?);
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
            visible.extend(access::may_see(caller, &task).await?.then_some(task));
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
    let page = match (issue, agent, query.state) {
        (Some(issue), ..) if query.newest_first => {
            paging::search(unit, || tasks_on(issue).descending(), limit, after, select).await?
        }
        (None, ..) if query.newest_first => {
            let cause = "tasks are in order only within an issue; name one in `issue`";
            return Err(Error::invalid("newest_first", cause).into());
        }
        (Some(issue), _, Some(state)) => {
            indexed(TaskList::In(state, shard_of(issue)), after).await?
        }
        (None, Some(agent), Some(TaskState::Queued | TaskState::Running)) => {
            let mut ids = open_tasks(unit, agent).await?;
            ids.retain(|&id| after.is_none_or(|after| id > after));
            let searched_to = ids.get(paging::SEARCHED).map(|_| ids[paging::SEARCHED - 1]);
            ids.truncate(paging::SEARCHED);
            paging::page(select(unit.get_all(ids).await?).await?, limit, searched_to)
        }
        (_, Some(agent), None | Some(TaskState::Done)) => {
            indexed(TaskList::Of(agent), after).await?
        }
        (Some(issue), None, None) => {
            paging::search(unit, || tasks_on(issue), limit, after, select).await?
        }
        (None, _, Some(state)) => {
            across_shards(limit, after, |shard, after| indexed(TaskList::In(state, shard), after))
                .await?
        }
        (None, None, None) => {
            let all = |shard, after| {
                paging::search(unit, move || tasks_in_shard(shard), limit, after, select)
            };
            across_shards(limit, after, all).await?
        }
    };
    Ok(Json(page))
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
