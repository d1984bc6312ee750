//! Telling a second call for one event from a new event.
//!
//! Hooks that are installed both for a folder and for its user are called twice. Where the first
//! call keeps the turn going with a task, the second must not complete that task.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use squadpost_domain::Timestamp;

use crate::clock;

/// How long after one call has ended its twin may start.
const WINDOW: Duration = Duration::from_secs(2);

/// A session's start or a turn's end, until another event follows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LastEvent {
    digest: String,
    ended_at: Timestamp,
    pub(crate) has_blocked: bool,
}

impl LastEvent {
    pub(crate) fn ending_now(digest: String, has_blocked: bool) -> Self {
        Self { digest, ended_at: clock::now(), has_blocked }
    }

    /// `is_first_stop` if the call says that no hook has kept its turn going.
    pub(crate) fn is_repeated_by(
        &self,
        digest: &str,
        is_first_stop: bool,
        started: Timestamp,
    ) -> bool {
        // The end of a turn that was kept going says so, however late the twin may be.
        let is_same_end = self.has_blocked && is_first_stop;
        self.digest == digest && (is_same_end || started < self.ended_at + WINDOW)
    }
}
