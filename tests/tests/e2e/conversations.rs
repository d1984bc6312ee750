//! The tasks of direct messages.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Team, assert_says, text};

use crate::{each, list};

#[test]
fn a_direct_message_is_a_task_for_a_claim_that_asks_for_those() {
    let team @ Team { owner, worker, .. } = &Team::new();
    let message = worker.arrived(&owner.write_to(worker, "Paint the shed"));
    assert!(worker.has_nothing_to_claim() && worker.every("/tasks?agent=worker").is_empty());
    let task = worker.post("/tasks/claim", json!({"messages": true}));
    assert_eq!((&message["has_task"], &message["task_id"]), (&json!(true), &task["id"]));
    assert_eq!((&task["issue_id"], &task["thread_id"]), (&Value::Null, &message["thread_id"]));
    worker.finish(&task, "Blue or green?");
    assert_eq!(team.mail(owner), ["Blue or green?"]);

    let next = team.start(worker, &owner.write_to(worker, "The second"));
    assert_says(
        &next["briefing"],
        &["Paint the shed", "Blue or green?", "What woke you", "The second"],
    );
}

#[test]
fn only_its_parties_and_the_admins_see_it() {
    let team @ Team { owner, lead, worker, outsider, .. } = &Team::new();
    let other_human = &owner.create("humans", "ann");
    let task = team.start(worker, &lead.write_to(worker, "The password is in the safe"));
    let path = format!("/tasks/{}", text(&task["id"]));
    for (reader, may) in
        [(lead, true), (worker, true), (owner, true), (outsider, false), (other_human, false)]
    {
        let statuses =
            [&path, &format!("{path}/runs")].map(|path| reader.send("GET", path, b"").status);
        assert_eq!(statuses, [if may { 200 } else { 404 }; 2], "{}", reader.name);
        assert_eq!(reader.every("/tasks?messages=true&agent=worker").len(), usize::from(may));
    }
    other_human.control(&task, "cancel").refused(404, "not_found");
}

#[test]
fn a_human_who_is_told_of_a_failure_between_two_agents_can_retry_it() {
    let team @ Team { owner, lead, worker, world, .. } = &Team::local();
    let ann = owner.create("humans", "ann");
    let leading = team.start(lead, &ann.open(Some("web")));
    let message = lead.write_to(worker, "Paint the shed");
    lead.finish(&leading, "I have asked.");
    team.run(worker, &message, "It is blue.");
    let [.., failed] = [(); 3].map(|()| {
        world.probe().pass_time(Duration::from_secs(10));
        lead.report(&team.start(lead, &message), "fail", Some("no time")).ok()
    });
    assert_eq!(each(&ann.attention(), "task_id"), [failed["id"].clone()]);
    assert_eq!(ann.control(&failed, "retry").ok()["state"], "queued");
}

#[test]
fn it_has_attempts_and_its_sender_hears_if_they_all_fail() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    let message = owner.write_to(worker, "Paint the shed");
    for attempt in 1..=3 {
        let task = team.start(worker, &message);
        assert_eq!(task["attempt"], attempt);
        // Once it has been handed out, reading it from the inbox does not take its attempts away.
        worker.post("/inbox/skip", json!({}));
        worker.report(&task, "fail", Some("no paint")).ok();
        world.probe().pass_time(Duration::from_secs(10));
    }
    assert_says(&json!(team.mail(owner).concat()), &["failed after 3 attempts", "no paint"]);
    assert_eq!(each(&owner.attention(), "kind"), ["failed"]);
}

#[test]
fn one_that_was_read_or_skipped_is_not_run_unless_the_reader_leaves_it_to_its_task() {
    let team @ Team { owner, worker, .. } = &Team::new();
    for (route, leave_tasks, is_run) in
        [("ack", false, false), ("skip", false, false), ("ack", true, true)]
    {
        let cursor = worker.arrived(&owner.write_to(worker, "Paint the shed"))["cursor"].take();
        let body = if route == "ack" {
            json!({"cursor": cursor, "leave_tasks": leave_tasks})
        } else {
            json!({})
        };
        worker.post(&format!("/inbox/{route}"), body);
        assert_eq!(team.sleeps(worker), !is_run, "{route}");
    }
    let told = team.mail(owner);
    assert!(told.len() == 1 && told[0].contains("skipped your message"), "{told:?}");
    assert!(owner.attention().is_empty());
}

#[test]
fn one_that_was_read_is_not_run_along_with_a_later_one() {
    let team @ Team { owner, worker, .. } = &Team::new();
    let read = worker.arrived(&owner.write_to(worker, "Drop the table"));
    worker.post("/inbox/ack", json!({"cursor": read["cursor"]}));
    let task = team.start(worker, &owner.write_to(worker, "Paint the shed"));
    assert_eq!(each(list(&task["comments"]), "body"), ["Paint the shed"]);
    assert_says(
        &task["briefing"],
        &["Also in the thread", "Drop the table", "What woke you", "Paint the shed"],
    );
}

#[test]
fn two_runners_do_not_keep_each_other_going() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    team.run(lead, issue, "done");
    let message = lead.write_to(worker, "Which port?");
    team.run(worker, &message, "8080, @lead. Anything else?");
    team.run(lead, &message, "Thanks, @worker. How are you?");
    assert!(team.sleeps(worker) && team.sleeps(lead));
}

#[test]
fn a_channel_gives_nobody_a_task() {
    let team @ Team { lead, worker, .. } = &Team::new();
    let message = worker.arrived(&lead.post("/messages", json!({"channel": "web", "body": "fyi"})));
    assert!(message["has_task"] == false && team.sleeps(worker));
}

#[test]
fn why_says_what_would_become_of_a_direct_message() {
    let Team { owner, lead, .. } = &Team::new();
    owner.patch("/agents/worker", json!({"paused": true}));
    for (to, status, reason, sent) in [
        ("owner", "queued", None, 201),
        ("worker", "held", Some("paused"), 201),
        ("outsider", "blocked", Some("outside_squad"), 422),
    ] {
        let direct = lead.get(&format!("/why?from=lead&to={to}"))["direct"].take();
        assert_eq!(json!([direct["status"], direct["reason"]]), json!([status, reason]));
        assert_eq!(lead.call("POST", "/messages", json!({"to": to, "body": "hello"})).status, sent);
    }
    assert!(lead.get("/why?from=lead&to=worker&issue=1")["direct"].is_null());
}
