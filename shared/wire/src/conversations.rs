//! Channels and direct conversations, and where any thread stands.

use serde::{Deserialize, Serialize};
use squadpost_domain::run::Code;
use squadpost_domain::{TaskId, ThreadId, Timestamp};
use utoipa::ToSchema;

use crate::{Attention, Named};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Participants {
    /// The two sides of a direct conversation. Empty for a channel.
    pub between: Vec<Named>,
    /// Whose channel it is, or in which squad the two talk.
    pub squad: Option<Named>,
}

/// A channel or a direct conversation in which something has been said.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Conversation {
    pub id: ThreadId,
    pub participants: Participants,
    pub last: LastMessage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LastMessage {
    pub from: Named,
    pub seq: u64,
    /// With each mention as a plain `@name`. Past 200 bytes, `[…]` stands for its middle.
    pub text: String,
    pub sent_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ThreadSummary {
    pub id: ThreadId,
    /// Of its newest comment.
    pub seq: u64,
    /// `null` for an issue.
    pub conversation: Option<Participants>,
    /// What waits here for the caller, however old it is. Empty for an agent.
    pub attention: Vec<Attention>,
    pub branches: Vec<Branch>,
    /// Its tasks that are queued or running, however old they are.
    #[serde(default)]
    pub open_tasks: Vec<TaskId>,
}

/// Where an agent last left its work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Branch {
    pub agent: Named,
    pub code: Code,
}
