//! `GET /v1/status`, and what lists say of cost.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Actor, Team, text};

fn finished(status: &Value) -> Vec<(&Value, &Value)> {
    let items = status["finished"]["items"].as_array().unwrap();
    items.iter().map(|it| (&it["issue"]["number"], &it["answer"]["text"])).collect()
}

fn numbers(section: &Value) -> Vec<u64> {
    let items = section["items"].as_array().unwrap();
    items.iter().filter_map(|it| it["issue_number"].as_u64()).collect()
}

fn assign(team: &Team, agent: &Actor) -> Value {
    team.owner.open(Some(&agent.id))
}

#[test]
fn each_piece_of_work_is_in_the_section_of_its_state() {
    let team = &Team::local();
    let Team { owner, lead, worker, rival, outsider, .. } = team;
    let [done, asking, _failing, running] =
        [worker, rival, outsider, worker].map(|it| assign(team, it));
    let code = json!({"branch": "work/2", "commit": "abc"});
    let report = json!({"result": "Mended.", "usage": {"usd": 0.25}, "code": code});
    worker.report_with(&team.start(worker, &done), "complete", report).ok();
    let task = team.start(rival, &asking);
    rival.ask(&asking, "Which one?");
    rival.finish(&task, "I have asked.");
    team.deliver_all();
    team.fail_for_good(outsider);
    worker
        .report_with(&team.start(worker, &running), "heartbeat", json!({"usage": {"usd": 1}}))
        .ok();
    owner.patch(&format!("/agents/{}", outsider.id), json!({"paused": true}));
    assign(team, outsider);

    let status = owner.get("/status");
    let sections = ["needs_you", "failed", "running", "waiting"].map(|it| numbers(&status[it]));
    assert_eq!(sections, [[3], [4], [5], [1]]);
    assert_eq!(finished(&status), [(&json!(2), &json!("Mended."))]);
    let first = |section: &str| &status[section]["items"][0];
    assert_eq!(
        (&first("finished")["code"], &first("finished")["issue"]["usage"]["usd"]),
        (&code, &json!(0.25))
    );
    assert_eq!(first("needs_you")["command"], "squadpost comment 3 --reply-to c2 ANSWER");
    assert_eq!(
        (&first("failed")["error"], &first("failed")["usage"]["runs"]),
        (&json!("the disk is full"), &json!(3))
    );
    assert_eq!(first("running")["usage"]["usd"], 1.0);
    assert_eq!(first("waiting")["cause"]["code"], "no_runner");
    assert_eq!((&status["paused_wakes"], &status["usage"]["runs"]), (&json!(1), &json!(6)));
    lead.call("GET", "/status", Value::Null).refused(403, "forbidden");
}

#[test]
fn spend_is_that_of_the_span_with_the_runs_under_way() {
    let team = &Team::local();
    let Team { owner, worker, world, .. } = team;
    let issue = assign(team, worker);
    let spend = |action, usd: f64| {
        let asked = owner.say(&issue, &format!("{} again", worker.mention));
        let report = json!({"usage": {"usd": usd}});
        worker.report_with(&team.start(worker, &issue), action, report).ok();
        asked["created_at"].clone()
    };
    // Two of the three lie on one day, whatever the hour is.
    let starts = [10.0, 2.0, 0.5].map(|usd| {
        world.probe().pass_time(Duration::from_hours(2));
        spend("complete", usd)
    });
    spend("heartbeat", 0.25);
    let since = |start: Value| owner.get(&format!("/status?since={}", text(&start)));
    assert_eq!(starts.map(|start| since(start)["usage"]["usd"].take()), [12.75, 2.75, 0.75]);
}

#[test]
fn an_issue_shows_by_when_it_finished_however_old_it_is_and_whatever_is_said_after() {
    let team = &Team::new();
    let Team { owner, worker, .. } = team;
    let [old, new] = [worker; 2].map(|it| assign(team, it));
    team.run(worker, &new, "First.");
    let task = team.start(worker, &old);
    worker.say(&old, "Second.");
    worker.report(&task, "complete", None).ok();
    let at = owner.get(&format!("/issues/{}", old["number"]))["finished_at"].take();
    owner.comment(&new, json!({"body": "Thanks.", "note": true})).ok();

    let since = || owner.get(&format!("/status?since={}", text(&at)));
    assert_eq!(finished(&since()), [(&old["number"], &json!("Second."))]);
    owner.say(&old, &format!("{} once more", worker.mention));
    assert_eq!(finished(&since()), []);
    team.run(worker, &old, "Third.");
    assert_eq!(finished(&since()), [(&old["number"], &json!("Third."))]);
}

#[test]
fn a_sub_issue_shows_by_itself_unless_its_parent_has_finished_too() {
    let team = &Team::local();
    let Team { owner, lead, worker, issue, .. } = team;
    let task = team.start(lead, issue);
    let part = lead.split(issue, "Part", worker, false);
    lead.finish(&task, "Split.");
    team.run(worker, &part, "The part is done.");
    assert_eq!(finished(&owner.get("/status")), []);

    team.run(lead, &part, "All is done.");
    let status = owner.get("/status");
    let [whole] = &status["finished"]["items"].as_array().unwrap()[..] else { panic!("{status}") };
    assert_eq!((&whole["issue"]["number"], &whole["sub_issues"]), (&json!(1), &json!(1)));
    assert!(text(&whole["answer"]["text"]).ends_with("All is done."), "{whole}");
    let listed = owner.every("/issues?usage=true");
    assert_eq!(Vec::from_iter(listed.iter().map(|it| &it["usage"]["runs"])), [2, 3]);

    let others = [worker, worker].map(|it| owner.split(issue, "More", it, false));
    team.run(worker, &others[0], "One more.");
    let status = owner.get("/status");
    assert_eq!(Vec::from_iter(finished(&status).iter().map(|it| it.0)), [3, 2]);
}

#[test]
fn ten_times_the_history_takes_the_same_reads_and_as_many_items() {
    let cost_at = |size: usize| {
        let team = &Team::local();
        let Team { owner, worker, world, .. } = team;
        for _ in 0..size {
            team.run(worker, &assign(team, worker), "Done.");
        }
        let full = owner.get("/status")["finished"].take();
        assert_eq!((full["items"].as_array().unwrap().len(), &full["more"]), (20, &json!(true)));
        let cost = world.probe().cost_of(|| drop(owner.get("/status?since=2999-01-01T00:00:00Z")));
        (cost.calls, cost.read_units)
    };
    assert_eq!(cost_at(21), cost_at(210));
}
