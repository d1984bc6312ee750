//! Budgets: what they let run, whom they tell, and what a human can do about them.

use std::time::Duration;

use serde_json::{Value, json};
use squadpost_tests::{Actor, Team, assert_says, text};

use crate::{each, list};

fn spend(agent: &Actor, task: &Value, action: &str, usage: Value) -> Value {
    let mut fields = json!({});
    fields["usage"] = usage;
    agent.report_with(task, action, fields).ok()
}

/// The one item on the owner's list, which is a budget's.
#[track_caller]
fn hold(team: &Team) -> Value {
    let [item] = &team.owner.attention()[..] else { panic!("not one item") };
    assert_eq!(item["kind"], "budget");
    item.clone()
}

#[test]
fn a_loop_that_branches_ends_at_its_chains_budget_and_a_release_allows_as_much_again() {
    let team @ Team { owner, rival, outsider, .. } = &Team::new();
    assert_eq!(owner.get("/settings")["chain_budget"], json!({"runs": 200}));
    team.set(json!({"chain_budget": {"runs": 4}}));
    owner.open(Some("rival"));
    let runs_until_held = || {
        let mut runs = 0;
        for (agent, other) in [(rival, outsider), (outsider, rival)].repeat(4) {
            team.deliver_all();
            let task = agent.post("/tasks/claim", json!({}));
            if !task.is_null() {
                agent.open(Some(&other.id));
                agent.finish(&task, "Passed on.");
                runs += 1;
            }
        }
        runs
    };
    assert_eq!(runs_until_held(), 4);
    let told = team.mail(owner).iter().filter(|it| it.contains("budget release")).count();
    assert_eq!(told, 1);

    let release = json!({"budget": hold(team)["budget"]});
    rival.call("POST", "/budgets/release", release.clone()).refused(403, "forbidden");
    owner.post("/budgets/release", release.clone());
    owner.call("POST", "/budgets/release", release).refused(409, "already_released");
    assert_eq!(runs_until_held(), 4);
}

#[test]
fn an_issues_budget_covers_its_sub_issues_and_only_a_human_raises_it() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "A part", worker, false);
    spend(lead, &leading, "complete", json!({"usd": 1.2}));
    // What was spent before the budget was set counts too.
    owner.change(issue, json!({"budget": {"usd": 1}})).ok();
    assert!(team.sleeps(worker));
    assert_eq!(team.open_task(worker, &part)["cause"]["code"], "budget");
    assert_says(&hold(team)["detail"], &["#1", "is $1.00,", "used $1.20,"]);
    assert_eq!(team.progress(issue), "needs_you");

    lead.change(issue, json!({"budget": {"usd": 9}})).refused(403, "forbidden");
    let own = json!({"title": "Mine", "budget": {"usd": 9}});
    lead.call("POST", "/issues", own).refused(403, "forbidden");
    owner.change(issue, json!({"budget": {"usd": 9}})).ok();
    assert!(team.start(worker, &part)["allowance"]["usd"].as_f64().unwrap() <= 7.8);
    assert!(owner.attention().is_empty() && team.progress(issue) == "working");
}

#[test]
fn a_budget_of_any_scope_is_raised_only_past_what_is_used_and_only_from_what_was_seen() {
    for scope in ["chain", "issue", "agent", "squad", "workspace"] {
        let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
        let limits = json!({"usd": 1.1});
        let daily = json!({"daily_budget": limits});
        match scope {
            "chain" => team.set(json!({"chain_budget": limits})),
            "issue" => drop(owner.change(issue, json!({"budget": limits})).ok()),
            "agent" => drop(owner.patch(&format!("/agents/{}", lead.id), daily)),
            "squad" => drop(owner.patch(&format!("/squads/{}", text(&issue["gate"]["id"])), daily)),
            _ => team.set(daily),
        }
        let leading = team.start(lead, issue);
        lead.say(issue, &worker.mention);
        let working = team.start(worker, issue);
        spend(lead, &leading, "complete", json!({"usd": 1.2}));
        worker.finish(&working, "Done.");
        assert!(team.sleeps(lead), "{scope}");

        let name = hold(team)["budget"].take();
        let raise = |usd: f64, saw: &Value| {
            let body = json!({"budget": name, "raise_to": {"usd": usd}, "saw": {"limits": saw}});
            owner.call("POST", "/budgets/release", body)
        };
        raise(1.15, &limits).refused(409, "still_used_up");
        raise(5.0, &json!({"usd": 1})).refused(409, "changed");
        assert_eq!(hold(team)["used_budget"]["limits"], limits, "{scope}");
        raise(5.0, &limits).ok();
        assert!(owner.attention().is_empty(), "{scope}");
        assert!(team.start(lead, issue)["allowance"]["usd"].as_f64().unwrap() <= 3.8, "{scope}");
    }
}

