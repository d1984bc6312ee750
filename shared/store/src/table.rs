//! The table: only what DynamoDB does well, within DynamoDB's limits.

use std::collections::BTreeSet;
use std::fmt::Debug;

use async_trait::async_trait;
use squadpost_domain::Timestamp;

pub const MAX_BATCH_KEYS: usize = 100;
pub const MAX_WRITES: usize = 100;
pub const MAX_ITEM_BYTES: usize = 400 * 1024;
pub const MAX_TRANSACTION_BYTES: usize = 4 * 1024 * 1024;
pub const MAX_QUERY_BYTES: usize = 1024 * 1024;
const MAX_PARTITION_KEY_BYTES: usize = 2048;
pub const MAX_SORT_KEY_BYTES: usize = 1024;
/// Every comment writes to the due index, and one partition takes 1,000 writes a second.
pub const DUE_SHARDS: u8 = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    /// The shard of the due index that lists this item. Part of the stored format.
    pub fn due_shard(&self) -> u8 {
        self.partition.bytes().chain(self.sort.bytes()).fold(0, u8::wrapping_add) % DUE_SHARDS
    }
}

/// Random, and new with each write. Unlike a counter it cannot come back after a delete, and it
/// lets a writer recognise its own write after a time-out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub version: Version,
    /// The record, as JSON.
    pub data: String,
    /// A body. It lies beside the JSON because escaping could make it six times as large.
    pub text: Option<String>,
    /// When the sweeper should look at the item. Only items that have this are in the due index.
    pub due: Option<Timestamp>,
    /// When the table may delete the item, to the second. It can stay visible for days after.
    pub expires: Option<Timestamp>,
}

impl Item {
    /// An upper bound on the size that DynamoDB counts, with attribute names and numbers.
    pub fn size(&self) -> usize {
        const NAMES_AND_NUMBERS: usize = 80;
        let text = self.text.as_ref().map_or(0, String::len);
        self.key.partition.len() + self.key.sort.len() + self.data.len() + text + NAMES_AND_NUMBERS
    }
}

/// What a write requires of the item that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Version(Version),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    Put(Item, Expect),
    Delete(Key, Expect),
    /// Changes nothing, but fails the transaction if the item is not as expected.
    Check(Key, Expect),
}

impl Write {
    pub fn key(&self) -> &Key {
        match self {
            Self::Put(item, _) => &item.key,
            Self::Delete(key, _) | Self::Check(key, _) => key,
        }
    }

    pub fn expect(&self) -> Expect {
        match self {
            Self::Put(_, expect) | Self::Delete(_, expect) | Self::Check(_, expect) => *expect,
        }
    }
}

/// The items of one partition whose sort key starts with `prefix`, in byte order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub partition: String,
    pub prefix: String,
    /// A whole sort key that starts with `prefix`. The query goes on past it; it need not exist.
    pub after: Option<String>,
    pub descending: bool,
    /// At least 1.
    pub limit: usize,
}

#[derive(Debug, Default)]
pub struct Fetched {
    /// In any order. A key with no item is simply left out.
    pub items: Vec<Item>,
    /// Keys that were not looked at, and must be asked for again.
    pub unprocessed: Vec<Key>,
}

#[derive(Debug, Default)]
pub struct Slice {
    pub items: Vec<Item>,
    /// The query stopped early, after at least one item, and more may follow.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Due {
    pub at: Timestamp,
    pub key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    /// Nothing was written. Read again, and decide again.
    #[error("an item changed since it was read")]
    Conflict,
    /// Throttling, a clash of transactions, a full disk. Nothing was written; a retry may work.
    #[error("the table is busy: {0}")]
    Busy(String),
    /// A time-out or a broken connection. A write may or may not have happened.
    #[error("the table did not answer: {0}")]
    Uncertain(String),
    #[error("past a limit of the table: {0}")]
    TooLarge(String),
    /// A missing table, a denied request, damaged data. A retry will not help.
    #[error("the table failed: {0}")]
    Failed(String),
}

impl TableError {
    /// Whether the same call may work a moment later.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Busy(_) | Self::Uncertain(_))
    }
}

/// Each call is one round trip, and is not repeated. Reads are strongly consistent item by item, but are no snapshot:
/// they can see part of a transaction that commits while they run.
#[async_trait]
pub trait Table: Debug + Send + Sync {
    /// Takes 1 to [`MAX_BATCH_KEYS`] distinct keys.
    async fn get(&self, keys: &[Key]) -> Result<Fetched, TableError>;

    async fn query(&self, range: &Range) -> Result<Slice, TableError>;

    /// Makes all of the writes or none, durably. A single put or delete costs half as much.
    async fn transact(&self, writes: &[Write]) -> Result<(), TableError>;

    /// Up to `limit` entries of one shard that are due by `until`, oldest first, going on past
    /// `after`. An empty answer ends the list. The index lags: read an item before acting on it.
    async fn due(
        &self,
        shard: u8,
        until: Timestamp,
        after: Option<&Due>,
        limit: usize,
    ) -> Result<Vec<Due>, TableError>;

    /// Leaves nothing that has been written over or deleted in files of the table's own.
    async fn wipe(&self) -> Result<(), TableError> {
        Ok(())
    }
}

/// Refuses the keys that DynamoDB would refuse. Every adapter calls this.
pub fn check_keys<'a>(
    keys: impl ExactSizeIterator<Item = &'a Key>,
    most: usize,
) -> Result<(), TableError> {
    if !(1..=most).contains(&keys.len()) {
        return Err(TableError::TooLarge(format!(
            "one call takes 1 to {most} items, not {}",
            keys.len()
        )));
    }
    let mut seen = BTreeSet::new();
    for key in keys {
        if !(1..=MAX_PARTITION_KEY_BYTES).contains(&key.partition.len())
            || !(1..=MAX_SORT_KEY_BYTES).contains(&key.sort.len())
        {
            return Err(TableError::TooLarge("a key is empty or too long".to_owned()));
        }
        if !seen.insert(key) {
            return Err(TableError::Failed(format!("one call names {key:?} twice")));
        }
    }
    Ok(())
}

/// Refuses the transactions that DynamoDB would refuse. Every adapter calls this.
pub fn check_writes(writes: &[Write]) -> Result<(), TableError> {
    check_keys(writes.iter().map(Write::key), MAX_WRITES)?;
    let sizes = writes.iter().filter_map(|write| match write {
        Write::Put(item, _) => Some(item.size()),
        Write::Delete(..) | Write::Check(..) => None,
    });
    if sizes.clone().any(|size| size > MAX_ITEM_BYTES) {
        return Err(TableError::TooLarge("an item is over 400 KB".to_owned()));
    }
    if sizes.sum::<usize>() > MAX_TRANSACTION_BYTES {
        return Err(TableError::TooLarge("a transaction is over 4 MB".to_owned()));
    }
    Ok(())
}
