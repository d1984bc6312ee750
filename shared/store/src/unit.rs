//! A unit of work: read, decide, commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use squadpost_domain::{Directory, Party, PartyId, Timestamp, WorkspaceId};

use crate::records::DueWork;
use crate::table::{Expect, Item, Key, MAX_WRITES, TableError, Version, Write};
use crate::{Address, IndexEntry, Listing, Record, Signal, Store, boxed};

/// Remembers what it reads, so that nothing is fetched twice and a use case can batch its reads.
///
/// Every write but an [`overwrite`](Self::overwrite) requires its item to be as the unit read it,
/// or absent if it was never read. A commit that rests on stale data therefore fails with
/// [`TableError::Conflict`], and the use case starts over with a new unit. Reads by id see the
/// unit's own uncommitted writes.
#[derive(Debug)]
pub struct Unit {
    store: Store,
    workspace: WorkspaceId,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// `None` is an item that is known to be absent.
    seen: BTreeMap<Key, Option<Item>>,
    staged: BTreeMap<Key, Staged>,
    signals: BTreeSet<Signal>,
}

#[derive(Debug)]
struct Staged {
    expect: Expect,
    changed: bool,
}

impl State {
    fn stage(&mut self, key: &Key) -> &mut Staged {
        let expect = self
            .seen
            .get(key)
            .and_then(Option::as_ref)
            .map_or(Expect::Absent, |item| Expect::Version(item.version));
        self.staged.entry(key.clone()).or_insert(Staged { expect, changed: false })
    }
}

impl Unit {
    pub(crate) fn new(store: Store, workspace: WorkspaceId) -> Self {
        Self { store, workspace, state: Mutex::default() }
    }

