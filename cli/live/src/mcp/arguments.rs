//! What the tools take. Models read the comments here, and users pay for each word.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use squadpost_domain::IssueRef;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Send {
    /// An agent's or a human's name. Give this or `channel`.
    pub(super) to: Option<String>,
    /// A squad, all of whose roster gets the message.
    pub(super) channel: Option<String>,
    pub(super) body: String,
    /// Make it a question for a human.
    #[serde(default)]
    pub(super) ask: bool,
    /// Answers for the question to offer.
    #[serde(default)]
    pub(super) options: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Ask {
    /// The issue's number.
    #[schemars(with = "String")]
    pub(super) issue: IssueRef,
    pub(super) body: String,
    /// Answers to offer.
    #[serde(default)]
    pub(super) options: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Comment {
    /// The issue's number.
    #[schemars(with = "String")]
    pub(super) issue: IssueRef,
    pub(super) body: String,
    /// The id of the comment that this answers.
    pub(super) reply_to: Option<String>,
    /// Wake nobody.
    #[serde(default)]
    pub(super) note: bool,
    /// Be woken once, when all whom this wakes have answered.
    #[serde(default)]
    pub(super) wait_for_all: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Inbox {
    /// Seconds to wait for a message, up to 50.
    #[serde(default)]
    pub(super) wait: u64,
    /// Instead, read the history above this `seq`, skipped messages included.
    pub(super) history_after: Option<u64>,
    /// Instead, read the message with this `seq` whole.
    pub(super) show: Option<u64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Agents {
    /// The whole workspace, also inside a task.
    #[serde(default)]
    pub(super) all: bool,
    /// Only those that you could wake now.
    #[serde(default)]
    pub(super) reachable: bool,
    /// The `next` of the page before.
    pub(super) cursor: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadIssue {
    /// The issue's number.
    #[schemars(with = "Option<String>")]
    pub(super) issue: Option<IssueRef>,
    /// The `next` of the page before.
    pub(super) cursor: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OpenIssue {
    pub(super) title: String,
    pub(super) body: Option<String>,
    /// An agent's, a human's or a squad's name.
    pub(super) assignee: Option<String>,
    /// The number of the issue that this is a part of.
    #[schemars(with = "Option<String>")]
    pub(super) parent: Option<IssueRef>,
    /// Be woken once, on the parent, when all such sub-issues are answered.
    #[serde(default)]
    pub(super) wait_for_all: bool,
    /// The numbers of issues that must be finished before this one starts.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub(super) after: Vec<IssueRef>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Task {
    pub(super) action: Action,
    /// The task's id. Without it, `claim` takes your next, and the others mean the one you got last.
    pub(super) task: Option<String>,
    pub(super) lease: Option<String>,
    /// For `complete` your answer; for `fail` and `give_up` the cause.
    pub(super) result: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(super) enum Action {
    List,
    Claim,
    Heartbeat,
    Complete,
    Fail,
    HandBack,
    GiveUp,
}
