//! The table, with retries. No other layer repeats a call that met a passing fault.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use squadpost_domain::{Timestamp, WorkspaceId};
use uuid::{Builder, Uuid};

use crate::table::{Due, Item, Key, MAX_BATCH_KEYS, Range, Slice, Table, TableError, Write};
use crate::{Host, Retries, Unit, boxed};

/// About half a second of trying, each.
const RETRIES_AFTER_FAULTS: usize = 6;
const RETRIES_AFTER_CONFLICTS: usize = 14;
const PARALLEL_BATCHES: usize = 10;

#[derive(Clone, Debug)]
pub struct Store {
    table: Arc<dyn Table>,
    host: Arc<dyn Host>,
}

impl Store {
    pub fn new(table: Arc<dyn Table>, host: Arc<dyn Host>) -> Self {
        Self { table, host }
    }

    pub fn unit(&self, workspace: WorkspaceId) -> Unit {
        Unit::new(self.clone(), workspace)
    }

    pub fn now(&self) -> Timestamp {
        self.host.now()
    }

    pub fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.host.fill(&mut bytes);
        bytes
    }

    pub fn new_id<Id: From<Uuid>>(&self) -> Id {
        Builder::from_random_bytes(self.random()).into_uuid().into()
    }

    /// For a use case that starts over when what it read has changed.
    pub fn conflict_retries(&self) -> Retries {
        let seed = u64::from_le_bytes(self.random());
        Retries::new(RETRIES_AFTER_CONFLICTS, Duration::from_millis(1), seed)
    }

    fn fault_retries(&self) -> Retries {
        let seed = u64::from_le_bytes(self.random());
        Retries::new(RETRIES_AFTER_FAULTS, Duration::from_millis(8), seed)
    }

    pub async fn due(
        &self,
        shard: u8,
        until: Timestamp,
        after: Option<&Due>,
        limit: usize,
    ) -> Result<Vec<Due>, TableError> {
        self.read(|| self.table.due(shard, until, after, limit)).await
    }

    /// See [`Table::wipe`].
    pub async fn wipe(&self) -> Result<(), TableError> {
        self.table.wipe().await
    }

    #[boxed]
    pub(crate) async fn query(&self, range: &Range) -> Result<Slice, TableError> {
        self.read(|| self.table.query(range)).await
    }

    /// Any number of distinct keys.
    pub(crate) async fn get(&self, keys: &[Key]) -> Result<Vec<Item>, TableError> {
        let batches: Vec<_> =
            keys.chunks(MAX_BATCH_KEYS).map(|batch| self.get_batch(batch)).collect();
        stream::iter(batches).buffered(PARALLEL_BATCHES).try_concat().await
    }

    async fn get_batch(&self, keys: &[Key]) -> Result<Vec<Item>, TableError> {
        let (mut items, mut left, mut retries) = (Vec::new(), Cow::Borrowed(keys), None);
        loop {
            let fault = match self.table.get(&left).await {
                Ok(mut fetched) => {
                    items.append(&mut fetched.items);
                    match fetched.unprocessed.len() {
                        0 => return Ok(items),
                        count if count < left.len() => {
                            left = fetched.unprocessed.into();
                            continue;
                        }
                        _ => TableError::Busy("it keeps leaving keys unprocessed".to_owned()),
                    }
                }
                Err(fault) => fault,
            };
            self.pause_after(fault, &mut retries).await?;
        }
    }

    /// A write that may have happened is repeated as it is, since its conditions let only one
    /// attempt through. Finding one of its own versions in the table proves that the whole
    /// transaction happened. Not finding it proves nothing, so no later refusal ends the doubt.
    pub(crate) async fn transact(&self, writes: &[Write]) -> Result<(), TableError> {
        let (mut doubt, mut retries) = (None, None);
        loop {
            let Err(error) = self.table.transact(writes).await else { return Ok(()) };
            if matches!(error, TableError::Uncertain(_)) {
                doubt = Some(error.clone());
            }
            if doubt.is_some() && self.has_happened(writes).await {
                return Ok(());
            }
            if let Err(error) = self.pause_after(error, &mut retries).await {
                return Err(doubt.unwrap_or(error));
            }
        }
    }

    async fn has_happened(&self, writes: &[Write]) -> bool {
        let puts = writes.iter().filter_map(|write| match write {
            Write::Put(item, _) => Some(item),
            Write::Delete(..) | Write::Check(..) => None,
        });
        let keys: Vec<_> = puts.clone().map(|item| item.key.clone()).collect();
        let is_ours = |stored: &Item| puts.clone().any(|put| put.version == stored.version);
        !keys.is_empty()
            && self.table.get(&keys).await.is_ok_and(|found| found.items.iter().any(is_ours))
    }

    async fn read<T, F>(&self, call: impl Fn() -> F) -> Result<T, TableError>
    where
        F: Future<Output = Result<T, TableError>>,
    {
        let mut retries = None;
        loop {
            match call().await {
                Ok(answer) => return Ok(answer),
                Err(fault) => self.pause_after(fault, &mut retries).await?,
            }
        }
    }

    /// Gives the error back if there is to be no other attempt.
    async fn pause_after(
        &self,
        error: TableError,
        retries: &mut Option<Retries>,
    ) -> Result<(), TableError> {
        if error.is_passing() && retries.get_or_insert_with(|| self.fault_retries()).again().await {
            return Ok(());
        }
        Err(error)
    }
}
