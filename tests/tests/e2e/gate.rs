use serde_json::json;
use squadpost_tests::{Team, outcomes, text};

use crate::each;

#[test]
fn each_mention_is_judged_alone_and_the_outsider_gets_nothing() {
    let Team { lead, worker, outsider, issue, world, .. } = &Team::new();
    let comment = lead.say(issue, &format!("{} and {}, please", worker.mention, outsider.mention));
    assert_eq!(outcomes(&comment), ["outsider: outside_squad", "worker: woken"]);
    assert!(text(&comment["receipts"][1]["detail"]).contains("Its roster: lead, worker."));

    assert_eq!(worker.arrived(&comment)["task_id"], worker.task_on(issue)["id"]);
    world.drain(issue);
    assert_eq!((outsider.history(), outsider.tasks_on(issue)), (vec![], vec![]));
}

#[test]
fn humans_squad_mentions_and_other_issues_pass() {
    let Team { owner, lead, worker, rival, issue, .. } = &Team::new();
    assert_eq!(outcomes(&owner.say(issue, "@outsider")), ["outsider: woken"]);
    assert_eq!(outcomes(&worker.say(issue, "@lead @owner")), ["lead: woken", "owner: woken"]);
    assert_eq!(outcomes(&lead.say(&owner.open(Some("lead")), "@outsider")), ["outsider: woken"]);
    assert_eq!(outcomes(&lead.say(issue, "@rival")), ["rival: outside_squad"]);
    assert_eq!(outcomes(&lead.say(issue, "@rival, that is, @ops")), ["rival: woken"]);
    assert_eq!(rival.task_on(issue)["role"], "leader");
}

#[test]
fn a_roster_change_counts_from_the_next_request() {
    let Team { owner, lead, issue, .. } = &Team::new();
    owner.call("DELETE", "/squads/web/members/worker", json!({})).ok();
    owner.call("PUT", "/squads/web/members/outsider", json!({})).ok();
    assert_eq!(
        outcomes(&lead.say(issue, "@worker @outsider")),
        ["outsider: woken", "worker: outside_squad"]
    );
}

#[test]
fn an_unreadable_roster_follows_gate_on_error() {
    let team @ Team { lead, outsider, web, issue, world, .. } = &Team::local();
    world.probe().throttle_reads_of(Some(text(&web["id"])));
    let passed = lead.say(issue, "@outsider");
    assert_eq!(
        (&passed["receipts"][0]["status"], &passed["receipts"][0]["reason"]),
        (&json!("queued"), &json!("roster_unverified"))
    );
    outsider.arrived(&passed);

    team.set(json!({"subagents": {"rival": false}}));
    assert_eq!(outcomes(&lead.say(issue, "@rival")), ["rival: not_allowed"]);

    team.set(json!({"gate_on_error": "closed"}));
    let refusal = lead.comment(issue, json!({"body": "@outsider"}));
    assert_eq!(refusal.headers["retry-after"], "1");
    refusal.refused(503, "roster_unavailable");
    world.probe().throttle_reads_of(None);
    assert_eq!(lead.thread(issue).len(), 3);
}

#[test]
fn a_wake_that_is_held_after_an_unreadable_roster_still_says_so() {
    let Team { owner, lead, outsider, web, issue, world, .. } = &Team::local();
    owner.patch("/agents/outsider", json!({"paused": true}));
    world.probe().throttle_reads_of(Some(text(&web["id"])));
    let held = lead.say(issue, "@outsider");
    assert_eq!(outcomes(&held), ["outsider: paused"]);

    world.probe().throttle_reads_of(None);
    owner.patch("/agents/outsider", json!({"paused": false}));
    outsider.arrived(&held);
    assert_eq!(lead.receipt(&held)["reason"], "roster_unverified");
}

#[test]
fn a_squad_works_on_while_its_roster_cannot_be_read() {
    let Team { lead, worker, web, issue, world, .. } = &Team::local();
    let leading = lead.claim();
    lead.say(issue, "@worker");
    let working = worker.claim();
    world.probe().throttle_reads_of(Some(text(&web["id"])));
    lead.report(&leading, "complete", None).ok();
    let report = worker.say(issue, "half done");
    worker.report(&working, "complete", Some("done")).ok();

    world.probe().throttle_reads_of(None);
    lead.arrived(&report);
    assert_eq!(lead.claim()["role"], "leader");
}

#[test]
fn authentication_never_fails_open() {
    let Team { lead, issue, world, .. } = &Team::local();
    world.probe().throttle_reads_of(Some(&lead.id));
    lead.comment(issue, json!({"body": "@worker"})).refused(503, "unavailable");
}

