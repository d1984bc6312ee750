//! The issues that have finished lately, each with its answer and its code.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use squadpost_domain::{ActorId, Thread, ThreadId, Timestamp, text};
use squadpost_engine::{Result, view};
use squadpost_store::Unit;
use squadpost_store::records::{FinishedIssue, LeftOff};
use squadpost_wire::{self as wire, Section};

use super::{SEARCHED, SECTION_ITEMS, section};
use crate::{answer, code};

const ANSWER_BYTES: usize = 800;
const AGENTS_SEARCHED: usize = 50;

pub(super) async fn since(unit: &Unit, since: Timestamp) -> Result<Section<wire::Finished>> {
    let (entries, more) = entries_since(unit, since).await?;
    let Section { items: topmost, more } = section(fold_sub_issues(&entries), more);
    let threads = unit.get_all::<Thread>(topmost.iter().map(|&(id, _)| id).collect()).await?;
    let mut issues = view::issues(unit, &threads).await?;
    view::add_usage(unit, &mut issues).await?;
    let shown = issues.into_iter().zip(&threads).zip(topmost);
    let shown =
        shown.map(|((issue, thread), (_, sub_issues))| show(unit, thread, issue, sub_issues));
    Ok(Section { items: try_join_all(Vec::from_iter(shown)).await?, more })
}

/// Newest first, and whether there may be more.
async fn entries_since(unit: &Unit, since: Timestamp) -> Result<(Vec<FinishedIssue>, bool)> {
    let mut found: Vec<FinishedIssue> = Vec::new();
    while found.len() < SEARCHED {
        let listing = FinishedIssue::newest_first().after(found.last().map(|it| (it.at, it.id)));
        let (page, more) = unit.list(listing, SECTION_ITEMS).await?;
        let is_last = !more || page.last().is_none_or(|last| last.at < since);
        found.extend(page.into_iter().filter(|entry| entry.at >= since));
        if is_last {
            return Ok((found, false));
        }
    }
    Ok((found, true))
}

/// Those whose parents are not among `entries`, each with the number of those below it.
fn fold_sub_issues(entries: &[FinishedIssue]) -> Vec<(ThreadId, usize)> {
    let parents: BTreeMap<_, _> = entries.iter().map(|entry| (entry.id, entry.parent)).collect();
    let mut sizes: BTreeMap<ThreadId, usize> = BTreeMap::new();
    for entry in entries {
        let above = |id: &ThreadId| parents[id].filter(|parent| parents.contains_key(parent));
        let topmost = std::iter::successors(Some(entry.id), above).last().unwrap_or(entry.id);
        *sizes.entry(topmost).or_default() += 1;
    }
    entries.iter().filter_map(|entry| Some((entry.id, sizes.get(&entry.id)? - 1))).collect()
}

async fn show(
    unit: &Unit,
    thread: &Thread,
    issue: wire::Issue,
    sub_issues: usize,
) -> Result<wire::Finished> {
    let answer = answer(unit, thread).await?;
    let mut code = issue.code.clone().map(Into::into);
    // A worker may report its own branch alone.
    if code.is_none() && !has_changed_none(answer.as_ref().map(|(_, answer)| answer)) {
        let mut left_off = unit.list_up_to(LeftOff::in_thread(thread.id), AGENTS_SEARCHED).await?;
        left_off.sort_by_key(|it| answer.as_ref().is_none_or(|&(agent, _)| agent != it.agent));
        code = left_off.into_iter().find_map(|it| it.code);
    }
    Ok(wire::Finished {
        issue,
        sub_issues,
        answer: answer.map(|(_, answer)| answer),
        code,
        group: None,
    })
}

async fn answer(unit: &Unit, thread: &Thread) -> Result<Option<(ActorId, wire::FinalAnswer)>> {
    let Some(comment) = answer::of(unit, thread).await? else { return Ok(None) };
    let Some(agent) = comment.author else { return Ok(None) };
    let body = view::Bodies::new([comment.body.as_str()].into_iter());
    unit.load_parties(body.parties().chain([agent.into()]).collect()).await?;
    let directory = unit.directory()?;
    let text = body.with_names(&directory).concat();
    Ok(Some((
        agent,
        wire::FinalAnswer {
            from: view::named(&directory, agent),
            seq: comment.seq(),
            truncated: text.len() > ANSWER_BYTES,
            text: text::abridged(&text, ANSWER_BYTES),
            evidence: comment.evidence,
        },
    )))
}

pub(super) fn group(finished: &wire::Finished, candidates: &[wire::Candidate]) -> Option<String> {
    let wire::Finished { issue, answer, code, .. } = finished;
    let mut own =
        candidates.iter().filter(|it| it.issue.id == issue.id || it.above.contains(&issue.id));
    let has_none = code.is_none() && issue.landing.is_none() && has_changed_none(answer.as_ref());
    let group = own.find_map(|candidate| candidate.group.clone());
    group.or_else(|| has_none.then(|| wire::Finished::NO_CODE_CHANGED.to_owned()))
}

fn has_changed_none(answer: Option<&wire::FinalAnswer>) -> bool {
    answer.is_some_and(|answer| answer.evidence.as_deref() == Some(code::NONE_CHANGED))
}
