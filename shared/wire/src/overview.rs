//! Where a workspace's work stands, at a glance.

use serde::{Deserialize, Serialize};
use squadpost_domain::Timestamp;
use squadpost_domain::run::Code;
use utoipa::{IntoParams, ToSchema};

use crate::{Attention, Candidate, Issue, Named, Task, UsageTotal};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OverviewQuery {
    /// From when finished work and spend are shown. The default is 24 hours ago.
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    pub since: Timestamp,
    /// The caller's attention list, less its failures and clashes.
    pub needs_you: Section<Attention>,
    /// The tasks that ended without an answer, and whose work nobody has been asked to do since.
    pub failed: Section<Task>,
    /// What `squadpost merge` would land, in that order, however long ago it finished.
    pub ready: Section<Candidate>,
    /// Finished code that it would not.
    pub needs_a_look: Section<Candidate>,
    /// Newest first. It has those two groups' issues too.
    pub finished: Section<Finished>,
    pub running: Section<Task>,
    /// The open tasks that are not running, oldest first. The `cause` of each says why.
    pub waiting: Section<Task>,
    /// The wakes that a pause holds, as far as they were counted. They have no task yet.
    pub paused_wakes: usize,
    /// Of the runs that have ended since `usage_since`, and of those under way.
    pub usage: UsageTotal,
    /// Spend is kept by the hour, so this is the start of the hour in which `since` lies.
    pub usage_since: Timestamp,
}

/// The first 20 of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Section<T> {
    pub items: Vec<T>,
    /// Whether there may be others.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finished {
    pub issue: Issue,
    /// How many issues below it finished in the same time. They are not listed themselves.
    pub sub_issues: usize,
    pub answer: Option<FinalAnswer>,
    /// The issue's branch. If it has none, that of the agent that answered, or else another's.
    pub code: Option<Code>,
    /// `ready`, `needs_a_look`, `no_code_changed` or `null`, for it or its sub-issues.
    pub group: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FinalAnswer {
    pub from: Named,
    pub seq: u64,
    /// With each mention as a plain `@name`.
    pub text: String,
    /// The comment has over 800 bytes, so `text` leaves out its middle, and has `[…]` there.
    #[serde(default)]
    pub truncated: bool,
    /// Squadpost's own line about the code.
    pub evidence: Option<String>,
}

impl Finished {
    pub const NO_CODE_CHANGED: &str = "no_code_changed";
}
