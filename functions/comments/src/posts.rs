//! The routes that post.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use squadpost_domain::IssueRef;
use squadpost_engine::post::{Post, Sender};
use squadpost_web::{App, Bearer, Body, Created, IdempotencyKey, Path, Query};
use squadpost_wire as wire;

/// Open an issue. Its assignee, and whoever its body mentions, are woken.
#[utoipa::path(
    post, path = "/v1/issues", request_body = wire::NewIssue, params(wire::DryRun, ("Idempotency-Key" = Option<String>, Header)),
    responses((status = 201, body = wire::Issue), (status = 200, description = "A dry run", body = wire::Issue)),
)]
pub(crate) async fn open_issue(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    IdempotencyKey(key): IdempotencyKey,
    Query(query): Query<wire::DryRun>,
    Body(new): Body<wire::NewIssue>,
) -> Created<wire::Issue> {
    let post = Post::issue(&new).once(key.as_deref()).preview(query.dry_run);
    let posted = engine.post(Sender::Token(&credential), post).await?;
    answer(&query, posted.issue.expect("the request's fingerprint says that it opened an issue"))
}

/// Comment on an issue, and get a receipt for each recipient.
#[utoipa::path(
    post, path = "/v1/issues/{id}/comments", request_body = wire::NewComment,
    params(("id" = String, Path), wire::DryRun, ("Idempotency-Key" = Option<String>, Header)),
    responses((status = 201, body = wire::Comment), (status = 200, description = "A preview", body = wire::Comment)),
)]
pub(crate) async fn post_comment(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Path(issue): Path<IssueRef>,
    Query(query): Query<wire::DryRun>,
    IdempotencyKey(key): IdempotencyKey,
    Body(new): Body<wire::NewComment>,
) -> Created<wire::Comment> {
    let post = Post::comment(issue, &new).once(key.as_deref()).preview(query.dry_run);
    let comment = engine.post(Sender::Token(&credential), post).await?.comment;
    if new.interrupt && !query.dry_run {
        engine.interrupt(&credential, (comment.thread_id, comment.seq)).await?;
    }
    answer(&query, comment)
}

/// Send a message to one actor, or to a squad's channel.
#[utoipa::path(
    post, path = "/v1/messages", request_body = wire::NewMessage,
    params(wire::DryRun, ("Idempotency-Key" = Option<String>, Header)),
    responses((status = 201, body = wire::Comment), (status = 200, description = "A preview", body = wire::Comment)),
)]
pub(crate) async fn send_message(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Query(query): Query<wire::DryRun>,
    IdempotencyKey(key): IdempotencyKey,
    Body(new): Body<wire::NewMessage>,
) -> Created<wire::Comment> {
    let post = Post::message(&new).once(key.as_deref()).preview(query.dry_run);
    answer(&query, engine.post(Sender::Token(&credential), post).await?.comment)
}

fn answer<T>(query: &wire::DryRun, made: T) -> Created<T> {
    Ok((if query.dry_run { StatusCode::OK } else { StatusCode::CREATED }, Json(made)))
}
