//! `forge`, with its keys in a team file and its check in `doctor`.

use serde_json::{Value, json};

use crate::harness::{Mock, Ran, Reply, World};

const TOKEN: &str = "the-forges-token";

const TEAM: &str = r#"[agents.worker]

[humans.ann]

[forge]
repositories = ["acme/shop"]
logins = { Octocat = "ann" }
"#;

fn repository() -> Reply {
    Reply::Json(200, json!({"id": 7, "default_branch": "main"}))
}

/// A service whose token is for `forge` alone.
fn world_for(forge: &Mock) -> World {
    let mut world = World::local();
    world.restart_service_with(&[
        ("SQUADPOST_FORGE_TOKEN", TOKEN),
        ("SQUADPOST_FORGE_API", &forge.url),
    ]);
    world
}

fn apply(world: &World, team: &str, flags: &[&str]) -> Ran {
    world.write("team.toml", team);
    world.owner.run(["apply", "team.toml"].into_iter().chain(flags.iter().copied()))
}

#[test]
fn without_a_token_connecting_says_where_one_goes() {
    let (world, forge) = (World::local(), Mock::replying([repository()]));
    let connect = |name| world.owner.run(["forge", "connect", name, "--api", &forge.url]);
    connect("acme/shop").exits(1).says("SQUADPOST_FORGE_TOKEN");
    connect("shop").exits(2).says("OWNER/REPO");
    world.owner.run(["forge", "list"]).exits(0).prints("No repository is connected.");
    world.owner.run(["forge", "disconnect", "acme/shop"]).exits(1).says("is not connected");
    assert!(forge.requests().is_empty());
}

#[test]
fn a_team_file_connects_maps_and_disconnects() {
    let forge = Mock::replying([repository()]);
    let world = world_for(&forge);
    let connected = || Value::from(world.owner.items(["forge", "list"]));
    for (right, wrong, cause) in [
        ("acme/shop", "shop", "line 6: a repository goes by OWNER/REPO"),
        ("Octocat", "\"@octocat\"", "line 7: a key of `logins`"),
        ("= \"ann\"", "= \"worker\"", "line 7: no human is called `worker`"),
        ("logins", "token", "line 7: unknown key `token`"),
    ] {
        apply(&world, &TEAM.replace(right, wrong), &[]).exits(1).says(cause);
    }

    apply(&world, TEAM, &[]).exits(0).prints("connect repository acme/shop");
    apply(&world, TEAM, &["--prune"]).exits(0).prints("Nothing to change.");
    assert_eq!(connected()[0]["logins"]["octocat"]["name"], "ann");

    apply(&world, &TEAM.replace("Octocat", "hubot"), &[]).exits(0);
    world.owner.run(["forge", "list"]).exits(0).prints("hubot=ann, octocat=ann");
    apply(&world, "[agents.worker]", &["--prune"]).exits(0).prints("Nothing to change.");
    apply(&world, &TEAM.replace("\"acme/shop\"", ""), &["--prune"]).exits(0);
    assert_eq!(connected(), json!([]));
}

#[test]
fn doctor_asks_the_forge_and_names_a_token_that_is_refused() {
    let [may_write, revoked] = [422, 401].map(|it| Reply::Json(it, json!({"message": TOKEN})));
    let forge = Mock::replying([repository(), may_write.clone(), may_write, revoked]);
    let World { owner, .. } = &world_for(&forge);
    owner.run(["forge", "connect", "acme/shop"]).exits(0).prints(&forge.url);
    let shown = [
        owner.run(["doctor"]).exits(1).prints("acme/shop: The forge refuses the token"),
        owner.run(["forge", "sync"]).exits(1).prints("failing"),
        owner.run(["attention"]).exits(0).prints("SQUADPOST_FORGE_TOKEN"),
    ];
    assert!(!format!("{shown:?}").contains(TOKEN));
}
