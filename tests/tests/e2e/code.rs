//! An issue's code, as runs report it and claims are told of it.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Team, assert_says, text};

fn code(commit: &str, files: u64) -> Value {
    json!({
        "branch": "squadpost/1-fix", "commit": commit, "base": "main", "start": "000",
        "files": files, "insertions": 2, "deletions": 1,
    })
}

fn shown(team: &Team, issue: &Value) -> Value {
    team.owner.get(&format!("/issues/{}", text(&issue["id"])))["code"].clone()
}

#[test]
fn an_issue_shows_its_latest_code_and_the_next_claim_is_told_of_it() {
    let team @ Team { lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    assert_eq!([&task["lineage"]["code"], &shown(team, issue)], [&Value::Null; 2]);
    lead.report_with(&task, "hand-back", json!({"change": {"code": code("aaa", 1)}})).ok();
    assert_eq!(shown(team, issue), code("aaa", 1));

    let task = lead.claim();
    assert_eq!(task["lineage"]["code"], code("aaa", 1));
    lead.report_with(&task, "complete", json!({"change": {"code": code("bbb", 0)}})).ok();
    assert_eq!(shown(team, issue), Value::Null);
}

#[test]
fn a_late_report_does_not_set_the_code_back() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    owner.say(issue, &worker.mention);
    let (slow, quick) = (team.start(lead, issue), team.start(worker, issue));
    let newer = json!({"code": code("bbb222", 2), "includes": ["bbb", "aaa"]});
    worker.report_with(&quick, "complete", json!({"change": newer})).ok();
    lead.report_with(&slow, "complete", json!({"change": {"code": code("aaa111", 1)}})).ok();
    assert_eq!(shown(team, issue)["commit"], "bbb222");
}

#[test]
fn an_issue_has_the_code_and_the_answer_of_the_one_before_it() {
    let team @ Team { owner, lead, outsider, issue, .. } = &Team::new();
    let next = json!({"title": "Test it", "assignee": outsider.id, "after": [issue["id"]]});
    let next = owner.post("/issues", next);
    let done = json!({"result": "It is called parse_size.", "change": {"code": code("aaa", 1)}});
    lead.report_with(&team.start(lead, issue), "complete", done).ok();

    let task = team.start(outsider, &next);
    assert_says(&task["briefing"], &["It comes after #", "parse_size"]);
    assert_eq!(task["lineage"]["after"][0]["code"], code("aaa", 1));
}

#[test]
fn an_answer_with_conflicts_is_a_failed_attempt_and_asking_for_help_is_not() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    let with = |result| json!({"result": result, "change": {"conflicts": ["form.rs"]}});
    for _ in 0..2 {
        assert_eq!(lead.report_with(&task, "complete", with("Done.")).ok()["state"], "queued");
    }
    assert_eq!(owner.runs(&task)[0]["last_words"], "Done.");
    assert_eq!(owner.thread(issue).len(), 1);

    let again = lead.claim();
    assert_says(&again["briefing"], &["attempt 2", "merge conflicts", "form.rs"]);
    let asked = lead.report_with(&again, "complete", with("@worker settle it")).ok();
    assert_eq!(asked["outcome"], "waiting");
}

#[test]
fn a_clash_goes_to_the_agent_that_delegated_or_else_back_to_its_author() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    let clash = json!({"result": "Done.", "change": {"clashes": ["form.rs"]}});
    team.delegate("@worker mend it");
    let done = worker.report_with(&team.start(worker, issue), "complete", clash.clone()).ok();
    assert_eq!(done["state"], "done");
    let refused = lead.report_with(&team.start(lead, issue), "complete", clash).ok();
    assert_eq!(refused["state"], "queued");
}

#[test]
fn a_run_that_only_commented_is_answered_for_with_the_note_on_its_code() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    lead.say(issue, "It is mended.");
    lead.report_with(&task, "complete", json!({"change": {"note": "Withheld: `a.log`."}})).ok();
    assert_says(&owner.thread(issue).pop().unwrap()["body"], &["It is mended.", "`a.log`"]);
}

