//! What keeps work from an agent: pauses, its provider's limits, and the order of issues.

use std::collections::BTreeMap;

use squadpost_domain::readiness::Park;
use squadpost_domain::{
    Actor, ActorId, Party, Settings, Squad, SquadId, Thread, ThreadId, Timestamp,
};
use squadpost_store::records::Workspace;
use tokio::time::Instant;

use super::{Commit, Model};
use crate::cause::Cause;

#[derive(Debug, Default)]
pub(super) struct Stops {
    pub(super) settings: Settings,
    pub(super) actors: BTreeMap<ActorId, Actor>,
    squads: BTreeMap<SquadId, Squad>,
    /// Since when each pause has covered each agent without a break.
    pauses: BTreeMap<(ActorId, Pause), Instant>,
    /// Until when each account is parked, and since when.
    parks: BTreeMap<String, (Timestamp, Instant)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Pause {
    Workspace,
    Squad(SquadId),
    Own,
}

impl Stops {
    fn review_pauses(&mut self) {
        let mut pauses = Vec::new();
        for agent in self.actors.values().filter(|actor| actor.is_agent()) {
            pauses.extend(self.settings.paused.then_some((agent.id, Pause::Workspace)));
            pauses.extend(agent.paused.then_some((agent.id, Pause::Own)));
        }
        for squad in self.settings.paused_squads.iter().map(|id| &self.squads[id]) {
            let roster = squad.members.iter().map(|member| member.id).chain([squad.leader]);
            pauses.extend(roster.map(|agent| (agent, Pause::Squad(squad.id))));
        }
        let since = |pause| self.pauses.get(&pause).copied().unwrap_or_else(Instant::now);
        self.pauses = pauses.into_iter().map(|pause| (pause, since(pause))).collect();
    }
}

impl Model {
    pub(super) fn follow_stops(&mut self, commit: &Commit<'_>) {
        let stops = &mut self.stops;
        for workspace in commit.records::<Workspace>("workspace", "workspace") {
            stops.settings = workspace.settings;
            stops.review_pauses();
        }
        for party in commit.records("party", "party") {
            match party {
                Party::Actor(actor) => drop(stops.actors.insert(actor.id, actor)),
                Party::Squad(squad) => drop(stops.squads.insert(squad.id, squad)),
            }
            stops.review_pauses();
        }
        for park in commit.records::<Park>("parks", "") {
            self.world.count("agent parked");
            let asked: Option<Timestamp> =
                serde_json::from_value(commit.cause.body["until"].clone())
                    .expect("a time, or none");
            stops.parks.insert(park.key, (asked.unwrap_or(park.until), Instant::now()));
        }
        for key in commit.deleted("parks", "") {
            stops.parks.remove(&key.sort);
        }
    }

    /// Whether one pause has covered the agent for as long as `cause` has been running.
    pub(super) fn is_paused(&self, agent: ActorId, cause: &Cause) -> bool {
        let mut pauses = self.stops.pauses.range((agent, Pause::Workspace)..=(agent, Pause::Own));
        pauses.any(|(_, &since)| cause.knows_of(since))
    }

    pub(crate) fn is_archived(&self, actor: ActorId) -> bool {
        self.stops.actors.get(&actor).is_some_and(|actor| actor.archived)
    }

    /// Whether the issue, or an open one above it, has come after one that is not finished for as
    /// long as `cause` has been running.
    pub(super) fn is_blocked(&self, thread: ThreadId, cause: &Cause) -> bool {
        let is_known = |since: Option<Instant>| since.is_some_and(|since| cause.knows_of(since));
        self.line_of(thread).any(|id| {
            let log = &self.threads[&id];
            let is_inherited = |&blocker: &ThreadId| {
                is_known(log.open_since) && self.line_of(blocker).all(|it| it != id)
            };
            let mut after = log
                .head
                .iter()
                .flat_map(Thread::after)
                .filter(|it| id == thread || is_inherited(it));
            is_known(log.ordered_since)
                && after.any(|it| is_known(self.threads[it].unfinished_since))
        })
    }

    pub(super) fn is_parked(&self, agent: ActorId, cause: &Cause) -> bool {
        let account = self.rules[&agent].account;
        let key = account.map_or_else(|| format!("agent/{agent}"), |it| format!("account/{it}"));
        let park = self.stops.parks.get(&key);
        park.is_some_and(|&(until, since)| cause.knows_of(since) && self.world.latest() < until)
    }
}
