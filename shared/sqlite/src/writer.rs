//! The one thread that writes. Transactions that arrive during a sync share the next one.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, iter};

use rusqlite::Connection;
use squadpost_store::table::{TableError, Write};
use squadpost_store::{Host, SystemHost};
use tokio::sync::oneshot;

use crate::cache::Cache;
use crate::error::{commit_failure, failure};
use crate::rows::{self, Transaction};

/// Bounds how long the first transaction of a group waits for the last.
const MOST_IN_GROUP: usize = 256;
const PURGE_EVERY: Duration = Duration::from_secs(60);
/// A purge goes in steps of this many items, with waiting transactions in between.
const PURGE_STEP: u16 = 500;

type Outcome = Result<(), TableError>;

type Job = (Work, oneshot::Sender<Outcome>);

enum Work {
    Commit(Vec<Write>),
    EmptyTheLog,
}

#[derive(Debug)]
pub(crate) struct Writer {
    // Fields drop in order: the channel closes, and then the thread is waited for.
    jobs: mpsc::Sender<Job>,
    _thread: Joined,
}

impl Writer {
    pub(crate) fn spawn(db: Connection, cache: Arc<Cache>) -> io::Result<Self> {
        let (jobs, waiting) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || run(&db, &cache, &waiting))?;
        Ok(Self { jobs, _thread: Joined(Some(thread)) })
    }

    /// Answers once the writes are on disk.
    pub(crate) async fn transact(&self, writes: &[Write]) -> Outcome {
        self.ask(Work::Commit(writes.to_vec())).await
    }

    /// The write-ahead log holds pages as they were.
    pub(crate) async fn empty_the_log(&self) -> Outcome {
        self.ask(Work::EmptyTheLog).await
    }

    async fn ask(&self, work: Work) -> Outcome {
        const STOPPED: &str = "the database's writer has stopped";
        let (reply, outcome) = oneshot::channel();
        self.jobs.send((work, reply)).map_err(|_| TableError::Failed(STOPPED.to_owned()))?;
        outcome.await.unwrap_or_else(|_| Err(TableError::Uncertain(STOPPED.to_owned())))
    }
}

#[derive(Debug)]
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        if self.0.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the database's writer panicked");
        }
    }
}

