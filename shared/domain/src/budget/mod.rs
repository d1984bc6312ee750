//! Budgets: what may be spent, and what has been.

mod account;
mod spend;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::account::{Account, Shortage};
pub use self::spend::{Amount, Spend};
use crate::run::Usd;
use crate::{ActorId, ChainId, SquadId, ThreadId, Timestamp};

/// A field that is missing is not limited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u64>,
    /// Input plus output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000_000)]
    pub usd: Option<Usd>,
}

impl Budget {
    /// In the order of an [`Amount`].
    fn limits(self) -> [Option<u64>; 3] {
        [self.runs, self.tokens, self.usd.map(|usd| usd.0)]
    }

    fn of([runs, tokens, usd]: [Option<u64>; 3]) -> Self {
        Self { runs, tokens, usd: usd.map(Usd) }
    }

    /// What both allow.
    pub fn min(self, other: Self) -> Self {
        let (own, other) = (self.limits(), other.limits());
        Self::of([0, 1, 2].map(|unit| own[unit].into_iter().chain(other[unit]).min()))
    }

    /// Whether it limits what a run spends, and not only how many there are.
    pub fn limits_spending(self) -> bool {
        self.tokens.is_some() || self.usd.is_some()
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.runs.map(|runs| format!("{runs} run{}", if runs == 1 { "" } else { "s" })),
            self.tokens.map(|tokens| format!("{tokens} tokens")),
            self.usd.map(|usd| usd.to_string()),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() { f.pad("no limit") } else { f.pad(&parts.join(", ")) }
    }
}

/// A budget as it is stored. Its account is kept only while it is set, so the account must be able
/// to tell a budget that was removed and set again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetBudget {
    pub budget: Budget,
    pub set_at: Timestamp,
}

impl SetBudget {
    /// Applies a patch's field, in which `Some(None)` removes the budget. Returns whether that
    /// changed anything.
    pub fn patch(stored: &mut Option<Self>, patch: Option<Option<Budget>>, now: Timestamp) -> bool {
        let wanted = patch.map(|budget| budget.filter(|budget| *budget != Budget::default()));
        let Some(wanted) = wanted.filter(|&wanted| wanted != stored.map(|it| it.budget)) else {
            return false;
        };
        *stored = wanted.map(|budget| Self { budget, set_at: now });
        true
    }
}

/// What one budget covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Chain(ChainId),
    /// With its sub-issues.
    Issue(ThreadId),
    Agent(ActorId, Day),
    Squad(SquadId, Day),
    Workspace(Day),
}

impl Scope {
    /// When a daily budget starts anew.
    pub fn ends_at(self) -> Option<Timestamp> {
        match self {
            Self::Chain(_) | Self::Issue(_) => None,
            Self::Agent(_, day) | Self::Squad(_, day) | Self::Workspace(day) => {
                Some(day.start() + Day::LENGTH)
            }
        }
    }
}

/// Part of the stored format.
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chain(id) => write!(f, "chain/{id}"),
            Self::Issue(id) => write!(f, "issue/{id}"),
            Self::Agent(id, day) => write!(f, "agent/{id}/{day}"),
            Self::Squad(id, day) => write!(f, "squad/{id}/{day}"),
            Self::Workspace(day) => write!(f, "workspace/{day}"),
        }
    }
}

/// A day in UTC, counted from the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Day(pub u64);

impl Day {
    const LENGTH: Duration = Duration::from_hours(24);
    const MILLIS: u64 = Self::LENGTH.as_secs() * 1_000;

    pub fn of(instant: Timestamp) -> Self {
        Self(instant.millis() / Self::MILLIS)
    }

    pub fn start(self) -> Timestamp {
        Timestamp::from_millis(self.0 * Self::MILLIS)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.start().to_string()[.."2000-01-01".len()])
    }
}
