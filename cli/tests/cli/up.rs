//! From an empty folder to a team at work: `init` and `up`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;

use crate::harness::{Run, World, eventually, shell, squadpost};

const UP: [&str; 3] = ["up", "--listen", "127.0.0.1:0"];

/// Puts a stand-in for a runtime into `bin`, which answers as Claude Code does.
fn install(home: &Path, runtime: &str) {
    let result = json!({"type": "result", "is_error": false, "result": "All is well."});
    let program = home.join("bin").join(runtime);
    fs::create_dir_all(home.join("bin")).unwrap();
    fs::write(&program, format!("#!/bin/sh\ncat >/dev/null\necho '{result}'\n")).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_file_that_init_writes_brings_a_squad_up_that_answers_an_issue() {
    let home = TempDir::new().unwrap();
    let home = home.path();
    ["claude", "codex"].into_iter().for_each(|runtime| install(home, runtime));
    let sh = |script: &str| shell(&squadpost(home), &format!("PATH=$PWD/bin:$PATH\n{script}"));
    let commit = "git init -q project; cd project; touch Cargo.toml; git add .\n\
                  git -c user.name=a -c user.email=a@example.com commit -qm First";
    sh(&format!("{commit}\nsquadpost init")).run().exits(0).prints("reviewer on codex");
    let written = fs::read_to_string(home.join("project/team.toml")).unwrap();
    assert!(written.contains("worktree = true") && written.contains("cargo test"), "{written}");

    let up = sh(&format!("cd project; exec squadpost {}", UP.join(" "))).background();
    let greeting = up.wait_for("Stop it with Ctrl-C.");
    assert!(greeting.contains("--assignee team") && !greeting.contains("sqp_"), "{greeting}");
    sh("squadpost issue create Check --assignee team").run().exits(0);
    let status = || sh("squadpost status").run().stdout;
    eventually("the answer", || status().contains("lead: All is well.").then_some(()));
    up.signal(Signal::INT);
    up.finish().exits(0);
    sh("squadpost status").run().exits(1).says("no service is running");

    let again = sh(&format!("cd project; exec squadpost {}", UP.join(" "))).background();
    again.wait_for("Nothing to change.");
    assert!(status().contains("All is well."));
}

#[test]
fn a_second_project_gets_a_team_of_its_own_and_none_of_the_first_ones_tasks() {
    let world = World::local();
    install(world.folder(), "claude");
    let sh =
        |script: &str| shell(&squadpost(world.folder()), &format!("PATH=$PWD/bin:$PATH\n{script}"));
    let up_in = |folder: &str| sh(&format!("cd '{folder}'; exec squadpost up"));
    sh("mkdir calc copy 'My Blog'; cd calc; squadpost init; cp team.toml ../copy").run().exits(0);
    let calc = up_in("calc").background();
    calc.wait_for("lead serving");
    up_in("calc").run().exits(1).says("stop that one first");
    up_in("copy").run().exits(1).says("calc/team.toml has these names too");
    sh("cd copy; squadpost up --take-over").run().exits(1).says("stop that file's `up`");

    sh("cd 'My Blog'; squadpost init").run().exits(0).prints("--assignee myblog-team");
    up_in("My Blog").background().wait_for("myblog-lead serving");

    calc.signal(Signal::INT);
    calc.finish().exits(0);
    up_in("copy").run().exits(1).says("give --take-over to");
    sh("cd copy; exec squadpost up --take-over").background().wait_for("lead serving");
    up_in("calc").run().exits(1).says("copy/team.toml has these names too");
    sh("rm copy/team.toml").run().exits(0);
    up_in("calc").background().wait_for("lead serving");
}

#[test]
fn up_changes_nothing_for_a_team_that_it_cannot_run_and_names_a_member_that_is_left_over() {
    let world = World::local();
    let write = |command: &str, member: &str| {
        let agents = format!("[agents.lead]\ncommand = '{command}'\n[agents.{member}]");
        let squad = format!("[squads.web]\nleader = 'lead'\nmembers = ['{member}']");
        world.write("team.toml", format!("{agents}\n{squad}"));
    };
    write("no-such-program", "dev");
    squadpost(world.folder()).args(UP).run().exits(1).says("no-such-program");
    world.owner.run(["apply", "team.toml"]).exits(0).prints("create agent dev");

    write("true", "coder");
    let up = squadpost(world.folder()).args(UP).background();
    up.wait_for("lead serving");
    up.signal(Signal::INT);
    up.finish().exits(0).says("squadpost squad remove-member web dev");
}

#[test]
fn init_writes_a_file_for_any_runtime_and_never_over_another() {
    let world = World::local();
    let init =
        |words: &[&str]| squadpost(world.folder()).env("PATH", "").arg("init").args(words).run();
    init(&[]).exits(1).says("--runtime");
    world.owner.run(UP).exits(1).says("squadpost init");
    let facts = init(&["--runtime", "gemini", "--json"]).exits(0).json();
    assert_eq!(
        (&facts["agents"]["reviewer"], &facts["worktrees"]),
        (&json!("gemini"), &json!(false))
    );
    init(&["--runtime", "claude"]).exits(1).says("left as it is");
    world.owner.run(["apply", "team.toml"]).exits(0).prints("create squad team");
}

#[test]
fn up_uses_a_service_that_is_running_and_leaves_it_so() {
    let world = World::local();
    world.write("team.toml", "[agents.solo]\ncommand = 'echo Done.'");
    let under_agent = squadpost(world.folder()).env("CLAUDECODE", "1").args(UP).run();
    under_agent.exits(1).says("terminal of your own");

    let up = squadpost(world.folder()).args(UP).background();
    assert!(up.wait_for("Made ").contains(&world.owner.url));
    world.owner.issue("solo");
    up.wait_for("done: task 1:solo");
    up.signal(Signal::TERM);
    up.finish().exits(0);
    world.owner.ok(["status"]);
}
