//! Finding issues.

use std::collections::BTreeSet;

use axum::Json;
use futures_util::future::try_join_all;
use squadpost_domain::{Assignee, NameKey, PartyId, Progress, Task, TaskState, Thread, ThreadId};
use squadpost_engine::{Result, post, threads, view};
use squadpost_store::Unit;
use squadpost_store::records::{ListEntry, TASK_SHARDS, TaskList, ThreadList};
use squadpost_web::{Answer, Authenticated, Query, paging};
use squadpost_wire as wire;

/// List issues, newest first.
#[utoipa::path(get, path = "/v1/issues", params(wire::IssueQuery), responses((status = 200, body = wire::Page<wire::Issue>)))]
pub(crate) async fn list_issues(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::IssueQuery>,
) -> Answer<wire::Page<wire::Issue>> {
    let unit = &caller.unit;
    let assignee =
        post::assignee(unit, query.assignee.as_deref()).await?.as_ref().map(Assignee::from);
    let list = match (query.parent, query.progress, query.status, assignee.map(PartyId::from)) {
        (Some(parent), ..) => {
            ThreadList::SubIssuesOf(threads::issue_in(unit, "parent", parent).await?.id)
        }
        _ if query.budgeted => ThreadList::Budgeted,
        // Issues come to rest in these two, so any other list is likely to be shorter.
        (_, Some(progress), ..) if !matches!(progress, Progress::Finished | Progress::Idle) => {
            ThreadList::With(progress)
        }
        (_, _, Some(status), assignee) => ThreadList::In(status, assignee),
        (_, _, None, Some(assignee)) => ThreadList::AssignedTo(assignee),
        (_, Some(progress), None, None) => ThreadList::With(progress),
        (None, None, None, None) => ThreadList::Issues,
    };
    let words = NameKey::of(query.q.as_deref().unwrap_or_default());
    let has_words = |title: &str| {
        let title = NameKey::of(title);
        words.as_str().split_whitespace().all(|word| title.as_str().contains(word))
    };
    let matches = |thread: &Thread| {
        let Some(issue) = thread.issue() else { return false };
        query.status.is_none_or(|status| issue.status == status)
            && assignee.is_none_or(|assignee| issue.assignee == Some(assignee))
            && (!query.budgeted || (issue.budget.is_some() && !thread.is_closed()))
            && has_words(&issue.title)
    };
    let select = |mut entries: Vec<ListEntry>| async move {
        entries.retain(|entry| entry.title.as_deref().is_none_or(has_words));
        let mut found =
            unit.get_all::<Thread>(entries.iter().map(|entry| entry.id).collect()).await?;
        found.retain(matches);
        let mut shown = view::issues(unit, &found).await?;
        shown.retain(|issue| query.progress.is_none_or(|it| issue.progress == it.as_str()));
        Ok(shown.into_iter().map(|issue| (issue.id, issue)).collect())
    };
    let (limit, after) = (paging::limit(query.limit)?, paging::decode(query.cursor.as_deref())?);
    let listing =
        |after: Option<ThreadId>| list.entries().descending().after(after.map(|id| (list, id)));
    let mut page = if list == ThreadList::With(Progress::Working) {
        let mut ids = with_running_tasks(unit).await?;
        ids.retain(|&id| after.is_none_or(|after| id < after));
        let entries = ids.iter().rev().take(limit).map(|&id| ListEntry { list, id, title: None });
        let searched_to = ids.iter().rev().nth(limit - 1).copied().filter(|_| ids.len() > limit);
        paging::page(select(entries.collect()).await?, limit, searched_to)
    } else {
        paging::search_by(unit, listing, |entry| entry.id, limit, after, select).await?
    };
    if query.usage {
        view::add_usage(unit, &mut page.items).await?;
    }
    Ok(Json(page))
}

/// No head knows of a claim, so these are found from the tasks.
async fn with_running_tasks(unit: &Unit) -> Result<BTreeSet<ThreadId>> {
    let read =
        |shard| unit.list_up_to(TaskList::In(TaskState::Running, shard).entries(None), usize::MAX);
    let entries = try_join_all((0..TASK_SHARDS).map(read)).await?.concat();
    let tasks = unit.get_all::<Task>(entries.iter().map(|entry| entry.id).collect()).await?;
    let issues = tasks.iter().map(|task| task.thread).filter(|id| !id.is_conversation());
    Ok(unit.get_all(issues.collect()).await?.iter().flat_map(Thread::with_ancestors).collect())
}
