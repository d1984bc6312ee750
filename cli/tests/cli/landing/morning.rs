//! `status`, `diff`, `merge` and `reject`.

use rustix::process::Signal;

use super::{Night, adds};
use crate::harness::{Run, World, eventually};

#[test]
fn one_command_lands_all_that_is_ready_and_clears_up() {
    let night = Night::with(World::any(), "");
    let _runner = night.start();
    let issues = night.ready(["a", "b"]);
    let diff = night.run(&["diff", &issues[1]]).exits(0).prints("+- b").stdout;
    assert!(diff.contains("b.txt") && !diff.contains("a.txt"), "{diff}");
    night.run(&["diff", &issues[1], "--stat"]).exits(0).prints("2 files changed");

    night.sh("echo mine >>test.sh; echo mine >new");
    let checks = night.count("checks");
    night.run(&["merge"]).exits(0).prints(&format!("Merged #{} b", issues[1]));
    assert_eq!((night.count("checks"), &*night.changes("main")), (checks, "a b"));
    assert_eq!(night.sh("cat b.txt; git status --short"), "b\n M test.sh\n?? new");
    assert_eq!(night.sh("git branch --format='%(refname:short)' | xargs"), "main squadpost/ready");
    assert_eq!(night.sh("git worktree list | grep -vc /check-"), "1");
    for issue in issues.iter().map(|it| night.issue(it)) {
        assert_eq!([&issue["landing"], &issue["status"]], ["merged", "closed"]);
    }
    night.run(&["merge", &issues[0]]).exits(0);
    night.run(&["diff", &issues[0]]).exits(0).prints("+- a");
    night.run(&["reject", &issues[0]]).exits(1).says("is merged");
}

#[test]
fn status_groups_the_night_and_names_the_commands() {
    let night = Night::new();
    let all = [
        night.open("weak", "echo 11 >price.txt; echo true >tests/price.sh"),
        night.open("idle", ""),
        night.open("good", &adds("good")),
    ];
    let _runner = night.start();
    night.await_all("landing", "ready", &all[2..]);
    let status = night.run(&["status"]).exits(0).stdout;
    let parts = Vec::from_iter(status.split("\n\n"));
    for (part, words) in parts.iter().zip([
        ["Ready (1): squadpost merge\n", "#3  good", "passed at"],
        ["Needs a look (1)\n", "squadpost diff 1", "tests/price.sh"],
        ["No code changed (1)\n", "#2  idle", "I have done idle."],
    ]) {
        assert!(words.iter().all(|word| part.contains(word)), "{status}");
    }
    assert_eq!(parts.len(), 4, "{status}");

    let review = night.run(&["--json", "diff", "1"]).exits(0).json();
    assert_eq!(review["diff"]["tests"][0], "tests/price.sh");
    assert!(review["diff"]["text"].as_str().unwrap().starts_with("diff --git a/tests/price.sh"));
    night.world.owner.run(["diff", "3"]).exits(0).prints("+- good");
}

#[test]
fn a_rejected_issues_code_arrives_through_no_other_and_costs_one_check() {
    let night = Night::new();
    let runner = night.start();
    let [a, b, c, d] = night.ready(["a", "b", "c", "d"]);
    let after = night.open_with("after", "echo x >after.txt", &["--after", &b]);
    night.await_all("landing", "ready", &[&after]);
    runner.signal(Signal::INT);
    runner.finish().exits(0);

    let (runs, checks) = (night.count("runs"), night.count("checks"));
    night.run(&["reject", &b, "--dry-run"]).exits(0).prints("Would reject #5 after");
    night.run(&["reject", &b]).exits(0).prints("Rejected #2 b\nRejected #5 after");
    assert_eq!(night.changes("squadpost/ready"), "a c d");
    night.run(&["merge", &b]).exits(1).prints("It was rejected");
    night.run(&["merge"]).exits(0);
    assert_eq!((night.count("runs"), night.count("checks")), (runs, checks + 1));
    assert_eq!(
        (&*night.changes("main"), &*night.files("main")),
        ("a c d", "a.txt c.txt d.txt price.txt")
    );
    night.await_all("landing", "merged", &[a, c, d]);
    night.await_all("landing", "rejected", &[b, after]);
    assert_eq!(night.sh("git show squadpost/2-b:b.txt"), "b");
}

