//! Telling a human of wakes that are held, and letting them go.

use super::{Context, LoopGuard, Plan};
use crate::ledger::{Event, distinct};
use crate::{ActorId, OutboxCommand, Release, Seqs};

/// A wake that the loop guard holds.
#[derive(Clone, Copy, Debug)]
pub struct LoopWake {
    pub seq: u64,
    pub author: Option<ActorId>,
    pub target: ActorId,
}

impl Plan {
    /// A human frees or discards what the loop guard holds on the comments up to `through`. `held`
    /// is all that it holds here.
    pub fn release(
        &mut self,
        context: &Context<'_>,
        discard: bool,
        held: &[LoopWake],
        through: u64,
    ) {
        let by = context.author_id();
        self.thread.last_human = Some(by);
        if !discard {
            self.thread.guard = LoopGuard::default();
        }
        let (seen, later): (Vec<LoopWake>, Vec<_>) = held.iter().partition(|it| it.seq <= through);
        if later.is_empty() {
            self.thread.alerts.told_of_loop.clear();
        }
        if seen.is_empty() {
            return;
        }
        self.thread.released_through = Some(through);
        self.command(OutboxCommand::Release { what: Release::LoopGuard { by, discard }, through });
        if discard {
            self.end_loop(context, &seen);
        }
    }

    /// Calls off what each pair has asked of each other. One that owes another an answer is woken.
    fn end_loop(&mut self, context: &Context<'_>, wakes: &[LoopWake]) {
        for wake in wakes {
            self.apply(Event::Dropped { agent: wake.target, wakes: &wake.seq.into() });
        }
        for (author, target) in wakes.iter().filter_map(|it| Some((it.author?, it.target))) {
            if author != target {
                self.apply(Event::LoopEnded(author, target));
                self.thread.guard.stop(author, target, context.now);
            }
        }
        let body = format!(
            "{} discarded what the loop guard held in {}. Wakes between those agents stay held until a human writes here, so answer with what you have.",
            context.author_link(),
            self.thread.label()
        );
        let stranded = self.settle(context);
        self.notify(context, body, &stranded);
    }

    /// Has the wakes that are held by a pause judged again.
    pub fn resume(&mut self) {
        self.queue_release(Release::Paused);
    }

    /// A human drops wakes that a pause holds. Whoever else had asked is told.
    pub fn discard(&mut self, context: &Context<'_>, wakes: &[(u64, ActorId)]) {
        let by = context.author_id();
        self.command(OutboxCommand::Discard { by, wakes: wakes.to_vec() });
        let mut askers = Vec::new();
        for agent in distinct(wakes.iter().map(|&(_, target)| target)) {
            let own: Seqs = wakes.iter().filter(|it| it.1 == agent).map(|&(seq, _)| seq).collect();
            let effects = self.apply(Event::Dropped { agent, wakes: &own });
            askers.extend(self.to_tell(agent, &effects).into_iter().filter(|&id| id != by));
        }
        let body = format!(
            "{} discarded wakes that a pause held in {}.",
            context.author_link(),
            self.thread.label()
        );
        self.notify(context, body, &distinct(askers));
    }

    /// Has the copies of the comment at `seq` taken out of the inboxes.
    pub fn redact(&mut self, seq: u64) {
        self.command(OutboxCommand::Redact { seq });
    }

    pub(super) fn tell_of_hold(&mut self, context: &Context<'_>) {
        let humans = self.responsible_humans(context);
        self.notify(context, self.thread.loop_notice(), &humans);
        let told = &mut self.thread.alerts.told_of_loop;
        *told = distinct(told.iter().copied().chain(humans));
    }
}