    /// A unit on the same workspace that has read nothing yet.
    pub fn afresh(&self) -> Self {
        self.store.unit(self.workspace)
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn workspace(&self) -> WorkspaceId {
        self.workspace
    }

    pub fn now(&self) -> Timestamp {
        self.store.now()
    }

    /// Reads those that it has not read yet, in one round trip.
    pub async fn load(&self, addresses: Vec<Address>) -> Result<(), TableError> {
        self.load_keys(addresses.into_iter().map(|address| address.key(self.workspace)).collect())
            .await
    }

    #[boxed]
    async fn load_keys(&self, mut keys: Vec<Key>) -> Result<(), TableError> {
        {
            let state = self.state();
            keys.retain(|key| !state.seen.contains_key(key));
        }
        if keys.is_empty() {
            return Ok(());
        }
        keys.sort();
        keys.dedup();
        let items = self.store.get(&keys).await?;
        self.remember(items);
        let mut state = self.state();
        for key in keys {
            state.seen.entry(key).or_default();
        }
        Ok(())
    }

    /// Costs no round trip if the record has been loaded.
    pub async fn get<R: Record>(&self, id: R::Id) -> Result<Option<R>, TableError> {
        let key = R::at(id).key(self.workspace);
        let known =
            |state: &State| state.seen.get(&key).map(|item| item.as_ref().map(decode).transpose());
        if let Some(record) = known(&self.state()) {
            return record;
        }
        self.load_keys(vec![key.clone()]).await?;
        known(&self.state()).unwrap_or(Ok(None))
    }

    /// A record that others refer to, and whose absence means damage.
    pub async fn require<R: Record<Id: Clone>>(&self, id: R::Id) -> Result<R, TableError> {
        let missing = |id| {
            TableError::Failed(format!("the item {:?} is missing", R::at(id).key(self.workspace)))
        };
        self.get(id.clone()).await?.ok_or_else(|| missing(id))
    }

    /// Those that exist, in the order asked for.
    pub async fn get_all<R: Record>(&self, ids: Vec<R::Id>) -> Result<Vec<R>, TableError> {
        let keys: Vec<_> = ids.into_iter().map(|id| R::at(id).key(self.workspace)).collect();
        self.load_keys(keys.clone()).await?;
        let state = self.state();
        keys.iter().filter_map(|key| state.seen.get(key)?.as_ref()).map(decode).collect()
    }

    /// One query's worth, which may be fewer than `limit`, and whether more may follow. A page
    /// that this unit has deleted all of is passed over, since a caller goes on from the last record.
    pub async fn list<R: Record>(
        &self,
        listing: Listing<R>,
        limit: usize,
    ) -> Result<(Vec<R>, bool), TableError> {
        let mut range = listing.range(self.workspace, limit);
        loop {
            let slice = self.store.query(&range).await?;
            range.after = slice.items.last().map(|item| item.key.sort.clone());
            let records = self.decode_listed(slice.items)?;
            if !records.is_empty() || !slice.more || range.after.is_none() {
                return Ok((records, slice.more));
            }
        }
    }

    /// Follows the pages until it has `most` records, or all.
    pub async fn list_up_to<R: Record>(
        &self,
        listing: Listing<R>,
        most: usize,
    ) -> Result<Vec<R>, TableError> {
        let mut range = listing.range(self.workspace, 1);
        let mut items: Vec<Item> = Vec::new();
        while items.len() < most {
            range.limit = (most - items.len()).min(10_000);
            let slice = self.store.query(&range).await?;
            range.after = slice.items.last().map(|item| item.key.sort.clone());
            items.extend(slice.items);
            if !slice.more || range.after.is_none() {
                break;
            }
        }
        self.decode_listed(items)
    }

    pub async fn load_parties(&self, ids: Vec<PartyId>) -> Result<(), TableError> {
        self.load(ids.into_iter().map(Party::at).collect()).await
    }

    /// Every actor and squad that has been loaded.
    pub fn directory(&self) -> Result<Directory, TableError> {
        let mut directory = Directory::default();
        self.add_to(&mut directory)?;
        Ok(directory)
    }

    /// Adds the loaded actors and squads that `directory` lacks.
    pub fn add_to(&self, directory: &mut Directory) -> Result<(), TableError> {
        let [first, last] = [uuid::Uuid::nil(), uuid::Uuid::max()]
            .map(|id| Party::at(id.into()).key(self.workspace));
        for item in self.state().seen.range(&first..=&last).filter_map(|(_, item)| item.as_ref()) {
            let id = item.key.partition.rsplit('/').next().and_then(|id| id.parse().ok());
            let is_known = id.is_some_and(|id: PartyId| directory.party(id).is_some());
            if item.key.sort == first.sort && !is_known {
                directory.insert(decode(item)?);
            }
        }
        Ok(())
    }

    pub fn put<R: Record>(&self, record: &R) {
        let key = R::at(record.id()).key(self.workspace);
        let due = record.due().map(|(at, work)| {
            debug_assert_eq!(DueWork::at(&key), Ok((self.workspace, work)));
            at
        });
        self.update_index(&key, Some(record));
        let item = Item {
            key,
            version: Version(0),
            data: record.to_json(),
            text: record.text().map(str::to_owned),
            due,
            expires: record.expires(),
        };
        let mut state = self.state();
        state.stage(&item.key).changed = true;
        state.seen.insert(item.key.clone(), Some(item));
        state.signals.extend(record.signal());
    }

    /// Writes over whatever is there. For a record that another write of the unit guards.
    pub fn overwrite<R: Record>(&self, record: &R) {
        self.put(record);
        self.state().stage(&R::at(record.id()).key(self.workspace)).expect = Expect::Anything;
    }

    pub fn delete<R: Record>(&self, id: R::Id) {
        let key = R::at(id).key(self.workspace);
        self.update_index::<R>(&key, None);
        let mut state = self.state();
        state.stage(&key).changed = true;
        state.seen.insert(key, None);
    }

    /// Writes the index entries of a record that was stored without them.
    pub fn index<R: Record>(&self, record: &R) {
        self.check::<R>(record.id());
        self.replace_entries(&[], &R::INDEX.map(|entries| entries(record)).unwrap_or_default());
    }

    fn update_index<R: Record>(&self, key: &Key, record: Option<&R>) {
        let Some(entries) = R::INDEX else { return };
        // An item that is unreadable has failed the read that found it.
        let before = self.state().seen.get(key).and_then(|item| decode(item.as_ref()?).ok());
        let [old, new] = [before.as_ref(), record].map(|it| it.map(entries).unwrap_or_default());
        self.replace_entries(&old, &new);
    }

    /// The write of their record guards them.
    fn replace_entries(&self, old: &[IndexEntry], new: &[IndexEntry]) {
        let gone = old.iter().filter(|entry| !new.contains(entry)).map(|entry| (entry, false));
        let added = new.iter().filter(|entry| !old.contains(entry)).map(|entry| (entry, true));
        let mut state = self.state();
        for (IndexEntry { address, data }, stays) in gone.chain(added) {
            let key = address.clone().key(self.workspace);
            let item = stays.then(|| Item {
                key: key.clone(),
                version: Version(0),
                data: data.clone(),
                text: None,
                due: None,
                expires: None,
            });
            *state.stage(&key) = Staged { expect: Expect::Anything, changed: true };
            state.seen.insert(key, item);
        }
    }

    /// How many more items its transaction can take.
    pub fn room(&self) -> usize {
        MAX_WRITES.saturating_sub(self.state().staged.len())
    }

    /// Deletes whatever is there. For a record that another write of the unit guards.
    pub fn erase<R: Record<Id: Clone>>(&self, id: R::Id) {
        self.delete::<R>(id.clone());
        self.state().stage(&R::at(id).key(self.workspace)).expect = Expect::Anything;
    }

    /// Tells somebody of the commit whom none of its records would.
    pub fn signal(&self, signal: Signal) {
        self.state().signals.insert(signal);
    }

    /// Makes the commit depend on a record that it does not write.
    pub fn check<R: Record>(&self, id: R::Id) {
        self.state().stage(&R::at(id).key(self.workspace));
    }

    /// Writes all that is staged, or nothing. Returns who must hear of it.
    #[boxed]
    pub async fn commit(&self) -> Result<BTreeSet<Signal>, TableError> {
        let (writes, signals) = self.take_writes();
        if !writes.is_empty() {
            self.store.transact(&writes).await?;
        }
        Ok(signals)
    }

    /// Takes over what a unit on another workspace has staged, so that one commit writes both.
    pub fn absorb(&self, other: Self) {
        let State { seen, staged, signals } =
            other.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        debug_assert!(signals.is_empty(), "a signal does not name its workspace");
        let mut state = self.state();
        state.seen.extend(seen);
        state.staged.extend(staged);
    }

    fn take_writes(&self) -> (Vec<Write>, BTreeSet<Signal>) {
        // Versions are compared item by item, so one serves the whole transaction.
        let version = Version(u64::from_le_bytes(self.store.random()) >> 1);
        let state = &mut *self.state();
        let write = |(key, staged): (Key, Staged)| match state
            .seen
            .get_mut(&key)
            .and_then(Option::as_mut)
        {
            _ if !staged.changed => Write::Check(key, staged.expect),
            Some(item) => {
                item.version = version;
                Write::Put(item.clone(), staged.expect)
            }
            None => Write::Delete(key, staged.expect),
        };
        let writes = std::mem::take(&mut state.staged).into_iter().map(write).collect();
        (writes, std::mem::take(&mut state.signals))
    }

    /// An item that was read before stays as it was then, so that what the caller decides on is
    /// what the commit expects.
    fn decode_listed<R: Record>(&self, items: Vec<Item>) -> Result<Vec<R>, TableError> {
        let mut state = self.state();
        let mut records = Vec::with_capacity(items.len());
        for item in items {
            if let Some(item) = state.seen.entry(item.key.clone()).or_insert(Some(item)) {
                records.push(decode(item)?);
            }
        }
        Ok(records)
    }

    fn remember(&self, items: Vec<Item>) {
        let mut state = self.state();
        for item in items {
            state.seen.entry(item.key.clone()).or_insert(Some(item));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn decode<R: Record>(item: &Item) -> Result<R, TableError> {
    // Serde's own message can quote the data, which must not reach a log.
    let unreadable = |error: serde_json::Error| {
        TableError::Failed(format!(
            "the item {:?} is unreadable at byte {}",
            item.key,
            error.column()
        ))
    };
    let mut record = R::from_json(&item.data).map_err(unreadable)?;
    if let Some(text) = &item.text {
        record.set_text(text.clone());
    }
    Ok(record)
}
