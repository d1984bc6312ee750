//! The stable codes that the API, the table and the logs share.
//!
//! A client rejects a value that it does not know, so no set up to [`WarningCode`] may
//! grow. Those after it may, and answers carry them as plain strings.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Declares an enum whose variants have one spelling in JSON, logs and the terminal.
// `$code` is a `tt` because utoipa passes over a rename that arrives as a `literal`.
macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:tt),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $code)] $variant),*
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $code),*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

codes! {
    /// How a wake came about.
    Via {
        Mention = "mention",
        Squad = "squad",
        Assignment = "assignment",
        /// A comment that mentions nobody, or the end of a task.
        Reply = "reply",
        Direct = "direct",
        Channel = "channel",
        System = "system",
    }
}

codes! {
    /// Where a wake stands.
    Status {
        Queued = "queued",
        Delivered = "delivered",
        Read = "read",
        Skipped = "skipped",
        Blocked = "blocked",
        Held = "held",
    }
}

codes! {
    /// Why a wake was blocked or held, or passed unchecked.
    Reason {
        OutsideSquad = "outside_squad",
        NotAllowed = "not_allowed",
        UnknownTarget = "unknown_target",
        Archived = "archived",
        Oneself = "self",
        LoopGuard = "loop_guard",
        Paused = "paused",
        WaitingForAll = "waiting_for_all",
        RosterUnverified = "roster_unverified",
    }
}

codes! {
    IssueStatus { Open = "open", Closed = "closed" }
}

codes! {
    /// What an entry in a thread records.
    CommentKind {
        Comment = "comment",
        /// A comment that wakes nobody.
        Note = "note",
        /// An issue's body, with its first assignment.
        Opened = "opened",
        Assigned = "assigned",
        /// A task's result, or the fact that it finished.
        Result = "result",
        /// Squadpost's own words.
        System = "system",
    }
}

codes! {
    TaskRole { Leader = "leader", Worker = "worker" }
}

codes! {
    TaskState { Queued = "queued", Running = "running", Done = "done", Failed = "failed", Cancelled = "cancelled" }
}

codes! {
    /// Why a task's last attempt ended without completing it.
    TaskReason {
        Failed = "failed",
        LeaseExpired = "lease_expired",
        Stale = "stale",
        Cancelled = "cancelled",
        Reassigned = "reassigned",
        IssueClosed = "issue_closed",
    }
}

codes! {
    WarningCode {
        LabelMismatch = "label_mismatch",
        UnknownName = "unknown_name",
        NotAllowed = "not_allowed",
        MentionIgnored = "mention_ignored",
    }
}

codes! {
    /// Where an issue stands. The first that fits it or a sub-issue applies.
    Progress {
        NeedsYou = "needs_you",
        Working = "working",
        Queued = "queued",
        Waiting = "waiting",
        Failed = "failed",
        Finished = "finished",
        Idle = "idle",
    }
}

codes! {
    /// What the owner's check has shown of an issue's code.
    CheckVerdict {
        Passed = "passed",
        TestsChanged = "tests_changed",
        Failed = "failed",
        BaseFails = "base_fails",
        Unchecked = "unchecked",
    }
}

codes! {
    /// How far an issue's code has come towards its base.
    Landing { Ready = "ready", Clashes = "clashes", Merged = "merged", Rejected = "rejected" }
}

codes! {
    /// What came of a task that is done.
    Outcome {
        Answered = "answered",
        /// Something that it started is open, so its answer is still owed.
        Waiting = "waiting",
        Silent = "silent",
    }
}

codes! {
    /// Why something waits for a human.
    AttentionKind { Question = "question", Loop = "loop", Budget = "budget", Failed = "failed", Stuck = "stuck", Clash = "clash" }
}

codes! {
    /// What an endpoint for notifications takes.
    EndpointFormat { Standard = "standard", Slack = "slack", Ntfy = "ntfy" }
}

codes! {
    /// How an endpoint or a schedule is doing.
    Health {
        Ok = "ok",
        /// It may well catch up by itself.
        Delayed = "delayed",
        /// It needs a human.
        Stopped = "stopped",
    }
}

codes! {
    /// What came of a schedule's tick.
    TickOutcome { Opened = "opened", Skipped = "skipped", Failed = "failed" }
}

codes! {
    /// Why an agent's provider will not serve it for now.
    Limit { Provider = "provider", Login = "login" }
}

codes! {
    /// How an agent reaches Squadpost, and so how its briefing tells it to.
    Interface { Cli = "cli", Mcp = "mcp" }
}
