//! Runs that a direct message starts.

use rustix::process::Signal;

use super::written;
use crate::harness::{Ran, Run, User, World, text, unique};

fn once(agent: &User, script: &str) -> Ran {
    agent.run(["run", "--once", "--wait", "100", "--", "sh", "-c", script])
}

fn is_idle(agent: &User) {
    agent.run(["run", "--once", "--wait", "0", "--", "false"]).exits(0).says("Nothing to do");
}

#[test]
fn a_direct_message_is_answered_once() {
    let world = World::any();
    let (human, agent) = (world.human("human"), world.agent("worker"));
    human.ok(["send", &agent.name, "What is 6 times 7?"]);
    once(&agent, "grep -q '6 times 7' && echo 42").exits(0);
    assert_eq!(human.received(1)[0]["body"], "42");
    is_idle(&agent);
}

#[test]
fn a_message_is_run_under_a_task_with_the_conversation_so_far() {
    let world = World::any();
    let (human, agent) = (world.human("human"), world.agent("worker"));
    human.ok(["send", &agent.name, "What is 6 times 7?"]);
    once(&agent, "echo 42").exits(0);
    let thread = human.json(["send", &agent.name, "And one more?"])["thread_id"].take();
    let script = r#"grep -q '6 times 7' && [ "$SQUADPOST_TASK_ID" ] &&
        echo "$SQUADPOST_THREAD_ID ${SQUADPOST_ISSUE_ID-no issue}""#;
    once(&agent, script).exits(0);
    assert_eq!(human.received(2)[1]["body"], format!("{} no issue", text(&thread)));
}

#[test]
fn a_first_reading_skips_what_is_waiting_unless_the_backlog_is_asked_for() {
    let world = World::any();
    let [skips, answers] = ["skips", "answers"].map(|stem| world.create("agent", &unique(stem)));
    for agent in [&skips, &answers] {
        world.owner.ok(["send", &agent.name, "Old news"]);
        agent.received(1);
    }
    is_idle(&skips);
    answers
        .run(["run", "--once", "--backlog", "--", "grep", "-q", "Old news"])
        .prints("done: task");
}

#[test]
fn two_runners_do_not_ping_pong() {
    let world = World::any();
    let (lead, worker) = (world.agent("lead"), world.agent("worker"));
    world.squad(&lead, &[&worker]);
    let question = lead.json(["send", &worker.name, "Ready?"]);
    once(&worker, "echo Ready.").exits(0);
    once(&lead, "grep -q Ready. && echo Thanks!").exits(0);
    // Its words are kept, and wake nobody.
    assert_eq!(lead.items(["thread", text(&question["thread_id"])])[2]["body"], "Thanks!");
    worker.run(["run", "--once", "--wait", "2", "--", "false"]).exits(0).says("Nothing to do");
}

#[test]
fn a_channel_starts_no_run_but_is_passed_on_with_the_next_also_by_another_runner() {
    let world = World::any();
    let (lead, worker) = (world.agent("lead"), world.agent("worker"));
    let squad = world.squad(&lead, &[&worker]);
    lead.ok(["send", "--channel", &squad, "The freeze starts at noon."]);
    worker.received(1);
    is_idle(&worker);
    lead.ok(["send", "--channel", &squad, "It ends at two."]);
    worker.received(2);
    world.owner.ok(["send", &worker.name, "Anything new?"]);
    once(&worker, "cat > briefing").exits(0);
    let briefing = written(&world, "briefing");
    for part in ["Anything new?", "starts at noon", "ends at two"] {
        assert!(briefing.contains(part), "{briefing}");
    }
}

#[test]
fn the_sender_hears_when_every_attempt_has_failed() {
    let world = World::any();
    let (human, agent) = (world.human("human"), world.agent("worker"));
    human.ok(["send", &agent.name, "Hello"]);
    for _ in 0..3 {
        once(&agent, "echo broke on $SQUADPOST_ATTEMPT >&2; exit 1").exits(1);
    }
    assert!(text(&human.received(1)[0]["body"]).contains("broke on 3"));
    is_idle(&agent);
}

#[test]
fn a_message_waits_through_a_pause_a_second_runner_and_ctrl_c() {
    let world = World::any();
    let agent = world.agent("worker");
    world.owner.ok(["send", &agent.name, "Still here"]);
    agent.received(1);
    agent.run(["run", "--once", "--wait", "0", "--no-messages", "--", "false"]).exits(0);
    world.owner.ok(["pause", &agent.name]);
    is_idle(&agent);
    world.owner.ok(["resume", &agent.name]);

    let runner = agent.command(["run", "--", "sh", "-c", "echo > started; sleep 600"]).background();
    written(&world, "started");
    is_idle(&agent);
    runner.signal(Signal::INT);
    runner.finish().exits(0);
    once(&agent, "grep -q 'Still here'").exits(0).prints("attempt 1");
}

#[test]
fn a_message_that_comes_during_the_first_task_is_not_taken_for_backlog() {
    let world = World::any();
    let (human, agent) = (world.human("human"), world.create("agent", &unique("new")));
    world.owner.issue(&agent.name);
    agent.received(1);
    let script = "echo > started; until [ -e go ]; do sleep 0.1; done; echo done";
    let _runner = agent.command(["run", "--", "sh", "-c", script]).background();
    written(&world, "started");
    human.ok(["send", &agent.name, "Hello"]);
    agent.received(2);
    world.write("go", "");
    assert_eq!(human.received(1)[0]["via"], "direct");
}