#[test]
fn a_change_that_is_malformed_is_refused() {
    let team @ Team { lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    for change in [json!({"code": code("a\nb", 1)}), json!({"conflicts": vec!["a"; 21]})] {
        let refused = lead.report_with(&task, "complete", json!({"change": change}));
        assert!(refused.refused(422, "invalid_field").contains("change"));
    }
}

fn checked(commit: &str, succeeded: bool) -> Value {
    let check = json!({"commit": commit, "succeeded": succeeded, "output": "price.sh is broken"});
    json!({"code": code(commit, 1), "check": check, "is_author": true})
}

fn verdict(team: &Team) -> Value {
    team.owner.get(&format!("/issues/{}", text(&team.issue["id"])))["check"]["verdict"].clone()
}

#[test]
fn an_author_cannot_answer_with_a_failed_check_and_may_ask_for_help() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    let failing = json!({"result": "All tests pass.", "change": checked("aaa", false)});
    let task = team.start(lead, issue);
    assert_eq!(lead.report_with(&task, "complete", failing).ok()["state"], "queued");
    let task = lead.claim();
    assert_says(&task["briefing"], &["price.sh is broken"]);
    assert_eq!(lead.finish(&task, "@worker have a look")["outcome"], "waiting");

    // The worker did not write it.
    assert_eq!(team.run(worker, issue, "It is broken.")["state"], "done");
    let task = team.start(lead, issue);
    assert_says(&task["briefing"], &["It is broken.", "Squadpost: failed at aaa, 1 file +2 -1"]);
    assert_eq!(lead.finish(&task, "All tests pass.")["state"], "queued");
}

#[test]
fn no_answer_finishes_an_issue_whose_code_fails_its_check() {
    let team @ Team { owner, lead, worker, outsider, issue, .. } = &Team::local();
    let next = json!({"title": "Ship it", "assignee": outsider.id, "after": [issue["id"]]});
    let next = owner.post("/issues", next);
    team.delegate("@worker mend it");
    let report = |commit, passes| {
        let report = json!({"result": "All tests pass.", "change": checked(commit, passes)});
        let task = worker.report_with(&team.start(worker, issue), "complete", report).ok();
        team.world.probe().pass_time(Duration::from_mins(10));
        task
    };
    let [.., failed] = [(); 3].map(|()| report("aaa", false));
    assert_eq!(failed["state"], "failed");

    // The leader did not write it, so its answer stands.
    assert_eq!(team.run(lead, issue, "All is done.")["outcome"], "answered");
    assert_says(&owner.thread(issue).pop().unwrap()["evidence"], &["failed at aaa"]);
    assert_eq!(team.progress(issue), "failed");
    assert!(team.sleeps(outsider));

    owner.post(&format!("/tasks/{}/retry", text(&failed["id"])), json!({}));
    report("bbb", true);
    team.run(lead, issue, "Now it is.");
    assert_eq!(team.progress(issue), "finished");
    team.start(outsider, &next);
}

/// The leader asks its worker, which gives up and leaves `change`.
fn given_up(change: &Value) -> Team {
    let team = Team::local();
    team.delegate("@worker mend it");
    let task = team.start(&team.worker, &team.issue);
    team.worker.post(&format!("/tasks/{}/give-up", text(&task["id"])), json!({"reason": "No."}));
    team.worker.report_with(&task, "complete", json!({"change": change})).ok();
    team
}

#[test]
fn words_do_not_finish_what_was_given_up_and_a_new_request_does() {
    let team @ Team { owner, lead, outsider, issue, .. } = &given_up(&json!({}));
    owner
        .post("/issues", json!({"title": "Ship", "assignee": outsider.id, "after": [issue["id"]]}));
    assert_eq!(team.run(lead, issue, "All is done.")["outcome"], "answered");
    assert_eq!(team.progress(issue), "failed");
    assert!(team.sleeps(outsider));

    owner.say(issue, &format!("{} then tell me how it could be done", lead.mention));
    team.run(lead, issue, "Like this.");
    assert_eq!(team.progress(issue), "finished");
}

