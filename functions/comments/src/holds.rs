//! Held wakes: seeing them, freeing those of the loop guard, and dropping those of a pause.

use axum::Json;
use axum::extract::State;
use squadpost_domain::dispatch::LoopWake;
use squadpost_domain::{ActorId, IssueRef, Party, Reason, Thread, ThreadId};
use squadpost_engine::{
    Caller, Engine, Identity, LoadedContext, Refusal, Result, held_for, names, threads, view,
};
use squadpost_store::queue::Ring;
use squadpost_store::records::HeldWakes;
use squadpost_store::{Address, Record, Unit};
use squadpost_web::{Admin, Answer, App, Authenticated, Bearer, Body, Path, Query, paging};
use squadpost_wire as wire;

/// Free or discard what the loop guard holds in a thread. For humans only.
#[utoipa::path(
    post, path = "/v1/threads/{id}/release", params(("id" = String, Path)), request_body = wire::Release,
    responses((status = 200, body = wire::Released)),
)]
pub(crate) async fn release(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Path(named): Path<IssueRef>,
    Body(wire::Release { discard, through }): Body<wire::Release>,
) -> Answer<wire::Released> {
    let attempt = || async {
        let caller =
            engine.authenticate(&credential, Vec::from_iter(named.id().map(Thread::at))).await?;
        caller.require_human("release what the loop guard holds")?;
        let unit = &caller.unit;
        let thread = crate::threads::readable(&caller, named).await?;
        let id = thread.id;
        let mut rows = unit.list_up_to(HeldWakes::on(id), usize::MAX).await?;
        // Another release may still be in the outbox.
        rows.retain(|row| Some(row.seq) > thread.released_through);
        let wakes = |row: &HeldWakes| {
            let wake = |target| LoopWake { seq: row.seq, author: row.author, target };
            Vec::from_iter(row.targets(Reason::LoopGuard).map(wake))
        };
        let held: Vec<_> = rows.iter().flat_map(wakes).collect();
        let seen = through.unwrap_or(thread.seq).min(thread.seq);
        let count = held.iter().filter(|wake| wake.seq <= seen).count();
        if count == 0 && through.is_some() {
            let detail = "Those wakes are no longer held: somebody was quicker. `squadpost holds` shows what is.";
            return Err(Refusal::Conflict.error("already_released", detail));
        }

        let mut loaded = LoadedContext::of(caller.identity(), Some(&thread), Vec::new()).await?;
        let plan = loaded
            .plan(&thread, |plan, context| plan.release(context, discard, &held, seen))
            .await?;
        engine.commit_plan(unit, &plan).await?;
        engine.drain_now(unit.workspace(), id).await;
        Ok(count)
    };
    let count = engine.retry(attempt).await?;
    Ok(Json(if discard {
        wire::Released { released: 0, discarded: count }
    } else {
        wire::Released { released: count, discarded: 0 }
    }))
}

/// The wakes that are being held, thread by thread. `limit` counts their comments.
#[utoipa::path(get, path = "/v1/holds", params(wire::HoldQuery), responses((status = 200, body = wire::Page<wire::Hold>)))]
pub(crate) async fn list_holds(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::HoldQuery>,
) -> Answer<wire::Page<wire::Hold>> {
    let (caller, unit) = (&caller, &caller.unit);
    let filter = &Filter::new(unit, query.party.as_deref(), query.from.as_deref()).await?;
    let select = |rows: Vec<HeldWakes>| async move {
        let rows = filter.apply(rows);
        unit.load(rows.iter().flat_map(prefetch_keys).collect()).await?;
        let directory = unit.directory()?;
        let mut found = Vec::new();
        for row in rows {
            let thread: Thread = unit.require(row.thread).await?;
            if threads::may_read(caller, &thread).await? {
                let holds = row.wakes.iter().map(|&(target, hold)| wire::Hold {
                    thread_id: row.thread,
                    issue_title: thread.issue().map(|issue| issue.title.clone()),
                    issue_number: thread.number(),
                    seq: row.seq,
                    from: view::author(&directory, row.author),
                    target: view::named(&directory, target),
                    reason: hold.reason(),
                    held_at: row.held_at,
                });
                found.push((row.id(), holds.collect::<Vec<_>>()));
            }
        }
        Ok(found)
    };
    let (limit, after) = (paging::limit(query.limit)?, paging::decode(query.cursor.as_deref())?);
    let page = if let Some(targets) = &filter.targets {
        let mut rows = held_for(unit, Some(targets)).await?;
        rows.retain(|row| Some(row.id()) > after);
        let searched_to = rows.get(limit).map(|_| rows[limit - 1].id());
        rows.truncate(limit);
        paging::page(select(rows).await?, limit, searched_to)
    } else {
        paging::search(unit, HeldWakes::all, limit, after, select).await?
    };
    Ok(Json(wire::Page { items: page.items.concat(), next: page.next }))
}

