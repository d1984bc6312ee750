//! What it takes for a type to be kept in the table.

use std::borrow::Cow;
use std::marker::PhantomData;

use squadpost_domain::{ActorId, ThreadId, Timestamp, WorkspaceId};
use uuid::Uuid;
use uuid::fmt::Hyphenated;

use crate::records::DueWork;
use crate::table::{Key, MAX_SORT_KEY_BYTES, Range};

/// Plain functions in place of serde's generic ones, which every crate that calls them compiles anew.
pub trait Json: Sized {
    fn to_json(&self) -> String;

    fn from_json(json: &str) -> serde_json::Result<Self>;
}

macro_rules! stored_as_json {
    ($($record:ty),+) => {$(
        impl $crate::record::Json for $record {
            fn to_json(&self) -> String {
                serde_json::to_string(self).expect("records have only string keys")
            }

            fn from_json(json: &str) -> serde_json::Result<Self> {
                serde_json::from_str(json)
            }
        }
    )+};
}

pub trait Record: Json {
    type Id;

    fn at(id: Self::Id) -> Address;

    fn id(&self) -> Self::Id;

    /// A body, which is stored beside the JSON.
    fn text(&self) -> Option<&str> {
        None
    }

    fn set_text(&mut self, _text: String) {}

    /// When the sweeper is to look at the record, and what for.
    fn due(&self) -> Option<(Timestamp, DueWork)> {
        None
    }

    fn expires(&self) -> Option<Timestamp> {
        None
    }

    /// The items through which it is found. A [`Unit`](crate::Unit) keeps them in step with it, in
    /// the same transaction.
    const INDEX: Option<fn(&Self) -> Vec<IndexEntry>> = None;

    /// Who must hear that the record has been written.
    fn signal(&self) -> Option<Signal> {
        None
    }
}

/// An item that follows from a record, and is read as a record of its own.
#[derive(Debug, PartialEq, Eq)]
pub struct IndexEntry {
    pub(crate) address: Address,
    pub(crate) data: String,
}

impl IndexEntry {
    pub(crate) fn of<R: Record>(entry: &R) -> Self {
        Self { address: R::at(entry.id()), data: entry.to_json() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signal {
    /// The thread's outbox has work.
    Outbox(ThreadId),
    /// The actor may have mail or work, or may have lost a task, its seat or a token.
    Actor(ActorId),
    /// Anybody's task that was held back may be ready.
    Everybody,
}

/// A key without its workspace. Only a [`Unit`](crate::Unit) completes it, so no use case can
/// name an item of another workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    partition: Partition,
    sort: Cow<'static, str>,
}

/// A request builds scores of keys, so a partition is not spelt out before its key is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Partition {
    Named(Cow<'static, str>),
    /// `KIND/ID`.
    Of(&'static str, Uuid),
}

impl<T: Into<Cow<'static, str>>> From<T> for Partition {
    fn from(name: T) -> Self {
        Self::Named(name.into())
    }
}

impl Address {
    pub(crate) fn new(partition: impl Into<Partition>, sort: impl Into<Cow<'static, str>>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }

    pub(crate) fn key(self, workspace: WorkspaceId) -> Key {
        let [mut first, mut second] = [[0; Hyphenated::LENGTH]; 2];
        let workspace: &str = workspace.0.hyphenated().encode_lower(&mut first);
        let partition = match &self.partition {
            Partition::Named(name) => [workspace, "/", name].concat(),
            Partition::Of(kind, id) => {
                [workspace, "/", kind, "/", id.hyphenated().encode_lower(&mut second)].concat()
            }
        };
        Key { partition, sort: self.sort.into_owned() }
    }
}

/// A run of records of one type that lie side by side.
#[derive(Debug)]
pub struct Listing<R> {
    start: Address,
    after: Option<String>,
    descending: bool,
    of: PhantomData<fn() -> R>,
}

impl<R: Record> Listing<R> {
    pub(crate) fn new(
        partition: impl Into<Partition>,
        prefix: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            start: Address::new(partition, prefix),
            after: None,
            descending: false,
            of: PhantomData,
        }
    }

    /// Goes on past a record, which need not exist. One outside the listing changes nothing.
    pub fn after(self, id: impl Into<Option<R::Id>>) -> Self {
        let after = id.into().map(|id| R::at(id).sort.into_owned());
        let is_within = |sort: &String| {
            sort.starts_with(&*self.start.sort) && (1..=MAX_SORT_KEY_BYTES).contains(&sort.len())
        };
        let after = after.filter(is_within);
        Self { after, ..self }
    }

    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    pub(crate) fn range(self, workspace: WorkspaceId, limit: usize) -> Range {
        let Key { partition, sort: prefix } = self.start.key(workspace);
        Range { partition, prefix, after: self.after, descending: self.descending, limit }
    }
}

/// A sort key that orders as its number does.
pub(crate) fn numbered(prefix: &str, number: u64) -> String {
    const ZEROS: &str = "000000000000000";
    let digits = number.min(999_999_999_999_999).to_string();
    [prefix, "/", &ZEROS[digits.len()..], &digits].concat()
}

/// `PREFIX/ID`, as a sort key.
pub(crate) fn with_id(prefix: &str, id: Uuid) -> String {
    [prefix, "/", id.hyphenated().encode_lower(&mut [0; Hyphenated::LENGTH])].concat()
}
