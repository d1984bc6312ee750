//! The emergency stop: order through a pause, discarding, and stopping what runs.

use std::time::Duration;

use serde_json::json;
use squadpost_domain::{Actor, Party};
use squadpost_store::records::Resuming;
use squadpost_tests::{Team, outcomes, text};

use crate::each;

/// As a resume leaves things if it dies right after its first commit.
fn lift_pause_and_die(Team { worker, world, .. }: &Team) {
    world.tamper(async |unit| {
        let party: Party = unit.require(worker.id.parse().unwrap()).await.unwrap();
        let agent = party.as_actor().unwrap().clone();
        unit.put(&Resuming { agent: Some(agent.id), at: unit.now() });
        unit.put(&Party::Actor(Actor { paused: false, ..agent }));
    });
}

#[test]
fn no_wake_overtakes_those_that_a_pause_held() {
    let team @ Team { owner, worker, issue, .. } = &Team::new();
    owner.patch("/agents/worker", json!({"paused": true}));
    // More than one transaction delivers.
    let mut said: Vec<_> =
        (0..14).map(|step| owner.say(issue, &format!("@worker deploy {step}"))).collect();
    lift_pause_and_die(team);
    said.push(owner.say(issue, "@worker do not deploy"));
    team.deliver_all();
    assert_eq!(each(&worker.history(), "comment_id"), each(&said, "id"));
}

#[test]
fn a_resume_that_was_cut_short_carries_on_at_a_restart() {
    let team @ Team { owner, worker, issue, world, .. } = &Team::local();
    owner.patch("/agents/worker", json!({"paused": true}));
    owner.say(issue, "@worker");
    lift_pause_and_die(team);
    world
        .run(squadpost_sweeper::sweep(world.engine(), squadpost_sweeper::Reach::Everything))
        .unwrap();
    assert_eq!(team.mail(worker).len(), 1);
}

#[test]
fn a_resume_that_would_outlast_its_request_leaves_the_rest_to_the_sweeper() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    owner.patch("/settings", json!({"paused": true}));
    (0..30).for_each(|_| drop(owner.open(Some("worker"))));
    world.probe().lose_rings(true);
    world.probe().slow_commits(Duration::from_secs(2));
    owner.patch("/settings", json!({"paused": false}));
    assert!((1..30).contains(&world.probe().rings_lost()), "it did not stop in time");

    world.probe().slow_commits(Duration::ZERO);
    world.probe().lose_rings(false);
    world.sweep();
    assert_eq!(team.mail(worker).len(), 30);
}

#[test]
fn a_resume_delivers_without_rings_and_its_threads_do_not_undo_each_others_work() {
    let write_units_for = |threads: usize| {
        let Team { owner, worker, world, .. } = &Team::local();
        owner.patch("/agents/worker", json!({"paused": true}));
        (0..threads).for_each(|_| drop(owner.open(Some("worker"))));
        world.probe().lose_rings(true);
        let resume = || drop(owner.patch("/agents/worker", json!({"paused": false})));
        let cost = world.probe().cost_of(resume);
        assert_eq!(worker.history().len(), threads);
        cost.write_units
    };
    let [one, two, ten] = [1, 2, 10].map(write_units_for);
    assert_eq!(ten - one, 9 * (two - one));
}

#[test]
fn a_resume_of_one_agent_finds_what_was_held_for_many() {
    let team @ Team { owner, lead, worker, rival, issue, .. } = &Team::new();
    for name in ["lead", "worker", "rival"] {
        owner.patch(&format!("/agents/{name}"), json!({"paused": true}));
    }
    let held = owner.say(issue, "@lead @worker @rival");
    for (left, agent) in [(2, worker), (1, rival), (0, lead)] {
        owner.patch(&format!("/agents/{}", agent.id), json!({"paused": false}));
        agent.arrived(&held);
        team.deliver_all();
        assert_eq!(owner.every("/holds?party=lead").len(), usize::from(left > 0));
        assert_eq!(owner.every("/holds").len(), left);
    }
}

#[test]
fn a_discard_drops_one_authors_wakes_and_says_so_in_their_receipts() {
    let Team { owner, lead, worker, issue, .. } = &Team::new();
    owner.patch("/agents/worker", json!({"paused": true}));
    let [runaway, wanted] = [lead, owner].map(|author| author.say(issue, "@worker go"));
    let discard = json!({"party": "worker", "from": "lead"});
    assert_eq!(
        owner.post("/holds/discard", discard.clone()),
        json!({"discarded": 1, "more": false})
    );
    assert_eq!(owner.post("/holds/discard", discard)["discarded"], 0);
    owner.patch("/agents/worker", json!({"paused": false}));
    worker.arrived(&wanted);
    assert_eq!(worker.history().len(), 1);
    assert!(text(&owner.receipt(&runaway)["detail"]).contains("owner"));
}

