//! Opening, editing and closing many issues.

use serde_json::json;

use crate::harness::{World, text};

const BACKLOG: &str = "# Tonight\r
\r
- [ ] Parse sizes\r
  It is the inverse of `naturalsize`.\r
- [x] Done last week\r
- [ ] Add a command line (after 1, 2)\r
- [ ] (P0) Stop the crash\r
";

#[test]
fn a_list_becomes_issues_once_which_run_by_priority_and_order() {
    let world = World::local();
    let (owner, dev) = (&world.owner, world.agent("dev"));
    let utf16 =
        format!("\u{feff}{BACKLOG}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    world.write("backlog.md", utf16);
    let import = ["issue", "import", "backlog.md", "--assignee", &dev.name];
    owner.run(import.into_iter().chain(["--dry-run"])).exits(0).prints("Stop the crash");
    assert!(owner.items(["issue", "list"]).is_empty());

    for outcome in ["opened", "skipped"] {
        let items = owner.items(import);
        assert_eq!(Vec::from_iter(items.iter().map(|it| text(&it["outcome"]))), [outcome; 3]);
    }
    let last = owner.json(["issue", "show", "3"]);
    assert_eq!((text(&last["title"]), &last["after_numbers"]), ("Add a command line", &json!([2])));
    assert_eq!(owner.json(["issue", "show", "2"])["body"], "It is the inverse of `naturalsize`.");
    for title in ["Stop the crash", "Parse sizes", "Add a command line"] {
        dev.run(["run", "--once", "--", "echo", "Done."]).exits(0).prints(title);
    }
}

#[test]
fn a_mistake_anywhere_in_the_list_opens_nothing() {
    let world = World::local();
    let long = format!("- {}", "long ".repeat(200));
    for (second, cause) in
        [("- B (after #9)", "9"), ("- B (after 3)", "no item 3"), (&long, "title")]
    {
        world.write("backlog.md", format!("- A\n{second}"));
        world.owner.run(["issue", "import", "backlog.md"]).exits(1).says("line 2").says(cause);
    }
    assert!(world.owner.items(["issue", "list"]).is_empty());
}

#[test]
fn an_issue_is_edited_and_several_are_closed_though_one_is_missing() {
    let World { owner, .. } = &World::local();
    owner.run(["issue", "create", "One", "--priority", "P3"]).exits(0).prints("P3");
    owner.ok(["issue", "create", "Two"]);
    owner.run(["issue", "edit", "1"]).exits(2);
    let edited =
        owner.json(["issue", "edit", "1", "--title", "Uno", "--body", "Why.", "--priority", "0"]);
    assert_eq!(
        [&edited["title"], &edited["body"], &edited["priority"]],
        [&json!("Uno"), &json!("Why."), &json!(0)]
    );

    owner.run(["issue", "close", "1", "9", "2"]).exits(1).says("9").prints("Two");
    assert_eq!(owner.items(["issue", "list", "--status", "closed"]).len(), 2);
}
