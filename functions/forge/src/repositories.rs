//! Connecting, listing and disconnecting repositories. Every route here is for admins only.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use squadpost_domain::{ActorId, PartyId, PartyKind, Timestamp};
use squadpost_engine::names::{self, Place};
use squadpost_engine::{Engine, Error, Refusal, Result, outages, secret, view};
use squadpost_store::Unit;
use squadpost_store::records::{ForgeLease, ForgeRepository};
use squadpost_web::{Admin, Answer, ApiError, App, Body, Path};
use squadpost_wire as wire;

use crate::Bridge;
use crate::api::Forge;
use crate::error::Trouble;
use crate::poll::{Reach, outage_key};

/// Polling this many each minute takes under a quarter of GitHub's limit, even without ETags.
const MOST_REPOSITORIES: usize = 20;
const MOST_LOGINS: usize = 500;
/// Twice the longest pause after a failure.
const STALLED_AFTER: Duration = Duration::from_mins(10);
/// With one last call, this is within the gateway's 30 s.
const SYNC_TIME: Duration = Duration::from_secs(12);

/// The connected repositories, and their health. It is always one page.
#[utoipa::path(get, path = "/v1/forge/repositories", responses((status = 200, body = wire::Page<wire::Repository>)))]
pub(crate) async fn list_repositories(Admin(admin): Admin) -> Answer<wire::Page<wire::Repository>> {
    Ok(Json(listed(&admin.unit).await?))
}

