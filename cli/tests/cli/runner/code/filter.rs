//! What is withheld from a commit, and what the answer says of it.

use super::{GIT, HERE, HOLD, Project, written};
use crate::harness::Run;

const SECRET: &str = "dummy-value-4711";

#[track_caller]
fn assert_names(answer: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| answer.contains(part)), "{answer}");
}

#[test]
fn no_secret_reaches_a_repository_through_a_file_an_own_commit_or_a_message() {
    let project @ Project { lead, .. } = &Project::new().with_remote();
    let commit = format!("git add -A; {GIT} commit -qm");
    for script in [
        format!("echo $SHOP_KEY >gone; {commit} a; rm gone; echo a >a; {commit} b"),
        format!("echo b >b; {commit} $SHOP_KEY"),
        format!("echo $SHOP_KEY >debug.log; echo $SHOP_KEY >>notes.txt; {commit} c; echo done"),
    ] {
        project.wake(lead);
        project.command(lead, HERE, &script).env("SHOP_KEY", SECRET).run().exits(0);
    }
    assert_names(&project.answer(lead), &[r#"secret: `"debug.log", "notes.txt"`"#, "made one"]);
    assert!(project.worktree(lead).join("debug.log").exists());

    // Nor does a runner that lacks the variable commit them.
    project.wake(lead);
    project.run_with(lead, HERE, "true");
    assert_eq!(project.files(lead), "a b notes.txt");
    let all = "for it in repo hub; do git -C $it cat-file --batch-all-objects --batch; done";
    assert_eq!(project.shell(&format!("{all} | grep -ac {SECRET} || true")), "0");
}

#[test]
fn another_runner_that_takes_a_runs_files_withholds_its_secrets() {
    let project @ Project { world, lead, one, .. } = &Project::new();
    let ask = r#"echo $SHOP_KEY >key; touch a; squadpost comment $SQUADPOST_ISSUE_ID "@$ONE look""#;
    let mut leading = project.command(lead, &[], &format!("{ask}; {HOLD}"));
    let leading = leading.env("SHOP_KEY", SECRET).background();
    written(world, "held");
    project.run(one, "test -e a; test ! -e key");
    world.write("go", "");
    leading.finish().exits(0);
}

#[test]
fn setups_files_and_secrets_are_withheld_and_a_value_that_the_base_holds_is_none() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell("cd repo; echo .env >.gitignore; echo A_KEY=an-example-value >.env.example");
    project.commit("repo");
    project.shell(&format!("cd repo; cp .env.example .env; echo B_KEY={SECRET} >>.env"));
    let setup = r#"cp "$SQUADPOST_CHECKOUT/.env" .; echo local >>notes.txt; touch made"#;
    let script = format!("grep A_ .env >a; grep B_ .env >b; echo C=1 >>.env; {GIT} commit -qam c");
    project.run_with(lead, &["--setup", setup], &format!("{script}; echo done"));
    assert_eq!(project.files(lead), ".env.example .gitignore a notes.txt");
    assert_eq!(project.committed(lead, "notes.txt"), "first");
    assert_names(
        &project.answer(lead),
        &[r#"secret: `"b"`"#, r#"made: `"notes.txt"`"#, r#"files of `setup`: `".env"`"#],
    );
}

#[test]
fn links_that_lead_out_large_files_and_floods_stay_in_the_worktree() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell("cd repo; echo data/ >.gitignore; mkdir data; touch data/only-copy");
    project.commit("repo");
    project.run(
        lead,
        "ln -s /tmp out; ln -s notes.txt data; ln -s notes.txt in; mkdir dump; git add -A
        dd if=/dev/null of=big bs=1048576 seek=51; cd dump; seq 1001 | xargs touch; echo done",
    );
    assert_eq!(project.files(lead), ".gitignore in notes.txt");
    assert_names(&project.answer(lead), &[r#"`"data", "out"`"#, r#"`"big"`"#, r#"`"dump/"`"#]);
    assert!(project.worktree(lead).join("big").exists());
}

#[test]
fn a_withheld_file_that_is_in_the_way_of_a_merge_is_set_aside() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell("mkdir outside; echo precious >outside/file");
    project.run(lead, r#"ln -s "$HOME/outside" data"#);
    project.shell("mkdir repo/data; echo theirs >repo/data/file");
    project.commit("repo");
    project.wake(lead);
    project.run(lead, "grep theirs data/file");
    assert_eq!(project.shell("cat outside/file"), "precious");
    assert!(project.worktree(lead).with_extension("aside").join("1/data").is_symlink());
}

#[test]
fn a_stash_and_ignored_results_are_named_also_by_a_run_that_only_commented() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell(r"printf 'reports\n__pycache__\n' >repo/.gitignore");
    project.commit("repo");
    project.run(
        lead,
        "echo two >notes.txt; git stash -q; mkdir reports __pycache__
        echo a | tee reports/a >__pycache__/a
        squadpost comment $SQUADPOST_ISSUE_ID 'It is mended.' >/dev/null",
    );
    let answer = project.answer(lead);
    assert_names(&answer, &["It is mended.", r#"ignores them: `"reports"`."#, "git stash apply"]);
    assert_eq!(project.shell("git -C repo stash list"), "");

    project.wake(lead);
    project.run(lead, "git stash pop -q; echo done");
    assert_eq!(project.committed(lead, "notes.txt"), "two");
    assert!(!project.answer(lead).contains("stash"));
}

#[test]
fn the_caches_that_tests_leave_are_not_committed_though_git_does_not_ignore_them() {
    let project @ Project { lead, .. } = &Project::new();
    let script = "mkdir -p src/__pycache__ src/target target/debug
        touch src/__pycache__/a.pyc src/target/mod.rs target/CACHEDIR.TAG target/debug/shop
        echo Done.";
    project.run(lead, script);
    assert_eq!(project.files(lead), "notes.txt src/target/mod.rs");
    assert!(!project.answer(lead).contains("Not committed"), "{}", project.answer(lead));
}
