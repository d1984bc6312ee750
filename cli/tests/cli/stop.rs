//! Undoing a mistake: discarding what is held, reopening, and redacting.

use std::fs;
use std::path::PathBuf;

use crate::harness::{Run, User, World, eventually, text};

#[test]
fn resume_says_what_it_will_deliver_and_can_discard_one_authors_wakes() {
    let world = World::any();
    let (owner, worker, runaway) = (&world.owner, world.agent("worker"), world.agent("runaway"));
    let issue = owner.json(["issue", "create", "Deploy"])["number"].to_string();
    owner.ok(["pause", &worker.name]);
    for (author, words) in [(&runaway, "drop it"), (owner, "keep it"), (&runaway, "drop all")] {
        author.run(["comment", &issue, &format!("@{} {words}", worker.name)]).exits(3);
    }
    eventually("the holds", || (owner.items(["holds", &worker.name]).len() == 3).then_some(()));
    assert_eq!(owner.items(["holds", &worker.name, "--author", &runaway.name]).len(), 2);

    let all = format!("3 held wakes (2 from {}, 1 from {})", runaway.name, owner.name);
    owner.run(["resume", &worker.name, "--dry-run"]).exits(0).prints(&all);
    worker.run(["resume", &worker.name, "--discard"]).exits(1).says("forbidden");
    owner.run(["resume", &worker.name, "--discard", "--author", "nobody-at-all"]).exits(1);
    let resumed = owner.run(["resume", &worker.name, "--discard", "--author", &runaway.name]);
    resumed.exits(0).prints("To discard: 2 held wakes").prints("holds them: 1 held wake (");
    let [message] = &worker.received(1)[..] else { panic!("more than one was delivered") };
    assert!(text(&message["body"]).ends_with("keep it"));
}

#[test]
fn a_release_frees_only_what_was_read_and_says_if_somebody_was_quicker() {
    let world = World::local();
    let (owner, [ada, bo]) = (&world.owner, ["ada", "bo"].map(|name| world.create("agent", name)));
    owner.ok(["settings", "set", "loop_pair_turns", "2"]);
    owner.ok(["issue", "create", "Ping"]);
    for _ in 0..4 {
        ada.run(["comment", "1", "@bo ping"]);
        bo.run(["comment", "1", "@ada pong"]);
    }
    let held = eventually("two holds", || Some(owner.items(["holds"])).filter(|it| it.len() > 1));
    let first = held[0]["seq"].to_string();
    owner
        .run(["release", "1", "--through", &first, "--discard"])
        .exits(0)
        .prints("Discarded 1 wake.");
    owner.run(["release", "1", "--through", &first]).exits(1).says("somebody was quicker");
    owner.run(["release", "1"]).exits(0).prints("Released");
}

#[test]
fn reopening_names_a_command_that_restarts_the_work() {
    let world = World::any();
    let agent = world.agent("worker");
    let issue = world.owner.issue(&agent.name);
    agent.received(1);
    world.owner.ok(["issue", "close", &issue]);
    let reopened = world.owner.ok(["issue", "reopen", &issue]);
    world.owner.shell(reopened.split_once("To restart it: ").unwrap().1).exits(0);
    agent.run(["task", "claim", "--wait", "100"]).prints("Please go on.");
}

#[test]
fn every_command_that_posts_warns_of_a_token() {
    let world = World::any();
    let (owner, agent) = (&world.owner, world.agent("worker"));
    let (issue, slip) = (&owner.issue(&agent.name), &format!("Use {}.", agent.token));
    for words in [
        &["comment", issue, slip][..],
        &["ask", issue, "Which?", "--option", slip],
        &["send", &agent.name, slip],
        &["issue", "create", "Log in", "--body", slip],
        &["issue", "create", slip],
        &["issue", "rename", issue, slip],
        &["task", "complete", &format!("{issue}:{}", agent.name), "--lease", "0", slip],
    ] {
        owner.run(words.iter().copied()).says("holds a Squadpost token");
    }
    assert_eq!(owner.run(["comment", issue, "Use sqp_solver."]).exits(0).stderr, "");
}

#[test]
fn a_redacted_comment_shows_only_its_mark() {
    let world = World::any();
    let (owner, agent) = (&world.owner, world.agent("worker"));
    let issue = owner.issue(&agent.name);
    let slip = format!("c{}", owner.json(["comment", &issue, "The key is hunter-two."])["seq"]);
    agent.received(2);
    agent.run(["redact", &issue, &slip]).exits(1).says("Only its author and admins");
    owner.run(["redact", &issue, "c99"]).exits(1).says("no comment c99");
    owner.run(["redact", &issue, &slip]).exits(0).prints(&format!("Redacted {slip}."));
    let thread = agent.run(["thread", &issue]).prints(&format!(", redacted by {}", owner.name));
    assert!(!thread.stdout.contains("hunter"));
    eventually("the inbox", || {
        agent.ok(["inbox", "--history"]).contains("Redacted by").then_some(())
    });
}

#[test]
fn a_redacted_text_is_in_none_of_the_services_files() {
    let world = World::local();
    let (owner, agent) = (&world.owner, world.agent("worker"));
    let filler = "Some words. ".repeat(2_000);
    owner.ok(["issue", "create", "Try hunter-two", "--assignee", &agent.name]);
    for length in (0..filler.len()).step_by(1_500) {
        owner.ok(["comment", "1", &format!("{} hunter-two", &filler[..length])]);
    }
    for _ in 0..3 {
        agent
            .run(["run", "--once", "--", "sh", "-c", "echo '401 for hunter-two'; exit 1"])
            .exits(1);
    }
    let holders = || {
        let files = fs::read_dir(world.folder().join("squadpost/data")).unwrap();
        let holds = |path: &PathBuf| {
            fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("hunter-two"))
        };
        Vec::from_iter(files.map(|file| file.unwrap().path()).filter(holds))
    };
    assert!(!holders().is_empty());

    let redact =
        |user: &User| user.command(["redact", "1", "--text", "-"]).run_with(b"hunter-two\n");
    redact(&agent).exits(1).says("human");
    owner.run(["redact", "1", "--text", "hunter-two"]).exits(2);
    redact(owner).exits(0).prints("Removed it from");
    assert_eq!(holders(), [] as [PathBuf; 0]);
    redact(owner).exits(0).prints("Nothing there holds");
    owner.run(["task", "log", &format!("1:{}", agent.name)]).prints("401 for [redacted]");
}
