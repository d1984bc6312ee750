//! Whom an agent at work may wake elsewhere, and which issues it may change.

use serde_json::json;
use squadpost_tests::{Team, assert_says, outcomes, text};

#[test]
fn the_gate_follows_an_agent_wherever_it_posts_but_lets_it_ask_a_squad() {
    let team @ Team { owner, lead, issue, .. } = &Team::new();
    let task = team.start(lead, issue);
    let [ungated, theirs] = [None, Some("ops")].map(|assignee| owner.open(assignee));
    let blocked = "outsider: outside_squad".to_owned();
    for author in [&lead.with_token(text(&task["token"])), lead] {
        let posts = [
            author.say(&ungated, "@outsider"),
            author.say(&theirs, "@outsider"),
            author.post(
                "/issues",
                json!({"title": "a", "body": "@outsider", "parent": theirs["id"]}),
            ),
            author.post("/issues", json!({"title": "b", "body": "@outsider", "assignee": "ops"})),
        ];
        for post in &posts {
            assert!(outcomes(post).contains(&blocked), "{post}");
        }
        assert_eq!(outcomes(&author.say(&ungated, "@ops")), ["rival: woken"]);
    }
    lead.finish(&task, "done");
    // It stays where a request that it has travelled with is open.
    assert_eq!(outcomes(&lead.say(&ungated, "@outsider")), [blocked]);
    assert_eq!(outcomes(&lead.say(&owner.open(None), "@outsider")), ["outsider: woken"]);
}

#[test]
fn an_agent_changes_only_the_issues_that_are_its_business() {
    let team @ Team { owner, worker, rival, outsider, issue, .. } = &Team::new();
    let other = owner.open(Some("rival"));
    for patch in [
        json!({"status": "closed"}),
        json!({"title": "Drop it"}),
        json!({"after": [2]}),
        json!({"assignee": null}),
    ] {
        let refusal = outsider.change(issue, patch).refused(403, "forbidden");
        assert!(refusal.contains("#1 is not yours to change"), "{refusal}");
    }
    assert_eq!(owner.thread(issue).len(), 1);

    let opened = outsider.open(None);
    owner.say(issue, "@outsider have a look");
    team.deliver_all();
    for (agent, issue) in [(outsider, &opened), (rival, &other), (outsider, issue), (worker, issue)]
    {
        agent.change(issue, json!({"title": agent.name})).ok();
    }
}

#[test]
fn each_change_is_recorded_with_its_author() {
    let team @ Team { owner, lead, worker, issue, .. } = &Team::new();
    owner.open(None);
    worker.change(issue, json!({"title": "Delete the login page"})).ok();
    assert_says(&team.start(lead, issue)["briefing"], &["worker", "Delete the login page"]);
    for patch in [json!({"after": [2]}), json!({"status": "closed"}), json!({"status": "open"})] {
        owner.change(issue, patch).ok();
    }
    let bodies = crate::each(&owner.thread(issue), "body");
    assert_says(&bodies[1], &["@worker", "changed the title", "Fix the login page"]);
    assert_says(&bodies[2], &["@owner", "after #2"]);
    assert_says(&bodies[3], &["@owner", "closed #1"]);
    assert_says(&bodies[4], &["@owner", "reopened #1", "a comment or an assignment"]);
}
