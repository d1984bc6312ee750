//! The ways to find an issue, or a thread that needs a human. Each follows from a thread's head.

use serde::{Deserialize, Serialize};
use squadpost_domain::{IssueStatus, PartyId, Progress, Thread, ThreadId, Timestamp};

use crate::record::{Partition, numbered, with_id};
use crate::{Address, IndexEntry, Listing, Record};

stored_as_json!(ListEntry, FinishedIssue, IssueCounter, IssueNumber, IssueOrder);

/// A list of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadList {
    #[default]
    Issues,
    /// Those whose heads say so, and so never `Working`.
    With(Progress),
    SubIssuesOf(ThreadId),
    /// Of one assignee, or of all.
    In(IssueStatus, Option<PartyId>),
    AssignedTo(PartyId),
    NeedingAttention,
    /// Open, and with a budget of their own.
    Budgeted,
    /// Open, and with code that has not landed.
    Candidates,
}

impl ThreadList {
    /// Issues are in the order of their creation.
    pub fn entries(self) -> Listing<ListEntry> {
        Listing::new(self.partition(), "")
    }

    fn partition(self) -> Partition {
        match self {
            Self::Issues => "issues".into(),
            Self::With(progress) => format!("progress/{progress}").into(),
            Self::SubIssuesOf(parent) => Partition::Of("children", parent.0),
            Self::In(status, None) => format!("status/{status}").into(),
            Self::In(status, Some(assignee)) => format!("status/{status}/{assignee}").into(),
            Self::AssignedTo(assignee) => Partition::Of("assigned", assignee.0),
            Self::NeedingAttention => "attention".into(),
            Self::Budgeted => "budgeted".into(),
            Self::Candidates => "candidates".into(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListEntry {
    #[serde(default)]
    pub list: ThreadList,
    pub id: ThreadId,
    /// In the list of all issues, so that a search need not read their heads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

pub(super) fn of_thread(thread: &Thread) -> Vec<IndexEntry> {
    let entry = |list, title| IndexEntry::of(&ListEntry { list, id: thread.id, title });
    let mut lists =
        Vec::from_iter(thread.needs_attention().then_some(ThreadList::NeedingAttention));
    if let Some(issue) = thread.issue() {
        lists.extend([ThreadList::With(thread.progress()), ThreadList::In(issue.status, None)]);
        lists.extend(issue.budget.filter(|_| !thread.is_closed()).map(|_| ThreadList::Budgeted));
        lists.extend(thread.is_candidate().then_some(ThreadList::Candidates));
        lists.extend(issue.parent.map(ThreadList::SubIssuesOf));
        if let Some(assignee) = issue.assignee.map(PartyId::from) {
            lists.extend([
                ThreadList::AssignedTo(assignee),
                ThreadList::In(issue.status, Some(assignee)),
            ]);
        }
    }
    let titled = thread.issue().map(|issue| entry(ThreadList::Issues, Some(issue.title.clone())));
    let finished = thread.issue().and_then(|issue| {
        let (at, parent) = (issue.finish?.at, issue.parent);
        Some(IndexEntry::of(&FinishedIssue { at, id: thread.id, parent }))
    });
    lists.into_iter().map(|list| entry(list, None)).chain(titled).chain(finished).collect()
}

impl Record for ListEntry {
    type Id = (ThreadList, ThreadId);

    fn at((list, id): Self::Id) -> Address {
        Address::new(list.partition(), id.to_string())
    }

    fn id(&self) -> Self::Id {
        (self.list, self.id)
    }
}

/// An issue, among those that are finished.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishedIssue {
    pub at: Timestamp,
    pub id: ThreadId,
    pub parent: Option<ThreadId>,
}

impl FinishedIssue {
    pub fn newest_first() -> Listing<Self> {
        Listing::new("finished", "").descending()
    }
}

impl Record for FinishedIssue {
    type Id = (Timestamp, ThreadId);

    fn at((at, id): Self::Id) -> Address {
        Address::new("finished", with_id(&numbered("at", at.millis()), id.0))
    }

    fn id(&self) -> Self::Id {
        (self.at, self.id)
    }
}

/// The newest issue's number.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IssueCounter {
    pub last: u64,
}

impl Record for IssueCounter {
    type Id = ();

    fn at((): ()) -> Address {
        Address::new("numbers", "counter")
    }

    fn id(&self) {}
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IssueNumber {
    pub number: u64,
    pub id: ThreadId,
}

impl Record for IssueNumber {
    type Id = u64;

    fn at(number: u64) -> Address {
        Address::new(format!("numbers/{:x}", number % 16), numbered("issue", number))
    }

    fn id(&self) -> u64 {
        self.number
    }
}

/// Drawn anew whenever an issue may have stopped waiting for another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IssueOrder(pub u64);

impl Record for IssueOrder {
    type Id = ();

    fn at((): ()) -> Address {
        Address::new("order", "order")
    }

    fn id(&self) {}
}
