//! The code from which a run starts.

use super::{HERE, Project, THERE};
use crate::harness::text;

#[test]
fn whoever_is_woken_on_an_issue_starts_from_its_branch() {
    let project @ Project { lead, one, .. } = &Project::new().with_remote();
    project.run_with(lead, HERE, "echo second >notes.txt; echo a >a");
    let code = project.issue_code();
    assert_eq!([&code["files"], &code["insertions"], &code["deletions"]], [2, 2, 1]);
    assert_eq!(project.shell(&format!("git -C hub show {}:a", text(&code["branch"]))), "a");

    project.wake(one);
    project.run_with(one, THERE, "grep second notes.txt");
    assert_eq!(project.issue_code(), code);
}

#[test]
fn an_issue_has_the_code_of_those_before_it_which_is_no_part_of_its_own_change() {
    let project @ Project { world, lead, one, two, issue } = &Project::new().with_remote();
    let after = |agent: &str, before: &str| {
        let new = ["issue", "create", "Next", "--assignee", agent, "--after", before];
        text(&world.owner.json(new)["id"]).to_owned()
    };
    let last = after(&two.name, &after(&one.name, issue));
    project.run_with(lead, HERE, "echo a >a; echo It is called parse_size.");
    project.shell("cd there; touch merged; git add .; git commit -qm merged; git push -q");
    project.run_with(one, THERE, r#"grep -q parse_size "$HOME/briefing"; cat a"#);
    project.run_with(two, HERE, "cat a merged >b");
    assert_eq!(world.owner.get(&format!("/issues/{last}"))["code"]["files"], 1);
}

#[test]
fn with_a_remote_the_base_is_its_default_branch_and_nothing_private_is_pushed() {
    let project @ Project { lead, .. } = &Project::new().with_remote();
    project.shell("cd there; echo merged >notes.txt; git commit -qam merged; git push -q");
    project.shell("cd repo; git switch -qc private; touch diary");
    project.commit("repo");
    project.run_with(lead, HERE, "cp notes.txt copy");
    assert_eq!(project.files(lead), "copy notes.txt");
    assert_eq!(project.committed(lead, "copy"), "merged");
}

#[test]
fn an_issue_keeps_its_base_and_a_follow_up_sees_what_that_has_gained() {
    let project @ Project { lead, .. } = &Project::new();
    project.start(lead, &["--base", "mian"], "true").finish().exits(1).says("no such branch");
    project.run(lead, "echo a >a");
    project.shell("cd repo; touch gained; git add .; git commit -qm gained; git switch -qc side");
    project.shell("cd repo; touch side; git add .; git commit -qm side");
    project.wake(lead);
    project.run(lead, "echo b >b");
    assert_eq!(project.files(lead), "a b gained notes.txt");
    assert_eq!(project.issue_code()["files"], 2);
}

#[test]
fn a_conflict_with_the_base_is_for_the_author_and_not_the_reviewer() {
    let project @ Project { lead, one, .. } = &Project::new();
    project.run(lead, "echo mine >notes.txt");
    project.shell("cd repo; echo theirs >notes.txt; git commit -qam theirs");
    project.wake(one);
    project.run(one, "cat notes.txt");
    let answer = project.answer(one);
    assert!(
        answer.starts_with("mine\n") && answer.contains("did not have what the base"),
        "{answer}"
    );

    project.wake(lead);
    project.run(lead, "grep theirs notes.txt; echo both >notes.txt");
}

#[test]
fn an_issues_branch_is_not_moved_under_the_person_nor_taken_from_another_workspace() {
    let project @ Project { lead, one, .. } = &Project::new();
    let base = &["--base", "main"];
    project.run(lead, "echo a >a");
    let branch = text(&project.issue_code()["branch"]).to_owned();
    project.shell(&format!("git -C repo switch -q {branch}"));
    let before = project.checkout();
    project.wake(lead);
    project.run_with(lead, base, "echo b >b; echo done");
    assert!(project.answer(lead).contains("so run `git merge"), "{}", project.answer(lead));
    assert_eq!(project.checkout(), before);
    project.wake(one);
    project.run_with(one, base, "cat b");

    let other = Project::new();
    let title = &other.world.owner.get(&format!("/issues/{}", other.issue))["number"];
    let taken = format!("squadpost/{title}-{}", branch.split_once('-').unwrap().1);
    other.shell(&format!("cd repo; git branch {taken} $(git commit-tree -p HEAD -m old HEAD:)"));
    other.run(&other.lead, "echo a >a");
    assert!(text(&other.issue_code()["branch"]).starts_with(&format!("{taken}-")));
}
