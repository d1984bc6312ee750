//! What the service makes of a keeper's reports, and of a rejection.

use serde_json::{Value, json};
use squadpost_tests::{Team, assert_says, text};

fn id(issue: &Value) -> &str {
    text(&issue["id"])
}

/// The leader answers with code at `commit`, which has passed.
fn finish(team: &Team, issue: &Value, commit: &str) {
    let code = json!({
        "branch": "squadpost/1-fix", "commit": commit, "base": "main", "start": "000",
        "files": 1, "insertions": 2, "deletions": 1,
    });
    let change = json!({
        "code": code, "check": {"commit": commit, "succeeded": true}, "is_author": true,
        "diff": {"text": "+key = hunter2-hunter2\n", "tests": ["tests/a.py"]},
    });
    let task = team.start(&team.lead, issue);
    team.lead.report_with(&task, "complete", json!({"result": "Done.", "change": change})).ok();
}

fn report(team: &Team, issue: &Value, commit: &str, fit: &Value) -> Value {
    team.owner
        .post("/landing", json!({"items": [{"issue": issue["id"], "commit": commit, "fit": fit}]}))
}

fn shown(team: &Team, issue: &Value) -> Value {
    team.owner.get(&format!("/issues/{}", id(issue)))
}

fn candidate(team: &Team, issue: &Value) -> Value {
    let all = team.owner.get("/landing?answers=true");
    let mut all = all["items"].as_array().unwrap().iter();
    all.find(|it| it["issue"]["id"] == issue["id"]).cloned().unwrap_or_default()
}

#[test]
fn an_issue_is_ready_only_with_the_code_that_was_stacked() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    finish(team, issue, "aaa");
    let listed = candidate(team, issue);
    assert_eq!(json!([listed["is_due"], listed["answer"]]), json!([true, "Done."]));
    report(team, issue, "older", &json!("stacked"));
    assert_eq!(shown(team, issue)["landing"], Value::Null);
    report(team, issue, "aaa", &json!("stacked"));
    assert_eq!(shown(team, issue)["landing"], "ready");

    owner.say(issue, &lead.mention);
    finish(team, issue, "bbb");
    assert_eq!(shown(team, issue)["landing"], Value::Null);
    assert_eq!(report(team, issue, "aaa", &json!("merging"))["merging"], json!([]));
}

#[test]
fn a_merge_that_has_begun_cannot_be_rejected_and_closes_the_issue() {
    let team @ Team { owner, issue, .. } = &Team::new();
    finish(team, issue, "aaa");
    assert_eq!(report(team, issue, "aaa", &json!("merging"))["merging"], json!([issue["id"]]));
    let reject = || owner.call("POST", &format!("/issues/{}/reject", id(issue)), json!({}));
    assert!(reject().refused(409, "not_rejectable").contains("being merged"));
    for _ in 0..2 {
        report(team, issue, "aaa", &json!("merged"));
    }
    let merged = shown(team, issue);
    assert_eq!([&merged["landing"], &merged["status"]], ["merged", "closed"]);
    assert_eq!(candidate(team, issue), Value::Null);
    reject().refused(409, "not_rejectable");
}

#[test]
fn a_rejection_takes_what_depends_on_the_issue_and_only_what_was_seen() {
    let team @ Team { owner, outsider, issue, .. } = &Team::new();
    finish(team, issue, "aaa");
    let reject = |body| owner.call("POST", &format!("/issues/{}/reject", id(issue)), body);
    let seen = reject(json!({"dry_run": true})).ok()["items"][0]["number"].clone();
    let next = owner.post(
        "/issues",
        json!({"title": "Test it", "assignee": outsider.id, "after": [issue["id"]]}),
    );
    reject(json!({"only": [seen]})).refused(409, "changed");
    reject(json!({"commit": "older"})).refused(409, "changed");
    assert_eq!(shown(team, issue)["status"], "open");

    assert_eq!(reject(json!({"commit": "aaa"})).ok()["items"][1]["id"], next["id"]);
    assert_eq!([issue, &next].map(|it| shown(team, it)["landing"].clone()), ["rejected"; 2]);
    assert_eq!(report(team, issue, "aaa", &json!("merging"))["merging"], json!([]));

    let later = owner.post(
        "/issues",
        json!({"title": "Go on", "assignee": outsider.id, "after": [issue["id"]]}),
    );
    assert_eq!(team.start(outsider, &later)["lineage"]["after"][0]["code"], Value::Null);
}

