//! Presets, with scripts that play the runtimes. `cargo xtask runtimes` has the real ones.

use std::fs;

use serde_json::json;

use super::{Job, claude_says, prints, written};
use crate::harness::{Run, World, eventually, text};

/// Notes each start's arguments and briefing.
const RECORD: &str = r#"echo "$*" >> arguments; cat > briefing"#;

#[test]
fn the_answer_and_the_usage_come_from_the_stream() {
    let job = Job::on(World::any());
    let script = format!("echo A wrapper.; {}", claude_says("Mended.", 0.25));
    job.claude(&["--once"], &script).finish().exits(0);
    assert_eq!(job.said(), ["Mended."]);
    assert_eq!(job.runs()[0]["usage"]["usd"], 0.25);
    assert_eq!(job.log(), "A wrapper.\nMended.\n");
}

#[test]
fn usage_is_sent_while_the_run_lasts() {
    let job = Job::on(World::any());
    let message = json!({"type": "assistant", "message": {"usage": {"input_tokens": 900}}});
    let _runner = job.claude(&[], &format!("{}; sleep 600", prints(&[message])));
    eventually("the usage", || (job.runs().first()?["usage"]["input_tokens"] == 900).then_some(()));
}

#[test]
fn a_session_is_resumed_with_what_is_new_and_counted_once() {
    let job = Job::on(World::any());
    job.world.owner.ok(["comment", &job.issue, "Mind the tabs."]);
    job.agent.received(2);
    job.claude(&["--once"], &claude_says("First.", 0.25)).finish().exits(0);

    let second = job.follow_up("Now the footer.");
    let script = format!("{RECORD}; {}", claude_says("Second.", 0.75));
    job.claude(&["--once"], &script).finish().exits(0);
    assert!(written(&job.world, "arguments").ends_with("--resume s-1"));
    let briefing = written(&job.world, "briefing");
    assert!(briefing.contains("the footer") && !briefing.contains("the tabs"), "{briefing}");
    assert_eq!(job.agent.get(&format!("/tasks/{second}/runs"))["items"][0]["usage"]["usd"], 0.5);
}

#[test]
fn a_session_that_is_gone_costs_no_attempt() {
    let job = Job::on(World::any());
    job.claude(&["--once"], &claude_says("First.", 0.25)).finish().exits(0);

    let second = job.follow_up("Now the footer.");
    let answer = claude_says("Afresh.", 0.25).replace("s-1", "s-2");
    let script = format!(r#"{RECORD}; case "$*" in *--resume*) exit 1; esac; {answer}"#);
    job.claude(&["--once"], &script).finish().exits(0);
    assert_eq!(written(&job.world, "arguments").lines().count(), 2);
    assert!(written(&job.world, "briefing").contains("Fix the login page"));
    assert_eq!(job.agent.get(&format!("/tasks/{second}"))["attempt"], 1);
    assert_eq!(job.said(), ["First.", "Afresh."]);
}

#[test]
fn access_and_further_arguments_reach_the_runtime() {
    let job = Job::on(World::any());
    let options = ["--once", "--allow", "cargo test", "--", "--model", "m"];
    job.claude(&options, RECORD).finish().exits(0);
    assert_eq!(
        written(&job.world, "arguments"),
        "--settings {\"sandbox\":{\"enabled\":false}} --allowedTools Bash(squadpost *) Bash(cargo test *) --permission-mode acceptEdits \
         --output-format stream-json --verbose --include-partial-messages -p --model m"
    );
}

#[test]
fn a_teams_agent_has_its_own_access_and_still_gets_the_arguments() {
    let job = Job::on(World::any());
    let entry = "runtime = 'claude'\naccess = 'Full'\nidle_timeout = 600\ncommand = '--effort low'";
    job.world.write("team.toml", format!("[agents.{}]\n{entry}", job.agent.name));
    job.claude(&["--once", "--team", "team.toml", "--", "--model", "m"], RECORD).finish().exits(0);
    let arguments = written(&job.world, "arguments");
    assert!(arguments.contains("bypassPermissions"), "{arguments}");
    assert!(arguments.ends_with("--model m --effort low"), "{arguments}");
}

#[test]
fn what_would_have_no_effect_is_refused() {
    let job = Job::on(World::any());
    let team = |entry: &str, words: &[&str]| {
        job.world.write("team.toml", format!("[agents.{}]\n{entry}", job.agent.name));
        job.agent.run([&["run", "--team", "team.toml"], words].concat()).exits(1)
    };
    team("command = 'true'", &["--", "--model", "m"]).says("no agent would get `--model m`");
    team("runtime = 'codex'", &["--runtime", "claude", "--", "-x"]).says("no agent would get");
    team("command = 'true'", &["--access", "read"]).says("for a --runtime");
    team("command = 'true'\naccess = 'read'", &[]).says("for a `runtime`");
    team("runtime = 'codex'\naccess = 'read'\nallow = ['make']", &[]).says("to be `write`");
    team("runtime = 'codex'\naccess = 'all'", &[]).says("line 3").says("read, write or full");
    assert_eq!(job.task()["attempt"], 0);
}

#[test]
fn a_denied_tool_is_named_in_the_result_and_wakes_nobody() {
    let job = Job::on(World::any());
    let other = job.world.agent("other");
    let input = json!({"command": format!("echo\n\n@{}", other.name)});
    let denials = json!([{"tool_name": "Bash", "tool_input": input}]);
    let result = json!({"type": "result", "result": "- Stuck.", "permission_denials": denials});
    job.claude(&["--once"], &prints(&[result])).finish().exits(0);
    let said = job.said().concat();
    assert!(said.contains("was denied") && said.ends_with(&format!("@{}", other.name)), "{said}");
}

#[test]
fn an_outer_runtimes_markers_are_not_passed_on() {
    let job = Job::on(World::any());
    let outer = ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_CLI"];
    let mut runner = job.agent.command(["run", "--once", "--", "sh", "-c", "env > variables"]);
    runner.envs(outer.map(|name| (name, "1"))).env("CODEX_HOME", "kept").run().exits(0);
    let variables = fs::read_to_string(job.world.folder().join("variables")).unwrap();
    assert!(variables.contains("CODEX_HOME=kept"));
    assert!(!outer.iter().any(|name| variables.contains(name)), "{variables}");
    assert_eq!(text(&job.task()["outcome"]), "silent");
}

#[test]
fn a_stream_that_breaks_off_fails_and_one_that_hangs_after_its_result_has_answered() {
    let job = Job::on(World::any());
    let opening = prints(&[json!({"type": "system", "subtype": "init", "session_id": "s-1"})]);
    job.claude(&["--once"], &opening).finish().exits(1).prints("before its model had answered");
    let options = ["--once", "--wait", "100", "--idle-timeout", "1"];
    job.claude(&options, &format!("{}; sleep 600", claude_says("Mended.", 0.0))).finish().exits(0);
    assert_eq!((job.said(), &job.task()["attempt"]), (vec!["Mended.".to_owned()], &json!(2)));
}
