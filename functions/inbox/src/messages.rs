//! Showing messages, and the history.

use axum::Json;
use squadpost_domain::inbox::{Head, Message, Watermark};
use squadpost_domain::{Comment, PartyId, Thread, limits};
use squadpost_engine::{Result, view};
use squadpost_store::records::{last_seq, messages};
use squadpost_store::{Record, Unit};
use squadpost_web::inbox_cursor::Cursor;
use squadpost_web::{Answer, Authenticated, Query, paging};
use squadpost_wire as wire;

/// Large bodies are read a few at a time, so that no more of them is read than fits a page.
const BODIES_AT_ONCE: usize = 8;
/// Stands for a body that a partial restore has lost, which must not jam the inbox.
const LOST: &str = "(This comment is missing from the table.)";

/// The caller's inbox, oldest first, skipped messages included. An agent's keeps 30 days.
#[utoipa::path(get, path = "/v1/inbox", params(wire::HistoryQuery), responses((status = 200, body = wire::Page<wire::Message>)))]
pub(crate) async fn history(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::HistoryQuery>,
) -> Answer<wire::Page<wire::Message>> {
    let (unit, actor) = (&caller.unit, caller.actor.id);
    let limit = paging::limit(query.limit)?;
    let (place, floor) =
        (paging::decode::<u64>(query.cursor.as_deref())?, query.after.unwrap_or(0));
    unit.load(vec![Head::at(actor), Watermark::at(actor)]).await?;
    let head = last_seq(unit, actor).await?;
    let watermark = unit.get(actor).await?.unwrap_or_else(|| Watermark::new(actor));
    let listing = if query.newest_first {
        messages(actor).descending().after((actor, place.unwrap_or(head + 1)))
    } else {
        messages(actor).after((actor, place.unwrap_or(floor)))
    };
    let (mut rows, more) = unit.list(listing, limit).await?;
    let has_next = |seq| if query.newest_first { seq - 1 > floor } else { seq < head };
    let mut searched_to = rows.last().map(|last| last.seq).filter(|&seq| more && has_next(seq));
    rows.retain(|row| !query.newest_first || row.seq > floor);
    rows.retain(|row| row.seq <= head && !row.has_expired(unit.now()));
    let wanted = rows.len();
    let mut shown = show(unit, rows).await?;
    unit.load(shown.iter().filter_map(|message| message.issue_id).map(Thread::at).collect())
        .await?;
    for message in &mut shown {
        message.dealt_with = watermark.covers(message.seq);
        if let Some(issue) = message.issue_id {
            message.issue_title =
                unit.get::<Thread>(issue).await?.and_then(|it| Some(it.issue()?.title.clone()));
        }
    }
    if shown.len() < wanted {
        searched_to = shown.last().map(|last| last.seq);
    }
    Ok(Json(paging::page(
        shown.into_iter().map(|message| (message.seq, message)).collect(),
        limit,
        searched_to,
    )))
}

/// As many of `rows`, from the front, as it takes to fill a page.
pub(crate) async fn show(unit: &Unit, rows: Vec<Message>) -> Result<Vec<wire::Message>> {
    let bodies = bodies(unit, &rows).await?;
    let bodies = view::Bodies::new(bodies.iter().map(String::as_str));
    let named = rows.iter().flat_map(|row| {
        row.from.map(PartyId::from).into_iter().chain(row.squad.map(PartyId::from))
    });
    unit.load_parties(named.chain(bodies.parties()).collect()).await?;
    let directory = unit.directory()?;
    let show = |(row, body): (Message, String)| wire::Message {
        id: row.id,
        seq: row.seq,
        from: view::author(&directory, row.from),
        via: row.via,
        body,
        sent_at: row.sent_at,
        comment_id: row.comment,
        comment_seq: row.comment.seq(),
        thread_id: row.thread,
        issue_id: row.on_issue.then_some(row.thread),
        squad: row.squad.map(|squad| view::named(&directory, squad)),
        issue_number: row.issue_number,
        task_id: row.task,
        has_task: row.task.is_some(),
        ask: row.options.is_some(),
        options: row.options.clone().unwrap_or_default(),
        issue_title: None,
        dealt_with: false,
        cursor: Cursor::on(&row).encode(),
    };
    Ok(rows.into_iter().zip(bodies.relabel(&directory)).map(show).collect())
}

async fn bodies(unit: &Unit, rows: &[Message]) -> Result<Vec<String>> {
    let comment_of = |row: &Message| (row.thread, row.comment.seq());
    let (mut bodies, mut bytes) = (Vec::new(), 0);
    for rows in rows.chunks(BODIES_AT_ONCE) {
        unit.load(
            rows.iter()
                .filter(|row| row.body.is_none())
                .map(|row| Comment::at(comment_of(row)))
                .collect(),
        )
        .await?;
        for row in rows {
            let body = match &row.body {
                Some(body) => body.clone(),
                None => unit
                    .get::<Comment>(comment_of(row))
                    .await?
                    .map_or_else(|| LOST.to_owned(), |comment| comment.body),
            };
            bytes += body.len();
            bodies.push(body);
        }
        if bytes > limits::PAGE_BYTES {
            break;
        }
    }
    Ok(bodies)
}
