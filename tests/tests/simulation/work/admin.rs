//! Changes of roster, policy and budget, pauses, and archiving.

use futures_util::future::join;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::posts::{self, Text};
use crate::client::Call;
use crate::team::{GUEST, LEAVER, SQUADS, Team, VAULT, some_budget};

const PAUSABLE: [&str; 6] =
    ["agents/lead", "agents/builder", "agents/tester", "squads/web", "squads/docs", "settings"];

async fn change(team: &Team, route: String, body: Value) {
    team.send::<IgnoredAny>(Call::new(&team.owner().token, route, body)).await;
}

pub(super) async fn change_roster(team: &Team) {
    let world = &team.world;
    let (squad, member) = (world.pick(&SQUADS), world.pick(&["builder", "tester", VAULT]));
    let method = world.pick(&["PUT", "PUT", "DELETE"]);
    change(team, format!("{method} /v1/squads/{squad}/members/{member}"), json!({})).await;
}

pub(super) async fn archive(team: &Team) {
    if team.world.chance(0.15) {
        change(team, format!("PATCH /v1/agents/{LEAVER}"), json!({ "archived": true })).await;
    }
}

pub(super) async fn change_policy(team: &Team) {
    let world = &team.world;
    let (pattern, allowed) = (world.pick(&["b*", "*er", "lead", "*"]), world.chance(0.6));
    let subagents = json!({ pattern: allowed, VAULT: false });
    if world.chance(0.5) {
        let agent = team.members[team.some_agent()].name;
        change(team, format!("PATCH /v1/agents/{agent}"), json!({ "subagents": subagents })).await;
    } else {
        let gate_on_error = world.pick(&["open", "open", "closed"]);
        let settings = json!({ "subagents": subagents, "gate_on_error": gate_on_error });
        change(team, "PATCH /v1/settings".to_owned(), settings).await;
    }
}

/// A run that is under way when a budget is first set counts only from its next report, so this
/// changes one that an issue has had from the start.
pub(super) async fn change_budget(team: &Team) {
    let issues =
        team.model().threads_where(|log| log.issue().is_some_and(|it| it.budget.is_some()));
    let Some(issue) = team.world.pick_recent(&issues, 3) else { return change_policy(team).await };
    let budget = some_budget(&team.world, team.world.pick(&[2, 5, 10]));
    change(team, format!("PATCH /v1/issues/{issue}"), json!({ "budget": budget })).await;
}

pub(super) async fn pause_or_resume(team: &Team) {
    let route = format!("PATCH /v1/{}", team.world.pick(&PAUSABLE));
    if team.world.chance(0.5) {
        change(team, route.clone(), json!({ "paused": true })).await;
        sleep(team.world.up_to(2_000)).await;
        for route in ["POST /v1/tasks/stop", "POST /v1/holds/discard"] {
            if team.world.chance(0.4) {
                change(team, route.to_owned(), json!({})).await;
            }
        }
    }
    if team.world.chance(0.9) {
        change(team, route, json!({ "paused": false })).await;
    }
}

/// One order is held by a pause, and the next is given just as that pause is lifted.
pub(super) async fn countermand(team: &Team) {
    let Some(issue) = posts::some_issue(team) else { return pause_or_resume(team).await };
    let agent = team.world.pick(&["lead", "builder", "tester"]);
    let set =
        |paused| change(team, format!("PATCH /v1/agents/{agent}"), json!({ "paused": paused }));
    let order = async |delay| {
        sleep(team.world.up_to(delay)).await;
        let text = Text::to(team, vec![team.index_of(agent)]);
        posts::comment_as(team, GUEST, &team.members[GUEST].token, issue, &text).await;
    };
    set(true).await;
    order(0).await;
    join(set(false), order(100)).await;
}

/// This runs under faults, so that what a resume leaves undone falls to the sweeper.
pub(crate) async fn resume_all(team: &Team) {
    for what in PAUSABLE {
        let (route, body) = (format!("PATCH /v1/{what}"), json!({ "paused": false }));
        team.insist::<IgnoredAny>(Call::new(&team.owner().token, route, body)).await;
    }
}
