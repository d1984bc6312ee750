//! From one agent's worktree to the next.

use super::{GIT, HOLD, Project, written};
use crate::harness::text;

const DELEGATE: &str =
    r#"squadpost comment $SQUADPOST_ISSUE_ID --wait-for-all "@$ONE and @$TWO, your parts""#;

#[test]
fn a_leader_ends_with_one_branch_that_holds_the_squads_work_and_its_answer_names_it() {
    let project @ Project { lead, one, two, .. } = &Project::new();
    let before = project.checkout();
    project.run(lead, &format!("echo plan >plan.txt; {DELEGATE} >/dev/null"));
    project.run(one, "cp plan.txt one.txt; rm notes.txt; echo done");
    project.run(two, "cp plan.txt two.txt; echo done");
    project.run(lead, "echo 'All done.'");

    assert_eq!(project.files(lead), "one.txt plan.txt two.txt");
    assert!(project.briefing().contains("Merged in: this issue's code."));
    let (branch, code) = (project.branch(lead), project.code(lead));
    let commit = project.shell(&format!("git -C repo rev-parse {branch}"));
    assert_eq!((text(&code["branch"]), text(&code["commit"])), (&*branch, &*commit));
    let branch = text(&project.issue_code()["branch"]).to_owned();
    assert_eq!(project.answer(lead), format!("All done.\n\nBranch `{branch}` at {commit:.10}."));
    assert_eq!(project.checkout(), before);
}

#[test]
fn a_run_that_is_still_going_hands_its_files_on_and_notices_nothing() {
    let project @ Project { lead, one, .. } = &Project::new();
    let leading = project.start(
        lead,
        &[],
        &format!(
            r#"echo draft >notes.txt; squadpost comment $SQUADPOST_ISSUE_ID "@$ONE review"; {HOLD}
            git status --short >"$HOME/status"; echo final >notes.txt"#
        ),
    );
    written(&project.world, "held");
    project.run(one, "cp notes.txt review.txt; echo reviewed");
    assert_eq!(project.committed(one, "review.txt"), "draft");

    project.world.write("go", "");
    leading.finish().exits(0);
    assert_eq!(written(&project.world, "status"), "M notes.txt");
    project.run(lead, "echo done");
    assert!(!project.briefing().contains("conflict"), "{}", project.briefing());
    assert_eq!(project.committed(lead, "notes.txt"), "final");
    assert_eq!(project.committed(lead, "review.txt"), "draft");
}

#[test]
fn workers_that_conflict_leave_it_to_their_leader_who_cannot_answer_until_it_is_settled() {
    let project @ Project { lead, one, two, .. } = &Project::new();
    project.run(lead, DELEGATE);
    let second = (two, "echo two >notes.txt; echo done");
    project
        .run_side_by_side((one, "echo one | tee one.txt >notes.txt; echo done"), second)
        .exits(0);
    assert!(project.answer(one).contains("not on the issue's branch"), "{}", project.answer(one));
    let conflict = "Merge conflicts, by their path from the repository's root: `\"notes.txt\"`";

    let careless = project.start(lead, &[], "grep -q '^<<<<<<<' notes.txt; cat one.txt");
    careless.finish().exits(1).prints("merge conflicts");
    assert!(project.briefing().contains(conflict), "{}", project.briefing());

    project.run(lead, "echo both >notes.txt; echo settled");
    assert!(project.briefing().contains(conflict));
    assert!(!project.answer(lead).contains("conflict"));
    assert_eq!(project.issue_code()["commit"], project.code(lead)["commit"]);
}

#[test]
fn a_clash_between_agents_that_a_human_asked_goes_back_to_the_later() {
    let project @ Project { lead, one, .. } = &Project::new();
    project.wake(one);
    project.run_side_by_side((lead, "echo a >notes.txt"), (one, "echo b >notes.txt")).exits(1);
    project.run(lead, "grep -x b notes.txt; echo both >notes.txt");
    assert_eq!(project.issue_code()["commit"], project.code(lead)["commit"]);
}

