//! Adding, listing, testing, changing and removing endpoints.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use squadpost_domain::endpoint::{Endpoint, Forwarding};
use squadpost_domain::{ActorId, EndpointFormat, PartyKind, Timestamp, limits};
use squadpost_engine::names::{self, Place};
use squadpost_engine::{Error, Result, outages, slugs};
use squadpost_store::Unit;
use squadpost_store::records::{EndpointSecret, endpoints, last_seq};
use squadpost_web::{
    Admin, Answer, ApiError, App, Authenticated, Body, Created, Path, Query, created, paging,
};
use squadpost_wire as wire;

use crate::notification::Notification;
use crate::reach::{self, Reach};
use crate::{formats, forward, health};

squadpost_web::routes! {
    fn documented:
    self::add_endpoint,
    self::list_endpoints,
    self::update_endpoint,
    self::remove_endpoint,
    self::test_endpoint,
}

pub fn routes(reach: Reach) -> Router<App> {
    documented().layer(Extension(reach))
}

/// Forward a human's inbox, from its next message on.
#[utoipa::path(post, path = "/v1/endpoints", request_body = wire::NewEndpoint, responses((status = 201, body = wire::SavedEndpoint)))]
async fn add_endpoint(
    State(App { engine, .. }): State<App>,
    Extension(reach): Extension<Reach>,
    Admin(admin): Admin,
    Body(new): Body<wire::NewEndpoint>,
) -> Created<wire::SavedEndpoint> {
    let (url, console_url) = (url(reach, &new.url)?, console_url(&new.console_url)?);
    let human = human(&admin.unit, new.human.as_deref()).await?.unwrap_or(admin.actor.id);
    let attempt = || async {
        let unit = admin.unit.afresh();
        if unit.list_up_to(endpoints(), limits::ENDPOINTS).await?.len() == limits::ENDPOINTS {
            let most = limits::ENDPOINTS;
            return Err(Error::too_large(format!("There are {most} endpoints. Remove one first.")));
        }
        let endpoint = Endpoint {
            id: slugs::new_id::<Endpoint>(&unit, new.name.as_ref()).await?,
            name: new.name.clone(),
            human,
            added_by: admin.actor.id,
            format: new.format.unwrap_or(EndpointFormat::Standard),
            console_url: console_url.clone(),
            created_at: unit.now(),
            forwarding: Forwarding::starting_after(last_seq(&unit, human).await?),
        };
        let saved = stage(&unit, endpoint, Some(&url)).await?;
        engine.commit(&unit).await.map(|()| saved)
    };
    created(engine.retry(attempt).await?)
}

/// Change an endpoint. What waits for it is tried again at once.
#[utoipa::path(
    patch, path = "/v1/endpoints/{ref}", params(("ref" = String, Path)), request_body = wire::EndpointPatch,
    responses((status = 200, body = wire::SavedEndpoint)),
)]
async fn update_endpoint(
    State(App { engine, .. }): State<App>,
    Extension(reach): Extension<Reach>,
    Admin(admin): Admin,
    Path(named): Path<String>,
    Body(patch): Body<wire::EndpointPatch>,
) -> Answer<wire::SavedEndpoint> {
    let url = patch.url.as_ref().map(|it| url(reach, it)).transpose()?;
    let console_url = patch.console_url.as_deref().map(console_url).transpose()?;
    let human = human(&admin.unit, patch.human.as_deref()).await?;
    let attempt = || async {
        let unit = admin.unit.afresh();
        let mut endpoint = find(&unit, &named).await?;
        if let Some(human) = human.filter(|&human| human != endpoint.human) {
            endpoint.human = human;
            endpoint.forwarding = Forwarding::starting_after(last_seq(&unit, human).await?);
        }
        // A batch is cut to its format.
        if let Some(format) = patch.format.filter(|&format| format != endpoint.format) {
            (endpoint.format, endpoint.forwarding.batch) = (format, None);
        }
        endpoint.console_url = console_url.clone().unwrap_or(endpoint.console_url);
        (endpoint.forwarding.trouble, endpoint.forwarding.not_before) =
            (None, Timestamp::default());
        let saved = stage(&unit, endpoint, url.as_deref()).await?;
        engine.commit(&unit).await.map(|()| saved)
    };
    Ok(Json(engine.retry(attempt).await?))
}

/// The endpoints, each with its health: all of them for an admin, and else the caller's own.
#[utoipa::path(get, path = "/v1/endpoints", params(wire::PageQuery), responses((status = 200, body = wire::Page<wire::Endpoint>)))]
async fn list_endpoints(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::PageQuery>,
) -> Answer<wire::Page<wire::Endpoint>> {
    caller.require_human("list the endpoints")?;
    let (caller, unit) = (&caller, &caller.unit);
    let select = |mut found: Vec<Endpoint>| async move {
        found.retain(|endpoint| caller.is_admin() || endpoint.human == caller.actor.id);
        unit.load(found.iter().flat_map(health::prefetch_keys).collect()).await?;
        let mut shown = Vec::new();
        for endpoint in found {
            shown.push((endpoint.id, health::show(unit, endpoint, caller.is_admin()).await?));
        }
        Ok(shown)
    };
    let (limit, after) = (paging::limit(query.limit)?, paging::decode(query.cursor.as_deref())?);
    Ok(Json(paging::search(unit, endpoints, limit, after, select).await?))
}

