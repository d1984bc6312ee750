//! What an issue's work means to the thread that waits for it, and to its parent.

use super::routing::Candidate;
use super::{Context, Draft, Plan};
use crate::ledger::{Event, Link, RunEnd};
use crate::{ActorId, CommentKind, Seqs, Thread, Via};

/// How many threads one answer climbs through in its transaction. Further up it takes a run.
const MOST_CLIMBED: usize = 3;

impl Plan {
    fn above(&self) -> Option<&Thread> {
        self.other(self.thread.above()?)
    }

    /// Whether the plan has the thread above, if there is one.
    fn reaches_above(&self) -> bool {
        self.thread.above().is_none() || self.above().is_some()
    }

    /// How the work of `actor` above goes on here, if it does.
    pub(super) fn link_of(&self, actor: ActorId) -> Option<Link> {
        self.above()?.ledger.link(actor, self.thread.id)
    }

    /// Has the author woken once, above, when this new issue and the others that it waits for
    /// there are all answered.
    pub fn wait_above(&mut self, context: &Context<'_>) {
        let Some((above, asker)) = self.thread.above().zip(context.author.id()) else { return };
        let (issue, note) = (self.thread.id, format!("Waiting for {}.", self.thread.label()));
        let during = context.running.filter(|it| it.thread == above).map(|it| it.trigger);
        self.within(above, |plan| {
            let context = Context { task: None, ..*context };
            plan.post(&context, Draft::plain(CommentKind::Note, note), &[]);
            plan.apply(Event::Awaited { seq: plan.thread.seq, asker, issue, during });
        });
    }

    /// Whoever waits for this issue among others gets its reports above, where that wait holds
    /// them. Takes those out of `wakes`, and returns the targets that were not blocked.
    pub(super) fn pass_reports_up(
        &mut self,
        context: &Context<'_>,
        draft: &Draft,
        wakes: &mut Vec<Candidate>,
    ) -> Vec<ActorId> {
        let goes_up = |wake: &mut Candidate| {
            wake.report
                && wake.sub_issue.is_none()
                && self.link_of(wake.target) == Some(Link::Awaited)
                && self.thread.ledger.expects_report(wake.target, wake.source(context))
        };
        let reports: Vec<_> = wakes.extract_if(.., goes_up).collect();
        let Some(above) = self.thread.above().filter(|_| !reports.is_empty()) else {
            return Vec::new();
        };
        let (sub_issue, copy) = (Some(self.thread.id), draft.passed_up(&self.thread));
        let post = |plan: &mut Self| {
            let pass_up = |wake: &Candidate| Candidate {
                sub_issue,
                ..Candidate::report(context, &plan.thread, wake.target.into(), wake.via)
            };
            plan.post(context, copy, &Vec::from_iter(reports.iter().map(pass_up)))
        };
        self.within(above, post).unwrap_or_default()
    }

    /// If the agent's work here was part of its work above, its last words go there, and may be its
    /// answer. Returns whether it has nothing open above any more.
    pub(super) fn answer_above(
        &mut self,
        context: &Context<'_>,
        agent: ActorId,
        answer: (&Draft, RunEnd),
    ) -> bool {
        self.climb(context, agent, answer, MOST_CLIMBED)
    }

    fn climb(
        &mut self,
        context: &Context<'_>,
        agent: ActorId,
        (words, how): (&Draft, RunEnd),
        most: usize,
    ) -> bool {
        let above = self.thread.above().filter(|_| self.link_of(agent) == Some(Link::Followed));
        let Some(above) = above else { return true };
        if self.is_busy(agent) {
            return false;
        }
        let (issue, copy) = (self.thread.id, words.passed_up(&self.thread));
        let arrive = |plan: &mut Self| {
            plan.apply(Event::Unlinked { asker: agent, issue });
            let can_go_on = most > 0 && plan.reaches_above();
            // A run that is under way there knows nothing of this, so it cannot be the last.
            if plan.thread.ledger.has_wakes_for(agent) || !can_go_on {
                let wake = Candidate::report(context, &plan.thread, agent.into(), Via::System);
                plan.post(context, copy, &[wake]);
                return false;
            }
            let askers = plan.end_in_ledger(agent, &Seqs::default(), how);
            plan.answer(context, copy, Vec::new(), &askers);
            !plan.thread.ledger.is_awaited_by(agent)
                && plan.climb(context, agent, (words, how), most - 1)
        };
        self.within(above, arrive).unwrap_or(true)
    }

    fn is_busy(&self, agent: ActorId) -> bool {
        self.thread.ledger.has_work(agent) || self.thread.ledger.is_awaited_by(agent)
    }

    /// Tells the thread above whose work there goes on here.
    pub(super) fn update_links(&mut self, context: &Context<'_>) {
        let Some(above) = self.above() else { return };
        let (issue, ledger) = (self.thread.id, &self.thread.ledger);
        let is_over = |&(asker, link): &(ActorId, Link)| match link {
            Link::Followed => !self.is_busy(asker),
            Link::Awaited => !ledger.has_open_request_of(asker),
        };
        let over =
            Vec::from_iter(above.ledger.links(issue).filter(is_over).map(|(asker, _)| asker));
        let mut events: Vec<_> =
            over.iter().map(|&asker| Event::Unlinked { asker, issue }).collect();

        let works_above = |&asker: &ActorId| {
            let thread = context.running.map(|running| running.thread);
            thread.is_some_and(|it| it == above.id || above.ledger.is_followed_into(asker, it))
        };
        let asker =
            context.author.id().filter(|&it| ledger.has_open_request_of(it)).filter(works_above);
        if let Some(asker) =
            asker.filter(|&it| self.link_of(it).is_none() && !context.is_after_origin)
        {
            events.push(Event::Linked { seq: above.seq, asker, issue });
        }
        let (id, sponsor) = (above.id, asker.map(|_| above.clone()));
        if let Some((issue, origin)) = self.thread.issue_mut().zip(sponsor)
            && issue.origin.is_some()
        {
            issue.charge_to(&origin);
        }
        let news = format!(
            "Nothing that you were waiting for in {} is still under way.",
            self.thread.label()
        );
        self.within(id, |plan| {
            events.into_iter().for_each(|event| drop(plan.apply(event)));
            // What waits for them further up is not in this plan, so it takes a run to tell it.
            let is_idle = |&id: &ActorId| !plan.reaches_above() && !plan.is_busy(id);
            let idle = Vec::from_iter(over.into_iter().filter(is_idle));
            if !idle.is_empty() {
                plan.notify(context, news, &idle);
            }
        });
    }

    /// Tells the parent where this issue stands.
    pub(super) fn update_parent(&mut self, context: &Context<'_>) {
        let (id, now) = (self.thread.id, self.thread.as_child());
        let before = self.counted_as.replace(now);
        let Some(&parent) = self.thread.ancestors().first().filter(|_| before != Some(now)) else {
            return;
        };
        self.within(parent, |plan| {
            if let Some(issue) = plan.thread.issue_mut() {
                issue.children.update(id, before, now);
                issue.updated_at = context.now;
            }
        });
    }
}
