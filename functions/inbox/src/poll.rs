//! The routes that move the watermark.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use squadpost_domain::seat::Seat;
use squadpost_engine::{Credential, Engine, Polled, Result};
use squadpost_store::Record;
use squadpost_web::inbox_cursor::Cursor;
use squadpost_web::{Answer, App, Bearer, Body, paging};
use squadpost_wire::{self as wire, StartAt};

use crate::reader::Reader;
use crate::{messages, seat};

/// The messages above the watermark. They come again until their cursor is acknowledged.
#[utoipa::path(post, path = "/v1/inbox/poll", request_body = wire::Poll, responses((status = 200, body = wire::Polled)))]
pub(crate) async fn poll(
    State(app): State<App>,
    Bearer(credential): Bearer,
    Body(request): Body<wire::Poll>,
) -> Answer<wire::Polled> {
    let engine = &app.engine;
    let has_looked = AtomicBool::new(false);
    let look = || async {
        let is_first = !has_looked.swap(true, Ordering::Relaxed);
        let page = engine.retry(|| look(engine, &credential, &request, is_first)).await?;
        // A skip or a reset is news as well: the next look would no longer report it.
        let is_news = !page.messages.is_empty() || page.skipped > 0 || page.reset;
        Ok(if is_news { Polled::Ready(page) } else { Polled::Empty(page, None) })
    };
    let wait = app.wait(&credential, request.wait).await?;
    Ok(Json(engine.arrivals().wait_for(credential.claimed_actor(), wait, look).await?))
}

/// Only the first look of a long poll takes the seat or skips on request: by a later one the
/// session may have ended, and what has arrived is no backlog.
async fn look(
    engine: &Engine,
    credential: &Credential,
    request: &wire::Poll,
    is_first: bool,
) -> Result<wire::Polled> {
    let inbox = credential.claimed_actor();
    let mut wanted = Reader::prefetch_keys(inbox, request.ack.as_deref());
    wanted.extend(request.seat.as_ref().map(|_| Seat::at(inbox)));
    let caller = engine.authenticate(credential, wanted).await?;
    let limit = paging::limit(request.limit)?;
    let renews_seat = match &request.seat {
        Some(holder) => seat::keep(&caller, holder, is_first).await?,
        None => false,
    };
    let mut reader = Reader::open(&caller, request.leave_tasks).await?;
    if let Some(cursor) = &request.ack {
        reader.acknowledge(cursor).await?;
    }
    let max_age = request.max_age_seconds.filter(|_| is_first);
    let max_age = max_age.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
    // A human who was away has not been given stale orders.
    let starts_now = caller.actor.is_agent()
        && reader.is_first_poll()
        && request.from.unwrap_or_default() == StartAt::Now;
    if starts_now || max_age.is_zero() {
        reader.skip_all();
    }
    let mut messages = messages::show(&caller.unit, reader.fresh(limit, max_age).await?).await?;
    messages.truncate(paging::fitting(&messages));

    let (position, head) = (reader.position(), reader.head());
    let moved = reader.commit(engine, true).await?;
    if renews_seat {
        // Nothing is left to write if the seat went along with the watermark.
        engine.commit(&caller.unit).await?;
    }
    let (end, cursor) = messages.last().map_or_else(
        || (position, Cursor(inbox, position, None).encode()),
        |last| (last.seq, last.cursor.clone()),
    );
    Ok(wire::Polled {
        messages,
        cursor,
        more: end < head,
        skipped: moved.skipped,
        reset: moved.reset,
    })
}

/// Move the watermark to a cursor. It never moves back.
#[utoipa::path(post, path = "/v1/inbox/ack", request_body = wire::Ack, responses((status = 200, body = wire::Acked)))]
pub(crate) async fn ack(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Body(request): Body<wire::Ack>,
) -> Answer<wire::Acked> {
    let moved = engine.retry(|| advance(&engine, &credential, Some(&request))).await?;
    Ok(Json(wire::Acked { watermark: moved.watermark, reset: moved.reset }))
}

/// Mark one message as read, and none before it. No poll returns it again. For humans.
#[utoipa::path(post, path = "/v1/inbox/read", request_body = wire::MarkRead, responses((status = 200, body = wire::Acked)))]
pub(crate) async fn mark_read(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Body(wire::MarkRead { cursor }): Body<wire::MarkRead>,
) -> Answer<wire::Acked> {
    let attempt = || async {
        let keys = Reader::prefetch_keys(credential.claimed_actor(), Some(&cursor));
        let caller = engine.authenticate(&credential, keys).await?;
        let mut reader = Reader::open(&caller, false).await?;
        reader.mark_read(&cursor).await?;
        reader.commit(&engine, false).await
    };
    let moved = engine.retry(attempt).await?;
    Ok(Json(wire::Acked { watermark: moved.watermark, reset: moved.reset }))
}

/// Move the watermark to the head. What it passes stays in the history.
#[utoipa::path(post, path = "/v1/inbox/skip", request_body = wire::Empty, responses((status = 200, body = wire::Skipped)))]
pub(crate) async fn skip(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Body(_empty): Body<wire::Empty>,
) -> Answer<wire::Skipped> {
    let moved = engine.retry(|| advance(&engine, &credential, None)).await?;
    Ok(Json(wire::Skipped { skipped: moved.skipped }))
}

/// Acknowledges up to a cursor, or with none skips to the head.
async fn advance(
    engine: &Engine,
    credential: &Credential,
    ack: Option<&wire::Ack>,
) -> Result<crate::reader::Moved> {
    let cursor = ack.map(|ack| ack.cursor.as_str());
    let caller = engine
        .authenticate(credential, Reader::prefetch_keys(credential.claimed_actor(), cursor))
        .await?;
    let mut reader = Reader::open(&caller, ack.is_some_and(|ack| ack.leave_tasks)).await?;
    match cursor {
        Some(cursor) => reader.acknowledge(cursor).await?,
        None => reader.skip_all(),
    }
    if ack.is_some_and(|ack| ack.keep_news) {
        reader.keep_news().await?;
    }
    reader.commit(engine, cursor.is_none()).await
}
