use std::thread;
use std::time::Duration;

use serde_json::json;
use squadpost_tests::{Team, assert_says, text};

use crate::{each, list};

#[test]
fn wakes_join_the_queued_task_and_those_during_a_run_wait_for_the_next() {
    let Team { lead, worker, issue, .. } = &Team::new();
    let sent = ["@worker one", "@worker two"].map(|body| lead.say(issue, body));
    worker.arrived(&sent[1]);
    worker.post("/inbox/skip", json!({}));
    let first = worker.claim();
    assert_eq!(each(list(&first["comments"]), "id"), each(&sent, "id"));

    let more = lead.say(issue, "@worker three");
    worker.arrived(&more);
    assert!(worker.has_nothing_to_claim());
    assert_eq!(each(&worker.tasks_on(issue), "state"), ["running", "queued"]);
    for state in ["running", "queued"] {
        assert_eq!(worker.every(&format!("/tasks?agent=worker&state={state}")).len(), 1);
    }
    worker.report(&first, "complete", None).ok();
    assert_eq!(each(list(&worker.claim()["comments"]), "id"), [more["id"].clone()]);
}

#[test]
fn a_result_that_cannot_be_a_comment_is_quoted_and_wakes_nobody() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    let task = lead.claim();
    lead.report(&task, "complete", Some(&"x".repeat(256 * 1024 + 1))).refused(413, "too_large");
    // Within the limit as it is sent, and past it once each mention is a link.
    let result = "@worker ".repeat(10_000);
    assert_eq!(lead.finish(&task, &result)["outcome"], "answered");
    assert_says(&lead.thread(issue)[1]["body"], &["so it is quoted", "```", &result, "```"]);
    assert!(team.sleeps(worker));
}

#[test]
fn the_oldest_of_many_tasks_comes_first_whatever_the_age_of_its_issue() {
    let Team { owner, worker, world, .. } = &Team::local();
    let issues: Vec<_> = (0..120).map(|_| owner.open(None)).collect();
    for issue in issues.iter().rev() {
        worker.arrived(&owner.say(issue, "@worker"));
        world.probe().pass_time(Duration::from_secs(1));
    }
    assert_eq!(worker.claim()["issue_id"], issues[119]["id"]);
}

#[test]
fn one_claim_wins() {
    let Team { lead, .. } = &Team::new();
    let claim = || lead.call("POST", "/tasks/claim", json!({})).status;
    let mut statuses = thread::scope(|scope| {
        [(); 5].map(|()| scope.spawn(claim)).map(|racer| racer.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 204, 204, 204, 204]);
}

#[test]
fn heartbeats_extend_a_lease_and_a_claim_takes_over_an_expired_one() {
    let Team { lead, worker, world, .. } = &Team::local();
    let dead = lead.claim();
    for _ in 0..2 {
        world.probe().pass_time(Duration::from_secs(400));
        lead.report(&dead, "heartbeat", None).ok();
        assert!(lead.has_nothing_to_claim());
    }
    world.probe().pass_time(Duration::from_secs(600));
    lead.with_token(text(&dead["token"])).send("GET", "/me", b"").refused(401, "unauthenticated");
    let alive = lead.claim();
    assert_eq!((&alive["id"], &alive["attempt"]), (&dead["id"], &json!(2)));

    for action in ["heartbeat", "complete", "fail", "hand-back"] {
        lead.report(&dead, action, None).refused(409, "lease_lost");
        worker.report(&alive, action, None).refused(403, "forbidden");
    }
    for action in ["complete", "complete", "fail"] {
        assert_eq!(lead.report(&alive, action, Some("the answer")).ok()["state"], "done");
    }
    assert_eq!(lead.thread(&json!({"id": alive["issue_id"]})).len(), 2);
}

#[test]
fn a_task_is_tried_three_times_and_a_later_comment_survives_it() {
    let Team { lead, worker, issue, world, .. } = &Team::local();
    lead.say(issue, "@worker");
    let first = worker.claim();
    assert_eq!(worker.report(&first, "fail", Some("no disk")).ok()["state"], "queued");
    assert!(worker.has_nothing_to_claim());
    world.probe().pass_time(Duration::from_secs(10));
    let second = worker.post("/tasks/claim", json!({}));
    let later = lead.say(issue, "@worker and this");
    worker.arrived(&later);
    worker.report(&second, "fail", None).ok();
    assert_eq!(each(&worker.tasks_on(issue), "state"), ["running", "queued"]);

    let third = worker.claim();
    assert_eq!((&third["id"], &third["attempt"]), (&first["id"], &json!(3)));
    for _ in 0..2 {
        assert_eq!(
            worker.report(&third, "fail", Some("```\n@rival no disk")).ok()["state"],
            "failed"
        );
    }
    let notice = lead.thread(issue).pop().unwrap();
    assert_eq!(
        (&lead.arrived(&notice)["via"], list(&notice["receipts"]).len()),
        (&json!("system"), 1)
    );
    assert!(text(&notice["body"]).contains("no disk"));
    let next = worker.claim();
    assert_eq!((&next["attempt"], &next["comments"][0]["id"]), (&json!(1), &later["id"]));
}

#[test]
fn the_sweeper_ends_leases_and_tells_the_delegator_of_the_last() {
    let Team { owner, lead, world, .. } = &Team::local();
    let states = [(); 3].map(|()| {
        let task = lead.claim();
        world.probe().pass_time(Duration::from_secs(601));
        world.sweep();
        lead.task(&task)["state"].clone()
    });
    assert_eq!(states, ["queued", "queued", "failed"]);
    let notice = squadpost_tests::eventually("the notice", || owner.history().pop());
    assert!(text(&notice["body"]).contains("its lease ran out"));
}

#[test]
fn a_stale_task_is_never_handed_out() {
    let Team { lead, worker, issue, world, .. } = &Team::local();
    lead.say(issue, "@worker");
    let task = worker.task_on(issue);
    world.probe().pass_time(Duration::from_hours(25));
    assert!(worker.has_nothing_to_claim());
    assert_eq!(
        (&worker.task(&task)["state"], &worker.task(&task)["reason"]),
        (&json!("cancelled"), &json!("stale"))
    );
    assert!(text(&lead.arrived(&lead.thread(issue)[2])["body"]).contains("stale"));
}

#[test]
fn the_end_of_a_backlog_does_not_go_stale_while_its_agent_is_at_work() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    team.set(json!({"max_age_seconds": 400}));
    let backlog = ["First", "Second", "Last"]
        .map(|title| owner.post("/issues", json!({"title": title, "assignee": "worker"})));
    let last = team.open_task(worker, &backlog[2]);
    for issue in &backlog[..2] {
        let task = team.start(worker, issue);
        world.probe().pass_time(Duration::from_secs(350));
        world.sweep();
        worker.report(&task, "complete", Some("Done.")).ok();
    }
    world.sweep();
    assert_eq!(worker.task(&last)["state"], "queued");

    world.probe().pass_time(Duration::from_secs(500));
    world.sweep();
    assert_eq!(worker.task(&last)["reason"], "stale");
}

