//! What is not the task's fault costs it no attempt.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Job, prints, written};
use crate::harness::{Run, World, text};

/// Returns the time until which it is.
#[track_caller]
fn check_is_parked(job: &Job) -> Value {
    let mut task = job.task();
    assert_eq!((&task["attempt"], text(&task["cause"]["code"])), (&json!(0), "provider_limit"));
    job.agent.run(["run", "--once", "--wait", "0", "--", "false"]).exits(0).says("Nothing to do");
    task["cause"]["until"].take()
}

fn refused_with(status: u16) -> String {
    prints(&[
        json!({"type": "result", "is_error": true, "api_error_status": status, "result": "No."}),
    ])
}

#[test]
fn a_providers_limit_parks_the_agent_until_its_reset() {
    let job = Job::on(World::any());
    let reset = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 7200;
    let info = json!({"status": "rejected", "resetsAt": reset});
    let event = prints(&[json!({"type": "rate_limit_event", "rate_limit_info": info})]);
    let script = format!("{event}; {}; exit 1", refused_with(429));
    job.claude(&["--once"], &script).finish().exits(1).prints("parked");
    let until = squadpost_domain::Timestamp::from_millis(reset * 1000);
    assert_eq!(check_is_parked(&job), json!(until));
}

#[test]
fn an_expired_login_parks_the_agent_and_needs_a_human() {
    let job = Job::on(World::local());
    job.claude(&["--once"], &refused_with(401)).finish().exits(1).prints("a new login");
    check_is_parked(&job);
    assert_eq!(job.world.owner.get("/attention")["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_runtime_that_waits_in_silence_is_parked() {
    let job = Job::on(World::any());
    let runner = job.claude(&["--once", "--idle-timeout", "1"], "sleep 600");
    runner.finish().exits(1).prints("printed nothing for 1 s");
    check_is_parked(&job);
}

#[test]
fn a_plain_command_reports_its_usage_and_its_limit_in_a_file() {
    let job = Job::on(World::any());
    let used = json!({"usage": {"output_tokens": 30, "usd": 0.25}});
    let lines = prints(&[used.clone(), used, json!({"limit": "provider", "retry_after": 600})]);
    job.once(&format!(r#"{lines} >> "$SQUADPOST_REPORT"; echo Half done."#)).exits(1);
    check_is_parked(&job);
    let run = &job.runs()[0];
    assert_eq!((&run["usage"]["output_tokens"], &run["usage"]["usd"]), (&json!(60), &json!(0.5)));
    assert_eq!(run["last_words"], "Half done.");
}

#[test]
fn a_runner_comes_back_when_the_limit_is_over() {
    let job = Job::on(World::any());
    let limit = prints(&[json!({"retry_after": 2})]);
    let script = format!(r#"[ -e met ] && echo Done. || {limit} > "$SQUADPOST_REPORT"; : > met"#);
    job.start(&[], &script).wait_for("done: task");
    assert_eq!((job.runs().len(), &job.task()["attempt"]), (2, &json!(1)));
}

#[test]
fn a_program_that_has_gone_hands_the_task_back_and_the_runner_rests() {
    let job = Job::on(World::any());
    let runner = job.claude(&[], "true");
    runner.wait_for("done: task");
    fs::remove_file(job.world.folder().join("claude")).unwrap();
    let second = job.follow_up("Once more.");
    let log = runner.wait_for("resting: for 10 s");
    assert!(log.contains("cannot run") && log.contains("resting: for 5 s"), "{log}");
    assert_eq!(job.agent.get(&format!("/tasks/{second}"))["attempt"], 0);
}

#[test]
fn the_limit_on_open_files_is_raised() {
    let job = Job::on(World::any());
    let runner = job.agent.command(["run", "--once", "--", "sh", "-c", "ulimit -n > files"]);
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().envs(runner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(job.world.folder()).args(["-c", r#"ulimit -S -n 64; exec "$@""#, "sh"]);
    shell.arg(runner.get_program()).args(runner.get_args()).run().exits(0);
    assert!(written(&job.world, "files").parse::<u64>().unwrap() > 64);
}

#[test]
fn a_bad_login_shows_once_and_is_tried_again_when_the_team_starts_anew() {
    let job = Job::on(World::local());
    job.claude(&["--once"], &refused_with(401)).finish().exits(1);
    let status = job.world.owner.ok(["status"]);
    assert_eq!(status.matches("not logged in").count(), 1, "{status}");

    job.world.write("team.toml", format!("[agents.{}]\ncommand = 'echo In.'", job.agent.name));
    let runner = job.world.owner.command(["run", "--team", "team.toml"]).background();
    assert!(runner.wait_for("done: task").contains("trying its login again"));
    assert_eq!(job.world.owner.get("/attention")["items"], json!([]));
}