#[test]
fn allowances_never_add_up_to_more_than_is_left_and_heartbeats_renew_them() {
    let team @ Team { owner, lead, worker, rival, issue, .. } = &Team::new();
    owner.change(issue, json!({"budget": {"tokens": 1000}})).ok();
    owner.say(issue, "@worker @rival");
    let tokens = |task: &Value| task["allowance"]["tokens"].as_u64().unwrap();
    let runs = [lead, worker, rival].map(|agent| team.start(agent, issue));
    assert!(runs.iter().all(|run| tokens(run) > 0) && runs.iter().map(tokens).sum::<u64>() <= 1000);

    let report = |used| {
        tokens(&spend(
            lead,
            &runs[0],
            "heartbeat",
            json!({"input_tokens": used, "cached_tokens": 5000}),
        ))
    };
    let renewed = report(tokens(&runs[0]));
    assert!(renewed > 0 && renewed + runs.iter().map(tokens).sum::<u64>() <= 1000);
    assert!(team.mail(owner).is_empty());
    assert_eq!([report(800), report(800), report(1000)], [0; 3]);
    let [warning] = &team.mail(owner)[..] else { panic!("not warned once") };
    assert!(warning.contains("800 tokens"), "{warning}");
}

#[test]
fn a_crash_frees_its_reservation_and_keeps_what_was_reported() {
    let team @ Team { owner, lead, issue, world, .. } = &Team::local();
    owner.change(issue, json!({"budget": {"tokens": 1000}})).ok();
    spend(lead, &team.start(lead, issue), "heartbeat", json!({"output_tokens": 200}));
    world.probe().pass_time(Duration::from_mins(11));
    world.sweep();
    assert_eq!(owner.get("/usage?issue=1")["output_tokens"], 200);
    assert_eq!(team.start(lead, issue)["allowance"], json!({"tokens": 400}));
}

#[test]
fn a_daily_budget_holds_work_until_the_next_day() {
    for path in ["/agents/lead", "/squads/web", "/settings"] {
        let team @ Team { owner, lead, issue, world, .. } = &Team::local();
        lead.call("PATCH", path, json!({"daily_budget": {"runs": 1}})).refused(403, "forbidden");
        owner.patch(path, json!({"daily_budget": {"runs": 1}}));
        team.run(lead, issue, "done");
        owner.say(issue, "One more thing");
        team.deliver_all();
        let empty = lead.call("POST", "/tasks/claim", json!({}));
        hold(team);
        let seconds = empty.headers["retry-after"].to_str().unwrap().parse().unwrap();
        for _ in 0..24 {
            world.probe().pass_time(Duration::from_secs(seconds) / 24);
            world.sweep();
        }
        assert_eq!(team.run(lead, issue, "done")["outcome"], "answered", "{path}");
        assert!(owner.attention().is_empty());
    }
}

#[test]
fn a_discard_cancels_the_held_work_and_leaves_nobody_waiting() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    owner.change(issue, json!({"budget": {"runs": 1}})).ok();
    team.delegate("@worker mend it");
    assert!(team.sleeps(worker));
    owner.post("/budgets/release", json!({"budget": hold(team)["budget"], "discard": true}));
    assert!(team.sleeps(worker) && team.sleeps(lead));
    assert_eq!(each(&owner.every("/tasks"), "state"), ["done", "cancelled", "cancelled"]);
    assert_eq!(team.progress(issue), "failed");
}

#[test]
fn usage_is_summed_by_issue_agent_squad_and_day_and_what_is_unknown_is_not_zero() {
    let team @ Team { owner, lead, worker, rival, issue, .. } = &Team::new();
    let leading = team.start(lead, issue);
    let part = lead.split(issue, "A part", worker, false);
    spend(lead, &leading, "heartbeat", json!({"input_tokens": 4}));
    spend(lead, &leading, "complete", json!({"input_tokens": 10, "usd": 0.5, "estimated": true}));
    spend(worker, &team.start(worker, &part), "complete", json!({"input_tokens": 5}));
    team.run(rival, &owner.open(Some("rival")), "done");

    let sum = |query| {
        let usage = owner.get(&format!("/usage?{query}"));
        json!([usage["runs"], usage["input_tokens"], usage["usd"], usage["estimated"]])
    };
    assert_eq!([sum("issue=1"), sum("squad=web")], [(); 2].map(|()| json!([2, 15, 0.5, true])));
    assert_eq!(sum("issue=2"), json!([1, 5, null, false]));
    assert_eq!(sum("agent=rival"), json!([1, null, null, false]));
    assert_eq!(sum("since=2999-01-01T00:00:00Z")[0], 0);
    let groups = owner.get("/usage?by=issue")["groups"].take();
    assert_eq!(each(list(&groups), "name"), ["#1", "#2", "#3"]);
}

