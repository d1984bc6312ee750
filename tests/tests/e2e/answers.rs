//! Whoever asks is owed one answer.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_domain::{ActorId, Party};
use squadpost_store::records::Archiving;
use squadpost_tests::{Actor, Team, assert_says, text};

use crate::{each, list};

#[test]
fn a_guest_that_waits_for_its_reviewer_has_not_answered() {
    let team @ Team { owner, lead, rival, outsider, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    lead.comment(issue, json!({"body": "@ops review it", "wait_for_all": true})).ok();
    lead.finish(&leading, "Sent for review.");
    assert_eq!(team.run(rival, issue, "@outsider review it")["outcome"], "waiting");
    assert!(team.sleeps(lead));

    assert_eq!(team.run(outsider, issue, "the query is unsafe")["outcome"], "answered");
    assert!(team.sleeps(lead));
    let following_up = team.start(rival, issue);
    assert_eq!(each(list(&following_up["delegators"]), "name"), ["lead"]);
    assert_eq!(rival.finish(&following_up, "rejected")["outcome"], "answered");

    let summing_up = team.start(lead, issue);
    assert_eq!(each(list(&summing_up["comments"]), "body"), ["rejected"]);
    assert!(team.mail(owner).is_empty());
    lead.finish(&summing_up, "We cannot ship.");
    assert_eq!(team.mail(owner), ["We cannot ship."]);
    assert!(each(&owner.thread(issue), "body").contains(&json!("Sent for review.")));
    assert!([lead, rival, outsider].into_iter().all(|agent| team.sleeps(agent)));
}

#[test]
fn requests_that_go_round_in_a_circle_are_all_answered() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let second = &team.hire("second");
    team.delegate("@worker mend it");
    team.run(worker, issue, "@second test it");
    team.run(second, issue, "@lead which browser?");
    assert_eq!(team.run(lead, issue, "Firefox")["outcome"], "waiting");
    for (agent, result) in [(second, "tested"), (worker, "mended"), (lead, "all is well")] {
        assert_eq!(team.run(agent, issue, result)["outcome"], "answered");
    }
    assert_eq!(
        (team.mail(owner), team.progress(issue)),
        (vec!["all is well".to_owned()], json!("finished"))
    );
}

#[test]
fn a_report_that_overtakes_its_delegators_run_is_read_before_the_answer() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    lead.say(issue, "@worker mend it");
    team.run(worker, issue, "it cannot be mended");
    assert_eq!(lead.finish(&leading, "Delegated.")["outcome"], "waiting");
    team.run(lead, issue, "No luck.");
    assert_eq!(team.mail(owner), ["No luck."]);
}

#[test]
fn a_delegator_gets_progress_and_the_answer_in_one_run() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    team.delegate("@worker mend it");
    let task = team.start(worker, issue);
    worker.say(issue, "On it");
    worker.say(issue, "Half done");
    assert!(team.sleeps(lead));
    assert_says(&team.open_task(lead, issue)["cause"]["detail"], &["once worker has answered"]);
    worker.finish(&task, "no range check");
    // No wait for delivery: a claim must not come between the progress and the answer.
    let reading = lead.claim();
    assert_eq!(each(list(&reading["comments"]), "body"), ["On it", "Half done", "no range check"]);
    assert_eq!(lead.finish(&reading, "done")["outcome"], "answered");
    assert!(team.sleeps(lead));
}

#[test]
fn a_run_that_says_nothing_is_reported_as_silent() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    team.delegate("@worker mend it");
    assert_eq!(team.run(worker, issue, " \n")["outcome"], "silent");
    assert_says(&team.start(lead, issue)["briefing"], &["What woke you", "without a word"]);
}

/// Has every agent run what it is handed, as a runner would, and counts the runs.
fn runs_of_a_fan_out(hand_out: impl Fn(&Team, &[Actor])) -> usize {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let workers: Vec<_> = (0..WORKERS).map(|number| team.hire(&format!("w{number}"))).collect();
    let leading = team.start(lead, issue);
    hand_out(team, &workers);
    lead.finish(&leading, "Handed out.");
    for worker in &workers {
        assert!(team.sleeps(lead));
        let task = worker.claim();
        worker.say(&json!({"id": task["issue_id"]}), "On it");
        worker.finish(&task, &format!("{} is done", worker.name));
    }
    let summing_up = team.start(lead, issue);
    assert_says(&summing_up["briefing"], &["What woke you", "w0 is done", "w4 is done"]);
    lead.finish(&summing_up, "All is done.");
    assert_eq!(
        (team.mail(owner), team.progress(issue)),
        (vec!["All is done.".to_owned()], json!("finished"))
    );
    let tasks = owner.every("/tasks");
    assert!(tasks.iter().all(|task| task["state"] == "done"));
    tasks.iter().map(|task| owner.runs(task).len()).sum()
}

const WORKERS: usize = 5;

#[test]
fn a_fan_out_by_mentions_takes_two_runs_more_than_it_has_workers() {
    let runs = runs_of_a_fan_out(|Team { lead, issue, .. }, workers| {
        let body: String = workers.iter().map(|worker| worker.mention.as_str()).collect();
        lead.comment(issue, json!({"body": body, "wait_for_all": true})).ok();
    });
    assert_eq!(runs, WORKERS + 2);
}

