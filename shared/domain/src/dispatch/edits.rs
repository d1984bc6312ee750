//! Who may change an issue, and the changes that wake nobody. Each is recorded in the thread.

use super::{Context, Plan};
use crate::budget::{Budget, SetBudget};
use crate::{Assignee, Priority, Thread, ThreadId, text};

impl Context<'_> {
    /// An agent may change an issue that it opened, is assigned, has a task on, or whose gate's
    /// roster it is on.
    pub fn may_change(&self, thread: &Thread) -> bool {
        let (Some(agent), Some(issue)) = (self.author.agent(), thread.issue()) else { return true };
        let mut squads = issue.gate.iter().flat_map(crate::Gate::squads);
        issue.creator == agent.id
            || issue.assignee == Some(Assignee::Actor(agent.id))
            || thread.ledger.has_work(agent.id)
            || squads
                .any(|id| self.directory.squad(id).is_some_and(|squad| squad.includes(agent.id)))
    }
}

impl Plan {
    pub fn retitle(&mut self, context: &Context<'_>, title: String) {
        let Some(issue) = self.thread.issue_mut().filter(|issue| issue.title != title) else {
            return;
        };
        let old = std::mem::replace(&mut issue.title, title);
        issue.retitled_by = context.author.id();
        self.record(context, &format!("changed the title. It was:\n\n{}", text::fence(&old)));
    }

    /// For when its first comment is given a new body, which the inboxes then show too.
    pub fn note_new_body(&mut self, context: &Context<'_>) {
        self.redact(1);
        self.record(context, "changed the description. Read c1 again.");
    }

    pub fn set_priority(&mut self, context: &Context<'_>, priority: Priority) {
        if let Some(issue) = self.thread.issue_mut().filter(|issue| issue.priority != priority) {
            issue.priority = priority;
            self.record(context, &format!("set the priority to {priority}."));
        }
    }

    pub fn reorder(&mut self, context: &Context<'_>, blockers: &[Thread]) {
        let after: Vec<ThreadId> = blockers.iter().map(|blocker| blocker.id).collect();
        let Some(issue) = self.thread.issue_mut().filter(|issue| issue.after != after) else {
            return;
        };
        issue.after = after;
        let labels = blockers.iter().map(Thread::label).collect::<Vec<_>>().join(", ");
        let labels = if labels.is_empty() { "no other" } else { &labels };
        self.record(context, &format!("put this issue after {labels}."));
    }

    pub fn set_budget(&mut self, context: &Context<'_>, budget: Option<Budget>) {
        let Some(issue) = self.thread.issue_mut() else { return };
        if SetBudget::patch(&mut issue.budget, Some(budget), context.now) {
            self.thread.alerts.over_budget = false;
            self.record(context, &format!("set the budget to {}.", budget.unwrap_or_default()));
        }
    }

    /// `deed` follows the author's name.
    pub(super) fn record(&mut self, context: &Context<'_>, deed: &str) {
        self.notify(context, format!("{} {deed}", context.author_link()), &[]);
    }
}
