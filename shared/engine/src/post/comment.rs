//! Commenting on an issue.

use squadpost_domain::dispatch::{Draft, Plan};
use squadpost_domain::mention::Found;
use squadpost_domain::{Comment, CommentId, CommentKind, IssueRef, PartyId, Thread};
use squadpost_store::{Address, Record, Unit};
use squadpost_wire as wire;

use crate::compose::Composer;
use crate::{Error, Identity, LoadedContext, Refusal, Result, threads, validate};

pub(super) fn prefetch_keys(issue: IssueRef, new: &wire::NewComment) -> Vec<Address> {
    let replied_to = issue.id().zip(new.reply_to).map(|(issue, id)| Comment::at((issue, id.seq())));
    issue.id().map(Thread::at).into_iter().chain(replied_to).collect()
}

pub(super) async fn plan(
    identity: Identity<'_>,
    issue: IssueRef,
    new: &wire::NewComment,
    found: &Found<'_>,
) -> Result<Plan> {
    let unit = identity.unit;
    let thread = threads::issue(unit, issue).await?;
    validate::not_blank("body", &new.body)?;
    let options = super::options(new.ask, &new.options)?;
    if new.wait_for_all && (new.note || new.ask) {
        let cause = "a note or a question starts no task to wait for; drop one of the two";
        return Err(Error::invalid("wait_for_all", cause));
    }
    if new.interrupt && identity.author.human().is_none() {
        return Err(Error::forbidden(
            "Only a human may interrupt runs. Leave `interrupt` out, or cancel a task that you delegated.",
        ));
    }
    if new.interrupt && (new.note || new.ask) {
        let cause = "a note or a question wakes no agent; drop one of the two";
        return Err(Error::invalid("interrupt", cause));
    }
    if new.note && new.ask {
        return Err(Error::invalid("ask", "a note reaches nobody; drop one of the two"));
    }
    let replied_to = replied_to(unit, &thread, new.reply_to).await?;
    let answers = replied_to.as_ref().and_then(|comment| comment.author);
    let mentioned = found.parties();
    let askers = thread.ledger.questions().map(|question| question.asker);
    let parties = askers.chain(answers).map(PartyId::from).chain(mentioned.iter().copied());
    let mut loaded = LoadedContext::of(identity, Some(&thread), parties.collect()).await?;
    if new.ask {
        loaded.add_everybody_involved(&thread).await?;
    } else if mentioned.is_empty() && !new.note {
        loaded.add_listeners(&thread).await?;
    }
    let kind = if new.note { CommentKind::Note } else { CommentKind::Comment };
    let draft = Composer::draft(unit, found, loaded.directory(), kind).await?;
    let draft =
        Draft { wait_for_all: new.wait_for_all, options, ..draft.in_reply_to(replied_to.as_ref()) };

    let plan = loaded.plan(&thread, |plan, context| plan.comment(context, draft.clone())).await?;
    if new.ask && plan.comments.first().is_some_and(|question| question.decisions.is_empty()) {
        return Err(Error::invalid("ask", "there is no other human to ask; mention one"));
    }
    Ok(plan)
}

pub(super) async fn replied_to(
    unit: &Unit,
    thread: &Thread,
    reply_to: Option<CommentId>,
) -> Result<Option<Comment>> {
    let Some(id) = reply_to else { return Ok(None) };
    let place = if thread.issue().is_some() { "issue" } else { "conversation" };
    find(unit, thread, id).await?.map(Some).ok_or_else(|| {
        let detail =
            format!("`reply_to`: this {place} has no comment {id}. Copy an id from its thread.");
        Refusal::Invalid.error("unknown_ref", detail)
    })
}

pub(super) async fn find(unit: &Unit, thread: &Thread, id: CommentId) -> Result<Option<Comment>> {
    Ok(unit.get::<Comment>((thread.id, id.seq())).await?.filter(|comment| comment.id == id))
}
