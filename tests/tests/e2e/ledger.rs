//! `finished` is true, nothing waits in silence, and no use fills a thread's head.

use serde_json::{Value, json};
use squadpost_tests::{Actor, Team, outcomes, text};

use crate::each;

fn open(by: &Actor, mut fields: Value) -> Value {
    fields["title"] = json!("A step");
    by.post("/issues", fields)
}

#[test]
fn work_behind_a_humans_issue_waits_and_is_on_that_humans_list() {
    let team @ Team { owner, worker, outsider, .. } = &Team::new();
    let guest = owner.create("humans", "guest");
    let first = open(owner, json!({"assignee": "guest"}));
    open(owner, json!({"assignee": "outsider", "after": [first["id"]]}));
    owner.say(&first, "@worker where is the staging site?");
    team.run(worker, &first, "It is in the README.");
    assert!(team.sleeps(outsider));
    assert_eq!(each(&guest.attention(), "kind"), ["stuck"]);
    guest.change(&first, json!({"status": "closed"})).ok();
    assert_eq!((outsider.claim()["issue_number"].clone(), guest.attention()), (json!(3), vec![]));
}

#[test]
fn so_is_work_that_is_asked_for_on_a_closed_issue_behind_it() {
    let Team { owner, .. } = &Team::new();
    let later = open(owner, json!({"after": [open(owner, json!({}))["id"]]}));
    owner.change(&later, json!({"status": "closed"})).ok();
    assert!(owner.attention().is_empty());
    owner.say(&later, "@worker one more thing");
    assert_eq!(each(&owner.attention(), "kind"), ["stuck"]);
}

#[test]
fn a_sub_issue_waits_for_what_its_parent_comes_after() {
    let team @ Team { owner, worker, outsider, .. } = &Team::new();
    let first = open(owner, json!({"assignee": "outsider"}));
    let parent = open(owner, json!({"after": [first["id"]]}));
    let part = open(owner, json!({"assignee": "worker", "parent": parent["id"]}));
    assert!(team.sleeps(worker));
    owner.change(&first, json!({"after": [part["id"]]})).refused(422, "invalid_field");
    team.run(outsider, &first, "Done.");
    assert_eq!(worker.claim()["issue_id"], part["id"]);
}

#[test]
fn an_issue_that_a_run_opens_is_waited_for_and_counts_against_its_budget() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    owner.change(issue, json!({"budget": {"usd": 1}})).ok();
    let leading = team.start(lead, issue);
    let run = lead.with_token(text(&leading["token"]));
    let [first, second] = [(); 2].map(|()| open(&run, json!({"assignee": "worker"})));
    assert_eq!(lead.finish(&leading, "Opened.")["outcome"], "waiting");
    let task = team.start(worker, &first);
    assert_eq!((&first["parent"], &task["allowance"]["usd"].is_number()), (&Value::Null, &true));
    let report = json!({"lease": task["lease"], "usage": {"usd": 30}, "result": "Done."});
    worker.post(&format!("/tasks/{}/complete", text(&task["id"])), report);
    assert!(team.sleeps(worker));
    assert_eq!(team.open_task(worker, &second)["cause"]["code"], "budget");
    assert_eq!(owner.every("/issues?usage=true").pop().unwrap()["usage"]["usd"], 30.0);
}

#[test]
fn an_issue_that_comes_after_the_run_which_opens_it_is_paid_for_and_not_waited_for() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    owner.change(issue, json!({"budget": {"usd": 1}})).ok();
    let leading = team.start(lead, issue);
    let mut next = json!({"title": "Next", "assignee": "worker", "after": [issue["id"]]});
    let opened = lead.post("/issues", next.clone());
    next["wait_for_all"] = json!(true);
    lead.call("POST", "/issues", next).refused(422, "invalid_field");
    assert_eq!(lead.finish(&leading, "Done, and more follows.")["outcome"], "answered");
    assert!(team.start(worker, &opened)["allowance"]["usd"].is_number());
}

#[test]
fn the_answer_to_a_message_waits_for_the_issue_that_it_led_to() {
    let team @ Team { owner, rival, outsider, .. } = &Team::new();
    rival.arrived(
        &owner.post("/messages", json!({"to": "rival", "body": "Have the logs rotated."})),
    );
    let asked = rival.post("/tasks/claim", json!({"messages": true}));
    let opened = open(rival, json!({"assignee": "outsider"}));
    assert_eq!(rival.finish(&asked, "Opened.")["outcome"], "waiting");
    let working = team.start(outsider, &opened);
    assert!(!text(&working["briefing"]).contains("rotated"));
    outsider.finish(&working, "Done.");
    let reading = team.start(rival, &opened);
    assert!(text(&reading["briefing"]).contains("Have the logs rotated."));
    rival.finish(&reading, "They are rotated.");
    assert_eq!(team.mail(owner), ["On #2:\n\nThey are rotated."]);
}

