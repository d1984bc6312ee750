//! Putting an issue after others.

use std::collections::BTreeSet;

use squadpost_domain::{Issue, IssueRef, Thread, ThreadId, limits};
use squadpost_store::records::ThreadList;
use squadpost_store::{Unit, boxed};

use crate::commit::stage_head;
use crate::{Error, Result, threads};

/// Of the issues that the search for a cycle reads, how many the commit depends on.
const MOST_CHECKED: usize = 8;

/// See [`Thread::blockers`].
#[boxed]
pub async fn blockers(unit: &Unit, thread: &Thread) -> Result<Vec<Thread>> {
    Ok(thread.blockers(&related(unit, thread).await?).into_iter().cloned().collect())
}

/// Its ancestors, and all that it and they come after.
async fn related(unit: &Unit, thread: &Thread) -> Result<Vec<Thread>> {
    let mut related = unit.get_all::<Thread>(thread.ancestors().to_vec()).await?;
    let named = related.iter().chain([thread]).flat_map(Thread::after).copied();
    related.extend(unit.get_all(Vec::from_iter(named.collect::<BTreeSet<_>>())).await?);
    Ok(related)
}

/// Whether `issue` cannot finish before `other` has.
pub(crate) async fn has_to_follow(unit: &Unit, issue: &Thread, other: ThreadId) -> Result<bool> {
    Ok(search(unit, awaited(unit, issue).await?, &|it| it.id == other).await?.is_some())
}

/// Stages the blockers' side of putting the issue `id` after `named`, and returns their ids.
#[boxed]
pub async fn stage(
    unit: &Unit,
    id: ThreadId,
    issue: &Issue,
    named: &[IssueRef],
) -> Result<Vec<ThreadId>> {
    if named.len() > limits::BLOCKERS {
        return Err(Error::too_large(format!(
            "An issue comes after at most {} others. Put them under one parent, and name that.",
            limits::BLOCKERS
        )));
    }
    let mut blockers = Vec::new();
    for &named in named {
        let blocker = threads::issue_in(unit, "after", named).await?.id;
        blockers.extend((!blockers.contains(&blocker)).then_some(blocker));
    }
    refuse_cycle(unit, id, issue, &blockers).await?;

    for before in unit.get_all::<Thread>([&issue.after[..], &blockers].concat()).await? {
        let (was, is) = (issue.after.contains(&before.id), blockers.contains(&before.id));
        let mut blocker = before.clone();
        let Some(Issue { dependents, .. }) = blocker.issue_mut().filter(|_| was != is) else {
            continue;
        };
        dependents.retain(|&other| other != id);
        dependents.extend(is.then_some(id));
        if dependents.len() > limits::DEPENDENTS {
            return Err(Error::too_large(format!(
                "{} issues come after {} already. Put this one after one of those.",
                limits::DEPENDENTS,
                before.label()
            )));
        }
        stage_head(unit, Some(&before), &blocker);
    }
    Ok(blockers)
}

async fn refuse_cycle(
    unit: &Unit,
    id: ThreadId,
    issue: &Issue,
    blockers: &[ThreadId],
) -> Result<()> {
    let blockers = unit.get_all::<Thread>(blockers.to_vec()).await?;
    // Its sub-issues will wait for those outside it too.
    for is_inherited in [false, true] {
        let from = blockers
            .iter()
            .filter(|it| it.ancestors().contains(&id) != is_inherited)
            .map(|it| it.id);
        let waits = |it: &Thread| {
            it.id == id || issue.ancestors.contains(&it.id) || (is_inherited && it.is_within(id))
        };
        if let Some(found) = search(unit, from.collect(), &waits).await? {
            let cause = format!(
                "that would be a cycle, in which {} waits for itself; take one of its links out",
                found.label()
            );
            return Err(Error::invalid("after", cause));
        }
    }
    Ok(())
}

/// One that `fits` among `next` and all that they wait for.
async fn search(
    unit: &Unit,
    mut next: Vec<ThreadId>,
    fits: &(dyn Fn(&Thread) -> bool + Sync),
) -> Result<Option<Thread>> {
    let (mut seen, most_checked) = (BTreeSet::new(), next.len() + MOST_CHECKED);
    while !next.is_empty() {
        next.retain(|&found| seen.insert(found));
        for thread in unit.get_all::<Thread>(std::mem::take(&mut next)).await? {
            if fits(&thread) {
                return Ok(Some(thread));
            }
            if seen.len() <= most_checked {
                unit.check::<Thread>(thread.id);
            }
            next.extend(awaited(unit, &thread).await?);
            // To reopen an issue is never refused, so it must not be able to complete a cycle.
            let related = related(unit, &thread).await?;
            next.extend(thread.possible_blockers(&related).iter().map(|it| it.id));
        }
    }
    Ok(None)
}

/// An issue waits for its blockers, its sub-issues, and the issues that its runs have opened.
pub(crate) async fn awaited(unit: &Unit, thread: &Thread) -> Result<Vec<ThreadId>> {
    let mut ids =
        Vec::from_iter(thread.ledger.awaited_issues().chain(thread.after().iter().copied()));
    if !thread.ancestors().is_empty() {
        ids.extend(blockers(unit, thread).await?.iter().map(|blocker| blocker.id));
    }
    if thread.issue().is_some_and(|issue| !issue.children.is_empty()) {
        let children = ThreadList::SubIssuesOf(thread.id).entries();
        ids.extend(unit.list_up_to(children, usize::MAX).await?.iter().map(|child| child.id));
    }
    Ok(ids)
}
