//! Where each actor's inbox stands, and what it is running.

use axum::Json;
use squadpost_domain::inbox::{Head, Watermark};
use squadpost_domain::{ActorId, NameKey, Party, PartyKind, Thread};
use squadpost_engine::Result;
use squadpost_engine::tasks::Assessor;
use squadpost_store::records::{LastLook, NameEntry, RunningTasks, last_seq};
use squadpost_store::{Record, Unit};
use squadpost_web::{Answer, Authenticated, Query, paging};
use squadpost_wire as wire;

use crate::ids;

/// So many ids still fit the address that a gateway accepts.
const MOST_ACTORS: usize = 100;

/// Each actor's unread and skipped counts, when it was last seen and its running tasks, by name.
#[utoipa::path(get, path = "/v1/activity", params(wire::ActivityQuery), responses((status = 200, body = wire::Page<wire::Activity>)))]
pub(crate) async fn list_activity(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::ActivityQuery>,
) -> Answer<wire::Page<wire::Activity>> {
    let unit = &caller.unit;
    let (limit, after) = (paging::limit(query.limit)?, paging::decode(query.cursor.as_deref())?);
    let select = |entries| activity_of(unit, entries);
    let Some(list) = &query.actors else {
        return Ok(Json(paging::search(unit, NameEntry::all, limit, after, select).await?));
    };
    let actors = ids::actors(unit, "actors", list, MOST_ACTORS).await?;
    let mut entries: Vec<_> =
        actors.into_iter().map(|actor| NameEntry::of(&Party::Actor(actor))).collect();
    entries.retain(|entry| after.as_ref().is_none_or(|after| entry.id() > *after));
    entries.sort_by_cached_key(Record::id);
    Ok(Json(paging::page(select(entries).await?, limit, None)))
}

async fn activity_of(
    unit: &Unit,
    mut entries: Vec<NameEntry>,
) -> Result<Vec<(NameKey, wire::Activity)>> {
    entries.retain(|entry| entry.kind != PartyKind::Squad);
    let actors = entries.iter().map(|entry| ActorId(entry.party.0));
    let keys = |id| [Head::at(id), Watermark::at(id), RunningTasks::at(id), LastLook::at(id)];
    unit.load(actors.clone().flat_map(keys).collect()).await?;
    let busy = unit.get_all::<RunningTasks>(actors.collect()).await?;
    unit.load(busy.iter().flat_map(|it| &it.tasks).map(|it| Thread::at(it.thread)).collect())
        .await?;

    let agents = entries.iter().filter(|entry| entry.kind == PartyKind::Agent);
    let agents = Vec::from_iter(agents.map(|entry| ActorId(entry.party.0)));
    let assessor = Assessor::new(unit, &agents).await?;
    unit.load(agents.iter().flat_map(|&agent| assessor.prefetch_keys(agent)).collect()).await?;

    let mut found = Vec::new();
    for entry in &entries {
        let actor = ActorId(entry.party.0);
        let head = last_seq(unit, actor).await?;
        let watermark = unit.get(actor).await?.unwrap_or_else(|| Watermark::new(actor));
        let looked_at = unit.get::<LastLook>(actor).await?.map(|look| look.at);
        let (mut running, tasks) = (Vec::new(), RunningTasks::of(unit, actor).await?.tasks);
        for entry in &tasks {
            let thread: Thread = unit.require(entry.thread).await?;
            // Conversations are private, and have no issue to name.
            running.extend(thread.issue().map(|issue| wire::RunningTask {
                task_id: entry.task,
                issue_id: thread.id,
                issue_number: issue.number,
                issue_title: issue.title.clone(),
            }));
        }
        let activity = wire::Activity {
            actor: wire::Named { id: entry.party, name: entry.name.to_string() },
            watermark: watermark.seq,
            unread: watermark.unread(head),
            skipped: watermark.skipped,
            read_at: watermark.read_at,
            seen_at: looked_at.max(watermark.read_at),
            running_in_conversations: tasks.len() - running.len(),
            running,
            held_back: match entry.kind {
                PartyKind::Agent => assessor.holds_back(actor).await?,
                _ => None,
            },
        };
        found.push((entry.id(), activity));
    }
    Ok(found)
}
