//! How a worktree is made and removed, and what it leaves alone.

use std::fs;

use rustix::process::Signal;

use super::{HOLD, Project, written};
use crate::harness::{Run, text};

#[test]
fn each_issue_has_its_own_worktree_with_the_agents_folder_in_it() {
    let project @ Project { world, lead, .. } = &Project::new();
    project.shell("mkdir repo/site; touch repo/site/index");
    let site = ["--folder", "repo/site"];
    project.start(lead, &site, "true").finish().exits(1).says("commit a file in it");
    project.commit("repo");

    let count = r#"echo >>runs; wc -l <runs >"$HOME/count""#;
    project.run_with(lead, &site, count);
    project.wake(lead);
    project.run_with(lead, &site, count);
    assert_eq!(written(world, "count"), "2");
    world.owner.issue(&lead.name);
    project.run_with(lead, &site, count);
    assert_eq!(written(world, "count"), "1");
    assert_eq!(project.files(lead), "notes.txt site/index site/runs");
}

#[test]
fn a_worktree_of_release_1_goes_on_with_what_was_left_in_it_also_after_a_rename() {
    let project @ Project { world, lead, .. } = &Project::new();
    let (branch, folder) = (project.branch(lead), project.worktree(lead));
    project.shell(&format!("git -C repo worktree add -q -b {branch} {}", folder.display()));
    fs::write(folder.join("unsaved"), "kept").unwrap();
    world.owner.ok(["agent", "update", &lead.name, "--name", &format!("new-{}", lead.name)]);
    project.run(lead, "cp unsaved copy");
    assert_eq!(project.files(lead), "copy notes.txt unsaved");
}

#[test]
fn a_direct_message_runs_in_a_worktree_that_keeps_up_with_the_base() {
    let project @ Project { world, one, .. } = &Project::new();
    let human = world.human("human");
    let ask = |count: usize, script| {
        human.ok(["send", &one.name, "Hello"]);
        project.run(one, script);
        text(&human.received(count)[count - 1]["body"]).to_owned()
    };
    assert_eq!(ask(1, "cat notes.txt"), "first");
    project.shell("echo second >repo/notes.txt");
    project.commit("repo");
    let before = project.checkout();
    let answer = ask(2, "cat notes.txt; echo third >notes.txt");
    assert!(answer.starts_with("second\n\nBranch `squadpost/"), "{answer}");
    assert_eq!(project.checkout(), before);
}

#[test]
fn neither_the_environment_nor_a_lost_git_file_leads_to_the_persons_checkout() {
    let project @ Project { world, lead, .. } = &Project::new();
    project.shell("echo staged >repo/notes.txt; git -C repo add notes.txt");
    let before = project.checkout();
    let mut run = project.command(lead, &[], "echo a >a; git add a; rm .git; echo b >b");
    let repository = world.folder().join("repo/.git");
    run.env("GIT_DIR", &repository).env("GIT_INDEX_FILE", repository.join("index"));
    run.env("SQUADPOST_HOME", world.folder().join("repo/home"));
    project.shell(": >briefing; mkdir -p repo/.git/info; echo /home >>repo/.git/info/exclude");
    run.run().exits(0);
    assert_eq!(project.files(lead), "a b notes.txt");
    assert_eq!(project.checkout(), before);
}

#[test]
fn a_branch_that_the_person_has_checked_out_is_not_moved_under_them() {
    let project @ Project { lead, issue, .. } = &Project::new();
    project.shell(&format!("git -C repo switch -qc {}", project.branch(lead)));
    let before = project.checkout();
    project.start(lead, &[], "true").finish().exits(1).says("an agent's work is checked out");
    let edit = project.start(lead, &["--base", "main"], "echo new >notes.txt");
    edit.finish().prints("git switch --detach");
    assert_eq!(project.checkout(), before);
    assert_eq!(lead.items(["task", "list", "--issue", issue])[0]["attempt"], 0);
}

#[test]
fn a_runner_that_wakes_from_suspension_leaves_the_worktree_to_its_successor() {
    let project @ Project { world, lead, .. } = &Project::new();
    let first = r#"echo a >a; echo begun >"$HOME/begun"; sleep 100"#;
    let first = project.start(lead, &["--lease-seconds", "2"], first);
    written(world, "begun");
    first.signal(Signal::STOP);
    let second = format!("echo b >b; git add b; {HOLD}; git status --short | grep -x 'A  b'");
    let second = project.start(lead, &[], &second);
    written(world, "held");
    first.signal(Signal::CONT);
    first.finish();
    world.write("go", "");
    second.finish().exits(0);
    assert_eq!(project.files(lead), "a b notes.txt");
}

