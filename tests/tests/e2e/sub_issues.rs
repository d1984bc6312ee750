//! Sub-issues, the order of issues, their numbers and their progress.

use serde_json::{Value, json};
use squadpost_tests::{Team, assert_says};

use crate::{each, list};

#[test]
fn without_a_wait_the_creator_is_woken_on_the_sub_issue_with_the_request_and_its_plan() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let [apples, pears] = ["Apples", "Pears"].map(|title| lead.split(issue, title, worker, false));
    assert_eq!(lead.finish(&leading, "My plan: count, then add.")["outcome"], "waiting");

    team.run(worker, &apples, "ten apples");
    let first = team.start(lead, &apples);
    assert_says(&first["briefing"], &["#1", "Fix the login page", "My plan", "ten apples"]);
    assert_eq!(lead.finish(&first, "Ten so far.")["outcome"], "waiting");
    assert!(team.mail(owner).is_empty());

    team.run(worker, &pears, "two pears");
    let last = team.start(lead, &pears);
    assert_says(&last["briefing"], &["Ten so far.", "two pears"]);
    assert_eq!(lead.finish(&last, "Twelve.")["outcome"], "answered");
    assert_eq!(team.mail(owner), ["On #3:\n\nTwelve."]);
    assert!(team.sleeps(lead) && team.progress(issue) == "finished");
}

#[test]
fn an_answer_climbs_through_sub_issues_of_sub_issues() {
    let team @ Team { owner, lead, rival, outsider, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let review = lead.post(
        "/issues",
        json!({"title": "Review", "parent": 1, "assignee": "ops", "wait_for_all": true}),
    );
    lead.finish(&leading, "Sent for review.");
    let asking = team.start(rival, &review);
    let query = rival.split(&review, "The query", outsider, false);
    rival.finish(&asking, "Split.");
    team.run(outsider, &query, "unsafe");
    assert!(team.sleeps(lead));
    team.run(rival, &query, "rejected");
    let summing_up = team.start(lead, issue);
    assert_says(&summing_up["briefing"], &["#2 (finished): Review", "What woke you", "rejected"]);
    lead.finish(&summing_up, "We cannot ship.");
    assert_eq!(team.mail(owner), ["We cannot ship."]);
}

#[test]
fn a_wait_for_sub_issues_can_grow_in_its_first_run_and_in_a_later_one() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    team.run(worker, &lead.split(issue, "Apples", worker, true), "ten apples");
    let pears = lead.split(issue, "Pears", worker, true);
    lead.finish(&leading, "Split.");
    assert!(team.sleeps(lead));

    owner.say(issue, "Plums too, please.");
    let adding = team.start(lead, issue);
    let plums = lead.split(issue, "Plums", worker, true);
    lead.finish(&adding, "Added.");
    team.run(worker, &pears, "two pears");
    assert!(team.sleeps(lead));
    team.run(worker, &plums, "no plums");
    assert_says(
        &team.start(lead, issue)["briefing"],
        &["What woke you", "ten apples", "two pears", "no plums"],
    );
}

#[test]
fn a_wait_that_nothing_could_end_is_refused() {
    let Team { lead, .. } = &Team::new();
    for (mut new, advice) in
        [(json!({"assignee": "worker"}), "give `parent`"), (json!({"parent": 1}), "assign it")]
    {
        (new["title"], new["wait_for_all"]) = (json!("A part"), json!(true));
        let reply = lead.call("POST", "/issues", new);
        assert_eq!(reply.status, 422);
        assert_says(&reply.body["detail"], &[advice]);
    }
    assert_eq!(lead.every("/issues").len(), 1);
}

fn after(team: &Team, blockers: &[u64]) -> Value {
    team.owner.post("/issues", json!({"title": "Then", "assignee": "worker", "after": blockers}))
}

#[test]
fn after_holds_tasks_back_until_each_blocker_is_finished_or_closed() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let other = owner.open(None);
    let later = after(team, &[1, 2]);
    assert_eq!(
        (&later["after_numbers"], &later["after"]),
        (&json!([1, 2]), &json!([issue["id"], other["id"]]))
    );
    team.delegate("@ops review it");
    let cause = team.open_task(worker, &later)["cause"].take();
    assert_eq!(cause["code"], "after");
    assert_says(&cause["detail"], &["#1, #2"]);

    owner.change(&other, json!({"status": "closed"})).ok();
    team.run(&team.rival, issue, "fine");
    assert!(team.sleeps(worker));
    team.run(lead, issue, "done");
    assert_eq!(worker.claim()["issue_number"], 3);
}

#[test]
fn a_blocker_that_failed_is_an_attention_item_until_the_order_changes() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let later = after(team, &[1]);
    owner.control(&team.start(lead, issue), "cancel").ok();
    let [item] = &owner.attention()[..] else { panic!("not one item") };
    assert_eq!((&item["kind"], &item["issue_number"]), (&json!("stuck"), &json!(2)));
    assert!(team.sleeps(worker));
    owner.change(&later, json!({"after": []})).ok();
    assert!(owner.attention().is_empty() && !team.sleeps(worker));
}

