//! Forwarding an inbox. These tests make each attempt themselves, on a clock of their own.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_domain::limits;
use squadpost_notify::{Forwarder, Reach};
use squadpost_tests::{Receiver, Team, World, assert_says, eventually, text};

use crate::{each, list};

const CONSOLE: &str = "https://post.example/console";

/// The owner's inbox is forwarded to the endpoint `hook`.
struct Forwarded {
    team: Team,
    receiver: Receiver,
    added: Value,
}

impl Forwarded {
    fn new(format: &str) -> Self {
        let team = Team::local();
        team.lead.say(&team.issue, "@owner from before");
        team.deliver_all();
        let receiver = Receiver::new(&team.world);
        let new =
            json!({"url": receiver.url, "console_url": CONSOLE, "name": "hook", "format": format});
        Self { added: team.owner.post("/endpoints", new), team, receiver }
    }

    fn mail(&self, body: &str) -> Value {
        let comment = self.team.lead.say(&self.team.issue, &format!("@owner {body}"));
        self.team.world.drain(&comment);
        comment
    }

    fn forwarder(&self, reach: Reach) -> Forwarder {
        Forwarder::new(self.team.world.engine().clone(), reach)
    }

    /// Says how many requests the receiver has had by then.
    fn attempt_after(&self, seconds: u64) -> usize {
        self.team.world.probe().pass_time(Duration::from_secs(seconds));
        self.attempt_within(Reach::Local)
    }

    fn attempt_within(&self, reach: Reach) -> usize {
        let (world, id) = (&self.team.world, text(&self.added["id"]).parse().unwrap());
        world.run(self.forwarder(reach).attempt(world.workspace(), id)).unwrap();
        self.receiver.received().len()
    }

    fn listed(&self) -> Value {
        self.team.owner.every("/endpoints").remove(0)
    }

    /// The bodies in each request so far, without their mention.
    fn bodies(&self) -> Vec<String> {
        let bodies = |payload: Value| {
            let messages = list(&payload["data"]["messages"]).iter();
            Vec::from_iter(messages.map(|it| text(&it["body"]).replace("@owner ", ""))).join(" ")
        };
        self.receiver.received().iter().map(|request| bodies(request.json())).collect()
    }
}

#[test]
fn a_new_message_is_forwarded_once_with_its_link_and_stays_unread() {
    let it @ Forwarded { team: Team { owner, lead, issue, world, .. }, receiver, added } =
        &Forwarded::new("standard");
    assert_eq!(it.attempt_after(0), 0);
    let question = json!({"body": "@owner which?", "ask": true, "options": ["a", "b"]});
    let question = lead.comment(issue, question).ok();
    world.drain(issue);
    assert_eq!(it.listed()["waiting"], 1);
    assert_eq!([it.attempt_after(0), it.attempt_after(60)], [1, 1]);

    let payload = receiver.received()[0].json();
    let (message, link) =
        (&payload["data"]["messages"][0], format!("{CONSOLE}#/issues/{}", text(&issue["id"])));
    assert_eq!([&payload["type"], &payload["data"]["url"]], ["inbox.message", &link]);
    assert_eq!([&message["body"], &message["from"]["name"]], ["@owner which?", "lead"]);
    assert_eq!([&message["ask"], &message["options"]], [&json!(true), &json!(["a", "b"])]);
    assert_eq!(owner.receipt(&question)["status"], "delivered");
    let listed = it.listed();
    assert!(
        listed["health"] == "ok" && listed["waiting"] == 0 && listed["delivered_at"].is_string()
    );
    assert!(text(&added["secret"]).starts_with("whsec_") && listed.get("secret").is_none());
}

#[test]
fn an_answer_is_forwarded_with_the_line_on_its_code_in_each_format() {
    for format in ["standard", "slack", "ntfy"] {
        let it @ Forwarded { team: team @ Team { lead, issue, world, .. }, receiver, .. } =
            &Forwarded::new(format);
        let report = json!({"result": "All tests pass. ".repeat(500), "change": {}});
        lead.report_with(&team.start(lead, issue), "complete", report).ok();
        world.drain(issue);
        assert_eq!(it.attempt_after(0), 1);
        let sent = &receiver.received()[0].body;
        assert!(sent.contains("no code changed"), "{format}: {sent}");
    }
}

#[test]
fn a_burst_becomes_digests_in_which_a_program_gets_every_message() {
    let it = Forwarded::new("standard");
    it.mail("first");
    it.attempt_after(0);
    let burst = Vec::from_iter((1..=27).map(|number| number.to_string()));
    burst.iter().for_each(|body| drop(it.mail(body)));
    assert_eq!([it.attempt_after(5), it.attempt_after(0), it.attempt_after(5)], [2, 2, 3]);
    assert_eq!(it.bodies(), ["first".to_owned(), burst[..25].join(" "), burst[25..].join(" ")]);
    assert_eq!(it.receiver.received()[1].json()["type"], "inbox.digest");
}

