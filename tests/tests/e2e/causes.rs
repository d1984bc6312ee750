//! Why a task is not running, and when to ask again.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Actor, Team, assert_says};
use squadpost_wire::{CAUSE, Cause};

use crate::each;

fn cause(team: &Team, agent: &Actor, of: &Value) -> Value {
    team.open_task(agent, of)["cause"]["code"].take()
}

/// Of a claim that has to be empty.
fn retry_after(agent: &Actor) -> Option<u64> {
    let reply = agent.call("POST", "/tasks/claim", json!({}));
    assert_eq!(reply.status, 204);
    reply.headers.get("retry-after").map(|it| it.to_str().unwrap().parse().unwrap())
}

#[test]
fn each_open_task_says_why_it_is_not_running() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    assert_eq!(cause(team, lead, issue), "no_runner");
    owner.patch("/agents/lead", json!({"paused": true}));
    assert_eq!((cause(team, lead, issue), retry_after(lead)), (json!("paused"), None));
    owner.patch("/agents/lead", json!({"paused": false}));
    assert_eq!(cause(team, lead, issue), Value::Null);

    team.start(lead, issue);
    owner.say(issue, "One more thing");
    team.deliver_all();
    let causes = each(&lead.tasks_on(issue), "cause");
    assert_eq!(each(&causes, "code"), [Value::Null, json!("busy")]);

    // A runner that does not ask for messages is none for them.
    assert_eq!(retry_after(worker), None);
    assert_eq!(cause(team, worker, &owner.write_to(worker, "hello")), "no_runner");
}

#[test]
fn an_empty_claim_says_why_and_names_a_budget_before_any_other_cause() {
    let team @ Team { owner, worker, issue, .. } = &Team::new();
    let why = || {
        let reply = worker.call("POST", "/tasks/claim", json!({}));
        assert_eq!(reply.status, 204);
        json!(reply.headers.get(CAUSE).map(|it| Cause::from_header(it.as_bytes()).unwrap()))
    };
    assert_eq!(why(), Value::Null);
    let later = owner
        .post("/issues", json!({"title": "Later", "assignee": "worker", "after": [issue["id"]]}));
    let waiting = team.open_task(worker, &later);
    assert_eq!((&waiting["cause"]["code"], why()), (&json!("after"), waiting["cause"].clone()));

    let costly = owner
        .post("/issues", json!({"title": "Costly", "assignee": "worker", "budget": {"runs": 1}}));
    team.run(worker, &costly, "Half of it");
    owner.say(&costly, "Go on");
    let held = team.open_task(worker, &costly);
    assert_eq!((&held["cause"]["code"], why()), (&json!("budget"), held["cause"].clone()));

    owner.patch("/agents/worker", json!({"name": "张桐", "paused": true}));
    assert_says(&why()["detail"], &["张桐 is paused"]);
}

#[test]
fn an_empty_claim_says_when_a_retry_is_due() {
    let team @ Team { lead, issue, world, .. } = &Team::local();
    lead.report(&team.start(lead, issue), "fail", Some("the disk is full")).ok();
    world.probe().pass_time(Duration::from_secs(2));
    lead.report(&team.start(lead, issue), "fail", Some("the disk is full")).ok();
    let cause = team.open_task(lead, issue)["cause"].take();
    assert!(cause["code"] == "retry" && cause["until"].is_string());
    let seconds = retry_after(lead).unwrap();
    assert!(seconds <= 4);
    world.probe().pass_time(Duration::from_secs(seconds));
    assert_says(&team.start(lead, issue)["briefing"], &["attempt 3", "the disk is full"]);
}

#[test]
fn looking_for_work_costs_one_write_in_five_minutes_and_a_runner_that_stops_is_missed() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    let probe = world.probe();
    let writes = [0, 100, 100, 101, 100].map(|seconds| {
        probe.pass_time(Duration::from_secs(seconds));
        probe.cost_of(|| assert!(worker.has_nothing_to_claim())).write_units
    });
    assert_eq!(writes, [1, 0, 0, 1, 0]);
    let issue = owner.open(Some("worker"));
    assert_eq!(cause(team, worker, &issue), Value::Null);
    probe.pass_time(Duration::from_mins(10));
    assert_eq!(cause(team, worker, &issue), "no_runner");
}

