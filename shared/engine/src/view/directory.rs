//! Actors, squads and settings.

use squadpost_domain::{Actor, ActorId, Directory, Party, PartyId, Settings, Squad, mention};
use squadpost_store::records::Workspace;
use squadpost_store::{Unit, boxed};
use squadpost_wire as wire;

use crate::Result;

/// A party that does not exist, or no longer does, goes by its id.
pub fn named(directory: &Directory, id: impl Into<PartyId>) -> wire::Named {
    let id = id.into();
    let name = match directory.party(id) {
        Some(party) => party.name().to_string(),
        None if id == ActorId::SQUADPOST.into() => "Squadpost".to_owned(),
        None => id.to_string(),
    };
    wire::Named { id, name }
}

pub fn author(directory: &Directory, author: Option<ActorId>) -> wire::Named {
    named(directory, author.unwrap_or(ActorId::SQUADPOST))
}

pub fn party(party: &Party) -> wire::Party {
    let (id, kind) = (party.id(), party.kind());
    wire::Party {
        id,
        name: party.name().to_string(),
        kind,
        mention: mention::link(id, kind, party.name()),
    }
}

pub fn actor(actor: &Actor, workspace: &Workspace) -> wire::Actor {
    wire::Actor {
        id: actor.id,
        name: actor.name.to_string(),
        kind: actor.kind,
        mention: mention::link(actor.id.into(), actor.kind.into(), &actor.name),
        description: actor.description.clone(),
        instructions: actor.instructions.clone(),
        account: actor.account.clone(),
        admin: workspace.admins.contains(&actor.id),
        archived: actor.archived,
        paused: actor.paused,
        subagents: actor.subagents.as_ref().map(Into::into),
        max_age_seconds: actor.max_age_seconds,
        daily_budget: actor.daily_budget.map(|it| it.budget),
        created_at: actor.created_at,
    }
}

#[boxed]
pub async fn squad(unit: &Unit, squad: &Squad, settings: &Settings) -> Result<wire::Squad> {
    let mut directory = Directory::default();
    for member in unit.get_all(squad.roster().map(PartyId::from).collect()).await? {
        directory.insert(member);
    }
    let members = squad.members.iter().filter_map(|member| {
        Some(wire::Member { actor: party(directory.party(member.id)?), role: member.role.clone() })
    });
    Ok(wire::Squad {
        id: squad.id,
        name: squad.name.to_string(),
        mention: mention::link(squad.id.into(), squadpost_domain::PartyKind::Squad, &squad.name),
        leader: named(&directory, squad.leader),
        members: members.collect(),
        instructions: squad.instructions.clone(),
        member_instructions: squad.member_instructions.clone(),
        paused: settings.paused_squads.contains(&squad.id),
        created_at: squad.created_at,
        daily_budget: settings.squad_budgets.get(&squad.id).map(|it| it.budget),
    })
}

pub fn settings(settings: &Settings) -> wire::Settings {
    wire::Settings {
        subagents: settings.subagents.as_ref().map(Into::into),
        paused: settings.paused,
        gate_on_error: settings.gate_on_error,
        max_age_seconds: settings.max_age_seconds,
        loop_pair_turns: settings.loop_pair_turns,
        loop_chain_turns: settings.loop_chain_turns,
        requests_per_minute: settings.requests_per_minute,
        daily_budget: settings.daily_budget.map(|it| it.budget),
        chain_budget: settings.chain_budget.map(|it| it.budget),
    }
}