#[test]
fn code_that_was_left_half_done_passes_but_is_not_finished() {
    let timed_out = Team::local();
    timed_out.delegate("@worker mend it");
    for change in [checked("aaa", true), json!({}), json!({})] {
        let task = timed_out.start(&timed_out.worker, &timed_out.issue);
        timed_out.worker.report_with(&task, "fail", json!({"change": change})).ok();
        timed_out.world.probe().pass_time(Duration::from_mins(10));
    }
    for team @ Team { owner, lead, worker, issue, .. } in
        &[timed_out, given_up(&checked("aaa", true))]
    {
        team.run(lead, issue, "It could not be done.");
        assert_says(&owner.thread(issue).pop().unwrap()["evidence"], &["passed at aaa", "undone"]);
        assert_eq!(team.progress(issue), "failed");
        owner.say(issue, &format!("{} why not?", lead.mention));
        team.run(lead, issue, "It is hard.");
        assert_ne!(team.progress(issue), "finished");

        owner.say(issue, &format!("{} try again", lead.mention));
        team.delegate("@worker try again");
        team.run(worker, issue, "It was whole already.");
        team.run(lead, issue, "Now it is done.");
        assert_eq!(team.progress(issue), "finished");
    }
}

#[test]
fn half_done_code_is_taken_over_by_writing_more_or_by_a_new_assignee() {
    let team @ Team { lead, issue, .. } = &given_up(&checked("aaa", true));
    let mended = json!({"result": "I did the rest.", "change": checked("bbb", true)});
    lead.report_with(&team.start(lead, issue), "complete", mended).ok();
    assert_eq!(team.progress(issue), "finished");

    let team @ Team { owner, lead, outsider, issue, .. } = &given_up(&checked("aaa", true));
    team.run(lead, issue, "It could not be done.");
    let path = format!("/issues/{}", text(&issue["id"]));
    owner.call("PATCH", &path, json!({"assignee": outsider.id})).ok();
    team.run(outsider, issue, "Nothing is missing.");
    assert_eq!(team.progress(issue), "finished");
}

#[test]
fn a_verdict_goes_with_the_answer_and_lapses_with_its_commit() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let passing = json!({"result": "Done.", "change": checked("aaa", true)});
    lead.report_with(&team.start(lead, issue), "complete", passing).ok();
    assert_eq!(verdict(team), "passed");
    assert_says(&owner.thread(issue).pop().unwrap()["evidence"], &["passed at aaa"]);
    let finished = &owner.get("/status")["finished"]["items"][0];
    assert_says(&finished["answer"]["evidence"], &["passed at aaa"]);

    owner.say(issue, &lead.mention);
    let change = json!({"change": {"code": code("bbb", 1)}});
    lead.report_with(&team.start(lead, issue), "complete", change).ok();
    assert_eq!(verdict(team), "unchecked");
}

#[test]
fn an_agent_that_gives_up_has_failed_however_its_run_ends() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    let path = format!("/tasks/{}/give-up", text(&task["id"]));
    worker.call("POST", &path, json!({"reason": "No."})).refused(403, "forbidden");
    lead.call("POST", &path, json!({"reason": " "})).refused(422, "invalid_field");
    assert_eq!(lead.post(&path, json!({"reason": "I know no Welsh."}))["state"], "running");
    for _ in 0..2 {
        let ended = lead.finish(&task, "Sorry.");
        assert_eq!(json!([ended["state"], ended["attempt"]]), json!(["failed", 1]));
        assert_says(&ended["error"], &["no Welsh"]);
    }
    assert_eq!(team.progress(issue), "failed");
    lead.call("POST", &path, json!({"reason": "Again."})).refused(409, "lease_lost");
}
