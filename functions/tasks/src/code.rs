//! An issue's code: what a report changes, and what follows from that.

use squadpost_domain::code::{Check, IssueCode};
use squadpost_domain::{CheckVerdict, Task, Thread, limits, text};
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
        if is_new && change.is_author {
            record.undone.add(task, true);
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

/// Follows [`stage`], for a run whose agent has given up.
pub(crate) async fn give_up(unit: &Unit, task: &Task) -> Result<()> {
    if !task.thread.is_conversation() {
        let mut record = landing::code_of(unit, task.thread).await?;
        let has_code = record.judged().is_some() && record.author == Some(task.agent);
        record.undone.add(task, has_code);
        unit.put(&record);
    }
    Ok(())
}

/// What an issue's code means for the answer of a run.
#[derive(Debug, Default)]
pub(crate) struct Bearing {
    /// Squadpost's own line.
    pub(crate) evidence: Option<String>,
    pub(crate) commit: Option<String>,
    /// The answer cannot finish the issue.
    pub(crate) is_in_vain: bool,
}

/// Follows [`stage`], for a run that completes and has reported `change`, or none.
pub(crate) async fn complete(unit: &Unit, task: &Task, change: Option<&Change>) -> Result<Bearing> {
    if task.thread.is_conversation() {
        return Ok(Bearing::default());
    }
    let mut record = landing::code_of(unit, task.thread).await?;
    if !record.undone.is_empty() {
        let thread: Thread = unit.require(task.thread).await?;
        record.undone.complete(task, change.is_some_and(|it| it.is_author), &thread.ledger);
        unit.put(&record);
    }
    let (judged, is_undone) = (record.judged(), !record.undone.is_empty());
    let evidence = match &judged {
        _ if change.is_some_and(|change| change.unsaved || change.has_conflicts()) => {
            Some("unchecked: this work is not on the issue's branch".to_owned())
        }
        Some((code, check)) if is_undone => {
            Some(format!("{}, but an agent has left its work undone", check.evidence(code)))
        }
        Some((code, check)) => Some(check.evidence(code)),
        None => change.map(|_| NONE_CHANGED.to_owned()),
    };
    // Code that only exempt agents wrote may be meant to fail.
    let fails = |(_, check): &(_, Check)| check.is(CheckVerdict::Failed) && record.author.is_some();
    Ok(Bearing {
        evidence,
        is_in_vain: is_undone || judged.as_ref().is_some_and(fails),
        commit: judged.map(|(code, _)| code.commit.clone()),
    })
}

/// Follows [`stage`]. Why a run that completes with `result` has failed all the same. One that waits
/// has not: it may have asked another to mend the code.
pub(crate) async fn objection(
    unit: &Unit,
    task: &Task,
    change: &Change,
    result: Option<&str>,
) -> Result<Option<String>> {
    let mut objection = conflicts(unit, task, change)?;
    if objection.is_none() && !task.thread.is_conversation() {
        objection = failed_check(&landing::code_of(unit, task.thread).await?, task, change);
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
