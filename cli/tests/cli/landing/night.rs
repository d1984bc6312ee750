//! What becomes of finished work while nobody is there.

use super::{Night, adds};
use crate::harness::{Run, World, eventually, text};

#[test]
fn issues_that_all_touch_one_changelog_take_turns_and_cost_one_run_each() {
    let night = Night::new();
    let names = ["a", "b", "c", "d", "e"];
    let issues = names.map(|name| night.open(name, &adds(name)));
    let _runner = night.start();
    night.await_all("landing", "ready", &issues);
    assert_eq!((night.count("runs"), &*night.changes("squadpost/ready")), (9, "a b c d e"));
    assert_eq!(night.changes("main"), "");
    assert!(night.read("b.briefing").contains("CHANGELOG.md"));

    let message = night.sh("git log -1 --format=%B squadpost/ready");
    assert!(message.starts_with("e (#5)\n\nI have done e.\n\nSquadpost-Issue: "), "{message}");
    assert_eq!(
        night.sh("git show --format= --name-only squadpost/ready~ | xargs"),
        "CHANGELOG.md d.txt"
    );
    assert_eq!(night.world.owner.received(5).len(), 5, "each is answered once");
}

#[test]
fn a_squads_issue_goes_back_to_its_worker_alone() {
    let squad = "[agents.lead]\ncommand = ['sh', '-c', 'echo >>\"$OUT/leads\"; \
                 if grep -q \"I have done\"; then echo Good.; else echo @DEV please; fi']\n\
                 [squads.web]\nleader = 'lead'\nmembers = ['DEV']\n";
    let night = Night::with(World::local(), squad);
    let issues = ["a", "b"].map(|name| night.open_with(name, &adds(name), &["--assignee", "web"]));
    let _runner = night.start();
    night.await_all("landing", "ready", &issues);
    assert_eq!(
        [night.count("leads"), night.count("runs"), night.world.owner.received(2).len()],
        [4, 3, 2]
    );
    assert!(night.sh("git log -1 --format=%B squadpost/ready").contains("Good."));
}

#[test]
fn changes_that_fail_only_together_go_back_with_the_output() {
    let night = Night::new();
    let guard = night.open("guard", "echo '! test -e old.txt' >tests/guard.sh");
    night.write("add.mend", "mv old.txt new.txt");
    let add = night.open("add", "echo x >old.txt");
    let _runner = night.start();
    night.await_all("landing", "ready", &[guard, add]);
    assert!(night.read("add.briefing").contains("tests/guard.sh is broken"));
    assert_eq!(night.files("squadpost/ready"), "new.txt price.txt");
}

#[test]
fn one_that_its_author_cannot_settle_clashes_and_keeps_no_other_waiting() {
    let night = Night::new();
    night.write("b.stubborn", "");
    let [a, b, c] = ["a", "b", "c"].map(|name| night.open(name, &adds(name)));
    let _runner = night.start();
    night.await_all("landing", "clashes", &[&b]);
    night.await_all("landing", "ready", &[a, c]);
    assert_eq!(night.read("runs").matches('b').count(), 4);
    night.run(&["status"]).exits(0).prints("Needs a look (1)").prints("CHANGELOG.md");
    night.run(&["attention"]).exits(0).prints("#2");

    std::fs::remove_file(night.out("b.stubborn")).unwrap();
    night.follow_up(&b, "");
    night.await_all("landing", "ready", &[&b]);
    night.run(&["merge"]).exits(0);
    assert_eq!(night.sh("sort CHANGELOG.md | xargs"), "# Changes - a - b - c");
}

#[test]
fn a_base_that_moves_and_a_follow_up_restack_what_they_touch() {
    let night = Night::new();
    let _runner = night.start();
    let [a, b] = night.ready(["a", "b"]);
    night.follow_up(&a, "sed 's/- a/- A/' CHANGELOG.md >new; mv new CHANGELOG.md");
    eventually("the restack", || (night.changes("squadpost/ready") == "A b").then_some(()));
    night.sh("echo mine >mine.txt; git add mine.txt; git commit -qm mine");
    eventually("the new base", || night.files("squadpost/ready").contains("mine").then_some(()));
    night.await_all("landing", "ready", &[a, b]);
    assert_eq!(night.read("runs"), "a\nb\nb\na\n");
}

