//! Opening and assigning an issue, and what becomes of its gate.

use super::routing::{self, Candidate};
use super::{Context, Draft, Judge, Plan};
use crate::ledger::{Ask, Event, Role};
use crate::{
    ActorId, Assignee, Block, CommentKind, Gate, OutboxCommand, Party, Thread, Verdict, Via,
    mention,
};

/// Unlike a blocked mention, a blocked assignment fails its request.
#[derive(Debug)]
pub struct AssignmentBlocked {
    pub target: ActorId,
    pub block: Block,
}

/// A new issue is gated as its parent is, or else as an issue that its creator is working on.
pub fn inherited_gate<'a>(
    parent: Option<&'a Thread>,
    working_on: impl Iterator<Item = &'a Thread>,
) -> Option<Gate> {
    parent.into_iter().chain(working_on).find_map(Thread::gate).cloned()
}

impl Plan {
    /// The body and the first assignment are one comment, so each recipient gets one receipt.
    pub fn open(
        &mut self,
        context: &Context<'_>,
        body: Draft,
        assignee: Option<&Party>,
    ) -> Result<(), AssignmentBlocked> {
        let mut wakes = Vec::from_iter(self.set_assignee(context, assignee)?);
        wakes.extend(routing::mentions(context, &self.thread, &body));
        self.thread.last_human = context.chain().origin;
        self.post(context, body, &wakes);
        Ok(())
    }

    /// Assigning an issue to its assignee changes nothing, so the request can be repeated.
    pub fn reassign(
        &mut self,
        context: &Context<'_>,
        assignee: Option<&Party>,
    ) -> Result<(), AssignmentBlocked> {
        let Some(issue) = self.thread.issue_mut() else { return Ok(()) };
        let before = issue.assignee;
        // Only a human lifts the gate, and can do so without changing who has the issue.
        let may_lift =
            context.author.human().is_some() && !matches!(assignee, Some(Party::Squad(_)));
        let lifted = issue.gate.take_if(|_| may_lift);
        if before == assignee.map(Assignee::from) {
            if lifted.is_some() {
                self.record(context, "lifted the gate.");
            }
            return Ok(());
        }
        let wake = self.set_assignee(context, assignee)?;
        if before.is_some() {
            self.command(OutboxCommand::Withdraw);
        }
        let body = match assignee {
            Some(party) => format!(
                "Assigned this issue to {}.",
                mention::link(party.id(), party.kind(), party.name())
            ),
            None => "Unassigned this issue.".to_owned(),
        };
        let mut askers =
            self.apply(Event::Reassigned { has_assignee: assignee.is_some() }).askers();
        let seq = self.thread.seq + 1;
        let woken =
            self.post(context, Draft::plain(CommentKind::Assigned, body.clone()), wake.as_slice());

        askers.retain(|&id| !context.author.is(id));
        if !askers.is_empty() {
            let who = context.author_link();
            let notice =
                format!("{who} has ended your assignment of {}: {body}", self.thread.label());
            self.notify(context, notice, &askers);
        }
        // A human still wants the answer, from whoever has the issue now.
        for agent in woken.into_iter().filter(|&id| context.directory.is_agent(id)) {
            for &human in askers.iter().filter(|&&id| context.is_active_human(id)) {
                self.apply(Event::Asked(Ask::new(seq, human, agent, Role::Assignment)));
            }
        }
        Ok(())
    }

    /// Returns the wake that the assignment causes. A human who takes an issue needs none.
    fn set_assignee(
        &mut self,
        context: &Context<'_>,
        assignee: Option<&Party>,
    ) -> Result<Option<Candidate>, AssignmentBlocked> {
        let wake = assignee
            .map(|party| Candidate::to(context, Some(&self.thread), party.id(), Via::Assignment))
            .filter(|wake| context.author.human() != Some(wake.target));
        if let Some(wake) = &wake
            && let Verdict::Block(block) = Judge::new(context, Some(&self.thread)).verdict(wake)
        {
            return Err(AssignmentBlocked { target: wake.target, block });
        }
        let seq = self.thread.seq + 1;
        if let Some(issue) = self.thread.issue_mut() {
            (issue.assignee, issue.assigned_seq) = (assignee.map(Assignee::from), seq);
            if let Some(host) = issue
                .assigned_squad()
                .filter(|&squad| issue.gate.as_ref().is_none_or(|gate| gate.host != squad))
            {
                issue.gate = Some(Gate { host, guests: Vec::new() });
            }
        }
        Ok(wake)
    }
}
