//! The way of finished code onto its base.

pub(crate) mod fits;
mod line;
pub(crate) mod reject;
mod standing;

use axum::Json;
use futures_util::{StreamExt, TryStreamExt, stream};
use squadpost_domain::{IssueRef, Thread, text};
use squadpost_engine::{Result, landing, threads, view};
use squadpost_store::Unit;
use squadpost_store::records::Review;
use squadpost_web::{Answer, Authenticated, Path, Query};
use squadpost_wire as wire;

use self::line::Line;
use crate::answer;

const ANSWER_BYTES: usize = 2_000;
const PARALLEL_QUERIES: usize = 16;

/// The open issues with code, and where each stands. For humans.
#[utoipa::path(get, path = "/v1/landing", params(wire::LandingQuery), responses((status = 200, body = wire::Candidates)))]
pub(crate) async fn list_candidates(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::LandingQuery>,
) -> Answer<wire::Candidates> {
    caller.require_human("read what is to land")?;
    let unit = &caller.unit;
    let mut items = candidates(unit).await?;
    if query.answers {
        add_answers(unit, &mut items).await?;
    }
    Ok(Json(wire::Candidates { items }))
}

pub(crate) async fn candidates(unit: &Unit) -> Result<Vec<wire::Candidate>> {
    let line = Line::read(unit).await?;
    let threads = Vec::from_iter(line.entries.iter().map(|entry| entry.thread.clone()));
    let issues = view::issues(unit, &threads).await?;
    unit.load_parties(line.entries.iter().filter_map(|it| it.author).map(Into::into).collect())
        .await?;
    Ok(standing::of_all(&line, issues, &unit.directory()?))
}

pub(crate) async fn add_answers(unit: &Unit, items: &mut [wire::Candidate]) -> Result<()> {
    let threads = unit.get_all::<Thread>(items.iter().map(|it| it.issue.id).collect()).await?;
    let reads = Vec::from_iter(threads.iter().map(|thread| answer::of(unit, thread)));
    let answers: Vec<_> = stream::iter(reads).buffered(PARALLEL_QUERIES).try_collect().await?;
    let bodies = answers.iter().map(|it| it.as_ref().map_or("", |comment| &comment.body));
    let bodies = view::Bodies::new(bodies);
    unit.load_parties(bodies.parties().collect()).await?;
    for (item, body) in items.iter_mut().zip(bodies.with_names(&unit.directory()?)) {
        // A runner ends a result with its own notes, the first of which names the branch.
        let words = body.rsplit_once("\n\nBranch `squadpost/").map_or(&*body, |(words, _)| words);
        item.answer = Some(text::abridged(words, ANSWER_BYTES));
    }
    Ok(())
}

/// An issue's own change as its runner has reported it, with the verdict on it.
#[utoipa::path(get, path = "/v1/issues/{id}/diff", params(("id" = String, Path)), responses((status = 200, body = wire::Review)))]
pub(crate) async fn get_diff(
    Authenticated(caller): Authenticated,
    Path(issue): Path<IssueRef>,
) -> Answer<wire::Review> {
    let unit = &caller.unit;
    let id = threads::issue(unit, issue).await?.id;
    let (record, review) = (landing::code_of(unit, id).await?, unit.get::<Review>(id).await?);
    let (code, check) = record.judged().unzip();
    let review = review.filter(|it| code.is_some_and(|code| code.commit == it.commit));
    let output = review.as_ref().map(|it| it.output.clone()).filter(|it| !it.is_empty());
    let diff = review.filter(|it| it.is_cut || !it.diff.is_empty());
    let diff = diff.map(|it| wire::Diff { text: it.diff, is_cut: it.is_cut, tests: it.tests });
    Ok(Json(wire::Review { code: code.cloned(), check, output, diff }))
}
