//! What actors have waiting, and what they are doing.

use serde::{Deserialize, Serialize};
use squadpost_domain::{TaskId, ThreadId, Timestamp};
use utoipa::{IntoParams, ToSchema};

use crate::{Cause, Named};

/// Where an actor's inbox stands, and which tasks it is running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    pub actor: Named,
    /// The `seq` of the last message that was acknowledged or skipped.
    pub watermark: u64,
    /// How many messages lie above the watermark, and have not been marked as read.
    pub unread: u64,
    /// How many messages have ever been skipped.
    pub skipped: u64,
    /// When a message was last acknowledged.
    pub read_at: Option<Timestamp>,
    /// When it last asked for a task, to within five minutes, or acknowledged a message.
    pub seen_at: Option<Timestamp>,
    /// Its running tasks on issues.
    pub running: Vec<RunningTask>,
    /// How many more it is running in conversations, which are private.
    #[serde(default)]
    pub running_in_conversations: usize,
    /// What keeps all work from it: a pause, its provider's limit, or a login that has run out.
    pub held_back: Option<Cause>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RunningTask {
    pub task_id: TaskId,
    pub issue_id: ThreadId,
    pub issue_number: u64,
    pub issue_title: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ActivityQuery {
    /// Only these actors: up to 100 ids, with commas between them.
    pub actors: Option<String>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}
