//! What each run has spent, added up afresh whenever a budget is checked.
//!
//! The service's accounts are read only for the allowances that they promise.

use std::collections::BTreeMap;

use serde_json::Value;
use squadpost_domain::budget::{Budget, Day, Scope};
use squadpost_domain::run::{Closed, Run, Usage, Usd};
use squadpost_domain::{Task, TaskId, Thread};
use squadpost_store::records::RunRecord;
use tokio::time::Instant;

use super::{Commit, Model, owner_of};
use crate::cause::Cause;

/// What every run pays, so that one count serves for both.
pub(crate) const TOKEN_PRICE: Usd = Usd(1_000);

fn tokens_of(budget: Budget) -> Option<u64> {
    budget.tokens.or(budget.usd.map(|usd| usd.0 / TOKEN_PRICE.0))
}

#[derive(Debug, Default)]
pub(crate) struct Spending {
    runs: BTreeMap<(TaskId, u32), Entry>,
    /// What had been spent under each budget when a human last released it.
    released_at: BTreeMap<String, Spent>,
}

#[derive(Debug)]
struct Entry {
    /// What it was started under.
    scopes: Vec<Scope>,
    day: Day,
    spent: Spent,
    /// When it reported more tokens, and how many more.
    reports: Vec<(Instant, u64)>,
    /// At its claim and at each heartbeat: the tokens that it had reported, and those that were
    /// left and reserved for it.
    room: Vec<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spent {
    pub(crate) runs: u64,
    pub(crate) tokens: u64,
}

impl Entry {
    fn note(&mut self, usage: Usage, closed: Option<Closed>) {
        let more = usage.output_tokens.unwrap_or(0).saturating_sub(self.spent.tokens);
        self.reports.push((Instant::now(), more));
        self.spent.tokens += more;
        self.spent.runs = u64::from(closed != Some(Closed::HandedBack) || self.spent.tokens > 0);
    }
}

impl Spending {
    pub(crate) fn total(&self) -> Spent {
        self.sum(|_| true)
    }

    /// A budget that is changed counts all that was ever spent.
    pub(super) fn forget_release(&mut self, scope: Scope) {
        self.released_at.remove(&scope.to_string());
    }

    /// Checks the allowance that a run was given when it had reported `tokens`.
    pub(crate) fn check_allowance(&self, run: (TaskId, u32), tokens: u64, allowance: Budget) {
        let room = self.runs[&run].room.iter().filter(|&&(reported, _)| reported >= tokens);
        let left = room.map(|&(_, left)| left).max();
        assert!(
            Some(tokens_of(allowance).unwrap_or(u64::MAX)) <= left,
            "budget: {run:?} was allowed {allowance}, with {left:?} tokens left and reserved"
        );
    }

    fn sum(&self, counts: impl Fn(&Entry) -> bool) -> Spent {
        let add = |sum: Spent, entry: &Entry| Spent {
            runs: sum.runs + entry.spent.runs,
            tokens: sum.tokens + entry.spent.tokens,
        };
        self.runs.values().filter(|entry| counts(entry)).fold(Spent::default(), add)
    }

    /// What other runs have reported during a heartbeat of `run`. One that only repeats what the run
    /// has reserved writes no account, and so does not conflict with them.
    fn unseen_by(&self, run: (TaskId, u32), scope: Scope, cause: &Cause) -> u64 {
        let others = self.runs.iter().filter(|(id, it)| **id != run && it.scopes.contains(&scope));
        let reports = others.flat_map(|(_, entry)| &entry.reports);
        let is_heartbeat = cause.route.ends_with("/heartbeat");
        reports.filter(|&&(at, _)| is_heartbeat && !cause.knows_of(at)).map(|it| it.1).sum()
    }

    fn left(&self, scope: Scope, budget: Budget, unseen: u64) -> Spent {
        let spent = self.sum(|entry| entry.scopes.contains(&scope));
        let released = self.released_at.get(&scope.to_string()).copied().unwrap_or_default();
        let left = |limit: Option<u64>, released: u64, spent| {
            limit.map_or(u64::MAX, |limit| (limit + released).saturating_sub(spent))
        };
        Spent {
            runs: left(budget.runs, released.runs, spent.runs),
            tokens: left(tokens_of(budget), released.tokens, spent.tokens - unseen),
        }
    }