#[test]
fn handing_back_costs_no_attempt_and_ends_the_tasks_token() {
    let Team { lead, .. } = &Team::new();
    let task = lead.claim();
    let in_task = lead.with_token(text(&task["token"]));
    assert_eq!(in_task.get("/me")["task_id"], task["id"]);
    in_task.call("POST", "/tasks/claim", json!({})).refused(403, "forbidden");
    lead.report(&task, "hand-back", None).ok();
    in_task.send("GET", "/me", b"").refused(401, "unauthenticated");
    assert_eq!(lead.post("/tasks/claim", json!({"task_id": task["id"]}))["attempt"], 1);
}

#[test]
fn a_cancel_ends_the_lease_and_is_not_for_bystanders() {
    let Team { owner, lead, worker, rival, issue, .. } = &Team::new();
    lead.say(issue, "@worker");
    let task = worker.claim();
    let path = format!("/tasks/{}/cancel", text(&task["id"]));
    rival.call("POST", &path, json!({})).refused(403, "forbidden");
    for actor in [owner, lead] {
        assert_eq!(actor.post(&path, json!({}))["state"], "cancelled");
    }
    worker.report(&task, "heartbeat", None).refused(409, "lease_lost");
    lead.arrived(&lead.thread(issue)[2]);
}

#[test]
fn reassigning_cancels_only_what_the_old_assignment_started_and_closing_all() {
    let Team { owner, lead, worker, rival, issue, .. } = &Team::new();
    let leading = lead.claim();
    worker.arrived(&lead.say(issue, "@worker"));
    owner.change(issue, json!({"assignee": "ops"})).ok();
    assert_eq!(lead.task(&leading)["reason"], "reassigned");
    rival.arrived(&owner.say(issue, "@rival also this"));
    owner.change(issue, json!({"assignee": null})).ok();
    assert_eq!(each(&[worker.task_on(issue), rival.task_on(issue)], "state"), ["queued"; 2]);

    let running = rival.claim();
    assert_eq!(list(&running["comments"]).len(), 1);
    owner.change(issue, json!({"status": "closed"})).ok();
    assert_eq!(each(&[worker.task_on(issue), rival.task(&running)], "reason"), ["issue_closed"; 2]);
    assert_eq!(owner.every("/tasks?state=cancelled&limit=1").len(), 3);
}

#[test]
fn a_wake_that_was_held_through_a_closing_starts_no_task() {
    let Team { owner, worker, issue, .. } = &Team::new();
    owner.patch("/agents/worker", json!({"paused": true}));
    let held = owner.say(issue, "@worker");
    owner.change(issue, json!({"status": "closed"})).ok();
    owner.patch("/agents/worker", json!({"paused": false}));
    assert_eq!(worker.arrived(&held)["task_id"], json!(null));
}

#[test]
fn tasks_on_many_issues_are_listed_once_and_claimed_oldest_first() {
    let Team { owner, worker, world, .. } = &Team::local();
    let open = |_| {
        let issue = owner.open(Some("worker"));
        world.drain(&issue);
        world.probe().pass_time(Duration::from_secs(1));
        issue
    };
    let issues: Vec<_> = (0..30).map(open).collect();
    let mut listed = each(&owner.every("/tasks?agent=worker&limit=4"), "issue_id");
    listed.sort_by_key(ToString::to_string);
    assert_eq!(listed, each(&issues, "id"));
    assert_eq!(each(&[worker.claim(), worker.claim()], "issue_id"), each(&issues[..2], "id"));
}