#[test]
fn a_limit_parks_all_who_share_the_account_at_no_attempt_and_tells_the_human_once() {
    let team @ Team { owner, lead, worker, rival, outsider, issue, .. } = &Team::new();
    for name in ["lead", "worker", "rival"] {
        owner.patch(&format!("/agents/{name}"), json!({"account": "team plan"}));
    }
    owner.say(issue, "@worker @rival @outsider");
    let reset = team.world.engine().store().now() + Duration::from_hours(1);
    for (agent, task) in [lead, worker].map(|agent| (agent, team.start(agent, issue))) {
        agent.report_with(&task, "hand-back", json!({"until": reset})).ok();
    }
    for agent in [lead, worker, rival] {
        let task = team.open_task(agent, issue);
        assert_eq!(
            json!([task["attempt"], task["cause"]["code"], task["cause"]["until"]]),
            json!([0, "provider_limit", reset])
        );
        assert!((3_000..=3_600).contains(&retry_after(agent).unwrap()));
    }
    assert!(!team.sleeps(outsider));
    let [notice] = &team.mail(owner)[..] else { panic!("not told once") };
    assert!(notice.contains("team plan") && owner.attention().is_empty());
}

#[test]
fn a_limit_without_an_end_backs_off_until_a_run_completes() {
    let team @ Team { owner, lead, issue, world, .. } = &Team::local();
    let meet_limit = || {
        lead.report_with(&team.start(lead, issue), "hand-back", json!({"limit": "provider"})).ok();
        let seconds = retry_after(lead).unwrap();
        world.probe().pass_time(Duration::from_secs(seconds));
        seconds.div_ceil(60)
    };
    assert_eq!([(); 7].map(|()| meet_limit()), [1, 2, 4, 8, 16, 30, 30]);
    assert_eq!(
        (team.run(lead, issue, "done")["attempt"].take(), team.mail(owner).len()),
        (json!(1), 2)
    );
    owner.say(issue, "One more thing");
    assert_eq!((meet_limit(), team.mail(owner).len()), (1, 3));
}

#[test]
fn a_park_ages_none_of_the_tasks_that_it_held_back() {
    let team @ Team { owner, lead, issue, world, .. } = &Team::local();
    let other = owner.open(Some("lead"));
    team.deliver_all();
    let reset = world.engine().store().now() + Duration::from_hours(48);
    lead.report_with(&team.start(lead, issue), "hand-back", json!({"until": reset})).ok();
    world.probe().pass_time(Duration::from_hours(49));
    world.sweep();
    for held_back in [issue, &other] {
        assert_eq!(team.run(lead, held_back, "done")["outcome"], "answered");
    }
}

#[test]
fn an_expired_login_is_an_attention_item_until_a_run_completes() {
    let team @ Team { owner, lead, issue, world, .. } = &Team::local();
    lead.report_with(&team.start(lead, issue), "hand-back", json!({"limit": "login"})).ok();
    assert_eq!(cause(team, lead, issue), "provider_limit");
    world.probe().pass_time(Duration::from_mins(1));
    let [item] = &owner.attention()[..] else { panic!("not one item") };
    assert_says(&item["detail"], &["runtime of lead is not logged in"]);
    team.run(lead, issue, "done");
    assert!(owner.attention().is_empty());
}

#[test]
fn resuming_an_agent_ends_its_park() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    assert_eq!(lead.report_with(&task, "fail", json!({"limit": "login"})).status, 422);
    lead.report_with(&task, "hand-back", json!({"limit": "login"})).ok();
    owner.patch("/agents/lead", json!({"paused": false}));
    assert!(owner.attention().is_empty() && !team.sleeps(lead));
}
