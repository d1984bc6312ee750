//! Where the workspace's work stands. Each part reads the start of an index, and so no more as
//! history grows.

mod finished;

use std::time::Duration;

use axum::Json;
use futures_util::future::try_join_all;
use squadpost_domain::budget::{Day, Spend};
use squadpost_domain::{
    AttentionKind, Progress, Reason, Task, TaskId, TaskState, Thread, Timestamp,
};
use squadpost_engine::view::attention;
use squadpost_engine::{Caller, Error, Result, budgets, view};
use squadpost_store::records::{HeldWakes, QueuePlace, TASK_SHARDS, TaskList, ThreadList};
use squadpost_store::{Record, Unit};
use squadpost_web::{Answer, Authenticated, Query};
use squadpost_wire::{self as wire, Candidate, Section};

use crate::{access, landing, show};

const SECTION_ITEMS: usize = 20;
/// How many entries of an index are looked through to fill a section.
const SEARCHED: usize = 200;
const DEFAULT_SPAN: Duration = Duration::from_hours(24);

/// What waits for the caller, a human, and what has failed, finished, is running and was spent.
#[utoipa::path(get, path = "/v1/status", params(wire::OverviewQuery), responses((status = 200, body = wire::Overview)))]
pub(crate) async fn status(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::OverviewQuery>,
) -> Answer<wire::Overview> {
    caller.require_human("read the status")?;
    let unit = &caller.unit;
    let since = query
        .since
        .unwrap_or(Timestamp::default() + unit.now().since(Timestamp::default() + DEFAULT_SPAN));
    let usage_since = since.start_of_hour();
    let ((needs_you, failed), mut finished, candidates, (running, waiting), paused_wakes, spent) =
        tokio::try_join!(
            left_to_humans(&caller),
            finished::since(unit, since),
            landing::candidates(unit),
            open_tasks(&caller),
            paused_wakes(unit),
            spent_since(unit, usage_since),
        )?;
    for item in &mut finished.items {
        item.group = finished::group(item, &candidates);
    }
    let (ready, needs_a_look) = tokio::try_join!(
        group(unit, &candidates, Candidate::READY),
        group(unit, &candidates, Candidate::NEEDS_A_LOOK),
    )?;
    Ok(Json(wire::Overview {
        since,
        needs_you,
        failed,
        ready,
        needs_a_look,
        finished,
        running,
        waiting,
        paused_wakes,
        usage: spent.into(),
        usage_since,
    }))
}

/// `more` says that the search for `items` was cut short.
fn section<T>(mut items: Vec<T>, more: bool) -> Section<T> {
    let more = more || items.len() > SECTION_ITEMS;
    items.truncate(SECTION_ITEMS);
    Section { items, more }
}

async fn group(unit: &Unit, all: &[Candidate], name: &str) -> Result<Section<Candidate>> {
    let members = all.iter().filter(|candidate| candidate.group.as_deref() == Some(name));
    let mut group = section(members.cloned().collect(), false);
    let mut issues = Vec::from_iter(group.items.iter().map(|it| it.issue.clone()));
    tokio::try_join!(
        landing::add_answers(unit, &mut group.items),
        view::add_usage(unit, &mut issues)
    )?;
    group.items.iter_mut().zip(issues).for_each(|(candidate, issue)| candidate.issue = issue);
    Ok(group)
}

async fn tasks_section(unit: &Unit, tasks: Vec<Task>, more: bool) -> Result<Section<wire::Task>> {
    let Section { items, more } = section(tasks, more);
    Ok(Section { items: show::with_causes(unit, &items).await?, more })
}

/// The newest of a list, and whether it has more.
async fn threads(unit: &Unit, list: ThreadList, most: usize) -> Result<(Vec<Thread>, bool)> {
    let entries = unit.list_up_to(list.entries().descending(), most + 1).await?;
    let ids = entries.iter().take(most).map(|entry| entry.id);
    Ok((unit.get_all(ids.collect()).await?, entries.len() > most))
}

