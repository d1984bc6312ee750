//! Whether a task may be handed out now, and if not, why. Claims and `cause` both ask here.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::budget::{Account, Shortage};
use crate::task::RunningTask;
use crate::{Actor, ActorId, Limit, Pause, Settings, Task, Thread, ThreadId, Timestamp, limits};

/// An agent's looking for work is written down no more often than this.
pub const LOOK_INTERVAL: Duration = Duration::from_mins(5);
/// The pause after each limit in a row that names no end. The last is repeated.
const BACKOFF_MINUTES: [u64; 6] = [1, 2, 4, 8, 16, 30];

/// Why an open task is not running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Archived,
    Paused(Pause),
    Parked(Park),
    /// The numbers of the issues that are not finished.
    After(Vec<u64>),
    /// The agent runs another task in the thread, or as many tasks as it may.
    Busy,
    /// It has only progress comments so far, and will get their author's answer with them.
    AwaitsAnswer(ActorId),
    /// Its other reports are being delivered.
    Gathering(Timestamp),
    Retry(Timestamp),
    Budget(Box<Account>, Shortage),
}

/// What a task that is stopped by a pause tells its next run.
pub const STOPPED_BY_PAUSE: &str = "It was stopped by a pause.";

impl Obstacle {
    /// One that is used up says more than one that is only reserved.
    pub fn of_budgets(accounts: &[Account]) -> Option<Self> {
        let short = accounts.iter().filter_map(|account| Some((account, account.shortage()?)));
        let (account, shortage) =
            short.min_by_key(|&(_, shortage)| shortage != Shortage::UsedUp)?;
        Some(Self::Budget(account.clone().into(), shortage))
    }

    pub fn code(&self) -> &'static str {
        match self {
            Self::Archived => "archived",
            Self::Paused(_) => "paused",
            Self::Parked(_) => "provider_limit",
            Self::After(_) => "after",
            Self::Busy | Self::AwaitsAnswer(_) | Self::Gathering(_) => "busy",
            Self::Retry(_) => "retry",
            Self::Budget(..) => "budget",
        }
    }

    /// When it ends with no write to announce it.
    pub fn until(&self) -> Option<Timestamp> {
        match self {
            Self::Parked(park) => Some(park.until),
            Self::Budget(account, _) => account.scope.ends_at(),
            Self::Gathering(until) | Self::Retry(until) => Some(*until),
            _ => None,
        }
    }
}

/// Keeps work from an agent, or from all that share an account, while their provider refuses it.
/// It stays after `until`, to count the limits in a row, and goes when a run completes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Park {
    /// See [`Actor::account_key`].
    pub key: String,
    pub limit: Limit,
    pub until: Timestamp,
    pub in_a_row: usize,
    /// Who met the limit and where, and who was told.
    pub agent: ActorId,
    pub thread: ThreadId,
    pub told: Vec<ActorId>,
}

impl Park {
    /// Runs that were under way together meet the same limit, and count as one.
    pub fn extend(&mut self, until: Option<Timestamp>, now: Timestamp) {
        if now < self.until {
            self.until = until.unwrap_or_default().max(self.until);
            return;
        }
        let minutes = BACKOFF_MINUTES[self.in_a_row.min(BACKOFF_MINUTES.len() - 1)];
        self.until = until.filter(|&at| now < at).unwrap_or(now + Duration::from_mins(minutes));
        self.in_a_row += 1;
    }
}

/// All that a task's readiness depends on.
#[derive(Clone, Copy, Debug)]
pub struct Readiness<'a> {
    pub now: Timestamp,
    pub settings: &'a Settings,
    pub agent: &'a Actor,
    pub pause: Option<Pause>,
    pub park: Option<&'a Park>,
    pub running: &'a [RunningTask],
    pub thread: &'a Thread,
    /// See [`Thread::blockers`].
    pub blockers: &'a [&'a Thread],
    /// The thread's outbox is not empty. Only read if the agent has progress to read.
    pub is_delivering: bool,
    /// Those of the budgets that cover the task.
    pub accounts: &'a [Account],
}

impl Readiness<'_> {
    pub fn obstacle(&self, task: &Task) -> Option<Obstacle> {
        let unfinished = self.blockers.iter().filter(|blocker| !blocker.unblocks());
        let unfinished: Vec<_> = unfinished.filter_map(|blocker| blocker.number()).collect();
        let has_its_place = self.running.iter().any(|entry| entry.task == task.id);
        let is_busy = !has_its_place
            && (self.running.len() >= limits::RUNNING_TASKS
                || self.running.iter().any(|entry| entry.thread == task.thread));
        let not_before = task.not_before().filter(|&at| self.now < at);

        if self.agent.archived {
            Some(Obstacle::Archived)
        } else if let Some(pause) = self.pause {
            Some(Obstacle::Paused(pause))
        } else if let Some(park) = self.park.filter(|park| self.now < park.until) {
            Some(Obstacle::Parked(park.clone()))
        } else if !unfinished.is_empty() {
            Some(Obstacle::After(unfinished))
        } else if is_busy {
            Some(Obstacle::Busy)
        } else if let Some(reporter) = self.thread.ledger.still_reporting_to(task.agent) {
            Some(Obstacle::AwaitsAnswer(reporter))
        } else if self.is_delivering {
            Some(Obstacle::Gathering(self.now + Duration::from_secs(1)))
        } else if let Some(obstacle) = Obstacle::of_budgets(self.accounts) {
            Some(obstacle)
        } else if task.attempt > 0 {
            not_before.map(Obstacle::Retry)
        } else {
            not_before.map(Obstacle::Gathering)
        }
    }

    /// When the task is too old to be handed out, if nothing holds it back from now on.
    pub fn stale_at(&self, task: &Task) -> Timestamp {
        self.waiting_since(task) + self.agent.max_age(self.settings)
    }

    /// The end of whatever held the task back starts its age anew. It does not age while it waits
    /// its turn behind its agent's other work.
    pub fn waiting_since(&self, task: &Task) -> Timestamp {
        if !self.running.is_empty() && self.running.iter().all(|entry| entry.task != task.id) {
            return self.now;
        }
        let blockers = self.blockers.iter().filter_map(|blocker| blocker.issue());
        let ends = [self.settings.resumed_at, self.agent.resumed_at, self.park.map(|it| it.until)];
        let ends = ends.into_iter().flatten().chain(blockers.map(|issue| issue.updated_at));
        ends.fold(task.waiting_since, Timestamp::max)
    }
}
