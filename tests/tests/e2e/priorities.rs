//! The order in which issues' tasks are handed out, and editing an issue.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Team, text};

fn open(Team { owner, world, .. }: &Team, title: &str, mut fields: Value) -> Value {
    // Two that are opened within a millisecond are of one age.
    world.probe().pass_time(Duration::from_millis(1));
    (fields["title"], fields["assignee"]) = (json!(title), json!("worker"));
    owner.post("/issues", fields)
}

/// The titles of all that `worker` is handed, as it finishes each.
fn order(team @ Team { worker, .. }: &Team) -> String {
    let next = || {
        team.deliver_all();
        let task = Some(worker.post("/tasks/claim", json!({}))).filter(|it| !it.is_null())?;
        worker.finish(&task, "Done.");
        Some(text(&task["issue_title"]).to_owned())
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn claims_go_by_priority_and_then_by_age() {
    let team = &Team::local();
    assert_eq!(open(team, "a", json!({}))["priority"], 2);
    for (title, priority) in [("b", 3), ("c", 1), ("d", 2), ("e", 0), ("f", 1)] {
        assert_eq!(open(team, title, json!({"priority": priority}))["priority"], priority);
    }
    team.owner
        .call("POST", "/issues", json!({"title": "g", "priority": 4}))
        .refused(422, "invalid_field");
    assert_eq!(order(team), "ecfadb");
}

#[test]
fn age_counts_from_the_request_whatever_the_order_of_delivery() {
    let team @ Team { world, .. } = &Team::local();
    world.probe().lose_rings(true);
    let issues = ["a", "b", "c"].map(|title| open(team, title, json!({})));
    for issue in issues.iter().rev() {
        world.probe().pass_time(Duration::from_secs(1));
        world.drain(issue);
    }
    assert_eq!(order(team), "abc");
}

#[test]
fn what_an_urgent_issue_waits_for_is_as_urgent_through_any_depth() {
    let team = &Team::local();
    open(team, "a", json!({"priority": 1}));
    let first = open(team, "b", json!({"priority": 3}));
    open(team, "c", json!({"parent": first["id"]}));
    let second = open(team, "d", json!({"after": [first["id"]]}));
    team.deliver_all();
    open(team, "e", json!({"priority": 0, "after": [second["id"]]}));
    assert_eq!(team.owner.get(&format!("/issues/{}", first["number"]))["priority"], 3);
    assert_eq!(order(team), "bcdea");
}

#[test]
fn urgency_goes_again_with_its_cause() {
    let changes = [json!({"priority": 2}), json!({"after": []}), json!({"status": "closed"})];
    for (change, expected) in changes.into_iter().zip(["abc", "cab", "ab"]) {
        let team = &Team::local();
        open(team, "a", json!({}));
        team.deliver_all();
        let earlier = open(team, "b", json!({}));
        let urgent = open(team, "c", json!({"priority": 0, "after": [earlier["id"]]}));
        team.owner.change(&urgent, change).ok();
        assert_eq!(order(team), expected);
    }
}

#[test]
fn a_task_keeps_its_issues_priority_when_that_changes_and_when_it_is_handed_back() {
    let team @ Team { owner, worker, .. } = &Team::local();
    open(team, "a", json!({}));
    let late = open(team, "b", json!({}));
    team.deliver_all();
    assert_eq!(owner.change(&late, json!({"priority": 1})).ok()["priority"], 1);
    worker.report(&worker.claim(), "hand-back", None).ok();
    assert_eq!(open(team, "c", json!({"parent": late["id"]}))["priority"], 1);
    assert_eq!(order(team), "bca");
}

#[test]
fn a_new_body_reaches_the_inbox_and_the_briefing_and_only_its_author_or_an_admin_writes_it() {
    let team @ Team { owner, worker, outsider, .. } = &Team::new();
    let issue = owner
        .post("/issues", json!({"title": "Paint it", "body": "In red.", "assignee": "worker"}));
    team.deliver_all();
    worker.change(&issue, json!({"body": "Do nothing."})).refused(403, "forbidden");
    assert_eq!(
        owner.change(&issue, json!({"body": "In blue, @outsider."})).ok()["body"],
        "In blue, @outsider."
    );
    team.deliver_all();
    let seen =
        json!([worker.history(), worker.claim()["briefing"], owner.thread(&issue)]).to_string();
    assert!(seen.matches("In blue").count() >= 3 && !seen.contains("In red"), "{seen}");
    assert!(seen.contains("changed the description") && outsider.history().is_empty(), "{seen}");
}