#[test]
fn a_misfit_goes_back_to_its_author_with_a_receipt_and_the_merge_to_start_from() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    finish(team, issue, "aaa");
    let fit = json!({"fails": "guard.sh is broken, @worker"});
    assert_eq!(report(team, issue, "aaa", &fit)["turn"], issue["id"]);
    let mending = json!({"commit": "bbb", "start": "ccc"});
    let item = json!({"issue": issue["id"], "commit": "aaa", "fit": fit, "mending": mending});
    for _ in 0..2 {
        owner.post("/landing", json!({"items": [item]}));
    }
    let task = team.start(lead, issue);
    assert_eq!(
        [&task["lineage"]["mending"], &task["lineage"]["is_sent_back"]],
        [&mending, &json!(true)]
    );
    assert_says(&task["briefing"], &["cannot land", "guard.sh is broken"]);
    let thread = owner.thread(issue);
    assert_eq!((thread.len(), thread[2]["receipts"].as_array().unwrap().len()), (3, 1));

    lead.finish(&task, "It fits now.");
    assert_eq!(candidate(team, issue)["answer"], "Done.");
}

#[test]
fn the_diff_belongs_to_its_commit_and_a_secret_can_be_taken_out_of_it() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    finish(team, issue, "aaa");
    let diff = || owner.get(&format!("/issues/{}/diff", id(issue)))["diff"].clone();
    assert_says(&diff()["text"], &["+key = hunter2"]);
    owner.post(&format!("/threads/{}/redact", id(issue)), json!({"text": "hunter2-hunter2"}));
    assert!(!diff().to_string().contains("hunter2"));

    owner.say(issue, &lead.mention);
    let mut code = shown(team, issue)["code"].clone();
    code["commit"] = "bbb".into();
    lead.report_with(&team.start(lead, issue), "complete", json!({"change": {"code": code}})).ok();
    assert_eq!(diff(), Value::Null);
}

#[test]
fn only_humans_stack_merge_and_reject() {
    let Team { lead, issue, .. } = &Team::new();
    lead.call("POST", "/landing", json!({"items": []})).refused(403, "forbidden");
    lead.call("POST", &format!("/issues/{}/reject", id(issue)), json!({}))
        .refused(403, "forbidden");
}

#[test]
fn a_mended_issue_keeps_the_turn_until_it_is_stacked() {
    let team @ Team { owner, lead, issue, .. } = &Team::local();
    let other = &owner.post("/issues", json!({"title": "Other", "assignee": lead.id}));
    finish(team, issue, "aaa");
    finish(team, other, "ooo");
    let (fit, mending) = (json!({"conflicts": ["a"]}), json!({"commit": "bbb", "start": "ccc"}));
    let item = json!({"issue": issue["id"], "commit": "aaa", "fit": fit, "mending": mending});
    owner.post("/landing", json!({"items": [item]}));
    finish(team, issue, "ddd");

    // From a keeper that looked before the first was mended.
    assert_eq!(report(team, other, "ooo", &fit)["turn"], Value::Null);
    let items = json!([
        {"issue": issue["id"], "commit": "ddd", "fit": "stacked"},
        {"issue": other["id"], "commit": "ooo", "fit": fit},
    ]);
    assert_eq!(owner.post("/landing", json!({"items": items}))["turn"], other["id"]);
}
