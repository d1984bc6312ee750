//! From an empty folder to a team at work: `init`, `up` and `down`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Ran, Run, World, eventually, shell, squadpost, text};

const UP: [&str; 3] = ["up", "--listen", "127.0.0.1:0"];
const SHARING: [&str; 3] = ["up", "--data", "squadpost/data"];

/// Puts a stand-in for a runtime into `bin`.
fn install(home: &Path, runtime: &str) {
    let program = home.join("bin").join(runtime);
    fs::create_dir_all(home.join("bin")).unwrap();
    fs::write(&program, "#!/bin/sh\ncat >/dev/null\necho All is well.\n").unwrap();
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
    sh(&format!("{commit}\nsquadpost init")).run().exits(0).prints("lead reviews on codex");
    let written = fs::read_to_string(home.join("project/team.toml")).unwrap();
    assert!(written.contains("worktree = true") && written.contains("cargo test"), "{written}");

    let up = sh(&format!("cd project; exec squadpost {}", UP.join(" "))).background();
    let greeting = up.wait_for("Stop it with Ctrl-C.");
    assert!(greeting.contains("--assignee team") && !greeting.contains("sqp_"), "{greeting}");
    sh("squadpost issue create Check --assignee team").run().exits(0);
    let status = || sh("squadpost status").run().stdout;
    eventually("the answer", || status().contains("lead: All is well.").then_some(()));
    up.wait_for("squadpost finished: #1 Check.");
    up.signal(Signal::INT);
    up.finish().exits(0);
    sh("squadpost status").run().exits(0).prints("All is well.").says("Nothing is up");
    sh("squadpost issue show 1").run().exits(0).prints("All is well.");
    sh("squadpost comment 1 More").run().exits(1).says("no service is running");

    let again = sh(&format!("cd project; exec squadpost {}", UP.join(" "))).background();
    again.wait_for("Nothing to change.");
    assert!(status().contains("All is well."));
}

/// A home with projects whose `dev` says where it is. It stops whatever is left running.
struct Machine(TempDir);

