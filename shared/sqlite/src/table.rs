//! [`Table`] on SQLite.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{iter, thread};

use async_trait::async_trait;
use rusqlite::Connection;
use squadpost_domain::Timestamp;
use squadpost_store::table::{
    Due, Fetched, Key, MAX_BATCH_KEYS, Range, Slice, Table, TableError, Write, check_keys,
    check_writes,
};
use tokio::task::coop::consume_budget;

use crate::cache::Cache;
use crate::error::failure;
use crate::writer::{self, Writer};
use crate::{OpenError, file, rows, upgrade};

/// Each reader has a page cache of 2 MB.
const MOST_READERS: usize = 8;

/// Reads run on the caller's thread: they take microseconds, less than a hop to another thread,
/// and with a write-ahead log they never wait for the writer.
#[derive(Debug)]
pub struct SqliteTable {
    // The readers close first, so that the writer can fold the log into the file as it closes.
    readers: Vec<Mutex<Connection>>,
    /// In memory there is no sync to wait for, and the only reader writes too.
    writer: Option<Writer>,
    cache: Arc<Cache>,
    kept_copy: Option<PathBuf>,
}

impl SqliteTable {
    /// Opens the database, or creates it if there is no such file. Nothing else may write to it
    /// meanwhile. Expired items are purged now and each minute, by the system's clock.
    ///
    /// A database of an earlier release is first [copied](Self::kept_copy), and that release
    /// refuses it from then on. Its records are the engine's to migrate.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let sqlite = |error| OpenError::from_sqlite(path, &error);
        file::create_if_missing(path)?;
        let first = file::verified_reader(path)?;
        let kept_copy = upgrade::keep_copy_and_mark(path, &first)?;
        let writer = file::writer(path).map_err(sqlite)?;
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let readers = iter::once(Ok(first))
            .chain(iter::repeat_with(|| file::reader(path)))
            .take(cores.min(MOST_READERS))
            .map(|reader| reader.map(Mutex::new).map_err(sqlite))
            .collect::<Result<_, _>>()?;
        let cache = Arc::new(Cache::new());
        let writer = Writer::spawn(writer, Arc::clone(&cache))
            .map_err(|error| OpenError::unavailable(path, &error))?;
        Ok(Self { readers, writer: Some(writer), cache, kept_copy })
    }

    /// The folder with the database as it was, if this opening found it in an earlier format.
    pub fn kept_copy(&self) -> Option<&Path> {
        self.kept_copy.as_deref()
    }

    /// A table for tests. It starts no thread and reads no clock, so a run can be replayed;
    /// expired items stay.
    pub fn in_memory() -> Self {
        let db = Connection::open_in_memory().expect("memory for an empty database");
        db.execute_batch(rows::SCHEMA).expect("the schema is valid");
        Self {
            readers: vec![Mutex::new(db)],
            writer: None,
            cache: Arc::new(Cache::new()),
            kept_copy: None,
        }
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        let idle = self.readers.iter().find_map(|reader| reader.try_lock().ok());
        idle.unwrap_or_else(|| self.readers[0].lock().unwrap_or_else(PoisonError::into_inner))
    }

    async fn read<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, TableError> {
        // Otherwise a long run of reads would never let another task have this thread.
        consume_budget().await;
        read(&self.connection()).map_err(|error| failure(&error))
    }
}

#[async_trait]
impl Table for SqliteTable {
    async fn get(&self, keys: &[Key]) -> Result<Fetched, TableError> {
        check_keys(keys.iter(), MAX_BATCH_KEYS)?;
        consume_budget().await;
        let (mut items, missed) = self.cache.look_up(keys);
        if !missed.keys.is_empty() {
            let found = self.read(|db| rows::get(db, &missed.keys)).await?;
            self.cache.fill(missed, &found);
            items.extend(found);
        }
        Ok(Fetched { items, unprocessed: Vec::new() })
    }

    async fn query(&self, range: &Range) -> Result<Slice, TableError> {
        self.read(|db| rows::query(db, range)).await
    }

    async fn transact(&self, writes: &[Write]) -> Result<(), TableError> {
        check_writes(writes)?;
        match &self.writer {
            Some(writer) => writer.transact(writes).await,
            None => {
                let group = vec![writes.to_vec()];
                writer::commit_group(&self.connection(), &self.cache, group).into_iter().collect()
            }
        }
    }

    async fn due(
        &self,
        shard: u8,
        until: Timestamp,
        after: Option<&Due>,
        limit: usize,
    ) -> Result<Vec<Due>, TableError> {
        self.read(|db| rows::due(db, shard, until, after, limit)).await
    }

    async fn wipe(&self) -> Result<(), TableError> {
        match &self.writer {
            Some(writer) => writer.empty_the_log().await,
            None => Ok(()),
        }
    }
}

/// A whole database as it was at one instant, whatever a service writes to it meanwhile.
#[derive(Debug)]
pub struct Snapshot {
    db: Connection,
    items: u64,
    format: u32,
}

impl Snapshot {
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let db = file::verified_reader(path)?;
        // The transaction's first read fixes the instant.
        let read =
            || Ok((db.execute_batch("BEGIN").and_then(|()| rows::count(&db))?, file::format(&db)?));
        let (items, format) = read().map_err(|error| OpenError::from_sqlite(path, &error))?;
        Ok(Self { db, items, format })
    }

    /// The newest stored format that it may hold.
    pub fn format(&self) -> u32 {
        self.format
    }

    /// How many items there are.
    pub fn items(&self) -> u64 {
        self.items
    }

    /// The next page of all items, in the order of their keys.
    pub fn scan(&self, after: Option<&Key>) -> Result<Slice, TableError> {
        rows::scan(&self.db, after).map_err(|error| failure(&error))
    }
}
