//! Another runtime takes over at a limit.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::{Job, claude_says, prints, written};
use crate::harness::{Run, World, eventually, shell};

/// A job with a `codex`, whose part `script` plays.
fn with_codex(script: &str) -> Job {
    let job = Job::on(World::any());
    let write = r#"printf '#!/bin/sh\n%s\n' "$SCRIPT" >codex; chmod +x codex"#;
    shell(&job.agent.command([]), write).env("SCRIPT", script).run().exits(0);
    job
}

fn codex_answers() -> String {
    let said =
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Codex."}});
    format!(
        r#"echo "$*" >arguments; cat >briefing; {}"#,
        prints(&[said, json!({"type": "turn.completed"})])
    )
}

fn claude_fails(error: &str) -> String {
    prints(&[json!({"type": "result", "is_error": true, "result": error})])
}

fn runtimes(runs: &[Value]) -> Value {
    runs.iter().map(|run| run["runtime"].clone()).collect()
}

#[test]
fn it_goes_on_from_the_end_of_the_log_and_the_first_returns_after_its_reset() {
    let job = with_codex(&codex_answers());
    let limit = r#"printf '{"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": %s}}\n'"#;
    let script = format!(
        "if [ -e reset ]; then {}; else echo Half way.; echo $(($(date +%s) + 10)) >reset; {limit} $(cat reset); {}; fi",
        claude_says("Claude.", 0.0),
        claude_fails("Usage limit")
    );
    let runner = job.claude(&["--fallback", "codex --model m", "--", "--effort=low"], &script);
    assert!(
        runner.wait_for("done: task").contains("codex takes over, since claude has met a limit")
    );
    assert_eq!(
        (runtimes(&job.runs()), &job.task()["attempt"]),
        (json!(["claude", "codex"]), &json!(1))
    );
    assert!(written(&job.world, "briefing").contains("Half way."));
    let arguments = written(&job.world, "arguments");
    assert!(arguments.ends_with("--model m") && !arguments.contains("effort"), "{arguments}");

    let reset: u64 = written(&job.world, "reset").parse().unwrap();
    eventually("the reset", || (UNIX_EPOCH.elapsed().ok()?.as_secs() > reset).then_some(()));
    job.follow_up("Again.");
    eventually("the answers", || (job.said() == ["Codex.", "Claude."]).then_some(()));
}

#[test]
fn the_agent_is_parked_only_when_all_are_limited_also_across_runners() {
    let error = json!({"type": "turn.failed", "error": {"message": "You hit your spend cap."}});
    let job = with_codex(&prints(&[error]));
    let once =
        || job.claude(&["--once", "--fallback", "codex"], &claude_fails("Usage limit")).finish();
    once().prints("handed back");
    assert_eq!(job.task()["cause"]["code"].as_str().filter(|it| *it == "provider_limit"), None);
    once().prints("parked");
    let task = job.task();
    assert_eq!((&task["attempt"], &task["cause"]["code"]), (&json!(0), &json!("provider_limit")));
    assert_eq!(runtimes(&job.runs()), json!(["claude", "codex"]));
}

#[test]
fn an_answer_tells_of_a_login_that_was_passed_over() {
    let job = with_codex(&codex_answers());
    let team = format!("[project]\nfallback = ['claude', 'codex']\n[agents.{}]", job.agent.name);
    job.world.write("team.toml", team + "\nwritable = ['team.toml']");
    job.claude(&["--team", "team.toml"], &claude_fails("Invalid API key")).wait_for("done: task");
    assert_eq!(job.said(), ["Codex.\n\ncodex did this, since claude is not logged in."]);
}

#[test]
fn a_fallback_that_is_not_installed_is_refused_at_the_start() {
    let job = Job::on(World::any());
    let mut runner = job.agent.command(["run", "--fallback", "gemini", "--", "/bin/sh"]);
    runner.env("PATH", "/nowhere").run().exits(1).says("its `fallback` gemini").says("on the PATH");
}