#[test]
fn a_person_gets_one_digest_however_much_waits() {
    let it = Forwarded::new("slack");
    (1..=27).for_each(|number| drop(it.mail(&format!("<!here> {number}"))));
    assert_eq!([it.attempt_after(0), it.attempt_after(60)], [1, 1]);
    let parts = ["27 messages for owner", "&lt;!here&gt; 27", "And 17 more.", "console#/attention"];
    assert_says(&it.receiver.received()[0].json()["text"], &parts);
    assert!(it.added.get("secret").is_none());
}

#[test]
fn a_dead_endpoint_is_retried_under_one_id_and_needs_attention_until_it_answers() {
    let it @ Forwarded { team: Team { owner, .. }, receiver, .. } = &Forwarded::new("standard");
    receiver.answer(500);
    it.mail("one");
    assert_eq!([it.attempt_after(0), it.attempt_after(0)], [1, 1]);
    it.mail("two");
    assert_eq!([it.attempt_after(5), it.attempt_after(5)], [2, 2]);
    assert!(it.listed()["health"] == "delayed" && owner.attention().is_empty());
    assert_eq!(it.attempt_after(25), 3);
    let ([item], listed) = (&owner.attention()[..], it.listed()) else { panic!("not one item") };
    assert_says(&item["detail"], &["endpoint hook", "answered 500", "squadpost notify test hook"]);
    assert!(listed["health"] == "stopped" && listed["failures"] == 3 && listed["waiting"] == 2);
    assert!(!json!([item, listed, it.added]).to_string().contains(Receiver::SECRET));

    receiver.answer(204);
    assert_eq!([it.attempt_after(120), it.attempt_after(5)], [4, 5]);
    assert_eq!(it.bodies(), ["one", "one", "one", "one", "two"]);
    let ids = Vec::from_iter(receiver.received().iter().map(|it| it.headers["webhook-id"].clone()));
    assert!(ids[..4].iter().all(|id| *id == ids[0]) && ids[4] != ids[0]);
    assert!(owner.attention().is_empty() && it.listed()["health"] == "ok");
}

#[test]
fn retry_after_is_obeyed_and_a_redirect_is_not_followed() {
    let it = Forwarded::new("ntfy");
    it.mail("one");
    it.receiver.answer(429);
    assert_eq!([it.attempt_after(0), it.attempt_after(30)], [1, 1]);
    it.receiver.answer(302);
    assert_eq!(it.attempt_after(60), 2);
    assert_says(&it.listed()["detail"], &["302", "redirects are not followed"]);
}

#[test]
fn an_endpoint_that_is_gone_rests_until_a_test_arrives() {
    let it @ Forwarded { team: Team { owner, .. }, receiver, .. } = &Forwarded::new("standard");
    receiver.answer(410);
    it.mail("one");
    assert_eq!([it.attempt_after(0), it.attempt_after(100_000)], [1, 1]);
    assert_eq!(owner.post("/endpoints/hook/test", json!({}))["delivered"], false);
    assert_eq!(each(&owner.attention(), "kind"), ["stuck"]);
    receiver.answer(200);
    assert_eq!(owner.post("/endpoints/HOOK/test", json!({}))["delivered"], true);
    assert!(owner.attention().is_empty());
    it.attempt_after(0);
    assert_eq!(it.bodies(), ["one", "", "", "one"]);
}

#[test]
fn a_comment_that_was_redacted_is_not_sent_by_a_retry() {
    let it @ Forwarded { team: Team { owner, issue, .. }, receiver, .. } =
        &Forwarded::new("standard");
    let redact = |comment: &Value| {
        let (thread, id) = (text(&issue["id"]), text(&comment["id"]));
        owner.post(&format!("/threads/{thread}/comments/{id}/redact"), json!({}));
    };
    receiver.answer(503);
    let [leak, _] = ["hunter2", "fine"].map(|body| it.mail(body));
    it.attempt_after(0);
    redact(&leak);
    receiver.answer(200);
    it.attempt_after(5);
    redact(&it.mail("hunter3"));
    it.attempt_after(5);
    assert_eq!(
        (it.bodies(), &it.listed()["waiting"]),
        (vec!["hunter2 fine".into(), "fine".into()], &json!(0))
    );
}

#[test]
fn an_endpoint_that_hangs_delays_no_other_and_gets_one_request_at_a_time() {
    let it @ Forwarded { team: Team { owner, world, .. }, receiver: hanging, .. } =
        &Forwarded::new("standard");
    hanging.answer(None);
    let other = Receiver::new(world);
    owner.post("/endpoints", json!({"url": other.url, "console_url": CONSOLE}));
    it.mail("one");
    let delivered = || each(&owner.every("/endpoints"), "waiting").contains(&json!(0));
    for _ in 0..3 {
        world.run(it.forwarder(Reach::Local).start_due(world.workspace())).unwrap();
    }
    eventually("both requests", || (delivered() && !hanging.received().is_empty()).then_some(()));
    assert_eq!(each(&owner.every("/endpoints"), "failures"), [0, 0]);
    assert_eq!([hanging.received().len(), other.received().len()], [1, 1]);

    // As if its process had died.
    hanging.answer(200);
    assert_eq!(it.attempt_after(15), 2);
    let requests = hanging.received();
    assert_eq!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
}

