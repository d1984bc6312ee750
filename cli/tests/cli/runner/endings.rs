//! However a run ends, nothing that it started goes on working.

use std::process::Command;

use rustix::process::Signal;

use super::{Job, written};
use crate::harness::{World, eventually, text};

/// Leaves a grandchild that is deaf to a polite request.
const STUBBORN: &str = "echo So far.; (trap '' TERM; exec sleep 600) & echo $! > pid; wait";

/// Its grandchild ends once there is a file `go`.
const PATIENT: &str = "(until [ -e go ]; do sleep 0.1; done) & echo $! > pid; wait; echo First.";

fn grandchild_ends(job: &Job) {
    // In a container, nobody may be there to reap an orphan.
    grandchild_comes_to(job, &[None, Some(b'Z')]);
}

fn grandchild_is_stopped(job: &Job) {
    grandchild_comes_to(job, &[Some(b'T')]);
}

fn grandchild_comes_to(job: &Job, states: &[Option<u8>]) {
    let pid = written(&job.world, "pid");
    eventually(&format!("the grandchild's state to be among {states:?}"), || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", &pid]).output().unwrap().stdout;
        states.contains(&state.trim_ascii().first().copied()).then_some(())
    });
}

#[test]
fn a_time_out_ends_the_whole_group_and_fails_the_attempt() {
    let job = Job::on(World::any());
    job.start(&["--once", "--timeout", "3"], STUBBORN).finish().exits(1);
    grandchild_ends(&job);
    assert!(text(&job.task()["error"]).contains("timed out after 3 s"));
    assert_eq!(job.runs()[0]["last_words"], "So far.");
}

#[test]
fn a_cancel_ends_the_whole_group() {
    let job = Job::on(World::any());
    let runner = job.start(&[], STUBBORN);
    written(&job.world, "pid");
    job.world.owner.ok(["task", "cancel", &job.task]);
    runner.wait_for("it was cancelled");
    assert_eq!(job.runs()[0]["last_words"], "So far.");
    grandchild_ends(&job);
}

#[test]
fn ctrl_c_hands_the_task_back_at_no_cost() {
    let job = Job::on(World::any());
    let runner = job.start(&[], STUBBORN);
    written(&job.world, "pid");
    runner.signal(Signal::INT);
    runner.finish().exits(0).prints("handed back");
    grandchild_ends(&job);
    assert_eq!((text(&job.task()["state"]), job.task()["attempt"].as_u64()), ("queued", Some(0)));
}

#[test]
fn a_terminal_that_closes_hands_the_task_back_too_unless_nohup_was_used() {
    let job = Job::on(World::any());
    let runner = job.start(&[], STUBBORN);
    written(&job.world, "pid");
    runner.signal(Signal::HUP);
    runner.signal(Signal::HUP);
    runner.finish().exits(0).prints("handed back");
    assert_eq!((text(&job.task()["state"]), job.task()["attempt"].as_u64()), ("queued", Some(0)));

    let script = "trap '' HUP; exec squadpost run --once --no-sandbox -- sh -c 'kill -HUP '$$'; sleep 1; echo Went on.'";
    job.agent.shell(script).exits(0);
    assert_eq!(job.said(), ["Went on."]);
}

#[test]
fn a_dead_runners_task_is_taken_up_without_waiting_for_its_lease_and_a_live_ones_is_not() {
    let job = Job::on(World::any());
    let runner = job.start(&["--lease-seconds", "3600"], STUBBORN);
    written(&job.world, "pid");
    job.start(&["--once", "--wait", "0"], "echo Stolen.").finish().says("Nothing to do");
    runner.signal(Signal::KILL);
    drop(runner);
    job.once("echo Taken up.").exits(0).prints("whose runner had died");
    assert_eq!((job.said(), job.task()["attempt"].as_u64()), (vec!["Taken up.".into()], Some(1)));
}

#[test]
fn a_killed_runner_takes_its_command_with_it() {
    let job = Job::on(World::any());
    let runner = job.start(&[], STUBBORN);
    written(&job.world, "pid");
    runner.signal(Signal::KILL);
    grandchild_ends(&job);
}

