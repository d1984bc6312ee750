//! Taking an issue out for good, with all that depends on it.

use axum::Json;
use axum::extract::State;
use squadpost_domain::code::Stage;
use squadpost_domain::dispatch::{Author, Context, Plan};
use squadpost_domain::{IssueRef, Thread};
use squadpost_engine::{Error, Refusal, Result, landing, threads};
use squadpost_store::Unit;
use squadpost_store::records::CodeRecord;
use squadpost_web::{Answer, App, Authenticated, Body, Path};
use squadpost_wire as wire;

use super::line::Line;

/// Close an issue and those that depend on it, and keep their code from landing. For humans.
#[utoipa::path(post, path = "/v1/issues/{id}/reject", params(("id" = String, Path)), request_body = wire::Rejection, responses((status = 200, body = wire::Rejected)))]
pub(crate) async fn reject(
    State(App { engine, .. }): State<App>,
    Authenticated(caller): Authenticated,
    Path(issue): Path<IssueRef>,
    Body(rejection): Body<wire::Rejection>,
) -> Answer<wire::Rejected> {
    caller.require_human("reject an issue")?;
    let unit = &caller.unit;
    let (thread, line) = (threads::issue(unit, issue).await?, Line::read(unit).await?);
    refuse_a_part(&line, &thread)?;
    let all = with_dependents(unit, &line, thread).await?;
    for thread in &all {
        refuse_if_landed(thread, &landing::code_of(unit, thread.id).await?)?;
    }
    let seen = landing::code_of(unit, all[0].id).await?;
    let is_listed =
        |it: &Thread| rejection.only.iter().all(|only| only.contains(&it.number().unwrap_or(0)));
    if rejection.commit.is_some_and(|it| it != seen.commit()) || !all.iter().all(is_listed) {
        let detail = "Its code, or what depends on it, has changed since you looked. Look again.";
        return Err(Refusal::Conflict.error("changed", detail).into());
    }

    // Closing an issue would start those that come after it, so they go first.
    for thread in all.iter().rev().filter(|_| !rejection.dry_run) {
        let attempt = || async {
            let unit = unit.afresh();
            let now: Thread = unit.require(thread.id).await?;
            refuse_if_landed(&now, &landing::code_of(&unit, now.id).await?)?;
            let decide =
                |plan: &mut Plan, context: &Context<'_>, _: &CodeRecord| plan.reject(context);
            engine
                .change_landing(&unit, Author::Actor(&caller.actor), (now.id, None), &decide)
                .await
        };
        engine.retry(attempt).await?;
    }
    let brief = |thread: &Thread| {
        let (issue, progress) = (thread.issue()?, thread.progress().to_string());
        let (number, title, status) = (issue.number, issue.title.clone(), issue.status);
        Some(wire::SubIssue { id: thread.id, number, title, status, progress })
    };
    Ok(Json(wire::Rejected { items: all.iter().filter_map(brief).collect() }))
}

/// Each after all that it depends on.
async fn with_dependents(unit: &Unit, line: &Line, thread: Thread) -> Result<Vec<Thread>> {
    let (mut seen, mut found) = (vec![thread.id], Vec::new());
    let mut path = vec![(dependents(unit, line, &thread).await?, thread)];
    while let Some((left, _)) = path.last_mut() {
        match left.pop() {
            None => found.extend(path.pop().map(|(_, thread)| thread)),
            Some(next) if next.is_closed() || seen.contains(&next.id) => {}
            Some(next) => {
                seen.push(next.id);
                path.push((dependents(unit, line, &next).await?, next));
            }
        }
    }
    found.reverse();
    Ok(found)
}

async fn dependents(unit: &Unit, line: &Line, thread: &Thread) -> Result<Vec<Thread>> {
    let mut ids = threads::tree(unit, thread.id).await?;
    ids.extend(thread.issue().into_iter().flat_map(|issue| &issue.dependents));
    let builders =
        line.entries.iter().filter(|it| it.needs.contains(&thread.id) || it.is_below(thread.id));
    ids.extend(builders.map(|entry| entry.thread.id));
    Ok(unit.get_all(ids).await?)
}

/// Its code would still arrive through an issue that has taken it in, or may be doing so.
fn refuse_a_part(line: &Line, thread: &Thread) -> Result<()> {
    let Some(entry) = line.get(thread.id) else { return Ok(()) };
    let may_be_carried = matches!(entry.stage(), Stage::New | Stage::Carried);
    let may_have_it = |it: &&Thread| {
        !it.is_closed()
            && (!it.ledger.is_at_rest() || (may_be_carried && line.get(it.id).is_some()))
    };
    let Some(whole) = entry.above.iter().rfind(may_have_it).map(Thread::label) else {
        return Ok(());
    };
    Err(too_late(format!(
        "{} is part of {whole}, which may have its code. Reject {whole}, or ask there for that part to be undone.",
        thread.label()
    )))
}

fn refuse_if_landed(thread: &Thread, code: &CodeRecord) -> Result<()> {
    let label = thread.label();
    match thread.stage_at(code.commit()) {
        Stage::Merged => {
            Err(too_late(format!("{label} is merged. `git revert` undoes its commit.")))
        }
        Stage::Merging => Err(too_late(format!(
            "{label} is being merged. If that was cut off, run `squadpost reject` in its repository."
        ))),
        _ => Ok(()),
    }
}

fn too_late(detail: String) -> Error {
    Refusal::Conflict.error("not_rejectable", detail)
}
