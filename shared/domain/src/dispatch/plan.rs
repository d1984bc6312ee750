//! What one change adds to a thread, and to those above it. The caller commits all of it in one
//! transaction.

use super::Context;
use crate::ledger::{Effects, Event};
use crate::{ActorId, Comment, OutboxCommand, Progress, Release, Task, Thread, ThreadId};

#[derive(Debug)]
pub struct Plan {
    /// The head as it is stored, unless the thread is new.
    pub before: Option<Thread>,
    pub thread: Thread,
    /// The author's comment first, and then any of Squadpost's own.
    pub comments: Vec<Comment>,
    /// Each with its number in the outbox.
    pub commands: Vec<(u64, OutboxCommand)>,
    /// The author's task, if the plan changed it.
    pub task: Option<Task>,
    /// What its parent counts it as.
    pub(super) counted_as: Option<Progress>,
    /// The thread's own request has been answered.
    pub(super) has_answered: bool,
    /// What follows for the threads above.
    others: Vec<Plan>,
}

impl Plan {
    /// `others` are the thread's ancestors, and the thread [above](Thread::above) it with its own.
    pub fn new(thread: &Thread, others: &[Thread]) -> Self {
        let before = (thread.seq > 0).then(|| thread.clone());
        Self {
            counted_as: before.as_ref().map(Thread::as_child),
            before,
            thread: thread.clone(),
            comments: Vec::new(),
            commands: Vec::new(),
            task: None,
            has_answered: false,
            others: others.iter().map(|other| Self::new(other, &[])).collect(),
        }
    }

    /// This plan, and then those for the threads above.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    pub(super) fn other(&self, id: ThreadId) -> Option<&Thread> {
        self.others.iter().map(|other| &other.thread).find(|thread| thread.id == id)
    }

    /// Adds to the plan for a thread above, which meanwhile has those above itself.
    pub(super) fn within<T>(
        &mut self,
        id: ThreadId,
        add: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let place = self.others.iter().position(|other| other.thread.id == id)?;
        let mut other = self.others.remove(place);
        other.others = std::mem::take(&mut self.others);
        let added = add(&mut other);
        self.others = std::mem::take(&mut other.others);
        self.others.insert(place, other);
        Some(added)
    }

    /// Also lets go of what the waits that it ends have held.
    pub(super) fn apply(&mut self, event: Event<'_>) -> Effects {
        let effects = self.thread.ledger.apply(event);
        for wait in effects.ended_waits.iter().filter(|wait| wait.has_report) {
            self.queue_release(Release::Wait { seq: wait.seq });
        }
        effects
    }

    pub(super) fn command(&mut self, command: OutboxCommand) {
        self.thread.commands += 1;
        self.commands.push((self.thread.commands, command));
    }

    pub(super) fn queue_release(&mut self, what: Release) {
        self.command(OutboxCommand::Release { what, through: self.thread.seq });
    }

    /// The last human in the thread, else the one who set off the chain, else the admins.
    pub fn responsible_humans(&self, context: &Context<'_>) -> Vec<ActorId> {
        let mut involved = [self.thread.last_human, context.chain().origin].into_iter().flatten();
        let human = involved.find(|&id| context.is_active_human(id));
        human.map_or_else(|| context.admins.to_vec(), |human| vec![human])
    }
}
