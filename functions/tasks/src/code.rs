//! An issue's code: what a claim is told of it, and what a report changes.

use squadpost_domain::code::IssueCode;
use squadpost_domain::{Task, Thread, ThreadId, limits, text};
use squadpost_engine::tasks::would_answer;
use squadpost_engine::{Error, Result, validate};
use squadpost_store::records::CodeRecord;
use squadpost_store::{Address, Record, Unit};
use squadpost_wire::{Change, Lineage, Relative};

/// The issue, its parent and those that it comes after.
pub(crate) fn prefetch_keys(thread: &Thread) -> impl Iterator<Item = Address> {
    let ids = |issue: &squadpost_domain::Issue| {
        [&[thread.id][..], issue.parent.as_slice(), &issue.after].concat()
    };
    thread.issue().into_iter().flat_map(ids).map(CodeRecord::at)
}

/// `None` for a conversation. The records of all these issues have been loaded.
pub(crate) async fn lineage(
    unit: &Unit,
    thread: &Thread,
    children: &[Thread],
) -> Result<Option<Lineage>> {
    let Some(issue) = thread.issue() else { return Ok(None) };
    let own = unit.get::<CodeRecord>(thread.id).await?;
    let (code, pull) = own.map(|record| (record.code, record.pull)).unwrap_or_default();
    let finished = children.iter().filter(|child| child.unblocks() && !child.is_closed());
    Ok(Some(Lineage {
        code,
        pull,
        parent: relatives(unit, Vec::from_iter(issue.parent)).await?.pop(),
        after: relatives(unit, issue.after.clone()).await?,
        sub_issues: relatives(unit, finished.map(|child| child.id).collect()).await?,
    }))
}

async fn relatives(unit: &Unit, ids: Vec<ThreadId>) -> Result<Vec<Relative>> {
    let mut relatives = Vec::new();
    for thread in unit.get_all::<Thread>(ids).await? {
        relatives.push(Relative {
            id: thread.id,
            number: thread.number().unwrap_or_default(),
            closed: thread.is_closed(),
            code: unit.get::<CodeRecord>(thread.id).await?.and_then(|record| record.code),
        });
    }
    Ok(relatives)
}

pub(crate) fn check(task: &Task, change: &Change) -> Result<()> {
    let Change { code, includes, conflicts, clashes, note } = change;
    if code.is_some() && task.thread.is_conversation() {
        return Err(Error::invalid("change", "only an issue has `code`; leave it out"));
    }
    for list in [includes, conflicts, clashes] {
        validate::within("change", list.len(), 0..=Change::MOST_ITEMS)?;
    }
    let names =
        code.iter().flat_map(|IssueCode { branch, commit, base, start, remote, .. }| {
            [branch, commit, base, start].into_iter().chain(remote)
        });
    for name in names.chain(includes) {
        validate::not_blank("change", name)?;
        validate::line("change", name, limits::FACT_CHARS)?;
    }
    let mut texts = conflicts.iter().chain(clashes).chain(note);
    texts.try_for_each(|text| validate::text("change", text, Change::NOTE_CHARS).map(drop))
}

/// Stages the issue's new code. Runs that end together may report in any order.
pub(crate) async fn stage(unit: &Unit, issue: ThreadId, change: &Change) -> Result<()> {
    let Some(code) = &change.code else { return Ok(()) };
    let record = unit.get(issue).await?.unwrap_or_else(|| CodeRecord::new(issue));
    let is_superseded = record.code.as_ref().is_some_and(|known| known.commit != code.commit)
        && record.includes.iter().any(|start| code.commit.starts_with(start));
    if !is_superseded && record.code.as_ref() != Some(code) {
        let (code, includes) = (Some(code.clone()), change.includes.clone());
        unit.put(&CodeRecord { code, includes, ..record });
    }
    Ok(())
}

/// Why a run that completes with `result` has failed all the same. One that waits has not: it may
/// have asked another to mend the code.
pub(crate) async fn objection(
    unit: &Unit,
    task: &Task,
    change: &Change,
    result: Option<&str>,
) -> Result<Option<String>> {
    let directory = unit.directory()?;
    let is_delegated = task.delegators.iter().any(|&id| directory.is_agent(id));
    let clashes = change.clashes.iter().filter(|_| !is_delegated);
    let files: Vec<_> = change.conflicts.iter().chain(clashes).map(String::as_str).collect();
    if files.is_empty() || !would_answer(unit, task, result).await? {
        return Ok(None);
    }
    let files = text::fence(&files.join("\n"));
    Ok(Some(format!(
        "These files have merge conflicts. Settle them, and leave no markers.\n{files}"
    )))
}
