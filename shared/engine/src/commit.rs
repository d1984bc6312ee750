//! Committing a unit, and telling those whom it concerns.

use squadpost_domain::dispatch::{Author, Context, Plan};
use squadpost_domain::{Comment, Reason, Thread, ThreadId, Verdict, Warning, WorkspaceId};
use squadpost_store::queue::Ring;
use squadpost_store::records::{HeldWakes, IssueOrder, OutboxRow, OwedIn};
use squadpost_store::{Signal, Unit, boxed};

use crate::push::Audience;
use crate::{Engine, Identity, LoadedContext, Result, metrics, workspace};

/// An [`OwedIn`] that stays is harmless, and a closing must fit one transaction.
const MOST_HINTS_DELETED: usize = 4;

impl Engine {
    /// A ring that fails does not fail the commit: the sweeper makes it good.
    #[boxed]
    pub async fn commit(&self, unit: &Unit) -> Result<()> {
        let (mut rings, mut audience) = (Vec::new(), Audience::default());
        for signal in unit.commit().await? {
            match signal {
                Signal::Outbox(thread) => rings.push(Ring { workspace: unit.workspace(), thread }),
                Signal::Actor(actor) => audience.actors.extend([actor]),
                Signal::Everybody => audience.held_back = true,
            }
        }
        self.tell(unit.workspace(), audience);
        if !rings.is_empty()
            && let Err(error) = self.queue.ring(&rings).await
        {
            tracing::warn!(%error, "a ring was lost; the sweeper will ring again");
        }
        Ok(())
    }

    /// Has Squadpost itself change a thread.
    #[boxed]
    pub async fn change_thread(
        &self,
        workspace: WorkspaceId,
        thread: ThreadId,
        decide: &(dyn Fn(&mut Plan, &Context<'_>) + Sync),
    ) -> Result<()> {
        self.retry(|| async {
            let unit = self.unit(workspace);
            let (workspace, thread) = (workspace::load(&unit).await?, unit.require(thread).await?);
            let identity = Identity::of(&unit, &workspace, Author::Squadpost);
            let mut loaded = LoadedContext::of(identity, Some(&thread), Vec::new()).await?;
            loaded.add_everybody_involved(&thread).await?;
            self.commit_plan(&unit, &loaded.plan(&thread, decide).await?).await
        })
        .await
    }

    /// Commits a plan, along with whatever else the unit has staged, and logs its decisions.
    #[boxed]
    pub async fn commit_plan(&self, unit: &Unit, plan: &Plan) -> Result<()> {
        stage_plan(unit, plan);
        let delivery = self.deliver_at_once(unit, plan).await?;
        plan.parts().skip(delivery.is_some().into()).for_each(|part| stage_commands(unit, part));
        self.commit(unit).await?;
        plan.parts().flat_map(|part| &part.comments).for_each(log_decisions);
        if let Some(delivery) = delivery {
            delivery.log();
        }
        Ok(())
    }
}

/// All but its commands.
pub(crate) fn stage_plan(unit: &Unit, plan: &Plan) {
    unit.check::<Thread>(plan.thread.id);
    for part in plan.parts().filter(|part| part.before.as_ref() != Some(&part.thread)) {
        stage_head(unit, part.before.as_ref(), &part.thread);
        part.comments.iter().for_each(|comment| stage_comment(unit, comment));
    }
    if let Some(task) = &plan.task {
        unit.put(task);
    }
}

/// Those for the plan's own thread.
pub(crate) fn stage_commands(unit: &Unit, plan: &Plan) {
    for (number, command) in plan.commands.iter().cloned() {
        unit.put(&OutboxRow { thread: plan.thread.id, number, command, given_at: unit.now() });
        unit.signal(Signal::Outbox(plan.thread.id));
    }
}

fn stage_comment(unit: &Unit, comment: &Comment) {
    unit.put(comment);
    let held = comment.decisions.iter().filter_map(|decision| match decision.verdict {
        Verdict::Hold(hold) => Some((decision.target, hold)),
        _ => None,
    });
    let wakes: Vec<_> = held.collect();
    if !wakes.is_empty() {
        let (thread, seq, author, held_at) =
            (comment.thread, comment.seq(), comment.author, unit.now());
        let review_at = held_at + HeldWakes::FIRST_REVIEW;
        unit.put(&HeldWakes { thread, seq, author, wakes, held_at, review_at });
    }
}

/// The only way to write a head, so that what follows from a change to it is never missed.
pub(crate) fn stage_head(unit: &Unit, before: Option<&Thread>, thread: &Thread) {
    unit.put(thread);
    let id = thread.id;
    let owed_before = before.map(|it| it.ledger.without_tasks()).unwrap_or_default();
    let owing = thread.ledger.without_tasks();
    for &agent in owing.difference(&owed_before) {
        unit.overwrite(&OwedIn { agent, thread: id });
    }
    for &agent in owed_before.difference(&owing).take(MOST_HINTS_DELETED) {
        unit.erase::<OwedIn>((agent, id));
    }

    // Tasks can become ready without being written.
    let Some(before) = before else { return };
    for agent in before.ledger.agents() {
        let is_deferred = |head: &Thread| head.ledger.still_reporting_to(agent).is_some();
        if is_deferred(before) && !is_deferred(thread) {
            unit.signal(Signal::Actor(agent));
        }
    }
    if let Some((was, is)) = before.issue().zip(thread.issue()) {
        let frees_others = !is.dependents.is_empty() && thread.unblocks() && !before.unblocks();
        let frees_sub_issues = !is.after.is_empty() && thread.is_closed() && !before.is_closed();
        let may_unblock = frees_others || frees_sub_issues || was.after != is.after;
        if may_unblock {
            unit.overwrite(&IssueOrder(u64::from_le_bytes(unit.store().random())));
        }
        if may_unblock || was.budget != is.budget {
            unit.signal(Signal::Everybody);
        }
    }
}

/// Ids and codes only: users' text stays out of the logs.
fn log_decisions(comment: &Comment) {
    let (comment_id, thread_id) = (comment.id, comment.thread);
    let author_id = comment.author.map(tracing::field::display);
    tracing::info!(%comment_id, %thread_id, author_id, kind = %comment.kind, "comment accepted");
    for decision in &comment.decisions {
        metrics::wake(&decision.verdict);
        let target_id = decision.target;
        if decision.is_unverified() {
            let reason = Reason::RosterUnverified;
            tracing::warn!(%comment_id, %thread_id, author_id, %target_id, %reason, "wake passed unchecked");
        }
        let Some(reason) = decision.verdict.reason() else { continue };
        match decision.verdict {
            Verdict::Hold(_) => {
                tracing::info!(%comment_id, %thread_id, author_id, %target_id, %reason, "wake held")
            }
            Verdict::Block(_) => {
                tracing::warn!(%comment_id, %thread_id, author_id, %target_id, %reason, "wake blocked")
            }
            Verdict::Pass | Verdict::Unverified => {}
        }
    }
    for warning in &comment.warnings {
        if let Warning::LabelMismatch { party, .. } = warning {
            tracing::warn!(%comment_id, %thread_id, author_id, target_id = %party, reason = "label_mismatch", "label corrected");
        }
    }
}