#[test]
fn a_list_is_not_taken_for_a_budget() {
    let Team { owner, issue, .. } = &Team::new();
    owner.change(issue, json!({"budget": {"runs": 3}})).ok();
    owner.change(issue, json!({"budget": []})).refused(422, "invalid_field");
    owner.call("PATCH", "/settings", json!({"chain_budget": [9]})).refused(422, "invalid_field");
    assert_eq!(owner.get("/issues/1")["budget"], json!({"runs": 3}));
}

#[test]
fn a_late_report_counts_against_the_chain_that_its_run_was_in() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    team.set(json!({"chain_budget": {"tokens": 1000}}));
    let stopped = team.start(lead, issue);
    owner.patch("/agents/lead", json!({"paused": true}));
    owner.post("/tasks/stop", json!({}));
    owner.patch("/agents/lead", json!({"paused": false}));
    lead.arrived(&owner.say(issue, "@lead start over"));
    lead.report_with(&stopped, "fail", json!({"usage": {"output_tokens": 600}}))
        .refused(409, "lease_lost");
    assert_eq!(team.start(lead, issue)["allowance"], json!({"tokens": 500}));
}

#[test]
fn a_late_report_that_the_next_claim_overtakes_leaves_that_run_its_reservation() {
    let team @ Team { owner, lead, issue, world, .. } = &Team::local();
    owner.patch("/agents/lead", json!({"daily_budget": {"runs": 2}}));
    let cancelled = team.start(lead, issue);
    let id = text(&cancelled["id"]);
    owner.post(&format!("/tasks/{id}/cancel"), json!({}));
    owner.post(&format!("/tasks/{id}/retry"), json!({}));
    world.probe().overtake_next_read("tasks", || drop(team.start(lead, issue)));
    lead.report_with(&cancelled, "fail", json!({"last_words": "Too late."}))
        .refused(409, "lease_lost");
    owner.open(Some("lead"));
    assert!(team.sleeps(lead), "a third run has started");
}

#[test]
fn a_budget_that_comes_to_limit_tokens_counts_those_of_the_runs_under_way() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    owner.patch("/agents/lead", json!({"daily_budget": {"runs": 5}}));
    spend(lead, &team.start(lead, issue), "heartbeat", json!({"output_tokens": 600}));
    owner.patch("/agents/lead", json!({"daily_budget": {"tokens": 500}}));
    owner.open(Some("lead"));
    assert!(team.sleeps(lead));
}

#[test]
fn a_reassignment_strands_no_reservation_in_a_squads_budget() {
    let team @ Team { owner, worker, .. } = &Team::new();
    owner.patch("/squads/web", json!({"daily_budget": {"tokens": 1000}}));
    let issue = owner.open(None);
    owner.say(&issue, "@worker");
    let working = team.start(worker, &issue);
    owner.change(&issue, json!({"assignee": "web"})).ok();
    spend(worker, &working, "heartbeat", json!({"output_tokens": 200}));
    owner.change(&issue, json!({"assignee": null})).ok();
    worker.finish(&working, "Done.");
    assert_eq!(team.start(&team.lead, &team.issue)["allowance"], json!({"tokens": 400}));
}

#[test]
fn a_task_is_held_by_the_budget_of_the_squad_that_its_agent_has_come_to_lead() {
    let team @ Team { owner, rival, outsider, issue, .. } = &Team::local();
    owner.patch("/squads/ops", json!({"daily_budget": {"runs": 1}}));
    owner.say(issue, "@ops @outsider");
    team.run(rival, issue, "Done.");
    owner.patch("/squads/ops", json!({"leader": "outsider"}));
    assert_eq!(outsider.call("POST", "/tasks/claim", json!({})).status, 204);
    assert_says(&hold(team)["detail"], &["squad/ops"]);
}