#[test]
fn what_a_command_leaves_running_ends_with_it() {
    let job = Job::on(World::any());
    job.once("sleep 600 & echo $! > pid; echo finished").exits(0);
    grandchild_ends(&job);
    assert_eq!(job.said(), ["finished"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_left_its_group_and_its_parent_ends_too() {
    let escape = "(env -i setsid sh -c 'echo $$ > pid; exec sleep 600' &); \
                  until [ -s pid ]; do sleep 0.1; done";
    let finished = Job::on(World::any());
    finished.once(escape).exits(0);
    grandchild_ends(&finished);

    let killed = Job::on(World::any());
    let runner = killed.start(&[], &format!("{escape}; sleep 600"));
    written(&killed.world, "pid");
    runner.signal(Signal::KILL);
    grandchild_ends(&killed);
}

#[test]
fn a_command_without_a_lease_is_stopped_until_the_service_is_back() {
    let mut job = Job::on(World::local());
    let runner = job.start(&["--once", "--lease-seconds", "3"], PATIENT);
    written(&job.world, "pid");
    job.world.kill_service();
    grandchild_is_stopped(&job);
    job.world.write("go", "");
    job.world.start_service();
    runner.finish().exits(0);
    assert_eq!((job.said(), job.task()["attempt"].as_u64()), (vec!["First.".into()], Some(1)));
}

#[test]
fn a_suspended_runner_goes_on_if_nobody_took_its_task() {
    let job = Job::on(World::any());
    let runner = job.start(&["--once", "--lease-seconds", "3"], PATIENT);
    written(&job.world, "pid");
    runner.signal(Signal::STOP);
    grandchild_is_stopped(&job);
    job.world.write("go", "");
    runner.signal(Signal::CONT);
    runner.finish().exits(0);
    assert_eq!((job.said(), job.task()["attempt"].as_u64()), (vec!["First.".into()], Some(1)));
}

#[test]
fn a_suspended_runners_command_never_runs_beside_its_successor() {
    let job = Job::on(World::any());
    let script = format!("trap 'echo > woke' TERM; {PATIENT}; echo > woke");
    let runner = job.start(&["--once", "--lease-seconds", "3"], &script);
    written(&job.world, "pid");
    runner.signal(Signal::STOP);
    job.once("ps -o stat= -p $(cat pid) | grep -q T && echo > go && echo Second.").exits(0);
    runner.signal(Signal::CONT);
    runner.finish().exits(1).prints("lost");
    grandchild_ends(&job);
    assert!(!job.world.folder().join("woke").exists());
    assert_eq!(job.said(), ["Second."]);
}

#[test]
fn heartbeats_extend_the_lease() {
    let job = Job::on(World::any());
    let _runner = job.start(&[], STUBBORN);
    written(&job.world, "pid");
    let first = job.task()["lease_expires_at"].take();
    let later = eventually("a heartbeat", || {
        Some(job.task()).filter(|task| task["lease_expires_at"] != first)
    });
    assert_eq!((text(&later["state"]), later["attempt"].as_u64()), ("running", Some(1)));
}

#[test]
fn a_restart_of_the_service_is_ridden_out_busy_or_idle() {
    let mut job = Job::on(World::local());
    let script = "echo > started; until [ -e go ]; do sleep 0.1; done; echo > ended; echo result";
    let runner = job.start(&["--lease-seconds", "600"], script);
    written(&job.world, "started");
    job.world.kill_service();
    job.world.write("go", "");
    written(&job.world, "ended");
    job.world.start_service();
    runner.wait_for(&format!("done: task 1:{}:c1", job.agent.name));
    assert_eq!((job.said(), job.task()["attempt"].as_u64()), (vec!["result".into()], Some(1)));

    job.world.kill_service();
    runner.wait_for("still trying");
    job.world.start_service();
    job.world.owner.issue(&job.agent.name);
    runner.wait_for(&format!("done: task 2:{}:c1", job.agent.name));
}

#[test]
fn a_runner_whose_token_is_revoked_gives_up() {
    let job = Job::on(World::any());
    let runner = job.start(&[], "true");
    runner.wait_for("done");
    let tokens = job.world.owner.items(["token", "list", &job.agent.name]);
    job.world.owner.ok(["token", "revoke", &job.agent.name, text(&tokens[0]["id"])]);
    runner.finish().exits(1).prints("gave up");
}

#[test]
fn ctrl_c_does_not_wait_for_a_service_that_is_down() {
    let mut job = Job::on(World::local());
    let runner = job.start(&["--lease-seconds", "3600"], STUBBORN);
    written(&job.world, "pid");
    job.world.kill_service();
    runner.signal(Signal::TERM);
    runner.finish().exits(0).prints("lost");
    grandchild_ends(&job);
}
