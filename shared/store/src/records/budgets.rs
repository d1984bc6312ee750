//! Budgets' accounts, and the history of what was spent.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use squadpost_domain::budget::{Account, Day, Scope, Spend};
use squadpost_domain::{ActorId, SquadId, TaskId, ThreadId, Timestamp};

use crate::record::{Partition, numbered};
use crate::{Address, Listing, Record};

stored_as_json!(Account, BudgetHold, SpendRow);

/// Clocks differ, so a day's records stay a while after it.
fn expiry(scope: Scope) -> Option<Timestamp> {
    scope.ends_at().map(|end| end + Duration::from_hours(24))
}

impl Record for Account {
    type Id = Scope;

    fn at(scope: Scope) -> Address {
        Address::new(format!("account/{scope}"), "account")
    }

    fn id(&self) -> Scope {
        self.scope
    }

    fn expires(&self) -> Option<Timestamp> {
        expiry(self.scope)
    }
}

/// A budget that is used up and holds work, of which a human has been told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BudgetHold {
    pub scope: Scope,
    /// That of the budget. A budget that has been changed since is news again.
    pub set_at: Timestamp,
    /// Where they were told.
    pub thread: ThreadId,
    pub humans: Vec<ActorId>,
    /// The first of the tasks that it has been seen to hold.
    pub tasks: Vec<TaskId>,
}

impl BudgetHold {
    pub const MOST_TASKS: usize = 200;

    /// Whether there is nothing to add to it when `account` holds `task`.
    pub fn knows(&self, account: &Account, task: TaskId) -> bool {
        self.set_at == account.terms.set_at
            && (self.tasks.contains(&task) || self.tasks.len() >= Self::MOST_TASKS)
    }

    pub fn all() -> Listing<Self> {
        Listing::new("budget-holds", "")
    }
}

impl Record for BudgetHold {
    type Id = String;

    fn at(scope: String) -> Address {
        Address::new("budget-holds", scope)
    }

    fn id(&self) -> String {
        self.scope.to_string()
    }

    fn expires(&self) -> Option<Timestamp> {
        expiry(self.scope)
    }
}

/// Each [`SpendRow`] lies in two lists, so that any question about spend is a range of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpendList {
    /// A part of the workspace's agents.
    Shard(u8),
    /// A topmost issue and all below it.
    Under(ThreadId),
}

impl SpendList {
    pub const SHARDS: u8 = 4;

    pub fn of_agent(agent: ActorId) -> Self {
        Self::Shard(agent.0.as_bytes()[0] % Self::SHARDS)
    }

    /// Oldest first.
    pub fn since(self, day: Day) -> Listing<SpendRow> {
        let first = SpendKey {
            day,
            agent: uuid::Uuid::nil().into(),
            thread: uuid::Uuid::nil().into(),
            squad: None,
        };
        Listing::new(self.partition(), "").after((self, first))
    }

    fn partition(self) -> Partition {
        match self {
            Self::Shard(shard) => format!("spend/{shard}").into(),
            Self::Under(issue) => Partition::Of("spend", issue.0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpendKey {
    pub day: Day,
    pub agent: ActorId,
    pub thread: ThreadId,
    pub squad: Option<SquadId>,
}

/// What the runs of one agent in one thread spent that ended on one day. No two runs that are
/// under way together write the same row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpendRow {
    pub list: SpendList,
    pub key: SpendKey,
    /// The thread, and the issues that it counts towards.
    pub counts_towards: Vec<ThreadId>,
    pub spend: Spend,
    /// The start of each hour in which it was charged, and what it had before.
    #[serde(default)]
    pub hours: Vec<(Timestamp, Spend)>,
}

impl SpendRow {
    /// What it was charged from the start of an hour on. A row that has no hours counts whole.
    pub fn since(&self, hour: Timestamp) -> Spend {
        if self.hours.is_empty() || hour <= self.key.day.start() {
            return self.spend;
        }
        let first = self.hours.iter().find(|&&(start, _)| start >= hour);
        first.map(|&(_, before)| self.spend.minus(before)).unwrap_or_default()
    }
}

impl Record for SpendRow {
    type Id = (SpendList, SpendKey);

    fn at((list, SpendKey { day, agent, thread, squad }): Self::Id) -> Address {
        let squad = squad.map(|squad| squad.to_string()).unwrap_or_default();
        Address::new(
            list.partition(),
            format!("{}/{agent}/{thread}/{squad}", numbered("day", day.0)),
        )
    }

    fn id(&self) -> Self::Id {
        (self.list, self.key)
    }
}
