//! The stored format: every record, and where it lies.
//!
//! A partition key starts with the workspace's id. Numbers in sort keys have 15 digits.
//!
//! | partition | sort key | record |
//! |---|---|---|
//! | `root`, under the nil workspace | `root` | [`Root`] |
//! | `workspace` | `workspace` | [`Workspace`] |
//! | `names`, `names-of/KIND` | the name's key | [`NameEntry`], [`NameOfKind`] |
//! | `party/ID` | `party`, `token/ID`, `squad/ID`, `archiving` | `Party`, [`Token`], [`Membership`], [`Archiving`] |
//! | `issues`, `progress/CODE`, `children/ID`, `status/CODE[/ASSIGNEE]`, `assigned/ID`, `attention`, `budgeted`, `candidates` | the thread's id | [`ListEntry`] |
//! | `finished` | `at/N/ISSUE` | [`FinishedIssue`] |
//! | `numbers` | `counter` | [`IssueCounter`] |
//! | `numbers/DIGIT` | `issue/N` | [`IssueNumber`] |
//! | `thread/ID` | `head`, `comment/N`, `progress/N`, `outbox/N`, `agent/ID`, `code`, `review` | `Thread`, `Comment`, [`DeliveryRecord`], [`OutboxRow`], [`LeftOff`], [`CodeRecord`], [`Review`] |
//! | `held`, `held-for/ACTOR` | `THREAD/N` | [`HeldWakes`], [`HeldFor`] |
//! | `request/HASH` | `request` | [`KeyedPost`] |
//! | `inbox/ACTOR` | `head`, `watermark`, `seat`, `message/N`, `skip/N` | `Head`, `Watermark`, `Seat`, `Message`, `Skip` |
//! | `desk/AGENT` | `running`, `queued/THREAD`, `owed/THREAD`, `looked` | [`RunningTasks`], [`Queued`], [`OwedIn`], [`LastLook`] |
//! | `queues/DIGIT` | `AGENT/LANE/URGENCY/N/THREAD` | [`QueuePlace`] |
//! | `order` | `order` | [`IssueOrder`] |
//! | `account/SCOPE` | `account` | `Account` |
//! | `budget-holds` | the scope | [`BudgetHold`] |
//! | `spend/DIGIT`, `spend/ISSUE` | `day/N/AGENT/THREAD/SQUAD` | [`SpendRow`] |
//! | `resuming` | the agent's id, or `all` | [`Resuming`] |
//! | `endpoints`, `endpoint-secrets` | the endpoint's id | `Endpoint`, [`EndpointSecret`] |
//! | `schedules` | the schedule's id | `Schedule` |
//! | `outages` | what is broken | [`Outage`] |
//! | `parks` | `agent/ID` or `account/NAME` | `Park` |
//! | `tasks/DIGIT` | the task's id | `Task` |
//! | `tasks-in/STATE/DIGIT`, `tasks-of/AGENT` | the task's id | [`TaskEntry`] |
//! | `forge` | `lease`, `repository/NAME` | [`ForgeLease`], [`ForgeRepository`] |
//! | `forge/REPOSITORY` | `issue/N`, `activity/KEY`, `link/THREAD`, `watch/THREAD` | [`ForgeIssue`], [`ForgeActivity`], [`ForgeLink`], [`ForgeWatch`] |
//! | `forge-humans` | a hash of the API and the user's id | [`ForgeHuman`] |
//! | `runs/TASK` | `run/N` | [`RunRecord`] |
//! | `log/TASK` | `text/N/OFFSET`, in hexadecimal | `Stretch` |
//! | `push/ACTOR` | the socket's id | [`Connection`] |
//! | `push/owners`, under the nil workspace | the socket's id | [`ConnectionOwner`] |
//! | `push/held-back` | the agent's id | [`HeldBack`] |

mod budgets;
mod code;
mod directory;
mod due;
mod endpoints;
mod forge;
mod inbox;
mod indexes;
mod issues;
mod logs;
mod outages;
pub mod paged_logs;
mod push;
mod runs;
mod schedules;
mod tasks;
mod threads;

pub use budgets::{BudgetHold, SpendKey, SpendList, SpendRow};
pub use code::{CodeRecord, Review};
pub use directory::{Archiving, Format, Membership, NameEntry, Resuming, Root, Token, Workspace};
pub use due::DueWork;
pub use endpoints::{EndpointSecret, endpoints};
pub use forge::{
    Forbidden, ForgeActivity, ForgeHuman, ForgeIssue, ForgeLease, ForgeLink, ForgeRepository,
    ForgeWatch,
};
pub use inbox::{last_seq, messages, skips};
pub use indexes::{DeskPlace, HeldFor, NameOfKind, QueuePlace, TaskEntry, TaskList};
pub use issues::{FinishedIssue, IssueCounter, IssueNumber, IssueOrder, ListEntry, ThreadList};
pub use logs::{last_stretch, stretches};
pub use outages::Outage;
pub use push::{Connection, ConnectionOwner, HeldBack, is_for_push};
pub use runs::{LeftOff, RunRecord};
pub use schedules::schedules;
pub use tasks::{
    Lane, LastLook, OwedIn, Queued, RunningTasks, TASK_SHARDS, parks, shard_of, task_shard,
    tasks_in_shard, tasks_on,
};
pub use threads::{DeliveryRecord, HeldWakes, KeyedPost, OutboxRow, WakeState, comments};
