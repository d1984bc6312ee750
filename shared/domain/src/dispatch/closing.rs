//! Closing and reopening an issue.

use super::{Context, Plan};
use crate::code::Candidacy;
use crate::ledger::{Event, distinct};
use crate::{ActorId, IssueStatus, OutboxCommand, Seqs};

impl Plan {
    pub fn set_status(&mut self, context: &Context<'_>, status: IssueStatus) {
        if status == IssueStatus::Closed {
            return self.close_as(context, "closed");
        }
        let Some(issue) = self.thread.issue_mut().filter(|issue| issue.status != status) else {
            return;
        };
        issue.status = status;
        issue.candidacy.iter_mut().for_each(Candidacy::reopen);
        let (who, label) = (context.author_link(), self.thread.label());
        let body = format!(
            "{who} reopened {label}. No work restarts by itself: a comment or an assignment does that."
        );
        self.notify(context, body, &[]);
    }

    /// `deed` is what the notice says that the author has done to the issue.
    pub(super) fn close_as(&mut self, context: &Context<'_>, deed: &str) {
        let seq = self.thread.seq;
        let Some(issue) = self.thread.issue_mut().filter(|it| it.status == IssueStatus::Open)
        else {
            return;
        };
        (issue.status, issue.closed_seq) = (IssueStatus::Closed, seq);
        self.command(OutboxCommand::Withdraw);
        let (called_off, told) = self.withdraw_all(context);
        let rest = match context.links(called_off) {
            agents if agents.is_empty() => agents,
            agents => format!(" The work of {agents} is cancelled."),
        };
        let (who, label) = (context.author_link(), self.thread.label());
        self.notify(context, format!("{who} {deed} {label}.{rest}"), &told);
    }

    /// Calls off every request so far, and returns whose work that is and who will now get no
    /// answer. An agent that closes the issue that it works on still answers, and so do those who
    /// were waiting for it. Reports that were held still reach the inbox.
    fn withdraw_all(&mut self, context: &Context<'_>) -> (Vec<ActorId>, Vec<ActorId>) {
        let (ledger, no_triggers) = (&self.thread.ledger, Seqs::default());
        let works_below = |id| ledger.awaited_issues().any(|it| ledger.is_followed_into(id, it));
        let closer = context.author.id().filter(|&id| context.task.is_some() || works_below(id));
        let triggers = context.task.map_or(&no_triggers, |task| &task.triggers);
        let were_at_work: Vec<_> = ledger.debtors().collect();
        let effects = self.apply(Event::Closed { closer: closer.map(|agent| (agent, triggers)) });
        self.thread.alerts.told_of_loop.clear();
        self.thread.alerts.over_budget = false;
        self.task = context.task.cloned().map(|task| task.spared_through(self.thread.seq + 1));

        // An agent that was itself at work here has been called off with the rest, and one that
        // waits for the closer is woken by its answer.
        let is_woken_later =
            |id| context.directory.is_agent(id) && self.thread.ledger.is_awaited_by(id);
        let mut told = effects.askers();
        told.retain(|&id| {
            !context.author.is(id) && !were_at_work.contains(&id) && !is_woken_later(id)
        });
        (distinct(effects.ended.iter().map(|debt| debt.agent)), told)
    }
}
