//! A pass over the connected repositories, and what it leaves of their health.

use std::sync::Arc;
use std::time::{Duration, Instant};

use squadpost_domain::{Timestamp, WorkspaceId};
use squadpost_engine::{Engine, Refusal, Result, outages};
use squadpost_store::records::ForgeRepository;
use tokio::sync::Mutex;

use crate::api::Forge;
use crate::error::Trouble;
use crate::lease::Lease;
use crate::pass::{Pass, Watermark};
use crate::{Credentials, http, parameters};

/// How long credentials from SSM are used before they are read again.
const CREDENTIALS_LAST: Duration = Duration::from_mins(5);
/// The pauses after failures in a row. The last repeats.
const RETRY_SECONDS: [u64; 5] = [10, 25, 55, 115, 295];
/// A shorter outage is not worth a human's attention.
const FAILURES_TO_REPORT: u32 = 3;
const WAIT_TO_REPORT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug)]
pub struct Bridge(Arc<Source>);

#[derive(Debug)]
enum Source {
    Given(Credentials),
    Parameters { prefix: String, cached: Mutex<Option<(Instant, Credentials)>> },
}

/// Which repositories a pass takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Not those that are resting after a failure.
    Due,
    All,
}

impl Bridge {
    pub fn new(credentials: Credentials) -> Self {
        Self(Arc::new(Source::Given(credentials)))
    }

    /// One that reads its credentials from the SSM parameters under `prefix`.
    pub fn with_parameters(prefix: String) -> Self {
        Self(Arc::new(Source::Parameters { prefix, cached: Mutex::default() }))
    }

    /// Makes a pass, which ends within `time`. The forge's troubles are stored, and are no error.
    pub async fn poll(&self, engine: &Engine, time: Duration) -> Result<()> {
        let Some(workspace) = engine.first_workspace().await? else { return Ok(()) };
        self.pass(engine, workspace, time.saturating_sub(http::TIMEOUT), Reach::Due).await.map(drop)
    }

    /// A pass for a request, which goes on if the client hangs up and so frees its lease.
    pub(crate) async fn pass_now(
        &self,
        engine: &Engine,
        workspace: WorkspaceId,
        time: Duration,
        reach: Reach,
    ) -> Result<bool> {
        let (bridge, engine) = (self.clone(), engine.clone());
        let pass = tokio::spawn(async move { bridge.pass(&engine, workspace, time, reach).await });
        pass.await
            .map_err(|_| Refusal::Unavailable.error("unavailable", "The service is stopping."))?
    }

    /// Starts no call after `time`. Says whether it was its turn.
    async fn pass(
        &self,
        engine: &Engine,
        workspace: WorkspaceId,
        time: Duration,
        reach: Reach,
    ) -> Result<bool> {
        let (deadline, mut has_run) = (engine.store().now() + time, false);
        loop {
            let is_due =
                |it: &ForgeRepository| reach == Reach::All || it.retry_at <= engine.store().now();
            if !connected(engine, workspace).await?.iter().any(is_due) {
                return Ok(true);
            }
            let Some(lease) = Lease::take(engine, workspace, deadline).await? else {
                return Ok(has_run);
            };
            if reach == Reach::All {
                lease.forget_forbidden();
            }
            let outcome = async {
                // Read again, since the last holder of the lease may have moved the watermarks.
                let mut repositories = connected(engine, workspace).await?;
                repositories.sort_by_key(|repository| repository.polled_at);
                for repository in repositories.iter().filter(|it| is_due(it)) {
                    if engine.store().now() <= deadline {
                        self.poll_one(engine, workspace, repository, &lease).await?;
                    }
                }
                Result::<()>::Ok(())
            };
            let (outcome, again) = (outcome.await, lease.release().await);
            outcome?;
            has_run = true;
            if !again? || engine.store().now() > deadline {
                return Ok(true);
            }
        }
    }

