//! The owner's check decides what is done.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::Project;
use crate::harness::{Run, text};

const CHECK: &[&str] = &["--check", "sh test.sh"];

/// Its tests want `notes.txt` as it is.
fn project() -> Project {
    let project = Project::new();
    project.shell(
        r#"cd repo; mkdir tests; echo 'grep -qx first notes.txt' >tests/notes.sh
        echo 'for it in tests/*.sh; do sh $it || { echo "$it is broken"; exit 1; }; done' >test.sh
        printf 'target\nlocal\n' >.gitignore"#,
    );
    project.commit("repo");
    project
}

impl Project {
    fn check(&self) -> Value {
        self.world.owner.get(&format!("/issues/{}", self.issue))["check"].clone()
    }

    fn task(&self) -> Value {
        self.lead.items(["task", "list", "--issue", &self.issue]).swap_remove(0)
    }
}

#[test]
fn a_failing_check_goes_back_to_its_author_and_a_pass_is_shown_with_the_answer() {
    let project @ Project { world, lead, issue, .. } = &project();
    project.start(lead, CHECK, "echo 2 >notes.txt; echo All tests pass.").finish().exits(1);
    assert_eq!(project.check()["verdict"], "failed");
    project.run_with(lead, CHECK, "echo first >notes.txt; echo 'exit 0' >tests/new.sh; echo Done.");
    let briefing = project.briefing();
    assert!(briefing.contains("tests/notes.sh is broken") && briefing.contains("`sh test.sh`"));
    for words in [vec!["thread", issue], vec!["issue", "show", issue]] {
        world.owner.run(words).exits(0).prints("passed at ").prints("1 file +1 -0");
    }
}

#[test]
fn a_weakened_test_or_script_is_no_pass_and_an_extended_test_is() {
    let project @ Project { lead, .. } = &project();
    for (script, verdict, detail) in [
        ("echo true >>tests/notes.sh", "passed", "passes"),
        ("echo 2 >notes.txt", "tests_changed", "tests/notes.sh"),
        ("git checkout main tests; echo true >test.sh", "tests_changed", "test.sh"),
    ] {
        project.wake(lead);
        project.run_with(lead, CHECK, script);
        let check = project.check();
        assert!(check["verdict"] == verdict && text(&check["detail"]).contains(detail), "{check}");
    }
}

#[test]
fn a_unit_test_that_is_switched_off_or_deleted_inside_its_source_file_is_no_pass() {
    let project @ Project { lead, .. } = &Project::new();
    let write = |price: u8, tests: &str| {
        let tests = format!("#[cfg(test)]\nmod tests {{\n{tests}\n}}");
        format!("echo 'const PRICE: u8 = {price};\n{tests}' >lib.rs")
    };
    project.shell(&format!("cd repo; {}", write(1, "// wants = 1;")));
    project.commit("repo");
    let check = r#"sed -n 's|^// wants||p' lib.rs | while read -r it; do
        head -n 1 lib.rs | grep -qF "$it" || exit 1; done"#;
    for (script, verdict) in [
        (write(1, "// wants = 1;\n// wants u8"), "passed"),
        (write(2, "// ignored: wants = 1;"), "tests_changed"),
        ("echo 'const PRICE: u8 = 3;' >lib.rs".into(), "tests_changed"),
    ] {
        project.wake(lead);
        project.run_with(lead, &["--check", check], &script);
        assert_eq!(project.check()["verdict"], verdict, "{script}");
    }
}

#[test]
fn the_check_sees_only_what_was_committed_and_has_no_token() {
    let project @ Project { lead, .. } = &project();
    let check = r#"test -e made && test -z "$SQUADPOST_TOKEN" && test ! -e a -o -e local"#;
    let options = ["--setup", "touch made", "--check", check];
    project.start(lead, &options, "touch a local").finish().exits(1);
    assert_eq!(project.check()["verdict"], "failed");
}

#[test]
fn a_tree_is_checked_once_with_the_caches_of_the_last_and_a_second_outcome_is_flaky() {
    let project @ Project { lead, one, .. } = &project();
    // Only its first run fails, and then the fifth.
    let count = "mkdir -p target; echo >>target/runs; test $(( $(wc -l <target/runs) % 4 )) != 1";
    let options = &["--check", count];
    project.start(lead, options, "touch a").finish().exits(1);
    project.run_with(lead, options, "true");
    let check = project.check();
    assert!(check["verdict"] == "passed" && text(&check["detail"]).contains("flaky"), "{check}");
    project.wake(one);
    project.run_with(one, options, "true");
    assert_eq!(project.shell("cat squadpost/worktrees/*/check-*/target/runs | wc -l | xargs"), "3");
}

#[test]
fn nobody_is_blamed_for_the_base_or_for_an_exempt_agents_code() {
    let project @ Project { lead, one, .. } = &project();
    project.run_with(lead, &["--check", ""], "echo 2 >notes.txt");
    assert_eq!(project.check()["verdict"], "unchecked");
    project.wake(one);
    project.run_with(one, CHECK, "echo It fails.");
    assert_eq!(project.check()["verdict"], "failed");

    project.wake(one);
    project.run_with(one, &["--check", "false"], "touch a");
    assert_eq!(project.check()["verdict"], "base_fails");
}

#[test]
fn a_check_that_cannot_run_costs_no_attempt_and_one_that_hangs_has_failed() {
    let project @ Project { lead, .. } = &project();
    project.start(lead, &["--check", "no-such-program"], "touch a").finish().prints("cannot run");
    assert_eq!(
        [&project.task()["attempt"], &project.check()["verdict"]],
        [&Value::from(0), &"unchecked".into()]
    );

    let hanging = ["--timeout", "5", "--check", "test ! -e a || sleep 100"];
    project.start(lead, &hanging, "true").finish().exits(1);
    assert!(text(&project.task()["error"]).contains("timed out"), "{}", project.task());
}

#[test]
fn an_agent_can_give_up_and_an_answer_without_code_says_so() {
    let project @ Project { world, lead, one, issue, .. } = &project();
    project.start(lead, CHECK, "squadpost give-up 'I know no Welsh.'").finish().exits(1);
    assert_eq!(project.task()["state"], "failed");
    project.wake(one);
    project.run_with(one, CHECK, "echo It is right as it is.");
    world
        .owner
        .run(["thread", issue])
        .exits(0)
        .prints("no Welsh")
        .prints("Squadpost: no code changed");
}

#[test]
fn a_confined_run_can_call_squadpost_whatever_the_runners_file_is_called() {
    let project @ Project { lead, .. } = &project();
    let usual = project.command(lead, &["--access", "write"], "squadpost give-up 'No Welsh.'");
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let renamed = folder.path().join("squadpost-x86_64");
    fs::hard_link(usual.get_program(), &renamed).unwrap();
    let mut runner = Command::new(renamed);
    runner.env_clear().envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let words =
        usual.get_args().map(|it| it.to_str().unwrap().replace("\"$HOME/briefing\"", "/dev/null"));
    runner.args(words).current_dir(usual.get_current_dir().unwrap()).run().exits(1);
    assert_eq!(project.task()["state"], "failed");
}
