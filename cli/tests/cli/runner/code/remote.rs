//! Between machines, which here are clones of one bare repository.

use super::{GIT, HERE, HOLD, Project, THERE, written};
use crate::harness::{Run, text};

fn project() -> Project {
    Project::new().with_remote()
}

#[test]
fn work_travels_there_and_back_and_only_squadposts_branches_are_pushed() {
    let project @ Project { lead, one, .. } = &project();
    project.shell("cd repo; git tag -am mine v1; git config push.followTags true");
    project.run_with(lead, HERE, r#"echo plan >plan.txt; echo "@$ONE your part""#);
    project.run_with(one, THERE, "cp plan.txt part.txt; echo done");
    project.run_with(lead, HERE, "echo done");

    assert_eq!(project.committed(lead, "part.txt"), "plan");
    assert_eq!(project.code(lead)["remote"], "origin");
    assert!(project.answer(lead).ends_with(", pushed to `origin`."), "{}", project.answer(lead));
    let pushed = project.shell("git -C hub for-each-ref --format='%(refname:short)'");
    let mut expected = [lead, one].map(|agent| project.branch(agent)).to_vec();
    expected.extend(["main", text(&project.issue_code()["branch"])].map(str::to_owned));
    expected.sort();
    assert_eq!(pushed, expected.join("\n"));
}

#[test]
fn a_run_that_is_still_going_on_another_machine_hands_its_files_on() {
    let project @ Project { lead, one, .. } = &project();
    let ask = r#"echo draft >notes.txt; squadpost comment $SQUADPOST_ISSUE_ID "@$ONE review""#;
    let leading =
        project.start(lead, HERE, &format!("sleep 1; {ask}; {HOLD}; echo final >notes.txt"));
    written(&project.world, "held");
    project.run_with(one, THERE, "grep -q draft notes.txt");
    project.world.write("go", "");
    leading.finish().exits(0);
    let pushed = project.shell(&format!("git -C hub show {}:notes.txt", project.branch(lead)));
    assert_eq!(pushed, "final");
}

#[test]
fn neither_an_amended_commit_nor_a_persons_push_needs_force() {
    let project @ Project { lead, .. } = &project();
    let branch = project.branch(lead);
    project.run_with(lead, HERE, "echo a >a");
    project.wake(lead);
    let amending = format!("echo b >a; {GIT} commit -a --amend -m amended; {HOLD}");
    let amending = project.start(lead, HERE, &amending);
    written(&project.world, "held");
    // The runner pushes a snapshot meanwhile, and the person may have to try again.
    project.shell(&format!(
        "cd there; for attempt in 1 2 3; do
        git fetch -q; git switch -qd origin/{branch}; echo c >c; git add c
        git commit -qm person; git push -q origin HEAD:{branch} && break; done"
    ));
    project.world.write("go", "");
    amending.finish().exits(0);
    assert_eq!(project.shell(&format!("git -C hub show {branch}:a {branch}:c | xargs")), "b c");
}

#[test]
fn an_agent_goes_on_with_its_own_branch_on_another_machine() {
    let project @ Project { lead, .. } = &project();
    for options in [HERE, THERE, HERE] {
        project.run_with(lead, options, "echo run >>runs");
        project.shell("rm -rf squadpost/worktrees");
        project.wake(lead);
    }
    assert_eq!(project.committed(lead, "runs"), "run\nrun\nrun");
}

#[test]
fn git_lfs_is_asked_to_send_its_files_though_its_hook_is_off() {
    let project @ Project { world, lead, .. } = &project();
    project.shell(
        r#"git -C repo config filter.lfs.clean cat; mkdir tools
        printf '#!/bin/sh\necho "$@" >"$HOME/lfs"\n' >tools/git-lfs; chmod +x tools/git-lfs"#,
    );
    let path = format!("{}/tools:{}", world.folder().display(), std::env::var("PATH").unwrap());
    let mut run =
        project.command(lead, HERE, "echo '*.bin filter=lfs' >.gitattributes; echo >a.bin");
    run.env("PATH", path).run().exits(0);
    let commit = project.shell(&format!("git -C hub rev-parse {}", project.branch(lead)));
    assert_eq!(written(world, "lfs"), format!("push origin {commit}"));
}

#[test]
fn a_push_that_fails_loses_neither_the_answer_nor_the_work() {
    let project @ Project { lead, .. } = &project();
    project.shell("git -C hub config receive.hideRefs refs/heads/squadpost");
    let script = "echo new >notes.txt; echo done";
    project.run_with(lead, HERE, script).prints("cannot push to origin");
    let answer = project.answer(lead);
    assert!(answer.contains("could not be pushed") && answer.contains("hidden ref"), "{answer}");
    assert_eq!(project.committed(lead, "notes.txt"), "new");
    assert!(project.code(lead)["remote"].is_null());
}

#[test]
fn a_remote_that_is_wrong_or_out_of_reach_costs_no_attempt() {
    let project @ Project { lead, issue, .. } = &project();
    project.start(lead, &["--remote", "orign"], "true").finish().exits(1).says("which has origin");
    lead.run(["run", "--remote", "origin", "--", "true"]).exits(1).says("--worktree");
    project.shell("mv hub gone");
    project.start(lead, HERE, "true").finish().prints("cannot fetch from origin");
    assert_eq!(lead.items(["task", "list", "--issue", issue])[0]["attempt"], 0);
}