    async fn poll_one(
        &self,
        engine: &Engine,
        workspace: WorkspaceId,
        repository: &ForgeRepository,
        lease: &Lease<'_>,
    ) -> Result<()> {
        let mut moved = None;
        let run = async {
            let credentials = &self.credentials(repository.trouble.is_some()).await?;
            credentials.token().map_err(Trouble::Token)?;
            let is_elsewhere =
                |why| Trouble::Token(format!("It is connected at {}, but {why}.", repository.api));
            let api = &credentials.api(Some(&repository.api)).map_err(is_elsewhere)?;
            let forge = Forge {
                api,
                name: &repository.name,
                credentials,
                store: engine.store(),
                lease: Some(lease),
            };
            Pass { engine, workspace, repository, forge }.run(&mut moved).await
        };
        let outcome = Box::pin(run).await;
        if let Err(trouble) = &outcome
            && repository.failures_in_a_row.saturating_add(1).is_power_of_two()
        {
            tracing::warn!(%trouble, repository = repository.name, "a poll of the forge is unfinished");
        }
        let attempt =
            || record(engine, workspace, repository, moved.as_ref(), outcome.as_ref().err());
        engine.retry(attempt).await
    }

    pub(crate) async fn credentials(&self, afresh: bool) -> Result<Credentials, Trouble> {
        let (prefix, cached) = match &*self.0 {
            Source::Given(credentials) => return Ok(credentials.clone()),
            Source::Parameters { prefix, cached } => (prefix, cached),
        };
        let mut cached = cached.lock().await;
        if let Some((_, credentials)) =
            cached.as_ref().filter(|(at, _)| !afresh && at.elapsed() < CREDENTIALS_LAST)
        {
            return Ok(credentials.clone());
        }
        let failed = |error| {
            Trouble::Down(format!(
                "SSM did not give the parameters under {prefix}: {error}. Check that they use its default key"
            ))
        };
        let credentials = parameters::read(prefix).await.map_err(failed)?;
        Ok(cached.insert((Instant::now(), credentials)).1.clone())
    }
}

pub(crate) async fn connected(
    engine: &Engine,
    workspace: WorkspaceId,
) -> Result<Vec<ForgeRepository>> {
    Ok(engine.unit(workspace).list_up_to(ForgeRepository::all(), usize::MAX).await?)
}

pub(crate) fn outage_key(repository: &ForgeRepository) -> String {
    format!("forge/{}", repository.repository)
}

/// Stores how a poll went, unless the repository has been disconnected meanwhile.
async fn record(
    engine: &Engine,
    workspace: WorkspaceId,
    polled: &ForgeRepository,
    moved: Option<&Watermark>,
    trouble: Option<&Trouble>,
) -> Result<()> {
    let unit = engine.unit(workspace);
    let stored = unit.get::<ForgeRepository>(polled.name.clone()).await?;
    let Some(mut stored) = stored.filter(|it| it.repository == polled.repository) else {
        return Ok(());
    };
    let (now, key) = (unit.now(), outage_key(&stored));
    stored.polled_at = Some(now);
    if let Some(Watermark { at, etag }) = moved {
        (stored.watermark, stored.etag) = (stored.watermark.max(*at), etag.clone());
    }
    match trouble {
        // The next pass goes on from here.
        Some(Trouble::Stopped) => {}
        None => {
            (stored.trouble, stored.failures_in_a_row, stored.retry_at) =
                (None, 0, Timestamp::default());
            outages::clear(&unit, &key).await?;
        }
        Some(trouble) => {
            let pause =
                RETRY_SECONDS[(stored.failures_in_a_row as usize).min(RETRY_SECONDS.len() - 1)];
            stored.failures_in_a_row = stored.failures_in_a_row.saturating_add(1);
            stored.retry_at = match trouble {
                Trouble::Limited(until) => *until,
                // It may concern one issue alone, and the others must not wait.
                Trouble::Refused { .. } => now,
                _ => now + Duration::from_secs(pause),
            };
            let needs_a_human = match trouble {
                Trouble::Token(_) | Trouble::Refused { .. } => true,
                Trouble::Limited(until) if *until > now + WAIT_TO_REPORT => true,
                _ => stored.failures_in_a_row >= FAILURES_TO_REPORT,
            };
            if needs_a_human {
                let detail = format!("The bridge to {} is held up. {trouble}", stored.name);
                outages::report(&unit, &key, &[], &detail).await?;
            }
            stored.trouble = Some(trouble.to_string());
        }
    }
    unit.put(&stored);
    engine.commit(&unit).await
}
