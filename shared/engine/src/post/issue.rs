//! Opening an issue.

use squadpost_domain::budget::SetBudget;
use squadpost_domain::dispatch::{Context, Plan, inherited_gate};
use squadpost_domain::mention::Found;
use squadpost_domain::{CommentKind, Issue, IssueRef, Party, Subject, Thread, ThreadId, limits};
use squadpost_store::records::{IssueCounter, RunningTasks};
use squadpost_store::{Address, Record, Unit, boxed};
use squadpost_wire as wire;

use crate::compose::Composer;
use crate::names::{self, Place};
use crate::{Error, Identity, LoadedContext, Result, after, threads, validate};

pub(super) fn prefetch_keys(new: &wire::NewIssue) -> Vec<Address> {
    let parent = new.parent.and_then(IssueRef::id).map(Thread::at);
    let assignee = new.assignee.as_deref().and_then(names::prefetch_keys);
    [IssueCounter::at(())].into_iter().chain(parent).chain(assignee).collect()
}

pub(super) async fn plan(
    identity: Identity<'_>,
    new: &wire::NewIssue,
    found: &Found<'_>,
) -> Result<Plan> {
    let unit = identity.unit;
    let assignee = assignee(unit, new.assignee.as_deref()).await?;
    let parent = match new.parent {
        Some(named) => Some(threads::issue_in(unit, "parent", named).await?),
        None => None,
    };
    let id = ThreadId::for_issue(unit.now(), &unit.store().random());
    let working_on = working_on(identity).await?;
    let mut issue = Issue {
        number: threads::take_number(unit, id).await?,
        gate: inherited_gate(parent.as_ref(), working_on.iter()),
        ..Issue::new(title(&new.title)?, identity.actor_id(), unit.now())
    };
    // With the agent's own token and several tasks, it is not known which of them opens the issue.
    let is_known = identity.bound_task.is_some() || working_on.len() == 1;
    issue.place(parent.as_ref(), working_on.first().filter(|_| is_known));
    if new.wait_for_all && issue.parent.or(issue.origin).is_none() {
        return Err(Error::invalid(
            "wait_for_all",
            "it wakes you on the parent; give `parent` too",
        ));
    }
    if new.budget.is_some() && identity.author.agent().is_some() {
        return Err(Error::forbidden(
            "Only a human may set a budget. Leave it out: that of the parent covers a sub-issue.",
        ));
    }
    SetBudget::patch(&mut issue.budget, Some(new.budget), unit.now());
    issue.after = after::stage(unit, id, &issue, &new.after).await?;
    issue.priority = new.priority.or(parent.as_ref().map(Thread::priority)).unwrap_or_default();
    let origin =
        working_on.iter().find(|it| Some(it.id) == issue.origin && !issue.after.contains(&it.id));
    let waiting = parent.iter().chain(origin).filter(|it| it.issue().is_some() && !it.is_closed());
    issue.set_needed_at(waiting.map(Thread::urgency));
    let thread = Thread::new(id, Subject::Issue(issue.into()));
    let named = found.parties().into_iter().chain(assignee.as_ref().map(Party::id));
    let mut loaded = LoadedContext::of(identity, Some(&thread), named.collect()).await?;
    let body = Composer::draft(unit, found, loaded.directory(), CommentKind::Opened).await?;

    let open = |plan: &mut Plan, context: &Context<'_>| {
        plan.open(context, body.clone(), assignee.as_ref())?;
        if new.wait_for_all {
            plan.wait_above(context);
        }
        Ok(())
    };
    let plan = loaded.try_plan(&thread, open).await?;
    if new.wait_for_all && !plan.thread.ledger.has_open_request_of(identity.actor_id()) {
        let cause = "the sub-issue wakes no agent, so no answer would come; assign it to an agent or a squad";
        return Err(Error::invalid("wait_for_all", cause));
    }
    if new.wait_for_all && loaded.context().is_after_origin {
        let cause = "the issue comes after the one that you work on, which would wait for it in turn; drop one of the two";
        return Err(Error::invalid("wait_for_all", cause));
    }
    Ok(plan)
}

/// The threads in which the author has a running task, that of its token first.
async fn working_on(identity: Identity<'_>) -> Result<Vec<Thread>> {
    let mut running = RunningTasks::of(identity.unit, identity.actor_id()).await?.tasks;
    running.sort_by_key(|entry| Some(entry.task) != identity.bound_task);
    Ok(identity.unit.get_all(running.iter().map(|entry| entry.thread).collect()).await?)
}

pub fn title(text: &str) -> Result<String> {
    validate::not_blank("title", text)?;
    validate::line("title", text, limits::TITLE_CHARS)
}

#[boxed]
pub async fn assignee(unit: &Unit, text: Option<&str>) -> Result<Option<Party>> {
    let Some(text) = text else { return Ok(None) };
    names::party(unit, text, names::ANY_KIND, Place::Field("assignee")).await.map(Some)
}
