//! One attempt at a task, and what is kept of it.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

use crate::budget::Spend;
use crate::{ActorId, Timestamp};

/// One attempt, under one lease.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Counts all of the task's runs, also those that cost no attempt.
    #[serde(default = "first")]
    pub number: u32,
    #[serde(default)]
    pub started_at: Timestamp,
    pub lease_hash: String,
    pub token_hash: String,
    pub lease_seconds: u64,
    pub expires_at: Timestamp,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub commented: bool,
    /// The delegators that a comment of this run has woken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reported_to: Vec<ActorId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed: Option<Closed>,
    /// The thread's `seq` when the run was briefed.
    #[serde(default)]
    pub briefed_through: u64,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub facts: Facts,
    /// It has been closed, and its record has been written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recorded: bool,
    /// What of it has been charged. That happens twice to a run that goes on after its lease ran out.
    #[serde(default, skip_serializing_if = "Spend::is_nothing")]
    pub charged: Spend,
    /// Why its agent cannot do the task, which then fails as the run ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gave_up: Option<String>,
    /// Why it has just failed or been given up, for its record.
    #[serde(skip)]
    pub error: Option<String>,
}

/// The terms of a claim.
#[derive(Clone, Debug)]
pub struct Lease {
    pub hash: String,
    pub token_hash: String,
    pub seconds: u64,
}

impl Run {
    pub(crate) fn new(number: u32, lease: Lease, briefed_through: u64, now: Timestamp) -> Self {
        Self {
            number,
            started_at: now,
            lease_hash: lease.hash,
            token_hash: lease.token_hash,
            lease_seconds: lease.seconds,
            expires_at: now + Duration::from_secs(lease.seconds),
            commented: false,
            reported_to: Vec::new(),
            closed: None,
            briefed_through,
            facts: Facts::default(),
            recorded: false,
            charged: Spend::default(),
            gave_up: None,
            error: None,
        }
    }
}

fn first() -> u32 {
    1
}

/// How a run came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closed {
    Completed,
    Failed,
    HandedBack,
    /// Not by its holder: the lease expired, or the task was cancelled.
    Lost,
}

impl Closed {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::HandedBack => "handed_back",
            Self::Lost => "lost",
        }
    }
}

/// What the holder of a lease has said about its run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    #[serde(default, skip_serializing_if = "Usage::is_unknown")]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// For a run that has no session to name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<String>,
}

impl Facts {
    pub fn update(&mut self, newer: Self) {
        self.usage = self.usage.max(newer.usage);
        self.session = newer.session.or(self.session.take());
        self.code = newer.code.or(self.code.take());
        self.runtime = newer.runtime.or(self.runtime.take()).filter(|_| self.session.is_none());
    }

    pub fn runtime(&self) -> Option<&str> {
        self.session.as_ref().map(|session| session.runtime.as_str()).or(self.runtime.as_deref())
    }
}

/// What a run has spent so far. A count that is missing is unknown, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    /// Leaves out the cached ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, minimum = 0, maximum = 1_000_000_000)]
    pub usd: Option<Usd>,
    /// Its dollars are an estimate, as on a subscription.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

impl Usage {
    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Reports are totals, so one that is repeated or late changes nothing.
    pub fn max(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.max(other.input_tokens),
            cached_tokens: self.cached_tokens.max(other.cached_tokens),
            output_tokens: self.output_tokens.max(other.output_tokens),
            usd: self.usd.max(other.usd),
            estimated: self.estimated || other.estimated,
        }
    }
}

/// Dollars, counted in millionths so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(pub u64);

impl Usd {
    pub(crate) const MOST: Self = Self(1_000_000_000_000_000);

    /// `None` unless it is from 0 to a billion.
    #[expect(clippy::cast_possible_truncation, reason = "the range is checked")]
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (0.0..=1e9).contains(&dollars).then(|| Self((dollars * 1e6).round() as u64))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl std::fmt::Display for Usd {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.dollars() {
            // Rounded to cents, a small sum would pass for nothing.
            sum if sum > 0.0 && sum < 0.01 => write!(f, "${sum}"),
            sum => write!(f, "${sum:.2}"),
        }
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_dollars(f64::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("give dollars from 0 to 1000000000"))
    }
}

/// A runtime's conversation, which the agent's next run on the thread can resume.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Session {
    /// Such as `claude`.
    #[schema(max_length = 200)]
    pub runtime: String,
    #[schema(max_length = 200)]
    pub id: String,
    /// What the whole session has spent, for a runtime whose counts add up across resumes.
    #[serde(default)]
    pub totals: Usage,
}

/// Where a run left its work in a git repository.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Code {
    #[schema(max_length = 200)]
    pub branch: String,
    #[schema(max_length = 200)]
    pub commit: String,
    /// The remote that the branch was pushed to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub remote: Option<String>,
}
