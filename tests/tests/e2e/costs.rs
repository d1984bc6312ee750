//! What the hot paths ask of the table. On AWS each round trip is latency and each unit is money.

use serde_json::json;
use squadpost_tests::{Cost, History, Team, step_costs, text};

/// Delivery is left to the test, so that it is not counted with a request.
fn team() -> Team {
    let team = Team::local();
    team.world.probe().lose_rings(true);
    team
}

#[test]
fn a_comment_takes_three_round_trips_with_links_and_at_most_four_with_bare_names() {
    let Team { lead, worker, outsider, ops, issue, world, .. } = &team();
    lead.claim();
    let round_trips = |key: &str, body: &str| {
        world
            .probe()
            .cost_of(|| drop(lead.with_header("Idempotency-Key", key).say(issue, body)))
            .round_trips
    };
    assert_eq!(
        round_trips(
            "a",
            &format!("{} {} {}", worker.mention, outsider.mention, text(&ops["mention"]))
        ),
        3
    );
    assert_eq!(round_trips("b", "@worker and @outsider, please look"), 3);
    assert_eq!(round_trips("c", "@worker, and @ops too"), 4);
}

#[test]
fn an_empty_poll_takes_one_round_trip_and_no_write() {
    let Team { worker, world, .. } = &team();
    let cost = world.probe().cost_of(|| drop(worker.poll(json!({}))));
    assert_eq!((cost.calls, cost.write_units), (1, 0));
}

#[test]
fn push_adds_no_round_trip_to_a_comment_or_an_empty_poll() {
    let Team { lead, worker, issue, world, .. } = &Team::pushing();
    lead.claim();
    assert_eq!([lead, worker].map(|it| world.connect(&it.name, &it.token)), [200, 200]);
    let comment = world.probe().cost_of(|| drop(lead.say(issue, &worker.mention)));
    let poll = world.probe().cost_of(|| drop(worker.poll(json!({}))));
    assert_eq!((comment.round_trips, poll.calls), (3, 1));
}

#[test]
fn a_short_mention_takes_30_write_units_from_post_to_acknowledgement() {
    let Team { lead, worker, issue, world, .. } = &team();
    let units = |work: &dyn Fn()| {
        let Cost { write_units, .. } = world.probe().cost_of(work);
        write_units
    };
    let post = units(&|| {
        drop(
            lead.with_header("Idempotency-Key", "k")
                .say(issue, "@worker please fix the login form"),
        )
    });
    let deliver = units(&|| world.drain(issue));
    let read = units(&|| {
        drop(worker.post("/inbox/ack", json!({"cursor": worker.poll(json!({}))["cursor"]})))
    });
    assert_eq!((post, deliver, read), (11, 18, 1));
}

#[test]
fn the_first_comment_of_a_running_task_takes_two_write_units_more() {
    let costs = step_costs(&Team::local());
    let units = |step| costs.iter().find(|entry| entry.0 == step).unwrap().1.write_units;
    assert_eq!((units("a task's first comment"), units("comment with a link")), (13, 11));
}

#[test]
fn a_claim_with_its_briefing_takes_five_round_trips_and_a_completion_four() {
    let costs = step_costs(&Team::local());
    let trips = |step| costs.iter().find(|entry| entry.0 == step).unwrap().1.round_trips;
    assert_eq!(["claim", "heartbeat", "completion"].map(trips), [5, 3, 4]);
}

#[test]
fn ten_times_the_agents_and_messages_take_the_same_store_calls() {
    let costs_at = |size: usize| {
        let team = Team::local();
        let Team { owner, worker, world, .. } = &team;
        world.probe().lose_rings(true);
        for number in 0..size {
            let agent = owner.create("agents", &format!("agent-{number}"));
            owner.squad(&format!("squad-{number}"), &agent, &[]);
            world.drain(&owner.open(Some(&agent.id)));
            world.drain(&owner.post("/messages", json!({"channel": "web", "body": "Hello"})));
        }
        assert_eq!(worker.post("/inbox/skip", json!({}))["skipped"], size);
        step_costs(&team)
    };
    assert_eq!(costs_at(10), costs_at(100));
}

#[test]
fn ten_times_the_history_takes_the_same_reads_for_the_same_answer() {
    let costs_at = |size| {
        let history = History::of(size);
        let reads = history.reads().into_iter().filter(|read| read.0 != History::TITLE_SEARCH);
        let cost_of = |(name, read)| {
            let Cost { calls, read_units, .. } = history.team.world.probe().cost_of(read);
            (name, calls, read_units)
        };
        reads.map(cost_of).collect::<Vec<_>>()
    };
    for ((name, calls, units), large) in costs_at(20).into_iter().zip(costs_at(200)) {
        assert_eq!(large.1, calls, "{name}");
        // A claim reads a page of its queue, and the head of a blocker with all that come after it.
        assert!(large.2 <= units + units / 5, "{name}: {units} units, and then {}", large.2);
    }
}
