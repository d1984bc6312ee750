//! Taking a comment's words back.

use serde_json::{Value, json};
use squadpost_tests::{Actor, Reply, Team, text};

fn redact(actor: &Actor, comment: &Value) -> Reply {
    let (thread, id) = (text(&comment["thread_id"]), text(&comment["id"]));
    actor.call("POST", &format!("/threads/{thread}/comments/{id}/redact"), json!({}))
}

#[test]
fn a_body_leaves_the_thread_every_inbox_and_the_briefing_and_a_mark_stays() {
    let team @ Team { owner, lead, worker, outsider, issue, .. } = &Team::new();
    owner.patch("/agents/outsider", json!({"paused": true}));
    let slip = owner.say(issue, "@worker @lead @outsider the key is hunter-two");
    team.deliver_all();
    redact(worker, &slip).refused(403, "forbidden");
    for _ in ["once", "again"] {
        assert_eq!(redact(owner, &slip).ok()["redacted_by"]["name"], "owner");
    }
    owner.patch("/agents/outsider", json!({"paused": false}));
    outsider.arrived(&slip);
    let inboxes = [lead, worker, outsider].map(Actor::history);
    let everything = json!([owner.thread(issue), inboxes, team.start(worker, issue)]);
    assert!(!everything.to_string().contains("hunter-two"), "{everything}");
    assert!(text(&worker.arrived(&slip)["body"]).contains("edacted"));
}

#[test]
fn an_answer_leaves_its_run_and_its_copy_on_the_parent_too() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "A part", worker, true);
    lead.finish(&leading, "Split.");
    let task = team.run(worker, &part, "The key is hunter-two");
    team.deliver_all();
    let has_key = || {
        json!([owner.thread(issue), lead.history(), owner.runs(&task)])
            .to_string()
            .matches("hunter-two")
            .count()
    };
    assert_eq!(has_key(), 3);
    redact(worker, owner.thread(&part).last().unwrap()).ok();
    assert_eq!(has_key(), 0);
}

#[test]
fn the_log_of_the_task_that_wrote_it_goes_too_and_takes_no_more() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    let log = format!("/tasks/{}/log", text(&task["id"]));
    let write = |offset: u64| {
        let batch = json!({"lease": task["lease"], "offset": offset, "text": "hunter-two"});
        assert_eq!(lead.call("POST", &log, batch).status, 204);
    };
    write(0);
    assert_eq!(owner.get(&log)["text"], "hunter-two");
    redact(owner, &lead.say(issue, "The key is hunter-two")).ok();
    write(10);
    let read = owner.get(&log);
    assert_eq!((&read["text"], &read["expired"]), (&json!(""), &json!(true)));
}

fn redact_text(actor: &Actor, issue: &Value, words: &str) -> Reply {
    actor.call("POST", &format!("/threads/{}/redact", text(&issue["id"])), json!({"text": words}))
}

#[test]
fn a_text_leaves_all_that_an_issue_and_its_sub_issues_hold() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "Try hunter-two", worker, false);
    let question = json!({"body": "Which?", "ask": true, "options": ["hunter-two", "Another"]});
    lead.comment(issue, question).ok();
    lead.finish(&leading, "I passed hunter-two on.");
    team.deliver_all();
    let fail = || {
        let task = worker.claim();
        let log = format!("/tasks/{}/log", text(&task["id"]));
        for (offset, piece) in [(0, "401 for hun"), (11, "ter"), (14, "-two, sadly")] {
            worker.post(&log, json!({"lease": task["lease"], "offset": offset, "text": piece}));
        }
        let report = json!({"result": "No hunter-two", "last_words": "Bad hunter-two"});
        worker.report_with(&task, "fail", report).ok()
    };
    let [.., failed] = [fail(), fail(), fail()];
    team.deliver_all();
    let log = |run| owner.get(&format!("/tasks/{}/log?run={run}", text(&failed["id"])));
    let everything = || {
        [
            json!(owner.get(&format!("/issues/{}", text(&issue["id"])))),
            json!(owner.thread(issue)),
            json!(owner.thread(&part)),
            json!(owner.attention()),
            json!(owner.task(&failed)),
            json!(owner.runs(&failed)),
            json!(owner.runs(&leading)),
            json!(owner.history()),
            json!(lead.history()),
            json!(worker.history()),
            json!([log(1), log(2), log(3)]),
        ]
        .map(|it| it.to_string())
    };
    for before in everything() {
        assert!(before.contains("hunter-two"), "{before}");
    }

    redact_text(lead, issue, "hunter-two").refused(403, "forbidden");
    redact_text(owner, issue, " h\n").refused(422, "invalid_field");
    assert_ne!(redact_text(&owner.create("humans", "pat"), issue, "hunter-two").ok()["places"], 0);
    for after in everything() {
        assert!(after.contains("[redacted]") && !after.contains("hunter-two"), "{after}");
    }
    assert_eq!(
        (text(&log(2)["text"]), &log(2)["missing"]),
        ("401 for [redacted], sadly", &json!(0))
    );
    assert_eq!(redact_text(owner, issue, "hunter-two").ok()["places"], 0);
}

#[test]
fn a_sub_issues_text_leaves_its_copies_above_and_what_others_wrote_there_stays() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "A part", worker, true);
    lead.finish(&leading, "Split.");
    team.run(worker, &part, "The key is hunter-two");
    owner.say(issue, "Mine is hunter-two");
    redact_text(owner, &part, "hunter-two").ok();
    team.deliver_all();
    for left in [json!(owner.thread(issue)), json!(lead.history())].map(|it| it.to_string()) {
        assert!(
            left.contains("The key is [redacted]") && left.contains("Mine is hunter-two"),
            "{left}"
        );
    }
}

#[test]
fn a_run_goes_on_with_its_log_after_a_text_has_left_it() {
    let Team { owner, lead, issue, .. } = &Team::new();
    let task = lead.claim();
    let log = format!("/tasks/{}/log", text(&task["id"]));
    lead.post(&log, json!({"lease": task["lease"], "offset": 0, "text": "a-very-long-secret"}));
    let cursor = owner.get(&log)["next"].take();
    assert_eq!(redact_text(owner, issue, "a-very-long-secret").ok()["places"], 1);
    lead.post(&log, json!({"lease": task["lease"], "offset": 18, "text": ", then more"}));
    assert_eq!(owner.get(&log)["text"], "[redacted], then more");
    assert_eq!(owner.get(&format!("{log}?cursor={}", text(&cursor)))["text"], ", then more");
}
