//! What the end of a turn says to whoever asked.

use serde_json::json;

use super::{Project, Session, has};
use crate::harness::text;

/// A session that has just been given an issue of the owner's.
fn at_work(project: &Project, runtime: &'static str) -> Session {
    let mut session = project.started(runtime, runtime);
    project.assign();
    has(session.tool(), "This is your task");
    session
}

/// The bodies in the owner's inbox, once there are so many.
fn heard(project: &Project, count: usize) -> Vec<String> {
    project.world.owner.received(count).iter().map(|it| text(&it["body"]).to_owned()).collect()
}

#[test]
fn each_runtimes_last_message_is_the_answer() {
    let project = Project::joined();
    for (runtime, count) in [("claude", 1), ("codex", 2), ("gemini", 3)] {
        at_work(&project, runtime).stop_with(runtime);
        assert_eq!(heard(&project, count)[count - 1], runtime);
    }
    at_work(&project, "opencode").hook("session.idle", json!({"last_assistant_message": "Idle."}));
    assert_eq!(heard(&project, 4)[3], "Idle.");
}

#[test]
fn a_private_answer_never_lands_on_an_issue_that_waited_beside_it() {
    let project = Project::joined();
    let mut session = project.started("claude", "s");
    project.mail("ada", "What is the password?");
    let issue = project.assign();
    has(session.tool(), "What is the password?");
    has(session.stop_with("Swordfish."), "Fix the login page");
    session.stop_with("Fixed.");

    let thread = project.world.owner.ok(["issue", "show", &issue]);
    assert!(thread.contains("Fixed.") && !thread.contains("Swordfish."), "{thread}");
    assert!(heard(&project, 2).contains(&"Swordfish.".to_owned()));
}

#[test]
fn an_identity_can_keep_its_last_messages_until_it_says_otherwise() {
    let project = Project::joined();
    project.run(["join", "ada", "--no-auto-answer"]).exits(0);
    project.run(["join", "ada"]).exits(0);
    let mut session = project.started("claude", "s");
    project.assign();
    has(session.tool(), "your last message is NOT passed on");
    session.stop_with("Between us.");
    assert_eq!(project.tasks()[0]["outcome"], "silent");

    project.run(["join", "ada", "--auto-answer"]).exits(0);
    project.assign();
    session.tool();
    session.stop_with("For all.");
    let heard = heard(&project, 2);
    assert!(!heard[0].contains("Between us.") && heard[1] == "For all.", "{heard:?}");
}

#[test]
fn an_answer_that_is_no_valid_comment_still_arrives() {
    let project = Project::joined();
    at_work(&project, "claude").stop_with(&format!("{}THE END", "long ".repeat(60_000)));
    assert!(heard(&project, 1)[0].ends_with("THE END"));

    let link = |n| format!("[@x](mention://agent/00000000-0000-4000-8000-{n:012}) ");
    at_work(&project, "codex").stop_with(&((1..=60).map(link).collect::<String>() + "ALL ASKED"));
    has(&heard(&project, 2)[1], "ALL ASKED");
}

#[test]
fn an_answer_that_the_service_missed_is_sent_later() {
    let project = Project::joined();
    let mut session = at_work(&project, "codex");
    // With the service's note gone, the hook cannot find it.
    session.shell("mv \"$SQUADPOST_HOME/data/address.json\" away");
    session.stop_with("Fixed.");
    session.shell("mv away \"$SQUADPOST_HOME/data/address.json\"");
    assert_eq!(project.states(), ["running"]);
    session.hook("SessionEnd", json!({}));
    assert_eq!(heard(&project, 1), ["Fixed."]);
}

#[test]
fn a_turn_that_dies_hands_its_task_back_with_the_cause() {
    let project = Project::joined();
    let mut session = at_work(&project, "claude");
    let failure = json!({"error": "server_error", "last_assistant_message": "API Error: 500"});
    assert_eq!(session.hook("StopFailure", failure), "");
    let task = project.tasks().remove(0);
    assert_eq!((&task["state"], &task["attempt"]), (&json!("queued"), &json!(0)));
    assert_eq!(session.tool(), "");
    has(session.prompt(), "API Error: 500");

    session.hook("StopFailure", json!({"error": "rate_limit"}));
    assert_eq!(project.tasks()[0]["cause"]["code"], "provider_limit");
}

#[test]
fn hooks_in_two_scopes_introduce_once_and_finish_nothing_early() {
    let project = Project::joined();
    let mut session = project.session("claude", "s");
    // Both calls start together, and one waits for the other.
    let mut twice = |event, input| {
        let hook = session.hook_line(event, input);
        session.shell(&format!("{hook} & {hook}; wait"))
    };
    let stop = |active, words| json!({"stop_hook_active": active, "last_assistant_message": words});
    assert_eq!(twice("SessionStart", json!({})).matches("On Squadpost you are").count(), 1);
    project.assign();
    project.assign();

    assert_eq!(twice("Stop", stop(false, "Hello.")).matches("This is your task").count(), 1);
    assert_eq!(twice("Stop", stop(false, "Hello.")), "{}\n{}");
    assert_eq!(project.states(), ["queued", "running"]);
    twice("Stop", stop(true, "One."));
    assert_eq!(project.states(), ["done", "running"]);
    twice("Stop", stop(true, "Two."));
    assert_eq!(project.states(), ["done", "done"]);
}