#[test]
fn a_stack_refuses_a_name_that_resolves_to_an_address_that_is_not_public() {
    let it = Forwarded::new("standard");
    let url = it.receiver.url.replace("127.0.0.1", "localhost");
    it.team.owner.patch("/endpoints/hook", json!({"url": url}));
    it.mail("one");
    assert_eq!(it.attempt_within(Reach::Public), 0);
    assert_says(&it.listed()["detail"], &["not public"]);
    assert_eq!(it.attempt_after(5), 1);
}

#[test]
fn a_change_keeps_what_waits_unless_it_is_another_humans_inbox() {
    let it @ Forwarded { team: Team { owner, world, .. }, receiver, .. } = &Forwarded::new("slack");
    receiver.answer(410);
    it.mail("one");
    it.attempt_after(0);
    let moved = Receiver::new(world);
    let url = moved.url.replace("//", "//me:pw@");
    let saved = owner.patch("/endpoints/hook", json!({"url": url, "format": "standard"}));
    assert!(saved["secret"].is_string() && saved["url_fingerprint"] != it.added["url_fingerprint"]);
    assert!(owner.attention().is_empty() && !text(&saved["origin"]).contains("pw"));
    it.attempt_after(0);
    let [request] = &moved.received()[..] else { panic!("not one request") };
    assert_eq!(request.json()["data"]["messages"][0]["body"], "@owner one");
    assert_eq!(request.headers["authorization"], "Basic bWU6cHc=");

    it.mail("two");
    owner.create("humans", "ann");
    let saved = owner.patch("/endpoints/hook", json!({"human": "ann"}));
    assert!(saved["waiting"] == 0 && saved.get("secret").is_none());
}

#[test]
fn nothing_is_sent_for_an_archived_human_and_a_silent_timer_shows() {
    let it @ Forwarded { team: Team { owner, lead, issue, world, .. }, .. } =
        &Forwarded::new("ntfy");
    owner.create("humans", "ann");
    owner.patch("/endpoints/hook", json!({"human": "ann"}));
    world.drain(&lead.say(issue, "@ann hello"));
    world.probe().pass_time(Duration::from_mins(6));
    assert_says(&it.listed()["detail"], &["has waited since"]);
    owner.patch("/humans/ann", json!({"archived": true}));
    assert_eq!(it.attempt_after(0), 0);
    assert_says(&it.listed()["detail"], &["archived"]);
}

#[test]
fn only_admins_manage_endpoints_and_a_human_sees_only_their_own() {
    let world = World::new();
    let (owner, receiver) = (&world.owner, Receiver::new(&world));
    let [ann, bob] = ["ann", "bob"].map(|name| owner.create("humans", name));
    let new = json!({"url": receiver.url, "console_url": CONSOLE, "name": "hook", "human": "ann"});
    ann.call("POST", "/endpoints", new.clone()).refused(403, "forbidden");
    let added = owner.post("/endpoints", new.clone());
    owner.call("POST", "/endpoints", new).refused(409, "name_taken");
    for (method, path) in [("PATCH", ""), ("POST", "/test"), ("DELETE", "")] {
        ann.call(method, &format!("/endpoints/hook{path}"), json!({})).refused(403, "forbidden");
    }
    owner.agent("lead").send("GET", "/endpoints", b"").refused(403, "forbidden");
    assert_eq!(each(&ann.every("/endpoints"), "url_fingerprint"), [Value::Null]);
    assert!(bob.every("/endpoints").is_empty());

    assert_eq!(owner.post("/endpoints/hook/test", json!({}))["delivered"], true);
    assert_eq!(receiver.received()[0].json()["type"], "endpoint.test");
    owner.call("DELETE", &format!("/endpoints/{}", text(&added["id"])), json!({})).ok();
    owner.call("DELETE", "/endpoints/hook", json!({})).refused(404, "not_found");
}

#[test]
fn a_bad_endpoint_is_refused_without_its_url_being_repeated() {
    let world = World::local();
    let (owner, receiver) = (&world.owner, Receiver::new(&world));
    owner.agent("lead");
    let good = json!({"url": receiver.url, "console_url": CONSOLE});
    for (field, value) in [
        ("url", receiver.url.replace("http", "ftp")),
        ("url", format!("{} x", receiver.url)),
        ("console_url", format!("{CONSOLE}#code=1")),
        ("name", "a/b".to_owned()),
        ("name", owner.id.clone()),
        ("format", "irc".to_owned()),
        ("human", "lead".to_owned()),
    ] {
        let mut new = good.clone();
        new[field] = value.into();
        let reply = owner.call("POST", "/endpoints", new);
        let detail = text(&reply.body["detail"]);
        assert!(reply.status == 422 && detail.starts_with(&format!("`{field}`")), "{detail}");
        assert!(!detail.contains(Receiver::SECRET), "{detail}");
    }
    (0..limits::ENDPOINTS).for_each(|_| drop(owner.post("/endpoints", good.clone())));
    owner.call("POST", "/endpoints", good).refused(413, "too_large");
}
