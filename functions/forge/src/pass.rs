//! One repository's turn in a pass.

use std::time::Duration;

use squadpost_domain::{Timestamp, WorkspaceId};
use squadpost_engine::Engine;
use squadpost_store::records::{ForgeActivity, ForgeRepository};
use squadpost_store::{Record, Unit};

use crate::api::{Changes, Forge, Issue};
use crate::error::{Refusals, Result};
use crate::outgoing;

/// How far behind the watermark each poll starts, since a forge may list a change late.
const OVERLAP: Duration = Duration::from_mins(2);
/// An issue is read again until its last change is this old. Its times are whole seconds, so a
/// second change could leave no trace in the list.
const TIME_TO_SETTLE: Duration = Duration::from_secs(10);
/// How long it is remembered that something was passed over. Any order is stale by then.
const MEMORY: Duration = Duration::from_hours(30 * 24);

#[derive(Debug)]
pub(crate) struct Pass<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) workspace: WorkspaceId,
    pub(crate) repository: &'a ForgeRepository,
    pub(crate) forge: Forge<'a>,
}

/// Where the next poll starts.
#[derive(Debug)]
pub(crate) struct Watermark {
    pub(crate) at: Timestamp,
    pub(crate) etag: Option<String>,
}

impl Pass<'_> {
    /// Reads, and then writes. Sets `moved` once all that was read has been dealt with.
    pub(crate) async fn run(&self, moved: &mut Option<Watermark>) -> Result<()> {
        let ForgeRepository { watermark, connected_at, etag, .. } = self.repository;
        let since = Timestamp::default() + watermark.since(Timestamp::default() + OVERLAP);
        let since = since.max(*connected_at);
        let mut refusals = Refusals::default();
        if let Some(changes) = self.forge.changes(since, etag.as_deref()).await? {
            refusals
                .set_aside(self.take_in(changes, since).await.map(|next| *moved = Some(next)))?;
        }
        refusals.set_aside(self.write_back().await)?;
        refusals.set_aside(self.look_at_pulls().await)?;
        refusals.first()
    }

    async fn take_in(&self, changes: Changes, since: Timestamp) -> Result<Watermark> {
        let Changes { mut issues, read_at, etag } = changes;
        issues.sort_by_key(|issue| issue.updated_at);
        let is_settled = |issue: &Issue| issue.updated_at + TIME_TO_SETTLE < read_at;
        let key = |issue: &Issue| format!("read/{}/{}", issue.number, issue.updated_at.millis());
        let (unit, mut refusals) = (self.unit(), Refusals::default());
        unit.load(issues.iter().map(|issue| ForgeActivity::at(self.id(key(issue)))).collect())
            .await?;
        for issue in &issues {
            if unit.get::<ForgeActivity>(self.id(key(issue))).await?.is_none() {
                let outcome = self.take_activity(issue, since, read_at).await;
                if outcome.is_ok() && is_settled(issue) {
                    self.pass_over(key(issue)).await?;
                }
                refusals.set_aside(outcome)?;
            }
        }
        refusals.first()?;
        let newest = issues.last().map(|issue| issue.updated_at.min(read_at)).unwrap_or_default();
        let etag = etag.filter(|_| issues.iter().all(is_settled));
        Ok(Watermark { at: newest.max(self.repository.watermark), etag })
    }

    /// Records that something needs nothing more.
    pub(crate) async fn pass_over(&self, key: String) -> Result<()> {
        let unit = self.unit();
        unit.put(&ForgeActivity {
            repository: self.key(),
            key,
            expires_at: Some(unit.now() + MEMORY),
        });
        Ok(unit.commit().await.map(drop)?)
    }

    /// Writes a comment on the forge, unless one has been written under `key`.
    pub(crate) async fn say(&self, number: u64, key: &str, text: &str) -> Result<()> {
        self.forge.comment_once(number, &self.marked(key, text)).await.map(drop)
    }

    pub(crate) fn marked(&self, key: &str, text: &str) -> String {
        outgoing::marked(self.workspace, &format!("{}/{key}", self.key()), text)
    }

    pub(crate) fn unit(&self) -> Unit {
        self.engine.unit(self.workspace)
    }

    pub(crate) fn key(&self) -> String {
        self.repository.repository.clone()
    }

    /// The id of one of this repository's records.
    pub(crate) fn id<T>(&self, within: T) -> (String, T) {
        (self.key(), within)
    }
}
