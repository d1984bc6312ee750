//! Reading and changing an issue.

use axum::Json;
use axum::extract::State;
use squadpost_domain::dispatch::{Context, Plan};
use squadpost_domain::{Comment, CommentKind, IssueRef, OutboxCommand, Party, Thread, limits};
use squadpost_engine::{
    Caller, Engine, Error, LoadedContext, Refusal, Result, after, post, threads, view,
};
use squadpost_store::Record;
use squadpost_web::{Answer, App, Authenticated, Bearer, Body, Path};
use squadpost_wire as wire;

/// Read an issue, by its id or its number.
#[utoipa::path(get, path = "/v1/issues/{id}", params(("id" = String, Path)), responses((status = 200, body = wire::Issue)))]
pub(crate) async fn get_issue(
    Authenticated(caller): Authenticated,
    Path(issue): Path<IssueRef>,
) -> Answer<wire::Issue> {
    let thread = threads::issue(&caller.unit, issue).await?;
    Ok(Json(view::issue_in_full(&caller.unit, &thread).await?))
}

/// Edit, reassign, reorder, close or reopen an issue.
#[utoipa::path(
    patch, path = "/v1/issues/{id}", params(("id" = String, Path)), request_body = wire::IssuePatch,
    responses((status = 200, body = wire::Issue)),
)]
pub(crate) async fn update_issue(
    State(App { engine, .. }): State<App>,
    Bearer(credential): Bearer,
    Path(issue): Path<IssueRef>,
    Body(patch): Body<wire::IssuePatch>,
) -> Answer<wire::Issue> {
    let mut keys = Vec::from(LoadedContext::prefetch_keys(credential.claimed_actor()));
    keys.extend(issue.id().map(Thread::at));
    let attempt = || async {
        update(&engine, &engine.authenticate(&credential, keys.clone()).await?, issue, &patch).await
    };
    Ok(Json(engine.retry(attempt).await?))
}

async fn update(
    engine: &Engine,
    caller: &Caller,
    issue: IssueRef,
    patch: &wire::IssuePatch,
) -> Result<wire::Issue> {
    let unit = &caller.unit;
    let (thread, before) = threads::with_issue(unit, issue).await?;
    if let Some(saw) = &patch.saw
        && let Some(news) = news(saw, view::issue_in_full(unit, &thread).await?)
    {
        let detail = format!("{} has changed meanwhile: {news}. Nothing was done.", thread.label());
        return Err(Refusal::Conflict.error("changed", detail));
    }
    if patch.budget.is_some() {
        caller.require_human("change a budget")?;
    }
    let title = patch.title.as_deref().map(post::title).transpose()?;
    let assignee = post::assignee(unit, patch.assignee.as_ref().and_then(Option::as_deref)).await?;
    let blockers = match &patch.after {
        Some(named) => Some(
            unit.get_all::<Thread>(after::stage(unit, thread.id, &before, named).await?).await?,
        ),
        None => None,
    };
    let has_new_body = match &patch.body {
        Some(body) => stage_body(caller, &thread, body).await?,
        None => false,
    };
    let parties = assignee.iter().map(Party::id).collect();
    let mut loaded = LoadedContext::of(caller.identity(), Some(&thread), parties).await?;
    loaded.add_everybody_involved(&thread).await?;

    let change = |plan: &mut Plan, context: &Context<'_>| {
        if let Some(title) = &title {
            plan.retitle(context, title.clone());
        }
        if has_new_body {
            plan.note_new_body(context);
        }
        if let Some(priority) = patch.priority {
            plan.set_priority(context, priority);
        }
        if let Some(blockers) = &blockers {
            plan.reorder(context, blockers);
        }
        if let Some(budget) = patch.budget {
            plan.set_budget(context, budget);
        }
        if patch.assignee.is_some() {
            plan.reassign(context, assignee.as_ref())?;
        }
        if let Some(status) = patch.status {
            plan.set_status(context, status);
        }
        Ok(())
    };
    let plan = loaded.try_plan(&thread, change).await?;
    if !loaded.context().may_change(&thread) {
        return Err(Error::forbidden(format!(
            "{} is not yours to change: you did not open it, are not assigned, have no task on it, and are not in its squad. Say in a comment what should change.",
            thread.label()
        )));
    }
    // Read before the commit: a request that has been stored must not then fail.
    let shown = view::issue_in_full(unit, &plan.thread).await?;
    let directory = engine.commit_and_name(unit, &plan, false).await?;
    if plan.commands.iter().any(|(_, command)| *command == OutboxCommand::Withdraw) {
        engine.drain_now(unit.workspace(), thread.id).await;
    }
    engine.spread_urgency(unit.workspace(), Some(&thread), &plan.thread).await;
    let assignment = plan.comments.iter().find(|comment| comment.kind == CommentKind::Assigned);
    let assignment = assignment.map(|it| view::comment_as_decided(&directory, &plan.thread, it));
    let (receipts, warnings) = assignment.map(|it| (it.receipts, it.warnings)).unwrap_or_default();
    Ok(wire::Issue { receipts, warnings, ..shown })
}

/// How the issue differs from what the caller saw.
fn news(saw: &wire::SeenIssue, now: wire::Issue) -> Option<String> {
    if saw.status.is_some_and(|it| it != now.status) {
        Some(format!("it is {}", now.status))
    } else if saw.assignee.is_some_and(|it| it != now.assignee.as_ref().map(|it| it.id)) {
        Some(format!("it is assigned to {}", now.assignee.map_or("nobody".into(), |it| it.name)))
    } else if saw.priority.is_some_and(|it| it != now.priority) {
        Some(format!("its priority is {}", now.priority))
    } else if saw.title.as_ref().is_some_and(|it| *it != now.title) {
        Some("it has another title".to_owned())
    } else {
        (saw.body.is_some() && saw.body != now.body).then(|| "it has another body".to_owned())
    }
}

/// Says whether the body is another than before.
async fn stage_body(caller: &Caller, thread: &Thread, body: &str) -> Result<bool> {
    let opening: Comment = caller.unit.require((thread.id, 1)).await?;
    // It stands under its author's name.
    if opening.author != Some(caller.actor.id) && !caller.is_admin() {
        return Err(Error::forbidden(
            "Only whoever opened an issue, and admins, may change its body. Say it in a comment.",
        ));
    }
    if body.len() > limits::BODY_BYTES {
        return Err(Error::too_large(format!(
            "The body has {} bytes, and the limit is {}. Put the text in a file, and refer to that.",
            body.len(),
            limits::BODY_BYTES
        )));
    }
    let is_new = opening.body != body;
    if is_new {
        let (body, warnings) = (body.to_owned(), Vec::new());
        caller.unit.put(&Comment { body, warnings, redacted_by: None, ..opening });
    }
    Ok(is_new)
}
