//! Who a command acts as.

use crate::harness::{Mock, Reply, Run, World, squadpost};

#[test]
fn beside_a_local_service_a_person_is_the_owner() {
    let world = World::local();
    let create = |name| {
        let mut command = squadpost(world.folder());
        command.args(["agent", "create", name]);
        command
    };
    create("one").run().exits(0);
    create("two").env("SQUADPOST_URL", format!("{}/", world.owner.url)).run().exits(0);
    create("three").env("CODEX_HOME", "somewhere").run().exits(0);
}

#[test]
fn an_agent_never_becomes_the_owner() {
    let world = World::local();
    let marks = [
        "SQUADPOST_TASK_ID",
        "SQUADPOST_AGENT_ID",
        "CLAUDECODE",
        "CODEX_THREAD_ID",
        "GEMINI_CLI",
        "OPENCODE",
    ];
    for (name, value) in marks.map(|mark| (mark, "1")).into_iter().chain([("SQUADPOST_TOKEN", "")])
    {
        squadpost(world.folder())
            .args(["agent", "create", "x"])
            .env(name, value)
            .run()
            .exits(1)
            .says(name);
    }
    assert!(world.owner.items(["agent", "list"]).is_empty());
}

#[test]
fn the_owners_token_goes_to_no_other_url() {
    let (world, elsewhere) = (World::local(), Mock::replying([Reply::HangUp]));
    let mut settings = squadpost(world.folder());
    settings
        .arg("settings")
        .env("SQUADPOST_URL", &elsewhere.url)
        .run()
        .exits(1)
        .says("SQUADPOST_TOKEN");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_token_alone_finds_the_local_service_and_a_wrong_one_is_not_replaced() {
    let world = World::local();
    let create = |token: &str| {
        squadpost(world.folder()).args(["agent", "create", "x"]).env("SQUADPOST_TOKEN", token).run()
    };
    create(&world.agent("lead").token).exits(1).says("admin");
    create("wrong").exits(1).says("token");
    create("two\nlines").exits(1).says("copy it again");
    create(&world.owner.token).exits(0);
}

#[test]
fn with_no_service_the_error_says_how_to_get_one() {
    let home = tempfile::tempdir().unwrap();
    squadpost(home.path()).arg("inbox").run().exits(1).says("start `squadpost serve`");
}

#[test]
fn the_owners_token_does_not_go_to_whoever_has_a_killed_services_port() {
    let (mut world, newcomer) = (World::local(), Mock::replying([Reply::HangUp]));
    world.kill_service();
    let note = std::fs::read_to_string(world.folder().join("squadpost/data/address.json")).unwrap();
    world.write("squadpost/data/address.json", note.replace(&world.owner.url, &newcomer.url));
    squadpost(world.folder()).arg("settings").run().exits(1).says("no service is running");
    let mut with_a_token = squadpost(world.folder());
    with_a_token.env("SQUADPOST_TOKEN", &world.owner.token).arg("settings");
    with_a_token.run().exits(1).says("no service is running");
    assert!(newcomer.requests().is_empty());
}
