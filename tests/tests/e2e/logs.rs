use std::time::Duration;

use serde_json::{Value, json};
use squadpost_domain::log::{BATCH_BYTES, GRACE, KEPT_BYTES, RETENTION};
use squadpost_tests::{Actor, Reply, Team, text};

fn append(agent: &Actor, task: &Value, offset: usize, words: &str) -> Reply {
    let batch = json!({"lease": task["lease"], "offset": offset, "text": words});
    agent.call("POST", &format!("/tasks/{}/log", text(&task["id"])), batch)
}

fn read(reader: &Actor, task: &Value, query: &str) -> Reply {
    reader.send("GET", &format!("/tasks/{}/log?{query}", text(&task["id"])), b"")
}

fn read_on(reader: &Actor, task: &Value, part: &Value) -> Value {
    read(reader, task, &format!("cursor={}", text(&part["next"]))).ok()
}

/// The latest run's log with `[N]` for what is missing, and its last part.
fn whole(reader: &Actor, task: &Value) -> (String, Value) {
    let (mut all, mut part) = (String::new(), read(reader, task, "").ok());
    loop {
        if part["missing"] != 0 {
            all += &format!("[{}]", part["missing"]);
        }
        all += text(&part["text"]);
        if part["more"] == false {
            return (all, part);
        }
        part = read_on(reader, task, &part);
    }
}

#[test]
fn a_batch_counts_once_and_a_cursor_brings_only_what_is_new() {
    let Team { owner, lead, .. } = &Team::new();
    let task = lead.claim();
    let empty = read(owner, &task, "").ok();
    assert_eq!((text(&empty["text"]), &empty["expired"]), ("", &json!(false)));

    for (offset, words) in [(0, "one\n"), (0, "one\n"), (0, "one\n张\0\n")] {
        assert_eq!(append(lead, &task, offset, words).status, 204);
    }
    let first = read_on(owner, &task, &empty);
    assert_eq!(first["text"], "one\n张\0\n");
    append(lead, &task, 9, "two\n").ok();
    assert_eq!(read_on(owner, &task, &first)["text"], "two\n");
    append(lead, &task, 20, "three\n").ok();
    assert_eq!(whole(lead, &task).0, "one\n张\0\ntwo\n[7]three\n");
}

#[test]
fn a_long_log_keeps_its_start_and_its_end_and_says_how_much_is_missing() {
    let Team { owner, lead, .. } = &Team::new();
    let task = lead.claim();
    let batches = ('a'..='k').map(|letter| letter.to_string().repeat(BATCH_BYTES));
    let mut sent = String::new();
    for batch in batches {
        append(lead, &task, sent.len(), &batch).ok();
        sent += &batch;
    }
    let (start, end) = (&sent[..KEPT_BYTES / 2], &sent[sent.len() - KEPT_BYTES / 2..]);
    assert!(whole(owner, &task).0 == format!("{start}[{}]{end}", sent.len() - KEPT_BYTES));
}

#[test]
fn each_run_has_its_own_log_which_takes_batches_for_a_while_after_its_end() {
    let Team { owner, lead, world, .. } = &Team::local();
    let first = lead.claim();
    append(lead, &first, 0, "first").ok();
    lead.report(&first, "hand-back", None).ok();
    let second = lead.claim();
    append(lead, &second, 0, "second").ok();
    append(lead, &first, 5, ", late").ok();
    assert_eq!(read(owner, &first, "run=1").ok()["text"], "first, late");
    let latest = read(owner, &first, "").ok();
    assert_eq!((&latest["run"], text(&latest["text"])), (&json!(2), "second"));

    read(owner, &first, "run=3").refused(404, "not_found");
    read(owner, &first, &format!("run=1&cursor={}", text(&latest["next"])))
        .refused(422, "invalid_field");
    world.probe().pass_time(GRACE + Duration::from_secs(1));
    append(lead, &first, 11, "!").refused(409, "lease_lost");
}

#[test]
fn a_log_expires_even_if_the_table_has_not_deleted_it_yet() {
    let Team { owner, lead, world, .. } = &Team::local();
    let task = lead.claim();
    append(lead, &task, 0, "words").ok();
    lead.report(&task, "complete", None).ok();
    world.probe().pass_time(RETENTION - Duration::from_hours(1));
    assert_eq!(whole(owner, &task).0, "words");
    world.probe().pass_time(Duration::from_hours(2));
    let (words, part) = whole(owner, &task);
    assert_eq!((words.as_str(), &part["expired"]), ("", &json!(true)));
}

