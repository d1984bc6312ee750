//! Agents and humans.

use axum::Json;
use axum::extract::State;
use squadpost_domain::budget::SetBudget;
use squadpost_domain::readiness::Park;
use squadpost_domain::{Actor, ActorKind, Party, limits};
use squadpost_engine::names::{self, Place};
use squadpost_engine::secret::Token;
use squadpost_engine::{Caller, Engine, Error, Refusal, Result, stage_resume, view};
use squadpost_store::Unit;
use squadpost_store::records::{Archiving, Workspace};
use squadpost_web::{Admin, Answer, App, Body, Created, Path, created, validate};
use squadpost_wire as wire;

use crate::fields;

/// Create an agent, and its first token.
#[utoipa::path(post, path = "/v1/agents", request_body = wire::NewActor, responses((status = 201, body = wire::CreatedActor)))]
pub(crate) async fn create_agent(
    State(app): State<App>,
    Admin(admin): Admin,
    Body(new): Body<wire::NewActor>,
) -> Created<wire::CreatedActor> {
    created(app.engine.retry(|| create(&app.engine, &admin, ActorKind::Agent, &new)).await?)
}

/// Create a human, and their first token.
#[utoipa::path(post, path = "/v1/humans", request_body = wire::NewActor, responses((status = 201, body = wire::CreatedActor)))]
pub(crate) async fn create_human(
    State(app): State<App>,
    Admin(admin): Admin,
    Body(new): Body<wire::NewActor>,
) -> Created<wire::CreatedActor> {
    created(app.engine.retry(|| create(&app.engine, &admin, ActorKind::Human, &new)).await?)
}

/// Change an agent.
#[utoipa::path(
    patch, path = "/v1/agents/{ref}", params(("ref" = String, Path)), request_body = wire::ActorPatch,
    responses((status = 200, body = wire::Actor)),
)]
pub(crate) async fn update_agent(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(agent): Path<String>,
    Body(patch): Body<wire::ActorPatch>,
) -> Answer<wire::Actor> {
    Ok(Json(
        app.engine.retry(|| update(&app.engine, &admin, ActorKind::Agent, &agent, &patch)).await?,
    ))
}

/// Change a human.
#[utoipa::path(
    patch, path = "/v1/humans/{ref}", params(("ref" = String, Path)), request_body = wire::ActorPatch,
    responses((status = 200, body = wire::Actor)),
)]
pub(crate) async fn update_human(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(human): Path<String>,
    Body(patch): Body<wire::ActorPatch>,
) -> Answer<wire::Actor> {
    Ok(Json(
        app.engine.retry(|| update(&app.engine, &admin, ActorKind::Human, &human, &patch)).await?,
    ))
}

async fn create(
    engine: &Engine,
    admin: &Caller,
    kind: ActorKind,
    new: &wire::NewActor,
) -> Result<wire::CreatedActor> {
    let unit = admin.unit.afresh();
    let mut actor = Actor::new(unit.store().new_id(), fields::name(&new.name)?, kind, unit.now());
    let patch = wire::ActorPatch {
        description: new.description.clone(),
        instructions: new.instructions.clone(),
        account: Some(new.account.clone()),
        admin: new.admin,
        ..Default::default()
    };
    let workspace = apply(&unit, &mut actor, &patch).await?;
    fields::save(&unit, &Party::Actor(actor.clone()), None).await?;
    let (_, token) = Token::issue(&unit, actor.id, "first".to_owned());
    engine.commit(&unit).await?;
    Ok(wire::CreatedActor { actor: view::actor(&actor, &workspace), token })
}

