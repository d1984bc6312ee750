//! `examples/overnight`: under `up`, as its README has it, and on the deployed stack if one is named.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Ran, Run, World, eventually, shell, squadpost, text, unique};

const COMMIT: &str =
    "git init && git config user.name Test && git config user.email t@example.invalid
    git add . && git commit -m 'Open the shop'";

fn example() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/overnight")
}

#[test]
fn what_is_proven_lands_with_one_merge_and_nothing_else_does() {
    let home = tempfile::tempdir().unwrap();
    let sh = |script: &str| shell(&squadpost(home.path()), &format!("cd shop; {script}"));
    let mut copy = shell(&squadpost(home.path()), r#"cp -R "$EXAMPLE" shop"#);
    copy.env("EXAMPLE", example()).run().exits(0);
    sh(COMMIT).run().exits(0);
    let up = sh("exec squadpost up").background();
    up.wait_for("Stop it with Ctrl-C.");
    play(&|script| sh(script).run(), "team", |_| String::new());
}

#[test]
#[ignore = "needs a stack"]
fn the_same_night_passes_on_a_stack() {
    let world = World::deployed().expect("no stack is named");
    // Tests share the stack, so the team has names of its own, and lands only its own issues.
    let prefix = unique("night");
    let mut copy = shell(&world.owner.command([]), r#"cp -R "$EXAMPLE" shop"#);
    copy.env("EXAMPLE", example()).run().exits(0);
    for (file, names) in [
        ("team.toml", &["agents.", "squads.", "leader = \"", "members = [\""][..]),
        ("agent.sh", &["echo \"@"]),
    ] {
        let path = world.folder().join("shop").join(file);
        let rename = |text: String, before| text.replace(before, &format!("{before}{prefix}-"));
        fs::write(&path, names.iter().fold(fs::read_to_string(&path).unwrap(), rename)).unwrap();
    }
    let sh = |script: &str| world.owner.shell(&format!("cd shop; {script}"));
    sh(&format!("{COMMIT}; squadpost apply team.toml")).exits(0);
    let _runner = world.owner.command(["run", "--team", "shop/team.toml"]).background();
    play(&sh, &format!("{prefix}-team"), |ready| ready.join(" "));
}

/// `naming` gives the arguments of `merge`, from the numbers of the issues that are ready.
fn play(sh: &dyn Fn(&str) -> Ran, squad: &str, naming: fn(&[String]) -> String) {
    let json = |words: &str| sh(&format!("squadpost --json {words}")).exits(0).json();
    sh(&format!("squadpost issue import backlog.md --assignee {squad}")).exits(0);
    let issues = || {
        let list = json(&format!("issue list --assignee {squad}"));
        Vec::from_iter(list["items"].as_array().unwrap().iter().rev().cloned())
    };
    let standing = |it: &Value| json!([it["progress"], it["check"]["verdict"], it["landing"]]);
    let ready = json!(["finished", "passed", "ready"]);
    let (weakened, given_up) =
        (json!(["finished", "tests_changed", null]), json!(["failed", null, null]));
    let morning = [&ready, &ready, &ready, &weakened, &given_up].map(Value::clone);
    eventually("the morning", || issues().iter().map(standing).eq(morning.clone()).then_some(()));
    let numbers = Vec::from_iter(issues().iter().map(|issue| issue["number"].to_string()));
    let runs = |number: &String| json(&format!("usage --issue {number}"))["runs"].as_u64().unwrap();
    assert_eq!(numbers.iter().map(runs).sum::<u64>(), 17, "the lie and the clash cost one each");
    let mail = json("inbox --history");
    let is_answer = |it: &&Value| text(&it["body"]).starts_with("It is done, and looks good");
    assert_eq!(mail["items"].as_array().unwrap().iter().filter(is_answer).count(), 4);
    assert_eq!(sh("git status --porcelain; git rev-list --count HEAD").stdout, "1\n");

    sh(&format!("squadpost merge {}", naming(&numbers[..3]))).exits(0);
    let landed =
        sh("sh test.sh && git status --porcelain && git rev-list --count HEAD && ls tests");
    assert_eq!(landed.stdout, "4\ndiscounted.sh\ndollars.sh\ntaxed.sh\ntotal.sh\n");
    sh("grep ^expect tests/total.sh; cat CHANGELOG.md")
        .prints("expect 201")
        .prints("- Discounts.")
        .prints("- Sales tax.");
}