#[test]
fn a_submodule_that_the_person_lacks_comes_from_its_url_or_is_named_in_the_briefing() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell("git init -q library; echo shelf >library/file");
    project.commit("library");
    project
        .shell("cd repo; git -c protocol.file.allow=always submodule --quiet add ../library lib");
    project.commit("repo");
    let configuration = project.shell("git clone -q repo fresh; cat fresh/.git/config");

    project.run_with(lead, &["--folder", "fresh"], "true");
    assert!(project.briefing().contains(r#"could not be checked out: `"lib"`"#));
    project.shell("git config --file .gitconfig protocol.file.allow always");
    project.wake(lead);
    project.run_with(lead, &["--folder", "fresh"], "grep shelf lib/file");
    assert_eq!(project.shell("cat fresh/.git/config"), configuration);
}

#[test]
fn submodules_are_there_and_what_is_changed_in_them_is_owned_up_to() {
    let project @ Project { lead, one, .. } = &Project::new();
    let add = "git -c protocol.file.allow=always submodule --quiet";
    project.shell("git init -q inner; echo deep >inner/file; git init -q library");
    project.commit("inner");
    project.shell(&format!("cd library; {add} add ../inner inner"));
    project.commit("library");
    project.shell(&format!("cd repo; {add} add ../library lib; {add} update --init --recursive"));
    project.commit("repo");
    project.shell("rm -rf library inner");

    project.run(lead, "cat lib/inner/file; echo edit >lib/new; git init -q scratch; echo a >a");
    let answer = project.answer(lead);
    assert!(answer.starts_with("deep") && answer.ends_with(r#"`"lib", "scratch"`."#), "{answer}");
    assert_eq!(project.files(lead), ".gitmodules a lib notes.txt");

    project.wake(one);
    project.run(one, "test -e lib/inner/file");
    project.close_and_tidy();
    assert!(project.worktree(lead).exists() && !project.worktree(one).exists());
    assert_eq!(project.shell("cd repo; git status --short; cat lib/inner/file"), "deep");
}

#[test]
fn setup_runs_once_without_the_token_and_its_files_are_never_committed() {
    let project @ Project { world, lead, issue, .. } = &Project::new();
    project.shell("echo secret >repo/.env");
    let failing = ["--setup", "touch half; echo 'no such package' >&2; false"];
    project.start(lead, &failing, "true").finish().prints("no such package");
    assert_eq!(lead.items(["task", "list", "--issue", issue])[0]["attempt"], 0);

    let setup = r#"cp "$SQUADPOST_CHECKOUT/.env" . && echo "ran$SQUADPOST_TOKEN" >>"$HOME/setups""#;
    let team = format!(
        "[agents.{}]\nworktree = true\nfolder = 'repo'\nsetup = '{setup}'\n\
         command = ['sh', '-c', 'grep -q secret .env && echo >>runs && echo done']",
        lead.name
    );
    world.write("team.toml", team);
    for _ in 0..2 {
        lead.ok(["run", "--once", "--wait", "100", "--team", "team.toml"]);
        project.wake(lead);
    }
    assert_eq!(written(world, "setups"), "ran");
    assert_eq!(project.files(lead), "notes.txt runs");
    assert!(!project.answer(lead).contains(".env"));
}

#[test]
fn a_worktree_goes_when_its_issue_is_at_rest_unless_it_holds_something() {
    let project @ Project { world, lead, one, two, .. } = &Project::new();
    project.shell("printf 'reports\\ntarget\\n' >repo/.gitignore");
    project.commit("repo");
    project.wake(one);
    project.wake(two);
    project.run(lead, "echo kept >notes.txt; mkdir target; echo built >target/a");
    project.run(one, "true");
    fs::write(project.worktree(one).join("by-hand"), "").unwrap();
    assert!(project.worktree(lead).exists());

    project.run(two, "mkdir reports; echo findings >reports/audit");
    assert_eq!([lead, one, two].map(|agent| project.worktree(agent).exists()), [false, true, true]);
    assert_eq!(project.committed(lead, "notes.txt"), "kept");

    project.wake(lead);
    let close = format!("squadpost issue close $SQUADPOST_ISSUE_ID; {HOLD}");
    let closing = project.start(lead, &[], &close);
    written(world, "held");
    project.tidy();
    assert!(project.worktree(lead).exists());
    world.write("go", "");
    closing.finish().exits(0);
    assert!(!project.worktree(lead).exists());
}

#[test]
fn a_worktree_comes_back_with_what_setup_made_and_sets_up_again_for_new_dependencies() {
    let project @ Project { lead, .. } = &Project::new();
    let setup = ["--setup", "echo ran >>runs; echo set up >notes.txt"];
    for script in ["true", "touch package.json", "true"] {
        project.run_with(lead, &setup, &format!(r#"cat notes.txt runs >>"$HOME/seen"; {script}"#));
        assert!(!project.worktree(lead).exists());
        project.wake(lead);
    }
    assert_eq!(project.shell("xargs <seen"), "set up ran set up ran set up ran ran");
}

#[test]
fn sparse_checkouts_and_safecrlf_are_no_obstacle() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell("cd repo; mkdir web api; touch web/a api/b; echo '* text=auto' >.gitattributes");
    project.commit("repo");
    project.shell("cd repo; git sparse-checkout set web; git config core.safecrlf true");
    project.run(lead, r"test ! -e api; mkdir docs; printf 'new\r\n' >docs/c");
    assert_eq!(project.files(lead), ".gitattributes api/b docs/c notes.txt web/a");
}

#[test]
fn a_filter_is_the_persons_script_and_not_the_agents() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell("cd repo; echo 'tr a-z A-Z' >up.sh; echo '*.up filter=up' >.gitattributes");
    project.commit("repo");
    project.shell("git -C repo config filter.up.clean 'sh up.sh'");
    project.run(lead, "echo 'echo edited' >up.sh; echo text >a.up");
    assert_eq!(project.committed(lead, "a.up"), "TEXT");
}

#[test]
fn a_branch_called_squadpost_is_refused_at_the_start() {
    let project @ Project { lead, .. } = &Project::new();
    project.shell("git -C repo branch squadpost");
    project.start(lead, &[], "true").finish().exits(1).says("git branch -m squadpost");
}

impl Project {
    /// Starts a runner that finds no work.
    fn tidy(&self) {
        let idle = ["run", "--once", "--wait", "0", "--worktree", "--folder", "repo", "--", "true"];
        self.world.agent("idle").ok(idle);
    }

    fn close_and_tidy(&self) {
        self.world.owner.ok(["issue", "close", &self.issue]);
        self.tidy();
    }
}