async fn update(
    engine: &Engine,
    admin: &Caller,
    kind: ActorKind,
    actor: &str,
    patch: &wire::ActorPatch,
) -> Result<wire::Actor> {
    let unit = admin.unit.afresh();
    let mut actor = names::actor(&unit, actor, &[kind.into()], Place::Path).await?;
    let (old_name, was_archived) = (actor.name.clone(), actor.archived);
    let workspace = apply(&unit, &mut actor, patch).await?;
    if was_archived && !actor.archived {
        // What its archiving has not ended by now would stay open, with no wake behind it.
        engine.finish_archiving(unit.workspace(), actor.id).await?;
        unit.check::<Archiving>(actor.id);
    }
    fields::save(&unit, &Party::Actor(actor.clone()), Some(&old_name)).await?;
    let is_archiving = patch.archived == Some(true) && actor.is_agent();
    if is_archiving {
        unit.overwrite(&Archiving { agent: actor.id, at: unit.now() });
    }
    // A resume also ends the wait for a provider, as after logging in again.
    if patch.paused == Some(false) && unit.get::<Park>(actor.account_key()).await?.is_some() {
        unit.delete::<Park>(actor.account_key());
    }
    engine.commit(&unit).await?;
    if is_archiving && let Err(error) = engine.finish_archiving(unit.workspace(), actor.id).await {
        tracing::warn!(%error, agent_id = %actor.id, "an archived agent's work is left to the sweeper");
    }
    if patch.paused == Some(false) {
        engine.resume(unit.workspace(), Some(actor.id)).await;
    }
    Ok(view::actor(&actor, &workspace))
}

/// Returns the workspace, whose list of admins the patch may have changed.
async fn apply(unit: &Unit, actor: &mut Actor, patch: &wire::ActorPatch) -> Result<Workspace> {
    if let Some(name) = &patch.name {
        actor.name = fields::name(name)?;
    }
    if let Some(description) = &patch.description {
        actor.description = validate::text("description", description, limits::DESCRIPTION_CHARS)?;
    }
    if let Some(text) = &patch.instructions {
        actor.instructions = validate::text("instructions", text, limits::INSTRUCTIONS_CHARS)?;
    }
    if let Some(account) = &patch.account {
        let account =
            account.as_deref().map(|it| validate::line("account", it, limits::LABEL_CHARS));
        actor.account = account.transpose()?.filter(|account| !account.is_empty());
    }
    if patch.paused == Some(false) {
        actor.resumed_at = Some(unit.now());
        stage_resume(unit, Some(actor.id));
    }
    if let Some(map) = &patch.subagents {
        actor.subagents = fields::allow_list(map.as_ref())?;
    }
    SetBudget::patch(&mut actor.daily_budget, patch.daily_budget, unit.now());
    actor.archived = patch.archived.unwrap_or(actor.archived);
    actor.paused = patch.paused.unwrap_or(actor.paused);
    actor.max_age_seconds = patch.max_age_seconds.unwrap_or(actor.max_age_seconds);
    let for_agents = [
        ("paused", actor.paused),
        ("subagents", actor.subagents.is_some()),
        ("instructions", !actor.instructions.is_empty()),
        ("account", actor.account.is_some()),
        ("daily_budget", actor.daily_budget.is_some()),
    ];
    if let Some((field, _)) = for_agents.iter().find(|&&(_, is_set)| is_set && !actor.is_agent()) {
        return Err(Error::invalid(field, "it binds agents only; leave it out for a human"));
    }

    let mut workspace: Workspace = unit.require(()).await?;
    if actor.id == workspace.owner && (actor.archived || patch.admin == Some(false)) {
        let detail = "The workspace's owner always stays an active admin, so that nobody can be locked out. Revoke its tokens instead.";
        return Err(Refusal::Conflict.error("owner_required", detail));
    }
    if let Some(admin) = patch.admin.filter(|&admin| admin != workspace.admins.contains(&actor.id))
    {
        workspace.admins.retain(|&id| id != actor.id);
        workspace.admins.extend(admin.then_some(actor.id));
        if actor.is_agent() {
            return Err(Error::invalid(
                "admin",
                "an agent is never an admin; create a human for that",
            ));
        }
        if workspace.admins.len() > limits::ADMINS {
            return Err(Error::too_large(format!(
                "A workspace has at most {} admins. Remove one first.",
                limits::ADMINS
            )));
        }
        unit.put(&workspace);
    }
    Ok(workspace)
}
