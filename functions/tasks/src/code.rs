//! An issue's code: what a report changes, and what follows from that.

use squadpost_domain::code::IssueCode;
use squadpost_domain::{CheckVerdict, Task, limits, text};
use squadpost_engine::tasks::would_answer;
use squadpost_engine::{Error, Result, landing, validate};
use squadpost_store::Unit;
use squadpost_store::records::{CodeRecord, Review};
use squadpost_wire::{Change, Diff};

/// Of a check's. A task's error has room for this and its heading.
const OUTPUT_BYTES: usize = 3_500;
pub(crate) const NONE_CHANGED: &str = "no code changed";

pub(crate) fn check(task: &Task, change: &Change) -> Result<()> {
    let Change { code, includes, conflicts, clashes, check, diff, note, .. } = change;
    if (code.is_some() || check.is_some()) && task.thread.is_conversation() {
        return Err(Error::invalid(
            "change",
            "only an issue has `code` and `check`; leave them out",
        ));
    }
    if diff.as_ref().is_some_and(|diff| diff.text.len() > Diff::BYTES) {
        let cause = format!("`diff` has at most {} bytes; cut it, and set `is_cut`", Diff::BYTES);
        return Err(Error::invalid("change", cause));
    }
    let tests = check.iter().map(|it| &it.changed_tests).chain(diff.iter().map(|it| &it.tests));
    for list in [includes, conflicts, clashes].into_iter().chain(tests.clone()) {
        validate::within("change", list.len(), 0..=Change::MOST_ITEMS)?;
    }
    let names =
        code.iter().flat_map(|IssueCode { branch, commit, base, start, remote, .. }| {
            [branch, commit, base, start].into_iter().chain(remote)
        });
    for name in
        names.chain(includes).chain(tests.flatten()).chain(check.iter().map(|it| &it.commit))
    {
        validate::not_blank("change", name)?;
        validate::line("change", name, limits::FACT_CHARS)?;
    }
    let mut texts =
        conflicts.iter().chain(clashes).chain(note).chain(check.iter().map(|it| &it.output));
    texts.try_for_each(|text| validate::text("change", text, Change::NOTE_CHARS).map(drop))
}

/// The issue's record with a report taken in. Runs that end together may report in any order.
async fn updated(unit: &Unit, task: &Task, change: &Change) -> Result<CodeRecord> {
    let mut record = landing::code_of(unit, task.thread).await?;
    if let Some(code) = &change.code {
        let is_new = record.code.as_ref().is_none_or(|known| known.commit != code.commit);
        if !is_new || !record.includes.iter().any(|start| code.commit.starts_with(start)) {
            (record.code, record.includes) = (Some(code.clone()), change.includes.clone());
            record.author = Some(task.agent).filter(|_| change.is_author).or(record.author);
            record.reporter.get_or_insert(task.agent);
        }
    }
    let is_current = |commit: &str| record.code.as_ref().is_some_and(|it| it.commit == commit);
    if let Some(facts) = change.check.as_ref().filter(|facts| is_current(&facts.commit)) {
        record.check = Some(facts.judge());
    }
    Ok(record)
}

pub(crate) async fn stage(unit: &Unit, task: &Task, change: &Change) -> Result<()> {
    if change.code.is_none() && change.check.is_none() {
        return Ok(());
    }
    let record = updated(unit, task, change).await?;
    unit.put(&record);
    let is_current = |commit: &String| commit == record.commit();
    let diff = change
        .diff
        .clone()
        .filter(|_| change.code.as_ref().is_some_and(|it| is_current(&it.commit)));
    let failed = change.check.as_ref().filter(|it| is_current(&it.commit) && !it.succeeded);
    if diff.is_some() || failed.is_some() {
        let Diff { text, is_cut, tests } = diff.unwrap_or_default();
        let output = failed.map_or("", |it| text::tail(it.output.trim(), OUTPUT_BYTES)).to_owned();
        let commit = record.commit().to_owned();
        unit.overwrite(&Review { issue: task.thread, commit, diff: text, is_cut, tests, output });
    }
    Ok(())
}

/// That of the issue's code once `change` is taken in, unless it has none.
pub(crate) async fn commit(unit: &Unit, task: &Task, change: &Change) -> Result<Option<String>> {
    Ok(updated(unit, task, change).await?.judged().map(|(code, _)| code.commit.clone()))
}

/// Why a run that completes with `result` has failed all the same. One that waits has not: it may
/// have asked another to mend the code.
pub(crate) async fn objection(
    unit: &Unit,
    task: &Task,
    change: &Change,
    result: Option<&str>,
) -> Result<Option<String>> {
    let mut objection = conflicts(unit, task, change)?;
    if objection.is_none() && !task.thread.is_conversation() {
        objection = failed_check(&updated(unit, task, change).await?, task, change);
    }
    Ok(if objection.is_some() && would_answer(unit, task, result).await? {
        objection
    } else {
        None
    })
}

fn conflicts(unit: &Unit, task: &Task, change: &Change) -> Result<Option<String>> {
    let directory = unit.directory()?;
    let is_delegated = task.delegators.iter().any(|&id| directory.is_agent(id));
    let clashes = change.clashes.iter().filter(|_| !is_delegated);
    let files: Vec<_> = change.conflicts.iter().chain(clashes).map(String::as_str).collect();
    Ok((!files.is_empty()).then(|| {
        let files = text::fence(&files.join("\n"));
        format!("These files have merge conflicts. Settle them, and leave no markers.\n{files}")
    }))
}

/// Nobody answers for code that another wrote.
fn failed_check(record: &CodeRecord, task: &Task, change: &Change) -> Option<String> {
    let own = change.check.as_ref().filter(|_| change.is_author);
    let has_failed = match own {
        Some(facts) => facts.judge().is(CheckVerdict::Failed),
        None => record.author == Some(task.agent) && record.judged()?.1.is(CheckVerdict::Failed),
    };
    let output = change.check.as_ref().map_or("", |it| text::tail(it.output.trim(), OUTPUT_BYTES));
    has_failed.then(|| format!("The check fails on this code, and not on its base.\n{output}"))
}

/// Whether the issue's code fails its check. Code that only exempt agents wrote may be meant to.
pub(crate) async fn fails_check(unit: &Unit, task: &Task, change: &Change) -> Result<bool> {
    let record = updated(unit, task, change).await?;
    let has_failed = record.judged().is_some_and(|(_, check)| check.is(CheckVerdict::Failed));
    Ok(has_failed && record.author.is_some())
}

/// Squadpost's own line for the answer of a run that has reported `change`, or none.
pub(crate) async fn evidence(
    unit: &Unit,
    task: &Task,
    change: Option<&Change>,
) -> Result<Option<String>> {
    if task.thread.is_conversation() {
        return Ok(None);
    } else if change.is_some_and(|change| change.unsaved || change.has_conflicts()) {
        return Ok(Some("unchecked: this work is not on the issue's branch".to_owned()));
    }
    let record = updated(unit, task, change.unwrap_or(&Change::default())).await?;
    let line = record.judged().map(|(code, check)| check.evidence(code));
    Ok(line.or_else(|| change.map(|_| NONE_CHANGED.to_owned())))
}