#[test]
fn the_markers_of_an_agents_own_merge_fail_its_answer_and_those_of_a_fixture_do_not() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell(
        "cd repo; git switch -qc side; echo side >notes.txt; git commit -qam s; git switch -q -",
    );
    let merge = format!("echo a >notes.txt; {GIT} commit -qam a; {GIT} merge side || echo done");
    project.start(lead, &[], &merge).finish().exits(1);
    assert!(project.issue_code().is_null());
    let fixture = "mv notes.txt fixture; echo 'fixture conflict-marker-size=32' >.gitattributes";
    project.run(lead, fixture);
}

#[test]
fn a_conflict_with_no_markers_is_named_too() {
    let project @ Project { lead, one, two, .. } = &Project::new();
    project.run(lead, DELEGATE);
    let edit = "echo two >notes.txt; echo done";
    project.run_side_by_side((one, "rm notes.txt; echo done"), (two, edit)).exits(0);
    project.run(lead, "grep -q two notes.txt");
    assert!(project.briefing().contains("`\"notes.txt\"`. Settle"), "{}", project.briefing());
}

#[test]
fn code_goes_down_to_a_sub_issue_and_comes_back() {
    let project @ Project { lead, one, .. } = &Project::new();
    project.run(
        lead,
        "echo plan >plan.txt
        squadpost issue create Part --parent $SQUADPOST_ISSUE_ID --assignee $ONE --wait-for-all",
    );
    project.run(one, "cp plan.txt part.txt; echo done");
    project.run(lead, "echo done");
    assert_eq!(project.committed(lead, "part.txt"), "plan");
}

#[test]
fn what_a_failed_run_left_is_committed_with_hooks_and_signing_off() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell(
        r#"cd repo; git config commit.gpgSign true; git config gpg.program false; mkdir -p .git/hooks
        for hook in pre-commit post-commit post-checkout reference-transaction post-index-change; do
            printf '#!/bin/sh\ntouch %s/hooked; exit 1\n' "$PWD" >.git/hooks/$hook
            chmod +x .git/hooks/$hook
            git config hook.my-$hook.event $hook
            git config hook.my-$hook.command "$PWD/.git/hooks/$hook"
        done"#,
    );
    let script = "echo half >notes.txt; touch $(git rev-parse --git-dir)/index.lock; exit 3";
    project.start(lead, &[], script).finish().exits(1);
    assert_eq!(project.committed(lead, "notes.txt"), "half");
    assert_eq!(project.code(lead)["branch"], project.branch(lead));
    assert!(!project.world.folder().join("repo/hooked").exists());
}

#[test]
fn an_agents_own_commits_are_kept_wherever_it_makes_them() {
    let project @ Project { lead, .. } = &Project::new();
    project.run(lead, &format!("git switch -c idea; echo a >a; git add a; {GIT} commit -m mine"));
    project.wake(lead);
    project.run(lead, "git switch --detach main; echo b >b");
    assert_eq!(project.files(lead), "a b notes.txt");
    let log = project.shell(&format!("git -C repo log --format=%s {}", project.branch(lead)));
    assert!(log.contains("mine"), "{log}");

    project.wake(lead);
    let aside = format!("git switch -qc other; touch c; git add c; {GIT} commit -qm c");
    project.run(lead, &format!("{aside}; git switch -q -; echo done"));
    let answer = project.answer(lead);
    let (_, kept) = answer.split_once(r"`other` is not included, and is kept as ").unwrap();
    project.shell(&format!("git -C repo cat-file -e {}:c", kept.trim_end_matches('.')));
}

#[test]
fn work_that_is_out_of_reach_is_not_passed_over_in_silence() {
    let project @ Project { lead, one, .. } = &Project::new();
    project.shell("git clone -q repo elsewhere");
    project.run(lead, r#"echo new >notes.txt; echo "@$ONE review""#);
    project.run_with(one, &["--folder", "elsewhere"], "grep -q first notes.txt");
    let warning = format!("Not in your worktree: the latest of the work of \"{}\"", lead.name);
    assert!(project.briefing().contains(&warning), "{}", project.briefing());
}

#[test]
fn a_run_that_changes_nothing_sends_nobody_to_its_branch() {
    let project @ Project { lead, .. } = &Project::new();
    project.run(lead, "echo It is right as it is.");
    assert!(project.code(lead).is_null());
}
