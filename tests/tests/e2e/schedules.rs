//! Schedules, on a clock that the tests move.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use squadpost_domain::schedule::Schedule;
use squadpost_domain::{Comment, Timestamp};
use squadpost_tests::{Actor, Team, assert_says, eventually, text};

use crate::{each, list};

/// Its first tick is nearly an hour away, so none comes unless a test moves the clock.
fn hourly(assignee: &str) -> Value {
    let minute = (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 60 + 59) % 60;
    json!({"name": "sweep", "title": "Sweep", "body": "Look around.", "assignee": assignee, "cron": format!("{minute} * * * *")})
}

fn listed(human: &Actor) -> Value {
    human.every("/schedules").remove(0)
}

/// The newest tick, once the sweeper has run that much later.
fn tick_after(Team { world, owner, .. }: &Team, hours: u64) -> Value {
    world.probe().pass_time(Duration::from_hours(hours));
    world.sweep();
    listed(owner)["ticks"][0].clone()
}

fn issue_of(team: &Team, tick: &Value) -> Value {
    team.owner.get(&format!("/issues/{}", tick["issue_number"]))
}

#[test]
fn each_tick_is_a_chain_of_its_own_whose_answer_its_creator_gets() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    let ann = owner.create("humans", "ann");
    ann.post("/schedules", hourly("worker"));
    assert!(tick_after(team, 0).is_null());
    let chains = ["All clean.", "Still clean."].map(|answer| {
        let issue = issue_of(team, &tick_after(team, 1));
        assert_eq!(
            [&issue["title"], &issue["body"], &issue["creator"]["name"]],
            ["Sweep", "Look around.", "ann"]
        );
        team.run(worker, &issue, answer);
        let unit = world.engine().unit(world.workspace());
        world
            .run(unit.require::<Comment>((text(&issue["id"]).parse().unwrap(), 1)))
            .unwrap()
            .chain
            .id
    });
    assert!(chains[0].is_some() && chains[0] != chains[1]);
    assert_eq!(team.mail(&ann), ["All clean.", "Still clean."]);
}

#[test]
fn a_tick_fires_once_however_many_sweepers_race() {
    let Team { owner, world, .. } = &Team::local();
    let id = text(&owner.post("/schedules", hourly("worker"))["id"]).parse().unwrap();
    world.probe().pass_time(Duration::from_hours(1));
    let sweepers = [(); 4].map(|()| world.another_process());
    let reviews = sweepers.iter().map(|it| it.review_schedule(world.workspace(), id));
    world.run(join_all(reviews)).into_iter().for_each(Result::unwrap);
    assert_eq!(each(list(&listed(owner)["ticks"]), "outcome"), ["opened"]);
    assert_eq!(owner.every("/issues").len(), 2);
}

#[test]
fn a_tick_that_is_cut_short_stores_nothing_and_fires_later() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    owner.post("/schedules", hourly("worker"));
    world.probe().throttle_reads_of(Some(&worker.id));
    world.probe().pass_time(Duration::from_hours(1));
    world.sweep();
    world.probe().throttle_reads_of(None);
    assert_eq!((listed(owner)["ticks"].clone(), owner.every("/issues").len()), (json!([]), 1));
    assert_eq!(tick_after(team, 0)["issue_number"], 2);
}

#[test]
fn missed_ticks_become_one() {
    let team @ Team { owner, world, .. } = &Team::local();
    let first = owner.post("/schedules", hourly("worker"))["next_at"].take();
    world.probe().pass_time(Duration::from_hours(24));
    assert_says(&listed(owner)["detail"], &["has not fired", "sweeper"]);
    let tick = tick_after(team, 0);
    assert_eq!([&tick["missed"], &tick["due_at"]], [&json!(23), &first]);
    assert_eq!((tick_after(team, 0), owner.every("/issues").len()), (tick, 2));
    assert_eq!(listed(owner)["health"], "ok");
}

#[test]
fn a_tick_is_skipped_with_a_record_while_the_last_issue_is_unfinished() {
    let team @ Team { owner, worker, .. } = &Team::local();
    owner.post("/schedules", hourly("worker"));
    let issue = issue_of(team, &tick_after(team, 1));
    assert_says(&tick_after(team, 1)["detail"], &["Skipped", "#2"]);
    assert_eq!(owner.post("/schedules/sweep/run", json!({}))["outcome"], "skipped");
    assert!(listed(owner)["health"] == "delayed" && owner.attention().is_empty());
    team.run(worker, &issue, "Done.");
    assert_eq!(tick_after(team, 1)["issue_number"], 3);
    let outcomes = each(list(&listed(owner)["ticks"]), "outcome");
    assert_eq!(outcomes, ["opened", "skipped", "skipped", "opened"]);
}

