//! Inboxes and their watermarks.

use serde::{Deserialize, Serialize};
use squadpost_domain::seat::Holder;
use squadpost_domain::{CommentId, MessageId, TaskId, ThreadId, Timestamp, Via};
use utoipa::{IntoParams, ToSchema};

use crate::Named;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Message {
    pub id: MessageId,
    /// Counts from 1 in each inbox, with no gaps.
    pub seq: u64,
    pub from: Named,
    pub via: Via,
    pub body: String,
    /// For a wake that was held, the time of its release.
    pub sent_at: Timestamp,
    pub comment_id: CommentId,
    /// The `seq` of that comment in its thread.
    #[serde(default)]
    pub comment_seq: u64,
    pub thread_id: ThreadId,
    pub issue_id: Option<ThreadId>,
    pub issue_number: Option<u64>,
    /// In the history, but not in a poll.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue_title: Option<String>,
    /// The squad of a channel or of a direct conversation.
    pub squad: Option<Named>,
    /// The task that it created or joined.
    pub task_id: Option<TaskId>,
    /// Whether it has a task, so that a claim brings it too.
    #[serde(default)]
    pub has_task: bool,
    /// Whether it is a question for a human, and the answers that it offers.
    #[serde(default)]
    pub ask: bool,
    #[serde(default)]
    pub options: Vec<String>,
    /// Whether the watermark has passed it, or it has been marked as read.
    #[serde(default)]
    pub dealt_with: bool,
    /// Acknowledges the inbox up to this message, for a reader that takes only part of a page.
    pub cursor: String,
}

/// Where an inbox's first poll puts the watermark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StartAt {
    #[default]
    Now,
    Start,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Poll {
    /// A cursor to acknowledge first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ack: Option<String>,
    /// Seconds to wait for a message. A deployment may cap it lower.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(maximum = 25)]
    pub wait: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<StartAt>,
    /// Skip what is older than this, also if the settings would keep it. 0 skips all that waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_age_seconds: Option<u32>,
    /// Poll as this session, which takes or renews the seat. 409 `seat_taken` if another has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seat: Option<Holder>,
    /// For a reader that gets its work by claiming: the direct messages that it passes still run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leave_tasks: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Polled {
    pub messages: Vec<Message>,
    /// Acknowledges all of `messages`.
    pub cursor: String,
    /// Whether more lies above this page.
    pub more: bool,
    /// How many messages this poll passed over. They stay in the history.
    pub skipped: u64,
    /// The watermark or the cursor was from before a restore.
    pub reset: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Ack {
    pub cursor: String,
    /// For a reader that gets its work by claiming: the direct messages that it passes still run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leave_tasks: bool,
    /// For a reader that shows its agent no mail: what it passes that has no task goes into the
    /// next briefing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_news: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkRead {
    /// The message's own.
    pub cursor: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Acked {
    pub watermark: u64,
    /// The cursor was from before a restore, and moved nothing.
    pub reset: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub skipped: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    /// Only messages whose `seq` is above this.
    pub after: Option<u64>,
    /// Start with the newest message, and go back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[param(required = false)]
    pub newest_first: bool,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}