/// Drop wakes that a pause holds, so that a resume does not deliver them.
#[utoipa::path(post, path = "/v1/holds/discard", request_body = wire::Discard, responses((status = 200, body = wire::Discarded)))]
pub(crate) async fn discard(
    State(App { engine, .. }): State<App>,
    Admin(admin): Admin,
    Body(request): Body<wire::Discard>,
) -> Answer<wire::Discarded> {
    /// What one request takes on, to end within a gateway's time.
    const MOST_THREADS: usize = 25;
    const MOST_WAKES: usize = 500;
    let filter =
        Filter::new(&admin.unit, request.party.as_deref(), request.from.as_deref()).await?;
    let rows = filter.apply(held_for(&admin.unit, filter.targets.as_deref()).await?);
    let known = rows.iter().filter(|row| request.until.is_none_or(|until| row.held_at <= until));
    let wakes: Vec<_> = known
        .flat_map(|row| row.targets(Reason::Paused).map(|it| (row.thread, (row.seq, it))))
        .collect();
    let (mut discarded, mut seen) = (0, 0);
    for here in wakes[..wakes.len().min(MOST_WAKES)].chunk_by(|a, b| a.0 == b.0).take(MOST_THREADS)
    {
        let (id, chosen) = (here[0].0, Vec::from_iter(here.iter().map(|&(_, wake)| wake)));
        discarded += engine.retry(|| discard_in(&engine, &admin, id, &chosen)).await?;
        engine.drain_now(admin.unit.workspace(), id).await;
        seen += chosen.len();
    }
    Ok(Json(wire::Discarded { discarded, more: seen < wakes.len() }))
}

/// Returns how many of `wakes` were still held.
async fn discard_in(
    engine: &Engine,
    admin: &Caller,
    id: ThreadId,
    wakes: &[(u64, ActorId)],
) -> Result<usize> {
    let unit = admin.unit.afresh();
    let thread: Thread = unit.require(id).await?;
    // A command that is still in the outbox may let them go. A later one fails this commit.
    engine.drain(Ring { workspace: unit.workspace(), thread: id }).await?;
    let rows = unit.get_all::<HeldWakes>(wakes.iter().map(|&(seq, _)| (id, seq)).collect()).await?;
    let is_held = |&(seq, target): &(u64, ActorId)| {
        rows.iter().any(|row| row.seq == seq && row.targets(Reason::Paused).any(|it| it == target))
    };
    let held = Vec::from_iter(wakes.iter().copied().filter(is_held));
    if !held.is_empty() {
        let identity = Identity { unit: &unit, ..admin.identity() };
        let mut loaded = LoadedContext::of(identity, Some(&thread), Vec::new()).await?;
        let plan = loaded.plan(&thread, |plan, context| plan.discard(context, &held)).await?;
        engine.commit_plan(&unit, &plan).await?;
    }
    Ok(held.len())
}

/// Narrows held wakes to some targets, and to one author.
struct Filter {
    targets: Option<Vec<ActorId>>,
    authors: Option<Vec<ActorId>>,
}

impl Filter {
    async fn new(unit: &Unit, party: Option<&str>, from: Option<&str>) -> Result<Self> {
        let targets = names::actors_of(unit, "party", party).await?;
        Ok(Self { targets, authors: names::actors_of(unit, "from", from).await? })
    }

    fn apply(&self, mut rows: Vec<HeldWakes>) -> Vec<HeldWakes> {
        let is_among =
            |list: &Option<Vec<_>>, id| list.as_ref().is_none_or(|list| list.contains(&id));
        rows.retain_mut(|row| {
            row.wakes.retain(|&(target, _)| is_among(&self.targets, target));
            !row.wakes.is_empty()
                && is_among(&self.authors, row.author.unwrap_or(ActorId::SQUADPOST))
        });
        rows
    }
}

/// What showing a held row reads.
fn prefetch_keys(row: &HeldWakes) -> Vec<Address> {
    let actors = row.wakes.iter().map(|(target, _)| *target).chain(row.author);
    actors.map(|id| Party::at(id.into())).chain([Thread::at(row.thread)]).collect()
}