#[test]
fn a_blocker_whose_work_was_called_off_is_an_attention_item() {
    for is_archived in [false, true] {
        let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
        owner.patch("/agents/worker", json!({"paused": is_archived}));
        let blocker = lead.split(issue, "First", worker, false);
        after(team, &[2]);
        assert!(owner.attention().is_empty());
        if is_archived {
            let second = team.hire("second");
            owner.patch("/issues/3", json!({"assignee": second.id}));
            owner.patch("/agents/worker", json!({"archived": true}));
            team.run(lead, &blocker, "It will not be done.");
        } else {
            lead.control(&team.open_task(worker, &blocker), "cancel").ok();
        }
        assert_eq!(each(&owner.attention(), "issue_number"), [3]);
    }
}

#[test]
fn a_cycle_that_reopening_a_parent_would_complete_is_refused() {
    let Team { owner, worker, issue, .. } = &Team::new();
    let parent = owner.post("/issues", json!({"title": "Later", "after": [issue["id"]]}));
    owner.change(&parent, json!({"status": "closed"})).ok();
    let child = owner.split(&parent, "A part", worker, false);
    owner.change(issue, json!({"after": [child["id"]]})).refused(422, "invalid_field");
}

#[test]
fn a_cycle_is_refused_also_through_a_parent() {
    let team @ Team { owner, worker, issue, .. } = &Team::new();
    after(team, &[1]);
    after(team, &[2]);
    let child = owner.split(issue, "A part", worker, false);
    for (changed, blocker) in [(issue, 1), (issue, 3), (&child, 1), (&child, 3)] {
        let reply = owner.change(changed, json!({"after": [blocker]}));
        assert_eq!(reply.status, 422);
        assert_says(&reply.body["detail"], &["cycle"]);
    }
    owner.change(issue, json!({"after": [99]})).refused(422, "unknown_ref");
    assert_eq!(owner.change(issue, json!({"after": ["#4"]})).ok()["after_numbers"], json!([4]));
}

#[test]
fn a_number_works_wherever_an_id_does_and_only_in_its_workspace() {
    let team @ Team { owner, lead, issue, world, .. } = &Team::new();
    let child = owner.post("/issues", json!({"title": "A part", "parent": "#1"}));
    assert_eq!(
        json!([issue["number"], child["number"], child["parent_number"], child["parent"]]),
        json!([1, 2, 1, issue["id"]])
    );
    assert_eq!(owner.patch("/issues/2", json!({"title": "Renamed"}))["id"], child["id"]);
    let comment = owner.post("/issues/1/comments", json!({"body": "any news?"}));
    assert_eq!(lead.arrived(&comment)["issue_number"], 1);
    assert_eq!(owner.every("/threads/1/comments").len(), 2);
    assert_eq!(each(&owner.every("/tasks?issue=1"), "issue_title"), ["Fix the login page"]);
    assert_eq!(each(&owner.every("/issues?parent=1"), "number"), [2]);
    assert_eq!(
        owner.get("/issues/1")["children"],
        json!([{"id": child["id"], "number": 2, "title": "Renamed", "status": "open", "progress": team.progress(&child)}])
    );
    assert!(owner.send("GET", "/issues/3", b"").refused(404, "not_found").contains("issue list"));
    let stranger = world.stranger();
    stranger.send("GET", "/issues/1", b"").refused(404, "not_found");
    assert_eq!(stranger.open(None)["number"], 1);
}

#[test]
fn progress_follows_the_work_into_sub_issues_and_filters_the_list() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let check = |progress: &str, numbers: &[u64]| {
        assert_eq!(team.progress(issue), progress);
        assert_eq!(each(&owner.every(&format!("/issues?progress={progress}")), "number"), numbers);
    };
    check("queued", &[1]);
    let leading = team.start(lead, issue);
    check("working", &[1]);
    let part = lead.split(issue, "A part", worker, true);
    lead.finish(&leading, "Split.");
    check("queued", &[2, 1]);
    let asking = team.start(worker, &part);
    check("working", &[2, 1]);
    worker.ask(&part, "Which database?");
    worker.finish(&asking, "I have asked.");
    check("needs_you", &[2, 1]);
    owner.say(&part, "SQLite");
    let cancelled = owner.control(&team.open_task(worker, &part), "cancel").ok();
    team.run(lead, issue, "It was cancelled.");
    check("finished", &[1]);
    assert_eq!(each(&owner.every("/issues?progress=failed"), "number"), [2]);
    owner.control(&cancelled, "retry").ok();
    team.run(worker, &part, "built");
    team.run(lead, &part, "good");
    check("finished", &[2, 1]);
    assert_eq!(owner.open(None)["progress"], "idle");
    assert_eq!(each(list(&owner.get("/issues/1")["children"]), "progress"), ["finished"]);
}

#[test]
fn a_request_in_a_sub_issue_that_another_waits_for_puts_off_the_answer_too() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let part = owner.split(issue, "A part", worker, true);
    lead.say(&part, "@worker test it too");
    assert_eq!(lead.finish(&leading, "Asked.")["outcome"], "waiting");
}

#[test]
fn an_agent_that_is_asked_in_a_sub_issue_that_it_waits_for_answers_there_too() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "A part", worker, true);
    lead.finish(&leading, "Split.");
    owner.say(&part, "@lead is this enough?");
    lead.say(&part, "@worker is it?");
    assert_eq!(team.run(lead, &part, "We shall see.")["outcome"], "waiting");
    team.run(worker, &part, "Done.");
    assert_eq!(team.run(lead, &part, "It is enough.")["outcome"], "answered");
    assert_eq!(team.mail(owner), ["It is enough."]);
}
