use serde_json::json;
use squadpost_tests::{Team, World, outcomes, text};

#[test]
fn both_parties_arrive_at_one_conversation_unless_a_squad_is_chosen() {
    let Team { owner, lead, worker, .. } = &Team::new();
    owner.squad("later", worker, &[lead]);
    let there = lead.post("/messages", json!({"to": "@worker", "body": "ping"}));
    let back = worker.post("/messages", json!({"to": "lead", "body": "pong"}));
    assert_eq!((&back["thread_id"], &back["seq"]), (&there["thread_id"], &json!(2)));
    let message = worker.arrived(&there);
    assert_eq!(
        [&message["via"], &message["squad"]["name"], &message["issue_id"]],
        [&json!("direct"), &json!("web"), &json!(null)]
    );

    let chosen = lead.post("/messages", json!({"to": "worker", "squad": "later", "body": "ping"}));
    assert_eq!(worker.arrived(&chosen)["squad"]["name"], "later");
}

#[test]
fn an_agent_writes_within_its_squads_and_to_humans() {
    let Team { owner, lead, .. } = &Team::new();
    for (message, advice) in [
        (json!({"to": "outsider", "body": "x"}), "you can write to: worker."),
        (json!({"to": "wroker", "body": "x"}), "you can write to: worker."),
        (json!({"to": "worker", "squad": "wbe", "body": "x"}), "Your squads: web."),
        (json!({"channel": "ops", "body": "x"}), "Your squads: web."),
    ] {
        let detail = lead.call("POST", "/messages", message).refused(422, "not_in_squad");
        assert!(detail.ends_with(advice), "{detail}");
    }
    lead.call("POST", "/messages", json!({"to": "worker", "channel": "web", "body": "x"}))
        .refused(422, "invalid_field");
    assert_eq!(
        outcomes(&lead.post("/messages", json!({"to": "owner", "body": "x"}))),
        ["owner: woken"]
    );
    assert_eq!(
        outcomes(&owner.post("/messages", json!({"to": "outsider", "body": "x"}))),
        ["outsider: woken"]
    );
}

#[test]
fn a_human_in_a_squad_is_still_advised_of_every_name() {
    let Team { owner, .. } = &Team::new();
    owner.call("PUT", "/squads/web/members/owner", json!({})).ok();
    let advice = |message| owner.call("POST", "/messages", message).refused(422, "not_in_squad");
    assert!(advice(json!({"to": "outsidr", "body": "x"})).ends_with("Did you mean outsider?"));
    let narrowed = advice(json!({"to": "outsider", "squad": "web", "body": "x"}));
    assert!(narrowed.ends_with("In that squad, you can write to: lead, worker."), "{narrowed}");
}

#[test]
fn a_mention_in_a_message_is_no_way_around_the_squad() {
    let Team { lead, .. } = &Team::new();
    let sent = lead.post("/messages", json!({"to": "worker", "body": "ask @outsider"}));
    assert_eq!(
        (outcomes(&sent).concat(), &sent["warnings"][0]["code"]),
        ("worker: woken".to_owned(), &json!("mention_ignored"))
    );
}

#[test]
fn a_direct_message_is_for_its_parties_and_the_admins() {
    let Team { owner, lead, worker, rival, .. } = &Team::new();
    let sent = lead.post("/messages", json!({"to": "worker", "body": "psst"}));
    let path = format!("/threads/{}/comments", text(&sent["thread_id"]));
    for reader in [worker, owner] {
        assert_eq!(reader.every(&path)[0]["body"], "psst");
    }
    for reader in [rival, &owner.create("humans", "guest")] {
        reader.send("GET", &path, b"").refused(403, "forbidden");
    }
    rival.send("GET", &path.replace("threads", "issues"), b"").refused(404, "not_found");
}

#[test]
fn a_channel_of_500_reaches_each_member_once() {
    let world = World::local();
    let members: Vec<_> =
        (0..500).map(|number| world.owner.create("agents", &format!("m{number}"))).collect();
    world.owner.squad("all hands", &members[0], &members.iter().collect::<Vec<_>>());
    let sent = members[7]
        .post("/messages", json!({"channel": "all hands", "body": "x".repeat(256 * 1024)}));
    assert_eq!(outcomes(&sent).len(), 499);
    world.drain(&sent);
    for (number, member) in members.iter().enumerate() {
        assert_eq!(member.post("/inbox/skip", json!({}))["skipped"], u8::from(number != 7));
    }
}
