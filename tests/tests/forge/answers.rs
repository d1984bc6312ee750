//! What is written back.

use serde_json::{Value, json};
use squadpost_tests::{assert_says, text};

use crate::Bridged;
use crate::github::Fault;

const BRANCH: &str = "squadpost/1/lead";

impl Bridged {
    /// The leader answers, with `commit` pushed.
    pub(crate) fn answer_with_code(&self, issue: &Value, commit: &str) {
        let code = json!({"branch": BRANCH, "commit": commit, "remote": "origin"});
        let (lead, report) = (&self.team.lead, json!({"result": "Mended.", "code": code}));
        lead.report_with(&self.team.start(lead, issue), "complete", report).ok();
    }
}

#[test]
fn the_status_is_edited_in_place_and_only_the_answer_is_new() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_an_order();
    assert_says(&github.written(1)[0], &["Squadpost issue 2", "To lead: delivered", "0 runs"]);
    team.run(&team.lead, issue, "@worker please mend it");
    let report =
        json!({"result": "Done.", "usage": {"usd": 0.5, "input_tokens": 70, "output_tokens": 7}});
    team.worker.report_with(&team.start(&team.worker, issue), "complete", report).ok();
    bridged.poll();
    assert_eq!(github.written(1).len(), 1);

    team.run(&team.lead, issue, "Mended, as @eve said in #3.\n/close\n/squadpost web again");
    (0..3).for_each(|_| bridged.poll());
    let [status, answer] = &github.written(1)[..] else { panic!("{:?}", github.written(1)) };
    assert_says(status, &["finished", "3 runs, 77 tokens, at least $0.50"]);
    assert_eq!(
        text(answer).replace('\u{2060}', "|"),
        "**lead** answers:\n\n> Mended, as @|eve said in #|3.\n> /close\n> /squadpost web again"
    );
    assert_eq!(team.progress(issue), "finished");
    assert!(github.pulls().is_empty());
}

#[test]
fn a_deleted_status_is_written_again() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_an_order();
    github.delete_comments(1);
    team.run(&team.lead, issue, "Mended.");
    bridged.poll();
    assert_says(&github.written(1)[1], &["finished"]);
}

#[test]
fn a_question_from_a_sub_issue_is_asked_and_answered_there() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_an_order();
    let leading = team.start(&team.lead, issue);
    let part =
        team.lead.with_token(text(&leading["token"])).split(issue, "A part", &team.worker, false);
    team.lead.finish(&leading, "Split.");
    let working = team.start(&team.worker, &part);
    let question =
        json!({"body": "Which database?", "ask": true, "options": ["Postgres", "SQLite"]});
    team.worker.with_token(text(&working["token"])).comment(&part, question).ok();
    team.worker.report(&working, "complete", None).ok();
    (0..2).for_each(|_| bridged.poll());
    let [status, asked] = &github.written(1)[..] else { panic!("{:?}", github.written(1)) };
    assert_says(status, &["waiting for a human"]);
    assert_says(asked, &["**worker** asks", "Which database?", "- SQLite", "`/squadpost`"]);

    github.say(1, "bob", "/squadpost The small one, please");
    bridged.poll();
    assert_says(&team.start(&team.worker, &part)["briefing"], &["The small one, please"]);
}

#[test]
fn a_failure_is_a_comment() {
    let (bridged @ Bridged { team, github }, issue) = &Bridged::with_an_order();
    for _ in 0..3 {
        team.lead.report(&team.start(&team.lead, issue), "fail", Some("the disk is full")).ok();
        bridged.wait(600);
    }
    bridged.poll();
    let [status, failure] = &github.written(1)[..] else { panic!("{:?}", github.written(1)) };
    assert_says(status, &["failed"]);
    assert_says(failure, &["the disk is full"]);
}

#[test]
fn a_pause_holds_an_order_and_the_status_says_so() {
    let bridged @ Bridged { team, github } = &Bridged::new();
    team.owner.patch("/agents/worker", json!({"paused": true}));
    github.say(1, "ann", "/squadpost worker");
    bridged.poll();
    assert!(team.sleeps(&team.worker));
    assert_says(&github.written(1)[0], &["To worker: held", "paused"]);
}

#[test]
fn a_budget_holds_an_orders_chain_and_both_sides_are_told() {
    let bridged @ Bridged { team, github } = &Bridged::new();
    team.set(json!({"chain_budget": {"runs": 1}}));
    bridged.connect(&[("ann", "owner")]);
    github.say(1, "ann", "/squadpost web");
    bridged.poll();
    team.run(&team.lead, &bridged.linked()[0], "@worker please mend it");
    assert!(team.sleeps(&team.worker));
    bridged.poll();
    assert_says(github.written(1).last().unwrap(), &["budget"]);
    assert_eq!(team.owner.attention()[0]["kind"], "budget");
}

#[test]
fn a_pushed_branch_has_one_open_draft_and_orders_go_on_there() {
    let (bridged @ Bridged { github, .. }, issue) = &Bridged::with_an_order();
    bridged.answer_with_code(issue, "a1");
    bridged.poll();
    let [pull] = &github.pulls()[..] else { panic!("not one pull request") };
    assert_eq!(
        [&pull["head"]["ref"], &pull["base"]["ref"], &pull["title"]],
        [BRANCH, "main", "The form is broken"]
    );
    assert_eq!(pull["draft"], true);
    assert_says(&github.written(1)[1], &["Mended.", "pull request #2"]);

    github.say(2, "bob", "/squadpost web add a test");
    bridged.poll();
    bridged.answer_with_code(issue, "b2");
    bridged.poll();
    assert_says(&github.written(2)[0], &["Mended.", "pull request #2"]);
    assert_eq!((github.pulls().len(), bridged.linked().len()), (1, 1));

    github.close(2);
    for (commit, pull) in [("b2", "#2"), ("c3", "#3")] {
        github.say(1, "ann", "/squadpost web");
        bridged.poll();
        bridged.answer_with_code(issue, commit);
        bridged.poll();
        assert_says(github.written(1).last().unwrap(), &[pull]);
    }
}

#[test]
fn a_refused_pull_request_does_not_hold_the_answer_back() {
    let (bridged @ Bridged { github, .. }, issue) = &Bridged::with_an_order();
    github.fail(Fault {
        on: "POST /pulls",
        status: 422,
        message: "No such branch",
        ..Fault::default()
    });
    bridged.answer_with_code(issue, "a1");
    bridged.poll();
    assert_says(&github.written(1)[1], &["Mended.", "refused a pull request", "No such branch"]);
}
