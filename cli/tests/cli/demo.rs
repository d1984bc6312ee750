//! `squadpost demo`.

use rustix::process::Signal;

use crate::harness::{Run, squadpost, text};

#[test]
fn the_story_is_told_by_the_real_service_and_leaves_nothing_behind() {
    let home = tempfile::tempdir().unwrap();
    let story = squadpost(home.path()).arg("demo").env("TMPDIR", home.path()).run();
    let story = story
        .exits(0)
        .prints("1: \"Done. All tests pass.\" (failed)")
        .prints("FAILED: dollars 105 gives 1.5, not 1.05")
        .prints("conflicts with the ready branch in these files: CHANGELOG.md, prices.sh")
        .prints("dev: I have kept both changes.")
        .prints("tests_changed")
        .prints("no gold")
        .prints("Skipped 2 earlier messages")
        .prints("web-dev asks for work\n    No task is waiting.")
        .prints("lists agents\n    web-dev, web-lead\n")
        .prints("blocked  data-dev  via mention  outside_squad")
        .prints("from web-lead via mention: @web-dev @data-dev please fix the form.")
        .prints("data-dev reads its inbox\n    No new messages.")
        .prints("@web-dev you're welcome!\"\n    queued")
        .prints("held  web-lead  via mention  loop_guard")
        .prints("skipped your message as old mail")
        .prints("via system: The loop guard");
    let log = story.stdout.split("$ git log").nth(1).unwrap().split("\n\n").next().unwrap();
    let landed = ["discounts", "sales tax", "dollars", "five cents"].map(|it| log.contains(it));
    assert_eq!(landed, [true, true, true, false], "{log}");
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
fn without_git_it_says_so_and_shows_the_rules() {
    let home = tempfile::tempdir().unwrap();
    let story = squadpost(home.path()).arg("demo").env("PATH", home.path()).run();
    story.exits(0).says("left out: cannot use git").prints("loop_guard");
}

#[test]
fn a_kept_service_takes_commands_until_it_is_interrupted() {
    let home = tempfile::tempdir().unwrap();
    let demo = squadpost(home.path())
        .args(["demo", "--keep", "--json"])
        .env("TMPDIR", home.path())
        .background();
    let printed = demo.wait_for("{\"url\"");
    let kept: serde_json::Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    let token = std::fs::read_to_string(format!("{}/owner.token", text(&kept["data"]))).unwrap();

    let mut release = squadpost(home.path());
    release.arg("release").env("SQUADPOST_URL", text(&kept["url"])).env("SQUADPOST_TOKEN", token);
    release.run().exits(0).prints("Released 1 wake.");
    demo.signal(Signal::INT);
    demo.finish().exits(0);
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}