/// Send a test now. If it arrives, what waits for the endpoint is tried again at once.
#[utoipa::path(
    post, path = "/v1/endpoints/{ref}/test", params(("ref" = String, Path)), request_body = wire::Empty,
    responses((status = 200, body = wire::EndpointTest)),
)]
async fn test_endpoint(
    State(App { engine, .. }): State<App>,
    Extension(reach): Extension<Reach>,
    Admin(admin): Admin,
    Path(named): Path<String>,
    Body(wire::Empty {}): Body<wire::Empty>,
) -> Answer<wire::EndpointTest> {
    let endpoint = find(&admin.unit, &named).await?;
    let notification = Notification::test(&admin.unit, &endpoint).await?;
    if let Err(failure) = forward::send(&admin.unit, reach, &endpoint, &notification).await? {
        let detail = format!("The test was not delivered: {}.", failure.cause);
        return Ok(Json(wire::EndpointTest { delivered: false, detail }));
    }
    let revive = || async {
        let unit = admin.unit.afresh();
        let mut endpoint = find(&unit, &named).await?;
        endpoint.forwarding.revive();
        health::stage(&unit, &endpoint).await?;
        engine.commit(&unit).await
    };
    engine.retry(revive).await?;
    Ok(Json(wire::EndpointTest { delivered: true, detail: "The test was delivered.".to_owned() }))
}

/// Remove an endpoint, with its URL and its secret.
#[utoipa::path(delete, path = "/v1/endpoints/{ref}", params(("ref" = String, Path)), responses((status = 204, description = "Removed")))]
async fn remove_endpoint(
    State(App { engine, .. }): State<App>,
    Admin(admin): Admin,
    Path(named): Path<String>,
) -> Result<StatusCode, ApiError> {
    let attempt = || async {
        let unit = admin.unit.afresh();
        let id = find(&unit, &named).await?.id;
        unit.delete::<Endpoint>(id);
        unit.erase::<EndpointSecret>(id);
        outages::clear(&unit, &health::outage_key(id)).await?;
        engine.commit(&unit).await
    };
    engine.retry(attempt).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn find(unit: &Unit, named: &str) -> Result<Endpoint> {
    slugs::find(unit, named, "notify").await
}

/// Stages an endpoint with its URL, and with a signing key if it needs one and has none.
async fn stage(unit: &Unit, endpoint: Endpoint, url: Option<&str>) -> Result<wire::SavedEndpoint> {
    let known = unit.get::<EndpointSecret>(endpoint.id).await?;
    let (known_url, known_key) = known.map(|it| (it.url, it.signing_key)).unzip();
    let Some(url) = url.map(str::to_owned).or(known_url) else {
        return Err(Error::invalid("url", format_args!("{}; give it again", health::NO_URL)));
    };
    let (is_signed, known_key) = (endpoint.format == EndpointFormat::Standard, known_key.flatten());
    let new_key = (is_signed && known_key.is_none()).then(|| unit.store().random());
    let signing_key = known_key.or(new_key).filter(|_| is_signed);
    unit.put(&EndpointSecret { id: endpoint.id, url, signing_key });
    health::stage(unit, &endpoint).await?;
    let endpoint = health::show(unit, endpoint, true).await?;
    Ok(wire::SavedEndpoint { endpoint, secret: new_key.as_ref().map(formats::secret) })
}

fn url(reach: Reach, wire::EndpointUrl(url): &wire::EndpointUrl) -> Result<String> {
    reach.check(url.trim()).map_err(|cause| Error::invalid("url", cause))?;
    Ok(url.trim().to_owned())
}

fn console_url(url: &str) -> Result<String> {
    let url = url.trim().trim_end_matches('/');
    reach::parse(url).map_err(|cause| Error::invalid("console_url", cause))?;
    // The link that `squadpost console` prints signs its reader in, and must not be sent around.
    if url.contains(['#', '?', '@']) {
        return Err(Error::invalid("console_url", "leave out any password, `?` or `#`"));
    }
    Ok(url.to_owned())
}

async fn human(unit: &Unit, named: Option<&str>) -> Result<Option<ActorId>> {
    let Some(named) = named else { return Ok(None) };
    let human = names::actor(unit, named, &[PartyKind::Human], Place::Field("human")).await?;
    if human.archived {
        return Err(Error::invalid("human", "they are archived; restore them, or name another"));
    }
    Ok(Some(human.id))
}
