//! Every stored format that was ever released still opens.
//!
//! The folders in `tests/formats` are never made again: a failure here means that users' data
//! would not open. When a format is released, add its folder with
//! `SQUADPOST_SAVE_FORMAT=1 cargo test --workspace --test service formats`.

mod migration;
mod sample;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use squadpost_store::FORMAT;

use crate::api::{Actor, bodies, text};
use crate::backups::items_in;
use crate::process::{Home, Server, eventually};
use crate::team::block_on;

const DATABASE: &str = "squadpost.db";
pub(crate) const EXPORT: &str = "export.jsonl";
const KEYS: &str = "keys.json";

/// The newest format whose folder is checked in. A later one may still change.
const RELEASED: u32 = 3;

pub(crate) fn folder_of(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/{format}"))
}

pub(crate) fn keys_in(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join(KEYS)).unwrap()).unwrap()
}

/// A home whose data folder holds the format's database.
fn home_with(format: u32) -> Home {
    let home = Home::new();
    fs::create_dir(home.path("data")).unwrap();
    fs::copy(folder_of(format).join(DATABASE), home.database()).unwrap();
    home
}

/// Reads every record that format 1 has, and carries the sample's work on.
pub(crate) fn check(server: &Server, keys: &Value) {
    let [owner, worker, lead] =
        ["owner", "worker", "task_token"].map(|who| Actor::new(&server.url, text(&keys[who])));
    let settings = owner.get("/settings");
    assert_eq!(settings["subagents"].to_string(), r#"{"*":true,"prod-*":false}"#);
    assert_eq!(settings["loop_pair_turns"], 9);
    assert_eq!(owner.list("/agents").iter().filter(|it| it["archived"] == false).count(), 4);
    assert_eq!(owner.get("/squads/web")["leader"]["name"], "lead");
    let issue = owner.get("/issues/1");
    assert_eq!(issue["title"], "Fix the login page");
    let alike = owner.list(&format!("/issues?progress={}", text(&issue["progress"])));
    assert!(alike.iter().any(|listed| listed["id"] == keys["issue"]));
    assert_eq!(owner.list("/holds")[0]["target"]["name"], "paused");

    let path = format!("/issues/{}/comments", text(&keys["issue"]));
    let comments = owner.list(&path);
    assert_eq!(comments[0]["body"], "日本語 too");
    let receipts = comments[1]["receipts"].as_array().unwrap();
    let statuses: Vec<_> = receipts.iter().map(|receipt| text(&receipt["status"])).collect();
    assert_eq!(statuses, ["delivered", "held", "blocked"]);
    assert_eq!(comments[1]["warnings"][0]["code"], "unknown_name");
    let retry = json!({ "body": sample::ORDER });
    let retried = lead.call("POST", &path, Some(&retry), Some(sample::KEY)).unwrap();
    assert_eq!(retried.body()["id"], keys["order"]);

    assert_eq!(worker.get("/seat")["holder"]["session"], "s1");
    worker.expect_mail(&[text(&comments[1]["body"]), "undelivered"]);
    let history = worker.list("/inbox");
    assert_eq!(bodies(&history)[0], "skipped");
    let direct = owner.list(&format!("/threads/{}/comments", text(&history[0]["thread_id"])));
    assert_eq!(direct[0]["receipts"][0]["status"], "skipped");
    assert_eq!(worker.post("/tasks/claim", &json!({}))["comments"][0]["id"], keys["order"]);
    worker.send("lead", "found through the squad that we share");
    let complete = format!("/tasks/{}/complete", text(&keys["task"]));
    assert_eq!(lead.post(&complete, &json!({ "lease": keys["lease"] }))["state"], "done");
    owner.ok("PATCH", "/agents/paused", Some(&json!({ "paused": false })));
    eventually("the end of the hold", || owner.list("/holds").is_empty().then_some(()));
}

/// Reads the records that format 2 added.
fn check_format_2(server: &Server) {
    let owner = &server.owner;
    assert_eq!(owner.get("/issues/1")["children"][0]["title"], "Choose a font");
    let waiting = owner.list("/attention");
    let item = |kind: &str| waiting.iter().find(|item| item["kind"] == kind).expect(kind);
    assert_eq!(item("question")["options"], json!(["Serif", "Sans"]));
    assert!(waiting.iter().any(|item| item["detail"] == sample::OUTAGE));
    assert_eq!(item("budget")["issue_number"], 4);
    let finished = owner.list("/issues?progress=finished");
    assert!(finished.iter().any(|issue| issue["title"] == "Choose a name"));
    assert_eq!(owner.list("/endpoints")[0]["failures"], 1);
    let tasks = owner.list("/tasks?issue=2");
    assert_eq!(tasks[0]["outcome"], "waiting");
    let run = &owner.list(&format!("/tasks/{}/runs", text(&tasks[0]["id"])))[0];
    assert_eq!((text(&run["session_id"]), text(&run["last_words"])), ("s2", "I have asked."));
    assert_eq!(owner.get(&format!("/tasks/{}/log", text(&tasks[0]["id"])))["text"], "thinking\n");
    assert_eq!(owner.list("/tasks?issue=5")[0]["cause"]["code"], "provider_limit");
    assert_eq!(owner.list("/schedules")[0]["cron"], "@daily");
    assert_eq!(owner.list("/forge/repositories")[0]["logins"]["octocat"]["name"], "ann");
}

/// Reads the records that format 3 added.
fn check_format_3(server: &Server, keys: &Value) {
    let (owner, lead) = (&server.owner, Actor::new(&server.url, text(&keys["lead"])));
    let ready = &owner.get("/status")["ready"]["items"][0]["issue"];
    assert_eq!(
        json!([ready["title"], ready["landing"], ready["priority"]]),
        json!(["Ready", "ready", 0])
    );
    let review = owner.get("/issues/6/diff");
    assert_eq!([&review["check"]["verdict"], &review["diff"]["text"]], ["passed", "+é\n"]);
    assert_eq!(lead.post("/tasks/claim", &json!({}))["lineage"]["mending"]["commit"], "def");
    assert_eq!(owner.get("/issues/8")["landing"], "rejected");
}

fn check_all(format: u32, server: &Server, keys: &Value) {
    if format >= 3 {
        check_format_3(server, keys);
    }
    if format >= 2 {
        check_format_2(server);
    }
    check(server, keys);
}

#[test]
fn the_database_of_every_released_format_opens() {
    for format in 1..=RELEASED {
        check_all(format, &home_with(format).serve(), &keys_in(&folder_of(format)));
    }
}

#[test]
fn the_export_of_every_released_format_is_imported() {
    for format in 1..=RELEASED {
        let (home, folder) = (Home::new(), folder_of(format));
        home.run(&["import", folder.join(EXPORT).to_str().unwrap()]);
        assert_eq!(home.run(&["migrate"]), json!({ "migrated": [], "copy": null }));
        check_all(format, &home.serve(), &keys_in(&folder));
    }
}

#[test]
fn the_sample_holds_every_kind_of_record() {
    let home = Home::new();
    fs::create_dir(home.path("data")).unwrap();
    let keys = block_on(sample::make(&home.database()));
    home.run(&["export", EXPORT]);
    if env::var_os("SQUADPOST_SAVE_FORMAT").is_some() {
        let folder = folder_of(FORMAT);
        fs::create_dir(&folder).expect("a format's folder is made only once");
        fs::copy(home.database(), folder.join(DATABASE)).unwrap();
        fs::copy(home.path(EXPORT), folder.join(EXPORT)).unwrap();
        fs::write(folder.join(KEYS), format!("{keys:#}\n")).unwrap();
    }

    let kinds: BTreeSet<_> = items_in(&home, EXPORT).iter().map(|line| kind(line)).collect();
    let expected = "account assigned attention budget-holds budgeted candidates children desk/looked desk/owed \
                    desk/queued desk/running endpoints finished forge-humans \
                    forge/activity forge/issue forge/lease forge/link forge/repository forge/watch \
                    held held-for inbox/head inbox/message inbox/seat inbox/skip inbox/watermark \
                    issues log names names-of numbers outages parks party/archiving party/party \
                    party/squad party/token progress queues request root runs schedules spend status \
                    tasks tasks-in tasks-of thread/agent thread/code thread/comment thread/head thread/outbox \
                    thread/progress thread/review workspace";
    assert_eq!(Vec::from_iter(kinds).join(" "), expected);
    home.run(&["import", EXPORT, "--data", "imported"]);
    for data in ["data", "imported"] {
        check_all(FORMAT, &home.serve_with(&["--data", data]), &keys);
    }
}

fn kind(line: &str) -> String {
    let item: Value = serde_json::from_str(line).unwrap();
    match text(&item["pk"]).split('/').nth(1).unwrap() {
        mixed @ ("desk" | "forge" | "inbox" | "party" | "thread") => {
            format!("{mixed}/{}", text(&item["sk"]).split('/').next().unwrap())
        }
        uniform => uniform.to_owned(),
    }
}
