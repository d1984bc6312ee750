//! What an issue's code builds on, and changing where it stands on its way to the base.

use squadpost_domain::dispatch::{Author, Context, Plan};
use squadpost_domain::{ActorId, OutboxCommand, Progress, Thread, ThreadId};
use squadpost_store::records::CodeRecord;
use squadpost_store::{Record, Unit, boxed};

use crate::{Engine, Identity, LoadedContext, Result, after, threads, workspace};

pub type Decide<'a> = &'a (dyn Fn(&mut Plan, &Context<'_>, &CodeRecord) + Sync);

/// The issue's record, which is empty if it has no code.
#[boxed]
pub async fn code_of(unit: &Unit, issue: ThreadId) -> Result<CodeRecord> {
    Ok(unit.get(issue).await?.unwrap_or_else(|| CodeRecord::new(issue)))
}

/// The issues outside it that it or its sub-issues come after. One that has no code of its own
/// stands for its sub-issues too.
#[boxed]
pub async fn builds_on(unit: &Unit, thread: &Thread) -> Result<Vec<Thread>> {
    let (own, mut found) = (with_sub_issues(unit, thread).await?, Vec::<Thread>::new());
    for member in &own {
        for blocker in after::blockers(unit, member).await? {
            if member.id != thread.id && !blocker.unblocks() {
                continue;
            }
            let with_code = match blocker.candidacy() {
                Some(_) => vec![blocker],
                None => with_sub_issues(unit, &blocker).await?,
            };
            for other in with_code {
                if !other.is_within(thread.id) && found.iter().all(|it| it.id != other.id) {
                    found.push(other);
                }
            }
        }
    }
    Ok(found)
}

async fn with_sub_issues(unit: &Unit, thread: &Thread) -> Result<Vec<Thread>> {
    if thread.issue().is_none_or(|issue| issue.children.is_empty()) {
        return Ok(vec![thread.clone()]);
    }
    Ok(unit.get_all(threads::tree(unit, thread.id).await?).await?)
}

impl Engine {
    /// Commits what `decide` makes of an issue and its code, with all else that `unit` has staged.
    /// Returns the issue as it is then. `also` is an agent that it may wake, beside the code's own.
    #[boxed]
    pub async fn change_landing(
        &self,
        unit: &Unit,
        author: Author<'_>,
        (issue, also): (ThreadId, Option<ActorId>),
        decide: Decide<'_>,
    ) -> Result<Thread> {
        unit.load(vec![Thread::at(issue), CodeRecord::at(issue)]).await?;
        let (thread, code) =
            (threads::issue(unit, issue.into()).await?, code_of(unit, issue).await?);
        let workspace = workspace::load(unit).await?;
        let agents = code.mender().into_iter().chain(also).map(Into::into).collect();
        let identity = Identity::of(unit, &workspace, author);
        let mut loaded = LoadedContext::of(identity, Some(&thread), agents).await?;
        loaded.add_everybody_involved(&thread).await?;
        let plan = loaded.plan(&thread, |plan, context| decide(plan, context, &code)).await?;
        unit.check::<CodeRecord>(issue);
        self.commit_plan(unit, &plan).await?;
        if plan.commands.iter().any(|(_, command)| *command == OutboxCommand::Withdraw) {
            self.drain_now(unit.workspace(), issue).await;
        }
        self.spread_urgency(unit.workspace(), Some(&thread), &plan.thread).await;
        Ok(plan.thread)
    }

    /// For an issue that has been merged. Those above and below it that have finished with no code
    /// of their own are merged with it, but for one that has other code below it still to land.
    #[boxed]
    pub async fn merge_relatives(
        &self,
        unit: &Unit,
        author: Author<'_>,
        merged: &Thread,
    ) -> Result<()> {
        let unit = unit.afresh();
        let top = merged.with_ancestors().pop().unwrap_or(merged.id);
        let family = with_sub_issues(&unit, &unit.require(top).await?).await?;
        let codes = unit.get_all::<CodeRecord>(family.iter().map(|it| it.id).collect()).await?;
        let has_code =
            |it: &&Thread| codes.iter().any(|of| of.issue == it.id && of.judged().is_some());
        let to_land = Vec::from_iter(family.iter().filter(|it| it.is_candidate()).filter(has_code));
        let is_over = |it: &Thread| {
            !it.has_work_ahead() && to_land.iter().all(|other| !other.is_within(it.id))
        };
        let above = family.iter().filter(|it| merged.is_within(it.id) && is_over(it));
        let tops = Vec::from_iter(above.map(|it| it.id));
        for relative in family.iter().rev().filter(|it| !it.is_closed() && is_over(it)) {
            let decide = |plan: &mut Plan, context: &Context<'_>, code: &CodeRecord| {
                if code.judged().is_none() && plan.thread.progress() == Progress::Finished {
                    plan.note_merged(context, code.commit());
                }
            };
            if tops.iter().any(|&top| relative.is_within(top)) {
                let attempt = || async {
                    self.change_landing(&unit.afresh(), author, (relative.id, None), &decide).await
                };
                self.retry(attempt).await?;
            }
        }
        Ok(())
    }
}
