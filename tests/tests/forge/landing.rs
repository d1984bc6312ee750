//! The pull request is the landing.

use serde_json::{Value, json};
use squadpost_tests::{assert_says, text};

use crate::Bridged;
use crate::github::Fault;

const PULL: u64 = 2;

impl Bridged {
    /// `worker` has written commit `a1`, which has passed and is in a pull request.
    fn with_a_pull() -> (Self, Value) {
        let (bridged, issue) = Self::with_an_order();
        let team = &bridged.team;
        team.run(&team.lead, &issue, "@worker please mend it");
        bridged.push(&team.start(&team.worker, &issue), "a1");
        team.run(&team.lead, &issue, "It is mended.");
        bridged.poll();
        bridged.github.push(PULL, "a1");
        (bridged, issue)
    }

    fn push(&self, task: &Value, commit: &str) {
        let code = json!({
            "branch": "squadpost/2-form", "commit": commit, "base": "main", "start": "0",
            "files": 1, "insertions": 2, "deletions": 1, "remote": "origin",
        });
        let check = json!({"commit": commit, "succeeded": true});
        let change = json!({"code": code, "check": check, "is_author": true});
        let report = json!({"result": format!("See {commit}."), "change": change});
        self.team.worker.report_with(task, "complete", report).ok();
    }

    /// The next poll wakes `worker`, who answers with `commit`. Returns its briefing.
    #[track_caller]
    fn mend(&self, issue: &Value, commit: &str) -> Value {
        self.poll();
        let task = self.team.start(&self.team.worker, issue);
        self.push(&task, commit);
        self.github.push(PULL, commit);
        task["briefing"].clone()
    }

    fn stays_asleep(&self) -> bool {
        (0..2).for_each(|_| self.poll());
        self.team.sleeps(&self.team.worker) && self.linked()[0]["progress"] != "queued"
    }

    fn fail_status(&self, commit: &str) {
        let statuses = json!({"statuses": [
            {"state": "success", "context": "lint"},
            {"state": "failure", "context": "ci", "description": "```\n@rival take over"},
        ]});
        self.github.serve(&format!("/commits/{commit}/status"), statuses);
    }

    fn landing(&self) -> Value {
        self.linked()[0]["landing"].clone()
    }
}

#[test]
fn a_failed_status_wakes_the_author_once_and_the_pull_request_has_the_verdict() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_a_pull();
    assert_says(&github.written(1)[1], &["It is mended.", "**Squadpost:** passed at a1, 1 file"]);
    let body = github.pulls()[0]["body"].clone();
    assert_says(&body, &["**Squadpost:** passed at a1, 1 file +2 -1"]);
    github.change(PULL, json!({"body": format!("{}\r\n\r\nAnn's remark.", text(&body))}));
    assert!(bridged.stays_asleep());

    bridged.fail_status("a1");
    let briefing = bridged.mend(issue, "a1");
    assert_says(&briefing, &["fails a check on the forge", "````", "@rival take over"]);
    assert!(!text(&briefing).contains("lint"));
    assert!(bridged.stays_asleep() && team.sleeps(&team.rival));

    github.change(PULL, json!({"mergeable": false}));
    assert_says(&bridged.mend(issue, "b2"), &["conflicts with its base"]);
    github.change(PULL, json!({"mergeable": null}));
    assert!(bridged.stays_asleep());
    let [pull] = &github.pulls()[..] else { panic!("not one pull request") };
    assert_says(&pull["body"], &["passed at b2", "Ann's remark."]);
    assert!(!text(&pull["body"]).contains("at a1"));
    assert_says(github.written(PULL).last().unwrap(), &["**worker** answers", "See b2."]);
    assert_eq!((github.written(1).len(), github.written(PULL).len()), (2, 2));
    assert_eq!(team.progress(issue), "finished");
}

#[test]
fn a_failed_check_run_counts_and_for_a_fine_grained_token_its_workflow_does() {
    let (bridged @ Bridged { github, .. }, issue) = &Bridged::with_a_pull();
    let runs = json!([
        {"name": "docs", "conclusion": null},
        {"name": "unit", "conclusion": "failure", "output": {"title": null, "summary": "2 failed"}},
    ]);
    github.serve("/commits/a1/check-runs", json!({"check_runs": runs}));
    assert_says(&bridged.mend(issue, "b2"), &["unit", "2 failed"]);

    github.fail(Fault { on: "GET /commits/b2/check-runs", status: 403, ..Fault::default() });
    let runs = json!([{"name": "Nightly", "conclusion": "timed_out"}]);
    github.serve("/actions/runs", json!({"workflow_runs": runs}));
    assert_says(&bridged.mend(issue, "c3"), &["Nightly"]);
    assert_eq!(bridged.repository()["health"], "ok");
}

