//! What follows from any change to a thread, so that nobody is left waiting for nothing.

use super::{Context, Plan};
use crate::obligations::{OpenWake, distinct};
use crate::{ActorId, Release, Wait};

impl Plan {
    /// The last step of every plan. It goes on up through the issues above.
    pub fn conclude(&mut self, context: &Context<'_>) {
        // Archiving ends an agent's work, but can miss a wake that was accepted just then.
        let agents = distinct(self.thread.obligations.wakes.iter().map(|wake| wake.agent));
        for agent in agents.into_iter().filter_map(|id| context.directory.actor(id)) {
            if agent.archived {
                self.abandon(context, agent.id);
            }
        }
        self.end_waits(context);
        let idle = || "Nothing that you were waiting for is still under way.".to_owned();
        for agent in self.stranded_agents() {
            self.notify(context, idle(), &[agent]);
        }
        // One run is enough for a circle, since its end answers whoever else is in it.
        for agent in self.thread.obligations.waiting_agents() {
            if self.thread.obligations.is_in_idle_circle(agent) {
                self.notify(context, idle(), &[agent]);
            }
        }
        let owed = &mut self.thread.obligations;
        let has_task = |agent| owed.wakes.iter().any(|wake| wake.agent == agent && !wake.seen);
        owed.troubled.retain(|trouble| has_task(trouble.agent));
        owed.over_budget &= owed.wakes.iter().any(|wake| !wake.seen);
        self.thread.note_finish(context.now);
        self.update_parent(context);
        if let Some(parent) = &mut self.parent {
            parent.conclude(context);
        }
    }

    /// Ends all that an archived agent owes or waits for here, and tells whoever waited for it.
    pub fn abandon(&mut self, context: &Context<'_>, agent: ActorId) {
        let owed = &mut self.thread.obligations;
        let wakes = owed.wakes.extract_if(.., |wake| wake.agent == agent);
        let askers = distinct(wakes.filter_map(|wake| wake.asker()).collect::<Vec<_>>());
        owed.questions.retain(|question| question.asker != agent);
        owed.sub_issues.retain(|&(waiter, _)| waiter != agent);
        self.release_waits(|wait| wait.waiter == agent);
        if !askers.is_empty() {
            let (link, label) = (context.link(agent), self.thread.label());
            self.notify(
                context,
                format!("{link} will not answer in {label}: it is archived."),
                &askers,
            );
            self.thread.obligations.called_off = true;
        }
    }

    /// Those that owe an answer, have no task coming, and wait for nothing that would bring one.
    fn stranded_agents(&self) -> Vec<ActorId> {
        let owed = &self.thread.obligations;
        let mut agents = owed.waiting_agents();
        agents.retain(|&agent| {
            owed.unseen(agent).next().is_none() && !self.thread.is_awaited_by(agent)
        });
        agents
    }

    /// Wakes each waiter that has nobody left to wait for.
    fn end_waits(&mut self, context: &Context<'_>) {
        let owed = &self.thread.obligations;
        for wait in &mut self.thread.waits {
            let is_awaited = |it: &OpenWake| it.asker() == Some(wait.waiter) && it.seq >= wait.seq;
            // It has ended its run with a request of its own, which this wait would hold for good.
            let waits_back = |agent| {
                let is_held = |it: &OpenWake| it.asker() == Some(agent) && it.seq > wait.seq;
                owed.unseen(agent).next().is_none() && owed.unseen(wait.waiter).any(is_held)
            };
            wait.pending.retain(|&agent| owed.of(agent).any(is_awaited) && !waits_back(agent));
            wait.during =
                wait.during.filter(|&seq| owed.unseen(wait.waiter).any(|it| it.seq == seq));
        }
        let is_over =
            |it: &Wait| it.pending.is_empty() && it.sub_issues.is_empty() && it.during.is_none();
        for wait in self.release_waits(is_over).into_iter().filter(|wait| !wait.has_report) {
            let body = format!("Nothing that c{} waits for is still under way.", wait.seq);
            self.notify(context, body, &[wait.waiter]);
        }
    }

    /// Removes these waits, and lets go of the reports that they hold.
    pub(super) fn release_waits(&mut self, is_over: impl Fn(&Wait) -> bool) -> Vec<Wait> {
        let over: Vec<_> = self.thread.waits.extract_if(.., |wait| is_over(wait)).collect();
        for wait in over.iter().filter(|wait| wait.has_report) {
            self.queue_release(Release::Wait { seq: wait.seq });
        }
        over
    }

    /// Tells the parent where this issue stands, and whose work there goes on here.
    fn update_parent(&mut self, context: &Context<'_>) {
        let (Some(parent), thread) = (&mut self.parent, &self.thread) else { return };
        let is_busy_here =
            |actor| thread.is_awaited_by(actor) || thread.obligations.has_work(actor);
        for wait in &mut parent.thread.waits {
            wait.sub_issues
                .retain(|&id| id != thread.id || thread.obligations.is_asked_by(wait.waiter));
        }
        let links = &mut parent.thread.obligations.sub_issues;
        links.retain(|&(agent, id)| id != thread.id || is_busy_here(agent));
        if let Some((agent, running)) = context.author.id().zip(context.running) {
            let works_above =
                running.thread == parent.thread.id || links.contains(&(agent, running.thread));
            let link = (agent, thread.id);
            let mut own_waits = parent.thread.waits.iter().filter(|wait| wait.waiter == agent);
            let is_waited_for = own_waits.any(|wait| wait.sub_issues.contains(&thread.id));
            if works_above
                && thread.is_awaited_by(agent)
                && !is_waited_for
                && !links.contains(&link)
            {
                links.push(link);
            }
        }
        let (before, now) = (self.before.as_ref().map(crate::Thread::as_child), thread.as_child());
        if let Some(issue) = parent.thread.issue_mut().filter(|_| before != Some(now)) {
            issue.children.update(thread.id, before, now);
            issue.updated_at = context.now;
        }
    }
}
