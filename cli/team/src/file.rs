//! The keys of a team file. Everything that the service would refuse is refused here first.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_spanned::Spanned;
use squadpost_domain::budget::Budget;
use squadpost_domain::{ActorKind, limits};
use squadpost_wire::SettingsPatch;

use crate::forge::ForgeKeys;
use crate::launch::with_runner_keys;
use crate::lines::Lines;
use crate::unattended::{self, EndpointKeys, ScheduleKeys};
use crate::values::{Description, Entries, Gate, Named, Patterns, Table, Text};
use crate::{Actor, Launch, Member, Squad, Team, Wrong};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TeamFile {
    project: Option<Table<ProjectKeys>>,
    agents: Option<Named<Table<AgentKeys>>>,
    humans: Option<Named<Table<HumanKeys>>>,
    squads: Option<Named<Table<SquadKeys>>>,
    subagents: Option<Patterns>,
    settings: Option<Table<SettingsKeys>>,
    notify: Option<Named<Table<EndpointKeys>>>,
    schedules: Option<Named<Table<ScheduleKeys>>>,
    forge: Option<Table<ForgeKeys>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsKeys {
    gate_on_error: Option<Gate>,
    max_age_seconds: Option<u32>,
    loop_pair_turns: Option<u32>,
    loop_chain_turns: Option<u32>,
    requests_per_minute: Option<u32>,
    chain_budget: Option<Table<Budget>>,
    daily_budget: Option<Table<Budget>>,
}

with_runner_keys! {
    struct ProjectKeys {}
}

with_runner_keys! {
    struct AgentKeys {
        description: Option<Description>,
        instructions: Option<Instructions>,
        account: Option<Text<{ limits::LABEL_CHARS }>>,
        subagents: Option<Patterns>,
        max_age_seconds: Option<u32>,
        daily_budget: Option<Table<Budget>>,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HumanKeys {
    description: Option<Description>,
    admin: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SquadKeys {
    leader: Option<Spanned<String>>,
    members: Option<Vec<Spanned<String>>>,
    roles: Option<Roles>,
    instructions: Option<Instructions>,
    member_instructions: Option<Instructions>,
    daily_budget: Option<Table<Budget>>,
}

type Instructions = Text<{ limits::INSTRUCTIONS_CHARS }>;
type Roles = Named<Option<Text<{ limits::ROLE_CHARS }>>>;

impl TeamFile {
    pub(crate) fn into_team(self, lines: &Lines) -> Result<Team, Wrong> {
        let Entries(agents) = self.agents.unwrap_or_default();
        let Entries(humans) = self.humans.unwrap_or_default();
        let Entries(squads) = self.squads.unwrap_or_default();
        let project = self.project.map(|Table(mut keys)| keys.take_launch()).unwrap_or_default();
        let agents =
            agents.into_iter().map(|(name, Table(keys))| keys.into_actor(&name, &project, lines));
        let humans = humans.into_iter().map(|(name, Table(keys))| keys.into_actor(&name, lines));
        let squads = squads.into_iter().map(|(name, Table(keys))| keys.into_squad(&name, lines));
        let mut team = Team {
            settings: self.settings.unwrap_or_default().0.into_patch(self.subagents),
            actors: agents.chain(humans).collect::<Result<_, _>>()?,
            squads: squads.collect::<Result<_, _>>()?,
            endpoints: unattended::endpoints(self.notify.unwrap_or_default(), lines)?,
            schedules: unattended::schedules(self.schedules.unwrap_or_default(), lines)?,
            forge: self.forge.map(|Table(keys)| keys.into_forge(lines)).transpose()?,
            ..Team::default()
        };
        team.actors.sort_by_key(|actor| actor.name.line);
        if team == Team::default() {
            let cause = "the file describes nothing; start with a line `[agents.NAME]`";
            return Err(Wrong::at(1, cause));
        }
        Ok(team)
    }
}

impl SettingsKeys {
    fn into_patch(self, subagents: Option<Patterns>) -> SettingsPatch {
        SettingsPatch {
            subagents: subagents.map(|patterns| Some(patterns.0)),
            paused: None,
            gate_on_error: self.gate_on_error.map(|gate| gate.0),
            max_age_seconds: self.max_age_seconds,
            loop_pair_turns: self.loop_pair_turns,
            loop_chain_turns: self.loop_chain_turns,
            requests_per_minute: self.requests_per_minute,
            chain_budget: self.chain_budget.map(|budget| Some(budget.0)),
            daily_budget: self.daily_budget.map(|budget| Some(budget.0)),
        }
    }
}

impl AgentKeys {
    fn into_actor(
        mut self,
        name: &Spanned<String>,
        project: &Launch,
        lines: &Lines,
    ) -> Result<Actor, Wrong> {
        Ok(Actor {
            launch: self.take_launch().over(project),
            description: self.description.map(|text| text.0),
            instructions: self.instructions.map(|text| text.0),
            account: self.account.map(|text| text.0).filter(|label| !label.is_empty()),
            subagents: self.subagents.map(|patterns| patterns.0),
            max_age_seconds: self.max_age_seconds,
            daily_budget: self.daily_budget.map(|budget| budget.0),
            ..Actor::named(lines.name(name)?, ActorKind::Agent)
        })
    }
}

impl HumanKeys {
    fn into_actor(self, name: &Spanned<String>, lines: &Lines) -> Result<Actor, Wrong> {
        Ok(Actor {
            description: self.description.map(|text| text.0),
            admin: self.admin,
            ..Actor::named(lines.name(name)?, ActorKind::Human)
        })
    }
}

impl SquadKeys {
    fn into_squad(self, name: &Spanned<String>, lines: &Lines) -> Result<Squad, Wrong> {
        let name = lines.name(name)?;
        let Some(leader) = self.leader else {
            return Err(Wrong::at(name.line, format!("the squad `{name}` needs a `leader`")));
        };
        let (listed, roles) = (self.members.unwrap_or_default(), self.roles.unwrap_or_default());
        Ok(Squad {
            name,
            leader: lines.reference(&leader)?,
            members: members(&listed, roles, lines)?,
            instructions: self.instructions.map(|text| text.0),
            member_instructions: self.member_instructions.map(|text| text.0),
            daily_budget: self.daily_budget.map(|budget| budget.0),
        })
    }
}

fn members(listed: &[Spanned<String>], roles: Roles, lines: &Lines) -> Result<Vec<Member>, Wrong> {
    let mut members = Vec::new();
    let mut places = BTreeMap::new();
    for item in listed {
        let name = lines.reference(item)?;
        places.entry(name.name.key()).or_insert_with(|| {
            members.push(Member { name, role: None });
            members.len() - 1
        });
        if members.len() > limits::MEMBERS {
            let cause = format!("`members` must be a list of at most {} names", limits::MEMBERS);
            return Err(lines.wrong(item.span().start, cause));
        }
    }
    let mut seen = BTreeSet::new();
    for (name, role) in roles.0 {
        let Some(Text(role)) = role else { continue };
        let name = lines.name(&name)?;
        let must_be = |what| Wrong::at(name.line, format!("`{name}` must be {what}"));
        let place = places.get(&name.name.key());
        let place = place.ok_or_else(|| must_be("among the `members` to have a role"))?;
        if !seen.insert(name.to_string()) {
            return Err(must_be("given only once"));
        }
        members[*place].role = Some(role).filter(|role| !role.is_empty());
    }
    Ok(members)
}