#[test]
fn a_schedule_goes_on_after_an_issue_that_failed_which_stays_on_the_list() {
    let team @ Team { owner, worker, .. } = &Team::local();
    owner.post("/schedules", hourly("worker"));
    issue_of(team, &tick_after(team, 1));
    team.deliver_all();
    let failed = team.fail_for_good(worker);
    let next = tick_after(team, 1);
    assert_eq!((&next["outcome"], &next["issue_number"]), (&json!("opened"), &json!(3)));
    assert_eq!(each(&owner.attention(), "task_id"), [failed["id"].clone()]);
}

#[test]
fn skipping_for_an_issue_that_nobody_works_on_needs_attention() {
    let team @ Team { owner, .. } = &Team::local();
    owner.post("/schedules", hourly("owner"));
    let issue = issue_of(team, &tick_after(team, 1));
    assert_eq!(tick_after(team, 1)["outcome"], "skipped");
    let [item] = &owner.attention()[..] else { panic!("not one item") };
    assert_says(&item["detail"], &["schedule sweep", "Close #2"]);
    owner.change(&issue, json!({"status": "closed"})).ok();
    assert!(tick_after(team, 1)["outcome"] == "opened" && owner.attention().is_empty());
}

#[test]
fn a_tick_that_cannot_open_its_issue_says_why_and_the_next_tries_again() {
    let team @ Team { owner, .. } = &Team::local();
    let ann = owner.create("humans", "ann");
    ann.post("/schedules", hourly("worker"));
    owner.patch("/agents/worker", json!({"archived": true}));
    assert_says(&tick_after(team, 1)["detail"], &["No issue could be opened", "archived"]);
    assert_eq!((ann.attention().len(), owner.attention().len()), (1, 0));
    assert_eq!(listed(owner)["health"], "stopped");
    owner.patch("/agents/worker", json!({"archived": false}));
    owner.patch("/humans/ann", json!({"archived": true}));
    assert_says(&tick_after(team, 1)["detail"], &["Its creator, ann, is archived"]);
    assert_eq!(owner.attention().len(), 1);

    owner.call("PUT", "/schedules/sweep", hourly("ops")).ok();
    owner.call("DELETE", "/squads/ops", json!({})).ok();
    assert_says(&tick_after(team, 1)["detail"], &["squad has been deleted"]);
    owner.call("PUT", "/schedules/sweep", hourly("worker")).ok();
    assert!(tick_after(team, 1)["issue_number"] == 2 && owner.attention().is_empty());
}

#[test]
fn the_sweeper_finds_what_is_due_and_a_run_by_hand_moves_no_tick() {
    let team @ Team { owner, worker, world, .. } = &Team::new();
    let added = owner.post("/schedules", hourly("worker"));
    let tick = owner.post("/schedules/sweep/run", json!({}));
    assert!(tick["due_at"].is_null() && listed(owner)["next_at"] == added["next_at"]);
    team.run(worker, &issue_of(team, &tick), "Done.");
    world.tamper(async |unit| {
        let schedule: Schedule = unit.require(text(&added["id"]).parse().unwrap()).await.unwrap();
        unit.put(&Schedule { next_at: Some(Timestamp::from_millis(1)), ..schedule });
    });
    let tick = eventually("a tick", || {
        world.sweep();
        Some(listed(owner)["ticks"][0].take()).filter(|tick| tick["due_at"].is_string())
    });
    assert_eq!([&tick["issue_number"], &tick["missed"]], [3, 1_000]);
    owner.call("DELETE", "/schedules/sweep", json!({})).ok();
    assert!(owner.every("/schedules").is_empty());
}

#[test]
fn a_schedule_is_its_creators_and_the_admins_and_bad_terms_are_refused() {
    let Team { owner, lead, .. } = &Team::local();
    let [ann, bob] = ["ann", "bob"].map(|name| owner.create("humans", name));
    lead.call("POST", "/schedules", hourly("worker")).refused(403, "forbidden");
    lead.send("GET", "/schedules", b"").refused(403, "forbidden");
    for (field, value) in [
        ("cron", "9am"),
        ("cron", "0 0 31 2 *"),
        ("zone", "Mars"),
        ("title", " "),
        ("assignee", "nobody"),
    ] {
        let mut new = hourly("worker");
        new[field] = value.into();
        let reply = ann.call("POST", "/schedules", new);
        assert!(reply.status == 422 && text(&reply.body["detail"]).contains(field), "{reply:?}");
    }
    ann.post("/schedules", hourly("worker"));
    bob.call("POST", "/schedules", hourly("worker")).refused(409, "name_taken");
    bob.call("PUT", "/schedules/sweep", hourly("lead")).refused(403, "forbidden");
    bob.call("POST", "/schedules/sweep/run", json!({})).refused(403, "forbidden");
    bob.call("DELETE", "/schedules/sweep", json!({})).refused(403, "forbidden");
    // Nobody's words go out under another's name.
    let replaced = owner.call("PUT", "/schedules/sweep", hourly("lead")).ok();
    assert_eq!(
        [&replaced["creator"]["name"], &listed(&bob)["assignee"]["name"]],
        ["owner", "lead"]
    );
}
