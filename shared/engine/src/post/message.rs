//! Direct messages and channels.

use squadpost_domain::dispatch::{Draft, Plan};
use squadpost_domain::mention::Found;
use squadpost_domain::{
    ActorId, Block, CommentId, CommentKind, PartyId, PartyKind, Subject, Thread, ThreadId, Verdict,
};
use squadpost_store::records::{NameEntry, OwedIn};
use squadpost_store::{Address, Unit, boxed};
use squadpost_wire as wire;

use super::comment;
use super::recipients::{Direct, own_squad, squads_of};
use crate::compose::Composer;
use crate::locks::LocalLock;
use crate::{Engine, Error, Identity, LoadedContext, Result, names, secret, validate};

pub(super) fn prefetch_keys(new: &wire::NewMessage) -> Vec<Address> {
    let named = [&new.to, &new.squad, &new.channel].into_iter().flatten();
    named.filter_map(|text| names::prefetch_keys(text)).collect()
}

/// The thread is known only now, so its lock is taken here, and is to be held until the commit.
pub(super) async fn plan(
    engine: &Engine,
    identity: Identity<'_>,
    new: &wire::NewMessage,
    found: &Found<'_>,
) -> Result<(Plan, LocalLock)> {
    let unit = identity.unit;
    validate::not_blank("body", &new.body)?;
    let options = super::options(new.ask, &new.options)?;
    let (subject, recipients, direct): (_, Vec<ActorId>, _) =
        match (&new.to, &new.channel, &new.squad) {
            (Some(to), None, squad) => {
                let direct = Direct::find(identity, to, squad.as_deref()).await?;
                (direct.subject(), vec![direct.recipient.id], Some(direct))
            }
            (None, Some(channel), None) => {
                let squad = own_squad(identity, channel).await?;
                (Subject::Channel { squad: squad.id }, squad.roster().collect(), None)
            }
            (None, Some(_), Some(_)) => {
                return Err(Error::invalid(
                    "squad",
                    "it goes with `to`; `channel` names its squad itself",
                ));
            }
            _ => return Err(Error::invalid("to", "give either `to` or `channel`")),
        };
    if new.ask && direct.as_ref().is_none_or(|direct| direct.recipient.is_agent()) {
        return Err(Error::invalid(
            "ask",
            "a question is for a human; name one in `to`, or ask on an issue",
        ));
    }
    let id = thread_id(&subject);
    let lock = engine.lock(id.0).await;
    let mut thread = unit.get(id).await?.unwrap_or_else(|| Thread::new(id, subject));
    if let Some(direct) = direct.as_ref().filter(|_| identity.author.human().is_some())
        && let Some(asked_in) =
            with_question(unit, &thread, direct.recipient.id, new.reply_to).await?
    {
        thread = asked_in;
    }
    let replied_to = comment::replied_to(unit, &thread, new.reply_to).await?;
    let parties = recipients.into_iter().map(PartyId::from).chain(found.parties());
    let mut loaded = LoadedContext::of(identity, Some(&thread), parties.collect()).await?;
    let draft = Composer::draft(unit, found, loaded.directory(), CommentKind::Comment).await?;
    let draft = Draft { options, ..draft.in_reply_to(replied_to.as_ref()) };

    let plan = loaded.plan(&thread, |plan, context| plan.comment(context, draft.clone())).await?;
    let refusal = Verdict::Block(Block::NoSharedSquad);
    let is_refused =
        plan.comments.iter().flat_map(|it| &it.decisions).any(|it| it.verdict == refusal);
    match direct.filter(|_| is_refused) {
        Some(direct) => {
            loaded.log_refusal(
                &thread,
                direct.recipient.id,
                &Block::NoSharedSquad,
                "message blocked",
            );
            Err(direct.refusal().await?)
        }
        None => Ok((plan, lock)),
    }
}

/// The other conversation of the same two in which `asker` has the open question that a message for
/// `thread` answers. They have moved to `thread` if their squads have changed since.
async fn with_question(
    unit: &Unit,
    thread: &Thread,
    asker: ActorId,
    reply_to: Option<CommentId>,
) -> Result<Option<Thread>> {
    let is_here = match reply_to {
        Some(id) => comment::find(unit, thread, id).await?.is_some(),
        None => thread.seq > 0,
    };
    if is_here {
        return Ok(None);
    }
    let hints = unit.list_up_to(OwedIn::of(asker), usize::MAX).await?;
    let ids = hints.iter().map(|hint| hint.thread).filter(|id| id.is_conversation());
    let parties = |thread: &Thread| match thread.subject {
        Subject::Direct { parties, .. } => Some(parties),
        _ => None,
    };
    for other in unit.get_all::<Thread>(ids.collect()).await? {
        let asks = parties(&other) == parties(thread)
            && other.ledger.questions().any(|it| it.asker == asker);
        let is_meant = match reply_to.filter(|_| asks) {
            Some(id) => comment::find(unit, &other, id).await?.is_some(),
            None => asks,
        };
        if is_meant {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

/// The thread that a direct message between the two would go to, whether or not it exists.
#[boxed]
pub async fn conversation(unit: &Unit, from: ActorId, to: ActorId) -> Result<Thread> {
    let subject = Direct::subject_among(&squads_of(unit, from).await?, from, to);
    let id = thread_id(&subject);
    Ok(unit.get(id).await?.unwrap_or_else(|| Thread::new(id, subject)))
}

/// The threads in which `actor` may have talked with each of `parties`: a squad's channel, or a
/// direct conversation, of which there can be one for each squad of the actor's and one for none.
#[boxed]
pub async fn possible_conversations(
    unit: &Unit,
    actor: ActorId,
    parties: &[NameEntry],
) -> Result<Vec<Vec<ThreadId>>> {
    let squads = squads_of(unit, actor).await?;
    let with = |entry: &NameEntry| {
        if entry.kind == PartyKind::Squad {
            return vec![thread_id(&Subject::Channel { squad: entry.party.0.into() })];
        }
        let other = ActorId(entry.party.0);
        let parties = [actor.min(other), actor.max(other)];
        let shared = squads.iter().filter(|squad| squad.includes(other)).map(|it| Some(it.id));
        shared.chain([None]).map(|squad| thread_id(&Subject::Direct { parties, squad })).collect()
    };
    Ok(parties.iter().map(with).collect())
}

fn thread_id(subject: &Subject) -> ThreadId {
    let digest =
        secret::digest(&[&serde_json::to_string(subject).expect("a subject holds only ids")]);
    ThreadId::for_conversation(*digest.first_chunk().expect("a digest is longer than a UUID"))
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    /// Another spelling of a subject would split every stored conversation in two.
    #[test]
    fn a_conversation_keeps_the_id_that_format_1_gave_it() {
        let [a, b, squad] = [1, 2, 3].map(Uuid::from_u128);
        let parties = [a.into(), b.into()];
        let subjects = [
            Subject::Channel { squad: squad.into() },
            Subject::Direct { parties, squad: Some(squad.into()) },
            Subject::Direct { parties, squad: None },
        ];
        assert_eq!(
            subjects.map(|subject| thread_id(&subject).to_string()),
            [
                "5925f694-22b2-87f7-82ee-ad9dd9a7b3d6",
                "3c3fa082-302a-89ce-a7b9-c509d63493be",
                "e194caa3-0c06-8800-8e45-af119acf7011"
            ]
        );
    }
}
