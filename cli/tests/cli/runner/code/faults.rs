//! Git fails, or is killed, at each of the runner's calls.

use std::process::Command;
use std::{env, fs};

use super::Project;
use crate::harness::{Ran, Run, text};

/// Counts its calls, and goes wrong at the one numbered `$AT`, as `$FAULT` says.
const FAULTY_GIT: &str = r#"#!/bin/sh
PATH=${PATH#*:}
echo >>"$HOME/calls"
if [ $(wc -l <"$HOME/calls") -eq "$AT" ]; then touch "$HOME/struck"; eval "$FAULT"; fi
exec git "$@"
"#;
const FAILS: &str = "echo 'fatal: No space left on device' >&2; exit 128";
/// After its work, and with the lock and the half-written file that a killed git leaves.
const IS_KILLED: &str = r#"git "$@" >/dev/null
    case "$*" in *read-tree*) touch "$GIT_DIR/index.lock";; esac; kill -9 $$"#;
const WORK: &str = r#"echo >>"$HOME/runs"; echo new >new.txt; rm old.txt; echo done"#;

impl Project {
    fn faulty(&self, mut command: Command, at: usize, fault: &str) -> Ran {
        self.shell("mkdir -p tools; rm -f calls struck runs");
        self.world.write("tools/git", FAULTY_GIT);
        self.shell("chmod +x tools/git");
        let path = format!("{}/tools:{}", self.world.folder().display(), env::var("PATH").unwrap());
        command.env("PATH", path).env("AT", at.to_string()).env("FAULT", fault).run()
    }

    fn has(&self, file: &str) -> bool {
        self.world.folder().join(file).exists()
    }
}

/// Each round has an issue of its own, and a worktree that is made, set up and then moved.
fn at_each_call(fault: &str) {
    let project @ Project { world, one, .. } = &Project::new();
    project.shell("touch repo/old.txt");
    project.commit("repo");
    project.run(&project.lead, "echo second >notes.txt; echo done");
    project.shell("touch repo/gained.txt");
    project.commit("repo");
    for at in 1.. {
        let new = ["issue", "create", "Next", "--assignee", &one.name, "--after", &project.issue];
        let issue = format!("/issues/{}", text(&world.owner.json(new)["id"]));
        let command = || project.command(one, &["--setup", "touch made"], WORK);
        project.faulty(command(), at, fault);
        if !project.has("runs") {
            command().run().exits(0);
        }
        assert_eq!(fs::read(world.folder().join("runs")).unwrap().len(), 1, "at call {at}");
        let code = &world.owner.get(&issue)["code"];
        let branch = text(&code["branch"]);
        let files =
            format!("cd repo; git ls-tree --name-only {branch}; git show {branch}:notes.txt");
        assert_eq!(project.shell(&files), "gained.txt\nnew.txt\nnotes.txt\nsecond", "at call {at}");
        assert_eq!(code["files"], 2, "at call {at}");
        if !project.has("struck") {
            assert!(at > 50);
            break;
        }
    }
    project.shell("git -C repo fsck --no-dangling");
}

#[test]
fn no_git_that_fails_loses_work_or_repeats_a_run() {
    at_each_call(FAILS);
}

#[test]
fn no_git_that_is_killed_loses_work_or_repeats_a_run() {
    at_each_call(IS_KILLED);
}

#[test]
fn files_that_were_half_written_are_not_taken_for_work() {
    let project @ Project { lead, one, .. } = &Project::new();
    project.shell("cd repo; echo 'm.txt filter=crash' >.gitattributes; touch m.txt z.txt");
    project.commit("repo");
    let crash = r#"if rm "$HOME/armed"; then kill -9 $PPID; fi; cat"#;
    project.shell(&format!("git -C repo config filter.crash.smudge '{crash}'"));
    // Its task keeps the issue from coming to rest.
    project.wake(one);
    // A first checkout, and then a merge into it.
    for round in ["1", "2"] {
        project.shell(&format!("touch armed; cd repo; echo {round} | tee m.txt notes.txt >z.txt"));
        project.commit("repo");
        project.start(lead, &[], "false").finish().prints("handed back");
        project.run(lead, "cp z.txt copy");
        let files = ["m.txt", "notes.txt", "z.txt", "copy"];
        assert_eq!(files.map(|file| project.committed(lead, file)), [round; 4]);
        project.wake(lead);
    }
}

#[test]
fn a_save_that_keeps_failing_repeats_no_run_and_the_next_one_has_the_work() {
    let project @ Project { lead, one, .. } = &Project::new();
    project.shell(
        "git -C repo config filter.full.clean false; git -C repo config filter.full.required true",
    );
    project.run(lead, "echo 'a filter=full' >.gitattributes; echo a >a; echo done");
    assert!(project.answer(lead).contains("could not be committed"), "{}", project.answer(lead));

    project.shell("git -C repo config --remove-section filter.full");
    project.wake(one);
    project.run(one, "cat a");
    assert_eq!(project.issue_code()["files"], 2);
}