#[test]
fn a_named_issue_lands_without_those_that_it_was_mended_on() {
    let night = Night::new();
    let _runner = night.start();
    let [a, b] = night.ready(["a", "b"]);
    night.run(&["merge", &b]).exits(0);
    assert_eq!((&*night.changes("main"), &*night.files("main")), ("b", "b.txt price.txt"));
    eventually("the rest", || (night.changes("squadpost/ready") == "b a").then_some(()));
    night.await_all("landing", "ready", &[a]);
}

#[test]
fn the_base_never_moves_to_files_that_fail() {
    let night = Night::with(World::local(), "[agents.exempt]\ncheck = ''\n");
    let _runner = night.start();
    let [good, bad] = [("good", adds("good")), ("bad", "echo 11 >price.txt".to_owned())]
        .map(|(title, script)| night.open_with(title, &script, &["--assignee", "exempt"]));
    night.await_all("progress", "finished", &[&good, &bad]);
    night.run(&["status"]).exits(0).prints("squadpost merge 1").prints("unchecked");
    night
        .run(&["merge", &good, &bad])
        .exits(1)
        .prints("Merged #1")
        .prints("tests/price.sh is broken");
    assert_eq!(night.sh("cat price.txt good.txt | xargs"), "10 good");
}

#[test]
fn uncommitted_changes_in_the_way_stop_the_merge_and_are_kept() {
    let night = Night::new();
    let _runner = night.start();
    let [a] = night.ready(["a"]);
    night.sh("echo mine >a.txt; git config merge.autostash true");
    night.run(&["merge"]).exits(1).says("nothing has landed").says("a.txt");
    assert_eq!(night.sh("cat a.txt; git rev-list --count main"), "mine\n1");
    night.await_all("landing", "ready", &[&a]);

    night.sh("git switch -qc elsewhere");
    night.run(&["merge"]).exits(0);
    assert_eq!(
        (&*night.changes("main"), &*night.sh("cat a.txt; git branch --show-current")),
        ("a", "mine\nelsewhere")
    );
}

#[test]
fn a_merge_by_hand_is_noticed_in_any_form() {
    let night = Night::new();
    let _runner = night.start();
    let ways = [
        ("a", "git merge -q --no-ff -m merged squadpost/1-a"),
        ("b", "git cherry-pick squadpost/ready"),
        ("c", "git merge -q --squash squadpost/3-c; git commit -qm mine"),
    ];
    for (title, by_hand) in ways {
        let [issue] = night.ready([title]);
        night.sh(by_hand);
        night.await_all("landing", "merged", &[issue]);
    }
    assert_eq!(night.changes("main"), "a b c");
}

#[test]
fn a_follow_up_on_a_merged_issue_starts_from_the_base_and_lands_too() {
    let night = Night::new();
    let _runner = night.start();
    let [a] = night.ready(["a"]);
    night.run(&["merge"]).exits(0);
    night.follow_up(&a, "echo more >>a.txt");
    night.await_all("landing", "ready", &[&a]);
    assert!(!night.read("a.briefing").contains("Not in your worktree"));
    night.run(&["merge"]).exits(0);
    assert_eq!(night.sh("cat a.txt | xargs"), "a more");
}

#[test]
fn merge_needs_no_runner_and_no_service_and_is_for_humans() {
    let mut night = Night::new();
    let runner = night.start();
    let [a] = night.ready(["a"]);
    drop(runner);
    let agent = night.world.agent("other");
    for words in [&["merge"][..], &["reject", &a]] {
        night.command(words).env("SQUADPOST_TOKEN", &agent.token).run().exits(1).says("human");
    }
    night.world.owner.run(["merge"]).exits(1).says("--team");

    night.sh("echo mine >mine.txt; git add mine.txt; git commit -qm mine");
    night.world.kill_service();
    let mut merge = night.command(&["merge"]);
    merge.env_remove("SQUADPOST_URL").env_remove("SQUADPOST_TOKEN");
    merge.run().exits(0).says("Checking #1 on the base.").prints("Merged #1 a");
    assert_eq!(night.files("main"), "a.txt mine.txt price.txt");
}