#[test]
fn a_fan_out_by_sub_issues_takes_two_runs_more_than_it_has_workers() {
    let runs = runs_of_a_fan_out(|Team { lead, issue, .. }, workers| {
        for worker in workers {
            lead.split(issue, "A part", worker, true);
        }
    });
    assert_eq!(runs, WORKERS + 2);
}

/// `lead` waits for a sub-issue of `worker`'s, to which `end` is done. It is told `notice`.
fn check_debt_ends(team: &Team, end: impl FnOnce(&Value), notice: &[&str]) {
    let Team { owner, lead, worker, issue, .. } = team;
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "Count the crates", worker, true);
    lead.finish(&leading, "Handed out.");
    assert!(team.sleeps(lead));
    end(&part);
    let told = team.start(lead, issue);
    assert_says(&list(&told["comments"])[0]["body"], notice);
    assert_eq!(lead.finish(&told, "That is how it ended.")["outcome"], "answered");
    assert_eq!(team.mail(owner), ["That is how it ended."]);
}

#[test]
fn a_failure_reaches_whoever_waits() {
    let team = &Team::new();
    let fail = |_: &Value| drop(team.fail_for_good(&team.worker));
    check_debt_ends(team, fail, &["#2", "failed after 3 attempts", "the disk is full"]);
    assert_eq!(team.progress(&team.issue), "finished");
    assert_eq!(team.owner.get("/issues/2")["progress"], "failed");
}

#[test]
fn a_cancel_reaches_whoever_waits() {
    let team @ Team { owner, worker, .. } = &Team::new();
    let cancel = |part: &Value| drop(owner.control(&team.start(worker, part), "cancel").ok());
    check_debt_ends(team, cancel, &["worker", "was cancelled"]);
}

#[test]
fn a_reassignment_ends_a_retried_task_whose_agent_has_closed_the_issue() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    owner.control(&task, "cancel").ok();
    owner.control(&task, "retry").ok();
    let task = team.start(lead, issue);
    lead.change(issue, json!({"status": "closed"})).ok();
    owner.change(issue, json!({"assignee": "outsider"})).ok();
    team.deliver_all();
    lead.report(&task, "heartbeat", None).refused(409, "lease_lost");
}

#[test]
fn a_reassignment_reaches_whoever_waits() {
    let team @ Team { owner, .. } = &Team::new();
    let reassign = |part: &Value| drop(owner.change(part, json!({"assignee": "outsider"})).ok());
    check_debt_ends(team, reassign, &["ended your assignment of #2", "outsider"]);
}

#[test]
fn a_closing_reaches_whoever_waits() {
    let team @ Team { owner, .. } = &Team::new();
    let close = |part: &Value| drop(owner.change(part, json!({"status": "closed"})).ok());
    check_debt_ends(team, close, &["closed #2", "cancelled"]);
}

#[test]
fn the_agent_that_closes_its_issue_still_answers() {
    let team @ Team { worker, .. } = &Team::new();
    let close = |part: &Value| {
        let task = team.start(worker, part);
        worker.with_token(text(&task["token"])).change(part, json!({"status": "closed"})).ok();
        assert!(team.sleeps(&team.lead));
        worker.finish(&task, "forty crates");
    };
    check_debt_ends(team, close, &["forty crates"]);
}

#[test]
fn archiving_reaches_whoever_waits_at_once_wherever_the_work_stands() {
    for standing in ["queued", "running", "waiting", "paused"] {
        let team @ Team { owner, worker, .. } = &Team::new();
        owner.patch("/agents/worker", json!({"paused": standing == "paused"}));
        let archive = |part: &Value| {
            if standing == "running" {
                team.start(worker, part);
            } else if standing == "waiting" {
                team.run(worker, part, "@ops review it");
            }
            owner.patch("/agents/worker", json!({"archived": true}));
        };
        check_debt_ends(team, archive, &["worker", "is archived"]);
    }
}

#[test]
fn an_archiving_that_was_cut_short_reaches_whoever_waits_though_the_agent_is_restored() {
    let team @ Team { owner, worker, world, .. } = &Team::local();
    owner.patch("/agents/worker", json!({"paused": true}));
    let archive_and_restore = |part: &Value| {
        // A release is on its way as the agent is archived, and drops the held wake.
        world.probe().lose_rings(true);
        let (engine, thread) = (world.engine(), text(&part["id"]).parse().unwrap());
        world.run(engine.change_thread(world.workspace(), thread, &|it, _| it.resume())).unwrap();
        world.tamper(async |unit| {
            let agent: ActorId = worker.id.parse().unwrap();
            let Party::Actor(mut actor) = unit.require(agent.into()).await.unwrap() else {
                panic!("the worker is an actor");
            };
            actor.archived = true;
            unit.put(&Party::Actor(actor));
            unit.put(&Archiving { agent, at: unit.now() });
        });
        world.drain(part);
        world.probe().lose_rings(false);
        owner.patch("/agents/worker", json!({"archived": false}));
    };
    check_debt_ends(team, archive_and_restore, &["worker", "is archived"]);
}

