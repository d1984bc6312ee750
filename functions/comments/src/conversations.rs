//! Finding the caller's conversations. A conversation's id follows from who is in it, so they need
//! no index, and the list costs the same however much has been said.

use axum::Json;
use squadpost_domain::{Comment, NameKey, PartyId, Thread, text};
use squadpost_engine::{Caller, Result, post, threads, view};
use squadpost_store::records::NameEntry;
use squadpost_store::{Record, Unit};
use squadpost_web::{Answer, Authenticated, Query, paging};
use squadpost_wire as wire;

const EXCERPT_BYTES: usize = 200;

/// The caller's direct conversations and the channels that it may read, by the other side's name.
/// `limit` counts those names.
#[utoipa::path(get, path = "/v1/conversations", params(wire::PageQuery), responses((status = 200, body = wire::Page<wire::Conversation>)))]
pub(crate) async fn list_conversations(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::PageQuery>,
) -> Answer<wire::Page<wire::Conversation>> {
    let (limit, after) = (paging::limit(query.limit)?, paging::decode(query.cursor.as_deref())?);
    let select = |parties| with_each(&caller, parties);
    let page = paging::search(&caller.unit, NameEntry::all, limit, after, select).await?;
    Ok(Json(wire::Page { items: page.items.concat(), next: page.next }))
}

async fn with_each(
    caller: &Caller,
    parties: Vec<NameEntry>,
) -> Result<Vec<(NameKey, Vec<wire::Conversation>)>> {
    let unit = &caller.unit;
    let possible = post::possible_conversations(unit, caller.actor.id, &parties).await?;
    let begun = unit.get_all::<Thread>(possible.concat()).await?;
    let newest = begun.iter().map(|thread| Comment::at((thread.id, thread.seq)));
    unit.load(newest.collect()).await?;
    unit.load_parties(parties.iter().map(|entry| entry.party).collect()).await?;

    let mut found = Vec::new();
    for (party, ids) in parties.iter().zip(possible) {
        let mut shown = Vec::new();
        for thread in unit.get_all::<Thread>(ids).await? {
            if threads::may_read(caller, &thread).await? {
                shown.extend(show(unit, &thread).await?);
            }
        }
        found.extend((!shown.is_empty()).then(|| (party.id(), shown)));
    }
    Ok(found)
}

async fn show(unit: &Unit, thread: &Thread) -> Result<Option<wire::Conversation>> {
    let (Some(participants), Some(comment)) = (
        view::threads::participants(unit, thread).await?,
        unit.get::<Comment>((thread.id, thread.seq)).await?,
    ) else {
        return Ok(None);
    };
    let body = view::Bodies::new([comment.body.as_str()].into_iter());
    unit.load_parties(body.parties().chain(comment.author.map(PartyId::from)).collect()).await?;
    let directory = unit.directory()?;
    let last = wire::LastMessage {
        from: view::author(&directory, comment.author),
        seq: thread.seq,
        text: text::abridged(&body.with_names(&directory).concat(), EXCERPT_BYTES),
        sent_at: comment.created_at,
    };
    Ok(Some(wire::Conversation { id: thread.id, participants, last }))
}