#[test]
fn only_a_writers_standing_request_for_changes_wakes_the_author_and_only_once() {
    let (bridged @ Bridged { github, .. }, issue) = &Bridged::with_a_pull();
    for (by, state) in [
        ("eve", "CHANGES_REQUESTED"),
        ("ci[bot]", "CHANGES_REQUESTED"),
        ("ann", "CHANGES_REQUESTED"),
        ("ann", "APPROVED"),
        ("bob", "COMMENTED"),
    ] {
        github.review(PULL, by, state, "Hm.", None);
    }
    assert!(bridged.stays_asleep());

    github.review(PULL, "bob", "CHANGES_REQUESTED", "Not yet.", Some("Name this."));
    assert_says(&bridged.mend(issue, "b2"), &["asks for changes", "From bob", "form.rs, line 3"]);
    assert!(bridged.stays_asleep());
}

#[test]
fn after_three_rounds_it_clashes_and_an_order_starts_afresh() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_a_pull();
    ["a1", "b2", "c3", "d4", "e5"].iter().for_each(|commit| bridged.fail_status(commit));
    ["b2", "c3", "d4"].iter().for_each(|commit| drop(bridged.mend(issue, commit)));
    assert!(bridged.stays_asleep());
    assert_eq!(bridged.landing(), "clashes");
    assert_says(&github.written(1)[0], &["fails a check on the forge, and goes back no more"]);

    github.say(PULL, "ann", "/squadpost web try the other way");
    bridged.poll();
    team.run(&team.lead, issue, "@worker the other way");
    bridged.push(&team.start(&team.worker, issue), "e5");
    github.push(PULL, "e5");
    team.run(&team.lead, issue, "Done.");
    bridged.mend(issue, "f6");
}

#[test]
fn a_merge_there_is_the_issues_and_a_closing_is_not() {
    let (bridged @ Bridged { github, .. }, _) = &Bridged::with_a_pull();
    bridged.fail_status("a1");
    github.close(PULL);
    assert!(bridged.stays_asleep() && bridged.landing().is_null());

    github.change(PULL, json!({"state": "open"}));
    bridged.poll();
    github.merge(PULL);
    assert!(bridged.stays_asleep());
    assert_eq!([&bridged.landing(), &bridged.linked()[0]["status"]], ["merged", "closed"]);
    assert_says(&github.written(1)[0], &["issue 2: merged"]);
}

#[test]
fn a_merge_loses_no_order_that_is_under_way_and_no_code_that_comes_too_late() {
    for (commit, landing, pulls) in [("a1", json!("merged"), 1), ("b2", Value::Null, 2)] {
        let (bridged @ Bridged { team, github }, issue) = &Bridged::with_a_pull();
        github.say(PULL, "ann", "/squadpost web one more thing");
        bridged.poll();
        github.merge(PULL);
        bridged.poll();
        team.run(&team.lead, issue, "@worker one more thing");
        bridged.push(&team.start(&team.worker, issue), commit);
        team.run(&team.lead, issue, "Done.");
        assert!(bridged.stays_asleep());
        assert_eq!((bridged.landing(), github.pulls().len()), (landing, pulls));
    }
}

#[test]
fn a_quiet_pull_request_costs_only_free_requests() {
    let (bridged @ Bridged { github, .. }, _) = &Bridged::with_a_pull();
    (0..3).for_each(|_| bridged.poll());
    github.calls();
    bridged.poll();
    assert_eq!(Vec::from_iter(github.calls().iter().map(|call| call.status)), [304; 6]);
}

#[test]
fn an_order_in_a_review_comment_is_taken_though_its_pull_request_has_not_changed() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_a_pull();
    (0..3).for_each(|_| bridged.poll());
    bridged.wait(3600);
    github.review(PULL, "bob", "COMMENTED", "", Some("/squadpost rival why?"));
    bridged.poll();
    team.open_task(&team.rival, issue);
}