#[test]
fn a_task_that_nobody_claims_reaches_whoever_waits() {
    let team @ Team { world, .. } = &Team::local();
    let neglect = |_: &Value| {
        world.probe().pass_time(Duration::from_hours(25));
        world.sweep();
    };
    check_debt_ends(team, neglect, &["not claimed"]);
}

#[test]
fn a_long_run_that_fails_is_tried_again_and_not_cancelled_as_stale() {
    let team @ Team { lead, issue, world, .. } = &Team::local();
    team.set(json!({"max_age_seconds": 400}));
    let task = team.start(lead, issue);
    world.probe().pass_time(Duration::from_secs(500));
    lead.report(&task, "fail", Some("the disk is full")).ok();
    world.probe().pass_time(Duration::from_secs(350));
    world.sweep();
    assert_eq!(team.start(lead, issue)["attempt"], 2);
}

#[test]
fn time_under_a_pause_or_behind_a_blocker_is_no_age() {
    let team @ Team { owner, lead, worker, issue, world, .. } = &Team::local();
    let later = owner.post("/issues", json!({"title": "Then", "assignee": "worker", "after": [1]}));
    team.open_task(worker, &later);
    owner.patch("/agents/lead", json!({"paused": true}));
    world.probe().pass_time(Duration::from_hours(48));
    owner.patch("/agents/lead", json!({"paused": false}));
    world.sweep();
    team.run(lead, issue, "done");
    assert_eq!(team.start(worker, &later)["attempt"], 1);
}

#[test]
fn a_humans_mail_is_skipped_neither_by_a_first_reading_nor_by_age() {
    let Team { owner, lead, issue, world, .. } = &Team::local();
    let away = owner.create("humans", "away");
    away.arrived(&lead.say(issue, "@away may I deploy?"));
    world.probe().pass_time(Duration::from_hours(60 * 24));
    let page = away.poll(json!({}));
    assert_eq!((list(&page["messages"]).len(), &page["skipped"]), (1, &json!(0)));
}

#[test]
fn work_that_was_done_never_shows_as_skipped() {
    let team @ Team { owner, worker, outsider, issue, .. } = &Team::new();
    let (done, undone) = (owner.say(issue, "@worker"), owner.say(issue, "@outsider"));
    team.run(worker, issue, "done");
    for agent in [worker, outsider] {
        assert_eq!(agent.post("/inbox/skip", json!({}))["skipped"], 1);
    }
    assert_eq!([done, undone].map(|it| owner.receipt(&it)["status"].take()), ["read", "skipped"]);
}

#[test]
fn a_follow_up_with_nothing_to_add_passes_on_what_was_said_while_waiting() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    team.run(lead, issue, "The form is mended. @worker check it");
    team.run(worker, issue, "It works.");
    let following_up = team.start(lead, issue);
    assert_eq!(lead.report(&following_up, "complete", None).ok()["outcome"], "silent");
    assert_says(&json!(team.mail(owner).concat()), &["without a word", "> The form is mended."]);
}

#[test]
fn a_human_is_told_once_of_a_runner_that_keeps_handing_a_task_back() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let mut told = Vec::new();
    for _ in 0..4 {
        let task = team.start(lead, issue);
        let report = json!({"lease": task["lease"], "result": "git is missing", "trouble": true});
        lead.post(&format!("/tasks/{}/hand-back", text(&task["id"])), report);
        told.push(owner.attention().len());
    }
    assert_eq!((told, team.mail(owner).len()), (vec![0, 0, 1, 1], 1));
    assert_says(&owner.attention()[0]["detail"], &["lead", "git is missing"]);
    assert_eq!(team.run(lead, issue, "Done.")["attempt"], 1);
    assert!(owner.attention().is_empty());
}

#[test]
fn an_issue_that_comes_after_one_that_nobody_has_is_stuck_until_somebody_does() {
    let Team { owner, .. } = &Team::new();
    let first = owner.open(None);
    owner.post("/issues", json!({"title": "Then", "assignee": "worker", "after": [first["id"]]}));
    assert_eq!(each(&owner.attention(), "kind"), ["stuck"]);
    assert_says(&owner.attention()[0]["detail"], &["nobody has been asked", "Assign it"]);
    owner.change(&first, json!({"assignee": "lead"})).ok();
    assert!(owner.attention().is_empty());
}

#[test]
fn calling_off_a_second_request_leaves_the_first_one_open() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    lead.say(issue, "@worker mend the form");
    let working = team.start(worker, issue);
    let second = lead.say(issue, "@worker and the page");
    let queued = json!({"id": worker.arrived(&second)["task_id"]});
    owner.control(&queued, "cancel").ok();
    lead.finish(&leading, "Asked.");
    assert_eq!(team.run(lead, issue, "The page is off.")["outcome"], "waiting");
    worker.finish(&working, "Mended.");
    assert_eq!(team.run(lead, issue, "The form works.")["outcome"], "answered");
}
