//! What waits for a human.

use serde::{Deserialize, Serialize};
use squadpost_domain::budget::Budget;
use squadpost_domain::{CommentId, TaskId, ThreadId, Timestamp};
use utoipa::ToSchema;

use crate::{Named, Participants};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Attention {
    /// `question`, `loop`, `budget`, `failed`, `stuck` or `clash`. More may be added.
    pub kind: String,
    /// `null` for an outage, which belongs to no thread.
    pub thread_id: Option<ThreadId>,
    pub issue_id: Option<ThreadId>,
    pub issue_number: Option<u64>,
    pub issue_title: Option<String>,
    /// The question itself, or else the cause and the way out.
    pub detail: String,
    /// The command line that deals with it. In a question's, `ANSWER` stands for the answer.
    pub command: Option<String>,
    /// Who asks, or whose work it concerns.
    pub from: Option<Named>,
    /// The question, to be named in the answer's `reply_to`.
    pub comment_id: Option<CommentId>,
    /// The `seq` of the question.
    pub seq: Option<u64>,
    /// `detail` leaves out the middle of the question, and has `[…]` there.
    #[serde(default)]
    pub truncated: bool,
    pub options: Vec<String>,
    /// The task that failed.
    pub task_id: Option<TaskId>,
    /// The budget that holds work, as `POST /v1/budgets/release` takes it.
    pub budget: Option<String>,
    /// When an outage began.
    pub since: Option<Timestamp>,
    /// Set if its thread is no issue.
    pub conversation: Option<Participants>,
    /// What the task that failed reported.
    pub error: Option<String>,
    pub held_loop: Option<HeldLoop>,
    pub used_budget: Option<UsedBudget>,
}

/// What the loop guard holds in one thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct HeldLoop {
    pub wakes: usize,
    /// The newest held `seq`, as a release takes it.
    pub through: u64,
    /// Up to 20 of the wakes' authors and targets.
    pub between: Vec<Named>,
}

/// A budget that holds work, and where it is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UsedBudget {
    /// `chain`, `issue`, `agent`, `squad` or `workspace`.
    pub scope: String,
    /// The id of that issue, agent or squad.
    pub of: Option<String>,
    pub limits: Budget,
    /// Whose it is and what has been used, in words.
    pub standing: String,
}
