//! How a session gets its tasks, and what becomes of them if it goes away.

use serde_json::{Value, json};

use super::{Project, has};
use crate::harness::text;

/// A comment of the owner's, once it has been delivered.
fn say(project: &Project, issue: &str, body: &str) {
    project.await_delivery(&project.world.owner.json(["comment", issue, body]));
}

#[test]
fn a_leader_gets_the_services_briefing_under_a_lease_and_sees_its_roster() {
    let project = Project::joined();
    project.world.create("agent", "stranger");
    project.world.owner.ok(["squad", "update", "web", "--instructions", "Never touch migrations."]);
    let mut session = project.started("claude", "s");
    let issue = project.world.owner.issue("web");
    project.await_delivery(&json!({"thread_id": issue, "seq": 1}));

    let briefing = session.tool();
    has(&briefing, "Fix the login page");
    has(&briefing, "Never touch migrations.");
    assert_eq!(project.states(), ["running"]);
    assert!(!session.squadpost("agent list").contains("stranger"));
    assert_eq!((session.tool(), session.stop()), Default::default());
    assert_eq!(project.states(), ["done"]);
    has(session.squadpost("agent list"), "stranger");
}

#[test]
fn a_paused_agent_is_shown_nothing_and_the_work_comes_back_by_itself() {
    let project = Project::joined();
    let mut session = project.started("claude", "s");
    project.mail("ada", "drop the table");
    project.world.owner.ok(["pause", "ada"]);
    assert_eq!((session.prompt(), session.tool(), session.stop()), Default::default());
    has(session.squadpost("inbox"), "No new messages");

    project.world.owner.ok(["resume", "ada"]);
    has(session.wait(), "status 2");
    assert_eq!(project.states(), ["running"]);
    has(session.prompt(), "drop the table");
}

#[test]
fn a_second_comment_follows_the_first_ones_task_with_only_what_is_new() {
    let project = Project::joined();
    let mut session = project.started("claude", "s");
    let issue = project.assign();
    has(session.tool(), "## How to work");
    say(&project, &issue, "@ada in blue");
    let notice = session.tool();
    assert!(notice.contains("more work") && !notice.contains("in blue"), "{notice}");

    let briefing = session.stop();
    assert!(briefing.contains("in blue") && !briefing.contains("## How to work"), "{briefing}");
    assert_eq!(project.states(), ["done", "running"]);
    session.stop();

    session.start("compact");
    say(&project, &issue, "@ada in red");
    has(session.tool(), "## How to work");
}

#[test]
fn a_task_that_runs_elsewhere_is_neither_shown_nor_completed() {
    let project = Project::joined();
    let mut session = project.started("claude", "s");
    let issue = project.assign();
    let first = project.run(["task", "claim", "--json"]).json();
    say(&project, &issue, "@ada in blue");
    assert_eq!((session.tool(), session.stop()), Default::default());
    assert_eq!(project.states(), ["queued", "running"]);

    let (task, lease) = (text(&first["id"]), text(&first["lease"]));
    project.run(["task", "complete", task, "--lease", lease]).exits(0);
    has(session.prompt(), "in blue");
}

#[test]
fn a_long_briefing_comes_in_parts_and_no_turn_answers_before_the_last() {
    let project = Project::joined();
    let mut session = project.started("claude", "s");
    project.mail("ada", &format!("{}THE LAST LINE", "Ж line\n".repeat(3_300)));

    let first = session.tool();
    has(&first, "run `squadpost inbox` for the rest");
    let mut read = first + &session.squadpost("inbox") + &session.stop_with("Too early.");
    assert_eq!(project.states(), ["running"]);
    read += &(session.tool() + &session.tool());
    assert_eq!((read.matches('Ж').count(), read.matches("THE LAST LINE").count()), (3_300, 1));
    session.stop_with("All read.");
    assert_eq!(project.world.owner.received(1)[0]["body"], "All read.");
}

#[test]
fn a_session_that_ends_or_dies_mid_turn_leaves_its_task_to_the_next() {
    let project = Project::joined();
    let mut ending = project.started("claude", "ending");
    project.mail("ada", "paint the shed");
    ending.tool();
    ending.hook("SessionEnd", json!({}));
    assert_eq!(project.states(), ["queued"]);

    let mut dying = project.started("claude", "dying");
    has(dying.prompt(), "paint the shed");
    drop(dying);
    has(project.started("claude", "next").prompt(), "paint the shed");
    assert_eq!(project.tasks()[0]["attempt"], 1);
}

#[test]
fn a_task_claimed_through_mcp_or_read_by_command_is_the_sessions_own() {
    let project = Project::joined();
    let mut session = project.started("claude", "s");
    project.assign();
    let requests = super::mcp::requests("task", &json!({"action": "claim"}));
    let quoted = requests.map(|request| format!("'{request}'")).join(" ");
    has(session.shell(&format!("printf '%s\\n' {quoted} | \"$SQUADPOST\" mcp")), "lease");
    project.mail("ada", "paint the shed");
    let read: Value = serde_json::from_str(&session.squadpost("inbox --json")).unwrap();
    has(text(&read["task"]["briefing"]), "paint the shed");
    assert_eq!(read["messages"], json!([]));
    assert_eq!(session.stop(), "");
    assert_eq!(project.states(), ["done", "done"]);
}

#[test]
fn a_resumed_session_completes_what_it_was_given_before_its_crash() {
    let project = Project::joined();
    let mut crashing = project.started("claude", "s");
    project.assign();
    crashing.tool();
    drop(crashing);
    let mut resumed = project.session("claude", "s");
    resumed.start("resume");
    resumed.stop();
    assert_eq!(project.states(), ["done"]);
}

#[test]
fn past_a_budget_a_session_gets_no_work_and_is_told_why_once() {
    let project = Project::joined();
    let mut session = project.started("claude", "s");
    project.world.owner.ok(["budget", "set", "--workspace", "--runs", "0"]);
    project.mail("ada", "drop the table");
    let told = session.prompt();
    has(&told, "a budget holds it");
    assert!(!told.contains("drop the table"));
    assert_eq!(session.prompt(), "");
    has(session.squadpost("inbox"), "a budget holds it");

    project.world.owner.ok(["budget", "remove", "--workspace"]);
    has(session.prompt(), "drop the table");
    session.stop_with(&format!("I used {}.", project.world.agent("bo").token));
    assert_eq!(project.world.owner.received(2).last().unwrap()["body"], "I used [masked].");
}
