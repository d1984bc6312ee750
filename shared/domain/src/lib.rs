//! Squadpost's types and rules, with no I/O, clock or randomness.

pub mod allow_list;
pub mod briefing;
pub mod budget;
pub mod code;
mod codes;
mod comment;
mod directory;
pub mod dispatch;
pub mod endpoint;
mod id;
pub mod inbox;
mod issue_ref;
pub mod ledger;
pub mod limits;
pub mod log;
pub mod mention;
mod name;
mod priority;
pub mod readiness;
pub mod run;
pub mod schedule;
pub mod seat;
mod seqs;
mod slug;
pub mod task;
#[cfg(test)]
mod testing;
pub mod text;
mod thread;
mod time;
pub mod timetable;
pub mod unwanted;

pub use allow_list::AllowList;
pub use codes::{
    AttentionKind, CheckVerdict, CommentKind, EndpointFormat, Health, Interface, IssueStatus,
    Landing, Limit, Outcome, Progress, Reason, Status, TaskReason, TaskRole, TaskState,
    TickOutcome, Via, WarningCode,
};
pub use comment::{Block, Chain, Comment, Decision, Hold, Pause, Verdict, Warning};
pub use directory::{
    Actor, ActorKind, Directory, GateOnError, Member, Party, PartyKind, Settings, Squad,
};
pub use id::{
    ActorId, ChainId, CommentId, EndpointId, MessageId, PartyId, ScheduleId, SquadId, TaskId,
    ThreadId, TokenId, WorkspaceId,
};
pub use issue_ref::{IssueRef, IssueRefError};
pub use name::{Name, NameError, NameKey, Ref, nearest};
pub use priority::{Priority, PriorityError};
pub use seqs::Seqs;
pub use slug::{Slug, SlugError};
pub use task::Task;
pub use thread::{Alerts, Assignee, Finish, Gate, Issue, OutboxCommand, Release, Subject, Thread};
pub use time::Timestamp;

/// For fields that are left out of what is stored.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
