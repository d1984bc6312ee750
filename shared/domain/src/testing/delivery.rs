//! Stands in for the store and the outbox: a plan takes effect at once.

use super::{Situation, above, id, name, released};
use crate::dispatch::Plan;
use crate::task::Trigger;
use crate::{
    ActorId, Comment, Hold, OutboxCommand, Release, Task, TaskState, Thread, ThreadId, Timestamp,
    Verdict, Via,
};

#[derive(Clone, Debug)]
pub(super) struct HeldWake {
    pub(super) thread: ThreadId,
    pub(super) seq: u64,
    pub(super) author: Option<ActorId>,
    pub(super) target: ActorId,
    pub(super) hold: Hold,
}

impl Situation {
    pub(super) fn carry_out(&mut self, plan: &Plan) {
        self.wakes.clear();
        plan.task.iter().for_each(|task| self.store(task));
        for part in plan.parts() {
            self.threads.insert(part.thread.id, part.thread.clone());
            let mut wakes: Vec<_> = part.comments.iter().flat_map(|it| self.accept(it)).collect();
            for (_, command) in &part.commands {
                wakes.extend(self.obey(&part.thread, command));
            }
            let is_here = part.thread.id == self.here;
            self.wakes.extend(wakes.into_iter().map(|it| if is_here { it } else { above(it) }));
        }
    }

    pub(super) fn store(&mut self, task: &Task) {
        match self.tasks.iter_mut().find(|it| it.id == task.id) {
            Some(stored) => *stored = task.clone(),
            None => self.tasks.push(task.clone()),
        }
    }

    fn accept(&mut self, comment: &Comment) -> Vec<String> {
        self.comments.push(comment.clone());
        let mut wakes = Vec::new();
        for decision in &comment.decisions {
            let (target, verdict) = (decision.target, &decision.verdict);
            if let &Verdict::Hold(hold) = verdict {
                self.held.push(HeldWake {
                    thread: comment.thread,
                    seq: comment.seq(),
                    author: comment.author,
                    target,
                    hold,
                });
            }
            let reason = verdict.reason().map(|reason| format!(", {reason}")).unwrap_or_default();
            wakes.push(format!("{}: {}{reason}", name(target), verdict.status()));
        }
        wakes
    }

    fn obey(&mut self, thread: &Thread, command: &OutboxCommand) -> Vec<String> {
        let mut wakes = Vec::new();
        match command {
            OutboxCommand::Deliver { seq, targets } => {
                targets.iter().for_each(|&target| self.deliver(thread, *seq, target));
            }
            OutboxCommand::Release { what, .. } => {
                let is_covered = |it: &mut HeldWake| it.thread == thread.id && what.covers(it.hold);
                let freed: Vec<_> = self.held.extract_if(.., is_covered).collect();
                let is_discarded = matches!(what, Release::LoopGuard { discard: true, .. });
                for wake in freed.iter().filter(|_| !is_discarded) {
                    self.deliver(thread, wake.seq, wake.target);
                    wakes.push(released(&name(wake.target)));
                }
            }
            OutboxCommand::Discard { wakes, .. } => {
                self.held
                    .retain(|it| it.thread != thread.id || !wakes.contains(&(it.seq, it.target)));
            }
            OutboxCommand::Redact { .. } => panic!("no step gives {command:?}"),
            OutboxCommand::Withdraw => {
                let open =
                    self.tasks.iter_mut().filter(|it| it.thread == thread.id && it.is_open());
                open.for_each(|task| task.withdraw(thread.issue().unwrap(), Timestamp::default()));
            }
        }
        wakes.dedup();
        wakes
    }

    fn deliver(&mut self, thread: &Thread, seq: u64, target: ActorId) {
        let comment = &self.comment_at(thread.id, seq).clone();
        let decision = comment.decision_on(target).unwrap();
        let is_withdrawn =
            thread.issue().is_some_and(|it| it.has_withdrawn(seq, decision.via == Via::Assignment));
        if !self.directory.is_agent(target) || !thread.takes_tasks() || is_withdrawn {
            return;
        }
        let trigger =
            Trigger { comment, decision, chain: comment.chain, sent_at: comment.created_at };
        let place = (target, thread.id, TaskState::Queued);
        match self.tasks.iter_mut().find(|it| (it.agent, it.thread, it.state()) == place) {
            Some(queued) => queued.join(trigger),
            None => {
                let id = id(&self.tasks.len().to_string());
                self.tasks.push(Task::new(id, trigger));
            }
        }
    }
}
