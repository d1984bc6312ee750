//! Stands between the local service and its table, queue and clock.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use squadpost_domain::Timestamp;
use squadpost_sqlite::{LocalQueue, SqliteTable};
use squadpost_store::queue::{Ring, RingError, RingQueue};
use squadpost_store::table::{Due, Fetched, Item, Key, Range, Slice, Table, TableError, Write};
use squadpost_store::{Host, SystemHost};

tokio::task_local! {
    /// Set in the queue's worker, whose calls would blur the cost of what a test measures.
    pub(crate) static IN_BACKGROUND: ();
}

#[derive(Debug)]
pub struct Probe {
    /// Reached directly, it counts nothing and never fails.
    pub table: SqliteTable,
    queue: LocalQueue,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    cost: Cost,
    clock_ahead: Duration,
    /// The time that each transaction makes pass.
    commit_time: Duration,
    loses_rings: bool,
    shuns_shortcut: bool,
    rings_lost: usize,
    /// Reads of keys whose partition ends so are throttled.
    unreadable: Option<String>,
    /// While it is set, what each transaction replaces.
    replaced: Option<Vec<Item>>,
    /// What the next read of its key gets, in place of what is stored.
    stale: Option<Item>,
}

/// What some work asked of the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The longest run of calls of which each waited for the one before.
    pub round_trips: u32,
    pub calls: u32,
    /// By DynamoDB's rules: a unit for each KB of each item, twice that in a transaction, and
    /// one more for each entry that the index gains or loses.
    pub write_units: usize,
    /// A unit for each 4 KB of each key asked for, found or not, and of each query's result.
    pub read_units: usize,
}

impl Probe {
    pub(crate) fn new(queue: LocalQueue) -> Self {
        let shuns_shortcut = std::env::var_os("SQUADPOST_TEST_OUTBOX").is_some();
        let state = Mutex::new(State { shuns_shortcut, ..State::default() });
        Self { table: SqliteTable::in_memory(), queue, state }
    }

    pub fn cost_of(&self, work: impl FnOnce()) -> Cost {
        self.state().cost = Cost::default();
        work();
        self.state().cost
    }

    pub fn pass_time(&self, span: Duration) {
        self.state().clock_ahead += span;
    }

    pub fn slow_commits(&self, each: Duration) {
        self.state().commit_time = each;
    }

    pub fn lose_rings(&self, loses: bool) {
        self.state().loses_rings = loses;
    }

    /// For a test of the shortcut itself, whatever `SQUADPOST_TEST_OUTBOX` says.
    pub fn allow_shortcut(&self) {
        self.state().shuns_shortcut = false;
    }

    pub fn rings_lost(&self) -> usize {
        self.state().rings_lost
    }

    /// Throttles every read that includes the party with this id, or with `None` no read.
    pub fn throttle_reads_of(&self, party: Option<&str>) {
        self.state().unreadable = party.map(|id| format!("party/{id}"));
    }

    /// Has `work` overtake the next read of the item that it replaces in a partition of `kind`.
    pub fn overtake_next_read(&self, kind: &str, work: impl FnOnce()) {
        self.state().replaced = Some(Vec::new());
        work();
        let is_of_kind = |item: &Item| item.key.partition.split('/').nth(1) == Some(kind);
        let stale = self.state().replaced.take().into_iter().flatten().find(is_of_kind);
        self.state().stale = Some(stale.expect("the work replaces such an item"));
    }

    async fn round_trip<T>(&self, call: impl Future<Output = T>) -> T {
        let before = self.state().cost.round_trips;
        // Lets the calls that are made together start before any of them ends.
        tokio::task::yield_now().await;
        let outcome = call.await;
        self.charge(|cost| {
            cost.round_trips = cost.round_trips.max(before + 1);
            cost.calls += 1;
        });
        outcome
    }

    fn charge(&self, add: impl FnOnce(&mut Cost)) {
        if IN_BACKGROUND.try_with(|()| ()).is_err() {
            add(&mut self.state().cost);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn write_units(write: &Write, before: Option<&Item>, in_transaction: bool) -> usize {
    let after = match write {
        Write::Put(item, _) => Some(item),
        Write::Delete(..) => None,
        Write::Check(..) => before,
    };
    let size = [before, after].into_iter().flatten().map(Item::size).max().unwrap_or(1);
    let dues = [before, after].map(|item| item.and_then(|item| item.due));
    let index = if dues[0] == dues[1] { 0 } else { dues.iter().flatten().count() };
    size.div_ceil(1024) * (1 + usize::from(in_transaction)) + index
}

#[async_trait]
impl Table for Probe {
    async fn get(&self, keys: &[Key]) -> Result<Fetched, TableError> {
        let unreadable = self.state().unreadable.clone();
        if unreadable.is_some_and(|end| keys.iter().any(|key| key.partition.ends_with(&end))) {
            return Err(TableError::Busy("throttled".to_owned()));
        }
        let mut fetched = self.round_trip(self.table.get(keys)).await?;
        if let Some(stale) = self.state().stale.take_if(|stale| keys.contains(&stale.key)) {
            fetched.items.retain(|item| item.key != stale.key);
            fetched.items.push(stale);
        }
        let found: usize = fetched.items.iter().map(|item| item.size().div_ceil(4096)).sum();
        self.charge(|cost| cost.read_units += found + keys.len() - fetched.items.len());
        Ok(fetched)
    }

    async fn query(&self, range: &Range) -> Result<Slice, TableError> {
        let slice = self.round_trip(self.table.query(range)).await?;
        self.charge(|cost| {
            cost.read_units +=
                slice.items.iter().map(Item::size).sum::<usize>().div_ceil(4096).max(1)
        });
        Ok(slice)
    }

    async fn transact(&self, writes: &[Write]) -> Result<(), TableError> {
        let keys: Vec<_> = writes.iter().map(|write| write.key().clone()).collect();
        let before = self.table.get(&keys).await?.items;
        let units = |write: &Write| {
            write_units(
                write,
                before.iter().find(|item| item.key == *write.key()),
                writes.len() > 1,
            )
        };
        self.charge(|cost| cost.write_units += writes.iter().map(units).sum::<usize>());
        self.state().replaced.iter_mut().for_each(|replaced| replaced.extend(before.clone()));
        let commit_time = self.state().commit_time;
        self.pass_time(commit_time);
        self.round_trip(self.table.transact(writes)).await
    }

    async fn due(
        &self,
        shard: u8,
        until: Timestamp,
        after: Option<&Due>,
        limit: usize,
    ) -> Result<Vec<Due>, TableError> {
        self.round_trip(self.table.due(shard, until, after, limit)).await
    }
}

#[async_trait]
impl RingQueue for Probe {
    async fn ring(&self, rings: &[Ring]) -> Result<(), RingError> {
        if self.state().loses_rings {
            self.state().rings_lost += rings.len();
            return Err(RingError {
                failed: rings.len(),
                cause: "the test loses rings".to_owned(),
            });
        }
        self.queue.ring(rings).await
    }

    /// Wakes take the outbox, as they do on AWS, in a test that loses rings and in every test if
    /// `SQUADPOST_TEST_OUTBOX` is set.
    fn delivers_in_process(&self) -> bool {
        let state = self.state();
        !state.loses_rings && !state.shuns_shortcut
    }
}

impl Host for Probe {
    fn now(&self) -> Timestamp {
        SystemHost.now() + self.state().clock_ahead
    }

    fn fill(&self, bytes: &mut [u8]) {
        SystemHost.fill(bytes);
    }
}
