//! The right to speak to the forge, which one pass has at a time.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use squadpost_domain::{Timestamp, WorkspaceId};
use squadpost_engine::{Engine, secret};
use squadpost_store::records::{Forbidden, ForgeLease};

use crate::error::{Result, Trouble};
use crate::http;

/// How long a pass that has died holds the next one up.
const LENGTH: Duration = Duration::from_secs(30);
/// A call starts only if it will have ended well within the lease.
const ROOM_FOR_A_CALL: Duration = http::TIMEOUT.saturating_add(Duration::from_secs(5));
/// GitHub may ban a client that keeps making a call which it forbids.
const FORBIDDEN_FOR: Duration = Duration::from_mins(15);
/// These many fit into the lease's record.
const MOST_FORBIDDEN: usize = 400;

#[derive(Debug)]
pub(crate) struct Lease<'a> {
    engine: &'a Engine,
    workspace: WorkspaceId,
    /// No call starts after this.
    deadline: Timestamp,
    /// As this pass last wrote it, or means to.
    held: Mutex<ForgeLease>,
}

impl<'a> Lease<'a> {
    /// `None` if the forge is to be left alone, or if another pass is under way. That one is then
    /// asked to go round again, since it may have read too early.
    pub(crate) async fn take(
        engine: &'a Engine,
        workspace: WorkspaceId,
        deadline: Timestamp,
    ) -> squadpost_engine::Result<Option<Self>> {
        let attempt = || async {
            let unit = engine.unit(workspace);
            let (stored, now) = (unit.get::<ForgeLease>(()).await?.unwrap_or_default(), unit.now());
            let mut taken = None;
            if now < stored.until {
                if !stored.again {
                    unit.put(&ForgeLease { again: true, ..stored });
                }
            } else if now >= stored.quiet_until {
                let holder = secret::random(unit.store());
                unit.put(taken.insert(ForgeLease {
                    holder,
                    until: now + LENGTH,
                    again: false,
                    ..stored
                }));
            }
            unit.commit().await?;
            Ok(taken)
        };
        let taken = engine.retry(attempt).await?;
        Ok(taken.map(|held| Self { engine, workspace, deadline, held: held.into() }))
    }

    /// Waits until `call` may start. A write comes at least `gap` after the one before.
    pub(crate) async fn admit(&self, call: &str, gap: Option<Duration>) -> Result<()> {
        let mut held = self.change(|held| held.forbidden.retain(|_, it| self.now() < it.until));
        if let Some((call, Forbidden { message, .. })) = held.forbidden.remove_entry(call) {
            return Err(Trouble::Refused { status: 403, call, message });
        }
        if let Some(gap) = gap {
            tokio::time::sleep((held.wrote_at + gap).since(self.now()).min(gap)).await;
        }
        let now = self.now();
        if now < held.quiet_until {
            return Err(Trouble::Limited(held.quiet_until));
        }
        let is_short = held.until < now + ROOM_FOR_A_CALL;
        if now > self.deadline || (is_short && self.extend(LENGTH).await?.is_none()) {
            return Err(Trouble::Stopped);
        }
        Ok(())
    }

    pub(crate) fn wrote(&self) {
        self.change(|held| held.wrote_at = self.now());
    }

    /// For a while, the call gets this answer again without being made.
    pub(crate) fn note_forbidden(&self, call: &str, message: &str) {
        let answer = Forbidden { message: message.to_owned(), until: self.now() + FORBIDDEN_FOR };
        self.change(|held| {
            if held.forbidden.len() < MOST_FORBIDDEN {
                held.forbidden.insert(call.to_owned(), answer);
            }
        });
    }

    pub(crate) fn forget_forbidden(&self) {
        self.change(|held| held.forbidden.clear());
    }

    pub(crate) fn keep_quiet_until(&self, until: Timestamp) {
        self.change(|held| held.quiet_until = held.quiet_until.max(until));
    }

    /// Says whether another pass has been asked for meanwhile.
    pub(crate) async fn release(self) -> squadpost_engine::Result<bool> {
        Ok(self.extend(Duration::ZERO).await?.is_some_and(|released| released.again))
    }

    /// `None` if another pass has taken over.
    async fn extend(&self, length: Duration) -> squadpost_engine::Result<Option<ForgeLease>> {
        let attempt = || async {
            let (unit, held) = (self.engine.unit(self.workspace), self.change(|_| ()));
            let stored = unit.get::<ForgeLease>(()).await?.filter(|it| it.holder == held.holder);
            let Some(ForgeLease { again, .. }) = stored else { return Ok(None) };
            let extended = ForgeLease { until: unit.now() + length, again, ..held };
            unit.put(&extended);
            unit.commit().await?;
            Ok(Some(self.change(|held| *held = extended)))
        };
        self.engine.retry(attempt).await
    }

    fn change(&self, change: impl FnOnce(&mut ForgeLease)) -> ForgeLease {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut held);
        held.clone()
    }

    fn now(&self) -> Timestamp {
        self.engine.store().now()
    }
}
