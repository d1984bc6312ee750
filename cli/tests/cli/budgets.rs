//! `squadpost budget` and `squadpost usage`, and budgets in team files.

use serde_json::{Value, json};

use crate::harness::{User, World, text};

/// Does the agent's next task, and reports `usage`.
fn spend(agent: &User, usage: &Value) {
    let script =
        format!(r#"echo '{}' >> "$SQUADPOST_REPORT"; echo Done."#, json!({"usage": usage}));
    agent
        .run(["run", "--once", "--wait", "100", "--", "sh", "-c", &script])
        .exits(0)
        .prints("done");
}

/// An issue whose one run is used, and whose second task therefore waits.
fn over_budget(world: &World, agent: &User) -> String {
    let create = ["issue", "create", "Paint", "--assignee", &agent.name, "--budget-runs", "1"];
    let issue = world.owner.json(create)["number"].to_string();
    spend(agent, &json!({}));
    let before = agent.received(1).len();
    world.owner.ok(["comment", &issue, "Once more."]);
    agent.received(before + 1);
    agent.run(["task", "claim"]).exits(0).says("a budget holds it").says("1 run");
    issue
}

/// The words of the table's row that starts with `name`.
#[track_caller]
fn row(table: &str, name: &str) -> String {
    let row = table.lines().find_map(|line| line.strip_prefix(name));
    row.unwrap_or_else(|| panic!("no {name} in {table}"))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn every_kind_of_budget_is_set_shown_and_removed() {
    let world = World::local();
    let (owner, agent) = (&world.owner, world.create("agent", "ada"));
    owner.ok(["squad", "create", "web", "--leader", "ada"]);
    owner.issue("ada");
    owner.ok(["budget", "remove", "--chain"]);
    for (scope, show) in [
        ("--chain", "settings"),
        ("--workspace", "settings"),
        ("--agent=ada", "agent show ada"),
        ("--squad=web", "squad show web"),
        ("--issue=1", "issue show 1"),
    ] {
        owner.ok(["budget", "set", scope, "--runs", "7", "--tokens", "8"]);
        owner.run(["budget", "set", scope, "--usd", "$1.25"]).prints("7 runs, 8 tokens, $1.25");
        owner.run(["budget"]).prints("7 runs, 8 tokens, $1.25");
        owner.run(show.split(' ')).prints("1.25");
        agent.run(["budget", "remove", scope]).exits(1).says("forbidden");
        owner.ok(["budget", "remove", scope, "--tokens"]);
        assert_eq!(owner.items(["budget", "list"])[0]["budget"], json!({"runs": 7, "usd": 1.25}));
        owner.run(["budget", "remove", scope]).prints("no limit");
        assert_eq!(owner.ok(["budget", "list"]), "No budgets.\n");
    }
}

#[test]
fn a_budget_needs_one_scope_and_a_limit_that_is_a_sum() {
    let world = World::any();
    for (words, cause) in [
        ("--runs 1", "--chain"),
        ("--chain", "--runs"),
        ("--chain --workspace --runs 1", "cannot be used with"),
        ("--chain --usd five", "such as 5 or 0.50"),
        ("--chain --usd NaN", "such as 5 or 0.50"),
    ] {
        world.owner.run(["budget", "set"].into_iter().chain(words.split(' '))).exits(2).says(cause);
    }
}

#[test]
fn attention_names_the_command_that_releases_a_budget_and_it_works_once() {
    let world = World::local();
    let agent = world.agent("worker");
    over_budget(&world, &agent);
    let listed = world.owner.ok(["attention"]);
    let command = listed.split('`').find(|it| it.starts_with("squadpost budget release")).unwrap();
    assert_eq!(command, "squadpost budget release issue/1");
    world.owner.shell(command).exits(0).prints("as much again");
    world.owner.shell(command).exits(1).says("somebody was quicker");
    world.owner.run(["budget", "release"]).exits(1).says("no budget waits for you");
    spend(&agent, &json!({}));
}

#[test]
fn the_work_that_a_budget_holds_can_be_discarded_and_two_budgets_need_a_name() {
    let world = World::local();
    let [first, second] = ["first", "second"].map(|name| world.agent(name));
    let issues = [over_budget(&world, &first), over_budget(&world, &second)];
    world.owner.run(["budget", "release", "--discard"]).exits(2).says("several budgets");
    world.owner.ok(["budget", "set", "--issue", &issues[0], "--runs", "5"]);
    world.owner.run(["budget", "release", "--discard"]).exits(0).prints("Cancelled");
    let cancelled = world.owner.items(["task", "list", "--state", "cancelled"]);
    assert_eq!(
        Vec::from_iter(cancelled.iter().map(|it| text(&it["agent"]["name"]))),
        [&second.name]
    );
}

#[test]
fn usage_is_shown_by_issue_agent_squad_and_day_and_unknown_is_not_zero() {
    let world = World::local();
    let (owner, [ada, bo]) = (&world.owner, ["ada", "bo"].map(|name| world.create("agent", name)));
    owner.run(["usage"]).exits(0).prints("No run has ended.");
    owner.ok(["squad", "create", "web", "--leader", "ada"]);
    owner.issue("web");
    owner.issue("bo");
    spend(&ada, &json!({"input_tokens": 100, "output_tokens": 7, "usd": 0.004}));
    spend(&bo, &json!({}));

    let (known, unknown) = ("1 100 unknown 7 $0.004", "1 unknown unknown unknown unknown");
    for (by, first, second) in
        [("agent", "ada", "bo"), ("issue", "#1", "#2"), ("squad", "web", "(no squad)")]
    {
        let table = owner.ok(["usage", "--by", by]);
        assert_eq!([row(&table, first), row(&table, second)], [known, unknown]);
    }
    let days = owner.run(["usage", "--by", "day", "--since", "2d"]);
    let days = days.prints("1 of 2 runs reported no dollars").stdout;
    assert_eq!(row(&days, "(total)"), "2 100+ unknown 7+ $0.004+");
    assert_eq!(row(&owner.ok(["usage", "--squad", "web"]), "(total)"), known);
    owner.run(["usage", "--since", "8000-01-01"]).prints("No run has ended.");
    owner.run(["usage", "--since", "soon"]).exits(2).says("2026-01-31");

    owner.ok(["budget", "set", "--issue", "1", "--usd", "5"]);
    assert_eq!(row(&owner.ok(["budget"]), "issue 1"), "$5.00 1 run, 107 tokens, $0.004");
}

#[test]
fn a_team_files_budgets_are_applied_once_and_go_only_when_it_says_so() {
    let world = World::local();
    let apply = |budget: &str| {
        let [chain, daily] = ["chain", "daily"].map(|key| {
            if budget.is_empty() { String::new() } else { format!("{key}_budget = {budget}") }
        });
        let file = format!(
            "[settings]\n{chain}\n{daily}\n[agents.ada]\n{daily}\n[squads.web]\nleader = 'ada'\n{daily}"
        );
        world.write("team.toml", file);
        world.owner.ok(["apply", "team.toml", "--prune"]);
        world.owner.run(["apply", "team.toml", "--prune"]).prints("Nothing to change.");
        Vec::from_iter(world.owner.items(["budget"]).iter().map(|it| it["budget"].clone()))
    };
    assert_eq!(apply("{ runs = 9, usd = 5 }"), vec![json!({"runs": 9, "usd": 5.0}); 4]);
    assert_eq!(apply("{ usd = 0.1 }"), vec![json!({"usd": 0.1}); 4]);
    assert_eq!(apply("").len(), 4);
    assert_eq!(apply("{}").len(), 0);
}
