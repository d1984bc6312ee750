//! Who a comment is for.

use super::{Context, Draft};
use crate::ledger::Source;
use crate::{ActorId, CommentKind, Party, PartyId, Squad, SquadId, Subject, Thread, ThreadId, Via};

/// A wake that has yet to be judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub target: ActorId,
    pub(super) via: Via,
    pub(super) leads: Option<SquadId>,
    pub(super) report: bool,
    /// The issue from which a report is passed up.
    pub(super) sub_issue: Option<ThreadId>,
}

impl Candidate {
    /// The wake that mentioning `party` asks for.
    pub fn mention(context: &Context<'_>, thread: Option<&Thread>, party: PartyId) -> Self {
        let via = if context.directory.squad(party).is_some() { Via::Squad } else { Via::Mention };
        let mut wake = Self::to(context, thread, party, via);
        // Naming one's delegator is reporting to it, unless a leader is addressing its own squad.
        wake.report = context.task.is_some_and(|task| {
            let squad = task.leads.and_then(|squad| context.directory.squad(squad));
            task.delegators.contains(&wake.target)
                && !squad.is_some_and(|squad| squad.includes(wake.target))
        });
        wake
    }

    /// The wake that a direct message to `target` asks for. Writing to one's delegator is a report.
    pub fn direct(context: &Context<'_>, target: ActorId) -> Self {
        let report = context.task.is_some_and(|task| task.delegators.contains(&target));
        Self { report, ..Self::to(context, None, target.into(), Via::Direct) }
    }

    /// A squad is woken through its leader. Behind a gate, the leader of the host or of a guest
    /// is woken as a leader however it is addressed.
    pub(super) fn to(
        context: &Context<'_>,
        thread: Option<&Thread>,
        party: PartyId,
        via: Via,
    ) -> Self {
        let (target, leads) = if let Some(Party::Squad(squad)) = context.directory.party(party) {
            (squad.leader, Some(squad.id))
        } else {
            let target = ActorId(party.0);
            let leads_it = |&id: &SquadId| {
                context.directory.squad(id).is_some_and(|squad| squad.leader == target)
            };
            (target, thread.and_then(Thread::gate).and_then(|gate| gate.squads().find(leads_it)))
        };
        Self { target, via, leads, report: false, sub_issue: None }
    }

    /// Whom it is from, if it is a report.
    pub(super) fn source(&self, context: &Context<'_>) -> Source {
        let author = context.author.id().filter(|_| self.via != Via::System).map(Source::Actor);
        self.sub_issue.map(Source::Issue).or(author).unwrap_or(Source::Squadpost)
    }

    pub(super) fn report(context: &Context<'_>, thread: &Thread, party: PartyId, via: Via) -> Self {
        Self { report: true, ..Self::to(context, Some(thread), party, via) }
    }
}

pub(super) fn route(context: &Context<'_>, thread: &Thread, draft: &Draft) -> Vec<Candidate> {
    let author = context.author_id();
    let to = |id: ActorId, via| Candidate::to(context, Some(thread), id.into(), via);
    match &thread.subject {
        Subject::Issue(_) if draft.kind == CommentKind::Note => Vec::new(),
        Subject::Issue(_) if draft.options.is_some() => question(context, thread, draft),
        Subject::Issue(_) if draft.mentioned.is_empty() => unaddressed(context, thread, draft),
        Subject::Issue(_) => mentions(context, thread, draft),
        // A result goes only to whoever asked, so two runners never keep each other going.
        Subject::Direct { .. } if draft.kind == CommentKind::Result => Vec::new(),
        Subject::Direct { parties: [a, b], .. } => {
            vec![Candidate::direct(context, if *a == author { *b } else { *a })]
        }
        Subject::Channel { squad } => {
            let roster = context.directory.squad(*squad).into_iter().flat_map(Squad::roster);
            roster.filter(|&id| id != author).map(|id| to(id, Via::Channel)).collect()
        }
    }
}

pub(super) fn mentions(context: &Context<'_>, thread: &Thread, draft: &Draft) -> Vec<Candidate> {
    let mention = |&party| {
        let wake = Candidate::mention(context, Some(thread), party);
        Candidate { report: wake.report && !draft.wait_for_all, ..wake }
    };
    draft.mentioned.iter().map(mention).collect()
}

/// A question goes to the humans that it mentions, else to the one behind the chain, else to the
/// admins.
fn question(context: &Context<'_>, thread: &Thread, draft: &Draft) -> Vec<Candidate> {
    let mentioned = draft.mentioned.iter().map(|party| ActorId(party.0)).collect();
    let choices = [
        (mentioned, Via::Mention),
        (Vec::from_iter(context.chain().origin), Via::Reply),
        (context.admins.to_vec(), Via::Reply),
    ];
    let wakes = |(humans, via): (Vec<ActorId>, Via)| -> Vec<_> {
        let humans = humans.into_iter();
        let humans = humans.filter(|&id| context.is_active_human(id) && !context.author.is(id));
        humans.map(|id| Candidate::to(context, Some(thread), id.into(), via)).collect()
    };
    choices.into_iter().map(wakes).find(|wakes| !wakes.is_empty()).unwrap_or_default()
}

/// The agents that delegated the author's task.
fn delegating_agents<'a>(context: &'a Context<'_>) -> impl Iterator<Item = ActorId> + 'a {
    let delegators = context.task.into_iter().flat_map(|task| task.delegators.iter().copied());
    delegators.filter(|&id| context.directory.is_agent(id))
}

/// A comment that mentions nobody goes to whoever is waiting to hear from its author.
fn unaddressed(context: &Context<'_>, thread: &Thread, draft: &Draft) -> Vec<Candidate> {
    let Some(issue) = thread.issue() else { return Vec::new() };
    let mut wakes: Vec<_> = if context.author.agent().is_some() {
        let mut parties: Vec<PartyId> = delegating_agents(context).map(PartyId::from).collect();
        let is_mending = thread.ledger.owes(context.author_id(), ActorId::SQUADPOST);
        if parties.is_empty() && !is_mending {
            parties.extend(issue.assigned_squad().map(PartyId::from));
        }
        parties
            .into_iter()
            .map(|party| Candidate::report(context, thread, party, Via::Reply))
            .collect()
    } else {
        let answered = draft.answers.filter(|&id| context.directory.is_agent(id));
        let party = answered.map(PartyId::from).or(issue.assignee.map(PartyId::from));
        party
            .map(|party| Candidate::to(context, Some(thread), party, Via::Reply))
            .into_iter()
            .collect()
    };
    wakes.retain(|wake| !context.author.is(wake.target));
    wakes
}

/// One wake for each recipient, in its first place and by the way that says the most.
pub(super) fn merge(candidates: &[Candidate]) -> Vec<Candidate> {
    let weight = |wake: &Candidate| (wake.via == Via::Assignment, wake.via == Via::Squad);
    let mut merged: Vec<Candidate> = Vec::new();
    for wake in candidates {
        match merged.iter_mut().find(|kept| kept.target == wake.target) {
            Some(kept) => {
                let leads = kept.leads.or(wake.leads);
                if weight(wake) > weight(kept) {
                    *kept = wake.clone();
                }
                kept.leads = kept.leads.or(leads);
            }
            None => merged.push(wake.clone()),
        }
    }
    merged
}