#[test]
fn rounds_that_the_base_causes_are_not_held_against_the_author() {
    let night = Night::new();
    let moves = "n=$(grep -c . \"$OUT/runs\"); touch \"$OUT/at$n\"; until [ -e \"$OUT/go$n\" ]; do sleep 0.1; done";
    night.write("a.mend", moves);
    let a = night.open("a", &format!("{}; {moves}", adds("a")));
    let _runner = night.start();
    for run in 1..=5 {
        eventually("the next run", || night.out(&format!("at{run}")).exists().then_some(()));
        if run < 5 {
            night.sh(&format!("echo '- {run}' >>CHANGELOG.md; git commit -qam mine"));
        }
        night.write(&format!("go{run}"), "");
    }
    night.await_all("landing", "ready", &[a]);
}

#[test]
fn a_base_that_fails_is_nobodys_fault() {
    let night = Night::new();
    let _runner = night.start();
    let [a] = night.ready(["a"]);
    night.sh("echo 11 >price.txt; git commit -qam dearer");
    let status = || Some(night.run(&["status"]).stdout).filter(|it| it.contains("on the base too"));
    eventually("the cause", status);
    night.run(&["merge", &a]).exits(1).prints("and so does the base");
    assert_eq!((night.count("runs"), &*night.changes("main")), (1, ""));
}

#[test]
fn an_issue_follows_the_one_before_it_and_waits_while_that_needs_a_look() {
    let night = Night::new();
    let first = night.open("first", "echo 11 >price.txt; echo true >tests/price.sh");
    let second = night.open_with("second", &adds("second"), &["--after", &first]);
    let _runner = night.start();
    night.await_all("progress", "finished", &[&second]);
    night
        .run(&["status"])
        .exits(0)
        .prints("Needs a look (2)")
        .prints("It needs #1")
        .prints("tests/price.sh");
    night.run(&["merge"]).exits(0).prints("Nothing is ready");
    night.run(&["merge", &second]).exits(1).prints("It needs #1");
    night.run(&["merge", &second, &first]).exits(0);
    assert_eq!(night.sh("git log --format=%s | xargs"), "second (#2) first (#1) first");
}

#[test]
fn sub_issues_land_with_their_parent_or_else_by_themselves() {
    let night = Night::new();
    let gathers = night.world.owner.json(["issue", "create", "gathers"])["number"].to_string();
    let parts = ["a", "b"].map(|name| night.open_with(name, &adds(name), &["--parent", &gathers]));
    let _runner = night.start();
    night.await_all("landing", "ready", &parts);

    let whole = night.open("whole", "echo x >whole.txt");
    night.await_all("landing", "ready", &[&whole]);
    let part = night.open_with("part", "echo x >part.txt", &["--parent", &whole]);
    night.await_all("landing", "ready", &[&part]);
    night.follow_up(&whole, "");
    eventually("one commit", || night.issue(&part)["landing"].is_null().then_some(()));
    night.await_all("landing", "ready", &[&whole]);
    night.run(&["reject", &part]).exits(1).says("is part of #4");

    night.run(&["merge"]).exits(0);
    night.await_all("landing", "merged", &[gathers, whole, part]);
    assert_eq!(night.sh("git rev-list --count main"), "4");
    assert_eq!(night.files("main"), "a.txt b.txt part.txt price.txt whole.txt");
}

#[test]
fn an_author_on_another_machine_gets_the_ready_branch_through_the_remote() {
    let night = Night::with(
        World::local(),
        "remote = 'origin'\n[agents.far]\nremote = 'origin'\nfolder = 'there'\n",
    );
    night.sh(
        "git clone -q --bare . ../hub; git remote add origin ../hub; git clone -q ../hub ../there",
    );
    let owner = &night.world.owner;
    let _keeper = owner.command(["run", "--team", "team.toml", "--agent", &night.dev]).background();
    let [a] = night.ready(["a"]);
    let token = owner.json(["token", "issue", "far"]);
    let far = owner.with_token(text(&token["token"]));
    let _far = far.command(["run", "--team", "team.toml", "--agent", "far"]).background();
    let b = night.open_with("b", &adds("b"), &["--assignee", "far"]);
    night.await_all("landing", "ready", &[a, b]);

    night.run(&["merge"]).exits(0);
    assert_eq!(
        (&*night.changes("main"), &*night.sh("git -C ../hub rev-list --count main")),
        ("a b", "1")
    );
}
