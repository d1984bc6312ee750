use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Actor, Team, outcomes, text};

use crate::{each, list};

/// The leader hands out work, and ends its own run.
fn delegate(Team { lead, issue, .. }: &Team, body: &str, wait_for_all: bool) {
    let leading = lead.claim();
    lead.comment(issue, json!({"body": body, "wait_for_all": wait_for_all})).ok();
    lead.report(&leading, "complete", None).ok();
}

fn finish(agent: &Actor, result: Option<&str>) {
    agent.report(&agent.claim(), "complete", result).ok();
}

fn bodies(task: &Value) -> Vec<Value> {
    each(list(&task["comments"]), "body")
}

#[test]
fn a_silent_end_wakes_the_delegator_and_that_is_the_end_of_it() {
    let team @ Team { lead, worker, issue, world, .. } = &Team::new();
    delegate(team, "@worker", false);
    finish(worker, None);
    let summing_up = lead.claim();
    assert_eq!(each(list(&summing_up["delegators"]), "name"), ["owner"]);
    assert_eq!(summing_up["role"], "leader");
    lead.report(&summing_up, "complete", Some("all done")).ok();
    world.drain(issue);
    assert!(worker.has_nothing_to_claim() && lead.has_nothing_to_claim());
}

#[test]
fn an_end_does_not_wake_whom_a_comment_already_has() {
    let team @ Team { lead, worker, issue, world, .. } = &Team::new();
    delegate(team, "@worker", false);
    let task = worker.claim();
    worker.say(issue, "@lead done");
    assert_eq!(worker.report(&task, "complete", None).ok()["commented"], true);
    world.drain(issue);
    let reading = lead.claim();
    assert_eq!(list(&reading["comments"]).len(), 1);
    assert_eq!(each(list(&reading["delegators"]), "name"), ["owner"]);
}

#[test]
fn a_result_that_asks_only_an_outsider_gets_one_more_run_and_then_fails() {
    let team @ Team { lead, worker, issue, .. } = &Team::new();
    delegate(team, "@worker", false);
    assert_eq!(team.run(worker, issue, "@outsider take it from here")["outcome"], "waiting");
    let again = team.start(worker, issue);
    let briefing = text(&again["briefing"]);
    assert!(briefing.contains("@outsider is outside the squad") && briefing.contains("Roster of"));
    let failed = worker.finish(&again, "@outsider please");
    assert_eq!(failed["state"], "failed");
    assert!(text(&team.start(lead, issue)["briefing"]).contains("Twice in a row"));
}

#[test]
fn reports_go_to_a_guest_squads_leader() {
    let team @ Team { worker, rival, outsider, issue, .. } = &Team::new();
    delegate(team, "@ops", false);
    rival.claim();
    rival.say(issue, "@outsider @worker");
    for agent in [outsider, worker] {
        agent.claim();
        assert_eq!(outcomes(&agent.say(issue, "done")), ["rival: woken"]);
    }
    assert_eq!(outcomes(&rival.say(issue, "we are done")), ["lead: woken"]);
}

#[test]
fn waiting_for_all_wakes_the_author_once_with_every_report() {
    let team @ Team { lead, worker, issue, world, .. } = &Team::new();
    let second = team.hire("second");
    delegate(team, "@worker @second @outsider", true);
    let task = worker.claim();
    let report = worker.say(issue, "mine is done");
    assert_eq!(outcomes(&report), ["lead: waiting_for_all"]);
    worker.report(&task, "complete", None).ok();
    world.drain(issue);
    assert!(lead.has_nothing_to_claim());

    finish(&second, Some("mine too"));
    assert_eq!(bodies(&lead.claim()), ["mine is done", "mine too"]);
    assert_eq!(lead.receipt(&report)["status"], "delivered");
}

#[test]
fn more_reports_than_fit_a_transaction_still_make_one_task() {
    let team @ Team { lead, .. } = &Team::local();
    let workers: Vec<_> = (0..50).map(|number| team.hire(&format!("w{number}"))).collect();
    delegate(team, &workers.iter().map(|worker| worker.mention.as_str()).collect::<String>(), true);
    let task = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| lead.claim());
        workers.iter().for_each(|worker| finish(worker, Some("done")));
        waiting.join().unwrap()
    });
    assert_eq!(bodies(&task).len(), 50);
}

#[test]
fn a_wait_ends_even_if_a_task_is_never_claimed_or_may_not_report() {
    let team @ Team { owner, lead, worker, issue, world, .. } = &Team::local();
    let absent = team.hire("absent");
    owner.patch("/agents/absent", json!({"max_age_seconds": 60}));
    owner.patch("/agents/worker", json!({"subagents": {"*": false}}));
    delegate(team, "@absent", true);
    absent.task_on(issue);
    world.probe().pass_time(Duration::from_mins(6));
    world.sweep();
    let told = lead.claim();
    assert!(text(&bodies(&told)[0]).contains("stale"));

    lead.comment(issue, json!({"body": "@worker", "wait_for_all": true})).ok();
    lead.report(&told, "complete", None).ok();
    finish(worker, Some("blocked"));
    assert_eq!(each(list(&lead.claim()["comments"]), "kind"), ["system"]);
}

#[test]
fn a_waiter_is_told_that_the_agent_was_archived() {
    let team @ Team { owner, lead, worker, issue, world, .. } = &Team::local();
    delegate(team, "@worker", true);
    worker.task_on(issue);
    owner.patch("/agents/worker", json!({"archived": true}));
    world.probe().pass_time(Duration::from_mins(6));
    world.sweep();
    assert!(text(&bodies(&lead.claim())[0]).ends_with("its agent is archived."));
}
