//! What follows from any change to a thread, so that nobody is left waiting for nothing.

use super::{Context, Plan};
use crate::ActorId;
use crate::code::Candidacy;
use crate::ledger::{Effects, Event, Link};

impl Plan {
    /// The last step of every plan. It goes on up through the threads above.
    pub fn conclude(&mut self, context: &Context<'_>) {
        // Archiving ends an agent's work, but can miss a wake that was accepted just then.
        for agent in self.thread.ledger.agents() {
            if context.directory.actor(agent).is_some_and(|agent| agent.archived) {
                self.abandon(context, agent);
            }
        }
        self.conclude_part(context);
    }

    fn conclude_part(&mut self, context: &Context<'_>) {
        for agent in self.settle(context) {
            let body = "Nothing that you were waiting for is still under way.".to_owned();
            self.notify(context, body, &[agent]);
        }
        let (ledger, alerts) = (&self.thread.ledger, &mut self.thread.alerts);
        alerts.troubled.retain(|trouble| ledger.has_wakes_for(trouble.agent));
        alerts.over_budget &= ledger.has_wakes();
        if let Some(issue) = self.thread.issue_mut().filter(|_| self.has_answered) {
            issue.children.forget_failures();
            issue.candidacy.iter_mut().for_each(Candidacy::start_over);
        }
        self.thread.note_finish(context.now);
        self.thread.lose_place_if_failed();

        self.update_parent(context);
        self.update_links(context);
        let (above, parent) = (self.thread.above(), self.thread.ancestors().first().copied());
        for id in above.filter(|_| above != parent).into_iter().chain(parent) {
            self.within(id, |plan| plan.conclude_part(context));
        }
    }

    /// Ends the waits that have nothing left to wait for. Returns the agents that are stranded.
    pub(super) fn settle(&mut self, context: &Context<'_>) -> Vec<ActorId> {
        let Effects { ended_waits, mut stranded, .. } = self.apply(Event::Concluded);
        for wait in ended_waits.into_iter().filter(|wait| !wait.has_report) {
            let body = format!("Nothing that c{} waits for is still under way.", wait.seq);
            self.notify(context, body, &[wait.waiter]);
            stranded.retain(|&agent| agent != wait.waiter);
        }
        stranded
    }

    /// Ends all that an archived agent owes or waits for here, and tells whoever waited for it.
    pub fn abandon(&mut self, context: &Context<'_>, agent: ActorId) {
        let mut askers = self.apply(Event::Archived(agent)).askers();
        askers.retain(|&asker| asker != agent);
        if !askers.is_empty() {
            let (link, label) = (context.link(agent), self.thread.label());
            self.notify(
                context,
                format!("{link} will not answer in {label}: it is archived."),
                &askers,
            );
        }
    }

    /// Who is to hear how the requests to `agent` have ended. It knows that of its own, unless it
    /// waits for them above.
    pub(super) fn to_tell(&self, agent: ActorId, effects: &Effects) -> Vec<ActorId> {
        let mut askers = effects.askers();
        askers.retain(|&asker| asker != agent || self.link_of(agent) == Some(Link::Awaited));
        askers
    }
}