#[test]
fn a_stop_takes_running_tasks_from_paused_agents_at_no_attempt() {
    let team @ Team { owner, lead, rival, issue, .. } = &Team::new();
    let (task, other) = (team.start(lead, issue), team.start(rival, &owner.open(Some("rival"))));
    owner.patch("/squads/web", json!({"paused": true}));
    assert_eq!(owner.post("/tasks/stop", json!({}))["stopped"], 1);
    rival.report(&other, "heartbeat", None).ok();
    lead.report(&task, "heartbeat", None).refused(409, "lease_lost");
    lead.report_with(&task, "hand-back", json!({"last_words": "Halfway."}))
        .refused(409, "lease_lost");
    assert_eq!(each(&owner.runs(&task), "last_words"), ["Halfway."]);
    owner.patch("/squads/web", json!({"paused": false}));
    assert_eq!(team.start(lead, issue)["attempt"], 1);
}

#[test]
fn a_release_acts_only_on_what_its_caller_saw_and_says_if_somebody_was_quicker() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    team.set(json!({"loop_pair_turns": 1}));
    worker.say(issue, "@lead");
    let [seen, later] = ["@worker one", "@worker two"].map(|body| lead.say(issue, body));
    assert_eq!(outcomes(&later), ["worker: loop_guard"]);
    let release = |discard| {
        owner.call(
            "POST",
            "/threads/1/release",
            json!({"through": seen["seq"], "discard": discard}),
        )
    };
    assert_eq!(release(false).ok()["released"], 1);
    release(true).refused(409, "already_released");
    assert_eq!(each(&owner.every("/holds"), "seq"), [later["seq"].clone()]);
    assert_eq!(each(&owner.attention(), "kind"), ["loop"]);
}

#[test]
fn a_hold_in_a_conversation_is_for_the_human_who_was_told_and_not_for_others() {
    let team @ Team { owner, lead, worker, .. } = &Team::new();
    team.set(json!({"loop_pair_turns": 1}));
    let [ann, bob] = ["ann", "bob"].map(|name| owner.create("humans", name));
    team.start(worker, &ann.open(Some("worker")));
    lead.write_to(worker, "one");
    let held = worker.write_to(lead, "two");
    let thread = format!("/threads/{}", text(&held["thread_id"]));
    assert_eq!(each(&ann.attention(), "kind"), ["loop"]);
    assert_eq!([&ann, &bob].map(|human| human.every("/holds").len()), [1, 0]);
    assert!(!ann.every(&format!("{thread}/comments")).is_empty());
    bob.call("POST", &format!("{thread}/release"), json!({})).refused(403, "forbidden");
    assert_eq!(ann.post(&format!("{thread}/release"), json!({}))["released"], 1);
}

#[test]
fn an_interruption_stops_the_runs_on_an_issue_and_below_it_which_go_on_with_the_comment() {
    let team @ Team { owner, lead, worker, issue, world, .. } = &Team::local();
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "A part", worker, true);
    let working = team.start(worker, &part);
    let change = json!({"body": "In blue, please.", "interrupt": true});
    lead.comment(issue, change.clone()).refused(403, "forbidden");
    let once = owner.with_header("Idempotency-Key", "k");
    let said = once.comment(issue, change.clone()).ok();
    world.probe().pass_time(Duration::from_secs(7));

    let mut resumed = Vec::new();
    for (agent, stopped, thread) in [(lead, leading, issue), (worker, working, &part)] {
        agent.report(&stopped, "heartbeat", None).refused(409, "lease_lost");
        let next = team.start(agent, thread);
        assert_eq!((&next["id"], &next["attempt"]), (&stopped["id"], &json!(1)));
        assert!(text(&next["briefing"]).contains("In blue, please."));
        resumed.push(next);
    }
    // A repeat stops no run that has the comment.
    once.comment(issue, change).ok();
    assert_eq!(lead.finish(&resumed[0], "Noted.")["outcome"], "waiting");
    assert_eq!(worker.finish(&resumed[1], "It is blue.")["outcome"], "answered");
    team.run(lead, issue, "All is blue.");
    assert_eq!(
        (team.mail(owner), team.progress(issue)),
        (vec!["All is blue.".into()], json!("finished"))
    );

    owner.post(&format!("/threads/1/comments/{}/redact", said["seq"]), json!(null));
    assert!(owner.thread(&part).iter().all(|comment| !text(&comment["body"]).contains("please")));
}

#[test]
fn a_wake_that_is_on_its_way_past_a_pause_is_not_counted_as_discarded() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    let issue = owner.open(None);
    owner.patch("/agents/worker", json!({"paused": true}));
    owner.say(&issue, "@worker deploy");
    world.probe().lose_rings(true);
    lift_pause_and_die(team);
    owner.say(&issue, "@worker to staging");
    assert_eq!(owner.post("/holds/discard", json!({}))["discarded"], 0);
    assert_eq!(each(crate::list(&worker.claim()["comments"]), "seq"), [2, 3]);
}