#[test]
fn only_a_human_or_another_squad_lifts_the_gate() {
    let Team { owner, lead, outsider, issue, .. } = &Team::new();
    let outcome = || outcomes(&lead.say(issue, "@outsider")).concat();
    lead.change(issue, json!({"assignee": "outsider"})).refused(403, "outside_squad");
    outsider.change(issue, json!({"assignee": "outsider"})).refused(403, "outside_squad");
    for (assignee, woken) in [(json!("lead"), 1), (json!(null), 0)] {
        assert_eq!(outcomes(&lead.change(issue, json!({"assignee": assignee})).ok()).len(), woken);
        assert_eq!(outcome(), "outsider: outside_squad");
    }
    assert_eq!(outcomes(&lead.change(issue, json!({"assignee": "ops"})).ok()), ["rival: woken"]);
    assert_eq!(outcomes(&lead.say(issue, "@worker")), ["worker: outside_squad"]);
    assert_eq!(owner.change(issue, json!({"assignee": "lead"})).ok()["gate"], json!(null));
    assert_eq!(
        outcomes(&lead.say(issue, "@worker @outsider")),
        ["outsider: woken", "worker: woken"]
    );
}

#[test]
fn children_and_issues_opened_from_a_task_inherit_the_gate() {
    let Team { lead, issue, .. } = &Team::new();
    let child =
        lead.post("/issues", json!({"title": "part", "parent": issue["id"], "body": "@outsider"}));
    assert_eq!(outcomes(&child), ["outsider: outside_squad"]);
    assert_eq!(lead.open(None)["gate"], json!(null));

    lead.claim();
    lead.call("POST", "/issues", json!({"title": "aside", "assignee": "outsider"}))
        .refused(403, "outside_squad");
    assert_eq!(outcomes(&lead.say(&lead.open(None), "@outsider")), ["outsider: outside_squad"]);
}

#[test]
fn a_guest_squad_uses_both_rosters_and_is_reached_through_its_leader() {
    let Team { lead, rival, outsider, issue, .. } = &Team::new();
    assert_eq!(outcomes(&rival.say(issue, "@outsider")), ["outsider: outside_squad"]);
    lead.say(issue, "@ops");
    assert_eq!(
        outcomes(&rival.say(issue, "@outsider @worker")),
        ["outsider: woken", "worker: woken"]
    );
    assert_eq!(outcomes(&outsider.say(issue, "@rival")), ["rival: woken"]);
    assert_eq!(
        outcomes(&lead.say(issue, "@outsider @rival")),
        ["outsider: outside_squad", "rival: woken"]
    );
    let listed = rival
        .with_header("X-Task-Id", text(&rival.task_on(issue)["id"]))
        .every("/agents?scope=task_squad");
    assert_eq!(each(&listed, "name"), ["outsider", "rival"]);
}

#[test]
fn a_removed_squads_gate_stays_shut() {
    let Team { owner, lead, web, issue, .. } = &Team::new();
    owner.call("DELETE", "/squads/web", json!({})).ok();
    assert_eq!(outcomes(&lead.say(issue, "@worker")), ["worker: outside_squad"]);
    assert_eq!(owner.say(issue, "anybody?")["receipts"][0]["reason"], "unknown_target");
    assert_eq!(owner.change(issue, json!({})).ok()["assignee"]["id"], web["id"]);
}

#[test]
fn a_removed_squad_costs_its_members_messages_nothing() {
    let Team { owner, lead, worker, world, .. } = &Team::local();
    world.probe().lose_rings(true);
    let message = json!({"to": "worker", "body": "ping"});
    let cost = || world.probe().cost_of(|| drop(lead.post("/messages", message.clone())));
    let before = cost();
    owner.squad("brief", lead, &[worker]);
    owner.call("DELETE", "/squads/brief", json!({})).ok();
    assert_eq!(cost(), before);
}

#[test]
fn the_list_narrows_only_for_ones_own_open_leader_task_on_a_squads_issue() {
    let Team { owner, lead, worker, issue, .. } = &Team::new();
    let scope = |actor: &squadpost_tests::Actor, task: &serde_json::Value| {
        let page =
            actor.with_header("X-Task-Id", text(&task["id"])).get("/agents?scope=task_squad");
        (text(&page["scope"]).to_owned(), crate::list(&page["items"]).len())
    };
    let leading = lead.claim();
    let roster = lead
        .with_header("X-Task-Id", text(&leading["id"]))
        .every("/agents?scope=task_squad&limit=1");
    assert_eq!(each(&roster, "name"), ["lead", "worker"]);
    assert_eq!(scope(lead, &leading), ("task_squad".to_owned(), 2));

    lead.say(issue, "@worker");
    let workspace = ("workspace".to_owned(), 4);
    assert_eq!(scope(worker, &worker.task_on(issue)), workspace);
    assert_eq!(scope(worker, &leading), workspace);
    assert_eq!(scope(owner, &leading), workspace);
    assert_eq!(scope(lead, &json!({"id": "no id"})), workspace);
    assert_eq!(scope(lead, &lead.task_on(&owner.open(Some("lead")))), workspace);
    lead.report(&leading, "complete", None).ok();
    assert_eq!(scope(lead, &leading), workspace);
}
