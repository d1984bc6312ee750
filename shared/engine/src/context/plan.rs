//! Making a plan, and refusing one that cannot stand.

use std::collections::BTreeMap;

use squadpost_domain::dispatch::{AssignmentBlocked, Context, Plan};
use squadpost_domain::{ActorId, Block, Comment, CommentKind, Thread, ThreadId, Verdict, limits};
use squadpost_store::Json;

use super::LoadedContext;
use crate::view::detail::Wake;
use crate::{Error, Refusal, Result, after, metrics};

impl LoadedContext<'_> {
    /// Has `decide` fill a plan for `thread`.
    pub async fn plan(
        &mut self,
        thread: &Thread,
        decide: impl Fn(&mut Plan, &Context<'_>),
    ) -> Result<Plan> {
        let infallible = |plan: &mut Plan, context: &Context<'_>| {
            decide(plan, context);
            Ok(())
        };
        self.try_plan(thread, infallible).await
    }

    /// The same for a plan that assigns the issue, which may be blocked.
    pub async fn try_plan(
        &mut self,
        thread: &Thread,
        decide: impl Fn(&mut Plan, &Context<'_>) -> Result<(), AssignmentBlocked>,
    ) -> Result<Plan> {
        let make = |loaded: &Self| {
            let (mut plan, context) = (Plan::new(thread, &loaded.others), loaded.context());
            decide(&mut plan, &context)?;
            plan.conclude(&context);
            Ok(plan)
        };
        let mut made = make(self);
        if let Some((plan, origin)) =
            made.as_ref().ok().and_then(|it| Some((it, newly_waiting(it)?)))
            && after::has_to_follow(self.identity.unit, &plan.thread, origin).await?
        {
            self.is_after_origin = true;
            made = make(self);
        }
        // Few plans go beyond the comment that was asked for, so those whom the others concern are
        // not read until a plan does. The plan is then made again.
        if made.as_ref().is_ok_and(goes_further) {
            self.add_everybody_involved(thread).await?;
            made = make(self);
        }
        match made {
            Err(blocked) => Err(self.refuse(thread, blocked).await?),
            Ok(plan) => {
                if adds_work(&plan) {
                    plan.parts().try_for_each(check_limits)?;
                }
                Ok(plan)
            }
        }
    }

    async fn refuse(
        &mut self,
        thread: &Thread,
        AssignmentBlocked { target, block }: AssignmentBlocked,
    ) -> Result<Error> {
        let reason = block.reason();
        self.log_refusal(thread, target, &block, "assignment blocked");
        if let Block::OutsideSquad(squad) = block {
            self.add_roster(squad).await?;
        }
        let wake = Wake {
            directory: &self.directory,
            thread: Some(thread.handle()),
            author: self.identity.author.id(),
            target,
        };
        Ok(Refusal::Forbidden.error(reason.as_str(), wake.blocked(&block)))
    }

    /// For a wake whose block fails its request, and so leaves no receipt.
    pub(crate) fn log_refusal(&self, thread: &Thread, target: ActorId, block: &Block, what: &str) {
        let (author_id, reason) = (self.identity.actor_id(), block.reason());
        tracing::warn!(thread_id = %thread.id, %author_id, target_id = %target, %reason, "{what}");
        metrics::wake(&Verdict::Block(block.clone()));
    }
}

fn goes_further(plan: &Plan) -> bool {
    plan.comments.iter().any(|comment| comment.kind == CommentKind::System)
        || plan.parts().skip(1).any(|above| !above.comments.is_empty())
}

/// The issue's origin, if the plan has that wait for it.
fn newly_waiting(plan: &Plan) -> Option<ThreadId> {
    let origin = plan.thread.issue()?.origin?;
    let part = plan.parts().find(|part| part.thread.id == origin)?;
    let waits = |thread: &Thread| thread.ledger.awaited_issues().any(|id| id == plan.thread.id);
    (waits(&part.thread) && !part.before.as_ref().is_some_and(waits)).then_some(origin)
}

/// No limit keeps work from ending: answers, notices and closings always have room.
fn adds_work(plan: &Plan) -> bool {
    let adds = |comment: &Comment| match comment.kind {
        CommentKind::Opened | CommentKind::Assigned => true,
        CommentKind::Comment => comment.answered.is_empty() && !comment.decisions.is_empty(),
        CommentKind::Result => comment.decisions.iter().any(|decision| !decision.report),
        CommentKind::Note | CommentKind::System => false,
    };
    plan.comments.iter().any(adds)
}

fn check_limits(Plan { thread, before, .. }: &Plan) -> Result<()> {
    let mut requests = BTreeMap::new();
    thread.ledger.debtors().for_each(|agent| *requests.entry(agent).or_insert(0) += 1);
    let bytes = |thread: &Thread| thread.to_json().len();
    let label = thread.label();
    let refusal = if thread.ledger.waits().len() > limits::WAITS {
        format!(
            "{} comments on {label} already wait for all. Let their tasks end, or cancel them, first.",
            limits::WAITS
        )
    } else if thread.ledger.questions().count() > limits::QUESTIONS {
        format!(
            "{} questions in {label} are unanswered. End your run, and wait for a human.",
            limits::QUESTIONS
        )
    } else if requests.values().any(|&count| count > limits::REQUESTS) {
        format!(
            "An agent has {} requests open in {label}. Let it answer, or cancel its task, first.",
            limits::REQUESTS
        )
    } else if bytes(thread) > limits::HEAD_BYTES
        && before.as_ref().is_none_or(|it| bytes(it) < bytes(thread))
    {
        format!(
            "{label} has as many open requests and unfinished sub-issues as it can take. Let some end, cancel their tasks, or go on in another issue."
        )
    } else {
        return Ok(());
    };
    Err(Error::too_large(refusal))
}