/// Poll the forge now, and list the repositories.
#[utoipa::path(post, path = "/v1/forge/sync", request_body = wire::Empty, responses((status = 200, body = wire::Page<wire::Repository>)))]
pub(crate) async fn sync_repositories(
    State(App { engine, .. }): State<App>,
    Extension(bridge): Extension<Bridge>,
    Admin(admin): Admin,
    Body(wire::Empty {}): Body<wire::Empty>,
) -> Answer<wire::Page<wire::Repository>> {
    let (unit, deadline) = (&admin.unit, admin.unit.now() + SYNC_TIME);
    // Waits for a pass that is under way, but not for the end of a rate limit.
    while !bridge
        .pass_now(&engine, unit.workspace(), deadline.since(unit.now()), Reach::All)
        .await?
        && unit.now() < deadline
        && quiet_until(&unit.afresh()).await? <= unit.now()
    {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    Ok(Json(listed(&unit.afresh()).await?))
}

/// Connect a repository, or change the logins of one. Nothing from before now is read.
#[utoipa::path(post, path = "/v1/forge/repositories", request_body = wire::NewRepository, responses((status = 200, body = wire::Repository)))]
pub(crate) async fn connect_repository(
    State(App { engine, .. }): State<App>,
    Extension(bridge): Extension<Bridge>,
    Admin(admin): Admin,
    Body(new): Body<wire::NewRepository>,
) -> Answer<wire::Repository> {
    let unit = &admin.unit;
    wire::split_repository(&new.repository).map_err(|why| Error::invalid("repository", why))?;
    let logins = match &new.logins {
        Some(logins) => Some(resolved(unit, logins).await?),
        None => None,
    };
    if engine.first_workspace().await? != Some(unit.workspace()) {
        return Err(Error::forbidden("The forge's token belongs to another workspace.").into());
    }
    let found = find(&bridge, unit, &new).await?;
    let stored = engine.retry(|| store(&engine, unit.afresh(), &found, logins.as_ref())).await?;
    Ok(Json(shown(unit, stored).await?))
}

/// Stop polling a repository. Its links are kept, in case it is connected again.
#[utoipa::path(
    delete, path = "/v1/forge/repositories/{owner}/{repo}",
    params(("owner" = String, Path), ("repo" = String, Path)),
    responses((status = 204, description = "Disconnected")),
)]
pub(crate) async fn disconnect_repository(
    State(App { engine, .. }): State<App>,
    Admin(admin): Admin,
    Path((owner, repo)): Path<(String, String)>,
) -> Result<StatusCode, ApiError> {
    let name = format!("{owner}/{repo}");
    let attempt = || async {
        let unit = admin.unit.afresh();
        let all = unit.list_up_to(ForgeRepository::all(), usize::MAX).await?;
        let Some(stored) = all.iter().find(|it| it.name.eq_ignore_ascii_case(&name)) else {
            let name = names::quoted(&name);
            return Err(Error::not_found(format!(
                "{name} is not connected. `squadpost forge list` shows what is."
            )));
        };
        remove(&unit, stored).await?;
        engine.commit(&unit).await
    };
    engine.retry(attempt).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn resolved(
    unit: &Unit,
    logins: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, ActorId>> {
    if logins.len() > MOST_LOGINS {
        return Err(Error::invalid("logins", format_args!("give at most {MOST_LOGINS}")));
    }
    names::preload(unit, &Vec::from_iter(logins.values().cloned())).await?;
    let mut humans = BTreeMap::new();
    for (login, human) in logins {
        let human = names::actor(unit, human, &[PartyKind::Human], Place::Field("logins")).await?;
        if !wire::is_login(login) || humans.insert(login.to_ascii_lowercase(), human.id).is_some() {
            return Err(Error::invalid(
                "logins",
                format_args!("{} is no login, or is given twice", names::quoted(login)),
            ));
        }
    }
    Ok(humans)
}

/// Asks the forge for the repository, and so proves the token.
async fn find(bridge: &Bridge, unit: &Unit, new: &wire::NewRepository) -> Result<ForgeRepository> {
    let refused = |trouble| match trouble {
        Trouble::Engine(error) => error,
        Trouble::Down(why) => Refusal::Conflict
            .error("forge_unreachable", format!("{why}. Check the API's address, and try again.")),
        other => Refusal::Conflict.error("forge_refused", other.to_string()),
    };
    let unread = |trouble: Trouble| Refusal::Unavailable.error("unavailable", trouble.to_string());
    let credentials = &bridge.credentials(true).await.map_err(unread)?;
    let other = unit.list_up_to(ForgeRepository::all(), 1).await?.pop();
    let asked = new.api.as_deref().or(other.as_ref().map(|other| other.api.as_str()));
    let api = credentials.api(asked).map_err(|why| Error::invalid("api", why))?;
    if let Some(other) = other.filter(|other| other.api != api) {
        let why = format!(
            "a token is for one forge, and {} is connected at {}; disconnect that first",
            other.name, other.api
        );
        return Err(Error::invalid("api", why));
    }
    let forge =
        Forge { api: &api, name: &new.repository, credentials, store: unit.store(), lease: None };
    let (found, now) = forge.repository().await.map_err(refused)?;
    if let Some(role) = forge.missing_role(&found) {
        let detail = format!(
            "The token's user needs {role} {}. Grant that, or use another token.",
            new.repository
        );
        return Err(Refusal::Conflict.error("forge_refused", detail));
    }
    if let Some(answer) = forge.refusal_to_write().await.map_err(refused)? {
        let detail = format!(
            "The token may not write: the forge answered {answer}. Let it write issues and pull requests, or use another token."
        );
        return Err(Refusal::Conflict.error("forge_refused", detail));
    }
    Ok(ForgeRepository {
        name: new.repository.clone(),
        repository: secret::hash(&[&api, &found.id.to_string()]),
        api,
        logins: BTreeMap::new(),
        connected_at: now,
        watermark: now,
        etag: None,
        polled_at: None,
        trouble: None,
        failures_in_a_row: 0,
        retry_at: Timestamp::default(),
    })
}

/// One that is connected already, under any name, keeps its watermark.
async fn store(
    engine: &Engine,
    unit: Unit,
    found: &ForgeRepository,
    logins: Option<&BTreeMap<String, ActorId>>,
) -> Result<ForgeRepository> {
    let mut others = unit.list_up_to(ForgeRepository::all(), usize::MAX).await?;
    let mut stored = found.clone();
    let is_replaced = |it: &mut ForgeRepository| {
        it.repository == found.repository || it.name.eq_ignore_ascii_case(&found.name)
    };
    for old in others.extract_if(.., is_replaced).collect::<Vec<_>>() {
        remove(&unit, &old).await?;
        if old.repository == found.repository {
            (stored.connected_at, stored.watermark, stored.polled_at) =
                (old.connected_at, old.watermark, old.polled_at);
            stored.logins = old.logins;
        }
    }
    if others.len() >= MOST_REPOSITORIES {
        return Err(Error::too_large(format!(
            "At most {MOST_REPOSITORIES} repositories can be connected. Disconnect one first."
        )));
    }
    if let Some(logins) = logins {
        stored.logins.clone_from(logins);
    }
    unit.put(&stored);
    engine.commit(&unit).await?;
    Ok(stored)
}

async fn remove(unit: &Unit, repository: &ForgeRepository) -> Result<()> {
    unit.delete::<ForgeRepository>(repository.name.clone());
    outages::clear(unit, &outage_key(repository)).await
}

async fn quiet_until(unit: &Unit) -> Result<Timestamp> {
    Ok(unit.get::<ForgeLease>(()).await?.unwrap_or_default().quiet_until)
}

async fn listed(unit: &Unit) -> Result<wire::Page<wire::Repository>> {
    let mut items = Vec::new();
    for repository in unit.list_up_to(ForgeRepository::all(), usize::MAX).await? {
        items.push(shown(unit, repository).await?);
    }
    Ok(wire::Page { items, next: None })
}

async fn shown(unit: &Unit, stored: ForgeRepository) -> Result<wire::Repository> {
    unit.load_parties(stored.logins.values().copied().map(PartyId::from).collect()).await?;
    let directory = unit.directory()?;
    let expected = stored.polled_at.unwrap_or(stored.connected_at).max(quiet_until(unit).await?);
    let (health, detail) = match stored.trouble {
        _ if unit.now() > expected + STALLED_AFTER => (
            "stalled",
            Some(
                "It is not being polled. Check the forge function's schedule and its log."
                    .to_owned(),
            ),
        ),
        Some(trouble) => ("failing", Some(trouble)),
        None => ("ok", None),
    };
    Ok(wire::Repository {
        repository: stored.name,
        api: stored.api,
        logins: stored
            .logins
            .into_iter()
            .map(|(login, id)| (login, view::named(&directory, id)))
            .collect(),
        connected_at: stored.connected_at,
        health: health.to_owned(),
        detail,
        polled_at: stored.polled_at,
    })
}