#[test]
fn a_human_is_answered_last_through_twelve_levels() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let mut line = vec![issue.clone()];
    for [agent, next] in [[lead, worker], [worker, lead]].into_iter().cycle().take(12) {
        let task = team.start(agent, line.last().unwrap());
        line.push(agent.split(line.last().unwrap(), "Deeper", next, true));
        agent.finish(&task, "Split.");
    }
    for (issue, agent) in line.iter().rev().zip([lead, worker].into_iter().cycle()) {
        assert!(team.mail(owner).is_empty());
        team.run(agent, issue, "Done.");
    }
    assert_eq!(
        (team.mail(owner), team.progress(issue)),
        (vec!["Done.".to_owned()], json!("finished"))
    );
}

#[test]
fn a_reply_answers_one_question_also_after_the_squads_have_changed() {
    let Team { owner, worker, .. } = &Team::new();
    let ask = |body| worker.post("/messages", json!({"to": "owner", "body": body, "ask": true}));
    let [first, second] = ["Drop the table?", "Update the changelog?"].map(ask);
    owner.post("/squads", json!({"name": "new", "leader": "worker", "members": ["owner"]}));
    let yes =
        owner.post("/messages", json!({"to": "worker", "body": "Yes", "reply_to": second["id"]}));
    assert_eq!(yes["thread_id"], second["thread_id"]);
    assert_eq!(each(&owner.attention(), "comment_id"), [first["id"].clone()]);
    owner.post("/messages", json!({"to": "worker", "body": "No"}));
    assert!(owner.attention().is_empty());
    let astray = json!({"to": "lead", "body": "Yes", "reply_to": first["id"]});
    owner.call("POST", "/messages", astray).refused(422, "unknown_ref");
}

#[test]
fn the_gate_holds_at_the_second_hop() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let elsewhere = owner.open(None);
    team.start(lead, issue);
    lead.say(&elsewhere, "@worker");
    team.start(worker, &elsewhere);
    assert_eq!(outcomes(&worker.say(&elsewhere, "@outsider")), ["outsider: outside_squad"]);
}

#[test]
fn a_thread_that_is_full_refuses_new_requests_and_still_lets_work_end() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    let issue = owner.open(Some("worker"));
    let task = team.start(worker, &issue);
    world.probe().lose_rings(true);
    let names = Vec::from_iter(
        (0..50).map(|number| format!("@{}", owner.create("agents", &format!("a{number}")).name)),
    );
    let crowd = json!({"body": names.join(" ")});
    (0..80).for_each(|_| drop(owner.comment(&issue, crowd.clone()).ok()));
    let mut replies = (0..80)
        .map(|number| owner.create("humans", &format!("h{number}")).comment(&issue, crowd.clone()));
    let refusal = replies.find(|reply| reply.status != 201).expect("there is a limit");
    assert!(refusal.refused(413, "too_large").contains("as many open requests"));
    assert_eq!(worker.finish(&task, "Done.")["outcome"], "answered");
    owner.change(&issue, json!({"status": "closed"})).ok();
}

#[test]
fn tasks_that_wait_for_another_issue_keep_their_order_and_let_others_pass() {
    let team @ Team { owner, worker, outsider, .. } = &Team::new();
    let first = open(owner, json!({"assignee": "outsider"}));
    let later =
        [(); 35].map(|()| open(owner, json!({"assignee": "worker", "after": [first["id"]]})));
    let [free, youngest] = [(); 2].map(|()| open(owner, json!({"assignee": "worker"})));
    team.deliver_all();
    assert_eq!(worker.claim()["issue_id"], free["id"]);
    assert_eq!(owner.every("/tasks?agent=worker&state=queued&limit=7").len(), 36);
    assert_eq!(owner.every("/tasks?state=queued&limit=7").len(), 38);
    team.run(outsider, &first, "Done.");
    let mut claimed = Vec::from_iter((0..35).map(|_| worker.claim()["issue_number"].clone()));
    claimed.sort_by_key(Value::as_u64);
    assert_eq!(claimed, each(&later, "number"));
    assert_eq!(worker.claim()["issue_id"], youngest["id"]);
}