fn run(db: &Connection, cache: &Cache, jobs: &mpsc::Receiver<Job>) {
    let mut next_purge = Instant::now();
    loop {
        if Instant::now() >= next_purge && !purge_step(db, cache) {
            next_purge = Instant::now() + PURGE_EVERY;
        }
        match jobs.recv_timeout(next_purge.saturating_duration_since(Instant::now())) {
            Ok(first) => {
                let (mut group, mut replies) = (Vec::new(), Vec::new());
                for (work, reply) in iter::once(first).chain(jobs.try_iter()).take(MOST_IN_GROUP) {
                    match work {
                        Work::Commit(writes) => {
                            group.push(writes);
                            replies.push(reply);
                        }
                        Work::EmptyTheLog => _ = reply.send(empty_the_log(db)),
                    }
                }
                for (reply, outcome) in iter::zip(replies, commit_group(db, cache, group)) {
                    // The caller may have gone away.
                    let _ = reply.send(outcome);
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// Commits transactions with one sync. None has its outcome before that, since even a conflict may
/// rest on an earlier write of the same group.
pub(crate) fn commit_group(db: &Connection, cache: &Cache, group: Vec<Vec<Write>>) -> Vec<Outcome> {
    cache.begin_commit(group.iter().flatten().map(Write::key));
    let outcomes = match commit(db, group.iter().map(Vec::as_slice)) {
        Ok(outcomes) => outcomes,
        Err(error) if group.len() == 1 || matches!(error, TableError::Uncertain(_)) => {
            vec![Err(error); group.len()]
        }
        // One transaction that is too large for the room left must not fail the others.
        Err(_) => group.iter().map(|writes| commit_one(db, writes)).collect(),
    };
    // A write that may or may not have happened could lie on top of one that did.
    let is_certain = !outcomes.iter().any(|it| matches!(it, Err(TableError::Uncertain(_))));
    let made = iter::zip(group, &outcomes).filter(|(_, outcome)| is_certain && outcome.is_ok());
    cache.end_commit(made.flat_map(|(writes, _)| writes));
    outcomes
}

fn commit<'a>(
    db: &Connection,
    group: impl Iterator<Item = &'a [Write]>,
) -> Result<Vec<Outcome>, TableError> {
    let transaction = Transaction::for_writing(db).map_err(|error| failure(&error))?;
    let outcomes = group.map(|writes| rows::apply(db, writes)).collect::<Result<_, _>>();
    let outcomes = outcomes.map_err(|error| failure(&error))?;
    transaction.commit().map_err(|error| commit_failure(&error))?;
    Ok(outcomes)
}

fn commit_one(db: &Connection, writes: &[Write]) -> Outcome {
    commit(db, iter::once(writes))?.into_iter().collect()
}

fn empty_the_log(db: &Connection) -> Outcome {
    const READ: &str = "a long read, such as an export, keeps old pages in the database's log";
    match db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)) {
        Ok(false) => Ok(()),
        Ok(true) => Err(TableError::Busy(READ.to_owned())),
        Err(error) => Err(failure(&error)),
    }
}

/// Says whether more is left to purge.
fn purge_step(db: &Connection, cache: &Cache) -> bool {
    match rows::purge(db, SystemHost.now(), PURGE_STEP) {
        Ok(0) => false,
        Ok(purged) => {
            cache.clear();
            purged == usize::from(PURGE_STEP)
        }
        Err(error) => {
            tracing::warn!(error = %failure(&error), "expired items were not purged");
            false
        }
    }
}

#[cfg(test)]
mod tests {
    use squadpost_store::table::{Expect, Item, Key, Version};

    use super::*;

    fn put(sort: &str, bytes: usize) -> Write {
        let key = Key { partition: "p".into(), sort: sort.into() };
        let data = "x".repeat(bytes);
        let item = Item { key, version: Version(1), data, text: None, due: None, expires: None };
        Write::Put(item, Expect::Absent)
    }

    fn database() -> Connection {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(rows::SCHEMA).unwrap();
        db
    }

    fn as_one_group<const N: usize>(db: &Connection, group: [Vec<Write>; N]) -> Vec<Outcome> {
        commit_group(db, &Cache::new(), group.into())
    }

    fn stored(db: &Connection) -> Vec<String> {
        rows::scan(db, None).unwrap().items.into_iter().map(|item| item.key.sort).collect()
    }

    #[test]
    fn a_conflict_within_a_group_fails_only_its_own_transaction() {
        let db = database();
        let group = [vec![put("a", 1)], vec![put("b", 1), put("a", 1)], vec![put("c", 1)]];
        assert_eq!(as_one_group(&db, group), [Ok(()), Err(TableError::Conflict), Ok(())]);
        assert_eq!(stored(&db), ["a", "c"]);
    }

    #[test]
    fn a_full_disk_fails_only_what_does_not_fit_and_heals_when_there_is_room() {
        let db = database();
        db.pragma_update(None, "max_page_count", 20).unwrap();
        let large = || vec![put("b", 1), put("large", 300_000)];
        let outcomes = as_one_group(&db, [vec![put("a", 1)], large(), vec![put("c", 1)]]);
        assert!(
            matches!(&outcomes[..], [Ok(()), Err(TableError::Busy(why)), Ok(())] if why.contains("disk is full")),
            "{outcomes:?}"
        );
        assert_eq!(stored(&db), ["a", "c"]);

        db.pragma_update(None, "max_page_count", 1000).unwrap();
        assert_eq!(commit_one(&db, &large()), Ok(()));
    }
}