    fn release(&mut self, name: &str) {
        let spent = self.sum(|entry| entry.scopes.iter().any(|scope| scope.to_string() == name));
        let released = self.released_at.entry(name.to_owned()).or_default();
        *released = Spent { runs: spent.runs.max(released.runs), ..spent };
    }
}

impl Model {
    pub(super) fn follow_spending(&mut self, commit: &Commit<'_>, tasks: &[Task]) {
        for record in commit.records::<RunRecord>("runs", "run/") {
            let entry = self.spending.runs.get_mut(&(record.task, record.number));
            entry
                .expect("a run starts before it ends")
                .note(record.facts.usage, Some(record.closed));
        }
        for (task, run) in tasks.iter().filter_map(|task| Some((task, task.open_run()?))) {
            let id = (task.id, run.number);
            if !self.spending.runs.contains_key(&id) {
                self.on_start(commit, task, run);
            }
            self.spending.runs.entry(id).and_modify(|entry| entry.note(run.facts.usage, None));
            let entry = &self.spending.runs[&id];
            // One that outlasts its day goes on under the next day's budgets.
            let is_today = entry.day == Day::of(self.world.latest());
            let scopes = entry.scopes.iter().filter(|it| is_today || it.ends_at().is_none());
            let left = scopes.filter_map(|&scope| {
                let unseen = self.spending.unseen_by(id, scope, commit.cause);
                let left = self.left(scope, commit.cause, unseen)?.tokens;
                let reserved = self.promised_by(commit, scope, |it| it == task.id);
                Some(reserved.filter(|_| left < u64::MAX).map_or(left, |it| it.min(left)))
            });
            let room = (entry.spent.tokens, left.min().unwrap_or(u64::MAX));
            self.spending.runs.entry(id).and_modify(|entry| entry.room.push(room));
        }
        for hold in commit.deleted("budget-holds", "") {
            if commit.cause.body["discard"] == false {
                self.world.count("budget released");
                self.spending.release(&hold.sort);
            }
        }
    }

    fn on_start(&mut self, commit: &Commit<'_>, task: &Task, run: &Run) {
        let day = Day::of(run.started_at);
        let mut scopes = vec![Scope::Agent(task.agent, day), Scope::Workspace(day)];
        scopes.extend(task.chain.id.map(Scope::Chain));
        scopes.extend(task.leads.or(task.squad).map(|squad| Scope::Squad(squad, day)));
        scopes.extend(
            self.threads[&task.thread]
                .head
                .iter()
                .flat_map(Thread::payers)
                .filter(|id| !id.is_conversation())
                .map(Scope::Issue),
        );
        for &scope in &scopes {
            let Some(left) = self.left(scope, commit.cause, 0) else { continue };
            self.world.count(if self.world.counts_dollars {
                "run started under a budget in dollars"
            } else {
                "run started under a budget"
            });
            assert!(left.runs > 0 && left.tokens > 0, "budget: {} started past {scope}", task.id);
            let promised = self.promised_by(commit, scope, |_| true);
            assert!(
                promised.is_some_and(|tokens| left.tokens == u64::MAX || tokens <= left.tokens),
                "budget: {scope} has {left:?} left, and has reserved {promised:?} tokens"
            );
        }
        let (reports, room) = Default::default();
        let entry = Entry { scopes, day, spent: Spent::default(), reports, room };
        self.spending.runs.insert((task.id, run.number), entry);
    }

    /// `None` if there is no such budget, or if it has changed while `cause` was running.
    fn left(&self, scope: Scope, cause: &Cause, unseen: u64) -> Option<Spent> {
        let settings = &self.stops.settings;
        let set = match scope {
            Scope::Chain(_) => settings.chain_budget,
            Scope::Workspace(_) => settings.daily_budget,
            Scope::Squad(squad, _) => settings.squad_budgets.get(&squad).copied(),
            Scope::Agent(agent, _) => self.stops.actors[&agent].daily_budget,
            Scope::Issue(issue) => {
                let log = &self.threads[&issue];
                log.issue()?
                    .budget
                    .filter(|_| log.budget_since.is_some_and(|it| cause.knows_of(it)))
            }
        };
        Some(self.spending.left(scope, set?.budget, unseen))
    }

    /// The tokens that the runs of some tasks may yet spend. `None` unless the commit writes the
    /// account.
    fn promised_by(
        &self,
        commit: &Commit<'_>,
        scope: Scope,
        counts: impl Fn(TaskId) -> bool,
    ) -> Option<u64> {
        let mut accounts = commit.items::<Value>("account", "account");
        let (account, _) = accounts.find(|(_, item)| owner_of(&item.key) == scope.to_string())?;
        let promised = |reserved: &Value| {
            let task = reserved["task"].as_str()?.parse().ok()?;
            if !counts(task) {
                return Some(0);
            }
            let [allowance, known] = [&reserved["allowance"], &reserved["reported"]];
            let allowance = allowance[1].as_u64()? + allowance[2].as_u64()? / TOKEN_PRICE.0;
            // A small report is not written to the account, and comes out of the allowance.
            let run = self.tasks[&task].open_run();
            let tokens = |usage: Usage| usage.output_tokens.unwrap_or(0);
            let reported = run.map_or(0, |it| tokens(it.facts.usage) - tokens(it.charged.usage));
            Some(allowance.saturating_sub(reported.saturating_sub(known[1].as_u64()?)))
        };
        account["running"].as_array()?.iter().map(promised).sum()
    }
}
