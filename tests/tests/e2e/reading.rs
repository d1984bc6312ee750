//! What a page that stays open reads: conversations, a thread's summary, and only what has changed.

use serde_json::{Value, json};
use squadpost_tests::{Team, assert_says, text};

use crate::each;

fn thread_path(of: &Value) -> String {
    format!("/threads/{}", text(of.get("thread_id").unwrap_or(&of["id"])))
}

#[test]
fn a_read_whose_answer_is_known_gets_no_body_until_it_changes() {
    let Team { owner, issue, .. } = &Team::new();
    let read = |tag: &str| owner.with_header("if-none-match", tag).send("GET", "/issues/1", b"");
    let first = read("\"none\"");
    let tag = first.headers["etag"].to_str().unwrap();
    for known in [tag.to_owned(), format!("\"other\", W/{tag}")] {
        let again = read(&known);
        assert_eq!((again.status, again.body), (304, Value::Null));
    }
    let stranger = owner.with_token("").with_header("if-none-match", tag);
    assert_eq!(stranger.send("GET", "/issues/1", b"").status, 401);

    owner.change(issue, json!({"title": "Renamed"})).ok();
    assert_eq!(read(tag).ok()["title"], "Renamed");
}

#[test]
fn each_actor_finds_its_own_conversations_and_the_channels_that_it_may_read() {
    let Team { owner, lead, worker, outsider, .. } = &Team::new();
    lead.write_to(worker, "Between us");
    owner.write_to(lead, "First");
    let direct = lead.write_to(owner, &format!("Ask @worker. {}", "long ".repeat(100)));
    let channel = lead.post("/messages", json!({"channel": "web", "body": "To all"}));

    let listed = owner.every("/conversations?limit=1");
    assert_eq!(each(&listed, "id"), [&direct, &channel].map(|it| it["thread_id"].clone()));
    let (last, participants) = (&listed[0]["last"], &listed[1]["participants"]);
    assert_eq!(json!([last["from"]["name"], last["seq"]]), json!(["lead", 2]));
    assert!(text(&last["text"]).starts_with("Ask @worker. long"));
    assert_eq!(text(&last["text"]).len(), 199);
    assert_eq!(json!([participants["between"], participants["squad"]["name"]]), json!([[], "web"]));

    let texts = each(&each(&worker.every("/conversations"), "last"), "text");
    assert_eq!(texts, ["Between us", "To all"]);
    assert_eq!(outsider.every("/conversations"), Vec::<Value>::new());
    outsider.send("GET", &thread_path(&direct), b"").refused(403, "forbidden");
}

#[test]
fn a_summary_shows_a_held_loop_to_any_human_until_it_is_released() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    team.set(json!({"loop_pair_turns": 1}));
    lead.say(issue, "@worker ping");
    let held = worker.say(issue, "@lead pong");
    team.deliver_all();
    let guest = owner.create("humans", "guest");
    assert_eq!(guest.attention(), Vec::<Value>::new());

    let path = thread_path(issue);
    let seen = guest.get(&path)["attention"][0]["held_loop"].clone();
    assert_eq!(json!([seen["wakes"], seen["through"]]), json!([1, held["seq"]]));
    assert_eq!(each(seen["between"].as_array().unwrap(), "name"), ["lead", "worker"]);
    assert_eq!(owner.attention()[0]["held_loop"], seen);
    assert_eq!(lead.get(&path)["attention"], json!([]));

    guest.post(&format!("{path}/release"), json!({"through": seen["through"]}));
    assert_eq!(owner.get(&path)["attention"], json!([]));
}

#[test]
fn a_summary_names_the_branches_and_the_budget_that_holds_work() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    owner.change(issue, json!({"budget": {"runs": 1}})).ok();
    let code = json!({"branch": "squadpost/1/lead", "commit": "a".repeat(40)});
    lead.report_with(&team.start(lead, issue), "complete", json!({"code": code})).ok();
    lead.arrived(&owner.say(issue, "@lead once more"));
    assert!(lead.has_nothing_to_claim());
    team.deliver_all();

    let summary = owner.get(&thread_path(issue));
    let (branch, used) = (&summary["branches"][0], &summary["attention"][0]["used_budget"]);
    assert_eq!(
        json!([branch["agent"]["name"], branch["code"]["branch"]]),
        json!(["lead", code["branch"]])
    );
    assert_eq!(
        json!([used["scope"], used["of"], used["limits"]["runs"]]),
        json!(["issue", issue["id"], 1])
    );
}

#[test]
fn the_newest_comments_and_tasks_can_be_read_alone() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let first = team.start(lead, issue);
    lead.finish(&first, "Done.");
    lead.arrived(&owner.say(issue, "@lead once more"));
    let second = team.start(lead, issue);

    let bare = owner.every("/issues/1/comments?last=1&without_bodies=true");
    assert_eq!(
        json!([each(&bare, "body"), bare[0]["receipts"][0]["target"]["name"]]),
        json!([[""], "lead"])
    );
    let tasks = owner.every("/tasks?issue=1&newest_first=true&limit=1");
    assert_eq!(each(&tasks, "id"), [&second, &first].map(|task| task["id"].clone()));
    let refusal = owner.send("GET", "/tasks?newest_first=true", b"");
    assert_eq!(refusal.status, 422);
    assert_says(&refusal.body["detail"], &["name one in `issue`"]);
}

#[test]
fn one_message_is_marked_as_read_and_the_watermark_passes_it_later() {
    let Team { owner, lead, .. } = &Team::new();
    let [one, two, three] =
        ["one", "two", "three"].map(|it| owner.arrived(&lead.write_to(owner, it)));
    let mark = |message: &Value| {
        owner.post("/inbox/read", json!({"cursor": message["cursor"]}))["watermark"].clone()
    };
    assert_eq!([mark(&two), mark(&two)], [0, 0]);
    let history = owner.every("/inbox?newest_first=true&limit=2");
    assert_eq!(each(&history, "body"), ["three", "two", "one"]);
    assert_eq!(each(&history, "dealt_with"), [false, true, false]);
    assert_eq!(owner.get(&format!("/activity?actors={}", owner.id))["items"][0]["unread"], 2);
    let polled = owner.poll(json!({"from": "start"}));
    assert_eq!(each(polled["messages"].as_array().unwrap(), "body"), ["one", "three"]);

    assert_eq!([mark(&one), mark(&three)], [2, 3]);
    let own = json!({"cursor": lead.history()[0]["cursor"]});
    lead.call("POST", "/inbox/read", own).refused(403, "forbidden");
}

#[test]
fn usage_is_split_by_day_on_request() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let usage = json!({"usage": {"usd": 0.5}});
    let done = lead.report_with(&team.start(lead, issue), "complete", usage).ok();
    let group = &owner.get("/usage?by=agent&daily=true")["groups"][0];
    let day = &text(&done["ended_at"])[..10];
    assert_eq!(json!([group["name"], group["day"], group["usd"]]), json!(["lead", day, 0.5]));
}
