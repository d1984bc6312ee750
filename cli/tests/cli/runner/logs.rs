//! What a run sends to its log, and what it keeps out of it.

use serde_json::json;

use super::{Job, prints};
use crate::harness::{Run, World, eventually};

#[test]
fn the_log_can_be_read_while_the_run_lasts() {
    let job = Job::on(World::any());
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": "make\ntest"}});
    let blocks = json!([{"type": "text", "text": "Testing."}, call]);
    let message = prints(&[json!({"type": "assistant", "message": {"content": blocks}})]);
    let _runner = job.claude(&[], &format!("{message}; echo careful >&2; sleep 600"));
    let lines = ["Testing.\n", "[tool] Bash: make\\ntest\n", "[stderr] careful\n"];
    eventually("the log", || Some(job.log()).filter(|log| lines.iter().all(|it| log.contains(it))));
}

#[test]
fn a_flood_leaves_its_start_and_its_end() {
    let job = Job::on(World::any());
    job.once("{ echo first; yes \"$(printf %0999d 0)\" | head -n 5000; echo last; } >&2").exits(0);
    let log = job.log();
    assert!(log.starts_with("[stderr] first\n") && log.ends_with("[stderr] last\n"));
    assert!(log.len() < 2_000_000);
}

#[test]
fn tokens_and_secrets_are_masked_in_the_log_the_cause_and_the_result() {
    let job = Job::on(World::any());
    let tell = r#"echo "$SQUADPOST_TOKEN $MY_API_KEY $PIN" | tee told; cat told >&2"#;
    for status in [1, 0] {
        let script = format!("{tell}; exit {status}");
        let options =
            ["run", "--once", "--wait", "100", "--secret", "PIN", "--", "sh", "-c", &script];
        let secrets = [("MY_API_KEY", "open-sesame"), ("PIN", "pin-47")];
        job.agent.command(options).envs(secrets).run().exits(status);
    }
    assert_eq!(job.said(), ["[masked] [masked] [masked]"]);
    for kept in [job.log(), json!(job.runs()).to_string()] {
        assert!(kept.contains("[masked]"), "{kept}");
        assert!(!["sqp_", "sesame", "pin-47"].iter().any(|it| kept.contains(it)), "{kept}");
    }
}

#[test]
fn a_shell_command_leaves_its_status_and_the_end_of_its_output_masked() {
    let job = Job::on(World::any());
    let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}});
    let output = format!("Exit code 2\nfirst\n{}with open-sesame", "more\n".repeat(20));
    let end =
        json!({"type": "tool_result", "tool_use_id": "t", "is_error": true, "content": output});
    let lines = [("assistant", call), ("user", end)]
        .map(|(kind, block)| json!({"type": kind, "message": {"content": [block]}}));
    job.claude(&["--once", "--env", "A_KEY=open-sesame"], &prints(&lines)).finish();
    let log = job.log();
    assert!(log.contains("[output] more\n[output] with [masked]\n[exit] 2\n"), "{log}");
    assert!(!log.contains("first"), "{log}");
}