impl Machine {
    fn with(projects: &[&str]) -> Self {
        let machine = Self(TempDir::new().unwrap());
        for project in projects {
            fs::create_dir_all(machine.path(project).join(".git")).unwrap();
            fs::create_dir(machine.path(project).join("src")).unwrap();
            machine.write_team(project, &format!("echo I am in {project}."));
        }
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_team(&self, project: &str, command: &str) {
        let team = format!("[agents.dev]\ncommand = '{command}'");
        fs::write(self.path(project).join("team.toml"), team).unwrap();
    }

    fn command(&self, folder: &str, words: &str) -> Command {
        let mut command = squadpost(self.0.path());
        command.current_dir(self.path(folder)).args(words.split(' '));
        command
    }

    fn run(&self, folder: &str, words: &str) -> Ran {
        self.command(folder, words).run()
    }

    #[track_caller]
    fn shows(&self, folder: &str, words: &str) {
        eventually(words, || self.run(folder, "status").stdout.contains(words).then_some(()));
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        for entry in fs::read_dir(self.0.path()).unwrap() {
            let _ =
                squadpost(self.0.path()).current_dir(entry.unwrap().path()).arg("down").output();
        }
    }
}

#[test]
fn each_project_has_a_workspace_of_its_own_which_only_its_folder_reaches() {
    let machine = Machine::with(&["calc", "My Blog", "never"]);
    let calc = machine.run("calc", "up --detach --json").exits(0);
    let create = "issue create Where --assignee dev";
    machine.run("never", create).exits(1).says("in no project");
    machine.run(".", "agent show dev").exits(0);

    machine.run("My Blog", "up --detach").exits(0).prints("squadpost down");
    machine.run(".", create).exits(1).says("My Blog or ");
    machine.run("My Blog/src", create).exits(0);
    machine.shows("My Blog", "I am in My Blog.");
    assert_eq!(machine.run("calc", "issue list --json").json()["items"], json!([]));

    machine.run("calc/src", "down").exits(0).prints("Stopped.");
    machine.run("calc", "down").exits(0).prints("Nothing is up.");
    machine.run("calc", create).exits(1).says("no service is running");
    machine.run("calc", "export all.jsonl").exits(0);
    machine.run("My Blog", "agent show dev").exits(0);

    let greeting: Value = serde_json::from_str(calc.stdout.lines().last().unwrap()).unwrap();
    machine.run("calc", "up --detach").exits(0).prints(text(&greeting["data"]));
}

#[test]
fn up_detached_again_changes_nothing_unless_the_file_has_changed_and_can_run() {
    let machine = Machine::with(&["calc"]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let clash = format!("up --detach --listen {}", taken.local_addr().unwrap());
    machine.run("calc", &clash).exits(1).says("cannot listen");
    // Whoever reads its output must come to the end of it.
    let first = machine.command("calc", "up --detach").output().unwrap();
    let greeting = String::from_utf8(first.stdout).unwrap();
    let log = greeting.split("Its log is ").nth(1).unwrap().trim_end().trim_end_matches('.');

    machine.run("calc", "up --detach").exits(0).prints("up already");
    machine.run("calc", "up").exits(1).says("stop that one first");
    machine.write_team("calc", "no-such-program");
    machine.run("calc", "up --detach").exits(1).says("no-such-program");
    machine.run("calc", "agent show dev").exits(0);

    machine.write_team("calc", "false");
    machine.run("calc", "up --detach").exits(0).prints("listening");
    machine.run("calc", "issue create Doomed --assignee dev").exits(0);
    let has_notice = || fs::read_to_string(log).unwrap().contains("needs you: #1 Doomed");
    eventually("a notice", || has_notice().then_some(()));
    machine
        .command("calc", "down")
        .env("CLAUDECODE", "1")
        .run()
        .exits(1)
        .says("terminal of your own");
}

#[test]
fn a_message_that_is_sent_as_soon_as_up_has_detached_is_answered() {
    let machine = Machine::with(&["calc"]);
    let script = "squadpost up --detach; squadpost send dev Where";
    shell(&machine.command("calc", "up"), script).run().exits(0);
    let is_answered = || machine.run("calc", "inbox --history").stdout.contains("I am in calc.");
    eventually("the answer", || is_answered().then_some(()));
}

#[test]
fn a_project_that_release_2_ran_goes_on_in_the_shared_folder() {
    let machine = Machine::with(&["old", "new"]);
    let serve = machine.command(".", "serve --listen 127.0.0.1:0").background();
    serve.wait_for("listening");
    machine.run("old", "apply team.toml").exits(0);
    machine.run("old", "issue create Earlier --assignee dev").exits(0);
    drop(serve);
    let file = machine.path("old/team.toml").canonicalize().unwrap();
    let note = json!({"file": file, "names": ["dev"]}).to_string();
    let name = squadpost_local::files::name_for(&[file.to_str().unwrap()]);
    fs::create_dir(machine.path("squadpost/data/teams")).unwrap();
    fs::write(machine.path(&format!("squadpost/data/teams/{name}.json")), note).unwrap();

    machine.run("old", "up --detach --listen 127.0.0.1:0").exits(0);
    machine.shows("old", "I am in old.");
    machine.run("new", "issue list").exits(1).says("in no project");
    machine.run("new", "up --detach").exits(0);
    assert_eq!(machine.run("new", "issue list --json").json()["items"], json!([]));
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
    squadpost(world.folder()).args(SHARING).run().exits(1).says("no-such-program");
    world.owner.run(["apply", "team.toml"]).exits(0).prints("create agent dev");

    write("true", "coder");
    let up = squadpost(world.folder()).args(SHARING).background();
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
    assert_eq!((&facts["agents"]["lead"], &facts["worktrees"]), (&json!("gemini"), &json!(false)));
    init(&["--runtime", "claude"]).exits(1).says("left as it is");
    world.owner.run(["apply", "team.toml"]).exits(0).prints("create squad team");
}

#[test]
fn up_uses_a_service_that_is_running_on_its_data_and_leaves_it_so() {
    let world = World::local();
    world.write("team.toml", "[agents.solo]\ncommand = 'echo Done.'");
    let under_agent = squadpost(world.folder()).env("CLAUDECODE", "1").args(UP).run();
    under_agent.exits(1).says("terminal of your own");

    let up = squadpost(world.folder()).args(SHARING).background();
    assert!(up.wait_for("Made ").contains(&world.owner.url));
    world.owner.issue("solo");
    up.wait_for("done: task 1:solo");
    up.signal(Signal::TERM);
    up.finish().exits(0);
    world.owner.ok(["status"]);
}

#[test]
fn up_and_doctor_try_setup_and_check_on_the_base_and_a_pass_is_remembered() {
    let machine = Machine::with(&["shop"]);
    let sh = |script: &str| shell(&machine.command("shop", "up"), script).run().exits(0);
    let commit = "git add price; git -c user.name=a -c user.email=a@example.com commit -qm Price";
    let write = |keys: &str| {
        let team = format!(
            "[project]\nworktree = true\n{keys}\n[agents.a]\ncommand = 'true'\n[agents.b]\ncommand = 'true'"
        );
        fs::write(machine.path("shop/team.toml"), team).unwrap();
    };
    sh(&format!("git init -q -b main; echo 11 >price; echo target >.git/info/exclude; {commit}"));

    write("setup = 'echo No network.; false'");
    machine.run("shop", "up --detach").exits(0).says("the setup cannot run").says("No network.");
    write("check = 'mkdir -p target; echo >>target/runs; grep 10 price || ! echo Too dear.'");
    machine.run("shop", "up --detach").exits(0).says("the check fails on main").says("Too dear.");
    machine
        .run("shop/src", "doctor")
        .exits(0)
        .prints("the check fails on main")
        .prints("Too dear.");
    machine.run("shop", "down").exits(0);

    sh(&format!("echo 10 >price; {commit}; echo 12 >price"));
    let up = machine.command("shop", "up").background();
    eventually("the verdict", || up.stderr().contains("the check passes on main").then_some(()));
    machine.run("shop", "doctor").exits(0).prints("the check passes on main");
    assert_eq!(sh("cat ../squadpost/worktrees/*/check-*/target/runs").stdout.lines().count(), 3);
}
