//! Work that gives no answer: who is told, and how it is started again.

use super::{Context, Draft, Plan};
use crate::ledger::{Ask, Event, Failure, Role};
use crate::{ActorId, CommentKind, Task, TaskReason, limits, text};

impl Plan {
    /// An agent that waited is woken anyway, once nothing that it waits for is under way.
    pub(super) fn skip(&mut self, context: &Context<'_>, task: &Task) {
        let mut humans =
            self.apply(Event::Dropped { agent: task.agent, wakes: &task.triggers }).askers();
        humans.retain(|&id| context.is_active_human(id));
        if !humans.is_empty() {
            let body = format!(
                "{} skipped your message as old mail, and will not answer it. Send it again if you still want that.",
                context.link(task.agent)
            );
            self.notify(context, body, &humans);
        }
    }

    /// Tells a human that the task's runner keeps handing it back for trouble of its own.
    pub fn tell_of_trouble(&mut self, context: &Context<'_>, task: &Task) {
        let body = format!(
            "The runner of {} cannot run its task in {}, and goes on trying. That costs no attempt. It reported:\n\n{}",
            context.link(task.agent),
            self.thread.label(),
            text::fence(task.error.as_deref().unwrap_or_default()),
        );
        let humans = self.notify(context, body, &self.responsible_humans(context));
        let troubled = &mut self.thread.alerts.troubled;
        troubled.retain(|earlier| earlier.agent != task.agent);
        troubled.push(Failure { task: task.id, agent: task.agent, seq: self.thread.seq, humans });
    }

    pub(super) fn give_up(
        &mut self,
        context: &Context<'_>,
        task: &Task,
        reason: TaskReason,
        by: Option<ActorId>,
    ) {
        let has_other_run = context.running.is_some_and(|running| running.task != task.id);
        let effects = self.apply(Event::GivenUp {
            agent: task.agent,
            triggers: &task.triggers,
            has_other_run,
        });
        let mut told = self.to_tell(task.agent, &effects);
        let has_run = matches!(reason, TaskReason::Failed | TaskReason::LeaseExpired);
        let counts = has_run || self.thread.issue().is_some();
        // Work that a report started has no delegator, but must not vanish unnoticed.
        if told.is_empty() && by.is_none() && counts {
            told = self.responsible_humans(context);
        }
        told.retain(|&id| Some(id) != by);
        let mut humans = self.notify(context, self.bad_news(context, task, reason, by), &told);
        humans.retain(|&id| context.is_active_human(id));
        // An agent that calls off what it delegated has changed its plan, and nothing has failed.
        let is_replanned = by.is_some_and(|by| by != task.agent && context.directory.is_agent(by));
        if counts && !is_replanned {
            let (task, agent, seq) = (task.id, task.agent, self.thread.seq);
            self.apply(Event::FailureTold(Failure { task, agent, seq, humans }));
        }
    }

    fn bad_news(
        &self,
        context: &Context<'_>,
        task: &Task,
        reason: TaskReason,
        by: Option<ActorId>,
    ) -> String {
        let what = match reason {
            TaskReason::Failed if task.attempt < limits::ATTEMPTS => "failed".to_owned(),
            TaskReason::Failed => format!("failed after {} attempts", task.attempt),
            TaskReason::LeaseExpired => {
                format!("failed after {} attempts; in the last, its lease ran out", task.attempt)
            }
            TaskReason::Stale if context.author.agent().is_some_and(|agent| agent.archived) => {
                "was cancelled: its agent is archived".to_owned()
            }
            TaskReason::Stale => {
                "was cancelled as stale: it was not claimed within `max_age_seconds`".to_owned()
            }
            TaskReason::Cancelled | TaskReason::Reassigned | TaskReason::IssueClosed => {
                let by = by.map(|by| format!(" by {}", context.link(by)));
                format!("was cancelled{}", by.unwrap_or_default())
            }
        };
        let news =
            format!("The task of {} in {} {what}.", context.link(task.agent), self.thread.label());
        match task.error.as_deref().filter(|_| reason == TaskReason::Failed) {
            Some(error) => format!("{news} It reported:\n\n{}", text::fence(error)),
            None => news,
        }
    }

    /// A human gives a task that has ended without an answer new attempts. Its delegators are owed
    /// that answer again. The human is owed that of the agent which delegated it, if one did.
    /// `queued` is the agent's task that waits in the thread, which takes the work on.
    pub fn retry(&mut self, context: &Context<'_>, mut task: Task, mut queued: Option<Task>) {
        let body = format!("Gave the task of {} new attempts.", context.link(task.agent));
        self.post(context, Draft::plain(CommentKind::Note, body), &[]);
        let (human, seq) = (context.author_id(), self.thread.seq);
        let is_active_agent = |&id: &ActorId| {
            context.directory.actor(id).is_some_and(|it| it.is_agent() && !it.archived)
        };
        let delegator = task.delegators.iter().copied().rfind(is_active_agent);
        task.add_delegators(delegator.is_none().then_some(human));
        task.renew(seq, context.chain(), context.now);
        let is_assignment = task.is_only_assignment() && queued.is_none();
        let ask = |asker, agent| Ask::new(seq, asker, agent, self.role_of(context, asker, agent));
        let mut asks = Vec::from_iter(delegator.map(|it| Ask { is_begun: true, ..ask(human, it) }));
        asks.extend(task.delegators.iter().map(|&asker| match ask(asker, task.agent) {
            ask if is_assignment => Ask { role: Role::Assignment, ..ask },
            ask => ask,
        }));
        for ask in asks {
            self.apply(Event::Asked(ask));
        }
        queued.iter_mut().for_each(|queued| queued.absorb(&task));
        self.task = queued.or(Some(task));
    }
}
