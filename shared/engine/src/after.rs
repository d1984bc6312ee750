//! Putting an issue after others.

use std::collections::BTreeSet;

use squadpost_domain::{Issue, IssueRef, Thread, ThreadId, limits};
use squadpost_store::records::ThreadList;
use squadpost_store::{Unit, boxed};

use crate::commit::stage_head;
use crate::{Error, Result, threads};

/// Of the issues that the search for a cycle reads, how many the commit depends on.
const MOST_CHECKED: usize = 8;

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

/// An issue waits for those that it comes after, and for its sub-issues.
async fn refuse_cycle(
    unit: &Unit,
    id: ThreadId,
    issue: &Issue,
    blockers: &[ThreadId],
) -> Result<()> {
    let (mut seen, mut next) = (BTreeSet::new(), blockers.to_vec());
    while !next.is_empty() {
        next.retain(|&found| seen.insert(found));
        for thread in unit.get_all::<Thread>(std::mem::take(&mut next)).await? {
            if thread.id == id || issue.ancestors.contains(&thread.id) {
                let label = thread.label();
                let cause = format!(
                    "that would be a cycle, in which {label} waits for itself; take one of its links out"
                );
                return Err(Error::invalid("after", cause));
            }
            if seen.len() <= blockers.len() + MOST_CHECKED {
                unit.check::<Thread>(thread.id);
            }
            let Some(found) = thread.issue() else { continue };
            next.extend(&found.after);
            if !found.children.is_empty() {
                let children = ThreadList::SubIssuesOf(thread.id).entries();
                next.extend(unit.list_up_to(children, usize::MAX).await?.iter().map(|it| it.id));
            }
        }
    }
    Ok(())
}
