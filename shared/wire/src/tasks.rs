//! Tasks and their leases.

use serde::{Deserialize, Serialize};
use squadpost_domain::budget::Budget;
use squadpost_domain::run::{Code, Session, Usage};
use squadpost_domain::{
    Interface, IssueRef, Limit, TaskId, TaskReason, TaskRole, TaskState, ThreadId, Timestamp,
};
use utoipa::{IntoParams, ToSchema};

use crate::object;
use crate::{Change, Comment, Lineage, Named, UsageTotal};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: TaskId,
    /// `null` for the task of a direct conversation.
    pub issue_id: Option<ThreadId>,
    pub thread_id: ThreadId,
    pub issue_number: Option<u64>,
    pub issue_title: Option<String>,
    pub agent: Named,
    pub role: TaskRole,
    pub state: TaskState,
    /// Of a task that is done: `answered`, `waiting` or `silent`. More may be added.
    pub outcome: Option<String>,
    /// Why an open task is not running.
    pub cause: Option<Cause>,
    /// How often it has been claimed, not counting claims that were handed back.
    pub attempt: u32,
    /// Why the last attempt, or the task, ended without success.
    pub reason: Option<TaskReason>,
    /// What the last failed attempt reported.
    pub error: Option<String>,
    pub delegators: Vec<Named>,
    /// Whether the agent has commented on the issue during this attempt. Notes don't count.
    pub commented: bool,
    pub created_at: Timestamp,
    /// When it was first claimed.
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub lease_expires_at: Option<Timestamp>,
    /// On a read: what its runs have spent, the one under way too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageTotal>,
    /// On a claim and a heartbeat: what this run may spend beyond what it has reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowance: Option<Budget>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    /// `paused`, `archived`, `busy`, `after`, `retry`, `provider_limit`, `budget` or `no_runner`. More may be
    /// added.
    pub code: String,
    pub detail: String,
    /// When it ends by itself.
    pub until: Option<Timestamp>,
}

impl Cause {
    /// As the value of [`CAUSE`](crate::CAUSE), which can hold only ASCII.
    pub fn to_header(&self) -> String {
        serde_urlencoded::to_string(self).expect("a cause is flat")
    }

    pub fn from_header(value: &[u8]) -> Option<Self> {
        serde_urlencoded::from_bytes(value).ok()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TaskQuery {
    #[param(value_type = Option<String>)]
    pub issue: Option<IssueRef>,
    /// Also the tasks of the direct conversations that the caller may read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[param(required = false)]
    pub messages: bool,
    pub agent: Option<String>,
    #[param(inline)]
    pub state: Option<TaskState>,
    /// Only the queued tasks that this budget holds, by the name that a release takes.
    pub budget: Option<String>,
    /// Start with the newest task, and go back. It takes `issue`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[param(required = false)]
    pub newest_first: bool,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Claim {
    /// Seconds to wait for a task. A deployment may cap it lower.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(maximum = 25)]
    pub wait: Option<u64>,
    /// How long the lease lasts from the claim and from each heartbeat. The default is 60.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 3600)]
    pub lease_seconds: Option<u64>,
    /// Claim this task or none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<TaskId>,
    /// Also claim the tasks of direct conversations.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub messages: bool,
    /// How the briefing tells the agent to reach Squadpost. The default is `cli`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interface: Option<Interface>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Claimed {
    #[serde(flatten)]
    pub task: Task,
    pub lease: String,
    /// Acts as the agent until the lease ends.
    pub token: String,
    pub briefing: String,
    /// The comments that caused the task, oldest first.
    pub comments: Vec<Comment>,
    /// How many earlier causes did not fit in the answer. The briefing says how to read them.
    pub comments_omitted: usize,
    /// The number of this run among all of the task's, also those that cost no attempt.
    #[serde(default)]
    pub run: u32,
    /// The agent's last session in this thread. `briefing` is for starting afresh.
    pub resume: Option<Resume>,
    /// Where the agent last left its work in this thread.
    pub code: Option<Code>,
    /// The work of the agents whose comments caused the task.
    #[serde(default)]
    pub sources: Vec<Source>,
    /// `null` in a conversation.
    pub lineage: Option<Lineage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Resume {
    pub session: Session,
    /// Only what is new since that session's last briefing.
    pub briefing: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Source {
    pub agent: Named,
    /// Where that agent was working.
    pub thread_id: ThreadId,
    pub issue_number: Option<u64>,
    /// What it last reported there.
    pub code: Option<Code>,
    /// Its work is another issue's, and so no part of this one's own change.
    #[serde(default)]
    pub is_ground: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub lease: String,
    /// On `fail` it is the error, and on `hand-back` the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// What the agent said last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_words: Option<String>,
    /// The program that makes the run, such as `claude`. A `session` names it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub runtime: Option<String>,
    /// This run's total so far.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub usage: Option<Usage>,
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub session: Option<Session>,
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub code: Option<Code>,
    /// What the run has made of its issue's code.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub change: Option<Change>,
    /// On `hand-back`: the agent, and those that share its account, are handed nothing before this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// On `hand-back`: why. Without `until`, they wait from one minute to 30.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// On `hand-back`: the runner could not run the task. The third time, a human is told.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trouble: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Completion {
    pub lease: String,
    /// It becomes a comment. One that has too many mentions to be one is quoted, and wakes nobody.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// The program that made the run, such as `claude`. A `session` names it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 200)]
    pub runtime: Option<String>,
    /// This run's total so far.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub usage: Option<Usage>,
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub session: Option<Session>,
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub code: Option<Code>,
    /// What the run has made of its issue's code.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub change: Option<Change>,
}

/// One attempt at a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub number: u32,
    pub attempt: u32,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// `running`, `completed`, `failed`, `handed_back` or `lost`. More may be added.
    pub ending: String,
    pub usage: Usage,
    /// Such as `claude`.
    pub runtime: Option<String>,
    pub session_id: Option<String>,
    pub code: Option<Code>,
    pub last_words: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// Only the tasks of this agent, or of this squad's roster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub party: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Stopped {
    pub stopped: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GiveUp {
    /// It becomes the task's error.
    #[schema(max_length = 2000)]
    pub reason: String,
}