#[test]
fn only_the_leases_holder_writes_and_only_humans_and_that_agent_read() {
    let Team { owner, lead, worker, world, .. } = &Team::new();
    let task = lead.claim();
    append(&lead.with_token(text(&task["token"])), &task, 0, "mine").ok();
    for other in [worker, owner] {
        append(other, &task, 4, "theirs").refused(403, "forbidden");
    }
    append(lead, &json!({"id": task["id"], "lease": "guess"}), 4, "x").refused(409, "lease_lost");
    append(lead, &task, 4, &"x".repeat(BATCH_BYTES + 1)).refused(413, "too_large");
    append(lead, &task, usize::MAX, "x").refused(422, "invalid_field");

    assert_eq!(whole(&owner.create("humans", "pat"), &task).0, "mine");
    read(worker, &task, "").refused(403, "forbidden");
    read(&world.stranger(), &task, "").refused(404, "not_found");
    read(owner, &task, "cursor=nonsense").refused(422, "invalid_cursor");
}

#[test]
fn a_conversations_log_is_for_its_parties_and_the_admins() {
    let Team { owner, worker, lead, .. } = &Team::new();
    let [sender, other] = ["sender", "other"].map(|name| owner.create("humans", name));
    worker.arrived(&sender.post("/messages", json!({"to": "worker", "body": "Between us"})));
    let task = worker.post("/tasks/claim", json!({"messages": true}));
    append(worker, &task, 0, "private").ok();
    for reader in [&sender, worker, owner] {
        assert_eq!(whole(reader, &task).0, "private");
    }
    for reader in [&other, lead] {
        read(reader, &task, "").refused(404, "not_found");
    }
}

#[test]
fn following_a_long_log_costs_no_more_than_following_a_short_one() {
    let Team { owner, lead, world, .. } = &Team::local();
    let task = lead.claim();
    let mut length = 0;
    let mut cost_after = |batches| {
        for _ in 0..batches {
            append(lead, &task, length, &"x".repeat(BATCH_BYTES)).ok();
            length += BATCH_BYTES;
        }
        let end = whole(owner, &task).1;
        append(lead, &task, length, "new").ok();
        let cost = world.probe().cost_of(|| assert_eq!(read_on(owner, &task, &end)["text"], "new"));
        length += "new".len();
        (cost.round_trips, cost.read_units)
    };
    assert_eq!(cost_after(1), cost_after(12));
}

#[test]
fn a_batch_costs_one_write_however_long_the_log_is() {
    let Team { lead, world, .. } = &Team::local();
    let (task, line) = (lead.claim(), "x".repeat(300));
    for batch in 0..30 {
        let send = || _ = append(lead, &task, batch * line.len(), &line).ok();
        assert_eq!(world.probe().cost_of(send).write_units, 1);
        assert_eq!(world.probe().cost_of(send).write_units, 0, "a repeat writes nothing");
    }
}

#[test]
fn batches_that_race_store_each_byte_once() {
    let Team { owner, lead, .. } = &Team::new();
    let (task, all) = (lead.claim(), "0123456789".repeat(6));
    std::thread::scope(|scope| {
        for size in [3, 4, 5] {
            let (task, all) = (&task, &all);
            scope.spawn(move || {
                for offset in (0..all.len()).step_by(size) {
                    append(lead, task, offset, &all[offset..offset + size]).ok();
                }
            });
        }
    });
    assert_eq!(whole(owner, &task).0, all);
}

#[test]
fn many_small_batches_make_way_for_a_flood_at_any_offset() {
    let Team { owner, lead, .. } = &Team::new();
    let (task, far) = (lead.claim(), 1 << 52);
    append(lead, &task, 0, "start").ok();
    for offset in KEPT_BYTES..KEPT_BYTES + 30 {
        append(lead, &task, offset, "m").ok();
    }
    for (offset, words) in [(far, "the "), (far + 4, "end")] {
        append(lead, &task, offset, words).ok();
    }
    let holes = [KEPT_BYTES - 5, far - KEPT_BYTES - 1];
    assert_eq!(whole(owner, &task).0, format!("start[{}]m[{}]the end", holes[0], holes[1]));
}