/// What needs the caller, and what has failed. A failure of which only an agent was told counts
/// once its issue has come to rest with it.
async fn left_to_humans(
    caller: &Caller,
) -> Result<(Section<wire::Attention>, Section<wire::Task>)> {
    let unit = &caller.unit;
    let (mut items, (listed, more_listed), (at_rest, more_at_rest)) = tokio::try_join!(
        attention::in_workspace(caller),
        threads(unit, ThreadList::NeedingAttention, SEARCHED),
        threads(unit, ThreadList::With(Progress::Failed), 2 * SECTION_ITEMS),
    )?;
    items.extend(
        try_join_all(listed.iter().map(|it| attention::in_thread(caller, it))).await?.concat(),
    );

    items.retain(|item| item.kind != AttentionKind::Clash.as_str());
    let told = items.extract_if(.., |item| item.kind == AttentionKind::Failed.as_str());
    let told: Vec<TaskId> = told.filter_map(|item| item.task_id).collect();
    let mut ids = told.clone();
    // To retry the task of which the caller was told is the one way to go on there.
    let is_told = |it: &Thread| it.ledger.failures().iter().any(|it| told.contains(&it.task));
    ids.extend(
        at_rest
            .iter()
            .filter(|it| !it.is_closed() && !is_told(it))
            .flat_map(|it| it.ledger.failures())
            .map(|it| it.task),
    );
    ids.sort();
    ids.dedup();
    let mut failed = unit.get_all::<Task>(ids).await?;
    failed.sort_by_key(|task| std::cmp::Reverse(task.ended_at()));
    let failed = tasks_section(unit, failed, more_listed || more_at_rest).await?;
    Ok((section(items, more_listed), failed))
}

/// Those that are running, and those that are not.
async fn open_tasks(caller: &Caller) -> Result<(Section<wire::Task>, Section<wire::Task>)> {
    let ((started, more_started), (queued, more_queued)) = tokio::try_join!(
        tasks_in(caller, TaskState::Running),
        tasks_in(caller, TaskState::Queued)
    )?;
    let mut open: Vec<_> = started.into_iter().chain(queued).filter(Task::is_open).collect();
    open.sort_by_key(|task| (task.created_at, task.id));
    open.dedup_by_key(|task| task.id);
    let (running, waiting) = open.into_iter().partition(|task| task.open_run().is_some());
    let unit = &caller.unit;
    tokio::try_join!(
        tasks_section(unit, running, more_started),
        tasks_section(unit, waiting, more_queued)
    )
}

/// The first of each shard that the caller may see, and whether any has more.
async fn tasks_in(caller: &Caller, state: TaskState) -> Result<(Vec<Task>, bool)> {
    let unit = &caller.unit;
    let read = |shard| async move {
        Ok::<Vec<TaskId>, Error>(if TaskList::has(state) {
            let entries = TaskList::In(state, shard).entries(None);
            unit.list_up_to(entries, SECTION_ITEMS + 1).await?.iter().map(|it| it.id).collect()
        } else {
            let places = QueuePlace::in_shard(shard);
            unit.list_up_to(places, SECTION_ITEMS + 1).await?.iter().map(|it| it.0.task).collect()
        })
    };
    let shards = try_join_all((0..TASK_SHARDS).map(read)).await?;
    let tasks = unit.get_all::<Task>(shards.concat()).await?;
    let conversations = tasks.iter().map(|task| task.thread).filter(|it| it.is_conversation());
    unit.load(conversations.map(Thread::at).collect()).await?;
    let mut visible = Vec::new();
    for task in tasks {
        visible.extend(access::may_see(caller, &task).await?.then_some(task));
    }
    Ok((visible, shards.iter().any(|shard| shard.len() > SECTION_ITEMS)))
}

async fn paused_wakes(unit: &Unit) -> Result<usize> {
    let held = unit.list_up_to(HeldWakes::all(), SEARCHED).await?;
    Ok(held.iter().flat_map(|row| row.targets(Reason::Paused)).count())
}

/// With what the runs under way have reported.
async fn spent_since(unit: &Unit, hour: Timestamp) -> Result<Spend> {
    let read =
        |shard| unit.list_up_to(TaskList::In(TaskState::Running, shard).entries(None), usize::MAX);
    let entries = try_join_all((0..TASK_SHARDS).map(read)).await?.concat();
    let tasks = unit.get_all::<Task>(entries.iter().map(|entry| entry.id).collect()).await?;
    let runs = tasks.iter().filter_map(Task::open_run);
    let under_way = runs.map(|run| Spend::of_run(None, run.facts.usage).minus(run.charged));
    let rows = budgets::rows_of_workspace(unit, Day::of(hour)).await?;
    Ok(rows.iter().map(|row| row.since(hour)).chain(under_way).sum())
}
